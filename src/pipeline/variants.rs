//! A migration's settings, as they hold for one file and for some of its passes.

use std::cell::OnceCell;

use super::Settings;
use crate::document::{Document, Scope};
use crate::passes::older_than;

/// Each variant is made only if the file needs it.
pub(super) struct Variants<'a> {
    given: &'a Settings,
    dated: OnceCell<Settings>,
    checks_only: OnceCell<Settings>,
}

impl<'a> Variants<'a> {
    pub fn new(given: &'a Settings) -> Self {
        Self { given, dated: OnceCell::new(), checks_only: OnceCell::new() }
    }

    /// Tells the passes what the file shows of its age, before they edit the signs away.
    pub fn infer_age<'d>(&'d self, document: &mut Document<'d>) {
        if let older_than @ Some(_) = older_than(document) {
            document.use_settings(
                self.dated.get_or_init(|| Settings { older_than, ..self.given.clone() }),
            );
        }
    }

    /// Runs a pass so that it changes only checks and RUN lines.
    pub fn on_checks<'d>(
        &'d self,
        document: &mut Document<'d>,
        run: impl FnOnce(&mut Document<'d>),
    ) {
        let whole = document.settings();
        if whole.scope != Scope::Ir {
            let narrow = || Settings { scope: Scope::Checks, ..whole.clone() };
            document.use_settings(self.checks_only.get_or_init(narrow));
            run(document);
            document.use_settings(whole);
        }
    }
}
