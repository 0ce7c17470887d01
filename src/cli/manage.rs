//! The small commands: `init`, `cache` and `completions`. Each returns what it prints.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::HumanBytes;

use super::arguments::StoreAction;
use crate::config;
use crate::config::Workspace;
use crate::engine::{cache, disk, process};
use crate::pipeline::CONFIG_FILE;

pub(super) fn init() -> anyhow::Result<String> {
    let path = Path::new(CONFIG_FILE);
    ensure!(path.symlink_metadata().is_err(), "{CONFIG_FILE} already exists");
    disk::create(path, |file| file.write_all(config::DEFAULTS.as_bytes()))
        .with_context(|| format!("cannot write {CONFIG_FILE}"))?;
    Ok(format!("Wrote {CONFIG_FILE}.\n"))
}

pub(super) fn cache(action: StoreAction, folder: Option<PathBuf>) -> anyhow::Result<String> {
    let folder = Workspace::current()?.cache_folder(folder);
    let name = process::plain(&folder).display();
    match action {
        StoreAction::Stats => {
            let cache::CacheStatistics { verdicts, files, bytes } = cache::statistics(&folder)
                .with_context(|| format!("cannot read the cache in {name}"))?;
            Ok(format!(
                "folder:   {name}\nsize:     {}\nverdicts: {verdicts}\nfiles:    {files}\n",
                HumanBytes(bytes)
            ))
        }
        StoreAction::Clear => {
            cache::clear(&folder).with_context(|| format!("cannot clear the cache in {name}"))?;
            Ok(format!("Cleared the cache in {name}.\n"))
        }
    }
}

pub(super) fn completions(shell: clap_complete::Shell, mut program: clap::Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "irmigrate", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
