//! The new checks must be as general as the old ones: if those passed with other numbers for all values,
//! nodes or groups, so do these.

use bstr::ByteSlice;

use super::MendedCall;
use crate::checks::FileCheckVerdict;
use crate::mend::Obstacle;
use crate::syntax::number;

/// What comes before a number that a printer hands out, and what it is the number of.
const NUMBERED: &[(&str, &str)] = &[
    ("%", "values"),
    ("%arg", "arguments"),
    ("^bb", "blocks"),
    ("!", "metadata nodes"),
    (" #", "attribute groups"),
    ("#map", "maps"),
    ("#loc", "locations"),
    ("distinct[", "distinct attributes"),
];

pub(super) fn loss(call: &MendedCall) -> Option<Obstacle> {
    let (old, new) = (call.comparison.printed, &call.comparison.new.text[..]);
    let untouched = call.present_patterns();
    let written =
        call.mended.script.checks.iter().map(|check| &check.text[check.directive.pattern]);
    let written: Vec<&[u8]> = written.filter(|pattern| !untouched.contains(pattern)).collect();
    NUMBERED.iter().find_map(|&(start, things)| {
        // In assembly, `#4` is an operand.
        if start == " #" && !old.contains_str("\nattributes #")
            || !written.iter().any(|it| it.contains_str(start.trim_start()))
        {
            return None;
        }
        let (old, new) = (renumbered(old, start)?, renumbered(new, start)?);
        let run = call.mended.script.run(&new);
        if run.verdict() != FileCheckVerdict::Fails
            || call.original.script.run(&old).verdict() != FileCheckVerdict::Passes
        {
            return None;
        }
        let check = run.failures[0].check.map(|index| &call.mended.script.checks[index]);
        let pattern =
            crate::mend::shortened(check.map_or(b"", |it| &it.text[it.directive.pattern]));
        Some(Obstacle::anywhere(format_args!(
            "`{pattern}` would depend on the numbers of {things}, as no check did before"
        )))
    })
}

/// `output` with 1000 added to each number after `start`, if it has any.
fn renumbered(output: &[u8], start: &str) -> Option<Vec<u8>> {
    let (mut text, mut copied) = (Vec::with_capacity(output.len()), 0);
    for first in output.find_iter(start).map(|at| at + start.len()) {
        let end = first + output[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let goes_on =
            output.get(end).is_some_and(|next| next.is_ascii_alphabetic() || *next == b'_');
        if let Some(number) = number(&output[first..end]).filter(|_| !goes_on) {
            text.extend(
                [&output[copied..first], number.saturating_add(1000).to_string().as_bytes()]
                    .concat(),
            );
            copied = end;
        }
    }
    (copied > 0).then(|| [&text, &output[copied..]].concat())
}
