//! How a test writes its variables and wildcards, so that new ones look like them.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tracking::OriginalMatch;
use super::variables::Variable;
use crate::checks::{CheckScript, PartKind, Regex, Suffix};
use crate::mend::compare::alignment::units;
use crate::mend::compare::{Comparison, Language, NameSort, OutputName, bare, opcode};
use crate::mend::update_script::{UpdateScript, machine_stem, metadata_stem};
use crate::syntax::{Span, number};

/// So many bytes before a wildcard tell the places where it is at home.
const WILDCARD_CONTEXT: usize = 7;

/// Of an operation with a longer name, the last word names a variable.
const LONGEST_STEM: usize = 12;

pub(super) struct CheckHabits<'a> {
    comparison: &'a Comparison<'a>,
    scopes_variables: bool,
    /// The first variables and wildcards for each sort of name. A wildcard has no name.
    models: FxHashMap<NameSort, Vec<Variable>>,
    /// The sorts of name that checks spell out in each old section, each with whether those were made up.
    spelled: FxHashSet<(usize, NameSort, bool)>,
    /// The author's wildcards within a line: the text before one, the text that it took, and itself.
    wildcards: Vec<(&'a [u8], &'a [u8], &'a [u8])>,
    /// The names of variables in use, each with the new section that it is confined to.
    taken: FxHashSet<(Option<usize>, Vec<u8>)>,
    /// The variables that have been made up for names.
    given: FxHashMap<OutputName, Variable>,
    prefers_lower_case: bool,
}

impl<'a> CheckHabits<'a> {
    pub fn new(
        comparison: &'a Comparison<'a>,
        sources: &'a [OriginalMatch<'a>],
        script: &CheckScript,
    ) -> Self {
        let (models, spelled, wildcards, taken, given) = Default::default();
        let has_labels = script.checks.iter().any(|check| check.directive.suffix == Suffix::Label);
        let scopes_variables = script.options.scopes_variables && has_labels;
        let mut habits = Self {
            comparison,
            scopes_variables,
            models,
            spelled,
            wildcards,
            taken,
            given,
            prefers_lower_case: false,
        };
        sources.iter().for_each(|source| habits.learn(source));
        let definitions = script.options.definitions.iter();
        habits
            .taken
            .extend(definitions.filter_map(|it| Some((None, it.split_once_str("=")?.0.to_vec()))));
        let is_lower = |name: &[u8]| name.iter().any(u8::is_ascii_lowercase);
        let lower = habits.taken.iter().filter(|(_, name)| is_lower(name)).count();
        habits.prefers_lower_case = 2 * lower > habits.taken.len();
        habits
    }

    fn learn(&mut self, source: &'a OriginalMatch<'a>) {
        let (comparison, text) = (self.comparison, source.pattern.text);
        let (printed, line) = (comparison.printed, comparison.printed_line(source.line));
        let section = comparison.old.lines[source.line].section;
        let scope = comparison
            .lines_of_partner(section)
            .map(|lines| comparison.new.lines[lines.start].section);
        for (part, &span) in source.pattern.parts.iter().zip(&source.found.parts) {
            let (variable, regex) = match part.kind {
                PartKind::Definition { name, regex } => (&text[name], &text[regex]),
                PartKind::Regex(regex) => (&b""[..], &text[regex]),
                PartKind::Literal if printed[span].find_byteset("%^!#@").is_some() => {
                    for name in spelled_names(comparison, source.line, span) {
                        let is_made_up = comparison.old.is_made_up(source.line, &name.1);
                        self.spelled.insert((section, name.1.sort, is_made_up));
                    }
                    continue;
                }
                _ => {
                    self.taken.extend(part.defined().map(|name| (None, text[name].to_vec())));
                    continue;
                }
            };
            let name = comparison.old_name_at(span);
            if !variable.is_empty() {
                self.taken
                    .insert((name.as_ref().and_then(|it| it.scope).and(scope), variable.to_vec()));
            }
            if let Some(name) = name {
                let model = Variable::new(variable, regex, b"").standing_for(&name, &printed[span]);
                let known = self.models.entry(name.sort).or_default();
                let is_like = |it: &Variable| {
                    (it.name.is_empty(), &it.regex, &it.omitted)
                        == (variable.is_empty(), &model.regex, &model.omitted)
                };
                if model.omitted.len() <= 1 && !known.iter().any(is_like) {
                    known.push(Variable { has_blank: false, ..model });
                }
            } else if variable.is_empty()
                && span.start >= line.start + WILDCARD_CONTEXT
                && !span.is_empty()
                && !printed[span].contains(&b' ')
            {
                let habit = (
                    &printed[span.start - WILDCARD_CONTEXT..span.start],
                    &printed[span],
                    &text[part.span],
                );
                if !self.wildcards.contains(&habit) {
                    self.wildcards.push(habit);
                }
            }
        }
    }

    /// Whether the checks of this new line's function spell out names like `name`.
    pub fn spells_out(&self, name: &OutputName, line: usize) -> bool {
        let (comparison, new) = (self.comparison, &self.comparison.new);
        let mut lines = new.section_of(line).lines.clone();
        let section =
            lines.find_map(|it| comparison.origin(it)).map(|it| comparison.old.lines[it].section);
        let is_made_up = new.is_made_up(line, name);
        section.is_some_and(|section| self.spelled.contains(&(section, name.sort, is_made_up)))
            && !(is_made_up && self.models.contains_key(&name.sort))
    }

    /// The places on a new line where the author has a wildcard for the same text elsewhere, each with it.
    pub fn wildcards_in(&self, line: Span) -> impl Iterator<Item = (Span, &'a [u8])> {
        let text = &self.comparison.new.text[..][line];
        self.wildcards.iter().flat_map(move |&(before, taken, wildcard)| {
            let places = text.find_iter(before).map(move |at| at + before.len());
            let places = places.filter(move |&at| text[at..].starts_with(taken));
            places.map(move |at| {
                (Span::new(line.start + at, line.start + at + taken.len()), wildcard)
            })
        })
    }

    /// The test's way to write a variable or a wildcard that can stand for `name`.
    fn model(&self, name: &OutputName, is_wildcard: bool) -> Variable {
        let fits = |model: &&Variable| {
            let rest = name.text.strip_prefix(&model.omitted[..]);
            rest.is_some_and(|rest| {
                Regex::new(&model.regex, false).is_ok_and(|it| it.matches(rest))
            })
        };
        let known = || self.models.get(&name.sort).into_iter().flatten().filter(fits);
        let model = known().find(|it| it.name.is_empty() == is_wildcard).or(known().next());
        let regex =
            if name.scope.is_none() && number(&name.text[1..]).is_some() { "[0-9]+" } else { ".*" };
        model.cloned().unwrap_or_else(|| Variable::new(b"", regex.as_bytes(), &name.text[..1]))
    }

    /// A wildcard for `name`, as a variable without a name.
    pub fn wildcard(&self, name: &OutputName) -> Variable {
        Variable { name: Vec::new(), ..self.model(name, true) }
    }

    /// A new variable for `name`, called after the name or else after what defines it.
    pub fn variable_for_author(&mut self, name: &OutputName, before: &[u8]) -> Variable {
        let new = &self.comparison.new;
        let operation = name.definition.filter(|_| !new.is_argument(name)).and_then(|line| {
            let words = &new.lines[line].words;
            let (opcode, own) =
                (opcode(new, line)?, words.iter().position(|it| new.word(it) == name.text)?);
            let last = new
                .word(&words[opcode])
                .rsplit(|byte| b".\"".contains(byte))
                .find(|part| !part.is_empty())?;
            let short = if last.len() > LONGEST_STEM { last.rsplit_str("_").next()? } else { last };
            // What follows the operation's name is the argument of a region.
            (own < opcode && !new.line(line).trim_ascii_start().starts_with(b"^")).then_some(short)
        });
        let own = &name.text[1..];
        let stem = match (name.sort, own.rsplit_once_str("_")) {
            (NameSort::Numbered(b'!'), _) if number(own).is_some() => metadata_stem(before),
            (NameSort::Numbered(b'#'), _) if number(own).is_some() => b"ATTRS",
            (NameSort::Numbered(b'@'), _) => b"GLOBAL",
            (NameSort::Block, _) if number(own).is_some() => b"BLOCK",
            _ if number(own).is_some() => operation.unwrap_or(b"ARG"),
            // MLIR tells values of one name apart by such an ending.
            (_, Some((stem, count))) if number(count).is_some() => stem,
            _ => own,
        };
        let stem = if self.prefers_lower_case {
            stem.to_ascii_lowercase()
        } else {
            stem.to_ascii_uppercase()
        };
        self.give(name, &stem, self.model(name, false))
    }

    /// A new variable for `name` on the new line `line`, if the script writes one. It follows the word `before`.
    pub fn variable_for_script(
        &mut self,
        script: &UpdateScript,
        name: &OutputName,
        line: usize,
        before: &[u8],
    ) -> Option<Variable> {
        let new = &self.comparison.new;
        let (own, language) = (bare(&name.text[1..]), new.section_of(line).language);
        let numbered = |stem: &[u8]| [stem, own].concat();
        let value = || {
            if number(own).is_some() {
                numbered(b"TMP")
            } else {
                own.replace("\"", "").to_ascii_uppercase()
            }
        };
        let (stem, regex, omitted) = match (language, name.sort) {
            _ if !script.hides_names() && name.scope.is_some() => return None,
            (Language::Machine, NameSort::Value)
                if number(own).is_some() && name.definition == Some(line) =>
            {
                let stem = machine_stem(new.word(&new.lines[line].words[opcode(new, line)?]));
                let ends_in_a_digit = stem.last().is_some_and(u8::is_ascii_digit);
                ([stem, if ends_in_a_digit { b"_" } else { b"" }].concat(), "%[0-9]+", "")
            }
            (Language::Machine, _) => return None,
            (Language::Prose, _) if !self.models.contains_key(&name.sort) => return None,
            (_, NameSort::Numbered(b'#')) => (numbered(b"ATTR"), "[0-9]+", "#"),
            (_, NameSort::Numbered(b'@')) => (numbered(b"GLOB"), "[0-9]+", "@"),
            (_, NameSort::Numbered(_)) => (numbered(metadata_stem(before)), "![0-9]+", ""),
            (_, NameSort::Block) if script.names_blocks() => {
                (if number(own).is_some() { numbered(b"BB") } else { value() }, ".*", "%")
            }
            _ => (value(), "%.*", ""),
        };
        Some(self.give(name, &stem, Variable::new(b"", regex.as_bytes(), omitted.as_bytes())))
    }

    /// `model` under the first free name that starts with `stem`.
    fn give(&mut self, name: &OutputName, stem: &[u8], model: Variable) -> Variable {
        if let Some(known) = self.given.get(name) {
            return known.clone();
        }
        let spell = |&byte: &u8| if byte.is_ascii_alphanumeric() { byte } else { b'_' };
        let mut stem: Vec<u8> = stem.iter().map(spell).collect();
        if stem.first().is_none_or(u8::is_ascii_digit) {
            stem.insert(0, b'_');
        }
        if self.scopes_variables && name.scope.is_none() {
            stem.insert(0, b'$');
        }
        let separator = if stem.last().is_some_and(u8::is_ascii_digit) { "_" } else { "" };
        let counted = |count: usize| [&stem[..], format!("{separator}{count}").as_bytes()].concat();
        let is_free = |candidate: &Vec<u8>| match name.scope {
            Some(_) => {
                [None, name.scope].iter().all(|&it| !self.taken.contains(&(it, candidate.clone())))
            }
            None => self.taken.iter().all(|(_, taken)| taken != candidate),
        };
        let free = std::iter::once(stem.clone()).chain((1..).map(counted)).find(is_free);
        let variable = Variable { name: free.expect("the counts never end"), ..model };
        self.taken.insert((name.scope, variable.name.clone()));
        self.given.insert(name.clone(), variable.clone());
        variable
    }
}

/// The names that stand whole in a span of the old line `line`, each with its own span.
pub(super) fn spelled_names(
    comparison: &Comparison,
    line: usize,
    span: Span,
) -> Vec<(Span, OutputName)> {
    let language = comparison.old.section_of(line).language;
    let spans = units(comparison.printed, span, language).into_iter().map(|unit| unit.span);
    let spans = spans.filter(|it| b"%^!#@".contains(&comparison.printed[it.start]));
    spans.filter_map(|it| Some((it, comparison.old_name_at(it)?))).collect()
}
