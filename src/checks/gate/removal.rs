//! Deletes check directives, and keeps the others meaningful: a `-NEXT` must not lose its anchor, a
//! `-NOT` its range, or a prefix its last check.

use crate::checks::{CheckedFile, Concern, ConcernKind, Directive, Suffix};
use crate::syntax::{Edits, Span, any_place, contains, line_around};
use crate::testfile::FileKind;

/// Which of a test's directives are to go.
pub(crate) struct CheckRemoval<'a> {
    test: CheckedFile<'a>,
    removed: Vec<bool>,
}

/// Deleted directives that are neighbours in a stream, with those that stay around them.
struct RemovedRun<'a> {
    before: Option<&'a Directive>,
    gone: Vec<(usize, &'a Directive)>,
    after: Option<&'a Directive>,
}

impl<'a> CheckRemoval<'a> {
    /// Plans to delete as many of `wanted`, indices of directives, as can go. One stays if it is
    /// its prefix's last check, or if a `-SAME` or `-EMPTY` counts on its line.
    pub fn new(test: CheckedFile<'a>, wanted: impl IntoIterator<Item = usize>) -> Self {
        let checks = test.checks;
        let mut removed = vec![false; checks.directives.len()];
        wanted.into_iter().for_each(|index| removed[index] = true);
        for stream in checks.distinct_streams() {
            // The directive that starts the last line of output.
            let mut line: Option<(usize, Suffix)> = None;
            for (index, directive) in checks.of(stream).filter(|(_, it)| it.suffix != Suffix::Not) {
                if let Some((start, suffix)) = line.filter(|_| !removed[index]) {
                    removed[start] &= match directive.suffix {
                        Suffix::Same => false,
                        Suffix::Empty => suffix == Suffix::Next,
                        _ => true,
                    };
                }
                if directive.suffix != Suffix::Same {
                    line = Some((index, directive.suffix));
                }
            }
        }
        let mut survives: Vec<_> = checks.prefixes.iter().map(|prefix| !prefix.is_run).collect();
        for (directive, &removed) in checks.directives.iter().zip(&removed) {
            survives[directive.prefix] |= !removed;
        }
        for (directive, removed) in checks.directives.iter().zip(&mut removed) {
            *removed &= survives[directive.prefix];
        }
        Self { test, removed }
    }

    /// Whether the directive with this index goes.
    pub fn removes(&self, index: usize) -> bool {
        self.removed[index]
    }

    /// The index of each deleted directive that kept two groups of `-DAG` apart or bounded a
    /// `-NOT`, with the concern to report.
    pub fn losses(&self) -> Vec<(usize, Concern)> {
        let checks = self.test.checks;
        let mut losses = Vec::new();
        if checks.directives.iter().all(Directive::is_ordered) {
            return losses;
        }
        for stream in checks.distinct_streams().into_iter().filter(|it| it.checker.is_some()) {
            let mut gap = RemovedRun { before: None, gone: Vec::new(), after: None };
            for next in checks.of(stream).map(Some).chain([None]) {
                if let Some(next) = next.filter(|&(index, _)| self.removed[index]) {
                    gap.gone.push(next);
                    continue;
                }
                gap.after = next.map(|(_, directive)| directive);
                losses.extend(gap.loss());
                gap.gone.clear();
                gap.before = gap.after;
            }
        }
        losses
    }

    /// Adds the edits that delete the directives. Returns the concerns of [`Self::losses`].
    pub fn write(&self, edits: &mut Edits) -> Vec<Concern> {
        if !self.removed.contains(&true) {
            return Vec::new();
        }
        self.release_anchors(edits);
        let (text, numbered_until) = (self.test.text, self.end_of_numbered_source());
        let directives = self.test.checks.directives.iter().zip(&self.removed);
        for whole in directives.filter(|(_, removed)| **removed).map(|(it, _)| it.whole(text)) {
            if whole.start < numbered_until {
                let before = text[line_around(text, whole.start).start..whole.start].iter().rev();
                let blanks = before.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                edits.delete(Span::new(whole.start - blanks, whole.end));
            } else {
                edits.delete_statement(text, whole);
            }
        }
        self.losses().into_iter().map(|(_, concern)| concern).collect()
    }

    /// Turns a `-NEXT` into a plain check if the plain check before it is deleted.
    fn release_anchors(&self, edits: &mut Edits) {
        let CheckedFile { text, checks, .. } = self.test;
        for stream in checks.distinct_streams() {
            let (mut has_lost_anchor, mut is_loose, mut last_kept) = (false, false, &b""[..]);
            for (index, directive) in checks.of(stream).filter(|(_, it)| it.suffix != Suffix::Not) {
                if self.removed[index] {
                    // If it only repeats the check before it, that one stays as the anchor,
                    // unless an empty line stood between the repeat and the `-NEXT`.
                    has_lost_anchor |= !directive.is_anchored();
                    is_loose |= !directive.is_anchored() && text[directive.pattern] != *last_kept;
                    is_loose |= has_lost_anchor && directive.suffix == Suffix::Empty;
                    continue;
                }
                if std::mem::take(&mut is_loose) && directive.suffix == Suffix::Next {
                    edits.delete(directive.suffix_span);
                }
                (has_lost_anchor, last_kept) = (false, &text[directive.pattern]);
            }
        }
    }

    /// If checks depend on the line numbers of a source file, the offset at which its code ends,
    /// and otherwise 0. A check that is deleted before that offset leaves an empty line.
    fn end_of_numbered_source(&self) -> usize {
        let CheckedFile { text, kind, checks, .. } = self.test;
        let names_line = |mark: &&str| {
            any_place(text, mark, |at| {
                matches!(text.get(at + mark.len()), Some(b'1'..=b'9'))
                    && checks.directive_at(at).is_some()
            })
        };
        let marks = ["line: ", "_l", "Line: ", ".c;", ".cpp;", ".c:", ".cpp:"];
        let prints_line =
            || ["\n#line ", "__LINE__", "__builtin_LINE"].iter().any(|it| contains(text, it));
        if kind != FileKind::Source || !(prints_line() || marks.iter().any(names_line)) {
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

impl RemovedRun<'_> {
    /// The concern that deleting these directives raises, if any, with the index of the one that
    /// causes it.
    fn loss(&self) -> Option<(usize, Concern)> {
        let mut bounds = self.gone.iter().filter(|(_, gone)| gone.is_ordered());
        let &(cause, first) = bounds.next()?;
        // If the deleted checks were tied to each other by `-NEXT`, they skipped no lines, so the
        // range of a `-NOT` grows only by the lines that are gone.
        let is_tight = bounds.all(|(_, gone)| gone.is_anchored());
        let with =
            |side: Option<&Directive>, suffix| side.filter(|it| it.suffix == suffix).copied();
        let concern = if let Some(not) = with(self.before, Suffix::Not)
            && !(is_tight && self.after.is_some_and(Directive::is_anchored))
        {
            let message = "the check that ended this one's range is deleted";
            ConcernKind::ForbidsMore.at(not.pattern.start, message)
        } else if let Some(not) = with(self.after, Suffix::Not)
            && !(is_tight && first.is_anchored())
        {
            let message = "the check that started this one's range is deleted";
            ConcernKind::ForbidsMore.at(not.pattern.start, message)
        } else {
            let dag = with(self.before, Suffix::Dag).and(with(self.after, Suffix::Dag))?;
            ConcernKind::OrderLost
                .at(dag.pattern.start, "this may now match before the group above")
        };
        Some((cause, concern))
    }
}
