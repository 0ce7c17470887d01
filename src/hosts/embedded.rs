//! Migrates the IR in each string or code block as a file of its own.
//!
//! A snippet is decoded, loses its indentation, and gets a placeholder for each value that the
//! program interpolates. The pipeline migrates that text, and its edits are written back the same
//! way. Where a step cannot be undone with certainty, the snippet stays and is reported.

use super::blocks::CodeBlock;
use super::indentation::{self, DedentedText};
use super::languages::IrContainer;
use super::placeholders::{self, Placeholders};
use super::strings::{DecodedString, Interpolation, JoinedString, StringLiteral, TextEdit};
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
    String(JoinedString<'a>, DecodedString),
    Block(&'a [u8], CodeBlock),
}

/// What a migration makes of a snippet, in offsets of the host.
#[derive(Default)]
pub(super) struct SnippetRewrite {
    pub edits: Vec<TextEdit>,
    pub findings: Vec<(usize, Finding)>,
    pub changes_program: bool,
    /// The intrinsics that it declares, each with its old name and its new one.
    declared: Vec<(Vec<u8>, Vec<u8>)>,
    /// Whether it may go on with the module of the snippet before it.
    may_continue: bool,
}

impl SnippetRewrite {
    /// One finding in place of the rewrite, if that had an edit or needed review.
    pub(super) fn withheld(self, kind: &FindingKind, message: &str) -> Option<Self> {
        let review = self.findings.iter().find(|(_, finding)| finding.severity == Severity::Review);
        let offset = self.edits.first().map(|(span, _)| span.start).or(review.map(|it| it.0))?;
        Some(Self { findings: vec![(offset, Finding::unplaced(kind, message))], ..Self::default() })
    }
}

/// Adds a finding to each rewrite that gives an intrinsic the name of one in an earlier string,
/// if the two strings may be parts of one module.
pub(super) fn report_repeated_declarations(
    mut rewrites: Vec<SnippetRewrite>,
) -> Vec<SnippetRewrite> {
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

impl IrContainer {
    /// The string literals of `source`, in order. A document has none.
    pub(super) fn literals(self, source: &[u8]) -> Vec<StringLiteral> {
        match self {
            Self::Strings(syntax) | Self::ReadOnlyStrings(syntax) => syntax.literals(source),
            Self::None | Self::Blocks(_) => Vec::new(),
        }
    }

    /// The strings and blocks that may hold IR.
    pub(super) fn snippets<'a>(
        self,
        source: &'a [u8],
        literals: &'a [StringLiteral],
    ) -> Box<dyn Iterator<Item = Snippet<'a>> + 'a> {
        match self {
            Self::Strings(syntax) | Self::ReadOnlyStrings(syntax) => {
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

/// Whether any string or block of a file holds IR, or checks of IR.
pub(super) fn has_ir(container: IrContainer, source: &[u8], literals: &[StringLiteral]) -> bool {
    container.snippets(source, literals).any(|snippet| {
        let dedented = snippet.dedented();
        let placeholders = Placeholders::new(&dedented.text, snippet.interpolations(), 0);
        let text = placeholders.as_ref().map_or(&dedented.text, |it| &it.text);
        snippet.kind(text).is_some() || snippet.is_piece_with_pointer(text)
    })
}

impl Snippet<'_> {
    fn dedented(&self) -> DedentedText<'_> {
        match self {
            Self::String(_, decoded) => DedentedText::new(&decoded.text, b"", true),
            Self::Block(source, block) => {
                DedentedText::new(&source[block.span], &block.prefix, false)
            }
        }
    }

    fn interpolations(&self) -> &[Interpolation] {
        match self {
            Self::String(_, decoded) => &decoded.interpolations,
            Self::Block(..) => &[],
        }
    }

    /// The kind of file that the snippet's `text` is by itself. None if it holds no IR.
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

    /// Whether a unit test seems to compare some output with it.
    fn is_expected_output(&self) -> bool {
        matches!(self, Self::String(string, _) if string.is_compared())
    }

    /// Where a byte of the snippet's text stands in the source file.
    fn offset_in_host(&self, offset: usize) -> usize {
        match self {
            Self::String(group, decoded) => {
                decoded.offset_in_source(offset).unwrap_or(group.span().start)
            }
            Self::Block(_, block) => block.span.start + offset,
        }
    }

    /// The edits of the host that make `changes` to the text.
    fn write(&self, mut changes: Vec<TextEdit>) -> Option<Vec<TextEdit>> {
        match self {
            Self::String(group, decoded) => group.encode(decoded, &changes),
            Self::Block(_, CodeBlock { span: block, .. }) => {
                for (span, _) in &mut changes {
                    *span = Span::new(block.start + span.start, block.start + span.end);
                }
                Some(changes)
            }
        }
    }

    /// Migrates the snippet, which changes as a whole or not at all.
    pub(super) fn migrate<'m>(&self, migration: impl Fn() -> &'m Migration) -> SnippetRewrite {
        let (dedented, interpolations) = (self.dedented(), self.interpolations());
        let place = |line, column| self.offset_in_host(dedented.offset_of(line, column));
        let refusal = |kind, line, message: &str| SnippetRewrite {
            findings: vec![(place(line, 0), Finding::unplaced(kind, message))],
            ..SnippetRewrite::default()
        };
        let Some(placeholders) = Placeholders::new(&dedented.text, interpolations, 0) else {
            return match self.kind(&dedented.text) {
                Some(_) => {
                    refusal(&INTERPOLATED, 0, "the string has too many interpolated values to read")
                }
                None => SnippetRewrite::default(),
            };
        };
        let old = &placeholders.text[..];
        let unchanged = |findings| {
            let is_stale = self.is_piece_with_pointer(old)
                && migration().run(b"declare void @f(i8*)\n", FileKind::Ir).output.is_some();
            match is_stale {
                true => {
                    refusal(&INTERPOLATED, 0, "this part of an instruction has a typed pointer")
                }
                false => SnippetRewrite { findings, ..SnippetRewrite::default() },
            }
        };
        let Some(kind) = self.kind(old) else { return unchanged(Vec::new()) };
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
            let message = placeholders.reword(&finding.message, interpolations);
            (place(finding.line - 1, finding.column - 1), Finding { message, ..finding.clone() })
        };
        let findings: Vec<_> = outcome.findings.iter().map(locate).collect();
        let Some(new) = &outcome.output else {
            // A call that is cut off before its arguments reads as IR, but shows no pointer type.
            let is_cut_off = findings.is_empty() && old.trim_ascii_end().ends_with(b"(");
            return match is_cut_off {
                true => unchanged(findings),
                false => SnippetRewrite { findings, ..SnippetRewrite::default() },
            };
        };

        let hunks = indentation::hunks(old, new, &outcome.changes());
        let line = hunks.first().map_or(0, |(old, _)| old.start);
        if kind == FileKind::Ir && migration().settings().required_only {
            if self.is_expected_output() {
                let reason = "a test compares this with text that LLVM may not have printed";
                return refusal(&NOT_WRITTEN, line, reason);
            } else if are_valid_instructions(old, migration()) {
                return SnippetRewrite::default();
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
        let restored = placeholders.restore(new, interpolations).and_then(|restored| {
            if interpolations.is_empty() {
                return Ok(restored);
            }
            let stars = |text: &[u8]| memchr::memchr_iter(b'*', text).count();
            let is_about_value =
                |it: &Finding| it.severity == Severity::Review && placeholders.are_in(&it.text);
            let with_other_numbers = || {
                let other = Placeholders::new(&dedented.text, interpolations, 1)?;
                other.restore(&run(&other.text).output?, interpolations).ok()
            };
            if stars(new) < stars(old)
                && placeholders::may_hide_part_of_pointer(&dedented.text, interpolations)
            {
                Err("a value beside a `*` may hold an address space or another `*`")
            } else if outcome.findings.iter().any(is_about_value) {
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
                SnippetRewrite {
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

/// Whether `text` is loose instructions that need no change as input. Passes edit such lines as
/// they edit checks, so they are tried inside a function.
fn are_valid_instructions(text: &[u8], migration: &Migration) -> bool {
    let function = [b"define void @f() {\n", text, b"\n}\n"].concat();
    !recognize::is_module(text) && migration.run(&function, FileKind::Ir).output.is_none()
}

/// Whether `text` names a value such as `%3`.
fn has_numbered_value(text: &[u8]) -> bool {
    text.array_windows().any(|[sigil, digit]| *sigil == b'%' && digit.is_ascii_digit())
}
