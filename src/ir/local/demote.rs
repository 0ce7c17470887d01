//! Keeping a value in a stack slot in place of a register.

use super::operands::needs_definition;
use crate::ir::{Block, Function, Instruction, Opcode, Operand, Type, Value};
use crate::text;
use rustc_hash::FxHashMap;

/// Stores a result in a new `alloca`, and reloads it before each use that can take a load.
/// Returns the `alloca`, or `None` if the value cannot be stored.
pub fn demote_value(
    function: &mut Function,
    value: Instruction,
    volatile_loads: bool,
) -> Option<Instruction> {
    Demoter { volatile_loads, ..Demoter::default() }.value(function, value)
}

/// Turns a PHI into a load from a new `alloca`, with a store in each predecessor.
/// Returns the `alloca`, or `None` if there is no place for one of them.
pub fn demote_phi(function: &mut Function, phi: Instruction) -> Option<Instruction> {
    let mut demoter = Demoter::default();
    can_demote_phi(function, phi).then(|| demoter.phis(function, &[phi]))?;
    demoter.last_slot
}

fn is_storable<'a>(function: &Function<'a>, ty: &'a [u8]) -> bool {
    let module = function.module();
    module.layout(ty).is_some() || matches!(module.read_type(ty), Type::ScalableVector(..))
}

/// Whether a PHI's load has a place before all its uses, and each store one after its value.
pub(crate) fn can_demote_phi(function: &Function, phi: Instruction) -> bool {
    let has_place = |entry: Operand| {
        let terminator = function.terminator(function.source(entry));
        function.opcode(terminator) != Opcode::CatchSwitch
            && function.value(entry) != terminator.into()
    };
    is_storable(function, function.written_type(phi))
        && function.opcode(function.terminator(function.block_of(phi))) != Opcode::CatchSwitch
        && function.entries(phi).all(has_place)
        && function.uses(phi).iter().all(|&it| !function.opcode(function.user(it)).is_pad())
}

/// Demotes many values of one function, in linear time.
#[derive(Default)]
pub(crate) struct Demoter {
    volatile_loads: bool,
    /// New slots follow one another at the start of the entry block.
    last_slot: Option<Instruction>,
    /// Where the stores of each block's PHIs go: an instruction that they all precede.
    starts: FxHashMap<Block, Instruction>,
}

impl Demoter {
    /// Adds a slot, and returns it with its type.
    fn slot(
        &mut self,
        function: &mut Function,
        value: Instruction,
        ty: &[u8],
    ) -> (Instruction, Vec<u8>) {
        let (module, entry) = (function.module(), function.entry());
        let space = module.data_layout().alloca_address_space;
        let suffix = if space == 0 { Vec::new() } else { text![", addrspace(", space, ")"] };
        let next =
            self.last_slot.and_then(|slot| function.next(slot)).unwrap_or(function.first(entry));
        let slot = function.insert_before(
            next,
            function.name_like(value, "slot"),
            text!["alloca ", ty, suffix],
        );
        self.last_slot = Some(slot);
        (slot, text![module.pointer_to(ty, space), " ", slot])
    }

    /// Whether a load can stand before a use, and give the value in its place.
    pub fn can_reload(function: &Function, operand: Operand) -> bool {
        let user = function.user(operand);
        match function.opcode(user) {
            Opcode::Phi => {
                function.opcode(function.terminator(function.source(operand)))
                    != Opcode::CatchSwitch
            }
            _ if needs_definition(function, operand) => false,
            // A `musttail` call needs its own result.
            Opcode::Ret | Opcode::BitCast
                if function
                    .previous(user)
                    .is_some_and(|it| function.has_keyword(it, "musttail")) =>
            {
                false
            }
            opcode => !opcode.is_pad(),
        }
    }

    pub fn can_store(function: &Function, value: Instruction) -> bool {
        let has_place = match function.opcode(value) {
            Opcode::CallBr => false,
            Opcode::Phi => {
                function.opcode(function.terminator(function.block_of(value)))
                    != Opcode::CatchSwitch
            }
            Opcode::Alloca => {
                !["swifterror", "inalloca"].iter().any(|it| function.has_keyword(value, it))
            }
            _ => !function.has_keyword(value, "musttail"),
        };
        has_place && function.type_of(value).is_some_and(|ty| is_storable(function, ty))
    }

    pub fn value(&mut self, function: &mut Function, value: Instruction) -> Option<Instruction> {
        let ty = function.type_of(value).filter(|_| Self::can_store(function, value))?;
        let block = function.block_of(value);
        let next = match function.opcode(value) {
            Opcode::Invoke => {
                let mut normal = function.successors(block).next()?;
                if function.uses(normal).len() > 1 || function.has_phis(normal) {
                    normal = function.split_edge(block, normal);
                }
                function.first(normal)
            }
            Opcode::Phi => match self.starts.get(&block) {
                Some(&start) => start,
                None => function.insertion_point(block)?,
            },
            _ => function.next(value)?,
        };
        let mut uses = function.uses(value).to_vec();
        uses.retain(|&operand| Self::can_reload(function, operand));
        uses.sort_unstable();
        let (slot, address) = self.slot(function, value, ty);
        let store =
            function.insert_before(next, "", text!["store ", ty, " ", value, ", ", address]);
        if function.opcode(value) == Opcode::Phi {
            self.starts.insert(block, store);
        }
        let load =
            text!["load ", if self.volatile_loads { "volatile " } else { "" }, ty, ", ", address];
        let mut reloads = FxHashMap::default();
        for operand in uses {
            let user = function.user(operand);
            let is_phi = function.opcode(user) == Opcode::Phi;
            let next = if is_phi { function.terminator(function.source(operand)) } else { user };
            let reload = *reloads.entry(next).or_insert_with(|| {
                function.insert_before(next, function.name_like(value, "reload"), &load)
            });
            function.set_operand(operand, reload);
        }
        Some(slot)
    }

    /// Demotes PHIs of one block, for each of which [`can_demote_phi`] holds.
    pub fn phis<'a>(&mut self, function: &mut Function<'a>, phis: &[Instruction]) {
        let Some(next) =
            phis.first().and_then(|&phi| function.insertion_point(function.block_of(phi)))
        else {
            return;
        };
        // The loads come first: a store in this same block may need one of them.
        phis.iter().for_each(|&phi| function.move_before(phi, next));
        for &phi in phis {
            let ty = function.written_type(phi);
            let mut entries: Vec<(Block, Value<'a>)> =
                function.entries(phi).map(|it| (function.source(it), function.value(it))).collect();
            entries.sort_by_key(|&(source, _)| source);
            entries.dedup_by_key(|&mut (source, _)| source);
            let (_, address) = self.slot(function, phi, ty);
            for (source, value) in entries {
                function.insert_before(
                    function.terminator(source),
                    "",
                    text!["store ", ty, " ", value, ", ", address],
                );
            }
            function.rewrite(phi, text!["load ", ty, ", ", address, function.location_suffix(phi)]);
        }
    }
}
