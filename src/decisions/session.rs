//! One sitting of `review`. Each decision goes into the journal at once, and can be taken back.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::DecisionBatch;
use super::commit::{self, DecisionCommit};
use super::queue::{ReviewEntry, ReviewQueue};
use crate::pipeline::Finding;
use crate::report::{GroupKind, count, display_path};
use crate::suite::{ChosenTest, Decision, Journal, JournalCheckpoint, LastResults};

/// What a person has said about an entry without deciding on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReviewMark {
    /// The next sitting starts after it.
    Skipped,
    /// Decisions about its group leave it out, too.
    Rejected,
}

/// The journal's keys for the marks, in their order. The version of the format is part of each.
const MARK_FACTS: [&str; 2] = ["skipped-1", "rejected-1"];

/// Has lit confirm some rewrites, and makes those that pass. Returns the other tests that this has
/// left red, or nothing if it was interrupted.
pub(crate) type ConfirmWithLit<'a> =
    dyn Fn(&mut LastResults, &mut [ChosenTest]) -> io::Result<Option<Vec<PathBuf>>> + 'a;

pub(crate) struct ReviewSetup<'a> {
    pub journal: &'a Journal,
    pub confirm: &'a ConfirmWithLit<'a>,
    /// Whether each decision becomes a commit.
    pub commits: bool,
    /// The files that need review in the last `apply`, each with whether it changed them.
    pub reported: Vec<(PathBuf, bool, Vec<Finding>)>,
    /// The codes of the findings that a passing test refutes.
    pub predictions: Vec<&'static str>,
}

#[derive(Clone, Copy, Default)]
struct ReviewTotals {
    mended: usize,
    expected_to_fail: usize,
    seen: usize,
}

/// All that it takes to undo a decision.
struct PastDecision {
    entry: ReviewEntry,
    checkpoint: JournalCheckpoint,
    marks: [BTreeSet<String>; 2],
    totals: ReviewTotals,
    /// Absolute, and in order.
    written: Vec<PathBuf>,
    commits: Vec<DecisionCommit>,
}

pub(crate) struct ReviewSession<'a> {
    setup: ReviewSetup<'a>,
    pub last: LastResults<'a>,
    pub queue: ReviewQueue,
    /// By [`ReviewMark`].
    marks: [BTreeSet<String>; 2],
    totals: ReviewTotals,
    history: Vec<PastDecision>,
    /// The files whose uncommitted changes were all made in this sitting's editor.
    edited: BTreeSet<PathBuf>,
}

impl<'a> ReviewSession<'a> {
    pub fn new(setup: ReviewSetup<'a>) -> Self {
        let last = LastResults::open(setup.journal);
        let queue = setup.queue(&last);
        let marks = MARK_FACTS.map(|key| {
            let stored = setup.journal.fact(key).and_then(|it| serde_json::from_str(&it).ok());
            stored.unwrap_or_default()
        });
        let (totals, history, edited) = Default::default();
        Self { setup, last, queue, marks, totals, history, edited }
    }

    /// What has gone wrong with the journal since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        self.setup.journal.take_warnings()
    }

    /// What this sitting has done, if anything.
    pub fn describe(&self) -> Option<String> {
        let ReviewTotals { mended, expected_to_fail, seen } = self.totals;
        let commits = self.history.iter().map(|it| it.commits.len()).sum();
        let parts = [
            (mended, "test", "mended"),
            (expected_to_fail, "test", "marked XFAIL"),
            (seen, "finding", "seen"),
            (commits, "commit", "made"),
        ];
        let done = parts.into_iter().filter(|(number, ..)| *number > 0);
        let done = done.map(|(number, noun, verb)| format!("{} {verb}", count(number, noun)));
        Some(Vec::from_iter(done).join(", ") + ".").filter(|text| text != ".")
    }

    /// A test has one key in all its groups.
    fn key(&self, entry: &ReviewEntry) -> String {
        match (&entry.file, self.queue.group(entry).tests()) {
            (None, _) => format!("cause {}", entry.group),
            (Some(name), Some(_)) => format!("test {}", display_path(name)),
            (Some(name), None) => format!("finding {} {}", entry.group, display_path(name)),
        }
    }

    pub fn mark_of(&self, entry: &ReviewEntry) -> Option<ReviewMark> {
        let key = self.key(entry);
        let mut marks = [ReviewMark::Rejected, ReviewMark::Skipped].into_iter();
        marks.find(|mark| self.marks[*mark as usize].contains(&key))
    }

    pub fn skip(&mut self, entry: &ReviewEntry) {
        let key = self.key(entry);
        self.marks[ReviewMark::Skipped as usize].insert(key);
        self.save_marks();
    }

    pub fn forget_skipped(&mut self) {
        self.marks[ReviewMark::Skipped as usize].clear();
        self.save_marks();
    }

    /// Rejects an entry, or takes that back. Says whether it is rejected now.
    pub fn toggle_rejection(&mut self, entry: &ReviewEntry) -> bool {
        let (past, key) = (self.begin(entry, &BTreeSet::new()), self.key(entry));
        let rejected = &mut self.marks[ReviewMark::Rejected as usize];
        let is_rejected = !rejected.remove(&key) && rejected.insert(key);
        self.save_marks();
        self.end(past);
        is_rejected
    }

    fn save_marks(&self) {
        for (key, marks) in MARK_FACTS.iter().zip(&self.marks) {
            self.setup.journal.set_fact(key, &serde_json::json!(marks).to_string());
        }
    }

    /// The files that a decision on an entry is about. For a group they are those that match the
    /// search, but for the rejected ones.
    pub fn files_of(&self, entry: &ReviewEntry, search: &str) -> Vec<PathBuf> {
        if let Some(name) = &entry.file {
            return vec![name.clone()];
        }
        let is_kept = |name: &PathBuf| {
            let own = ReviewEntry { group: entry.group.clone(), file: Some(name.clone()) };
            self.mark_of(&own) != Some(ReviewMark::Rejected)
        };
        let found = self.queue.search(self.queue.group(entry), search);
        found.into_iter().filter(|name| is_kept(name)).cloned().collect()
    }

    /// Those of `files` that accepting an entry would mend.
    pub fn mended_by(&self, entry: &ReviewEntry, files: &[PathBuf]) -> BTreeSet<PathBuf> {
        let causes = self.causes_of(entry);
        let is_mended = |name: &&PathBuf| {
            self.queue.test(name).and_then(|file| file.diagnosis()).is_some_and(|it| match causes {
                [] => it.proposal.is_some(),
                causes => it.is_mended_by(causes),
            })
        };
        files.iter().filter(is_mended).cloned().collect()
    }

    /// The causes that accepting an entry accepts. A test is accepted by its name, in any group.
    fn causes_of(&self, entry: &ReviewEntry) -> &[String] {
        let group = self.queue.group(entry).tests().filter(|_| entry.file.is_none());
        group.map_or(&[], |group| &group.causes)
    }

    /// Accepts the new output of `files`, which belong to the entry.
    pub fn accept(
        &mut self,
        entry: &ReviewEntry,
        files: &[PathBuf],
        lossy: bool,
    ) -> io::Result<String> {
        if files.is_empty() {
            return Err(io::Error::other("all its tests are rejected"));
        }
        let mended = self.mended_by(entry, files);
        let kind = self.queue.group(entry).tests().map(|group| group.kind);
        let proved = entry.file.is_none() && kind == Some(GroupKind::Proved);
        let causes = BTreeSet::from_iter(self.causes_of(entry).iter().cloned());
        let accepted =
            if causes.is_empty() { String::new() } else { format!("Accepted {}. ", entry.group) };
        let decision =
            Decision { causes, proved, lossy, paths: self.paths(files), ..Decision::default() };
        let message = self.carry_out(entry, false, |batch, last| {
            batch.accept(last, &decision, |name| entry.file.is_some() || mended.contains(name));
            batch.join(&entry.group);
        })?;
        Ok(accepted + &message)
    }

    /// The failing tests with generated checks, but for the rejected ones.
    pub fn generated_tests(&self) -> Vec<PathBuf> {
        let generated = self.last.red().filter(|(_, diagnosis, _)| diagnosis.generated);
        let rejected = &self.marks[ReviewMark::Rejected as usize];
        let is_kept = |name: &&Path| !rejected.contains(&format!("test {}", display_path(name)));
        generated.map(|(name, ..)| name).filter(is_kept).map(Path::to_owned).collect()
    }

    pub fn accept_generated(&mut self, entry: &ReviewEntry) -> io::Result<String> {
        let wanted = BTreeSet::from_iter(self.generated_tests());
        let decision = Decision { generated: true, ..Decision::default() };
        self.carry_out(entry, false, |batch, last| {
            batch.accept(last, &decision, |name| wanted.contains(name))
        })
    }

    pub fn expect_failure(
        &mut self,
        entry: &ReviewEntry,
        files: &[PathBuf],
        reason: &str,
    ) -> io::Result<String> {
        self.carry_out(entry, true, |batch, last| {
            files.iter().for_each(|name| batch.expect_failure(last, name, reason));
            batch.join(&entry.group);
        })
    }

    /// To be called before a person edits a file, so that `--commit` takes no older change along.
    pub fn prepare_edit(&mut self, name: &Path) {
        if self.setup.commits && commit::check([&*self.last.path(name)].into_iter()).is_ok() {
            self.edited.insert(name.to_owned());
        }
    }

    /// Runs a test as it is now. An edit by hand is the person's own, so undo leaves it.
    pub fn run_again(&mut self, name: &Path) -> io::Result<String> {
        let mut batch = DecisionBatch::default();
        batch.run_as_it_is(&self.last, name);
        let confirmed = (self.setup.confirm)(&mut self.last, &mut batch.chosen);
        self.refresh();
        confirmed?.ok_or_else(interrupted)?;
        if let Some(failure) = batch.failures().next() {
            return Ok(failure + ".");
        }
        self.totals.mended += 1;
        self.history.iter_mut().for_each(|past| past.totals.mended += 1);
        let is_changed = || commit::check([&*self.last.path(name)].into_iter()).is_err();
        if self.edited.contains(name) && is_changed() {
            batch.commit()?;
        }
        Ok(format!("{} no longer fails.", display_path(name)))
    }

    /// Marks the findings that the entry's code has in `files` as seen.
    pub fn see(&mut self, entry: &ReviewEntry, files: &[PathBuf]) -> String {
        let past = self.begin(entry, &files.iter().cloned().collect());
        let (queue, group) = (&self.queue, self.queue.group(entry));
        let findings = files.iter().flat_map(|name| {
            queue.findings(group, name).map(move |finding| (name.as_path(), finding))
        });
        let findings = Vec::from_iter(findings);
        self.last.see(&findings);
        self.totals.seen += findings.len();
        let message = format!("Marked {} as seen.", count(findings.len(), "finding"));
        self.refresh();
        self.end(past);
        message
    }

    pub fn can_undo(&self) -> bool {
        !self.history.is_empty()
    }

    /// Takes the last decision of this sitting back, with its commit, and returns where it was made.
    pub fn undo(&mut self) -> io::Result<(ReviewEntry, String)> {
        let nothing = "nothing has been decided yet; `irmigrate undo` takes earlier edits back";
        let commits = &self.history.last().ok_or_else(|| io::Error::other(nothing))?.commits;
        commits.iter().try_for_each(DecisionCommit::check_droppable)?;
        commits.iter().try_for_each(DecisionCommit::drop_from_branch)?;
        let past = self.history.pop().expect("it has just been looked at");
        let undone = self.last.restore(past.checkpoint, &past.written);
        (self.marks, self.totals) = (past.marks, past.totals);
        self.save_marks();
        self.refresh();
        let mut message = match undone.restored.len() {
            0 => "Took the last decision back.".to_owned(),
            files => format!("Took the last decision back, and restored {}.", count(files, "file")),
        };
        for (name, reason) in undone.left.iter().chain(&undone.failed) {
            message += &format!(" {} is left: {reason}.", display_path(name));
        }
        Ok((past.entry, message))
    }

    /// Has lit confirm the rewrites that `choose` adds, makes and commits them, and says what came of it.
    fn carry_out(
        &mut self,
        entry: &ReviewEntry,
        is_xfail: bool,
        choose: impl FnOnce(&mut DecisionBatch, &mut LastResults),
    ) -> io::Result<String> {
        let (mut past, mut batch) = (self.begin(entry, &BTreeSet::new()), DecisionBatch::default());
        choose(&mut batch, &mut self.last);
        if self.setup.commits {
            batch.check_committable().inspect_err(|_| self.refresh())?;
        }
        let confirmed = (self.setup.confirm)(&mut self.last, &mut batch.chosen);
        self.refresh();
        let written = batch.chosen.iter().filter(|test| test.is_written);
        past.written = self.paths(&Vec::from_iter(written.map(|test| test.name.clone())));
        let outcome = confirmed.and_then(|it| it.ok_or_else(interrupted)).and_then(|red_readers| {
            let totals = &mut self.totals;
            *(if is_xfail { &mut totals.expected_to_fail } else { &mut totals.mended }) +=
                batch.mended().count();
            if self.setup.commits {
                past.commits = batch.commit()?;
            }
            Ok(describe(&batch, is_xfail, &red_readers))
        });
        self.end(past);
        outcome
    }

    fn paths(&self, names: &[PathBuf]) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(names.iter().map(|name| self.last.path(name)));
        paths.sort();
        paths
    }

    fn begin(&self, entry: &ReviewEntry, seen_in: &BTreeSet<PathBuf>) -> PastDecision {
        PastDecision {
            entry: entry.clone(),
            checkpoint: self.last.checkpoint(seen_in),
            marks: self.marks.clone(),
            totals: self.totals,
            written: Vec::new(),
            commits: Vec::new(),
        }
    }

    /// A decision that has changed nothing takes no step of undo.
    fn end(&mut self, mut past: PastDecision) {
        let has_changes = past.checkpoint.keep_changes(&self.last);
        if has_changes || past.marks != self.marks || !past.written.is_empty() {
            self.history.push(past);
        }
    }

    /// Ends the journal's run, and reads the journal again, which alone knows what has really been done.
    fn refresh(&mut self) {
        self.setup.journal.finish();
        self.last = LastResults::open(self.setup.journal);
        self.queue = self.setup.queue(&self.last);
    }
}

impl ReviewSetup<'_> {
    fn queue(&self, last: &LastResults) -> ReviewQueue {
        ReviewQueue::new(last, last.unseen(self.reported.clone(), &self.predictions))
    }
}

fn interrupted() -> io::Error {
    io::Error::other("interrupted")
}

fn describe(batch: &DecisionBatch, is_xfail: bool, red_readers: &[PathBuf]) -> String {
    let tests = count(batch.mended().count(), "test");
    let mut message =
        if is_xfail { format!("Marked {tests} XFAIL.") } else { format!("Mended {tests}.") };
    let mut failures = batch.failures();
    if let Some(failure) = failures.next() {
        message += &format!(" {failure}.");
    }
    if let others @ 1.. = failures.count() {
        message += &format!(" Nor are {others} more.");
    }
    for reader in red_readers {
        message += &format!(" {} reads an edited file, and fails.", display_path(reader));
    }
    message
}
