//! Where a text's RUN lines, directives and statements stand.
//!
//! Each part is found when first asked for. An edit within lines moves it along, and any other edit
//! forgets it, so it always equals what a fresh reading would give. Debug builds check that.

use super::{Document, FileKind};
use crate::syntax::{AppliedEdit, contains, line_end};
use crate::testfile::{Checks, Pipeline, Regions, RunCommand};
use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct TextLayout {
    pub pipelines: OnceCell<Vec<Pipeline>>,
    pub checks: OnceCell<Checks>,
    pub regions: OnceCell<Regions>,
    /// What passes have derived from the text, one of each type. No edit keeps these.
    pub facts: RefCell<Vec<Rc<dyn Any>>>,
}

impl TextLayout {
    /// The same, without the facts.
    pub fn copy(&self) -> Self {
        let (pipelines, checks, regions) =
            (self.pipelines.clone(), self.checks.clone(), self.regions.clone());
        Self { pipelines, checks, regions, facts: RefCell::default() }
    }

    /// What is left of it after the `changes` that make `new` of the document's text.
    pub fn follow(self, document: &Document, new: &[u8], changes: &[AppliedEdit]) -> Self {
        let old = document.text();
        // RUN lines nearly always stand above every edit.
        let is_above = |end: usize| {
            changes.first().is_some_and(|first| {
                line_end(old, end) <= first.old.start && !contains(&new[first.new.start..], "RUN:")
            })
        };
        let pipelines = moved(self.pipelines, |pipelines| {
            end_of_commands(pipelines).is_some_and(is_above).then_some(())
        });
        let same_runs = pipelines.get().is_some();
        let regions = moved(self.regions, |regions| {
            (same_runs || !contains(new, "split-file"))
                .then(|| regions.follow(old, new, changes))?
        });
        // What is no module in a `.ll` file is read as checks.
        let same_fragment = document.kind() != FileKind::Ir || regions.get().is_some();
        let checks = moved(self.checks, |checks| {
            (same_runs && same_fragment)
                .then(|| checks.follow(new, changes, document.settings()))?
        });
        Self { pipelines, checks, regions, facts: RefCell::default() }
    }
}

fn moved<T>(part: OnceCell<T>, follow: impl FnOnce(&mut T) -> Option<()>) -> OnceCell<T> {
    let followed = part.into_inner().and_then(|mut part| follow(&mut part).map(|()| part));
    followed.map_or_else(OnceCell::new, OnceCell::from)
}

/// Where the last word of the RUN lines ends.
pub(super) fn end_of_commands(pipelines: &[Pipeline]) -> Option<usize> {
    pipelines.iter().flat_map(|pipeline| &pipeline.commands).map(RunCommand::end).max()
}
