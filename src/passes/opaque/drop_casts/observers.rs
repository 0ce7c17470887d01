//! Finds the no-ops that must stay, because something observes them and cannot be rewritten: a
//! negative check, a `grep`, a number in a check, or a reference from machine IR.

use super::instructions::{FunctionWithNoOps, may_be_no_op};
use super::literals::{as_local, is_number, is_unnamed, literal_names};
use super::plan::{DropPlan, FunctionsWithNoOps};
use super::{KindsToDrop, NoOpKind};
use crate::checks::{ModuleOutput, Pattern, Suffix};
use crate::document::FileKind;
use crate::ir::Fate;
use crate::passes::opaque::optimizer::Effect;
use crate::syntax::{Span, contains, number};
use crate::testfile::Reading;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

/// Which kinds of no-op may still be dropped, in each function and in the whole file.
pub(super) struct DropLimits {
    by_function: Vec<KindsToDrop>,
    everywhere: KindsToDrop,
}

impl DropLimits {
    pub fn new(candidates: &FunctionsWithNoOps) -> Self {
        Self { by_function: vec![KindsToDrop::ALL; candidates.len()], everywhere: KindsToDrop::ALL }
    }

    /// The limit for one function, or for all if it is not known which is meant.
    pub fn of(&mut self, function: Option<usize>) -> &mut KindsToDrop {
        function.map_or(&mut self.everywhere, |function| &mut self.by_function[function])
    }

    /// Applies the limits to the functions.
    pub fn carry_out(self, candidates: &mut FunctionsWithNoOps) {
        for (candidate, limit) in candidates.iter_mut().zip(self.by_function) {
            if let Some(candidate) = candidate {
                candidate.drop_only(candidate.dropping & limit & self.everywhere);
            }
        }
    }
}

struct ObserverScan<'p, 'a> {
    plan: &'p DropPlan<'p>,
    candidates: &'p FunctionsWithNoOps<'a>,
    limits: DropLimits,
    /// By index of function, how many of its cast checks have an unnamed result.
    unnamed_checks: Vec<usize>,
    /// For each name, the functions in which it is dropped or renumbered.
    renaming: OnceCell<FxHashMap<&'p [u8], Vec<usize>>>,
    /// The names that were already handled for a check of no known function, each with its prefix
    /// and whether the check is negative.
    asked: FxHashSet<(Vec<u8>, usize, bool)>,
}

/// Looks at all that may observe a no-op, and returns what may still be dropped.
pub(super) fn limits(plan: &DropPlan, candidates: &FunctionsWithNoOps) -> DropLimits {
    let mut unnamed_checks = vec![0; candidates.len()];
    for (&index, check) in &plan.cast_checks {
        if let Some((function, result)) = plan.sections.function_of(index).zip(check.result) {
            unnamed_checks[function] += usize::from(is_unnamed(plan.document, result));
        }
    }
    let (limits, renaming, asked) =
        (DropLimits::new(candidates), OnceCell::new(), FxHashSet::default());
    let mut observers = ObserverScan { plan, candidates, limits, unnamed_checks, renaming, asked };
    if candidates.iter().any(Option::is_some) {
        (0..plan.document.checks().directives.len()).for_each(|index| observers.check(index));
        observers.negative_checks();
        observers.references();
        observers.last_uses();
    }
    observers.limits
}

impl<'p, 'a> ObserverScan<'p, 'a> {
    /// The functions in which `name` may be dropped or renumbered: the given one, or else all.
    fn renaming(
        &self,
        function: Option<usize>,
        name: &[u8],
    ) -> Vec<(usize, &'p FunctionWithNoOps<'a>)> {
        let all = || {
            let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (function, candidate) in self.candidates.iter().enumerate() {
                let names = candidate.iter().flat_map(|candidate| candidate.renames.names());
                names.for_each(|name| all.entry(name).or_default().push(function));
            }
            all
        };
        let functions = match &function {
            Some(function) => std::slice::from_ref(function),
            None => self.renaming.get_or_init(all).get(name).map_or(&[][..], Vec::as_slice),
        };
        functions.iter().filter_map(|&it| Some((it, self.candidates[it].as_deref()?))).collect()
    }

    /// Keeps the no-ops that the directive with this index depends on.
    fn check(&mut self, index: usize) {
        let (plan, checks) = (self.plan, self.plan.document.checks());
        let (directive, function) = (&checks.directives[index], plan.sections.function_of(index));
        let candidate = function.and_then(|function| self.candidates[function].as_deref());
        let is_frozen = checks.prefixes[directive.prefix].is_frozen;
        if (checks.reading(directive) == Reading::Foreign && !is_frozen)
            || (function.is_some() && candidate.is_none())
        {
            return;
        }
        if self.may_describe_zero_gep(index) {
            self.limits.of(function).keep(NoOpKind::ZeroGep);
        }
        if let Some(check) = plan.cast_checks.get(&index) {
            let is_known = match check.kind {
                NoOpKind::Cast => check.is_certain,
                NoOpKind::ZeroGep => plan.effect(index) != Effect::Unknown,
            };
            let is_input = candidate.is_some_and(|candidate| plan.names_input(check, candidate));
            if !plan.is_editable(index) || !(is_known || is_input) {
                self.limits.of(function).keep(check.kind);
            }
        }
        let pattern = plan.document.test().written(index);
        // A check that may not change keeps its typed pointers, and so is not among `cast_checks`.
        if (is_frozen || !plan.document.edits_checks())
            && pattern.contains(&b'*')
            && may_be_no_op(pattern)
        {
            for kind in NoOpKind::BOTH.into_iter().filter(|kind| contains(pattern, kind.opcode())) {
                self.limits.of(function).keep(kind);
            }
        }
        // `%[[#N+1]]` counts values, as a literal number does.
        if contains(pattern, "%[[#") && contains(pattern, "+") && !self.can_count(index, function) {
            *self.limits.of(function) = KindsToDrop::NOTHING;
        }
        for span in literal_names(plan.document, index, plan.is_machine(index)) {
            self.name(index, span);
        }
    }

    /// Whether the numbers of the output can be worked out: the checks show every cast, or a pass removes them all.
    fn can_count(&self, index: usize, function: Option<usize>) -> bool {
        let shows_all = |function: usize| {
            self.candidates[function]
                .as_ref()
                .is_none_or(|it| self.unnamed_checks[function] >= it.numbered)
        };
        self.plan.effect(index) == Effect::Folds || function.is_some_and(shows_all)
    }

    /// Keeps the no-ops that would change a literal name, unless the name can be rewritten.
    fn name(&mut self, index: usize, span: Span) {
        let (plan, text) = (self.plan, self.plan.document.text());
        let (directive, placed) =
            (&plan.document.checks().directives[index], plan.sections.function_of(index));
        let (name, is_negative) = (as_local(&text[span]), directive.suffix == Suffix::Not);
        if placed.is_none() && !self.asked.insert((name.clone(), directive.prefix, is_negative)) {
            return;
        }
        let is_redefined = span.start == directive.pattern.start
            && text[span.end..].trim_ascii_start().starts_with(b"=")
            && !plan.cast_checks.contains_key(&index);
        for (function, candidate) in self.renaming(placed, &name) {
            let Some(fate) = candidate.renames.get(&name) else { continue };
            let can_follow = match fate {
                Fate::Replaced(_) if is_negative => false,
                _ if plan.effect(index) == Effect::Copies && placed.is_some() => true,
                // A negative check may name a value of the input, so its new name is unknown.
                _ if is_negative => false,
                _ if is_number(&name) => candidate.numbered == 0 || self.can_count(index, placed),
                Fate::Replaced(value) => placed.is_some() && !is_number(value) && !is_redefined,
                _ => false,
            };
            let limit = self.limits.of(Some(function));
            match candidate.kind_of(&name).filter(|_| !is_number(&name)) {
                _ if can_follow && plan.is_editable(index) => {}
                Some(kind) => limit.keep(kind),
                None => *limit = KindsToDrop::NOTHING,
            }
        }
    }

    /// Whether the directive with this index may depend on a zero GEP without showing it: it hides
    /// a GEP's indices, or checks the copy that instruction selection makes of one.
    fn may_describe_zero_gep(&self, index: usize) -> bool {
        let test = self.plan.document.test();
        let pattern = test.written(index);
        if self.plan.is_machine(index) {
            return test.kind != FileKind::Mir
                && contains(pattern, ":_(p")
                && contains(pattern, "= COPY [[");
        }
        let last_operand = || pattern.rsplit(|&byte| byte == b',').next();
        test.checks.directives[index].suffix != Suffix::Not
            && self.plan.effect(index) != Effect::Folds
            && contains(pattern, "getelementptr")
            && !pattern.contains(&b'(')
            && !matches!(last_operand(), Some([b' ', b'i' | b'<' | b'!', ..]))
    }

    /// Keeps the no-ops that a check forbids or a `grep` counts, since the test is about them.
    fn negative_checks(&mut self) {
        let (test, sections) = (self.plan.document.test(), &self.plan.sections);
        let kind_in =
            |text: &[u8]| NoOpKind::BOTH.into_iter().find(|kind| contains(text, kind.opcode()));
        let no_ops = OnceCell::new();
        let mut keep = |pattern: &Pattern, function: Option<usize>| {
            let spans = || {
                let mut spans: Vec<_> =
                    self.candidates.iter().flatten().flat_map(|it| it.spans()).collect();
                spans.sort_unstable();
                spans
            };
            let no_ops = no_ops.get_or_init(|| ModuleOutput::new(test.text, spans()));
            let whole =
                function.map_or(Span::new(0, test.text.len()), |it| sections.functions[it].span);
            let Ok(lines) = no_ops.matching(pattern, no_ops.lines_in(whole)) else {
                let kinds = kind_in(&pattern.text[pattern.span]);
                return kinds.into_iter().for_each(|kind| self.limits.of(function).keep(kind));
            };
            for line in lines.into_iter().map(|line| no_ops.span(line)) {
                let kinds = kind_in(&test.text[line]).into_iter();
                kinds.for_each(|kind| self.limits.of(sections.around(line.start)).keep(kind));
            }
        };
        let is_about_no_ops = |pattern: &Pattern| kind_in(&pattern.text[pattern.span]).is_some();
        let mut seen = FxHashSet::default();
        for (index, directive) in test.checks.directives.iter().enumerate() {
            if directive.suffix == Suffix::Not
                && test.checks.reading(directive) == Reading::Ir
                && test.checks.prefixes[directive.prefix].is_run
                && seen.insert((sections.function_of(index), test.written(index)))
                && let Some(pattern) = test.pattern(index).ok().filter(is_about_no_ops)
            {
                keep(&pattern, sections.function_of(index));
            }
        }
        let streams = test.checks.streams.iter().filter(|stream| stream.reading() == Reading::Ir);
        for argument in streams.flat_map(|stream| test.arguments(stream)) {
            argument.pattern().into_iter().filter(is_about_no_ops).for_each(|it| keep(&it, None));
        }
    }

    /// Keeps an unused no-op if it is the only use of a value. Without it, a pass would delete or
    /// skip that value.
    fn last_uses(&mut self) {
        if !self.plan.is_transformed {
            return;
        }
        for (function, candidate) in self.candidates.iter().enumerate() {
            let is_needed = |kind: &NoOpKind| {
                candidate.as_ref().is_some_and(|it| it.keeps_alive[*kind as usize])
            };
            for kind in NoOpKind::BOTH.into_iter().filter(is_needed) {
                self.limits.of(Some(function)).keep(kind);
            }
        }
    }

    /// Keeps the no-ops of a function if a reference from machine IR could not follow their
    /// removal.
    fn references(&mut self) {
        let (document, text) = (self.plan.document, self.plan.document.text());
        // `llc` runs passes on the IR of a `.ll` file first, which number it anew.
        let is_exact = |name: &[u8]| document.kind() == FileKind::Mir || number(name).is_none();
        let mut asked = FxHashSet::default();
        for reference in &self.plan.references {
            let name = reference.local(text);
            if reference.function.is_none() && !asked.insert(name.clone()) {
                continue;
            }
            let fits = |new: &[u8]| {
                !reference.is_check
                    || (document.edits_checks()
                        && is_exact(&name[1..])
                        && new.strip_prefix(b"%ir.").is_none_or(is_exact))
            };
            for (function, candidate) in self.renaming(reference.function, &name) {
                let Some(new) = reference.respelled(text, &candidate.renames) else { continue };
                if reference.function.is_none() || !new.is_some_and(|new| fits(&new)) {
                    *self.limits.of(Some(function)) = KindsToDrop::NOTHING;
                }
            }
        }
    }
}
