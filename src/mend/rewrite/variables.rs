//! Keeps each FileCheck variable with its value, whatever the value is called now.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tracking::OriginalMatch;
use crate::checks::{Found, PartKind, Pattern, Regex, Variables};
use crate::mend::causes::has_word;
use crate::mend::compare::{Comparison, LineRole, OutputName};
use crate::syntax::Span;

/// A variable as its definition has it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Variable {
    pub name: Vec<u8>,
    pub regex: Vec<u8>,
    /// The start of a name that it leaves out, as `%` in `%[[X:.*]]` and `#map` in `#map[[M:.*]]`.
    pub omitted: Vec<u8>,
    /// Whether it has taken the line's indentation too, as `[[X:.*]] =` does.
    pub has_blank: bool,
}

/// How a name is to be written.
pub(super) enum VariableMention {
    Use(Variable),
    Definition(Variable),
}

impl Variable {
    pub fn new(name: &[u8], regex: &[u8], omitted: &[u8]) -> Self {
        Self {
            name: name.to_vec(),
            regex: regex.to_vec(),
            omitted: omitted.to_vec(),
            has_blank: false,
        }
    }

    /// The same, as it stands for `name`, of which it has taken `taken`.
    pub fn standing_for(self, name: &OutputName, taken: &[u8]) -> Self {
        let omitted =
            name.text[..name.text.len().saturating_sub(taken.trim_ascii().len())].to_vec();
        Self { omitted, has_blank: taken.starts_with(b" "), ..self }
    }

    /// The part of `name` that it stands for. The name is at `span`, which lacks the sigil in a label.
    pub fn part_of(&self, name: &OutputName, text: &[u8], span: Span) -> Option<Span> {
        let length = name.text.strip_prefix(&self.omitted[..])?.len();
        if length > span.len() {
            return None;
        }
        let start = span.end - length;
        match self.has_blank {
            true => text[..start].ends_with(b" ").then(|| Span::new(start - 1, span.end)),
            false => Some(Span::new(start, span.end)),
        }
    }
}

/// What one walk over the checks has found that the next has to see to.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct WantedVariables {
    /// The names that need a variable on the line that defines them.
    pub at_definition: BTreeSet<OutputName>,
    /// Those whose variable is defined again, or forgotten, before their last use.
    pub of_their_own: BTreeSet<OutputName>,
}

/// The variables during one FileCheck call on the new output.
pub(super) struct VariableTracker<'a> {
    comparison: &'a Comparison<'a>,
    pub values: Variables,
    /// The variable that the original had for each name.
    owners: FxHashMap<OutputName, Variable>,
    /// The variables that have been given each name so far.
    holders: FxHashMap<OutputName, Vec<Variable>>,
    /// The name that each variable was last given, with the line on which it was.
    held: FxHashMap<Vec<u8>, (OutputName, usize)>,
    /// The variables for other text, such as registers, each with its section, the latest last.
    others: Vec<(Variable, usize)>,
    /// Such variables whose definition has gone. Their next use becomes the definition.
    homeless: FxHashMap<Vec<u8>, Variable>,
    /// The old names that the original checked on their defining line, with a variable.
    tied_before: FxHashSet<OutputName>,
    /// The new names for which the checks so far do that.
    tied: FxHashSet<OutputName>,
    /// The names whose variable is now defined before the check that used to define it.
    pub defined_early: FxHashSet<OutputName>,
    /// What an earlier walk has asked for.
    pub wanted: &'a WantedVariables,
    lacking: WantedVariables,
}

impl<'a> VariableTracker<'a> {
    pub fn new(
        comparison: &'a Comparison<'a>,
        sources: &[OriginalMatch],
        values: Variables,
        wanted: &'a WantedVariables,
    ) -> Self {
        let (mut owners, mut of_no_ops, mut tied_before) =
            (FxHashMap::default(), Vec::new(), FxHashSet::default());
        for source in sources {
            let is_a_no_op = comparison.old.lines[source.line].role == LineRole::NoOp;
            let names = variable_spans(&source.pattern, source.found)
                .filter_map(|it| comparison.old_name_at(it));
            tied_before
                .extend(names.filter(|name| name.definition == Some(source.line) && !is_a_no_op));
            for (span, variable) in definitions(&source.pattern, source.found) {
                let Some(name) = comparison.old_name_at(span) else { continue };
                let Some(successor) = comparison.successor(source.line, &name) else { continue };
                let variable = variable.standing_for(&name, &comparison.printed[span]);
                match comparison.old.section_of(source.line).no_ops.get(&name.text) {
                    // If the check of a cast said what its operand is, the uses must say so now.
                    Some(operand) if comparison.partner(source.line).is_none() => {
                        if !has_word(&literal_text(&source.pattern), operand) {
                            of_no_ops.push((successor, variable));
                        }
                    }
                    _ => drop(owners.entry(successor).or_insert(variable)),
                }
            }
        }
        for (name, variable) in of_no_ops {
            owners.entry(name).or_insert(variable);
        }
        let (holders, held, others, homeless, tied, defined_early, lacking) = Default::default();
        Self {
            comparison,
            values,
            owners,
            holders,
            held,
            others,
            homeless,
            tied_before,
            tied,
            defined_early,
            wanted,
            lacking,
        }
    }

    /// Takes in a match in the new output.
    pub fn bind(&mut self, pattern: &Pattern, found: &Found) {
        let new = &self.comparison.new;
        let line = new.line_of(found.span.start);
        let names = variable_spans(pattern, found).filter_map(|it| self.comparison.new_name_at(it));
        self.tied.extend(names.filter(|name| name.definition == Some(line)));
        for (span, variable) in definitions(pattern, found) {
            self.homeless.remove(&variable.name);
            if let Some(name) = self.comparison.new_name_at(span) {
                self.held.insert(variable.name.clone(), (name.clone(), line));
                let variable = variable.standing_for(&name, &new.text[..][span]);
                self.holders.entry(name).or_default().push(variable);
            } else {
                self.held.remove(&variable.name);
                self.others.push((variable, new.lines[line].section));
            }
        }
        self.values.extend(found.values.iter().cloned());
    }

    /// Takes in that a check of the original is about to be deleted or written anew.
    pub fn displace(&mut self, source: &OriginalMatch) {
        let variables = definitions(&source.pattern, source.found).map(|(_, variable)| variable);
        self.homeless.extend(variables.map(|variable| (variable.name.clone(), variable)));
    }

    /// What to write for the text at `span`, which is no name, now that the variable `name` no longer holds it.
    pub fn substitute(&self, name: &[u8], span: Span) -> Option<VariableMention> {
        let new = &self.comparison.new;
        let (text, section) = (&new.text[..][span], new.lines[new.line_of(span.start)].section);
        let holds = |variable: &&Variable| {
            self.values.text(&variable.name).is_ok_and(|value| value == text)
        };
        let fits = |variable: &&Variable| {
            Regex::new(&variable.regex, false).is_ok_and(|it| it.matches(text))
        };
        let local = self.others.iter().rev().take_while(|(_, own)| *own == section);
        let known =
            local.map(|(variable, _)| variable).find(holds).cloned().map(VariableMention::Use);
        known
            .or_else(|| {
                self.homeless.get(name).filter(fits).cloned().map(VariableMention::Definition)
            })
            .filter(|_| !text.is_empty())
    }

    /// Whether the check that defined a variable is gone, and no other has defined it since.
    pub fn is_homeless(&self, variable: &[u8]) -> bool {
        self.homeless.contains_key(variable)
    }

    /// Takes in that a label starts another function.
    pub fn start_function(&mut self, scopes_variables: bool) {
        self.others.clear();
        if scopes_variables {
            self.values.clear_local();
        }
    }

    /// The name that a variable holds now.
    pub fn name_in(&self, variable: &[u8]) -> Option<&OutputName> {
        self.values.get(variable)?;
        self.held.get(variable).map(|(name, _)| name)
    }

    /// Whether a check of an earlier line has given a variable this name.
    pub fn is_held_since_before(&self, variable: &[u8], name: &OutputName, line: usize) -> bool {
        self.values.get(variable).is_some()
            && self.held.get(variable).is_some_and(|(held, since)| held == name && *since != line)
    }

    /// The variables that hold `name` now, the latest first.
    pub fn holders(&self, name: &OutputName) -> impl Iterator<Item = &Variable> {
        let all = self.holders.get(name).into_iter().flatten().rev();
        all.filter(move |variable| self.name_in(&variable.name) == Some(name))
    }

    /// The variable that the original had for `name`, if no check has defined it yet.
    pub fn owner(&self, name: &OutputName) -> Option<&Variable> {
        let is_free = !self.holders.contains_key(name) && !self.wanted.of_their_own.contains(name);
        self.owners.get(name).filter(|_| is_free)
    }

    /// Whether the original joined the uses of an old name to its definition.
    pub fn was_tied(&self, name: &OutputName) -> bool {
        self.tied_before.contains(name)
    }

    pub fn is_tied(&self, name: &OutputName) -> bool {
        self.tied.contains(name)
    }

    /// Asks that the line which defines `name` gets a variable for it.
    pub fn want_at_definition(&mut self, name: &OutputName) {
        self.lacking.at_definition.extend(name.definition.map(|_| name.clone()));
    }

    /// Takes in that a check needs a variable for `name`, and none holds it.
    pub fn miss(&mut self, name: &OutputName) {
        if self.holders.contains_key(name) {
            self.lacking.of_their_own.insert(name.clone());
        }
    }

    /// What the next walk has to see to.
    pub fn into_wanted(self) -> WantedVariables {
        let mut wanted = self.wanted.clone();
        let untied =
            self.lacking.at_definition.into_iter().filter(|name| !self.tied.contains(name));
        wanted.at_definition.extend(untied);
        wanted.of_their_own.extend(self.lacking.of_their_own);
        wanted
    }
}

/// Each variable that a pattern defines, with the text that it took.
pub(super) fn definitions<'a>(
    pattern: &'a Pattern,
    found: &'a Found,
) -> impl Iterator<Item = (Span, Variable)> + 'a {
    pattern.parts.iter().zip(&found.parts).filter_map(|(part, &span)| match part.kind {
        PartKind::Definition { name, regex } => {
            Some((span, Variable::new(&pattern.text[name], &pattern.text[regex], b"")))
        }
        _ => None,
    })
}

/// What each variable of a pattern took, defined or used.
fn variable_spans<'a>(pattern: &'a Pattern, found: &'a Found) -> impl Iterator<Item = Span> + 'a {
    let parts = pattern.parts.iter().zip(&found.parts);
    let is_variable = |kind: &PartKind| match kind {
        PartKind::Numeric(numeric) => numeric.defined.is_some() || numeric.has_expression(),
        kind => matches!(kind, PartKind::Definition { .. } | PartKind::Use(_)),
    };
    parts.filter(move |(part, _)| is_variable(&part.kind)).map(|(_, span)| *span)
}

/// What a pattern spells out, with a blank for each of its holes.
pub(super) fn literal_text(pattern: &Pattern) -> Vec<u8> {
    let literals = pattern.parts.iter().filter(|part| matches!(part.kind, PartKind::Literal));
    bstr::join(" ", literals.map(|part| &pattern.text[part.span]))
}
