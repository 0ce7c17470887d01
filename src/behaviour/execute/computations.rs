//! Instructions and intrinsics on whole values, by their names.

use super::environment::object;
use super::values::lane_at;
use super::{Executor, Lane};
use crate::behaviour::form::LoweredInstruction;
use crate::semantics::{Bits, InstructionFlags, Operator, ScalarType, compute};

const COMMUTATIVE: &[&str] = &[
    "add",
    "mul",
    "and",
    "or",
    "xor",
    "fadd",
    "fmul",
    "llvm.fma",
    "llvm.fmuladd",
    "llvm.minnum",
    "llvm.maxnum",
    "llvm.minimum",
    "llvm.maximum",
];

impl<'g> Executor<'g, '_> {
    pub fn computation(
        &mut self,
        instruction: &'g LoweredInstruction,
        mut operands: Vec<Vec<Lane<'g>>>,
    ) -> Vec<Lane<'g>> {
        if let Some(lanes) = self.named_computation(instruction, &operands) {
            return lanes;
        }
        let name = instruction.name.as_str();
        if let Some(lane) = self.on_scalable_vectors(instruction, &operands.concat()) {
            return vec![lane];
        } else if COMMUTATIVE.contains(&name) && operands.len() > 1 {
            operands[..2].sort_by_key(|lanes| lanes.first().map(|lane| lane.bits.id));
        }
        let (digest, lanes) = self.unknown_operation(instruction, &operands.concat());
        if matches!(name, "udiv" | "urem" | "sdiv" | "srem") {
            let is_undefined = self.environment.unknown_condition("undefined", &[digest]);
            self.undefined_if(is_undefined | operands[1][0].poison, "a division is defined");
        }
        self.note_first_lane(instruction, &operands.concat(), &lanes);
        lanes
    }

    fn named_computation(
        &mut self,
        instruction: &LoweredInstruction,
        operands: &[Vec<Lane<'g>>],
    ) -> Option<Vec<Lane<'g>>> {
        let (graph, name, types) =
            (self.graph, instruction.name.as_str(), &instruction.ty.lanes[..]);
        let lists: Vec<&[Lane<'g>]> = operands.iter().map(Vec::as_slice).collect();
        let from = instruction.operands.first().and_then(|it| it.ty.lanes.first().copied());
        let is_opaque =
            instruction.ty.is_opaque() || instruction.operands.iter().any(|it| it.ty.is_opaque());
        let is_index = |index: Lane<'g>, at: usize| {
            index.bits.zero_resize(64).equals(graph.number(64, at as u64))
        };
        let is_past = |index: Lane<'g>, length: usize| {
            let wide = index.bits.zero_resize(index.bits.width.max(64));
            wide.like(length as u64).ule(wide) | index.is_undefined()
        };
        let lanes: Vec<_> = match (name, &lists[..]) {
            ("freeze", [value]) => {
                value.iter().zip(types).map(|(&lane, &ty)| self.freeze(lane, ty)).collect()
            }
            ("select", [conditions, yes, no]) if from == Some(ScalarType::Integer(1)) => {
                let lane = |at| {
                    self.select(
                        lane_at(conditions, at),
                        [yes[at], no[at]],
                        types[at],
                        instruction.flags,
                    )
                };
                (0..types.len()).map(lane).collect()
            }
            ("llvm.expect" | "llvm.expect.with.probability" | "llvm.ssa.copy", [value, ..]) => {
                value.to_vec()
            }
            ("llvm.donothing" | "llvm.experimental.noalias.scope.decl", _) => Vec::new(),
            _ if is_opaque || lists.iter().any(|lanes| lanes.is_empty()) => return None,
            ("llvm.assume", [[holds]]) => {
                self.undefined_if(
                    holds.is_undefined() | !holds.bits.is_nonzero(),
                    "an `llvm.assume` holds",
                );
                Vec::new()
            }
            _ if name.starts_with("llvm.masked.") => self.masked_access(instruction, operands),
            _ if name.starts_with("llvm.mem") => {
                self.write_range(instruction, operands);
                Vec::new()
            }
            _ if types.is_empty() => return None,
            ("bitcast", [value]) if from == Some(types[0]) => value.to_vec(),
            ("bitcast", [value]) => {
                let widths: Vec<_> = types.iter().map(|ty| ty.width()).collect();
                Lane::regroup(value, &widths, self.function.is_big_endian)
            }
            ("extractelement", [vector, [index]]) => {
                let pick = |rest, (at, &lane)| Lane::select(is_index(*index, at), lane, rest);
                vec![
                    vector
                        .iter()
                        .enumerate()
                        .skip(1)
                        .fold(vector[0], pick)
                        .poison_if(is_past(*index, vector.len())),
                ]
            }
            ("insertelement", [vector, [new], [index]]) => {
                let lane = |(at, &old)| {
                    Lane::select(is_index(*index, at), *new, old)
                        .poison_if(is_past(*index, vector.len()))
                };
                vector.iter().enumerate().map(lane).collect()
            }
            ("llvm.vscale", []) => vec![Lane::of(self.vscale().zero_resize(types[0].width()))],
            ("llvm.stepvector" | "llvm.experimental.stepvector", []) => {
                (0..).zip(types).map(|(at, ty)| Lane::of(graph.number(ty.width(), at))).collect()
            }
            ("llvm.vector.reverse", [vector]) => vector.iter().rev().copied().collect(),
            ("llvm.vector.extract", [vector, [index]]) => {
                vector.get(index.bits.small()? as usize..)?.get(..types.len())?.to_vec()
            }
            ("llvm.vector.insert", [vector, part, [index]]) => {
                let (before, rest) = vector.split_at_checked(index.bits.small()? as usize)?;
                [before, part, rest.get(part.len()..)?].concat()
            }
            ("llvm.get.active.lane.mask", [[first], [count]]) => {
                let wide = |lane: &Lane<'g>| lane.bits.zero_resize(first.bits.width + 16);
                let is_active =
                    |at| Lane::of((wide(first) + wide(first).like(at)).ult(wide(count)));
                (0..types.len() as u64)
                    .map(|at| self.derived(is_active(at), &[*first, *count], false))
                    .collect()
            }
            (_, [a, b]) if let Some(operation) = name.strip_suffix(".with.overflow") => {
                self.with_overflow(operation.strip_prefix("llvm.")?, a, b)?
            }
            (_, _) if let Some(operation) = name.strip_prefix("llvm.vector.reduce.") => {
                vec![self.reduce(operation, &operands.concat(), types[0], instruction.flags)?]
            }
            (_, [value, count]) if name.starts_with("llvm.x86.") => {
                self.x86_shift(name, value, count)?
            }
            _ if name.starts_with("llvm.x86.") || name.starts_with("llvm.vector.") => return None,
            ("getelementptr" | "shufflevector" | "extractvalue" | "insertvalue", _) => return None,
            _ => {
                let operands_at =
                    |at| lists.iter().map(|lanes| lane_at(lanes, at)).collect::<Vec<_>>();
                let types = [from?, types[0]];
                (0..instruction.ty.lanes.len())
                    .map(|at| self.lane(instruction, operands_at(at), types))
                    .collect()
            }
        };
        // An intrinsic may be declared with other types than it has.
        lanes
            .iter()
            .map(|lane| lane.bits.width)
            .eq(types.iter().map(|ty| ty.width()))
            .then_some(lanes)
    }

    /// One lane of an operation that treats each lane by itself.
    fn lane(
        &mut self,
        instruction: &LoweredInstruction,
        mut operands: Vec<Lane<'g>>,
        [from, to]: [ScalarType; 2],
    ) -> Lane<'g> {
        let (name, flags, first) = (instruction.name.as_str(), instruction.flags, operands[0]);
        let looks_at_addresses = from.is_pointer()
            && !matches!(name, "icmp eq" | "icmp ne" | "addrspacecast")
            && (operands.len() == 1 || operands[1].object != first.object);
        if self.is_interpreter() && looks_at_addresses {
            // Where an `alloca` lies is up to the compiler.
            let locals = operands.iter().filter(|it| it.object.small() >= Some(object::SHARED));
            locals.for_each(|&local| _ = self.digest("address", &[local]));
        }
        match (name, &operands[..]) {
            ("ptrtoint" | "ptrtoaddr" | "inttoptr", _) => {
                return self.with_object(first.map_bits(|bits| bits.zero_resize(to.width())), to);
            }
            ("addrspacecast", _) if from.is_pointer() && to.is_pointer() => {
                let offset = self.location(first, from).offset.sign_resize(to.width());
                return self.derived(self.pointer(first.object, offset, to), &operands, false);
            }
            ("llvm.ptrmask", [_, mask]) if mask.bits.width == first.bits.width => {
                let masked = Lane { object: first.object, ..Lane::of(first.bits & mask.bits) };
                return self.derived(masked, &operands, false);
            }
            _ => {}
        }
        if let Some(lane) = self.compute_lane(name, flags, &operands, [from, to]) {
            return lane;
        } else if COMMUTATIVE.contains(&name) && operands.len() > 1 {
            operands[..2].sort_by_key(|lane| lane.bits.id);
        }
        let digest = self.digest(&format!("{name} {from:?} {to:?}"), &operands);
        let rejected = operands.iter().filter(|it| it.bits.width == from.width());
        let mut is_poison = self.graph.any(rejected.map(|it| flags.rejects(from, it.bits)));
        if name.starts_with("fpto") {
            is_poison = is_poison | self.environment.unknown_condition("does not fit", &[digest]);
        }
        let result = self.results_of(digest, &[to])[0].poison_if(is_poison);
        let result = match self.is_interpreter() {
            true => self.derived(result, &operands, true),
            false => result.poison_if(self.graph.any(operands.iter().map(|it| it.poison))),
        };
        self.with_flags(result, to, flags)
    }

    fn select(
        &mut self,
        condition: Lane<'g>,
        [yes, no]: [Lane<'g>; 2],
        ty: ScalarType,
        flags: InstructionFlags,
    ) -> Lane<'g> {
        let chosen = Lane::select(condition.bits, yes, no);
        let either = self.graph.truth(self.covers_all_choices())
            & condition.undef
            & (yes.poison | no.poison);
        let chosen = self.derived(chosen.poison_if(either), &[condition], false);
        self.with_flags(chosen, ty, flags)
    }

    /// Both functions pick the same value where they freeze the same bits. The old one may pick any,
    /// and for the new one the pick is unknown.
    fn freeze(&mut self, lane: Lane<'g>, ty: ScalarType) -> Lane<'g> {
        let open = lane.undef | lane.poison.sign_resize(ty.width());
        if open.is_zero() {
            return lane;
        } else if self.is_interpreter() {
            let undef = if self.is_old { open } else { open.like(0) };
            return Lane { undef, poison: self.graph.truth(false), ..lane };
        }
        let count = self.freezes.entry(lane.bits).or_default();
        *count += 1;
        let name = format!("freeze {count}");
        let digest = self.digest(&name, &[Lane::of(lane.bits)]);
        let picked = self.results_of(digest, &[ty])[0];
        let bits = match lane.undef.is_zero() {
            true => lane.poison.select(picked.bits, lane.bits),
            false => lane.bits & !open | picked.bits & open,
        };
        Lane { object: open.is_nonzero().select(picked.object, lane.object), ..Lane::of(bits) }
    }

    fn vscale(&mut self) -> Bits<'g> {
        let [least, most] = self.function.vscale_range.unwrap_or([1, 0]);
        if self.is_interpreter() || least == most {
            return self.graph.number(64, least);
        }
        let vscale =
            self.graph.unknown("vscale", most.checked_ilog2().map_or(32, |it| it + 1), &[]);
        let mut holds = vscale.like(least).ule(vscale);
        if self.function.vscale_range.is_some() {
            holds = holds & !(vscale & (vscale - vscale.like(1))).is_nonzero();
        }
        self.environment.facts.borrow_mut().insert(vscale, (vscale, holds));
        vscale
    }

    /// `operation` is one such as `uadd`. The lanes of the results come first, then those of the bits.
    fn with_overflow(
        &mut self,
        operation: &str,
        a: &[Lane<'g>],
        b: &[Lane<'g>],
    ) -> Option<Vec<Lane<'g>>> {
        let (sign, name) = operation.split_at_checked(1)?;
        let flags = InstructionFlags::of([format!("n{sign}w")]);
        let (mut results, mut bits) = (Vec::new(), Vec::new());
        for (&a, &b) in a.iter().zip(b) {
            let ty = ScalarType::Integer(a.bits.width);
            let computed = compute(name, flags, &[a.bits, b.bits], ty, ty)?;
            results.push(self.derived(Lane::of(computed.bits), &[a, b], false));
            bits.push(self.derived(Lane::of(computed.is_poison), &[a, b], false));
        }
        Some([results, bits].concat())
    }

    fn reduce(
        &mut self,
        operation: &str,
        lanes: &[Lane<'g>],
        ty: ScalarType,
        flags: InstructionFlags,
    ) -> Option<Lane<'g>> {
        let is_intrinsic = operation.ends_with("min") || operation.ends_with("max");
        let name = format!("{}{operation}", if is_intrinsic { "llvm." } else { "" });
        let (&first, rest) = lanes.split_first().filter(|it| it.0.bits.width == ty.width())?;
        rest.iter()
            .try_fold(first, |sum, &lane| self.compute_lane(&name, flags, &[sum, lane], [ty; 2]))
    }

    /// The shifts of SSE2 and AVX, which InstCombine turns into plain ones. A long shift is no poison.
    fn x86_shift(
        &mut self,
        name: &str,
        value: &[Lane<'g>],
        count: &[Lane<'g>],
    ) -> Option<Vec<Lane<'g>>> {
        let ["llvm", "x86", "sse2" | "avx2" | "avx512", shift, "w" | "d" | "q", ..] =
            name.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let operator = match shift.get(..4)? {
            "psll" => Operator::Shl,
            "psrl" => Operator::LShr,
            "psra" => Operator::AShr,
            _ => return None,
        };
        let counts = match shift.ends_with(['i', 'v']) {
            true => count.to_vec(),
            false if count.len() as u32 * count[0].bits.width >= 64 => {
                Lane::regroup(count, &[64], false)
            }
            false => return None,
        };
        let lane = |(at, &lane): (usize, &Lane<'g>)| {
            let (count, width) = (lane_at(&counts, at), u64::from(lane.bits.width));
            let is_short = count.bits.ult(count.bits.like(width));
            let amount =
                is_short.select(count.bits.zero_resize(lane.bits.width), lane.bits.like(width));
            self.derived(
                Lane::of(lane.bits.binary(operator.clone(), amount)),
                &[lane, count],
                false,
            )
        };
        Some(value.iter().enumerate().map(lane).collect())
    }
}
