//! One HTML file that needs no network.
//!
//! The page holds the report as JSON and the diffs in compressed packs, and its scripts build only
//! what is on the screen. They set text and never markup, so nothing in a user's file can become an element.

mod diffs;
mod failures;
mod folding;
mod packs;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::Report;
pub(crate) use diffs::Diffs;
use failures::{PageEvidence, PageGroup};
use packs::{PackedRange, Packs};

const SCRIPT: &str = concat!(
    include_str!("data.js"),
    include_str!("filters.js"),
    include_str!("elements.js"),
    include_str!("decisions.js"),
    include_str!("diff.js"),
    include_str!("overview.js"),
    include_str!("file.js"),
    include_str!("page.js"),
);

#[derive(Serialize)]
struct PageData<'a> {
    /// Tells reports apart, so that each has its own marks and decisions.
    id: &'a str,
    /// Without the help of findings that have their code's, and without what `evidence` has.
    report: &'a Report,
    help: BTreeMap<String, String>,
    /// The flags that `accept` needs, if they are known.
    tools: &'a str,
    /// What the page says about diffs that it lacks.
    omission: String,
    /// For each of the report's files.
    diffs: Vec<Option<&'a PackedRange>>,
    excerpts: BTreeMap<&'a str, PackedRange>,
    groups: Vec<PageGroup<'a>>,
    /// By the index of the file.
    evidence: BTreeMap<usize, PageEvidence>,
}

pub(super) fn write(report: &Report, diffs: &Diffs, out: &mut dyn Write) -> io::Result<()> {
    let omission = match report.summary.changed.saturating_sub(diffs.places.len()) {
        0 => String::new(),
        _ if diffs.places.is_empty() => "This page shows findings only. For diffs, give `irmigrate report` the run's --patch-dir.".to_owned(),
        missing if diffs.size > diffs::MOST_BYTES => format!(
            "Beyond {} MiB of diffs, this page holds only those of files that need review. It leaves out {}; --patch-dir saves all.",
            diffs::MOST_BYTES >> 20,
            super::count(missing, "diff"),
        ),
        missing => format!("This page lacks the diff of {}.", super::count(missing, "changed file")),
    };
    let mut around_findings = Packs::default();
    let excerpts = report.files.iter().filter_map(|file| {
        let excerpts = diffs.excerpts(report, file, report.origin.root.as_ref()?);
        (!excerpts.is_empty()).then(|| (file.path.as_str(), around_findings.add(&excerpts)))
    });
    let excerpts = excerpts.collect();

    let (mut lean, mut help) = (report.clone(), BTreeMap::new());
    for finding in lean.files.iter_mut().flat_map(|file| &mut file.findings) {
        if *help.entry(finding.code.clone()).or_insert_with(|| finding.help.clone()) == finding.help
        {
            finding.finding.help.clear();
        }
    }
    let mut id = diffs.content.clone();
    serde_json::to_writer(&mut id, &(&lean.migration, &lean.files))?;
    let (groups, mut of_tests) = (report.test_groups(), Packs::default());
    let evidence = lean.files.iter_mut().enumerate().filter_map(|(index, file)| {
        Some((index, PageEvidence::take(file.test.as_mut()?, &mut of_tests)?))
    });
    let evidence = evidence.collect();
    let data = PageData {
        id: &id.finalize().to_hex()[..32],
        report: &lean,
        help,
        tools: &report.origin.tools,
        omission,
        diffs: report.files.iter().map(|file| diffs.places.get(&file.path)).collect(),
        excerpts,
        groups: groups.iter().map(|group| PageGroup::new(group, report)).collect(),
        evidence,
    };

    let page = include_str!("page.html")
        .replace("/* style */", include_str!("style.css"))
        .replace("/* script */", SCRIPT);
    let (before, rest) =
        page.split_once("/* data */").expect("the template has a place for the data");
    let (between, after) = rest.split_once("<!-- packs -->").expect("and one for the packs");
    out.write_all(before.as_bytes())?;
    serde_json::to_writer(InScript(out), &data)?;
    out.write_all(between.as_bytes())?;
    diffs.with_packs(|packs| write_packs("diffs", packs, out))?;
    write_packs("excerpts", around_findings.finish(), out)?;
    write_packs("evidence", of_tests.finish(), out)?;
    out.write_all(after.as_bytes())
}

fn write_packs(name: &str, packs: &[String], out: &mut dyn Write) -> io::Result<()> {
    packs.iter().enumerate().try_for_each(|(index, pack)| {
        writeln!(out, r#"<script id="{name}-{index}" type="text/plain">{pack}</script>"#)
    })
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
