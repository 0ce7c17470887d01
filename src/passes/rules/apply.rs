//! Runs rules on a file, and reports what they could not do.

use super::lines::{PresentRegions, RuleLine, RuleRegion};
use super::matcher::{MatchAnswer, RuleMatch, RuleMatcher};
use super::pattern::{CaptureKind, PatternElement, PatternTerm, RulePattern};
use super::rewrite::{self, MatchRewriter};
use super::{Rule, symbols};
use crate::checks::guards::RetiredSpelling;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::attributes::{delete_group, replace_attribute};
use crate::passes::machine_code::drop_defaults;
use crate::passes::release::{self, PRINTED_DIFFERENTLY, ReleaseChange, WEAKENED, shown};
use crate::syntax::{
    Edits, Fidelity, Kind, Mode, NESTING_LIMIT, Span, any_place, contains, find, is_name_byte,
    line_end,
};
use crate::testfile::Suffix;
use crate::text;
use std::sync::Arc;

/// What any rule can report.
pub(crate) const FINDINGS: &[FindingKind] =
    &[MATCH_HIDDEN, DEPENDS_ON_RELEASE, release::SUBSTITUTION_REMOVED, symbols::UNDECLARED];

const MATCH_HIDDEN: FindingKind = FindingKind::prediction(
    "match-hidden",
    "A check shows the start of what a rule rewrites. A regex hides the rest, or the check stops early.",
    "Make the rule's change by hand, or spell the check out and run again.",
)
.example("$ --rule @put($A,$B,$C)=>@fill($A,$C,$B)\n; RUN: opt -S %s | FileCheck %s\n; CHECK: @put({{.*}}, i8 3)\n");

const DEPENDS_ON_RELEASE: FindingKind = FindingKind::note(
    "depends-on-release",
    "Old releases of LLVM acted on this text and later ones ignore it, so it stays.",
    "If the tests were written for such an old release, name it with `--from`.",
)
.example("$ --to 22\ndeclare void @f() \"no-frame-pointer-elim\"=\"true\"\n");

/// Runs each rule on the result of those before it. Returns the first that made an edit.
pub(crate) fn apply<'a>(document: &mut Document, rules: &'a [Arc<Rule>]) -> Option<&'a Rule> {
    let (mut editor, mut unfinished) = (None, Vec::new());
    if rules.is_empty() {
        return None;
    }
    // No edit brings a file a region that it lacked.
    let present = document.fact(PresentRegions::of);
    for rule in rules.iter().map(Arc::as_ref).filter(|rule| present.include_any(rule.regions)) {
        let is_wanted = rule.rewrite.is_some() || document.wants_findings();
        if !is_wanted
            || !rule.may_match(document) && !rule.may_retire(document)
            || !rule.suits_text(document)
        {
            continue;
        }
        let revision = document.revision();
        let has_hidden = rule.sweep(document, SweepPhase::Matches);
        unfinished.push((rule, has_hidden, document.revision() != revision));
        editor = editor.or((document.revision() != revision).then_some(rule));
    }
    // What one rule cannot tell, a later one may have matched, so this waits for all of them.
    for (rule, has_hidden, has_edited) in unfinished {
        let (revision, findings) = (document.revision(), document.finding_count());
        if has_hidden {
            rule.sweep(document, SweepPhase::Hidden);
        }
        if document.finding_count() == findings && rule.may_retire(document) {
            rule.retire(document);
        }
        if has_edited {
            symbols::mend_declarations(document, rule);
            symbols::rename_in_assembly(document, rule);
            rule.report_expected_diagnostics(document);
        }
        editor = editor.or((document.revision() != revision).then_some(rule));
    }
    editor
}

#[derive(Clone, Copy, PartialEq)]
enum SweepPhase {
    /// Rewrites and reports the whole matches.
    Matches,
    /// Deals with the checks that hide part of one.
    Hidden,
}

impl Rule {
    /// Returns whether a check hides part of a match.
    fn sweep(&self, document: &mut Document, phase: SweepPhase) -> bool {
        if let Some(change) = self.change.filter(|_| self.applies_in(RuleRegion::MachineInput)) {
            drop_defaults(document, change, &self.triggers()[0]);
        }
        let hits = self.hits(document);
        if hits.is_empty() || !self.suits_test(document) {
            return false;
        }
        let mut sweep = RuleSweep::new(self, document, phase);
        let mut edits = Edits::new();
        self.for_each_line(document, &hits, true, |line| {
            let mut edit = |edits: &mut Edits| sweep.visit(line, line.span(), 0, edits);
            match &line.piece {
                Some(piece) => release::edit_piece(document, piece, &mut edits, edit),
                None => edit(&mut edits),
            }
        });
        let RuleSweep { other_edits, unprinted, has_hidden, edits_checks, .. } = sweep;
        edits.append(other_edits);
        document.remove_checks(unprinted, &mut edits);
        let drops_attribute =
            self.definition.attribute && self.definition.rewrite.as_deref() == Some("");
        match self.change {
            // Every release reads a module that lacks an attribute.
            Some(change) if drops_attribute && !edits_checks => {
                ReleaseChange::portable(change.release).commit(document, edits)
            }
            Some(change) => change.commit(document, edits),
            None => document.apply(edits),
        }
        has_hidden
    }

    fn is_held_back(&self, document: &Document) -> bool {
        self.change.is_some_and(|change| change.is_held_back(document))
    }

    fn may_retire(&self, document: &Document) -> bool {
        self.retires
            && document.wants_findings()
            && !document.checks().are_foreign()
            && (self.change.is_none()
                || document.may_hold(&self.triggers()[0])
                || document.has_pieced_checks())
    }

    fn retire(&self, document: &Document) {
        let Some((old, rewrite)) = self.retired_text().zip(self.rewrite.as_ref()) else { return };
        let is_known_old = self.definition.before.is_none_or(|it| release::predates(document, it));
        if self.is_held_back(document) || !is_known_old || !self.suits_test(document) {
            return;
        }
        if self.change.is_none() && symbols::is_left_in_input(document, self, old) {
            return;
        }
        let new = rewrite.trigger(None).map_or("", |index| &rewrite.elements[index].texts()[0]);
        let message = format!("{}`{old}` is no longer printed", self.since());
        let confirm = |before: &[u8], after: &[u8]| {
            !before.last().is_some_and(|&byte| is_name_byte(byte) || b"@%\"".contains(&byte))
                && !after.first().is_some_and(|&byte| is_name_byte(byte) && byte != b'$')
        };
        document.retire(RetiredSpelling {
            confirm,
            ..RetiredSpelling::new(old.to_owned(), new.to_owned(), message)
        });
    }

    /// A comment such as `expected-error {{...}}` is a check too, but may quote any part of the input.
    fn report_expected_diagnostics(&self, document: &Document) {
        let Some(old) = self.retired_text().filter(|_| self.applies_in(RuleRegion::Source)) else {
            return;
        };
        for start in document.places("expected-") {
            let rest = &document.text()[start..line_end(document.text(), start)];
            if find(rest, "{{").is_some_and(|open| contains(&rest[open..], old)) {
                document.report(
                    &MATCH_HIDDEN,
                    start,
                    format!("{}this message may be another", self.since()),
                );
            }
        }
    }

    /// How a message about its change starts.
    pub(super) fn since(&self) -> String {
        match self.change {
            Some(change) => format!("since LLVM {}, ", change.release),
            None => format!("after the rule for `{}`, ", self.triggers()[0]),
        }
    }

    /// Whether a rewritten check matches text that the old one did not, as when an operand is gone.
    fn widens(&self, rewrite: &RulePattern) -> bool {
        let (old, new) = self.changed.clone();
        let is_dropped = |element: &PatternElement| {
            !matches!(
                element.term,
                PatternTerm::Literal(_) | PatternTerm::Capture(_, CaptureKind::End)
            ) && !rewrite.elements.iter().any(|it| it.repeats(element))
        };
        self.definition.widens
            || new.is_empty() && !old.is_empty()
            || self.pattern.elements[old].iter().any(is_dropped)
    }
}

/// One rule on its way through one file.
struct RuleSweep<'a> {
    rule: &'a Rule,
    document: &'a Document<'a>,
    phase: SweepPhase,
    /// Claims, and edits outside the line at hand.
    other_edits: Edits,
    /// The checks of lines that are no longer printed.
    unprinted: Vec<Piece>,
    has_hidden: bool,
    has_reported: bool,
    edits_checks: bool,
    /// Whether the input no longer has the text that the rule takes out of use.
    is_renamed: bool,
    /// See [`rewrite::delete`].
    list_start: usize,
}

impl<'a> RuleSweep<'a> {
    fn new(rule: &'a Rule, document: &'a Document, phase: SweepPhase) -> Self {
        let is_gone = |old: &str| {
            phase == SweepPhase::Hidden && !symbols::is_left_in_input(document, rule, old)
        };
        Self {
            rule,
            document,
            phase,
            other_edits: Edits::new(),
            unprinted: Vec::new(),
            has_hidden: false,
            has_reported: false,
            edits_checks: false,
            is_renamed: rule.retired_text().is_some_and(is_gone),
            list_start: usize::MAX,
        }
    }

    /// Deals with each match within `region`, which is inside `depth` other matches.
    fn visit(&mut self, line: &RuleLine, region: Span, depth: usize, edits: &mut Edits) {
        let rule = self.rule;
        if depth > NESTING_LIMIT
            || !rule.triggers().iter().any(|it| contains(&self.document.text()[region], it))
        {
            return;
        }
        let minds_hidden = line.is_check() && rule.minds_hidden;
        let matcher = RuleMatcher {
            pattern: &rule.pattern,
            tokens: &line.tokens,
            region,
            captures: &vec![None; rule.names.len()],
            known_after: if minds_hidden { rule.trigger + 1 } else { usize::MAX },
        };
        // A regex may spell a name that is only to be reported.
        if let ([only], None) = (&rule.pattern.elements[..], &rule.rewrite)
            && let Some(name) = only.literal().filter(|it| it.starts_with(['@', '"']))
        {
            let spells_it = |&at: &usize| {
                let regex = line.tokens.text(at);
                let is_whole = |start: usize| {
                    !regex
                        .get(start + name.len())
                        .is_some_and(|&it| is_name_byte(it) && !name.ends_with('"'))
                };
                line.tokens.kind(at) == Kind::Hole && any_place(regex, name, is_whole)
            };
            for at in (0..line.tokens.len()).filter(spells_it) {
                self.report(
                    line,
                    &RuleMatch { elements: vec![line.tokens.span(at)], captures: Vec::new() },
                );
            }
        }
        let mut done = region.start;
        for start in matcher.starts() {
            let (mut found, is_whole) =
                match if start < done { MatchAnswer::No } else { matcher.at(start) } {
                    MatchAnswer::Yes(found) => (found, true),
                    MatchAnswer::Hidden(found) => (found, false),
                    MatchAnswer::No => continue,
                };
            if !rule.suits_match(self.document, line, &mut found) {
                continue;
            } else if !is_whole || !self.can_rewrite(line) {
                self.follow_hidden(line, &found, edits);
            } else if self.phase == SweepPhase::Matches && self.is_old_enough(line, start) {
                self.report(line, &found);
                done = self.rewrite(line, &found, depth, edits);
            }
        }
    }

    /// Only some checks can take a second line, and the pattern of a `grep` takes no FileCheck regex.
    fn can_rewrite(&self, line: &RuleLine) -> bool {
        let new = self.rule.definition.rewrite.as_deref().unwrap_or_default();
        let takes_lines =
            line.directive.is_some_and(|it| it.is_ordered() && it.suffix != Suffix::Count);
        (!line.is_check() || takes_lines || !new.trim().contains('\n'))
            && (line.tokens.mode() != Mode::Regex || !new.contains("{{") && !new.contains('\''))
    }

    fn is_old_enough(&self, line: &RuleLine, offset: usize) -> bool {
        let (document, definition) = (self.document, &self.rule.definition);
        let Some(release) = definition.before.filter(|&it| !release::predates(document, it)) else {
            return true;
        };
        if let Some(new) = definition
            .rewrite
            .as_ref()
            .filter(|_| document.settings().from.is_none() && !line.is_check())
        {
            document.report(
                &DEPENDS_ON_RELEASE,
                offset,
                format!("before LLVM {release}, this meant `{new}`"),
            );
        }
        false
    }

    fn report(&mut self, line: &RuleLine, found: &RuleMatch) {
        let (rule, document) = (self.rule, self.document);
        let Some((kind, report)) = rule.finding.as_ref().zip(rule.definition.report.as_ref())
        else {
            return;
        };
        let offset = if rule.definition.once && line.region == RuleRegion::Input {
            line.span()
        } else {
            found.span()
        }
        .start;
        let is_frozen = rule.change.is_some()
            && line.region != RuleRegion::RunLines
            && !line.is_check()
            && release::is_frozen(document, offset);
        // A negative check cannot fail for lack of a match.
        if is_frozen
            || line.is_negative && kind.code == PRINTED_DIFFERENTLY.code
            || rule.rewrite.is_some() && rule.is_held_back(document)
            || std::mem::replace(&mut self.has_reported, true) && rule.definition.once
        {
            return;
        }
        let mut message =
            report.replace("$RELEASE", &rule.change.map_or(0, |it| it.release).to_string());
        let mut captures: Vec<_> = rule.names.iter().zip(&found.captures).collect();
        captures.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        for (name, span) in captures {
            message = message
                .replace(&format!("${name}"), &shown(&document.text()[span.unwrap_or_default()]));
        }
        document.report(kind, offset, message);
    }

    /// Returns the offset from which the next match may start.
    fn rewrite(
        &mut self,
        line: &RuleLine,
        found: &RuleMatch,
        depth: usize,
        edits: &mut Edits,
    ) -> usize {
        let (rule, text, mut span) = (self.rule, self.document.text(), found.span());
        let Some(rewrite) = &rule.rewrite else { return span.start };
        let (tokens, old) = (&line.tokens, rule.changed.0.clone());
        let (first, mut end) = (tokens.index_at(span.start), tokens.index_at(span.end));
        // A string attribute goes with its value.
        if rule.definition.attribute && end == first + 1 && tokens.is(end, "=") {
            (span.end, end) = (tokens.span(end + 1).end, end + 2);
        }
        self.edits_checks |= line.is_check();
        let rewriter = MatchRewriter { rule, rewrite, line, found };
        let mut widens = rule.widens(rewrite);
        if rewrite.elements.is_empty() {
            self.delete(line, span, edits);
        } else if let Some(new) = rule
            .definition
            .rewrite
            .as_ref()
            .filter(|_| rule.definition.attribute && rule.names.is_empty())
        {
            widens |= replace_attribute(tokens, first..end, new, line.is_check(), edits);
        } else {
            // A capture may hold further matches.
            for (element, &inner) in rule.pattern.elements[..old.start].iter().zip(&found.elements)
            {
                if element.literal().is_none() && inner != span {
                    self.visit(line, inner, depth + 1, edits);
                }
            }
            let captured = |inner: Span| {
                let mut own = Edits::new();
                if inner != span {
                    self.visit(line, inner, depth + 1, &mut own);
                }
                own.render(text, inner)
            };
            rewriter.write(captured, edits);
            span.end = found.elements[old.end.max(1) - 1].end;
        }
        if widens && line.is_check() && !rewrite.elements.is_empty() {
            let reason = format!("{}other text has this spelling too", rule.since());
            self.other_edits.claim(span, Fidelity::Widens, line.is_negative, reason);
        }
        self.check_next_line(line, edits);
        span.end
    }

    fn delete(&mut self, line: &RuleLine, span: Span, edits: &mut Edits) {
        let (rule, document, tokens) = (self.rule, self.document, &line.tokens);
        let (first, end) = (tokens.index_at(span.start), tokens.index_at(span.end));
        let empties_group = rule.definition.attribute
            && tokens.is(first.wrapping_sub(1), "{")
            && tokens.is(end, "}");
        let empties_check = line.is_check() && span == line.span();
        let message =
            || format!("{}`{}` is not printed", rule.since(), shown(&document.text()[span]));
        match line.piece {
            _ if !empties_check && !empties_group => {
                if line.is_check() {
                    self.other_edits.claim(span, Fidelity::Widens, line.is_negative, message());
                }
                rewrite::delete(line, span, &mut self.list_start, edits);
            }
            Some(piece @ Piece { origin: Origin::Module(_), .. }) => {
                delete_group(document, &piece, tokens.text(1), &mut self.other_edits);
            }
            _ if rule.is_held_back(document) && line.is_negative => {}
            _ if line.is_negative => document.report(&WEAKENED, span.start, message()),
            Some(piece) if line.directive.is_some() && !rule.definition.attribute => {
                self.unprinted.push(piece)
            }
            _ => document.report(&PRINTED_DIFFERENTLY, span.start, message()),
        }
    }

    /// Checks the line that now follows, where a `-NEXT` or an `-EMPTY` would otherwise fail.
    fn check_next_line(&self, line: &RuleLine, edits: &mut Edits) {
        let (Some(start), Some(own), false) =
            (&self.rule.definition.next_line, line.directive, line.is_negative)
        else {
            return;
        };
        let (directives, end) = (&self.document.checks().directives, line.span().end);
        let next = directives.get(directives.partition_point(|it| it.pattern.start < end));
        if next.is_some_and(|it| {
            it.prefix == own.prefix && matches!(it.suffix, Suffix::Next | Suffix::Empty)
        }) {
            edits.insert(end, text![rewrite::new_line(line, end), start]);
        }
    }

    /// A check that shows no more than a name gets the new name. Any other that may need an edit is reported.
    fn follow_hidden(&mut self, line: &RuleLine, found: &RuleMatch, edits: &mut Edits) {
        let (rule, tokens) = (self.rule, &line.tokens);
        let is_known_old =
            rule.definition.before.is_none_or(|it| release::predates(self.document, it));
        let Some(rewrite) =
            rule.rewrite.as_ref().filter(|_| is_known_old && !rule.is_held_back(self.document))
        else {
            return;
        };
        let (shown, old, new) = (found.elements.len(), &rule.pattern.elements, &rewrite.elements);
        let mut rest = tokens.index_at(found.span().end)..tokens.len();
        let rest_start = rest.start;
        let visible = rest.find(|&at| !tokens.is_wildcard(at));
        let shows_no_more =
            visible.is_none_or(|at| at > rest_start && matches!(tokens.kind(at), Kind::Close(_)));
        if shown <= rule.changed.0.start && shows_no_more {
            return;
        }
        self.has_hidden = true;
        if self.phase == SweepPhase::Matches {
            return;
        }
        let compared = if shows_no_more { shown } else { old.len().max(new.len()) };
        let is_kept =
            |at: usize| old.get(at).zip(new.get(at)).is_some_and(|(old, new)| new.repeats(old));
        let new_name = new.get(rule.trigger).and_then(|it| it.literal()).filter(|name| {
            name.len() > 1 && (0..compared).all(|at| at == rule.trigger || is_kept(at))
        });
        let span = found.elements[rule.trigger];
        let is_whole_name =
            tokens.span(tokens.index_at(span.start)) == span || shows_no_more && visible.is_none();
        match new_name.filter(|_| self.is_renamed && is_whole_name && rule.change.is_none()) {
            Some(name) => {
                // A bare word is part of much other text.
                if !name.contains(['@', '!', '.']) {
                    let reason = format!("{}other text has `{name}` too", rule.since());
                    self.other_edits.claim(span, Fidelity::Widens, line.is_negative, reason);
                }
                edits.replace(span, name);
            }
            None => {
                let kind = if line.is_negative { &WEAKENED } else { &MATCH_HIDDEN };
                let message = format!(
                    "{}this may need an edit that the check does not show enough for",
                    rule.since()
                );
                self.document.report(kind, span.start, message);
            }
        }
    }
}
