//! Tells a typed pointer from any other `*`, and finds where its type starts.

use crate::document::{Document, Origin, Piece};
use crate::syntax::{
    Bracket, Kind, Mode, Span, Tokens, contains, find_bytes, is_name_byte, is_type_keyword,
};
use crate::testfile::Reading;
use std::cell::LazyCell;
use std::ops::Range;
use std::rc::Rc;

/// What a `*` turned out to be.
pub(super) enum Star {
    Pointer(TypedPointer),
    /// A pointer to `void`, `label` or the like, which LLVM has always rejected.
    Invalid(usize),
    /// A pointer, as far as we can tell, whose type we cannot delimit.
    Unreadable(usize),
}

/// An outermost typed pointer.
pub(super) struct TypedPointer {
    /// The text that `ptr` replaces.
    pub span: Span,
    /// Its tokens, up to and with the star.
    pub run: Range<usize>,
    /// What must follow `ptr`: the address space, or a hole that may hold one.
    pub space: Option<Span>,
    /// Whether the type starts in a wildcard before `span`, which stays.
    pub starts_hidden: bool,
}

/// The pieces that may hold a typed pointer.
pub(super) struct PiecesWithStars {
    pub pieces: Vec<Piece>,
    /// Whether any star is written as a regex writes it, which spares asking each piece.
    pub has_escaped: bool,
}

pub(super) fn starred(document: &Document) -> Rc<PiecesWithStars> {
    document.fact(|document| {
        let (text, places) = (document.text(), star_places(document.text()));
        let has_escaped = places.iter().any(|it| matches!(text[..it.start], [.., b'\\' | b'[']));
        PiecesWithStars { pieces: document.pieces_at(&places), has_escaped }
    })
}

/// The stars that may end a pointer type. Most stars in checks are those of `.*`.
fn star_places(text: &[u8]) -> Vec<Span> {
    let has_dotted_type = LazyCell::new(|| contains(text, ". = type"));
    let mut places = Vec::new();
    for star in find_bytes(text, b'*') {
        match (&text[..star], &text[star + 1..]) {
            ([.., b'.'], [b']', b']', ..]) | ([.., b'{', b'{', b'.'], _) => {}
            // As in `{{%.*}}`, which is also a struct of a pointer to the type `%.`.
            ([.., b'.'], [b'}', b'}', ..]) if !*has_dotted_type => {}
            _ => places.push(Span::new(star, star + 1)),
        }
    }
    places
}

/// Whether IR or a check of it has a typed pointer.
pub(super) fn has_typed_pointer(document: &Document) -> bool {
    let is_typed = |piece: &Piece| {
        let tokens = document.tokens(piece);
        stars(document, piece, &tokens).any(|star| matches!(star, Star::Pointer(_)))
    };
    starred(document).pieces.iter().any(is_typed)
}

/// Reads each star of a piece that is or may be a pointer, from right to left.
pub(super) fn stars<'a>(
    document: &'a Document,
    piece: &'a Piece,
    tokens: &'a Tokens,
) -> impl Iterator<Item = Star> + 'a {
    let (mut end, written) = (tokens.len(), &document.text()[piece.span]);
    let is_alias_result = piece.is_check()
        && (contains(written, "Alias") || contains(written, "Ptr:"))
        && !contains(written, "AliasSet");
    // Each of these reads the whole piece, which may have very many stars.
    let accessed_types = LazyCell::new(|| accessed_types(tokens));
    let shows_ir = LazyCell::new(|| shows_ir(tokens));
    let is_in_string = LazyCell::new(|| tokens.find_all("\"").next().is_some());
    std::iter::from_fn(move || {
        loop {
            let star = (0..end).rfind(|&index| tokens.kind(index) == Kind::Star)?;
            end = star;
            if piece.is_check()
                && (!tokens.is_joined(star)
                    || (is_alias_result && accessed_types.binary_search(&star).is_ok()))
            {
                continue;
            }
            let found = read(document, piece, tokens, star);
            match &found {
                Star::Pointer(pointer)
                    if piece.reading == Reading::Ir
                        || is_certain(tokens, pointer, || *shows_ir) =>
                {
                    end = pointer.run.start
                }
                Star::Invalid(_) if !piece.is_check() => {}
                Star::Unreadable(_)
                    if piece.reading == Reading::Ir
                        && !is_text(piece, tokens, star, *is_in_string) => {}
                _ => continue,
            }
            return Some(found);
        }
    })
}

/// Finds the type that the star at this index points to.
fn read(document: &Document, piece: &Piece, tokens: &Tokens, star: usize) -> Star {
    let offset = tokens.span(star).start;
    let quantified = tokens.mode() == Mode::Regex
        && tokens.is_joined(star + 1)
        && tokens.is_any(star + 1, &["?", "*"]);
    let start = tokens.type_start(star + 1);
    if start == Some(star.wrapping_sub(1))
        && tokens.is_any(star - 1, &["void", "label", "metadata", "token", "ptr"])
    {
        return Star::Invalid(offset);
    }
    let start = if tokens.mode() == Mode::Ir {
        start.or_else(|| template_type(document, tokens, star))
    } else {
        pattern_type_start(tokens, start, star).or_else(|| template_type(document, tokens, star))
    };
    let Some(mut start) = start.filter(|_| !quantified) else {
        return Star::Unreadable(offset);
    };
    let mut space = tokens.address_space_before(star).map(|space| tokens.span_of(space));
    let mut starts_hidden = false;
    if tokens.kind(start) == Kind::Hole {
        if let Some(pointee) = type_before_hole(tokens, start).filter(|_| start + 1 == star) {
            space = Some(tokens.span(start));
            start = pointee;
        } else {
            starts_hidden = piece.origin != Origin::Fragment
                && tokens.is_wildcard(start)
                && !takes_one_type(tokens, start);
        }
    }
    let mut span = tokens.span_of(start..star + 1);
    if starts_hidden {
        span.start = tokens.span(start).end;
    }
    let is_in_command = matches!(piece.origin, Origin::Echo | Origin::Argument(_));
    if is_in_command && tokens.source()[..=span.start].ends_with(b"%%") {
        span.start -= 1;
    }
    if tokens.mode() == Mode::Regex && tokens.is(star + 1, "+") {
        span.end = tokens.span(star + 1).end;
    }
    Star::Pointer(TypedPointer { span, run: start..star + 1, space, starts_hidden })
}

/// A word that a `sed` of the RUN lines exchanges with a type, as `s/iXLen/i64/` does in the input
/// and `s/i64/WORD/` in the output. After a whole type, it stands for something else, such as an
/// address space.
fn template_type(document: &Document, tokens: &Tokens, star: usize) -> Option<usize> {
    let word = (0..star)
        .rfind(|&index| tokens.kind(index) != Kind::Star)
        .filter(|&index| tokens.kind(index) == Kind::Word && tokens.type_start(index).is_none())?;
    let mut scripts = document
        .commands()
        .filter(|command| command.name() == b"sed")
        .flat_map(|command| &command.words);
    scripts.any(|script| contains(&script.value, tokens.text(word))).then_some(word)
}

/// Where the type before a star starts, in a check or a regex. There, a name may be made of several
/// tokens, and a wildcard may hide the start. `known` is the start by the grammar of IR.
fn pattern_type_start(tokens: &Tokens, known: Option<usize>, star: usize) -> Option<usize> {
    let is_part = |index| {
        matches!(tokens.kind(index), Kind::Hole | Kind::Local | Kind::Word | Kind::Number)
            || tokens.is_any(index, &["\"", "+"])
    };
    let mut last = star;
    while last > 0 && tokens.kind(last) == Kind::Star {
        last =
            tokens.address_space_before(last).map_or(last, |space| space.start).checked_sub(1)?;
    }
    if tokens.mode() == Mode::Regex && known.is_none_or(|start| tokens.kind(start) == Kind::Hole) {
        // As in `i[0-9]+\*` or `%.*\*`: the type is all that stands there without a break.
        let breaks =
            |index| !tokens.is_joined(index) || tokens.is_any(index - 1, &["|", "(", "\\(", ","]);
        let first = (0..star).rfind(|&index| breaks(index))?;
        return if tokens.text(first).starts_with(b"%") || tokens.is(first, "i") {
            Some(first)
        } else {
            known
        };
    }
    let named = |index| {
        tokens.kind(index) == Kind::Word
            && ["struct.", "class.", "union."]
                .iter()
                .any(|kind| tokens.text(index).starts_with(kind.as_bytes()))
    };
    match known {
        Some(start) if tokens.kind(start) != Kind::Hole => Some(start),
        None if !is_part(last) => {
            let unpaired =
                matches!(tokens.kind(last), Kind::Close(_)) && tokens.partner(last).is_none();
            (0..last).rfind(|&index| tokens.is_wildcard(index)).or(Some(0)).filter(|_| unpaired)
        }
        _ => {
            let mut first = known.unwrap_or(last);
            while !named(first)
                && tokens.is_joined(first)
                && is_part(first - 1)
                && (tokens.kind(first - 1) != Kind::Word || named(first - 1))
            {
                if tokens.is_wildcard(first)
                    && tokens.kind(first - 1) != Kind::Word
                    && !tokens.is(first - 1, "\"")
                {
                    break;
                }
                first -= 1;
            }
            (named(first) || matches!(tokens.kind(first), Kind::Hole | Kind::Local))
                .then_some(first)
        }
    }
}

/// In `i8{{.*}}*` or `i8 [[SPACE]]*`, the hole stands for an address space.
fn type_before_hole(tokens: &Tokens, hole: usize) -> Option<usize> {
    let start = tokens.type_start(hole).filter(|&start| tokens.kind(start) != Kind::Hole)?;
    let after_value = tokens.kind(start) == Kind::Local && !tokens.text(start).contains(&b'.');
    let named = contains(tokens.text(hole), "addrspace");
    // After these keywords, a wildcard more likely hides the operands in between.
    let has_operands = start > 0
        && tokens.is_any(
            start - 1,
            &[
                "store",
                "call",
                "load",
                "invoke",
                "define",
                "declare",
                "bitcast",
                "getelementptr",
                "inbounds",
                "inttoptr",
            ],
        );
    let ends_pointer = tokens.kind(hole - 1) == Kind::Star || tokens.is(hole - 1, "ptr");
    (named || !(after_value || has_operands || ends_pointer)).then_some(start)
}

/// Whether only a type, with no attribute or operand before it, can stand at `index`.
fn takes_one_type(tokens: &Tokens, index: usize) -> bool {
    index > 0 && !tokens.is_joined(index) && tokens.is_any(index - 1, &["to", "x"])
}

/// In output that is not all IR, whether a star is surely a pointer of IR, and not one of C or a
/// multiplication.
fn is_certain(tokens: &Tokens, pointer: &TypedPointer, shows_ir: impl Fn() -> bool) -> bool {
    let (first, next) = (pointer.run.start, pointer.run.end);
    let multiplies = tokens.is_joined(next)
        && tokens
            .text(next)
            .first()
            .is_some_and(|&byte| is_name_byte(byte) || matches!(byte, b'%' | b'('));
    let is_also_c = |index| tokens.is_any(index, &["float", "double", "half", "void"]);
    let is_ir_type = |index| {
        tokens.kind(index) == Kind::Local
            || is_type_keyword(tokens.text(index)) && !is_also_c(index)
    };
    let is_typed = || match tokens.kind(first) {
        Kind::Hole => false,
        Kind::Open(_) => pointer.run.clone().any(|index| is_ir_type(index) || is_also_c(index)),
        _ => pointer.run.clone().any(is_ir_type),
    };
    !multiplies && (is_typed() || shows_ir())
}

/// Whether a line of other output has something that only IR has.
fn shows_ir(tokens: &Tokens) -> bool {
    (0..tokens.len()).any(|index| {
        matches!(tokens.kind(index), Kind::Local | Kind::Global)
            || tokens
                .is_any(index, &["`", "undef", "null", "getelementptr", "inttoptr", "ptrtoint"])
            || tokens.is(index, "load") && is_type_keyword(tokens.text(index + 1))
    })
}

/// Whether a star that follows no type is plain text, as in a banner or a string cut short.
fn is_text(piece: &Piece, tokens: &Tokens, star: usize, in_string: bool) -> bool {
    let after_type_end = star > 0 && matches!(tokens.kind(star - 1), Kind::Close(_) | Kind::Hole);
    !matches!(piece.origin, Origin::Module(_)) && (!after_type_end || in_string)
}

/// The stars of `TYPE* %pointer`, which alias analysis prints for an access of that type, with
/// opaque pointers too. They stand outside parentheses, and before any instruction.
fn accessed_types(tokens: &Tokens) -> Vec<usize> {
    let (mut stars, mut depth) = (Vec::new(), 0usize);
    for index in 0..tokens.len() {
        let ends_type = || {
            !matches!(tokens.kind(index + 1), Kind::Star | Kind::Comma | Kind::Close(_))
                && !tokens.is(index + 1, "addrspace")
        };
        match tokens.kind(index) {
            Kind::Star if depth == 0 && ends_type() => stars.push(index),
            Kind::Open(Bracket::Round) => depth += 1,
            Kind::Close(Bracket::Round) => depth = depth.saturating_sub(1),
            // An instruction follows the arrow.
            Kind::Close(Bracket::Angle) if tokens.is(index.wrapping_sub(1), "-") => break,
            Kind::Equals => break,
            Kind::Word if tokens.is(index, "store") => break,
            _ => {}
        }
    }
    stars
}
