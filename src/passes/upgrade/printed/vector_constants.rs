//! Vector constants: `poison` in shuffle masks since LLVM 17, and `splat` since 20.

use crate::document::Document;
use crate::passes::operands::OperandList;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Kind, Mode, Tokens, contains, find_bytes, is_type_keyword};
use std::ops::Range;

pub(super) const SHUFFLE_MASKS: Pass = Pass::new(
    "shuffle-masks",
    "Writes `poison` for `undef` in the mask of a shuffle.",
    poison_masks,
)
.example(
    "define <2 x i8> @f(<2 x i8> %v) {\n  \
             %s = shufflevector <2 x i8> %v, <2 x i8> undef, <2 x i32> <i32 1, i32 undef>\n  \
             ret <2 x i8> %s\n}\n",
);

pub(super) const SPLATS: Pass = Pass::new(
    "splats",
    "Writes `splat (T x)` for a vector whose elements are one number.",
    splats,
)
.details(
    "Also replaces the `shufflevector` of an `insertelement` that spelled a scalable splat. \
             Shuffle masks and vectors of zeros stay, since LLVM prints neither as a splat.",
)
.example("@ones = global <4 x i32> <i32 1, i32 1, i32 1, i32 1>\n");

pub(super) const SPLAT_INDICES: Pass =
    Pass::new("splat-indices", "Writes `i64 0` for `i32 0` in checks of the splats that LLVM builds.", splat_indices)
        .details("These are a `splatinsert`, and the constant that spells a scalable splat. If the input has one with `i32 0`, its checks stay.")
        .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: %x.splatinsert = insertelement <2 x i8> poison, i8 %x, i32 0\n");

fn splat_indices(document: &mut Document, _: &Options) {
    for triggers in [&["splatinsert", "SPLATINSERT"][..], &["insertelement (<vscale"]] {
        // The input is read even where only checks may change.
        let text = document.text();
        let is_in_input = || {
            let modules = document.regions().modules.iter();
            let mut statements =
                modules.flat_map(|module| &module.statements.list).map(|it| it.span);
            statements.any(|span| {
                triggers.iter().any(|trigger| contains(&text[span], trigger))
                    && old_splat_indices(&Tokens::new(text, span, Mode::Ir)).next().is_some()
            })
        };
        if release::may_predate(document, 16)
            && !release::pieces(document, triggers).is_empty()
            && !is_in_input()
        {
            ReleaseChange::rejected(16).rewrite(document, triggers, |_, _, tokens, edits| {
                old_splat_indices(tokens).for_each(|ty| edits.replace(tokens.span(ty), "i64"));
            });
        }
    }
}

/// The `i32` of the lane in each `insertelement` that starts a splat.
fn old_splat_indices<'a>(tokens: &'a Tokens) -> impl Iterator<Item = usize> + 'a {
    tokens.find_all("insertelement").filter_map(|keyword| {
        let is_named =
            || keyword == 2 && contains(&tokens.text(0).to_ascii_lowercase(), "splatinsert");
        let all =
            tokens.expression_operands(keyword).or(is_named().then(|| keyword + 1..tokens.len()))?;
        let [base, _, lane, ..] = &tokens.split(all)[..] else { return None };
        (tokens.is(base.end - 1, "poison") && tokens.text_of(lane.clone()) == b"i32 0")
            .then_some(lane.start)
    })
}

fn poison_masks(document: &mut Document, _: &Options) {
    ReleaseChange::printed(17).rewrite(document, &["shufflevector"], |_, _, tokens, edits| {
        for index in masks(tokens).flatten().filter(|&index| tokens.is(index, "undef")) {
            edits.replace(tokens.span(index), "poison");
        }
    });
}

fn splats(document: &mut Document, _: &Options) {
    let text = document.text();
    // One search tells which letters follow a `<`.
    let mut letters = [false; 256];
    find_bytes(text, b'<')
        .filter_map(|at| text.get(at + 1))
        .for_each(|&letter| letters[usize::from(letter)] = true);
    let mut triggers = vec!["<i", "<f", "<d", "<h", "<b", "<x86_fp80", "<ppc_fp128"];
    triggers.retain(|start| letters[usize::from(start.as_bytes()[1])]);
    triggers.extend(letters[usize::from(b'v')].then_some("insertelement ("));
    ReleaseChange::printed(20).rewrite(document, &triggers, |_, _, tokens, edits| {
        let masks: Vec<_> = masks(tokens).collect();
        for index in 0..tokens.len() {
            let splat = match tokens.kind(index) {
                Kind::Open(Bracket::Angle) if !masks.iter().any(|mask| mask.contains(&index)) => {
                    repeated_element(tokens, index)
                }
                Kind::Word if tokens.is(index, "shufflevector") => broadcast_element(tokens, index),
                _ => None,
            };
            if let Some((element, end)) = splat.filter(|(at, _)| is_nonzero_number(tokens, *at)) {
                let gap: &[u8] =
                    if index > 0 && tokens.is(index - 1, ">") && tokens.is_joined(index) {
                        b" "
                    } else {
                        b""
                    };
                let new =
                    [gap, b"splat (", tokens.text(element), b" ", tokens.text(element + 1), b")"];
                edits.replace(tokens.span_of(index..end), new.concat());
            }
        }
    });
    super::partial_splats::report(document, ReleaseChange::printed(20));
}

/// The mask of each shuffle, with its type.
fn masks<'a>(tokens: &'a Tokens) -> impl Iterator<Item = Range<usize>> + 'a {
    tokens.find_all("shufflevector").filter_map(|keyword| {
        let all = tokens.expression_operands(keyword).unwrap_or(keyword + 1..tokens.len());
        let mut operands = tokens.split(all);
        operands.retain(|operand| tokens.kind(operand.start) != Kind::Metadata);
        if let Some(mask) = operands.get(2) {
            return Some(mask.clone());
        }
        // Past a wildcard, a list of `i32` that ends the pattern is taken for the mask.
        let last = operands.last()?;
        let hidden = (keyword..last.end).rfind(|&index| tokens.is_wildcard(index))?;
        let list = tokens.outermost(hidden..last.end).last()?;
        (tokens.is(list, "<") && tokens.is(list + 1, "i32")).then_some(list..last.end)
    })
}

/// The first element of `<T x, T x>`, and the end of the vector.
fn repeated_element(tokens: &Tokens, open: usize) -> Option<(usize, usize)> {
    if !is_type_keyword(tokens.text(open + 1)) {
        return None;
    }
    let list = OperandList::new(tokens, open);
    let repeats = list.items.iter().all(|item| tokens.same(item.clone(), open + 1..open + 3));
    Some((open + 1, list.close.filter(|_| repeats)? + 1))
}

/// The element that a constant shuffle copies to every lane, and the end of the shuffle.
fn broadcast_element(tokens: &Tokens, keyword: usize) -> Option<(usize, usize)> {
    let all = tokens.expression_operands(keyword)?;
    let [source, second, mask] = &tokens.split(all.clone())[..] else { return None };
    let insertion = tokens.type_end(source.start).filter(|&at| tokens.is(at, "insertelement"))?;
    let [base, element, lane] = &tokens.split(tokens.expression_operands(insertion)?)[..] else {
        return None;
    };
    let is_broadcast = tokens.is(mask.end - 1, "zeroinitializer")
        && [base, second].iter().all(|it| {
            ["undef", "poison"].iter().any(|word| contains(tokens.text(it.end - 1), word))
        })
        && tokens.is(lane.end - 1, "0")
        && element.len() == 2;
    is_broadcast.then_some((element.start, all.end + 1))
}

fn is_nonzero_number(tokens: &Tokens, element: usize) -> bool {
    let value = tokens.text(element + 1);
    let digits = match value {
        [b'0', b'x', b'H' | b'R' | b'K' | b'L' | b'M', digits @ ..]
        | [b'0', b'x', digits @ ..]
        | [b'f', b'0', b'x', digits @ ..] => digits,
        _ => value.split(|byte| matches!(byte, b'e' | b'E')).next().unwrap_or(value),
    };
    value == b"true"
        || (tokens.kind(element + 1) == Kind::Number
            && !digits.iter().all(|byte| matches!(byte, b'0' | b'.' | b'+')))
}
