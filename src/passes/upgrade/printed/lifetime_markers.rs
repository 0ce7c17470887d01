//! Since LLVM 22, a lifetime marker has no size, and its one operand is the `alloca` itself.

use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::upgrade::operands::List;
use crate::passes::upgrade::step::{self, Step};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, contains, holes, indentation, line_ending};
use crate::testfile::Suffix;
use crate::text;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub(super) const PASS: Pass =
    Pass::new("lifetime-markers", "Drops the size of `llvm.lifetime.start` and `end`, and names the `alloca` itself.", run)
        .details("A marker on anything but a whole `alloca` is deleted, as LLVM 22 does on reading it.")
        .example(
            "define void @f() {\n  %a = alloca i32\n  call void @llvm.lifetime.start.p0(i64 4, ptr %a)\n  ret void\n}\n\
             declare void @llvm.lifetime.start.p0(i64, ptr)\n",
        )
        .options(&[step::KEEP_CALLS])
        .findings(&[DROPPED]);

const DROPPED: FindingKind = FindingKind::review(
    "lifetime-marker-dropped",
    "A lifetime marker was on an argument, a part of an `alloca` or another pointer, which LLVM 22 does not allow.",
    "If the test is about the marker, give it an `alloca` of its own.",
)
.example("define void @f(ptr %p) {\n  call void @llvm.lifetime.end.p0(i64 4, ptr %p)\n  ret void\n}\n");

const STEP: Step = Step::printed(22);

/// What the lines of one function, or of its checks, say about its pointers.
#[derive(Default)]
struct Pointers<'a> {
    allocas: FxHashSet<&'a [u8]>,
    /// For each cast or zero GEP, the type and the value of its operand.
    casts: FxHashMap<&'a [u8], (&'a [u8], &'a [u8])>,
}

fn run(document: &mut Document, options: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    // The function whose pointers were read last.
    let mut known: Option<((Origin, usize), Pointers)> = None;
    let mut declarations: FxHashMap<usize, (Span, FxHashSet<&[u8]>)> = FxHashMap::default();
    let mut needed = BTreeSet::new();
    let mut pieces = step::pieces(document, &["lifetime."]);
    pieces.retain(|piece| piece.is_check() || !options.flag(step::KEEP_CALLS.name));
    for piece in pieces {
        let tokens = document.tokens(&piece);
        let Some((name, list)) = old_marker(&tokens) else { continue };
        if piece.is_check()
            && !tokens.is(0, "declare")
            && tokens.kind(list.items[0].end - 1) == Kind::Number
        {
            STEP.weakens(
                document,
                tokens.span(name).start,
                "a lifetime marker has no size to check",
            );
        }
        step::edit_piece(document, &piece, &mut edits, |edits| {
            list.remove(&tokens, |position| position == 0, edits)
        });
        let module = if let Origin::Module(module) = piece.origin { Some(module) } else { None };
        if tokens.is(0, "declare") {
            let entry = module.map(|module| {
                declarations.entry(module).or_insert((piece.span, FxHashSet::default()))
            });
            entry.map(|(_, names)| names.insert(tokens.text(name)));
            continue;
        }
        let Some(operand) = list.items.get(1).cloned() else { continue };
        let Some(pointers) = pointers_around(document, &piece, &mut known) else { continue };
        let (ty, root) = pointers.root(tokens.text(operand.end - 1));
        if module.is_some() && !pointers.allocas.contains(root) {
            edits.delete_statement(text, piece.span);
            if !STEP.is_held_back(document) {
                document.report(
                    &DROPPED,
                    piece.span.start,
                    "since LLVM 22, only an `alloca` has a lifetime marker",
                );
            }
        } else if let Some((ty, type_end)) = ty.zip(tokens.type_end(operand.start)) {
            edits.replace(tokens.span(operand.end - 1), as_use(root));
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
            edits.insert(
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
    STEP.commit(document, edits);
}

/// The name and the operands of a marker that has a size.
fn old_marker(tokens: &Tokens) -> Option<(usize, List)> {
    let is_marker = |name: &[u8]| {
        let named = |part| contains(name, part);
        (name.starts_with(b"@llvm.") || tokens.mode() != Mode::Ir)
            && (named("lifetime.start") || named("lifetime.end") || named("llvm.lifetime.{{"))
    };
    let name = (0..tokens.len()).find(|&index| is_marker(tokens.text(index)))?;
    let list = List::parenthesized(
        tokens,
        tokens.outermost(name + 1..tokens.len()).find(|&at| !tokens.is_wildcard(at))?,
    )?;
    let size = list.items.first()?;
    let stops_at_size = tokens.is(size.start, "i64") && list.close.is_none();
    (stops_at_size || list.items.len() == 2).then_some((name, list))
}

/// The pointers of a statement's function, or those that the checks before a check show.
fn pointers_around<'k, 'a>(
    document: &'a Document,
    piece: &Piece,
    known: &'k mut Option<((Origin, usize), Pointers<'a>)>,
) -> Option<&'k Pointers<'a>> {
    const LONGEST_CHECKED_FUNCTION: usize = 200;
    let text = document.text();
    let mut pointers = Pointers::default();
    let key = match piece.origin {
        Origin::Module(module) => {
            let statements = &document.modules()[module].statements;
            let function = statements.function_around(piece.span.start)?;
            let key = (piece.origin, function.start);
            if known.as_ref().is_some_and(|(known, _)| *known == key) {
                return known.as_ref().map(|(_, pointers)| pointers);
            }
            let body = statements.starting_at(function.start);
            for statement in body.iter().take_while(|it| it.span.start < function.end) {
                pointers.read(text, statement.span, Mode::Ir);
            }
            key
        }
        Origin::Check(index) => {
            let directives = &document.checks().directives;
            let earlier = directives[..index].iter().rev().take(LONGEST_CHECKED_FUNCTION);
            let own = earlier.filter(|it| it.prefix == directives[index].prefix);
            for directive in
                own.take_while(|it| !it.is_definition(text) && it.suffix != Suffix::Label)
            {
                pointers.read(text, directive.pattern, Mode::Pattern);
            }
            (piece.origin, 0)
        }
        _ => return None,
    };
    Some(&known.insert((key, pointers)).1)
}

impl<'a> Pointers<'a> {
    fn read(&mut self, text: &'a [u8], line: Span, mode: Mode) -> Option<()> {
        ["alloca", "cast", "getelementptr"].iter().find(|opcode| contains(&text[line], opcode))?;
        let tokens = Tokens::new(text, line, mode);
        let name = key(tokens.text(0));
        let operand = match tokens.text(2) {
            b"alloca" => return self.allocas.insert(name).then_some(()),
            b"bitcast" | b"addrspacecast" => 3,
            b"getelementptr" => {
                let parts = tokens.split(3..tokens.len());
                let is_zero = |part: &std::ops::Range<usize>| {
                    tokens.is(part.end - 1, "0") || tokens.kind(part.start) == Kind::Metadata
                };
                parts.get(2..)?.iter().all(is_zero).then_some(parts[1].start)?
            }
            _ => return None,
        };
        let value = tokens
            .type_end(operand)
            .filter(|&value| matches!(tokens.kind(value), Kind::Local | Kind::Hole))?;
        if !contains(tokens.text(value), "{{") && tokens.address_space(operand..value).is_some() {
            self.casts.entry(name).or_insert((tokens.text_of(operand..value), tokens.text(value)));
        }
        Some(())
    }

    /// What `value` is a cast of, with its type if it is another value.
    fn root(&self, value: &'a [u8]) -> (Option<&'a [u8]>, &'a [u8]) {
        let chain = std::iter::successors(self.casts.get(key(value)), |(_, source)| {
            self.casts.get(key(source))
        });
        // Unreachable code may cast in a circle.
        chain.take(self.casts.len()).last().map_or((None, value), |&(ty, root)| (Some(ty), root))
    }
}

/// A value's name or, in a pattern, that of the variable that holds it.
fn key(value: &[u8]) -> &[u8] {
    holes(value, Span::new(0, value.len()))
        .find_map(|hole| hole.name)
        .map_or(value, |name| &value[name])
}

/// A value as a later check names it: `[[P:%.*]]` is `[[P]]`.
fn as_use(value: &[u8]) -> Vec<u8> {
    match holes(value, Span::new(0, value.len())).find_map(|hole| hole.name.zip(hole.regex)) {
        Some((name, regex)) => text![value[..name.end], value[regex.end..]],
        None => value.to_vec(),
    }
}
