//! Turns a match into edits. Only what the rule changes is touched, so the author's spacing stays.

use super::Rule;
use super::lines::RuleLine;
use super::matcher::RuleMatch;
use super::pattern::{PatternElement, RulePattern};
use crate::checks::as_use;
use crate::passes::operands::remove_tokens;
use crate::syntax::{Edits, Hole, Kind, Mode, Span, holes, indentation, line_ending, number};
use crate::text;

/// Writes the rewrite of one match.
pub(super) struct MatchRewriter<'a> {
    pub rule: &'a Rule,
    pub rewrite: &'a RulePattern,
    pub line: &'a RuleLine<'a>,
    pub found: &'a RuleMatch,
}

impl MatchRewriter<'_> {
    /// `captured` gives the new text of a capture that moves.
    pub fn write(&self, captured: impl FnMut(Span) -> Vec<u8>, edits: &mut Edits) {
        let (old, new) = self.rule.changed.clone();
        let (pattern, spans) = (&self.rule.pattern.elements, &self.found.elements);
        let texts = self.new_texts(captured);
        let is_spaced_alike = |old: usize, new: usize| {
            let spacing = |it: &PatternElement| (it.spacing.is_empty(), it.spacing.contains('\n'));
            pattern.get(old).map(spacing) == self.rewrite.elements.get(new).map(spacing)
        };
        let is_filled = texts.iter().all(|it| !it.is_empty())
            && spans[old.clone()].iter().all(|it| !it.is_empty());
        if old.len() == new.len()
            && is_filled
            && (old.start..=old.end).all(|it| is_spaced_alike(it, it))
        {
            return spans[old]
                .iter()
                .zip(texts)
                .for_each(|(&span, text)| edits.replace(span, text));
        }
        let keeps_gap = !old.is_empty()
            && !spans[old.start].is_empty()
            && texts.first().is_some_and(|it| !it.is_empty())
            && is_spaced_alike(old.start, new.start);
        let start = if old.start == 0 || keeps_gap {
            spans[old.start].start
        } else {
            spans[old.start - 1].end
        };
        let mut written = Vec::new();
        // Where a capture is empty, the tighter of the gaps around it stays.
        let mut is_tight = keeps_gap || old.start == 0;
        for (index, text) in new.clone().zip(texts) {
            is_tight |= self.rewrite.elements[index].spacing.is_empty();
            if !text.is_empty() {
                written.extend(if std::mem::take(&mut is_tight) {
                    Vec::new()
                } else {
                    self.spacing(index)
                });
                written.extend(text);
            }
        }
        let keeps_last_gap = is_spaced_alike(old.end, new.end)
            && !written.contains(&b'\n')
            && spans[..old.end].last().is_none_or(|it| !it.is_empty());
        let mut end = if old.is_empty() { start } else { spans[old.end - 1].end };
        if let Some(next) = spans.get(old.end).filter(|_| !keeps_last_gap) {
            end = next.start;
            written.extend(if next.is_empty() { Vec::new() } else { self.spacing(new.end) });
        }
        edits.replace(Span::new(start, end), written);
    }

    /// The text of each element of the rewrite that differs from the match.
    pub fn new_texts(&self, mut captured: impl FnMut(Span) -> Vec<u8>) -> Vec<Vec<u8>> {
        let (tokens, elements) = (&self.line.tokens, &self.rewrite.elements);
        let mut texts = Vec::new();
        for index in self.rule.changed.1.clone() {
            let (element, next) =
                (&elements[index], elements.get(index + 1).and_then(PatternElement::literal));
            texts.push(
                match (element.literal(), element.slot().and_then(|it| self.found.captures[it])) {
                    // A declaration has only the type of an operand.
                    (Some(value), _)
                        if tokens.is(0, "declare")
                            && element.depth == 1
                            && matches!(next, Some("," | ")"))
                            && is_constant(value) =>
                    {
                        Vec::new()
                    }
                    // FileCheck would take two for the start of a variable.
                    (Some("["), _) if next == Some("[") && tokens.mode() == Mode::Pattern => {
                        br"{{\[}}".to_vec()
                    }
                    (Some(literal), _) => literal.as_bytes().to_vec(),
                    (None, span) => span.map(&mut captured).unwrap_or_default(),
                },
            );
        }
        if tokens.mode() == Mode::Pattern {
            define_variables_first(&mut texts);
        }
        texts
    }

    /// The white space before an element of the rewrite. A new line of a check gets its directive.
    fn spacing(&self, index: usize) -> Vec<u8> {
        let spacing = &self.rewrite.elements[index].spacing;
        match spacing.rsplit_once('\n') {
            Some((_, blanks)) => text![
                new_line(self.line, self.found.span().start),
                if self.line.is_check() { "" } else { blanks }
            ],
            None => spacing.as_bytes().to_vec(),
        }
    }
}

/// What ends the line at `offset` and starts one like it, or a `-NEXT` check.
pub(super) fn new_line(line: &RuleLine, offset: usize) -> Vec<u8> {
    let text = line.tokens.source();
    let directive =
        line.directive.map(|it| text![text[it.whole(text).start..it.name.end], "-NEXT: "]);
    text![line_ending(text, offset), indentation(text, offset), directive.unwrap_or_default()]
}

fn is_constant(word: &str) -> bool {
    number(word.trim_start_matches('-').as_bytes()).is_some()
        || matches!(
            word,
            "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer"
        )
}

/// Where captures have moved or are written twice, the first mention of a variable defines it.
fn define_variables_first(texts: &mut [Vec<u8>]) {
    let variables = |text: &[u8]| -> Vec<(Hole, Vec<u8>)> {
        let all = holes(text, Span::new(0, text.len())).filter(|hole| hole.name.is_some());
        all.map(|hole| (hole, as_use(&text[hole.span]))).collect()
    };
    let mut definitions = Vec::new();
    for text in texts.iter().map(Vec::as_slice) {
        let own = variables(text).into_iter().filter(|(hole, _)| hole.defines());
        definitions.extend(own.map(|(hole, used)| (used, Some(text[hole.span].to_vec()))));
    }
    for text in texts.iter_mut().filter(|_| !definitions.is_empty()).collect::<Vec<_>>() {
        let mut edits = Edits::new();
        for (hole, used) in variables(text) {
            if let Some((_, definition)) = definitions.iter_mut().find(|(known, _)| *known == used)
            {
                edits.replace(hole.span, definition.take().unwrap_or(used));
            }
        }
        *text = edits.render(text, Span::new(0, text.len()));
    }
}

/// Deletes `span` with a blank or, if it is an item of a list, with a comma. `list_start` is where
/// the first item that stays starts, once an earlier call has deleted those before it.
pub(super) fn delete(line: &RuleLine, span: Span, list_start: &mut usize, edits: &mut Edits) {
    let tokens = &line.tokens;
    let (first, end) = (tokens.index_at(span.start), tokens.index_at(span.end));
    let before = tokens.kind(first.wrapping_sub(1));
    let is_first = matches!(before, Kind::Open(_)) || *list_start == span.start;
    match tokens.kind(end) {
        _ if tokens.span_of(first..end) != span => edits.delete(span),
        Kind::Comma if is_first => {
            *list_start = tokens.span(end + 1).start;
            edits.delete(Span::new(span.start, *list_start));
        }
        Kind::Comma | Kind::Close(_) | Kind::Space
            if before == Kind::Comma && !is_first && first > 1 =>
        {
            edits.delete(Span::new(tokens.span(first - 2).end, span.end));
        }
        _ if tokens.starts_line(first)
            && (end == tokens.len() || tokens.starts_line(end))
            && !line.is_check() =>
        {
            edits.delete_statement(tokens.source(), span);
        }
        _ => remove_tokens(tokens, first..end, edits),
    }
}
