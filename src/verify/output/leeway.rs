//! What a compiler may print otherwise for a migrated test, though it means nothing else by it.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::ir::Module;
use crate::syntax::{Kind, Tokens, number};

pub(super) struct Leeway<'a> {
    /// Knows the sizes of types, if the output is a module.
    pub module: Option<&'a Module<'a>>,
    /// Whether the test is source code, whose lines move when checks between them go.
    is_source: bool,
    /// The globals whose address is never null.
    present: FxHashSet<&'a [u8]>,
}

impl<'a> Leeway<'a> {
    pub fn new(lines: &[Tokens<'a>], module: Option<&'a Module<'a>>, is_source: bool) -> Self {
        let may_be_null = |line: &Tokens| {
            ["extern_weak", "!absolute_symbol"]
                .iter()
                .any(|word| line.find_all(word).next().is_some())
        };
        let globals =
            lines.iter().filter(|line| line.kind(0) == Kind::Global && !may_be_null(line));
        Self { module, is_source, present: globals.map(|line| line.text(0)).collect() }
    }

    /// Whether a token says nothing about the program.
    pub fn ignores(&self, line: &Tokens, index: usize) -> bool {
        let (text, before) = (line.text(index), index.wrapping_sub(1));
        match line.kind(index) {
            // Machine IR names the value behind a memory operand, which may have been a cast.
            Kind::Local => text.starts_with(b"%ir.") || text.starts_with(b"%ir-block."),
            // The column of a message moves with the spelling of its line.
            Kind::Label => {
                number(&text[..text.len() - 1]).is_some()
                    && line.is_any(index + 1, &["error:", "warning:", "note:"])
            }
            // The length of a string follows from the string, which may hold the test's path.
            Kind::Number if line.text(index + 4).starts_with(b"c\"") => true,
            Kind::Number => self.is_source && line.is_any(before, &["line:", "scopeLine:"]),
            Kind::Metadata => {
                self.is_source && (line.is(before, "!srcloc") || line.is(0, "!omp_offload.info"))
            }
            // LLVM notes this of a global, and did not of a constant GEP into it.
            Kind::Word if text == b"nonnull" => {
                let operand = index + if line.is(index + 1, "dereferenceable") { 5 } else { 1 };
                let ty = before.wrapping_sub(usize::from(line.is(before, "noundef")));
                line.is(ty, "ptr") && self.present.contains(line.text(operand))
            }
            _ => false,
        }
    }
}

/// Clang names an OpenMP region by its file's inode and its line, which any rewrite changes.
pub(super) fn without_source_position(name: &[u8]) -> (&[u8], &[u8]) {
    let Some((before, rest)) = name.split_once_str("__omp_offloading_") else {
        return (name, b"");
    };
    let function = rest.splitn_str(3, "_").last().unwrap_or_default();
    (before, function.rsplit_once_str("_l").map_or(function, |(function, _)| function))
}
