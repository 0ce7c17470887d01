//! A rule that renames a function must leave each name declared, and only once.

use super::Rule;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::syntax::{Edits, Kind, Tokens};
use rustc_hash::FxHashMap;

pub(super) const UNDECLARED: FindingKind = FindingKind::review(
    "symbol-undeclared",
    "A rule has rewritten only some uses of a function, or not its declaration. The module now uses a name that it does not declare.",
    "Add a rule for the uses that are left, or edit them by hand.",
)
.example("$ --rule @old($A)=>@new($A)\ndeclare void @old(i8)\n@p = global ptr @old\n");

/// Where the IR input has the token `name`.
pub(super) fn find_in_input(document: &Document, name: &str) -> Option<usize> {
    let input = document.pieces_to_read(&[name]).into_iter().filter(|piece| !piece.is_check());
    input.map(|piece| document.tokens(&piece)).find_map(|tokens| {
        let first = tokens.find_all(name).next()?;
        Some(tokens.span(first).start)
    })
}

/// Deletes a declaration that has become the twin of another, and reports a name that has none.
pub(super) fn mend_declarations(document: &mut Document, rule: &Rule) {
    let Some((old, rewrite)) = rule.retired_text().zip(rule.rewrite.as_ref()) else { return };
    let whole_names = rewrite
        .elements
        .iter()
        .enumerate()
        .filter(|(index, _)| rewrite.elements.get(index + 1).is_none_or(|next| !next.is_glued));
    let names = whole_names.filter_map(|(_, element)| element.literal()).chain([old]);
    let mut edits = Edits::new();
    for name in names.filter(|name| name.starts_with('@') && old.starts_with('@')) {
        // By module, the first use, and the statements that declare or define it.
        let mut modules = FxHashMap::<usize, (usize, Vec<(Piece, Tokens)>)>::default();
        for piece in document.pieces(&[name]) {
            let (Origin::Module(module), tokens) = (piece.origin, document.tokens(&piece)) else {
                continue;
            };
            let Some(place) = tokens.find_all(name).next() else { continue };
            let (_, declarations) =
                modules.entry(module).or_insert((tokens.span(place).start, Vec::new()));
            let is_subject = (0..place).all(|at| tokens.kind(at) != Kind::Global);
            if is_subject && (place == 0 || tokens.is_any(0, &["declare", "define"])) {
                declarations.push((piece, tokens));
            }
        }
        for (first_use, declarations) in modules.into_values() {
            // LLVM declares an intrinsic by itself.
            if declarations.is_empty() && (name == old || !name.starts_with("@llvm.")) {
                document.report(
                    &UNDECLARED,
                    first_use,
                    format!("{}nothing declares `{name}`", rule.since()),
                );
            }
            let is_defined = declarations.iter().any(|(_, tokens)| !tokens.is(0, "declare"));
            let twins = declarations.iter().filter(|(_, tokens)| tokens.is(0, "declare"));
            for (piece, _) in twins.skip(usize::from(!is_defined)) {
                edits.delete_statement(document.text(), piece.span);
            }
        }
    }
    document.apply(edits);
}
