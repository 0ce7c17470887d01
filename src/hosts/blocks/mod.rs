//! The `llvm` code blocks of documents.

pub(super) mod markdown;
pub(super) mod rst;

use crate::syntax::Span;

/// A block of LLVM IR in a document.
pub(super) struct CodeBlock {
    /// Its whole lines of code, without the fence or the directive.
    pub span: Span,
    /// What each line starts with before its indentation, such as the `> ` of a quotation.
    pub prefix: Vec<u8>,
    /// Whether the block itself names its language, and does not just inherit it.
    pub is_declared: bool,
}

/// Whether this name of a block's language means LLVM IR.
fn is_llvm(language: &[u8]) -> bool {
    ["llvm", "llvm-ir", "llvmir", "ll"]
        .iter()
        .any(|name| language.eq_ignore_ascii_case(name.as_bytes()))
}

/// The width of the blanks that start a line. A tab moves on to the next multiple of `tab`.
fn indentation(line: &[u8], tab: usize) -> usize {
    let blanks = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
    blanks.fold(0, |column, &byte| if byte == b' ' { column + 1 } else { (column / tab + 1) * tab })
}
