//! The pass that turns constant expressions in operands into instructions. `expand.rs` does the
//! work; this file chooses the expressions and reports those that stay.

use super::expand::{WhyNotExpanded, expand};
use crate::document::{Document, FindingKind};
use crate::ir::Opcode;
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::is_constant_opcode;

pub(super) const PASS: Pass =
    Pass::new("break-constant-expr", "Turns constant expressions in functions into instructions.", run)
        .details(
            "The instructions go just before the user, innermost first, with its debug location. For a \
PHI they go at the end of the incoming block, or on a new edge block if the expression may trap. A \
vector that holds an expression is rebuilt with `insertelement`, and a struct or array with \
`insertvalue`. The address in a debug declare is expanded; a debug value is not, so that `-g` adds \
no more code than that.

Operands that must stay constant do: `immarg` and inline assembly arguments, bundles, shuffle masks, \
`switch` cases, struct indices, exception clauses and the arguments of intrinsics that inspect them. \
Initializers and aliases are not touched. Nothing is folded, so an expression that LLVM would fold \
while parsing becomes an instruction too.",
        )
        .options(&[PassOption::new(
            "opcodes",
            "[]",
            "Expand only the expressions that are or hold one of these, such as `zext`. Empty means all.",
        )
        .checked(check_opcodes)])
        .findings(&Document::function_findings::<5>(&[CONSTANT_REQUIRED, EXPRESSION_KEPT]))
        .example(
            "@table = global [4 x i32] zeroinitializer

define i64 @second() {
  ret i64 ptrtoint (ptr getelementptr (i32, ptr @table, i64 1) to i64)
}
",
        );

const CONSTANT_REQUIRED: FindingKind = FindingKind::note(
    "constant-required",
    "A constant expression stays, since LLVM needs a constant in its place.",
    "Nothing needs doing, unless your tools accept no constant expression at all.",
)
.example(
    "@g = global i32 0

define void @f() {
  call void asm \"\", \"i\"(i64 ptrtoint (ptr @g to i64))
  ret void
}
",
);

const EXPRESSION_KEPT: FindingKind = FindingKind::review(
    "constant-expr-kept",
    "A constant expression that should go cannot become an instruction.",
    "Replace it by hand with a simpler constant, or restructure the code around it.",
)
.example(
    "@g = global [2 x ptr] zeroinitializer

define ptr @f() {
  ret ptr getelementptr inrange(-8, 8) (i8, ptr @g, i64 8)
}
",
);

fn check_opcodes(value: &toml::Value) -> Result<(), String> {
    let mut names = value.as_array().into_iter().flatten().filter_map(toml::Value::as_str);
    let unknown = names.find(|name| !is_constant_opcode(name.as_bytes()));
    unknown
        .map_or(Ok(()), |name| Err(format!("`{name}` is not the opcode of a constant expression")))
}

fn run(document: &mut Document, options: &Options) {
    break_expressions(document, &options.list("opcodes").collect::<Vec<_>>(), |_, _| false);
}

/// Expands the expressions that are or hold one of the opcodes `names`, or all if there are none.
/// It skips a function if `is_spared` holds for its offset.
pub(in crate::passes) fn break_expressions(
    document: &mut Document,
    names: &[&str],
    is_spared: fn(&Document, usize) -> bool,
) {
    let chosen: Vec<_> = names.iter().filter_map(|name| Opcode::of(name.as_bytes())).collect();
    let takes_all = chosen.is_empty();
    document.edit_functions(if takes_all { &[""] } else { names }, |document, function| {
        if is_spared(document, function.definition().start) {
            return;
        }
        for (operand, obstacle) in expand(function, &|it| takes_all || chosen.contains(&it.opcode))
        {
            // A chosen opcode is one that must go, wherever it stands.
            let (kind, reason) = match obstacle {
                WhyNotExpanded::DebugValue if takes_all => continue,
                WhyNotExpanded::DebugValue => (&EXPRESSION_KEPT, "it is a debug value"),
                WhyNotExpanded::Required(reason) if takes_all => (&CONSTANT_REQUIRED, reason),
                WhyNotExpanded::Required(reason) | WhyNotExpanded::Inexpressible(reason) => {
                    (&EXPRESSION_KEPT, reason)
                }
            };
            let offset = function.span(function.user(operand)).start;
            document.report(kind, offset, format!("this constant expression stays: {reason}"));
        }
    });
}
