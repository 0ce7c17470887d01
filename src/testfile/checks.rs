//! Collects a file's check prefixes, directives and streams. A stream is what one FileCheck or
//! `grep` applies, and the program that feeds it decides how much of it is IR.

use super::{
    Directive, FileKind, OutputKind, Pipeline, Settings, Stream, Suffix, directives, streams,
};
use crate::syntax::{AppliedEdit, Kind, Lexer, Mode, Span, contains, is_type_keyword, line_around};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// How much of a text is IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    /// None of it, or it is frozen.
    Foreign,
    /// IR may be quoted among other things, so only what cannot be anything else counts.
    Mixed,
    /// All of it.
    Ir,
}

/// A check prefix, such as `CHECK`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Prefix {
    pub name: Vec<u8>,
    pub reading: Reading,
    /// Whether a RUN line names it.
    pub is_run: bool,
    /// Whether the user forbids changes to its lines.
    pub is_frozen: bool,
    /// The indices of its directives, in runs, so that a stream skips those of other prefixes.
    runs: Vec<Range<usize>>,
    /// The indices of the streams that have it.
    streams: Vec<usize>,
}

impl Prefix {
    fn new(name: &[u8], reading: Reading, is_run: bool) -> Self {
        let (runs, streams) = Default::default();
        Self { name: name.to_vec(), reading, is_run, is_frozen: false, runs, streams }
    }
}

/// All the checks of one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Checks {
    pub streams: Vec<Stream>,
    pub prefixes: Vec<Prefix>,
    /// In file order. It is left empty if no stream can hold IR, unless the caller asks for checks
    /// of assembly. That spares reading most of a test tree.
    pub directives: Vec<Directive>,
    /// The indices of the streams of unknown tools, whose patterns must show whether they check IR.
    /// None if directives were not looked for.
    guessed: Option<Vec<usize>>,
}

impl Checks {
    /// Reads the checks of `text`. `fragment` has the lines of IR that belong to no module.
    pub fn new(
        text: &[u8],
        kind: FileKind,
        pipelines: &[Pipeline],
        fragment: &[Span],
        settings: &Settings,
        with_assembly: bool,
    ) -> Self {
        let mut checks = Self { streams: streams::find(pipelines, settings), ..Self::default() };
        let mut ids = checks.name_prefixes(pipelines);
        if with_assembly
            || checks.streams.is_empty()
            || checks.streams.iter().any(|stream| stream.output != OutputKind::Other)
        {
            let takes_all = settings.as_opaquify && pipelines.is_empty();
            checks.find_directives(text, kind, pipelines, &mut ids, takes_all);
            checks.find_runs();
            let is_unknown = |&index: &usize| checks.streams[index].output == OutputKind::Unknown;
            checks.guessed = Some((0..checks.streams.len()).filter(is_unknown).collect());
            checks.classify(text, settings);
        }
        checks.add_fragment(fragment);
        for (index, stream) in checks.streams.iter().enumerate() {
            stream.prefixes.iter().for_each(|&prefix| checks.prefixes[prefix].streams.push(index));
        }
        checks
    }

    /// Updates the positions after `changes`, none of them in a RUN line, have made `text`. Returns
    /// None if the checks must be read again.
    pub fn follow(
        &mut self,
        text: &[u8],
        changes: &[AppliedEdit],
        settings: &Settings,
    ) -> Option<()> {
        if self.prefixes.last().is_some_and(|prefix| prefix.name.is_empty()) {
            return None;
        } else if self.guessed.is_some() {
            directives::follow(&mut self.directives, text, changes, |line, directive| {
                directive.leader(line).is_some()
                    || self.prefixes.iter().any(|prefix| prefix.name == line[directive.name])
            })?;
            self.classify(text, settings);
        }
        Some(())
    }

    /// IR that is no module is edited as patterns are, so its lines form a stream without a prefix.
    fn add_fragment(&mut self, lines: &[Span]) {
        if lines.is_empty() {
            return;
        }
        let prefix = self.prefixes.len();
        self.prefixes.push(Prefix::new(b"", Reading::Ir, false));
        self.streams.push(Stream {
            checker: None,
            producer: None,
            output: OutputKind::Ir,
            prefixes: vec![prefix],
        });
        let unnamed =
            |&line: &Span| Directive { prefix, ..Directive::unnamed(Suffix::Plain, line) };
        self.directives.extend(lines.iter().map(unnamed));
        self.directives.sort_by_key(|directive| directive.pattern.start);
        self.directives.dedup_by(|next, last| next.name.start < last.pattern.end);
        self.find_runs();
    }

    fn find_runs(&mut self) {
        self.prefixes.iter_mut().for_each(|prefix| prefix.runs.clear());
        let mut start = 0;
        for run in self.directives.chunk_by(|left, right| left.prefix == right.prefix) {
            self.prefixes[run[0].prefix].runs.push(start..start + run.len());
            start += run.len();
        }
    }

    /// Whether no directive and no pattern in a RUN line can hold IR, as in a test of assembly.
    pub fn are_foreign(&self) -> bool {
        self.streams.iter().all(|stream| stream.reading() == Reading::Foreign)
    }

    /// One stream for each set of prefixes that is checked.
    pub fn distinct_streams(&self) -> Vec<&Stream> {
        let mut streams: Vec<_> =
            self.streams.iter().filter(|stream| !stream.prefixes.is_empty()).collect();
        streams.sort_by_key(|stream| (&stream.prefixes, std::cmp::Reverse(stream.reading())));
        streams.dedup_by_key(|stream| &stream.prefixes);
        streams
    }

    /// The directives of a stream, in order, each with its index in [`Self::directives`].
    pub fn of<'a>(&'a self, stream: &'a Stream) -> impl Iterator<Item = (usize, &'a Directive)> {
        let prefixes = stream.prefixes.iter().map(|&prefix| &self.prefixes[prefix]);
        let mut runs: Vec<_> = prefixes.flat_map(|prefix| &prefix.runs).collect();
        runs.sort_by_key(|run| run.start);
        runs.into_iter().flat_map(|run| run.clone().zip(&self.directives[run.clone()]))
    }

    /// The streams that have the prefix with this index.
    pub fn streams_of(&self, prefix: usize) -> impl Iterator<Item = &Stream> {
        self.prefixes[prefix].streams.iter().map(|&stream| &self.streams[stream])
    }

    /// The streams that have the same prefixes as `stream`, which has some.
    pub fn streams_like<'a>(&'a self, stream: &'a Stream) -> impl Iterator<Item = &'a Stream> {
        let rarest = stream.prefixes.iter().min_by_key(|&&it| self.prefixes[it].streams.len());
        let candidates = rarest.into_iter().flat_map(|&prefix| self.streams_of(prefix));
        candidates.filter(|other| other.prefixes == stream.prefixes)
    }

    /// The directive whose pattern holds all of `span`, which may be empty and at its end.
    pub fn directive_around(&self, span: Span) -> Option<(usize, &Directive)> {
        let index = self.directives.partition_point(|directive| directive.pattern.end < span.end);
        Some((index, self.directives.get(index).filter(|it| it.pattern.start <= span.start)?))
    }

    /// The directive whose pattern holds byte `offset`, with its index.
    pub fn directive_at(&self, offset: usize) -> Option<(usize, &Directive)> {
        let index = self.directives.partition_point(|directive| directive.pattern.end <= offset);
        Some((index, self.directives.get(index).filter(|it| it.pattern.contains(offset))?))
    }

    pub fn reading(&self, directive: &Directive) -> Reading {
        self.prefixes[directive.prefix].reading
    }

    /// Gives each stream the prefixes that its command names. Returns each prefix's index by its
    /// name.
    fn name_prefixes(&mut self, pipelines: &[Pipeline]) -> FxHashMap<Vec<u8>, usize> {
        let mut ids = FxHashMap::default();
        for stream in &mut self.streams {
            let Some((line, stage)) = stream.checker else { continue };
            let command = &pipelines[line].commands[stage];
            let mut names = command.check_prefixes();
            if names.is_empty() && !command.is_grep() && command.name() != b"count" {
                names.push(b"CHECK");
            }
            stream.prefixes =
                names.iter().map(|name| intern(&mut self.prefixes, &mut ids, name, true)).collect();
            stream.prefixes.sort_unstable();
            stream.prefixes.dedup();
        }
        ids
    }

    /// Finds the streams' directives. It also finds those whose prefix no RUN line names, since a
    /// substitution or another file may run them, and gives each such prefix a stream.
    fn find_directives(
        &mut self,
        text: &[u8],
        kind: FileKind,
        pipelines: &[Pipeline],
        ids: &mut FxHashMap<Vec<u8>, usize>,
        takes_all: bool,
    ) {
        let named = self.prefixes.len();
        let mut is_real = vec![true; named];
        self.directives = directives::find(text, &directives::COMMENT_PREFIXES, |directive| {
            let name = &text[directive.name];
            let in_comment = || directive.leader(text).is_some();
            if let Some(&id) = ids.get(name).filter(|&&id| id < named) {
                // A block's label may be spelled like a prefix.
                let line_before =
                    || &text[line_around(text, directive.name.start).start..directive.name.start];
                return (kind != FileKind::Ir || in_comment() || line_before().contains(&b';'))
                    .then_some(id);
            }
            let is_upper_case =
                name[0].is_ascii_uppercase() && !name.iter().any(u8::is_ascii_lowercase);
            if !(is_upper_case || takes_all) || !in_comment() {
                return None;
            }
            let id = intern(&mut self.prefixes, ids, name, false);
            is_real.resize(self.prefixes.len(), false);
            // Prose has its `NOTE:` and `TODO:`, but never a `NOTE-NEXT:`.
            is_real[id] |=
                takes_all || directive.suffix != Suffix::Plain || name.starts_with(b"CHECK");
            Some(id)
        });
        if is_real.contains(&false) {
            // A program such as `llvm-reduce` may pass a prefix on to FileCheck.
            let words = pipelines.iter().flat_map(|it| &it.commands).flat_map(|it| &it.words);
            let parts = words.flat_map(|word| word.value.split(|byte| b"=, ".contains(byte)));
            parts.filter_map(|part| ids.get(part)).for_each(|&id| is_real[id] = true);
            self.directives.retain(|directive| is_real[directive.prefix]);
        }
        let output = if takes_all { OutputKind::Ir } else { OutputKind::Unknown };
        let unnamed = (named..self.prefixes.len()).filter(|&id| is_real[id]);
        self.streams.extend(unnamed.map(|id| Stream {
            checker: None,
            producer: None,
            output,
            prefixes: vec![id],
        }));
    }

    /// Works out how much IR each stream and each prefix holds.
    fn classify(&mut self, text: &[u8], settings: &Settings) {
        for &index in self.guessed.iter().flatten() {
            let mut own = self.of(&self.streams[index]);
            let shows_ir = own.any(|(_, directive)| is_line_of_ir(text, directive));
            drop(own);
            self.streams[index].output =
                if shows_ir { OutputKind::Ir } else { OutputKind::Unknown };
        }
        self.prefixes.iter_mut().for_each(|prefix| prefix.reading = Reading::Foreign);
        for stream in &self.streams {
            for &id in &stream.prefixes {
                self.prefixes[id].reading = self.prefixes[id].reading.max(stream.reading());
            }
        }
        for prefix in &mut self.prefixes {
            if settings.freezes(&prefix.name) {
                (prefix.reading, prefix.is_frozen) = (Reading::Foreign, true);
            }
        }
    }
}

impl Stream {
    pub fn reading(&self) -> Reading {
        match self.output {
            OutputKind::Ir => Reading::Ir,
            OutputKind::Other => Reading::Foreign,
            _ => Reading::Mixed,
        }
    }
}

/// The index of the prefix with this name, which is added if it is new.
fn intern(
    prefixes: &mut Vec<Prefix>,
    ids: &mut FxHashMap<Vec<u8>, usize>,
    name: &[u8],
    is_run: bool,
) -> usize {
    ids.get(name).copied().unwrap_or_else(|| {
        prefixes.push(Prefix::new(name, Reading::Foreign, is_run));
        ids.insert(name.to_vec(), prefixes.len() - 1);
        prefixes.len() - 1
    })
}

/// Whether a pattern has a keyword of IR followed by a type, which no other language has.
fn is_line_of_ir(text: &[u8], directive: &Directive) -> bool {
    const KEYWORDS: [&[u8]; 12] = [
        b"define",
        b"declare",
        b"load",
        b"store",
        b"call",
        b"alloca",
        b"bitcast",
        b"ret",
        b"phi",
        b"global",
        b"constant",
        b"ptrtoint",
    ];
    let pattern = &text[directive.pattern];
    let mut after_keyword = false;
    contains(pattern, "getelementptr ") && !contains(pattern, "llvm.getelementptr")
        || Lexer::new(text, directive.pattern, Mode::Pattern).any(|token| {
            let word = &text[token.span()];
            let typed = after_keyword && is_type_keyword(word);
            if token.kind == Kind::Word {
                after_keyword = KEYWORDS.contains(&word);
            }
            typed
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testfile::pipelines;

    fn readings(text: &str) -> Vec<(String, Reading)> {
        let text = text.as_bytes();
        let checks =
            Checks::new(text, FileKind::Ir, &pipelines(text), &[], &Settings::default(), false);
        let show = |directive: &Directive| {
            (String::from_utf8_lossy(&text[directive.pattern]).into(), checks.reading(directive))
        };
        checks.directives.iter().map(show).collect()
    }

    #[test]
    fn the_tool_before_filecheck_decides() {
        let text = "; RUN: opt -S %s -o %t\n; RUN: FileCheck %s < %t\n; RUN: llc %s | sort | FileCheck -check-prefix ASM %s\n\
                    ; CHECK-NEXT: a\nret void ; ASM: b\n; COM: CHECK: c\n; NOTE: d\nASM:\n";
        assert_eq!(readings(text), [("a".into(), Reading::Ir), ("b".into(), Reading::Foreign)]);
    }

    #[test]
    fn content_decides_for_an_unknown_tool() {
        let text = "; RUN: a | FileCheck %s\n; RUN: b | FileCheck --check-prefixes=C %s\n; CHECK: load i8\n; C: float* v\n";
        assert_eq!(
            readings(text),
            [("load i8".into(), Reading::Ir), ("float* v".into(), Reading::Mixed)]
        );
    }
}
