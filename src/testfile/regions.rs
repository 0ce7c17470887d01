//! Where a file holds IR: modules, fragments and the bodies of machine functions.

use super::{FileKind, Pipeline};
use crate::syntax::{
    AppliedEdit, Kind, Mode, Span, Statements, Tokens, contains, line_around, lines,
};
use memchr::memmem;

/// One module of a file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ModuleRegion {
    pub span: Span,
    pub statements: Statements,
    /// The YAML documents that follow it in a MIR file, and refer to its values.
    pub machine_functions: Option<Span>,
}

/// All the IR of a file. One with `split-file` parts may have several modules.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Regions {
    pub modules: Vec<ModuleRegion>,
    /// The lines of IR that is no module, without their comments.
    pub fragment: Vec<Span>,
    /// What follows the module of a MIR file, or all of one that has no module.
    pub machine_functions: Vec<Span>,
}

impl Regions {
    pub fn new(text: &[u8], kind: FileKind, pipelines: &[Pipeline]) -> Self {
        let mut regions = Self::default();
        let mut commands = pipelines.iter().flat_map(|pipeline| &pipeline.commands);
        if !commands.any(|command| command.name() == b"split-file") {
            regions.add(text, Span::new(0, text.len()), kind);
            return regions;
        }
        for (name, part) in split_file_parts(text) {
            let part_kind = match name.rsplit(|&byte| byte == b'.').next() {
                Some(b"mir") => FileKind::Mir,
                Some(b"ll") => FileKind::Other,
                _ if kind == FileKind::Ir => FileKind::Other,
                _ => kind,
            };
            regions.add(text, part, part_kind);
        }
        regions
    }

    /// Updates the positions after `changes` have made `text` of `old`. Returns None if the file
    /// must be read again, as it always must unless it is one plain module.
    pub fn follow(&mut self, old: &[u8], text: &[u8], changes: &[AppliedEdit]) -> Option<()> {
        let [ModuleRegion { span, statements, machine_functions: None }] = &mut self.modules[..]
        else {
            return None;
        };
        let first = statements.list.first().filter(|_| span.len() == old.len())?.span;
        statements.follow(old, text, changes)?;
        *span = Span::new(0, text.len());
        let opening = statements.list[0].span;
        (old[first] == text[opening] || is_entity(text, opening)).then_some(())
    }

    /// Reads `span` as a file of this kind.
    fn add(&mut self, text: &[u8], span: Span, kind: FileKind) {
        match kind {
            FileKind::Source => {}
            // `llc` goes by the content.
            FileKind::Mir if !text[span].starts_with(b"---") && !contains(&text[span], "\n---") => {
                self.add(text, span, FileKind::Other)
            }
            FileKind::Mir => {
                let module = embedded_module(text, span);
                let rest = Span::new(module.map_or(span.start, |module| module.end), span.end);
                self.machine_functions.push(rest);
                self.modules.extend(module.map(|span| ModuleRegion {
                    span,
                    statements: Statements::new(text, span),
                    machine_functions: Some(rest),
                }));
            }
            FileKind::Ir | FileKind::Other => {
                let statements = Statements::new(text, span);
                let opens_as_module =
                    statements.list.first().is_some_and(|first| is_entity(text, first.span));
                if opens_as_module || (kind == FileKind::Ir && !statements.functions.is_empty()) {
                    self.modules.push(ModuleRegion { span, statements, machine_functions: None });
                } else if kind == FileKind::Ir {
                    self.fragment.extend(lines(text, span).filter_map(|line| code_of(text, line)));
                }
            }
        }
    }
}

/// Whether a statement starts as something at the top level of a module does.
pub(crate) fn is_entity(text: &[u8], statement: Span) -> bool {
    if text[statement].starts_with(b"define ") || text[statement].starts_with(b"declare ") {
        return true;
    }
    let head = Span::new(statement.start, statement.end.min(statement.start + 4096));
    let tokens = Tokens::new(text, head, Mode::Ir);
    match tokens.kind(0) {
        Kind::Local => tokens.is(2, "type"),
        Kind::Global | Kind::Metadata | Kind::Comdat => tokens.kind(1) == Kind::Equals,
        Kind::Word if tokens.is_any(0, &["target", "module"]) => {
            tokens.is_any(1, &["triple", "datalayout", "asm"])
        }
        // A global without a name.
        Kind::Word if tokens.is_any(0, &["private", "internal", "external", "weak", "common"]) => {
            (1..5).any(|at| {
                tokens.is_any(at, &["global", "constant"]) && tokens.type_end(at + 1).is_some()
            })
        }
        _ => tokens.is_any(
            0,
            &[
                "define",
                "declare",
                "source_filename",
                "attributes",
                "deplibs",
                "^",
                "global",
                "constant",
            ],
        ),
    }
}

/// A line of IR without its comment, unless nothing is left.
fn code_of(text: &[u8], line: Span) -> Option<Span> {
    let tokens = Tokens::new(text, line, Mode::Ir);
    let code = tokens.span_of(0..tokens.len());
    (!code.is_empty() && !text[code].starts_with(b"//") && !text[code].starts_with(b"# "))
        .then_some(code)
}

/// The block after `--- |`, up to the next YAML marker.
fn embedded_module(text: &[u8], region: Span) -> Option<Span> {
    let mut lines = lines(text, region).skip_while(|&line| !text[line].starts_with(b"---"));
    let marker =
        lines.next().filter(|&line| text[line][3..].trim_ascii_start().starts_with(b"|"))?;
    let end = lines.find(|&line| matches!(text[line][0], b'.' | b'-' | b'#'));
    Some(Span::new(marker.end, end.map_or(region.end, |line| line.start)))
}

/// Each part's name and content. A marker is `--- NAME` after one character or `//`.
fn split_file_parts(text: &[u8]) -> Vec<(&[u8], Span)> {
    let mut parts = vec![(&b""[..], Span::new(0, text.len()))];
    for dashes in memmem::find_iter(text, "--- ") {
        let before = &text[dashes.saturating_sub(3)..dashes];
        if matches!(before, [_] | b"//" | b"\n//" | [.., b'\n', _]) && !before.ends_with(b"\n") {
            let line = line_around(text, dashes);
            if let Some((_, last)) = parts.last_mut() {
                last.end = line.start;
            }
            parts.push((text[dashes + 4..line.end].trim_ascii(), Span::new(line.end, text.len())));
        }
    }
    parts
}
