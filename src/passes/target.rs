//! For the passes whose result depends on the data layout, which RUN lines can decide.

use crate::document::{Document, ToolRole};
use crate::ir::{Function, Runs};

/// What the RUN lines say about targets.
pub(super) fn runs(document: &Document) -> Runs {
    let mut runs = Runs::default();
    for command in document.commands() {
        let role = command.role(document.settings());
        // For clang, `-march` names a processor.
        let flags = match role {
            Some(ToolRole::Clang) => ["triple", "target"],
            _ => ["mtriple", "march"],
        };
        let values = |flag| command.values(flag).map(|(_, triple)| triple.to_vec());
        runs.triples.extend(flags.into_iter().flat_map(values));
        runs.has_back_end |=
            matches!(role, Some(ToolRole::Llc | ToolRole::Clang)) || command.name() == b"lli";
        runs.has_layout |= command.has_flag(|name| name == b"data-layout");
    }
    runs
}

/// [`Document::edit_functions`], for modules that know how they are run.
pub(super) fn edit_for_target(
    document: &mut Document,
    triggers: &[&str],
    mut edit: impl FnMut(&Document, &mut Function),
) {
    document.edit_functions(triggers, |document, function| {
        function.module().run_for(|| runs(document));
        edit(document, function);
    });
}
