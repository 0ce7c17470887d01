//! Migrates the IR in each string or code block as a file of its own.

use super::blocks::Block;
use super::languages::Reader;
use super::margin::{self, Dedented};
use super::stand_ins::{self, StandIns};
use super::strings::{Decoded, Group, Hole, Literal, Replacement};
use super::{recognize, view};
use crate::pipeline::{FileKind, Finding, FindingKind, Migration, Severity};
use crate::syntax::{Span, contains};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const INTERPOLATED: FindingKind = FindingKind::review(
    "interpolated-ir",
    "IR in a string needs migrating, but the result depends on values that the program puts into it, so the string is left as it is.",
    "Migrate the string by hand, with the code that fills it.",
)
.source_example("$ --embedded\nvoid f() { printf(\"declare void @f(%s*)\\n\", type); }\n");

pub(super) const NOT_WRITTEN: FindingKind = FindingKind::review(
    "embedded-ir-kept",
    "Embedded IR needs migrating, but it is left as it is: the result would lose an instruction or not fit its literal, or the code around it may need the old text.",
    "Migrate it by hand, and see whether the code around it looks for the instruction.",
)
.source_example("$ --embedded\nchar *ir = \"define void @f() {\\n  %x = add i8 1, 2\\n  ret void\\n}\";\n");

pub(super) const DECLARED_TWICE: FindingKind = FindingKind::review(
    "embedded-declaration-repeated",
    "Two strings declared different intrinsics, which now have one name. If the program joins them into one module, LLVM rejects it.",
    "Delete the second declaration if both end up in the same module.",
)
.source_example("$ --embedded\nvoid f() {\n  ir += \"declare void @llvm.prefetch.p0i8(i8*)\\n\";\n  ir += \"declare void @llvm.prefetch.p0i32(i32*)\\n\";\n}\n");

/// No instruction fits in so few bytes of source, and most formats do.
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
    /// The intrinsics that it declares, each with its old name and its new one.
    declared: Vec<(Vec<u8>, Vec<u8>)>,
    /// Whether it may go on with the module of the snippet before it.
    may_continue: bool,
}

impl Rewrite {
    /// One finding in place of the rewrite, if that had an edit or needed review.
    pub(super) fn withheld(self, kind: &FindingKind, message: &str) -> Option<Self> {
        let review = self.findings.iter().find(|(_, finding)| finding.severity == Severity::Review);
        let offset = self.edits.first().map(|(span, _)| span.start).or(review.map(|it| it.0))?;
        Some(Self { findings: vec![(offset, Finding::unplaced(kind, message))], ..Self::default() })
    }
}

/// Adds a finding to each rewrite that gives an intrinsic the name of one in an earlier string,
/// if the two strings may be parts of one module.
pub(super) fn report_repeated_declarations(mut rewrites: Vec<Rewrite>) -> Vec<Rewrite> {
    let mut old_names = FxHashMap::default();
    for rewrite in &mut rewrites {
        let Some(&(Span { start, .. }, _)) = rewrite.edits.first() else { continue };
        if !rewrite.may_continue {
            old_names.clear();
        }
        for (old, new) in std::mem::take(&mut rewrite.declared) {
            if *old_names.entry(new.clone()).or_insert_with(|| old.clone()) != old {
                let name = String::from_utf8_lossy(&new);
                let message = format!("an earlier string also declares `{name}`");
                rewrite.findings.push((start, Finding::unplaced(&DECLARED_TWICE, message)));
            }
        }
    }
    rewrites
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
            Self::Strings(syntax) | Self::ClosedStrings(syntax) => {
                let groups = syntax.groups(source, literals);
                let promising = groups.filter(|group| match group.span().len() > SHORTEST {
                    true => group.contents().any(recognize::may_be_ir),
                    false => group.contents().any(|content| contains(content, "*")),
                });
                Box::new(promising.map(|group| {
                    let decoded = group.decode();
                    Snippet::String(group, decoded)
                }))
            }
            Self::Blocks(read) => {
                Box::new(read(source).into_iter().map(|it| Snippet::Block(source, it)))
            }
            Self::None => Box::new(std::iter::empty()),
        }
    }
}

pub(super) fn has_ir(reader: Reader, source: &[u8], literals: &[Literal]) -> bool {
    reader.snippets(source, literals).any(|snippet| {
        let dedented = snippet.dedented();
        let stand_ins = StandIns::new(&dedented.text, snippet.holes(), 0);
        let text = stand_ins.as_ref().map_or(&dedented.text, |it| &it.text);
        snippet.kind(text).is_some() || snippet.is_piece_with_pointer(text)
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

    /// Whether it holds IR itself, and not only checks of IR.
    pub(super) fn has_statements(&self) -> bool {
        recognize::is_ir(&self.dedented().text)
    }

    /// Whether it is less than an instruction, but shows a typed pointer.
    fn is_piece_with_pointer(&self, text: &[u8]) -> bool {
        matches!(self, Self::String(group, _) if recognize::has_typed_operand(text, group.is_appended()))
    }

    /// Under `--required-only`, tells why `old` must stay although `migration` would change it. The
    /// inner None means that nothing requires the change.
    fn objection_to_change(
        &self,
        old: &[u8],
        migration: &Migration,
    ) -> Option<Option<&'static str>> {
        if matches!(self, Self::String(group, _) if group.is_compared()) {
            return Some(Some("a test compares this with text that LLVM may not have printed"));
        }
        if recognize::is_module(old) {
            return None;
        }
        // Passes edit loose instructions as they edit checks, so they are tried as input.
        let function = [b"define void @f() {\n", old, b"\n}\n"].concat();
        migration.run(&function, FileKind::Ir).output.is_none().then_some(None)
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
            findings: vec![(place(line, 0), Finding::unplaced(kind, message))],
            ..Rewrite::default()
        };
        let Some(stand_ins) = StandIns::new(&dedented.text, holes, 0) else {
            return match self.kind(&dedented.text) {
                Some(_) => refusal(&INTERPOLATED, 0, "the string has too many holes to read"),
                None => Rewrite::default(),
            };
        };
        let old = &stand_ins.text[..];
        let Some(kind) = self.kind(old) else {
            let is_stale = self.is_piece_with_pointer(old)
                && migration().run(b"declare void @f(i8*)\n", FileKind::Ir).output.is_some();
            return match is_stale {
                true => {
                    refusal(&INTERPOLATED, 0, "this part of an instruction has a typed pointer")
                }
                false => Rewrite::default(),
            };
        };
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
        if kind == FileKind::Ir && migration().settings().required_only {
            match self.objection_to_change(old, migration()) {
                Some(Some(reason)) => return refusal(&NOT_WRITTEN, line, reason),
                Some(None) => return Rewrite::default(),
                None => {}
            }
        }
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
                let names =
                    recognize::declared_intrinsics(old).zip(recognize::declared_intrinsics(new));
                Rewrite {
                    edits,
                    findings,
                    changes_program: outcome.changes_program,
                    declared: names.map(|(old, new)| (old.to_vec(), new.to_vec())).collect(),
                    may_continue: matches!(self, Self::String(group, _)
                        if group.is_appended() || !contains(old, "define ")),
                }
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
