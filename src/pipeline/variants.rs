//! The settings of a migration, as they are adjusted for one file or for one pass.

use std::cell::OnceCell;

use super::Settings;
use crate::document::{Document, Scope};
use crate::passes::older_than;

/// Owns the adjusted settings, which a document only borrows. Each is made when it is first needed.
pub(super) struct SettingsVariants<'a> {
    given: &'a Settings,
    with_age: OnceCell<Settings>,
    checks_only: OnceCell<Settings>,
    /// Whether the passes are run to predict how LLVM itself respells the module as it reads it.
    imitates_reader: bool,
}

impl<'a> SettingsVariants<'a> {
    pub fn new(given: &'a Settings) -> Self {
        Self {
            given,
            with_age: OnceCell::new(),
            checks_only: OnceCell::new(),
            imitates_reader: false,
        }
    }

    /// Settings for predicting how LLVM reads a module. Under them, [`Self::on_checks`] lets a pass edit the input too.
    pub fn imitating_reader(given: &'a Settings) -> Self {
        Self { imitates_reader: true, ..Self::new(given) }
    }

    /// Tells the passes how old the file must be, before they edit the evidence away.
    pub fn infer_age<'d>(&'d self, document: &mut Document<'d>) {
        if let older_than @ Some(_) = older_than(document) {
            document.use_settings(
                self.with_age.get_or_init(|| Settings { older_than, ..self.given.clone() }),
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
        if self.imitates_reader {
            run(document);
        } else if whole.scope != Scope::Ir {
            let narrow = || Settings { scope: Scope::Checks, ..whole.clone() };
            document.use_settings(self.checks_only.get_or_init(narrow));
            run(document);
            document.use_settings(whole);
        }
    }

    /// Whether [`Self::on_checks`] has kept any pass from editing the input.
    pub fn has_spared_input(&self) -> bool {
        self.checks_only.get().is_some()
    }
}
