//! Runs a script against an input, in FileCheck's order: labels first, then what lies between them.

use super::{Found, Input, Variables};
use crate::checks::{CheckScript, PatternError, Suffix};
use crate::syntax::Span;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileCheckVerdict {
    Passes,
    Fails,
    /// Only the real FileCheck can tell.
    Unsure,
}

/// Why a check fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    NotFound,
    /// A `-NEXT`, `-SAME` or `-EMPTY` first matches here, on another line than it must.
    WrongLine(Span),
    /// A `-NOT` matches here.
    Forbidden(Span),
    Problem(PatternError),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    /// An index into [`CheckScript::checks`]; none if the call as a whole is at fault.
    pub check: Option<usize>,
    pub reason: Reason,
    /// The input that was searched.
    pub searched: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Match {
    /// An index into [`CheckScript::checks`].
    pub check: usize,
    pub found: Found,
}

/// What a run has shown. Its spans refer to the input as it was given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// In the order of the checks. A `-COUNT-n` has `n`.
    pub matches: Vec<Match>,
    /// After a failure, a run goes on at the next label. It ends if that is not found.
    pub failures: Vec<Failure>,
    /// Each stretch in which a `-NOT` was sought and not found, with the index of that check.
    pub watched: Vec<(usize, Span)>,
}

impl Run {
    pub fn verdict(&self) -> FileCheckVerdict {
        match self.failures.first().map(|failure| &failure.reason) {
            None => FileCheckVerdict::Passes,
            Some(Reason::Problem(PatternError::Unsure(_))) => FileCheckVerdict::Unsure,
            Some(_) => FileCheckVerdict::Fails,
        }
    }

    /// The matches of the check with this index.
    pub fn matches_of(&self, check: usize) -> &[Match] {
        let rest = &self.matches[self.matches.partition_point(|it| it.check < check)..];
        &rest[..rest.partition_point(|it| it.check == check)]
    }
}

impl CheckScript<'_> {
    /// What FileCheck makes of `input`.
    pub fn run(&self, input: &[u8]) -> Run {
        let start = self.validate().and_then(|()| match input {
            [] if !self.options.allows_empty_input => {
                Err((None, PatternError::Invalid("the input is empty")))
            }
            _ => Variables::defined_by(&self.options.definitions).map_err(|it| (None, it)),
        });
        let variables = match start {
            Ok(variables) => variables,
            Err((check, problem)) => {
                let failure =
                    Failure { check, reason: Reason::Problem(problem), searched: Span::at(0) };
                return Run { failures: vec![failure], ..Run::default() };
            }
        };
        let input = Input::new(input, self.options.style);
        let mut runner = ScriptRunner { script: self, input, variables, run: Run::default() };
        if let Err(failure) = runner.blocks() {
            runner.run.failures.push(failure);
        }
        runner.run
    }
}

/// Until they are recorded in `run`, spans refer to the canonical text of `input`.
struct ScriptRunner<'a> {
    script: &'a CheckScript<'a>,
    input: Input,
    variables: Variables,
    run: Run,
}

impl ScriptRunner<'_> {
    fn suffix(&self, check: usize) -> Suffix {
        self.script.checks[check].directive.suffix
    }

    /// Each label ends a block of checks, and the input that they may match.
    fn blocks(&mut self) -> Result<(), Failure> {
        let (written, end) = (self.script.written(), self.input.text().len());
        let (mut first, mut start) = (0, 0);
        loop {
            let label = (first..written).find(|&check| self.suffix(check) == Suffix::Label);
            let stop = match label {
                Some(label) => self.expect(label, Span::new(start, end))?.span.end,
                None => end,
            };
            if first > 0 && self.script.options.scopes_variables {
                self.variables.clear_local();
            }
            let checks = first..label.map_or(written, |label| label + 1);
            if let Err(failure) =
                self.block(checks.clone(), Span::new(start, stop), label.is_none())
            {
                self.run.failures.push(failure);
            }
            if label.is_none() {
                return Ok(());
            }
            (first, start) = (checks.end, stop);
        }
    }

    fn block(
        &mut self,
        checks: Range<usize>,
        mut rest: Span,
        is_last: bool,
    ) -> Result<(), Failure> {
        let mut unordered = checks.start;
        for check in checks.clone() {
            if self.script.checks[check].directive.is_ordered() {
                let nots = self.unordered(unordered..check, &mut rest)?;
                let matched = self.ordered(check, rest)?;
                self.forbid(&nots, Span::new(rest.start, matched.start))?;
                (unordered, rest.start) = (check + 1, matched.end);
            }
        }
        if is_last {
            let nots = self.unordered(unordered..checks.end, &mut rest)?;
            self.forbid(&nots, rest)?;
        }
        Ok(())
    }

    /// Matches a check as often as it demands. Returns all from its first match to its last.
    fn ordered(&mut self, check: usize, range: Span) -> Result<Span, Failure> {
        let this = &self.script.checks[check];
        let found = self.expect(check, range)?;
        let mut matched = found.span;
        let skipped = &self.input.text()[range.start..matched.start];
        let line_ends = || memchr::memchr2_iter(b'\n', b'\r', skipped).take(2).count();
        let is_misplaced = match this.directive.suffix {
            Suffix::Next | Suffix::Empty => line_ends() != 1,
            Suffix::Same => line_ends() != 0,
            _ => false,
        };
        if is_misplaced {
            return Err(self.failure(
                check,
                Reason::WrongLine(self.input.original(matched)),
                range,
            ));
        }
        self.record(check, found);
        for _ in 1..this.directive.count(this.text) {
            let found = self.expect(check, Span::new(matched.end, range.end))?;
            // It would match nothing at the same place for the rest of its count.
            if found.span.end == matched.end {
                break;
            }
            matched.end = found.span.end;
            self.record(check, found);
        }
        Ok(matched)
    }

    /// Matches the `-DAG` groups among `checks` and moves `rest` past them. Returns the `-NOT`s
    /// after the last group, which guard the input up to the next ordered check.
    fn unordered(&mut self, checks: Range<usize>, rest: &mut Span) -> Result<Vec<usize>, Failure> {
        let mut nots: Vec<_> = (self.script.written()..self.script.checks.len()).collect();
        let mut group = Vec::new();
        for check in checks.clone() {
            if self.suffix(check) == Suffix::Not {
                nots.push(check);
                continue;
            }
            self.join_group(check, *rest, &mut group)?;
            if check + 1 == checks.end || self.suffix(check + 1) == Suffix::Not {
                self.forbid(&std::mem::take(&mut nots), Span::new(rest.start, group[0].start))?;
                rest.start = group.drain(..).map(|span| span.end).max().unwrap_or(rest.start);
            }
        }
        Ok(nots)
    }

    /// Finds the first match that overlaps none in the sorted `group`, and adds it there.
    fn join_group(
        &mut self,
        check: usize,
        range: Span,
        group: &mut Vec<Span>,
    ) -> Result<(), Failure> {
        let mut from = range.start;
        loop {
            let found = self.expect(check, Span::new(from, range.end))?;
            let span = found.span;
            let overlapped = group
                .get(group.partition_point(|other| other.end <= span.start))
                .filter(|other| other.start < span.end && !self.script.options.allows_dag_overlap);
            let Some(other) = overlapped else {
                group.insert(group.partition_point(|other| *other < span), span);
                self.record(check, found);
                return Ok(());
            };
            from = other.end;
        }
    }

    fn forbid(&mut self, nots: &[usize], range: Span) -> Result<(), Failure> {
        for &check in nots {
            if let Some(found) = self.search(check, range)? {
                let reason = Reason::Forbidden(self.input.original(found.span));
                return Err(self.failure(check, reason, range));
            }
            self.run.watched.push((check, self.input.original(range)));
        }
        Ok(())
    }

    fn expect(&mut self, check: usize, range: Span) -> Result<Found, Failure> {
        self.search(check, range)?.ok_or_else(|| self.failure(check, Reason::NotFound, range))
    }

    /// Like FileCheck, binds the variables of any match, even one that is then discarded.
    fn search(&mut self, check: usize, range: Span) -> Result<Option<Found>, Failure> {
        let this = &self.script.checks[check];
        if this.directive.suffix == Suffix::Empty {
            let text = &self.input.text()[range];
            let mut starts = memchr::memchr_iter(b'\n', text).map(|end| end + 1);
            let start = starts.find(|&start| matches!(text.get(start), None | Some(b'\n')));
            return Ok(
                start.map(|at| Found { span: Span::at(range.start + at), ..Found::default() })
            );
        }
        let style = this.style(self.script.options.style);
        let found = this
            .pattern()
            .and_then(|pattern| pattern.search(&self.input, range, &self.variables, style))
            .map_err(|problem| self.failure(check, Reason::Problem(problem), range))?;
        self.variables.extend(found.iter().flat_map(|found| found.values.clone()));
        Ok(found)
    }

    fn record(&mut self, check: usize, found: Found) {
        self.run.matches.push(Match { check, found: found.in_original(&self.input) });
    }

    fn failure(&self, check: usize, reason: Reason, searched: Span) -> Failure {
        Failure { check: Some(check), reason, searched: self.input.original(searched) }
    }
}
