//! LLVM 19 prints calls of `llvm.dbg.*` as records, such as `#dbg_value(...)`.

use crate::checks::Instruction;
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::passes::operands::{OperandList, remove_token};
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Span, Tokens, contains, line_around};
use crate::testfile::Reading;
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
.options(&[release::KEEP_CALLS])
.findings(&[release::PRINTED_DIFFERENTLY]);

const CHANGE: ReleaseChange = ReleaseChange::printed(19);

/// Each record, with the number of operands of its intrinsic.
const RECORDS: &[(&str, usize)] = &[("value", 3), ("declare", 3), ("assign", 6), ("label", 1)];

/// A token that names a debug intrinsic.
struct DebugIntrinsicName {
    index: usize,
    /// From the `@` or `llvm.`, if the token has them, to the dot after `dbg`.
    head: Span,
    /// None where a pattern stands for any of them.
    arity: Option<usize>,
}

fn run(document: &mut Document, options: &Options) {
    if !(document.holds("dbg") || document.holds("(metadata ptr")) || prints_intrinsics(document) {
        return;
    }
    // A wildcard may hide the name, but hardly any other call wraps a pointer in metadata.
    CHANGE.retire(document, "(metadata ptr", "dbg_", |before, _| !before.contains(&b'@'));
    CHANGE.retire(document, "llvm.dbg", "dbg_", |before, after| {
        !before.ends_with(b"!") && !contains(&after[..after.len().min(5)], "cu")
    });
    for (record, _) in RECORDS {
        let old = format!("dbg.{record}");
        CHANGE.retire(document, &old, "dbg_", |_, after| !after.starts_with(b" "));
        // A check may stop inside the name.
        CHANGE.retire(document, &old[.."dbg.val".len()], "dbg_", |before, after| {
            !before.ends_with(b"%") && after.len() < 4 && after.iter().all(u8::is_ascii_lowercase)
        });
    }
    let mut pieces = document.whole_lines(release::pieces(document, &["dbg.", "@llvm.dbg"]));
    pieces.retain(|piece| piece.is_check() || !options.flag(release::KEEP_CALLS.name));
    let mut edits = Edits::new();
    let mut modules: FxHashMap<usize, Option<Edits>> = FxHashMap::default();
    let mut declarations = Vec::new();
    for piece in &pieces {
        let tokens = document.tokens(piece);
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
                if !document.is_negative(piece) {
                    declarations
                        .extend(attribute_comment(document, index).into_iter().chain([*piece]));
                }
            }
            // No line of output has two, so this is left for the guard to report.
            _ if (mention.index + 1..tokens.len())
                .any(|at| self::mention(piece, &tokens, at).is_some()) => {}
            _ => release::edit_piece(document, piece, &mut edits, |edits| {
                edit_pattern(document, piece, &tokens, &mention, edits);
            }),
        }
    }
    modules.into_values().flatten().for_each(|own| edits.append(own));
    document.remove_checks(declarations, &mut edits);
    CHANGE.commit(document, edits);
}

fn prints_intrinsics(document: &Document) -> bool {
    let mut flags =
        document.commands().flat_map(|command| &command.words).filter_map(|word| word.flag());
    flags.any(|(name, value)| {
        name == b"write-experimental-debuginfo" && matches!(value, Some(b"0" | b"false"))
    })
}

fn mention(piece: &Piece, tokens: &Tokens, index: usize) -> Option<DebugIntrinsicName> {
    let (text, span) = (tokens.text(index), tokens.span(index));
    let is_call = tokens.kind(index) == Kind::Global;
    // Among other output, only a parenthesis tells a call from prose.
    let is_code =
        piece.reading == Reading::Ir || (tokens.is(index + 1, "(") && tokens.is_joined(index + 1));
    if !is_call && (tokens.kind(index) != Kind::Word || !is_code) {
        return None;
    }
    let rest = ["@llvm.dbg.", "@llvm.dbg", "llvm.dbg.", "@{{.*}}dbg.", ".dbg.", "dbg."]
        .iter()
        .find_map(|head| text.strip_prefix(head.as_bytes()))?;
    let name = rest.split(|&byte| byte == b'{').next().unwrap_or(rest);
    let arity = RECORDS.iter().find(|(record, _)| record.as_bytes() == name).map(|row| row.1);
    // `llvm.dbg.cu` is metadata, and a bare `llvm.dbg.` may mean it.
    (arity.is_some()
        || (name.is_empty() && is_call)
        || matches!(piece.origin, Origin::Module(_)) && is_call)
        .then_some(DebugIntrinsicName {
            index,
            head: Span::new(span.start, span.end - rest.len()),
            arity,
        })
}

/// Returns whether the statement can do without the intrinsic.
fn edit_input(tokens: &Tokens, mention: &DebugIntrinsicName, edits: &mut Edits) -> bool {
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
    let Some(list) = OperandList::parenthesized(tokens, mention.index + 1) else { return false };
    let location =
        list.close.and_then(|close| (close..tokens.len()).find(|&at| tokens.is(at, "!dbg")));
    let is_plain = Instruction::read(tokens).is_some_and(|it| it.opcode == Opcode::Call && it.result.is_none())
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
    mention: &DebugIntrinsicName,
    edits: &mut Edits,
) {
    let in_call = |&index: &usize| {
        tokens.is_any(index, &["tail", "call", "void"]) || tokens.is_wildcard(index)
    };
    let call =
        (0..mention.index).rev().take_while(in_call).filter(|&at| !tokens.is_wildcard(at)).last();
    let start = call.map_or(mention.head.start, |call| tokens.span(call).start);
    let is_regex =
        |at| tokens.kind(at) == Kind::Hole && tokens.is_joined(at) && !tokens.is_wildcard(at);
    if let Some(at) =
        tokens.find_all("metadata").find(|&at| is_regex(at + 1) && !CHANGE.is_held_back(document))
    {
        let message =
            "since LLVM 19, no `metadata` and no blank stand before what this regex matches";
        document.report(&release::PRINTED_DIFFERENTLY, tokens.span(at).start, message);
    }
    let style = document.style(piece);
    // LLVM indents a record further than a call.
    let is_anchored = match tokens.source()[piece.span.start..start].trim_ascii_end() {
        b"" => style.full_lines,
        before => before == b"{{^}}",
    };
    let indentation = if style.strict_whitespace && is_anchored { "  " } else { "" };
    edits.replace(Span::new(start, mention.head.end), format!("{indentation}#dbg_"));
    edit_operands(tokens, mention.index + 1, style.full_lines, edits);
}

/// Edits the operands from `start` on, and the location after them.
fn edit_operands(tokens: &Tokens, start: usize, is_whole_line: bool, edits: &mut Edits) {
    let close = tokens.parenthesized(start).map(|inside| inside.end);
    let unopened = |&index: &usize| tokens.is(index, ")") && tokens.partner(index).is_none();
    let close = close.or_else(|| (start..tokens.len()).find(unopened));
    let location = (close.unwrap_or(start)..tokens.len()).find(|&index| tokens.is(index, "!dbg"));
    let end = close.or(location).unwrap_or(tokens.len());
    for index in (start..end).filter(|&index| tokens.is(index, "metadata")) {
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
            } else if is_whole_line || tokens.text(last).ends_with(b"]]") {
                edits.insert(tokens.span(last).end, ")");
            }
        }
        (Some(close), _) => {
            // After a wildcard, the parenthesis matches the record's own.
            let end = (close + 1..tokens.len())
                .find(|&at| tokens.starts_line(at))
                .unwrap_or(tokens.len());
            if !tokens.is_wildcard(close.saturating_sub(1)) || close + 1 < end {
                edits.replace(tokens.span_of(close..end), ",");
            }
        }
        (None, Some(location)) => edits.replace(tokens.span(location), "!"),
        (None, None) => {}
    }
}

/// The check of the `Function Attrs` comment above that of a declaration.
fn attribute_comment(document: &Document, index: usize) -> Option<Piece> {
    let (above, directives) = (index.checked_sub(1)?, &document.checks().directives);
    (directives[above].prefix == directives[index].prefix
        && contains(document.test().written(above), "Function Attrs"))
    .then(|| document.check_piece(above))
}
