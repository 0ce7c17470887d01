//! Deletes the declarations, and the checks of them, that remangling has made equal to an earlier
//! one: `@llvm.prefetch.p0i8` and `@llvm.prefetch.p0i32` are both `@llvm.prefetch.p0`.

use super::remangle_intrinsics::has_mangled_pointer;
use crate::checks::Suffix;
use crate::checks::gate::whole_line;
use crate::document::{Document, FindingKind, Origin};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Tokens, contains};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

pub(super) const PASS: Pass = Pass::new("merge-declarations", "Keeps the first of the declarations that remangling made equal.", run)
    .details("Each module of a file is treated by itself, and so are the checks of each prefix.")
    .example("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\ndeclare void @llvm.prefetch.p0(ptr, i32, i32, i32)\n")
    .findings(&[CLASH]);

const CLASH: FindingKind = FindingKind::review(
    "declarations-clash",
    "Two functions with different types have one name once it is remangled.",
    "Rename one of them, or list the name under `keep` in `[options.remangle-intrinsics]`.",
)
.example("declare void @llvm.acme.p0i8(i8*)\ndeclare i32 @llvm.acme.p0i32(i32*)\n");

fn run(document: &mut Document, _: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    let mut seen = FxHashMap::default();
    let mut repeated_checks = Vec::new();
    for piece in
        document.pieces(&["declare "]).iter().filter(|piece| has_mangled_pointer(&text[piece.span]))
    {
        let tokens = document.tokens(piece);
        let name = (0..tokens.len()).find(|&index| tokens.kind(index) == Kind::Global);
        let Some(name) =
            name.filter(|&name| tokens.is(0, "declare") && has_mangled_pointer(tokens.text(name)))
        else {
            continue;
        };
        // Modules and prefixes are numbered apart.
        let scope = match piece.origin {
            Origin::Module(index) => (false, index),
            Origin::Check(index) if !document.is_negative(piece) => {
                (true, document.checks().directives[index].prefix)
            }
            Origin::Fragment => (true, usize::MAX),
            _ => continue,
        };
        let unquoted: Vec<u8> =
            tokens.text(name).iter().copied().filter(|&byte| byte != b'"').collect();
        let types = signature(&tokens, name);
        match (seen.entry((scope, unquoted)), piece.origin) {
            (Entry::Vacant(entry), _) => drop(entry.insert(types)),
            (Entry::Occupied(_), Origin::Check(index)) => {
                add_paragraph(document, index, &mut repeated_checks)
            }
            (Entry::Occupied(first), _) if *first.get() == types => {
                edits.delete_statement(text, piece.span)
            }
            _ => document.report(
                &CLASH,
                tokens.span(name).start,
                "an earlier declaration has this name and another type",
            ),
        }
    }
    document.remove_checks(repeated_checks.iter().map(|&it| document.check_piece(it)), &mut edits);
    document.apply(edits);
}

/// Adds to `going` the check of a declaration, and those of the lines that LLVM prints with it: the
/// `; Function Attrs:` above it, and one empty line.
fn add_paragraph(document: &Document, declaration: usize, going: &mut Vec<usize>) {
    let (test, directives) = (document.test(), &document.checks().directives);
    let suffix_at = |index: usize| {
        let neighbour = directives.get(index)?;
        (neighbour.prefix == directives[declaration].prefix).then_some(neighbour.suffix)
    };
    let mut paragraph = whole_line(test.checks, declaration);
    let above = paragraph.start.wrapping_sub(1);
    if matches!(suffix_at(above), Some(Suffix::Plain | Suffix::Next | Suffix::Label))
        && suffix_at(paragraph.start) == Some(Suffix::Next)
        && contains(test.written(above), "Function Attrs")
    {
        paragraph.start = above;
    }
    let above = paragraph.start.wrapping_sub(1);
    if suffix_at(paragraph.start) == Some(Suffix::Next)
        && suffix_at(above) == Some(Suffix::Empty)
        && going.last() != Some(&above)
    {
        paragraph.start = above;
    } else if suffix_at(paragraph.end) == Some(Suffix::Empty) {
        paragraph.end += 1;
    }
    going.extend(paragraph);
}

/// The tokens of the result and parameter types, without names and attributes.
fn signature<'a>(tokens: &Tokens<'a>, name: usize) -> Vec<&'a [u8]> {
    let result = tokens.type_start(name).unwrap_or(name)..name;
    let parameters = tokens.split(tokens.parenthesized(name + 1).unwrap_or_default());
    let types = parameters.into_iter().map(|parameter| {
        parameter.start..tokens.type_end(parameter.start).unwrap_or(parameter.end)
    });
    [result].into_iter().chain(types).flatten().map(|index| tokens.text(index)).collect()
}
