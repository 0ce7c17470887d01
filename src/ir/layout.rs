//! Sizes, alignments and offsets, by the module's data layout and LLVM's defaults.

use super::{Module, Type};
use crate::syntax::{NESTING_LIMIT, number};
use std::collections::BTreeMap;
use std::rc::Rc;

/// How a type lies in memory. All but `bits` are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The size of its value.
    pub bits: u64,
    /// The distance between neighbours in an array.
    pub size: u64,
    /// The alignment that the ABI asks for.
    pub alignment: u64,
    /// The alignment that the target prefers.
    pub preferred_alignment: u64,
    /// Where each field of a struct starts.
    pub offsets: Rc<[u64]>,
}

/// The ABI and the preferred alignment.
type AlignmentPair = [u64; 2];

/// A `target datalayout` string.
pub(crate) struct DataLayout {
    /// By the letter of the kind of type, and its bits or address space.
    alignments: BTreeMap<(u8, u64), AlignmentPair>,
    /// The bits of a pointer and of its offsets, by address space.
    pointers: BTreeMap<u32, [u32; 2]>,
    pub stack_alignment: Option<u64>,
    pub alloca_address_space: u32,
    pub program_address_space: u32,
    pub is_big_endian: bool,
}

const DEFAULTS: &[u8] = b"p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128\
    -v64:64-v128:128-a:0:64";

impl DataLayout {
    pub(super) fn new(written: &[u8]) -> Self {
        let mut layout = Self {
            alignments: BTreeMap::new(),
            pointers: BTreeMap::new(),
            stack_alignment: None,
            alloca_address_space: 0,
            program_address_space: 0,
            is_big_endian: false,
        };
        let entries = [DEFAULTS, written].into_iter().flat_map(|it| it.split(|&byte| byte == b'-'));
        for (&letter, rest) in entries.filter_map(<[u8]>::split_first) {
            let number = |digits| number(digits).and_then(|it| it.try_into().ok()).unwrap_or(0);
            layout.add(letter, &rest.split(|&byte| byte == b':').map(number).collect::<Vec<u32>>());
        }
        layout
    }

    fn add(&mut self, letter: u8, numbers: &[u32]) {
        let (key, abi, rest) = match (letter, numbers) {
            (b'p', &[space, bits, abi, ref rest @ ..]) => {
                self.pointers.insert(space, [bits, *rest.get(1).unwrap_or(&bits)]);
                (space, abi, rest)
            }
            (b'i' | b'f' | b'v' | b'a', &[bits, abi, ref rest @ ..]) => (bits, abi, rest),
            (b'S', &[bits]) => return self.stack_alignment = (bits > 0).then_some(bits as u64 / 8),
            (b'A', &[space]) => return self.alloca_address_space = space,
            (b'P', &[space]) => return self.program_address_space = space,
            (b'E', _) => return self.is_big_endian = true,
            _ => return,
        };
        let bytes = [abi, *rest.first().unwrap_or(&abi)].map(|bits| u64::from(bits / 8).max(1));
        self.alignments.insert((letter, key.into()), bytes);
    }

    fn pointer(&self, space: u32) -> [u32; 2] {
        *self.pointers.get(&space).unwrap_or(&self.pointers[&0])
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space)[0]
    }

    /// The width in which a GEP adds up its offsets.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space)[1]
    }

    /// That of the next wider integer in the layout, or else of the widest.
    fn integer(&self, bits: u64) -> Option<AlignmentPair> {
        let wider = self.alignments.range((b'i', bits)..=(b'i', u64::MAX)).next();
        wider.or_else(|| self.alignments.range(..(b'i', bits)).next_back()).map(|(_, it)| *it)
    }

    fn exact_or_natural(&self, letter: u8, bits: u64) -> Option<AlignmentPair> {
        let natural = || Some([bits.div_ceil(8).checked_next_power_of_two()?; 2]);
        self.alignments.get(&(letter, bits)).copied().or_else(natural)
    }
}

impl<'a> Module<'a> {
    /// The layout of a type. None if it has no fixed size, or is too large or too deep.
    pub fn layout(&self, ty: &'a [u8]) -> Option<Layout> {
        self.layout_within(ty, NESTING_LIMIT)
    }

    fn layout_within(&self, ty: &'a [u8], depth: usize) -> Option<Layout> {
        if let Some(known) = self.layouts.borrow().get(ty) {
            return known.clone();
        }
        let layout = self.lay_out(ty, depth.checked_sub(1)?);
        self.layouts.borrow_mut().insert(ty, layout.clone());
        layout
    }

    fn lay_out(&self, ty: &'a [u8], depth: usize) -> Option<Layout> {
        let rules = self.data_layout();
        let mut offsets = Vec::new();
        let (bits, [alignment, preferred_alignment]) = match self.read_type(ty) {
            Type::Integer(bits) => (bits.into(), rules.integer(bits.into())?),
            Type::Float(bits) => (bits.into(), rules.exact_or_natural(b'f', bits.into())?),
            Type::Pointer(space) => {
                let entry = |space: u32| rules.alignments.get(&(b'p', space.into()));
                (rules.pointer_bits(space).into(), *entry(space).or(entry(0))?)
            }
            Type::Vector(length, element) => {
                let bits = self.layout_within(element, depth)?.bits.checked_mul(length)?;
                (bits, rules.exact_or_natural(b'v', bits)?)
            }
            Type::Array(length, element) => {
                let element = self.layout_within(element, depth)?;
                let bits = element.size.checked_mul(length)?.checked_mul(8)?;
                (bits, [element.alignment, element.preferred_alignment])
            }
            Type::Struct(fields, is_packed) => {
                let (mut end, mut widest) = (0u64, 1);
                for field in fields.iter() {
                    let field = self.layout_within(field, depth)?;
                    let alignment = if is_packed { 1 } else { field.alignment };
                    let offset = end.checked_next_multiple_of(alignment)?;
                    offsets.push(offset);
                    (end, widest) = (offset.checked_add(field.size)?, widest.max(alignment));
                }
                let [abi, preferred] = rules.alignments[&(b'a', 0)].map(|least| least.max(widest));
                let bits = end.checked_next_multiple_of(widest)?.checked_mul(8)?;
                (bits, [if is_packed { 1 } else { abi }, preferred])
            }
            Type::ScalableVector(..) | Type::Other => return None,
        };
        let size = bits.div_ceil(8).checked_next_multiple_of(alignment)?;
        Some(Layout { bits, size, alignment, preferred_alignment, offsets: offsets.into() })
    }
}
