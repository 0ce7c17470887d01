//! `compare`: whether each function of a module still does what it did in another.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use clap::Args;
use serde::Serialize;

use super::arguments::threads;
use super::console::Console;
use super::exit::Exit;
use super::interrupts::STOP;
use crate::behaviour::{Behaviour, FunctionVerdict, Judge, ModuleText};
use crate::pipeline::STACK_SIZE;
use crate::report::terminal::printable;

#[derive(Debug, Args)]
pub(super) struct CompareArguments {
    /// The module as it was, in LLVM's text form
    old: PathBuf,
    /// The module as it is now
    new: PathBuf,
    /// Print the verdicts as JSON
    #[arg(long)]
    json: bool,
    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Serialize)]
struct ComparedFunctions<'a> {
    functions: &'a [FunctionVerdict],
}

impl CompareArguments {
    pub fn run(self, console: &Console) -> anyhow::Result<Exit> {
        let read = |path: &PathBuf| {
            let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            if text.starts_with(b"BC\xC0\xDE") {
                bail!("{} is bitcode: give it to `llvm-dis` first", path.display());
            }
            Ok(text)
        };
        let (old, new) = (read(&self.old)?, read(&self.new)?);
        let texts = [&ModuleText::new(&old, true), &ModuleText::new(&new, false)];
        let judge = Judge::new(&STOP);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads(self.jobs))
            .stack_size(STACK_SIZE)
            .build()?;
        let checked = texts.iter().try_for_each(|text| text.check());
        let functions =
            checked.and_then(|()| pool.install(|| judge.modules(texts))).map_err(|invalid| {
                let path = if invalid.is_old { &self.old } else { &self.new };
                anyhow!("{}:{}: {}", path.display(), invalid.line, invalid.message)
            })?;
        if let Some(trouble) = judge.trouble() {
            console.warn(trouble);
        }
        if functions.is_empty() {
            console.warn("no function is defined in both modules");
        }
        if self.json {
            let json = serde_json::to_string_pretty(&ComparedFunctions { functions: &functions })?;
            console.print(&(json + "\n"))?;
        } else if !console.quiet {
            let lines = functions.iter().flat_map(FunctionVerdict::lines);
            console
                .print(&lines.map(|line| format!("{}\n", printable(&line))).collect::<String>())?;
        }
        let are_same = functions.iter().all(|function| function.verdict == Behaviour::Same);
        Ok(if are_same { Exit::Success } else { Exit::NeedsAPerson })
    }
}
