//! What LLVM's verifier came to reject, and only a person can mend.

use crate::document::{Document, Origin};
use crate::passes::upgrade::step::{self, RELEASE, REMOVED};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Kind, Mode, Span, Tokens, contains};

pub(super) const PASS: Pass =
    Pass::new("stricter-rules", "Reports what a release's verifier came to reject, where no edit is mechanical.", run)
        .details(
            "LLVM 15: the old result of `nvvm.match.any.sync.i64`. LLVM 16: `gc.relocate` of an unmanaged pointer. \
             LLVM 19: `va_start` in a function without `...`. LLVM 20: a struct that contains itself, a wrong \
             `\"denormal-fp-math\"`, and RISC-V's segment accesses without a tuple. LLVM 21: an AMDGPU `alloca` outside \
             address space 5, and a `label` argument of a call. LLVM 22: a constant GEP over a scalable vector.",
        )
        .example("%list = type { i32, %list }\n")
        .options(&[PassOption { default: "20", ..RELEASE }])
        .findings(&[REMOVED]);

struct Rule {
    /// The first release that enforces it.
    release: u32,
    /// Text that the file must hold, if it is not empty.
    only_with: &'static str,
    /// Text that a statement must hold.
    trigger: &'static str,
    /// Takes the statement, and the header of the function around it.
    is_broken: for<'a> fn(&Tokens, &dyn Fn() -> Tokens<'a>) -> bool,
    message: &'static str,
}

const RULES: &[Rule] = &[
    Rule {
        release: 15,
        only_with: "",
        trigger: "i64 @llvm.nvvm.match.any.sync.i64",
        is_broken: |_, _| true,
        message: "`llvm.nvvm.match.any.sync.i64` returns `i32`",
    },
    Rule {
        release: 16,
        only_with: "\"statepoint-example\"",
        trigger: "call ptr @llvm.experimental.gc.relocate",
        is_broken: |_, header| header().find_all("\"statepoint-example\"").next().is_some(),
        message: "this collector relocates only pointers in address space 1",
    },
    Rule {
        release: 19,
        only_with: "",
        trigger: "@llvm.va_start",
        is_broken: |_, header| {
            let header = header();
            header.is(0, "define") && (0..header.len()).all(|at| header.kind(at) != Kind::Ellipsis)
        },
        message: "only a function that takes `...` may call `llvm.va_start`",
    },
    Rule {
        release: 20,
        only_with: "",
        trigger: "= type ",
        is_broken: |tokens, _| {
            let is_pointee =
                |at: usize| (at..tokens.len()).any(|after| tokens.kind(after) == Kind::Star);
            (3..tokens.len()).any(|at| tokens.text(at) == tokens.text(0) && !is_pointee(at))
        },
        message: "a struct cannot contain itself",
    },
    Rule {
        release: 20,
        only_with: "",
        trigger: "\"denormal-fp-math",
        is_broken: |tokens, _| {
            let is_mode = |mode: &[u8]| {
                matches!(mode, b"" | b"ieee" | b"preserve-sign" | b"positive-zero" | b"dynamic")
            };
            let names = (0..tokens.len()).filter(|&at| {
                tokens.text(at).starts_with(b"\"denormal-fp-math") && tokens.is(at + 1, "=")
            });
            !names
                .flat_map(|at| tokens.text(at + 2).split(|byte| b"\",".contains(byte)))
                .all(is_mode)
        },
        message: "a denormal mode must be `ieee`, `preserve-sign`, `positive-zero` or `dynamic`",
    },
    Rule {
        release: 20,
        only_with: "@llvm.riscv.",
        trigger: "seg",
        is_broken: |tokens, _| {
            let is_segments = |at: usize| {
                let name = tokens.text(at).strip_prefix(b"@llvm.riscv.v");
                name.is_some_and(|name| contains(name, "seg") && !contains(name, "tuple"))
            };
            tokens.is(0, "declare") && (0..tokens.len()).any(is_segments)
        },
        message: "a segment load or store of RISC-V takes one `target(\"riscv.vector.tuple\", ...)`",
    },
    Rule {
        release: 21,
        only_with: "amdgcn-",
        trigger: "= alloca ",
        is_broken: |tokens, _| {
            !(1..tokens.len()).any(|at| tokens.is(at, "addrspace") && tokens.is(at - 1, ","))
        },
        message: "an `alloca` on AMDGPU needs `addrspace(5)`, and its users an `addrspacecast`",
    },
    Rule {
        release: 21,
        only_with: "",
        trigger: "(label %",
        is_broken: |tokens, _| tokens.find_all("asm").next().is_some(),
        message: "inline assembly reaches a label only through `callbr`",
    },
    Rule {
        release: 22,
        only_with: "getelementptr",
        trigger: "(<vscale",
        is_broken: |tokens, _| {
            let mut operands =
                tokens.find_all("getelementptr").filter_map(|at| tokens.expression_operands(at));
            operands.any(|all| tokens.is(all.start + 1, "vscale"))
        },
        message: "only an instruction, and no constant, can step over a scalable vector",
    },
];

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), step::release(options));
    for rule in RULES.iter().filter(|rule| {
        rule.release == release && (rule.only_with.is_empty() || document.holds(rule.only_with))
    }) {
        let broken = step::pieces(document, &[rule.trigger]).into_iter().find(|piece| {
            let Origin::Module(module) = piece.origin else { return false };
            let header = || {
                let statements = &document.modules()[module].statements;
                let function = statements.function_around(piece.span.start);
                let span =
                    function.map_or(Span::default(), |it| statements.starting_at(it.start)[0].span);
                Tokens::new(text, span, Mode::Ir)
            };
            (rule.is_broken)(&document.tokens(piece), &header)
        });
        if let Some(piece) = broken {
            document.report(
                &REMOVED,
                piece.span.start,
                format!("since LLVM {release}, {}", rule.message),
            );
        }
    }
}
