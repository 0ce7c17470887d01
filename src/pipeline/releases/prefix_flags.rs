//! Writes the `--check-prefixes` of a FileCheck command, with a `%if` where releases need other ones.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::syntax::{Edits, Span};
use crate::testfile::{
    FeatureSpelling, FileCheckCall, ReleaseSet, RunCommand, Settings, ShellWord, TestReleases,
    WordRole,
};

/// The edits that give the calls of a test the prefixes of `wanted`, which has an entry for each.
/// None if a RUN line is too tangled for that, as when its flag also serves another call.
pub(crate) fn write_prefix_flags(
    text: &[u8],
    settings: &Settings,
    wanted: &[FileCheckCall],
    spelling: &FeatureSpelling,
) -> Option<Edits> {
    let releases = TestReleases::read(text, settings);
    let commands = all_commands(&releases, &releases.ranges);
    let mut replacements = Vec::new();
    for (call, wanted) in releases.calls.iter().zip(wanted).filter(|(call, it)| call != it) {
        let own: Vec<&RunCommand> =
            commands.iter().filter(|it| it.offset() == call.offset).collect();
        let conditionals = releases.scripts.iter().flat_map(|script| {
            script.conditionals.iter().map(|(conditional, _)| script.in_file(conditional.whole))
        });
        let conditionals: Vec<Span> = conditionals.filter(|it| it.start > call.offset).collect();
        let flags = own.iter().flat_map(|command| prefix_words(command));
        let flags = flags.map(|[flag, value]| {
            let [flag, value] = [flag, value].map(|it| as_written(text, it, &conditionals));
            Span::new(flag.start, value.end.max(flag.end))
        });
        let mut flags = BTreeSet::from_iter(flags).into_iter();
        let first = flags.next();
        let is_short = first.is_some_and(|it| text[it].starts_with(b"-check"));
        let flag = flag(wanted, if is_short { "-" } else { "--" }, spelling)?;
        let with_blanks =
            |span: Span| Span::new(text[..span.start].trim_ascii_end().len(), span.end);
        match first {
            Some(span) if flag.is_empty() => replacements.push((with_blanks(span), flag)),
            Some(span) => replacements.push((span, flag)),
            None => {
                let arguments =
                    own.first()?.words.iter().filter(|it| it.role == WordRole::Argument);
                let ends = arguments.map(|word| as_written(text, word, &conditionals).end);
                replacements.push((Span::at(ends.max()?), [b" ", &flag[..]].concat()));
            }
        }
        replacements.extend(flags.map(|span| (with_blanks(span), Vec::new())));
    }
    replacements.sort();
    replacements.dedup();
    if replacements.array_windows().any(|[left, right]| right.0.start < left.0.end) {
        return None;
    }
    let edits = || {
        let mut edits = Edits::new();
        replacements.iter().for_each(|(span, flag)| edits.replace(*span, flag));
        edits
    };
    let result = edits().render(text, Span::new(0, text.len()));
    has_only_changed_prefixes(&releases, &TestReleases::read(&result, settings), wanted).then(edits)
}

/// Every command of the RUN lines, once for each way in which its conditions can come out.
fn all_commands(releases: &TestReleases, ranges: &[ReleaseSet]) -> Vec<RunCommand> {
    let firsts = ranges.iter().filter_map(|range| range.first());
    let runs = firsts.flat_map(|release| [true, false].map(|it| releases.pipelines(release, it)));
    runs.flatten().flat_map(|pipeline| pipeline.commands).collect()
}

/// Each flag that names prefixes, with the word that holds its value.
fn prefix_words(command: &RunCommand) -> impl Iterator<Item = [&ShellWord; 2]> {
    let values = command.values("check-prefix").chain(command.values("check-prefixes"));
    values.map(|(value, _)| match value.flag() {
        Some(_) => [value, value],
        None => [&command.words[command.position(value) - 1], value],
    })
}

/// Where a word stands in the file, with all arms of the `conditionals` that it reaches into.
fn as_written(text: &[u8], word: &ShellWord, conditionals: &[Span]) -> Span {
    let mut span = word.span;
    loop {
        let last = if span.is_empty() { span.end } else { span.end - 1 };
        let is_reached =
            |it: &&Span| it.end > span.end && (it.contains(last) || it.start == span.end);
        if let Some(conditional) = conditionals.iter().find(is_reached) {
            span = Span::new(span.start.min(conditional.start), conditional.end);
            continue;
        }
        match text[span.end..] {
            [] | [b'%', b'}', ..] => return span,
            [byte, ..] if byte.is_ascii_whitespace() || b"|&;<>)\\".contains(&byte) => return span,
            _ => span.end += 1,
        }
    }
}

/// The flag that gives a call its prefixes; empty for the default. None if a release would have no prefix.
fn flag(call: &FileCheckCall, dashes: &str, spelling: &FeatureSpelling) -> Option<Vec<u8>> {
    let (common, chosen): (Vec<_>, Vec<_>) =
        call.prefixes.iter().partition(|it| it.1 == call.releases);
    let names = |prefixes: &[&(Vec<u8>, ReleaseSet)], range: ReleaseSet| {
        let own = prefixes.iter().filter(|it| it.1.overlaps(range));
        own.map(|it| it.0.to_str_lossy()).collect::<Vec<_>>().join(",")
    };
    let mut ranges = ReleaseSet::ranges(chosen.iter().map(|it| it.1));
    ranges.retain(|range| range.overlaps(call.releases));
    let has_gap = ranges.iter().any(|&range| names(&chosen, range).is_empty());
    if has_gap && common.is_empty() {
        return None;
    }
    // Where a release has none of its own, the comma must go with the others.
    let mut arms = String::new();
    for (index, &range) in ranges.iter().enumerate() {
        let own = names(&chosen, range);
        let own = if has_gap && !own.is_empty() { format!(",{own}") } else { own };
        let feature = spelling.since(range.first()?);
        arms = match (own.is_empty(), arms.is_empty()) {
            _ if index == 0 => own,
            (true, true) => continue,
            (true, false) => format!("%if !{feature} %{{{arms}%}}"),
            (false, true) => format!("%if {feature} %{{{own}%}}"),
            (false, false) => format!("%if {feature} %{{{own}%}} %else %{{{arms}%}}"),
        };
    }
    let comma = if has_gap || common.is_empty() { "" } else { "," };
    let list = format!("{}{comma}{arms}", names(&common, call.releases));
    Some(match (list.as_str(), call.prefixes.len()) {
        ("CHECK", _) => Vec::new(),
        (_, 1) => format!("{dashes}check-prefix={list}").into_bytes(),
        _ => format!("{dashes}check-prefixes={list}").into_bytes(),
    })
}

fn has_only_changed_prefixes(
    old: &TestReleases,
    new: &TestReleases,
    wanted: &[FileCheckCall],
) -> bool {
    let prefixes = |calls: &[FileCheckCall]| -> Vec<BTreeSet<_>> {
        calls.iter().map(|call| call.prefixes.iter().cloned().collect()).collect()
    };
    let ranges = ReleaseSet::ranges(old.ranges.iter().chain(&new.ranges).copied());
    let other_words = |releases| {
        let words = |command: RunCommand| {
            let flags: Vec<_> =
                prefix_words(&command).flatten().map(|it| command.position(it)).collect();
            let others = command.words.into_iter().enumerate().filter(|it| !flags.contains(&it.0));
            others.map(|(_, word)| word.value).collect::<Vec<_>>()
        };
        all_commands(releases, &ranges).into_iter().map(words).collect::<Vec<_>>()
    };
    prefixes(&new.calls) == prefixes(wanted) && other_words(old) == other_words(new)
}

/// A prefix's name without an ending such as `-LLVM22` or `_PRE19`.
pub(crate) fn without_release_tag(mut name: &[u8]) -> &[u8] {
    loop {
        let tagged = name.trim_end_with(|it| it.is_ascii_digit());
        let stem = ["LLVM", "PRE"].iter().find_map(|tag| tagged.strip_suffix(tag.as_bytes()));
        match stem {
            Some([stem @ .., b'-' | b'_']) if !stem.is_empty() => name = stem,
            _ => return name,
        }
    }
}
