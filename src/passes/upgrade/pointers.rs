//! Which pointers are `alloca`s, and which are only casts of others, in modules and in checks alike.

use crate::checks::{Instruction, ValueIdentity, ValueMention};
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::syntax::{Kind, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A value of a module, by where its function starts, or one that checks name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum PointerValue<'a> {
    Input(usize, &'a [u8]),
    Checked(usize, ValueIdentity<'a>),
}

/// What the modules and the checks say about their pointers.
#[derive(Default)]
pub(super) struct PointerOrigins<'a> {
    pub allocas: FxHashSet<PointerValue<'a>>,
    /// The operand of each cast or zero GEP.
    casts: FxHashMap<PointerValue<'a>, CastOperand<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct CastOperand<'a> {
    pub value: PointerValue<'a>,
    pub ty: &'a [u8],
    pub written: &'a [u8],
}

/// The value that is written at `span` of a piece.
pub(super) fn value_at<'a>(
    document: &'a Document,
    piece: &Piece,
    span: Span,
) -> Option<PointerValue<'a>> {
    match piece.origin {
        Origin::Module(module) => {
            let function = document.modules()[module].statements.function_around(span.start)?;
            Some(PointerValue::Input(function.start, &document.text()[span]))
        }
        Origin::Check(directive) => {
            let identity = document.identity(ValueMention { directive, span })?;
            Some(PointerValue::Checked(document.checks().directives[directive].prefix, identity))
        }
        _ => None,
    }
}

impl<'a> PointerOrigins<'a> {
    pub fn of(document: &'a Document) -> Self {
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
            Opcode::Alloca => {
                self.allocas.insert(result);
                return None;
            }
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
            CastOperand { value: value_at(document, piece, tokens.span(at))?, ty, written },
        );
        Some(())
    }

    /// What `value` is a cast of, if it is one.
    pub fn root(&self, value: PointerValue<'a>) -> Option<CastOperand<'a>> {
        let chain =
            std::iter::successors(self.casts.get(&value), |operand| self.casts.get(&operand.value));
        // Unreachable code may cast in a circle.
        chain.take(self.casts.len()).last().copied()
    }
}
