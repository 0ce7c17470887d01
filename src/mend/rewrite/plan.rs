//! What one FileCheck call needs done to the checks of a test.

use std::collections::BTreeMap;

use crate::checks::{ScriptCheck, Suffix};
use crate::mend::Obstacle;

#[derive(Default)]
pub(in crate::mend) struct CheckEdits {
    /// By the line of the test that has the check, from 1.
    pub(super) rewrites: BTreeMap<usize, CheckEdit>,
    /// The lines of the new output that checks have to match.
    pub(super) lines: Vec<usize>,
    /// How many checks it deletes along with a no-op that the migration has dropped.
    pub(super) dropped_no_ops: usize,
    /// A `-NOT` that has gone blind, and that no edit can help.
    pub loss: Option<Obstacle>,
}

/// What happens at one check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct CheckEdit {
    pub before: Vec<NewCheck>,
    pub own: OwnEdit,
    pub after: Vec<NewCheck>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum OwnEdit {
    #[default]
    Stays,
    Becomes(NewCheck),
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NewCheck {
    /// All between the prefix and the pattern, such as `-NEXT:    `.
    pub head: Vec<u8>,
    pub pattern: Vec<u8>,
}

impl CheckEdits {
    pub(super) fn at(&mut self, check: &ScriptCheck) -> &mut CheckEdit {
        self.rewrites.entry(check.line.unwrap_or_default()).or_default()
    }

    /// The lines of the checks that it changes, or adds others beside.
    pub fn edited_lines(&self) -> impl Iterator<Item = usize> {
        self.rewrites.keys().copied()
    }
}

impl NewCheck {
    /// A check that is laid out as `model` is. With `is_own`, it is a new version of that.
    pub fn like(model: &ScriptCheck, is_own: bool, suffix: Suffix, pattern: Vec<u8>) -> Self {
        let (text, directive) = (model.text, &model.directive);
        let head = &text[directive.name.end..directive.pattern.start];
        if is_own && suffix == directive.suffix {
            return Self { head: head.to_vec(), pattern };
        }
        let name: &[u8] = match suffix {
            Suffix::Next => b"-NEXT",
            Suffix::Same => b"-SAME",
            Suffix::Empty => b"-EMPTY",
            Suffix::Dag => b"-DAG",
            Suffix::Label => b"-LABEL",
            Suffix::Plain | Suffix::Not | Suffix::Count => b"",
        };
        let mut own =
            [name, if is_own && directive.literal { b"{LITERAL}:" } else { b":" }].concat();
        let blanks = head.len() - head.trim_ascii_end().len();
        let width = match blanks {
            _ if pattern.is_empty() => 0,
            0 if !directive.pattern.is_empty() => 0,
            2.. => head.len().max(own.len() + 1),
            _ => own.len() + 1,
        };
        own.resize(width.max(own.len()), b' ');
        Self { head: own, pattern }
    }
}
