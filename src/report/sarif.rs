//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{FileReport, Report, baseline, count};
use crate::engine::FileStatus;
use crate::pipeline::Severity;

/// GitHub shows no more than this, and refuses a log with five times as many.
const MOST_RESULTS: usize = 5_000;
const UNSAFE_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A rule's id, its description, and what to do about it.
type ReportingDescriptor<'a> = (&'a str, &'a str, &'a str);
const FILE_ERROR: ReportingDescriptor = (
    "file-error",
    "The file could not be read or written.",
    "Remove the obstacle that the message names, and run again.",
);
const UNMIGRATED: ReportingDescriptor = (
    "unmigrated-file",
    "The migration would change the file.",
    "Run `irmigrate apply` on the file, with the flags of this run.",
);

/// In the order in which results are kept when there are too many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SarifResultKind {
    Error,
    Review,
    Unmigrated,
    Note,
}

struct Item<'a> {
    kind: SarifResultKind,
    known: bool,
    file: &'a FileReport,
    rule: ReportingDescriptor<'a>,
    message: String,
    /// Line and column.
    place: (usize, usize),
    /// The line's text, and how many equal findings come before it in the file.
    identity: (String, usize),
}

pub(super) fn log(report: &Report) -> Value {
    let mut items: Vec<Item> =
        report.files.iter().flat_map(|file| items_of(report, file)).collect();
    items.sort_by_key(|item| (item.known, item.kind));
    let mut notifications = Vec::new();
    if items.len() > MOST_RESULTS {
        let left_out = count(items.len() - MOST_RESULTS, "result");
        let text = format!("{left_out} left out, the least urgent first. The JSON report has all.");
        notifications.push(json!({"level": "warning", "message": {"text": text}}));
        items.truncate(MOST_RESULTS);
    }
    let rules: BTreeMap<&str, ReportingDescriptor> =
        items.iter().map(|item| (item.rule.0, item.rule)).collect();
    // A report of an older irmigrate shows a baseline only by what it knows.
    let has_baseline = report.has_baseline || items.iter().any(|item| item.known);
    let rules = rules.into_values().map(|(id, text, help)| {
        let text = if text.is_empty() { id } else { text };
        let help = escape(format!("{text} {help}").trim_end());
        let text = json!({"text": escape(text)});
        json!({"id": id, "shortDescription": text, "fullDescription": text, "help": {"text": help}})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "irmigrate",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": report.summary.errors == 0 && !report.interrupted,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": items.iter().map(|item| result(report, item, has_baseline)).collect::<Value>(),
        }],
    })
}

fn items_of<'a>(report: &'a Report, file: &'a FileReport) -> Vec<Item<'a>> {
    let item = |kind, rule, message| Item {
        kind,
        known: file.known,
        file,
        rule,
        message,
        place: (1, 1),
        identity: (String::new(), 0),
    };
    let mut items = Vec::new();
    if let Some(error) = &file.error {
        items.push(item(SarifResultKind::Error, FILE_ERROR, error.clone()));
    }
    if file.status == FileStatus::Changed && !report.command.writes() {
        let message = format!(
            "The migration {} would change this file. Run `irmigrate apply` on it.",
            report.migration
        );
        items.push(item(SarifResultKind::Unmigrated, UNMIGRATED, message));
    }
    let mut seen = HashMap::<_, usize>::new();
    for finding in &file.findings {
        let kind = if finding.severity == Severity::Review {
            SarifResultKind::Review
        } else {
            SarifResultKind::Note
        };
        let summary = report.causes.get(&finding.code).map_or("", String::as_str);
        let rule = (finding.code.as_str(), summary, finding.help.as_str());
        let identity = baseline::identity(finding);
        let number = *seen.entry(identity.clone()).and_modify(|number| *number += 1).or_default();
        // After `apply` the old column means nothing.
        let bytes = if report.command.writes() { 0 } else { finding.column.saturating_sub(1) };
        let column = finding.text[..finding.text.floor_char_boundary(bytes)].chars().count() + 1;
        items.push(Item {
            known: finding.known,
            place: (super::terminal::line_on_disk(report, finding).max(1), column),
            identity: (identity.1, number),
            ..item(kind, rule, format!("{}\n{}", finding.message, finding.help))
        });
    }
    items
}

fn result(report: &Report, item: &Item, has_baseline: bool) -> Value {
    let path = match report.root.as_str() {
        "" => item.file.path.clone(),
        root => format!("{root}/{}", item.file.path),
    };
    let identity = json!([path, item.rule.0, item.identity]).to_string();
    let mut result = json!({
        "ruleId": item.rule.0,
        "level": match item.kind {
            SarifResultKind::Error => "error",
            SarifResultKind::Review | SarifResultKind::Unmigrated => "warning",
            SarifResultKind::Note => "note",
        },
        "message": {"text": escape(item.message.trim_end())},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&path, UNSAFE_IN_PATH).to_string(), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": item.place.0, "startColumn": item.place.1},
        }}],
        "partialFingerprints": {"irmigrate/v1": blake3::hash(identity.as_bytes()).to_hex()[..32]},
    });
    if has_baseline {
        result["baselineState"] = if item.known { "unchanged" } else { "new" }.into();
    }
    result
}

/// In SARIF's messages, braces make a placeholder and `[text](target)` makes a link.
fn escape(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")
}
