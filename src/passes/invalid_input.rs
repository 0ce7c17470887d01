//! Tests whose input is wrong on purpose. No pass may mend the error that they expect.

use crate::document::{Document, FileKind, ToolRole};
use crate::syntax::{Span, contains, line_around};
use crate::testfile::RunCommand;

/// Programs that handle a file without reading it as IR.
const UTILITIES: &[&str] = &[
    "cd",
    "cmp",
    "count",
    "cp",
    "diff",
    "echo",
    "ln",
    "ls",
    "mkdir",
    "mv",
    "printf",
    "python",
    "rm",
    "split-file",
    "test",
    "touch",
    "true",
    "wc",
    "[",
];

/// The parts of the file that only commands read which are to refuse them.
struct InvalidInput(Vec<Span>);

/// Whether some of the file's input is wrong on purpose.
pub(super) fn keeps_its_error(document: &Document) -> bool {
    document.expects_error() && !document.fact(InvalidInput::of).0.is_empty()
}

/// Whether the byte at `offset` belongs to such input, unless it is in a check.
pub(super) fn is_frozen(document: &Document, offset: usize) -> bool {
    let holds = |part: &Span| (part.start..=part.end).contains(&offset);
    document.expects_error() && document.fact(InvalidInput::of).0.iter().any(holds)
}

impl InvalidInput {
    fn of(document: &Document) -> Self {
        let refuses =
            |command: &RunCommand| is_reader(document, command) && is_refused(document, command);
        let mut parts = parts(document);
        parts.retain(|(name, _)| {
            let mut readers = readers(document, name).peekable();
            match readers.peek() {
                Some(_) => readers.all(refuses),
                None => document.commands().any(refuses),
            }
        });
        Self(parts.into_iter().map(|(_, span)| span).collect())
    }
}

/// The file, or what `split-file` makes of it, each with the name that RUN lines have for it.
fn parts<'a>(document: &'a Document) -> Vec<(&'a [u8], Span)> {
    let text = document.text();
    let mut parts = vec![(&b"%s"[..], Span::new(0, text.len()))];
    if document.commands().any(|command| command.name() == b"split-file") {
        parts.clear();
        for mark in document.places("--- ") {
            let line = line_around(text, mark);
            if matches!(text[line.start..mark], [_] | [b'/', b'/']) {
                parts.last_mut().into_iter().for_each(|(_, last)| last.end = line.start - 1);
                let name = text[mark + "--- ".len()..line.end].trim_ascii();
                parts.push((name, Span::new(line.start, text.len())));
            }
        }
    }
    parts
}

fn is_reader(document: &Document, command: &RunCommand) -> bool {
    !command.is_filter()
        && command.role(document.settings()) != Some(ToolRole::Filecheck)
        && !UTILITIES.iter().any(|utility| utility.as_bytes() == command.name())
}

/// The commands that get the part called `name`, directly or through filters.
fn readers<'a>(document: &'a Document, name: &'a [u8]) -> impl Iterator<Item = &'a RunCommand> {
    let names_it = move |command: &RunCommand| {
        let mut words = command.words.iter().filter_map(|word| word.value.strip_suffix(name));
        words.any(|before| matches!(before, [] | [.., b'/' | b'=']))
    };
    document.pipelines().iter().filter_map(move |pipeline| {
        let first = pipeline.commands.iter().position(names_it)?;
        let mut rest = pipeline.commands[first..].iter().skip_while(|it| it.is_filter());
        rest.next().filter(|command| is_reader(document, command))
    })
}

/// Whether the command is to fail while it reads its input. A crash, or an error of the back end,
/// comes only after the input has been read.
fn is_refused(document: &Document, command: &RunCommand) -> bool {
    let runs_back_end = || {
        let mut passes = command.values("run-pass").peekable();
        document.kind() != FileKind::Mir
            || command.has_flag(|name| name.starts_with(b"start-"))
            || passes.peek().is_some() && passes.all(|(_, name)| !contains(name, "none"))
    };
    let crashes = command.words.iter().any(|word| word.value == b"--crash");
    let is_llc = command.role(document.settings()) == Some(ToolRole::Llc);
    command.is_negated() && !crashes && !(is_llc && runs_back_end())
}
