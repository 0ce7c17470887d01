//! Reads the files whose names do not show whether they are tests, or asks the cache about them.

use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::Ordering;

use super::cache::{Cache, ClassKey};
use super::scan::{ScanResult, SelectedFile, SkippedFile};
use super::select::Eligibility;
use super::{Engine, schedule, stat};
use crate::hosts::{FileClass, FileClassifier, HEAD};
use crate::pipeline::MAX_FILE_SIZE;
use std::path::PathBuf;

/// A file that is taken only if its content shows it to be a test, or to embed IR.
pub(super) struct UnclassifiedFile {
    pub file: SelectedFile,
    pub search: FileClassifier,
    pub eligibility: Eligibility,
    pub named: bool,
}

/// Why a test, or a file with IR in it, is not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OmissionReason {
    /// The configuration lists other `endings`.
    Ending,
    /// It has no RUN line, and its ending is not listed.
    Stray,
    /// It is in a folder named `Output`.
    Output,
    /// The folder is another worktree or clone.
    Checkout,
}

/// A file or folder that is left out, and that the user should be told about.
pub(crate) type PassedOver = (OmissionReason, PathBuf);

/// Classifies the scan's unclassified files, and moves each to the list where it belongs.
pub(super) fn classify_all(
    engine: &Engine,
    scan: &mut ScanResult,
    cache: Option<&Cache>,
) -> io::Result<()> {
    let class_key = |unclassified: &UnclassifiedFile| {
        ClassKey::new(&unclassified.file.name, &unclassified.file.stat, unclassified.search)
    };
    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for unclassified in std::mem::take(&mut scan.unclassified) {
        match cache.and_then(|cache| cache.class(class_key(&unclassified))) {
            Some(FileClass::Nothing) if !unclassified.named => {}
            Some(class) => known.push((unclassified, Ok(class))),
            None => unknown.push(unclassified),
        }
    }

    let settled_before = stat::settled_before();
    let mut results = Vec::with_capacity(unknown.len());
    if !unknown.is_empty() {
        let size = |unclassified: &UnclassifiedFile| unclassified.file.stat.size;
        let deliver = |result| results.push(result);
        schedule::in_order(&unknown, engine.threads, engine.stop, size, classify_file, deliver)?;
    }
    // After a stop the results have gaps, so they cannot be paired with their files.
    scan.interrupted = results.len() < unknown.len() || engine.stop.load(Ordering::Relaxed);
    if scan.interrupted {
        scan.files.clear();
        return Ok(());
    }
    if let Some(cache) = cache {
        let settled =
            unknown.iter().zip(&results).filter(|it| it.0.file.stat.is_settled(settled_before));
        cache.remember_classes(
            settled.filter_map(|(unclassified, it)| {
                Some((class_key(unclassified), *it.as_ref().ok()?))
            }),
        );
    }

    for (UnclassifiedFile { mut file, search, eligibility, named }, class) in
        known.into_iter().chain(unknown.into_iter().zip(results))
    {
        let omission = match (class, eligibility) {
            (Ok(FileClass::Nothing), _) => {
                let reason = NO_TEST;
                scan.skipped.extend(named.then_some(SkippedFile {
                    name: file.name,
                    reason,
                    named,
                }));
                continue;
            }
            (Ok(_), Eligibility::Omitted(omission)) => omission,
            (Ok(FileClass::Stray), Eligibility::Open) => OmissionReason::Stray,
            (Ok(class), Eligibility::Open) => {
                file.is_test = class == FileClass::Test;
                scan.files.push(file);
                continue;
            }
            // It is taken, so that the run reports the error as it does for any test.
            (Err(_), Eligibility::Open) if search.is_likely() || named => {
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

/// Reads no more of a file than is needed to classify it.
fn classify_file(unclassified: &UnclassifiedFile, buffer: &mut Vec<u8>) -> io::Result<FileClass> {
    let mut options = File::options();
    // The file may have become a pipe since the scan.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(&unclassified.file.path)?;
    let size = unclassified.file.stat.size;
    buffer.clear();
    buffer.reserve(HEAD);
    (&file).take(size.min(HEAD as u64)).read_to_end(buffer)?;
    if let Some(class) = unclassified.search.classify_start(buffer) {
        return Ok(class);
    }
    // The start of a file that is too large to migrate is enough to report it.
    if size <= MAX_FILE_SIZE as u64 {
        let rest = size.saturating_sub(HEAD as u64);
        buffer.reserve(rest as usize);
        (&file).take(rest).read_to_end(buffer)?;
    }
    Ok(unclassified.search.classify(buffer))
}
