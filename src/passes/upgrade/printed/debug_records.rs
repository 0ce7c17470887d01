//! LLVM 19 prints calls of `llvm.dbg.*` as records, such as `#dbg_value(...)`.

use crate::document::{Document, Origin, Piece, Removal};
use crate::passes::upgrade::operands::{List, remove_token};
use crate::passes::upgrade::step::{self, Step};
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Kind, Span, Tokens, contains, line_around};
use crate::testfile::{Reading, Suffix};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "debug-records",
    "Writes `#dbg_value(...)` and the other records for calls of `llvm.dbg.*`.",
    run,
)
.details(
    "The declarations go, and so do their checks. Records and calls cannot share a module, so a \
     module keeps all its calls if one of them has no `!dbg`. A test whose flags ask LLVM to print \
     the calls is left alone.",
)
.example(
    "define void @f(i32 %x) {\n  \
     call void @llvm.dbg.value(metadata i32 %x, metadata !1, metadata !DIExpression()), !dbg !2\n  \
     ret void\n}\ndeclare void @llvm.dbg.value(metadata, metadata, metadata)\n",
)
.options(&[step::KEEP_CALLS]);

const STEP: Step = Step::printed(19);

/// Each record, with the number of operands of its intrinsic.
const RECORDS: &[(&str, usize)] = &[("value", 3), ("declare", 3), ("assign", 6), ("label", 1)];

/// A token that names a debug intrinsic.
struct Mention {
    index: usize,
    /// From the `@` or `llvm.`, if the token has them, to the dot after `dbg`.
    head: Span,
    /// None where a pattern stands for any of them.
    arity: Option<usize>,
}

fn run(document: &mut Document, options: &Options) {
    let mut pieces = step::pieces(document, &["dbg."]);
    pieces.retain(|piece| piece.is_check() || !options.flag(step::KEEP_CALLS.name));
    if pieces.is_empty() || prints_intrinsics(document) {
        return;
    }
    let mut edits = Edits::new();
    let mut modules: FxHashMap<usize, Option<Edits>> = FxHashMap::default();
    let mut declarations = Vec::new();
    for piece in &pieces {
        let tokens = document.tokens(piece);
        STEP.report_hidden(document, piece, "dbg.", "dbg_");
        let Some(mention) = (0..tokens.len()).find_map(|index| mention(piece, &tokens, index))
        else {
            continue;
        };
        match piece.origin {
            Origin::Module(module) => {
                let pending = modules.entry(module).or_insert_with(|| Some(Edits::new()));
                if pending.as_mut().is_some_and(|edits| !edit_input(&tokens, &mention, edits)) {
                    *pending = None;
                }
            }
            Origin::Check(index) if tokens.is(0, "declare") => {
                match document.checks().directives[index].suffix {
                    Suffix::Not => {
                        STEP.weakens(document, piece.span.start, "this is never declared")
                    }
                    _ => declarations.extend(with_attribute_comment(document, index)),
                }
            }
            _ => step::edit_piece(document, piece, &mut edits, |edits| {
                edit_pattern(document, piece, &tokens, &mention, edits);
            }),
        }
    }
    modules.into_values().flatten().for_each(|own| edits.append(own));
    Removal::new(document, declarations).write(&mut edits);
    STEP.commit(document, edits);
}

fn prints_intrinsics(document: &Document) -> bool {
    let mut flags =
        document.commands().flat_map(|command| &command.words).filter_map(|word| word.flag());
    flags.any(|(name, value)| {
        name == b"write-experimental-debuginfo" && matches!(value, Some(b"0" | b"false"))
    })
}

fn mention(piece: &Piece, tokens: &Tokens, index: usize) -> Option<Mention> {
    let (text, span) = (tokens.text(index), tokens.span(index));
    let is_call = tokens.kind(index) == Kind::Global;
    if !is_call && (tokens.kind(index) != Kind::Word || piece.reading != Reading::Ir) {
        return None;
    }
    let rest = ["@llvm.dbg.", "llvm.dbg.", "@{{.*}}dbg.", ".dbg.", "dbg."]
        .iter()
        .find_map(|head| text.strip_prefix(head.as_bytes()))?;
    let name = rest.split(|&byte| byte == b'{').next().unwrap_or(rest);
    let arity = RECORDS.iter().find(|(record, _)| record.as_bytes() == name).map(|row| row.1);
    // `llvm.dbg.cu` is metadata, and a bare `llvm.dbg.` may mean it.
    (arity.is_some()
        || (name.is_empty() && is_call)
        || matches!(piece.origin, Origin::Module(_)) && is_call)
        .then_some(Mention { index, head: Span::new(span.start, span.end - rest.len()), arity })
}

/// Returns whether the statement can do without the intrinsic.
fn edit_input(tokens: &Tokens, mention: &Mention, edits: &mut Edits) -> bool {
    let (text, whole) = (tokens.source(), tokens.span_of(0..tokens.len()));
    if tokens.is(0, "declare") {
        if mention.arity.is_some() {
            let above = line_around(text, line_around(text, whole.start).start.saturating_sub(1));
            if text[above].trim_ascii_start().starts_with(b"; Function Attrs:") {
                edits.delete(above);
            }
            edits.delete_statement(text, whole);
        }
        return true;
    }
    let Some(list) = List::parenthesized(tokens, mention.index + 1) else { return false };
    let location =
        list.close.and_then(|close| (close..tokens.len()).find(|&at| tokens.is(at, "!dbg")));
    let is_plain = tokens.is_any(0, &["call", "tail", "notail"])
        && Some(list.items.len()) == mention.arity
        && list.items.iter().all(|item| tokens.is(item.start, "metadata"))
        // A record's variable and expression are nodes, where a call may have anything.
        && list.items.iter().skip(1).take(2).all(|item| {
            matches!(tokens.text(item.start + 1), [b'!'] | [b'!', b'0'..=b'9' | b'A'..=b'Z', ..])
        });
    let (Some(location), Some(close), true) = (location, list.close, is_plain) else {
        return false;
    };
    let Some(end) =
        tokens.value_end(location + 1).filter(|&end| end == tokens.len() || tokens.is(end, ","))
    else {
        return false;
    };
    edits.replace(Span::new(whole.start, mention.head.end), "  #dbg_");
    list.items.iter().for_each(|item| remove_token(tokens, item.start, edits));
    edits.replace(
        tokens.span_of(close..tokens.len()),
        [b", ", tokens.text_of(location + 1..end), b")"].concat(),
    );
    true
}

fn edit_pattern(
    document: &Document,
    piece: &Piece,
    tokens: &Tokens,
    mention: &Mention,
    edits: &mut Edits,
) {
    let in_call = |&index: &usize| {
        tokens.is_any(index, &["tail", "call", "void"]) || tokens.is_wildcard(index)
    };
    let call =
        (0..mention.index).rev().take_while(in_call).filter(|&at| !tokens.is_wildcard(at)).last();
    let start = call.map_or(mention.head.start, |call| tokens.span(call).start);
    edits.replace(Span::new(start, mention.head.end), "#dbg_");

    let open = mention.index + 1;
    let close = tokens.partner(open).filter(|_| tokens.kind(open) == Kind::Open(Bracket::Round));
    if edit_operands(tokens, open, close, edits) {
        return;
    }
    // The rest of the line may be in the checks that follow.
    let Origin::Check(index) = piece.origin else { return };
    let directives = &document.checks().directives;
    let same_line = (index + 1..directives.len()).take_while(|&next| {
        directives[next].suffix == Suffix::Same
            && directives[next].prefix == directives[index].prefix
    });
    for next in same_line {
        let tokens = document.tokens(&document.check_piece(next));
        if edit_operands(&tokens, 0, None, edits) {
            return;
        }
    }
}

/// Edits the operands from `start` on, and the location after them. Returns whether they ended.
fn edit_operands(tokens: &Tokens, start: usize, close: Option<usize>, edits: &mut Edits) -> bool {
    let unopened = |&index: &usize| tokens.is(index, ")") && tokens.partner(index).is_none();
    let close = close.or_else(|| (start..tokens.len()).find(unopened));
    let location = (close.unwrap_or(start)..tokens.len()).find(|&index| tokens.is(index, "!dbg"));
    let end = close.or(location).unwrap_or(tokens.len());
    for index in (start..end).filter(|&index| tokens.is(index, "metadata") && tokens.len() > 1) {
        remove_token(tokens, index, edits);
    }
    match (close, location) {
        (_, Some(location)) if location + 1 < tokens.len() => {
            let between = Span::new(tokens.span(end).start, tokens.span(location + 1).start);
            edits.replace(between, if close.is_some() { ", " } else { "" });
            // The record's parenthesis stops a variable that would run to the end of the line.
            let last = tokens.len() - 1;
            if tokens.is(last, "{{$}}") {
                edits.insert(tokens.span(last).start, ")");
            } else if tokens.text(last).ends_with(b"]]") {
                edits.insert(tokens.span(last).end, ")");
            }
        }
        (Some(close), _) => {
            // After a wildcard, the parenthesis matches the record's own.
            if !tokens.is_wildcard(close.saturating_sub(1)) || close + 1 < tokens.len() {
                edits.replace(tokens.span_of(close..tokens.len()), ",");
            }
        }
        (None, Some(location)) => edits.replace(tokens.span(location), "!"),
        (None, None) => return false,
    }
    true
}

/// The check of a declaration, and that of the `Function Attrs` comment above it.
fn with_attribute_comment(document: &Document, index: usize) -> impl Iterator<Item = usize> {
    let directives = &document.checks().directives;
    let comment = index.checked_sub(1).filter(|&above| {
        directives[above].prefix == directives[index].prefix
            && contains(&document.text()[directives[above].pattern], "Function Attrs")
    });
    comment.into_iter().chain([index])
}
