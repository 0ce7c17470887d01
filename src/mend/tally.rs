//! The differences that have made checks fail.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::{Cause, LineDifference, SpellingChange};
use super::compare::{Comparison, Language, SectionKind};
use super::shortened;
use crate::behaviour::plain_name;

/// A cause in one test, with the first line that it covers.
#[derive(Clone, Debug)]
pub(crate) struct CauseOccurrence {
    pub cause: Cause,
    /// How many checked lines it covers.
    pub lines: usize,
    /// As the two compilers printed it.
    pub old: String,
    pub new: String,
    /// What has been done to the text of those lines.
    pub(super) spellings: BTreeSet<SpellingChange>,
}

/// What differs in the checked lines of one part of the output.
#[derive(Clone, Default)]
pub(crate) struct CheckedDifferences {
    /// The names of the causes.
    pub causes: BTreeSet<String>,
    pub is_unexplained: bool,
}

/// By the name of an IR function, without its `@`. None stands for all the rest of the output.
pub(crate) type DifferencesByFunction = BTreeMap<Option<String>, CheckedDifferences>;

#[derive(Clone, Default)]
pub(super) struct CauseTally {
    pub by_function: DifferencesByFunction,
    /// By name.
    pub causes: BTreeMap<String, CauseOccurrence>,
    pub is_unexplained: bool,
    /// The old lines that really differ, in the call that is being walked.
    pub lines: BTreeSet<usize>,
    /// The lines of the test whose checks spelled out a type's fields, and are deleted.
    pub lost_types: Vec<usize>,
}

impl CauseTally {
    /// Takes in a difference that belongs to no line of the old output.
    pub fn add_without_a_line(&mut self) {
        self.is_unexplained = true;
        self.by_function.entry(None).or_default().is_unexplained = true;
    }

    /// Takes in how the old line `line` has changed.
    pub fn add(&mut self, comparison: &Comparison, line: usize, change: LineDifference) {
        if change.is_none() {
            return;
        }
        self.lines.insert(line);
        self.is_unexplained |= change.is_unexplained;
        let section = comparison.old.section_of(line);
        let is_function = (section.language, section.kind) == (Language::Ir, SectionKind::Function);
        let name = is_function.then(|| plain_name(&section.name));
        let differences = self.by_function.entry(name).or_default();
        differences.is_unexplained |= change.is_unexplained;
        differences.causes.extend(change.causes.iter().map(Cause::name));
        for cause in change.causes {
            let occurrence = self.causes.entry(cause.name()).or_insert_with(|| {
                let new = comparison.partner(line).map(|it| shortened(comparison.new.line(it)));
                CauseOccurrence {
                    cause,
                    lines: 0,
                    old: shortened(&comparison.printed[comparison.printed_line(line)]),
                    new: new.unwrap_or_default(),
                    spellings: BTreeSet::new(),
                }
            });
            occurrence.lines += 1;
            occurrence.spellings.extend(change.spellings.iter().cloned());
        }
    }
}
