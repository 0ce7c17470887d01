//! Decides which casts and comparisons become arithmetic, numbers their objects, and rewrites them.

use super::addresses::{BaseObject, MemoryObject, PointerTracer, TracedPointer};
use super::program::CallFacts;
use super::{AddressModel, FileRefusal, LeftAsIs, pointer_space};
use crate::ir::{
    Constant, Function, Instruction, Integer, Opcode, Operation, Typed, Value, integer_width,
};
use crate::passes::compiler::expand::expand;
use crate::text;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// The invented address of each object.
pub(super) struct InventedAddresses {
    target: AddressModel,
    addresses: FxHashMap<MemoryObject, u64>,
}

impl InventedAddresses {
    pub fn new(target: AddressModel) -> Self {
        Self { target, addresses: FxHashMap::default() }
    }

    pub fn has(&self, object: MemoryObject) -> bool {
        self.addresses.contains_key(&object)
    }

    /// Gives an object the next address, unless it has one. `offset` is where it is needed.
    fn assign(&mut self, base: BaseObject, offset: usize) -> Result<(), FileRefusal> {
        let (first, step) =
            if self.target.width == 64 { (1u128 << 60, 1u128 << 44) } else { (1 << 28, 1 << 28) };
        let address = first + step * self.addresses.len() as u128;
        if base.object == MemoryObject::Null || self.has(base.object) {
            return Ok(());
        } else if address >> self.target.width != 0 {
            return Err(FileRefusal::new(
                offset,
                format!(
                    "{} bits have addresses for only {} objects",
                    self.target.width,
                    self.addresses.len()
                ),
            ));
        } else if base.size.is_some_and(|size| u128::from(size) >= step) {
            return Err(FileRefusal::new(
                offset,
                format!("this object does not fit in the {step} bytes between two addresses"),
            ));
        }
        self.addresses.insert(base.object, address as u64);
        Ok(())
    }

    fn constant(&self, address: TracedPointer) -> Integer {
        let base = self.addresses.get(&address.base.object).copied().unwrap_or(0);
        Integer::new(self.target.width, base.wrapping_add(address.offset).into())
    }
}

/// What is to be done in one function.
pub(super) struct FunctionRewrite<'a> {
    tracer: PointerTracer<'a>,
    casts: Vec<(Instruction, TracedPointer)>,
    comparisons: Vec<(Instruction, [TracedPointer; 2])>,
    /// The pointers whose real addresses still become integers, each with where that happens.
    real: Vec<(Typed<'a>, usize)>,
}

pub(super) fn is_cast(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::PtrToInt | Opcode::PtrToAddr)
}

impl<'a> FunctionRewrite<'a> {
    /// Also makes instructions of the constant casts that can be replaced.
    pub fn new(
        function: &mut Function<'a>,
        index: usize,
        call_facts: CallFacts,
        target: AddressModel,
        skipped: &mut Vec<LeftAsIs>,
    ) -> Self {
        let mut tracer = PointerTracer::new(function, index, call_facts, target);
        let mut replaceable = FxHashSet::default();
        for_each_constant_cast(function, |pointer, _| {
            if tracer.trace(function, pointer).is_some_and(|it| !is_plain_number(it)) {
                replaceable.insert(pointer.1);
            }
        });
        expand(function, &|it| is_cast(it.opcode) && replaceable.contains(&it.operands[0].1));

        let mut plan =
            Self { tracer, casts: Vec::new(), comparisons: Vec::new(), real: Vec::new() };
        let mut skipped_here = Vec::new();
        for instruction in function.instructions() {
            let (opcode, pointer) =
                (function.opcode(instruction), function.typed_operand(instruction, 0));
            let space = (is_cast(opcode) || opcode == Opcode::ICmp)
                .then(|| pointer_space(function.module(), pointer.0));
            let Some(space) = space.flatten() else { continue };
            let outcome = match opcode {
                Opcode::ICmp if target.covers(space) => plan.add_comparison(function, instruction),
                Opcode::ICmp => Ok(()),
                _ => plan.add_cast(function, instruction),
            };
            let offset = function.span(instruction).start;
            skipped_here.extend(
                outcome
                    .err()
                    .filter(|_| target.covers(space))
                    .map(|it| LeftAsIs::pointer(offset, it)),
            );
        }
        for_each_constant_cast(function, |pointer, user| {
            if !plan.tracer.trace(function, pointer).is_some_and(is_plain_number) {
                plan.real.push((pointer, function.span(user).start));
                let is_covered =
                    pointer_space(function.module(), pointer.0).is_some_and(|it| target.covers(it));
                skipped_here.extend(is_covered.then(|| {
                    LeftAsIs::pointer(
                        function.span(user).start,
                        "a constant cast here cannot be replaced",
                    )
                }));
            }
        });
        if call_facts.may_run {
            skipped.append(&mut skipped_here);
        } else {
            plan.real.clear();
        }
        plan
    }

    fn add_cast(&mut self, function: &Function<'a>, cast: Instruction) -> Result<(), &'static str> {
        let pointer = function.typed_operand(cast, 0);
        match self.tracer.trace(function, pointer) {
            Some(address) => self.casts.push((cast, address)),
            None => {
                self.real.push((pointer, function.span(cast).start));
                return Err("this pointer cannot be traced to one object");
            }
        }
        Ok(())
    }

    fn add_comparison(
        &mut self,
        function: &Function<'a>,
        comparison: Instruction,
    ) -> Result<(), &'static str> {
        let sides = [0, 1]
            .map(|side| self.tracer.trace(function, function.typed_operand(comparison, side)));
        let [Some(left), Some(right)] = sides else {
            return Err("a side of this comparison cannot be traced to one object");
        };
        let (a, b) = (left.base, right.base);
        if a.object != b.object {
            let has_null = a.object == MemoryObject::Null || b.object == MemoryObject::Null;
            if has_null && (a.may_be_null || b.may_be_null)
                || a.may_be_null && b.may_be_null && !a.may_alias && !b.may_alias
            {
                return Err("this pointer may be null");
            } else if !has_null && (a.may_alias || b.may_alias) && !a.is_noalias && !b.is_noalias {
                return Err("the host may bind a parameter to the object that it is compared with");
            }
        }
        self.comparisons.push((comparison, [left, right]));
        Ok(())
    }

    pub fn number_casts(
        &self,
        function: &Function,
        invented: &mut InventedAddresses,
    ) -> Result<(), FileRefusal> {
        self.casts.iter().try_for_each(|&(cast, address)| {
            invented.assign(address.base, function.span(cast).start)
        })
    }

    pub fn number_comparisons(
        &self,
        function: &Function,
        invented: &mut InventedAddresses,
    ) -> Result<(), FileRefusal> {
        let mut sides = self
            .comparisons
            .iter()
            .flat_map(|&(comparison, sides)| sides.map(|side| (comparison, side)));
        sides.try_for_each(|(comparison, address)| {
            invented.assign(address.base, function.span(comparison).start)
        })
    }

    /// Refuses if the program could see both the real and the invented address of one object.
    pub fn check_unmixed(
        &self,
        function: &Function<'a>,
        invented: &InventedAddresses,
    ) -> Result<(), FileRefusal> {
        let pointers: Vec<_> = self.real.iter().map(|&(pointer, _)| pointer).collect();
        let mixed = self.tracer.find_mixed(function, &pointers, |object| invented.has(object));
        mixed
            .filter(|_| !invented.addresses.is_empty())
            .map_or(Ok(()), |at| Err(FileRefusal::mixed(self.real[at].1)))
    }

    pub fn apply(mut self, function: &mut Function<'a>, invented: &InventedAddresses) {
        let width = invented.target.width;
        for (cast, address) in std::mem::take(&mut self.casts) {
            let (ty, location) = (function.written_type(cast), function.location_suffix(cast));
            let result = integer_width(ty).unwrap_or(width);
            match address.variable {
                None => {
                    // An address is never negative, so a wider result is its plain digits.
                    let value = invented.constant(address).unsigned;
                    let value = if result <= width {
                        Integer::new(result, value).spelled()
                    } else {
                        text![value]
                    };
                    function.replace(cast, Value::Constant(function.module().keep(&value)));
                }
                Some(gep) if result == width => {
                    let sum = self.sum(function, invented.constant(address), gep);
                    function.rewrite(cast, text![sum, location]);
                }
                Some(_) => {
                    let value = self.value(function, cast, address, invented);
                    let opcode = if result < width { "trunc" } else { "zext" };
                    function.rewrite(
                        cast,
                        text![opcode, " i", width, " ", value, " to ", ty, location],
                    );
                }
            }
        }
        for (comparison, sides) in std::mem::take(&mut self.comparisons) {
            let [left, right] = sides.map(|side| self.value(function, comparison, side, invented));
            let predicate = function
                .keywords(comparison)
                .skip(1)
                .find(|word| *word != b"samesign")
                .unwrap_or_default();
            let attachments = function.attachments_suffix(comparison);
            function.rewrite(
                comparison,
                text!["icmp ", predicate, " i", width, " ", left, ", ", right, attachments],
            );
        }
    }

    fn sum(&mut self, function: &mut Function<'a>, constant: Integer, gep: Instruction) -> Vec<u8> {
        text![
            "add i",
            constant.width,
            " ",
            constant.spelled(),
            ", ",
            self.tracer.variable_offset(function, gep)
        ]
    }

    /// An address as an integer, computed before `user`.
    fn value(
        &mut self,
        function: &mut Function<'a>,
        user: Instruction,
        address: TracedPointer,
        invented: &InventedAddresses,
    ) -> Value<'a> {
        let constant = invented.constant(address);
        let Some(gep) = address.variable else {
            return Value::Constant(function.module().keep(&constant.spelled()));
        };
        let sum = text![self.sum(function, constant, gep), function.location_suffix(user)];
        function.insert_before(user, function.name_like(user, "address"), sum).into()
    }
}

/// Whether it is an offset from null, as in the idiom for `sizeof`, which needs no invented address.
fn is_plain_number(address: TracedPointer) -> bool {
    address.base.object == MemoryObject::Null && address.offset != 0
}

/// Calls `found` with the pointer of each cast in a constant that the function computes with, and its user.
fn for_each_constant_cast<'a>(function: &Function<'a>, found: impl FnMut(Typed<'a>, Instruction)) {
    let found = RefCell::new(found);
    for user in function.instructions().filter(|&it| !function.is_debug(it)) {
        let note = |operation: &Operation<'a>| {
            if is_cast(operation.opcode) {
                found.borrow_mut()(operation.operands[0], user);
            }
            false
        };
        for operand in function.operands(user) {
            Constant::any_expression(function.value(operand), &note);
        }
    }
}
