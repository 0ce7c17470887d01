//! Since LLVM 22, a lifetime marker has no size, and its one operand is the `alloca` itself.

use crate::checks::{Identity, Instruction, Mention, as_use};
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::ir::Opcode;
use crate::passes::upgrade::operands::List;
use crate::passes::upgrade::step::{self, Step};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, contains, indentation, line_ending};
use crate::text;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;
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

/// A value of a module, by where its function starts, or one that checks name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value<'a> {
    Input(usize, &'a [u8]),
    Checked(usize, Identity<'a>),
}

/// What the modules and the checks say about their pointers.
#[derive(Default)]
struct Pointers<'a> {
    allocas: FxHashSet<Value<'a>>,
    /// The operand of each cast or zero GEP.
    casts: FxHashMap<Value<'a>, Operand<'a>>,
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    value: Value<'a>,
    ty: &'a [u8],
    written: &'a [u8],
}

fn run(document: &mut Document, options: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    let pointers = LazyCell::new(|| Pointers::of(document));
    let mut declarations: FxHashMap<usize, (Span, FxHashSet<&[u8]>)> = FxHashMap::default();
    let mut needed = BTreeSet::new();
    let mut pieces = document.whole_lines(step::pieces(document, &["lifetime."]));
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
        let Some(value) = value_at(document, &piece, tokens.span(operand.end - 1)) else {
            continue;
        };
        let root = pointers.root(value);
        if module.is_some() && !pointers.allocas.contains(&root.map_or(value, |root| root.value)) {
            edits.delete_statement(text, piece.span);
            if !STEP.is_held_back(document) {
                document.report(
                    &DROPPED,
                    piece.span.start,
                    "since LLVM 22, only an `alloca` has a lifetime marker",
                );
            }
        } else if let Some((Operand { ty, written, .. }, type_end)) =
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
    drop(pointers);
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

/// The value that is written at `span` of a piece.
fn value_at<'a>(document: &'a Document, piece: &Piece, span: Span) -> Option<Value<'a>> {
    match piece.origin {
        Origin::Module(module) => {
            let function = document.modules()[module].statements.function_around(span.start)?;
            Some(Value::Input(function.start, &document.text()[span]))
        }
        Origin::Check(directive) => {
            let identity = document.identity(Mention { directive, span })?;
            Some(Value::Checked(document.checks().directives[directive].prefix, identity))
        }
        _ => None,
    }
}

impl<'a> Pointers<'a> {
    fn of(document: &'a Document) -> Self {
        let mut pointers = Self::default();
        for piece in document.pieces(&["alloca", "cast", "getelementptr"]) {
            pointers.read(document, &piece);
        }
        pointers
    }

    fn read(&mut self, document: &'a Document, piece: &Piece) -> Option<()> {
        let tokens = document.tokens(piece);
        let instruction = Instruction::read(&tokens)?;
        let result = value_at(document, piece, tokens.span(instruction.result?))?;
        let source = match instruction.opcode {
            Opcode::Alloca => return self.allocas.insert(result).then_some(()),
            Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr => {
                instruction.no_op(&tokens)?.source
            }
            _ => return None,
        };
        let at = tokens
            .type_end(source.start)
            .filter(|&at| matches!(tokens.kind(at), Kind::Local | Kind::Hole))?;
        tokens.address_space(source.start..at)?;
        let (ty, written) = (tokens.text_of(source.start..at), tokens.text(at));
        self.casts.insert(
            result,
            Operand { value: value_at(document, piece, tokens.span(at))?, ty, written },
        );
        Some(())
    }

    /// What `value` is a cast of, if it is one.
    fn root(&self, value: Value<'a>) -> Option<Operand<'a>> {
        let chain =
            std::iter::successors(self.casts.get(&value), |operand| self.casts.get(&operand.value));
        // Unreachable code may cast in a circle.
        chain.take(self.casts.len()).last().copied()
    }
}
