//! lit's `%if CONDITION %{ ... %} %else %{ ... %}`.

use crate::syntax::{Span, find};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conditional {
    /// From `%if` to the last `%}`.
    pub whole: Span,
    pub condition: Span,
    /// What stands between the braces after the condition.
    pub then: Span,
    /// The same after `%else`.
    pub otherwise: Option<Span>,
}

impl Conditional {
    /// The arm that lit takes if the condition is `value`.
    pub fn arm(&self, value: bool) -> Option<Span> {
        if value { Some(self.then) } else { self.otherwise }
    }
}

/// The conditionals of one joined RUN line, in the order in which they start. One that is never
/// closed is left out, since lit rejects it.
pub(super) fn find_all(script: &[u8]) -> Vec<Conditional> {
    let (mut open, mut closed, mut offset) = (Vec::<Conditional>::new(), Vec::new(), 0);
    while let Some(percent) = find(&script[offset..], "%") {
        let (start, rest) = (offset + percent, &script[offset + percent..]);
        offset = start + if rest.starts_with(b"%%") { 2 } else { 1 };
        if rest.starts_with(b"%if ") {
            let Some(brace) = find(rest, "%{") else { break };
            let condition = Span::new(start + "%if ".len(), start + brace).trimmed(script);
            offset = start + brace + "%{".len();
            let (whole, then) = (Span::at(start), Span::at(offset));
            open.push(Conditional { whole, condition, then, otherwise: None });
        } else if rest.starts_with(b"%}")
            && let Some(mut last) = open.pop()
        {
            offset = start + "%}".len();
            last.otherwise.as_mut().unwrap_or(&mut last.then).end = start;
            last.whole.end = offset;
            let after = script[offset..].trim_ascii_start().strip_prefix(b"%else");
            match after.and_then(|after| after.trim_ascii_start().strip_prefix(b"%{")) {
                Some(arm) if last.otherwise.is_none() => {
                    offset = script.len() - arm.len();
                    open.push(Conditional { otherwise: Some(Span::at(offset)), ..last });
                }
                _ => closed.push(last),
            }
        }
    }
    closed.sort_by_key(|conditional| conditional.whole.start);
    closed
}

/// What lit leaves of `script` if its `conditionals` come out as `values`.
pub(super) fn resolve<T: Copy>(
    script: &[T],
    conditionals: &[Conditional],
    values: impl Iterator<Item = bool>,
) -> Vec<T> {
    let mut dropped = Vec::new();
    for (conditional, value) in conditionals.iter().zip(values) {
        let Span { start, end } = conditional.whole;
        let arm = conditional.arm(value).unwrap_or(Span::at(end));
        dropped.extend([Span::new(start, arm.start), Span::new(arm.end, end)]);
    }
    dropped.sort_unstable();
    let (mut left, mut copied) = (Vec::new(), 0);
    for span in dropped {
        left.extend(&script[copied..span.start.max(copied)]);
        copied = copied.max(span.end);
    }
    left.extend(&script[copied..]);
    left
}
