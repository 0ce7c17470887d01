//! Mends checks that show only part of a constant cast or a zero GEP around a global. LLVM no
//! longer prints those, so `{{.*}} @f to ptr)` becomes `{{.*}} @f`.

use crate::checks::guards::RetiredSpelling;
use crate::checks::{Instruction, as_use};
use crate::document::{Document, FindingKind, Piece};
use crate::ir::Opcode;
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Fidelity, Kind, Mode, Span, Tokens, contains};
use crate::testfile::Reading;
use memchr::memchr_iter;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("hidden-casts", "Mends checks that showed part of a constant cast around a global.", run)
    .details(
        "The cast is no longer printed, so its visible remains go, such as the ` to ptr)` of `{{.*}} @f to ptr)`. \
         A wildcard beside a global, which had to match something, may now match nothing. \
         A negative check stays and is reported, since without the cast it would forbid the right output.",
    )
    .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: @p = global ptr {{.*}} @g\n; CHECK: @q = {{.*}} @g to ptr)\n")
    .findings(&[ZEROS_UNCLEAR]);

const ZEROS_UNCLEAR: FindingKind = FindingKind::prediction(
    "zero-indices-unclear",
    "A check has zeros after a global, and a wildcard before it. They may be arguments, or the indices of a GEP that is no longer printed.",
    "Delete the zeros and their parenthesis if they were indices.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: call void @f({{.*}} @pair, i32 0, i32 0)\n");

fn run(document: &mut Document, _: &Options) {
    document.apply(without_remains(document));
    report_unclear_zeros(document);
    let mut edits = Edits::new();
    for piece in patterns(document, &["{{."]) {
        loosen_wildcards(&document.tokens(&piece), &mut edits);
    }
    document.apply(edits);
    document.retire(RetiredSpelling {
        confirm: is_pointer_constant,
        ..RetiredSpelling::new("bitcast", "", "a constant cast between pointers is never printed")
    });
}

/// Whether a check shows what only typed pointers needed around a global.
pub(super) fn shows_remains(document: &Document) -> bool {
    !without_remains(document).is_empty()
}

/// The edits that delete the visible parts of hidden casts from all checks.
fn without_remains(document: &Document) -> Edits {
    let mut edits = Edits::new();
    for piece in patterns(document, &["{{.", "bitcast", " to", "0)", "}} 0"]) {
        remove_remains(document, &piece, &mut edits);
    }
    edits
}

/// Reports the zeros that are left after a global. Where there is a module, the guard knows better.
fn report_unclear_zeros(document: &Document) {
    if !document.regions().modules.is_empty() {
        return;
    }
    for piece in patterns(document, &[" 0, i"]) {
        let tokens = &document.tokens(&piece);
        let is_unclear = |&at: &usize| {
            is_global(tokens, at)
                && zero_indices(tokens, at + 1) > 1
                && !is_plain_operand(tokens, at)
        };
        let is_read = |&at: &usize| !tokens.is_any(at, CONSTANT_OPCODES);
        if let Some(global) = (0..tokens.len()).take_while(is_read).find(is_unclear) {
            let message = "cannot tell whether the zeros after this global are indices";
            document.report(&ZEROS_UNCLEAR, tokens.span(global).start, message);
        }
    }
}

/// The positive checks of IR that hold one of `triggers` and may hide a cast.
fn patterns(document: &Document, triggers: &[&str]) -> Vec<Piece> {
    let mut pieces = document.pieces_in_checks(triggers);
    pieces.retain(|piece| {
        (piece.mode, piece.reading) == (Mode::Pattern, Reading::Ir)
            && may_hide_cast(&document.text()[piece.span])
            && !document.is_negative(piece)
    });
    pieces
}

/// Whether the `bitcast` between these texts is a callee, or has a pointer for its operand or its result.
fn is_pointer_constant(before: &[u8], after: &[u8]) -> bool {
    let (before, after) = (before.trim_ascii_end(), after.trim_ascii_start());
    let is_callee = || {
        let mut words = before.rsplit(|&byte| byte == b' ').take(2);
        !before.ends_with(b"}}")
            && words.nth(1).is_some_and(|word| matches!(word, b"call" | b"invoke"))
    };
    before.ends_with(b" ptr")
        || before.ends_with(b"(ptr")
        || after.starts_with(b"(ptr")
        || is_callee()
}

/// The globals that the file shows to be arrays, as later checks name them. C turns an array into a
/// pointer with a GEP, whereas it takes the address of a struct without one.
struct GlobalArrays(FxHashSet<Vec<u8>>);

impl GlobalArrays {
    fn of(document: &Document) -> Self {
        let name = |piece: &Piece| {
            let tokens = document.tokens(piece);
            let starts_type =
                |kind: &Kind| matches!(kind, Kind::Open(_) | Kind::Local | Kind::String);
            let after_keywords = (2..tokens.len()).filter(|&at| !tokens.is(at - 1, "addrspace"));
            let first = after_keywords.map(|at| tokens.kind(at)).find(starts_type)?;
            let is_array = matches!(first, Kind::Open(Bracket::Square) | Kind::String);
            (tokens.is(1, "=") && is_array).then(|| as_use(tokens.text(0)))
        };
        let definitions = document.pieces_to_read(&["global", "constant", "c\""]);
        Self(definitions.iter().filter_map(name).collect())
    }
}

/// After one of these, a global is an operand that the pattern shows in full.
const CONSTANT_OPCODES: &[&str] =
    &["ptrtoint", "inttoptr", "addrspacecast", "getelementptr", "bitcast", "trunc", "invoke"];

/// A quick test that spares lexing most checks.
fn may_hide_cast(pattern: &[u8]) -> bool {
    let is_whole = || {
        !contains(pattern, "{{.")
            && memchr_iter(b'(', pattern).count() == memchr_iter(b')', pattern).count()
    };
    contains(pattern, "bitcast (")
        || contains(pattern, " bitcast{{")
        || contains(pattern, " bitcast {{")
        || pattern.ends_with(b" bitcast")
        || (contains(pattern, "@")
            && (!is_whole()
                || (pattern.starts_with(b"@") && contains(pattern, " to "))
                || pattern.ends_with(b" to")))
}

/// Whether a token is a global, or a variable that is defined as one.
fn is_global(tokens: &Tokens, index: usize) -> bool {
    tokens.kind(index) == Kind::Global
        || (tokens.kind(index) == Kind::Hole && contains(tokens.text(index), ":@"))
}

/// The index of the first closing parenthesis from `start` on whose opening one is not shown.
fn unpaired_close(tokens: &Tokens, start: usize) -> Option<usize> {
    tokens
        .outermost(start..tokens.len())
        .find(|&index| tokens.kind(index) == Kind::Close(Bracket::Round))
}

/// Deletes what one check shows of a cast: its opening, its closing, or a stray parenthesis.
fn remove_remains(document: &Document, piece: &Piece, edits: &mut Edits) {
    let tokens = &document.tokens(piece);
    let end = tokens.span(tokens.len()).end;
    let first_opcode =
        (0..tokens.len()).find(|&at| tokens.is_any(at, CONSTANT_OPCODES)).unwrap_or(tokens.len());
    // Each of these reads the whole pattern, which may have very many globals.
    let is_call = LazyCell::new(|| tokens.find_all("call").next().is_some());
    let takes_integers = LazyCell::new(|| !takes_no_integers(tokens));
    for index in 0..tokens.len() {
        if tokens.is(index, "bitcast")
            && index > 0
            && tokens.type_start(index).is_some() | tokens.is(index - 1, "noundef")
        {
            if let Some(rest) = without_opening(tokens, index) {
                edits.replace(Span::new(tokens.span(index).start, rest.0), rest.1);
                return;
            }
        } else if index > 0 && tokens.is_wildcard(index - 1) && opens_hidden_cast(tokens, index) {
            edits.delete(Span::new(tokens.span(index - 1).end, tokens.span(index).end));
        } else if closes_hidden_cast(tokens, index) {
            edits.delete(tokens.span(index));
        } else if is_global(tokens, index) && index < first_opcode {
            let Some(last) = closing_part(tokens, index + 1, || *is_call) else { continue };
            let close = tokens.span(last).end;
            edits.replace(
                Span::new(tokens.span(index).start, close),
                bounded(tokens, index, close == end),
            );
            if tokens.is(last, "0") && *takes_integers {
                claim_indices(document, piece, tokens, index..last + 1, edits);
            }
        }
    }
}

/// Whether a pattern shows an instruction in which no integers can follow a pointer.
fn takes_no_integers(tokens: &Tokens) -> bool {
    let opcode = Instruction::read(tokens).map(|instruction| instruction.opcode);
    matches!(opcode, Some(Opcode::Load | Opcode::Store | Opcode::Ret | Opcode::ICmp | Opcode::Phi))
}

/// Marks the deletion of the zeros in `run` as a guess, since they may also be arguments or fields.
fn claim_indices(
    document: &Document,
    piece: &Piece,
    tokens: &Tokens,
    run: Range<usize>,
    edits: &mut Edits,
) {
    let global = as_use(tokens.text(run.start));
    let is_decay = zero_indices(tokens, run.start + 1) == 2
        && (global.starts_with(b"@.str") || document.fact(GlobalArrays::of).0.contains(&global));
    // A module has the whole line, so the gate can tell better.
    let fidelity = if is_decay && document.regions().modules.is_empty() {
        Fidelity::SupportedGuess
    } else {
        Fidelity::Guess
    };
    let reason =
        "the zeros after the global are taken for the indices of a GEP, which is no longer printed";
    document.claim(piece, tokens.span_of(run), fidelity, reason, edits);
}

/// Whether this is the parenthesis of `{{.*}} (ptr @g`, with the opcode in the wildcard.
fn opens_hidden_cast(tokens: &Tokens, open: usize) -> bool {
    let is_unclosed = tokens.kind(open) == Kind::Open(Bracket::Round)
        && tokens.partner(open).is_none()
        && !tokens.is_joined(open);
    is_unclosed && tokens.is(open + 1, "ptr") && is_global(tokens, open + 2)
}

/// Whether this is the first parenthesis of `@f({{.*}}@g{{.*}}), i64 4)`, which has one too many.
fn closes_hidden_cast(tokens: &Tokens, close: usize) -> bool {
    let follows_global = close > 2
        && tokens.kind(close - 1) == Kind::Global
        && tokens.text(close - 1).ends_with(b"{{.*}}")
        && tokens.is_wildcard(close - 2);
    follows_global
        && tokens.kind(close) == Kind::Close(Bracket::Round)
        && tokens.is(close + 1, ",")
        && unpaired_close(tokens, close + 1).is_some()
}

/// For a `bitcast` whose parentheses are unclosed or hold only a wildcard: where it ends, and what to write for it.
fn without_opening(tokens: &Tokens, keyword: usize) -> Option<(usize, Vec<u8>)> {
    let end = tokens.span(tokens.len()).end;
    let is_operand = tokens.is_any(keyword - 1, &["ptr", "noundef"])
        || tokens.find_all("call").any(|call| call < keyword);
    if keyword + 1 == tokens.len() {
        return is_operand.then(|| (end, b"@".to_vec()));
    }
    let open = keyword + 1;
    if tokens.is_wildcard(open)
        && is_global(tokens, open + 1)
        && (is_operand || tokens.is_wildcard(keyword - 1))
    {
        let is_call = || tokens.find_all("call").next().is_some();
        let last = closing_part(tokens, open + 2, is_call).unwrap_or(open + 1);
        return Some((
            tokens.span(last).end,
            [b"{{.*}}", &bounded(tokens, open + 1, last > open + 1)[..]].concat(),
        ));
    }
    if tokens.kind(open) != Kind::Open(Bracket::Round)
        || !(is_operand || (open + 1..open + 3).any(|index| tokens.is(index, "ptr")))
    {
        return None;
    }
    match tokens.inside(open) {
        Some(inside) => inside
            .clone()
            .all(|index| tokens.is_wildcard(index) || tokens.is_any(index, &["ptr", "to"]))
            .then(|| (tokens.span(inside.end).end, b"{{.*}}".to_vec())),
        None => {
            let value = (open + 1..tokens.len())
                .find(|&index| !tokens.is(index, "ptr") && !tokens.is_wildcard(index));
            match value {
                Some(value) if is_global(tokens, value) || tokens.kind(value) == Kind::Hole => {
                    let is_cut_short = value + 1 == tokens.len() || tokens.is(value + 1, "to");
                    Some(if is_cut_short {
                        (end, bounded(tokens, value, true))
                    } else {
                        (tokens.span(value).start, Vec::new())
                    })
                }
                None if tokens.is(tokens.len() - 1, "ptr") => Some((end, b"@".to_vec())),
                // The wildcard runs past the cast's end.
                _ => Some((
                    tokens
                        .span((open + 1..tokens.len()).find(|&index| tokens.is_wildcard(index))?)
                        .start,
                    Vec::new(),
                )),
            }
        }
    }
}

/// The last token of the ` to ptr)` or `, i64 0, i64 0)` that starts at `start`, if one does.
fn closing_part(tokens: &Tokens, start: usize, is_call: impl Fn() -> bool) -> Option<usize> {
    if tokens.is(start, "to") {
        let close = unpaired_close(tokens, start);
        let is_pointer = (start + 1..close.unwrap_or(tokens.len()))
            .all(|index| tokens.is(index, "ptr") || tokens.is_wildcard(index));
        // Only a pointer type can follow, so any other is cut short.
        let is_cut_short = close.is_none()
            && tokens.kind(start + 1) == Kind::Word
            && (start + 2 == tokens.len() || tokens.is(start + 2, "("));
        return (is_pointer || is_cut_short).then(|| close.unwrap_or(tokens.len() - 1));
    }
    let zeros = zero_indices(tokens, start);
    if zeros < 2 || is_plain_operand(tokens, start - 1) {
        return None;
    }
    let after = start + 3 * zeros;
    // A call has a closing parenthesis of its own, so that of the GEP must be one too many.
    let closes_gep = tokens.kind(after) == Kind::Close(Bracket::Round)
        && match tokens.partner(after) {
            None => !is_call(),
            Some(_) => unpaired_close(tokens, after + 1).is_some(),
        };
    (after == tokens.len() || closes_gep).then_some(after.min(tokens.len() - 1))
}

/// How many times `, i32 0` or the like stands at `start`.
fn zero_indices(tokens: &Tokens, start: usize) -> usize {
    let is_zero = |&comma: &usize| {
        tokens.kind(comma) == Kind::Comma && tokens.is_zero_index(&(comma + 1..comma + 3))
    };
    (start..).step_by(3).take_while(is_zero).count()
}

/// Whether the pattern shows that a global is itself an argument or a field, as in `@f(ptr @g` or
/// `ptr noundef @g`, so that no GEP can stand around it.
fn is_plain_operand(tokens: &Tokens, global: usize) -> bool {
    /// Looking further back for each global would take quadratic time.
    const FARTHEST: usize = 64;
    if tokens.is_any(global.wrapping_sub(1), &["noundef", "nonnull"]) {
        return true;
    }
    for at in (global.saturating_sub(FARTHEST)..global).rev() {
        let is_closed_before = tokens.partner(at).is_some_and(|close| close < global);
        match tokens.kind(at) {
            Kind::Hole => return false,
            Kind::Open(_) if is_closed_before => {}
            Kind::Open(Bracket::Round) => {
                return matches!(tokens.kind(at.wrapping_sub(1)), Kind::Global | Kind::Local);
            }
            Kind::Open(_) => return true,
            _ => {}
        }
    }
    false
}

/// The text of a global's token. If it defines a variable as `.+` and nothing is left after it, the
/// regex is narrowed so that it stops at the end of the name.
fn bounded(tokens: &Tokens, index: usize, is_last: bool) -> Vec<u8> {
    let written = tokens.text(index);
    match written.strip_suffix(b".+]]").or(written.strip_suffix(b".*]]")) {
        Some(start) if is_last || tokens.is(index + 1, "to") => [start, b"[^ ,()]+]]"].concat(),
        _ => written.to_vec(),
    }
}

/// Takes a blank from beside a wildcard that hid a cast. ` {{.*}} ` needs two blanks, and without
/// the cast the output has only one.
fn loosen_wildcards(tokens: &Tokens, edits: &mut Edits) {
    let has_range = tokens.find_all("inrange").next().is_some();
    for index in (1..tokens.len().saturating_sub(1))
        .filter(|&index| tokens.is_wildcard(index) && !tokens.is_joined(index))
    {
        let is_callee = tokens.kind(index + 2) == Kind::Open(Bracket::Round)
            && tokens.is_any(0, &["define", "declare"]);
        let opens = is_global(tokens, index + 1)
            && !tokens.is_joined(index + 1)
            && tokens.is_any(index - 1, &["ptr", "noundef"])
            && !is_callee;
        // As in `@text, {{.*}} i8 1`, where the wildcard held the indices and the end of a GEP.
        let opens = opens
            || (!tokens.is_joined(index + 1)
                && index > 2
                && tokens.is_any(index - 1, &[",", ")"])
                && (is_global(tokens, index - 2) || has_range));
        let closes = is_global(tokens, index - 1)
            && (index > 1 || is_global(tokens, index + 1))
            && !tokens.is(0, "define")
            && !contains(tokens.text(index - 1), "llvm.");
        let wildcard = tokens.span(index);
        if opens && tokens.is(index - 1, ")") {
            edits.replace(Span::new(tokens.span(index - 1).end, wildcard.end), "{{.*}}");
        } else if opens {
            edits.replace(Span::new(wildcard.start, tokens.span(index + 1).start), "{{.*}}");
        } else if closes {
            edits.replace(Span::new(tokens.span(index - 1).end, wildcard.end), "{{.*}}");
        }
    }
}
