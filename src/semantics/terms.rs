//! A graph of bit-vector terms, in which a term that is built twice is one node.

use super::floats::FloatOperation;
use super::{evaluate, simplify};
use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::ops::{self, RangeInclusive};
use std::rc::Rc;

/// The operators of SMT-LIB's bit vectors, with their results for a divisor of zero and a long shift.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Constant(BigUint),
    /// A function of which only the name is known. Without operands it is a variable.
    Unknown(Rc<str>),
    Float(FloatOperation),
    Not,
    And,
    Or,
    Xor,
    Add,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    Equal,
    UnsignedLess,
    SignedLess,
    Select,
    /// The bits from this one upwards.
    Extract(u32),
    /// The high part, then the low part.
    Concat,
    SignExtend,
}

#[derive(PartialEq, Eq, Hash)]
struct TermNode {
    operator: Operator,
    width: u32,
    operands: Vec<u32>,
}

/// Owns the terms.
#[derive(Default)]
pub(crate) struct TermGraph {
    /// Each node comes after its operands, with bounds on its unsigned value.
    nodes: RefCell<Vec<(Rc<TermNode>, RangeInclusive<u128>)>>,
    numbers: RefCell<FxHashMap<Rc<TermNode>, u32>>,
    /// What each operation that was asked for came to.
    simplified: RefCell<FxHashMap<TermNode, u32>>,
    small_constants: RefCell<FxHashMap<(u32, u64), u32>>,
    steps: Cell<usize>,
}

/// A term whose value is a bit vector. A condition is one bit wide.
#[derive(Clone, Copy)]
pub(crate) struct Bits<'g> {
    pub graph: &'g TermGraph,
    /// Its place in the graph.
    pub id: u32,
    pub width: u32,
}

pub(super) fn all_ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

impl TermGraph {
    /// How many terms were asked for. Limits count this, so that they are the same on any machine.
    pub fn steps(&self) -> usize {
        self.steps.get()
    }

    /// The low `width` bits of `value`.
    pub fn constant(&self, width: u32, value: BigUint) -> Bits<'_> {
        if let Ok(small) = u64::try_from(&value) {
            return self.number(width, small);
        }
        if value.bits() > width.into() {
            return self.constant(width, value & all_ones(width));
        }
        self.add_node(Operator::Constant(value), width, &[])
    }

    /// The low `width` bits of `value`.
    pub fn number(&self, width: u32, value: u64) -> Bits<'_> {
        let value = if width < 64 { value & ((1 << width) - 1) } else { value };
        let add = || self.add_node(Operator::Constant(value.into()), width, &[]).id;
        let id = *self.small_constants.borrow_mut().entry((width, value)).or_insert_with(add);
        Bits { graph: self, id, width }
    }

    pub fn truth(&self, holds: bool) -> Bits<'_> {
        self.number(1, holds.into())
    }

    pub fn any<'g>(&'g self, conditions: impl IntoIterator<Item = Bits<'g>>) -> Bits<'g> {
        conditions.into_iter().fold(self.truth(false), |any, condition| any | condition)
    }

    pub fn unknown<'g>(&'g self, name: &str, width: u32, operands: &[Bits<'g>]) -> Bits<'g> {
        self.steps.set(self.steps.get() + 1);
        self.add_node(Operator::Unknown(name.into()), width, operands)
    }

    /// The simplest term that is known to equal this operation.
    pub fn build<'g>(&'g self, operator: Operator, width: u32, operands: &[Bits<'g>]) -> Bits<'g> {
        self.steps.set(self.steps.get() + 1 + width as usize / 256);
        let folded = {
            let nodes = self.nodes.borrow();
            let value = |it: &Bits| match &nodes[it.id as usize].0.operator {
                Operator::Constant(value) => Some((value, it.width)),
                _ => None,
            };
            let values: Option<Vec<_>> = operands.iter().map(value).collect();
            values.map(|values| evaluate::evaluate(&operator, width, &values))
        };
        if let Some(value) = folded {
            return self.constant(width, value);
        }
        let asked =
            TermNode { operator, width, operands: operands.iter().map(|it| it.id).collect() };
        if let Some(&id) = self.simplified.borrow().get(&asked) {
            return Bits { graph: self, id, width };
        }
        let term = simplify::simplified(&asked.operator, width, operands)
            .unwrap_or_else(|| self.add_node(asked.operator.clone(), width, operands));
        self.simplified.borrow_mut().insert(asked, term.id);
        term
    }

    pub(super) fn add_node(&self, operator: Operator, width: u32, operands: &[Bits]) -> Bits<'_> {
        let node =
            TermNode { operator, width, operands: operands.iter().map(|it| it.id).collect() };
        let id = *self.numbers.borrow_mut().entry(Rc::new(node)).or_insert_with_key(|node| {
            let bounds = simplify::bounds(&node.operator, width, operands);
            let mut nodes = self.nodes.borrow_mut();
            nodes.push((node.clone(), bounds));
            nodes.len() as u32 - 1
        });
        Bits { graph: self, id, width }
    }
}

impl<'g> Bits<'g> {
    fn read<T>(self, read: impl FnOnce(&TermNode) -> T) -> T {
        read(&self.graph.nodes.borrow()[self.id as usize].0)
    }

    pub fn operator(self) -> Operator {
        self.read(|node| node.operator.clone())
    }

    pub fn operands(self) -> Vec<Self> {
        let nodes = self.graph.nodes.borrow();
        let term = |&id: &u32| Self { id, width: nodes[id as usize].0.width, ..self };
        nodes[self.id as usize].0.operands.iter().map(term).collect()
    }

    /// Its operands, if it has this operator.
    pub fn operands_of(self, operator: &Operator) -> Option<Vec<Self>> {
        self.read(|node| node.operator == *operator).then(|| self.operands())
    }

    /// It and all the terms in it, each after its operands.
    pub fn subterms(self) -> Vec<Self> {
        let (mut found, mut waiting) = (FxHashMap::default(), vec![self]);
        while let Some(term) = waiting.pop() {
            if found.insert(term.id, term).is_none() {
                waiting.extend(term.operands());
            }
        }
        let mut found: Vec<_> = found.into_values().collect();
        found.sort_unstable_by_key(|term| term.id);
        found
    }

    pub fn value(self) -> Option<BigUint> {
        if let Operator::Constant(value) = self.operator() { Some(value) } else { None }
    }

    /// Its value, if it is a constant that fits.
    pub fn small(self) -> Option<u64> {
        self.read(|node| match &node.operator {
            Operator::Constant(value) => value.try_into().ok(),
            _ => None,
        })
    }

    /// Whether it is the constant 0, which as a condition never holds.
    pub fn is_zero(self) -> bool {
        self.small() == Some(0)
    }

    /// Whether it is a constant with every bit set, which as a condition always holds.
    pub fn is_all_ones(self) -> bool {
        self.read(|node| {
            matches!(&node.operator, Operator::Constant(it) if it.count_ones() == u64::from(self.width))
        })
    }

    /// Bounds on its unsigned value. They say nothing about a term of more than 64 bits.
    pub fn bounds(self) -> RangeInclusive<u128> {
        self.graph.nodes.borrow()[self.id as usize].1.clone()
    }

    /// A constant of the same width.
    pub fn like(self, value: u64) -> Self {
        self.graph.number(self.width, value)
    }

    /// The constant of the same width in which only the sign bit is set.
    pub fn sign_mask(self) -> Self {
        self.graph.constant(self.width, BigUint::from(1u8) << (self.width - 1))
    }

    pub fn binary(self, operator: Operator, other: Self) -> Self {
        debug_assert_eq!(self.width, other.width);
        let compares =
            matches!(operator, Operator::Equal | Operator::UnsignedLess | Operator::SignedLess);
        self.graph.build(operator, if compares { 1 } else { self.width }, &[self, other])
    }

    pub fn equals(self, other: Self) -> Self {
        self.binary(Operator::Equal, other)
    }

    pub fn is_nonzero(self) -> Self {
        !self.equals(self.like(0))
    }

    pub fn ult(self, other: Self) -> Self {
        self.binary(Operator::UnsignedLess, other)
    }

    pub fn ule(self, other: Self) -> Self {
        !other.ult(self)
    }

    pub fn slt(self, other: Self) -> Self {
        self.binary(Operator::SignedLess, other)
    }

    pub fn is_negative(self) -> Self {
        self.slt(self.like(0))
    }

    pub fn select(self, yes: Self, no: Self) -> Self {
        debug_assert_eq!((self.width, yes.width), (1, no.width));
        if yes == no {
            yes
        } else {
            self.graph.build(Operator::Select, yes.width, &[self, yes, no])
        }
    }

    pub fn extract(self, low: u32, width: u32) -> Self {
        debug_assert!(low + width <= self.width);
        if width == self.width {
            return self;
        }
        self.graph.build(Operator::Extract(low), width, &[self])
    }

    /// It above `low`.
    pub fn concat(self, low: Self) -> Self {
        self.graph.build(Operator::Concat, self.width + low.width, &[self, low])
    }

    /// It cut to `width` bits, or widened with zeros.
    pub fn zero_resize(self, width: u32) -> Self {
        match width > self.width {
            true => self.graph.number(width - self.width, 0).concat(self),
            false => self.extract(0, width),
        }
    }

    /// It cut to `width` bits, or widened with its sign.
    pub fn sign_resize(self, width: u32) -> Self {
        match width > self.width {
            true => self.graph.build(Operator::SignExtend, width, &[self]),
            false => self.extract(0, width),
        }
    }
}

impl PartialEq for Bits<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Bits<'_> {}

impl Hash for Bits<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

// Most conditions are plainly false, so an operand of zero is settled without the graph.
macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident, $zero:ident $other:ident => $result:ident;)*) => {$(
        impl ops::$trait for Bits<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                for ($zero, $other) in [(self, other), (other, self)] {
                    if $zero.is_zero() {
                        return $result;
                    }
                }
                self.binary(Operator::$operator, other)
            }
        }
    )*};
}

operators! {
    BitAnd bitand And, zero _other => zero;
    BitOr bitor Or, zero other => other;
    BitXor bitxor Xor, zero other => other;
    Add add Add, zero other => other;
    Mul mul Mul, zero _other => zero;
}

impl ops::Not for Bits<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.graph.build(Operator::Not, self.width, &[self])
    }
}

impl ops::Neg for Bits<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self * !self.like(0)
    }
}

impl ops::Sub for Bits<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
