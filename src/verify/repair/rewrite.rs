//! Writes a check anew for the line that its old match has become.
//!
//! Each of the author's holes goes where its old text went, and the rest is the new line's own
//! text. So the check demands of the new line all that it demanded of the old one.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::alignment::{Alignment, Class, units};
use super::pattern::{Found, Part, PartKind, Pattern, Reader, Variables};
use super::regex::Regex;
use crate::syntax::{Edits, Span, line_around};

/// The variables during one FileCheck call on the new output.
pub(super) struct Bindings<'a> {
    pub output: &'a [u8],
    pub values: Variables,
    /// Definitions that have lost their place, by name, with their regex. The next use of the
    /// name becomes the definition.
    homeless: FxHashMap<Vec<u8>, Vec<u8>>,
}

/// An old check with its match in the old output.
pub(super) struct Original<'a> {
    pub pattern: &'a Pattern,
    pub found: &'a Found,
    pub output: &'a [u8],
}

impl<'a> Bindings<'a> {
    pub fn new(output: &'a [u8]) -> Self {
        Self { output, values: Variables::default(), homeless: FxHashMap::default() }
    }

    /// Takes in a match.
    pub fn bind(&mut self, pattern: &Pattern, found: &Found) {
        pattern.bind(found, &mut self.values);
        for part in &pattern.parts {
            if let PartKind::Definition(name, _) = &part.kind {
                self.homeless.remove(name);
            }
        }
    }

    /// Takes in that a check goes. If it said what a cast's operand is, the uses of the result
    /// must say so now. Only if it left that open may they define the result's variable.
    pub fn bury(&mut self, original: &Original) {
        let line = line_around(original.output, original.found.span.start);
        let names =
            units(original.output, line).into_iter().filter(|unit| unit.class == Class::Name);
        let operand = names.skip(1).last().map_or(Span::default(), |unit| unit.span);
        let parts = || original.pattern.parts.iter().zip(&original.found.parts);
        let pins_operand = parts().any(|(part, span)| {
            span.contains(operand.end.wrapping_sub(1))
                && match &part.kind {
                    PartKind::Literal => true,
                    PartKind::Use(name) => !self.homeless.contains_key(name),
                    _ => false,
                }
        });
        for (index, (part, _)) in parts().enumerate() {
            // Only a sigil can stand before the result.
            let is_result = index <= 1 && !operand.is_empty();
            match &part.kind {
                PartKind::Definition(name, _) if is_result && pins_operand => {
                    self.homeless.remove(name);
                }
                _ => self.displace(part),
            }
        }
    }

    fn displace(&mut self, part: &Part) {
        if let PartKind::Definition(name, _) = &part.kind {
            self.homeless.insert(name.clone(), part.regex().to_vec());
        }
    }

    /// The pattern that is to `line` of the new output what `original` was to its line.
    /// Variables that got their values before `scope` belong to another function.
    pub fn rewrite(
        &mut self,
        original: &Original,
        line: Span,
        scope: usize,
        reader: &Reader,
    ) -> Vec<u8> {
        let old_line = without_ending(original.output, original.found.span.start);
        let parts = original.pattern.parts.iter().zip(&original.found.parts);
        let pinned = parts.filter(|(part, _)| !matches!(part.kind, PartKind::Wildcard(_)));
        let pinned: Vec<Span> = pinned.map(|(_, &span)| span).collect();
        let alignment = Alignment::new(original.output, old_line, self.output, line, &pinned);
        let whole = alignment.outer(original.found.span);
        // The line's own definitions count for the rest of it.
        let values = self.values.clone();
        let mut edits = Edits::new();
        let mut free = whole.start;
        for (part, &old) in original.pattern.parts.iter().zip(&original.found.parts) {
            let span = alignment.inner(old);
            let survives = |regex: &Rc<Regex>| {
                span.start >= free
                    && (old.is_empty() || !span.is_empty())
                    && regex.matches(self.output, span)
            };
            let placed = match &part.kind {
                PartKind::Literal => None,
                PartKind::Wildcard(regex) => survives(regex).then(|| (span, part.text.clone())),
                PartKind::Definition(name, regex) if survives(regex) => {
                    self.values.insert(name.clone(), span);
                    // What stopped its regex may have gone with a constant cast.
                    let is_exposed = span.end == whole.end && old.end < original.found.span.end;
                    let regex = if is_exposed {
                        self.bounded(part.regex(), span)
                    } else {
                        part.regex().to_vec()
                    };
                    Some((span, definition(name, &regex)))
                }
                PartKind::Definition(..) => {
                    self.displace(part);
                    None
                }
                PartKind::Use(name) if self.holds(name, span) => Some((span, part.text.clone())),
                PartKind::Use(_) if alignment.is_in_a_type(old) => None,
                PartKind::Use(name) => self.stand_in(name, alignment.outer(old), scope, reader),
            };
            if let Some((span, text)) =
                placed.filter(|(span, _)| free <= span.start && span.end <= whole.end)
            {
                edits.replace(span, text);
                free = span.end;
            }
        }
        self.values = values;
        edits.render(self.output, whole).trim_ascii().to_vec()
    }

    fn holds(&self, name: &[u8], span: Span) -> bool {
        !self.homeless.contains_key(name)
            && self.values.get(name).is_some_and(|&value| self.output[value] == self.output[span])
    }

    /// What to write for the text at `span`, which the variable `name` no longer holds.
    fn stand_in(
        &mut self,
        name: &[u8],
        span: Span,
        scope: usize,
        reader: &Reader,
    ) -> Option<(Span, Vec<u8>)> {
        if let Some(known) = self.variable_for(span, scope) {
            return Some(known);
        }
        let regex = self.bounded(self.homeless.get(name)?, span);
        if !reader.regex(&regex)?.matches(self.output, span) {
            return None;
        }
        self.homeless.remove(name);
        self.values.insert(name.to_vec(), span);
        Some((span, definition(name, &regex)))
    }

    /// A regex for the text at `span`, without a `.*` at its end to take in the rest of the line.
    fn bounded(&self, regex: &[u8], span: Span) -> Vec<u8> {
        let is_one_word = !self.output[span].iter().any(|byte| b" ,()".contains(byte));
        match regex.strip_suffix(b".*").or(regex.strip_suffix(b".+")) {
            Some(start) if is_one_word => [start, b"[^ ,()]+"].concat(),
            _ => regex.to_vec(),
        }
    }

    /// A use of the latest variable that holds the name at `span`, with or without its sigil.
    pub fn variable_for(&self, span: Span, scope: usize) -> Option<(Span, Vec<u8>)> {
        let has_sigil = |offset: usize| matches!(self.output.get(offset), Some(b'%' | b'@'));
        let whole =
            Span::new(span.start - usize::from(has_sigil(span.start.wrapping_sub(1))), span.end);
        let bare = Span::new(
            whole.start + usize::from(has_sigil(whole.start)),
            whole.end.max(whole.start + 1),
        );
        let is_global = self.output[whole].starts_with(b"@");
        let holders = self.values.iter().filter(|(_, value)| is_global || value.start >= scope);
        let candidates = holders.filter_map(|(name, &value)| {
            let same_sigil =
                || self.output[..value.start].ends_with(&self.output[whole.start..bare.start]);
            let span = [whole, bare].into_iter().find(|&span| {
                self.output[span] == self.output[value] && (span == whole || same_sigil())
            })?;
            Some((value.start, name, span))
        });
        let (_, name, span) = candidates.filter(|_| !span.is_empty()).max()?;
        Some((span, [b"[[", &name[..], b"]]"].concat()))
    }

    /// Ever longer patterns, made by adding the words that stand around the match `span` of
    /// `pattern`. They stop at a name or number without a variable, which another build may change.
    pub fn extensions(&self, pattern: &[u8], span: Span, scope: usize) -> Vec<Vec<u8>> {
        let all = units(self.output, line_around(self.output, span.start));
        let spell = |span: Span, class: Class| match class {
            Class::Name | Class::Numbered if !self.output[span].starts_with(b"@") => {
                let (taken, variable) = self.variable_for(span, scope)?;
                Some([&self.output[span.start..taken.start], &variable].concat())
            }
            _ => Some(self.output[span].to_vec()),
        };
        let (mut longer, mut reach) = (pattern.to_vec(), span);
        let mut extensions = Vec::new();
        for unit in all.iter().filter(|unit| unit.span.start >= span.end) {
            let Some(word) = spell(unit.span, unit.class) else { break };
            longer = [&longer, &self.output[reach.end..unit.span.start], &word].concat();
            reach.end = unit.span.end;
            extensions.push(longer.clone());
        }
        for unit in all.iter().rev().filter(|unit| unit.span.end <= span.start) {
            let Some(word) = spell(unit.span, unit.class) else { break };
            longer = [&word, &self.output[unit.span.end..reach.start], &longer].concat();
            reach.start = unit.span.start;
            extensions.push(longer.clone());
        }
        extensions
    }
}

fn definition(name: &[u8], regex: &[u8]) -> Vec<u8> {
    [b"[[", name, b":", regex, b"]]"].concat()
}

/// The line around `offset`, without its ending.
pub(super) fn without_ending(text: &[u8], offset: usize) -> Span {
    let line = line_around(text, offset);
    Span::new(line.start, line.end - usize::from(text[line].ends_with(b"\n")))
}
