//! Data layouts that LLVM once let pass.

use crate::document::{Document, FindingKind};
use crate::passes::release::{self, RELEASE, ReleaseChange};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Kind, Span};
use bstr::ByteSlice;

pub(super) const PASS: Pass =
    Pass::new("data-layout", "Mends data layouts that LLVM no longer accepts.", run)
        .details(
            "Since LLVM 20, `S0` and a `:` in place of a `-` are errors. What followed \
             such a `:` was ignored, so it goes. Since 16, `i8` must be aligned to 8 bits; mending that \
             moves fields, so it is only reported unless `align-bytes` is set.",
        )
        .example("target datalayout = \"e-p:32:32-S0\"\n")
        .options(&[
            RELEASE,
            PassOption::new("align-bytes", "false", "Write `i8:8` for a wider alignment of `i8`, such as DXIL's `i8:32`."),
        ])
        .findings(&[WIDE_BYTES]);

const WIDE_BYTES: FindingKind = FindingKind::review(
    "data-layout-rejected",
    "The data layout aligns `i8` to more than 8 bits, as that of DXIL does.",
    "If the test does not depend on where bytes lie, set `align-bytes = true` in `[options.data-layout]`.",
)
.example("target datalayout = \"e-m:e-p:32:32-i1:32-i8:32\"\n");

fn run(document: &mut Document, options: &Options) {
    let is_strict = release::of(options) >= 20;
    ReleaseChange::portable(release::of(options)).rewrite(
        document,
        &["datalayout"],
        |document, piece, tokens, edits| {
            let Some(keyword) = tokens
                .find_all("datalayout")
                .next()
                .filter(|&at| tokens.kind(at + 2) == Kind::String)
            else {
                return;
            };
            let quoted = tokens.span(keyword + 2);
            let span = Span::new(quoted.start + 1, quoted.end - 1);
            let old = &document.text()[span];
            if old.contains(&b'{') || old.contains(&b'[') {
                return;
            }
            let mut entries = Vec::new();
            for mut entry in old.split_str("-") {
                if entry.starts_with(b"i8:") && entry.split_str(":").nth(1) != Some(b"8") {
                    if options.flag("align-bytes") {
                        entry = b"i8:8";
                    } else if !piece.is_check() && !release::is_frozen(document, span.start) {
                        let message =
                            format!("since LLVM 16, `{}` is an error", release::shown(entry));
                        document.report(&WIDE_BYTES, span.start, message);
                    }
                }
                entries.extend(if is_strict { strict(entry) } else { Some(entry) });
            }
            let new = entries.join(&b'-');
            if new != old {
                edits.replace(span, new);
            }
        },
    );
}

/// An entry without the fields that older releases did not read.
fn strict(entry: &[u8]) -> Option<&[u8]> {
    let fields = match entry {
        b"S0" => return None,
        [b'e' | b'E' | b'S' | b'A' | b'P' | b'G' | b'F', ..] => 1,
        [b'i' | b'f' | b'v' | b'a', ..] => 3,
        [b'p', ..] => 5,
        _ => return Some(entry),
    };
    Some(entry.find_iter(":").nth(fields - 1).map_or(entry, |end| &entry[..end]))
}
