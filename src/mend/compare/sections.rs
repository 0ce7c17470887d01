//! Cuts an output into functions, single definitions and the runs of lines between them.

use std::ops::Range;

use bstr::ByteSlice;

use super::leeway::without_source_position;
use crate::syntax::{Kind, Tokens};

/// What a section is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    /// A function of IR.
    Ir,
    /// One line at a module's top level.
    Definition,
    Machine,
    Assembly,
    Other,
}

impl Language {
    pub fn is_function(self) -> bool {
        matches!(self, Self::Ir | Self::Machine | Self::Assembly)
    }
}

const BEGIN_FUNCTION: &str = "-- Begin function ";

/// All of a line but the blanks around it.
pub(super) fn text<'a>(line: &Tokens<'a>) -> &'a [u8] {
    line.text_of(0..line.len())
}

/// The lines, language and name of each section.
pub(super) fn cut(lines: &[Tokens]) -> Vec<(Range<usize>, Language, Vec<u8>)> {
    let is_directive = |line: &Tokens| line.is_any(0, &[".text", ".file", ".globl", ".version"]);
    let is_assembly = lines.iter().any(is_directive);
    let names_functions = lines.iter().any(|line| text(line).contains_str(BEGIN_FUNCTION));
    let head = |index: usize| match is_assembly {
        true => assembly_head(&lines[index], names_functions),
        false => head(&lines[index], lines.get(index + 1)),
    };
    let (mut sections, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let (language, name) = head(start).unwrap_or((Language::Other, Vec::new()));
        let closes = |line: &Tokens| match language {
            Language::Ir => text(line) == b"}",
            Language::Machine => text(line) == b"..." || text(line).starts_with(b"# End machine"),
            _ => false,
        };
        // Inside a function, only another function is a head.
        let opens = |index| {
            head(index).is_some_and(|(other, _)| other.is_function() || !language.is_function())
        };
        let end = (start + 1..lines.len()).find_map(|index| match language {
            Language::Definition => Some(index),
            _ if opens(index) => Some(index),
            _ => closes(&lines[index]).then_some(index + 1),
        });
        let end = end.unwrap_or(lines.len());
        sections.push((start..end, language, name));
        start = end;
    }
    sections
}

fn head(line: &Tokens, next: Option<&Tokens>) -> Option<(Language, Vec<u8>)> {
    let symbol = |line: &Tokens| {
        let name = (0..line.len()).find(|&index| line.kind(index) == Kind::Global)?;
        Some(without_source_position(line.text(name)))
    };
    let whole = text(line);
    Some(match line.kind(0) {
        _ if line.is(0, "define") => (Language::Ir, symbol(line)?),
        _ if line.is(0, "declare") => (Language::Definition, symbol(line)?),
        _ if line.is(0, "name:") && starts_at_the_margin(line) => {
            (Language::Machine, line.text_of(1..line.len()).to_vec())
        }
        _ if whole.starts_with(b"# Machine code for function") => {
            (Language::Machine, line.text(5).to_vec())
        }
        _ if whole.starts_with(b"? Function Attrs:") => {
            (Language::Definition, [b"?", &symbol(next?)?[..]].concat())
        }
        _ if line.is(0, "attributes") && line.kind(1) == Kind::Hash => {
            (Language::Definition, line.text(1).to_vec())
        }
        Kind::Local if line.is(2, "type") => (Language::Definition, line.text(0).to_vec()),
        Kind::Global | Kind::Metadata | Kind::Comdat if line.kind(1) == Kind::Equals => {
            (Language::Definition, without_source_position(line.text(0)))
        }
        // Analyses head each function's part with that word.
        _ if whole.contains_str("unction") => (Language::Other, whole.to_vec()),
        _ => return None,
    })
}

fn assembly_head(line: &Tokens, names_functions: bool) -> Option<(Language, Vec<u8>)> {
    let name = if names_functions {
        text(line).split_once_str(BEGIN_FUNCTION)?.1
    } else {
        let is_local = matches!(line.text(0), [b'.' | b'L' | b'$' | b'0'..=b'9', ..]);
        (line.kind(0) == Kind::Label && starts_at_the_margin(line) && !is_local)
            .then(|| line.text(0).trim_end_with(|letter| letter == ':'))?
    };
    Some((Language::Assembly, name.to_vec()))
}

fn starts_at_the_margin(line: &Tokens) -> bool {
    matches!(line.source()[..line.span(0).start].last(), None | Some(b'\n'))
}
