//! The inputs of one run of the interpreter, each picked when it is first needed.

use super::execute::object;
use super::solver::SolverModel;
use crate::semantics::{Number, ScalarType};
use fastrand::Rng;
use num_bigint::BigUint;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

const ODD_FLOATS: &[&str] = &[
    "0.0",
    "-0.0",
    "1.0",
    "-1.0",
    "0x7FF0000000000000",
    "0xFFF0000000000000",
    "0x7FF8000000000000",
    "0.1",
];

/// An object and an offset in it.
type ByteAddress = (u64, u64);

/// What decides all inputs of a run.
#[derive(Clone, Default)]
pub(super) struct InputSeed {
    pub seed: u64,
    /// The literals of the two functions, near which bugs tend to lie.
    pub literals: Rc<[BigUint]>,
    /// Whether two pointers may point into one object.
    pub may_alias: bool,
    /// Whether each result that the interpreter has to make up is 0.
    pub guesses_zero: bool,
    /// The solver's values, which go before any other.
    pub model: Rc<SolverModel>,
}

/// Bits, and the object of a pointer or else 0.
pub(super) type ChosenValue = (BigUint, u64);

#[derive(Default)]
pub(crate) struct ChosenInputs {
    seed: InputSeed,
    values: FxHashMap<(String, Vec<u64>), ChosenValue>,
    bytes: FxHashMap<ByteAddress, (u8, u64)>,
    /// The values that were put in memory for a load, until it reads them.
    prepared: FxHashMap<ByteAddress, (ScalarType, ChosenValue)>,
    /// The values that were read from memory, in order.
    pub loaded: Vec<(ByteAddress, ScalarType, ChosenValue)>,
    /// What calls returned, by the index of the effect.
    pub results: Vec<(u64, ScalarType, ChosenValue)>,
    /// Memory is cut into slots of one size, and each object gets one.
    slots: FxHashMap<u64, u64>,
    objects: FxHashMap<u64, u64>,
    made_up: u64,
    /// For an object of ours, the solver's, and what to add to an offset in ours.
    origins: FxHashMap<u64, ByteAddress>,
}

fn slot_bits(pointer_width: u32) -> u32 {
    pointer_width / 2 + 2
}

/// Where in its object a pointer among the inputs points, so that there is room on both sides.
pub(super) fn usual_offset(pointer_width: u32) -> u64 {
    1 << (slot_bits(pointer_width) - 2)
}

impl ChosenInputs {
    pub fn new(seed: InputSeed) -> Self {
        Self { seed, ..Self::default() }
    }

    pub fn hash(&self, key: impl Hash) -> u64 {
        FxBuildHasher.hash_one((self.seed.seed, key))
    }

    pub fn object_size(&self, pointer_width: u32) -> u64 {
        3 * usual_offset(pointer_width)
    }

    pub fn base(&mut self, object: u64, pointer_width: u32) -> u64 {
        if object <= object::NULL {
            return 0;
        }
        let next = self.slots.len() as u64 + 1;
        let slot = *self.slots.entry(object).or_insert(next);
        self.objects.insert(slot, object);
        slot << slot_bits(pointer_width)
    }

    pub fn object_at(&mut self, address: u64, pointer_width: u32, is_null_valid: bool) -> u64 {
        let slot = address >> slot_bits(pointer_width);
        if slot == 0 && !is_null_valid {
            return object::NULL;
        } else if !self.objects.contains_key(&slot) {
            let object = self.new_object(object::MADE_UP);
            self.slots.insert(object, slot);
            self.objects.insert(slot, object);
        }
        self.objects[&slot]
    }

    fn new_object(&mut self, first: u64) -> u64 {
        self.made_up += 1;
        first + self.made_up % 0x800
    }

    fn model(&self, name: &str, operands: &[u64]) -> Option<&BigUint> {
        self.seed.model.get(&(name.to_owned(), operands.to_vec()))
    }

    /// An argument, the result of a call, or a guess at the result of what is not modelled.
    pub fn choose(&mut self, name: &str, operands: &[u64], ty: ScalarType) -> ChosenValue {
        let key = (format!("{name} {ty:?}"), operands.to_vec());
        if let Some(known) = self.values.get(&key) {
            return known.clone();
        }
        let mut random = Rng::with_seed(self.hash(&key));
        let is_guess = name.starts_with("guess") || name.starts_with("allocation");
        let value = if ty.is_pointer() {
            self.choose_pointer(name, operands, ty.width(), &mut random)
        } else if is_guess && self.seed.guesses_zero {
            (BigUint::ZERO, 0)
        } else if let Some(value) = self.model(name, operands) {
            (value.clone(), 0)
        } else if name == "successor" {
            (u8::from(self.seed.seed > 3 && random.u8(..4) == 0).into(), 0)
        } else {
            (self.number(ty, &mut random), 0)
        };
        if let (true, &[index]) = (name.starts_with("result"), operands) {
            self.results.push((index, ty, value.clone()));
        }
        self.values.insert(key, value.clone());
        value
    }

    fn choose_pointer(
        &mut self,
        name: &str,
        operands: &[u64],
        width: u32,
        random: &mut Rng,
    ) -> ChosenValue {
        let small = |name: &str| u64::try_from(self.model(name, operands)?).ok();
        let origin = small(&format!("{name} object"))
            .map(|low| (object::NULL + low, small(name).unwrap_or(0)));
        let (seed, is_argument) = (self.seed.seed, name.starts_with("argument"));
        if origin == Some((object::NULL, 0))
            || seed % 5 == 4 && !name.starts_with("guess") && random.u8(..3) == 0
        {
            return (BigUint::ZERO, object::NULL);
        }
        let mut offset = usual_offset(width);
        let shared = match origin {
            Some(origin) => self
                .origins
                .iter()
                .find(|(_, other)| other.0 == origin.0)
                .map(|(&object, other)| (object, origin.1.wrapping_sub(other.1))),
            None if seed % 6 == 5 && self.made_up > 0 => {
                Some((object::MADE_UP + 1, offset + 4 * random.u64(..2)))
            }
            None => None,
        };
        let object = match shared.filter(|_| self.seed.may_alias && is_argument) {
            Some((object, at)) => {
                offset = at;
                object
            }
            None if name.starts_with("allocation") => self.new_object(object::ALLOCATED),
            None => self.new_object(object::MADE_UP),
        };
        if origin.is_none() && seed % 3 == 1 {
            offset += 16;
        }
        self.origins.extend(origin.map(|(theirs, at)| (object, (theirs, at.wrapping_sub(offset)))));
        (self.base(object, width).wrapping_add(offset).into(), object)
    }

    /// Most runs have small numbers, with which loops end soon and accesses stay in bounds.
    fn number(&self, ty: ScalarType, random: &mut Rng) -> BigUint {
        let (style, width) = (self.seed.seed % 4, ty.width());
        if let ScalarType::Float(_) = ty {
            let odd = random.choice(ODD_FLOATS).filter(|_| style == 1).map(|it| it.to_string());
            let written =
                odd.unwrap_or_else(|| format!("{:.2}", f64::from(random.i8(-8..40)) / 4.0));
            return Number::read(ty, written.as_bytes()).map(|it| it.bits).unwrap_or_default();
        }
        let all = BigUint::from(1u8) << width;
        let value = match (style, random.u8(..6)) {
            (0, _) => random.u8(1..10).into(),
            (2, _) => &all + random.u8(..5) - 1u8,
            (3, _) => random.u8(..72).into(),
            (_, 0) => (&all >> 1u8) - random.u8(..2),
            (_, 1 | 2) => BigUint::from_bytes_le(
                &(0..width.div_ceil(8)).map(|_| random.u8(..)).collect::<Vec<_>>(),
            ),
            _ => {
                random.choice(self.seed.literals.iter()).cloned().unwrap_or_default()
                    + &all
                    + random.u8(..3)
                    - 1u8
            }
        };
        value % all
    }

    fn model_byte(&self, (object, offset): ByteAddress) -> Option<u8> {
        let (object, shift) = self.origins.get(&object).copied().unwrap_or((object, 0));
        self.model("memory", &[0, object, offset.wrapping_add(shift)])?.try_into().ok()
    }

    /// Gives bytes that were never looked at the values of a scalar or a vector.
    pub fn prepare(
        &mut self,
        (object, mut offset): ByteAddress,
        lanes: &[ScalarType],
        is_big_endian: bool,
    ) {
        for &ty in lanes.iter().take_while(|ty| ty.width() % 8 == 0) {
            let addresses: Vec<_> = (0..u64::from(ty.width() / 8))
                .map(|at| (object, offset.wrapping_add(at)))
                .collect();
            offset = offset.wrapping_add(addresses.len() as u64);
            if addresses.iter().any(|address| self.bytes.contains_key(address)) {
                continue;
            }
            let mut random = Rng::with_seed(self.hash(addresses[0]));
            let (bits, target) = match ty.is_pointer() {
                true => self.choose_pointer("loaded", &[], ty.width(), &mut random),
                false => (self.number(ty, &mut random), 0),
            };
            let (mut bytes, mut in_order) = (bits.to_bytes_le(), addresses.clone());
            bytes.resize(addresses.len(), 0);
            if is_big_endian {
                in_order.reverse();
            }
            for (byte, address) in bytes.iter_mut().zip(in_order) {
                *byte = self.model_byte(address).filter(|_| target == 0).unwrap_or(*byte);
                self.bytes.insert(address, (*byte, target));
            }
            self.prepared.insert(addresses[0], (ty, (BigUint::from_bytes_le(&bytes), target)));
        }
    }

    /// A byte of memory, with the object of the pointer that it is part of.
    pub fn byte(&mut self, object: u64, offset: u64, pointer_width: u32) -> (u8, u64) {
        let address = (object, offset);
        // What is copied before it is loaded has no type yet, so some runs fill it with pointers.
        if self.seed.seed % 3 == 2 && !self.bytes.contains_key(&address) {
            let word = offset - offset % u64::from(pointer_width / 8);
            self.prepare(
                (object, word),
                &[ScalarType::Pointer { space: 0, width: pointer_width }],
                false,
            );
        }
        if let Some((ty, value)) = self.prepared.remove(&address) {
            self.loaded.push((address, ty, value));
        }
        let byte =
            self.model_byte(address).unwrap_or_else(|| Rng::with_seed(self.hash(address)).u8(..));
        *self.bytes.entry(address).or_insert((byte, 0))
    }
}
