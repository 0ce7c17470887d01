//! Tests that several releases of LLVM run. No pass knows of them: the upgrade itself says what a
//! check becomes, and this joins both spellings into one pattern, spares what only older releases
//! run, and cuts it all back when those are dropped.

mod cut;
mod cut_conditions;
mod cut_patterns;
mod cut_prefixes;
mod forms;
mod join;
mod notes;
mod older_checks;
mod prefix_flags;

pub(crate) use cut_conditions::delete_comment;
pub(crate) use cut_prefixes::directives_with;
pub(crate) use join::without_common_ends;
pub(super) use join::{JOINING, accept_both};
pub(crate) use notes::NotedChoice;
pub(super) use older_checks::{OLDER_RELEASE_BROKEN, ONLY_OLDER_RELEASES};
pub(crate) use prefix_flags::{without_release_tag, write_prefix_flags};

use std::ops::Range;

use super::{FileKind, Outcome, Settings, Severity};
use crate::document::Document;
use crate::passes::Registry;
use crate::syntax::Span;
use crate::testfile::RELEASE_KEYWORDS;

/// False only if all releases run the test alike.
pub(super) fn may_name_releases(document: &Document) -> bool {
    RELEASE_KEYWORDS.iter().any(|keyword| document.holds(keyword))
}

/// Upgrades a test to `target`. `migrate` runs the passes on a text, and also returns whether it has
/// changed or reported a text that [may name releases](may_name_releases).
pub(super) fn upgrade(
    (text, kind): (&[u8], FileKind),
    given: &Settings,
    target: Option<u32>,
    migrate: impl Fn(&[u8], &Settings) -> (Outcome, bool),
) -> Outcome {
    let upgrade = |text: &[u8], settings: &Settings| {
        let (mut outcome, mut names_releases) = migrate(text, settings);
        // The passes say nothing of the edits that they hold back, but the target needs those too.
        if settings.keep_working_on.is_some() {
            let (mut plain, is_named) =
                migrate(text, &Settings { keep_working_on: None, ..settings.clone() });
            plain.findings.retain(|finding| finding.severity == Severity::Review);
            outcome.adopt_findings(text, plain.findings);
            names_releases |= is_named;
        }
        (outcome, names_releases)
    };
    // Most tests name no release, and most of the others need no edit. So this looks only afterwards.
    let (outcome, names_releases) = upgrade(text, given);
    let careful = |target| {
        older_checks::upgrade_around((text, kind), given, target, &|text, it| upgrade(text, it).0)
    };
    target.filter(|_| names_releases).and_then(careful).unwrap_or(outcome)
}

impl Registry {
    /// The passes that irmigrate comes with.
    pub fn builtin() -> Self {
        let mut registry = Self::of_families();
        // This one runs recipes, which no pass of a family can.
        registry.register(cut::PASS);
        registry
    }
}

/// What an upgrade did to a text.
struct UpgradedText {
    output: Vec<u8>,
    changes: Vec<(Range<usize>, Range<usize>)>,
}

impl UpgradedText {
    fn new(outcome: Outcome) -> Self {
        Self { changes: outcome.changes(), output: outcome.output.unwrap_or_default() }
    }

    /// Each stretch that changed in or around `span`, with its new text.
    fn touching(&self, span: Span) -> impl Iterator<Item = (Span, &[u8])> {
        let first =
            self.changes.partition_point(|(old, _)| old.end < span.start + old.len().min(1));
        let changes =
            self.changes[first..].iter().take_while(move |(old, _)| old.start <= span.end);
        changes.map(|(old, new)| (Span::new(old.start, old.end), &self.output[new.clone()]))
    }

    /// The changes of a pattern, if they all stay within it.
    fn within(&self, pattern: Span) -> Option<Vec<(Span, &[u8])>> {
        let is_inside = |(old, new): &(Span, &[u8])| {
            pattern.start <= old.start && old.end <= pattern.end && !new.contains(&b'\n')
        };
        let changes: Vec<_> = self.touching(pattern).collect();
        changes.iter().all(is_inside).then_some(changes)
    }
}

/// The text of `span` after `changes`, which lie in it.
pub(crate) fn changed(text: &[u8], span: Span, changes: &[(Span, &[u8])]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), span.start);
    for (old, new) in changes {
        result.extend([&text[copied..old.start], new].concat());
        copied = old.end;
    }
    result.extend(&text[copied..span.end]);
    result
}
