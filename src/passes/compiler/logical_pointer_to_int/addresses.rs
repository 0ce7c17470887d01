//! Traces a pointer to an object and an offset, and writes the arithmetic for that offset.

use super::AddressModel;
use super::graph::DirectedGraph;
use super::program::CallFacts;
use crate::ir::{
    Block, Function, Instruction, Integer, Opcode, Operation, Parameter, Symbol, SymbolKind, Type,
    Typed, Value, integer_width,
};
use crate::text;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum MemoryObject {
    Null,
    /// The global variable that is defined at this offset of the file.
    Global(usize),
    /// An `alloca` or a parameter of the function with this index.
    Alloca(usize, Instruction),
    Parameter(usize, Parameter),
}

/// An object, with what limits the use of an invented address for it.
#[derive(Clone, Copy)]
pub(super) struct BaseObject {
    pub object: MemoryObject,
    pub size: Option<u64>,
    pub may_be_null: bool,
    /// The host may pass a pointer into another object here.
    pub may_alias: bool,
    pub is_noalias: bool,
}

/// A pointer as an object and an offset into it.
#[derive(Clone, Copy)]
pub(super) struct TracedPointer {
    pub base: BaseObject,
    /// The constant part of the offset, modulo 2^64.
    pub offset: u64,
    /// The last GEP on the way that has a variable index.
    pub variable: Option<Instruction>,
}

/// Traces the pointers of one function. It remembers each answer, so all of them take linear time.
pub(super) struct PointerTracer<'a> {
    index: usize,
    call_facts: CallFacts,
    target: AddressModel,
    /// The blocks that may run more than once.
    repeating: FxHashSet<Block>,
    addresses: FxHashMap<Value<'a>, Option<TracedPointer>>,
    /// The variable part of the offset of each GEP, once it has been written.
    sums: FxHashMap<Instruction, Value<'a>>,
}

fn variable<'a>(function: &Function<'a>, value: Value<'a>) -> Option<&'a Symbol<'a>> {
    function.module().symbol(value.constant()?).filter(|it| it.kind == SymbolKind::Variable)
}

impl<'a> PointerTracer<'a> {
    pub fn new(
        function: &Function<'a>,
        index: usize,
        call_facts: CallFacts,
        target: AddressModel,
    ) -> Self {
        let blocks: Vec<_> = function.blocks().collect();
        let places: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let graph = DirectedGraph(
            blocks
                .iter()
                .map(|&it| function.successors(it).map(|next| places[&next]).collect())
                .collect(),
        );
        let repeating = blocks
            .into_iter()
            .zip(graph.cyclic())
            .filter_map(|(block, repeats)| repeats.then_some(block))
            .collect();
        Self {
            index,
            call_facts,
            target,
            repeating,
            addresses: FxHashMap::default(),
            sums: FxHashMap::default(),
        }
    }

    /// The object that `value` names, whether or not it can have an address.
    fn object(&self, function: &Function<'a>, value: Value<'a>) -> Option<MemoryObject> {
        match value {
            Value::Constant(b"null" | b"zeroinitializer") => Some(MemoryObject::Null),
            Value::Constant(_) => Some(MemoryObject::Global(variable(function, value)?.span.start)),
            Value::Parameter(parameter) if self.call_facts.is_entry_point => {
                Some(MemoryObject::Parameter(self.index, parameter))
            }
            _ => {
                Some(MemoryObject::Alloca(self.index, function.defined_by(value, Opcode::Alloca)?))
            }
        }
    }

    fn base(&self, function: &Function<'a>, (ty, value): Typed<'a>) -> Option<BaseObject> {
        let module = function.module();
        let is_cast_null = self.target.is_spir
            && function.operation(value).is_some_and(|it| {
                it.opcode == Opcode::AddrSpaceCast && it.operands[0].1 == Value::Constant(b"null")
            });
        let object = if is_cast_null { MemoryObject::Null } else { self.object(function, value)? };
        let Type::Pointer(space) = module.read_type(ty) else { return None };
        let mut base = BaseObject {
            object,
            size: None,
            may_be_null: false,
            may_alias: false,
            is_noalias: false,
        };
        match object {
            MemoryObject::Null => return Some(base),
            MemoryObject::Global(_) => {
                let variable = variable(function, value)?;
                base.size = module.layout(variable.ty).map(|layout| layout.size);
                base.may_be_null = variable.attributes.has("extern_weak");
            }
            // An `alloca` that may run again makes many objects, so one address cannot serve.
            MemoryObject::Alloca(_, alloca)
                if self.call_facts.is_recursive
                    || self.repeating.contains(&function.block_of(alloca)) =>
            {
                return None;
            }
            MemoryObject::Alloca(_, alloca) => {
                let count = Integer::read(function.typed_operand(alloca, 0))
                    .map_or(1, |it| it.unsigned.try_into().unwrap_or(u64::MAX));
                base.size = module
                    .layout(function.written_type(alloca))
                    .map(|it| it.size.saturating_mul(count));
            }
            MemoryObject::Parameter(_, parameter) => {
                let attributes = function.symbol()?.parameters.get(parameter.index())?;
                base.may_alias = !matches!(space, 0 | 3) && !self.target.has_distinct_parameters;
                base.may_be_null =
                    base.may_alias && !attributes.has_any(&["nonnull", "dereferenceable"]);
                base.is_noalias = attributes.has("noalias");
            }
        }
        self.target.covers(space).then_some(base)
    }

    /// Where a scalar pointer points, if only GEPs and `bitcast`s lie between it and an object.
    pub fn trace(&mut self, function: &Function<'a>, pointer: Typed<'a>) -> Option<TracedPointer> {
        let (mut path, mut current) = (Vec::new(), pointer);
        while !self.addresses.contains_key(&current.1) {
            // Set before going on, which also ends a cycle in dead code.
            let base = self.base(function, current);
            self.addresses.insert(
                current.1,
                base.map(|base| TracedPointer { base, offset: 0, variable: None }),
            );
            let step = function.operation(current.1).and_then(|operation| {
                let offset = match operation.opcode {
                    Opcode::BitCast => Default::default(),
                    Opcode::GetElementPtr => function.module().offset(&operation)?,
                    _ => return None,
                };
                let variable =
                    if offset.scaled.is_empty() { None } else { Some(current.1.instruction()?) };
                Some((operation.operands[0], offset.constant, variable))
            });
            let Some((source, offset, variable)) = step else { break };
            path.push((std::mem::replace(&mut current, source).1, offset, variable));
        }
        let mut address = self.addresses[&current.1];
        for (value, offset, variable) in path.into_iter().rev() {
            address = address.map(|it| TracedPointer {
                offset: it.offset.wrapping_add(offset),
                variable: variable.or(it.variable),
                ..it
            });
            self.addresses.insert(value, address);
        }
        address.filter(|_| matches!(function.module().read_type(pointer.0), Type::Pointer(_)))
    }

    /// The index of the first of `pointers` that may point into an object for which `is_numbered`
    /// is true. A pointer that cannot be traced may point anywhere.
    pub fn find_mixed(
        &self,
        function: &Function<'a>,
        pointers: &[Typed<'a>],
        is_numbered: impl Fn(MemoryObject) -> bool,
    ) -> Option<usize> {
        let module = function.module();
        let mut seen = FxHashSet::default();
        pointers.iter().position(|&pointer| {
            let mut waiting = vec![pointer];
            while let Some((ty, value)) = waiting.pop() {
                if !seen.insert(value) {
                    continue;
                }
                let is_mixed = match (self.object(function, value), function.operation(value)) {
                    (Some(object), _) => is_numbered(object),
                    (
                        _,
                        Some(Operation {
                            opcode:
                                Opcode::Phi
                                | Opcode::Select
                                | Opcode::GetElementPtr
                                | Opcode::BitCast
                                | Opcode::AddrSpaceCast
                                | Opcode::Freeze,
                            operands,
                            ..
                        }),
                    ) => {
                        waiting.extend(
                            operands
                                .into_iter()
                                .filter(|it| super::pointer_space(module, it.0).is_some()),
                        );
                        false
                    }
                    _ if value.is_undefined() => false,
                    _ if value
                        .constant()
                        .and_then(|it| module.symbol(it))
                        .is_some_and(|it| it.kind == SymbolKind::Function) =>
                    {
                        false
                    }
                    // A generic pointer may point into any space.
                    _ => super::pointer_space(module, ty)
                        .is_none_or(|space| space == 4 || self.target.covers(space)),
                };
                if is_mixed {
                    return true;
                }
            }
            false
        })
    }

    /// The sum of the variable offsets up to `gep`. Each GEP's share is written once, just before it.
    pub fn variable_offset(&mut self, function: &mut Function<'a>, gep: Instruction) -> Value<'a> {
        let (mut chain, mut next) = (Vec::new(), Some(gep));
        while let Some(link) = next.filter(|link| !self.sums.contains_key(link)) {
            chain.push(link);
            next = self
                .trace(function, function.typed_operand(link, 0))
                .and_then(|address| address.variable);
        }
        let mut sum = next.map(|link| self.sums[&link]);
        for link in chain.into_iter().rev() {
            let offset = function.operation(link).and_then(|it| function.module().offset(&it));
            for (index, stride) in offset.into_iter().flat_map(|offset| offset.scaled) {
                let term = self.scale(function, link, index, stride);
                sum = Some(sum.map_or(term, |sum| {
                    add(function, link, text!["add i", self.target.width, " ", sum, ", ", term])
                }));
            }
            self.sums.insert(link, sum.unwrap_or(Value::Constant(b"0")));
        }
        self.sums[&gep]
    }

    fn scale(
        &self,
        function: &mut Function<'a>,
        gep: Instruction,
        (ty, mut index): Typed<'a>,
        stride: u64,
    ) -> Value<'a> {
        let width = self.target.width;
        if let Some(own) = integer_width(ty).filter(|&own| own != width) {
            index = add(
                function,
                gep,
                text![if own < width { "sext " } else { "trunc " }, ty, " ", index, " to i", width],
            );
        }
        match Integer::new(width, stride.into()) {
            Integer { unsigned: 1, .. } => index,
            stride if stride.unsigned.is_power_of_two() => {
                add(function, gep, text!["shl i", width, " ", index, ", ", stride.unsigned.ilog2()])
            }
            stride => add(function, gep, text!["mul i", width, " ", index, ", ", stride.spelled()]),
        }
    }
}

fn add<'a>(function: &mut Function<'a>, gep: Instruction, text: Vec<u8>) -> Value<'a> {
    function
        .insert_before(
            gep,
            function.name_like(gep, "offset"),
            text![text, function.location_suffix(gep)],
        )
        .into()
}
