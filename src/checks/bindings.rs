//! Tracks the FileCheck variables of one stream: where each is defined, where it is used, and how
//! long it keeps its value.

use super::{CheckedFile, Sections, Suffix};
use crate::syntax::{Hole, Span, contains, holes};
use crate::testfile::Stream;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

/// A place where a directive names a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ValueMention {
    /// The directive's index.
    pub directive: usize,
    /// The hole, or the literal name.
    pub span: Span,
}

/// One definition of a variable, which holds until the next one.
pub(crate) struct Binding {
    pub name: Span,
    pub definition: ValueMention,
    pub is_used: bool,
    /// Where the name gets another value.
    replaced_at: usize,
}

/// Identifies an IR value that checks name, so that two mentions of it compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ValueIdentity<'a> {
    /// A variable, by the offset of its definition.
    Variable(usize),
    /// A name that is spelled out, with the heading of its section.
    Literal(Option<usize>, &'a [u8]),
}

/// All the definitions and uses of variables in one stream.
#[derive(Default)]
pub(crate) struct VariableBindings {
    pub list: Vec<Binding>,
    /// Each definition and each use of one, in order, with its index in `list`.
    pub mentions: Vec<(ValueMention, usize)>,
    /// Where `--enable-var-scope` clears the variables that have no `$`.
    scope_ends: Vec<usize>,
}

impl VariableBindings {
    pub fn new(test: CheckedFile, stream: &Stream) -> Self {
        Self::among(test, stream, |_| true)
    }

    /// Only those of the variables whose name is wanted.
    pub fn among(test: CheckedFile, stream: &Stream, is_wanted: impl Fn(&[u8]) -> bool) -> Self {
        let mut bindings = Self::default();
        let mut alike = test.checks.streams_like(stream);
        let is_scoped = alike.any(|stream| test.options(stream).scopes_variables);
        let mut current: FxHashMap<&[u8], usize> = FxHashMap::default();
        for (index, directive) in test.checks.of(stream).filter(|(_, it)| !it.literal) {
            if is_scoped && directive.suffix == Suffix::Label {
                bindings.scope_ends.push(directive.pattern.end);
            }
            for hole in holes(test.text, directive.pattern) {
                let Some(name) = hole.name.filter(|&it| is_wanted(&test.text[it])) else {
                    continue;
                };
                let mention = ValueMention { directive: index, span: hole.span };
                let list = &mut bindings.list;
                let binding = if hole.defines() {
                    if let Some(last) = current.insert(&test.text[name], list.len()) {
                        list[last].replaced_at = hole.span.start;
                    }
                    list.push(Binding {
                        name,
                        definition: mention,
                        is_used: false,
                        replaced_at: usize::MAX,
                    });
                    Some(list.len() - 1)
                } else {
                    current.get(&test.text[name]).copied().inspect(|&it| list[it].is_used = true)
                };
                bindings.mentions.extend(binding.map(|binding| (mention, binding)));
            }
        }
        bindings
    }

    /// The binding that a hole defines or uses.
    pub fn of(&self, hole: Hole) -> Option<usize> {
        let found = self.mentions.binary_search_by_key(&hole.span, |(mention, _)| mention.span);
        Some(self.mentions[found.ok()?].1)
    }

    /// Whether a binding's name has another value at `offset`.
    pub fn is_replaced(&self, binding: usize, offset: usize) -> bool {
        self.list[binding].replaced_at < offset
    }

    /// Whether a label has cleared a binding by `offset`.
    pub fn is_cleared(&self, text: &[u8], binding: usize, offset: usize) -> bool {
        let Binding { name, definition, .. } = &self.list[binding];
        let next = self.scope_ends.partition_point(|&end| end < definition.span.start);
        !text[*name].starts_with(b"$") && self.scope_ends.get(next).is_some_and(|&end| end < offset)
    }

    /// The value that is written at `value`; none if a wildcard hides it.
    pub fn identity<'a>(
        &self,
        text: &'a [u8],
        sections: &Sections,
        value: ValueMention,
    ) -> Option<ValueIdentity<'a>> {
        match variable_of(text, value.span).and_then(|hole| self.of(hole)) {
            Some(binding) => {
                Some(ValueIdentity::Variable(self.list[binding].definition.span.start))
            }
            None if contains(&text[value.span], "{{") => None,
            None => Some(ValueIdentity::Literal(
                sections.heading_of(value.directive),
                &text[value.span],
            )),
        }
    }
}

/// The hole of `[[X]]` or `%[[X:.*]]`, if that is all of `value`.
pub(crate) fn variable_of(text: &[u8], value: Span) -> Option<Hole> {
    let start = value.start + usize::from(matches!(text[value], [b'%' | b'@', ..]));
    let hole = Hole::at(text, start, value.end).filter(|hole| hole.span.end == value.end)?;
    // `[[#N+1]]` is another value than `[[#N]]`.
    (hole.defines() || hole.name?.end + 2 == hole.span.end).then_some(hole)
}

/// A value as a later check names it: `%[[P:.*]]` is `%[[P]]`.
pub(crate) fn as_use(value: &[u8]) -> Vec<u8> {
    match holes(value, Span::new(0, value.len())).find_map(|hole| hole.name.zip(hole.regex)) {
        Some((name, regex)) => {
            // A use takes its format from the definition.
            let opening = value[..name.start].find("[[").unwrap_or_default();
            let end = opening + if value[opening..].starts_with(b"[[#") { 3 } else { 2 };
            [&value[..end], &value[name], &value[regex.end..]].concat()
        }
        None => value.to_vec(),
    }
}
