//! Memory as the writes that were made, on top of what was there before. A byte is found by its
//! object and its offset in that.

use super::{Environment, Lane};
use crate::semantics::Bits;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Where a byte is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location<'g> {
    pub object: Bits<'g>,
    pub offset: Bits<'g>,
}

impl<'g> Location<'g> {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + self.offset.like(bytes), ..self }
    }

    /// Whether it is in the object of `start`, and how far it is from there.
    fn relative_to(self, start: Self) -> (Bits<'g>, Bits<'g>) {
        let offset = self.offset.zero_resize(start.offset.width);
        let fits = offset.zero_resize(self.offset.width).equals(self.offset);
        (self.object.equals(start.object) & fits, offset - start.offset)
    }
}

/// Bytes that were written at constant distances from one location.
#[derive(Clone)]
struct WrittenBytes<'g> {
    start: Location<'g>,
    bytes: BTreeMap<u64, Lane<'g>>,
    /// Whether the rest of the object is `undef`.
    is_cleared: bool,
}

/// What `memset` or `memcpy` puts in a range.
pub enum RangeContents<'g> {
    Repeated(Lane<'g>),
    Copied(Memory<'g>, Location<'g>),
}

enum EarlierMemory<'g> {
    /// As it is at the start, or after so many effects.
    Unknown(Bits<'g>),
    /// One memory or another, where paths join. It remembers what was read, or else a row of
    /// branches would take exponential time.
    Either(Bits<'g>, [Memory<'g>; 2], RefCell<FxHashMap<Location<'g>, Lane<'g>>>),
    /// A memory in which a range of this start and length was written.
    Range(Memory<'g>, Location<'g>, Bits<'g>, RangeContents<'g>),
}

/// Cheap to copy.
#[derive(Clone)]
pub struct Memory<'g> {
    earlier: Rc<EarlierMemory<'g>>,
    /// The latest is last.
    writes: Rc<Vec<Rc<WrittenBytes<'g>>>>,
}

impl<'g> Memory<'g> {
    fn on_top_of(earlier: EarlierMemory<'g>) -> Self {
        Self { earlier: Rc::new(earlier), writes: Rc::default() }
    }

    pub fn unknown(effects: Bits<'g>) -> Self {
        Self::on_top_of(EarlierMemory::Unknown(effects))
    }

    pub fn select(condition: Bits<'g>, yes: &Self, no: &Self) -> Self {
        if Rc::ptr_eq(&yes.earlier, &no.earlier) && Rc::ptr_eq(&yes.writes, &no.writes) {
            return yes.clone();
        }
        Self::on_top_of(EarlierMemory::Either(
            condition,
            [yes.clone(), no.clone()],
            RefCell::default(),
        ))
    }

    /// The writes that start here, if no later one can overlap them, and else new ones.
    fn writes_from(&mut self, start: Location<'g>) -> &mut WrittenBytes<'g> {
        let writes = Rc::make_mut(&mut self.writes);
        let may_overlap =
            |it: &Rc<WrittenBytes<'g>>| !it.start.object.equals(start.object).is_zero();
        let found = writes.iter().rposition(may_overlap).filter(|&at| writes[at].start == start);
        let index = found.unwrap_or_else(|| {
            writes.push(Rc::new(WrittenBytes { start, bytes: BTreeMap::new(), is_cleared: false }));
            writes.len() - 1
        });
        Rc::make_mut(&mut writes[index])
    }

    pub fn write(&mut self, at: Location<'g>, bytes: &[Lane<'g>]) {
        let (offset, constant) = at.offset.split_constant();
        let written = self.writes_from(Location { offset, ..at });
        let distances = (0..).filter_map(|index| (constant + constant.like(index)).small());
        written.bytes.extend(distances.zip(bytes.iter().copied()));
    }

    pub fn write_range(
        &mut self,
        start: Location<'g>,
        length: Bits<'g>,
        contents: RangeContents<'g>,
    ) {
        *self = Self::on_top_of(EarlierMemory::Range(self.clone(), start, length, contents));
    }

    /// Makes all of the object that starts here `undef`.
    pub fn clear(&mut self, start: Location<'g>) {
        Rc::make_mut(&mut self.writes).retain(|written| written.start.object != start.object);
        self.writes_from(start).is_cleared = true;
    }

    /// Lets what is `undef` in an object be unknown bytes instead.
    pub fn initialize(&mut self, object: Bits<'g>) {
        for written in Rc::make_mut(&mut self.writes) {
            if written.start.object == object && written.is_cleared {
                Rc::make_mut(written).is_cleared = false;
            }
        }
    }

    /// The location of each byte that was written since the last branch, call or long copy.
    pub fn written(&self) -> impl Iterator<Item = Location<'g>> {
        self.writes.iter().flat_map(|it| it.bytes.keys().map(|&distance| it.start.plus(distance)))
    }

    pub fn read(&self, environment: &Environment<'g>, at: Location<'g>) -> Lane<'g> {
        let undef = || Lane::undef(environment.graph, 8);
        // The writes that may have hit the byte, from the latest, up to one that surely has.
        let mut candidates = Vec::new();
        for written in self.writes.iter().rev() {
            if environment.is_exhausted() {
                return undef();
            } else if written.start.object.equals(at.object).is_zero() {
                continue;
            }
            let (is_in_object, distance) = at.relative_to(written.start);
            if let Some(distance) = distance.small() {
                candidates.extend(written.bytes.get(&distance).map(|&byte| (is_in_object, byte)));
            } else {
                let hit =
                    |(&key, &byte)| (is_in_object & distance.equals(distance.like(key)), byte);
                candidates.extend(written.bytes.iter().map(hit));
            }
            candidates.extend(written.is_cleared.then(|| (is_in_object, undef())));
            if candidates.last().is_some_and(|(hits, _)| hits.is_all_ones()) {
                break;
            }
        }
        let oldest = candidates.pop_if(|(hits, _)| hits.is_all_ones());
        let oldest = oldest.map_or_else(|| self.read_earlier(environment, at), |(_, byte)| byte);
        candidates.into_iter().rfold(oldest, |older, (hits, byte)| Lane::select(hits, byte, older))
    }

    fn read_earlier(&self, environment: &Environment<'g>, at: Location<'g>) -> Lane<'g> {
        match &*self.earlier {
            _ if environment.is_exhausted() => Lane::undef(environment.graph, 8),
            EarlierMemory::Unknown(effects) => environment.byte(*effects, at),
            EarlierMemory::Either(condition, [yes, no], known) => {
                *known.borrow_mut().entry(at).or_insert_with(|| {
                    Lane::select(*condition, yes.read(environment, at), no.read(environment, at))
                })
            }
            EarlierMemory::Range(before, start, length, contents) => {
                let (is_in_object, distance) = at.relative_to(*start);
                let hits = is_in_object & distance.ult(*length);
                let byte = match contents {
                    _ if hits.is_zero() => return before.read(environment, at),
                    RangeContents::Repeated(byte) => *byte,
                    RangeContents::Copied(source, from) => {
                        let offset = from.offset + distance.zero_resize(from.offset.width);
                        source.read(environment, Location { offset, ..*from })
                    }
                };
                Lane::select(hits, byte, before.read(environment, at))
            }
        }
    }
}
