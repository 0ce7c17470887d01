//! LLVM prints an intrinsic's own attributes whatever the module declares, and most releases change some.

use super::intrinsics::{Names, calls};
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::upgrade::derived::Table;
use crate::passes::upgrade::step::{self, RELEASE, Step};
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
type Change = [&'static str; 2];

fn change_of(table: Table, kind: &str, name: &[u8]) -> Option<Change> {
    let label = table.row_by_prefix(&format!("{kind}-of"), name)?.get(1);
    table.row(kind, label.as_bytes()).map(|row| [row.get(1), row.get(2)])
}

fn run(document: &mut Document, options: &Options) {
    let release = step::release(options);
    let is_wanted = step::may_predate(document, release) && document.holds("llvm.");
    let triggers =
        if is_wanted { &["declare", "attributes", "Attrs:", "nounwind"][..] } else { &[] };
    let mut pieces = document.pieces_in_checks(triggers);
    pieces.retain(|piece| piece.is_check() && piece.reading == Reading::Ir);
    let Some(table) = pieces.first().and_then(|_| Table::of(release)) else { return };
    let mut edits = Edits::new();
    for piece in &pieces {
        let tokens = document.tokens(piece);
        for call in calls(&tokens).filter(|call| call.is_declaration) {
            if let Some(change) = change_of(table, "value-attributes", &document.text()[call.name])
            {
                call.replace_attributes(change.map(|lists| lists.split('|').collect()), &mut edits);
            }
        }
        if !document.is_negative(piece) {
            follow_list(document, table, piece, &tokens, &mut edits);
        }
    }
    Step::printed(release).commit(document, edits);
}

/// Whose function attributes a check lists.
enum Owners<'a> {
    /// These functions' and no others, each by its name or as empty.
    Known(Vec<&'a [u8]>),
    Unknown,
}

fn follow_list(
    document: &Document,
    table: Table,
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
    let names = document.fact(Names::of);
    let change = |name| change_of(table, "function-attributes", name);
    let is_broken = |[old, new]: Change| matches(old) && !matches(new);
    let broken = names.iter().filter_map(change).find(|&it| is_broken(it))?;
    let changes: Vec<Option<Change>> = match owners(document, index, tokens, is_comment) {
        Owners::Known(owners) => owners.into_iter().map(change).collect(),
        // Any function may have a short list, and a test that has the new list is up to date.
        Owners::Unknown if broken[0].split(' ').count() < 4 || document.holds(broken[1]) => {
            return None;
        }
        Owners::Unknown => {
            names.iter().filter_map(change).filter(|it| matches(it[0])).map(Some).collect()
        }
    };
    let [old, new] = changes.iter().flatten().copied().find(|&it| is_broken(it))?;
    if text[list] == *printed(old).as_bytes() && changes.iter().all(|it| *it == Some([old, new])) {
        edits.replace(list, printed(new));
    // Part of a list that `memory-effects` respells may match again.
    } else if text[list] == *printed(old).as_bytes()
        || new.contains("memory(") == old.contains("memory(")
    {
        let message =
            format!("LLVM {} prints `{new}` for an intrinsic that had `{old}`", table.release);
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
) -> Owners<'a> {
    let (text, directives) = (document.text(), &document.checks().directives);
    let function = |index: usize| {
        let tokens = document.tokens(&document.check_piece(index));
        let name = calls(&tokens).find(|call| call.is_declaration).map(|call| &text[call.name]);
        name.unwrap_or_default()
    };
    if is_comment {
        let next = (index + 1..directives.len())
            .find(|&it| directives[it].prefix == directives[index].prefix);
        return next.map_or(Owners::Unknown, |next| Owners::Known(vec![function(next)]));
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
    if users.is_empty() { Owners::Unknown } else { Owners::Known(users) }
}
