//! Intrinsics that a release renamed, gave other operands or removed.

use super::call::IntrinsicUse;
use super::names::IntrinsicNames;
use super::signature::{IntrinsicRow, IntrinsicSignature, stem};
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::ir::Module;
use crate::passes::release::{self, RELEASE, REMOVED, ReleaseChange, shown};
use crate::passes::{Options, Pass, PassOption, runs};
use crate::syntax::{Edits, Kind, Span, Statements, Tokens};
use crate::testfile::Reading;
use rustc_hash::{FxHashMap, FxHashSet};
use toml::Value;

pub(super) const PASS: Pass = Pass::new(
    "intrinsics",
    "Gives intrinsics their new names and operands, by the rows of a recipe.",
    run,
)
.details(
    "In a name, `.*` stands for any parts and `.?` for one; on the right, `{result}` and `{OPERAND}` \
     spell a type. An operand is a name, with its type where that tells old calls from new ones, or a \
     constant. `p align n` makes the operand `n` an attribute of `p`. A module changes all the calls \
     of an intrinsic, or none.",
)
.example("$ --to 22\ndeclare i32 @llvm.flt.rounds()\n")
.options(&[
    RELEASE,
    PassOption::new(
        "changed",
        "{}",
        "Each old name, with or without operands, and what it becomes.",
    )
    .checked(check_rows),
    PassOption::new(
        "declared",
        "{}",
        "For checks of declarations: each name, and the attributes of its parameters (`_` for none).",
    ),
    PassOption::new("removed", "{}", "Each name that is reported, and what to do about it."),
])
.findings(&[NOT_CONVERTED, REMOVED, release::WEAKENED, release::HELD_BACK, release::NO_COMMON_SPELLING]);

pub(super) const NOT_CONVERTED: FindingKind = FindingKind::review(
    "intrinsic-not-converted",
    "A use of a changed intrinsic does not have the operands that its row expects, so all its uses in the module stay.",
    "Write the new form by hand.",
).example("$ --to 22\n@f = global ptr @llvm.va_end\ndeclare void @llvm.va_end(ptr)\n");

fn check_rows(rows: &Value) -> Result<(), String> {
    let mut rows = rows.as_table().into_iter().flatten();
    rows.try_for_each(|(old, new)| IntrinsicRow::new(old, new.as_str().unwrap_or_default()).check())
}

fn run(document: &mut Document, options: &Options) {
    let release_change = ReleaseChange::printed(release::of(options));
    let names = document.fact(IntrinsicNames::of);
    let present = |table| names.present(document, options.rows(table));
    let (changed, declared, removed) =
        (present("changed"), present("declared"), present("removed"));
    report_removed(document, release_change, &removed);
    if !changed.is_empty() {
        let edits = change(document, release_change, &changed);
        release_change.commit(document, edits);
    }
    super::leftovers::report(document, release_change, options);
    if !(options.rows("declared").is_empty() || changed.is_empty() && declared.is_empty()) {
        follow_declarations(
            document,
            release_change,
            &options.table("declared").collect::<Vec<_>>(),
        );
    }
}

fn stems<'a>(rows: &[(&'a str, &str)]) -> Vec<&'a str> {
    rows.iter().map(|(old, _)| stem(old)).collect()
}

pub(super) fn calls<'t, 'a>(tokens: &'t Tokens<'a>) -> impl Iterator<Item = IntrinsicUse<'t, 'a>> {
    (0..tokens.len())
        .filter(|&index| matches!(tokens.kind(index), Kind::Global | Kind::Word))
        .filter_map(|index| IntrinsicUse::at(tokens, index))
}

/// What happens to one intrinsic in one module.
#[derive(Default)]
struct IntrinsicEdits {
    edits: Edits,
    /// Its declaration, with the new name.
    declaration: Option<(Span, Vec<u8>)>,
    is_changed: bool,
    /// A use that no row fits.
    misfit: Option<usize>,
}

pub(super) fn change(
    document: &Document,
    release_change: ReleaseChange,
    rows: &[(&str, &str)],
) -> Edits {
    let text = document.text();
    let mut by_stem = FxHashMap::<_, Vec<_>>::default();
    for (old, new) in rows {
        by_stem.entry(stem(old).as_bytes()).or_default().push(IntrinsicRow::new(old, new));
    }
    let mut edits = Edits::new();
    let mut plans: FxHashMap<(usize, &[u8]), IntrinsicEdits> = FxHashMap::default();
    for piece in
        document.whole_lines(document.fact(IntrinsicNames::of).pieces(document, stems(rows)))
    {
        let tokens = document.tokens(&piece);
        let mut of_pattern = Edits::new();
        for call in calls(&tokens) {
            let name = &text[call.name];
            // The row of `a.*` is not for `a.mask.i8`, if `a.mask.*` has rows of its own.
            let ends = [name.len()].into_iter().chain(memchr::memrchr2_iter(b'.', b'{', name));
            let mut by_length = ends.filter_map(|end| by_stem.get(&name[..end])).map(|rows| {
                rows.iter().filter_map(|row| Some((row, row.old.rest_of(name)?))).peekable()
            });
            let Some(mut named) = by_length.find_map(|mut it| it.peek().is_some().then_some(it))
            else {
                continue;
            };
            let mut own = Edits::new();
            let done = named.find(|(row, _)| call.has_operands_of(row)).and_then(|(row, rest)| {
                Some((
                    call.new_name(row, rest)?,
                    call.edit_operands(row, &|ty| alignment(document, &piece, ty), &mut own)?,
                ))
            });
            if let Some((new_name, _)) = &done {
                own.replace(call.name, new_name);
            }
            if let Origin::Module(module) = piece.origin {
                let plan = plans.entry((module, name)).or_default();
                let Some((new_name, _)) = done else {
                    plan.misfit.get_or_insert(call.name.start);
                    continue;
                };
                plan.edits.append(own);
                plan.is_changed = true;
                if call.is_declaration && new_name != name {
                    plan.declaration = Some((piece.span, new_name));
                }
            } else if let Some((_, loses_operand)) = done {
                of_pattern.append(own);
                if loses_operand && piece.is_check() {
                    release_change.weakens(
                        document,
                        call.name.start,
                        "an operand that this checked is gone",
                    );
                }
            }
        }
        release::edit_piece(document, &piece, &mut edits, |edits| edits.append(of_pattern));
    }
    carry_out(document, release_change, plans, &mut edits);
    edits
}

/// The alignment of a scalar in the module of `piece`, or for a check in the first.
fn alignment(document: &Document, piece: &Piece, ty: &[u8]) -> Option<u64> {
    let index = if let Origin::Module(index) = piece.origin { index } else { 0 };
    let nothing = Statements::default();
    let statements = document.regions().modules.get(index).map_or(&nothing, |it| &it.statements);
    let module = Module::new(document.text(), statements);
    module.run_for(|| runs(document));
    let layout = module.layout(ty)?;
    // Every target with 64-bit pointers aligns what is no wider to its size.
    let widest = if module.knows_pointers() { module.data_layout().pointer_bits(0) } else { 0 };
    match module.leaves_layout_open() {
        true => (layout.bits <= widest.max(32).into()).then_some(layout.size),
        false => Some(layout.alignment),
    }
}

fn carry_out(
    document: &Document,
    release_change: ReleaseChange,
    plans: FxHashMap<(usize, &[u8]), IntrinsicEdits>,
    edits: &mut Edits,
) {
    let mut plans: Vec<_> = plans.into_iter().filter(|(_, plan)| plan.is_changed).collect();
    plans.sort_by_key(|(_, plan)| plan.declaration.as_ref().map(|(span, _)| *span));
    let is_renamed = plans.iter().any(|(_, plan)| plan.declaration.is_some());
    let mut declared = if is_renamed { declared_names(document) } else { FxHashSet::default() };
    for ((module, name), plan) in plans {
        if let Some(offset) = plan.misfit.filter(|&it| !release::is_frozen(document, it)) {
            let message = format!(
                "LLVM {} changed `{}`, and this use does not fit",
                release_change.release,
                shown(name)
            );
            document.report(&NOT_CONVERTED, offset, message);
            continue;
        }
        edits.append(plan.edits);
        if let Some((span, new_name)) = plan.declaration
            && !declared.insert((module, new_name))
        {
            edits.delete_statement(document.text(), span);
        }
    }
}

/// The functions that each module declares.
fn declared_names(document: &Document) -> FxHashSet<(usize, Vec<u8>)> {
    let name = |piece: &Piece| {
        let Origin::Module(module) = piece.origin else { return None };
        let tokens = document.tokens(piece);
        let call = calls(&tokens).find(|call| call.is_declaration)?;
        Some((module, document.text()[call.name].to_vec()))
    };
    document.pieces(&["declare"]).iter().filter_map(name).collect()
}

/// LLVM prints an intrinsic's own attributes, whatever the module declares.
fn follow_declarations(
    document: &mut Document,
    release_change: ReleaseChange,
    rows: &[(&str, &str)],
) {
    let mut edits = Edits::new();
    let text = document.text();
    for (index, directive) in document.checks().directives.iter().enumerate() {
        let piece = document.check_piece(index);
        let is_wanted = text[directive.pattern].starts_with(b"declare")
            && piece.is_check()
            && piece.reading == Reading::Ir;
        if !is_wanted || !document.edits_checks() {
            continue;
        }
        let tokens = document.tokens(&piece);
        for call in calls(&tokens) {
            let row = rows.iter().find(|(name, _)| {
                IntrinsicSignature::new(name).rest_of(&text[call.name]).is_some()
            });
            if let Some((_, printed)) = row {
                call.set_attributes(
                    &printed.split(',').map(str::trim).collect::<Vec<_>>(),
                    &mut edits,
                );
            }
        }
    }
    release_change.commit(document, edits);
}

pub(super) fn report_removed(
    document: &Document,
    release_change: ReleaseChange,
    rows: &[(&str, &str)],
) {
    if rows.is_empty() || !document.wants_findings() {
        return;
    }
    let mut seen = FxHashSet::default();
    let pieces = document.fact(IntrinsicNames::of).pieces(document, stems(rows));
    for piece in
        pieces.iter().filter(|it| !it.is_check() && !release::is_frozen(document, it.span.start))
    {
        for call in calls(&document.tokens(piece)) {
            let name = &document.text()[call.name];
            let row = rows.iter().find(|(old, _)| {
                let row = IntrinsicRow::new(old, old);
                row.old.rest_of(name).is_some() && call.has_exactly(&row)
            });
            if let Some((old, advice)) = row.filter(|(old, _)| seen.insert(*old)) {
                let form = if old.ends_with(')') { " with these operands" } else { "" };
                let message = format!(
                    "LLVM {} has no `{}`{form}: {advice}",
                    release_change.release,
                    stem(old)
                );
                document.report(&REMOVED, call.name.start, message);
            }
        }
    }
}
