//! What all upgrade passes share: which text they may touch, and `--keep-working-on`.

use crate::document::{Document, FileKind, FindingKind, Origin, Piece, ToolRole};
use crate::passes::{Options, PassOption};
use crate::syntax::{Edits, Mode, Span, Tokens, contains, holes};
use crate::testfile::Reading;

/// For the passes that several recipes run, each with the rows of its own release.
pub(super) const RELEASE: PassOption =
    PassOption::new("release", "22", "The release of LLVM that made these changes.");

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

pub(super) const NO_COMMON_SPELLING: FindingKind = FindingKind::prediction(
    "no-common-spelling",
    "No spelling of this line suits both the target and the release of `--keep-working-on`, so the old one stays.",
    "Give each release its own check prefix or RUN line, or upgrade again once you drop the older release.",
).example("$ --to 22 --keep-working-on 16\n; RUN: opt -S %s | FileCheck %s\n; CHECK: ptr nocapture %p\n");

pub(super) const WEAKENED: FindingKind = FindingKind::review(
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

/// A change that a release of LLVM made.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The first release that reads, and prints, the new spelling.
    pub release: u32,
    /// Whether later releases still read the old spelling in a module.
    old_is_read: bool,
}

impl Step {
    /// The release still reads the old spelling, and prints the new one.
    pub const fn printed(release: u32) -> Self {
        Self { release, old_is_read: true }
    }

    /// The release rejects the old spelling.
    pub const fn rejected(release: u32) -> Self {
        Self { release, old_is_read: false }
    }

    /// A change whose result every supported release reads.
    pub const PORTABLE: Self = Self::rejected(0);

    /// Whether `--keep-working-on` names a release that is too old for it.
    pub fn is_held_back(self, document: &Document) -> bool {
        document.settings().keep_working_on.is_some_and(|kept| kept < self.release)
    }

    /// Applies `edits` or, if the step is held back, lists them.
    pub fn commit(self, document: &mut Document, edits: Edits) {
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
        for change in edits.sweep(text, Span::new(0, text.len())).1 {
            let at = change.old.trimmed(text);
            let kind =
                if self.old_is_read && is_input(at) { &HELD_BACK } else { &NO_COMMON_SPELLING };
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
        for piece in pieces(document, triggers) {
            let tokens = document.tokens(&piece);
            edit_piece(document, &piece, &mut edits, |edits| {
                edit(document, &piece, &tokens, edits)
            });
        }
        self.commit(document, edits);
    }

    /// Reports a check that this step's edit weakens.
    pub fn weakens(self, document: &Document, offset: usize, message: &str) {
        if !self.is_held_back(document) {
            document.report(&WEAKENED, offset, format!("since LLVM {}, {message}", self.release));
        }
    }

    /// Reports a negative check that hides the old spelling in a regex, where no edit reaches it.
    pub fn report_hidden(self, document: &Document, piece: &Piece, old: &str, new: &str) {
        let text = document.text();
        if piece.mode != Mode::Pattern || !document.is_negative(piece) {
            return;
        }
        for regex in holes(text, piece.span).filter_map(|hole| hole.regex) {
            if contains(&text[regex], old) && !contains(&text[regex], new) {
                self.weakens(document, regex.start, &format!("`{old}` is printed as `{new}`"));
            }
        }
    }
}

/// The value of [`RELEASE`].
pub(super) fn release(options: &Options) -> u32 {
    u32::try_from(options.integer(RELEASE.name)).unwrap_or(0)
}

/// Whether `--from` says that the tests are older than `release`.
pub(super) fn predates(document: &Document, release: u32) -> bool {
    document.settings().from.is_some_and(|from| from < release)
}

/// Whether the file's IR is wrong on purpose. An error of `llc` comes from the back end, which
/// must first be able to read the module.
pub(super) fn keeps_its_error(document: &Document) -> bool {
    let is_back_end = |role| role == Some(ToolRole::Llc) && document.kind() != FileKind::Mir;
    let mut negated = document.commands().filter(|command| command.is_negated());
    document.expects_error()
        && negated.any(|command| {
            let role = command.role(document.settings());
            !command.is_filter() && role != Some(ToolRole::Filecheck) && !is_back_end(role)
        })
}

/// The pieces that hold one of `triggers`, less the input of a test that keeps its error.
pub(super) fn pieces(document: &Document, triggers: &[&str]) -> Vec<Piece> {
    let mut pieces = document.pieces(triggers);
    if !pieces.is_empty() && keeps_its_error(document) {
        pieces.retain(|piece| piece.is_check() && piece.reading == Reading::Ir);
    }
    pieces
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
