//! One HTML file that needs no network.
//!
//! The page holds the report as JSON, and its script builds only what is on the screen. The script
//! sets text and never markup, so nothing in a user's file can become an element.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};

use bstr::ByteSlice;
use serde::Serialize;

use super::Report;

const MEBIBYTE: usize = 1 << 20;
/// How much of all diffs a page holds.
const ALL_DIFFS: usize = 32 * MEBIBYTE;
/// A longer diff is cut, so that a few generated files cannot crowd out the rest.
const ONE_DIFF: usize = MEBIBYTE / 8;

/// The diffs that fit into a page: those of files that need review, and then the shortest.
#[derive(Debug, Default)]
pub(crate) struct Diffs {
    /// The top of the heap is the first to go.
    kept: BinaryHeap<(Reverse<bool>, usize, String, Diff)>,
    size: usize,
    /// Whether there were any to choose from.
    offered: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Diff {
    hunks: String,
    cut: bool,
}

impl Diffs {
    /// Offers a file's patch. Offers come in the order of their paths.
    pub(crate) fn offer(&mut self, path: &str, needs_review: bool, patch: &[u8]) {
        self.offered = true;
        let mut hunks = patch.find("\n@@ ").map_or(&[][..], |at| &patch[at + 1..]);
        let cut = hunks.len() > ONE_DIFF;
        if cut {
            hunks = &hunks[..hunks[..ONE_DIFF].rfind_byte(b'\n').map_or(0, |at| at + 1)];
        }
        let diff = Diff { hunks: hunks.to_str_lossy().into_owned(), cut };
        self.size += hunks.len();
        self.kept.push((Reverse(needs_review), hunks.len(), path.to_owned(), diff));
        while self.size > ALL_DIFFS
            && let Some((_, size, ..)) = self.kept.pop()
        {
            self.size -= size;
        }
    }
}

#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    /// What the page says about diffs that it lacks.
    omission: String,
    diffs: BTreeMap<&'a str, &'a Diff>,
}

pub(super) fn write(report: &Report, diffs: &Diffs, out: &mut dyn Write) -> io::Result<()> {
    let kept: BTreeMap<_, _> =
        diffs.kept.iter().map(|(.., path, diff)| (path.as_str(), diff)).collect();
    let omission = match report.summary.changed.saturating_sub(kept.len()) {
        0 => String::new(),
        _ if !diffs.offered => "This page shows findings only. For diffs, give `irmigrate report` the run's --patch-dir.".to_owned(),
        missing => format!(
            "This page holds at most {} MiB of diffs, those of files that need review and then the shortest. It leaves out {}; --patch-dir saves all.",
            ALL_DIFFS / MEBIBYTE,
            super::count(missing, "diff"),
        ),
    };
    let page = include_str!("page.html")
        .replace("/* style */", include_str!("style.css"))
        .replace("/* script */", concat!(include_str!("diff.js"), include_str!("page.js")));
    let (before, after) =
        page.split_once("/* data */").expect("the template has a place for the data");
    out.write_all(before.as_bytes())?;
    serde_json::to_writer(InScript(out), &Data { report, omission, diffs: kept })?;
    out.write_all(after.as_bytes())
}

/// Escapes each `<` of JSON, the one character with which it could leave its script element.
struct InScript<'a>(&'a mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        for (index, part) in json.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(b"\\u003c")?;
            }
            self.0.write_all(part)?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
