//! LLVM prints an intrinsic's own attributes whatever the module declares, and most releases change some.

use super::intrinsics::calls;
use super::names::IntrinsicNames;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::release::{self, RELEASE, ReleaseChange};
use crate::passes::upgrade::derived::{self, DerivedTable};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Span, Tokens, contains, find, holes};
use crate::testfile::Reading;

pub(super) const PASS: Pass = Pass::new(
    "intrinsic-attributes",
    "Gives checks of an intrinsic's declaration the attributes that a release prints for it.",
    run,
)
.details(
    "It follows the attributes of parameters and results, `Function Attrs:` comments and attribute groups. \
     A group is reported if only some of the functions that share it change, or if the check shows only a part of it.",
)
.example(
    "; RUN: opt -S %s | FileCheck %s\n\
     ; CHECK: attributes #0 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }\n\
     declare i32 @llvm.smax.i32(i32, i32)\n",
)
.options(&[RELEASE])
.findings(&[ATTRIBUTES_CHANGED]);

const ATTRIBUTES_CHANGED: FindingKind = FindingKind::prediction(
    "intrinsic-attributes-changed",
    "A check shows attributes that the target no longer gives to an intrinsic, and no one new list takes their place.",
    "Run the test, and write the attribute groups as they are printed.",
)
.example(
    "$ --to 22\n; RUN: opt -S %s | FileCheck %s\n\
     ; CHECK: attributes #0 = { nocallback nofree {{.*}} }\ndeclare i32 @llvm.smax.i32(i32, i32)\n",
);

/// The attributes before a release, and after it.
type AttributeChange = [&'static str; 2];

/// The tables that give a name its label, and a label its change.
type AttributeTables = [&'static DerivedTable; 2];
static OF_FUNCTION: AttributeTables =
    [&derived::FUNCTION_ATTRIBUTE_LABELS, &derived::FUNCTION_ATTRIBUTES];
static OF_VALUES: AttributeTables = [&derived::VALUE_ATTRIBUTE_LABELS, &derived::VALUE_ATTRIBUTES];

/// The change in each release that has one.
fn changes_of(
    [labels, changes]: AttributeTables,
    name: &[u8],
) -> impl Iterator<Item = (u32, AttributeChange)> + use<> {
    let rows = labels
        .rows_by_prefix(name)
        .into_iter()
        .filter_map(|it| changes.row(it.release, it.fields[1].as_bytes()));
    rows.map(|row| (row.release, [row.fields[1], row.fields[2]]))
}

fn change_of(tables: AttributeTables, release: u32, name: &[u8]) -> Option<AttributeChange> {
    changes_of(tables, name).find(|it| it.0 == release).map(|it| it.1)
}

/// The checks that may show attributes, and how each release changed those of the file's intrinsics.
#[derive(Default)]
struct CheckedAttributes {
    pieces: Vec<Piece>,
    of_functions: Vec<(u32, AttributeChange)>,
    releases_of_values: Vec<u32>,
}

impl CheckedAttributes {
    fn of(document: &Document) -> Self {
        let mut found = Self::default();
        if !document.checks().are_foreign() && !document.fact(IntrinsicNames::of).all().is_empty() {
            found.pieces =
                document.pieces_in_checks(&["declare", "attributes", "Attrs:", "nounwind"]);
            let shows_attributes = |it: &[u8]| {
                it.starts_with(b"declare") || contains(it, "Attrs:") || contains(it, "= {")
            };
            found.pieces.retain(|it| {
                it.is_check()
                    && it.reading == Reading::Ir
                    && shows_attributes(&document.text()[it.span])
            });
        }
        if !found.pieces.is_empty() {
            for intrinsic in document.fact(IntrinsicNames::of).all() {
                found.of_functions.extend(changes_of(OF_FUNCTION, &intrinsic.name));
                found
                    .releases_of_values
                    .extend(changes_of(OF_VALUES, &intrinsic.name).map(|it| it.0));
            }
        }
        found
    }
}

fn run(document: &mut Document, options: &Options) {
    let release = release::of(options);
    if !release::may_predate(document, release) {
        return;
    }
    let checked = document.fact(CheckedAttributes::of);
    let changes: Vec<_> =
        checked.of_functions.iter().filter(|it| it.0 == release).map(|it| it.1).collect();
    if changes.is_empty() && !checked.releases_of_values.contains(&release) {
        return;
    }
    let mut edits = Edits::new();
    for piece in &checked.pieces {
        let tokens = document.tokens(piece);
        for call in calls(&tokens).filter(|call| call.is_declaration) {
            if let Some(change) = change_of(OF_VALUES, release, &document.text()[call.name]) {
                call.replace_attributes(change.map(|lists| lists.split('|').collect()), &mut edits);
            }
        }
        if !document.is_negative(piece) {
            follow_list(document, release, &changes, piece, &tokens, &mut edits);
        }
    }
    ReleaseChange::printed(release).commit(document, edits);
}

/// Whose function attributes a check lists.
enum AttributeOwners<'a> {
    /// These functions' and no others, each by its name or as empty.
    Known(Vec<&'a [u8]>),
    Unknown,
}

fn follow_list(
    document: &Document,
    release: u32,
    all_changes: &[AttributeChange],
    piece: &Piece,
    tokens: &Tokens,
    edits: &mut Edits,
) -> Option<()> {
    let (text, Origin::Check(index)) = (document.text(), piece.origin) else { return None };
    let written = &text[piece.span];
    let (start, is_comment) = match find(written, "Function Attrs:") {
        Some(mark) => (mark + "Function Attrs:".len(), true),
        None => (find(written, "= {")? + "= ".len(), false),
    };
    let list = Span::new(piece.span.start + start, piece.span.end).trimmed(text);
    let printed = |set: &str| if is_comment { set.to_owned() } else { format!("{{ {set} }}") };
    let matches = |set: &str| {
        literals(text, list)
            .try_fold(0, |from, literal| {
                Some(from + find(&printed(set).as_bytes()[from..], literal)? + literal.len())
            })
            .is_some()
    };
    let change = |name| change_of(OF_FUNCTION, release, name);
    let is_broken = |[old, new]: AttributeChange| matches(old) && !matches(new);
    let broken = all_changes.iter().copied().find(|&it| is_broken(it))?;
    let changes: Vec<Option<AttributeChange>> = match owners(document, index, tokens, is_comment) {
        AttributeOwners::Known(owners) => owners.into_iter().map(change).collect(),
        // Any function may have a short list, and a test that has the new list is up to date.
        AttributeOwners::Unknown
            if broken[0].split(' ').count() < 4 || document.holds(broken[1]) =>
        {
            return None;
        }
        AttributeOwners::Unknown => {
            all_changes.iter().copied().filter(|it| matches(it[0])).map(Some).collect()
        }
    };
    let [old, new] = changes.iter().flatten().copied().find(|&it| is_broken(it))?;
    if text[list] == *printed(old).as_bytes() && changes.iter().all(|it| *it == Some([old, new])) {
        edits.replace(list, printed(new));
    // Part of a list that `memory-effects` respells may match again.
    } else if text[list] == *printed(old).as_bytes()
        || new.contains("memory(") == old.contains("memory(")
    {
        let message = format!("LLVM {release} prints `{new}` for an intrinsic that had `{old}`");
        document.report(&ATTRIBUTES_CHANGED, list.start, message);
    }
    Some(())
}

/// The text of a pattern between its holes.
fn literals(text: &[u8], pattern: Span) -> impl Iterator<Item = &[u8]> {
    let mut start = pattern.start;
    let ends = holes(text, pattern).map(|hole| hole.span).chain([Span::at(pattern.end)]);
    ends.map(move |hole| &text[std::mem::replace(&mut start, hole.end)..hole.start])
}

fn owners<'a>(
    document: &'a Document,
    index: usize,
    tokens: &Tokens,
    is_comment: bool,
) -> AttributeOwners<'a> {
    let (text, directives) = (document.text(), &document.checks().directives);
    let function = |index: usize| {
        let tokens = document.tokens(&document.check_piece(index));
        let name = calls(&tokens).find(|call| call.is_declaration).map(|call| &text[call.name]);
        name.unwrap_or_default()
    };
    if is_comment {
        let next = (index + 1..directives.len())
            .find(|&it| directives[it].prefix == directives[index].prefix);
        return next
            .map_or(AttributeOwners::Unknown, |next| AttributeOwners::Known(vec![function(next)]));
    }
    let group = tokens
        .find_all("=")
        .next()
        .map(|equals| tokens.span_of(usize::from(tokens.is(0, "attributes"))..equals));
    let variable = group
        .and_then(|group| holes(text, group).find_map(|hole| hole.name))
        .map(|name| &text[name]);
    let number =
        group.map(|group| &text[group]).filter(|it| it.starts_with(b"#") && !contains(it, "{{"));
    let uses_it = |&other: &usize| {
        let pattern = directives[other].pattern;
        other != index
            && match variable {
                Some(variable) => holes(text, pattern)
                    .any(|hole| hole.name.is_some_and(|name| text[name] == *variable)),
                None => number.is_some_and(|number| {
                    contains(&text[pattern], number) && {
                        let tokens = document.tokens(&document.check_piece(other));
                        (0..tokens.len())
                            .any(|at| tokens.kind(at) == Kind::Hash && tokens.text(at) == number)
                    }
                }),
            }
            && !text[pattern].starts_with(b"attributes")
    };
    let users: Vec<_> = (0..directives.len()).filter(uses_it).map(function).collect();
    if users.is_empty() { AttributeOwners::Unknown } else { AttributeOwners::Known(users) }
}
