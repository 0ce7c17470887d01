//! A real difference between two outputs, as a person is to see it: whole, and the real change first.
//!
//! The text is a unified diff. A hunk of less interest says so in a line after its header, which
//! starts with a backslash, as the format's own remarks do.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::causes::{Explainer, LineDifference};
use super::compare::{CompilerOutput, Language, LineRole, SectionKind, opcode};
use super::shortened;

const CONTEXT: usize = 2;
const EXPLAINED: &str = "\\ Explained by ";
const ELSEWHERE: &str = "\\ No failing check is near";

/// Why a hunk is shown, the most interesting first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HunkKind {
    /// No cause explains it, and a check has failed for it.
    Unexplained,
    /// It stands in a section that has failed, but away from the failing checks.
    Elsewhere,
    /// These causes explain each of its lines.
    Explained(BTreeSet<String>),
}

/// The hunks of a difference that [`Difference::text`] has written.
pub(crate) fn hunks(difference: &str) -> impl Iterator<Item = (HunkKind, &str)> {
    let mut rest = difference;
    std::iter::from_fn(move || {
        let end = rest.find("\n@@ ").map_or(rest.len(), |at| at + 1);
        let hunk = &rest[..end];
        rest = &rest[end..];
        let remark = hunk.lines().nth(1).unwrap_or_default();
        let kind = match remark.strip_prefix(EXPLAINED) {
            Some(causes) => HunkKind::Explained(causes.split(", ").map(Into::into).collect()),
            None if remark == ELSEWHERE => HunkKind::Elsewhere,
            None => HunkKind::Unexplained,
        };
        (!hunk.is_empty()).then_some((kind, hunk))
    })
}

/// The differences of some sections, with what each compiler really printed. A line that has only
/// been respelled counts as context.
#[derive(Default)]
pub(super) struct Difference {
    hunks: Vec<OutputHunk>,
    /// How many instructions those sections have gained.
    pub growth: i64,
    pub has_code: bool,
}

struct OutputHunk {
    kind: HunkKind,
    /// That of its section.
    growth: i64,
    text: String,
}

/// One line of a diff, with the old line that it stands at.
struct DiffRow {
    mark: char,
    old: usize,
    new: usize,
    /// The causes that explain it. None do for a line that differs in any other way.
    causes: Option<Vec<String>>,
}

impl Difference {
    /// Adds the sections that hold these old lines.
    pub fn add(&mut self, explainer: &Explainer, lines: &BTreeSet<usize>) {
        let comparison = &explainer.comparison;
        let (old, new) = (&comparison.old, &comparison.new);
        let printed = |line| &comparison.printed[comparison.printed_line(line)];
        let sections: BTreeSet<usize> = lines.iter().map(|&line| old.lines[line].section).collect();
        for section in sections {
            let (rows, mut growth) = (rows(explainer, section, lines), 0);
            if old.sections[section].kind == SectionKind::Function {
                let gain = |row: &DiffRow| match row.mark {
                    '+' => i64::from(is_instruction(new, row.new)),
                    '-' => -i64::from(is_instruction(old, row.old)),
                    _ => 0,
                };
                growth = rows.iter().map(gain).sum();
                self.growth += growth;
                self.has_code = true;
            }
            let heading = shortened(printed(old.sections[section].lines.start));
            for (kind, range) in split_into_hunks(&rows, lines) {
                let DiffRow { old: old_start, new: new_start, .. } = rows[range.start];
                let mut text = format!("@@ -{} +{} @@ {heading}\n", old_start + 1, new_start + 1);
                match &kind {
                    HunkKind::Unexplained => {}
                    HunkKind::Elsewhere => text += &format!("{ELSEWHERE}\n"),
                    HunkKind::Explained(causes) => {
                        let causes = Vec::from_iter(causes.iter().map(String::as_str));
                        text += &format!("{EXPLAINED}{}\n", causes.join(", "));
                    }
                }
                for row in &rows[range] {
                    let line = if row.mark == '-' { printed(row.old) } else { new.line(row.new) };
                    text += &format!("{}{}\n", row.mark, line.trim_ascii().as_bstr());
                }
                self.hunks.push(OutputHunk { kind, growth, text });
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty()
    }

    /// Among hunks of one kind, those of the function that has grown most come first.
    pub fn text(&self) -> Option<String> {
        let mut hunks = Vec::from_iter(&self.hunks);
        hunks.sort_by_key(|hunk| {
            let is_explained = matches!(hunk.kind, HunkKind::Explained(_));
            (is_explained, hunk.kind == HunkKind::Elsewhere, Reverse(hunk.growth.max(0)))
        });
        (!self.is_empty()).then(|| hunks.iter().map(|hunk| hunk.text.as_str()).collect())
    }
}

/// Gives each run of changed rows its context, and joins neighbours that are alike. `failing` has the
/// old lines for which a check has failed.
fn split_into_hunks(rows: &[DiffRow], failing: &BTreeSet<usize>) -> Vec<(HunkKind, Range<usize>)> {
    let is_context = |row: &&DiffRow| row.mark == ' ';
    let (mut hunks, mut end) = (Vec::<(HunkKind, Range<usize>)>::new(), 0);
    for run in rows.chunk_by(|left, right| is_context(&left) == is_context(&right)) {
        let start = end;
        end += run.len();
        if run[0].mark == ' ' {
            continue;
        }
        let before = rows[..start].iter().rev().take(CONTEXT).take_while(is_context).count();
        let after = rows[end..].iter().take(CONTEXT).take_while(is_context).count();
        let range = start - before..end + after;
        let causes: Option<Vec<_>> = run.iter().map(|row| row.causes.clone()).collect();
        let kind = match causes {
            Some(causes) => HunkKind::Explained(causes.into_iter().flatten().collect()),
            None if rows[range.clone()].iter().any(|row| failing.contains(&row.old)) => {
                HunkKind::Unexplained
            }
            None => HunkKind::Elsewhere,
        };
        let neighbour = hunks.last_mut().filter(|(_, last)| last.end >= range.start);
        match (neighbour, kind) {
            (Some((HunkKind::Explained(all), last)), HunkKind::Explained(causes)) => {
                all.extend(causes);
                last.end = range.end;
            }
            (
                Some((joined @ (HunkKind::Unexplained | HunkKind::Elsewhere), last)),
                kind @ (HunkKind::Unexplained | HunkKind::Elsewhere),
            ) => (*joined, last.end) = (kind.min(joined.clone()), range.end),
            (_, kind) => hunks.push((kind, range)),
        }
    }
    // An author's check may fail far from the line that has changed.
    if hunks.iter().all(|(kind, _)| *kind == HunkKind::Elsewhere) {
        hunks.iter_mut().for_each(|(kind, _)| *kind = HunkKind::Unexplained);
    }
    hunks
}

fn rows(explainer: &Explainer, section: usize, counted: &BTreeSet<usize>) -> Vec<DiffRow> {
    let comparison = &explainer.comparison;
    let (old, new) = (&comparison.old, &comparison.new);
    let lines = old.sections[section].lines.clone();
    let in_place = |line: usize| comparison.partner(line).filter(|_| !comparison.has_moved(line));
    let whole = comparison.lines_of_partner(section);
    let mut next =
        whole.as_ref().map(|whole| whole.start).or(lines.clone().find_map(in_place)).unwrap_or(0);
    let (mut rows, mut added) = (Vec::new(), Vec::new());
    let is_added =
        |line: &usize| comparison.origin(*line).is_none_or(|origin| comparison.has_moved(origin));
    let names = |change: LineDifference| {
        let names = change.causes.iter().map(|cause| cause.name());
        (!change.is_unexplained).then(|| names.collect::<Vec<_>>())
    };
    for line in old.essential(lines.clone()) {
        let row = |mark, new, causes| DiffRow { mark, old: line, new, causes };
        let Some(partner) = in_place(line) else {
            if comparison.partner(line).is_some() || !comparison.may_vanish(line) {
                let no_op = explainer.dropped_no_op(line);
                rows.push(row(
                    '-',
                    next,
                    no_op.and_then(|_| names(LineDifference::no_op_dropped())),
                ));
            }
            continue;
        };
        added.extend(new.essential(next..partner).filter(is_added).map(|new| row('+', new, None)));
        // A value's new name shows only where a check has failed for it.
        let spelled = if counted.contains(&line) { old.line(line) } else { b"" };
        let reads_the_same =
            comparison.printed[comparison.printed_line(line)] == *new.line(partner);
        let change = explainer.change(line, spelled);
        if change.is_none() || reads_the_same && !counted.contains(&line) {
            rows.append(&mut added);
            rows.push(row(' ', partner, None));
        } else {
            let causes = names(change);
            rows.push(row('-', partner, causes.clone()));
            added.push(row('+', partner, causes));
        }
        next = partner + 1;
    }
    let rest = new.essential(next..whole.map_or(next, |whole| whole.end)).filter(is_added);
    let rest = rest.map(|new| DiffRow { mark: '+', old: lines.end - 1, new, causes: None });
    rows.extend(added.into_iter().chain(rest));
    rows
}

/// Labels, directives, comments and debug records are none.
fn is_instruction(listing: &CompilerOutput, line: usize) -> bool {
    let words = &listing.lines[line].words;
    let first = listing.line(line).trim_ascii_start();
    let is_named = |opcode: usize| {
        listing.word(&words[opcode]).first().is_some_and(u8::is_ascii_alphabetic)
            && !listing.word(&words[opcode]).ends_with(b":")
    };
    let is_in_machine_body =
        listing.section_of(line).language != Language::Machine || !first.starts_with(b"- ");
    listing.lines[line].role == LineRole::Essential
        && listing.line(line).starts_with(b" ")
        && !matches!(first, [b'.' | b'#' | b';' | b'/', ..])
        && is_in_machine_body
        && opcode(listing, line).is_some_and(is_named)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mend::tests::{examine, function};

    #[test]
    fn nothing_is_cut_and_the_real_change_comes_before_what_a_cause_explains() {
        let sums = (0..100).map(|it| format!("%s{it} = add i32 %x, {it}\n")).collect::<String>();
        let call = |last| format!("call void @g({}i32 {last})", "i32 %x, ".repeat(50));
        let old = format!("{sums}fence seq_cst\n{}", call(1));
        let new = format!("{}fence seq_cst\n{}", sums.replace("add", "add nuw"), call(2));
        let checks: String = old.lines().map(|line| format!("CHECK: {line}\n")).collect();
        let (examination, _) = examine(&checks, &[("", &function(&old), &function(&new))]);
        let difference = examination.difference.unwrap();
        let [(first, real), (second, explained)] = &Vec::from_iter(hunks(&difference))[..] else {
            panic!("{difference}")
        };
        assert_eq!(*first, HunkKind::Unexplained);
        assert!(real.contains(&format!("\n+{}\n", call(2))), "{real}");
        assert_eq!(*second, HunkKind::Explained(["add-gains-nuw".to_owned()].into()));
        assert_eq!(explained.matches("= add nuw").count(), 100);
    }
}
