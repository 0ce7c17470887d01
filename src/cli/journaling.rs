//! The journal, as the commands end, show and clear it.

use std::path::Path;

use anyhow::Context;
use indicatif::HumanBytes;

use super::arguments::{MigrationArguments, StoreAction};
use super::console::Console;
use crate::config::Workspace;
use crate::engine::process;
use crate::suite::{Journal, JournalStatistics, TreeAccess};

/// The journal's key for the flags that named the migration of the last `apply`.
const LAST_MIGRATION: &str = "last-migration";

/// An interrupted run stays open, so that the same command resumes it.
pub(super) fn close(journal: &Journal, is_interrupted: bool, console: &Console) {
    if !is_interrupted {
        journal.finish();
    }
    journal.take_warnings().iter().for_each(|warning| console.warn(warning));
}

pub(super) fn remember(journal: &Journal, migration: &MigrationArguments) {
    // A later command may run in another folder.
    let absolute = |name: &String| {
        Path::new(name)
            .canonicalize()
            .ok()
            .filter(|path| path.is_file())?
            .to_str()
            .map(str::to_owned)
    };
    let recipe = migration.migration.as_ref().and_then(absolute).or(migration.migration.clone());
    let migration = MigrationArguments { migration: recipe, ..migration.clone() };
    journal.set_fact(LAST_MIGRATION, &serde_json::json!(migration).to_string());
}

/// `given`, with the migration of the last `apply` unless it names one.
pub(super) fn recall(journal: &Journal, given: &MigrationArguments) -> MigrationArguments {
    let names_one = given.migration.is_some() || given.to.is_some() || !given.passes.is_empty();
    let last = (!names_one)
        .then(|| serde_json::from_str::<MigrationArguments>(&journal.fact(LAST_MIGRATION)?).ok());
    match last.flatten() {
        Some(last) => MigrationArguments {
            from: given.from.or(last.from),
            set: [last.set.clone(), given.set.clone()].concat(),
            keep_working_on: given.keep_working_on.or(last.keep_working_on),
            required_only: given.required_only || last.required_only,
            keep_bitcasts: given.keep_bitcasts || last.keep_bitcasts,
            embedded: given.embedded || last.embedded,
            force: given.force || last.force,
            ..last
        },
        None => given.clone(),
    }
}

/// The `journal` command. Returns what it prints.
pub(super) fn manage(action: StoreAction, console: &Console) -> anyhow::Result<String> {
    let access = match action {
        StoreAction::Stats => TreeAccess::Reading,
        StoreAction::Clear => TreeAccess::Shared,
    };
    let journal = Journal::open(&Workspace::current()?.root, access)?;
    let name = process::plain(&journal.path()).display().to_string();
    let text = match action {
        StoreAction::Stats => {
            let JournalStatistics { bytes, edits, originals, verdicts, recordings, stopped_runs } =
                journal.statistics();
            format!(
                "file:         {name}\nsize:         {}\nedits:        {edits}\noriginals:    {originals}\n\
                 verdicts:     {verdicts}\nrecordings:   {recordings}\nstopped runs: {stopped_runs}\n",
                HumanBytes(bytes as u64)
            )
        }
        StoreAction::Clear => {
            journal.clear().with_context(|| format!("cannot clear the journal {name}"))?;
            format!("Cleared the journal {name}.\n")
        }
    };
    close(&journal, true, console);
    Ok(text)
}
