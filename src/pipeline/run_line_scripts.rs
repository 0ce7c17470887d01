//! Reports the scripts in RUN lines, such as those of `sed`, that a migration makes wrong.
//!
//! A script that edits the test, or a tool's output, stays right if it makes no difference whether
//! it runs before or after the migration. That is tried with the test's own text. Where it cannot
//! be tried, the script is reported if it spells something that the migration changes.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileKind, FindingKind, Migration};
use crate::checks::SedScript;
use crate::document::Document;
use crate::syntax::{contains, is_name_byte};
use crate::testfile::{OutputKind, Reading, RunCommand};

pub(super) const SCRIPT_OUTDATED: FindingKind = FindingKind::review(
    "script-outdated",
    "A `sed`, `awk`, `perl` or `tr` in a RUN line looks for an old spelling, or writes one. The test may fail, or check less than it did.",
    "Make the same change in the script, and in the lines that it brings to life.",
)
.example("; RUN: opt -S %s | sed 's/i8\\*/BYTES/' | FileCheck %s\n; CHECK: @f(BYTES)\ndeclare void @f(i8*)\n");

/// Each try migrates the file once more. Past this many bytes, scripts are judged by their words.
const MOST_BYTES_TRIED: usize = 16 << 20;

/// Looks at each script of `document`, which `migration` has made of `original`.
pub(super) fn report(migration: &Migration, original: &[u8], document: &Document) {
    let migrated = MigratedFile { migration, original, document };
    let mut seen = FxHashSet::default();
    for (line, pipeline) in document.pipelines().iter().enumerate() {
        let names_test =
            |command: &RunCommand| command.words.iter().any(|word| word.value == b"%s");
        // Whether the pipeline still carries the test's own text, and no tool's output.
        let mut edits_test = pipeline.commands.first().is_some_and(names_test);
        for (stage, command) in pipeline.commands.iter().enumerate() {
            let is_script = matches!(command.name(), b"sed" | b"awk" | b"perl" | b"tr");
            edits_test &= is_script || command.is_filter();
            if !is_script || !(edits_test || feeds_checks_of_ir(document, line, stage)) {
                continue;
            }
            let sources = SedScript::sources(command);
            if (edits_test && sources.iter().all(|it| SedScript::fills_placeholder(it)))
                || !seen.insert((sources, edits_test))
            {
                continue;
            }
            let can_try = seen.len() * original.len() <= MOST_BYTES_TRIED
                && (edits_test || !document.regions().modules.is_empty());
            let script = if can_try { SedScript::parse(command) } else { None };
            let tried = script.and_then(|script| migrated.order_matters(&script, edits_test));
            let is_outdated = match tried {
                // A tool may print what the module does not hold.
                Some(matters) => matters || (!edits_test && migrated.spells_old_form(command)),
                None => migrated.spells_old_form(command) || migrated.names_edited_word(command),
            };
            if is_outdated {
                let name = command.name().as_bstr();
                let message = format!("this `{name}` no longer does to the IR what it did");
                document.report(&SCRIPT_OUTDATED, command.offset(), message);
            }
        }
    }
}

/// Whether the output of a command may reach checks that hold IR.
fn feeds_checks_of_ir(document: &Document, line: usize, stage: usize) -> bool {
    let commands = &document.pipelines()[line].commands;
    let ends_pipeline = stage + 1 == commands.len();
    // A `count` after a script is not among the streams.
    if commands.get(stage + 1).is_some_and(|next| next.name() == b"count") {
        let producer = commands[..stage].iter().rfind(|command| !command.is_filter());
        return producer.is_some_and(|it| it.output(document.settings()) != OutputKind::Other);
    }
    document.checks().streams.iter().any(|stream| {
        let reads_it = |checker: (usize, usize)| {
            // The last command of a pipeline writes a file, which any later line may check.
            checker > (line, stage) && (checker.0 == line || ends_pipeline)
        };
        stream.reading() != Reading::Foreign && stream.checker.is_some_and(reads_it)
    })
}

struct MigratedFile<'a> {
    migration: &'a Migration,
    original: &'a [u8],
    document: &'a Document<'a>,
}

impl MigratedFile<'_> {
    /// Whether running the script before the migration gives another text than running it after.
    /// None if the script cannot be run.
    fn order_matters(&self, script: &SedScript, edits_comments: bool) -> Option<bool> {
        let is_exempt = |line: &[u8]| {
            contains(line, "RUN:") || (!edits_comments && line.trim_ascii().starts_with(b";"))
        };
        let edited = script.run(self.original, is_exempt)?;
        let (kind, settings) = (self.document.kind(), self.document.settings());
        let script_first =
            self.migration.run_once(&edited, kind, settings).output.unwrap_or(edited);
        let script_last = script.run(self.document.text(), is_exempt)?;
        Some(!words(&script_first).eq(words(&script_last)))
    }

    /// Whether the migration would change a check that had the words and stars of the script.
    fn spells_old_form(&self, command: &RunCommand) -> bool {
        let script = script_text(command);
        let has_star = contains(&script, "*") || contains(&script, "bitcast");
        // A script may match a pointer's star without naming its type.
        let pointer = if has_star && self.document.revision() > 0 { " i8*" } else { "" };
        let header = "; RUN: opt -S %s | FileCheck %s\n; CHECK: ";
        let sample = [header.as_bytes(), &script, pointer.as_bytes(), b"\n"].concat();
        let outcome = self.migration.run(&sample, FileKind::Ir);
        outcome.output.is_some() || outcome.findings.iter().any(|it| it.code == "retired-spelling")
    }

    /// Whether the migration has added or removed a word that the script holds.
    fn names_edited_word(&self, command: &RunCommand) -> bool {
        let script = script_text(command);
        let is_telling = |word: &&[u8]| word.len() > 1 && word[0].is_ascii_lowercase();
        let mut gains: FxHashMap<_, isize> =
            words(&script).filter(is_telling).map(|word| (word, 0)).collect();
        for (text, step) in [(self.original, -1), (self.document.text(), 1)] {
            for word in words(text) {
                gains.entry(word).and_modify(|gain| *gain += step);
            }
        }
        gains.values().any(|&gain| gain != 0)
    }
}

/// The names in a script and the stars that stand for themselves, with blanks for all else.
fn script_text(command: &RunCommand) -> Vec<u8> {
    let arguments = command.arguments().skip(1).filter(|word| word.flag().is_none());
    let script = bstr::join(" ", arguments.map(|word| &word.value)).replace("[*]", r"\*");
    let script = script.replace(r"\.", ".");
    let has_regexes = command.name() != b"tr";
    let mut text = Vec::new();
    for (offset, &byte) in script.iter().enumerate() {
        match byte {
            b'\\' if script.get(offset + 1) == Some(&b'*') => {}
            b'*' if !has_regexes || script[..offset].ends_with(br"\") => text.push(byte),
            _ if is_name_byte(byte) => text.push(byte),
            _ => text.push(b' '),
        }
    }
    text
}

/// The names in a text, and each other byte but blanks.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let chunks = text.chunk_by(|&left, &right| is_name_byte(left) && is_name_byte(right));
    chunks.filter(|chunk| !chunk[0].is_ascii_whitespace())
}
