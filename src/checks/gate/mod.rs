//! The gate: every edit of a check passes through here, so that a pass need only say what to write
//! and how sure it is.
//!
//! The gate keeps `-SAME` lines, variables, `-NEXT` anchors and `@LINE` offsets valid, and reports
//! the edits that are not exact.

mod chains;
mod claims;
pub(crate) mod definitions;
pub(crate) mod line_offsets;
mod removal;

pub(crate) use chains::whole_line;
pub(crate) use removal::CheckRemoval;

use super::{CheckedFile, Concern, ConcernKind, Suffix};
use crate::syntax::{AppliedEdit, Edits, Span, contains, line_around};

/// Adjusts `edits` to the checks that they touch, before they are applied. `test` is called only if
/// needed, since it may have to read the checks. `may_have_chains` says whether the file has a
/// `-SAME`.
pub(crate) fn admit<'a>(
    text: &[u8],
    test: impl Fn() -> CheckedFile<'a>,
    may_have_chains: bool,
    edits: &mut Edits,
) -> Vec<Concern> {
    let mut concerns = Vec::new();
    let is_crossed =
        |(old, new): (Span, &[u8])| chains::is_crossed(&text[old]) || chains::is_crossed(new);
    if may_have_chains && edits.iter().any(is_crossed) {
        chains::distribute(test(), edits);
    }
    if edits.writes("[[") || edits.writes("{{") {
        refuse_holes(test(), edits, &mut concerns);
    }
    if !edits.claims().is_empty() {
        claims::weigh(test(), edits, &mut concerns);
    }
    concerns
}

/// A `{LITERAL}` check can hold no hole, and a label no variable. Such a check stays as it is.
fn refuse_holes(test: CheckedFile, edits: &mut Edits, concerns: &mut Vec<Concern>) {
    let mut refused = Vec::new();
    for (old, new) in edits.iter().filter(|(_, new)| new.len() >= "[[X]]".len()) {
        let adds = |opening| contains(new, opening) && !contains(&test.text[old], opening);
        let (variable, regex) = (adds("[["), adds("{{"));
        let Some((_, directive)) =
            (variable || regex).then(|| test.checks.directive_around(old)).flatten()
        else {
            continue;
        };
        let message = match directive.suffix {
            _ if directive.literal => "this needs a regex or a variable, but is `{LITERAL}`",
            Suffix::Label if variable => "this needs a variable, but is a label",
            _ => continue,
        };
        concerns.push(ConcernKind::NotEditable.at(old.start, message));
        refused.push(directive.pattern);
    }
    edits.discard(refused);
}

/// Deletes the directives whose whole pattern `changes` took out in making `text`.
pub(crate) fn remove_emptied<'a>(
    text: &[u8],
    test: impl Fn() -> CheckedFile<'a>,
    changes: &[AppliedEdit],
    edits: &mut Edits,
) -> Vec<Concern> {
    let ends_directive = |offset: &usize| {
        matches!(text[*offset..], [] | [b'\r' | b'\n', ..])
            && text[..*offset].iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b':')
    };
    let emptied = |offset: usize| {
        let directives = &test().checks.directives;
        let index = directives.partition_point(|it| it.name.start < offset).checked_sub(1)?;
        let directive = &directives[index];
        (directive.pattern.is_empty()
            && directive.suffix != Suffix::Empty
            && line_around(text, directive.name.start).end >= offset.max(directive.name.end))
        .then_some(index)
    };
    let deletions = changes.iter().filter(|change| change.new.is_empty());
    let wanted: Vec<_> = deletions
        .map(|change| change.new.start)
        .filter(ends_directive)
        .filter_map(emptied)
        .collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let removal = CheckRemoval::new(test(), wanted.iter().copied());
    let stuck = wanted.into_iter().filter(|&index| !removal.removes(index)).map(|index| {
        let offset = test().checks.directives[index].name.start;
        ConcernKind::NotEditable
            .at(offset, "nothing is left of this check, but others depend on it")
    });
    stuck.chain(removal.write(edits)).collect()
}
