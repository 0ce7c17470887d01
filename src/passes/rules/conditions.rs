//! What must hold, beside its pattern, for a rule to apply.

use super::lines::{RuleLine, RuleRegion};
use super::matcher::{MatchAnswer, RuleMatch, RuleMatcher};
use super::pattern::{PatternRole, RulePattern};
use super::{Rule, RuleDefinition, RuleError};
use crate::document::{Document, Origin};
use crate::passes::operands::type_of;
use crate::passes::reader_tests::only_reprints;
use crate::passes::{release, target};
use crate::syntax::{Kind, Mode, Span, Tokens, contains, line_around};

type TestFact = fn(&Document, &RuleDefinition) -> bool;

/// What `when` can name.
const TEST_FACTS: [(&str, TestFact); 6] = [
    ("older", |document, rule| rule.release.is_none_or(|it| release::may_predate(document, it))),
    ("runs-passes", |document, _| !only_reprints(document)),
    ("generates-code", |document, _| target::generates_code(document)),
    ("compiles-bitcode", |document, _| target::compiles_bitcode(document)),
    ("prints-target-layout", |document, _| target::prints_own_layout(document)),
    ("no-module", |document, _| document.regions().modules.is_empty()),
];

/// The patterns of a pair of keys such as `line-has` and `line-lacks`.
#[derive(Debug)]
struct PatternTest {
    has: Vec<RulePattern>,
    lacks: Vec<RulePattern>,
}

impl PatternTest {
    fn is_empty(&self) -> bool {
        self.has.is_empty() && self.lacks.is_empty()
    }

    fn holds(&self, is_found: impl Fn(&RulePattern) -> bool) -> bool {
        (self.has.is_empty() || self.has.iter().any(&is_found)) && !self.lacks.iter().any(is_found)
    }
}

#[derive(Debug)]
pub(super) struct RuleConditions {
    unless: Vec<RulePattern>,
    value_type: Option<RulePattern>,
    line: PatternTest,
    function: PatternTest,
    input: PatternTest,
    facts: Vec<TestFact>,
}

impl RuleConditions {
    /// `names` has the captures of the match, and gets those of `type`.
    pub fn new(rule: &RuleDefinition, names: &mut Vec<String>) -> Result<Self, RuleError> {
        let value_type = (rule.value_type.as_ref())
            .map(|text| RulePattern::parse("type", text, PatternRole::Match, names))
            .transpose()?;
        let parse = |key, texts: &[String]| -> Result<Vec<_>, _> {
            let one = |text: &String| {
                let mut all = names.clone();
                let pattern = RulePattern::parse(key, text, PatternRole::Match, &mut all)?;
                let Some(name) = all.get(names.len()) else { return Ok(pattern) };
                let message =
                    format!("the match has no capture `${name}`; `$_` matches without a name");
                Err(RuleError::new(key, text, 0..text.len(), message))
            };
            texts.iter().map(one).collect()
        };
        let facts = rule.when.iter().map(|name| RuleError::choose("when", name, TEST_FACTS));
        Ok(Self {
            unless: parse("unless", &rule.unless)?,
            value_type,
            line: PatternTest {
                has: parse("line-has", &rule.line_has)?,
                lacks: parse("line-lacks", &rule.line_lacks)?,
            },
            function: PatternTest {
                has: parse("function-has", &rule.function_has)?,
                lacks: parse("function-lacks", &rule.function_lacks)?,
            },
            input: PatternTest {
                has: parse("input-has", &rule.input_has)?,
                lacks: parse("input-lacks", &rule.input_lacks)?,
            },
            facts: facts.collect::<Result<_, _>>()?,
        })
    }

    /// Whether the rule applies wherever its pattern matches in a file that suits it.
    pub fn are_all_about_file(&self) -> bool {
        self.unless.is_empty()
            && self.value_type.is_none()
            && self.line.is_empty()
            && self.function.is_empty()
    }
}

impl Rule {
    /// The conditions on the file that take no more than a search.
    pub(super) fn suits_text(&self, document: &Document) -> bool {
        let rule = &self.definition;
        (rule.file_has.is_empty() || rule.file_has.iter().any(|it| document.holds(it)))
            && !rule.file_lacks.iter().any(|it| document.holds(it))
    }

    /// The other conditions on the file.
    pub(super) fn suits_test(&self, document: &Document) -> bool {
        let (rule, unbound) = (&self.definition, vec![None; self.names.len()]);
        let is_in_input = |pattern: &RulePattern| {
            let triggers = pattern.trigger(None).map_or(&[][..], |it| pattern.elements[it].texts());
            let pieces =
                document.pieces_to_read(&Vec::from_iter(triggers.iter().map(String::as_str)));
            let mut input = pieces.iter().filter(|piece| !piece.is_check());
            input.any(|piece| {
                RuleMatcher::new(pattern, &document.tokens(piece), &unbound).matches_anywhere()
            })
        };
        self.conditions.facts.iter().all(|holds| holds(document, rule))
            && self.conditions.input.holds(is_in_input)
    }

    /// The conditions on one match, which may be hidden in part. It gets the captures of `type`.
    pub(super) fn suits_match(
        &self,
        document: &Document,
        line: &RuleLine,
        found: &mut RuleMatch,
    ) -> bool {
        let (conditions, tokens, span) = (&self.conditions, &line.tokens, found.span());
        let (text, first) = (document.text(), tokens.index_at(span.start));
        // After these, a string is a value and no attribute.
        let is_value = || tokens.is_any(first.wrapping_sub(1), &["=", "section", "gc", "asm"]);
        if self.definition.attribute && is_value()
            || !is_inside(tokens, first, &self.definition.inside)
        {
            return false;
        }
        let mut around = line.span();
        if line.region == RuleRegion::Source {
            around =
                Span::new(line_around(text, span.start).start, line_around(text, span.end).end);
        }
        if let Some(pattern) = &conditions.value_type {
            let Some(region) = type_of(tokens, first).map(|it| tokens.span_of(it)) else {
                return false;
            };
            match (RuleMatcher { region, ..RuleMatcher::new(pattern, tokens, &found.captures) })
                .at(region.start)
            {
                MatchAnswer::Yes(typed) if typed.span() == region => {
                    found.captures = typed.captures
                }
                _ => return false,
            }
        }
        let matcher = |pattern| RuleMatcher {
            region: around,
            ..RuleMatcher::new(pattern, tokens, &found.captures)
        };
        let is_in_header = |pattern: &RulePattern| {
            let header =
                Tokens::new(text, function_header(document, line).unwrap_or_default(), Mode::Ir);
            RuleMatcher::new(pattern, &header, &found.captures).matches_anywhere()
        };
        // What a check seems to lack, a regex before the end of the match may hide.
        let may_hide = || {
            let (own, is_string) =
                (&text[span], tokens.text(tokens.index_at(span.end - 1)).ends_with(b"\""));
            contains(own, ".*")
                || contains(own, ".+")
                || is_string && contains(own, "{{")
                || (0..first).any(|at| tokens.is_wildcard(at) && !tokens.is(at + 1, "="))
        };
        !conditions
            .unless
            .iter()
            .any(|it| matches!(matcher(it).at(span.start), MatchAnswer::Yes(_)))
            && (conditions.line.has.is_empty()
                || conditions.line.has.iter().any(|it| matcher(it).matches_anywhere()))
            && !conditions
                .line
                .lacks
                .iter()
                .any(|it| RuleMatcher { known_after: 1, ..matcher(it) }.matches_anywhere())
            && (conditions.line.lacks.is_empty() || !line.is_check() || !may_hide())
            && conditions.function.holds(is_in_header)
    }
}

/// Whether the innermost open bracket before a token follows one of `names`, if there are any.
fn is_inside(tokens: &Tokens, mut index: usize, names: &[String]) -> bool {
    while !names.is_empty() && index > 0 {
        index -= 1;
        match tokens.kind(index) {
            Kind::Close(_) => index = tokens.partner(index).unwrap_or(index),
            Kind::Open(_) => {
                return names.iter().any(|name| tokens.is(index.wrapping_sub(1), name));
            }
            _ => {}
        }
    }
    names.is_empty()
}

/// The first statement of the function that a line stands in, or that a check describes.
fn function_header(document: &Document, line: &RuleLine) -> Option<Span> {
    let piece = line.piece?;
    let inside = match piece.origin {
        Origin::Module(_) => piece.span.start,
        _ => document.checked_function(&piece)?.start,
    };
    let module = document.regions().modules.iter().find(|it| it.span.contains(inside))?;
    let function = module.statements.function_around(inside)?;
    Some(module.statements.starting_at(function.start).first()?.span)
}
