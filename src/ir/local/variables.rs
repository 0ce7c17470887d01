//! Tells the debugger where a source variable is, after a pass has moved it.

use super::debug::{DebugKind, DebugUser, read_users};
use super::salvage;
use crate::ir::{Function, Instruction, Opcode, Value};
use crate::text;

const DEREFERENCE: &[u8] = b"DW_OP_deref";

/// How to get from a variable's new address to where its old one pointed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relocation {
    /// Load through the new address first.
    pub dereference_before: bool,
    /// Then add so many bytes.
    pub offset: i64,
    /// Then load through the sum.
    pub dereference_after: bool,
}

/// Moves each variable declared at `old` to the address `new` of type `ty`. The declares go before
/// `next` or, without one, right after `old`, as suits an `alloca`. Returns whether there were any.
pub fn move_debug_declares<'a>(
    function: &mut Function<'a>,
    old: Value<'a>,
    (ty, new): (&'a [u8], Value<'a>),
    relocation: Relocation,
    next: Option<Instruction>,
) -> bool {
    let mut declares = read_users(function, old);
    declares.retain(DebugUser::is_address);
    let offset = salvage::add(relocation.offset);
    let mut steps = Vec::from_iter(relocation.dereference_before.then_some(DEREFERENCE));
    steps.extend(offset.iter().map(|step| &step[..]));
    steps.extend(relocation.dereference_after.then_some(DEREFERENCE));
    let next = next.or_else(|| function.after(old.instruction()?));
    for declare in &declares {
        declare.clone().update(
            function,
            old,
            (ty, new),
            &[&steps[..], &declare.expression].concat(),
        );
        if let Some(next) = next.filter(|&next| next != declare.instruction) {
            function.move_before(declare.instruction, next);
        }
    }
    !declares.is_empty()
}

/// Makes each debug value that loads from the `alloca` `old` load from `new` plus `offset` bytes.
pub fn move_debug_values<'a>(
    function: &mut Function<'a>,
    old: Value<'a>,
    (ty, new): (&'a [u8], Value<'a>),
    offset: i64,
) {
    let offset = salvage::add(offset);
    for user in read_users(function, old) {
        if !user.is_address() && user.expression.first() == Some(&DEREFERENCE) {
            let steps = offset.iter().map(|step| &step[..]);
            let expression: Vec<_> = steps.chain(user.expression.iter().copied()).collect();
            user.update(function, old, (ty, new), &expression);
        }
    }
}

/// Says what the variable of `declare` holds at an access to it: the value before a `store`, the
/// result after a `load` or a PHI, or the memory before a call that takes its address.
///
/// A store of less than the variable makes it unknown, and such a load or PHI adds nothing.
/// Returns the new debug value.
pub fn add_debug_value(
    function: &mut Function,
    declare: Instruction,
    access: Instruction,
) -> Option<Instruction> {
    let user = DebugUser::read(function, declare).filter(DebugUser::is_address)?;
    let (module, address) = (function.module(), user.only_value(function)?);
    let bits = |ty| module.layout(ty).map(|layout| layout.size.saturating_mul(8));
    let field = |node, name| module.metadata_field(node, name);
    let number = |text| crate::syntax::number(text).map(|it| it as u64);
    let needed = (user.expression.get(user.fragment_start() + 2).and_then(|size| number(size)))
        .or_else(|| number(field(field(user.variable, "type")?, "size")?))
        .or_else(|| bits(function.written_type(function.defined_by(address.1, Opcode::Alloca)?)));
    let covers = |ty| bits(ty).zip(needed).is_some_and(|(bits, needed)| bits >= needed);
    let mut expression = user.expression.clone();
    let (next, value) = match function.opcode(access) {
        Opcode::Store => {
            let (ty, stored) = function.typed_operand(access, 0);
            (access, (ty, if covers(ty) { stored } else { Value::UNDEF }))
        }
        Opcode::Load | Opcode::Phi => (
            function.after(access)?,
            (function.type_of(access).filter(|ty| covers(ty))?, access.into()),
        ),
        _ => {
            expression.insert(user.fragment_start(), DEREFERENCE);
            (access, address)
        }
    };
    // Line 0, since the access is no place where the source names the variable.
    let declared = function.location(declare)?;
    let inlined = field(declared, "inlinedAt").map_or(Vec::new(), |at| text![", inlinedAt: ", at]);
    let location = function.add_metadata(text![
        "!DILocation(line: 0, scope: ",
        field(declared, "scope")?,
        inlined,
        ")"
    ]);
    Some(user.add_value(function, next, value, &expression, location))
}

/// Gives each of the new `phis` the debug values that the PHIs among its entries have in their block.
pub fn copy_debug_values_to_phis(function: &mut Function, phis: &[Instruction]) {
    for &phi in phis {
        let Some(next) = function.after(phi) else { continue };
        let sources = function
            .entries(phi)
            .filter_map(|it| function.defined_by(function.value(it), Opcode::Phi));
        let mut sources: Vec<_> = sources.filter(|source| !phis.contains(source)).collect();
        sources.sort_unstable();
        sources.dedup();
        for source in sources {
            for user in read_users(function, source.into()) {
                let is_beside = function.block_of(user.instruction) == function.block_of(source);
                if let Some((ty, _)) =
                    user.only_value(function).filter(|_| user.kind == DebugKind::Value)
                    && let Some(location) =
                        function.location(user.instruction).filter(|_| is_beside)
                {
                    user.add_value(function, next, (ty, phi.into()), &user.expression, location);
                }
            }
        }
    }
}
