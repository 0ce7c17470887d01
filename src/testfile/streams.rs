//! Finds each FileCheck, `grep` and `count` in the RUN lines, and the program whose output it reads.
//! Such a pair is called a stream.

use super::{OutputKind, Pipeline, RunCommand, Settings, ShellWord, ToolRole, WordRole};
use rustc_hash::FxHashMap;

/// A command's place: the index of its pipeline, and its index in that.
pub(crate) type CommandIndex = (usize, usize);

/// One FileCheck, `grep` or `count` of the RUN lines, with what it reads and the prefixes that it
/// applies.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stream {
    /// The FileCheck or grep; none for checks that no RUN line names.
    pub checker: Option<CommandIndex>,
    /// The command that prints what it reads, past any filters and files.
    pub producer: Option<CommandIndex>,
    /// What kind of text it reads.
    pub output: OutputKind,
    /// Indices into [`super::Checks::prefixes`]; empty for a grep.
    pub prefixes: Vec<usize>,
}

impl Stream {
    /// Its FileCheck or grep.
    pub fn checker_in<'a>(&self, pipelines: &'a [Pipeline]) -> Option<&'a RunCommand> {
        self.checker.map(|(line, stage)| &pipelines[line].commands[stage])
    }
}

impl RunCommand {
    /// The prefixes that a FileCheck's flags name.
    pub fn check_prefixes(&self) -> Vec<&[u8]> {
        let lists = self.values("check-prefix").chain(self.values("check-prefixes"));
        lists.flat_map(|(_, list)| list.split(|&byte| byte == b',')).collect()
    }

    /// The patterns of a grep: each after an `-e`, or else its first operand.
    pub fn grep_patterns(&self) -> Vec<&ShellWord> {
        let (mut patterns, mut first) = (Vec::new(), None);
        let mut words = self.arguments().skip(1);
        while let Some(word) = words.next() {
            match &word.value[..] {
                b"-e" | b"--" => patterns.extend(words.next()),
                b"-A" | b"-B" | b"-C" | b"-m" => _ = words.next(),
                _ if word.flag().is_none() => first = first.or(Some(word)),
                _ => {}
            }
        }
        if patterns.is_empty() { Vec::from_iter(first) } else { patterns }
    }
}

/// The streams of `pipelines`, still without prefixes.
pub(super) fn find(pipelines: &[Pipeline], settings: &Settings) -> Vec<Stream> {
    let mut streams = Vec::new();
    let mut writers: FxHashMap<&[u8], Option<CommandIndex>> = FxHashMap::default();
    for (line, pipeline) in pipelines.iter().enumerate() {
        let mut producer = None;
        for (stage, command) in pipeline.commands.iter().enumerate() {
            let is_filecheck = command.role(settings) == Some(ToolRole::Filecheck);
            // After a grep, a `count` belongs to that grep's stream.
            let counts = command.name() == b"count" && stage > 0;
            if !is_filecheck && !counts && !command.is_filter() {
                producer = Some((line, stage));
            } else if stage == 0 || command.has_flag(|name| name == b"input-file") {
                producer =
                    files_read(command).find_map(|file| writers.get(file).copied().flatten());
            }
            if is_filecheck
                || command.is_grep()
                || (counts && !pipeline.commands[stage - 1].is_filter())
            {
                let output = producer.map_or(OutputKind::Unknown, |(line, stage): CommandIndex| {
                    pipelines[line].commands[stage].output(settings)
                });
                streams.push(Stream {
                    checker: Some((line, stage)),
                    producer,
                    output,
                    prefixes: Vec::new(),
                });
            }
            if producer == Some((line, stage)) {
                // A tool's own flag may name its output, as `-of=%t.ll` does. Later readers do not count.
                let values = command.words.iter().filter_map(|word| word.flag()?.1);
                for file in values.filter(|value| value.starts_with(b"%t")) {
                    writers.entry(file).or_insert(producer);
                }
            }
            writers.extend(files_written(command).map(|file| (file, producer)));
        }
    }
    streams
}

fn files_read(command: &RunCommand) -> impl Iterator<Item = &[u8]> {
    let words = command
        .words
        .iter()
        .filter(|word| matches!(word.role, WordRole::Argument | WordRole::Input));
    command.values("input-file").map(|(_, file)| file).chain(words.map(|word| &word.value[..]))
}

fn files_written(command: &RunCommand) -> impl Iterator<Item = &[u8]> {
    let redirected = [WordRole::Output, WordRole::Errors]
        .into_iter()
        .filter_map(|role| command.redirection(role));
    command
        .values("o")
        .map(|(_, file)| file)
        .chain(redirected)
        .filter(|file| !matches!(*file, b"-" | b"/dev/null"))
}
