//! Instructions and constant expressions, but for calls.

use super::{Lowered, Lowering, text};
use crate::behaviour::form::{
    InstructionKind, LoweredInstruction, OperandSource, StackObject, TypedOperand,
};
use crate::ir::{Function, Instruction, Integer, Opcode, Operation, Type, Value};
use crate::semantics::{InstructionFlags, ScalarType};
use crate::syntax::vocabulary::is_predicate;
use crate::text;

/// An instruction or a constant expression as it is written.
pub(super) struct WrittenOperation<'a> {
    pub operation: Operation<'a>,
    /// Its opcode, flags and predicate.
    pub words: Vec<&'a [u8]>,
    /// The indices of an `extractvalue` or an `insertvalue`.
    pub indices: Vec<usize>,
}

impl<'a> WrittenOperation<'a> {
    pub fn of(function: &Function<'a>, instruction: Instruction) -> Self {
        Self {
            operation: function.operation(instruction).expect("an instruction is an operation"),
            words: function.keywords(instruction).collect(),
            indices: function.aggregate_indices(instruction),
        }
    }
}

impl<'a> Lowering<'a> {
    /// The type of an instruction's result. Empty if that cannot be told.
    pub(super) fn result_type(
        &self,
        function: &Function<'a>,
        instruction: Instruction,
    ) -> &'a [u8] {
        let module = self.module;
        let operand = |index| function.typed_operand(instruction, index).0;
        let element = |ty| module.read_type(ty).element(0);
        let shaped_like = |shape, lane: &'a [u8]| match module.read_type(shape) {
            Type::Vector(length, _) => Some(module.keep(&text!["<", length, " x ", lane, ">"])),
            Type::ScalableVector(length, _) => {
                Some(module.keep(&text!["<vscale x ", length, " x ", lane, ">"]))
            }
            _ => None,
        };
        let ty = match function.opcode(instruction) {
            Opcode::ICmp | Opcode::FCmp => shaped_like(operand(0), b"i1").or(Some(b"i1")),
            Opcode::GetElementPtr if element(operand(0)).is_none() => (function
                .operands(instruction))
            .find_map(|index| shaped_like(function.operand_type(index), operand(0)))
            .or(Some(operand(0))),
            Opcode::GetElementPtr => Some(operand(0)),
            Opcode::ExtractElement => element(operand(0)),
            Opcode::ShuffleVector => element(operand(0)).and_then(|it| shaped_like(operand(2), it)),
            Opcode::ExtractValue => (function.aggregate_indices(instruction).into_iter())
                .try_fold(operand(0), |ty, index| module.read_type(ty).element(index)),
            Opcode::AtomicRmw => Some(operand(1)),
            Opcode::CmpXchg => Some(module.keep(&text!["{ ", operand(1), ", i1 }"])),
            Opcode::Alloca => {
                let space = function.alloca_address_space(instruction);
                Some(module.keep(&text!["ptr addrspace(", space, ")"]))
            }
            _ if function.name_of(instruction).is_none() => Some(&b"void"[..]),
            _ => function.type_of(instruction),
        };
        ty.unwrap_or_default()
    }

    pub(super) fn new_instruction(
        &mut self,
        kind: InstructionKind,
        name: &str,
        operands: Vec<TypedOperand>,
        ty: &'a [u8],
    ) -> LoweredInstruction {
        let (ty, types) = (self.flat_type(ty), operands.iter().map(|it| it.ty.name.as_str()));
        let signature = format!("{} {name}({})", ty.name, types.collect::<Vec<_>>().join(", "));
        let (flags, rules, promises) = Default::default();
        let name = name.to_owned();
        LoweredInstruction {
            kind,
            name,
            signature,
            flags,
            operands,
            ty,
            rules,
            promises,
            register: 0,
        }
    }

    fn operands(&mut self, operation: &Operation<'a>) -> Lowered<Vec<TypedOperand>> {
        let values = operation.operands.iter().filter(|it| it.1.block().is_none());
        // The pad that a funclet names stands without its type.
        let typed =
            |&(ty, value): &(&'a [u8], _)| (if ty.is_empty() { &b"token"[..] } else { ty }, value);
        values.map(|operand| self.operand(typed(operand))).collect()
    }

    /// Any instruction but a PHI, a branch or a call. `ty` is that of its result.
    pub(super) fn instruction(
        &mut self,
        function: &Function<'a>,
        instruction: Instruction,
        ty: &'a [u8],
        is_in_loop: bool,
    ) -> Lowered<LoweredInstruction> {
        let written = WrittenOperation::of(function, instruction);
        if let Some(lowered) = self.computation(&written, ty)? {
            return Ok(lowered);
        }
        let (operation, name) = (&written.operation, text(written.words[0]));
        let operands = self.operands(operation)?;
        let moved =
            operation.operands.first().filter(|_| name == "store").map_or(operation.ty, |it| it.0);
        let implied = || self.module.layout(moved).map_or(1, |layout| layout.alignment);
        let alignment = function.alignment(instruction).unwrap_or_else(implied);
        let kind = match operation.opcode {
            Opcode::Ret => Some(InstructionKind::Return),
            Opcode::Unreachable => Some(InstructionKind::Unreachable),
            Opcode::Alloca if !is_in_loop => self.stack_object(operation, ty, alignment),
            Opcode::Load | Opcode::Store => {
                let pointer = operands.get(usize::from(name == "store")).map(|it| &it.ty.lanes[..]);
                let is_effect =
                    written.words.iter().any(|it| matches!(*it, b"volatile" | b"atomic"));
                let is_small = self.flat_type(moved).size.is_some_and(|size| size <= 1 << 16);
                let is_modelled = is_small && matches!(pointer, Some([ScalarType::Pointer { .. }]));
                is_modelled.then_some(InstructionKind::Access { alignment, is_effect })
            }
            _ => None,
        };
        let kind =
            kind.unwrap_or_else(|| InstructionKind::Call(super::calls::unknown_effect(&name)));
        let mut lowered = self.new_instruction(kind, &name, operands, ty);
        if let InstructionKind::Access { .. } = lowered.kind {
            self.assume(&format!("align {alignment}"), &format!("`{name}`"), "");
        }
        if let InstructionKind::Call(_) | InstructionKind::Access { is_effect: true, .. } =
            lowered.kind
        {
            let whole = self.module.keep(&function.text_without_operands(instruction));
            lowered.signature = self.portable_text(whole);
        }
        Ok(lowered)
    }

    fn stack_object(
        &mut self,
        alloca: &Operation<'a>,
        ty: &'a [u8],
        alignment: u64,
    ) -> Option<InstructionKind> {
        let count =
            alloca.operands.first().map_or(Some(1), |&it| Some(Integer::read(it)?.unsigned))?;
        let size = self.stride(alloca.ty)?.checked_mul(count.try_into().ok()?)?;
        let [ScalarType::Pointer { width, .. }] = self.flat_type(ty).lanes[..] else { return None };
        if size >> (width - 1) > 0 {
            return None;
        }
        self.stack.push(StackObject { size, alignment, has_lifetime: false, shared_rank: None });
        Some(InstructionKind::Allocate(self.stack.len() - 1))
    }

    /// An operation that touches no memory and changes no flow. None for any other.
    pub(super) fn computation(
        &mut self,
        written: &WrittenOperation<'a>,
        ty: &'a [u8],
    ) -> Lowered<Option<LoweredInstruction>> {
        use Opcode::*;
        let opcode = written.operation.opcode;
        if !(FNeg..=InsertValue).contains(&opcode)
            && !matches!(opcode, GetElementPtr | Select | Freeze)
        {
            return Ok(None);
        }
        let mut name = text(written.words[0]);
        let mut flags = InstructionFlags::of(&written.words);
        if matches!(opcode, ICmp | FCmp) {
            let predicate = written
                .words
                .iter()
                .find(|it| is_predicate(it) || matches!(**it, b"true" | b"false"));
            name = format!(
                "{name} {}",
                text(predicate.ok_or_else(|| self.invalid("a comparison has no predicate"))?)
            );
        }
        let mut operands = self.operands(&written.operation)?;
        // Releases write the index of a lane in different types.
        if let (ExtractElement | InsertElement, Some(index)) = (opcode, operands.last_mut())
            && matches!(&index.source, OperandSource::Literal(value) if value.bits() <= 64)
        {
            index.ty = self.flat_type(b"i64");
        }
        let result = self.flat_type(ty);
        let is_opaque = result.is_opaque() || operands.iter().any(|it| it.ty.is_opaque());
        let kind = match opcode {
            GetElementPtr if !is_opaque => {
                self.offset(&written.operation, &mut operands, &mut flags)
            }
            ShuffleVector if !is_opaque => shuffled_lanes(&operands).map(InstructionKind::Pick),
            ExtractValue | InsertValue if !written.indices.is_empty() => {
                self.member_lanes(written, &operands).map(InstructionKind::Pick)
            }
            _ => None,
        };
        let mut lowered =
            self.new_instruction(kind.unwrap_or(InstructionKind::Computation), &name, operands, ty);
        if lowered.kind == InstructionKind::Computation {
            if opcode == GetElementPtr {
                let stepped = self.flat_type(written.operation.ty).name.clone();
                lowered.signature +=
                    &format!(" over {stepped} of {:?}", self.stride(written.operation.ty));
            }
            lowered.signature.extend(written.indices.iter().map(|index| format!(", {index}")));
        }
        let is_select_of_values =
            opcode == Select && lowered.operands.first().is_some_and(|it| !it.ty.is_opaque());
        if (!is_opaque || is_select_of_values) && !is_well_typed(opcode, &lowered) {
            return Err(self.invalid(format!("the types do not suit `{name}`")));
        }
        if written.words.contains(&&b"inrange"[..]) {
            self.assume("inrange", "`getelementptr`", "");
            lowered.promises.push("inrange".to_owned());
        }
        self.set_flags(&mut lowered, flags);
        Ok(Some(lowered))
    }

    pub(super) fn set_flags(&mut self, lowered: &mut LoweredInstruction, flags: InstructionFlags) {
        lowered.flags = flags;
        let place = format!("`{}`", lowered.name.split(' ').next().unwrap_or_default());
        for flag in flags.names() {
            self.assume(flag, &place, "");
        }
    }

    /// Makes each index of a GEP a multiple of a stride. A field's index becomes its offset.
    fn offset(
        &mut self,
        gep: &Operation<'a>,
        operands: &mut Vec<TypedOperand>,
        flags: &mut InstructionFlags,
    ) -> Option<InstructionKind> {
        let (mut ty, mut strides, mut indices) =
            (gep.ty, Vec::new(), vec![operands.first()?.clone()]);
        let mut only_advances = true;
        for (position, &index) in gep.operands.iter().enumerate().skip(1) {
            let is_zero = index.1 == Value::Constant(b"zeroinitializer");
            let literal =
                if is_zero { Some(0) } else { Integer::read_splat(index).map(Integer::signed) };
            only_advances &= literal.is_some_and(|literal| (0..1 << 15).contains(&literal));
            if position > 1 {
                let outer = self.read_type(ty);
                let field = matches!(outer, Type::Struct(..)).then_some(literal);
                let member = field.map_or(Some(0), |field| field?.try_into().ok())?;
                let outer_type = std::mem::replace(&mut ty, outer.element(member)?);
                if field.is_some() {
                    let offset = *self.module.layout(outer_type)?.offsets.get(member)?;
                    if offset > 0 {
                        indices.push(self.literal(b"i64", offset));
                        strides.push(1);
                    }
                    continue;
                }
                // Releases disagree on the distance between lanes that have padding.
                let is_padded = self.module.layout(ty).is_none_or(|it| it.bits != 8 * it.size);
                if is_padded && !matches!(outer, Type::Array(..)) {
                    return None;
                }
            }
            if literal != Some(0) {
                strides.push(self.stride(ty)?);
                indices.push(operands[position].clone());
            }
        }
        // A step forward inside an object cannot wrap, so `nuw` adds nothing to `inbounds`.
        if flags.has("inbounds") && only_advances {
            *flags = InstructionFlags::of(["inbounds"]);
        }
        *operands = indices;
        Some(InstructionKind::Offset(strides))
    }

    /// The lanes that an `extractvalue` or an `insertvalue` gives.
    fn member_lanes(
        &mut self,
        written: &WrittenOperation<'a>,
        operands: &[TypedOperand],
    ) -> Option<Vec<Option<usize>>> {
        let (mut ty, mut first) = (written.operation.operands.first()?.0, 0);
        for &index in &written.indices {
            let outer = self.read_type(ty);
            let count = match &outer {
                Type::Array(length, _) => usize::try_from(*length).ok().filter(|&it| it <= 1024)?,
                Type::Struct(fields, _) => fields.len(),
                _ => return None,
            };
            let sizes: Vec<_> = (0..count)
                .filter_map(|it| Some(self.flat_type(outer.element(it)?).lanes.len()))
                .collect();
            if index >= count || sizes.iter().sum::<usize>() != self.flat_type(ty).lanes.len() {
                return None;
            }
            first += sizes[..index].iter().sum::<usize>();
            ty = outer.element(index)?;
        }
        let (member, whole) =
            (first..first + self.flat_type(ty).lanes.len(), operands[0].ty.lanes.len());
        let inserted = |lane| if member.contains(&lane) { whole + lane - first } else { lane };
        match operands {
            [_] => Some(member.map(Some).collect()),
            [_, new] if new.ty == self.flat_type(ty) => {
                Some((0..whole).map(inserted).map(Some).collect())
            }
            _ => None,
        }
    }
}

fn shuffled_lanes(operands: &[TypedOperand]) -> Option<Vec<Option<usize>>> {
    let [first, _, mask] = operands else { return None };
    let lane = |source: &OperandSource| match source {
        OperandSource::Literal(index) => {
            usize::try_from(index).ok().filter(|&it| it < 2 * first.ty.lanes.len()).map(Some)
        }
        OperandSource::Undef | OperandSource::Poison => Some(None),
        _ => None,
    };
    let lanes = 0..mask.ty.lanes.len();
    match &mask.source {
        OperandSource::Elements(all) => lanes.map(|at| lane(&all[at % all.len()].source)).collect(),
        whole => lanes.map(|_| lane(whole)).collect(),
    }
}

/// Whether the lanes fit together, which the executor relies on.
fn is_well_typed(opcode: Opcode, lowered: &LoweredInstruction) -> bool {
    let result = &lowered.ty.lanes[..];
    let operands: Vec<_> = lowered.operands.iter().map(|it| &it.ty.lanes[..]).collect();
    let bits = |lanes: &[ScalarType]| lanes.iter().map(|lane| lane.width()).sum::<u32>();
    let spreads = |lanes: &[ScalarType]| lanes.len() == 1 || lanes.len() == result.len();
    let are_pointers = |lanes: &[ScalarType]| lanes.iter().all(|lane| lane.is_pointer());
    match (opcode, &operands[..]) {
        (Opcode::ExtractValue | Opcode::InsertValue | Opcode::Freeze, _) => true,
        (Opcode::Select, &[condition, yes, no]) => {
            yes == result
                && no == result
                && spreads(condition)
                && bits(condition) as usize == condition.len()
        }
        _ if result.is_empty() || operands.iter().any(|lanes| lanes.is_empty()) => false,
        (Opcode::BitCast, &[source]) => bits(source) == bits(result),
        (Opcode::ExtractElement, &[vector, [_]]) => result == &vector[..1],
        (Opcode::InsertElement, &[vector, lane, [_]]) => result == vector && lane == &vector[..1],
        (Opcode::ShuffleVector, &[first, second, _]) => first == second && first[0] == result[0],
        (Opcode::GetElementPtr, [base, ..]) => {
            are_pointers(base) && base[0] == result[0] && operands.iter().all(|it| spreads(it))
        }
        (Opcode::BitCast | Opcode::Select, _) => false,
        (_, [first, ..]) if opcode < Opcode::ExtractElement => {
            first.len() == result.len() && operands.iter().all(|lanes| lanes == first)
        }
        _ => false,
    }
}
