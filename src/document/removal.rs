//! Deletes check directives without stranding their neighbours.

use super::{Document, FileKind};
use crate::syntax::{Edits, Span, line_around};
use crate::testfile::Suffix;

/// Which of a document's directives are to go.
pub(crate) struct Removal<'a> {
    document: &'a Document<'a>,
    removed: Vec<bool>,
}

impl<'a> Removal<'a> {
    /// Plans to delete as many of `wanted`, indices of directives, as can safely go. One stays if
    /// it is its prefix's last check, or if the next line's `-SAME` or `-EMPTY` depends on it.
    pub fn new(document: &'a Document<'a>, wanted: impl IntoIterator<Item = usize>) -> Self {
        let checks = document.checks();
        let mut removed = vec![false; checks.directives.len()];
        for index in wanted {
            removed[index] = true;
        }
        for stream in checks.distinct_streams() {
            let mut previous: Option<usize> = None;
            for (index, directive) in checks.of(stream) {
                if let Some(previous) = previous.filter(|_| !removed[index]) {
                    let follows_on = checks.directives[previous].suffix == Suffix::Next;
                    removed[previous] &= directive.suffix != Suffix::Same
                        && (directive.suffix != Suffix::Empty || follows_on);
                }
                previous = Some(index);
            }
        }
        let mut survives = vec![false; checks.prefixes.len()];
        for (directive, &removed) in checks.directives.iter().zip(&removed) {
            survives[directive.prefix] |= !removed || !checks.prefixes[directive.prefix].is_run;
        }
        for (directive, removed) in checks.directives.iter().zip(&mut removed) {
            *removed &= survives[directive.prefix];
        }
        Self { document, removed }
    }

    /// Whether the directive with this index goes.
    pub fn removes(&self, index: usize) -> bool {
        self.removed[index]
    }

    /// Deletes the directives. A `-NEXT` that followed a check of any line now checks any line itself.
    pub fn write(&self, edits: &mut Edits) {
        if !self.removed.contains(&true) {
            return;
        }
        let (text, checks) = (self.document.text(), self.document.checks());
        for stream in checks.distinct_streams() {
            let (mut unanchored, mut last_kept) = (false, &b""[..]);
            for (index, directive) in
                checks.of(stream).filter(|(_, directive)| directive.suffix != Suffix::Not)
            {
                if self.removed[index] {
                    // A repeat leaves its twin as the anchor.
                    unanchored |= !directive.is_anchored() && text[directive.pattern] != *last_kept;
                    continue;
                }
                if std::mem::take(&mut unanchored) && directive.suffix == Suffix::Next {
                    edits.delete(directive.suffix_span);
                }
                last_kept = &text[directive.pattern];
            }
        }
        let numbered_until = self.end_of_numbered_source();
        for (directive, _) in
            checks.directives.iter().zip(&self.removed).filter(|(_, removed)| **removed)
        {
            let whole = directive.whole(text);
            if whole.start < numbered_until {
                let before = text[line_around(text, whole.start).start..whole.start].iter().rev();
                let blanks = before.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                edits.delete(Span::new(whole.start - blanks, whole.end));
            } else {
                edits.delete_statement(text, whole);
            }
        }
    }

    /// Where the source ends, if checks spell out its line numbers. Up to there, a deleted check leaves its line empty.
    fn end_of_numbered_source(&self) -> usize {
        let text = self.document.text();
        let names_line = |mark: &&str| {
            let is_checked = |at: usize| self.document.checks().directive_at(at).is_some();
            let has_number = |at: usize| matches!(text.get(at + mark.len()), Some(b'1'..=b'9'));
            self.document.places(mark).any(|at| has_number(at) && is_checked(at))
        };
        let marks = ["line: ", "_l", "Line: ", ".c;", ".cpp;", ".c:", ".cpp:"];
        if self.document.kind() != FileKind::Source
            || !(self.document.holds("\n#line ") || marks.iter().any(names_line))
        {
            return 0;
        }
        let is_comment = |line: &[u8]| {
            matches!(line.trim_ascii_start(), [] | [b'/', b'/', ..] | [b'#', b'e', b'n', b'd', ..])
        };
        let trailing =
            text.split_inclusive(|&byte| byte == b'\n').rev().take_while(|line| is_comment(line));
        text.len() - trailing.map(<[u8]>::len).sum::<usize>()
    }
}
