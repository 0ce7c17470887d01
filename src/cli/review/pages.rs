//! What the screen says about each step.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use similar::TextDiff;

use super::steps::{Agenda, Red, Step};
use super::text::{BOLD, CYAN, FAINT, GREEN, Line, PLAIN, RED, YELLOW, diff, side_by_side, wrap};
use crate::pipeline::{Finding, FindingKind};
use crate::report::{count, display_path};
use crate::suite::LastResults;

const EXAMPLES: usize = 3;
/// From this width on, the difference in output stands beside the proposed edit, and not above it.
const TWO_COLUMNS: usize = 100;
/// The lines on each side of a finding, at first and with "more".
const CONTEXT: [usize; 2] = [3, 25];

pub(super) struct Pages<'a> {
    pub agenda: &'a Agenda,
    pub ledger: &'a LastResults<'a>,
    pub root: &'a Path,
    pub kinds: &'a [&'static FindingKind],
    pub shows_more: bool,
}

impl Pages<'_> {
    pub fn of(&self, step: &Step, width: usize) -> Vec<Line> {
        match step {
            Step::Cause(name) => wrap(&self.cause(name), width),
            Step::Test(name) => self.test(name, &self.agenda.red[name], width),
            Step::Findings(code, name) => wrap(&self.findings(code, name), width),
        }
    }

    fn cause(&self, cause: &str) -> Vec<Line> {
        let tests: Vec<_> = self.agenda.tests_of(cause).collect();
        let examples = tests
            .iter()
            .filter_map(|(name, red)| Some((*name, *red, red.diagnosis.examples.get(cause)?)));
        let mut examples: Vec<_> = examples.collect();
        // Examples that differ tell more than one line three times.
        let mut lines_shown = BTreeSet::new();
        examples.sort_by_cached_key(|(.., example)| !lines_shown.insert(example.new.clone()));
        let mended = tests.iter().filter(|(_, red)| red.is_mended_by(cause)).count();
        let waiting = tests.iter().filter(|(_, red)| red.diagnosis.is_explained()).count() - mended;
        let mut effect =
            format!("In {}. Accepting it mends {mended} now", count(tests.len(), "test"));
        if waiting > 0 {
            effect += &format!(", and {waiting} more together with other causes");
        }
        if let rest @ 1.. = tests.len() - mended - waiting {
            effect += &format!(". In {rest}, something else differs too");
        }
        let mut lines = vec![
            Line::new(YELLOW.bold(), cause),
            Line::new(PLAIN, examples.first().map_or("", |(.., example)| &example.meaning)),
            Line::new(BOLD, effect + "."),
        ];
        for (name, red, example) in
            examples.iter().take(if self.shows_more { usize::MAX } else { EXAMPLES })
        {
            lines.extend([Line::default(), Line::new(CYAN, display_path(name))]);
            lines.extend(diff(&format!("-{}\n+{}", example.old, example.new)));
            if let Some(difference) = red.result.difference.as_ref().filter(|_| self.shows_more) {
                lines.push(Line::new(FAINT, "All that differs in it:"));
                lines.extend(diff(difference));
            }
        }
        lines
    }

    fn test(
        &self,
        name: &Path,
        Red { result, diagnosis, accepted, findings }: &Red,
        width: usize,
    ) -> Vec<Line> {
        let checks = if diagnosis.generated { "generated checks" } else { "an author's checks" };
        let mut head =
            vec![Line::new(YELLOW.bold(), display_path(name)).and(FAINT, format!("  {checks}"))];
        let causes = diagnosis.causes.iter().map(|cause| match accepted.contains(cause) {
            true => format!("{cause} (accepted)"),
            false => cause.clone(),
        });
        if !diagnosis.causes.is_empty() {
            head.push(
                Line::new(BOLD, "Causes: ").and(PLAIN, causes.collect::<Vec<_>>().join(", ")),
            );
        }
        if diagnosis.unexplained && result.difference.is_some() {
            let instructions = |growth: i64| count(growth.unsigned_abs() as usize, "instruction");
            head.push(Line::new(
                BOLD,
                match diagnosis.growth {
                    Some(growth @ 1..) => format!(
                        "No cause explains all of it. The code gains {}.",
                        instructions(growth)
                    ),
                    Some(growth @ ..=-1) => format!(
                        "No cause explains all of it. The code loses {}.",
                        instructions(growth)
                    ),
                    _ => "No cause explains all of it.".to_owned(),
                },
            ));
        }
        if self.shows_more || result.difference.is_none() {
            head.extend(findings.iter().flat_map(|it| self.finding(name, it, CONTEXT[0])));
        } else {
            // The difference is what matters, so each kind of finding gets two rows at most.
            let mut codes = BTreeSet::new();
            let firsts = findings.iter().filter(|it| codes.insert(&it.code));
            head.extend(firsts.flat_map(|it| title(it).wrap(width).into_iter().take(2)));
            if let more @ 1.. = findings.len() - codes.len() {
                head.push(Line::new(FAINT, format!("m shows {}.", count(more, "more finding"))));
            }
        }
        head.push(Line::default());
        let proposal = self.ledger.proposal(name);
        if let (None, Err(reason)) = (&result.difference, &proposal) {
            head.push(Line::new(BOLD, "No edit is proposed: ").and(PLAIN, format!("{reason}.")));
            return wrap(&head, width);
        }

        let mut output =
            vec![Line::new(BOLD, "Output: ").and(RED, "- old").and(PLAIN, " ").and(GREEN, "+ new")];
        output.extend(match &result.difference {
            Some(difference) => diff(difference),
            None => vec![Line::new(FAINT, "There is no difference to show.")],
        });
        let mut edit = vec![Line::new(BOLD, "Proposed edit of the test")];
        edit.extend(match proposal {
            Ok((old, new)) => {
                let (old, new) = (old.to_str_lossy(), new.to_str_lossy());
                let radius = if self.shows_more { 10 } else { 1 };
                diff(
                    &TextDiff::from_lines(&*old, &*new)
                        .unified_diff()
                        .context_radius(radius)
                        .to_string(),
                )
            }
            Err(reason) => vec![Line::new(PLAIN, format!("None: {reason}"))],
        });
        let body = match width >= TWO_COLUMNS {
            true => side_by_side(&output, &edit, width),
            false => wrap(&[output, vec![Line::default()], edit].concat(), width),
        };
        [wrap(&head, width), body].concat()
    }

    fn findings(&self, code: &str, name: &Path) -> Vec<Line> {
        let kind = self.kinds.iter().find(|kind| kind.code == code);
        let findings = self.agenda.findings(code, Some(name));
        let mut lines = vec![
            Line::new(YELLOW.bold(), code)
                .and(FAINT, format!("  {} of this kind", self.agenda.findings(code, None).len())),
            Line::new(PLAIN, kind.map_or("", |kind| kind.summary)),
        ];
        let help = findings.first().map(|(_, it)| &it.help).filter(|help| !help.is_empty());
        lines.extend(help.map(|help| Line::new(BOLD, "What to do: ").and(PLAIN, help)));
        lines.extend([Line::default(), Line::new(CYAN, display_path(name))]);
        let context = CONTEXT[usize::from(self.shows_more)];
        for (_, finding) in findings {
            lines.extend(self.finding(name, finding, context).into_iter().chain([Line::default()]));
        }
        lines
    }

    /// A finding with the lines around it, as the file has them now.
    fn finding(&self, name: &Path, finding: &Finding, context: usize) -> Vec<Line> {
        let text = fs::read(self.root.join(name)).unwrap_or_default();
        let mut lines = vec![title(finding)];
        let numbered = (1usize..).zip(text.lines()).take(finding.new_line + context);
        for (number, line) in numbered.skip(finding.new_line.saturating_sub(context + 1)) {
            let (line, is_own) = (line.to_str_lossy(), number == finding.new_line);
            if is_own && !finding.text.is_empty() && !line.starts_with(&finding.text) {
                lines.push(Line::new(FAINT, "    was ").and(RED, &finding.text).into_code());
            }
            let (mark, style) = if is_own { ('>', BOLD) } else { (' ', PLAIN) };
            lines.push(Line::new(FAINT, format!("{mark}{number:6} ")).and(style, line).into_code());
        }
        lines
    }
}

fn title(finding: &Finding) -> Line {
    Line::new(BOLD, format!("Line {}: ", finding.new_line)).and(PLAIN, &finding.message)
}
