//! A report that fits into a pull request comment or a job summary.

use std::io::{self, Write};

use super::model::FindingGroup;
use super::terminal::{line_on_disk, printable};
use super::{GroupKind, Report, TestGroup, behaviour_lines, count};
use crate::suite::Verdict;

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ITEMS: usize = 10;
const MOST_GROUPS: usize = 20;
const MOST_LINES_OF_A_COUNTEREXAMPLE: usize = 12;
const MOST_CHARACTERS: usize = 300;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut page =
        format!("## irmigrate: {}\n\n**{}**\n", code(&report.migration), report.headline());
    if !report.shards.is_empty() {
        page += &format!("\nThis covers only shard {}.\n", code(&report.shards.join(", ")));
    }
    if report.proves_nothing {
        page += "\nNo test passes, before or after, so this run proves nothing.\n";
    }
    let groups = report.test_groups();
    let kinds = groups.chunk_by(|left, right| left.kind == right.kind);
    let mut sections = Vec::from_iter(kinds.map(|groups| failing_tests(report, groups)));
    let errors = report.files.iter().filter_map(|file| Some((&file.path, file.error.as_ref()?)));
    sections.push(section(
        "Errors",
        "",
        errors.map(|(path, error)| format!("{}: {}", code(path), prose(error))),
    ));
    for FindingGroup { code: name, summary, files } in report.open_findings() {
        let introduction =
            format!("{} **What to do:** {}\n\n", prose(summary), prose(&files[0].1.help));
        let items = files.iter().map(|(file, finding)| {
            let place = format!("{}:{}", file.path, line_on_disk(report, finding));
            format!("{}: {}", code(&place), prose(&finding.message))
        });
        sections.push(section(&format!("Review {}", code(name)), &introduction, items));
    }
    let not_run = report.files.iter().filter_map(|file| {
        let test = file.test.as_ref().filter(|test| test.verdict == Verdict::NotRun)?;
        Some(format!(
            "{}: {}",
            code(&file.path),
            prose(test.reason.as_deref().unwrap_or("not run"))
        ))
    });
    sections.push(section("Not run", "", not_run));
    let changed = report.files.iter().filter(|file| file.is_new_change());
    let title = if report.command.writes() { "Changed" } else { "Would change" };
    sections.push(section(title, "", changed.map(|file| code(&file.path))));

    let mut left_out = 0;
    for section in sections.into_iter().flatten() {
        if page.len() + section.len() <= MOST_BYTES { page += &section } else { left_out += 1 }
    }
    let findings = report.files.iter().flat_map(|file| &file.findings);
    let quiet = findings.filter(|finding| !finding.is_open()).count();
    let mut omissions = vec!["diffs".to_owned()];
    omissions.extend((quiet > 0).then(|| {
        format!("{} that need no review or are in the baseline", count(quiet, "finding"))
    }));
    omissions.extend((left_out > 0).then(|| count(left_out, "more section")));
    writeln!(out, "{page}\nLeft out here: {}. The HTML report has them.", omissions.join("; "))
}

/// The groups of one kind.
fn failing_tests(report: &Report, groups: &[TestGroup]) -> Option<String> {
    let (first, kind) = (groups.first()?, groups.first()?.kind);
    let test = |&index: &usize| {
        let file = &report.files[index];
        match file.remark(kind) {
            remark if remark.is_empty() => code(&file.path),
            remark => format!("{} ({})", code(&file.path), prose(&remark)),
        }
    };
    let mut text = if kind.is_single() {
        let with_evidence = |index: &usize| {
            let diagnosis = report.files[*index].diagnosis().filter(|_| kind == GroupKind::Differs);
            let lines = diagnosis.into_iter().flat_map(behaviour_lines).skip(1);
            let lines = lines
                .take(MOST_LINES_OF_A_COUNTEREXAMPLE)
                .map(|it| format!("\n  - {}", code(it.trim())));
            test(index) + &String::from_iter(lines)
        };
        section(
            kind.heading(),
            &format!("{}\n\n", first.meaning),
            first.files.iter().map(with_evidence),
        )?
    } else {
        let mut text = format!("\n### {} ({})\n\n", kind.heading(), groups.len());
        for group in groups.iter().take(MOST_GROUPS) {
            let (name, figures) = (&group.name, group.figures());
            if kind == GroupKind::Cause {
                text += &format!("- **{}** ({figures}): {}\n", code(name), prose(&group.meaning));
                for (file, example) in group.examples(report) {
                    let [path, old, new] =
                        [&file.path, &example.old, &example.new].map(|it| code(it));
                    text += &format!("  - In {path}, {old} is now {new}\n");
                }
                continue;
            }
            text += &format!("- {} ({figures})\n", prose(name));
            text.extend(
                group.files.iter().take(MOST_ITEMS).map(|it| format!("  - {}\n", test(it))),
            );
            if let more @ 1.. = group.files.len().saturating_sub(MOST_ITEMS) {
                text += &format!("  - and {more} more, left out here\n");
            }
        }
        if let more @ 1.. = groups.len().saturating_sub(MOST_GROUPS) {
            text += &format!("- and {more} more, left out here\n");
        }
        text
    };
    if let flags @ [_, ..] = &first.accept_flags()[..] {
        let command = format!("irmigrate accept {} {}", flags.join(" "), report.origin.tools);
        let what = if kind.is_single() { "them" } else { "the first" };
        text += &format!("\nTo accept {what}: {}\n", code(command.trim_end()));
    }
    Some(text)
}

/// A heading and the first of its files, or nothing if there are none.
fn section(
    title: &str,
    introduction: &str,
    mut items: impl Iterator<Item = String>,
) -> Option<String> {
    let shown: Vec<String> =
        items.by_ref().take(MOST_ITEMS).map(|item| format!("- {item}\n")).collect();
    let more = items.count();
    let mut text = format!(
        "\n### {title} ({})\n\n{introduction}{}",
        count(shown.len() + more, "file"),
        shown.concat()
    );
    if more > 0 {
        text += &format!("- and {more} more, left out here\n");
    }
    (!shown.is_empty()).then_some(text)
}

/// A code span that nothing in `text` can end.
fn code(text: &str) -> String {
    let text = printable(text);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

/// A message whose backticks become code spans, and in which nothing else becomes markup or, as
/// the name of an IR global would, a mention.
fn prose(text: &str) -> String {
    let short = &text[..text.floor_char_boundary(MOST_CHARACTERS)];
    let mut safe = String::new();
    for (index, part) in printable(short).split('`').enumerate() {
        if index % 2 == 1 && !part.is_empty() {
            // Two spans that touch would run together.
            if safe.ends_with('`') {
                safe.push(' ');
            }
            safe += &code(part);
            continue;
        }
        for character in part.chars() {
            match character {
                '@' | '#' => safe.extend([character, '\u{200b}']),
                '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => {
                    safe.extend(['\\', character])
                }
                _ => safe.push(character),
            }
        }
    }
    safe + if short.len() < text.len() { "…" } else { "" }
}
