//! What the screen says about one entry of the list.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::text::{
    BOLD, CYAN, FAINT, GREEN, PLAIN, RED, StyledLine, YELLOW, diff, side_by_side, wrap,
};
use crate::behaviour::Behaviour;
use crate::decisions::{ReviewEntry, ReviewGroup, ReviewSession};
use crate::pipeline::{Finding, FindingKind};
use crate::report::{GroupKind, TestGroup, behaviour_lines, count, difference_parts, display_path};
use crate::suite::{Diagnosis, TestResult, says_that_test_fails};

/// How many tests stand for a group, unless more is asked for.
const EXAMPLES: usize = 3;
/// From this width on, the difference in output stands beside the proposed edit, and not above it.
const TWO_COLUMNS: usize = 120;
/// The lines on each side of a finding, at first and with "more".
const CONTEXT: [usize; 2] = [3, 25];

pub(super) struct EntryDetails<'a> {
    pub session: &'a ReviewSession<'a>,
    pub kinds: &'a [&'static FindingKind],
    pub search: &'a str,
    pub shows_more: bool,
    pub width: usize,
}

impl EntryDetails<'_> {
    pub fn of(&self, entry: &ReviewEntry) -> Vec<StyledLine> {
        let group = self.session.queue.group(entry);
        match (&entry.file, group.tests()) {
            (Some(name), Some(_)) => self.test(group, name),
            (None, Some(tests)) => wrap(&self.tests(entry, tests), self.width),
            (_, None) => wrap(&self.findings(entry, group), self.width),
        }
    }

    fn result(&self, name: &Path) -> Option<&TestResult> {
        self.session.queue.test(name)?.test.as_ref()
    }

    fn tests(&self, entry: &ReviewEntry, group: &TestGroup) -> Vec<StyledLine> {
        let files = self.session.files_of(entry, self.search);
        let (all, mended) =
            (count(group.files.len(), "test"), self.session.mended_by(entry, &files));
        let effect = if files.len() < group.files.len() {
            let (left, mended) = (files.len(), count(mended.len(), "test"));
            format!(
                "In {all}, of which the search and your rejections leave {left}. Accepting mends {mended}."
            )
        } else if group.accept_flags().is_empty() {
            format!("In {all}, with an edit proposed for {}.", mended.len())
        } else {
            format!("In {all}. {}", group.effect())
        };
        let mut lines = vec![StyledLine::new(YELLOW.bold(), &group.name)];
        if !group.meaning.is_empty() {
            lines.push(StyledLine::new(PLAIN, &group.meaning));
        }
        lines.push(StyledLine::new(BOLD, effect));
        let example = |name: &&PathBuf| {
            let examples = &self.result(name)?.diagnosis.as_ref()?.examples;
            Some(&examples.get(group.causes.first()?)?.new)
        };
        // Examples that differ tell more than one line three times.
        let (mut shown, mut lines_seen) = (Vec::from_iter(&files), BTreeSet::new());
        shown.sort_by_cached_key(|name| example(name).is_some_and(|it| !lines_seen.insert(it)));
        shown.truncate(if self.shows_more { usize::MAX } else { EXAMPLES });
        for name in &shown {
            lines.extend([StyledLine::default(), StyledLine::new(CYAN, display_path(name))]);
            lines.extend(self.sample(entry, group, name).into_iter().flatten());
        }
        if let more @ 1.. = files.len() - shown.len() {
            let hint =
                format!("And {more} more. m shows all that differs in each, and Enter lists them.");
            lines.extend([StyledLine::default(), StyledLine::new(FAINT, hint)]);
        }
        lines
    }

    /// What one test contributes to the page of its group.
    fn sample(
        &self,
        entry: &ReviewEntry,
        group: &TestGroup,
        name: &Path,
    ) -> Option<Vec<StyledLine>> {
        let (queue, result) = (&self.session.queue, self.result(name)?);
        if group.kind == GroupKind::ProgramFails || result.difference.is_none() {
            let failure =
                queue.findings(queue.group(entry), name).find(|it| says_that_test_fails(it));
            return Some(self.finding(name, failure?, 1));
        }
        let diagnosis = result.diagnosis.as_ref()?;
        let mut lines = behaviour(diagnosis, self.shows_more);
        let examples = group.causes.iter().filter_map(|cause| diagnosis.examples.get(cause));
        lines.extend(examples.flat_map(|it| diff(&format!("-{}\n+{}", it.old, it.new))));
        if self.shows_more {
            lines.extend(self.difference(result));
        } else if group.causes.is_empty() {
            let first = difference_parts(result).into_iter().next()?;
            lines.extend(diff(first.hunks.split("\n@@ ").next()?));
        }
        Some(lines)
    }

    fn test(&self, group: &ReviewGroup, name: &Path) -> Vec<StyledLine> {
        let Some(result) = self.result(name) else { return Vec::new() };
        let mut head = vec![StyledLine::new(YELLOW.bold(), display_path(name))];
        if let Some(diagnosis) = &result.diagnosis {
            let checks =
                if diagnosis.generated { "  generated checks" } else { "  an author's checks" };
            head[0] = head[0].clone().and(FAINT, checks);
            head.extend(behaviour(diagnosis, self.shows_more));
            head.extend(causes(diagnosis).filter(|_| result.difference.is_some()));
        }
        let findings = Vec::from_iter(self.session.queue.findings(group, name));
        if self.shows_more || result.difference.is_none() {
            head.extend(findings.iter().flat_map(|it| self.finding(name, it, CONTEXT[0])));
        } else {
            // The difference says why it fails, and each other kind of finding gets one row.
            let mut codes = BTreeSet::new();
            let others =
                findings.iter().filter(|it| !says_that_test_fails(it) && codes.insert(&it.code));
            head.extend(others.map(|it| title(it).fitted_within(self.width)));
        }
        let obstacle = self.session.last.proposal(name).err().filter(|it| !it.is_empty());
        head.extend(obstacle.map(|reason| {
            StyledLine::new(RED.bold(), "It cannot be accepted: ").and(PLAIN, format!("{reason}."))
        }));

        let output = self.difference(result);
        let proposal = result.diagnosis.as_ref().and_then(|it| it.proposal.as_ref());
        let edit = proposal.map(|proposal| {
            let title = StyledLine::new(BOLD, "Proposed edit of the test");
            [vec![StyledLine::default(), title], diff(proposal)].concat()
        });
        let body = match edit {
            Some(edit) if self.width >= TWO_COLUMNS => side_by_side(&output, &edit, self.width),
            edit => wrap(&[output, edit.unwrap_or_default()].concat(), self.width),
        };
        [wrap(&head, self.width), body].concat()
    }

    /// The real change, and then each other part, folded unless more is asked for.
    fn difference(&self, result: &TestResult) -> Vec<StyledLine> {
        let mut lines = Vec::new();
        for part in difference_parts(result) {
            let size = format!(" ({})", count(part.changed_lines(), "changed line"));
            let title = StyledLine::new(BOLD, &part.title).and(FAINT, size);
            if part.is_folded && !self.shows_more {
                lines.extend([StyledLine::default(), title.and(FAINT, " is folded; m opens it")]);
            } else {
                lines
                    .extend([StyledLine::default(), title.and(RED, " - old").and(GREEN, " + new")]);
                lines.extend(diff(&part.hunks));
            }
        }
        lines
    }

    fn findings(&self, entry: &ReviewEntry, group: &ReviewGroup) -> Vec<StyledLine> {
        let queue = &self.session.queue;
        let all = || group.files.iter().flat_map(|name| queue.findings(group, name));
        let kind = self.kinds.iter().find(|kind| kind.code == group.name);
        let mut lines = vec![
            StyledLine::new(YELLOW.bold(), &group.name)
                .and(FAINT, format!("  {} of this kind", all().count())),
            StyledLine::new(PLAIN, kind.map_or("", |kind| kind.summary)),
        ];
        let help = all().next().map(|it| &it.help).filter(|help| !help.is_empty());
        lines.extend(help.map(|help| StyledLine::new(BOLD, "What to do: ").and(PLAIN, help)));
        let files = self.session.files_of(entry, self.search);
        for name in files.iter().take(if self.shows_more { usize::MAX } else { EXAMPLES }) {
            lines.extend([StyledLine::default(), StyledLine::new(CYAN, display_path(name))]);
            let context = CONTEXT[usize::from(self.shows_more && entry.file.is_some())];
            lines
                .extend(queue.findings(group, name).flat_map(|it| self.finding(name, it, context)));
        }
        lines
    }

    /// A finding with the lines around it, as the file has them now.
    fn finding(&self, name: &Path, finding: &Finding, context: usize) -> Vec<StyledLine> {
        let text = fs::read(self.session.last.path(name)).unwrap_or_default();
        let mut lines = vec![title(finding)];
        let numbered = (1usize..).zip(text.lines()).take(finding.new_line + context);
        for (number, line) in numbered.skip(finding.new_line.saturating_sub(context + 1)) {
            let (line, is_own) = (line.to_str_lossy(), number == finding.new_line);
            if is_own && !finding.text.is_empty() && !line.starts_with(&finding.text) {
                lines.push(StyledLine::new(FAINT, "    was ").and(RED, &finding.text).into_code());
            }
            let (mark, style) = if is_own { ('>', BOLD) } else { (' ', PLAIN) };
            lines.push(
                StyledLine::new(FAINT, format!("{mark}{number:6} ")).and(style, line).into_code(),
            );
        }
        lines
    }
}

/// A counterexample is always shown whole. Why other functions are not proved waits for "more".
fn behaviour(diagnosis: &Diagnosis, shows_more: bool) -> Vec<StyledLine> {
    let (style, most) = match diagnosis.behaviour {
        Some(Behaviour::Differs) => (RED.bold(), usize::MAX),
        Some(Behaviour::Same) => (GREEN, 0),
        _ => (PLAIN, if shows_more { usize::MAX } else { 1 }),
    };
    let mut lines = behaviour_lines(diagnosis).into_iter();
    let sentence = lines.next().map(|sentence| StyledLine::new(style, sentence));
    let functions =
        lines.take(most).map(|it| StyledLine::new(PLAIN, format!("  {it}")).into_code());
    sentence.into_iter().chain(functions).collect()
}

fn causes(diagnosis: &Diagnosis) -> impl Iterator<Item = StyledLine> {
    let named = diagnosis.causes.iter().map(|cause| match diagnosis.accepted.contains(cause) {
        true => format!("{cause} (accepted)"),
        false => cause.clone(),
    });
    let named = Vec::from_iter(named).join(", ");
    let instructions = |growth: i64| count(growth.unsigned_abs() as usize, "instruction");
    let rest = match diagnosis.growth {
        Some(growth @ 1..) => format!(": the code gains {}.", instructions(growth)),
        Some(growth @ ..=-1) => format!(": the code loses {}.", instructions(growth)),
        _ => ".".to_owned(),
    };
    let what = if named.is_empty() { "it" } else { "the rest" };
    let rest = diagnosis
        .unexplained
        .then(|| StyledLine::new(BOLD, format!("No cause explains {what}{rest}")));
    let named = (!named.is_empty()).then(|| StyledLine::new(BOLD, "Causes: ").and(PLAIN, named));
    named.into_iter().chain(rest)
}

fn title(finding: &Finding) -> StyledLine {
    StyledLine::new(BOLD, format!("Line {}: ", finding.new_line)).and(PLAIN, &finding.message)
}
