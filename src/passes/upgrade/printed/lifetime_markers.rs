//! Since LLVM 22, a lifetime marker has no size, and its one operand is the `alloca` itself.

use crate::checks::as_use;
use crate::checks::guards::RetiredSpelling;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::operands::OperandList;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::upgrade::pointers::{CastOperand, PointerOrigins, value_at};
use crate::passes::{Options, Pass, tests_the_reader};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, contains, find, indentation, line_ending};
use crate::text;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;
use std::collections::BTreeSet;

pub(super) const PASS: Pass =
    Pass::new("lifetime-markers", "Drops the size of `llvm.lifetime.start` and `end`, and names the `alloca` itself.", run)
        .details("A marker on anything but a whole `alloca` is deleted, as LLVM 22 does on reading it, and so are its checks.")
        .example(
            "define void @f() {\n  %a = alloca i32\n  call void @llvm.lifetime.start.p0(i64 4, ptr %a)\n  ret void\n}\n\
             declare void @llvm.lifetime.start.p0(i64, ptr)\n",
        )
        .options(&[release::KEEP_CALLS])
        .findings(&[DROPPED]);

const DROPPED: FindingKind = FindingKind::review(
    "lifetime-marker-dropped",
    "A lifetime marker was on an argument, a part of an `alloca` or another pointer, which LLVM 22 does not allow.",
    "If the test is about the marker, give it an `alloca` of its own.",
)
.example("define void @f(ptr %p) {\n  call void @llvm.lifetime.end.p0(i64 4, ptr %p)\n  ret void\n}\n");

const CHANGE: ReleaseChange = ReleaseChange::printed(22);

/// Whether a size follows a regex that hides so much of the name that the call is not known for a marker.
fn hides_name(_: &[u8], after: &[u8]) -> bool {
    let name = &after[..find(after, "(i64 ").unwrap_or(0)];
    contains(name, "}}") && !name.contains(&b' ') && !name.ends_with(b"{{")
}

fn run(document: &mut Document, options: &Options) {
    if !CHANGE.is_held_back(document) {
        let message = "since LLVM 22, a lifetime marker has no size";
        document.retire(RetiredSpelling {
            confirm: hides_name,
            ..RetiredSpelling::new("lifetime", "", message)
        });
    }
    let text = document.text();
    let mut edits = Edits::new();
    let pointers = LazyCell::new(|| PointerOrigins::of(document));
    let mut declarations: FxHashMap<usize, (Span, FxHashSet<&[u8]>)> = FxHashMap::default();
    let mut needed = BTreeSet::new();
    let pieces = document.whole_lines(release::pieces_to_commit(document, &["lifetime."]));
    // The input is read even where it stays, since LLVM drops the same markers.
    let keeps_calls = options.flag(release::KEEP_CALLS.name)
        || document.settings().required_only
        || !pieces.is_empty() && tests_the_reader(document);
    let (mut input_edits, mut dropped, mut checked) =
        (Edits::new(), FxHashSet::default(), Vec::new());
    for piece in pieces {
        let tokens = document.tokens(&piece);
        let Some((name, list)) = old_marker(&tokens) else { continue };
        if piece.is_check()
            && !tokens.is(0, "declare")
            && tokens.kind(list.items[0].end - 1) == Kind::Number
        {
            CHANGE.weakens(
                document,
                tokens.span(name).start,
                "a lifetime marker has no size to check",
            );
        }
        let edits = if piece.is_check() { &mut edits } else { &mut input_edits };
        release::edit_piece(document, &piece, edits, |edits| {
            list.remove(&tokens, |position| position == 0, edits)
        });
        let module = if let Origin::Module(module) = piece.origin { Some(module) } else { None };
        if tokens.is(0, "declare") {
            if let Some(module) = module {
                let (_, names) =
                    declarations.entry(module).or_insert((piece.span, FxHashSet::default()));
                names.insert(tokens.text(name));
            }
            continue;
        }
        let Some(operand) = list.items.get(1).cloned() else { continue };
        let written = tokens.text(operand.end - 1);
        if piece.is_check() && !document.is_negative(&piece) {
            checked.push((piece, written));
        }
        let Some(value) = value_at(document, &piece, tokens.span(operand.end - 1)) else {
            continue;
        };
        let root = pointers.root(value);
        if module.is_some() && !pointers.allocas.contains(&root.map_or(value, |root| root.value)) {
            edits.delete_statement(text, piece.span);
            let function = module
                .and_then(|it| document.modules()[it].statements.function_around(piece.span.start));
            dropped.insert((function, plain_name(written)));
            if !CHANGE.is_held_back(document) && !release::is_frozen(document, piece.span.start) {
                document.report(
                    &DROPPED,
                    piece.span.start,
                    "since LLVM 22, only an `alloca` has a lifetime marker",
                );
            }
        } else if let Some((CastOperand { ty, written, .. }, type_end)) =
            root.zip(tokens.type_end(operand.start))
        {
            edits.replace(tokens.span(operand.end - 1), as_use(written));
            if ty != tokens.text_of(operand.start..type_end) {
                let written = Tokens::of(ty);
                let stem = if contains(tokens.text(name), ".start") {
                    "@llvm.lifetime.start.p"
                } else {
                    "@llvm.lifetime.end.p"
                };
                let new_name = text![stem, written.address_space(0..written.len()).unwrap_or(b"0")];
                edits.replace(tokens.span_of(operand.start..type_end), ty);
                edits.replace(tokens.span(name), &new_name);
                needed.extend(module.map(|module| (module, new_name, ty)));
            }
        }
    }
    for (module, name, ty) in needed {
        if let Some((first, _)) =
            declarations.get(&module).filter(|(_, names)| !names.contains(&name[..]))
        {
            input_edits.insert(
                first.start,
                text![
                    "declare void ",
                    name,
                    "(",
                    ty,
                    ")",
                    line_ending(text, first.start),
                    indentation(text, first.start)
                ],
            );
        }
    }
    let is_dropped = |(piece, written): &(Piece, &[u8])| {
        dropped.contains(&(document.checked_function(piece), plain_name(written)))
    };
    checked.retain(|it| !dropped.is_empty() && is_dropped(it));
    document.remove_checks(checked.into_iter().map(|(piece, _)| piece), &mut edits);
    if !keeps_calls {
        edits.append(input_edits);
    }
    drop(pointers);
    CHANGE.commit(document, edits);
}

/// What `%p.addr` has in common with `[[P_ADDR:%.*]]`, which LLVM's scripts write for it.
fn plain_name(written: &[u8]) -> Vec<u8> {
    let name = written.split(|&byte| byte == b':').next().unwrap_or(written);
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_uppercase).collect()
}

/// The name and the operands of a marker that has a size.
fn old_marker(tokens: &Tokens) -> Option<(usize, OperandList)> {
    let is_marker = |name: &[u8]| {
        let named = |part| contains(name, part);
        (name.starts_with(b"@llvm.") || tokens.mode() != Mode::Ir)
            && (named("lifetime.start") || named("lifetime.end") || named("llvm.lifetime.{{"))
    };
    let name = (0..tokens.len()).find(|&index| is_marker(tokens.text(index)))?;
    let list = OperandList::parenthesized(
        tokens,
        tokens.outermost(name + 1..tokens.len()).find(|&at| !tokens.is_wildcard(at))?,
    )?;
    let size = list.items.first()?;
    let stops_at_size = tokens.is(size.start, "i64") && list.close.is_none();
    (stops_at_size || list.items.len() == 2).then_some((name, list))
}
