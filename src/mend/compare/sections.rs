//! Cuts an output into functions, single definitions and the runs of lines between them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::language::{Language, OutputFormat, text};
use super::mlir;
use crate::syntax::{Kind, Tokens};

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

/// The lines of each module. Each has its own metadata or aliases.
pub(super) fn parts(printer: OutputFormat, lines: &[Tokens]) -> Vec<Range<usize>> {
    let (mut starts, mut depth, mut has_a_module) = (vec![0], 0, false);
    let (mut aliases, mut follows_a_location) = (FxHashSet::default(), false);
    for (index, line) in lines.iter().enumerate() {
        let is_a_start = if printer.language == Language::Mlir {
            let alias = (depth == 0 && line.kind(1) == Kind::Equals && line.kind(0) != Kind::Local)
                .then(|| line.text(0));
            // The locations of a module follow it at once, with the aliases that only they use. All
            // its other aliases come first.
            let is_trailing = follows_a_location || line.is(2, "loc");
            let is_leading =
                alias.is_some_and(|it| aliases.contains(it) || has_a_module && !is_trailing);
            let is_a_start = is_leading
                || depth == 0
                    && has_a_module
                    && (line.is(0, "module") || text(line).starts_with(b"// -----"));
            if is_a_start {
                (has_a_module, follows_a_location) = (false, false);
                aliases.clear();
            }
            aliases.extend(alias);
            depth = (depth + mlir::depth_after(line)).max(0);
            has_a_module |= depth > 0;
            if alias.is_none() {
                follows_a_location = depth == 0 && line.is(0, "}") && line.is(1, "loc");
            }
            is_a_start
        } else {
            text(line).starts_with(b"? ModuleID = ") && std::mem::replace(&mut has_a_module, true)
        };
        starts.extend((is_a_start && index > 0).then_some(index));
    }
    let ends = starts[1..].iter().copied().chain([lines.len()]);
    starts.iter().copied().zip(ends).map(|(start, end)| start..end).collect()
}

pub(super) fn cut(printer: OutputFormat, lines: &[Tokens]) -> Vec<(Range<usize>, SectionHead)> {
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
