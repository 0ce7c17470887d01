//! What passes edit: one file's text, its regions and its findings.
//!
//! The text is the only state. Whatever else a document holds is what a fresh reading would give,
//! so a pass sees exactly what it would see in a run of its own.

mod checks;
mod concerns;
mod dependents;
mod finding;
mod guards;
mod history;
mod layout;
mod modules;
mod outcome;
mod pieces;
mod restructure;
mod sieve;

pub use crate::testfile::{FileKind, Scope, Settings, ToolRole};
pub use finding::{Finding, FindingKind, Severity};
pub use outcome::Outcome;
pub use pieces::{Origin, Piece};

pub(crate) use concerns::CHECK_FINDINGS;
pub(crate) use finding::{place_findings, update_script};
pub(crate) use pieces::CHECK_NOT_UNDERSTOOD;

use crate::checks::gate::{self, definitions, line_offsets};
use crate::checks::guards::RetiredSpelling;
use crate::syntax::{AppliedEdit, Edits, NESTING_LIMIT, Span, contains};
use crate::testfile::{self, Checks, ModuleRegion, Pipeline, Regions, RunCommand, Stream};
use finding::PendingFinding;
use history::History;
use layout::TextLayout;
use memchr::memmem;
use sieve::Sieve;
use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// Reported for a file whose brackets nest past [`NESTING_LIMIT`].
pub(crate) const NESTING_TOO_DEEP: FindingKind = FindingKind::review(
    "nesting-too-deep",
    "Brackets nest deeper than the limit of 256, so the file is left as it is.",
    "Migrate the file by hand, or exclude it.",
);

/// One file while it is being migrated.
pub struct Document<'a> {
    original: &'a [u8],
    text: Cow<'a, [u8]>,
    kind: FileKind,
    settings: &'a Settings,
    layout: TextLayout,
    sieve: OnceCell<Sieve>,
    history: History,
    findings: RefCell<Vec<PendingFinding>>,
    /// False in the run that only tests whether a result is stable.
    wants_findings: bool,
    refused: Cell<bool>,
    /// The spellings that passes have taken out of use.
    retired: RefCell<Vec<RetiredSpelling>>,
    /// Whether each pass could edit the module and the checks alike.
    has_whole_scope: bool,
    /// What was known of the original, if a guard is to compare it with the result.
    original_layout: Option<TextLayout>,
}

impl<'a> Document<'a> {
    /// Starts from a file's bytes, of which there must be fewer than 4 GiB.
    pub fn new(bytes: &'a [u8], kind: FileKind, settings: &'a Settings) -> Self {
        Self {
            original: bytes,
            text: Cow::Borrowed(bytes),
            kind,
            settings,
            layout: TextLayout::default(),
            sieve: OnceCell::new(),
            history: History::default(),
            findings: RefCell::default(),
            wants_findings: true,
            refused: Cell::new(false),
            retired: RefCell::default(),
            original_layout: None,
            has_whole_scope: settings.scope == Scope::All,
        }
    }

    /// The text after all edits so far. Spans and offsets refer to it until the next edit.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Where `needle` stands in the text, from left to right.
    pub(crate) fn places<'s>(&'s self, needle: &'s str) -> impl Iterator<Item = usize> + 's {
        let search = || memmem::find_iter(&self.text, needle);
        self.may_hold(needle).then(search).into_iter().flatten()
    }

    /// False only if the text lacks `needle`. It takes no search.
    pub(crate) fn may_hold(&self, needle: &str) -> bool {
        self.sieve.get_or_init(|| Sieve::new(&self.text)).may_hold(needle.as_bytes())
    }

    /// Whether `needle` stands anywhere in the text.
    pub(crate) fn holds(&self, needle: &str) -> bool {
        self.may_hold(needle) && memmem::find(&self.text, needle.as_bytes()).is_some()
    }

    /// A fact about the text that several passes need. It is derived once for each revision, and
    /// known by its type.
    pub(crate) fn fact<T: 'static>(&self, derive: fn(&Self) -> T) -> Rc<T> {
        let known = self.layout.facts.borrow().iter().find(|fact| fact.is::<T>()).cloned();
        known.and_then(|fact| fact.downcast().ok()).unwrap_or_else(|| {
            let fact = Rc::new(derive(self));
            self.layout.facts.borrow_mut().push(fact.clone());
            fact
        })
    }

    /// What the file's ending says about it.
    pub fn kind(&self) -> FileKind {
        self.kind
    }

    /// How the user wants it read.
    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    /// Lets the next passes see other settings, which must read the file in the same way.
    pub(crate) fn use_settings(&mut self, settings: &'a Settings) {
        self.settings = settings;
        self.has_whole_scope &= settings.scope == Scope::All;
        self.layout.facts.borrow_mut().clear();
    }

    /// A number that grows whenever the text changes.
    pub fn revision(&self) -> usize {
        self.history.len()
    }

    /// Whether passes should look at it: it is IR, or has a RUN line or a `CHECK` directive.
    pub(crate) fn is_test(&self) -> bool {
        let has_check = || {
            self.checks()
                .directives
                .iter()
                .any(|directive| self.text()[directive.name].starts_with(b"CHECK"))
        };
        matches!(self.kind, FileKind::Ir | FileKind::Mir)
            || self.settings.as_opaquify
            || !self.pipelines().is_empty()
            || (contains(self.text(), "CHECK") && has_check())
    }

    /// Changes the text. Every edit of a check passes the gate, which keeps checks sound: line
    /// offsets stay true, a variable whose definition is edited away is defined at its next use,
    /// and an edit that is [not exact](Self::claim) is reported where that matters.
    pub fn apply(&mut self, mut edits: Edits) {
        if edits.is_empty() {
            return;
        }
        self.raise(gate::admit(&self.text, || self.test(), self.holds("-SAME"), &mut edits));
        let (text, changes) = edits.sweep(&self.text, Span::new(0, self.text.len()));
        if text == *self.text {
            return;
        }
        let lost = definitions::lost(&self.text, || self.test(), &text, &changes);
        let mut repairs =
            line_offsets::mend([&self.text, &text], &changes, self.kind, |mark| self.places(mark));
        self.advance(text, changes);
        if !lost.is_empty() {
            definitions::restore(self.test(), &lost, &mut repairs);
        }
        self.raise(gate::remove_emptied(
            &self.text,
            || self.test(),
            self.history.last(),
            &mut repairs,
        ));
        if !repairs.is_empty() {
            let (text, changes) = repairs.sweep(&self.text, Span::new(0, self.text.len()));
            self.advance(text, changes);
        }
    }

    fn advance(&mut self, text: Vec<u8>, changes: Vec<AppliedEdit>) {
        if self.revision() == 0 {
            self.original_layout = self.layout_to_compare();
        }
        self.layout = std::mem::take(&mut self.layout).follow(self, &text, &changes);
        if let Some(sieve) = self.sieve.get_mut() {
            sieve.follow(&text, &changes);
        }
        self.text = Cow::Owned(text);
        self.history.push(changes);
        debug_assert!(self.has_true_layout(), "the layout has not followed an edit");
    }

    fn has_true_layout(&self) -> bool {
        let fresh = Document::new(&self.text, self.kind, self.settings);
        self.layout.regions.get().is_none_or(|regions| regions == fresh.regions())
            && self.layout.checks.get().is_none_or(|checks| checks == fresh.checks())
    }

    /// Records a finding about the byte at `offset` of the current text.
    pub fn report(&self, kind: &FindingKind, offset: usize, message: impl Into<String>) {
        let pending = PendingFinding {
            kind: *kind,
            revision: self.revision(),
            offset,
            message: message.into(),
        };
        self.findings.borrow_mut().push(pending);
    }

    /// Whether anybody reads the findings. If not, a pass may skip the work that only reports.
    pub(crate) fn wants_findings(&self) -> bool {
        self.wants_findings
    }

    /// A number that grows with each finding.
    pub(crate) fn finding_count(&self) -> usize {
        self.findings.borrow().len()
    }

    fn has_reported(&self, kind: &FindingKind) -> bool {
        self.findings.borrow().iter().any(|finding| finding.kind.code == kind.code)
    }

    /// Whether the file is to stay as it is, so that no pass need look at it.
    pub(crate) fn is_refused(&self) -> bool {
        self.refused.get()
    }

    /// Records a finding, and gives up every edit to the file, past and future.
    pub fn refuse(&self, kind: &FindingKind, offset: usize, message: impl Into<String>) {
        if !self.refused.replace(true) {
            // What was said about edits no longer holds.
            self.findings.borrow_mut().clear();
            self.report(kind, offset, message);
        }
    }

    /// A document that starts from this one's result, if that is a change. It takes over what is
    /// known about the text.
    pub(crate) fn successor(&mut self) -> Option<Document<'_>> {
        (!self.refused.get() && self.revision() > 0 && *self.text != *self.original).then(|| {
            Document {
                layout: std::mem::take(&mut self.layout),
                sieve: std::mem::take(&mut self.sieve),
                wants_findings: false,
                ..Document::new(&self.text, self.kind, self.settings)
            }
        })
    }

    /// Ends the migration.
    pub fn finish(self) -> Outcome {
        let mut pending = self.findings.into_inner();
        let mut output = match self.text {
            Cow::Owned(text) if text != self.original => Some(text),
            _ => None,
        };
        if self.refused.get() {
            pending.truncate(1);
            output = None;
        }
        let findings = finding::locate(pending, &self.history, self.original, output.as_deref());
        Outcome::new(output, findings, self.history)
    }

    pub(crate) fn pipelines(&self) -> &[Pipeline] {
        self.layout.pipelines.get_or_init(|| testfile::pipelines(&self.text))
    }

    /// Every command of the RUN lines.
    pub(crate) fn commands(&self) -> impl Iterator<Item = &RunCommand> {
        self.pipelines().iter().flat_map(|pipeline| &pipeline.commands)
    }

    /// The FileCheck or grep of a stream.
    pub(crate) fn checker(&self, stream: &Stream) -> Option<&RunCommand> {
        stream.checker_in(self.pipelines())
    }

    /// The command whose output a stream checks.
    pub(crate) fn producer(&self, stream: &Stream) -> Option<&RunCommand> {
        stream.producer.map(|(line, stage)| &self.pipelines()[line].commands[stage])
    }

    pub(crate) fn checks(&self) -> &Checks {
        self.layout.checks.get_or_init(|| {
            let fragment = &self.regions().fragment;
            Checks::new(&self.text, self.kind, self.pipelines(), fragment, self.settings, false)
        })
    }

    /// The checks, read anew with those of assembly.
    pub(crate) fn checks_with_assembly(&self) -> Checks {
        Checks::new(&self.text, self.kind, self.pipelines(), &[], self.settings, true)
    }

    /// Whether checks and RUN lines may change.
    pub(crate) fn edits_checks(&self) -> bool {
        self.settings.scope != Scope::Ir
    }

    /// The IR of the file, whether or not it may change. Nothing, if it nests too deeply to read.
    pub(crate) fn regions(&self) -> &Regions {
        self.layout.regions.get_or_init(|| {
            let regions = Regions::new(&self.text, self.kind, self.pipelines());
            match regions.modules.iter().find_map(|module| module.statements.too_deep) {
                Some(offset) => {
                    self.refuse_nesting(offset);
                    Regions::default()
                }
                None => regions,
            }
        })
    }

    /// The modules that may change.
    pub(crate) fn modules(&self) -> &[ModuleRegion] {
        if self.settings.scope == Scope::Checks { &[] } else { &self.regions().modules }
    }

    /// Whether a RUN line wants a program to reject this file, so that its IR may be wrong on purpose.
    pub(crate) fn expects_error(&self) -> bool {
        self.commands().any(|command| {
            command.is_negated()
                && !command.is_filter()
                && command.role(self.settings) != Some(ToolRole::Filecheck)
        })
    }

    fn refuse_nesting(&self, offset: usize) {
        self.refuse(
            &NESTING_TOO_DEEP,
            offset,
            format!("brackets nest more than {NESTING_LIMIT} deep"),
        );
    }
}
