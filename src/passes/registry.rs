//! The passes that a run can name.

use super::{CONDITIONS, Condition, Pass, built_in};
use crate::document::{CHECK_FINDINGS, FindingKind, NESTING_TOO_DEEP};

/// The built-in passes, and any of your own.
#[derive(Clone, Debug)]
pub struct Registry {
    passes: Vec<Pass>,
}

impl Registry {
    /// The passes of this folder, to which the pipeline adds its own.
    pub(crate) fn of_families() -> Self {
        Self { passes: built_in() }
    }

    /// Adds a pass, in place of any that has its name.
    pub fn register(&mut self, pass: Pass) {
        self.passes.retain(|known| known.name != pass.name);
        self.passes.push(pass);
    }

    /// Every pass.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The pass with this name.
    pub fn pass(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.name == name)
    }

    pub(crate) fn conditions(&self) -> &'static [Condition] {
        CONDITIONS
    }

    /// Every cause that a pass, a condition or the document can report, by code.
    pub(crate) fn findings(&self) -> Vec<&'static FindingKind> {
        let of_passes = self.passes.iter().flat_map(|pass| pass.findings);
        let of_conditions = CONDITIONS.iter().flat_map(|condition| condition.findings);
        let mut kinds: Vec<_> = of_passes
            .chain(of_conditions)
            .chain(CHECK_FINDINGS)
            .chain(super::rules::FINDINGS)
            .chain([&NESTING_TOO_DEEP])
            .collect();
        kinds.sort_by_key(|kind| kind.code);
        kinds.dedup_by_key(|kind| kind.code);
        kinds
    }
}
