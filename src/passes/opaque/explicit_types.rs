//! Rewrites the forms of `load`, `getelementptr`, `call` and `alias` from before LLVM 3.8, which
//! took a type from the pointer: `load i32* %p` becomes `load i32, i32* %p`.

use super::pointers::starred;
use crate::document::{Document, FindingKind, Piece};
use crate::passes::invalid_input::keeps_its_error;
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Kind, Mode, Tokens, any_place, contains, find_any};
use std::cell::LazyCell;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("explicit-types", "Gives the old forms of `load`, `getelementptr`, `call` and `alias` their type.", run)
    .details("These forms, from LLVM 3.7 and before, name only the pointer's type. A test that expects an error keeps them.")
    .example("define i32 @f(i32* %p) {\n  %q = getelementptr i32* %p, i64 1\n  %v = load i32* %q\n  ret i32 %v\n}\n")
    .findings(&[UNKNOWN_TYPE]);

const UNKNOWN_TYPE: FindingKind = FindingKind::review(
    "alias-type-unknown",
    "An alias in the old form does not show the type of what it points to.",
    "Write the type and a comma after `alias`.",
)
.example(
    "@g = global [2 x i8] zeroinitializer\n@a = alias getelementptr ([2 x i8]* @g, i64 0, i64 1)\n",
);

fn run(document: &mut Document, _: &Options) {
    if keeps_its_error(document) {
        return;
    }
    let mut edits = Edits::new();
    let mut calls = Vec::new();
    let shown =
        RareForms { aliases: document.holds(" alias "), function_pointers: document.holds(")* ") };
    for &piece in starred(document)
        .pieces
        .iter()
        .filter(|piece| may_be_old(&document.text()[piece.span], &shown))
    {
        let tokens = document.tokens(&piece);
        for index in (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Word) {
            match tokens.text(index) {
                b"load" | b"getelementptr" => add_accessed_type(&tokens, index, &mut edits),
                b"alias" if index > 0 => add_alias_type(document, &tokens, index, &mut edits),
                b"call" | b"invoke" => calls.push((piece, index)),
                _ => {}
            }
        }
    }
    let has_old_forms = !edits.is_empty();
    let headers = LazyCell::new(|| document.pieces(&["define", "declare"]));
    for (piece, keyword) in calls {
        let tokens = document.tokens(&piece);
        if let Some(callee_type) = function_pointer_type(&tokens, keyword) {
            // Since 3.7, the same text is a call that returns a pointer to a function.
            let callee = tokens.text(callee_type.end);
            if returns_function_pointer(document, &headers, callee)
                .map_or(has_old_forms, |returns| !returns)
            {
                edits.delete(tokens.span(callee_type.end - 1));
            }
        }
    }
    drop(headers);
    document.apply(edits);
}

/// Whether the file has any alias or any pointer to a function. If not, no line is searched for
/// one.
struct RareForms {
    aliases: bool,
    function_pointers: bool,
}

/// A quick test that spares lexing nearly all newer text: there, a comma comes before the first star.
fn may_be_old(text: &[u8], shown: &RareForms) -> bool {
    let lacks_type = |end: usize| {
        let mut rest = &text[end..];
        if is_expression(rest) {
            rest = &rest[find_any(rest, b"(").map_or(0, |open| open + 1)..];
        }
        let mut depth = 0i32;
        while let Some(found) = find_any(rest, b"[{(]}),*") {
            match rest[found..] {
                [b'[' | b'{' | b'(', ..] => depth += 1,
                [b']' | b'}' | b')', ..] => depth -= 1,
                [b',', ..] if depth <= 0 => return false,
                [b'*', next, ..] if depth <= 0 && !matches!(next, b'*' | b',') => return true,
                _ => {}
            }
            rest = &rest[found + 1..];
        }
        false
    };
    any_place(text, "load", |start| lacks_type(start + "load".len()))
        || any_place(text, "getelementptr", |start| lacks_type(start + "getelementptr".len()))
        || (shown.aliases && contains(text, " alias "))
        || (shown.function_pointers
            && contains(text, ")* ")
            && (contains(text, "call") || contains(text, "invoke")))
}

fn is_expression(after_keyword: &[u8]) -> bool {
    let rest = after_keyword.trim_ascii_start();
    rest.strip_prefix(b"inbounds").unwrap_or(rest).trim_ascii_start().starts_with(b"(")
}

/// The pointee of the pointer type at `start`, if a value follows it. In the new form, a comma
/// follows the first type.
fn old_operand(tokens: &Tokens, start: usize) -> Option<Range<usize>> {
    let end = tokens.type_end(start)?;
    let is_wild = tokens.mode() != Mode::Ir
        && (tokens.kind(start) == Kind::Hole
            || (tokens.kind(end) == Kind::Hole && tokens.is_joined(end)));
    tokens.value_end(end).filter(|_| !is_wild)?;
    match tokens.kind(start) {
        Kind::Open(Bracket::Angle) if tokens.skip(start) == end => {
            tokens.pointee(start + 3..end - 1)
        }
        _ => tokens.pointee(start..end),
    }
}

fn add_type(tokens: &Tokens, before: usize, pointee: Range<usize>, edits: &mut Edits) {
    edits.insert(tokens.span(before).start, [tokens.text_of(pointee), b", "].concat());
}

fn add_accessed_type(tokens: &Tokens, keyword: usize, edits: &mut Edits) {
    let is_flag = |&index: &usize| tokens.is_any(index, &["atomic", "volatile", "inbounds", "("]);
    let start = keyword + 1 + (keyword + 1..tokens.len()).take_while(is_flag).count();
    if let Some(pointee) = old_operand(tokens, start) {
        add_type(tokens, start, pointee, edits);
    }
}

fn add_alias_type(document: &Document, tokens: &Tokens, keyword: usize, edits: &mut Edits) {
    let start = keyword + 1;
    if let Some(pointee) = old_operand(tokens, start) {
        add_type(tokens, start, pointee, edits);
    } else if let Some(operands) = tokens.expression_operands(start) {
        let target = tokens.outermost(operands.clone()).find(|&index| tokens.is(index, "to"));
        match target.and_then(|to| tokens.pointee(to + 1..operands.end)) {
            Some(pointee) => add_type(tokens, start, pointee, edits),
            None => document.report(
                &UNKNOWN_TYPE,
                tokens.span(start).start,
                "this alias needs a type, and its target does not show one",
            ),
        }
    }
}

/// The type after `call`, if it is a pointer to a function.
fn function_pointer_type(tokens: &Tokens, keyword: usize) -> Option<Range<usize>> {
    let start = tokens
        .outermost(keyword + 1..tokens.len())
        .find(|&index| tokens.type_end(index).is_some())?;
    let written = start..tokens.type_end(start)?;
    let is_function =
        tokens.kind(tokens.pointee(written.clone())?.end - 1) == Kind::Close(Bracket::Round);
    (is_function && tokens.address_space(written.clone()) == Some(b"0")).then_some(written)
}

/// Whether the function named `callee` returns a pointer to a function, if the file declares it.
fn returns_function_pointer(document: &Document, headers: &[Piece], callee: &[u8]) -> Option<bool> {
    let mut candidates = headers
        .iter()
        .filter(|piece| callee.starts_with(b"@") && contains(&document.text()[piece.span], callee));
    candidates.find_map(|piece| {
        let tokens = document.tokens(piece);
        let name = (2..tokens.len())
            .find(|&index| tokens.kind(index) == Kind::Global)
            .filter(|&name| tokens.text(name) == callee)?;
        let opaque = tokens.is(name - 1, "ptr") || tokens.kind(name - 1) == Kind::Hole;
        Some(
            opaque
                || (tokens.kind(name - 1) == Kind::Star
                    && tokens.kind(name - 2) == Kind::Close(Bracket::Round)),
        )
    })
}
