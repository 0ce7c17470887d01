//! Calls, invokes and the edges along which exceptions unwind.

use super::remove_edge;
use crate::ir::{Block, CallTokens, Function, Instruction, Name, Opcode};
use crate::syntax::{Span, contains};
use crate::text;

/// C's functions on memory and strings for which targets have special code, with their arity.
pub(crate) const STRING_FUNCTIONS: &[(&str, usize)] = &[
    ("bcmp", 3),
    ("memchr", 3),
    ("memcmp", 3),
    ("memcpy", 3),
    ("memmove", 3),
    ("mempcpy", 3),
    ("memset", 3),
    ("stpcpy", 2),
    ("strcmp", 2),
    ("strcpy", 2),
    ("strlen", 1),
    ("strnlen", 2),
];

/// The same for mathematics. Each also has a form that ends in `f` and one that ends in `l`.
pub(crate) const MATHS_FUNCTIONS: &[(&str, usize)] = &[
    ("ceil", 1),
    ("copysign", 2),
    ("cos", 1),
    ("exp2", 1),
    ("fabs", 1),
    ("floor", 1),
    ("fmax", 2),
    ("fmin", 2),
    ("log2", 1),
    ("nearbyint", 1),
    ("rint", 1),
    ("round", 1),
    ("sin", 1),
    ("sqrt", 1),
    ("trunc", 1),
];

/// More of C's mathematics, which a pass may call where there was no call.
const OTHER_MATHS: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cbrt", "cosh", "exp", "exp10", "expm1", "fmod", "ldexp",
    "log", "log10", "log1p", "pow", "sinh", "tan", "tanh",
];

/// Whether `name` is one of the three forms of the function `family`.
pub(crate) fn is_maths_function(name: &[u8], family: &str) -> bool {
    matches!(name.strip_prefix(family.as_bytes()), Some(b"" | b"f" | b"l"))
}

/// Whether a call can never reach a safepoint of the garbage collector: it is marked so, or calls
/// an intrinsic or one of C's functions for strings and mathematics.
pub fn calls_gc_leaf_function(function: &Function, call: Instruction) -> bool {
    const SAFEPOINTS: &[&str] = &[
        "experimental.gc.statepoint",
        "experimental.deoptimize",
        "memcpy.element.unordered.atomic",
        "memmove.element.unordered.atomic",
    ];
    let is_library = |name: &[u8]| {
        let name = Name::of(name);
        let mut families = MATHS_FUNCTIONS.iter().map(|(family, _)| family).chain(OTHER_MATHS);
        STRING_FUNCTIONS.iter().any(|(known, _)| known.as_bytes() == name.text())
            || families.any(|family| is_maths_function(name.text(), family))
    };
    function.has_call_attribute(call, &["\"gc-leaf-function\""])
        || function.intrinsic(call).is_some() && !function.is_intrinsic(call, SAFEPOINTS)
        || function.callee_name(call).is_some_and(is_library)
            && !function.has_call_attribute(call, &["nobuiltin"])
}

/// Turns a `call` into an `invoke` that unwinds to `pad`, and returns the new block that holds what
/// followed it. The caller gives the PHIs of `pad` their entries. A `musttail` call stays, and
/// gives `None`.
pub fn call_to_invoke(function: &mut Function, call: Instruction, pad: Block) -> Option<Block> {
    let is_plain = function.opcode(call) == Opcode::Call && !function.has_keyword(call, "musttail");
    let next = function.next(call).filter(|_| is_plain)?;
    let normal = function.split_block(next, function.name_like(call, "noexc"));
    function.erase(function.terminator(function.block_of(call)));
    function.edit(call, |tokens, edits| {
        let Some(parts) = CallTokens::new(tokens) else { return };
        // An `invoke` takes no tail marker and no fast-math flags.
        edits.replace(tokens.span_of(0..parts.flags.end), "invoke");
        edits.insert(
            tokens.span(parts.end - 1).end,
            text![" to label ", normal, " unwind label ", pad],
        );
    });
    Some(normal)
}

/// Whether an `invoke` is known not to unwind. Under structured exception handling any may, as a
/// fault is an exception there.
pub(crate) fn may_drop_unwind_edge(function: &Function, invoke: Instruction) -> bool {
    let is_asynchronous = |personality: &[u8]| {
        ["_except_handler3", "_except_handler4", "__C_specific_handler"]
            .iter()
            .any(|name| contains(personality, name))
    };
    function.opcode(invoke) == Opcode::Invoke
        && !function.effects(invoke).throws
        && !function.attribute("personality").is_some_and(is_asynchronous)
        && !function.module().has_asynchronous_exceptions()
}

/// Makes a block unwind to the caller: an `invoke` becomes a `call` and a `br`, and a `cleanupret`
/// or `catchswitch` loses its destination. Returns whether it had an edge that could go.
pub fn remove_unwind_edge(function: &mut Function, block: Block) -> bool {
    let terminator = function.terminator(block);
    let opcode = function.opcode(terminator);
    let unwinds = matches!(opcode, Opcode::Invoke | Opcode::CleanupRet | Opcode::CatchSwitch)
        && function.tokens(terminator).find_all("caller").next().is_none();
    let targets: Vec<_> = function.successors(block).collect();
    let Some(&pad) = targets.last().filter(|_| unwinds) else { return false };
    // The relocations of a statepoint find it through this edge.
    let landing =
        function.instructions_in(pad).find(|&it| function.opcode(it) == Opcode::LandingPad);
    if landing
        .is_some_and(|it| function.written_type(it) == b"token" && !function.uses(it).is_empty())
    {
        return false;
    }
    remove_edge(function, block, pad);
    function.edit(terminator, |tokens, edits| {
        // The last, since inline assembly has this keyword too.
        let Some(unwind) = tokens.find_all("unwind").last() else { return };
        if opcode == Opcode::Invoke {
            edits.replace(tokens.span(0), "call");
            edits.delete(Span::new(tokens.span(unwind - 4).end, tokens.span(unwind + 2).end));
        } else {
            edits.replace(tokens.span_of(unwind + 1..unwind + 3), "to caller");
        }
    });
    if opcode == Opcode::Invoke {
        function.append(
            block,
            "",
            text!["br label ", targets[0], function.suffix_of(terminator, &["!dbg", "!llvm.loop"])],
        );
        function.set_attachment(terminator, "!llvm.loop", None);
        // A call has one weight: how often it ran.
        if let Some(weights) = function.branch_weights(terminator) {
            function
                .set_branch_weights(terminator, Some(&[weights.into_iter().map(u128::from).sum()]));
        }
    }
    true
}
