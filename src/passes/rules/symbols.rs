//! What follows from a rule that renames a function: each name must be declared once, and assembly has the new one.

use super::Rule;
use super::lines::RuleRegion;
use super::pattern::RulePattern;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::target::AssemblyChecks;
use crate::syntax::{Edits, Kind, Span, Tokens, is_name_byte};
use memchr::memmem;
use rustc_hash::FxHashMap;

pub(super) const UNDECLARED: FindingKind = FindingKind::review(
    "symbol-undeclared",
    "A rule has rewritten only some uses of a function, or not its declaration. The module now uses a name that it does not declare.",
    "Add a rule for the uses that are left, or edit them by hand.",
)
.example("$ --rule @old($A)=>@new($A)\ndeclare void @old(i8)\n@p = global ptr @old\n");

/// Whether the input, in any language, still has the text that a rule takes out of use.
pub(super) fn is_left_in_input(document: &Document, rule: &Rule, old: &str) -> bool {
    let hits: Vec<_> = document.places(old).map(|at| Span::new(at, at + old.len())).collect();
    let mut is_left = false;
    rule.for_each_line(document, &hits, false, |line| {
        is_left |= !line.is_check() && line.tokens.find_all(old).next().is_some();
    });
    is_left
}

/// The functions and variables that a rewrite names in full.
fn new_globals(rewrite: &RulePattern) -> impl Iterator<Item = &str> {
    let is_whole = |index: usize| rewrite.elements.get(index + 1).is_none_or(|next| !next.is_glued);
    let whole = rewrite.elements.iter().enumerate().filter(move |(index, _)| is_whole(*index));
    whole.filter_map(|(_, element)| element.literal()).filter(|name| name.starts_with('@'))
}

/// Assembly spells a symbol without its `@`, and on some targets after a `_`.
pub(super) fn rename_in_assembly(document: &mut Document, rule: &Rule) {
    let Some((old, rewrite)) = rule.retired_text().zip(rule.rewrite.as_ref()) else { return };
    let (Some(bare), [new]) = (old.strip_prefix('@'), &Vec::from_iter(new_globals(rewrite))[..])
    else {
        return;
    };
    if bare.is_empty()
        || !rule.applies_in(RuleRegion::Assembly)
        || is_left_in_input(document, rule, old)
    {
        return;
    }
    let (text, mut edits) = (document.text(), Edits::new());
    for directive in document.fact(AssemblyChecks::of).directives(&rule.definition.target) {
        let pattern = &text[directive.pattern];
        for start in memmem::find_iter(pattern, bare) {
            let before = pattern[..start].strip_suffix(b"_").unwrap_or(&pattern[..start]);
            let is_whole = !before
                .last()
                .into_iter()
                .chain(pattern.get(start + bare.len()))
                .any(|&it| is_name_byte(it));
            // The first word of a line is a mnemonic, unless it is a label.
            if is_whole && (!before.is_empty() || pattern[start + bare.len()..].starts_with(b":")) {
                let start = directive.pattern.start + start;
                edits.replace(Span::new(start, start + bare.len()), &new[1..]);
            }
        }
    }
    document.apply(edits);
}

/// Deletes a declaration that has become the twin of another, and reports a name that has none.
pub(super) fn mend_declarations(document: &mut Document, rule: &Rule) {
    let Some((old, rewrite)) = rule.retired_text().zip(rule.rewrite.as_ref()) else { return };
    let mut edits = Edits::new();
    for name in new_globals(rewrite).chain([old]).filter(|_| old.starts_with('@')) {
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
