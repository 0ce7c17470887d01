//! A pattern that is being written: a stretch of the new output, with holes in it.

use bstr::ByteSlice;

use super::variables::{Variable, VariableMention};
use crate::mend::compare::OutputName;
use crate::syntax::{Span, is_name_byte};

#[derive(Default)]
pub(super) struct PatternDraft {
    pub whole: Span,
    holes: Vec<(Span, DraftHole)>,
    /// Whether `{LITERAL}` rules out holes and escapes.
    is_literal: bool,
}

pub(super) enum DraftHole {
    /// Text of a pattern, which stays as it is.
    Written(Vec<u8>),
    /// The regex of a wildcard.
    Wildcard(Vec<u8>),
    Variable(VariableMention),
}

/// How far a `.*` is kept from taking more than the word that it stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Greed {
    AsWritten,
    /// A variable ends at a blank, a comma or a parenthesis.
    BoundVariables,
    /// Variables and wildcards take only the letters of a name, or end at the mark that follows them.
    BoundAll,
}

impl PatternDraft {
    pub fn new(whole: Span, is_literal: bool) -> Self {
        Self { whole, holes: Vec::new(), is_literal }
    }

    /// The text that each of its definitions has to take, in order.
    pub fn captures(&self) -> impl Iterator<Item = Span> {
        let defines = |(_, hole): &&(Span, DraftHole)| {
            matches!(hole, DraftHole::Variable(VariableMention::Definition(_)))
        };
        self.holes.iter().filter(defines).map(|(span, _)| *span)
    }

    pub fn render(&self, output: &[u8], greed: Greed) -> Vec<u8> {
        let (mut pattern, mut free) = (Vec::new(), self.whole.start);
        for (span, hole) in &self.holes {
            pattern.extend(escaped(&output[free..span.start], Some(hole)));
            pattern.extend(match hole {
                DraftHole::Written(text) => text.clone(),
                DraftHole::Wildcard(regex) => {
                    let greed = if greed == Greed::BoundAll { greed } else { Greed::AsWritten };
                    [b"{{", &bounded(regex, output, *span, greed)[..], b"}}"].concat()
                }
                DraftHole::Variable(VariableMention::Use(variable)) => {
                    [b"[[", &variable.name[..], b"]]"].concat()
                }
                DraftHole::Variable(VariableMention::Definition(Variable {
                    name, regex, ..
                })) => {
                    [b"[[", &name[..], b":", &bounded(regex, output, *span, greed), b"]]"].concat()
                }
            });
            free = span.end;
        }
        let rest = &output[free..self.whole.end];
        pattern.extend(if self.is_literal { rest.to_vec() } else { escaped(rest, None) });
        pattern
    }

    pub fn is_free(&self, span: Span) -> bool {
        let next = self.holes.partition_point(|(other, _)| other.end <= span.start);
        self.holes.get(next).is_none_or(|(other, _)| span.end <= other.start)
    }

    /// Does nothing if the place is taken, or lies outside.
    pub fn add(&mut self, span: Span, hole: DraftHole) {
        if self.is_free(span) && self.whole.start <= span.start && span.end <= self.whole.end {
            let place = self.holes.partition_point(|(other, _)| *other <= span);
            self.holes.insert(place, (span, hole));
        }
    }

    /// Makes room for a variable at `span`. What a wider wildcard took after it becomes text.
    pub fn clear(&mut self, span: Span) {
        let mut rest = None;
        self.holes.retain_mut(|(other, hole)| match hole {
            _ if !other.overlaps(span) => true,
            DraftHole::Wildcard(regex) if matches!(&regex[..], b".*" | b".+") => {
                if other.end > span.end + " = ".len() {
                    rest = Some((Span::new(span.end + 1, other.end), regex.clone()));
                }
                other.end = span.start.max(other.start);
                other.len() > 1
            }
            _ => false,
        });
        if let Some((span, regex)) = rest {
            self.add(span, DraftHole::Wildcard(regex));
        }
    }

    pub fn extend_to(&mut self, span: Span) {
        self.whole = Span::new(self.whole.start.min(span.start), self.whole.end.max(span.end));
    }

    /// The variable that an earlier hole defines for `name`, which is at `span`.
    pub fn defined_for(&self, name: &OutputName, output: &[u8], span: Span) -> Option<&Variable> {
        let mut earlier = self.definitions_before(span);
        let (_, variable) = earlier.find(|(other, variable)| {
            output[..other.end].ends_with(&output[span])
                && variable
                    .part_of(name, output, span)
                    .is_some_and(|part| output[part] == output[*other])
        })?;
        Some(variable)
    }

    /// The definitions that end before `span`, each with what it takes.
    pub fn definitions_before(&self, span: Span) -> impl Iterator<Item = (Span, &Variable)> {
        self.holes.iter().filter_map(move |(other, hole)| match hole {
            DraftHole::Variable(VariableMention::Definition(variable))
                if other.end <= span.start =>
            {
                Some((*other, variable))
            }
            _ => None,
        })
    }
}

fn bounded(regex: &[u8], output: &[u8], span: Span, greed: Greed) -> Vec<u8> {
    let taken = &output[span];
    let Some(start) = regex.strip_suffix(b".*").or(regex.strip_suffix(b".+")) else {
        return regex.to_vec();
    };
    let is_a_name =
        taken.strip_prefix(start).is_some_and(|it| it.iter().all(|&byte| is_name_byte(byte)));
    match greed {
        _ if taken.is_empty() => regex.to_vec(),
        Greed::BoundAll if is_a_name => [start, b"[-a-zA-Z0-9_.$]+"].concat(),
        Greed::BoundAll | Greed::BoundVariables if taken.find_byteset(" ,()").is_none() => {
            [start, b"[^ ,()]+"].concat()
        }
        Greed::BoundAll
            if let Some(&next) =
                output.get(span.end).filter(|it| b",:>)".contains(it) && !taken.contains(it)) =>
        {
            [start, b"[^", &[next], b"]*"].concat()
        }
        _ => regex.to_vec(),
    }
}

/// Text that FileCheck would take for the start of a hole, written so that it does not.
pub(super) fn escaped(text: &[u8], next: Option<&DraftHole>) -> Vec<u8> {
    let text = text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}");
    let opens_with_a_brace = match next {
        Some(DraftHole::Written(hole)) => hole.starts_with(b"{"),
        next => matches!(next, Some(DraftHole::Wildcard(_))),
    };
    match text.split_last() {
        Some((b'[', rest)) if next.is_some() && !opens_with_a_brace => [rest, br"{{\[}}"].concat(),
        Some((b'{', rest)) if opens_with_a_brace => [rest, b"{{[{]}}"].concat(),
        _ => text,
    }
}
