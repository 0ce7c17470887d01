//! Names and parameters inside `-passes=` that a release changed.

use super::flags::{CommandFlag, flags_of};
use super::shared_words::agreed;
use super::summary::RunLineSummary;
use super::{PASS_REMOVED, quoted};
use crate::document::Document;
use crate::passes::release::{self, RELEASE, ReleaseChange, shown};
use crate::passes::upgrade::derived::{MACHINE_PASSES, PASSES};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains};
use crate::testfile::{RunCommand, ShellWord, remove_words};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "pass-names",
    "Renames the passes in `-passes=`, `-run-pass=` and the other flags that name some, and turns options into their parameters, by the rows of a recipe.",
    run,
)
.example("$ --to 22\n; RUN: opt -passes='function(lowerswitch)' -S %s\n")
.options(&[
    RELEASE,
    PassOption::new("changed", "{}", "Each old name and the new one."),
    PassOption::new("removed", "{}", "Each name that is reported, and what to do about it."),
    PassOption::new(
        "parameters",
        "{}",
        "Each flag and the `pass<parameter>` that replaces it, where `*` stands for the flag's value.",
    ),
    PassOption::new(
        "old-defaults",
        "{}",
        "Each pass and the parameter that makes it behave as before. It is added only if the test is known to be older.",
    ),
])
.findings(&[PASS_REMOVED, release::NO_COMMON_SPELLING]);

/// How a flag names passes.
#[derive(Clone, Copy, PartialEq)]
enum PassNaming {
    /// With their parameters and nesting.
    Pipeline,
    /// As `llc` knows them.
    Machine,
    /// By name alone, and an unknown one is ignored.
    Filter,
}

fn naming(flag: &CommandFlag) -> Option<PassNaming> {
    Some(match flag.name {
        b"lto-newpm-passes" | b"lto-aa-pipeline" | b"opt-pipeline" | b"ir-passes" => {
            PassNaming::Pipeline
        }
        _ if !flag.is_llvms() => return None,
        b"passes" | b"p" | b"aa-pipeline" => PassNaming::Pipeline,
        name if name.starts_with(b"passes-ep-") => PassNaming::Pipeline,
        b"run-pass" | b"start-before" | b"start-after" | b"stop-before" | b"stop-after" => {
            PassNaming::Machine
        }
        b"print-before" | b"print-after" | b"filter-passes" | b"opt-disable" => PassNaming::Filter,
        _ => return None,
    })
}

pub(super) fn takes_passes(flag: &CommandFlag) -> bool {
    naming(flag).is_some()
}

/// The passes and flags that the rows are about.
fn row_names(options: &Options) -> Vec<String> {
    let rows = ["changed", "removed", "parameters", "old-defaults"]
        .into_iter()
        .flat_map(|it| options.table(it));
    rows.map(|(name, _)| name.to_owned()).collect()
}

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), release::of(options));
    let summary = document.fact(RunLineSummary::of);
    if !summary.has_derived_row(release)
        && !options.prepared(row_names).iter().any(|it| summary.may_name(document, it))
    {
        return;
    }
    let mut plans = Vec::new();
    for command in document.commands().filter(|_| document.edits_checks()) {
        let (mut edits, mut absorbed) = (Edits::new(), Vec::new());
        for flag in flags_of(document, command) {
            let Some(naming) = naming(&flag) else { continue };
            let next = || command.words.get(command.position(flag.word) + 1);
            let own = flag.value.map(|value| (flag.word, value));
            let Some((word, value)) = own.or_else(|| next().map(|it| (it, &it.value[..]))) else {
                continue;
            };
            let Ok(old) = str::from_utf8(value) else { continue };
            let mut new = old.to_owned();
            for (name, renamed) in options.table("changed") {
                for place in places(&new, name).into_iter().rev() {
                    new.replace_range(place, renamed);
                }
            }
            report_removed(document, options, naming, word, &new);
            if naming == PassNaming::Pipeline {
                absorbed.extend(absorb_flags(command, options, &mut new));
                let defaults = options.table("old-defaults");
                for (name, parameter) in defaults.filter(|_| release::predates(document, release)) {
                    add_parameter(&mut new, name, parameter);
                }
            }
            if new != old && respell(text, word, old, &new, &mut edits).is_none() {
                let message = format!(
                    "since LLVM {release}, this must be `{new}`, but it is pieced together"
                );
                document.report(&PASS_REMOVED, word.span.start, message);
                absorbed.clear();
            }
        }
        remove_words(text, absorbed, &mut edits);
        plans.push((command, edits));
    }
    let edits = agreed(document, plans, |command| {
        let message = format!(
            "LLVM {release} needs another pipeline here, but other commands share this one"
        );
        document.report(&PASS_REMOVED, command.end(), message);
    });
    ReleaseChange::rejected(release).commit(document, edits);
}

fn report_removed(
    document: &Document,
    options: &Options,
    naming: PassNaming,
    word: &ShellWord,
    pipeline: &str,
) {
    let release = release::of(options);
    let table = if naming == PassNaming::Machine { &MACHINE_PASSES } else { &PASSES };
    let items = pipeline.split([',', '(', ')']).filter(|_| naming != PassNaming::Filter);
    let names = items.flat_map(|item| item.split(['<', '>']).chain([item]));
    let derived = names
        .filter_map(|name| table.row(release, name.as_bytes()))
        .map(|row| (row.fields[0], "", row.fields[1]));
    let mut rows = options.table("removed").map(|(name, advice)| (name, advice, "")).chain(derived);
    if let Some((name, advice, like)) = rows.find(|(name, ..)| !places(pipeline, name).is_empty()) {
        let hint = match (advice, like) {
            ("", "") => String::new(),
            ("", like) => format!("; `{like}` is new"),
            (advice, _) => format!(": {advice}"),
        };
        let message = format!("since LLVM {release}, there is no `{name}`{hint}");
        document.report(&PASS_REMOVED, word.span.start, message);
    }
}

/// Writes `new` for `old`, with which the value of `word` ends.
fn respell(text: &[u8], word: &ShellWord, old: &str, new: &str, edits: &mut Edits) -> Option<()> {
    if word.span.is_empty() {
        return respell_pieces(word, old, new, edits);
    }
    let written = shown(&text[word.span]);
    let before = shown(&word.value[..word.value.len() - old.len()]);
    let is_quoted = written.contains(['"', '\'']) && written.contains(old);
    let whole = if is_quoted {
        replace_last(&written, old, new)
    } else {
        format!("{before}{}", quoted(new))
    };
    edits.replace(word.span, whole);
    Some(())
}

/// In a word that goes on over lines or through a `DEFINE:`, each name is replaced where it stands.
fn respell_pieces(word: &ShellWord, old: &str, new: &str, edits: &mut Edits) -> Option<()> {
    let names = |pipeline| str::split(pipeline, [',', '(', ')']);
    if names(old).count() != names(new).count() {
        return None;
    }
    let (mut start, mut own) = (word.value.len() - old.len(), Edits::new());
    for (old, new) in names(old).zip(names(new)) {
        if old != new {
            // Whether this place is in quotes is not known.
            if quoted(new) != new {
                return None;
            }
            own.replace(word.place_of(start..start + old.len())?, new);
        }
        start += old.len() + 1;
    }
    edits.append(own);
    Some(())
}

fn replace_last(text: &str, old: &str, new: &str) -> String {
    text.rsplit_once(old).map_or(text.to_owned(), |(before, after)| [before, new, after].concat())
}

/// Where `name` stands as a whole pass, or as what `require<...>` names.
fn places(pipeline: &str, name: &str) -> Vec<Range<usize>> {
    let is_whole = |place: &Range<usize>| {
        let (before, after) = (&pipeline[..place.start], &pipeline[place.end..]);
        let starts = before.is_empty()
            || before.ends_with([',', '('])
            || before.ends_with("require<")
            || before.ends_with("invalidate<");
        starts && (after.is_empty() || after.starts_with([',', ')', '<', '>']))
    };
    // Setting up a search takes longer than this test.
    if !contains(pipeline.as_bytes(), name) {
        return Vec::new();
    }
    pipeline
        .match_indices(name)
        .map(|(start, _)| start..start + name.len())
        .filter(is_whole)
        .collect()
}

/// Returns the flags that became parameters.
fn absorb_flags<'a>(
    command: &'a RunCommand,
    options: &Options,
    pipeline: &mut String,
) -> Vec<&'a ShellWord> {
    let mut absorbs = |word: &ShellWord| {
        let (name, value) = word.flag().filter(|_| !word.span.is_empty())?;
        let (_, row) = options
            .table("parameters")
            .find(|(flag, _)| flag.trim_start_matches('-').as_bytes() == name)?;
        let (pass, parameter) = row.strip_suffix('>')?.split_once('<')?;
        let parameter = match value {
            Some(value) if parameter.contains('*') => parameter.replace('*', &shown(value)),
            None if parameter.contains('*') => return None,
            Some(b"0" | b"false") => format!("no-{parameter}"),
            _ => parameter.to_owned(),
        };
        add_parameter(pipeline, pass, &parameter).then_some(())
    };
    command.words.iter().filter(|word| absorbs(word).is_some()).collect()
}

/// Gives the parameter to each use of `pass` that does not settle it. Returns whether there is a use.
fn add_parameter(pipeline: &mut String, pass: &str, parameter: &str) -> bool {
    let subject =
        |parameter: &str| parameter.trim_start_matches("no-").split('=').next().map(str::to_owned);
    let uses = places(pipeline, pass);
    for place in uses.iter().rev() {
        match pipeline[place.end..].strip_prefix('<').and_then(|rest| rest.split('>').next()) {
            Some(own) if own.split(';').any(|own| subject(own) == subject(parameter)) => {}
            Some(_) => pipeline.insert_str(place.end + 1, &format!("{parameter};")),
            None => pipeline.insert_str(place.end, &format!("<{parameter}>")),
        }
    }
    !uses.is_empty()
}
