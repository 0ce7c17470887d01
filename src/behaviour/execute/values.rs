//! Operands, the rules on values, and operations that only compute.

use super::environment::{ObjectOwners, object};
use super::{Executor, Lane};
use crate::behaviour::form::{
    FlatType, LoweredInstruction, OperandSource, TypedOperand, ValueRule,
};
use crate::semantics::{Bits, InstructionFlags, Operator, ScalarType, compute};

/// A lane of a vector, or a scalar that stands for all lanes.
pub fn lane_at<T: Copy>(lanes: &[T], index: usize) -> T {
    lanes[index % lanes.len()]
}

impl<'g> Executor<'g, '_> {
    pub fn undef(&self, width: u32) -> Lane<'g> {
        // An odd pattern is less likely than zero to be what the old function computes.
        let picked = || Lane::of(self.graph.number(width, 0x5555_5555_5555_5555));
        if self.picks_undef() { picked() } else { Lane::undef(self.graph, width) }
    }

    pub fn operand(&mut self, operand: &'g TypedOperand) -> Vec<Lane<'g>> {
        let (graph, types) = (self.graph, operand.ty.lanes.iter().copied());
        let lanes = match &operand.source {
            OperandSource::Register(register) => self.registers[*register].clone(),
            OperandSource::Undef => types.map(|ty| self.undef(ty.width())).collect(),
            OperandSource::Poison => types.map(|ty| Lane::poison(graph, ty.width())).collect(),
            OperandSource::Literal(bits) => types
                .map(|ty| self.with_object(Lane::of(graph.constant(ty.width(), bits.clone())), ty))
                .collect(),
            OperandSource::Elements(elements) => {
                let lanes: Vec<_> = elements.iter().flat_map(|it| self.operand(it)).collect();
                lanes.into_iter().cycle().take(types.len()).collect()
            }
            OperandSource::Global(key) if !self.function.globals[key].is_indirect => {
                let index = self.environment.globals.partition_point(|other| *other < key.as_str());
                types.map(|ty| self.pointer_to(object::NULL + 1 + index as u64, ty)).collect()
            }
            OperandSource::Global(text) | OperandSource::Opaque(text) => {
                let digest = self.digest(text, &[]);
                self.results_of(digest, &operand.ty.lanes)
            }
            OperandSource::Splat(element) => {
                let element = self.operand(element);
                vec![self.splat(element[0])]
            }
            OperandSource::Expression(expression) => self.execute(expression),
        };
        self.apply_rules(&operand.rules, &operand.ty, lanes)
    }

    /// An integer as a value of type `ty`, which may be a pointer.
    pub fn with_object(&self, lane: Lane<'g>, ty: ScalarType) -> Lane<'g> {
        Lane {
            object: if ty.is_pointer() {
                self.object_at(lane.bits, ty)
            } else {
                lane.object.like(0)
            },
            ..lane
        }
    }

    pub fn apply_rules(
        &mut self,
        rules: &[ValueRule],
        ty: &FlatType,
        mut lanes: Vec<Lane<'g>>,
    ) -> Vec<Lane<'g>> {
        for rule in rules {
            for (lane, &ty) in lanes.iter_mut().zip(&ty.lanes) {
                *lane = self.apply_rule(rule, *lane, ty);
            }
        }
        lanes
    }

    fn apply_rule(&mut self, rule: &ValueRule, lane: Lane<'g>, ty: ScalarType) -> Lane<'g> {
        let (graph, bits) = (self.graph, lane.bits);
        let is_broken = match (rule, ty) {
            (ValueRule::NonNull, _) => !bits.is_nonzero(),
            (ValueRule::Aligned(bytes), ScalarType::Pointer { .. }) => {
                self.is_misaligned(lane, ty, *bytes)
            }
            (ValueRule::Aligned(bytes), _) => {
                self.environment.unknown_condition(&format!("align {bytes}"), &[bits])
            }
            (ValueRule::NotInClasses(mask), ScalarType::Float(format)) => {
                format.is_in_class(bits, *mask)
            }
            (ValueRule::InRanges(ranges), _) => !graph.any(ranges.iter().map(|range| {
                let [low, high] = range.clone().map(|bound| graph.constant(bits.width, bound));
                (bits - low).ult(high - low)
            })),
            (&ValueRule::Dereferenceable { bytes, or_null }, _) => {
                let is_excused = graph.truth(or_null) & !bits.is_nonzero();
                let is_inside = self.is_inside(self.location(lane, ty), bits.like(bytes));
                self.undefined_if(!is_inside & !is_excused, "a pointer is dereferenceable");
                return self.apply_rule(&ValueRule::NoUndef, lane, ty);
            }
            (ValueRule::NoUndef, _) => {
                self.undefined_if(lane.is_undefined(), "a value is not poison or undef");
                return Lane { object: lane.object, ..Lane::of(bits) };
            }
            _ => return lane,
        };
        let may_be_broken =
            if self.covers_all_choices() { lane.has_undef() } else { !(!lane.undef).is_nonzero() };
        lane.poison_if(is_broken | may_be_broken)
    }

    /// `result`, which was computed from the bits of `operands`, with their poison and their `undef`.
    pub fn derived(
        &self,
        result: Lane<'g>,
        operands: &[Lane<'g>],
        can_be_poison: bool,
    ) -> Lane<'g> {
        let result =
            result.poison_if(self.graph.any(operands.iter().map(|operand| operand.poison)));
        if !self.covers_all_choices() {
            return result;
        }
        let is_open = self.graph.any(operands.iter().map(|operand| operand.has_undef()));
        let undef = result.undef | is_open.sign_resize(result.bits.width);
        Lane { undef, ..result.poison_if(is_open & self.graph.truth(can_be_poison)) }
    }

    /// One lane of an operation. None if its meaning is not modelled.
    pub fn compute_lane(
        &mut self,
        name: &str,
        flags: InstructionFlags,
        operands: &[Lane<'g>],
        [from, to]: [ScalarType; 2],
    ) -> Option<Lane<'g>> {
        let is_float = |ty| matches!(ty, ScalarType::Float(_));
        let only_moves_signs = matches!(name, "fneg" | "llvm.fabs" | "llvm.copysign");
        if self.function.has_other_floats && is_float(from) && !only_moves_signs {
            return None;
        }
        let bits: Vec<_> = operands.iter().map(|operand| operand.bits).collect();
        let computed = compute(name, flags, &bits, from, to)?;
        if matches!(name, "udiv" | "urem" | "sdiv" | "srem") {
            let is_minus_one = self.graph.truth(name.starts_with('s')) & !(!bits[1]).is_nonzero();
            let is_undefined = operands[1].is_undefined() | operands[0].poison & is_minus_one;
            self.undefined_if(computed.is_undefined | is_undefined, "a division is defined");
        }
        let mut result = Lane::of(computed.bits).poison_if(computed.is_poison);
        if let ScalarType::Float(format) = to
            && self.is_interpreter()
            && self.is_old
            && !only_moves_signs
            && format.is_nan(result.bits).is_all_ones()
        {
            result = Lane { poison: result.poison, ..Lane::undef(self.graph, to.width()) };
        }
        if flags.is_empty()
            && let Some(undef) = undef_bits(name, operands, to.width())
        {
            return Some(Lane {
                undef,
                ..result.poison_if(self.graph.any(operands.iter().map(|it| it.poison)))
            });
        }
        let can_be_poison = !flags.is_empty()
            || !computed.is_poison.is_zero()
            || name.contains("sh")
            || name.starts_with("fpto");
        let result = self.derived(result, operands, can_be_poison);
        Some(self.with_unknown_flags(result, flags.inexact()))
    }

    /// Applies the fast-math flags of a `select`, a PHI or a call to a lane of its result.
    pub fn with_flags(
        &mut self,
        lane: Lane<'g>,
        ty: ScalarType,
        flags: InstructionFlags,
    ) -> Lane<'g> {
        match ty {
            _ if flags.is_empty() => lane,
            ScalarType::Float(_) => self
                .with_unknown_flags(lane.poison_if(flags.rejects(ty, lane.bits)), flags.inexact()),
            _ => self.with_unknown_flags(lane, flags),
        }
    }

    /// A flag that is not modelled marks the result as poison under an unknown condition. So the new
    /// function may drop the flag, and not gain it.
    fn with_unknown_flags(&mut self, mut lane: Lane<'g>, flags: InstructionFlags) -> Lane<'g> {
        for flag in flags.names() {
            let digest = self.digest(flag, &[Lane::of(lane.bits)]);
            lane = lane.poison_if(self.environment.unknown_condition("flag", &[digest]));
        }
        lane
    }

    /// A term that is equal for equal operations on equal operands, and of which nothing else is known.
    pub fn digest(&mut self, signature: &str, operands: &[Lane<'g>]) -> Bits<'g> {
        let parts = operands.iter().flat_map(|lane| [lane.bits, lane.undef, lane.object]);
        let Some(inputs) = &self.environment.inputs else {
            return self.graph.unknown(signature, 64, &parts.collect::<Vec<_>>());
        };
        let defined =
            operands.iter().map(|it| it.bits.value().filter(|_| it.is_undefined().is_zero()));
        let digest = inputs.borrow().hash((signature, defined.collect::<Vec<_>>()));
        self.guesses.insert(digest);
        self.graph.number(64, digest)
    }

    /// The lanes that the operation with this digest gives.
    pub fn results_of(&mut self, digest: Bits<'g>, types: &[ScalarType]) -> Vec<Lane<'g>> {
        let lane = |(index, &ty)| {
            let lane = self.input(
                &format!("guess {index}"),
                &[digest],
                ty,
                ObjectOwners::CallerOrFunction,
            );
            Lane { poison: self.graph.truth(false), ..lane }
        };
        types.iter().enumerate().map(lane).collect()
    }

    /// A pure operation that is not modelled. Any of its operands may pass its poison on to any lane.
    pub fn unknown_operation(
        &mut self,
        instruction: &LoweredInstruction,
        operands: &[Lane<'g>],
    ) -> (Bits<'g>, Vec<Lane<'g>>) {
        // To a proof `undef` is 0 with a weaker kind of poison, so that it is seen to become either.
        let picked = |&lane: &Lane<'g>| {
            if self.is_interpreter() { lane } else { Lane { undef: lane.bits.like(0), ..lane } }
        };
        let picked: Vec<_> = operands.iter().map(picked).collect();
        let (digest, graph) = (self.digest(&instruction.signature, &picked), self.graph);
        let mut lanes = self.results_of(digest, &instruction.ty.lanes);
        for (index, (lane, &ty)) in lanes.iter_mut().zip(&instruction.ty.lanes).enumerate() {
            let unknown = |source: usize| {
                let place = graph.number(64, (source << 16 | index) as u64);
                self.environment.unknown_condition("gives poison", &[digest, place])
            };
            let undefined =
                operands.iter().enumerate().filter(|(_, it)| !it.is_undefined().is_zero());
            let passed_on = undefined.flat_map(|(at, it)| {
                [it.poison & unknown(2 * at + 1), it.is_undefined() & unknown(2 * at + 2)]
            });
            *lane = match self.is_interpreter() {
                true if self.is_old => self.derived(*lane, operands, true),
                true => *lane,
                false => lane.poison_if(graph.any(passed_on) | unknown(0)),
            };
            *lane = self.with_flags(*lane, ty, instruction.flags);
        }
        (digest, lanes)
    }
}

/// Which bits of the result are `undef`, for the operations that treat each bit by itself.
fn undef_bits<'g>(name: &str, operands: &[Lane<'g>], width: u32) -> Option<Bits<'g>> {
    if operands.iter().all(|operand| operand.undef.is_zero()) {
        return None;
    }
    let is_whole = |lane: Lane| lane.undef.is_all_ones();
    Some(match (name, operands) {
        ("trunc" | "zext", [a]) => a.undef.zero_resize(width),
        ("fneg", [a]) => a.undef,
        ("xor", [a, b]) => a.undef | b.undef,
        ("add" | "sub", &[a, b]) if is_whole(a) || is_whole(b) => a.undef | b.undef,
        ("and", [a, b]) => (a.undef | b.undef) & (a.undef | a.bits) & (b.undef | b.bits),
        ("or", [a, b]) => (a.undef | b.undef) & (a.undef | !a.bits) & (b.undef | !b.bits),
        ("shl", [a, b]) if b.undef.is_zero() => a.undef.binary(Operator::Shl, b.bits),
        ("lshr", [a, b]) if b.undef.is_zero() => a.undef.binary(Operator::LShr, b.bits),
        _ => return None,
    })
}
