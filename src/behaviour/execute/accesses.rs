//! Instructions that read and write memory.

use super::environment::object;
use super::memory::RangeContents;
use super::{Executor, Lane, Location, Memory};
use crate::behaviour::form::{FlatType, LoweredInstruction};
use crate::semantics::{Bits, ScalarType};

/// A longer `memcpy` or `memset` is one range to a proof. The interpreter gives up at the second.
const MOST_BYTES_PROVED: u64 = 256;
const MOST_BYTES_RUN: u64 = 1 << 14;

impl<'g> Executor<'g, '_> {
    /// The memory that holds an object: its own if it is private or constant, else the shared one.
    fn memory_of(&mut self, object: Bits<'g>) -> &mut Memory<'g> {
        let untouched = || Memory::unknown(object.graph.number(32, 0));
        match (object.small(), self.global_at(object)) {
            (Some(id @ object::PRIVATE..), _) => {
                &mut self.path.private[(id % object::LIFETIME) as usize]
            }
            (Some(id), Some(global)) if global.is_constant => {
                if !self.constants.contains_key(&id) {
                    let mut memory = untouched();
                    match global.contents.as_ref().filter(|contents| contents.ty.size.is_some()) {
                        Some(contents) => {
                            let lanes = self.operand(contents);
                            let start = Location { object, offset: self.graph.number(64, 0) };
                            memory.write(start, &self.bytes_of(&contents.ty, &lanes));
                        }
                        None => _ = self.digest("contents", &[Lane::of(object)]),
                    }
                    self.constants.insert(id, memory);
                }
                self.constants.entry(id).or_insert_with(untouched)
            }
            _ => &mut self.path.shared,
        }
    }

    pub fn read_byte(&mut self, at: Location<'g>) -> Lane<'g> {
        let environment = self.environment;
        self.memory_of(at.object).read(environment, at)
    }

    fn read_bytes(&mut self, at: Location<'g>, count: u64) -> Vec<Lane<'g>> {
        (0..count).map(|index| self.read_byte(at.plus(index))).collect()
    }

    /// A value as it lies in memory, where padding is `undef`.
    fn bytes_of(&self, ty: &FlatType, lanes: &[Lane<'g>]) -> Vec<Lane<'g>> {
        let mut bytes = vec![self.undef(8); ty.size.unwrap_or(0) as usize];
        for (offset, member) in &ty.members {
            let mut lanes = lanes[member.clone()].to_vec();
            let width: u32 = lanes.iter().map(|lane| lane.bits.width).sum();
            if !width.is_multiple_of(8) {
                let place = if self.function.is_big_endian { 0 } else { lanes.len() };
                lanes.insert(place, Lane::undef(self.graph, 8 - width % 8));
            }
            let widths = vec![8; width.div_ceil(8) as usize];
            let member = Lane::regroup(&lanes, &widths, self.function.is_big_endian);
            bytes[*offset as usize..][..member.len()].copy_from_slice(&member);
        }
        bytes
    }

    /// The lanes of a scalar or a vector.
    fn read_member(&mut self, at: Location<'g>, types: &[ScalarType]) -> Vec<Lane<'g>> {
        let is_big_endian = self.function.is_big_endian;
        self.environment.prepare(at, types, is_big_endian);
        let mut widths: Vec<_> = types.iter().map(|ty| ty.width()).collect();
        let width: u32 = widths.iter().sum();
        let padding =
            (!width.is_multiple_of(8)).then_some(if is_big_endian { 0 } else { widths.len() });
        if let Some(place) = padding {
            widths.insert(place, 8 - width % 8);
        }
        let bytes = self.read_bytes(at, width.div_ceil(8).into());
        let mut lanes = Lane::regroup(&bytes, &widths, is_big_endian);
        if let Some(padding) = padding.map(|place| lanes.remove(place)) {
            // Such a load is defined only if a store of the same type came before it.
            let unknown =
                self.environment.unknown_condition("stored as another type", &[padding.bits]);
            let may_be = unknown | self.graph.truth(self.is_interpreter() && self.is_old);
            let is_other = (!padding.undef).is_nonzero() & may_be;
            lanes.iter_mut().for_each(|lane| *lane = lane.poison_if(is_other));
        }
        lanes.into_iter().zip(types).map(|(lane, &ty)| self.loaded_as(lane, ty)).collect()
    }

    /// A pointer that is loaded as a number loses its object, and the reverse is an `inttoptr`.
    fn loaded_as(&mut self, lane: Lane<'g>, ty: ScalarType) -> Lane<'g> {
        let was_pointer = lane.object.is_nonzero();
        if self.is_interpreter()
            && self.is_old
            && was_pointer.is_zero() == ty.is_pointer()
            && !lane.bits.is_zero()
        {
            // The LangRef leaves this open, so no counterexample may rest on it.
            return Lane { poison: lane.poison, ..Lane::undef(self.graph, ty.width()) };
        }
        let object = match ty.is_pointer() {
            true if was_pointer.is_all_ones() => lane.object,
            true => was_pointer.select(lane.object, self.object_at(lane.bits, ty)),
            false => lane.object.like(0),
        };
        Lane { object, ..lane }
    }

    pub fn load(
        &mut self,
        pointer: (Lane<'g>, ScalarType),
        ty: &FlatType,
        alignment: u64,
    ) -> Vec<Lane<'g>> {
        let at = self.access(pointer, pointer.0.bits.like(ty.size.unwrap_or(0)), alignment, false);
        let member = |(offset, lanes): &(u64, std::ops::Range<usize>)| {
            self.read_member(at.plus(*offset), &ty.lanes[lanes.clone()])
        };
        ty.members.iter().flat_map(member).collect()
    }

    pub fn store(
        &mut self,
        pointer: (Lane<'g>, ScalarType),
        ty: &FlatType,
        lanes: &[Lane<'g>],
        alignment: u64,
    ) {
        let bytes = self.bytes_of(ty, lanes);
        let at = self.access(pointer, pointer.0.bits.like(bytes.len() as u64), alignment, true);
        self.memory_of(at.object).write(at, &bytes);
    }

    /// `llvm.masked.load`, `store`, `gather` or `scatter`.
    pub fn masked_access(
        &mut self,
        call: &LoweredInstruction,
        operands: &[Vec<Lane<'g>>],
    ) -> Vec<Lane<'g>> {
        let writes = call.ty.lanes.is_empty();
        let [data, pointers, mask] = if writes { [0, 1, 2] } else { [2, 0, 1] };
        let [ty, pointer_type] = [data, pointers].map(|it| call.operands[it].ty.lanes[0]);
        let (size, mut loaded) = (u64::from(ty.width() / 8), Vec::new());
        for (index, (&lane, &mask)) in operands[data].iter().zip(&operands[mask]).enumerate() {
            let pointer = match operands[pointers][..] {
                [first] => {
                    Lane { bits: first.bits + first.bits.like(index as u64 * size), ..first }
                }
                ref each => each[index],
            };
            self.undefined_if(mask.is_undefined(), "a mask is not poison");
            let length = mask.bits.select(pointer.bits.like(size), pointer.bits.like(0));
            let at = self.access((pointer, pointer_type), length, 1, writes);
            if !writes {
                loaded.push(Lane::select(mask.bits, self.read_member(at, &[ty])[0], lane));
            } else if !mask.bits.is_zero() {
                let bytes =
                    Lane::regroup(&[lane], &vec![8; size as usize], self.function.is_big_endian);
                let before = self.read_bytes(at, size);
                let kept = bytes
                    .into_iter()
                    .zip(before)
                    .map(|(new, old)| Lane::select(mask.bits, new, old));
                self.memory_of(at.object).write(at, &kept.collect::<Vec<_>>());
            }
        }
        loaded
    }

    /// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
    pub fn write_range(&mut self, call: &LoweredInstruction, operands: &[Vec<Lane<'g>>]) {
        let operand = |index: usize| (operands[index][0], call.operands[index].ty.lanes[0]);
        let (target, (length, _)) = (operand(0), operand(2));
        self.undefined_if(length.is_undefined(), "a length is not poison");
        let length = length.bits.zero_resize(target.1.width());
        let to = self.access(target, length, 1, true);
        let from = (!call.name.contains("memset"))
            .then(|| self.access(operand(1), length.zero_resize(operand(1).1.width()), 1, false));
        if let Some(from) = from.filter(|_| call.name.contains("memcpy")) {
            let distance = to.offset - from.offset.zero_resize(length.width);
            let overlaps = distance.is_nonzero() & (distance.ult(length) | (-distance).ult(length));
            self.undefined_if(
                to.object.equals(from.object) & overlaps,
                "a `memcpy` does not overlap",
            );
        }
        let most = if self.is_interpreter() { MOST_BYTES_RUN } else { MOST_BYTES_PROVED };
        if let Some(count) = length.small().filter(|&count| count <= most) {
            let repeated = || vec![operand(1).0; count as usize];
            let bytes = from.map_or_else(repeated, |from| self.read_bytes(from, count));
            self.memory_of(to.object).write(to, &bytes);
        } else if self.is_interpreter() {
            self.environment.most_steps.set(0);
        } else {
            let copied = |from: Location<'g>| {
                RangeContents::Copied(self.memory_of(from.object).clone(), from)
            };
            let contents = from.map_or(RangeContents::Repeated(operand(1).0), copied);
            self.memory_of(to.object).write_range(to, length, contents);
        }
    }

    pub fn allocate(&mut self, index: usize, ty: ScalarType) -> Lane<'g> {
        let stack = &self.function.stack[index];
        let id = stack
            .shared_rank
            .map_or(object::PRIVATE + index as u64, |it| object::SHARED + it as u64);
        self.local_objects.insert(id, (stack.size, stack.alignment));
        self.objects_with_lifetime.extend(stack.has_lifetime.then_some(id));
        self.set_lifetime(id, ty, !stack.has_lifetime);
        self.pointer_to(id, ty)
    }

    /// Starts or ends the life of an `alloca`, which loses what it holds.
    pub fn set_lifetime(&mut self, id: u64, ty: ScalarType, is_alive: bool) {
        let (graph, marker) = (self.graph, self.lifetime_marker(id));
        let start = Location { object: graph.number(16, id), offset: graph.number(ty.width(), 0) };
        let picks_undef = self.picks_undef();
        let memory = self.memory_of(start.object);
        memory.clear(start);
        memory.write(marker, &[Lane::of(graph.number(8, 0)).poison_if(graph.truth(!is_alive))]);
        if picks_undef {
            memory.initialize(start.object);
        }
        if !is_alive {
            self.objects_with_lifetime.insert(id);
        }
    }
}
