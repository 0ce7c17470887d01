//! Keywords, attributes and types that a release respelled or removed.

use crate::document::{Document, FindingKind};
use crate::passes::upgrade::operands::remove_token;
use crate::passes::upgrade::step::{self, RELEASE, REMOVED, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, Tokens};
use crate::testfile::Reading;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "keywords",
    "Respells keywords, attributes and types, by the rows of a recipe.",
    run,
)
.details(
    "A row matches whole tokens, whatever their spacing. Of two rows that match, the longer wins. \
     A row that starts with `before N: ` is for text that only releases before N act on. It needs \
     `--from`, since the edit would wake that text in a later test.",
)
.example("$ --to 22\ndeclare x86_64_win64cc void @f()\n")
.options(&[
    RELEASE,
    PassOption::new("changed", "{}", "Each old spelling and the new one. An empty one deletes it."),
    PassOption::new("removed", "{}", "Each spelling that is reported, and what to do about it."),
])
.findings(&[REMOVED, DEPENDS_ON_RELEASE, step::ERROR_AT_RISK, step::NO_COMMON_SPELLING]);

const DEPENDS_ON_RELEASE: FindingKind = FindingKind::note(
    "depends-on-release",
    "Old releases of LLVM acted on this text and later ones ignore it, so it stays.",
    "If the tests were written for such an old release, name it with `--from`.",
)
.example("$ --to 22\ndeclare void @f() \"no-frame-pointer-elim\"=\"true\"\n");

struct Row<'a> {
    old: Tokens<'a>,
    /// The new spelling, or the advice.
    text: &'a str,
    is_removed: bool,
    /// The first release that ignores the old spelling.
    ignored_since: Option<u32>,
}

/// A row's left side without its `before N: `, and that release.
fn split_release(old: &str) -> (&str, Option<u32>) {
    let parts = old.strip_prefix("before ").and_then(|rest| rest.split_once(": "));
    parts.map_or((old, None), |(release, old)| (old, release.parse().ok()))
}

fn run(document: &mut Document, options: &Options) {
    let step = Step::rejected(step::release(options));
    let all = || {
        let changed = options.table("changed").map(|row| (row, false));
        changed.chain(options.table("removed").map(|row| (row, true)))
    };
    let mut triggers: Vec<&str> = all()
        .map(|((old, _), _)| {
            // A short part, such as `i32 7`, is in nearly every file.
            let old = split_release(old).0;
            old.split([',', '=']).map(str::trim).find(|part| part.len() > 5).unwrap_or(old)
        })
        .filter(|word| !word.is_empty())
        .collect();
    triggers.sort_unstable();
    triggers.dedup_by(|next, last| next.starts_with(*last));
    let rows = std::cell::LazyCell::new(|| {
        let rows = all().map(|((old, text), is_removed)| {
            let (old, ignored_since) = split_release(old);
            Row { old: Tokens::of(old.as_bytes()), text, is_removed, ignored_since }
        });
        rows.collect::<Vec<_>>()
    });
    step.rewrite(document, &triggers, |document, piece, tokens, edits| {
        let mut index = 0;
        while index < tokens.len() && piece.reading == Reading::Ir {
            let matches = |row: &&Row| {
                !row.old.is_empty()
                    && (0..row.old.len()).all(|at| row.old.text(at) == tokens.text(index + at))
            };
            let Some(row) = rows.iter().filter(matches).max_by_key(|row| row.old.len()) else {
                index += 1;
                continue;
            };
            let run = index..index + row.old.len();
            index = run.end;
            if let Some(release) = row.ignored_since.filter(|&it| !step::predates(document, it)) {
                if document.settings().from.is_none() && !piece.is_check() {
                    let message = format!("before LLVM {release}, this meant `{}`", row.text);
                    document.report(&DEPENDS_ON_RELEASE, tokens.span(run.start).start, message);
                }
            } else if !row.is_removed {
                respell(tokens, run, row.text, piece.is_check(), edits);
            } else if !piece.is_check() && step::is_frozen(document, piece.span.start) {
                step.endangers(document, tokens.span(run.start).start);
            } else if !piece.is_check() {
                let old = step::shown(row.old.source());
                let message = format!("LLVM {} has no `{old}`: {}", step.release, row.text);
                document.report(&REMOVED, tokens.span(run.start).start, message);
            }
        }
    });
}

fn respell(tokens: &Tokens, run: Range<usize>, new: &str, is_check: bool, edits: &mut Edits) {
    // LLVM prints string attributes last, sorted by their names.
    let mut place = run.start;
    while is_check
        && tokens.kind(run.start) == Kind::String
        && place > 0
        && tokens.kind(place - 1) == Kind::String
    {
        let name = if place > 2 && tokens.is(place - 2, "=") { place - 3 } else { place - 1 };
        if new.starts_with('"') && tokens.text(name) < new.as_bytes() {
            break;
        }
        place = name;
    }
    if place == run.start && !new.is_empty() {
        return edits.replace(tokens.span_of(run), new);
    } else if !new.is_empty() {
        edits.insert(tokens.span(place).start, format!("{new} "));
    }
    edits.delete(tokens.span_of(run.clone()));
    remove_token(tokens, run.end - 1, edits);
}
