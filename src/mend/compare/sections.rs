//! Cuts an output into functions, single definitions and the runs of lines between them.

use std::ops::Range;

use super::language::{Language, Printer};
use crate::syntax::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SectionKind {
    /// In MLIR, any operation that has a symbol and a region.
    Function,
    /// One line that defines a symbol or a type.
    Definition,
    /// One line that defines a name which the printer hands out: `!7`, `#7`, `@7` or an alias of MLIR.
    Numbered,
    /// Other lines.
    Run,
}

/// What the first line of a section says of it.
pub(super) struct SectionHead {
    pub language: Language,
    pub kind: SectionKind,
    pub name: Vec<u8>,
}

pub(super) fn cut(printer: Printer, lines: &[Tokens]) -> Vec<(Range<usize>, SectionHead)> {
    let (mut sections, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let rest = &lines[start..];
        let head = printer.head(rest).unwrap_or(SectionHead {
            language: printer.language,
            kind: SectionKind::Run,
            name: Vec::new(),
        });
        let next_head = |is_wanted: fn(SectionHead) -> bool| {
            let is_head = |&index: &usize| printer.head(&rest[index..]).is_some_and(is_wanted);
            (1..rest.len()).find(is_head).unwrap_or(rest.len())
        };
        let length = match head.kind {
            SectionKind::Definition | SectionKind::Numbered => 1,
            SectionKind::Run => next_head(|_| true),
            SectionKind::Function => {
                // A dump may break off, and only MLIR nests functions.
                let most = match head.language {
                    Language::Mlir => rest.len(),
                    _ => next_head(|head| head.kind == SectionKind::Function),
                };
                head.language.length_of_function(&rest[..most]).unwrap_or(most)
            }
        };
        sections.push((start..start + length, head));
        start += length;
    }
    sections
}
