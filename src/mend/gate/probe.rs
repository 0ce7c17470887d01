//! Damages one line of an output, and tries whether the checks notice.
//!
//! Only the checks of that line run again, with the values that their variables had there. So an
//! experiment costs as much as the line is long, however long the test.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::checks::{Input, Match, PartKind, Pattern, Variables};
use crate::mend::Matched;
use crate::mend::compare::CompilerOutput;
use crate::syntax::{LineIndex, Span};

/// One match, with all that is needed to try it again.
pub(super) struct LineMatch<'a> {
    /// The index of its check.
    pub check: usize,
    pub pattern: Pattern<'a>,
    pub parts: &'a [Span],
    pub span: Span,
    pub line: usize,
    /// The values of the variables that it uses.
    values: Variables,
    /// By part: the binding that it makes or uses, as an index into [`MatchedLines::bindings`].
    pub bindings: Vec<Option<usize>>,
}

/// The matches of one run, by their lines.
pub(super) struct MatchedLines<'a> {
    matched: &'a Matched<'a>,
    pub text: &'a [u8],
    index: LineIndex,
    pub lines: BTreeMap<usize, Vec<LineMatch<'a>>>,
    /// For each value that a variable has had: where it was taken, and then where it was used.
    pub bindings: Vec<Vec<Span>>,
    /// By the index of a `-NOT`: the values of the variables that it uses.
    pub values_at_nots: FxHashMap<usize, Variables>,
}

impl<'a> MatchedLines<'a> {
    /// `listing` has the same lines as `text`.
    pub fn new(matched: &'a Matched<'a>, text: &'a [u8], listing: &CompilerOutput) -> Self {
        let Matched { script, run } = matched;
        let (lines, bindings, values_at_nots) = Default::default();
        let mut all =
            Self { matched, text, index: LineIndex::new(text), lines, bindings, values_at_nots };
        let mut values = Variables::defined_by(&script.options.definitions).unwrap_or_default();
        let mut latest = FxHashMap::<&[u8], usize>::default();
        for (index, check) in script.checks.iter().enumerate() {
            let Ok(pattern) = check.pattern() else { continue };
            if run.matches_of(index).is_empty() {
                all.values_at_nots.insert(index, values.used_by(&pattern));
            }
            for Match { found, .. } in run.matches_of(index) {
                let mut bindings = Vec::new();
                for (part, &span) in pattern.parts.iter().zip(&found.parts) {
                    if let Some(name) = part.defined() {
                        latest.insert(&pattern.text[name], all.bindings.len());
                        all.bindings.push(Vec::new());
                    }
                    let name = match &part.kind {
                        PartKind::Use(name) => Some(*name),
                        PartKind::Numeric(numeric) => numeric.defined.or(numeric.used().next()),
                        _ => part.defined(),
                    };
                    let binding = name.and_then(|name| latest.get(&pattern.text[name])).copied();
                    binding.inspect(|&binding| all.bindings[binding].push(span));
                    bindings.push(binding);
                }
                let line = all.line_of(found.span.start).min(listing.lines.len().saturating_sub(1));
                let (parts, span, used) = (&found.parts[..], found.span, values.used_by(&pattern));
                let this = LineMatch {
                    check: index,
                    pattern: pattern.clone(),
                    parts,
                    span,
                    line,
                    values: used,
                    bindings,
                };
                all.lines.entry(line).or_default().push(this);
                values.extend(found.values.iter().cloned());
            }
        }
        all
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.index.line_of(offset)
    }

    pub fn span(&self, line: usize) -> Span {
        self.index.span(line).unwrap_or_default()
    }

    pub fn on(&self, line: usize) -> &[LineMatch<'a>] {
        self.lines.get(&line).map_or(&[], Vec::as_slice)
    }

    /// The parts of patterns that have taken some of `word`, each with its binding.
    pub fn parts_over(&self, word: Span) -> impl Iterator<Item = (&PartKind, Span, Option<usize>)> {
        self.on(self.line_of(word.start)).iter().flat_map(move |it| {
            let parts = it.pattern.parts.iter().zip(it.parts).zip(&it.bindings);
            parts
                .filter(move |((_, span), _)| span.overlaps(word))
                .map(|((part, span), binding)| (&part.kind, *span, *binding))
        })
    }

    /// Whether the test fails once `word` is another.
    pub fn notices(&self, word: Span) -> bool {
        // A use elsewhere fails once a definition takes other text.
        let is_used =
            |binding: Option<usize>| binding.is_some_and(|it| self.bindings[it].len() > 1);
        if self.parts_over(word).any(|(_, _, binding)| is_used(binding)) {
            return true;
        }
        // Such a wildcard may cover thousands of words, and no experiment is needed for them.
        let takes_anything = |it: &LineMatch| {
            let mut parts = it.pattern.parts.iter().zip(it.parts);
            parts.all(|(part, span)| match part.kind {
                _ if !span.overlaps(word) => true,
                PartKind::Regex(regex) => matches!(&it.pattern.text[regex], b".*" | b".+"),
                _ => false,
            })
        };
        if self.on(self.line_of(word.start)).iter().all(takes_anything) {
            return false;
        }
        let line = self.span(self.line_of(word.start));
        let mut damaged = self.text[line].to_vec();
        for byte in &mut damaged[word.start - line.start..word.end - line.start] {
            // Letters and digits stay what they are, so that a wildcard for any name or number still matches.
            *byte = match *byte {
                b'9' => b'1',
                b'z' => b'a',
                b'Z' => b'A',
                byte if byte.is_ascii_alphanumeric() => byte + 1,
                byte => byte,
            };
        }
        let style = self.matched.script.options.style;
        let input = Input::new(&damaged, style);
        self.on(self.line_of(word.start)).iter().filter(|it| it.span.overlaps(word)).any(|it| {
            let rest =
                Span::new((it.span.start - line.start).min(input.text().len()), input.text().len());
            let found = it.pattern.search(
                &input,
                rest,
                &it.values,
                self.matched.script.checks[it.check].style(style),
            );
            it.span.end <= line.end && matches!(found, Ok(None))
        })
    }
}
