//! One version of a test file, with the questions that the gate and the guards ask about its
//! checks.

use super::{FileCheckOptions, Pattern, PatternError, Regex};
use crate::syntax::{Mode, Span, Tokens, number};
use crate::testfile::{
    Checks, FileKind, Pipeline, Reading, Regions, RunCommand, ShellWord, Stream,
};
use bstr::ByteSlice;

/// One revision of a file, with what has been read of it.
#[derive(Clone, Copy)]
pub(crate) struct CheckedFile<'a> {
    pub text: &'a [u8],
    pub kind: FileKind,
    pub pipelines: &'a [Pipeline],
    pub checks: &'a Checks,
    pub regions: &'a Regions,
}

/// What a pattern in a RUN line asks of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatchDemand {
    /// Some line matches.
    Some,
    /// No line does.
    None,
    /// It matters which lines do, or how many.
    Exact,
}

/// The pattern of a `grep`, of a `count` or of `--implicit-check-not`, as its program gets it.
pub(crate) struct RunLinePattern {
    /// Where its word starts.
    pub offset: usize,
    pub demand: MatchDemand,
    text: Vec<u8>,
    syntax: Mode,
}

impl RunLinePattern {
    pub fn pattern(&self) -> Result<Pattern<'_>, PatternError> {
        let text = &self.text[..];
        match self.syntax {
            Mode::Regex => Ok(Pattern::regex(text)),
            syntax => Pattern::read(text, Span::new(0, text.len()), syntax),
        }
    }
}

impl<'a> CheckedFile<'a> {
    /// The FileCheck or grep of a stream.
    fn checker(self, stream: &Stream) -> Option<&'a RunCommand> {
        stream.checker_in(self.pipelines)
    }

    /// The flags of a stream's FileCheck.
    pub fn options(self, stream: &Stream) -> FileCheckOptions {
        let filecheck = self.checker(stream).filter(|_| !stream.prefixes.is_empty());
        let words = filecheck.into_iter().flat_map(|command| command.arguments().skip(1));
        // For lit, `%%` is one `%`.
        FileCheckOptions::parse(words.map(|word| word.value.replace("%%", "%")))
    }

    /// Whether a stream's FileCheck or grep matches letters in any case.
    pub fn ignores_case(self, stream: &Stream) -> bool {
        match self.checker(stream).filter(|checker| checker.is_grep()) {
            Some(grep) => grep.has_flag(|name| {
                name == b"ignore-case" || (name.len() <= 4 && name.contains(&b'i'))
            }),
            None => self.options(stream).style.ignore_case,
        }
    }

    /// The pattern of the directive with this index, as written.
    pub fn written(self, index: usize) -> &'a [u8] {
        &self.text[self.checks.directives[index].pattern]
    }

    /// The pattern of the directive with this index.
    pub fn pattern(self, index: usize) -> Result<Pattern<'a>, PatternError> {
        let directive = &self.checks.directives[index];
        Pattern::read(self.text, directive.pattern, directive.mode())
    }

    /// The same, as tokens of IR.
    pub fn tokens(self, index: usize) -> Tokens<'a> {
        let directive = &self.checks.directives[index];
        Tokens::new(self.text, directive.pattern, directive.mode())
    }

    /// The patterns that a stream has in its RUN line.
    pub fn arguments(self, stream: &Stream) -> Vec<RunLinePattern> {
        let Some((line, stage)) = stream.checker else { return Vec::new() };
        let (checker, next) = self.pipelines[line].commands[stage..].split_at(1);
        let (checker, next) = (&checker[0], next.first());
        // For lit, `%%` is one `%`.
        let argument = |offset, text: &[u8], syntax, demand| RunLinePattern {
            offset,
            demand,
            text: text.replace("%%", "%"),
            syntax,
        };
        // Of other output than IR, the module says nothing about the number of lines.
        if checker.name() == b"count" && stream.reading() == Reading::Ir {
            return vec![argument(checker.offset(), b"", Mode::Ir, MatchDemand::Exact)];
        } else if !checker.is_grep() {
            let forbidden = checker.values("implicit-check-not");
            return forbidden
                .map(|(word, text)| {
                    argument(word.span.start, text, Mode::Pattern, MatchDemand::None)
                })
                .collect();
        }
        let has = |letter: u8| checker.has_flag(|name| name.contains(&letter));
        let counted = next
            .filter(|next| next.name() == b"count")
            .and_then(|count| count.arguments().nth(1).and_then(|word| number(&word.value)));
        let demand = match counted {
            _ if has(b'v') => MatchDemand::Exact,
            Some(0) => MatchDemand::None,
            None if checker.is_negated() => MatchDemand::None,
            None if !has(b'c') && next.is_none() => MatchDemand::Some,
            _ => MatchDemand::Exact,
        };
        let read = |word: &ShellWord| {
            let regex = match checker.name() {
                name if name == b"fgrep" || has(b'F') => {
                    return argument(word.span.start, &word.value, Mode::Ir, demand);
                }
                name if name == b"egrep" || has(b'E') || has(b'P') => word.value.clone(),
                _ => extended_regex(&word.value),
            };
            // Plain text is much quicker to find.
            match Regex::plain(&regex) {
                Some(plain) => argument(word.span.start, &plain, Mode::Ir, demand),
                None => argument(word.span.start, &regex, Mode::Regex, demand),
            }
        };
        checker.grep_patterns().into_iter().map(read).collect()
    }
}

/// A basic regex as an extended one, in which the backslash before these operators has the opposite meaning.
pub(super) fn extended_regex(mut basic: &[u8]) -> Vec<u8> {
    const OPERATORS: &[u8] = b"(){}|+?";
    let mut extended = Vec::new();
    loop {
        let length = if basic.starts_with(br"\") { basic.len().min(2) } else { basic.len().min(1) };
        match basic[..length] {
            [] => return extended,
            [b'\\', operator] if OPERATORS.contains(&operator) => extended.push(operator),
            [byte] if OPERATORS.contains(&byte) => extended.extend([b'\\', byte]),
            ref other => extended.extend(other),
        }
        basic = &basic[length..];
    }
}
