//! Literals, and where values and constant expressions end.

use super::vocabulary::INTEGER_FLAGS;
use super::{Bracket, Kind, Tokens};
use std::ops::Range;

/// The value of a run of decimal digits.
pub(crate) fn number(digits: &[u8]) -> Option<usize> {
    digits.first()?;
    digits.iter().try_fold(0usize, |value, &byte| {
        value.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)? as usize)
    })
}

/// `written` without the quotes around it, if it has any.
pub(crate) fn unquoted(written: &[u8]) -> &[u8] {
    match written {
        [open @ (b'"' | b'\''), inner @ .., close] if open == close => inner,
        _ => written,
    }
}

/// Whether `word` starts a constant expression in any release of LLVM.
pub(crate) fn is_constant_opcode(word: &[u8]) -> bool {
    matches!(
        word,
        b"getelementptr"
            | b"bitcast"
            | b"addrspacecast"
            | b"ptrtoint"
            | b"ptrtoaddr"
            | b"inttoptr"
            | b"trunc"
            | b"zext"
            | b"sext"
            | b"fptrunc"
            | b"fpext"
            | b"fptoui"
            | b"fptosi"
            | b"uitofp"
            | b"sitofp"
            | b"add"
            | b"sub"
            | b"mul"
            | b"udiv"
            | b"sdiv"
            | b"urem"
            | b"srem"
            | b"shl"
            | b"lshr"
            | b"ashr"
            | b"and"
            | b"or"
            | b"xor"
            | b"fadd"
            | b"fsub"
            | b"fmul"
            | b"fdiv"
            | b"frem"
            | b"fneg"
            | b"icmp"
            | b"fcmp"
            | b"select"
            | b"extractelement"
            | b"insertelement"
            | b"shufflevector"
            | b"extractvalue"
            | b"insertvalue"
    )
}

impl Tokens<'_> {
    /// The operands of the constant expression whose opcode is at `opcode`, past its flags.
    pub fn expression_operands(&self, opcode: usize) -> Option<Range<usize>> {
        if self.kind(opcode) != Kind::Word || !is_constant_opcode(self.text(opcode)) {
            return None;
        }
        let mut next = opcode + 1;
        loop {
            let predicate = next == opcode + 1 && self.is_any(opcode, &["icmp", "fcmp"]);
            if self.is(next, "inrange") {
                next = self.skip(next + 1);
            } else if predicate || self.is_any(next, INTEGER_FLAGS) {
                next += 1;
            } else {
                return self.parenthesized(next);
            }
        }
    }

    /// Whether an operand is a scalar zero with its type, for which a pattern may have a hole.
    pub(crate) fn is_zero_index(&self, operand: &Range<usize>) -> bool {
        operand.len() == 2
            && matches!(self.kind(operand.start), Kind::Word | Kind::Hole)
            && self.is_any(operand.start + 1, &["0", "false", "zeroinitializer"])
    }

    /// The index after the value that starts at `start`, which is just after its type.
    pub fn value_end(&self, start: usize) -> Option<usize> {
        match self.kind(start) {
            Kind::Local | Kind::Global | Kind::Number | Kind::String | Kind::Hole => {
                Some(start + 1)
            }
            Kind::Open(Bracket::Round) => None,
            Kind::Open(_) => Some(self.inside(start)?.end + 1),
            Kind::Metadata => Some(match self.kind(start + 1) {
                Kind::Open(Bracket::Round | Bracket::Curly)
                    if self.is_joined(start + 1) || self.is(start, "!") =>
                {
                    self.skip(start + 1)
                }
                _ => start + 1,
            }),
            Kind::Word => match self.text(start) {
                b"null" | b"undef" | b"poison" | b"zeroinitializer" | b"true" | b"false"
                | b"none" => Some(start + 1),
                b"blockaddress" | b"splat" | b"ptrauth" => {
                    Some(self.parenthesized(start + 1)?.end + 1)
                }
                b"dso_local_equivalent" | b"no_cfi" => {
                    (self.kind(start + 1) == Kind::Global).then_some(start + 2)
                }
                b"asm" => {
                    let code =
                        (start + 1..start + 6).find(|&index| self.kind(index) == Kind::String)?;
                    (self.kind(code + 2) == Kind::String).then_some(code + 3)
                }
                _ => Some(self.expression_operands(start)?.end + 1),
            },
            _ => None,
        }
    }
}
