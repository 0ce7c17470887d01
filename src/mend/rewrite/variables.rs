//! Keeps each FileCheck variable with its value, whatever the value is called now.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::steps::Source;
use crate::checks::{Found, PartKind, Pattern, Regex, Variables};
use crate::mend::causes::has_word;
use crate::mend::compare::{Comparison, Language, Listing, SectionKind, is_numbered, opcode};
use crate::syntax::{Span, is_name_byte, number};

/// A value, a block or a numbered thing in an output.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name {
    /// The section that it is local to.
    scope: Option<usize>,
    /// With its sigil, also for a block's label.
    pub text: Vec<u8>,
    sort: Sort,
}

/// A script has one way to write the variables of each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sort {
    Value,
    Block,
    Numbered(u8),
}

impl Name {
    /// The name at `span` of `text`, with or without its sigil. `listing` has the same lines as `text`.
    pub fn at(text: &[u8], span: Span, listing: &Listing, line: usize) -> Option<Self> {
        let full = match (text[..span.start].last(), &text[span], text.get(span.end)) {
            (_, _, Some(&next)) if is_name_byte(next) => return None,
            (_, [b'%' | b'!' | b'#' | b'@', _, ..], _) => text[span].to_vec(),
            (Some(&sigil @ (b'%' | b'!' | b'#' | b'@')), [_, ..], _) => {
                [&[sigil], &text[span]].concat()
            }
            (None | Some(b'\n'), [_, ..], Some(b':')) => [b"%", &text[span]].concat(),
            _ => return None,
        };
        Self::new(full, listing, line)
    }

    pub fn new(text: Vec<u8>, listing: &Listing, line: usize) -> Option<Self> {
        let section = listing.section_of(line);
        let (scope, sort) = match text.strip_prefix(b"%") {
            _ if section.language == Language::Assembly => return None,
            Some(name) => {
                let is_block = section.values.get(name).copied();
                // The first block of a function may have a number and no label.
                let is_block =
                    is_block.or(number(name).map(|_| section.language == Language::Ir))?;
                (
                    Some(listing.lines[line].section),
                    if is_block { Sort::Block } else { Sort::Value },
                )
            }
            None => (None, is_numbered(&text).then_some(Sort::Numbered(text[0]))?),
        };
        Some(Self { scope, text, sort })
    }

    /// What this name of an old line is called on a new one.
    pub fn counterpart(&self, comparison: &Comparison, old: usize, new: usize) -> Option<Self> {
        Self::new(comparison.counterpart(old, &self.text)?, &comparison.new, new)
    }
}

/// A variable as its definition has it.
#[derive(Clone)]
pub(super) struct Variable {
    pub name: Vec<u8>,
    pub regex: Vec<u8>,
    has_sigil: bool,
}

/// How a name is to be written.
pub(super) enum Spelling {
    Use(Variable),
    Definition(Variable),
}

impl Variable {
    /// One that stands for all of a text.
    pub fn of_text(name: &[u8], regex: &[u8]) -> Self {
        Self { name: name.to_vec(), regex: regex.to_vec(), has_sigil: true }
    }

    /// The part of a name at `span` that it stands for.
    pub fn part_of(&self, text: &[u8], span: Span) -> Option<Span> {
        match (matches!(text[span.start], b'%' | b'!' | b'#' | b'@'), self.has_sigil) {
            (true, false) => Some(Span::new(span.start + 1, span.end)),
            (false, true) => None,
            _ => Some(span),
        }
    }
}

/// The variables during one FileCheck call on the new output.
pub(super) struct Bindings<'a> {
    comparison: &'a Comparison<'a>,
    pub values: Variables,
    /// The variable that the original had for each name.
    owners: FxHashMap<Name, Variable>,
    /// The variables that have been given each name so far.
    holders: FxHashMap<Name, Vec<Variable>>,
    /// The variables for other text, such as registers, that have a value, the latest last.
    others: Vec<Variable>,
    /// Such variables whose definition has gone. Their next use becomes the definition.
    homeless: FxHashMap<Vec<u8>, Variable>,
    /// How the test writes each sort of variable.
    models: FxHashMap<Sort, Variable>,
    /// The names of variables in use, each with the section that uses it.
    taken: FxHashSet<(Option<usize>, Vec<u8>)>,
}

impl<'a> Bindings<'a> {
    pub fn new(comparison: &'a Comparison<'a>, sources: &[Source], values: Variables) -> Self {
        let (owners, holders, others, homeless, models, taken) = Default::default();
        let mut bindings =
            Self { comparison, values, owners, holders, others, homeless, models, taken };
        let mut of_no_ops = Vec::new();
        for source in sources {
            let section = comparison.old.lines[source.line].section;
            let lines = comparison
                .partner(source.line)
                .map(|it| it..it + 1)
                .or(comparison.lines_of_partner(section));
            let Some(line) = lines.map(|lines| lines.start) else { continue };
            let scope = (comparison.new.section_of(line).kind == SectionKind::Function)
                .then(|| comparison.new.lines[line].section);
            for (span, mut variable) in definitions(&source.pattern, source.found) {
                let name = Name::at(comparison.printed, span, &comparison.old, source.line);
                bindings.taken.insert((
                    name.as_ref().and_then(|it| it.scope).and(scope),
                    variable.name.clone(),
                ));
                let Some(name) = name else { continue };
                variable.has_sigil = span.len() == name.text.len();
                bindings.models.entry(name.sort).or_insert_with(|| variable.clone());
                let Some(counterpart) = name.counterpart(comparison, source.line, line) else {
                    continue;
                };
                match comparison.old.section_of(source.line).no_ops.get(&name.text) {
                    // If the check of a cast said what its operand is, the uses must say so now.
                    Some(operand) if comparison.partner(source.line).is_none() => {
                        if !has_word(&literal_text(&source.pattern), operand) {
                            of_no_ops.push((counterpart, variable));
                        }
                    }
                    _ => drop(bindings.owners.entry(counterpart).or_insert(variable)),
                }
            }
        }
        for (name, variable) in of_no_ops {
            bindings.owners.entry(name).or_insert(variable);
        }
        bindings
    }

    /// Takes in a match in the new output.
    pub fn bind(&mut self, pattern: &Pattern, found: &Found) {
        let new = &self.comparison.new;
        for (span, variable) in definitions(pattern, found) {
            if let Some(name) = Name::at(&new.text, span, new, new.line_of(span.start)) {
                self.taken.insert((name.scope, variable.name.clone()));
                let variable = Variable { has_sigil: span.len() == name.text.len(), ..variable };
                self.holders.entry(name).or_default().push(variable);
            } else {
                self.homeless.remove(&variable.name);
                self.others.push(variable);
            }
        }
        self.values.extend(found.values.iter().cloned());
    }

    /// Takes in that a check of the original is about to be deleted or written anew.
    pub fn displace(&mut self, source: &Source) {
        let variables = definitions(&source.pattern, source.found).map(|(_, variable)| variable);
        self.homeless.extend(variables.map(|variable| (variable.name.clone(), variable)));
    }

    /// What to write for `text`, which is no name, now that the variable `name` no longer holds it.
    pub fn stand_in(&self, name: &[u8], text: &[u8]) -> Option<Spelling> {
        let holds = |variable: &&Variable| {
            self.values.text(&variable.name).is_ok_and(|value| value == text)
        };
        let fits = |variable: &&Variable| {
            Regex::new(&variable.regex, false).is_ok_and(|it| it.matches(text))
        };
        let known = self.others.iter().rev().find(holds).cloned().map(Spelling::Use);
        known
            .or_else(|| self.homeless.get(name).filter(fits).cloned().map(Spelling::Definition))
            .filter(|_| !text.is_empty())
    }

    /// Takes in that a label starts another function.
    pub fn start_function(&mut self, scopes_variables: bool) {
        self.others.clear();
        if scopes_variables {
            self.values.clear_local();
        }
    }

    /// A variable that holds `name` now: `preferred` if that does, or else the latest.
    pub fn holder(&self, name: &Name, preferred: Option<&[u8]>) -> Option<&Variable> {
        let holds = |variable: &&Variable| {
            self.values
                .text(&variable.name)
                .is_ok_and(|value| *value == name.text[usize::from(!variable.has_sigil)..])
        };
        let holders = || self.holders.get(name).into_iter().flatten().rev().filter(holds);
        holders()
            .find(|variable| Some(&variable.name[..]) == preferred)
            .or_else(|| holders().next())
    }

    /// The variable that the original had for `name`, if no check has defined it yet.
    pub fn owner(&self, name: &Name) -> Option<&Variable> {
        self.owners.get(name).filter(|_| !self.holders.contains_key(name))
    }

    /// A new variable for `name` on the new line `line`, named and written as the test's script would.
    pub fn fresh(&mut self, name: &Name, line: usize, before: &[u8]) -> Option<Variable> {
        let new = &self.comparison.new;
        let is_machine = new.section_of(line).language == Language::Machine;
        let model = match name.sort {
            Sort::Block => self.models.get(&Sort::Block).or(self.models.get(&Sort::Value)),
            sort => self.models.get(&sort),
        };
        let stem = match (name.sort, number(&name.text[1..])) {
            (Sort::Numbered(b'#'), _) => [b"ATTR", &name.text[1..]].concat(),
            (Sort::Numbered(b'@'), _) => [b"GLOB", &name.text[1..]].concat(),
            (Sort::Numbered(_), _) => [
                before
                    .strip_prefix(b"!")
                    .filter(|it| it.iter().all(u8::is_ascii_lowercase))
                    .unwrap_or(b"META"),
                &name.text[1..],
            ]
            .concat(),
            (_, Some(_)) if is_machine => {
                let opcode = new.word(&new.lines[line].words[opcode(new, line)?]);
                opcode.strip_prefix(b"G_").unwrap_or(opcode).to_vec()
            }
            (_, None) if is_machine => return None,
            (_, Some(_)) => [b"TMP", &name.text[1..]].concat(),
            (_, None) => name.text[1..].replace("\"", ""),
        };
        let spell =
            |byte: &u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_uppercase() } else { b'_' };
        let stem: Vec<u8> = stem.iter().map(spell).collect();
        let stem = if stem.first().is_none_or(u8::is_ascii_digit) {
            [b"_", &stem[..]].concat()
        } else {
            stem
        };
        let numbered = |count: usize| match stem.last().is_some_and(u8::is_ascii_digit) {
            true => [&stem[..], format!("_{count}").as_bytes()].concat(),
            false => [&stem[..], count.to_string().as_bytes()].concat(),
        };
        let is_free = |it: &Vec<u8>| {
            [None, name.scope].iter().all(|&scope| !self.taken.contains(&(scope, it.clone())))
        };
        let free = std::iter::once(stem.clone()).chain((1..).map(numbered)).find(is_free)?;
        let variable = Variable { name: free.clone(), ..model?.clone() };
        self.taken.insert((name.scope, free));
        Some(variable)
    }
}

/// Each variable that a pattern defines, with the text that it took.
pub(super) fn definitions<'a>(
    pattern: &'a Pattern,
    found: &'a Found,
) -> impl Iterator<Item = (Span, Variable)> + 'a {
    pattern.parts.iter().zip(&found.parts).filter_map(|(part, &span)| match part.kind {
        PartKind::Definition { name, regex } => {
            Some((span, Variable::of_text(&pattern.text[name], &pattern.text[regex])))
        }
        _ => None,
    })
}

/// What a pattern spells out, with a blank for each of its holes.
pub(super) fn literal_text(pattern: &Pattern) -> Vec<u8> {
    let literals = pattern.parts.iter().filter(|part| matches!(part.kind, PartKind::Literal));
    bstr::join(" ", literals.map(|part| &pattern.text[part.span]))
}
