//! Rules: changes that are data, for the built-in recipes and for users alike. `docs/rules.md`
//! describes the form.
//!
//! A rule says only what to match and what to write. This module decides, once for all rules, where
//! a rule may edit, what a wildcard may hide, and which edits of checks are reported as inexact.

mod apply;
mod conditions;
mod definition;
mod lines;
mod matcher;
mod pattern;
mod rewrite;
mod symbols;

pub(crate) use apply::{FINDINGS, apply};
pub(crate) use definition::{RuleDefinition, RuleError, Texts};

use super::release::{self, ReleaseChange};
use crate::document::FindingKind;
use crate::syntax::Tokens;
use conditions::RuleConditions;
use lines::RuleRegion;
use matcher::RuleMatcher;
use pattern::{PatternRole, RulePattern};
use std::ops::Range;
use std::sync::Arc;

/// One pattern of a [`RuleDefinition`], compiled.
#[derive(Debug)]
pub(crate) struct Rule {
    pub definition: Arc<RuleDefinition>,
    pattern: RulePattern,
    rewrite: Option<RulePattern>,
    /// The name of each capture, by its slot.
    names: Vec<String>,
    /// The element of the pattern that a file is searched for.
    trigger: usize,
    /// The elements of the pattern that the rewrite changes, and those that take their place.
    changed: (Range<usize>, Range<usize>),
    /// Where the rule applies, as the bit set that [`RuleRegion::bits`] makes.
    regions: u16,
    /// Whether it deals with checks that hide part of a match.
    minds_hidden: bool,
    /// Whether it takes a whole word out of use, which a regex in a check may still spell.
    retires: bool,
    conditions: RuleConditions,
    finding: Option<FindingKind>,
    /// None for a rule that belongs to no release.
    change: Option<ReleaseChange>,
}

impl RuleDefinition {
    /// A rule for each of its patterns.
    pub fn compile(self) -> Result<Vec<Rule>, RuleError> {
        self.validate()?;
        let finding = self.finding_kind()?;
        let definition = Arc::new(self);
        definition.patterns.iter().map(|text| Rule::new(&definition, text, finding)).collect()
    }

    fn finding_kind(&self) -> Result<Option<FindingKind>, RuleError> {
        let Some(report) = &self.report else { return Ok(None) };
        let Some(code) = &self.finding else {
            // A rule is compiled once in a run, and a kind of finding lives as long as the program.
            let (code, summary) = (self.name.clone().leak(), report.clone().leak());
            let help = "Do as the rule says, or accept the finding.";
            return Ok(Some(FindingKind::review(code, summary, help)));
        };
        let known = release::RULE_FINDINGS.iter().map(|kind| (kind.code, *kind));
        RuleError::choose("finding", code, known).map(Some)
    }
}

impl Rule {
    fn new(
        definition: &Arc<RuleDefinition>,
        text: &str,
        finding: Option<FindingKind>,
    ) -> Result<Self, RuleError> {
        let mut names = Vec::new();
        let pattern = RulePattern::parse("match", text, PatternRole::Match, &mut names)?;
        let conditions = RuleConditions::new(definition, &mut names)?;
        let rewrite = (definition.rewrite.as_ref())
            .map(|text| RulePattern::parse("rewrite", text, PatternRole::Rewrite, &mut names))
            .transpose()?;
        let trigger = pattern.trigger(rewrite.as_ref()).ok_or_else(|| {
            RuleError::new("match", text, 0..text.len(), "a pattern needs some text to search for")
        })?;
        let mut rule = Self {
            minds_hidden: false,
            retires: false,
            changed: rewrite.as_ref().map(|new| pattern.difference(new)).unwrap_or_default(),
            regions: RuleRegion::bits(RuleRegion::of(definition)?),
            change: definition.release.map(|it| ReleaseChange::new(it, definition.change)),
            definition: Arc::clone(definition),
            pattern,
            rewrite,
            names,
            trigger,
            conditions,
            finding,
        };
        // Checks may already have a release's new spelling, so a partial match counts only if the rewrite drops
        // the trigger. For a user's rule, no check has the new spelling yet, and every partial match counts.
        rule.minds_hidden =
            rule.rewrite.is_some() && (rule.change.is_none() || rule.retired_text().is_some());
        let is_glued = rule.pattern.elements[trigger..].iter().take(2).any(|it| it.is_glued);
        let is_whole_word = |word: &str| {
            rule.pattern.elements.len() == 1
                || rule.change.is_none() && word.starts_with(['@', '!']) && !is_glued
        };
        rule.retires = rule.applies_in(RuleRegion::Checks)
            && definition.inside.is_empty()
            && rule.conditions.are_all_about_file()
            && rule.retired_text().is_some_and(is_whole_word);
        Ok(rule)
    }

    /// The texts of which every match holds one.
    fn triggers(&self) -> &[String] {
        self.pattern.elements[self.trigger].texts()
    }

    /// The trigger, if it is one text that the rewrite no longer has.
    fn retired_text(&self) -> Option<&str> {
        let [text] = self.triggers() else { return None };
        self.rewrite.as_ref().is_some_and(|new| !new.has_text(text)).then_some(text)
    }

    /// Whether it rewrites all that `other` would report.
    pub fn covers(&self, other: &Self) -> bool {
        let ([word], true) = (&other.pattern.elements[..], self.rewrite.is_some()) else {
            return false;
        };
        let tokens = Tokens::of(word.literal().unwrap_or_default().as_bytes());
        RuleMatcher::new(&self.pattern, &tokens, &vec![None; self.names.len()]).matches_anywhere()
    }
}
