//! A report that fits into a pull request comment or a job summary.

use std::io::{self, Write};

use super::model::{Cause, FindingGroup};
use super::terminal::{line_on_disk, printable};
use super::{FileReport, Report, count};
use crate::suite::Verdict;

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ITEMS: usize = 10;
const MOST_CAUSES: usize = 20;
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
    let mut sections = vec![causes(report)];
    let errors = report.files.iter().filter_map(|file| Some((&file.path, file.error.as_ref()?)));
    sections.push(section(
        "Errors",
        "",
        errors.map(|(path, error)| format!("{}: {}", code(path), prose(error))),
    ));
    for (error, files) in report.program_errors() {
        sections.push(section(&prose(error), "", files.iter().map(|file| code(&file.path))));
    }
    for (group, files) in report.differences() {
        let title = format!("No cause explains it, and the output {}", prose(group));
        sections.push(section(&title, "", files.iter().map(|file| code(&file.path))));
    }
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

/// The causes of the failing tests, those first that would turn the most green.
fn causes(report: &Report) -> Option<String> {
    let causes = report.test_causes();
    let tools =
        Some(report.origin.tools.as_str()).filter(|it| !it.is_empty()).unwrap_or("--lit lit");
    let accept = format!("irmigrate accept --cause {} {tools}", causes.first()?.name);
    let mut text = format!("\n### Causes of failing tests ({})\n\n", causes.len());
    for Cause { name, meaning, files, mends, .. } in causes.iter().take(MOST_CAUSES) {
        let tests = count(files.len(), "test");
        text += &format!("- **{}** ({tests}, mends {mends}): {}\n", code(name), prose(meaning));
        let example = |file: &FileReport| {
            let example = file.test.as_ref()?.diagnosis.as_ref()?.examples.get(*name)?;
            let [path, old, new] = [&file.path, &example.old, &example.new].map(|it| code(it));
            Some(format!("  - In {path}, {old} is now {new}\n"))
        };
        text.extend(files.iter().find_map(|file| example(file)));
    }
    if causes.len() > MOST_CAUSES {
        text += &format!("- and {} more, left out here\n", causes.len() - MOST_CAUSES);
    }
    Some(text + &format!("\nTo accept the first: {}\n", code(&accept)))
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
