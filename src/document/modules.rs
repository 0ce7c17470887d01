//! Module edits: parses the functions that a pass asks for, and turns what it did into edits.

use super::dependents::Dependents;
use super::{Document, FindingKind};
use crate::ir::{Function, Module, ParseError};
use crate::syntax::{Edits, Span, contains};
use crate::testfile::ModuleRegion;
use bstr::ByteSlice;

const FUNCTION_NOT_READ: FindingKind = FindingKind::review(
    "function-not-read",
    "A function is not valid IR, so the passes that edit instructions leave it as it is.",
    "Mend the function and run again or, if it is invalid on purpose, accept this finding.",
)
.example(
    "define i32 @f() {
  ret i32 %undefined
}
",
);

const FUNCTION_PINNED: FindingKind = FindingKind::review(
    "function-pinned",
    "A function would change, but a machine function or a `uselistorder` depends on its exact instructions.",
    "Edit the function by hand, together with what depends on it.",
)
.example(
    "define i32 @f(i32 %x) {
  %dead = add i32 %x, 1
  ret i32 %x
  uselistorder i32 %x, { 1, 0 }
}
",
);

pub(super) const CHECKED_FUNCTION_CHANGED: FindingKind = FindingKind::prediction(
    "checked-function-changed",
    "The instructions of a function that check lines describe have changed.",
    "Run the test, and make sure that it still tests what it was written for.",
)
.example(
    "; RUN: opt -S %s | FileCheck %s
define i32 @f(i32 %x) {
  ; CHECK: add
  %dead = add i32 %x, 1
  ret i32 %x
}
",
);

/// What any pass that edits functions can report.
pub(crate) const MODULE_FINDINGS: &[FindingKind] =
    &[FUNCTION_NOT_READ, FUNCTION_PINNED, CHECKED_FUNCTION_CHANGED];

/// One function's edits can open the way for another's, by dropping a `blockaddress`.
const MOST_SWEEPS: usize = 32;

/// One module, while a pass edits it.
pub(crate) struct ModuleEditor<'a, 'e> {
    pub document: &'a Document<'a>,
    pub module: &'a Module<'a>,
    region: &'a ModuleRegion,
    /// Set when the first function is written.
    dependents: Option<Dependents>,
    edits: &'e mut Edits,
}

impl Document<'_> {
    /// What [`Self::edit_functions`] can report, for a pass that calls it to declare.
    pub const FUNCTION_FINDINGS: &'static [FindingKind] = MODULE_FINDINGS;

    /// A pass's `own` findings and then [`Self::FUNCTION_FINDINGS`], which make `N` together.
    pub const fn function_findings<const N: usize>(own: &[FindingKind]) -> [FindingKind; N] {
        let mut all = [FUNCTION_NOT_READ; N];
        let (first, rest) = all.split_at_mut(own.len());
        first.copy_from_slice(own);
        rest.copy_from_slice(Self::FUNCTION_FINDINGS);
        all
    }

    /// Calls `edit` for each function whose text holds one of `triggers`, then applies what it did.
    /// The trigger `""` takes every function.
    ///
    /// A function that cannot be read, or on whose exact instructions something else depends, is
    /// left as it is and reported. So is, for review, a changed function that checks describe.
    pub fn edit_functions(
        &mut self,
        triggers: &[&str],
        mut edit: impl FnMut(&Document, &mut Function),
    ) {
        if !triggers.iter().any(|trigger| self.holds(trigger)) {
            return;
        }
        self.edit_modules(|editor| {
            let document = editor.document;
            for &span in editor.definitions() {
                if triggers.iter().any(|trigger| contains(&document.text()[span], trigger))
                    && let Some(mut function) = editor.read(span)
                {
                    edit(document, &mut function);
                    editor.write(&function);
                }
            }
        });
    }

    /// Repeats [`Self::edit_functions`] until the text stays the same.
    pub fn edit_functions_until_stable(
        &mut self,
        triggers: &[&str],
        mut edit: impl FnMut(&Document, &mut Function),
    ) {
        for _ in 0..MOST_SWEEPS {
            let revision = self.revision();
            self.edit_functions(triggers, &mut edit);
            if self.revision() == revision {
                return;
            }
        }
    }

    /// Calls `edit` for each module, then applies the edits of the functions that it wrote.
    pub(crate) fn edit_modules(&mut self, mut edit: impl FnMut(&mut ModuleEditor)) {
        let mut edits = Edits::new();
        for region in self.modules() {
            let module = &Module::new(self.text(), &region.statements);
            edit(&mut ModuleEditor {
                document: self,
                module,
                region,
                dependents: None,
                edits: &mut edits,
            });
            module.finish(&mut edits);
        }
        self.apply(edits);
    }
}

impl<'a> ModuleEditor<'a, '_> {
    /// Where each function is defined.
    pub fn definitions(&self) -> &'a [Span] {
        &self.region.statements.functions
    }

    /// Parses a definition, or reports why it cannot.
    pub fn read(&self, definition: Span) -> Option<Function<'a>> {
        let report = |ParseError { offset, message }| {
            if !self.document.expects_error() {
                self.document.report(&FUNCTION_NOT_READ, offset, message);
            }
        };
        Function::parse(self.module, definition).map_err(report).ok()
    }

    fn dependents(&mut self) -> &Dependents {
        self.dependents
            .get_or_insert_with(|| Dependents::new(self.document, self.region, self.module))
    }

    /// Whether a function is unchanged or may change. If not, that is reported.
    pub fn may_write(&mut self, function: &Function) -> bool {
        let obstacle =
            function.is_changed().then(|| self.dependents().obstacle(function)).flatten();
        if let Some(obstacle) = obstacle {
            let message = format!("{obstacle} depends on `{}` as it is", function.name().as_bstr());
            self.document.report(&FUNCTION_PINNED, function.definition().start, message);
        }
        obstacle.is_none()
    }

    /// Adds a function's edits, if it may change.
    pub fn write(&mut self, function: &Function<'a>) {
        if !function.is_changed() || !self.may_write(function) {
            return;
        }
        function.print(self.edits);
        let start = function.definition().start;
        if self.dependents().are_checks_of(start) {
            let message =
                format!("`{}` has changed, and its checks have not", function.name().as_bstr());
            self.document.report(&CHECKED_FUNCTION_CHANGED, start, message);
        }
    }
}
