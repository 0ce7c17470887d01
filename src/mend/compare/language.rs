//! The languages in which compilers print. Each says what starts and ends a section, and where a
//! value or a block gets its name.

use bstr::ByteSlice;

use super::leeway::without_source_position;
use super::mlir;
use super::sections::{SectionHead, SectionKind};
use super::tables::is_numbered;
use crate::syntax::{Bracket, Kind, Tokens};

/// What a section of an output is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Ir,
    /// Machine IR.
    Machine,
    /// Any dialect of MLIR, in the custom or the generic form.
    Mlir,
    Assembly,
    /// Diagnostics, the reports of analyses, and whatever else has no grammar that is known here.
    Prose,
}

const BEGIN_FUNCTION: &str = "-- Begin function ";

/// The language of an output as a whole. Functions of IR and of machine IR may stand in prose.
#[derive(Clone, Copy)]
pub(super) struct OutputFormat {
    pub language: Language,
    /// Whether comments in the assembly say where each function begins.
    names_functions: bool,
}

impl OutputFormat {
    pub fn of(output: &[u8]) -> Self {
        let is_directive = |line: &[u8]| {
            let word = line.fields_with(|letter| letter.is_ascii_whitespace()).next();
            matches!(word, Some(b".text" | b".file" | b".globl" | b".version"))
        };
        let language = if output.lines().any(is_directive) {
            Language::Assembly
        } else if mlir::is_printed_in(output) {
            Language::Mlir
        } else {
            Language::Prose
        };
        Self { language, names_functions: output.contains_str(BEGIN_FUNCTION) }
    }

    /// The section that the first of `lines` starts, if it starts one.
    pub fn head(self, lines: &[Tokens]) -> Option<SectionHead> {
        match self.language {
            Language::Assembly => assembly_head(&lines[0], self.names_functions),
            Language::Mlir => mlir::head(&lines[0]),
            _ => ir_head(&lines[0], lines.get(1)),
        }
    }
}

impl Language {
    /// How many of `lines` belong to the function that the first one starts, if its end is marked.
    pub(super) fn length_of_function(self, lines: &[Tokens]) -> Option<usize> {
        let last = match self {
            Self::Ir => lines.iter().position(|line| text(line) == b"}"),
            Self::Machine => lines
                .iter()
                .position(|line| text(line) == b"..." || text(line).starts_with(b"# End machine")),
            Self::Mlir => mlir::end_of_regions(lines),
            Self::Assembly | Self::Prose => None,
        };
        Some(last? + 1)
    }

    /// For each line of a section, the indices of the tokens that give a value or a block its name.
    pub(super) fn definitions(self, lines: &[Tokens]) -> Vec<Vec<usize>> {
        if self == Self::Mlir {
            return mlir::definitions(lines);
        }
        let of_line =
            |line: &Tokens| (0..line.len()).filter(|&it| self.defines(line, it)).collect();
        lines.iter().map(of_line).collect()
    }

    fn defines(self, line: &Tokens, index: usize) -> bool {
        match (line.kind(index), self) {
            (Kind::Label, Self::Ir) => line.len() == 1,
            (Kind::Label, Self::Assembly) => {
                index == 0 && matches!(line.text(0), [b'.', b'L', ..] | [b'L', ..] | [b'$', ..])
            }
            (Kind::Local, Self::Ir) if line.is(0, "define") => {
                matches!(line.kind(index + 1), Kind::Comma | Kind::Close(Bracket::Round))
                    && !line.is(index - 1, "(")
            }
            (Kind::Local, Self::Ir | Self::Prose) => {
                line.is(index + 1, "=") && !line.is(index + 2, "type")
            }
            // Only results stand before the `=` of an instruction.
            (Kind::Local, Self::Machine) => {
                let equals = (0..line.len()).find(|&other| line.kind(other) == Kind::Equals);
                equals.is_some_and(|equals| index < equals)
            }
            _ => false,
        }
    }
}

/// All of a line but the blanks around it.
pub(super) fn text<'a>(line: &Tokens<'a>) -> &'a [u8] {
    line.text_of(0..line.len())
}

fn ir_head(line: &Tokens, next: Option<&Tokens>) -> Option<SectionHead> {
    let symbol = |line: &Tokens| {
        let name = (0..line.len()).find(|&index| line.kind(index) == Kind::Global)?;
        Some(without_source_position(line.text(name)))
    };
    let function = |language, name| SectionHead { language, kind: SectionKind::Function, name };
    let definition = |name: Vec<u8>| {
        let kind = if is_numbered(&name) { SectionKind::Numbered } else { SectionKind::Definition };
        SectionHead { language: Language::Ir, kind, name }
    };
    let whole = text(line);
    Some(match line.kind(0) {
        _ if line.is(0, "define") => function(Language::Ir, symbol(line)?),
        _ if line.is(0, "declare") => definition(symbol(line)?),
        _ if line.is(0, "name:") && starts_at_the_margin(line) => {
            function(Language::Machine, line.text_of(1..line.len()).to_vec())
        }
        _ if whole.starts_with(b"# Machine code for function") => {
            function(Language::Machine, line.text(5).to_vec())
        }
        _ if whole.starts_with(b"? Function Attrs:") => {
            definition([b"?", &symbol(next?)?[..]].concat())
        }
        _ if line.is(0, "attributes") && line.kind(1) == Kind::Hash => {
            definition(line.text(1).to_vec())
        }
        Kind::Local if line.is(2, "type") => definition(line.text(0).to_vec()),
        Kind::Global | Kind::Metadata | Kind::Comdat if line.kind(1) == Kind::Equals => {
            definition(without_source_position(line.text(0)))
        }
        // Analyses head each function's part with that word.
        _ if whole.contains_str("function") || whole.contains_str("Function") => {
            SectionHead { language: Language::Prose, kind: SectionKind::Run, name: whole.to_vec() }
        }
        _ => return None,
    })
}

fn assembly_head(line: &Tokens, names_functions: bool) -> Option<SectionHead> {
    let is_local = matches!(line.text(0), [b'.' | b'L' | b'$' | b'0'..=b'9', ..]);
    let name = if names_functions {
        text(line).split_once_str(BEGIN_FUNCTION)?.1
    } else if line.kind(0) == Kind::Label && starts_at_the_margin(line) && !is_local {
        line.text(0).trim_end_with(|letter| letter == ':')
    } else {
        return None;
    };
    let (language, kind) = (Language::Assembly, SectionKind::Function);
    Some(SectionHead { language, kind, name: name.to_vec() })
}

fn starts_at_the_margin(line: &Tokens) -> bool {
    matches!(line.source()[..line.span(0).start].last(), None | Some(b'\n'))
}
