//! Writes the pattern for a line of the new output.
//!
//! Each of the author's wildcards goes where its old text went, and each variable goes with its
//! value. The rest is the new line's own text. So the check demands of the new line all that it
//! demanded of the old one.

use bstr::ByteSlice;

use super::Mode;
use super::alignment::{Alignment, Class, units};
use super::steps::Source;
use super::variables::{Bindings, Name, Spelling, Variable, literal_text};
use crate::checks::{PartKind, Regex};
use crate::mend::causes::has_word;
use crate::mend::compare::{Comparison, without_predecessors};
use crate::syntax::Span;

/// A pattern that is being written: a stretch of the new output, with holes in it.
#[derive(Default)]
pub(super) struct Draft {
    whole: Span,
    holes: Vec<(Span, Hole)>,
    /// Whether `{LITERAL}` rules out holes and escapes.
    is_literal: bool,
}

enum Hole {
    /// As the author wrote it.
    Written(Vec<u8>),
    Variable(Spelling),
}

impl Draft {
    /// The text that each of its definitions has to take, in order.
    pub fn captures(&self) -> impl Iterator<Item = Span> {
        let defines =
            |(_, hole): &&(Span, Hole)| matches!(hole, Hole::Variable(Spelling::Definition(_)));
        self.holes.iter().filter(defines).map(|(span, _)| *span)
    }

    /// With `is_bounded`, a `.*` cannot take in more than one word.
    pub fn render(&self, output: &[u8], is_bounded: bool) -> Vec<u8> {
        let (mut pattern, mut free) = (Vec::new(), self.whole.start);
        for (span, hole) in &self.holes {
            pattern.extend(escaped(&output[free..span.start], true));
            pattern.extend(match hole {
                Hole::Written(text) => text.clone(),
                Hole::Variable(Spelling::Use(variable)) => {
                    [b"[[", &variable.name[..], b"]]"].concat()
                }
                Hole::Variable(Spelling::Definition(Variable { name, regex, .. })) => {
                    let is_one_word = output[*span].find_byteset(" ,()").is_none();
                    let open = regex.strip_suffix(b".*").or(regex.strip_suffix(b".+"));
                    let bounded = open
                        .filter(|_| is_bounded && is_one_word)
                        .map(|it| [it, b"[^ ,()]+"].concat());
                    [b"[[", &name[..], b":", bounded.as_ref().unwrap_or(regex), b"]]"].concat()
                }
            });
            free = span.end;
        }
        let rest = &output[free..self.whole.end];
        pattern.extend(if self.is_literal { rest.to_vec() } else { escaped(rest, false) });
        pattern.trim_ascii().to_vec()
    }

    fn is_free(&self, span: Span) -> bool {
        self.holes.iter().all(|(other, _)| other.end <= span.start || span.end <= other.start)
    }

    fn add(&mut self, span: Span, hole: Hole) {
        if self.is_free(span) && self.whole.start <= span.start && span.end <= self.whole.end {
            let place = self.holes.partition_point(|(other, _)| *other <= span);
            self.holes.insert(place, (span, hole));
        }
    }

    /// The variable that an earlier hole defines for this text.
    fn defined(&self, output: &[u8], span: Span) -> Option<&Variable> {
        self.holes.iter().find_map(|(other, hole)| match hole {
            Hole::Variable(Spelling::Definition(variable)) if other.end <= span.start => {
                (output[*other] == output[variable.part_of(output, span)?]).then_some(variable)
            }
            _ => None,
        })
    }
}

/// Text that FileCheck would take for the start of a hole, written so that it does not.
fn escaped(text: &[u8], precedes_a_hole: bool) -> Vec<u8> {
    let text = text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}");
    match text.split_last() {
        Some((b'[', rest)) if precedes_a_hole => [rest, br"{{\[}}"].concat(),
        Some((b'{', rest)) if precedes_a_hole => [rest, b"{{[{]}}"].concat(),
        _ => text,
    }
}

pub(super) struct Writer<'a, 'b> {
    pub comparison: &'a Comparison<'a>,
    pub bindings: &'b mut Bindings<'a>,
    pub mode: Mode,
    /// The line of the new output.
    pub line: usize,
}

/// The names for which a check had variables.
#[derive(Default)]
struct Held {
    /// By what they are called now, each with the variable's name.
    by_value: Vec<(Name, Vec<u8>)>,
    /// Where they stood.
    places: Vec<Span>,
    /// What the check spelled out instead.
    literal: Vec<u8>,
}

impl Writer<'_, '_> {
    /// The line without what no script checks.
    fn checked_part(&self) -> Span {
        let new = &self.comparison.new;
        without_predecessors(&new.text, new.lines[self.line].span).trimmed(&new.text)
    }

    /// A check of the whole line.
    pub fn whole_line(&mut self) -> Draft {
        let mut draft = Draft { whole: self.checked_part(), ..Draft::default() };
        self.spell_names(&mut draft, &Held::default());
        draft
    }

    /// The pattern that is to the new line what `source` was to its line.
    pub fn following(&mut self, source: &Source, has_variables: bool) -> Draft {
        let (comparison, text) = (self.comparison, source.pattern.text);
        let (printed, output) = (comparison.printed, &comparison.new.text[..]);
        let parts = || source.pattern.parts.iter().zip(source.found.parts.iter().copied());
        let pinned = parts().filter(|(part, _)| !matches!(part.kind, PartKind::Regex(_)));
        let pinned: Vec<Span> = pinned.map(|(_, span)| span).collect();
        let (old_line, new_line) =
            (comparison.printed_line(source.line), comparison.new.lines[self.line].span);
        let alignment = Alignment::new(printed, old_line, output, new_line, &pinned);
        let mut whole = alignment.outer(source.found.span);
        // A check of a whole line stays one.
        let (old_part, new_part) =
            (without_predecessors(printed, old_line).trimmed(printed), self.checked_part());
        let covered_all =
            source.found.span.start <= old_part.start && old_part.end <= source.found.span.end;
        if covered_all || self.mode.is_generated && source.found.span.start <= old_part.start {
            whole.start = whole.start.min(new_part.start);
        }
        if covered_all || self.mode.is_generated && source.found.span.end >= old_part.end {
            whole.end = whole.end.max(new_part.end);
        }

        if parts().any(|(_, old)| old == Span::at(old_line.end)) {
            whole.end = new_line.end;
        }

        let mut draft =
            Draft { whole, is_literal: source.check.directive.literal, ..Draft::default() };
        let mut held = Held { literal: literal_text(&source.pattern), ..Held::default() };
        for (part, old) in parts() {
            // `{{$}}` stays at the end, whatever the line has gained there.
            let is_at_the_end = old == Span::at(old_line.end);
            let span = if is_at_the_end { Span::at(new_line.end) } else { alignment.inner(old) };
            let fits = |regex: Span| {
                (old.is_empty() || !span.is_empty())
                    && Regex::new(&text[regex], false).is_ok_and(|it| it.matches(&output[span]))
            };
            let written = || Hole::Written(text[part.span].to_vec());
            match (&part.kind, Name::at(printed, old, &comparison.old, source.line)) {
                (PartKind::Literal, _) => {}
                (&PartKind::Regex(regex), _) if fits(regex) => draft.add(span, written()),
                (PartKind::Regex(_), _) => {}
                (&(PartKind::Definition { name, .. } | PartKind::Use(name)), Some(value)) => {
                    let counterpart = value.counterpart(comparison, source.line, self.line);
                    held.by_value.extend(counterpart.map(|it| (it, text[name].to_vec())));
                    held.places.push(alignment.outer(old));
                }
                (&PartKind::Definition { name, regex }, None) if fits(regex) => {
                    let variable = Variable::of_text(&text[name], &text[regex]);
                    draft.add(span, Hole::Variable(Spelling::Definition(variable)));
                }
                (PartKind::Definition { .. }, None) => {}
                (&PartKind::Use(name), None) => {
                    let is_own =
                        draft.defined(output, span).is_some_and(|it| it.name == text[name]);
                    if is_own
                        || self
                            .bindings
                            .values
                            .text(&text[name])
                            .is_ok_and(|value| *value == output[span])
                    {
                        draft.add(span, written());
                    } else if let Some(variable) = self
                        .bindings
                        .stand_in(&text[name], &output[span])
                        .filter(|_| !alignment.is_in_a_type(old))
                    {
                        draft.add(span, Hole::Variable(variable));
                    }
                }
                (PartKind::Numeric(_), _) if span.is_empty() => {}
                (PartKind::Numeric(_), _) => draft.add(span, written()),
            }
        }
        if has_variables && !draft.is_literal {
            self.spell_names(&mut draft, &held);
        }
        draft
    }

    /// Puts variables in place of the names that are to have one.
    fn spell_names(&mut self, draft: &mut Draft, held: &Held) {
        let new = &self.comparison.new;
        let (output, mut before) = (&new.text[..], &b""[..]);
        for unit in units(output, new.lines[self.line].span) {
            let previous = std::mem::replace(&mut before, &output[unit.span]);
            let span =
                Span::new(unit.span.start, unit.span.end - usize::from(before.ends_with(b":")));
            let overlaps = |other: &Span| other.start < span.end && span.start < other.end;
            if !matches!(unit.class, Class::Name | Class::Numbered)
                || !overlaps(&draft.whole)
                || !draft.is_free(span)
            {
                continue;
            }
            let Some(name) = Name::at(output, span, new, self.line) else { continue };
            let own = held
                .by_value
                .iter()
                .find(|(value, _)| *value == name)
                .map(|(_, variable)| &variable[..]);
            let was_a_variable = own.is_some()
                || held.places.iter().any(overlaps) && !has_word(&held.literal, &name.text);
            let is_new = !has_word(&held.literal, &name.text)
                && (self.mode.is_generated || held.literal.is_empty());
            let known = draft.defined(output, span).or(self.bindings.holder(&name, own));
            let spelling = match known {
                _ if !was_a_variable && !is_new => None,
                Some(variable) => Some(Spelling::Use(variable.clone())),
                None => match self.bindings.owner(&name).cloned() {
                    Some(owner) => Some(Spelling::Definition(owner)),
                    // An author's variable that has lost its value gives way to the name, which says more.
                    None if self.mode.is_generated => {
                        self.bindings.fresh(&name, self.line, previous).map(Spelling::Definition)
                    }
                    None => None,
                },
            };
            if let Some(spelling) = spelling
                && let Spelling::Use(variable) | Spelling::Definition(variable) = &spelling
                && let Some(part) = variable.part_of(output, span)
            {
                draft.whole =
                    Span::new(draft.whole.start.min(part.start), draft.whole.end.max(part.end));
                draft.add(part, Hole::Variable(spelling));
            }
        }
    }
}

/// Ever longer patterns, made by adding the words that stand around the match `span` of `pattern`.
/// They stop at a name without a variable, which another build may change.
pub(super) fn extensions(
    comparison: &Comparison,
    bindings: &Bindings,
    pattern: &[u8],
    span: Span,
) -> Vec<Vec<u8>> {
    let new = &comparison.new;
    let (output, line) = (&new.text[..], new.line_of(span.start));
    let all = units(output, new.lines[line].span);
    let spell = |span: Span| match Name::at(output, span, new, line) {
        Some(name) => {
            let variable = bindings.holder(&name, None)?;
            let sigil = &output[span.start..variable.part_of(output, span)?.start];
            Some([sigil, b"[[", &variable.name, b"]]"].concat())
        }
        None => Some(escaped(&output[span], false)),
    };
    let (mut longer, mut reach, mut extensions) = (pattern.to_vec(), span, Vec::new());
    for unit in all.iter().filter(|unit| unit.span.start >= span.end) {
        let Some(word) = spell(unit.span) else { break };
        longer = [&longer, &output[reach.end..unit.span.start], &word].concat();
        reach.end = unit.span.end;
        extensions.push(longer.clone());
    }
    for unit in all.iter().rev().filter(|unit| unit.span.end <= span.start) {
        let Some(word) = spell(unit.span) else { break };
        longer = [&word, &output[unit.span.end..reach.start], &longer].concat();
        reach.start = unit.span.start;
        extensions.push(longer.clone());
    }
    extensions
}
