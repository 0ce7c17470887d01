//! Keeps library calls as calls, so that a sanitizer can intercept them.

use crate::document::Document;
use crate::ir::local::{MATHS_FUNCTIONS, STRING_FUNCTIONS, is_maths_function};
use crate::ir::{CallTokens, Function, Instruction, Name, Opcode};
use crate::passes::{Options, Pass};

pub(super) const PASS: Pass = Pass::new(
    "mark-nobuiltin",
    "Marks `nobuiltin` the library calls that code generation would expand inline.",
    run,
)
.details(
    "It marks direct calls of `memcpy`, `memset`, `memmove`, `mempcpy`, `memcmp`, `bcmp`, `memchr`, `strcmp`, \
`strcpy`, `stpcpy`, `strlen` and `strnlen`, and of `copysign`, `fabs`, `sin`, `cos`, `sqrt`, `fmin`, \
`fmax`, `floor`, `ceil`, `nearbyint`, `rint`, `round`, `trunc`, `log2` and `exp2` in all three \
precisions. The callee must have the library's number of parameters, not be local to the module, and \
be allowed to access memory.

LLVM asks the target which of these its library has, and checks their types.",
)
.findings(Document::FUNCTION_FINDINGS)
.example(
    "declare i64 @strlen(ptr)

define i64 @f(ptr %s) {
  %n = call i64 @strlen(ptr %s)
  ret i64 %n
}
",
);

fn run(document: &mut Document, _: &Options) {
    let names: Vec<_> =
        STRING_FUNCTIONS.iter().chain(MATHS_FUNCTIONS).map(|&(name, _)| name).collect();
    document.edit_functions(&names, |_, function| {
        for call in
            function.instructions().filter(|&it| needs_mark(function, it)).collect::<Vec<_>>()
        {
            function.edit(call, |tokens, edits| {
                if let Some(parts) = CallTokens::new(tokens) {
                    edits.insert(tokens.span(parts.arguments.end).end, " nobuiltin");
                }
            });
        }
    });
}

fn needs_mark(function: &Function, call: Instruction) -> bool {
    let Some((name, callee)) = function.callee_name(call).zip(function.callee_symbol(call)) else {
        return false;
    };
    let name = Name::of(name);
    let known = (STRING_FUNCTIONS.iter().find(|(known, _)| known.as_bytes() == name.text()))
        .or_else(|| {
            MATHS_FUNCTIONS.iter().find(|(family, _)| is_maths_function(name.text(), family))
        });
    known.is_some_and(|&(_, arity)| arity == callee.parameters.len())
        && function.opcode(call) == Opcode::Call
        && !callee.is_local()
        && !callee.attributes.has("readnone")
        && callee.attributes.get("memory") != Some(b"none")
        && !function.call_site(call).function.has_any(&["nobuiltin", "builtin"])
}
