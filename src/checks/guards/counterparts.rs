//! Finds checks that match another line than they did, using the test's own module as a sample of
//! its output.
//!
//! Each check is matched twice: the old check against the old module, and the new check against the
//! new one. If it matched a line before, it must now match that line's counterpart, which is what
//! the edits made of the line, and no earlier one.

use crate::checks::{
    CheckedFile, Concern, ConcernKind, Found, MatchDemand, ModuleOutput, PartKind, Pattern,
    Sections, Suffix, Variables,
};
use crate::syntax::{AppliedEdit, Edits, Span, forward};
use crate::testfile::{Reading, Stream};
use bstr::ByteSlice;
use std::cell::LazyCell;
use std::ops::Range;

/// Whether [`compare`] can find anything. An update script checks whole lines, which get the same
/// edits as the module's, so of generated checks only the negative ones count.
pub(crate) fn is_worth_comparing(test: CheckedFile, is_generated: impl Fn() -> bool) -> bool {
    let is_generated = LazyCell::new(is_generated);
    !test.regions.modules.is_empty()
        && test.checks.streams.iter().filter(|stream| is_guarded(stream)).any(|stream| {
            let mut directives = test.checks.of(stream);
            directives.any(|(_, it)| !*is_generated || it.suffix == Suffix::Not)
                || !test.arguments(stream).is_empty()
        })
}

fn is_guarded(stream: &Stream) -> bool {
    stream.checker.is_some() && stream.reading() != Reading::Foreign
}

/// Compares the checks before and after `changes`. Returns the concerns, and the edits of `new`
/// that mend some checks.
pub(crate) fn compare(
    old: CheckedFile,
    new: CheckedFile,
    changes: &[AppliedEdit],
) -> (Vec<Concern>, Edits) {
    let mut comparison = CheckComparison {
        sections: Sections::new(old),
        before: MatchState::new(old),
        after: MatchState::new(new),
        changes,
        pending_nots: Vec::new(),
        group: DagGroup::default(),
        mends: Edits::new(),
        concerns: Vec::new(),
        has_given_up: false,
    };
    for stream in old.checks.distinct_streams().into_iter().filter(|stream| is_guarded(stream)) {
        comparison.directives(stream);
    }
    let run = |test: CheckedFile<'_>| {
        test.checks.streams.iter().filter(|it| it.checker.is_some()).count()
    };
    if run(old) == run(new) {
        let pairs = old.checks.streams.iter().zip(&new.checks.streams);
        pairs
            .filter(|(old, _)| is_guarded(old))
            .for_each(|(old, new)| comparison.arguments(old, new));
    }
    (comparison.concerns, comparison.mends)
}

/// The test before or after the passes, and how far its checks have been matched.
struct MatchState<'a> {
    test: CheckedFile<'a>,
    module: ModuleOutput,
    variables: Variables,
    /// Where the last ordered match ended.
    cursor: usize,
}

impl<'a> MatchState<'a> {
    fn new(test: CheckedFile<'a>) -> Self {
        Self { test, module: ModuleOutput::of(test), variables: Variables::default(), cursor: 0 }
    }

    fn start(&mut self, stream: &Stream) {
        self.module.ignores_case = self.test.ignores_case(stream);
        let definitions = self.test.options(stream).definitions;
        (self.variables, self.cursor) =
            (Variables::defined_by(&definitions).unwrap_or_default(), 0);
    }

    /// The first match in `range`. The outer None means that the search has no answer.
    fn find(&self, pattern: &Pattern, range: Span) -> Option<Option<Found>> {
        self.module.find(pattern, range, &self.variables).ok()
    }

    /// What is left of `range` for the next check.
    fn rest(&self, range: Span) -> Span {
        if range.contains(self.cursor) { Span::new(self.cursor, range.end) } else { range }
    }

    /// A message that ends in the start of a line of the module.
    fn quoting(&self, message: &str, line: usize) -> String {
        const LONGEST_QUOTE: usize = 80;
        let line = &self.test.text[self.module.span(line)];
        let quote = line[..line.len().min(LONGEST_QUOTE)].lines().next().unwrap_or_default();
        let rest = if quote.len() < line.len() { "..." } else { "" };
        format!("{message} `{}{rest}`", quote.as_bstr())
    }

    /// Gives the variables of a pattern the values of its match. Without a match, their values are
    /// unknown.
    fn bind(&mut self, pattern: &Pattern, found: Option<Found>) {
        match found {
            Some(found) => self.variables.extend(found.values),
            None => pattern.defined().for_each(|name| self.variables.remove(name)),
        }
    }
}

/// A `-NOT` that has lost or gained a match. That matters only if the match lies before the next
/// positive check, which is not known yet.
struct PendingNot {
    /// Where the match ends: in the old module if it is lost, and in the new one if gained.
    end: usize,
    concern: Concern,
}

/// The `-DAG` checks since the last ordered one.
#[derive(Default)]
struct DagGroup {
    /// The new lines that they match.
    lines: Vec<usize>,
    /// The lines that one of them now matches too early. That is harmless if another check of the
    /// group takes the line.
    earlier: Vec<(usize, Concern)>,
}

/// Walks through the checks of the old and the new test side by side.
struct CheckComparison<'a> {
    sections: Sections,
    before: MatchState<'a>,
    after: MatchState<'a>,
    changes: &'a [AppliedEdit],
    pending_nots: Vec<PendingNot>,
    group: DagGroup,
    mends: Edits,
    concerns: Vec<Concern>,
    /// Whether it has reported that a search ended without an answer.
    has_given_up: bool,
}

impl CheckComparison<'_> {
    /// The lines that a stretch of the old file has become.
    fn counterpart(&self, old: Span) -> Range<usize> {
        self.after
            .module
            .lines_in(Span::new(forward(self.changes, old.start), forward(self.changes, old.end)))
    }

    /// The index that a directive has now, unless it was deleted.
    fn successor(&self, index: usize) -> Option<usize> {
        let start = forward(self.changes, self.before.test.checks.directives[index].name.start);
        self.after.test.checks.directives.binary_search_by_key(&start, |it| it.name.start).ok()
    }

    /// The lines that a directive is about, before and after.
    fn ranges(&self, index: usize) -> (Span, Span) {
        let (before, after) = (&self.before.module, &self.after.module);
        match self.sections.function_of(index).filter(|_| self.sections.functions.len() > 1) {
            Some(function) => {
                let span = self.sections.functions[function].span;
                (before.range(before.lines_in(span)), after.range(self.counterpart(span)))
            }
            None => (before.all(), after.all()),
        }
    }

    /// Compares each directive of a stream.
    fn directives(&mut self, stream: &Stream) {
        let old = self.before.test;
        self.before.start(stream);
        self.after.start(stream);
        // Whether the module has had a line for each check of the section so far.
        let mut is_position_known = true;
        for (index, directive) in old.checks.of(stream) {
            is_position_known |= self.sections.is_heading(index);
            let Ok(pattern) = old.pattern(index) else { continue };
            match directive.suffix {
                Suffix::Empty => {}
                // The user has said that it is not about the migrated module.
                _ if old.checks.prefixes[directive.prefix].is_frozen => {}
                Suffix::Not => {
                    self.negative(index, &pattern, is_position_known);
                }
                _ => {
                    let mut repeats = 0..directive.count(old.text);
                    is_position_known &=
                        repeats.all(|_| self.positive(index, &pattern, is_position_known));
                }
            }
            self.report_giving_up(forward(self.changes, directive.name.start));
        }
        self.end_ranges([Some(usize::MAX); 2]);
        self.end_group();
    }

    /// Reports the first check, at `offset` of the new text, for which a search had no answer.
    fn report_giving_up(&mut self, offset: usize) {
        if !self.has_given_up
            && (self.before.module.has_given_up() || self.after.module.has_given_up())
        {
            self.has_given_up = true;
            let message = "from here on, the checks could not be matched against the module";
            self.concerns.push(ConcernKind::NotCompared.at(offset, message));
        }
    }

    /// Whether the new directive with this index is tied to the line before or after its own.
    fn is_tied(&self, index: usize) -> bool {
        let directives = &self.after.test.checks.directives;
        let mut own =
            directives[index..].iter().take(2).filter(|it| it.prefix == directives[index].prefix);
        own.any(|it| matches!(it.suffix, Suffix::Next | Suffix::Empty))
    }

    /// Compares what a `-NOT` forbids before and after.
    fn negative(&mut self, index: usize, old: &Pattern, is_position_known: bool) -> Option<()> {
        let (before, after) = self.ranges(index);
        let new = self.after.test.pattern(self.successor(index)?).ok()?;
        let anywhere = self.before.find(old, before)?;
        if let Some(found) = &anywhere
            && self.after.find(&new, after)?.is_none()
        {
            let line = self.before.module.line_of(found);
            self.report(ConcernKind::ForbidsNothing, new.span.start, "this forbade", line);
            return Some(());
        }
        // Its range starts at the last match, which is unknown if a check found no line in the module.
        if !is_position_known {
            return None;
        }
        let was = anywhere.and_then(|_| self.before.find(old, self.before.rest(before))?);
        let is = self.after.find(&new, self.after.rest(after))?;
        let was = was.map(|found| (self.before.module.line_of(&found), found.span.end));
        let is = is.map(|found| (self.after.module.line_of(&found), found.span.end));
        let own = was.map(|(line, _)| self.counterpart(self.before.module.span(line)));
        let (end, kind, message) = match (was, is) {
            (_, Some((line, end))) if own.as_ref().is_none_or(|own| line < own.start) => {
                let message = self.after.quoting("this now forbids", line);
                (end, ConcernKind::ForbidsMore, message)
            }
            (Some((line, end)), _) if is.zip(own).is_none_or(|(is, own)| is.0 >= own.end) => {
                let message = self.before.quoting("this forbade", line);
                (end, ConcernKind::ForbidsNothing, message)
            }
            _ => return None,
        };
        self.pending_nots.push(PendingNot { end, concern: kind.at(new.span.start, message) });
        Some(())
    }

    /// Settles the `-NOT` checks whose range ends at these offsets of the old and the new module, if known.
    fn end_ranges(&mut self, [before, after]: [Option<usize>; 2]) {
        for PendingNot { end, concern } in self.pending_nots.drain(..) {
            let limit = if concern.kind == ConcernKind::ForbidsMore { after } else { before };
            if limit.is_some_and(|limit| end <= limit) {
                self.concerns.push(concern);
            }
        }
    }

    /// Ends a group of `-DAG` checks, and reports those that now match too early.
    fn end_group(&mut self) {
        let DagGroup { mut lines, earlier } = std::mem::take(&mut self.group);
        lines.sort_unstable();
        let untaken = earlier.into_iter().filter(|(line, _)| lines.binary_search(line).is_err());
        self.concerns.extend(untaken.map(|(_, concern)| concern));
    }

    /// Compares the line that a positive check matches before and after. Returns whether it matched
    /// the old module.
    fn positive(&mut self, index: usize, old: &Pattern, is_position_known: bool) -> bool {
        let directive = self.before.test.checks.directives[index];
        let (before, after) = self.ranges(index);
        let found = self.before.find(old, self.before.rest(before)).flatten();
        let matched = found.as_ref().map(|found| self.before.module.in_file(found));
        let mut starts = [found.as_ref().map(|found| found.span.start), None];
        if directive.is_ordered() {
            self.end_group();
            self.before.cursor = found.as_ref().map_or(self.before.cursor, |found| found.span.end);
        }
        self.before.bind(old, found);
        let matters = matched.is_some() || old.has_variables();
        let successor = matters.then(|| self.successor(index)).flatten();
        if let Some(new) = successor.and_then(|it| self.after.test.pattern(it).ok()) {
            let found = matched.and_then(|it| {
                let is_tied = successor.is_some_and(|it| self.is_tied(it));
                self.match_counterpart(
                    &new,
                    it,
                    after,
                    (directive.suffix, is_tied),
                    is_position_known,
                )
            });
            starts[1] = found.as_ref().map(|found| found.span.start);
            if let Some(found) = found.as_ref().filter(|_| directive.is_ordered()) {
                self.after.cursor = found.span.end;
            }
            self.after.bind(&new, found);
        }
        // The range of a `-NOT` before a heading takes in the rest of its function.
        self.end_ranges(
            starts.map(|it| it.or(self.sections.is_heading(index).then_some(usize::MAX))),
        );
        matched.is_some()
    }

    /// The match of `new` in what has become of the old `line`.
    fn match_counterpart(
        &mut self,
        new: &Pattern,
        (line, matched): (usize, Option<Span>),
        range: Span,
        (suffix, is_tied): (Suffix, bool),
        is_position_known: bool,
    ) -> Option<Found> {
        let old_line = self.before.module.span(line);
        let lines = self.counterpart(old_line);
        let own = self.after.module.range(lines.clone());
        if lines.is_empty() {
            // Another line may serve a check that asks for any. It cannot make up a count, and it has
            // other neighbours.
            let range = if is_position_known { self.after.rest(range) } else { range };
            if suffix == Suffix::Count || is_tied || self.after.find(new, range)?.is_none() {
                self.report(
                    ConcernKind::LostItsLine,
                    new.span.start,
                    "this matched the deleted",
                    line,
                );
            }
            return None;
        }
        let Some(found) = self.after.find(new, self.after.rest(own))? else {
            // If the line is unchanged, the check was edited to follow what LLVM prints, which is fine.
            // LLVM also sorts a group of attributes, and has its own for an intrinsic.
            let new_line = &self.after.test.text[self.after.module.span(lines.start)];
            let is_reprinted = new_line.starts_with(b"attributes ")
                || (new_line.starts_with(b"declare") && new_line.contains_str("@llvm."));
            // After checks of code that a pass adds, `ret i32` may well mean a line that still has it.
            let everywhere = self.after.module.all();
            let mended = match matched {
                Some(_) if !is_position_known && self.after.find(new, everywhere)?.is_some() => {
                    None
                }
                matched => matched.and_then(|matched| self.mend_ending(new, matched, own)),
            };
            if self.before.test.text[old_line] != *new_line && !is_reprinted && mended.is_none() {
                self.report(
                    ConcernKind::LostItsLine,
                    new.span.start,
                    "this no longer matches",
                    line,
                );
            }
            self.after.cursor = mended.unwrap_or(own.end);
            return None;
        };
        let skipped = Span::new(self.after.rest(range).start, own.start);
        if suffix == Suffix::Dag {
            self.group.lines.push(lines.start);
        }
        if is_position_known
            && matches!(suffix, Suffix::Plain | Suffix::Count | Suffix::Dag)
            && let Some(earlier) = self.after.find(new, skipped)?
        {
            let message = self.before.quoting("this now matches a line before", line);
            let concern = ConcernKind::MatchesEarlier.at(new.span.start, message);
            match suffix {
                Suffix::Dag => {
                    self.group.earlier.push((self.after.module.line_of(&earlier), concern))
                }
                _ => self.concerns.push(concern),
            }
        }
        Some(found)
    }

    /// A check that stopped in the middle of what was respelled, as `store i8` does in `store i8* %p`,
    /// gets the new spelling, if it then matches in `range`. Returns the end of that match.
    fn mend_ending(&mut self, new: &Pattern, matched: Span, range: Span) -> Option<usize> {
        let change =
            self.changes.get(self.changes.partition_point(|it| it.old.end <= matched.end))?;
        let old_ending = self.before.test.text.get(change.old.start..matched.end)?;
        let new_ending = &new.text[change.new];
        let last = new.parts.last().filter(|last| matches!(last.kind, PartKind::Literal))?;
        let is_word = |ending: &[u8]| !ending.is_empty() && !ending.contains(&b'\n');
        if !is_word(old_ending)
            || !is_word(new_ending)
            || !new.text[last.span].ends_with(old_ending)
        {
            return None;
        }
        let ending = Span::new(last.span.end - old_ending.len(), last.span.end);
        let kept = &new.text[new.span.start..ending.start];
        if kept.is_empty() {
            return None;
        }
        let found = self.after.find(&Pattern::of(&[kept, new_ending].concat()).ok()?, range)??;
        self.mends.replace(ending, new_ending);
        let message = format!("this stopped inside what is now `{}`", new_ending.as_bstr());
        self.concerns.push(ConcernKind::Guess.at(ending.start, message));
        Some(found.span.end)
    }

    /// Compares how many lines each pattern of a RUN line matches.
    fn arguments(&mut self, old: &Stream, new: &Stream) {
        self.before.start(old);
        self.after.start(new);
        let pairs = self.before.test.arguments(old).into_iter().zip(self.after.test.arguments(new));
        for (old, new) in pairs {
            let [before, after] = [(&self.before, &old), (&self.after, &new)].map(|(side, it)| {
                let lines = side.module.lines_in(Span::new(0, side.test.text.len()));
                side.module.matching(&it.pattern()?, lines)
            });
            self.report_giving_up(new.offset);
            let (Ok(before), Ok(after)) = (before, after) else { continue };
            match (old.demand, &before[..], &after[..]) {
                (MatchDemand::None, _, _) if before.len() > after.len() => {
                    let is_lost = |&&line: &&usize| {
                        let lines = self.counterpart(self.before.module.span(line));
                        lines.is_empty() || after.binary_search(&lines.start).is_err()
                    };
                    let line = *before.iter().find(is_lost).unwrap_or(&before[0]);
                    self.report(ConcernKind::ForbidsNothing, new.offset, "this forbade", line);
                }
                (MatchDemand::None, [], &[line, ..]) => {
                    let message = self.after.quoting("this now forbids", line);
                    self.concerns.push(ConcernKind::ForbidsMore.at(new.offset, message));
                }
                (MatchDemand::Some, &[line, ..], []) => {
                    self.report(
                        ConcernKind::LostItsLine,
                        new.offset,
                        "this no longer matches",
                        line,
                    );
                }
                (MatchDemand::Exact, _, _) if before.len() != after.len() => {
                    let (before, after) = (before.len(), after.len());
                    let message =
                        format!("this counted {before} lines of the module, and now {after}");
                    self.concerns.push(ConcernKind::LostItsLine.at(new.offset, message));
                }
                _ => {}
            }
        }
    }

    /// Reports a check, and quotes the start of the old `line` that it was about.
    fn report(&mut self, kind: ConcernKind, offset: usize, message: &str, line: usize) {
        self.concerns.push(kind.at(offset, self.before.quoting(message, line)));
    }
}
