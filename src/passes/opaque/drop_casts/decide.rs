//! Decides what goes: once for each function, for its instructions and its checks together.

use super::cast_check::CastCheck;
use super::follow::{self, Followed, Line};
use super::instructions::Candidate;
use super::literals;
use super::machine::{self, Reference};
use super::{CHECK_REMAINS, CHECK_UNCLEAR, Dropping, NoOp};
use crate::document::{Document, FileKind, Origin, Piece, Removal, Subjects};
use crate::ir::Fate;
use crate::passes::opaque::optimizer::{Effect, effect};
use crate::syntax::{Edits, Hole, Span, contains, number};
use crate::testfile::{Output, Reading, Suffix};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

type Candidates<'a> = [Option<Candidate<'a>>];

/// What is to become of a file's checks.
pub(super) struct Plan<'a> {
    document: &'a Document<'a>,
    subjects: &'a Subjects<'a>,
    allowed: Dropping,
    /// By index of directive.
    cast_checks: BTreeMap<usize, CastCheck>,
    /// By index of prefix: the least that we know of the commands of its streams.
    effects: Vec<Effect>,
    /// By index of prefix: whether `%0` is a register there.
    is_machine: Vec<bool>,
    references: Vec<Reference>,
    /// The cast checks that cannot be deleted safely.
    pinned: FxHashSet<usize>,
    /// By index of directive: its cast check, if that goes.
    going: Vec<Option<CastCheck>>,
    followed: Followed,
}

impl<'a> Plan<'a> {
    /// Narrows what `candidates` drop until the checks can follow.
    pub fn settle(
        document: &'a Document<'a>,
        subjects: &'a Subjects<'a>,
        pieces: &[Piece],
        candidates: &mut Candidates,
        allowed: Dropping,
    ) -> Self {
        let mut plan = Self::new(document, subjects, pieces, allowed);
        plan.keep_what_is_observed(candidates);
        // Each round pins at least one more check, or ends.
        loop {
            let wanted: Vec<_> = plan
                .cast_checks
                .keys()
                .copied()
                .filter(|&index| plan.may_go(index, candidates))
                .collect();
            let removal = Removal::new(document, wanted.iter().copied());
            let mut stuck: Vec<_> =
                wanted.iter().copied().filter(|&index| !removal.removes(index)).collect();
            plan.going = vec![None; document.checks().directives.len()];
            wanted.iter().for_each(|&index| plan.going[index] = Some(plan.cast_checks[&index]));
            if stuck.is_empty() {
                plan.followed = follow::follow(
                    document,
                    |index| plan.line(index, candidates),
                    !wanted.is_empty() || candidates.iter().any(Option::is_some),
                );
                stuck = std::mem::take(&mut plan.followed.conflicting);
            }
            if stuck.is_empty() {
                return plan;
            }
            for index in stuck {
                plan.pinned.insert(index);
                let kind = plan.cast_checks[&index].kind;
                for candidate in subjects_of(subjects.of_directive[index], candidates) {
                    let mut dropping = candidate.dropping;
                    dropping.keep(kind);
                    candidate.drop_only(dropping);
                }
            }
        }
    }

    fn new(
        document: &'a Document<'a>,
        subjects: &'a Subjects<'a>,
        pieces: &[Piece],
        allowed: Dropping,
    ) -> Self {
        let checks = document.checks();
        let mut effects = vec![Effect::Copies; checks.prefixes.len()];
        let mut is_machine = vec![false; checks.prefixes.len()];
        for stream in checks.streams.iter().filter(|stream| stream.reading() != Reading::Foreign) {
            let effect = effect(document, stream);
            for &prefix in &stream.prefixes {
                effects[prefix] = effects[prefix].max(effect);
                is_machine[prefix] |= stream.output == Output::Mir;
            }
        }
        let directive = |piece: &Piece| {
            checks.directives.binary_search_by_key(&piece.span, |directive| directive.pattern).ok()
        };
        let indices = pieces
            .iter()
            .filter(|piece| matches!(piece.origin, Origin::Check(_) | Origin::Fragment))
            .filter_map(directive);
        let cast_checks =
            indices.filter_map(|index| Some((index, CastCheck::read(document, index)?))).collect();
        let references = machine::references(document, subjects);
        Self {
            document,
            subjects,
            allowed,
            cast_checks,
            effects,
            is_machine,
            references,
            pinned: FxHashSet::default(),
            going: Vec::new(),
            followed: Followed::default(),
        }
    }

    fn effect(&self, index: usize) -> Effect {
        self.effects[self.document.checks().directives[index].prefix]
    }

    /// Whether the directive with this index can be edited as a check of IR.
    fn is_editable(&self, index: usize) -> bool {
        let checks = self.document.checks();
        self.document.edits_checks() && checks.reading(&checks.directives[index]) == Reading::Ir
    }

    fn keep_what_is_observed(&self, candidates: &mut Candidates) {
        let checks = self.document.checks();
        let mut verdicts: Vec<_> = candidates
            .iter()
            .map(|candidate| candidate.as_ref().map(|candidate| candidate.dropping))
            .collect();
        let all: Vec<usize> =
            (0..candidates.len()).filter(|&index| candidates[index].is_some()).collect();
        let mut judge = |subject: Option<usize>, observe: &dyn Fn(&Candidate, &mut Dropping)| {
            for &index in subject.as_ref().map_or(&all[..], std::slice::from_ref) {
                if let Some((candidate, verdict)) =
                    candidates[index].as_ref().zip(verdicts[index].as_mut())
                {
                    observe(candidate, verdict);
                }
            }
        };
        let numbered_checks = self.numbered_cast_checks();
        for (index, directive) in checks.directives.iter().enumerate().filter(|_| !all.is_empty()) {
            let subject = self.subjects.of_directive[index];
            let is_frozen = checks.prefixes[directive.prefix].is_frozen;
            if (checks.reading(directive) == Reading::Foreign && !is_frozen)
                || subject.is_some_and(|subject| all.binary_search(&subject).is_err())
            {
                continue;
            }
            let names =
                literals::literal_names(self.document, index, self.is_machine[directive.prefix]);
            let counted = subject.map_or(0, |subject| numbered_checks[subject]);
            if self.may_describe_zero_gep(index) {
                judge(subject, &|_, verdict| verdict.keep(NoOp::ZeroGep));
            }
            if !names.is_empty() || self.cast_checks.contains_key(&index) {
                judge(subject, &|candidate, verdict| {
                    self.observe(index, &names, counted, candidate, verdict)
                });
            }
        }
        let text = self.document.text();
        for reference in &self.references {
            let name = reference.local(text);
            // `llc` runs passes on the IR of a `.ll` file first, which number it anew.
            let is_exact = !reference.is_check
                || self.document.kind() == FileKind::Mir
                || number(&name[1..]).is_none();
            let can_follow = is_exact
                && reference.function.is_some()
                && (!reference.is_check || self.document.edits_checks());
            judge(reference.function, &|candidate, verdict| {
                if reference.follow(text, &candidate.renames).is_some_and(|new| {
                    !can_follow || new.is_none_or(|new| reference.is_check && self.is_guess(&new))
                }) {
                    *verdict = Dropping::NOTHING;
                }
            });
        }
        for (candidate, verdict) in candidates.iter_mut().zip(verdicts) {
            if let Some((candidate, verdict)) = candidate.as_mut().zip(verdict) {
                candidate.drop_only(verdict);
            }
        }
    }

    /// Whether the directive with this index may depend on a zero GEP without showing it: it hides
    /// a GEP's indices, or checks the copy that instruction selection makes of one.
    fn may_describe_zero_gep(&self, index: usize) -> bool {
        let directive = &self.document.checks().directives[index];
        let pattern = &self.document.text()[directive.pattern];
        if self.is_machine[directive.prefix] {
            return self.document.kind() != FileKind::Mir
                && contains(pattern, ":_(p")
                && contains(pattern, "= COPY [[");
        }
        let hides_indices = || {
            !matches!(
                pattern.rsplit(|&byte| byte == b',').next(),
                Some([b' ', b'i' | b'<' | b'!', ..])
            )
        };
        directive.suffix != Suffix::Not
            && self.effect(index) != Effect::Folds
            && contains(pattern, "getelementptr")
            && !pattern.contains(&b'(')
            && hides_indices()
    }

    /// Whether a reference that is to stand in a check has a number which `llc` may change.
    fn is_guess(&self, reference: &[u8]) -> bool {
        self.document.kind() != FileKind::Mir
            && reference.strip_prefix(b"%ir.").and_then(number).is_some()
    }

    /// By index of function, how many of its cast checks give the result a literal number.
    fn numbered_cast_checks(&self) -> Vec<usize> {
        let mut counts = vec![0; self.subjects.functions.len()];
        for (&index, check) in &self.cast_checks {
            let is_numbered = check
                .result
                .is_some_and(|result| literals::number_of(self.document, result).is_some());
            if let Some(subject) = self.subjects.of_directive[index].filter(|_| is_numbered) {
                counts[subject] += 1;
            }
        }
        counts
    }

    /// Keeps what the directive with this index depends on, unless it can be made to follow.
    fn observe(
        &self,
        index: usize,
        names: &[Span],
        numbered_checks: usize,
        candidate: &Candidate,
        verdict: &mut Dropping,
    ) {
        let text = self.document.text();
        let (effect, editable, cast_check) =
            (self.effect(index), self.is_editable(index), self.cast_checks.get(&index));
        let is_placed = self.subjects.of_directive[index].is_some();
        if let Some(check) = cast_check {
            let is_known = match check.kind {
                NoOp::Cast => check.is_certain || self.names_input(check, candidate),
                NoOp::ZeroGep => {
                    effect != Effect::Unknown || (is_placed && self.names_input(check, candidate))
                }
            };
            if !editable || !is_known {
                verdict.keep(check.kind);
            }
        }
        for &span in names {
            let name = literals::as_local(&text[span]);
            let Some(fate) = candidate.renames.get(&name) else { continue };
            let is_number = |name: &[u8]| number(&name[1..]).is_some();
            let is_redefined = span.start == self.document.checks().directives[index].pattern.start
                && text[span.end..].trim_ascii_start().starts_with(b"=");
            let can_follow = editable
                && match fate {
                    _ if effect == Effect::Copies && is_placed => true,
                    // The output has numbers of its own. They can be counted if the checks show every cast, or a pass removes them all.
                    _ if is_number(&name) => {
                        effect == Effect::Folds || numbered_checks >= candidate.numbered
                    }
                    Fate::Replaced(value) => {
                        is_placed && !is_number(value) && (cast_check.is_some() || !is_redefined)
                    }
                    _ => false,
                };
            match candidate.no_ops.get(&name).filter(|_| !is_number(&name)) {
                _ if can_follow => {}
                Some(&kind) => verdict.keep(kind),
                None => *verdict = Dropping::NOTHING,
            }
        }
    }

    /// Whether a check's result is named after a no-op of the input, as `[[A_I:%.*]]` is after `%a.i`.
    fn names_input(&self, check: &CastCheck, candidate: &Candidate) -> bool {
        let text = self.document.text();
        check.result.is_some_and(|result| {
            let variable = Hole::at(text, result.start, result.end).and_then(|hole| hole.name);
            let Some(variable) = variable else {
                return candidate.no_ops.get(&text[result]) == Some(&check.kind);
            };
            candidate.variables.get(&text[variable]) == Some(&check.kind)
        })
    }

    /// Whether the instruction of the cast check with this index will be missing from the output.
    fn may_go(&self, index: usize, candidates: &Candidates) -> bool {
        let check = &self.cast_checks[&index];
        if !self.is_editable(index)
            || self.pinned.contains(&index)
            || !self.allowed.takes(check.kind)
        {
            return false;
        }
        let subject = self.subjects.of_directive[index];
        let candidate = subject.and_then(|subject| candidates[subject].as_ref());
        let is_kept = self.is_kept(index, candidates) && self.effect(index) != Effect::Folds;
        let is_input = candidate.is_some_and(|candidate| self.names_input(check, candidate));
        let (text, directive) = (self.document.text(), &self.document.checks().directives[index]);
        let is_source = self.document.kind() == FileKind::Source;
        !is_kept
            && match check.kind {
                NoOp::Cast => {
                    check.is_certain
                        || is_input
                        || (self.document.settings().stand_in
                            && is_source
                            && &text[directive.pattern] == b"bitcast")
                }
                NoOp::ZeroGep => {
                    is_input || self.effect(index) != Effect::Unknown || directive.is_fragment()
                }
            }
    }

    /// Whether the input keeps an instruction that the cast check with this index may describe.
    fn is_kept(&self, index: usize, candidates: &Candidates) -> bool {
        let among = self.subjects.of_directive[index]
            .map_or(candidates, |subject| &candidates[subject..=subject]);
        among.iter().flatten().any(|candidate| candidate.keeps(self.cast_checks[&index].kind))
    }

    #[inline]
    fn line<'l>(&'l self, index: usize, candidates: &'l Candidates) -> Line<'l> {
        let candidate =
            self.subjects.of_directive[index].and_then(|subject| candidates[subject].as_ref());
        Line {
            is_editable: self.is_editable(index),
            dropped: self.going[index].as_ref(),
            renames: candidate.map(|candidate| &candidate.renames),
            has_input_numbers: self.effect(index) == Effect::Copies,
        }
    }

    /// Edits the checks and the machine functions, and reports the cast checks that stay.
    pub fn write(self, candidates: &Candidates, edits: &mut Edits) {
        let (document, text) = (self.document, self.document.text());
        for reference in &self.references {
            let candidate = reference.function.and_then(|function| candidates[function].as_ref());
            if let Some(new) =
                candidate.and_then(|candidate| reference.follow(text, &candidate.renames)?)
            {
                edits.replace(reference.span, new);
            }
        }
        for (&index, check) in
            self.cast_checks.iter().filter(|(index, _)| self.going[**index].is_none())
        {
            let directive = &document.checks().directives[index];
            let is_run = document.checks().prefixes[directive.prefix].is_run;
            if check.kind == NoOp::ZeroGep
                || !self.allowed.casts
                || !is_run
                || !self.is_editable(index)
                || self.is_kept(index, candidates)
            {
                continue;
            }
            match check.is_certain {
                true => document.report(
                    &CHECK_REMAINS,
                    directive.pattern.start,
                    "this cast is gone, but other checks depend on its line",
                ),
                false => document.report(
                    &CHECK_UNCLEAR,
                    directive.pattern.start,
                    "cannot tell whether this cast is between pointers",
                ),
            }
        }
        let going = self.cast_checks.keys().copied().filter(|&index| self.going[index].is_some());
        Removal::new(document, going).write(edits);
        edits.append(self.followed.edits);
    }
}

/// The candidate that a check describes, or all if that is not known.
fn subjects_of<'c, 'a>(
    subject: Option<usize>,
    candidates: &'c mut Candidates<'a>,
) -> impl Iterator<Item = &'c mut Candidate<'a>> {
    let range = subject.map_or(0..candidates.len(), |subject| subject..subject + 1);
    candidates[range].iter_mut().flatten()
}
