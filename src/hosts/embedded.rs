//! Migrates the IR in each string or code block as a file of its own.

use super::blocks::Block;
use super::languages::Reader;
use super::margin::{self, Dedented};
use super::stand_ins::{self, StandIns};
use super::strings::{Decoded, Group, Hole, Literal, Replacement};
use super::{finding, recognize, view};
use crate::pipeline::{FileKind, Finding, FindingKind, Migration, Severity};
use crate::syntax::Span;
use rustc_hash::FxHashSet;

pub(super) const INTERPOLATED: FindingKind = FindingKind::review(
    "interpolated-ir",
    "IR in a string needs migrating, but the result depends on values that the program puts into it, so the string is left as it is.",
    "Migrate the string by hand, with the code that fills it.",
)
.source_example("$ --embedded\nvoid f() { printf(\"declare void @f(%s*)\\n\", type); }\n");

pub(super) const NOT_WRITTEN: FindingKind = FindingKind::review(
    "embedded-ir-kept",
    "Embedded IR needs migrating, but the result would lose an instruction or would not fit its kind of literal, so it is left as it is.",
    "Migrate it by hand, and see whether the code around it looks for the instruction.",
)
.source_example("$ --embedded\nchar *ir = \"define void @f() {\\n  %x = add i8 1, 2\\n  ret void\\n}\";\n");

/// No IR fits in so few bytes of source, and most formats do.
const SHORTEST: usize = 10;

/// A string or a block that may hold IR.
pub(super) enum Snippet<'a> {
    String(Group<'a>, Decoded),
    Block(&'a [u8], Block),
}

/// What a migration makes of a snippet, in offsets of the host.
#[derive(Default)]
pub(super) struct Rewrite {
    pub edits: Vec<Replacement>,
    pub findings: Vec<(usize, Finding)>,
    pub changes_program: bool,
}

impl Reader {
    pub(super) fn literals(self, source: &[u8]) -> Vec<Literal> {
        match self {
            Self::Strings(syntax) | Self::ClosedStrings(syntax) => syntax.literals(source),
            Self::None | Self::Blocks(_) => Vec::new(),
        }
    }

    /// The strings and blocks that may hold IR.
    pub(super) fn snippets<'a>(
        self,
        source: &'a [u8],
        literals: &'a [Literal],
    ) -> Box<dyn Iterator<Item = Snippet<'a>> + 'a> {
        match self {
            Self::Strings(syntax) => {
                let groups = syntax.groups(source, literals);
                let promising = groups.filter(|group| {
                    group.span().len() > SHORTEST && group.contents().any(recognize::may_be_ir)
                });
                Box::new(promising.map(|group| {
                    let decoded = group.decode();
                    Snippet::String(group, decoded)
                }))
            }
            Self::Blocks(read) => {
                Box::new(read(source).into_iter().map(|it| Snippet::Block(source, it)))
            }
            Self::None | Self::ClosedStrings(_) => Box::new(std::iter::empty()),
        }
    }
}

pub(super) fn has_ir(reader: Reader, source: &[u8], literals: &[Literal]) -> bool {
    reader.snippets(source, literals).any(|snippet| {
        let dedented = snippet.dedented();
        let stand_ins = StandIns::new(&dedented.text, snippet.holes(), 0);
        snippet.kind(stand_ins.as_ref().map_or(&dedented.text, |it| &it.text)).is_some()
    })
}

impl Snippet<'_> {
    fn dedented(&self) -> Dedented<'_> {
        match self {
            Self::String(_, decoded) => Dedented::new(&decoded.text, b"", true),
            Self::Block(source, block) => Dedented::new(&source[block.span], &block.prefix, false),
        }
    }

    fn holes(&self) -> &[Hole] {
        match self {
            Self::String(_, decoded) => &decoded.holes,
            Self::Block(..) => &[],
        }
    }

    fn kind(&self, text: &[u8]) -> Option<FileKind> {
        let is_declared = matches!(self, Self::Block(_, block) if block.is_declared);
        recognize::kind_of(text)
            .filter(|&kind| !is_declared || kind == FileKind::Mir)
            .or(is_declared.then_some(FileKind::Ir))
    }

    fn offset_in_host(&self, offset: usize) -> usize {
        match self {
            Self::String(group, decoded) => {
                decoded.offset_in_source(offset).unwrap_or(group.span().start)
            }
            Self::Block(_, block) => block.span.start + offset,
        }
    }

    /// The edits of the host that make `changes` to the text.
    fn write(&self, mut changes: Vec<Replacement>) -> Option<Vec<Replacement>> {
        match self {
            Self::String(group, decoded) => group.encode(decoded, &changes),
            Self::Block(_, Block { span: block, .. }) => {
                for (span, _) in &mut changes {
                    *span = Span::new(block.start + span.start, block.start + span.end);
                }
                Some(changes)
            }
        }
    }

    /// A snippet changes as a whole or not at all.
    pub(super) fn migrate<'m>(&self, migration: impl Fn() -> &'m Migration) -> Rewrite {
        let (dedented, holes) = (self.dedented(), self.holes());
        let place = |line, column| self.offset_in_host(dedented.offset_of(line, column));
        let refusal = |kind, line, message: &str| Rewrite {
            findings: vec![(place(line, 0), finding(kind, message))],
            ..Rewrite::default()
        };
        let Some(stand_ins) = StandIns::new(&dedented.text, holes, 0) else {
            return match self.kind(&dedented.text) {
                Some(_) => refusal(&INTERPOLATED, 0, "the string has too many holes to read"),
                None => Rewrite::default(),
            };
        };
        let old = &stand_ins.text[..];
        let Some(kind) = self.kind(old) else { return Rewrite::default() };
        let run = |text: &[u8]| match kind {
            FileKind::Source => super::run_on_view(
                migration(),
                kind,
                text,
                &[text, &view::implied_run_lines(text)].concat(),
            ),
            _ => migration().run(text, kind),
        };
        let outcome = run(old);
        let locate = |finding: &Finding| {
            let message = stand_ins.reword(&finding.message, holes);
            (place(finding.line - 1, finding.column - 1), Finding { message, ..finding.clone() })
        };
        let findings = outcome.findings.iter().map(locate).collect();
        let Some(new) = &outcome.output else { return Rewrite { findings, ..Rewrite::default() } };

        let hunks = margin::hunks(old, new, &outcome.changes());
        let line = hunks.first().map_or(0, |(old, _)| old.start);
        let (before, after) = (recognize::instructions(old), recognize::instructions(new));
        let kept: FxHashSet<&[u8]> = after.iter().copied().chain([&[][..]]).collect();
        if kind == FileKind::Ir
            && (after.len() < before.len() || !before.iter().all(|it| kept.contains(it)))
        {
            return refusal(&NOT_WRITTEN, line, "the migration would drop an instruction");
        }
        if matches!(self, Self::String(..)) && recognize::starts_within_pointer(old) {
            return refusal(
                &INTERPOLATED,
                0,
                "a pointer type starts in the code before the string",
            );
        }
        let restored = stand_ins.restore(new, holes).and_then(|restored| {
            if holes.is_empty() {
                return Ok(restored);
            }
            let stars = |text: &[u8]| memchr::memchr_iter(b'*', text).count();
            let is_about_hole =
                |it: &Finding| it.severity == Severity::Review && stand_ins.are_in(&it.text);
            let with_other_numbers = || {
                let other = StandIns::new(&dedented.text, holes, 1)?;
                other.restore(&run(&other.text).output?, holes).ok()
            };
            if stars(new) < stars(old) && stand_ins::may_hide_part_of_pointer(&dedented.text, holes)
            {
                Err("a value beside a `*` may hold an address space or another `*`")
            } else if outcome.findings.iter().any(is_about_hole) {
                Err("a pass cannot read a line without the values in it")
            } else if after.len() != before.len() && has_numbered_value(old) {
                Err("new instructions would change the numbers of values")
            } else if with_other_numbers().as_ref() != Some(&restored) {
                Err("a pass would compute with one of the values")
            } else {
                Ok(restored)
            }
        });
        match restored.map(|new| self.write(dedented.changes(&new, &hunks))) {
            Ok(Some(edits)) => {
                Rewrite { edits, findings, changes_program: outcome.changes_program }
            }
            Ok(None) => {
                refusal(&NOT_WRITTEN, line, "this kind of literal cannot hold the new text")
            }
            Err(reason) => refusal(&INTERPOLATED, line, reason),
        }
    }
}

fn has_numbered_value(text: &[u8]) -> bool {
    text.array_windows().any(|[sigil, digit]| *sigil == b'%' && digit.is_ascii_digit())
}
