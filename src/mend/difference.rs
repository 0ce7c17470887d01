//! A real difference between two outputs, as a person is to see it.

use std::collections::BTreeSet;

use super::causes::Explainer;
use super::compare::{Language, Listing, Role, SectionKind, opcode};
use super::shortened;

const CONTEXT: usize = 2;
const MOST_LINES_SHOWN: usize = 80;

/// The differences of some sections, in the unified format, with what each compiler really printed.
/// A line that has only been respelled counts as context.
#[derive(Default)]
pub(super) struct Difference {
    shown: Vec<String>,
    /// How many instructions those sections have gained.
    pub growth: i64,
    pub has_code: bool,
}

/// One line of a diff, with the old line that it stands at.
struct Row {
    mark: char,
    old: usize,
    new: usize,
}

impl Difference {
    /// Adds the sections that hold these old lines.
    pub fn add(&mut self, explainer: &Explainer, lines: &BTreeSet<usize>) {
        let comparison = &explainer.comparison;
        let (old, new) = (&comparison.old, &comparison.new);
        let sections: BTreeSet<usize> = lines.iter().map(|&line| old.lines[line].section).collect();
        for section in sections {
            let rows = rows(explainer, section, lines);
            if old.sections[section].kind == SectionKind::Function {
                let count = |mark, listing, line: fn(&Row) -> usize| {
                    rows.iter()
                        .filter(|row| row.mark == mark && is_instruction(listing, line(row)))
                        .count() as i64
                };
                self.growth += count('+', new, |row| row.new) - count('-', old, |row| row.old);
                self.has_code = true;
            }
            let is_near = |index: usize| {
                rows[index.saturating_sub(CONTEXT)..rows.len().min(index + CONTEXT + 1)]
                    .iter()
                    .any(|row| row.mark != ' ')
            };
            let indices: Vec<usize> = (0..rows.len()).filter(|&index| is_near(index)).collect();
            let mut hunks: Vec<&[usize]> =
                indices.chunk_by(|before, next| before + 1 == *next).collect();
            // What no check looks at has not failed the test.
            let matters = |hunk: &&[usize]| hunk.iter().any(|&row| lines.contains(&rows[row].old));
            if hunks.iter().any(matters) {
                hunks.retain(matters);
            }
            let heading = shortened(
                &comparison.printed[comparison.printed_line(old.sections[section].lines.start)],
            );
            for hunk in hunks {
                self.shown.push(format!(
                    "@@ -{} +{} @@ {heading}",
                    rows[hunk[0]].old + 1,
                    rows[hunk[0]].new + 1
                ));
                self.shown.extend(hunk.iter().map(|&row| match &rows[row] {
                    Row { mark: '-', old, .. } => format!(
                        "-{}",
                        shortened(&comparison.printed[comparison.printed_line(*old)])
                    ),
                    Row { mark, new: line, .. } => format!("{mark}{}", shortened(new.line(*line))),
                }));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    pub fn text(&self) -> Option<String> {
        (!self.is_empty()).then(|| cut_short(&self.shown, MOST_LINES_SHOWN))
    }
}

/// The first `most` lines of a diff, and how many more it has.
pub(super) fn cut_short(lines: &[impl AsRef<str>], most: usize) -> String {
    let shown: String = lines.iter().take(most).flat_map(|line| [line.as_ref(), "\n"]).collect();
    match lines.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} ... and {more} more lines\n"),
    }
}

fn rows(explainer: &Explainer, section: usize, counted: &BTreeSet<usize>) -> Vec<Row> {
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
    for line in old.essential(lines.clone()) {
        let Some(partner) = in_place(line) else {
            let is_real = comparison.partner(line).is_some() || !comparison.may_vanish(line);
            rows.extend(is_real.then_some(Row { mark: '-', old: line, new: next }));
            continue;
        };
        added.extend(new.essential(next..partner).filter(is_added).map(|new| Row {
            mark: '+',
            old: line,
            new,
        }));
        // A value's new name shows only where a check has failed for it.
        let spelled = if counted.contains(&line) { old.line(line) } else { b"" };
        let reads_the_same =
            comparison.printed[comparison.printed_line(line)] == *new.line(partner);
        if explainer.change(line, spelled).is_none() || reads_the_same && !counted.contains(&line) {
            rows.append(&mut added);
            rows.push(Row { mark: ' ', old: line, new: partner });
        } else {
            rows.push(Row { mark: '-', old: line, new: partner });
            added.push(Row { mark: '+', old: line, new: partner });
        }
        next = partner + 1;
    }
    let rest = new.essential(next..whole.map_or(next, |whole| whole.end)).filter(is_added);
    rows.extend(added.into_iter().chain(rest.map(|new| Row {
        mark: '+',
        old: lines.end - 1,
        new,
    })));
    rows
}

/// Labels, directives, comments and debug records are none.
fn is_instruction(listing: &Listing, line: usize) -> bool {
    let words = &listing.lines[line].words;
    let first = listing.line(line).trim_ascii_start();
    let is_named = |opcode: usize| {
        listing.word(&words[opcode]).first().is_some_and(u8::is_ascii_alphabetic)
            && !listing.word(&words[opcode]).ends_with(b":")
    };
    let is_in_machine_body =
        listing.section_of(line).language != Language::Machine || !first.starts_with(b"- ");
    listing.lines[line].role == Role::Essential
        && listing.line(line).starts_with(b" ")
        && !matches!(first, [b'.' | b'#' | b';' | b'/', ..])
        && is_in_machine_body
        && opcode(listing, line).is_some_and(is_named)
}
