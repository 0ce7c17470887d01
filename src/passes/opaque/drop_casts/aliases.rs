//! Rewrites the checks that stay after checks of no-ops are dropped. A use of a dropped result now
//! names the no-op's operand, and later numbers such as `%5` get lower.
//!
//! Each stream of checks is rewritten by itself. An edit of a line that several streams share is
//! made only if they all agree.

use super::cast_check::CastCheck;
use super::literals::{self, DroppedNumbers, is_unnamed, literal_names, number_of};
use super::{LABEL_UNCLEAR, suffixes};
use crate::checks::{Sections, Suffix, ValueMention, VariableBindings, as_use, variable_of};
use crate::document::{Document, FileKind, update_script};
use crate::ir::Renames;
use crate::syntax::{Edits, Hole, Span, contains, holes, is_name_byte, number};
use crate::testfile::Stream;
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What has been decided about one directive.
#[derive(Clone, Copy)]
pub(super) struct CheckDecision<'a> {
    pub is_editable: bool,
    pub dropped: Option<&'a CastCheck>,
    /// What becomes of the names of the function that it describes.
    pub renames: Option<&'a Renames>,
    /// Whether the output is numbered as the input is.
    pub has_input_numbers: bool,
}

/// A stream's edits, each with the dropped check that caused it.
type MentionEdits = BTreeMap<ValueMention, (Vec<u8>, Option<usize>)>;

/// Adds the edits, or returns the dropped checks whose uses cannot be edited for all their streams.
pub(super) fn respell<'a>(
    document: &'a Document,
    sections: &'a Sections,
    line: &'a dyn Fn(usize) -> CheckDecision<'a>,
    edits: &mut Edits,
) -> Result<(), Vec<usize>> {
    let checks = document.checks();
    let (mut sharing, mut stuck) = (vec![0; checks.prefixes.len()], Vec::new());
    // Each edit of the first stream that makes one there, with how many agree, and the causes of all.
    let mut votes: BTreeMap<ValueMention, (Vec<u8>, usize, Vec<usize>)> = BTreeMap::new();
    for stream in checks.distinct_streams() {
        stream.prefixes.iter().for_each(|&prefix| sharing[prefix] += 1);
        if checks.of(stream).all(|(it, _)| line(it).dropped.is_none() && line(it).renames.is_none())
        {
            continue;
        }
        let (rewrites, own_stuck) =
            StreamRewriter::new(document, stream, line).read(stream, sections);
        stuck.extend(own_stuck);
        for (mention, (new, cause)) in rewrites {
            let (first, count, causes) =
                votes.entry(mention).or_insert_with(|| (new.clone(), 0, Vec::new()));
            *count += usize::from(*first == new);
            causes.extend(cause.filter(|cause| causes.last() != Some(cause)));
        }
    }
    for (mention, (new, count, causes)) in votes {
        let (directive, this) = (&checks.directives[mention.directive], line(mention.directive));
        let takes_no_variable = directive.literal || directive.suffix == Suffix::Label;
        if !this.is_editable
            || count < sharing[directive.prefix]
            || (takes_no_variable && contains(&new, "[["))
        {
            stuck.extend(causes);
        } else if this.dropped.is_none() {
            edits.replace(mention.span, new);
        }
    }
    if stuck.is_empty() { Ok(()) } else { Err(stuck) }
}

/// A value, by how checks name it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ValueKey<'a> {
    /// By the index of its binding.
    Variable(usize),
    /// `%[[#N+2]]`: a binding, and how far to count on from it.
    Counted(usize, usize),
    Literal(&'a [u8]),
}

/// The operand that takes the place of a dropped result.
#[derive(Clone, Copy)]
enum AliasTarget<'a> {
    /// A binding, with the `%` or `@` that stands before its holes.
    Variable(usize, &'a [u8]),
    /// A literal name, a constant or a wildcard.
    Text(ValueMention),
}

/// The result of a dropped check.
#[derive(Clone, Copy)]
struct DroppedResult<'a> {
    /// Its operand. If a wildcard hides that, the gate moves the definition of the variable to its
    /// next use.
    source: Option<AliasTarget<'a>>,
    /// The dropped check.
    cause: usize,
}

/// What the checks have shown since their function began.
#[derive(Default)]
struct FunctionState<'a> {
    directives: Vec<usize>,
    /// The literal results that were dropped.
    dropped: Vec<&'a [u8]>,
    /// The mentions that can only be rewritten once the whole function has been read.
    pending: Vec<(ValueMention, ValueKey<'a>)>,
    dropped_numbers: DroppedNumbers,
    /// The number of the last unnamed value or block.
    last_number: Option<usize>,
    /// The dropped checks of unnamed results whose numbers the next literal one will tell.
    unnumbered: Vec<usize>,
    /// The first dropped check that does not show whether its result had a number.
    maybe_numbered: Option<usize>,
}

impl FunctionState<'_> {
    /// Notes that a check introduces the value or block with this number. The unnamed results that
    /// were dropped before it had lower ones.
    fn reach(&mut self, number: usize) {
        self.last_number = Some(number);
        for (cause, lower) in self.unnumbered.drain(..).rev().zip((0..number).rev()) {
            self.dropped_numbers.add(None, lower, cause);
        }
    }
}

/// Reads the checks of one stream in order, and collects their edits.
struct StreamRewriter<'a> {
    document: &'a Document<'a>,
    text: &'a [u8],
    line: &'a dyn Fn(usize) -> CheckDecision<'a>,
    bindings: VariableBindings,
    function: FunctionState<'a>,
    aliases: FxHashMap<ValueKey<'a>, DroppedResult<'a>>,
    /// The mentions of dropped results.
    uses: Vec<(ValueMention, DroppedResult<'a>)>,
    rewrites: MentionEdits,
    /// The checks that cannot be dropped after all, since this stream needs them.
    stuck: Vec<usize>,
}

impl<'a> StreamRewriter<'a> {
    fn new(
        document: &'a Document<'a>,
        stream: &Stream,
        line: &'a dyn Fn(usize) -> CheckDecision<'a>,
    ) -> Self {
        let (test, text) = (document.test(), document.text());
        // Only the variables that a dropped check names can change.
        let dropped = test.checks.of(stream).filter(|&(index, _)| line(index).dropped.is_some());
        let named = dropped.flat_map(|(_, it)| holes(text, it.pattern)).filter_map(|it| it.name);
        let names: FxHashSet<_> = named.map(|name| &text[name]).collect();
        let bindings = match names.is_empty() {
            true => VariableBindings::default(),
            false => VariableBindings::among(test, stream, |name| names.contains(name)),
        };
        let (function, aliases, uses, rewrites, stuck) = Default::default();
        Self { document, text, line, bindings, function, aliases, uses, rewrites, stuck }
    }

    /// The stream's edits, and the dropped checks that it cannot do without.
    fn read(mut self, stream: &Stream, sections: &Sections) -> (MentionEdits, Vec<usize>) {
        let (text, checks) = (self.text, self.document.checks());
        let has_literals = checks.of(stream).any(|(index, directive)| {
            let result = (self.line)(index).dropped.and_then(|check| check.result);
            result.is_some_and(|result| matches!(self.key(result), Some(ValueKey::Literal(_))))
                || literals::has_numbered_label(&text[directive.pattern])
        });
        let mut next = 0;
        for (index, directive) in checks.of(stream) {
            let this = (self.line)(index);
            let names = match this.is_editable && (has_literals || this.renames.is_some()) {
                true => literal_names(self.document, index, false),
                false => Vec::new(),
            };
            let may_be_literal = has_literals || !names.is_empty();
            let result = may_be_literal.then(|| literals::result(text, directive)).flatten();
            let is_literal = result.is_some() && result == names.first().copied();
            let number =
                result.filter(|_| has_literals).and_then(|it| number_of(self.document, it));
            let number = number.filter(|_| directive.suffix != Suffix::Dag);
            // Without a heading, a new function shows in a name or a number that comes again.
            let starts_over = is_literal
                && (self.aliases.contains_key(&ValueKey::Literal(&text[names[0]]))
                    || (number.is_some() && number <= self.function.last_number));
            if starts_over || sections.is_heading(index) {
                self.end_function();
            }
            self.function.directives.push(index);
            if let Some(number) = number {
                self.function.reach(number);
            }
            let own = this.dropped.and_then(|check| check.result).unwrap_or_default();
            while let Some(&(mention, binding)) =
                self.bindings.mentions.get(next).filter(|it| it.0.directive == index)
            {
                next += 1;
                if let Some(key) = self
                    .key_of_hole(mention.span, binding)
                    .filter(|_| !own.contains(mention.span.start))
                {
                    self.mention(mention, key);
                }
            }
            for span in names.into_iter().filter(|name| !own.contains(name.start)) {
                self.mention(
                    ValueMention { directive: index, span },
                    ValueKey::Literal(&text[span]),
                );
            }
            if let Some(check) = this.dropped {
                self.drop_result(index, check);
            }
        }
        self.end_function();
        self.aliases = FxHashMap::default();
        self.write_uses();
        (self.rewrites, self.stuck)
    }

    /// The value that is written at `span`; none if a wildcard hides it.
    fn key(&self, span: Span) -> Option<ValueKey<'a>> {
        let start = span.start + usize::from(matches!(self.text[span], [b'%' | b'@', ..]));
        match Hole::at(self.text, start, span.end).filter(|hole| hole.span.end == span.end) {
            Some(hole) => self.key_of_hole(hole.span, self.bindings.of(hole)?),
            None => {
                (!contains(&self.text[span], "{{")).then(|| ValueKey::Literal(&self.text[span]))
            }
        }
    }

    fn key_of_hole(&self, hole: Span, binding: usize) -> Option<ValueKey<'a>> {
        let written = &self.text[hole];
        if !written.starts_with(b"[[#") || variable_of(self.text, hole).is_some() {
            return Some(ValueKey::Variable(binding));
        }
        let (_, distance) = written[..written.len() - 2].split_once_str("+")?;
        self.text[..hole.start]
            .ends_with(b"%")
            .then_some(ValueKey::Counted(binding, number(distance.trim_ascii())?))
    }

    fn is_phi(&self, directive: usize) -> bool {
        contains(self.document.test().written(directive), "phi ")
    }

    /// Whether a mention may come before the check of its value, as one in a PHI can.
    fn may_look_ahead(&self, mention: ValueMention, key: ValueKey) -> bool {
        self.is_phi(match key {
            ValueKey::Variable(binding) => self.bindings.list[binding].definition.directive,
            _ => mention.directive,
        })
    }

    /// Notes that a check names a value.
    fn mention(&mut self, mention: ValueMention, key: ValueKey<'a>) {
        match (self.aliases.get(&key), key) {
            (Some(&alias), _) => self.uses.push((mention, alias)),
            (None, ValueKey::Variable(_)) if !self.may_look_ahead(mention, key) => {}
            (None, _) => self.function.pending.push((mention, key)),
        }
    }

    /// Notes that the check with the index `cause` is dropped, and what replaces its result.
    fn drop_result(&mut self, cause: usize, check: &CastCheck) {
        let is_hidden = |result: Span| {
            // An update script names a variable after its value, so `[[P:%.*]]` had a name.
            holes(self.text, result).next().is_some()
                && !is_unnamed(self.document, result)
                && update_script(self.text).is_none()
        };
        if check.result.is_none_or(is_hidden) {
            self.function.maybe_numbered.get_or_insert(cause);
        }
        let Some(result) = check.result else { return };
        let (key, function) = (self.key(result), &mut self.function);
        match (key, number_of(self.document, result)) {
            (Some(ValueKey::Counted(binding, distance)), _) => {
                function.dropped_numbers.add(Some(binding), distance, cause)
            }
            (_, Some(number)) => function.dropped_numbers.add(None, number, cause),
            // Its number is not shown, but it is the next.
            _ if is_unnamed(self.document, result)
                && let Some(last) = &mut function.last_number =>
            {
                *last += 1;
                function.dropped_numbers.add(None, *last, cause);
            }
            _ if is_unnamed(self.document, result) => function.unnumbered.push(cause),
            _ => {}
        }
        let Some(key) = key else { return };
        if let ValueKey::Literal(name) = key {
            function.dropped.push(name);
        }
        let is_usable = |source: &AliasTarget| match *source {
            AliasTarget::Text(text) => {
                !matches!(key, ValueKey::Variable(_)) || !contains(&self.text[text.span], "{{")
            }
            AliasTarget::Variable(source, _) => ValueKey::Variable(source) != key,
        };
        let source =
            check.source.and_then(|span| self.source(ValueMention { directive: cause, span }));
        self.aliases.insert(key, DroppedResult { source: source.filter(is_usable), cause });
    }

    /// What to write for an operand, which may itself be a dropped result.
    fn source(&self, operand: ValueMention) -> Option<AliasTarget<'a>> {
        let key = self.key(operand.span);
        match (key.and_then(|key| self.aliases.get(&key)), key) {
            (Some(DroppedResult { source: Some(source), .. }), _) => Some(*source),
            (_, Some(ValueKey::Variable(binding))) => {
                let sigil =
                    Span::new(operand.span.start, variable_of(self.text, operand.span)?.span.start);
                Some(AliasTarget::Variable(binding, &self.text[sigil]))
            }
            (Some(_), _) => None,
            (None, _) => (!holes(self.text, operand.span).any(Hole::defines))
                .then_some(AliasTarget::Text(operand)),
        }
    }

    /// Settles the literal names and the numbers of the function that ends here, and forgets them.
    fn end_function(&mut self) {
        let mut function = std::mem::take(&mut self.function);
        // Only clang makes up names such as `%call3`. Those of a module stay as they are.
        if self.document.kind() == FileKind::Source {
            let renumbered = suffixes::renumber(self.document, &function.directives, self.line);
            self.rewrites
                .extend(renumbered.into_iter().map(|(at, new, cause)| (at, (new, Some(cause)))));
        }
        self.report_unclear_label(&function);
        function.dropped_numbers.sort();
        for (mention, key) in function.pending {
            let written = &self.text[mention.span];
            let new = match (self.aliases.get(&key), key) {
                (Some(&alias), _) if self.may_look_ahead(mention, key) => {
                    self.uses.push((mention, alias));
                    continue;
                }
                (_, ValueKey::Variable(_)) => None,
                (_, ValueKey::Literal(_)) => literals::respelled(
                    written,
                    (self.line)(mention.directive),
                    &function.dropped_numbers,
                ),
                (_, ValueKey::Counted(binding, distance)) => {
                    // There is nothing to count from once the first value is dropped.
                    self.stuck.extend(
                        self.aliases.get(&ValueKey::Variable(binding)).map(|alias| alias.cause),
                    );
                    function.dropped_numbers.close_up(Some(binding), distance).map(
                        |(distance, cause)| {
                            let name = self.text[self.bindings.list[binding].name].as_bstr();
                            (format!("[[#{name}+{distance}]]").into_bytes(), Some(cause))
                        },
                    )
                }
            };
            self.rewrites.extend(new.map(|new| (mention, new)));
        }
        for name in function.dropped {
            self.aliases.remove(&ValueKey::Literal(name));
        }
    }

    /// Reports the first numbered label after a dropped result whose number is not known.
    fn report_unclear_label(&self, function: &FunctionState) {
        let causes = function.unnumbered.first().into_iter().chain(&function.maybe_numbered);
        let Some(&cause) = causes.min() else { return };
        let is_unclear = |&&index: &&usize| {
            let line = (self.line)(index);
            index > cause
                && !(line.has_input_numbers && line.renames.is_some())
                && literals::has_numbered_label(self.document.test().written(index))
        };
        if let Some(&index) = function.directives.iter().find(is_unclear) {
            let offset = self.document.checks().directives[index].pattern.start;
            self.document.report(&LABEL_UNCLEAR, offset, "this block may get a lower number");
        }
    }

    /// Renames each variable that is now used after it has been redefined, or cleared by a label.
    /// That happens where it replaces a dropped result that lived longer. Returns the new
    /// definitions.
    fn rename_outliving(&mut self) -> FxHashMap<usize, Vec<u8>> {
        // For each: whether it must outlive a label, and the dropped check that needs it.
        let mut needs: FxHashMap<usize, (bool, usize)> = FxHashMap::default();
        for (mention, alias) in &self.uses {
            let Some(AliasTarget::Variable(binding, _)) = alias.source else { continue };
            let is_replaced = self.bindings.is_replaced(binding, mention.span.start);
            let is_cleared = self.bindings.is_cleared(self.text, binding, mention.span.start);
            if is_replaced || is_cleared {
                let need = needs.entry(binding).or_default();
                *need = (need.0 || is_cleared, alias.cause);
            }
        }
        let mut definitions = FxHashMap::default();
        for &(mention, binding) in &self.bindings.mentions {
            let Some(&(is_cleared, cause)) = needs.get(&binding) else { continue };
            let own = &self.bindings.list[binding];
            let name = &self.text[own.name];
            // The definition's place among the checks sets it apart, and is the same for every stream.
            let suffix = format!("_{}", own.definition.directive + 1);
            let new_name =
                [if is_cleared { b"$" } else { &b""[..] }, name, suffix.as_bytes()].concat();
            let new = self.text[mention.span].replacen(name, new_name, 1);
            definitions.entry(binding).or_insert_with(|| new.clone());
            self.rewrites.insert(mention, (new, Some(cause)));
        }
        definitions
    }

    /// Replaces each use of a dropped result with its operand.
    fn write_uses(&mut self) {
        let renamed = self.rename_outliving();
        self.uses.sort_by_key(|(mention, _)| *mention);
        let mut moved = FxHashSet::default();
        for (mention, DroppedResult { source, cause }) in std::mem::take(&mut self.uses) {
            let (Some(source), Some(whole)) = (source, self.whole_value(mention)) else { continue };
            let new = match source {
                AliasTarget::Text(text) => self.respelled(text),
                AliasTarget::Variable(binding, sigil) => {
                    let definition = self.bindings.list[binding].definition;
                    let written =
                        renamed.get(&binding).map_or(&self.text[definition.span], Vec::as_slice);
                    // A PHI names the operand before the line that defined its variable.
                    if mention < definition && moved.insert(binding) {
                        self.rewrites.insert(definition, (as_use(written), Some(cause)));
                        [sigil, written].concat()
                    } else {
                        [sigil, &as_use(written)].concat()
                    }
                }
            };
            self.rewrites.remove(&mention);
            self.rewrites.insert(whole, (new, Some(cause)));
        }
    }

    /// An operand with its new number, if it has one.
    fn respelled(&self, operand: ValueMention) -> Vec<u8> {
        let hole =
            ValueMention { span: Span::new(operand.span.start + 1, operand.span.end), ..operand };
        match (self.rewrites.get(&operand), self.rewrites.get(&hole)) {
            (Some((new, _)), _) => new.clone(),
            (_, Some((new, _))) => [b"%", &new[..]].concat(),
            _ => self.text[operand.span].to_vec(),
        }
    }

    /// A mention with the `%` before it, unless it is only part of a longer name.
    fn whole_value(&self, mention: ValueMention) -> Option<ValueMention> {
        let (text, Span { start, end }) = (self.text, mention.span);
        let span = Span::new(start - usize::from(text[..start].ends_with(b"%")), end);
        let touches = |byte: Option<&u8>| byte.is_some_and(|&byte| is_name_byte(byte));
        (!touches(text[..span.start].last()) && !touches(text.get(end)))
            .then_some(ValueMention { span, ..mention })
    }
}
