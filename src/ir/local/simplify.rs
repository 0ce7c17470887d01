//! Instructions whose result is a constant or a value that is already there.

use super::erase_dead;
use crate::ir::same_tokens;
use crate::ir::{Constant, Function, Instruction, Integer, Opcode, Operation, Type, Typed, Value};
use crate::semantics::{Number, ScalarType, fold};
use crate::syntax::vocabulary::is_predicate;
use crate::text;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// Replaces each of `instructions` that is [`simplified`], then its users in turn, and erases what
/// is dead among them.
pub fn simplify_instructions(function: &mut Function, instructions: Vec<Instruction>) {
    let mut unused: Vec<_> = instructions.iter().map(|&it| Value::from(it)).collect();
    let mut waiting: FxHashSet<_> = instructions.iter().copied().collect();
    let mut queue = VecDeque::from(instructions);
    while let Some(instruction) = queue.pop_front() {
        waiting.remove(&instruction);
        let is_live = !function.is_erased(instruction);
        let Some(value) = is_live.then(|| simplified(function, instruction)).flatten() else {
            continue;
        };
        let users = function.uses(instruction).iter().map(|&operand| function.user(operand));
        queue.extend(users.filter(|&user| waiting.insert(user)));
        unused.extend(function.operands(instruction).map(|operand| function.value(operand)));
        function.replace(instruction, value);
    }
    erase_dead(function, unused);
}

/// A constant or an existing value that may take the place of an instruction.
pub fn simplified<'a>(function: &Function<'a>, instruction: Instruction) -> Option<Value<'a>> {
    let value = match function.opcode(instruction) {
        Opcode::Phi => uniform(function, instruction),
        _ => computed(function, instruction),
    };
    // Only code that never runs can refer to itself.
    value.filter(|&value| value != instruction.into() && !Constant::may_trap(value))
}

fn computed<'a>(function: &Function<'a>, instruction: Instruction) -> Option<Value<'a>> {
    let operation = function.operation(instruction)?;
    if let Some(literal) = folded(function, instruction, &operation) {
        return Some(literal);
    }
    Some(match (operation.opcode, &operation.operands[..]) {
        (opcode, &[left, right]) if opcode.is_binary() => {
            if Integer::read(left).and(Integer::read(right)).is_some() {
                return None;
            }
            identity(function, opcode, left, right)?
        }
        (Opcode::ICmp, &[left, right]) => {
            let predicate = function.keywords(instruction).find(|word| is_predicate(word))?;
            // Nothing is below zero.
            let is_zero = Integer::read(right).is_some_and(|it| it.unsigned == 0);
            let is_decided = left.1 == right.1 || is_zero && matches!(predicate, b"ult" | b"uge");
            let is_scalar =
                matches!(function.module().read_type(left.0), Type::Integer(_) | Type::Pointer(_));
            if !is_decided || !is_scalar {
                return None;
            }
            let holds_if_equal = matches!(predicate, b"eq" | b"ule" | b"uge" | b"sle" | b"sge");
            Value::Constant(if holds_if_equal { b"true" } else { b"false" })
        }
        (Opcode::Select, &[condition, yes, no]) => select(condition, yes, no)?,
        (Opcode::Trunc | Opcode::BitCast, &[source]) => undone_cast(function, &operation, source)?,
        (Opcode::Freeze, &[source]) => Integer::read(source).map(|_| source.1)?,
        (Opcode::GetElementPtr, [(ty, base), indices @ ..]) => {
            let is_zero = |&index: &Typed| Integer::read(index).is_some_and(|it| it.unsigned == 0);
            let keeps_type = indices.len() <= 1 || !ty.ends_with(b"*") && !ty.ends_with(b">");
            if !keeps_type || !indices.iter().all(is_zero) {
                return None;
            }
            *base
        }
        _ => return None,
    })
}

/// The one value of a PHI. An undefined entry may be taken to be a literal that the others hold.
fn uniform<'a>(function: &Function<'a>, phi: Instruction) -> Option<Value<'a>> {
    let values =
        || function.entries(phi).map(|it| function.value(it)).filter(|&it| it != phi.into());
    let Some(first) = values().find(|value| !value.is_undefined()) else {
        return Some(values().max().unwrap_or(Value::UNDEF));
    };
    let is_literal = Integer::read((function.written_type(phi), first)).is_some();
    values().all(|value| value == first || is_literal && value.is_undefined()).then_some(first)
}

/// The result of an operation on integer literals. Division by zero, overflowing division and too
/// long a shift are left for the program to meet.
fn folded<'a>(
    function: &Function<'a>,
    instruction: Instruction,
    operation: &Operation<'a>,
) -> Option<Value<'a>> {
    let integer = |ty| ScalarType::named(ty).filter(|ty| matches!(ty, ScalarType::Integer(_)));
    let literal = |&(ty, value): &Typed<'a>| Number::read(integer(ty)?, value.constant()?);
    let operands: Vec<_> = operation.operands.iter().map(literal).collect::<Option<_>>()?;
    let mut words = function.keywords(instruction);
    let opcode = words.next()?;
    let (name, ty) = match operation.opcode {
        Opcode::ICmp => {
            (text![opcode, " ", words.find(|word| is_predicate(word))?], ScalarType::Integer(1))
        }
        cast if cast.is_cast() => (text![opcode], integer(operation.ty)?),
        _ => (text![opcode], operands.first()?.ty),
    };
    let result = fold(str::from_utf8(&name).ok()?, &operands, ty)?;
    Some(Value::Constant(function.module().keep(&result.spelled())))
}

/// A literal, or a vector of one, by what it does in an identity.
#[derive(Clone, Copy, PartialEq)]
enum Special {
    Zero,
    One,
    AllOnes,
    Neither,
}

fn special(typed: Typed, wanted_for_true: Special) -> Special {
    match Integer::read_splat(typed) {
        _ if typed.1 == Value::Constant(b"zeroinitializer") => Special::Zero,
        Some(Integer { unsigned: 0, .. }) => Special::Zero,
        Some(Integer { width: 1, .. }) => wanted_for_true,
        Some(Integer { unsigned: 1, .. }) => Special::One,
        Some(literal) if literal.signed() == -1 => Special::AllOnes,
        _ => Special::Neither,
    }
}

fn identity<'a>(
    function: &Function<'a>,
    opcode: Opcode,
    left: Typed<'a>,
    right: Typed<'a>,
) -> Option<Value<'a>> {
    use Opcode::*;
    use Special::*;
    let true_is = if matches!(opcode, And | Or) { AllOnes } else { One };
    let zero = Value::Constant(match function.module().read_type(left.0) {
        Type::Integer(1) => b"false",
        Type::Integer(_) => b"0",
        _ => b"zeroinitializer",
    });
    Some(match (opcode, special(left, true_is), special(right, true_is)) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Zero)
        | (Mul | UDiv | SDiv, _, One)
        | (And, _, AllOnes) => left.1,
        (Add | Or | Xor, Zero, _) | (Mul, One, _) | (And, AllOnes, _) => right.1,
        (Mul | And, _, Zero) | (URem | SRem, _, One) => zero,
        (Mul | And | Shl | LShr | AShr, Zero, _) => zero,
        (Or, _, AllOnes) => right.1,
        (Or | AShr, AllOnes, _) => left.1,
        (And | Or, ..) if left.1 == right.1 => left.1,
        (Sub | Xor, ..) if left.1 == right.1 => zero,
        _ => return None,
    })
}

fn select<'a>(condition: Typed<'a>, yes: Typed<'a>, no: Typed<'a>) -> Option<Value<'a>> {
    let bit = |typed| Integer::read(typed).filter(|it| it.width == 1).map(|it| it.unsigned == 1);
    match (bit(condition), bit(yes), bit(no)) {
        (Some(is_true), ..) => Some(if is_true { yes.1 } else { no.1 }),
        (_, Some(true), Some(false)) => Some(condition.1),
        _ => (yes.1 == no.1).then_some(yes.1),
    }
}

/// The source of a cast to its own type, or of a pair of casts that cancel.
fn undone_cast<'a>(
    function: &Function<'a>,
    cast: &Operation<'a>,
    source: Typed<'a>,
) -> Option<Value<'a>> {
    if same_tokens(source.0, cast.ty) {
        return Some(source.1);
    }
    let inner = source.1.instruction()?;
    let cancels = matches!(
        (cast.opcode, function.opcode(inner)),
        (Opcode::Trunc, Opcode::ZExt | Opcode::SExt) | (Opcode::BitCast, Opcode::BitCast)
    );
    let (ty, value) = function.typed_operand(inner, 0);
    (cancels && same_tokens(ty, cast.ty)).then_some(value)
}
