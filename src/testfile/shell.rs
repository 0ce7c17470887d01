//! The part of shell syntax that RUN lines use: words, quotes, pipes and redirections.

use crate::syntax::{Edits, Span, find};

/// A byte of a command, with its place in the file.
#[derive(Clone, Copy)]
pub(super) struct Letter {
    pub byte: u8,
    offset: u32,
}

impl Letter {
    pub fn new(byte: u8, offset: usize) -> Self {
        Self { byte, offset: offset as u32 }
    }
}

pub(super) fn starts_with(script: &[Letter], prefix: &[u8]) -> bool {
    script.len() >= prefix.len()
        && script.iter().zip(prefix).all(|(letter, &byte)| letter.byte == byte)
}

/// What a word is to its command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The program or one of its arguments.
    Argument,
    /// The file after `<`.
    Input,
    /// The file after `>`.
    Output,
    /// The file after `2>` or `&>`.
    Errors,
    /// The number after `>&`, which merges the two outputs.
    Merge,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// As written, with quotes. Empty if it is pieced together from several places.
    pub span: Span,
    /// As the program gets it.
    pub value: Vec<u8>,
    pub role: Role,
    /// Where the first `=` of the value stands.
    equals: Option<usize>,
}

/// One program with its arguments and redirections.
#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
}

/// Commands joined by `|`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pipeline {
    pub commands: Vec<Command>,
}

impl Word {
    /// A flag's name without its one or two dashes, and its value if it has an `=`.
    #[inline]
    pub fn flag(&self) -> Option<(&[u8], Option<&[u8]>)> {
        let name = &self.value[..self.equals.unwrap_or(self.value.len())];
        let name = name.strip_prefix(b"-").filter(|_| self.role == Role::Argument)?;
        Some((name.strip_prefix(b"-").unwrap_or(name), self.equals.map(|at| &self.value[at + 1..])))
    }
}

/// Deletes words of a RUN line with the blanks after them or, at the end of a line, before them.
/// Neighbours go as one, so that no blank is left at the end of a line.
pub(crate) fn remove_words<'a>(
    text: &[u8],
    words: impl IntoIterator<Item = &'a Word>,
    edits: &mut Edits,
) {
    let mut spans: Vec<Span> = words.into_iter().map(|word| word.span).collect();
    spans.sort_unstable();
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    for run in spans.chunk_by(|left, right| text[left.end..right.start].trim_ascii().is_empty()) {
        let span = Span::new(run[0].start, run[run.len() - 1].end);
        let end = span.end + text[span.end..].iter().take_while(is_blank).count();
        if end > span.end && !matches!(text.get(end), None | Some(b'\r' | b'\n')) {
            edits.delete(Span::new(span.start, end));
        } else {
            let blanks = text[..span.start].iter().rev().take_while(is_blank).count();
            edits.delete(Span::new(span.start - blanks, span.end));
        }
    }
}

impl Command {
    /// The program and its arguments, past wrappers such as `not` and `env`.
    pub fn arguments(&self) -> impl Iterator<Item = &Word> {
        let wraps = |word: &&Word| {
            matches!(&word.value[..], b"not" | b"env" | b"!" | b"(" | b"--crash")
                || word.equals.is_some()
        };
        self.words.iter().filter(|word| word.role == Role::Argument).skip_while(wraps)
    }

    /// The program, as written.
    pub fn program(&self) -> &[u8] {
        self.arguments().next().map_or(b"", |word| &word.value)
    }

    /// Whether the test wants it to fail.
    pub fn is_negated(&self) -> bool {
        self.words.first().is_some_and(|word| matches!(&word.value[..], b"not" | b"!"))
    }

    /// Where it starts in the file.
    pub fn offset(&self) -> usize {
        self.words.first().map_or(0, |word| word.span.start)
    }

    /// Where its last word in the file ends.
    pub fn end(&self) -> usize {
        self.words.iter().map(|word| word.span.end).max().unwrap_or_default()
    }

    /// Whether one of its flags has a name that `wanted` accepts.
    pub fn has_flag(&self, wanted: impl Fn(&[u8]) -> bool) -> bool {
        self.words.iter().filter_map(Word::flag).any(|(name, _)| wanted(name))
    }

    /// The values of a flag, given as `-name=value` or `-name value`, each with its word.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a Word, &'a [u8])> {
        self.words.iter().enumerate().filter_map(move |(index, word)| {
            match word.flag().filter(|(found, _)| *found == name.as_bytes())? {
                (_, Some(value)) => Some((word, value)),
                (_, None) => self.words.get(index + 1).map(|next| (next, &next.value[..])),
            }
        })
    }

    /// The file of a redirection.
    pub fn redirection(&self, role: Role) -> Option<&[u8]> {
        self.words.iter().find(|word| word.role == role).map(|word| &word.value[..])
    }
}

/// Appends the pipelines of one joined RUN line.
pub(super) fn parse(mut script: &[Letter], pipelines: &mut Vec<Pipeline>) {
    const OPERATORS: [(&[u8], Role); 10] = [
        (b"2>&", Role::Merge),
        (b"1>&", Role::Merge),
        (b">&", Role::Merge),
        (b"2>>", Role::Errors),
        (b"2>", Role::Errors),
        (b"&>", Role::Errors),
        (b"1>", Role::Output),
        (b">>", Role::Output),
        (b">", Role::Output),
        (b"<", Role::Input),
    ];
    let (mut pipeline, mut command, mut role) =
        (Pipeline::default(), Command::default(), Role::Argument);
    loop {
        let byte = script.first().map(|letter| letter.byte);
        let mut length = 1;
        if matches!(byte, Some(b'1' | b'2' | b'&' | b'<' | b'>'))
            && let Some((operator, next)) =
                OPERATORS.iter().find(|(operator, _)| starts_with(script, operator))
        {
            (length, role) = (operator.len(), *next);
        } else if matches!(byte, None | Some(b'|' | b'&' | b';')) {
            if !command.words.is_empty() {
                pipeline.commands.push(std::mem::take(&mut command));
            }
            let piped = byte == Some(b'|') && !starts_with(script, b"||");
            if !piped && !pipeline.commands.is_empty() {
                pipelines.push(std::mem::take(&mut pipeline));
            }
            if byte.is_none() {
                return;
            }
        } else if !matches!(byte, Some(b' ' | b'\t')) {
            let value;
            (length, value) = word(script);
            let (start, end) = (script[0].offset as usize, script[length - 1].offset as usize + 1);
            let span = if end == start + length { Span::new(start, end) } else { Span::at(start) };
            command.words.push(Word { span, equals: find(&value, "="), value, role });
            role = Role::Argument;
        }
        script = &script[length..];
    }
}

/// The length and the unquoted value of the word that starts `script`.
fn word(script: &[Letter]) -> (usize, Vec<u8>) {
    let mut value = Vec::with_capacity(32);
    let (mut index, mut quote) = (0, None);
    while let Some(&Letter { byte, .. }) = script.get(index) {
        let next = script.get(index + 1).map(|letter| letter.byte);
        match (quote, byte, next) {
            (None, b' ' | b'\t' | b'|' | b'&' | b';' | b'<' | b'>', _) => break,
            (None, b'"' | b'\'', _) => quote = Some(byte),
            (Some(open), _, _) if open == byte => quote = None,
            (None, b'\\', Some(escaped)) | (Some(b'"'), b'\\', Some(escaped @ (b'"' | b'\\'))) => {
                value.push(escaped);
                index += 1;
            }
            _ => value.push(byte),
        }
        index += 1;
    }
    (index, value)
}
