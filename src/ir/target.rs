//! Which data layout holds for a module. Tools fill in a missing one from the triple, and `llc`
//! replaces a written one with its target's.

use super::layout::DataLayout;
use super::{Module, Triple, Type};
use crate::syntax::contains;

/// What a test's RUN lines say about the targets of its modules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs {
    /// Each triple or architecture that they name.
    pub triples: Vec<Vec<u8>>,
    /// Whether one of them generates code.
    pub has_back_end: bool,
    /// Whether one of them gives a layout of its own.
    pub has_layout: bool,
}

impl<'a> Module<'a> {
    /// Tells it how the test runs it. Call this before anything asks about its layout.
    pub(crate) fn run_for(&self, runs: impl FnOnce() -> Runs) {
        self.runs.get_or_init(runs);
    }

    fn triples(&self) -> impl Iterator<Item = &[u8]> {
        let named = self.runs.get().into_iter().flat_map(|runs| &runs.triples);
        named.map(Vec::as_slice).chain(Some(self.triple()).filter(|own| !own.is_empty()))
    }

    /// What all its targets say about pointers, if they agree.
    fn implied_layout(&self) -> Option<&'static str> {
        let mut layouts = self.triples().map(|triple| Triple(triple).pointer_layout());
        layouts.next()?.filter(|&first| layouts.all(|other| other == Some(first)))
    }

    pub(crate) fn data_layout(&self) -> &DataLayout {
        self.data_layout.get_or_init(|| {
            let implied = || self.implied_layout().map(str::as_bytes);
            DataLayout::new(self.index().data_layout.or_else(implied).unwrap_or_default())
        })
    }

    /// Whether [`Self::data_layout`] is right about pointers, even if it is open otherwise.
    pub(crate) fn knows_pointers(&self) -> bool {
        let bits = |implied: &str| DataLayout::new(implied.as_bytes()).pointer_bits(0);
        let fits = |implied| bits(implied) == self.data_layout().pointer_bits(0);
        !self.runs.get().is_some_and(|runs| runs.has_layout)
            && (self.triples().next().is_none()
                || !self.leaves_layout_open()
                || self.implied_layout().is_some_and(fits))
    }

    /// Whether [`Self::layout`] of a type holds for every tool that gets the module.
    pub(crate) fn is_layout_certain(&self, ty: &'a [u8]) -> bool {
        let is_usual = || self.knows_pointers() && self.data_layout().pointer_bits(0) >= 32;
        self.layout(ty).is_some() && (!self.leaves_layout_open() || is_usual() && self.is_plain(ty))
    }

    /// Whether all usual targets align the parts of a type alike, as those of a vtable.
    fn is_plain(&self, ty: &'a [u8]) -> bool {
        match self.read_type(ty) {
            Type::Pointer(0 | 1) | Type::Integer(8 | 16 | 32) | Type::Float(32) => true,
            Type::Array(_, element) => self.is_plain(element),
            Type::Struct(fields, _) => fields.iter().all(|field| self.is_plain(field)),
            _ => false,
        }
    }

    /// Whether a tool may lay types out in another way than [`Self::layout`] does.
    pub(crate) fn leaves_layout_open(&self) -> bool {
        *self.is_layout_open.get_or_init(|| {
            let runs = self.runs.get().cloned().unwrap_or_default();
            let has_target = runs.has_back_end || self.triples().next().is_some();
            let Some(written) = self.index().data_layout.filter(|it| !it.is_empty()) else {
                return has_target || runs.has_layout;
            };
            let is_foreign = |triple: &[u8]| {
                Triple(triple).architecture() != Triple(self.triple()).architecture()
            };
            runs.has_layout
                || runs.has_back_end && (self.triple().is_empty() || self.triples().any(is_foreign))
                // Most targets came to align this type more widely.
                || has_target && !contains(written, "i128") && self.has_token("i128")
        })
    }
}
