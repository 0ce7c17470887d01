//! Checks under `FileCheck --ignore-case` or `grep -i`, which may write `I32*` or `NoCapture`.
//!
//! Passes know only LLVM's own spellings. So they get a copy of the file in which such checks are
//! written in LLVM's case, and their edits are then made in the original.

use std::cell::LazyCell;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::Outcome;
use crate::document::Document;
use crate::syntax::{Span, holes, is_name_byte};
use crate::testfile::{Reading, Stream};

/// The copy that passes are to read, if it differs from the text. It has the same length.
pub(super) fn in_llvm_case(document: &Document) -> Option<Vec<u8>> {
    let may_ignore_case = document
        .commands()
        .any(|command| command.is_grep() || command.has_flag(|name| name == b"ignore-case"));
    if !may_ignore_case {
        return None;
    }
    let text = document.text();
    let in_module = LazyCell::new(|| spellings_in_modules(document));
    let mut copy = text.to_vec();
    for (pattern, reading) in caseless_patterns(document) {
        for word in printed_words(text, pattern) {
            let (written, lower) = (&text[word], text[word].to_ascii_lowercase());
            let spelling = match in_module.get(&lower) {
                Some(spelling) => spelling,
                // Other output than IR has many capitals of its own.
                None if reading != Reading::Ir || has_capitals_in_ir(written) => written,
                None => &lower[..],
            };
            copy[word.start..word.end].copy_from_slice(spelling);
        }
    }
    (copy != text).then_some(copy)
}

/// The patterns that match in any case wherever they are used.
fn caseless_patterns(document: &Document) -> Vec<(Span, Reading)> {
    let (test, checks) = (document.test(), document.checks());
    let mut patterns = Vec::new();
    let is_caseless = |stream: &Stream| stream.checker.is_some() && test.ignores_case(stream);
    for stream in checks.streams.iter().filter(|stream| is_caseless(stream)) {
        let Some(checker) = document.checker(stream) else { continue };
        let arguments = match checker.is_grep() {
            true => checker.grep_patterns(),
            false => checker.values("implicit-check-not").map(|(word, _)| word).collect(),
        };
        patterns.extend(arguments.iter().map(|word| (word.span, stream.reading())));
    }
    let prefixes: Vec<bool> = (0..checks.prefixes.len())
        .map(|prefix| checks.streams_of(prefix).all(is_caseless))
        .collect();
    let directives = checks.directives.iter().filter(|directive| prefixes[directive.prefix]);
    patterns.extend(directives.map(|directive| (directive.pattern, checks.reading(directive))));
    patterns.retain(|&(_, reading)| reading != Reading::Foreign);
    patterns
}

/// The words of a pattern, without the names of variables and the escapes of regexes.
fn printed_words(text: &[u8], pattern: Span) -> Vec<Span> {
    let mut stretches = vec![pattern];
    for hole in holes(text, pattern) {
        let rest = stretches.pop().unwrap_or(pattern);
        stretches.push(Span::new(rest.start, hole.span.start));
        stretches.extend(hole.regex.filter(|_| !text[hole.span].starts_with(b"[[#")));
        stretches.push(Span::new(hole.span.end, rest.end));
    }
    let words = stretches.into_iter().flat_map(|stretch| words(text, stretch));
    words.filter(|word| text[word.start] == b'.' || !text[..word.start].ends_with(br"\")).collect()
}

/// How the modules of a file first write each word, by the word in lower case.
fn spellings_in_modules<'a>(document: &'a Document) -> FxHashMap<Vec<u8>, &'a [u8]> {
    let (text, mut spellings) = (document.text(), FxHashMap::default());
    for statement in document.regions().modules.iter().flat_map(|module| &module.statements.list) {
        for word in words(text, statement.span) {
            spellings.entry(text[word].to_ascii_lowercase()).or_insert(&text[word]);
        }
    }
    spellings
}

fn words(text: &[u8], stretch: Span) -> impl Iterator<Item = Span> {
    let mut end = stretch.start;
    let chunks = text[stretch].chunk_by(|&left, &right| is_name_byte(left) == is_name_byte(right));
    chunks.filter_map(move |chunk| {
        end += chunk.len();
        is_name_byte(chunk[0]).then(|| Span::new(end - chunk.len(), end))
    })
}

/// Whether a word is a mangled name or belongs to debug information.
fn has_capitals_in_ir(word: &[u8]) -> bool {
    word.starts_with(b"DW_")
        || ((word.starts_with(b"_Z") || word.starts_with(b"DI"))
            && word.iter().any(u8::is_ascii_lowercase))
}

/// The `outcome` of the copy as that of the `original`, whose capitals stay outside the edits.
pub(super) fn in_original_case(original: &[u8], mut outcome: Outcome) -> Outcome {
    let (changes, end) = (outcome.changes(), original.len());
    if let Some(output) = &mut outcome.output {
        let (mut old_start, mut new_start) = (0, 0);
        for (old, new) in changes.into_iter().chain([(end..end, output.len()..output.len())]) {
            output[new_start..new.start].copy_from_slice(&original[old_start..old.start]);
            (old_start, new_start) = (old.end, new.end);
        }
    }
    outcome.output.take_if(|output| output == original);
    let lines: Vec<_> = original.lines_with_terminator().collect();
    for finding in &mut outcome.findings {
        finding.quote(lines.get(finding.line - 1).unwrap_or(&&b""[..]));
    }
    outcome
}
