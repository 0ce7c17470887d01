//! Compares the outputs of a test before and after, names the causes of their differences, and
//! rewrites the checks to fit. It runs nothing and touches no file.
//!
//! Only the lines that checks look at decide. Where such a line differs by no more than the migration
//! explains, the rewrite is a proven repair. Anything else waits for a person.

mod attempts;
mod causes;
mod compare;
mod difference;
mod gate;
mod negative;
mod obstacle;
mod releases;
mod rewrite;
mod tally;
#[cfg(test)]
mod tests;
mod update_script;
mod versions;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use similar::Algorithm;
use similar::udiff::UnifiedHunkHeader;

use crate::checks::{CheckScript, FileCheckOptions, FileCheckVerdict, Input, Run};
use crate::document::{FileKind, Settings, ToolRole};
use crate::pipeline::{CallOutputs, Respelling};
use crate::syntax::{LineIndex, Span, diff_slices};
use crate::testfile;
use attempts::{ComparedCall, Mender, MendingAttempt};
use causes::{Explainer, Likeness};
pub(crate) use compare::{Class, CompilerOutput, Language, SectionKind, Strictness, is_numbered};
use compare::{Comparison, Leeway};
pub(crate) use difference::{HunkKind, hunks};
pub(crate) use negative::NewSpellings;
pub(crate) use obstacle::Obstacle;
pub(crate) use releases::SeveralReleases;
pub(crate) use tally::{CauseOccurrence, DifferencesByFunction};
pub(crate) use versions::{LineMap, Versions, rewrite_between};

/// A message quotes no more of a line than this many characters.
const LONGEST_QUOTE: usize = 240;

/// One call of FileCheck, as lit ran it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ObservedFileCheck {
    /// Those after the program's name.
    pub arguments: Vec<Vec<u8>>,
    /// What it was given, if it has said so.
    pub input: Option<Vec<u8>>,
    /// Whether its checks are those of the test, and have to pass.
    pub checks_the_test: bool,
}

/// A test, with what its FileCheck calls were given when it passed and what they are given now.
pub(crate) struct Case<'a> {
    pub versions: Versions<'a>,
    pub kind: FileKind,
    pub settings: &'a Settings,
    /// Gives the old outputs of a test the recipe's spellings, and keeps their casts.
    pub respell: &'a dyn Fn(&[u8], &[CallOutputs]) -> Respelling,
    pub before: &'a [ObservedFileCheck],
    pub after: &'a [ObservedFileCheck],
}

pub(crate) struct Examination {
    /// The test with checks that fit the new outputs, and the first line that had to change.
    /// Nothing, if every check holds as it is.
    pub mended: Result<Option<(Vec<u8>, usize)>, Obstacle>,
    /// Checks that pass but that the gate has refused, with what they lose.
    pub lossy: Option<(Vec<u8>, String)>,
    /// Whether the test has an update script, and that has written all the checks that have to change.
    pub is_generated: bool,
    pub causes: Vec<CauseOccurrence>,
    /// Whether anything differs that is neither the migration's doing nor among the causes.
    pub is_unexplained: bool,
    /// In the unified format.
    pub difference: Option<String>,
    /// How many instructions the functions that differ have gained.
    pub growth: Option<i64>,
    /// The lines whose checks spelled out the fields of a type that is no longer printed.
    pub lost_types: Vec<usize>,
    pub by_function: DifferencesByFunction,
}

impl Examination {
    pub fn hindered(obstacle: Obstacle) -> Self {
        let (causes, lost_types, difference, growth) = Default::default();
        Self {
            mended: Err(obstacle),
            lossy: None,
            is_generated: false,
            causes,
            is_unexplained: true,
            difference,
            growth,
            lost_types,
            by_function: DifferencesByFunction::new(),
        }
    }

    /// Whether the migration's own edits explain all that the mended checks follow.
    pub fn is_proven(&self) -> bool {
        self.causes.is_empty() && !self.is_unexplained
    }
}

/// A script with what it makes of an output.
struct Matched<'a> {
    script: CheckScript<'a>,
    run: Run,
}

impl<'a> Matched<'a> {
    fn new(test: &'a [u8], options: &'a FileCheckOptions, output: &[u8]) -> Self {
        let script = CheckScript::read(test, options);
        Self { run: script.run(output), script }
    }
}

/// One call before and after, with its inputs as FileCheck reads them.
struct Pair {
    options: [FileCheckOptions; 2],
    inputs: [Vec<u8>; 2],
    checks_the_test: bool,
}

impl Pair {
    /// What the original makes of the old input, and the present test of the new one.
    fn matched<'a>(&'a self, versions: &Versions<'a>) -> [Matched<'a>; 2] {
        [(versions.original, 0), (versions.present, 1)]
            .map(|(text, side)| Matched::new(text, &self.options[side], &self.inputs[side]))
    }

    fn explainer<'a>(
        &'a self,
        respelling: &Respelling,
        leeway: &'a Leeway,
        test: &'a [u8],
    ) -> Explainer<'a> {
        Explainer::new(Comparison::new(&self.inputs[0], &self.inputs[1], respelling, leeway), test)
    }
}

impl Case<'_> {
    pub fn examine(&self) -> Examination {
        self.try_examine().unwrap_or_else(Examination::hindered)
    }

    fn try_examine(&self) -> Result<Examination, Obstacle> {
        let pairs = self.pairs()?;
        let own: Vec<&Pair> = pairs.iter().filter(|pair| pair.checks_the_test).collect();
        let runs: Vec<[Matched; 2]> = own.iter().map(|pair| pair.matched(&self.versions)).collect();
        // What is accepted for one call must not blind the `-NOT`s of another.
        let fails = runs.iter().any(|[_, after]| after.run.verdict() == FileCheckVerdict::Fails);
        let needs_a_look = |(pair, runs): (&&Pair, &[Matched; 2])| {
            let may_go_blind = !runs[0].run.watched.is_empty() && pair.inputs[0] != pair.inputs[1];
            !binds_as_before(pair, runs) || fails && may_go_blind
        };
        let needs_a_look: Vec<bool> = own.iter().zip(&runs).map(needs_a_look).collect();

        let outputs = own.iter().zip(&runs).zip(&needs_a_look).filter(|(_, is_needed)| **is_needed);
        let outputs = outputs.filter_map(|((pair, [before, _]), _)| {
            let check = before.script.checks[..before.script.written()].last()?;
            let prefix = check.directive.whole(check.text).start..check.directive.name.end;
            let [old, new] = &pair.inputs;
            Some(CallOutputs { prefix: &check.text[prefix], old, new })
        });
        let respelling = (self.respell)(self.versions.original, &Vec::from_iter(outputs));
        let leeway = Leeway::new(&self.versions, &respelling);
        let explain = |pair| Pair::explainer(pair, &respelling, &leeway, self.versions.present);
        let calls = own.iter().zip(&runs).zip(needs_a_look).map(
            |((&pair, [before, after]), needs_a_look)| {
                let explainer: Box<dyn FnOnce() -> _> = Box::new(move || explain(pair));
                ComparedCall {
                    pair,
                    before,
                    after,
                    needs_a_look,
                    explainer: LazyCell::new(explainer),
                }
            },
        );
        let calls: Vec<ComparedCall> = calls.collect();
        let MendingAttempt { mended, loss, tally, mut difference, is_generated } =
            Mender::new(self, &calls).best_attempt();

        if difference.is_empty() && matches!(mended, Ok(None)) {
            // The checks that fail, if any do, stand in another file.
            let others = pairs
                .iter()
                .filter(|pair| !pair.checks_the_test && pair.inputs[0] != pair.inputs[1]);
            for explainer in others.map(explain) {
                difference.add(&explainer, &first_difference(&explainer, 0));
            }
        }
        let (mended, lossy) = match (mended, loss) {
            (Ok(Some((text, _))), Some(loss)) => {
                (Err(loss.clone()), Some((text, loss.to_string())))
            }
            (mended, _) => (mended, None),
        };
        let is_unexplained = tally.is_unexplained || mended.is_err();
        Ok(Examination {
            mended,
            lossy,
            is_generated,
            causes: tally.causes.into_values().collect(),
            is_unexplained,
            growth: (is_unexplained && difference.has_code).then_some(difference.growth),
            difference: difference.text(),
            lost_types: tally.lost_types,
            by_function: tally.by_function,
        })
    }

    /// Each call with the one that it was. The migration may have dropped some.
    fn pairs(&self) -> Result<Vec<Pair>, Obstacle> {
        let read = |call: &ObservedFileCheck| {
            let options = FileCheckOptions::parse(&call.arguments);
            let input = Input::new(call.input.as_ref()?, options.style).text().to_vec();
            Some((options, input)).filter(|(_, input)| !input.is_empty())
        };
        let prefixes =
            |call: &ObservedFileCheck| FileCheckOptions::parse(&call.arguments).check_prefixes;
        let (mut earlier, mut pairs) = (self.before.iter(), Vec::new());
        for after in self.after {
            let is_complete = self.before.len() == self.after.len();
            let before = earlier.find(|before| is_complete || prefixes(before) == prefixes(after));
            match before.and_then(read).zip(read(after)) {
                Some(((old_options, old), (options, new))) => pairs.push(Pair {
                    options: [old_options, options],
                    inputs: [old, new],
                    checks_the_test: after.checks_the_test,
                }),
                // It wants no output, and gets none.
                None if before.is_some_and(|before| before.input == after.input) => {}
                None => {
                    return Err(Obstacle::anywhere(
                        "a call of FileCheck has no output from one of the two runs",
                    ));
                }
            }
        }
        Ok(pairs)
    }
}

/// Whether the checks pass on the same lines, by number, as in the old output.
fn binds_as_before(pair: &Pair, [before, after]: &[Matched; 2]) -> bool {
    let lines = |matched: &Matched, input: &[u8]| {
        let index = LineIndex::new(input);
        let lines = matched.run.matches.iter().map(|it| index.line_of(it.found.span.start));
        lines.chain([index.line_of(input.len())]).collect::<Vec<_>>()
    };
    after.run.verdict() == FileCheckVerdict::Passes
        && lines(before, &pair.inputs[0]) == lines(after, &pair.inputs[1])
}

/// The lines of the first section from old line `near` on that differs, or else of the first at all.
fn first_difference(explainer: &Explainer, near: usize) -> BTreeSet<usize> {
    let old = &explainer.comparison.old;
    let (earlier, later) =
        old.sections.split_at(old.lines.get(near).map_or(0, |line| line.section));
    let differs = |start: &usize| explainer.likeness(*start) != Likeness::Agrees;
    later
        .iter()
        .chain(earlier)
        .map(|section| section.lines.start)
        .find(differs)
        .into_iter()
        .collect()
}

/// The FileCheck commands in a test's RUN lines: where each stands, and its flags.
pub(crate) fn filecheck_calls(test: &[u8], settings: &Settings) -> Vec<(Span, FileCheckOptions)> {
    let pipelines = testfile::pipelines(test);
    let commands = pipelines.iter().flat_map(|pipeline| &pipeline.commands);
    let call = |command: &testfile::RunCommand| {
        let flags = command.arguments().skip(1).map(|word| &word.value);
        (Span::new(command.offset(), command.end()), FileCheckOptions::parse(flags))
    };
    commands.filter(|it| it.role(settings) == Some(ToolRole::Filecheck)).map(call).collect()
}

/// The edit from one version of a test to another, for a person to read.
pub(crate) fn proposal(old: &[u8], new: &[u8]) -> String {
    const CONTEXT: usize = 2;
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let mut diff = String::new();
    for hunk in similar::group_diff_ops(diff_slices(Algorithm::Myers, &old, &new), CONTEXT) {
        diff += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            diff += &format!("{}{}\n", change.tag(), change.value().to_str_lossy());
        }
    }
    diff
}

/// A line for a message.
pub(crate) fn shortened(line: &[u8]) -> String {
    let line = line.trim_ascii();
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, ..)) => format!("{}...", line[..end].to_str_lossy()),
        None => line.to_str_lossy().into_owned(),
    }
}
