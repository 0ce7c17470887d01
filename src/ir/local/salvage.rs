//! Keeps a variable visible to the debugger when the value that held it goes.

use super::debug::{DebugUser, read_users};
use crate::ir::{
    Dominators, Function, Instruction, Integer, Opcode, Operation, Type, Typed, Value, same_tokens,
};
use crate::syntax::number;
use crate::text;

/// An expression longer than this, or more users than this, is given up, so that chains stay linear.
const LIMIT: usize = 128;

/// Restates the debug users of an instruction that is about to go in terms of its operand. That
/// works for casts, and for GEPs and arithmetic with constant operands. Any other user gets
/// `undef`. Returns whether all were restated.
pub fn salvage_debug_info(function: &mut Function, instruction: Instruction) -> bool {
    let old = Value::Instruction(instruction);
    if function.mentions(old).is_empty() {
        return true;
    }
    let operation = function.operation(instruction).filter(|it| !it.operands.is_empty());
    if let Some(operation) = operation
        && let Some(steps) = steps(function, &operation)
    {
        let source = operation.operands[0];
        if steps.is_empty() && function.type_of(old).is_some_and(|ty| same_tokens(ty, source.0)) {
            function.replace_mentions(old, source.1);
        } else if function.mentions(old).len() <= LIMIT {
            let moves_address = operation.opcode == Opcode::GetElementPtr;
            for user in read_users(function, old) {
                if steps.is_empty() || moves_address || !user.is_address() {
                    restate(function, user, old, source, &steps);
                }
            }
        }
    }
    let is_complete = function.mentions(old).is_empty();
    function.replace_mentions(old, Value::UNDEF);
    is_complete
}

/// Makes `user` compute `old` from `new` by `steps`.
fn restate<'a>(
    function: &mut Function<'a>,
    user: DebugUser<'a>,
    old: Value<'a>,
    new: Typed<'a>,
    steps: &[Vec<u8>],
) {
    let steps = || steps.iter().map(|step| &step[..]);
    let (body, fragment) = user.expression.split_at(user.fragment_start());
    let mut expression: Vec<&[u8]> = Vec::new();
    if user.only_value(function).is_some() {
        expression.extend(steps());
    }
    for (at, &item) in body.iter().enumerate() {
        expression.push(item);
        let argument = (at > 0 && body[at - 1] == b"DW_OP_LLVM_arg").then(|| number(item));
        if argument
            .flatten()
            .and_then(|it| user.values.get(it))
            .is_some_and(|&it| function.value(it) == old)
        {
            expression.extend(steps());
        }
    }
    if expression.len() > body.len()
        && !user.is_address()
        && !body.ends_with(&[b"DW_OP_stack_value"])
    {
        expression.push(b"DW_OP_stack_value");
    }
    expression.extend(fragment);
    if expression.len() <= LIMIT && !body.contains(&&b"DW_OP_LLVM_entry_value"[..]) {
        user.update(function, old, new, &expression);
    }
}

/// The DWARF operations that compute an operation's result from its first operand.
fn steps<'a>(function: &Function<'a>, operation: &Operation<'a>) -> Option<Vec<Vec<u8>>> {
    let module = function.module();
    let operator = match operation.opcode {
        Opcode::BitCast => return Some(Vec::new()),
        Opcode::GetElementPtr => {
            let offset = module.offset(operation).filter(|offset| offset.scaled.is_empty())?;
            return Some(add(offset.constant.cast_signed()));
        }
        Opcode::ZExt | Opcode::SExt | Opcode::Trunc | Opcode::PtrToInt | Opcode::IntToPtr => {
            let (from, to) =
                (width(function, operation.operands[0].0)?, width(function, operation.ty)?);
            return Some(convert(from, to, operation.opcode == Opcode::SExt));
        }
        Opcode::Add | Opcode::Sub => "",
        Opcode::Mul => "DW_OP_mul",
        Opcode::SDiv => "DW_OP_div",
        Opcode::SRem => "DW_OP_mod",
        Opcode::And => "DW_OP_and",
        Opcode::Or => "DW_OP_or",
        Opcode::Xor => "DW_OP_xor",
        Opcode::Shl => "DW_OP_shl",
        Opcode::LShr => "DW_OP_shr",
        Opcode::AShr => "DW_OP_shra",
        _ => return None,
    };
    let constant =
        Integer::read(*operation.operands.get(1)?).filter(|it| it.width <= 64)?.signed() as i64;
    Some(match operation.opcode {
        Opcode::Add => add(constant),
        Opcode::Sub => add(constant.wrapping_neg()),
        _ => vec![text!["DW_OP_constu"], text![constant.cast_unsigned()], text![operator]],
    })
}

/// The bits of an integer or a pointer.
fn width<'a>(function: &Function<'a>, ty: &'a [u8]) -> Option<u32> {
    match function.module().read_type(ty) {
        Type::Integer(bits) => Some(bits),
        Type::Pointer(space) => Some(function.module().data_layout().pointer_bits(space)),
        _ => None,
    }
}

pub(super) fn add(offset: i64) -> Vec<Vec<u8>> {
    match offset {
        0 => Vec::new(),
        1.. => vec![text!["DW_OP_plus_uconst"], text![offset]],
        _ => vec![text!["DW_OP_constu"], text![offset.unsigned_abs()], text!["DW_OP_minus"]],
    }
}

fn convert(from: u32, to: u32, is_signed: bool) -> Vec<Vec<u8>> {
    let encoding = if is_signed { "DW_ATE_signed" } else { "DW_ATE_unsigned" };
    let step = |bits: u32| [text!["DW_OP_LLVM_convert"], text![bits], text![encoding]];
    if from == to { Vec::new() } else { [step(from), step(to)].concat() }
}

/// Points the debug users of `old`, which is about to go, at `new` of type `ty`, which is defined
/// at `point`. A narrower integer is extended as the variable's type says. A user that `point` does
/// not dominate is salvaged instead. Returns false, and changes nothing, if the types do not convert.
pub fn replace_debug_uses<'a>(
    function: &mut Function<'a>,
    old: Instruction,
    (ty, new): (&'a [u8], Value<'a>),
    point: Instruction,
    dominators: &Dominators,
) -> bool {
    let Some(old_type) = function.type_of(old) else { return false };
    let narrowing = match (width(function, old_type), width(function, ty)) {
        (Some(old), Some(new)) => (new < old).then_some((new, old)),
        _ if same_tokens(old_type, ty) => None,
        _ => return false,
    };
    // A user between `old` and a `point` right after it can simply follow the point.
    let following = |function: &Function<'a>, start| -> Vec<_> {
        std::iter::successors(function.next(start), |&it| function.next(it)).collect()
    };
    let after_old = following(function, old);
    let between = after_old.iter().take_while(|&&it| function.is_debug(it)).count();
    if let Some(next) = function.next(point).filter(|_| after_old.get(between) == Some(&point)) {
        let users = super::debug_users(function, old.into());
        for &user in after_old[..between].iter().filter(|it| users.contains(it)) {
            function.move_before(user, next);
        }
    }
    let later: rustc_hash::FxHashSet<_> = following(function, point).into_iter().collect();
    for user in read_users(function, old.into()) {
        let (home, block) = (function.block_of(point), function.block_of(user.instruction));
        let is_defined = new.instruction().is_none()
            || later.contains(&user.instruction)
            || home != block && dominators.dominates(home, block);
        let steps = match narrowing {
            Some((from, to)) => {
                is_signed(function, user.variable).map(|sign| convert(from, to, sign))
            }
            None => Some(Vec::new()),
        };
        if let Some(steps) = steps.filter(|_| is_defined) {
            restate(function, user, old.into(), (ty, new), &steps);
        }
    }
    salvage_debug_info(function, old);
    true
}

fn is_signed<'a>(function: &Function<'a>, variable: &'a [u8]) -> Option<bool> {
    let module = function.module();
    match module.metadata_field(module.metadata_field(variable, "type")?, "encoding")? {
        b"DW_ATE_signed" | b"DW_ATE_signed_char" => Some(true),
        b"DW_ATE_unsigned" | b"DW_ATE_unsigned_char" => Some(false),
        _ => None,
    }
}
