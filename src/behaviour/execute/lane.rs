//! One lane of a value, or one byte of memory.

use crate::semantics::{Bits, TermGraph};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lane<'g> {
    /// For a pointer, its address.
    pub bits: Bits<'g>,
    /// A mask of the bits that are `undef`.
    pub undef: Bits<'g>,
    pub poison: Bits<'g>,
    /// The object that a pointer is based on. It is 0 for a number.
    pub object: Bits<'g>,
}

impl<'g> Lane<'g> {
    pub fn of(bits: Bits<'g>) -> Self {
        let graph = bits.graph;
        Self { bits, undef: bits.like(0), poison: graph.truth(false), object: graph.number(16, 0) }
    }

    pub fn undef(graph: &'g TermGraph, width: u32) -> Self {
        let zero = graph.number(width, 0);
        Self { undef: !zero, ..Self::of(zero) }
    }

    pub fn poison(graph: &'g TermGraph, width: u32) -> Self {
        Self::of(graph.number(width, 0)).poison_if(graph.truth(true))
    }

    pub fn poison_if(self, condition: Bits<'g>) -> Self {
        Self { poison: self.poison | condition, ..self }
    }

    pub fn has_undef(self) -> Bits<'g> {
        if self.undef.is_zero() { self.bits.graph.truth(false) } else { self.undef.is_nonzero() }
    }

    pub fn is_undefined(self) -> Bits<'g> {
        self.poison | self.has_undef()
    }

    pub fn select(condition: Bits<'g>, yes: Self, no: Self) -> Self {
        if let Some(holds) = condition.small() {
            return if holds == 1 { yes } else { no };
        }
        Self {
            bits: condition.select(yes.bits, no.bits),
            undef: condition.select(yes.undef, no.undef),
            poison: condition.select(yes.poison, no.poison),
            object: condition.select(yes.object, no.object),
        }
    }

    /// It with its bits moved about, which moves those that are `undef` in the same way.
    pub fn map_bits(self, change: impl Fn(Bits<'g>) -> Bits<'g>) -> Self {
        let bits = change(self.bits);
        Self {
            bits,
            undef: if self.undef.is_zero() { bits.like(0) } else { change(self.undef) },
            ..self
        }
    }

    /// The bits of `lanes` cut anew into lanes of these widths, as by a `bitcast`.
    pub fn regroup(lanes: &[Self], widths: &[u32], is_big_endian: bool) -> Vec<Self> {
        let (mut lanes, mut widths) = (lanes.to_vec(), widths.to_vec());
        if is_big_endian {
            lanes.reverse();
            widths.reverse();
        }
        let (mut next, mut used, mut groups) = (0, 0, Vec::new());
        for mut wanted in widths {
            let mut group: Option<Self> = None;
            while wanted > 0 {
                let taken = wanted.min(lanes[next].bits.width - used);
                let part = lanes[next].map_bits(|bits| bits.extract(used, taken));
                group = Some(group.map_or(part, |low| Self {
                    bits: part.bits.concat(low.bits),
                    undef: part.undef.concat(low.undef),
                    ..low.poison_if(part.poison)
                }));
                (wanted, used) = (wanted - taken, used + taken);
                if used == lanes[next].bits.width {
                    (next, used) = (next + 1, 0);
                }
            }
            groups.extend(group);
        }
        if is_big_endian {
            groups.reverse();
        }
        groups
    }

    /// When `new` holds something that this lane cannot, leaving poison in `new` aside.
    pub fn is_contradicted_by(self, new: Self) -> Bits<'g> {
        let other_bits = match self.undef.is_zero() {
            true => !self.bits.equals(new.bits) | new.has_undef(),
            false => (((self.bits ^ new.bits) | new.undef) & !self.undef).is_nonzero(),
        };
        let other_object = self.object.is_nonzero() & !self.object.equals(new.object);
        if self == new {
            self.bits.graph.truth(false)
        } else {
            !self.poison & !new.poison & (other_bits | other_object)
        }
    }
}
