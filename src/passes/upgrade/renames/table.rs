//! The intrinsics that `tools/derive` saw a release change.

use super::call::IntrinsicUse;
use super::intrinsics::{self, calls};
use super::names::{IntrinsicName, IntrinsicNames};
use super::signature::is_mangled_type;
use crate::document::{Document, FindingKind, Piece};
use crate::ir::same_tokens;
use crate::passes::release::{self, RELEASE, REMOVED, ReleaseChange, shown};
use crate::passes::upgrade::derived::DerivedRow;
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::Tokens;
use crate::testfile::Reading;
use rustc_hash::FxHashSet;

pub(super) const RENAMES: Pass = Pass::new(
    "derived-intrinsics",
    "Gives intrinsics the names and operands that a release gives them as it reads them.",
    rename,
)
.details("The rules come from running each release beside the one before, for the intrinsics of all targets.")
.example("declare ptr @llvm.returnaddress(i32)\n")
.options(&[PassOption { default: "23", ..RELEASE }])
.findings(&[intrinsics::NOT_CONVERTED]);

pub(super) const REPORTS: Pass = Pass::new(
    "lost-intrinsics",
    "Reports the intrinsics that a release removed, gave other types, or turns into other code.",
    report,
)
.details("The list comes from running each release beside the one before. It runs after the passes that have a rule.")
.example("$ --to 22\ndeclare void @llvm.aarch64.sme.zero(i64)\n")
.options(&[
    RELEASE,
    PassOption::new("removed", "{}", "More names that are reported, or better advice for one."),
])
.findings(&[REMOVED, REWRITTEN]);

const REWRITTEN: FindingKind = FindingKind::prediction(
    "intrinsic-rewritten",
    "A check names an intrinsic that the target turns into other code as it reads it, or no longer has.",
    "Run the test, and write the check as the new code is printed.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK: call i32 @llvm.amdgcn.atomic.inc.i32.p1(\n");

/// A row of kind `intrinsic`, for one name.
struct DerivedIntrinsic<'n> {
    fields: [&'static str; 6],
    /// The types in the name.
    suffix: Vec<&'n [u8]>,
}

impl<'n> DerivedIntrinsic<'n> {
    fn find(release: u32, IntrinsicName { name, rows, .. }: &'n IntrinsicName) -> Option<Self> {
        let &&DerivedRow { fields, .. } = rows.iter().find(|row| row.release == release)?;
        let parts = name[fields[0].len()..].split(|&byte| byte == b'.').skip(1);
        let entry = Self { fields, suffix: parts.filter(|part| !part.is_empty()).collect() };
        let is_suffix = |first: &&[u8]| entry.overloads() > 0 && is_mangled_type(first);
        entry.suffix.first().is_none_or(is_suffix).then_some(entry)
    }

    fn verdict(&self) -> &'static str {
        self.fields[1]
    }

    fn overloads(&self) -> usize {
        self.fields[2].parse().unwrap_or_default()
    }

    /// The signatures before and after, with `_` for a type that varies. The second is empty if the name is gone.
    fn shapes(&self) -> [&'static str; 2] {
        [self.fields[3], self.fields[4]]
    }

    fn detail(&self) -> &'static str {
        self.fields[5]
    }

    /// The row of the `intrinsics` pass for just this name.
    fn row(&self, name: &[u8]) -> Option<(String, String)> {
        if self.verdict() != "changed" || self.suffix.len() != self.overloads() {
            return None;
        }
        let (mut old, mut new) = (shown(name).into_owned(), self.detail().to_owned());
        for (index, part) in self.suffix.iter().enumerate() {
            new = new.replace(&format!("{{{}}}", index + 1), &shown(part));
        }
        if new.ends_with(')') {
            let names = (0..parameters(&Tokens::of(self.shapes()[0].as_bytes())).len())
                .map(|it| format!("a{it}"));
            old += &format!("({})", names.collect::<Vec<_>>().join(", "));
        }
        Some((old, new)).filter(|(old, new)| old != new)
    }

    /// Whether a use is of the old intrinsic. None if it may as well be of the new one.
    fn is_old(&self, call: &IntrinsicUse) -> Option<bool> {
        let [old, new] = self.shapes();
        if !fits(call, old) {
            return Some(false);
        }
        let is_new =
            !new.is_empty() && fits(call, new) && (new.contains('_') || self.suffix.is_empty());
        if is_new { None } else { Some(true) }
    }
}

fn parameters<'a>(shape: &Tokens<'a>) -> Vec<&'a [u8]> {
    let open = shape.partner(shape.len().saturating_sub(1)).unwrap_or_default();
    shape
        .split(open + 1..shape.len().saturating_sub(1))
        .into_iter()
        .map(|it| shape.text_of(it))
        .collect()
}

/// Whether nothing that a use shows speaks against this signature.
fn fits(call: &IntrinsicUse, shape: &str) -> bool {
    let tokens = Tokens::of(shape.as_bytes());
    let open = tokens.partner(tokens.len().saturating_sub(1)).unwrap_or_default();
    let agrees = |wanted: &[u8], shown: Option<&[u8]>| {
        // A module that is left as it is may still have typed pointers.
        let is_pointer = |shown: &[u8]| shown.ends_with(b"*") && wanted.starts_with(b"ptr");
        wanted == b"_" || shown.is_none_or(|shown| is_pointer(shown) || same_tokens(wanted, shown))
    };
    let (mut wanted, (shown, is_whole)) = (parameters(&tokens), call.operand_types());
    let is_variadic = wanted.pop_if(|last| *last == b"...").is_some();
    agrees(tokens.text_of(0..open), call.result_type())
        && wanted.iter().zip(&shown).all(|(wanted, shown)| agrees(wanted, *shown))
        && (is_variadic || shown.len() == wanted.len() || !is_whole && shown.len() < wanted.len())
}

/// Calls `visit` for each use of one of `names` in a wanted piece.
fn each_use(
    document: &Document,
    names: &[&[u8]],
    is_wanted: impl Fn(&Piece) -> bool,
    mut visit: impl FnMut(&Piece, &IntrinsicUse, usize),
) {
    let starts = names.iter().filter_map(|name| str::from_utf8(name).ok());
    let pieces = document.fact(IntrinsicNames::of).pieces(document, starts);
    for piece in pieces
        .into_iter()
        .filter(is_wanted)
        .filter(|it| it.is_check() || !release::is_frozen(document, it.span.start))
    {
        for call in calls(&document.tokens(&piece)) {
            let written = &document.text()[call.name];
            let literal = written.split(|byte| b"{[".contains(byte)).next().unwrap_or(written);
            if let Ok(index) = names.binary_search(&literal) {
                visit(&piece, &call, index);
            }
        }
    }
}

/// The names that have a row, sorted, and the row of each.
fn entries<'n>(
    names: &'n IntrinsicNames,
    options: &Options,
) -> (Vec<&'n [u8]>, Vec<DerivedIntrinsic<'n>>) {
    let with_rows = names.all().iter().filter(|it| !it.rows.is_empty());
    with_rows
        .filter_map(|it| Some((&it.name[..], DerivedIntrinsic::find(release::of(options), it)?)))
        .unzip()
}

fn rename(document: &mut Document, options: &Options) {
    let all = document.fact(IntrinsicNames::of);
    let (names, entries) = entries(&all, options);
    let mut rows: Vec<_> =
        names.iter().zip(&entries).map(|(name, entry)| entry.row(name)).collect();
    if rows.iter().all(Option::is_none) {
        return;
    }
    // The name may be that of an older form, or of a newer one whose suffix is left for LLVM to fill in.
    each_use(
        document,
        &names,
        |_| true,
        |_, call, index| {
            rows[index].take_if(|_| !fits(call, entries[index].shapes()[0]));
        },
    );
    let rows: Vec<_> = rows.iter().flatten().map(|(old, new)| (&old[..], &new[..])).collect();
    let release_change = ReleaseChange::printed(release::of(options));
    let edits = intrinsics::change(document, release_change, &rows);
    release_change.commit(document, edits);
}

fn report(document: &mut Document, options: &Options) {
    if !document.wants_findings() {
        return;
    }
    let (release, all) = (release::of(options), document.fact(IntrinsicNames::of));
    let advised = all.present(document, options.rows("removed"));
    intrinsics::report_removed(document, ReleaseChange::printed(release), &advised);
    let (names, entries) = entries(&all, options);
    // A longer name still matches, and the calls of a name agree with its declaration.
    let is_renamed =
        |entry: &DerivedIntrinsic| entry.verdict() == "changed" && !entry.shapes()[1].is_empty();
    let (names, entries): (Vec<_>, Vec<_>) =
        names.into_iter().zip(entries).filter(|it| !is_renamed(&it.1)).unzip();
    if names.is_empty() {
        return;
    }
    let mut is_current = vec![false; names.len()];
    if let [_] = document.regions().modules[..] {
        let is_declaration = |piece: &Piece| {
            !piece.is_check() && document.text()[piece.span].starts_with(b"declare")
        };
        each_use(document, &names, is_declaration, |_, call, index| {
            is_current[index] = entries[index].is_old(call) == Some(false)
        });
    }
    let is_all_current = is_current.iter().all(|&it| it);
    let is_held_back = ReleaseChange::printed(release).is_held_back(document);
    let mut reported = FxHashSet::default();
    each_use(
        document,
        &names,
        |it| it.is_check() || !is_all_current,
        |piece, call, index| {
            if reported.contains(&(index, piece.is_check()))
                || is_current[index] && !piece.is_check()
            {
                return;
            }
            let (entry, [old, new]) = (&entries[index], entries[index].shapes());
            let is_renamed = entry.verdict() == "changed";
            let is_old = match entry.is_old(call) {
                None => {
                    entry.verdict() == "rewritten"
                        && call.shows_all_operands()
                        && release::predates(document, release)
                }
                Some(is_old) => is_old && (new.is_empty() || call.shows_operands()),
            };
            let is_read = is_renamed || entry.verdict() == "rewritten";
            let matters = match piece.is_check() {
                true => !is_held_back && (piece.reading == Reading::Ir || new.is_empty()),
                false => !is_read,
            };
            if !is_old || !matters || !reported.insert((index, piece.is_check())) {
                return;
            }
            let name = entry.fields[0];
            let message = match entry
                .detail()
                .split(['{', '('])
                .next()
                .unwrap_or_default()
                .trim_end_matches('.')
            {
                "" if is_read => format!("LLVM {release} reads `{name}` as other code"),
                code if is_read => {
                    format!("LLVM {release} reads `{name}` as `{}`", code.replace(' ', "`, `"))
                }
                _ if new.is_empty() => format!("LLVM {release} has no `{name}`"),
                _ => format!("since LLVM {release}, `{name}` is `{new}`, and no longer `{old}`"),
            };
            document.report(
                if piece.is_check() { &REWRITTEN } else { &REMOVED },
                call.name.start,
                message,
            );
        },
    );
}
