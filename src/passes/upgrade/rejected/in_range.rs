//! Since LLVM 19, `inrange` is a range of bytes before a GEP's operands, and no mark on an index.

use crate::document::{Document, FindingKind, Origin};
use crate::ir::Module;
use crate::passes::operands::remove_token;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass, runs};
use crate::syntax::{Edits, Span, Statements, Tokens};
use std::ops::Range;

pub(super) const PASS: Pass =
    Pass::new("in-range", "Turns the `inrange` of a GEP's index into `inrange(LOW, HIGH)` in bytes.", run)
        .details("Without a data layout, the size of a pointer comes from the triples of the module and its RUN lines.")
        .example(
            "@table = constant { [3 x ptr] } zeroinitializer\n\
             @point = constant ptr getelementptr inbounds ({ [3 x ptr] }, ptr @table, i32 0, inrange i32 0, i32 2)\n",
        )
        .findings(&[UNKNOWN_RANGE]);

const UNKNOWN_RANGE: FindingKind = FindingKind::review(
    "in-range-unknown",
    "The bytes that an old `inrange` covers cannot be worked out, since a type, an index or the size of a pointer is not shown.",
    "Write `inrange(LOW, HIGH)` before the operands, relative to the GEP's result.",
)
.example("@p = constant ptr getelementptr (%unknown, ptr @p, i32 0, inrange i32 0, i32 2)\n");

fn run(document: &mut Document, _: &Options) {
    let pieces = document.pieces(&["inrange "]);
    if pieces.is_empty() {
        return;
    }
    let text = document.text();
    let modules: Vec<_> =
        document.regions().modules.iter().map(|it| Module::new(text, &it.statements)).collect();
    // The checks of a source file have no module, so they get an empty one.
    let nothing = Statements::new(text, Span::at(0));
    let empty_module =
        Some(Module::new(text, &nothing)).filter(|_| !runs(document).triples.is_empty());
    modules.iter().chain(&empty_module).for_each(|module| module.run_for(|| runs(document)));
    let mut edits = Edits::new();
    for piece in pieces {
        let module = match piece.origin {
            Origin::Module(index) => modules.get(index),
            _ => modules.first().or(empty_module.as_ref()),
        };
        let tokens = document.tokens(&piece);
        for marker in
            tokens.find_all("inrange").filter(|&marker| marker > 0 && tokens.is(marker - 1, ","))
        {
            let encloses =
                |keyword| tokens.expression_operands(keyword).filter(|all| all.contains(&marker));
            let operands = tokens.find_all("getelementptr").filter_map(encloses).last();
            match module
                .zip(operands)
                .and_then(|(module, all)| Some((all.start - 1, bytes(module, &tokens, all)?)))
            {
                Some((open, range)) => {
                    edits.insert(
                        tokens.span(open - 1).end,
                        format!(" inrange({}, {})", range.start, range.end),
                    );
                    remove_token(&tokens, marker, &mut edits);
                }
                None if release::is_frozen(document, piece.span.start) => {}
                None => document.report(
                    &UNKNOWN_RANGE,
                    tokens.span(marker).start,
                    "since LLVM 19, `inrange` counts bytes",
                ),
            }
        }
    }
    drop((modules, empty_module));
    ReleaseChange::rejected(19).commit(document, edits);
}

/// The bytes that the marked index selects, relative to the result.
fn bytes<'a>(
    module: &Module<'a>,
    tokens: &Tokens<'a>,
    operands: Range<usize>,
) -> Option<Range<i128>> {
    let parts = tokens.split(operands);
    let mut ty = tokens.text_of(parts.first()?.clone());
    if !module.is_layout_certain(ty) {
        return None;
    }
    let (mut offset, mut marked) = (0i128, None);
    for (depth, part) in parts.get(2..)?.iter().enumerate() {
        let index: i64 = str::from_utf8(tokens.text(part.end - 1)).ok()?.parse().ok()?;
        let fields = module.layout(ty)?.offsets;
        if depth > 0 {
            ty = module.read_type(ty).element(usize::try_from(index).unwrap_or(0))?;
        }
        let size = i128::from(module.layout(ty)?.size);
        offset = offset.checked_add(match depth == 0 || fields.is_empty() {
            true => i128::from(index) * size,
            false => i128::from(*fields.get(usize::try_from(index).ok()?)?),
        })?;
        if tokens.is(part.start, "inrange") {
            marked = Some(offset..offset + size);
        }
    }
    marked.map(|range| range.start - offset..range.end - offset)
}
