//! Checks whether several calls can be merged, and writes the one call that replaces them.

use super::require;
use crate::ir::local::can_replace_operand_with_variable;
use crate::ir::{CallTokens, Function, Instruction, Operand, Role, Value};
use crate::syntax::{Edits, Span, Tokens};
use crate::text;

/// The tag `isolated` of the decompiler rev.ng, and those derived from it. Calls of a function with
/// such a tag are not merged.
const ISOLATED: [&str; 7] = [
    "isolated",
    "abi-enforced",
    "csvs-promoted",
    "lifting-artifacts-removed",
    "stack-pointer-promoted",
    "stack-accesses-segregated",
    "decompiled",
];

/// Whether the calls are alike, and of a kind that may be merged.
pub(super) fn check_calls(function: &Function, calls: &[Instruction]) -> Result<(), &'static str> {
    let callee =
        function.callee_symbol(calls[0]).ok_or("a call does not name a function directly")?;
    let tags = callee
        .attributes
        .get("!revng.tags")
        .map_or(Vec::new(), |it| function.module().metadata_items(it));
    require(
        !ISOLATED.iter().any(|tag| tags.contains(&&text!["!\"", tag, "\""][..])),
        "the callee is isolated",
    )?;
    let signature = |call| {
        let site = function.call_site(call);
        let types: Vec<_> = function
            .operands(call)
            .map(|it| (function.role(it), Tokens::of(function.operand_type(it))))
            .collect();
        let types: Vec<_> = types
            .iter()
            .map(|(role, ty)| (*role, Vec::from_iter((0..ty.len()).map(|at| ty.text(at)))))
            .collect();
        (site, types)
    };
    let first = signature(calls[0]);
    for &call in calls {
        require(
            function.callee_symbol(call).is_some_and(|it| it.span == callee.span),
            "the calls name different functions",
        )?;
        require(signature(call) == first, "the calls differ in convention, types or attributes")?;
        let is_fixed = function.has_keyword(call, "musttail")
            || function.may_be_convergent(call)
            || function.has_call_attribute(call, &["nomerge", "returns_twice"])
            || !first.0.bundles.is_empty()
            || first.0.arguments.iter().any(|it| it.has_any(&["inalloca", "preallocated"]));
        require(!is_fixed, "a call must stay where it is")?;
    }
    Ok(())
}

/// The operand that all calls have at this index, if it is also there on the paths without a call.
pub(super) fn shared<'a>(
    function: &Function<'a>,
    calls: &[Instruction],
    index: usize,
    has_undefined: bool,
) -> Option<Value<'a>> {
    let value = function.operand(calls[0], index);
    let is_everywhere = !has_undefined || value.instruction().is_none();
    (index == 0
        || is_everywhere && calls.iter().all(|&call| function.operand(call, index) == value))
    .then_some(value)
}

/// Whether a PHI may take the place of this argument.
pub(super) fn may_vary(function: &Function, operand: Operand) -> bool {
    let Role::Argument(index) = function.role(operand) else { return false };
    let (call, index) = (function.user(operand), index as usize);
    let (site, callee) = (function.call_site(call), function.callee_symbol(call));
    let mut attributes =
        site.arguments.get(index).into_iter().chain(callee.and_then(|it| it.parameters.get(index)));
    can_replace_operand_with_variable(function, operand)
        && function.operand_type(operand) != b"token"
        && !attributes.any(|it| it.has_any(&["swifterror", "immarg"]))
}

/// The first call's text with new operands, and only the markers and flags that all calls have.
pub(super) fn merged_call(
    function: &Function,
    calls: &[Instruction],
    operands: Vec<Value>,
) -> Vec<u8> {
    let mut operands = operands.into_iter();
    let call = function.text_with(calls[0], |_| text![operands.next().unwrap_or(Value::UNDEF)]);
    let (tokens, mut edits) = (Tokens::of(&call), Edits::new());
    for at in
        CallTokens::new(&tokens).into_iter().flat_map(|parts| (0..parts.opcode).chain(parts.flags))
    {
        if !calls.iter().all(|&call| function.keywords(call).any(|word| word == tokens.text(at))) {
            edits.delete(Span::new(tokens.span(at).start, tokens.span(at + 1).start));
        }
    }
    edits.render(&call, Span::new(0, call.len()))
}

/// The debug location of the merged call: the one that all calls share, or else the PHI's, or else
/// line 0 of the function.
pub(super) fn location<'a>(
    function: &mut Function<'a>,
    phi: Instruction,
    calls: &[Instruction],
) -> Option<&'a [u8]> {
    let shared = function
        .location(calls[0])
        .filter(|&it| calls.iter().all(|&call| function.location(call) == Some(it)));
    shared.or(function.location(phi)).or_else(|| {
        let scope = function.attribute("!dbg")?;
        Some(function.add_metadata(text!["!DILocation(line: 0, scope: ", scope, ")"]))
    })
}
