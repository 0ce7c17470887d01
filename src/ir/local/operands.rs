//! Which operands must stay constant.

use crate::ir::{Function, Instruction, Opcode, Operand, Role, Type, Value};
use crate::syntax::contains;

/// Intrinsics that need to see their constant arguments, although no attribute says so.
const INSPECTING: &[&str] = &[
    "gcroot",
    "eh.typeid.for",
    "localrecover",
    "eh.recoverfp",
    "coro.id",
    "instrprof",
    "threadlocal.address",
    "init.trampoline",
    "experimental.gc.statepoint",
    "experimental.patchpoint",
    "icall.branch.funnel",
    "codeview.annotation",
    "var.annotation",
    "ptr.annotation",
    "annotation",
    "coro.suspend.async",
    "coro.end.async",
    "coro.prepare",
    "coro.await.suspend",
    "x86.seh",
    "is.constant",
    "type.checked.load",
];

/// Whether an operand may be any value of its type, and not only the constant that it is.
pub fn can_replace_operand_with_variable(function: &Function, operand: Operand) -> bool {
    ConstantOperands::of(function, function.user(operand)).reason(operand).is_none()
}

/// The operands of one instruction that must stay constant.
pub(crate) struct ConstantOperands(Vec<(Operand, &'static str)>);

impl ConstantOperands {
    pub fn of(function: &Function, user: Instruction) -> Self {
        let opcode = function.opcode(user);
        let site = if opcode.is_call() { function.call_site(user) } else { Default::default() };
        let gep = (opcode == Opcode::GetElementPtr).then(|| function.operation(user)).flatten();
        let indexed = gep.map_or(Vec::new(), |gep| function.module().indexed_types(&gep));
        let reason = |(position, operand): (usize, Operand)| {
            let reason = match (function.role(operand), opcode, function.value(operand)) {
                (Role::Metadata(_), ..) => "it is metadata",
                (_, _, Value::Block(_)) => "it is a block",
                (_, _, Value::Parameter(_) | Value::Instruction(_)) => return None,
                _ if function.operand_type(operand) == b"token" => "it is a token",
                (Role::Bundle, ..) => "it is in an operand bundle",
                (Role::Argument(index), ..)
                    if site.arguments.get(index as usize).is_some_and(|it| it.has("immarg")) =>
                {
                    "it is an `immarg` argument"
                }
                (Role::Callee | Role::Argument(_), ..) => in_call(function, operand)?,
                (_, Opcode::ShuffleVector, _) if position == 2 => "it is a shuffle mask",
                (_, Opcode::Switch, _) if position > 0 => "it is the value of a `switch` case",
                (_, Opcode::Alloca, _) if function.block_of(user) == function.entry() => {
                    "it is the size of a static `alloca`"
                }
                (_, Opcode::GetElementPtr, _) if position >= 2 => match indexed.get(position - 2) {
                    Some(Type::Array(..) | Type::Vector(..) | Type::ScalableVector(..)) => {
                        return None;
                    }
                    _ => "it selects a field of a struct",
                },
                (_, Opcode::Unknown, _) => "its instruction is not known",
                _ if opcode.is_pad() => "it belongs to an exception pad",
                _ => return None,
            };
            Some((operand, reason))
        };
        Self(function.operands(user).enumerate().filter_map(reason).collect())
    }

    /// Why an operand must stay as it is, if it must.
    pub fn reason(&self, operand: Operand) -> Option<&'static str> {
        self.0.binary_search_by_key(&operand, |&(found, _)| found).ok().map(|at| self.0[at].1)
    }
}

fn in_call(function: &Function, operand: Operand) -> Option<&'static str> {
    let call = function.user(operand);
    if function.callee(call)?.constant().is_some_and(|callee| callee.starts_with(b"asm")) {
        return Some("it belongs to inline assembly");
    }
    function.intrinsic(call)?;
    let Role::Argument(index) = function.role(operand) else {
        return Some("it names an intrinsic");
    };
    let declared = function.callee_symbol(call).map(|callee| callee.parameters.get(index as usize));
    // A declaration may leave `immarg` out. An immediate is a number, so it names no global.
    let may_be_immediate = || {
        let ty = function.module().read_type(function.operand_type(operand));
        let has_flag = function
            .is_intrinsic(call, &["abs", "ctlz", "cttz", "is.fpclass", "smul.fix", "umul.fix"]);
        let is_plain = function.is_arithmetic_intrinsic(call) && (index == 0 || !has_flag)
            || function.is_intrinsic(call, &["memcpy", "memmove", "memset"]) && index < 2;
        matches!(ty, Type::Integer(_) | Type::Float(_))
            && !is_plain
            && function.value(operand).constant().is_some_and(|text| !text.contains(&b'@'))
    };
    match declared {
        _ if function.is_intrinsic(call, INSPECTING) => Some("the intrinsic inspects it"),
        Some(Some(parameter)) if parameter.has("immarg") => Some("it is an `immarg` argument"),
        Some(None) if function.is_intrinsic(call, &["experimental.stackmap"]) => None,
        Some(None) => Some("it is a variadic argument of an intrinsic"),
        _ => may_be_immediate().then_some("the intrinsic may need an immediate there"),
    }
}

/// Intrinsics that look through their operands for an `alloca`, a function or another intrinsic.
const TRACING: &[&str] = &[
    "lifetime",
    "gcroot",
    "localescape",
    "localrecover",
    "stackprotector",
    "eh.recoverfp",
    "eh.sjlj.functioncontext",
    "eh.typeid.for",
    "x86.seh",
    "init.trampoline",
    "instrprof",
    "icall.branch.funnel",
    "coro.id",
    "coro.suspend.async",
    "coro.end.async",
    "coro.prepare",
    "coro.await.suspend",
    "callbr.landingpad",
];

/// The attributes of an argument that must be the very memory that was set aside for it.
const IN_PLACE: &[&str] = &["inalloca", "preallocated", "swifterror"];

/// Whether LLVM must be able to follow an operand back to its definition, so that a copy through
/// memory does not do. It looks through casts and GEPs, so the need passes to their operands.
pub(super) fn needs_definition(function: &Function, operand: Operand) -> bool {
    /// Casts in dead code may go round in a circle.
    const MOST_STEPS: usize = 256;
    let mut waiting = vec![operand];
    for _ in 0..MOST_STEPS {
        let Some(operand) = waiting.pop() else { break };
        let user = function.user(operand);
        match (function.opcode(user), function.role(operand)) {
            (Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr, _)
                if function.operands(user).next() == Some(operand) =>
            {
                waiting.extend(function.uses(user).iter().take(MOST_STEPS));
            }
            (_, Role::Argument(_)) if function.is_intrinsic(user, TRACING) => return true,
            (_, Role::Argument(index)) if may_pass_in_place(function, user) => {
                let site = function.call_site(user);
                let own = site.arguments.get(index as usize);
                if own.is_some_and(|it| it.has_any(IN_PLACE)) {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}

/// A quick test, which spares reading the attributes of nearly every call.
fn may_pass_in_place(function: &Function, call: Instruction) -> bool {
    IN_PLACE.iter().any(|attribute| contains(function.node(call.0).text, attribute))
}
