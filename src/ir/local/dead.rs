//! Instructions whose result nothing needs.

use super::salvage_debug_info;
use crate::ir::{Function, Instruction, Opcode, Value};
use crate::syntax::contains;

/// Whether nothing uses an instruction, and erasing it changes nothing that a program can see.
pub fn is_trivially_dead(function: &Function, instruction: Instruction) -> bool {
    function.uses(instruction).is_empty() && would_be_trivially_dead(function, instruction)
}

/// Whether an instruction would be dead if nothing used it.
pub fn would_be_trivially_dead(function: &Function, instruction: Instruction) -> bool {
    has_no_effect(function, instruction)
        || marked_object(function, instruction).is_some_and(|it| is_only_marked(function, it))
}

fn has_no_effect(function: &Function, instruction: Instruction) -> bool {
    let opcode = function.opcode(instruction);
    if opcode.is_terminator() || function.is_debug(instruction) {
        return false;
    } else if opcode != Opcode::Call {
        return !function.effects(instruction).is_observable();
    }
    let is = |names| function.is_intrinsic(instruction, names);
    if is(&["assume", "experimental.guard"]) {
        let says_more = is(&["assume"]) && function.has_bundles(instruction);
        matches!(function.operand(instruction, 1), Value::Constant(b"true" | b"1")) && !says_more
    } else if is(&["experimental.constrained"]) {
        let text = function.text(instruction);
        contains(&text, "\"fpexcept.ignore\"") || contains(&text, "\"fpexcept.maytrap\"")
    } else {
        is(&["stacksave", "launder.invariant.group"])
            || !function.has_keyword(instruction, "musttail")
                && !function.effects(instruction).is_observable()
    }
}

pub(crate) fn is_lifetime_marker(function: &Function, instruction: Instruction) -> bool {
    function.is_intrinsic(instruction, &["lifetime.start", "lifetime.end"])
}

fn marked_object<'a>(function: &Function<'a>, marker: Instruction) -> Option<Value<'a>> {
    let last = is_lifetime_marker(function, marker).then(|| function.arguments(marker).last())?;
    Some(function.value(last?))
}

/// Whether `object` is a whole object, which nothing but lifetime markers uses.
fn is_only_marked<'a>(function: &Function<'a>, object: Value<'a>) -> bool {
    let is_whole = object.is_undefined()
        || matches!(object, Value::Parameter(_))
        || function.defined_by(object, Opcode::Alloca).is_some();
    is_whole
        && function.uses(object).iter().all(|&it| is_lifetime_marker(function, function.user(it)))
}

/// Erases those of `candidates` that are dead, and then whatever only they used. What debug
/// information said of them is salvaged. Returns how many instructions went.
pub fn erase_dead<'a>(
    function: &mut Function<'a>,
    candidates: impl IntoIterator<Item = Value<'a>>,
) -> usize {
    let mut waiting: Vec<_> = candidates.into_iter().collect();
    // Objects that may have only markers left. They are looked at together, not at each lost use.
    let mut objects = Vec::new();
    let mut erased = 0;
    let mut erase =
        |function: &mut Function<'a>, dead: Instruction, waiting: &mut Vec<Value<'a>>| {
            waiting.extend(function.operands(dead).map(|operand| function.value(operand)));
            salvage_debug_info(function, dead);
            function.erase(dead);
            erased += 1;
        };
    while !waiting.is_empty() {
        while let Some(value) = waiting.pop() {
            match value {
                Value::Instruction(_) if function.is_erased(value) => {}
                Value::Instruction(unused) if function.uses(value).is_empty() => {
                    let object = marked_object(function, unused);
                    if object.is_some_and(Value::is_undefined) || has_no_effect(function, unused) {
                        erase(function, unused, &mut waiting);
                    }
                    objects.extend(object);
                }
                Value::Instruction(_) | Value::Parameter(_) => objects.push(value),
                _ => {}
            }
        }
        objects.sort_unstable();
        objects.dedup();
        objects.retain(|&object| is_only_marked(function, object));
        for object in objects.drain(..) {
            while let Some(&marking) = function.uses(object).last() {
                erase(function, function.user(marking), &mut waiting);
            }
        }
    }
    erased
}
