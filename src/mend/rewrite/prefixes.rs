//! Gives some RUN lines a prefix of their own, named for what tells them from the others.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::checks::FileCheckOptions;
use crate::document::{Settings, ToolRole};
use crate::syntax::{Edits, Span};
use crate::testfile::{self, Pipeline, RunCommand};

/// FileCheck would take these for the end of a directive.
const SUFFIXES: &[&[u8]] = &[b"NEXT", b"SAME", b"NOT", b"DAG", b"LABEL", b"EMPTY", b"COUNT"];
const LONGEST_NAME: usize = 24;

/// The FileCheck commands of a test's RUN lines, and the prefixes that they are to gain.
pub(in crate::mend) struct RunPrefixes<'a> {
    text: &'a [u8],
    pipelines: Vec<Pipeline>,
    /// Each call, as the indices of its pipeline and its command.
    calls: Vec<(usize, usize)>,
    added: Vec<Vec<Vec<u8>>>,
}

impl<'a> RunPrefixes<'a> {
    pub fn new(text: &'a [u8], settings: &Settings) -> Self {
        let pipelines = testfile::pipelines(text);
        let calls = pipelines.iter().enumerate().flat_map(|(index, pipeline)| {
            let commands = pipeline.commands.iter().enumerate();
            commands
                .filter(|(_, it)| it.role(settings) == Some(ToolRole::Filecheck))
                .map(move |(at, _)| (index, at))
        });
        let calls: Vec<_> = calls.collect();
        Self { text, added: vec![Vec::new(); calls.len()], pipelines, calls }
    }

    fn checker(&self, call: usize) -> &RunCommand {
        &self.pipelines[self.calls[call].0].commands[self.calls[call].1]
    }

    /// Whether the file has `count` calls, and a place for each. A substitution may repeat one.
    pub fn are_distinct(&self, count: usize) -> bool {
        let ends: BTreeSet<usize> =
            (0..self.calls.len()).map(|call| self.checker(call).end()).collect();
        ends.len() == count && self.calls.len() == count
    }

    /// The words of the commands that feed a call, or of the RUN line before if it reads a file.
    fn words(&self, call: usize) -> Vec<&[u8]> {
        let (pipeline, command) = self.calls[call];
        let commands = match command {
            0 => &self.pipelines[pipeline.saturating_sub(1)].commands[..],
            _ => &self.pipelines[pipeline].commands[..command],
        };
        let words = commands.iter().flat_map(RunCommand::arguments).map(|word| &word.value[..]);
        words.filter(|word| !word.starts_with(b"%s") && !word.starts_with(b"%t")).collect()
    }

    /// A new prefix for the calls `own`, which have shared `shared` with the calls `others`.
    pub fn name(&self, shared: &[u8], own: &BTreeSet<usize>, others: &BTreeSet<usize>) -> Vec<u8> {
        let only_in = |these: &BTreeSet<usize>, those: &BTreeSet<usize>| {
            let rivals: Vec<&[u8]> = those.iter().flat_map(|&call| self.words(call)).collect();
            let words = self.words(*these.first()?).into_iter();
            let is_common =
                |word: &&[u8]| these.iter().all(|&call| self.words(call).contains(word));
            let mut words = words.filter(is_common).filter(|word| !rivals.contains(word));
            words.find_map(|word| telling_part(word, &rivals))
        };
        let difference = only_in(own, others)
            .or_else(|| Some([b"NO-", &only_in(others, own)?[..]].concat()))
            .unwrap_or_else(|| {
                format!("RUN{}", own.first().map_or(0, |call| call + 1)).into_bytes()
            });
        let stem = [shared, b"-", &difference].concat();
        let is_free = |name: &Vec<u8>| {
            let is_written = [":", "-", ",", " ", "\n"]
                .iter()
                .any(|end| self.text.contains_str([name, end.as_bytes()].concat()));
            !is_written && self.added.iter().all(|added| !added.contains(name))
        };
        let counted = (2..).map(|count| [&stem, format!("-{count}").as_bytes()].concat());
        std::iter::once(stem.clone()).chain(counted).find(is_free).unwrap_or_default()
    }

    pub fn add(&mut self, call: usize, prefix: &[u8]) {
        self.added[call].push(prefix.to_vec());
    }

    /// Adds the new prefixes to each call's last list of prefixes, so that it keeps one flag.
    pub fn write(&self, edits: &mut Edits) {
        for (call, added) in self.added.iter().enumerate().filter(|(_, added)| !added.is_empty()) {
            let (checker, added) = (self.checker(call), bstr::join(",", added));
            let is_list = |word: &testfile::ShellWord| {
                matches!(word.flag(), Some((b"check-prefix" | b"check-prefixes", _)))
            };
            let list = checker.words.iter().rposition(is_list).and_then(|index| {
                let flag = &checker.words[index];
                let value =
                    if flag.flag()?.1.is_some() { flag } else { checker.words.get(index + 1)? };
                // A list that a substitution gives may be that of other calls too.
                (self.text[value.span].replace("\"", "").replace("'", "") == value.value)
                    .then_some((flag.span, value.span))
            });
            let Some((flag, value)) = list else {
                let options =
                    FileCheckOptions::parse(checker.arguments().skip(1).map(|word| &word.value));
                let default: &[u8] =
                    if options.check_prefixes.is_empty() { b"CHECK," } else { b"" };
                edits.insert(checker.end(), [b" --check-prefixes=", default, &added].concat());
                continue;
            };
            if let Some(at) = self.text[flag]
                .find("check-prefix")
                .filter(|_| !self.text[flag].contains_str("check-prefixes"))
            {
                edits.insert(flag.start + at + "check-prefix".len(), "es");
            }
            let quote = usize::from(matches!(self.text[value].last(), Some(b'"' | b'\'')));
            edits.replace(Span::at(value.end - quote), [b",", &added[..]].concat());
        }
    }
}

/// What a word of a command says that no word of `rivals` does, in capitals: `GFX900` of `-mcpu=gfx900`.
fn telling_part(word: &[u8], rivals: &[&[u8]]) -> Option<Vec<u8>> {
    let pieces = |text: &[u8]| -> Vec<Vec<u8>> {
        let pieces = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        pieces.filter(|piece| !piece.is_empty()).map(<[u8]>::to_ascii_uppercase).collect()
    };
    let (flag, value) = word.split_once_str("=").unwrap_or((b"", word));
    let rival =
        rivals.iter().find_map(|it| it.split_once_str("=").filter(|(other, _)| *other == flag));
    let rival = rival.map_or(Vec::new(), |(_, value)| pieces(value));
    let mut own: Vec<Vec<u8>> =
        pieces(value).into_iter().filter(|piece| !rival.contains(piece)).take(2).collect();
    // A bare number or truth value means nothing without its flag.
    if own.iter().all(|it| it[0].is_ascii_digit() || matches!(&it[..], b"TRUE" | b"FALSE")) {
        own.splice(0..0, pieces(flag));
    }
    own.retain(|piece| !SUFFIXES.contains(&&piece[..]));
    let name = bstr::join("-", own);
    (!name.is_empty() && name.len() <= LONGEST_NAME).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The RUN lines, once each has got a prefix of its own.
    fn split(first: &str, second: &str) -> String {
        let text = format!("; RUN: {first}\n; RUN: {second}\n");
        let (mut prefixes, mut edits) =
            (RunPrefixes::new(text.as_bytes(), &Settings::default()), Edits::new());
        for call in 0..2 {
            let name = prefixes.name(b"ALL", &[call].into(), &[1 - call].into());
            prefixes.add(call, &name);
        }
        prefixes.write(&mut edits);
        let text = edits.render(text.as_bytes(), Span::new(0, text.len()));
        text.lines()
            .map(|line| line.split_once_str("%s ").unwrap().1.to_str_lossy())
            .collect::<Vec<_>>()
            .join(" | ")
    }

    #[test]
    fn a_prefix_is_named_for_what_differs_and_joins_the_flag() {
        assert_eq!(
            split(
                "llc -mcpu=gfx900 | FileCheck %s -check-prefix=ALL",
                "llc -mcpu=gfx1010 | FileCheck %s --check-prefixes ALL,B"
            ),
            "-check-prefixes=ALL,ALL-GFX900 | --check-prefixes ALL,B,ALL-GFX1010"
        );
        assert_eq!(
            split(
                "llc | FileCheck %s --check-prefix=ALL",
                "llc -global-isel | FileCheck %s --check-prefix=\"ALL\""
            ),
            "--check-prefixes=ALL,ALL-NO-GLOBAL-ISEL | --check-prefixes=\"ALL,ALL-GLOBAL-ISEL\""
        );
    }
}
