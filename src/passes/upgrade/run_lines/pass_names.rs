//! Names and parameters inside `-passes=` that a release changed.

use super::{PASS_REMOVED, quoted};
use crate::document::{Document, ToolRole};
use crate::passes::upgrade::step::{self, RELEASE, Step, shown};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains};
use crate::testfile::{Command, Word, remove_words};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "pass-names",
    "Renames the passes in `-passes=` and `-run-pass=`, and turns options into their parameters, by the rows of a recipe.",
    run,
)
.example("; RUN: opt -passes='function(lowerswitch)' -S %s\n")
.options(&[
    RELEASE,
    PassOption::new("changed", r#"{ lowerswitch = "lower-switch" }"#, "Each old name and the new one."),
    PassOption::new("removed", "{}", "Each name that is reported, and what to do about it."),
    PassOption::new(
        "parameters",
        "{}",
        "Each flag and the `pass<parameter>` that replaces it, where `*` stands for the flag's value.",
    ),
    PassOption::new(
        "old-defaults",
        "{}",
        "Each pass and the parameter that makes it behave as before. It is added only if `--from` names an earlier release.",
    ),
])
.findings(&[PASS_REMOVED, step::NO_COMMON_SPELLING]);

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), step::release(options));
    let mut edits = Edits::new();
    for command in document.commands().filter(|_| document.edits_checks()) {
        let flags = match command.role(document.settings()) {
            Some(ToolRole::Opt) => &["passes", "p", "aa-pipeline"][..],
            Some(ToolRole::Llc) => &[
                "run-pass",
                "start-before",
                "start-after",
                "stop-before",
                "stop-after",
                "print-before",
                "print-after",
            ],
            _ => continue,
        };
        if !command.has_flag(|name| flags.iter().any(|flag| flag.as_bytes() == name)) {
            continue;
        }
        let mut absorbed = Vec::new();
        for (word, value) in flags.iter().flat_map(|flag| command.values(flag)) {
            let Ok(old) = str::from_utf8(value) else { continue };
            let mut new = old.to_owned();
            for (name, renamed) in options.table("changed") {
                places(&new, name)
                    .into_iter()
                    .rev()
                    .for_each(|place| new.replace_range(place, renamed));
            }
            for (name, advice) in
                options.table("removed").filter(|(name, _)| !places(&new, name).is_empty())
            {
                let message = format!("since LLVM {release}, there is no `{name}`: {advice}");
                document.report(&PASS_REMOVED, word.span.start, message);
            }
            if word.span.is_empty() {
                continue;
            }
            absorbed.extend(absorb_flags(command, options, &mut new));
            for (name, parameter) in
                options.table("old-defaults").filter(|_| step::predates(document, release))
            {
                add_parameter(&mut new, name, parameter);
            }
            if new != old {
                let written = shown(&text[word.span]);
                let flag = word
                    .flag()
                    .and_then(|_| written.split_once('='))
                    .map(|(flag, _)| flag.trim_start_matches(['"', '\'']));
                edits.replace(
                    word.span,
                    match flag {
                        _ if written.contains(['"', '\'']) && written.contains(old) => {
                            replace_last(&written, old, &new)
                        }
                        Some(flag) => format!("{flag}={}", quoted(&new)),
                        None => quoted(&new),
                    },
                );
            }
        }
        remove_words(text, absorbed, &mut edits);
    }
    Step::rejected(release).commit(document, edits);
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
    command: &'a Command,
    options: &Options,
    pipeline: &mut String,
) -> Vec<&'a Word> {
    let mut absorbs = |word: &Word| {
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
