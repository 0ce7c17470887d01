//! Types as rows of lanes, and text in a form that does not depend on a module's names.

use super::{Lowering, text};
use crate::behaviour::form::FlatType;
use crate::ir::Type;
use crate::semantics::ScalarType;
use crate::syntax::{Kind, NESTING_LIMIT, Tokens};
use std::rc::Rc;

/// A value with more lanes is opaque.
const MOST_LANES: usize = 1024;

/// A long text stands as its hash, since nested types and nodes can double at each level.
fn bounded(text: String) -> String {
    if text.len() > 200 { blake3::hash(text.as_bytes()).to_string() } else { text }
}

impl<'a> Lowering<'a> {
    /// A type, in which a scalable vector has a fixed length if `vscale` is given.
    pub(super) fn read_type(&self, ty: &'a [u8]) -> Type<'a> {
        match (self.module.read_type(ty), self.vscale) {
            (Type::ScalableVector(length, element), Some(vscale)) => {
                Type::Vector(length.saturating_mul(vscale), element)
            }
            (ty, _) => ty,
        }
    }

    pub(super) fn flat_type(&mut self, ty: &'a [u8]) -> Rc<FlatType> {
        if let Some(known) = self.types.get(ty) {
            return known.clone();
        }
        self.depth += 1;
        self.is_too_deep |= self.depth > NESTING_LIMIT;
        let flat = if self.is_too_deep { opaque(text(ty)) } else { self.flatten(ty) };
        self.depth -= 1;
        self.types.entry(ty).or_insert(Rc::new(flat)).clone()
    }

    fn flatten(&mut self, ty: &'a [u8]) -> FlatType {
        let (layout, ty) =
            (self.module.data_layout(), self.module.type_definition(ty).unwrap_or(ty));
        match self.read_type(ty) {
            Type::Integer(_) | Type::Float(_) => match (ScalarType::named(ty), ty) {
                (Some(lane), _) => vector(text(ty), lane, 1),
                (None, b"x86_fp80") => vector(text(ty), ScalarType::Integer(80), 1),
                (None, b"ppc_fp128") => vector(text(ty), ScalarType::Integer(128), 1),
                (None, _) => opaque(text(ty)),
            },
            Type::Pointer(space) => {
                let width = layout.pointer_bits(space);
                let name =
                    if space == 0 { "ptr".into() } else { format!("ptr addrspace({space})") };
                match width == layout.index_bits(space) && (16..=64).contains(&width) {
                    true => vector(name, ScalarType::Pointer { space, width }, 1),
                    false => opaque(name),
                }
            }
            Type::Vector(length, element) => {
                let element = self.flat_type(element);
                let name = format!("<{length} x {}>", element.name);
                match element.lanes[..] {
                    [lane] if !element.is_opaque() && (1..=MOST_LANES as u64).contains(&length) => {
                        vector(name, lane, length as usize)
                    }
                    _ => opaque(name),
                }
            }
            Type::ScalableVector(length, element) => {
                let element = self.flat_type(element);
                let name = format!("<vscale x {length} x {}>", element.name);
                FlatType { element: element.lanes.first().copied(), ..opaque(name) }
            }
            Type::Array(length, element) => {
                let stride = self.module.layout(element).map_or(0, |layout| layout.size);
                let element = self.flat_type(element);
                let name = format!("[{length} x {}]", element.name);
                let members =
                    (0..length).map(|index| (index.wrapping_mul(stride), element.clone()));
                self.aggregate(ty, name, members)
            }
            Type::Struct(fields, is_packed) => {
                let fields: Vec<_> = fields.iter().map(|field| self.flat_type(field)).collect();
                let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                let name =
                    format!("{}{{{}}}", if is_packed { "packed " } else { "" }, names.join(", "));
                let offsets =
                    self.module.layout(ty).map(|layout| layout.offsets).unwrap_or_default();
                let offsets = offsets.iter().copied().chain(std::iter::repeat(0));
                self.aggregate(ty, name, offsets.zip(fields))
            }
            _ if ty == b"void" => FlatType { name: text(ty), ..FlatType::default() },
            _ if Tokens::of(ty).len() <= 1 => opaque(text(ty)),
            _ => opaque(self.portable_text(ty)),
        }
    }

    fn aggregate(
        &self,
        ty: &'a [u8],
        name: String,
        members: impl Iterator<Item = (u64, Rc<FlatType>)>,
    ) -> FlatType {
        let size = self.module.layout(ty).map(|layout| layout.bits.div_ceil(8));
        let mut flat = FlatType { name: bounded(name), size, ..FlatType::default() };
        for (count, (offset, member)) in members.enumerate() {
            let first = flat.lanes.len();
            if count.max(first + member.lanes.len()) > MOST_LANES {
                return opaque(flat.name);
            }
            for (inner, lanes) in &member.members {
                flat.members.push((offset + inner, first + lanes.start..first + lanes.end));
            }
            flat.lanes.extend(&member.lanes);
            flat.size = flat.size.and(member.size).and(size);
        }
        flat
    }

    /// The distance between neighbours of this type in an array.
    pub(super) fn stride(&mut self, ty: &'a [u8]) -> Option<u64> {
        match self.module.read_type(ty) {
            Type::ScalableVector(..) => self.flat_type(ty).size.map(u64::next_power_of_two),
            _ => self.module.layout(ty).map(|layout| layout.size),
        }
    }

    /// `written` with its named types and its metadata written out, and with even spacing.
    pub(super) fn portable_text(&mut self, written: &'a [u8]) -> String {
        let tokens = Tokens::of(written);
        let word = |index| match (tokens.kind(index), tokens.text(index)) {
            (Kind::Local, name) => {
                format!("{} of {:?} bytes", self.flat_type(name).name, self.stride(name))
            }
            (Kind::Metadata, name @ [_, b'0'..=b'9', ..]) => self.portable_node(name),
            (_, word) => text(word),
        };
        bounded((0..tokens.len()).map(word).collect::<Vec<_>>().join(" "))
    }

    /// A node that names itself, such as an alias scope, is told from its like by when it was met.
    fn portable_node(&mut self, reference: &'a [u8]) -> String {
        if let Some(known) = self.nodes.get(reference) {
            return known.clone();
        }
        let definition = self.module.metadata(reference);
        let is_distinct =
            definition.starts_with(b"distinct") || Tokens::of(definition).text(2) == reference;
        self.distinct_nodes += usize::from(is_distinct);
        self.nodes.insert(reference, format!("node {}", self.distinct_nodes));
        self.depth += 1;
        self.is_too_deep |= self.depth > NESTING_LIMIT;
        let written = if self.is_too_deep { String::new() } else { self.portable_text(definition) };
        self.depth -= 1;
        self.nodes.insert(reference, written.clone());
        written
    }
}

/// A vector or, with one lane, a scalar.
fn vector(name: String, lane: ScalarType, length: usize) -> FlatType {
    let size = Some((u64::from(lane.width()) * length as u64).div_ceil(8));
    FlatType { name, lanes: vec![lane; length], members: vec![(0, 0..length)], size, element: None }
}

fn opaque(name: String) -> FlatType {
    FlatType { name, lanes: vec![ScalarType::Opaque], ..FlatType::default() }
}
