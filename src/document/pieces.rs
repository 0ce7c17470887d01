//! Token edits: every stretch of a file that holds IR, whatever region it is in.

use super::layout::end_of_commands;
use super::{Document, FindingKind, Scope};
use crate::syntax::{Edits, Mode, Span, Tokens, line_around};
use crate::testfile::{Reading, RunCommand, ShellWord, WordRole, is_entity, machine_code_end};
use memchr::memchr_iter;

pub(crate) const CHECK_NOT_UNDERSTOOD: FindingKind = FindingKind::review(
    "check-not-understood",
    "A check has a `[[` or `{{` that is never closed, so it is left as it is.",
    "Close it or escape it, as FileCheck demands too, and migrate again.",
)
.example("; CHECK: load i8*, i8** [[POINTER\ndeclare void @f(i8*)\n");

/// Where a piece stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A statement of the file's module with this index.
    Module(usize),
    /// A line of IR that is not part of a module.
    Fragment,
    /// A constant in backticks, in a machine function.
    MachineConstant,
    /// A module that a RUN line writes with `echo`.
    Echo,
    /// The pattern of the file's check directive with this index.
    Check(usize),
    /// A pattern in a RUN line, of the stream with this index.
    Argument(usize),
}

/// A statement, a check pattern or another stretch of text that holds IR.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Its bytes.
    pub span: Span,
    /// Where it stands.
    pub origin: Origin,
    pub(crate) mode: Mode,
    pub(crate) reading: Reading,
}

impl Piece {
    /// Whether it describes a program's output, and is not input.
    pub fn is_check(&self) -> bool {
        matches!(self.origin, Origin::Check(_) | Origin::Argument(_))
    }
}

impl Document<'_> {
    /// Calls `edit` for each piece that holds one of `triggers`, then applies all the edits.
    pub fn edit_pieces(
        &mut self,
        triggers: &[&str],
        mut edit: impl FnMut(&Self, &Piece, &Tokens, &mut Edits),
    ) {
        let mut edits = Edits::new();
        for piece in self.pieces(triggers) {
            edit(self, &piece, &self.tokens(&piece), &mut edits);
        }
        self.apply(edits);
    }

    /// The pieces that may change and hold one of `triggers`, in file order.
    pub fn pieces(&self, triggers: &[&str]) -> Vec<Piece> {
        self.find_pieces(triggers, self.settings.scope)
    }

    /// The pieces that hold one of `triggers`, whether or not they may change.
    pub(crate) fn pieces_to_read(&self, triggers: &[&str]) -> Vec<Piece> {
        self.find_pieces(triggers, Scope::All)
    }

    /// The same, among checks only.
    pub(crate) fn pieces_in_checks(&self, triggers: &[&str]) -> Vec<Piece> {
        // The checks of a test of assembly are not even searched.
        let is_idle = !self.edits_checks() || self.checks().are_foreign();
        self.find_pieces(if is_idle { &[] } else { triggers }, Scope::Checks)
    }

    fn find_pieces(&self, triggers: &[&str], scope: Scope) -> Vec<Piece> {
        let mut hits = Vec::new();
        for trigger in triggers {
            self.places(trigger)
                .for_each(|start| hits.push(Span::new(start, start + trigger.len())));
        }
        hits.sort();
        self.pieces_around(&hits, scope)
    }

    /// The pieces that may change and hold one of the sorted `hits`, for a pass that does its own search.
    pub(crate) fn pieces_at(&self, hits: &[Span]) -> Vec<Piece> {
        self.pieces_around(hits, self.settings.scope)
    }

    fn pieces_around(&self, hits: &[Span], scope: Scope) -> Vec<Piece> {
        let Some(first) = hits.first() else { return Vec::new() };
        let in_commands = end_of_commands(self.pipelines()).is_some_and(|end| first.start < end);
        let mut pieces = Vec::with_capacity(hits.len());
        if scope != Scope::Checks {
            self.input_pieces(hits, in_commands, &mut pieces);
        }
        if scope != Scope::Ir {
            self.check_pieces(hits, in_commands, &mut pieces);
        }
        pieces.sort_by_key(|piece| piece.span);
        pieces.dedup_by_key(|piece| piece.span);
        self.end_before_bare_checks(&mut pieces);
        pieces
    }

    /// A check that no `;` sets apart from its statement would be edited twice, in two ways.
    fn end_before_bare_checks(&self, pieces: &mut [Piece]) {
        let (text, mut outer) = (self.text(), 0);
        for index in 1..pieces.len() {
            let start = pieces[index].span.start;
            if start >= pieces[outer].span.end {
                outer = index;
            } else if !text[line_around(text, start).start..start].contains(&b';') {
                pieces[outer].span.end = start;
                outer = index;
            }
        }
    }

    /// Lexes a piece. A check that FileCheck could not read is reported, and has no tokens.
    pub fn tokens(&self, piece: &Piece) -> Tokens<'_> {
        let tokens = match self.directives_of(piece).filter(|line| line.len() > 1) {
            Some(line) => {
                let patterns = self.checks().directives[line].iter().map(|it| it.pattern);
                Tokens::over(self.text(), patterns, piece.mode)
            }
            None => Tokens::new(self.text(), piece.span, piece.mode),
        };
        if tokens.is_too_deep() {
            self.refuse_nesting(piece.span.start);
        } else if tokens.has_unclosed_hole() && piece.is_check() {
            self.report(&CHECK_NOT_UNDERSTOOD, piece.span.start, "a `[[` or `{{` is never closed");
        } else {
            return tokens;
        }
        Tokens::new(self.text(), Span::at(piece.span.start), piece.mode)
    }

    /// The pattern of a directive.
    pub(crate) fn check_piece(&self, index: usize) -> Piece {
        let directive = &self.checks().directives[index];
        let mode = directive.mode();
        let origin = if directive.is_fragment() { Origin::Fragment } else { Origin::Check(index) };
        Piece { span: directive.pattern, origin, mode, reading: self.checks().reading(directive) }
    }

    fn input_pieces(&self, hits: &[Span], in_commands: bool, pieces: &mut Vec<Piece>) {
        let (text, regions) = (self.text(), self.regions());
        let mut add = |span, origin| {
            pieces.push(Piece { span, origin, mode: Mode::Ir, reading: Reading::Ir })
        };
        for (index, module) in regions.modules.iter().enumerate() {
            let list = &module.statements.list;
            each_hit(
                hits,
                list,
                |it| it.span,
                |found| add(list[found].span, Origin::Module(index)),
            );
        }
        let echoed = self
            .commands()
            .filter(|command| in_commands && command.name() == b"echo")
            .flat_map(|command| command.arguments().skip(1))
            .map(|word| word.span.unquoted(text));
        // For lit, `%%` is one `%`.
        let unescaped = |span: Span| {
            Span::new(span.start + usize::from(text[span].starts_with(b"%%")), span.end)
        };
        for span in echoed.filter(|&span| is_hit(hits, span) && is_entity(text, unescaped(span))) {
            add(span, Origin::Echo);
        }
        for &body in &regions.machine_functions {
            let constants = machine_constants(text, body);
            each_hit(
                hits,
                &constants,
                |&it| it,
                |found| add(constants[found], Origin::MachineConstant),
            );
        }
    }

    fn check_pieces(&self, hits: &[Span], in_commands: bool, pieces: &mut Vec<Piece>) {
        let checks = self.checks();
        let mut add = |piece: Piece| {
            if piece.reading != Reading::Foreign {
                pieces.push(piece);
            }
        };
        each_hit(hits, &checks.directives, |it| it.pattern, |found| add(self.check_piece(found)));
        for (index, stream) in checks.streams.iter().enumerate().filter(|_| in_commands) {
            let patterns = self.checker(stream).map(|it| argument_patterns(self.text(), it));
            for (span, mode) in patterns.into_iter().flatten().filter(|it| is_hit(hits, it.0)) {
                add(Piece {
                    span,
                    origin: Origin::Argument(index),
                    mode,
                    reading: stream.reading(),
                });
            }
        }
    }
}

/// The hits that start in `span` or after it.
fn hits_from(hits: &[Span], span: Span) -> &[Span] {
    &hits[hits.partition_point(|hit| hit.start < span.start)..]
}

fn is_hit(hits: &[Span], span: Span) -> bool {
    let mut inside = hits_from(hits, span).iter().take_while(|hit| hit.start <= span.end);
    inside.any(|hit| hit.end <= span.end)
}

/// Calls `found` with the index of each of the sorted `items` that holds a hit.
fn each_hit<T>(
    hits: &[Span],
    items: &[T],
    span: impl Fn(&T) -> Span,
    mut found: impl FnMut(usize),
) {
    /// The next hit is mostly so near that stepping there beats a binary search.
    const NEAR: usize = 8;
    let mut index = 0;
    for hit in items.first().map_or(&[][..], |first| hits_from(hits, span(first))) {
        let is_before = |item: &T| span(item).end < hit.start + hit.len().min(1);
        let rest = &items[index..];
        index += match rest.get(NEAR).is_some_and(is_before) {
            true => rest.partition_point(is_before),
            false => rest.iter().take_while(|item| is_before(item)).count(),
        };
        let Some(item) = items.get(index).map(&span) else { return };
        if item.start <= hit.start && hit.end <= item.end {
            found(index);
            index += 1;
        }
    }
}

/// The text between backticks, outside comments.
fn machine_constants(text: &[u8], body: Span) -> Vec<Span> {
    let mut ticks = memchr_iter(b'`', &text[body]).map(|tick| body.start + tick).peekable();
    let mut constants = Vec::new();
    let mut line = Span::default();
    let mut code_end = 0;
    while let Some(open) = ticks.next() {
        if !line.contains(open) {
            line = line_around(text, open);
            code_end = machine_code_end(text, line);
        }
        constants.extend(
            ticks.next_if(|&close| close < code_end).map(|close| Span::new(open + 1, close)),
        );
    }
    constants
}

/// The patterns among a FileCheck's or a grep's arguments, inside their quotes.
fn argument_patterns(text: &[u8], checker: &RunCommand) -> Vec<(Span, Mode)> {
    let unquoted = |span: Span| span.unquoted(text);
    if checker.is_grep() {
        let fixed = checker.name() == b"fgrep" || checker.has_flag(|name| name == b"F");
        let mode = if fixed { Mode::Ir } else { Mode::Regex };
        return checker.grep_patterns().iter().map(|word| (unquoted(word.span), mode)).collect();
    }
    let value = |word: &ShellWord| {
        let span = unquoted(word.span);
        let equals =
            text[span].iter().position(|&byte| byte == b'=').filter(|_| word.flag().is_some());
        unquoted(Span::new(span.start + equals.map_or(0, |equals| equals + 1), span.end))
    };
    let forbidden =
        checker.values("implicit-check-not").map(|(word, _)| (value(word), Mode::Pattern));
    let defined = checker
        .words
        .iter()
        .filter(|word| word.role == WordRole::Argument && word.value.starts_with(b"-D"));
    forbidden.chain(defined.map(|word| (value(word), Mode::Ir))).collect()
}
