//! What the two functions share: their inputs, and the objects in memory.
//!
//! For a proof each input is an unknown term. For the interpreter it is a constant that
//! [`ChosenInputs`] picks.

use super::{Lane, Location};
use crate::behaviour::form::LoweredFunction;
use crate::behaviour::inputs::ChosenInputs;
use crate::semantics::{Bits, ScalarType, TermGraph};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

/// An object is a number of 16 bits, whose top bits tell who can reach it. So the graph knows without
/// a solver that an argument does not point to an `alloca`.
pub mod object {
    /// The objects of the caller start with the one that `null` points to. The globals follow.
    pub const NULL: u64 = 0x4000;
    /// Those that the interpreter makes up for pointers among its inputs.
    pub const MADE_UP: u64 = 0x5000;
    /// The `alloca`s that a callee may see.
    pub const SHARED: u64 = 0x6000;
    pub const BY_VALUE: u64 = 0x6800;
    /// What a call has allocated, in the interpreter.
    pub const ALLOCATED: u64 = 0x7800;
    /// The other `alloca`s.
    pub const PRIVATE: u64 = 0x8000;
    /// Added to an `alloca`, it gives an object whose first byte is poison outside its lifetime.
    pub const LIFETIME: u64 = 0x1000;
}

/// Whose objects an unknown pointer may point to.
#[derive(Clone, Copy, PartialEq)]
pub enum ObjectOwners {
    Caller,
    CallerOrFunction,
}

pub struct Environment<'g> {
    pub graph: &'g TermGraph,
    /// Set for the interpreter.
    pub inputs: Option<RefCell<ChosenInputs>>,
    /// The keys of the globals of both functions, in order.
    pub globals: Vec<&'g str>,
    /// What always holds of a term, with the terms that it is about.
    pub facts: RefCell<FxHashMap<Bits<'g>, (Bits<'g>, Bits<'g>)>>,
    pub most_steps: Cell<usize>,
}

impl<'g> Environment<'g> {
    pub fn new(
        graph: &'g TermGraph,
        functions: [&'g LoweredFunction; 2],
        inputs: Option<ChosenInputs>,
        most_steps: usize,
    ) -> Self {
        let keys = functions.iter().flat_map(|function| function.globals.keys());
        let globals = keys.map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect();
        let (inputs, most_steps) = (inputs.map(RefCell::new), Cell::new(most_steps));
        Self { graph, inputs, globals, facts: RefCell::default(), most_steps }
    }

    /// From now on terms may be wrong, and the result must not be used.
    pub fn is_exhausted(&self) -> bool {
        self.graph.steps() > self.most_steps.get()
    }

    pub fn global_key(&self, object: u64) -> Option<&'g str> {
        self.globals.get(object.checked_sub(object::NULL + 1)? as usize).copied()
    }

    pub fn unknown_object(
        &self,
        name: &str,
        operands: &[Bits<'g>],
        owners: ObjectOwners,
    ) -> Bits<'g> {
        let width = if owners == ObjectOwners::Caller { 13 } else { 14 };
        let low = self.graph.unknown(&format!("{name} object"), width, operands);
        self.graph.number(16 - width, object::NULL >> width).concat(low)
    }

    /// A byte that the function has not written, after so many effects.
    pub fn byte(&self, effects: Bits<'g>, at: Location<'g>) -> Lane<'g> {
        let graph = self.graph;
        if let Some(inputs) = &self.inputs {
            let [object, offset] = [at.object, at.offset].map(|it| it.small().unwrap_or_default());
            let (bits, object) = inputs.borrow_mut().byte(object, offset, at.offset.width);
            return Lane {
                object: graph.number(16, object),
                ..Lane::of(graph.number(8, bits.into()))
            };
        }
        let operands = [effects, at.object, at.offset.zero_resize(64)];
        let owners =
            if effects.is_zero() { ObjectOwners::Caller } else { ObjectOwners::CallerOrFunction };
        Lane {
            poison: graph.unknown("memory poison", 1, &operands),
            object: self.unknown_object("memory", &operands, owners),
            ..Lane::of(graph.unknown("memory", 8, &operands))
        }
    }

    /// A condition that is not modelled. The interpreter takes it to be false.
    pub fn unknown_condition(&self, name: &str, operands: &[Bits<'g>]) -> Bits<'g> {
        if self.inputs.is_some() {
            self.graph.truth(false)
        } else {
            self.graph.unknown(name, 1, operands)
        }
    }

    /// For the interpreter: gives the bytes that a load is about to read a value that suits its type.
    pub fn prepare(&self, at: Location<'g>, lanes: &[ScalarType], is_big_endian: bool) {
        if let (Some(inputs), Some(object), Some(offset)) =
            (&self.inputs, at.object.small(), at.offset.small())
        {
            inputs.borrow_mut().prepare((object, offset), lanes, is_big_endian);
        }
    }
}
