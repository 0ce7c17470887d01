//! Control flow: along one path for the interpreter, and along all paths at once for a proof.

use super::{Executor, Lane, Memory, ObjectOwners, PathState};
use crate::behaviour::form::{InstructionKind, LoweredBlock, LoweredInstruction};
use crate::semantics::{Bits, ScalarType};

/// The interpreter gives up after so many calls.
const MOST_EFFECTS: usize = 300;

/// A loop of the old function, for the new one to find its own in.
///
/// A loop's header is an effect that is given the PHIs and memory, and answers with any others. Going
/// round is that effect again. So one turn stands for all. A wrong pairing only makes the proof fail.
pub struct PairedLoop<'g> {
    guard: Bits<'g>,
    effects: Bits<'g>,
    /// Each PHI that is not yet paired, with its first value.
    phis: Vec<Option<(&'g LoweredInstruction, Vec<Bits<'g>>)>>,
    is_paired: bool,
}

fn phis(block: &LoweredBlock) -> impl Iterator<Item = &LoweredInstruction> {
    block.instructions.iter().take_while(|it| matches!(it.kind, InstructionKind::Phi(..)))
}

fn phi_name(phi: &LoweredInstruction) -> Option<&str> {
    let InstructionKind::Phi(_, name) = &phi.kind else { return None };
    Some(name.as_str()).filter(|name| name[1..].parse::<u32>().is_err())
}

impl<'g> PairedLoop<'g> {
    /// For each PHI, the number of the old one that is most like it, or else a number of its own.
    fn pair(&mut self, own: &[(&'g LoweredInstruction, Vec<Bits<'g>>)]) -> Vec<usize> {
        self.is_paired = true;
        let mut numbers = vec![None; own.len()];
        for (by_name, by_value) in [(true, true), (false, true), (true, false), (false, false)] {
            for ((phi, first), number) in own.iter().zip(&mut numbers).filter(|it| it.1.is_none()) {
                *number = self.phis.iter_mut().position(|old| {
                    let taken = old.take_if(|(old, old_first)| {
                        old.ty == phi.ty
                            && (!by_name
                                || phi_name(phi).is_some() && phi_name(phi) == phi_name(old))
                            && (!by_value || first == old_first)
                    });
                    taken.is_some()
                });
            }
        }
        numbers.into_iter().zip(self.phis.len()..).map(|(old, own)| old.unwrap_or(own)).collect()
    }
}

impl<'g> Executor<'g, '_> {
    /// The values that the PHIs of a block take on the edge from another.
    fn phi_values(&mut self, from: usize, to: usize) -> Vec<Vec<Lane<'g>>> {
        let block = &self.function.blocks[to];
        let value = |phi: &'g LoweredInstruction| {
            let InstructionKind::Phi(sources, _) = &phi.kind else { unreachable!() };
            let lanes =
                self.operand(&phi.operands[sources.partition_point(|&source| source < from)]);
            lanes
                .into_iter()
                .zip(&phi.ty.lanes)
                .map(|(it, &ty)| self.with_flags(it, ty, phi.flags))
                .collect()
        };
        phis(block).map(value).collect()
    }

    /// Runs a block, and gives the condition under which it goes on to each successor.
    fn run_block(
        &mut self,
        block: &'g LoweredBlock,
        phi_values: Vec<Vec<Lane<'g>>>,
    ) -> Vec<Bits<'g>> {
        let (count, mut index) = (phi_values.len(), self.path.effects);
        for (phi, lanes) in phis(block).zip(phi_values) {
            self.registers[phi.register] = lanes;
        }
        for (position, instruction) in block.instructions.iter().enumerate().skip(count) {
            index = self.path.effects;
            self.registers[instruction.register] = self.execute(instruction);
            let is_last = block
                .instructions
                .get(position + 1)
                .is_some_and(|next| next.kind == InstructionKind::Unreachable);
            let has_left = index != self.path.effects
                && matches!(instruction.kind, InstructionKind::Call(it) if it.never_returns || is_last && !it.will_return);
            if self.environment.is_exhausted()
                || self.is_interpreter() && (has_left || !self.undefined.is_empty())
            {
                return Vec::new();
            }
        }
        let terminator = block.instructions.last().expect("a block has a terminator");
        let mut cases: Vec<_> =
            match (&terminator.kind, self.registers[terminator.register].first()) {
                (InstructionKind::Switch(cases), Some(condition)) => {
                    let case = |value| self.graph.constant(condition.bits.width, value);
                    cases.iter().map(|value| condition.bits.equals(case(value.clone()))).collect()
                }
                _ if block.successors.len() < 2 => Vec::new(),
                _ => {
                    let taken = self
                        .input("successor", &[index], ScalarType::Integer(32), ObjectOwners::Caller)
                        .bits;
                    (1..block.successors.len() as u64)
                        .map(|at| taken.equals(taken.like(at)))
                        .collect()
                }
            };
        cases.insert(0, !self.graph.any(cases.iter().copied()));
        cases.truncate(block.successors.len());
        cases
    }

    /// Interprets the function. Whether it came to an end, which may be undefined behaviour.
    pub fn interpret(&mut self) -> bool {
        let (mut block, mut values) = (0, Vec::new());
        while self.undefined.is_empty() && self.effects.len() < MOST_EFFECTS {
            let lowered = &self.function.blocks[block];
            let taken = self.run_block(lowered, values).iter().position(|case| case.is_all_ones());
            let Some(taken) = taken else { return !self.environment.is_exhausted() };
            values = self.phi_values(block, lowered.successors[taken]);
            block = lowered.successors[taken];
        }
        !self.undefined.is_empty()
    }

    /// Runs each block once. The old function lists its loops in `loops`, and the new one pairs them.
    pub fn run_all_paths(&mut self, loops: &mut Vec<PairedLoop<'g>>) {
        let blocks = &self.function.blocks;
        let mut arrivals: Vec<Option<(PathState, Vec<Vec<Lane>>)>> = vec![None; blocks.len()];
        arrivals[0] = Some((self.path.clone(), Vec::new()));
        // For each header, the number of its loop and those of its PHIs.
        let mut headers = vec![(0, Vec::new()); blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            let Some((path, mut values)) = arrivals[index].take() else { continue };
            self.path = path;
            if block.is_loop_header {
                headers[index] = self.enter_loop(block, &mut values, loops);
            }
            let cases = self.run_block(block, values);
            let end = self.path.clone();
            for (&next, case) in block.successors.iter().zip(cases) {
                self.path = PathState { guard: end.guard & case, ..end.clone() };
                if self.path.guard.is_zero() || self.environment.is_exhausted() {
                    continue;
                }
                let values = self.phi_values(index, next);
                if next <= index {
                    let (number, phis) = &headers[next];
                    self.observe(
                        format!("next turn of loop {number}"),
                        None,
                        phis.iter().copied().zip(values),
                    );
                } else {
                    let arrival = (self.path.clone(), values);
                    arrivals[next] = Some(match arrivals[next].take() {
                        Some(earlier) => joined(earlier, arrival),
                        None => arrival,
                    });
                }
            }
        }
    }

    fn enter_loop(
        &mut self,
        header: &'g LoweredBlock,
        values: &mut Vec<Vec<Lane<'g>>>,
        loops: &mut Vec<PairedLoop<'g>>,
    ) -> (usize, Vec<usize>) {
        let PathState { guard, effects, .. } = self.path;
        let first_bits = values.iter().map(|lanes| lanes.iter().map(|lane| lane.bits).collect());
        let own: Vec<_> = phis(header).zip(first_bits).collect();
        let unpaired = loops.iter().enumerate().filter(|(_, old)| !self.is_old && !old.is_paired);
        let nearest = unpaired.min_by_key(|(_, old)| (old.guard != guard, old.effects != effects));
        let number = nearest.map_or(loops.len(), |(number, _)| number);
        let numbers = match loops.get_mut(number) {
            Some(old) => old.pair(&own),
            None => {
                let phis = own.iter().cloned().map(Some).collect();
                loops.push(PairedLoop { guard, effects, phis, is_paired: !self.is_old });
                (0..own.len()).collect()
            }
        };
        self.observe(format!("loop {number}"), None, numbers.iter().copied().zip(values.drain(..)));
        let mut in_loops =
            self.function.blocks.iter().filter(|it| it.is_in_loop).flat_map(|it| &it.instructions);
        self.forget_memory(
            in_loops.any(|it| matches!(it.kind, InstructionKind::Call(callee) if callee.may_free)),
        );
        values.extend(phis(header).zip(&numbers).map(|(phi, slot)| {
            self.inputs(
                &format!("phi {number}.{slot}"),
                &[],
                &phi.ty.lanes,
                ObjectOwners::CallerOrFunction,
            )
        }));
        (number, numbers)
    }
}

/// The state and the PHIs where two paths meet.
fn joined<'g>(
    (a, a_values): (PathState<'g>, Vec<Vec<Lane<'g>>>),
    (b, b_values): (PathState<'g>, Vec<Vec<Lane<'g>>>),
) -> (PathState<'g>, Vec<Vec<Lane<'g>>>) {
    let is_a = a.guard.without_common_factors(b.guard);
    let lanes = |(a, b): (Vec<_>, Vec<_>)| {
        a.into_iter().zip(b).map(|(a, b)| Lane::select(is_a, a, b)).collect()
    };
    let path = PathState {
        guard: a.guard | b.guard,
        effects: is_a.select(a.effects, b.effects),
        last_free: is_a.select(a.last_free, b.last_free),
        shared: Memory::select(is_a, &a.shared, &b.shared),
        private: a
            .private
            .iter()
            .zip(&b.private)
            .map(|(a, b)| Memory::select(is_a, a, b))
            .collect(),
    };
    (path, a_values.into_iter().zip(b_values).map(lanes).collect())
}
