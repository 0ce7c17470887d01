//! Writes the pattern for a line of the new output.
//!
//! Each of the author's wildcards goes where its old text went, and each variable goes with its
//! value. The rest is the new line's own text, but for names that another build may change. So the
//! check demands of the new line all that it demanded of the old one.

use bstr::ByteSlice;

use super::draft::{DraftHole, PatternDraft, escaped};
use super::habits::{CheckHabits, spelled_names};
use super::tracking::OriginalMatch;
use super::variables::{Variable, VariableMention, VariableTracker, literal_text};
use crate::checks::{MatchStyle, PartKind, Regex};
use crate::mend::causes::has_word;
use crate::mend::compare::alignment::{Alignment, units};
use crate::mend::compare::{
    Comparison, Language, NameSort, OutputName, SectionKind, without_predecessors,
};
use crate::mend::update_script::UpdateScript;
use crate::syntax::Span;

/// An author's new check quotes no more bytes than this, and a rewritten one grows by no more.
const LONGEST_ADDITION: usize = 160;
/// A check is lengthened by no more words than this on either side.
const MOST_EXTENSIONS: usize = 24;
/// So many hexadecimal digits in a symbol are a hash, often of the test's path.
const SHORTEST_HASH: usize = 24;

pub(super) struct PatternWriter<'a, 'b> {
    pub comparison: &'a Comparison<'a>,
    pub variables: &'b mut VariableTracker<'a>,
    pub habits: &'b mut CheckHabits<'a>,
    /// The script that has written the check, if one has.
    pub script: Option<&'a UpdateScript>,
    pub style: MatchStyle,
    /// The line of the new output.
    pub line: usize,
    /// The part of it that other checks leave.
    pub room: Span,
    /// Whether the next check is of the same line, so that this one must not run on to its end.
    pub shares_its_line: bool,
}

/// What a check had in the place of a name.
enum FormerSpelling {
    Text(NameSort),
    Wildcard,
    /// A variable, with what its value is called now.
    Variable {
        variable: Variable,
        is_defined: bool,
        successor: Option<OutputName>,
        was_tied: bool,
    },
}

impl PatternWriter<'_, '_> {
    /// The line without what no one checks.
    fn checked_part(&self) -> Span {
        let new = &self.comparison.new;
        let line = new.lines[self.line].span;
        let part = match self.style {
            MatchStyle { full_lines: true, strict_whitespace: true, .. } => return line,
            MatchStyle { full_lines: true, .. } => return line.trimmed(&new.text),
            _ => without_predecessors(&new.text, line).trimmed(&new.text),
        };
        self.script.map_or(part, |script| script.checked_part(new, part))
    }

    /// The end of the last word that ends by `limit`.
    fn word_end(&self, start: usize, limit: usize) -> usize {
        let output = &self.comparison.new.text;
        output[start..limit].rfind_byteset(" ,(<").map_or(limit, |at| start + at + 1)
    }

    /// A check of the whole line. An author's leaves out the types of MLIR if they are long, or if
    /// `omits_types` says that the checks around it do.
    pub fn whole_line(&mut self, omits_types: bool) -> PatternDraft {
        let (new, mut whole) = (&self.comparison.new, self.checked_part());
        whole.end = whole.end.min(self.room.end);
        whole.start = whole.start.max(self.room.start).min(whole.end);
        if self.script.is_none() && !self.style.full_lines {
            let text = &new.text[..][whole];
            if new.section_of(self.line).language == Language::Mlir
                && (omits_types || text.len() > LONGEST_ADDITION)
                && let Some(types) = start_of_types(text)
            {
                whole.end = whole.start + types;
            }
            if whole.len() > LONGEST_ADDITION {
                whole.end = self.word_end(whole.start, whole.start + LONGEST_ADDITION);
            }
        }
        let mut draft = PatternDraft::new(whole, false);
        self.spell_names(&mut draft, &[], None);
        if self.script.is_none() {
            for (span, wildcard) in self.habits.wildcards_in(whole) {
                draft.add(span, DraftHole::Written(wildcard.to_vec()));
            }
        }
        self.hide_what_varies(&mut draft, b"");
        draft
    }

    /// The pattern that is to the new line what `source` was to its line.
    pub fn following(&mut self, source: &OriginalMatch, has_variables: bool) -> PatternDraft {
        let (comparison, text) = (self.comparison, source.pattern.text);
        let (printed, output) = (comparison.printed, &comparison.new.text[..]);
        let parts = || source.pattern.parts.iter().zip(source.found.parts.iter().copied());
        let pinned = parts().filter(|(part, _)| !matches!(part.kind, PartKind::Regex(_)));
        let pinned: Vec<Span> = pinned.map(|(_, span)| span).collect();
        let alignment = Alignment::new(comparison, source.line, self.line, &pinned);
        let old_end = Span::at(comparison.printed_line(source.line).end);
        let new_end = Span::at(comparison.new.lines[self.line].span.end);

        let is_literal = source.check.directive.literal;
        let mut draft = PatternDraft::new(self.extent(source, &alignment), is_literal);
        let mut places = Vec::new();
        for (part, old) in parts() {
            // `{{$}}` stays at the end, whatever the line has gained there.
            let span = if old == old_end { new_end } else { alignment.inner(old) };
            let fits = |regex: Span, span: Span| {
                (old.is_empty() || !span.is_empty())
                    && Regex::new(&text[regex], false).is_ok_and(|it| it.matches(&output[span]))
            };
            let written = || DraftHole::Written(text[part.span].to_vec());
            match (&part.kind, comparison.old_name_at(old)) {
                (PartKind::Literal, _) => {
                    let names = spelled_names(comparison, source.line, old);
                    places.extend(
                        names.into_iter().map(|(it, name)| {
                            (alignment.outer(it), FormerSpelling::Text(name.sort))
                        }),
                    );
                }
                (&PartKind::Regex(regex), Some(name)) => {
                    let is_a_name = comparison.new_name_at(span).is_some_and(|it| {
                        it.text.len() - span.len().min(it.text.len())
                            == name.text.len() - old.len().min(name.text.len())
                    });
                    match fits(regex, span) && (is_a_name || name.text.len() <= old.len()) {
                        true => draft.add(span, DraftHole::Wildcard(text[regex].to_vec())),
                        false => places.push((alignment.outer(old), FormerSpelling::Wildcard)),
                    }
                }
                (&PartKind::Regex(regex), None) => {
                    // It takes in what has come beside it, as it would have if nothing else had changed.
                    let wide = alignment.with_insertions(old);
                    let wide = Span::new(
                        wide.start.max(draft.whole.start),
                        wide.end.min(draft.whole.end).max(span.end),
                    );
                    let is_open = |it: &Span| {
                        it.start <= it.end && (old.len() != 1 || *it == span) && draft.is_free(*it)
                    };
                    if let Some(span) =
                        [wide, span].into_iter().filter(is_open).find(|&it| fits(regex, it))
                    {
                        draft.add(span, DraftHole::Wildcard(text[regex].to_vec()));
                    }
                }
                (&(PartKind::Definition { name, .. } | PartKind::Use(name)), Some(value)) => {
                    let regex = match part.kind {
                        PartKind::Definition { regex, .. } => &text[regex],
                        _ => b"",
                    };
                    let former = FormerSpelling::Variable {
                        variable: Variable::new(&text[name], regex, b"")
                            .standing_for(&value, &printed[old]),
                        is_defined: !regex.is_empty(),
                        successor: comparison.successor(source.line, &value),
                        was_tied: regex.is_empty() && self.variables.was_tied(&value),
                    };
                    places.push((alignment.outer(old), former));
                }
                (&PartKind::Definition { name, regex }, None) if fits(regex, span) => {
                    let variable = Variable::new(&text[name], &text[regex], b"");
                    draft.add(span, DraftHole::Variable(VariableMention::Definition(variable)));
                }
                (PartKind::Definition { .. }, None) => {}
                (&PartKind::Use(name), None) => {
                    let own = draft
                        .definitions_before(span)
                        .filter(|(_, it)| it.name == text[name])
                        .last();
                    let value = own.map(|(it, _)| &output[it]).or(self
                        .variables
                        .values
                        .text(&text[name])
                        .ok());
                    if value == Some(&output[span]) {
                        draft.add(span, written());
                    } else if let Some(spelling) = self
                        .variables
                        .substitute(&text[name], span)
                        .filter(|_| !alignment.is_in_a_type(old))
                    {
                        draft.add(span, DraftHole::Variable(spelling));
                    }
                }
                (PartKind::Numeric(_), _) if span.is_empty() => {}
                (PartKind::Numeric(_), _) => draft.add(span, written()),
            }
        }
        if !is_literal {
            let literal = literal_text(&source.pattern);
            match has_variables {
                true => self.spell_names(&mut draft, &places, Some(&literal)),
                false => self.hide_names(&mut draft, &places),
            }
            self.hide_what_varies(&mut draft, &literal);
        }
        draft
    }

    /// The part of the new line that stands for the match of `source`.
    fn extent(&self, source: &OriginalMatch, alignment: &Alignment) -> Span {
        let (printed, found) = (self.comparison.printed, source.found.span);
        let old_line = self.comparison.printed_line(source.line);
        let (old_part, new_part) =
            (without_predecessors(printed, old_line).trimmed(printed), self.checked_part());
        let mut whole = alignment.outer(found);
        // A check of a whole line stays one.
        let (has_start, has_end) = (found.start <= old_part.start, old_part.end <= found.end);
        if has_start && (has_end || self.script.is_some()) {
            whole.start = whole.start.min(new_part.start);
        }
        if has_end && (has_start || self.script.is_some()) && !self.shares_its_line {
            whole.end = whole.end.max(new_part.end);
        }
        if self.style.full_lines {
            return new_part;
        }
        // A value that has become one result of several, as `%0#1`, is nothing without its index.
        if self.comparison.new.section_of(self.line).language == Language::Mlir
            && !found.is_empty()
            && self.comparison.old_name_at(Span::new(found.end - 1, found.end)).is_some()
            && printed.get(found.end) != Some(&b'#')
            && let [b'#', rest @ ..] = &self.comparison.new.text[whole.end..]
            && let digits @ 1.. = rest.iter().take_while(|it| it.is_ascii_digit()).count()
        {
            whole.end += 1 + digits;
        }
        if source.found.parts.contains(&Span::at(old_line.end)) {
            whole.end = self.comparison.new.lines[self.line].span.end;
        } else if self.script.is_none() && whole.len() > 2 * found.len() + LONGEST_ADDITION {
            // Nothing that the old check saw is cut off, but a change that it covered only in part may be.
            let kept = alignment.pairs.iter().rfind(|(from, _)| from.span.end <= found.end);
            let limit = whole.start + found.len() + LONGEST_ADDITION / 4;
            whole.end =
                self.word_end(whole.start, limit).max(kept.map_or(0, |(_, to)| to.span.end));
        }
        Span::new(whole.start.max(self.room.start).min(whole.end), whole.end)
    }

    /// A label may have no variable, so each name that it did not spell out gets a wildcard.
    fn hide_names(&mut self, draft: &mut PatternDraft, places: &[(Span, FormerSpelling)]) {
        for (span, name, _) in names_on(self.comparison, self.line) {
            let was_text = places
                .iter()
                .any(|(it, former)| it.overlaps(span) && matches!(former, FormerSpelling::Text(_)));
            if !was_text && self.script.is_none() && !self.habits.spells_out(&name, self.line) {
                self.add_wildcard(draft, &name, span);
            }
        }
    }

    fn add_wildcard(&self, draft: &mut PatternDraft, name: &OutputName, span: Span) {
        let mut wildcard = self.habits.wildcard(name);
        if span.len() < name.text.len() {
            wildcard = Variable::new(b"", b".*", b"%");
        }
        if let Some(part) = wildcard
            .part_of(name, &self.comparison.new.text, span)
            .filter(|_| draft.whole.overlaps(span))
        {
            draft.extend_to(span);
            draft.add(part, DraftHole::Wildcard(wildcard.regex));
        }
    }

    /// Puts variables and wildcards in place of names. `literal` is what the old check, if any, spelled out.
    fn spell_names(
        &mut self,
        draft: &mut PatternDraft,
        places: &[(Span, FormerSpelling)],
        literal: Option<&[u8]>,
    ) {
        let output = &self.comparison.new.text[..];
        for (span, name, before) in names_on(self.comparison, self.line) {
            let reach = Span::new(self.room.start.min(draft.whole.end), draft.whole.end);
            let is_wanted = is_wanted_in(self.variables, &name, self.line, span, reach)
                && draft.defined_for(&name, output, span).is_none();
            if is_wanted {
                draft.clear(span);
            } else if !draft.whole.overlaps(span) || !draft.is_free(span) {
                continue;
            }
            let former = places.iter().find(|(it, _)| it.overlaps(span)).map(|(_, former)| former);
            let is_spelled = literal.is_some_and(|it| has_word(it, &output[span]));
            let had_a_variable = matches!(former, Some(FormerSpelling::Variable { .. }))
                || places.iter().any(|(_, it)| it.own_variable(&name).is_some());
            let stays_text = match former {
                Some(FormerSpelling::Text(sort)) => {
                    !had_a_variable && *sort == name.sort || is_spelled
                }
                None => is_spelled && !had_a_variable,
                _ => false,
            };
            if stays_text && !is_wanted {
                continue;
            }
            let is_tied = matches!(former, Some(FormerSpelling::Variable { was_tied: true, .. }));
            let is_new_too = name.definition.is_some_and(|it| self.comparison.origin(it).is_none());
            let is_part_of_new_code = self.script.is_none()
                && literal.is_none()
                && is_new_too
                && name.sort == NameSort::Value;
            // A script checks each node that a checked node mentions.
            let is_part_of_a_graph = self.script.is_some()
                && name.scope.is_none()
                && self.comparison.new.section_of(self.line).kind == SectionKind::Numbered;
            let is_result =
                name.definition == Some(self.line) && (literal.is_none() || self.script.is_some());
            let needs_a_variable = had_a_variable || is_wanted || self.script.is_some();
            let spelling = match self.known_variable(draft, &name, span, places) {
                Some(spelling) if needs_a_variable || former.is_none() => Some(spelling),
                _ if !is_wanted
                    && self.script.is_none()
                    && self.habits.spells_out(&name, self.line) =>
                {
                    continue;
                }
                _ if needs_a_variable || is_result => {
                    self.new_variable(&name, former, before).map(VariableMention::Definition)
                }
                _ => None,
            };
            if is_tied || is_part_of_new_code || is_part_of_a_graph {
                self.variables.want_at_definition(&name);
            }
            let placed = spelling.and_then(|spelling| self.place(spelling, &name, span));
            match placed {
                Some((part, spelling)) => {
                    draft.extend_to(span);
                    draft.extend_to(part);
                    draft.add(part, DraftHole::Variable(spelling));
                }
                None if self.script.is_none() => self.add_wildcard(draft, &name, span),
                None => {}
            }
        }
    }

    /// The variable that holds `name`, or that the original had for it.
    fn known_variable(
        &mut self,
        draft: &PatternDraft,
        name: &OutputName,
        span: Span,
        places: &[(Span, FormerSpelling)],
    ) -> Option<VariableMention> {
        let output = &self.comparison.new.text[..];
        let own = || {
            places.iter().filter_map(|(place, former)| Some((place, former.own_variable(name)?)))
        };
        let own =
            own().find(|(place, _)| place.overlaps(span)).or(own().next()).map(|(_, own)| own);
        let is_renewed = self.variables.wanted.of_their_own.contains(name);
        // The author may give a value a second variable, or the same one again.
        if let Some((variable, true)) = own
            && !is_renewed
            && draft.definitions_before(span).all(|(_, it)| it.name != variable.name)
            && !self.variables.is_held_since_before(&variable.name, name, self.line)
        {
            return Some(VariableMention::Definition(variable.clone()));
        }
        let holders =
            || self.variables.holders(name).filter(|it| it.part_of(name, output, span).is_some());
        let preferred = holders().find(|it| own.is_some_and(|(own, _)| own.name == it.name));
        if let Some(variable) =
            preferred.or(draft.defined_for(name, output, span)).or(holders().next())
        {
            return Some(VariableMention::Use(variable.clone()));
        }
        if own.is_some() {
            self.variables.miss(name);
        }
        let owner = self.variables.owner(name)?.clone();
        self.variables.defined_early.insert(name.clone());
        Some(VariableMention::Definition(owner))
    }

    fn new_variable(
        &mut self,
        name: &OutputName,
        former: Option<&FormerSpelling>,
        before: &[u8],
    ) -> Option<Variable> {
        match (former, self.script) {
            // Its value is gone, and another has taken its place.
            (
                Some(FormerSpelling::Variable {
                    variable, is_defined: true, successor: None, ..
                }),
                None,
            ) => Some(variable.clone()),
            (_, None) => Some(self.habits.variable_for_author(name, before)),
            (_, Some(script)) => self.habits.variable_for_script(script, name, self.line, before),
        }
    }

    /// The part of the name at `span` that a variable takes. A definition is made to fit the name.
    fn place(
        &self,
        spelling: VariableMention,
        name: &OutputName,
        span: Span,
    ) -> Option<(Span, VariableMention)> {
        let (new, output) = (&self.comparison.new, &self.comparison.new.text[..]);
        let mut variable = match spelling {
            VariableMention::Use(variable) => {
                return Some((
                    variable.part_of(name, output, span)?,
                    VariableMention::Use(variable),
                ));
            }
            VariableMention::Definition(variable) => variable,
        };
        let rest = name.text.strip_prefix(&variable.omitted[..]);
        if !rest
            .is_some_and(|rest| Regex::new(&variable.regex, false).is_ok_and(|it| it.matches(rest)))
        {
            variable = Variable { name: variable.name, ..self.habits.wildcard(name) };
        }
        let indentation = Span::new(new.lines[self.line].span.start, span.start);
        variable.has_blank = variable.omitted.is_empty()
            && variable.regex.starts_with(b".")
            && output[indentation] == *b" "
            && self.room.start <= indentation.start;
        Some((variable.part_of(name, output, span)?, VariableMention::Definition(variable)))
    }

    /// Puts wildcards in place of what the script scrubs and of hashes, unless `literal` had that text.
    fn hide_what_varies(&self, draft: &mut PatternDraft, literal: &[u8]) {
        let (new, whole) = (&self.comparison.new, draft.whole);
        let mut hidden =
            self.script.map_or(Vec::new(), |it| it.scrubs(new, new.lines[self.line].span));
        let symbols = units(&new.text, whole, Language::Ir).into_iter().map(|unit| unit.span);
        for symbol in symbols.filter(|it| self.script.is_none() && new.text[it.start] == b'@') {
            let digits =
                new.text[..][symbol].iter().rev().take_while(|it| it.is_ascii_hexdigit()).count();
            hidden.extend(
                (digits >= SHORTEST_HASH)
                    .then(|| (Span::new(symbol.end - digits, symbol.end), "{{[0-9a-fA-F]+}}")),
            );
        }
        for (span, wildcard) in hidden {
            let context = Span::new(
                span.start.saturating_sub(1).max(whole.start).min(span.start),
                (span.end + 3).min(whole.end).max(span.end),
            );
            if !literal.contains_str(&new.text[..][context]) {
                draft.add(span, DraftHole::Written(wildcard.into()));
            }
        }
    }
}

impl FormerSpelling {
    /// The variable, and whether it was defined here, if it stood for what is now `name`.
    fn own_variable(&self, name: &OutputName) -> Option<(&Variable, bool)> {
        match self {
            Self::Variable { variable, is_defined, successor: Some(successor), .. }
                if successor == name =>
            {
                Some((variable, *is_defined))
            }
            _ => None,
        }
    }
}

/// Whether `name`, at `span` of its line, still needs its variable and lies in a check's `reach`.
pub(super) fn is_wanted_in(
    variables: &VariableTracker,
    name: &OutputName,
    line: usize,
    span: Span,
    reach: Span,
) -> bool {
    let wanted = variables.wanted;
    let needs_one = wanted.at_definition.contains(name)
        && name.definition == Some(line)
        && !variables.is_tied(name);
    needs_one && reach.start <= span.start && span.start < reach.end
}

/// The names on a new line, each with its span and the word before it.
pub(super) fn names_on<'a>(
    comparison: &'a Comparison,
    line: usize,
) -> Vec<(Span, OutputName, &'a [u8])> {
    let new = &comparison.new;
    let (output, mut before, mut names) = (&new.text[..], &b""[..], Vec::new());
    for unit in units(output, new.lines[line].span, new.section_of(line).language) {
        let text = &output[unit.span];
        let span = Span::new(unit.span.start, unit.span.end - usize::from(text.ends_with(b":")));
        if !span.is_empty() && (b"%^!#@".contains(&text[0]) || span != unit.span) {
            names.extend(comparison.new_name_at(span).map(|name| (span, name, before)));
        }
        before = text;
    }
    names
}

/// Where the ` : ` before the types of an operation of MLIR stands. A constant is nothing without its type.
fn start_of_types(line: &[u8]) -> Option<usize> {
    let mut depth = 0i32;
    let colon = (0..line.len()).find(|&at| {
        depth += i32::from(b"({[".contains(&line[at])) - i32::from(b")}]".contains(&line[at]));
        depth == 0 && line[at..].starts_with(b" : ")
    })?;
    (line.len() > LONGEST_ADDITION || !line[..colon].contains_str("constant")).then_some(colon)
}

/// Ever longer patterns, made by adding the words that stand around the match `span` of `pattern`.
/// They stop at a name without a variable, which another build may change.
pub(super) fn extensions(
    comparison: &Comparison,
    variables: &VariableTracker,
    pattern: &[u8],
    span: Span,
) -> Vec<Vec<u8>> {
    let new = &comparison.new;
    let (output, line) = (&new.text[..], new.line_of(span.start));
    let all = units(output, new.lines[line].span, new.section_of(line).language);
    let spell = |span: Span| match comparison.new_name_at(span) {
        Some(name) => {
            let variable = variables.holders(&name).find(|it| !it.has_blank)?;
            let sigil = &output[span.start..variable.part_of(&name, output, span)?.start];
            Some([sigil, b"[[", &variable.name, b"]]"].concat())
        }
        None => Some(escaped(&output[span], None)),
    };
    let (mut longer, mut reach, mut extensions) = (pattern.to_vec(), span, Vec::new());
    for unit in all.iter().filter(|unit| unit.span.end > span.end).take(MOST_EXTENSIONS) {
        // The pattern may end inside a word.
        let word = match unit.span.start < reach.end {
            true if comparison.new_name_at(unit.span).is_some() => None,
            true => Some(escaped(&output[reach.end..unit.span.end], None)),
            false => spell(unit.span).map(|it| [&output[reach.end..unit.span.start], &it].concat()),
        };
        let Some(word) = word else { break };
        longer.extend(word);
        reach.end = unit.span.end;
        extensions.extend(
            output[unit.span].iter().any(u8::is_ascii_alphanumeric).then(|| longer.clone()),
        );
    }
    extensions.extend((reach.end > span.end).then(|| longer.clone()));
    for unit in all.iter().rev().filter(|unit| unit.span.end <= span.start).take(MOST_EXTENSIONS) {
        let Some(word) = spell(unit.span) else { break };
        longer = [&word, &output[unit.span.end..reach.start], &longer].concat();
        reach.start = unit.span.start;
        extensions.push(longer.clone());
    }
    extensions
}
