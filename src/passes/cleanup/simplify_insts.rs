//! Replaces instructions whose result is known.

use crate::document::Document;
use crate::ir::Function;
use crate::ir::local::simplify_instructions;
use crate::passes::{Options, Pass};

pub(super) const PASS: Pass =
    Pass::new("simplify-insts", "Folds integer constants and identities, and deletes what that leaves dead.", run)
        .details(
            "The whole list:

- arithmetic, comparisons, `trunc`, `zext`, `sext` and `freeze` of integer literals of up to 128 bits, \
except a division by zero, an overflowing division and too long a shift;
- `x + 0`, `x - 0`, `x * 1`, `x * 0`, `x / 1`, `x % 1`, shifts of 0 and by 0, `-1 >> x` with the sign, \
`and`, `or` and `xor` with 0, `and` and `or` with -1, and `x - x`, `x & x`, `x | x`, `x ^ x`, also for vectors;
- a scalar compared with itself, and `x < 0` or `x >= 0` without a sign;
- a `select` with a literal condition, with equal arms, or of `true` and `false`;
- a `bitcast` to the same type or back again, a `trunc` that undoes an extension, and a GEP of zeros that keeps its type;
- a PHI whose entries are one value, or one literal and `undef`.

Unused instructions go as under `dce`. LLVM's `instsimplify` has hundreds more rules, tracks known \
bits and folds floating point, loads and calls.",
        )
        .findings(Document::FUNCTION_FINDINGS)
        .example(
            "define i32 @f(i32 %x) {
  %zero = sub i32 4, 4
  %same = add i32 %x, %zero
  ret i32 %same
}
",
        );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&[""], |_, function| simplify_all(function));
}

fn simplify_all(function: &mut Function) {
    let blocks = function.blocks_in_flow_order().into_iter();
    let instructions = blocks.flat_map(|block| function.instructions_in(block)).collect();
    simplify_instructions(function, instructions);
}
