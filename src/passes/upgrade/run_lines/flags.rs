//! Flags that a release respelled or removed.

use super::summary::RunLineSummary;
use super::tables;
use crate::document::{Document, ToolRole};
use crate::passes::release::{self, FLAG_REMOVED, RELEASE, ReleaseChange, shown};
use crate::passes::upgrade::derived::{DRIVER_FLAGS, FRONT_END_FLAGS};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Span, find};
use crate::testfile::{RunCommand, ShellWord, remove_words};

pub(super) const PASS: Pass = Pass::new(
    "tool-flags",
    "Respells and deletes the flags of RUN lines by the rows of a recipe, and reports those that are gone.",
    run,
)
.details(
    "A row that starts with `opt`, `llc` or `clang` is for that tool alone. Those for `opt` and `llc` also \
     hold after `-mllvm`, and for `lli` and `llvm-lto`. `=*` stands for any value. If a file also gives \
     the flag a value that no row covers, all its uses stay.",
)
.example("$ --to 22\n; RUN: llc -disable-fp-elim %s\n")
.options(&[
    RELEASE,
    PassOption::new("changed", "{}", "Each old flag and the new one. An empty one deletes it."),
    PassOption::new("removed", "{}", "Each flag that is reported, and what to do about it."),
])
.findings(&[FLAG_REMOVED, release::NO_COMMON_SPELLING]);

/// What reads a flag.
#[derive(Clone, Copy, PartialEq)]
enum FlagReader {
    Opt,
    Llc,
    /// LLVM's libraries, in another program.
    Libraries,
    ClangDriver,
    ClangFrontEnd,
    Unknown,
}

/// A flag in a command, which may be the end of a word such as `-Wl,-mllvm,-flag`.
pub(super) struct CommandFlag<'a> {
    pub word: &'a ShellWord,
    /// Where its first dash stands in the word's value.
    start: usize,
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
    reader: FlagReader,
    /// The words before it that only pass it on.
    carriers: &'a [ShellWord],
}

impl CommandFlag<'_> {
    /// Whether it is one of LLVM's own options, which every tool that links LLVM takes.
    pub fn is_llvms(&self) -> bool {
        matches!(self.reader, FlagReader::Opt | FlagReader::Llc | FlagReader::Libraries)
    }

    /// The first release without it, and a new flag with a name much like it.
    pub fn removal(&self) -> Option<(u32, &'static str)> {
        let table = match self.reader {
            _ if self.is_llvms() => return tables::option_removed_in(self.name),
            FlagReader::ClangDriver => &DRIVER_FLAGS,
            FlagReader::ClangFrontEnd => &FRONT_END_FLAGS,
            _ => return None,
        };
        // The key of a flag that takes a value ends in `=`.
        let written = &self.word.value[self.start..];
        let start = written.len() - self.name.len() - self.value.map_or(0, |it| it.len() + 1);
        let key = &written[start..][..self.name.len() + usize::from(self.value.is_some())];
        table.rows(key).first().map(|row| (row.release, ""))
    }
}

/// Whether the command is `clang -cc1`.
pub(super) fn is_front_end(document: &Document, command: &RunCommand) -> bool {
    command.role(document.settings()) == Some(ToolRole::Clang)
        && (command.name().ends_with(b"cc1") || command.has_flag(|it| it == b"cc1"))
}

/// The flags of a command, each with what reads it.
pub(super) fn flags_of<'a>(
    document: &Document,
    command: &'a RunCommand,
) -> impl Iterator<Item = CommandFlag<'a>> + use<'a> {
    const FORWARDS: [&str; 4] = ["-mllvm,", "-mllvm=", "-mllvm:", "-plugin-opt="];
    let own = match (command.role(document.settings()), command.name()) {
        (Some(ToolRole::Opt), _) => FlagReader::Opt,
        (Some(ToolRole::Llc), _) => FlagReader::Llc,
        (_, b"lli" | b"llvm-lto" | b"llvm-lto2") => FlagReader::Libraries,
        _ if is_front_end(document, command) => FlagReader::ClangFrontEnd,
        // Such a tool, or a driver for another syntax, has options of its own.
        (_, [b'c', b'l', b'a', b'n', b'g', b'-', ..] | b"clang_cl" | b"clang_dxc") => {
            FlagReader::Unknown
        }
        (Some(ToolRole::Clang), _) => FlagReader::ClangDriver,
        _ => FlagReader::Unknown,
    };
    let first = command.arguments().next().map_or(0, |program| command.position(program));
    command.words.iter().enumerate().skip(first).filter_map(move |(index, word)| {
        word.flag()?;
        let is = |back: usize, flag: &[u8]| {
            index >= back && command.words[index - back].flag() == Some((flag, None))
        };
        let may_forward =
            matches!(word.value[1..], [b'W' | b'X' | b'p' | b'-' | b'm', b'l' | b'p' | b'm', ..]);
        let marks = if may_forward { &FORWARDS[..] } else { &[] };
        let inner = marks.iter().find_map(|mark| Some(find(&word.value, mark)? + mark.len()));
        let (reader, carriers) = match () {
            () if inner.is_some() => (FlagReader::Libraries, 0),
            () if is(1, b"Xclang") && is(2, b"mllvm") && is(3, b"Xclang") => {
                (FlagReader::Libraries, 3)
            }
            () if is(1, b"mllvm") => (FlagReader::Libraries, 1),
            () if is(1, b"Xclang") => (FlagReader::ClangFrontEnd, 1),
            () => (own, 0),
        };
        let start = inner.unwrap_or(0);
        let flag = word.value[start..].strip_prefix(b"-")?;
        let mut parts = flag.strip_prefix(b"-").unwrap_or(flag).splitn(2, |&byte| byte == b'=');
        let (name, value, carriers) =
            (parts.next()?, parts.next(), &command.words[index - carriers..index]);
        Some(CommandFlag { word, start, name, value, reader, carriers })
    })
}

struct FlagRow<'a> {
    tool: Option<&'a str>,
    name: &'a str,
    value: Option<&'a str>,
    new: &'a str,
}

impl<'a> FlagRow<'a> {
    fn read((old, new): (&'a str, &'a str)) -> Self {
        let (tool, flag) = match old.split_once(' ') {
            Some((tool @ ("opt" | "llc" | "clang"), flag)) => (Some(tool), flag),
            _ => (None, old),
        };
        let mut parts = flag.trim_start_matches('-').splitn(2, '=');
        Self { tool, name: parts.next().unwrap_or_default(), value: parts.next(), new }
    }

    fn covers(&self, flag: &CommandFlag) -> bool {
        let own = self.value.map(str::as_bytes);
        flag.name == self.name.as_bytes()
            && (own == flag.value || (own == Some(b"*") && flag.value.is_some()))
    }

    fn is_for(&self, flag: &CommandFlag) -> bool {
        // `llc` has these of its own.
        let needs_llc = ["-mattr", "-frame-pointer"].iter().any(|it| self.new.starts_with(it));
        self.covers(flag)
            && match (self.tool, flag.reader) {
                (None, _) | (Some("opt"), FlagReader::Opt) | (Some("llc"), FlagReader::Llc) => true,
                (Some("opt" | "llc"), FlagReader::Libraries) => !needs_llc && self.name.len() > 2,
                (Some("clang"), FlagReader::ClangDriver | FlagReader::ClangFrontEnd) => true,
                _ => false,
            }
    }
}

fn flag_names(options: &Options) -> Vec<String> {
    let rows = options.table("changed").chain(options.table("removed"));
    rows.map(|row| FlagRow::read(row).name.to_owned()).collect()
}

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), release::of(options));
    let summary = document.fact(RunLineSummary::of);
    let is_named = options.prepared(flag_names).iter().any(|name| summary.may_name(document, name));
    if !is_named
        && (summary.first_removal.is_none_or(|first| first > release) || !document.wants_findings())
    {
        return;
    }
    let [changed, removed]: [Vec<FlagRow>; 2] =
        ["changed", "removed"].map(|table| options.table(table).map(FlagRow::read).collect());
    // Runs that differ in such a flag are there to be compared.
    let is_contested = |name: &[u8]| {
        document.commands().flat_map(|command| flags_of(document, command)).any(|flag| {
            (flag.name == name || flag.name.strip_prefix(b"no-") == Some(name))
                && !changed.iter().any(|row| row.covers(&flag))
        })
    };
    let (mut deletions, mut respellings) = (Edits::new(), Edits::new());
    for command in document.commands().filter(|_| document.edits_checks()) {
        let mut deleted = Vec::new();
        for flag in flags_of(document, command) {
            let row = changed.iter().find(|row| row.is_for(&flag));
            match row.filter(|_| !flag.word.span.is_empty() && !is_contested(flag.name)) {
                Some(FlagRow { new: "", .. }) if flag.start == 0 || is_alone(&flag) => {
                    deleted.extend(flag.carriers.iter().chain([flag.word]));
                }
                Some(row) if !row.new.is_empty() => respell(text, &flag, row.new, &mut respellings),
                _ => {
                    let advice = removed.iter().find(|row| row.is_for(&flag)).map(|row| row.new);
                    report(document, command, &flag, release, advice);
                }
            }
        }
        remove_words(text, deleted, &mut deletions);
    }
    let release_change = ReleaseChange::rejected(release);
    if release_change.is_held_back(document) {
        release_change.commit(document, std::mem::take(&mut respellings));
    }
    deletions.append(respellings);
    document.apply(deletions);
}

/// Whether its word passes nothing else on.
fn is_alone(flag: &CommandFlag) -> bool {
    let before = &flag.word.value[..flag.start];
    let before = before.strip_prefix(b"-Wl,").unwrap_or(before);
    !before[..before.len() - 1].contains(&b',') && !flag.word.value[flag.start..].contains(&b',')
}

fn report(
    document: &Document,
    command: &RunCommand,
    flag: &CommandFlag,
    release: u32,
    advice: Option<&str>,
) {
    let (gone, hint) = match (advice, flag.removal()) {
        (Some(advice), _) => (release, format!(": {advice}")),
        // These belong to other passes, which say more.
        _ if matches!(flag.name, b"analyze" | b"enable-new-pm" | b"opaque-pointers") => return,
        // The test may be about just this error.
        _ if command.is_negated() && document.holds("nknown argument") => return,
        (None, Some((gone, ""))) => (gone, String::new()),
        (None, Some((gone, like))) => (gone, format!("; `-{like}` is new")),
        (None, None) => return,
    };
    if gone <= release {
        let message = format!("since LLVM {gone}, there is no `-{}`{hint}", shown(flag.name));
        document.report(&FLAG_REMOVED, flag.word.span.start, message);
    }
}

fn respell(text: &[u8], flag: &CommandFlag, new: &str, edits: &mut Edits) {
    let whole = flag.word.span;
    let quote = usize::from(matches!(text[whole.start], b'"' | b'\''));
    let start = whole.start + quote + flag.start;
    match (new.strip_suffix("=*"), memchr::memchr(b'=', &text[start..whole.end])) {
        (Some(name), Some(equals)) => edits.replace(Span::new(start, start + equals), name),
        _ if flag.start == 0 => edits.replace(whole, new),
        _ => edits.replace(Span::new(start, whole.end - quote), new),
    }
}
