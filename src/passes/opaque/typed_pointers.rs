//! Writes `ptr` for each `T*`, in modules, in checks and in their regexes. `pointers.rs` tells
//! which stars are pointers.

use super::pointers::{Star, TypedPointer, starred, stars};
use crate::checks::Suffix;
use crate::document::{CHECK_NOT_UNDERSTOOD, Document, FindingKind, Piece};
use crate::passes::{Options, Pass};
use crate::syntax::{
    Edits, Fidelity, Kind, Lexer, Mode, Span, Tokens, contains, holes, is_name_byte, line_ending,
};
use crate::testfile::Reading;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::hash_map::Entry;
use std::mem::discriminant;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("typed-pointers", "Writes `ptr` or `ptr addrspace(N)` for every typed pointer.", run)
    .details(
        "Works on modules, checks of IR, `--implicit-check-not`, `-D` values and `grep` patterns. \
         In the output of an analysis or an unknown tool, a `*` counts only where it cannot be C or a product. \
         A pattern such as `{{i8\\*|ptr}}`, which serves both spellings, stays.",
    )
    .example("; CHECK: load i8*, i8** [[P:%.*]]\ndeclare void @f(i8*, void (i32)* addrspace(1)*)\n")
    .findings(&[UNREADABLE, INVALID_POINTEE, CHECK_NOT_UNDERSTOOD]);

const UNREADABLE: FindingKind = FindingKind::review(
    "pointer-not-understood",
    "A `*` looks like part of a pointer type whose start cannot be found, so it stays.",
    "Write `ptr` for the whole type by hand.",
)
.example("declare void @f(i8*, ELEMENT*)\n");

const INVALID_POINTEE: FindingKind = FindingKind::review(
    "invalid-pointee",
    "The module has a pointer to a type that cannot be pointed to. As `ptr` it would become valid, so it stays.",
    "If the test is about this error, delete it when you drop typed pointers.",
)
.example("declare void @f(i8*, void*)\n");

/// One sweep can uncover another pointer, as when a variable's definition moves to its next use.
const MOST_SWEEPS: usize = 4;

fn run(document: &mut Document, _: &Options) {
    for _ in 0..MOST_SWEEPS {
        let revision = document.revision();
        sweep(document);
        if document.revision() == revision {
            return;
        }
    }
}

fn sweep(document: &mut Document) {
    let (text, starred) = (document.text(), starred(document));
    let mut edits = Edits::new();
    // Generated tests say the same line many times, and it is edited in the same way each time.
    let mut known = FxHashMap::with_capacity_and_hasher(starred.pieces.len(), FxBuildHasher);
    for piece in &starred.pieces {
        let Span { start, end } = piece.span;
        let surroundings = &text[start.saturating_sub(1)..text.len().min(end + 1)];
        let context = (discriminant(&piece.origin), piece.mode as u8, piece.reading as u8);
        let is_repeatable = start > 0 && !document.is_bounded(piece);
        match known.entry((surroundings, context, is_repeatable)) {
            Entry::Occupied(first) => {
                let (run, offset): &(Range<usize>, usize) = first.get();
                edits.repeat(run.clone(), start - offset);
            }
            Entry::Vacant(first) => {
                let (count, findings) = (edits.count(), document.finding_count());
                migrate(document, piece, &mut edits);
                if starred.has_escaped && piece.mode == Mode::Pattern {
                    migrate_regexes(document, piece, &mut edits);
                    report_bracketed_stars(document, piece);
                }
                if is_repeatable && findings == document.finding_count() {
                    first.insert((count..edits.count(), start));
                }
            }
        }
    }
    drop(known);
    document.apply(edits);
}

/// Rewrites the pointers of one piece, and reports the stars that it cannot read.
fn migrate(document: &Document, piece: &Piece, edits: &mut Edits) {
    let (tokens, first) = (&document.tokens(piece), edits.count());
    let shown = document.is_bounded(piece).then(|| NegativeCheckContext::in_pattern(tokens));
    for star in stars(document, piece, tokens) {
        match star {
            Star::Pointer(pointer) => {
                if shown.as_ref().is_some_and(|shown| shown.is_widened_by(tokens, &pointer)) {
                    let forbidden = String::from_utf8_lossy(tokens.text_of(pointer.run.clone()));
                    let reason = match document.is_negative(piece) {
                        true => format!("this forbade `{forbidden}` and now forbids any `ptr`"),
                        false => format!("this counted `{forbidden}` and now counts any `ptr`"),
                    };
                    document.claim(piece, pointer.span, Fidelity::Widens, reason, edits);
                }
                if pointer.run.start == 0 && starts_on_line_above(document, piece, tokens, &pointer)
                {
                    let reason = "the check above may show the start of this type";
                    document.claim(piece, pointer.span, Fidelity::Guess, reason, edits);
                }
                replace(tokens, &pointer, edits);
            }
            Star::Invalid(offset) => {
                document.report(&INVALID_POINTEE, offset, "this type cannot be pointed to")
            }
            Star::Unreadable(offset) => {
                document.report(&UNREADABLE, offset, "cannot tell what this `*` points to")
            }
        }
    }
    edits.reverse_from(first);
}

/// Whether a `-SAME` begins inside the brackets of a pointer's type.
fn starts_on_line_above(
    document: &Document,
    piece: &Piece,
    tokens: &Tokens,
    pointer: &TypedPointer,
) -> bool {
    let is_unopened =
        |at| matches!(tokens.kind(at), Kind::Close(_)) && tokens.partner(at).is_none();
    document.suffix(piece) == Some(Suffix::Same) && pointer.run.clone().any(is_unopened)
}

/// A regex may also write a star as `[*]`.
fn report_bracketed_stars(document: &Document, piece: &Piece) {
    let text = document.text();
    let regexes = holes(text, piece.span).filter_map(|hole| hole.regex);
    for regex in
        regexes.filter(|&regex| contains(&text[regex], "[*]") && !contains(&text[regex], "ptr"))
    {
        if piece.reading == Reading::Ir {
            document.report(&UNREADABLE, regex.start, "cannot tell what this `[*]` points to");
        }
    }
}

/// Writes `ptr` for one pointer, and keeps its address space, the blanks around it and any comments
/// inside it.
fn replace(tokens: &Tokens, pointer: &TypedPointer, edits: &mut Edits) {
    let (text, mut span) = (tokens.source(), pointer.span);
    let touches_word =
        !pointer.starts_hidden && text[..span.start].last().is_some_and(|&byte| is_name_byte(byte));
    let touches_value =
        text.get(span.end).is_some_and(|&byte| is_name_byte(byte) || matches!(byte, b'%' | b'@'));
    let touches_value = touches_value && tokens.kind(pointer.run.end) != Kind::Hole;
    let has_comments = tokens.mode() == Mode::Ir && text[span].contains(&b'\n');
    if !(touches_word || touches_value || has_comments || pointer.starts_hidden)
        && pointer.space.is_none()
    {
        return edits.replace(span, "ptr");
    }
    let mut new = Vec::new();
    if pointer.starts_hidden && tokens.is(pointer.run.start, "{{.+}}") {
        // What the wildcard had to match may have been the pointee alone.
        span.start -= "+}}".len();
        new.extend(b"*}}");
    }
    new.extend(if touches_word { &b" ptr"[..] } else { b"ptr" });
    if let Some(space) = pointer.space {
        new.extend(text[space].starts_with(b"addrspace").then_some(b' '));
        let spaced = text[space].starts_with(b"[[") && text[space.start - 1] == b' ';
        new.extend(spaced.then_some(b' '));
        new.extend(&text[space]);
    }
    new.extend(touches_value.then_some(b' '));
    for comment in Lexer::new(text, if has_comments { span } else { Span::at(0) }, Mode::Ir)
        .filter(|token| token.kind == Kind::Comment)
    {
        new.extend([b" ", &text[comment.span()], line_ending(text, span.start)].concat());
    }
    edits.replace(span, new);
}

/// Migrates the pointers that `{{..}}` and `[[NAME:..]]` spell with an escaped star.
fn migrate_regexes(document: &Document, piece: &Piece, edits: &mut Edits) {
    let text = document.text();
    for hole in holes(text, piece.span) {
        let Some(regex) = hole.regex.filter(|&regex| has_typed_regex(text, regex)) else {
            continue;
        };
        let inner = Piece { span: regex, mode: Mode::Regex, ..*piece };
        let tokens = document.tokens(&inner);
        let mut inner_edits = Edits::new();
        for star in stars(document, &inner, &tokens) {
            match star {
                Star::Pointer(pointer) => replace(&tokens, &pointer, &mut inner_edits),
                Star::Unreadable(offset) => {
                    document.report(&UNREADABLE, offset, "cannot tell what this `\\*` points to")
                }
                Star::Invalid(_) => {}
            }
        }
        let new = inner_edits.render(text, regex);
        let only_pointers = new.split(|&byte| byte == b'|').all(|choice| choice == b"ptr");
        match (only_pointers, hole.name) {
            (true, None) => edits.replace(hole.span, "ptr"),
            (true, Some(_)) => edits.replace(regex, "ptr"),
            (false, _) => edits.replace(regex, new),
        }
    }
}

/// Whether a regex has an escaped star, and does not already allow for `ptr`.
fn has_typed_regex(text: &[u8], regex: Span) -> bool {
    let mut words = text[regex].split(|byte| !byte.is_ascii_alphabetic());
    contains(&text[regex], "\\*") && !words.any(|word| word == b"ptr")
}

/// What else a negative check shows. Every `ptr` matches more than the type that it replaces, but
/// the check forbids no more than before if it names a value, or still spells the pointee.
struct NegativeCheckContext<'a> {
    /// The tokens that name values.
    values: Vec<usize>,
    /// Where each text first stands without a star.
    plain: FxHashMap<&'a [u8], usize>,
}

impl<'a> NegativeCheckContext<'a> {
    fn in_pattern(tokens: &Tokens<'a>) -> Self {
        let unstarred = || (0..tokens.len()).filter(|&at| tokens.kind(at + 1) != Kind::Star);
        let is_named = |&at: &usize| {
            matches!(tokens.kind(at), Kind::Local | Kind::Global | Kind::Hole)
                && !contains(tokens.text(at), "{{")
        };
        let plain = unstarred().rev().map(|at| (tokens.text(at), at)).collect();
        Self { values: unstarred().filter(is_named).collect(), plain }
    }

    fn is_widened_by(&self, tokens: &Tokens, TypedPointer { run, .. }: &TypedPointer) -> bool {
        let pointee = self.plain.get(tokens.text(run.start));
        tokens.kind(run.start) != Kind::Hole
            && self.values.iter().all(|value| run.contains(value))
            && !(run.len() == 2 && pointee.is_some_and(|&at| at < run.start))
    }
}
