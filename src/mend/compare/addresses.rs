//! A GEP is known by the address that it computes, since a compiler may count in bytes where it
//! counted in fields. An `alloca` of a test that has lost its pointee types is known by its size.

use std::ops::Range;

use super::language;
use crate::ir::{Module, Opcode, Operation, Value};
use crate::syntax::vocabulary::INTEGER_FLAGS;
use crate::syntax::{Kind, Tokens};

/// Such an instruction or constant expression, as tokens of its line.
pub(super) struct Address {
    /// From its type to its last index.
    pub operands: Range<usize>,
    /// What stands for those in the normal form.
    pub terms: Vec<Term>,
}

pub(super) enum Term {
    Tokens(Range<usize>),
    Bytes(u64),
}

/// The lines that say how large the types of a module are. Nothing, for any other output.
pub(super) fn layout_lines(lines: &[Tokens]) -> Option<Vec<u8>> {
    let matters = |line: &&Tokens| line.is(0, "target") || line.is(2, "type");
    let text = bstr::join("\n", lines.iter().filter(matters).map(language::text));
    lines.iter().any(|line| line.is(0, "source_filename")).then_some(text)
}

impl Address {
    /// Reads the GEP or `alloca` whose opcode is at `opcode`.
    pub fn read<'a>(module: &'a Module<'a>, line: &Tokens<'a>, opcode: usize) -> Option<Self> {
        match line.text(opcode) {
            b"getelementptr" => Self::of_gep(module, line, opcode),
            b"alloca" => {
                // The alignment is printed after it, so the type says no more than the size.
                let operands = opcode + 1..line.type_end(opcode + 1)?;
                let size = module.layout(line.text_of(operands.clone()))?.size;
                Some(Self { operands, terms: vec![Term::Bytes(size)] })
            }
            _ => None,
        }
    }

    fn of_gep<'a>(module: &'a Module<'a>, line: &Tokens<'a>, opcode: usize) -> Option<Self> {
        let is_flag = |&index: &usize| line.is_any(index, INTEGER_FLAGS);
        let all = line.expression_operands(opcode).or_else(|| {
            Some((opcode + 1..line.len()).find(|index| !is_flag(index))?..line.len())
        })?;
        let mut parts = line.split(all.clone());
        parts.retain(|part| line.kind(part.start) != Kind::Metadata);
        let [ty, operands @ ..] = &parts[..] else { return None };
        let typed = |part: &Range<usize>| {
            let value = line.type_end(part.start).filter(|&value| value < part.end)?;
            Some((line.text_of(part.start..value), Value::Constant(line.text_of(value..part.end))))
        };
        let gep = Operation {
            opcode: Opcode::GetElementPtr,
            ty: line.text_of(ty.clone()),
            operands: operands.iter().map(typed).collect::<Option<_>>()?,
        };
        let mut terms = vec![Term::Tokens(operands.first()?.clone())];
        if let Some(offset) = module.offset(&gep) {
            terms.push(Term::Bytes(offset.constant));
            for (index, stride) in offset.scaled {
                let place = gep.operands.iter().position(|operand| *operand == index)?;
                terms.extend([Term::Tokens(operands[place].clone()), Term::Bytes(stride)]);
            }
        } else {
            // Whatever the sizes are, zeros at the end add nothing.
            let zeros = operands[1..].iter().rev().take_while(|index| is_zero(line, index)).count();
            let indices = &operands[1..operands.len() - zeros];
            terms.extend([ty].into_iter().chain(indices).cloned().map(Term::Tokens));
        }
        Some(Self { operands: all.start..operands.last()?.end, terms })
    }
}

/// Whether an index is a scalar zero. A vector of zeros makes a vector of the pointer.
pub(super) fn is_zero(line: &Tokens, index: &Range<usize>) -> bool {
    index.len() == 2 && line.is_any(index.start + 1, &["0", "false"])
}
