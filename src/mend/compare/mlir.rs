//! As much of MLIR's syntax as all dialects share: symbols, regions, results, block arguments and aliases.
//!
//! The lexer is that of IR, and sees the `^` of a block as `%`. So `%x:2` is a name, a colon and a
//! number, and `%x#1` a name and what would be an attribute group.

use bstr::ByteSlice;

use super::language::Language;
use super::sections::{SectionHead, SectionKind};
use crate::syntax::{Bracket, Kind, Tokens, is_name_byte};

/// Whether an output has a module or an operation of MLIR, and no function of IR.
pub(super) fn is_printed_in(output: &[u8]) -> bool {
    let is_operation = |line: &[u8]| {
        let line = line.trim_ascii_start();
        let operation = match line.split_once_str(" = ") {
            Some((_, operation)) if line.starts_with(b"%") => operation,
            _ if line.ends_with(b"{") => line,
            _ => return false,
        };
        let operation = operation.strip_prefix(b"\"").unwrap_or(operation);
        let name = &operation[..operation.iter().take_while(|&&byte| is_name_byte(byte)).count()];
        name == b"module"
            || name.first().is_some_and(u8::is_ascii_lowercase) && name.contains(&b'.')
    };
    output.lines().any(is_operation) && !output.lines().any(|line| line.starts_with(b"define "))
}

/// An alias, or an operation that defines a symbol. The operations in a module are sections themselves.
pub(super) fn head(line: &Tokens) -> Option<SectionHead> {
    let head =
        |kind, name: &[u8]| SectionHead { language: Language::Mlir, kind, name: name.to_vec() };
    if matches!(line.kind(0), Kind::Hash | Kind::Metadata) && line.kind(1) == Kind::Equals {
        return Some(head(SectionKind::Numbered, line.text(0)));
    }
    // Words such as `private` may stand between the operation's name and the symbol.
    let symbol = (0..line.len()).find(|&index| line.kind(index) != Kind::Word)?;
    if symbol == 0 || line.kind(symbol) != Kind::Global || line.text(0).ends_with(b"module") {
        return None;
    }
    let kind = if depth_after(line) > 0 { SectionKind::Function } else { SectionKind::Definition };
    Some(head(kind, line.text(symbol)))
}

/// The index of the line that closes the regions that the first one opens.
pub(super) fn end_of_regions(lines: &[Tokens]) -> Option<usize> {
    let mut depth = 0;
    lines.iter().position(|line| {
        depth += depth_after(line);
        depth <= 0
    })
}

/// How many more braces a line opens than it closes.
pub(super) fn depth_after(line: &Tokens) -> isize {
    let count = |kind| (0..line.len()).filter(|&index| line.kind(index) == kind).count() as isize;
    count(Kind::Open(Bracket::Curly)) - count(Kind::Close(Bracket::Curly))
}

/// For each line, the indices of the tokens that define a value or a block.
///
/// Each dialect has its own syntax for the arguments of a region. But no visible name is given out
/// twice, so on the line that opens a region, a name that is not visible is an argument. Sibling
/// regions do use the same names.
pub(super) fn definitions(lines: &[Tokens]) -> Vec<Vec<usize>> {
    let mut regions: Vec<Vec<&[u8]>> = vec![Vec::new()];
    let mut visible = rustc_hash::FxHashSet::default();
    let mut all = Vec::with_capacity(lines.len());
    for line in lines {
        let closes = line.kind(0) == Kind::Close(Bracket::Curly);
        if closes && regions.len() > 1 {
            for name in regions.pop().into_iter().flatten() {
                visible.remove(name);
            }
        }
        let opens = depth_after(line) + isize::from(closes) > 0;
        let is_in_results = |&index: &usize| {
            matches!(line.kind(index), Kind::Local | Kind::Comma | Kind::Number)
                || line.is(index, ":")
        };
        let results = (0..line.len()).take_while(is_in_results).count();
        let is_block = line.kind(0) == Kind::Local && line.kind(results) != Kind::Equals;
        let (mut defined, mut arguments) = (Vec::new(), Vec::new());
        for index in (0..line.len()).filter(|&index| line.kind(index) == Kind::Local) {
            let name = line.text(index);
            if index < results || is_block {
                visible.insert(name);
                regions.last_mut().expect("the outermost region stays").push(name);
                defined.push(index);
            } else if opens && visible.insert(name) {
                arguments.push(name);
                defined.push(index);
            }
        }
        regions.extend(opens.then_some(arguments));
        all.push(defined);
    }
    all
}
