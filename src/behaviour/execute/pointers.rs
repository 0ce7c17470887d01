//! Pointers. Each is based on one object, which has a size and, in each address space, an address.

use super::environment::{ObjectOwners, object};
use super::{Executor, Lane, Location};
use crate::behaviour::form::{GlobalObject, MemoryEffects, ValueRule};
use crate::semantics::{Bits, InstructionFlags, Operator, ScalarType, compute};

/// What the function's own text says about an object.
#[derive(Clone, Copy)]
pub struct ObjectExtent {
    pub size: u64,
    alignment: u64,
    may_be_larger: bool,
}

impl<'g> Executor<'g, '_> {
    pub fn global_at(&self, object: Bits<'g>) -> Option<&'g GlobalObject> {
        self.function.globals.get(self.environment.global_key(object.small()?)?)
    }

    pub fn extent(&self, object: Bits<'g>) -> Option<ObjectExtent> {
        let exactly =
            |size, alignment| Some(ObjectExtent { size, alignment, may_be_larger: false });
        if let Some(&GlobalObject { size, alignment, may_be_larger, .. }) = self.global_at(object) {
            return Some(ObjectExtent { size, alignment, may_be_larger });
        }
        match object.small()? {
            object::NULL => exactly(0, u64::MAX),
            id => {
                self.local_objects.get(&id).and_then(|&(size, alignment)| exactly(size, alignment))
            }
        }
    }

    fn is_null_valid(&self, ty: ScalarType) -> bool {
        self.function.is_null_valid || !matches!(ty, ScalarType::Pointer { space: 0, .. })
    }

    /// The address at which an object starts, for a pointer of type `ty`.
    fn base(&self, object: Bits<'g>, ty: ScalarType) -> Bits<'g> {
        let (graph, width, extent) = (self.graph, ty.width(), self.extent(object));
        if object.small() == Some(object::NULL) {
            return graph.number(width, 0);
        } else if let Some(inputs) = &self.environment.inputs {
            return graph
                .number(width, inputs.borrow_mut().base(object.small().unwrap_or(0), width));
        }
        // The private objects of the two functions are unrelated, even where their numbers are equal.
        let own = extent.filter(|_| object.small() >= Some(object::PRIVATE));
        let name = format!("base {ty:?} {:?}", own.map(|it| (it.size, it.alignment)));
        let base = graph.unknown(&name, width, &[object]);
        self.environment.facts.borrow_mut().entry(base).or_insert_with(|| {
            let size = own.map_or(graph.unknown("size", width, &[object]), |it| base.like(it.size));
            let mut holds = base.ule(!size) & !size.is_negative();
            holds = holds & (base.is_nonzero() | graph.truth(self.is_null_valid(ty)));
            if let Some(extent) = extent {
                let least = base.like(extent.size.min(u64::MAX >> (65 - width)));
                holds =
                    holds & if extent.may_be_larger { least.ule(size) } else { least.equals(size) };
                holds = holds & !has_low_bits(base, extent.alignment.min(1 << (width - 1)));
            }
            let is_null = object.equals(object.like(object::NULL));
            (object, is_null.select(!(base | size).is_nonzero(), holds))
        });
        base
    }

    pub fn pointer(&self, object: Bits<'g>, offset: Bits<'g>, ty: ScalarType) -> Lane<'g> {
        Lane { object, ..Lane::of(self.base(object, ty) + offset) }
    }

    pub fn pointer_to(&self, object: u64, ty: ScalarType) -> Lane<'g> {
        self.pointer(self.graph.number(16, object), self.graph.number(ty.width(), 0), ty)
    }

    pub fn location(&self, pointer: Lane<'g>, ty: ScalarType) -> Location<'g> {
        Location { object: pointer.object, offset: pointer.bits - self.base(pointer.object, ty) }
    }

    /// The object that a pointer made from an integer is based on.
    pub fn object_at(&self, address: Bits<'g>, ty: ScalarType) -> Bits<'g> {
        let (rest, distance) = address.split_constant();
        if address.is_zero() && !self.is_null_valid(ty) {
            return self.graph.number(16, object::NULL);
        } else if let Some(inputs) = &self.environment.inputs {
            let address = address.small().unwrap_or_default();
            let found = inputs.borrow_mut().object_at(address, ty.width(), self.is_null_valid(ty));
            return self.graph.number(16, found);
        } else if let (Operator::Unknown(_), &[object]) = (rest.operator(), &rest.operands()[..])
            && object.width == 16
            && self.global_at(object).is_some_and(|it| distance.small() < Some(it.size))
            && rest == self.base(object, ty)
        {
            return object;
        }
        self.environment.unknown_object("at", &[address], ObjectOwners::CallerOrFunction)
    }

    /// Whether `length` bytes from here are inside the object.
    pub fn is_inside(&self, at: Location<'g>, length: Bits<'g>) -> Bits<'g> {
        let fits = |size: Bits<'g>| length.ule(size) & at.offset.ule(size - length);
        let (width, extent) = (length.width, self.extent(at.object));
        let is_open = extent.is_none_or(|extent| extent.may_be_larger);
        let known = extent.map(|extent| fits(length.like(extent.size)));
        let unknown = match &self.environment.inputs {
            None => is_open.then(|| self.graph.unknown("size", width, &[at.object])),
            Some(inputs) => (is_open && extent.is_none_or(|it| it.size == 0))
                .then(|| length.like(inputs.borrow().object_size(width))),
        };
        self.graph.any(known.into_iter().chain(unknown.map(fits)))
    }

    pub fn is_misaligned(&self, pointer: Lane<'g>, ty: ScalarType, alignment: u64) -> Bits<'g> {
        match self.extent(pointer.object) {
            Some(extent) if extent.alignment >= alignment => {
                has_low_bits(self.location(pointer, ty).offset, alignment)
            }
            // The interpreter aligns every object widely, which the new function must not rely on.
            Some(_) if self.is_interpreter() && !self.is_old => self.graph.truth(true),
            _ => has_low_bits(pointer.bits, alignment),
        }
    }

    /// Notes when an access is undefined, and gives its location.
    pub fn access(
        &mut self,
        (pointer, ty): (Lane<'g>, ScalarType),
        length: Bits<'g>,
        alignment: u64,
        writes: bool,
    ) -> Location<'g> {
        let at = self.location(pointer, ty);
        let faults = [
            (pointer.is_undefined(), "the pointer of an access is not poison"),
            (!self.is_inside(at, length), "an access is in bounds"),
            (self.is_misaligned(pointer, ty, alignment), "an access is aligned"),
            (self.is_dead(at.object), "an object is alive"),
            (self.is_forbidden(at.object, writes), "an access is allowed"),
        ];
        for (fault, assumption) in faults {
            self.undefined_if(fault & length.is_nonzero(), assumption);
        }
        at
    }

    fn is_dead(&mut self, object: Bits<'g>) -> Bits<'g> {
        match object.small() {
            Some(id) if self.objects_with_lifetime.contains(&id) => {
                let marker = self.lifetime_marker(id);
                self.read_byte(marker).poison
            }
            None if !self.path.last_free.is_zero() => {
                self.environment.unknown_condition("freed", &[object, self.path.last_free])
            }
            _ => self.graph.truth(false),
        }
    }

    pub fn lifetime_marker(&self, id: u64) -> Location<'g> {
        Location {
            object: self.graph.number(16, id + object::LIFETIME),
            offset: self.graph.number(64, 0),
        }
    }

    /// Whether the object is constant, or an attribute of the function rules the access out.
    fn is_forbidden(&self, object: Bits<'g>, writes: bool) -> Bits<'g> {
        let graph = self.graph;
        if self.global_at(object).is_some_and(|global| global.is_constant) {
            return graph.truth(writes);
        }
        let (rule, allowed) = match writes {
            true => (ValueRule::NotWritten, self.function.memory.writes),
            false => (ValueRule::NotRead, self.function.memory.reads),
        };
        let arguments = self.function.parameters.iter().zip(&self.registers);
        let arguments =
            arguments.flat_map(|(it, lanes)| lanes.iter().map(move |lane| (it, lane.object)));
        let is_ruled_out =
            arguments.clone().any(|(it, own)| own == object && it.rules.contains(&rule));
        let allows = |location| allowed & location != 0;
        let is_allowed = match (allows(MemoryEffects::ARGUMENTS), allows(MemoryEffects::OTHER)) {
            (true, false) => graph.any(arguments.map(|(_, own)| own.equals(object))),
            (false, true) => graph.truth(arguments.clone().all(|(_, own)| own != object)),
            (is_allowed, _) => graph.truth(is_allowed),
        };
        let is_constant = (writes && object.small().is_none())
            .then(|| self.environment.unknown_condition("constant", &[object]));
        graph.truth(is_ruled_out)
            | object.ult(object.like(object::SHARED)) & !is_allowed
            | graph.any(is_constant)
    }

    /// One lane of a GEP. Each index comes with its stride.
    pub fn offset(
        &self,
        (start, ty): (Lane<'g>, ScalarType),
        indices: &[(Lane<'g>, u64)],
        flags: InstructionFlags,
    ) -> Lane<'g> {
        let (width, zero) = (ty.width(), start.bits.like(0));
        let (is_inbounds, is_unsigned) = (flags.has("inbounds"), flags.has("nuw"));
        let is_signed = is_inbounds || flags.has("nusw");
        let mut wraps = self.graph.truth(false);
        let mut checked = |name, operands: &[Bits<'g>], is_signed: bool, is_unsigned: bool| {
            let flags = [is_signed.then_some("nsw"), is_unsigned.then_some("nuw")];
            let flags = InstructionFlags::of(flags.into_iter().flatten());
            let [from, to] = [operands[0].width, width].map(ScalarType::Integer);
            let result = compute(name, flags, operands, from, to).expect("these are integers");
            wraps = wraps | result.is_poison;
            result.bits
        };
        let is_outside = |bits| !self.is_inside(self.location(Lane { bits, ..start }, ty), zero);
        let (mut address, mut total, mut faults) = (start.bits, zero, Vec::new());
        let moves = self.graph.any(indices.iter().map(|(index, _)| index.bits.is_nonzero()));
        for &(index, stride) in indices {
            let index = match index.bits.width > width {
                true => checked("trunc", &[index.bits], is_signed, is_unsigned),
                false => index.bits.sign_resize(width),
            };
            let step =
                checked("mul", &[index, zero.like(stride)], is_signed, is_unsigned && !is_inbounds);
            let next = address + step;
            if is_inbounds {
                // No object wraps round or fills half of memory, so staying inside rules out the rest.
                faults.extend([address, next].map(|bits| moves & is_outside(bits)));
                faults.extend((is_unsigned && stride > 0).then(|| index.is_negative()));
            } else {
                total = checked("add", &[total, step], is_signed, is_unsigned);
                faults.extend(is_unsigned.then(|| next.ult(address)));
                faults.extend(
                    is_signed
                        .then(|| step.is_negative().select(address.ult(next), next.ult(address))),
                );
            }
            address = next;
        }
        let operands: Vec<_> = indices.iter().map(|index| index.0).chain([start]).collect();
        let result = Lane { object: start.object, ..Lane::of(address) };
        self.derived(result.poison_if(wraps | self.graph.any(faults)), &operands, !flags.is_empty())
    }
}

fn has_low_bits(value: Bits<'_>, alignment: u64) -> Bits<'_> {
    match alignment.trailing_zeros().min(value.width) {
        0 => value.graph.truth(false),
        bits => value.extract(0, bits).is_nonzero(),
    }
}
