//! One HTML file that needs no network.
//!
//! The page holds the report as JSON and the diffs in compressed packs, and its scripts build only
//! what is on the screen. They set text and never markup, so nothing in a user's file can become an element.

mod diffs;
mod folding;
mod packs;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::Report;
pub(crate) use diffs::Diffs;
use packs::{Packs, Place};

const SCRIPT: &str = concat!(
    include_str!("data.js"),
    include_str!("filters.js"),
    include_str!("elements.js"),
    include_str!("diff.js"),
    include_str!("overview.js"),
    include_str!("file.js"),
    include_str!("page.js"),
);

#[derive(Serialize)]
struct Data<'a> {
    /// Tells reports apart, so that each has its own files marked as reviewed.
    id: &'a str,
    /// Without the help of findings that have their code's.
    report: &'a Report,
    help: BTreeMap<String, String>,
    /// The flags that `accept` needs, if they are known.
    tools: &'a str,
    /// What the page says about diffs that it lacks.
    omission: String,
    /// For each of the report's files.
    diffs: Vec<Option<&'a Place>>,
    excerpts: BTreeMap<&'a str, Place>,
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
    id.update(&serde_json::to_vec(&(&lean.migration, &lean.files))?);
    let data = Data {
        id: &id.finalize().to_hex()[..32],
        report: &lean,
        help,
        tools: &report.origin.tools,
        omission,
        diffs: report.files.iter().map(|file| diffs.places.get(&file.path)).collect(),
        excerpts,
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
