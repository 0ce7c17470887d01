//! Carries decisions out, with the code of `accept`, and keeps the agenda up to date.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::editor;
use super::steps::{Agenda, Step};
use crate::cli::arguments::ToolArguments;
use crate::cli::console::Console;
use crate::cli::outputs::{Listing, Outputs};
use crate::cli::verifying::predictions;
use crate::cli::workspace::Workspace;
use crate::cli::{accepting, saved};
use crate::engine::Status;
use crate::passes::Registry;
use crate::pipeline::Finding;
use crate::report::{count, display_path};
use crate::suite::{ChosenTest, Decision, Journal, LastResults};

/// The journal's key for the steps that have been skipped. The version of the format is part of it.
const SKIPPED: &str = "skipped-1";

/// What this session has done.
#[derive(Default)]
pub(super) struct Tally {
    mended: usize,
    expected_to_fail: usize,
    seen: usize,
}

impl Tally {
    pub fn describe(&self) -> Option<String> {
        let parts = [
            (self.mended, "test", "mended"),
            (self.expected_to_fail, "test", "marked XFAIL"),
            (self.seen, "finding", "seen"),
        ];
        let done = parts.into_iter().filter(|(number, ..)| *number > 0);
        let done: Vec<_> =
            done.map(|(number, noun, verb)| format!("{} {verb}", count(number, noun))).collect();
        (!done.is_empty()).then(|| done.join(", ") + ".")
    }
}

pub(super) struct Desk<'a> {
    journal: &'a Journal,
    tools: &'a ToolArguments,
    pub registry: &'a Registry,
    pub workspace: &'a Workspace,
    console: &'a Console,
    pub ledger: LastResults<'a>,
    pub agenda: Agenda,
    pub tally: Tally,
    /// The causes that this session has accepted.
    tried: BTreeSet<String>,
    /// The files that need review in the last `apply`, each with whether it changed them.
    reported: Vec<(PathBuf, bool, Vec<Finding>)>,
}

impl<'a> Desk<'a> {
    /// Fails if nothing has run here.
    pub fn open(
        journal: &'a Journal,
        tools: &'a ToolArguments,
        registry: &'a Registry,
        workspace: &'a Workspace,
        console: &'a Console,
    ) -> anyhow::Result<Self> {
        let ledger = LastResults::open(journal);
        let paths: Vec<_> =
            saved::last_reports(workspace).into_iter().rev().filter(|it| it.exists()).collect();
        ensure!(
            !ledger.is_empty() || !paths.is_empty(),
            "nothing has run here yet; run `irmigrate apply` or `irmigrate test` first"
        );
        let mut reported = Vec::new();
        for path in paths {
            let files = saved::read(&path).map(|report| report.files);
            let files = files.inspect_err(|error| console.warn(format_args!("{error:#}")));
            reported.extend(files.into_iter().flatten().filter(|it| it.is_open()).map(|file| {
                let findings =
                    file.findings.into_iter().filter(|it| it.is_open()).map(|it| it.finding);
                (file.path.into(), file.status == Status::Changed, findings.collect())
            }));
        }
        let (tally, tried) = Default::default();
        let agenda =
            Agenda::new(&ledger, ledger.unseen(reported.clone(), &predictions(registry)), &tried);
        Ok(Self {
            journal,
            tools,
            registry,
            workspace,
            console,
            ledger,
            agenda,
            tally,
            tried,
            reported,
        })
    }

    pub fn has_lit(&self) -> bool {
        self.tools.lit.is_some()
    }

    /// Reads the journal again, which alone knows what has really been done.
    fn refresh(&mut self) {
        self.journal.finish();
        self.ledger = LastResults::open(self.journal);
        let findings = self.ledger.unseen(self.reported.clone(), &predictions(self.registry));
        self.agenda = Agenda::new(&self.ledger, findings, &self.tried);
    }

    /// What has gone wrong with the journal since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        self.journal.take_warnings()
    }

    pub fn skipped(&self) -> BTreeSet<String> {
        self.journal.fact(SKIPPED).and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default()
    }

    pub fn set_skipped(&self, keys: &BTreeSet<String>) {
        self.journal.set_fact(SKIPPED, &serde_json::json!(keys).to_string());
    }

    pub fn accept(&mut self, step: &Step) -> anyhow::Result<String> {
        let decision = match step {
            Step::Cause(cause) => {
                Decision { causes: [cause.clone()].into(), ..Decision::default() }
            }
            Step::Test(name) => Decision {
                paths: vec![self.ledger.by_hand(name, None).path],
                ..Decision::default()
            },
            Step::Findings(code, name) => return Ok(self.see(code, Some(name))),
        };
        let mended = self.decide(&decision)?;
        Ok(match step {
            Step::Cause(cause) => format!("Accepted {cause}. {mended}"),
            _ => mended,
        })
    }

    pub fn accept_generated(&mut self) -> anyhow::Result<String> {
        self.decide(&Decision { generated: true, ..Decision::default() })
    }

    fn decide(&mut self, decision: &Decision) -> anyhow::Result<String> {
        let mut chosen = self.ledger.decide(decision);
        let mended = self.confirm(&mut chosen, &decision.causes)?;
        self.tally.mended += mended;
        let mut message = format!("Mended {}.", count(mended, "test"));
        if let Some(failure) = first_failure(&chosen) {
            let others = chosen.len() - mended - 1;
            message += &format!(" {failure}");
            message.extend((others > 0).then(|| format!(" Nor can {others} more be mended.")));
        }
        Ok(message)
    }

    /// Returns how many of the chosen rewrites lit has confirmed, and so have been made.
    fn confirm(
        &mut self,
        chosen: &mut [ChosenTest],
        causes: &BTreeSet<String>,
    ) -> anyhow::Result<usize> {
        let Self { ledger, tools, registry, workspace, console, .. } = self;
        let outputs = Outputs::new(workspace, console, Listing::Nothing, None, false);
        let is_finished =
            accepting::mend(ledger, chosen, tools, registry, workspace, console, &outputs);
        drop(outputs.close());
        self.tried.extend(causes.iter().filter(|_| matches!(is_finished, Ok(Some(_)))).cloned());
        self.refresh();
        ensure!(is_finished?.is_some(), "interrupted");
        Ok(chosen.iter().filter(|it| it.rewrite.is_ok()).count())
    }

    /// Runs a test as it is now or, given a reason, marks it as expected to fail.
    pub fn run(&mut self, name: &Path, reason_to_fail: Option<&str>) -> anyhow::Result<String> {
        let mut chosen = [self.ledger.by_hand(name, reason_to_fail)];
        let done = self.confirm(&mut chosen, &BTreeSet::new())?;
        let (counter, outcome) = match reason_to_fail {
            Some(_) => (&mut self.tally.expected_to_fail, "is marked XFAIL"),
            None => (&mut self.tally.mended, "no longer fails"),
        };
        *counter += done;
        Ok(first_failure(&chosen).unwrap_or_else(|| format!("{} {outcome}.", display_path(name))))
    }

    /// Marks the findings of `code` as seen, in the file `name` or in all.
    pub fn see(&mut self, code: &str, name: Option<&Path>) -> String {
        let findings = self.agenda.findings(code, name);
        let number = findings.len();
        self.ledger.see(&findings);
        self.tally.seen += number;
        self.refresh();
        format!("Marked {} as seen.", count(number, "finding"))
    }

    /// Opens the editor, and runs a red test again if that has changed it.
    pub fn edit(&mut self, step: &Step) -> anyhow::Result<String> {
        let Some((name, line)) = self.agenda.place(step) else { return Ok(String::new()) };
        let (name, path) = (name.to_owned(), self.workspace.root.join(name));
        let before = fs::read(&path).ok();
        editor::open(&path, line)?;
        match fs::read(&path).ok() == before {
            true => Ok("The file is as it was.".to_owned()),
            false if self.has_lit() && self.agenda.red.contains_key(&name) => self.run(&name, None),
            false => Ok(format!("{} has changed.", display_path(&name))),
        }
    }
}

fn first_failure(chosen: &[ChosenTest]) -> Option<String> {
    chosen.iter().find_map(|ChosenTest { name, rewrite, .. }| {
        Some(format!("{} is not mended: {}.", display_path(name), rewrite.as_ref().err()?))
    })
}
