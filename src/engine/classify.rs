//! Looks into the files whose names do not show whether they are tests.

use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::Ordering;

use super::cache::{Cache, Mark};
use super::scan::{Candidate, Scan, Skipped};
use super::select::Admission;
use super::{Engine, schedule, stat};
use crate::hosts::{HEAD, Search, Sighting};
use crate::pipeline::MAX_FILE_SIZE;
use std::path::PathBuf;

/// A file whose content decides.
pub(super) struct Doubt {
    pub file: Candidate,
    pub search: Search,
    pub admission: Admission,
    pub named: bool,
}

/// Why a test, or a file with IR in it, is not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Omission {
    /// The configuration lists other `endings`.
    Ending,
    /// It has no RUN line, and its ending is not listed.
    Stray,
    /// It is in a folder named `Output`.
    Output,
    /// The folder is another worktree or clone.
    Checkout,
}

/// What the run has seen and passes over, and should say so.
pub(crate) type PassedOver = (Omission, PathBuf);

/// Moves each of the scan's doubts to where it belongs.
pub(super) fn sift(engine: &Engine, scan: &mut Scan, cache: Option<&Cache>) -> io::Result<()> {
    let mark = |doubt: &Doubt| Mark::new(&doubt.file.name, &doubt.file.stat, doubt.search);
    let (mut sighted, mut unknown) = (Vec::new(), Vec::new());
    for doubt in std::mem::take(&mut scan.doubts) {
        match cache.and_then(|cache| cache.sighting(mark(&doubt))) {
            Some(Sighting::Nothing) if !doubt.named => {}
            Some(sighting) => sighted.push((doubt, Ok(sighting))),
            None => unknown.push(doubt),
        }
    }

    let settled_before = stat::settled_before();
    let mut results = Vec::with_capacity(unknown.len());
    if !unknown.is_empty() {
        let size = |doubt: &Doubt| doubt.file.stat.size;
        let deliver = |result| results.push(result);
        schedule::in_order(&unknown, engine.threads, engine.stop, size, look, deliver)?;
    }
    // After a stop, results are missing in between.
    scan.interrupted = results.len() < unknown.len() || engine.stop.load(Ordering::Relaxed);
    if scan.interrupted {
        scan.files.clear();
        return Ok(());
    }
    if let Some(cache) = cache {
        let settled =
            unknown.iter().zip(&results).filter(|it| it.0.file.stat.is_settled(settled_before));
        cache.learn_sightings(
            settled.filter_map(|(doubt, it)| Some((mark(doubt), *it.as_ref().ok()?))),
        );
    }

    for (Doubt { mut file, search, admission, named }, sighting) in
        sighted.into_iter().chain(unknown.into_iter().zip(results))
    {
        let omission = match (sighting, admission) {
            (Ok(Sighting::Nothing), _) => {
                let reason = NO_TEST;
                scan.skipped.extend(named.then_some(Skipped { name: file.name, reason, named }));
                continue;
            }
            (Ok(_), Admission::Omitted(omission)) => omission,
            (Ok(Sighting::Stray), Admission::Open) => Omission::Stray,
            (Ok(sighting), Admission::Open) => {
                file.is_test = sighting == Sighting::Test;
                scan.files.push(file);
                continue;
            }
            // Reading it again gives the error that a test would get.
            (Err(_), Admission::Open) if search.is_likely() || named => {
                scan.files.push(file);
                continue;
            }
            (Err(error), _) => {
                let name = file.name.display();
                let warning = format!("cannot read {name} to see whether it is a test: {error}");
                scan.warnings.extend((error.kind() != io::ErrorKind::NotFound).then_some(warning));
                continue;
            }
        };
        scan.passed_over.push((omission, file.name));
    }
    Ok(())
}

/// Why a named file is skipped if nothing else speaks against it.
pub(crate) const NO_TEST: &str = "it is no test";

fn look(doubt: &Doubt, buffer: &mut Vec<u8>) -> io::Result<Sighting> {
    let mut options = File::options();
    // The file may have become a pipe since the scan.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(&doubt.file.path)?;
    let size = doubt.file.stat.size;
    buffer.clear();
    buffer.reserve(HEAD);
    (&file).take(size.min(HEAD as u64)).read_to_end(buffer)?;
    if let Some(sighting) = doubt.search.glance(buffer) {
        return Ok(sighting);
    }
    // The start of a file that is too large to migrate is enough to report it.
    if size <= MAX_FILE_SIZE as u64 {
        let rest = size.saturating_sub(HEAD as u64);
        buffer.reserve(rest as usize);
        (&file).take(rest).read_to_end(buffer)?;
    }
    Ok(doubt.search.judge(buffer))
}
