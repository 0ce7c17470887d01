//! Directives and mnemonics that `llc` spells in another way, for the same machine code.

use super::assembly::{Assembly, Targets};
use super::phrase::{Phrase, check_rows, reword};
use crate::document::Document;
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains};
use crate::testfile::Suffix;
use std::collections::BTreeMap;

pub(super) const PASS: Pass =
    Pass::new("assembly-text", "Respells checks of the assembly that `llc` prints, by the rows of a recipe.", run)
        .details(
            "Rows are as for `output-text`. One that starts with targets and a colon, as in `x86 arm: `, is for \
             those alone. A line changes only if every run that checks it is of `llc`, for such a target.",
        )
        .example("$ --to 22\n; RUN: llc -mtriple=riscv64 < %s | FileCheck %s\n; CHECK: call memcpy@plt\n")
        .options(&[
            RELEASE,
            PassOption::new(
                "changed",
                "{}",
                "Each old text and the new one, which must not hold the old.",
            )
            .checked(check_rows),
        ])
        .findings(&[step::WEAKENED, step::NO_COMMON_SPELLING]);

fn run(document: &mut Document, options: &Options) {
    if !document.fact(Targets::of).meet(&[]) {
        return;
    }
    let step = Step::rejected(step::release(options));
    let mut by_targets = BTreeMap::<&str, Vec<Phrase>>::new();
    for (old, new) in options.table("changed") {
        let (targets, old) = old.split_once(": ").unwrap_or(("", old));
        by_targets.entry(targets).or_default().push(Phrase { old, new });
    }
    // Rows for different targets may meet in one line, so each group gets a sweep of its own.
    for (targets, mut rows) in by_targets {
        let targets: Vec<_> = targets.split_whitespace().collect();
        if !document.fact(Targets::of).meet(&targets) {
            continue;
        }
        rows.retain(|row| !row.trigger().is_empty() && document.holds(row.trigger()));
        if rows.is_empty() {
            continue;
        }
        let (text, mut edits) = (document.text(), Edits::new());
        for directive in document.fact(Assembly::of).directives(&targets) {
            if rows.iter().any(|row| contains(&text[directive.pattern], row.trigger()))
                && let Some(row) = reword(&rows, text, directive.pattern, &mut edits)
                && directive.suffix == Suffix::Not
            {
                let Phrase { old, new } = rows[row];
                let message = format!("nothing tells `{old}` from `{new}`, so this forbids both");
                step.weakens(document, directive.pattern.start, &message);
            }
        }
        step.commit(document, edits);
    }
}
