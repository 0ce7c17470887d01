//! The part of shell syntax that RUN lines use: words, quotes, pipes and redirections.

use crate::syntax::{Edits, Span, find};
use std::ops::Range;

/// A byte of a command, with its place in the file.
#[derive(Clone, Copy)]
pub(super) struct ScriptByte {
    pub byte: u8,
    offset: u32,
}

impl ScriptByte {
    pub fn new(byte: u8, offset: usize) -> Self {
        Self { byte, offset: offset as u32 }
    }
}

pub(super) fn starts_with(script: &[ScriptByte], prefix: &[u8]) -> bool {
    script.len() >= prefix.len()
        && script.iter().zip(prefix).all(|(source, &byte)| source.byte == byte)
}

/// What a word is to its command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WordRole {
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

/// One word of a command.
#[derive(Clone, Debug)]
pub(crate) struct ShellWord {
    /// As written, with quotes. Empty if it is pieced together from several places.
    pub span: Span,
    /// As the program gets it.
    pub value: Vec<u8>,
    pub role: WordRole,
    /// Where the first `=` of the value stands.
    equals: Option<usize>,
    /// Where each byte of the value comes from. It is empty unless the word is joined from several
    /// places, as by a substitution.
    places: Vec<u32>,
}

/// One program with its arguments and redirections.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunCommand {
    pub words: Vec<ShellWord>,
    /// How many words come before the program, such as `not` or `env A=1`.
    wrappers: usize,
    /// Passes ask for it again and again.
    pub(super) name: Vec<u8>,
}

/// Commands joined by `|`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pipeline {
    pub commands: Vec<RunCommand>,
}

impl ShellWord {
    /// Where a part of a joined value is in the file, if that is one place.
    pub fn place_of(&self, part: Range<usize>) -> Option<Span> {
        let places = self.places.get(part)?;
        let start = *places.first()? as usize;
        let is_whole = places.array_windows().all(|&[left, right]| left + 1 == right);
        is_whole.then(|| Span::new(start, start + places.len()))
    }

    /// A flag's name without its one or two dashes, and its value if it has an `=`.
    #[inline]
    pub fn flag(&self) -> Option<(&[u8], Option<&[u8]>)> {
        let name = &self.value[..self.equals.unwrap_or(self.value.len())];
        let name = name.strip_prefix(b"-").filter(|_| self.role == WordRole::Argument)?;
        Some((name.strip_prefix(b"-").unwrap_or(name), self.equals.map(|at| &self.value[at + 1..])))
    }
}

/// Deletes words of a RUN line with the blanks after them or, at the end of a line, before them.
/// Neighbours go as one, so that no blank is left at the end of a line.
pub(crate) fn remove_words<'a>(
    text: &[u8],
    words: impl IntoIterator<Item = &'a ShellWord>,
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

impl RunCommand {
    /// The program and its arguments, past the shell's keywords and wrappers such as `not` and `env`.
    pub fn arguments(&self) -> impl Iterator<Item = &ShellWord> {
        self.words[self.wrappers..].iter().filter(|word| word.role == WordRole::Argument)
    }

    /// The index of one of its words.
    pub fn position(&self, word: &ShellWord) -> usize {
        self.words.iter().position(|own| std::ptr::eq(own, word)).unwrap_or_default()
    }

    fn new(words: Vec<ShellWord>) -> Self {
        // The flags that take a value, and whether a duration or the like comes before the program.
        let (mut with_value, mut has_operand): (&[&str], bool) = (&[], false);
        let mut wrappers = 0;
        while let Some(word) = words.get(wrappers) {
            let name = word.value.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            match name {
                _ if word.role != WordRole::Argument => {}
                _ if wrappers > 0 && word.value.starts_with(b"-") => {
                    wrappers +=
                        usize::from(with_value.iter().any(|it| it.as_bytes() == word.value));
                }
                _ if std::mem::take(&mut has_operand) || word.equals.is_some() => {}
                b"not" | b"!" | b"{" | b"if" | b"then" | b"elif" | b"else" | b"while"
                | b"until" | b"do" | b"time" | b"exec" | b"command" | b"nohup" | b"valgrind" => {
                    with_value = &[]
                }
                b"env" => with_value = &["-u", "-C"],
                b"nice" => with_value = &["-n"],
                b"stdbuf" => with_value = &["-i", "-o", "-e"],
                b"xargs" => with_value = &["-I", "-n", "-P", "-L"],
                b"timeout" => (with_value, has_operand) = (&["-k", "-s"], true),
                _ => break,
            }
            wrappers += 1;
        }
        let command = Self { wrappers: wrappers.min(words.len()), name: Vec::new(), words };
        Self { name: command.read_name().to_vec(), ..command }
    }

    /// The program, as written.
    pub fn program(&self) -> &[u8] {
        self.arguments().next().map_or(b"", |word| &word.value)
    }

    /// Whether the test wants it to fail.
    pub fn is_negated(&self) -> bool {
        self.words[..self.wrappers].iter().any(|word| matches!(&word.value[..], b"not" | b"!"))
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
        self.words.iter().filter_map(ShellWord::flag).any(|(name, _)| wanted(name))
    }

    /// The values of a flag, given as `-name=value` or `-name value`, each with its word.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a ShellWord, &'a [u8])> {
        self.words.iter().enumerate().filter_map(move |(index, word)| {
            match word.flag().filter(|(found, _)| *found == name.as_bytes())? {
                (_, Some(value)) => Some((word, value)),
                (_, None) => self.words.get(index + 1).map(|next| (next, &next.value[..])),
            }
        })
    }

    /// The file of a redirection.
    pub fn redirection(&self, role: WordRole) -> Option<&[u8]> {
        self.words.iter().find(|word| word.role == role).map(|word| &word.value[..])
    }
}

/// Appends the pipelines of one joined RUN line.
pub(super) fn parse(mut script: &[ScriptByte], pipelines: &mut Vec<Pipeline>) {
    const OPERATORS: [(&[u8], WordRole); 10] = [
        (b"2>&", WordRole::Merge),
        (b"1>&", WordRole::Merge),
        (b">&", WordRole::Merge),
        (b"2>>", WordRole::Errors),
        (b"2>", WordRole::Errors),
        (b"&>", WordRole::Errors),
        (b"1>", WordRole::Output),
        (b">>", WordRole::Output),
        (b">", WordRole::Output),
        (b"<", WordRole::Input),
    ];
    let (mut pipeline, mut words, mut role) = (Pipeline::default(), Vec::new(), WordRole::Argument);
    // How many subshells are open.
    let mut depth = 0;
    loop {
        let byte = script.first().map(|source| source.byte);
        let mut length = 1;
        let opens = || RunCommand::new(words.clone()).arguments().next().is_none();
        if matches!(byte, Some(b'1' | b'2' | b'&' | b'<' | b'>'))
            && let Some((operator, next)) =
                OPERATORS.iter().find(|(operator, _)| starts_with(script, operator))
        {
            (length, role) = (operator.len(), *next);
        } else if byte == Some(b'(') && opens() {
            depth += 1;
        } else if byte == Some(b')') && depth > 0 {
            depth -= 1;
        } else if matches!(byte, None | Some(b'|' | b'&' | b';')) {
            if !words.is_empty() {
                pipeline.commands.push(RunCommand::new(std::mem::take(&mut words)));
            }
            let piped = byte == Some(b'|') && !starts_with(script, b"||");
            if !piped && !pipeline.commands.is_empty() {
                pipelines.push(std::mem::take(&mut pipeline));
            }
            if byte.is_none() {
                return;
            }
        } else if !matches!(byte, Some(b' ' | b'\t')) {
            let mut value = Vec::with_capacity(32);
            // Most words have no quotes, and nothing else to look out for.
            let is_plain = |it: &&ScriptByte| matches!(it.byte, b'%' | b'*'..=b':' | b'=' | b'@'..=b'Z' | b'_' | b'a'..=b'z');
            let plain = script.iter().take_while(is_plain).count();
            value.extend(script[..plain].iter().map(|source| source.byte));
            length = plain + word(&script[plain..], depth > 0, |source| value.push(source.byte));
            let start = script[0].offset as usize;
            let (mut span, mut places) = (Span::new(start, start + length), Vec::new());
            if !script[..length].iter().zip(start..).all(|(it, at)| it.offset as usize == at) {
                span = Span::at(start);
                word(script, depth > 0, |source| places.push(source.offset));
            }
            words.push(ShellWord { span, equals: find(&value, "="), value, role, places });
            role = WordRole::Argument;
        }
        script = &script[length..];
    }
}

/// The length of the word that starts `script`. `take` gets each byte of its unquoted value.
fn word(script: &[ScriptByte], in_subshell: bool, mut take: impl FnMut(ScriptByte)) -> usize {
    let (mut index, mut quote, mut depth) = (0, None, 0);
    while let Some(&source) = script.get(index) {
        let next = script.get(index + 1).map(|source| source.byte);
        match (quote, source.byte, next) {
            (None, b' ' | b'\t' | b'|' | b'&' | b';' | b'<' | b'>', _) => break,
            (None, b')', _) if in_subshell && depth == 0 => break,
            (None, byte @ (b'"' | b'\''), _) => quote = Some(byte),
            (Some(open), byte, _) if open == byte => quote = None,
            (None, b'\\', Some(_)) | (Some(b'"'), b'\\', Some(b'"' | b'\\')) => {
                index += 1;
                take(script[index]);
            }
            (_, byte, _) => {
                depth += i32::from(quote.is_none())
                    * (i32::from(byte == b'(') - i32::from(byte == b')'));
                take(source);
            }
        }
        index += 1;
    }
    index
}
