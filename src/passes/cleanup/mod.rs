//! Passes that tidy one function at a time, after the transformations of LLVM's `Local.h`.

mod dce;
mod dead_phis;
mod dedup_phis;
mod flatten_cfg;
mod fold_common_dest;
mod fold_terminators;
mod infer_alignment;
mod lower_dbg_declare;
mod lower_invoke;
mod mark_nobuiltin;
mod merge_blocks;
mod recognize_bswap;
mod reg2mem;
mod remove_empty_blocks;
mod remove_unreachable;
mod simplify_cfg;
mod simplify_insts;

use super::Pass;

pub(super) const PASSES: &[Pass] = &[
    dce::PASS,
    dead_phis::PASS,
    simplify_insts::PASS,
    fold_terminators::PASS,
    remove_unreachable::PASS,
    merge_blocks::PASS,
    remove_empty_blocks::PASS,
    dedup_phis::PASS,
    fold_common_dest::PASS,
    simplify_cfg::PASS,
    flatten_cfg::PASS,
    reg2mem::PASS,
    infer_alignment::PASS,
    lower_dbg_declare::PASS,
    recognize_bswap::PASS,
    lower_invoke::PASS,
    mark_nobuiltin::PASS,
];
