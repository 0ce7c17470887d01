//! What the passes and the rules of a release share: which text they may touch, and `--keep-working-on`.

use super::error_checks::{named_in_error, shows_printed_code};
use crate::checks::guards::{Confirm, RetiredSpelling};
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::{Options, PassOption};
use crate::syntax::{Edits, Span, Tokens, line_around};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) use crate::passes::invalid_input::{is_frozen, keeps_its_error};

/// For the passes that several recipes run, each with the rows of its own release.
pub(super) const RELEASE: PassOption = PassOption::new(
    "release",
    "22",
    "The release of LLVM that made these changes. In a recipe with a `release`, it is that.",
);

/// For the passes that rewrite calls which LLVM would upgrade by itself.
pub(super) const KEEP_CALLS: PassOption = PassOption::new(
    "keep-calls",
    "false",
    "Change only the checks, and leave the module's calls for LLVM to upgrade as it reads them.",
);

pub(super) const HELD_BACK: FindingKind = FindingKind::note(
    "edit-held-back",
    "The release of `--keep-working-on` cannot read the new spelling. The old one stays, since both read it.",
    "Upgrade again without `--keep-working-on` once you drop that release.",
).example("$ --to 22 --keep-working-on 16\ndeclare void @f(ptr nocapture)\n");

pub(crate) const NO_COMMON_SPELLING: FindingKind = FindingKind::prediction(
    "no-common-spelling",
    "No spelling of this line suits both the target and the release of `--keep-working-on`, so the old one stays.",
    "Give each release its own check prefix or RUN line, or upgrade again once you drop the older release.",
).example("$ --to 22 --keep-working-on 16\n; RUN: opt -passes=lowerswitch %s\n");

pub(crate) const WEAKENED: FindingKind = FindingKind::review(
    "check-weakened",
    "A check tests less than it did: it names an operand that no longer exists, or forbids a spelling that LLVM no longer prints.",
    "If the test is about what was lost, check it in another way.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK: @llvm.lifetime.end.p0(i64 4, ptr %a)\n");

pub(super) const REMOVED: FindingKind = FindingKind::review(
    "feature-removed",
    "The module has something that a release of LLVM no longer accepts, and that no mechanical edit replaces.",
    "Rewrite the test as the message says, or delete it if it is about what was removed.",
)
.example("$ --to 22\ndeclare webkit_jscc void @f()\n");

pub(super) const ERROR_AT_RISK: FindingKind = FindingKind::review(
    "expected-error-at-risk",
    "The test expects its input to be refused, so the input stays. But the target refuses or upgrades this line, and may never get to the error that the test is about.",
    "If the test is about this very line, accept the finding. Otherwise upgrade the line by hand.",
)
.example("$ --to 22\n; RUN: not llvm-as %s\ndeclare void @f(x86_mmx, void)\n");

pub(super) const MEANING_CHANGED: FindingKind = FindingKind::review(
    "meaning-changed",
    "The target reads this without an error, but makes something else of it, so the test may now test another program.",
    "Write what the message says, or accept the finding if the test does not depend on it.",
)
.example("$ --to 22\n; RUN: llc %s\ndefine void @f() \"unsafe-fp-math\"=\"true\" {\n  ret void\n}\n");

pub(super) const PRINTED_DIFFERENTLY: FindingKind = FindingKind::prediction(
    "printed-differently",
    "The target prints this in another way, which no rule derives from the check.",
    "Run the test, and write the check as the new output has it.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK: !{ptr @f, !\"kernel\", i32 1}\n");

pub(super) const FLAG_REMOVED: FindingKind = FindingKind::prediction(
    "flag-removed",
    "A RUN line gives `opt`, `llc` or `clang` an option, a feature or a processor that the target release does not have.",
    "Find out what replaced it, which is often a function attribute or a parameter of the pass, or delete it.",
)
.example("$ --to 22\n; RUN: llc -enable-unsafe-fp-math %s\n");

pub(super) const OPCODE_REMOVED: FindingKind = FindingKind::prediction(
    "opcode-removed",
    "Machine IR, or a check of it, names an opcode that the target release does not have.",
    "Write the instruction that replaced it. If it only has a new name, add a rule.",
)
.example("$ --to 22\n; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: FPTRUNC_UPWARD_PSEUDO\n");

pub(super) const SUBSTITUTION_REMOVED: FindingKind = FindingKind::prediction(
    "substitution-removed",
    "A RUN line has a substitution that the lit of the target release does not expand.",
    "Write what the message says.",
)
.example("$ --to 22\n; RUN: opt %s -o %T/out.bc\n");

/// Those that a rule can name as its `finding`.
pub(super) const RULE_FINDINGS: &[FindingKind] = &[
    REMOVED,
    MEANING_CHANGED,
    PRINTED_DIFFERENTLY,
    WEAKENED,
    FLAG_REMOVED,
    OPCODE_REMOVED,
    SUBSTITUTION_REMOVED,
];

/// Which releases read the two spellings of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Compatibility {
    /// The release still reads the old spelling, and prints the new one.
    Printed,
    /// The release rejects the old spelling, or it is one of output that the release no longer prints.
    #[default]
    Rejected,
    /// The release rejects the old spelling, and every supported release reads the new one.
    Portable,
}

/// A change that a release of LLVM made.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReleaseChange {
    pub release: u32,
    compatibility: Compatibility,
}

impl ReleaseChange {
    pub const fn new(release: u32, compatibility: Compatibility) -> Self {
        Self { release, compatibility }
    }

    pub const fn printed(release: u32) -> Self {
        Self::new(release, Compatibility::Printed)
    }

    pub const fn rejected(release: u32) -> Self {
        Self::new(release, Compatibility::Rejected)
    }

    pub const fn portable(release: u32) -> Self {
        Self::new(release, Compatibility::Portable)
    }

    fn old_is_read(self) -> bool {
        self.compatibility == Compatibility::Printed
    }

    /// Such a change from before the first supported release.
    pub const PORTABLE: Self = Self::portable(15);

    /// Whether `--keep-working-on` names a release that is too old for it.
    pub fn is_held_back(self, document: &Document) -> bool {
        self.compatibility != Compatibility::Portable
            && document.settings().keep_working_on.is_some_and(|kept| kept < self.release)
    }

    /// Reports that input which is wrong on purpose has something that this change would have changed.
    pub fn endangers(self, document: &Document, offset: usize) {
        // A test for a release that already refused the old spelling has seen its error all the same.
        let is_newer = document.settings().from.is_some_and(|from| from >= self.release);
        if !self.old_is_read() && !is_newer && !document.holds("no longer supported") {
            let message = format!("LLVM {} refuses this too", self.release);
            document.report(&ERROR_AT_RISK, offset, message);
        }
    }

    /// Reports input which is wrong on purpose, if its error is about what LLVM upgrades at `span`.
    fn changes_subject(self, document: &Document, span: Span) {
        if let Some(subject) =
            named_in_error(document, span).filter(|_| may_predate(document, self.release))
        {
            let message = format!(
                "the error is about `{}`, which LLVM {} reads in another way",
                shown(subject),
                self.release
            );
            document.report(&ERROR_AT_RISK, span.start, message);
        }
    }

    /// `edits` without those of input that is wrong on purpose.
    fn spare_expected_errors(self, document: &Document, edits: Edits) -> Edits {
        if !keeps_its_error(document) {
            return edits;
        }
        let (text, regions) = (document.text(), document.regions());
        let is_input = |offset: usize| {
            let modules = regions.modules.iter().map(|module| &module.span);
            let line = &text[line_around(text, offset).start..offset];
            modules
                .chain(&regions.machine_functions)
                .any(|it| (it.start..=it.end).contains(&offset))
                && !matches!(line.trim_ascii_start(), [b';' | b'#', ..])
                && document.checks().directive_at(offset.saturating_sub(1)).is_none()
        };
        let ((new, changes), mut kept) =
            (edits.sweep(text, Span::new(0, text.len())), Edits::new());
        for change in changes {
            let at = change.old.start;
            match is_input(at) && is_frozen(document, at) {
                true if self.old_is_read() => self.changes_subject(document, change.old),
                true => self.endangers(document, at),
                false => kept.replace(change.old, &new[..][change.new]),
            }
        }
        kept
    }

    /// Applies `edits` or, if the change is held back, lists them.
    pub fn commit(self, document: &mut Document, edits: Edits) {
        if edits.is_empty() {
            return;
        }
        let edits = self.spare_expected_errors(document, edits);
        if !self.is_held_back(document) {
            return document.apply(edits);
        } else if edits.is_empty() {
            return;
        }
        let (text, modules) = (document.text(), document.modules());
        let is_input = |span: Span| {
            modules.iter().any(|module| {
                let list = &module.statements.list;
                let next = list.partition_point(|statement| statement.span.end < span.start);
                list.get(next).is_some_and(|statement| statement.span.start <= span.end)
            })
        };
        // The pipeline gives a check a pattern for both releases, or reports it.
        let checks = document.checks_with_assembly().directives;
        let is_check = |span: Span| {
            let line = line_around(text, span.start);
            let next = checks.partition_point(|it| it.pattern.end < span.start);
            checks.get(next).is_some_and(|it| {
                it.name.start < line.end && (it.name.start <= span.start || !is_input(span))
            })
        };
        for change in edits.sweep(text, Span::new(0, text.len())).1 {
            let at = change.old.trimmed(text);
            if is_check(at) {
                continue;
            }
            let kind =
                if self.old_is_read() && is_input(at) { &HELD_BACK } else { &NO_COMMON_SPELLING };
            let message = format!("the new spelling needs LLVM {}", self.release);
            document.report(kind, at.start, message);
        }
    }

    /// Calls `edit` for each piece that holds one of `triggers`, and commits the edits.
    pub fn rewrite(
        self,
        document: &mut Document,
        triggers: &[&str],
        mut edit: impl FnMut(&Document, &Piece, &Tokens, &mut Edits),
    ) {
        let mut edits = Edits::new();
        for piece in document.whole_lines(pieces_to_commit(document, triggers)) {
            let tokens = document.tokens(&piece);
            edit_piece(document, &piece, &mut edits, |edits| {
                edit(document, &piece, &tokens, edits)
            });
        }
        self.commit(document, edits);
    }

    /// Reports a check that this change's edit weakens.
    pub fn weakens(self, document: &Document, offset: usize, message: &str) {
        if !self.is_held_back(document) {
            document.report(&WEAKENED, offset, format!("since LLVM {}, {message}", self.release));
        }
    }

    /// Has a check reported that still holds `old` after all passes, unless a regex offers `new` beside it.
    pub fn retire(self, document: &Document, old: &str, new: &str, confirm: Confirm) {
        if document.wants_findings() && !self.is_held_back(document) {
            let message = format!("since LLVM {}, `{old}` is no longer printed", self.release);
            document.retire(RetiredSpelling {
                confirm,
                ..RetiredSpelling::new(old.to_owned(), new.to_owned(), message)
            });
        }
    }
}

/// The release that a pass runs for, which is that of its recipe.
pub(super) fn of(options: &Options) -> u32 {
    u32::try_from(options.integer(RELEASE.name)).unwrap_or(0)
}

/// Whether `--from`, or else the file itself, says that the test is older than `release`.
pub(super) fn predates(document: &Document, release: u32) -> bool {
    let settings = document.settings();
    settings.from.is_some_and(|from| from < release)
        || settings.older_than.is_some_and(|bound| bound <= release)
}

/// Whether the test may be older than `release`, for all that is known.
pub(super) fn may_predate(document: &Document, release: u32) -> bool {
    document.settings().from.is_none() || predates(document, release)
}

/// The pieces that hold one of `triggers`, less the input of a test that keeps its error.
pub(super) fn pieces(document: &Document, triggers: &[&str]) -> Vec<Piece> {
    let mut pieces = pieces_to_commit(document, triggers);
    pieces.retain(|it| it.is_check() || !is_frozen(document, it.span.start));
    pieces
}

/// The same with that input, whose edits [`ReleaseChange::commit`] withholds and reports.
pub(super) fn pieces_to_commit(document: &Document, triggers: &[&str]) -> Vec<Piece> {
    let mut pieces = document.pieces(triggers);
    leave_out_quoted_input(document, &mut pieces);
    pieces
}

/// Drops the checks in which an expected error quotes input that stays as it is.
pub(super) fn leave_out_quoted_input(document: &Document, pieces: &mut Vec<Piece>) {
    if !pieces.is_empty() && keeps_its_error(document) {
        pieces.retain(|it| !it.is_check() || shows_printed_code(document, it));
    }
}

/// Runs `edit`. A pattern in a RUN line gets the quotes and escapes that its new text needs.
pub(super) fn edit_piece(
    document: &Document,
    piece: &Piece,
    edits: &mut Edits,
    edit: impl FnOnce(&mut Edits),
) {
    let Origin::Argument(stream) = piece.origin else { return edit(edits) };
    let (text, mut own) = (document.text(), Edits::new());
    edit(&mut own);
    if own.is_empty() {
        return;
    }
    let is_extended = document.checker(&document.checks().streams[stream]).is_some_and(|grep| {
        grep.name() == b"egrep" || grep.has_flag(|flag| matches!(flag, b"E" | b"P"))
    });
    let (mut new, changes) = own.sweep(text, piece.span);
    for change in changes.iter().rev().filter(|_| is_extended) {
        for offset in (change.new.start..change.new.end).rev() {
            if matches!(new[offset], b'(' | b')') {
                new.splice(offset..=offset, [b'[', new[offset], b']']);
            }
        }
    }
    let is_quoted = matches!(text[..piece.span.start].last(), Some(b'"' | b'\''))
        || text[piece.span].iter().any(|byte| b"\"'\\".contains(byte));
    if !is_quoted && new.iter().any(|byte| b" ()<>#".contains(byte)) {
        new = [b"'", &new[..], b"'"].concat();
    }
    edits.replace(piece.span, new);
}

/// Bytes as they stand in a message.
pub(super) fn shown(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
