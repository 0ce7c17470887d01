//! Changes of meaning and of printed text that no edit follows.

use super::{MEANING_CHANGED, PRINTED_DIFFERENTLY};
use crate::document::{Document, ToolRole};
use crate::passes::upgrade::step::{self, RELEASE};
use crate::passes::{Options, Pass, PassOption, runs};
use crate::syntax::{Kind, Tokens, contains};
use crate::testfile::{Command, Reading};

pub(super) const PASS: Pass = Pass::new("hazards", "Reports what a release reads or prints in another way, where no edit is certain.", run)
    .details(
        "In modules: a data layout that LLVM extends when it reads bitcode, an `i128` in a struct on X86 (18), module flags for branch protection (19), and \
         `x86_mmx` in the signature of a function for which code is generated (20). In checks: such layouts, old forms of debug info, a missing `align`, and constants \
         that LLVM now folds. Nothing is reported if `--from` names this release or a later one.",
    )
    .example("declare x86_mmx @add(x86_mmx, x86_mmx)\n")
    .options(&[PassOption { default: "20", ..RELEASE }])
    .findings(&[MEANING_CHANGED, PRINTED_DIFFERENTLY]);

struct Rule {
    release: u32,
    /// Whether it is about checks, and not about the input.
    is_about_checks: bool,
    /// Text that the statement or the check must hold.
    trigger: &'static str,
    applies: fn(&Document, &Tokens) -> bool,
    message: &'static str,
}

const RULES: &[Rule] = &[
    Rule {
        release: 15,
        is_about_checks: true,
        trigger: "!DISubprogram(",
        applies: |_, tokens| {
            (0..tokens.len())
                .any(|at| tokens.is_any(at, &["isLocal:", "isDefinition:", "isOptimized:"]))
        },
        message: "a subprogram has `spFlags:` for `isLocal:`, `isDefinition:` and `isOptimized:`",
    },
    Rule {
        release: 15,
        is_about_checks: true,
        trigger: "= !DIExpression(",
        applies: |_, _| true,
        message: "an expression is printed where it is used, and has no number",
    },
    Rule {
        release: 15,
        is_about_checks: true,
        trigger: ", !",
        applies: |_, tokens| {
            let access = (0..tokens.len().min(3)).find(|&at| {
                tokens.is_any(at, &["load", "store", "alloca", "atomicrmw", "cmpxchg"])
            });
            let attachment = tokens
                .outermost(1..tokens.len())
                .find(|&at| tokens.kind(at) == Kind::Metadata && tokens.is(at - 1, ","));
            // Only a variable that matches anything, or a wildcard, could cover the alignment.
            let may_cover = |at: usize| {
                tokens.is(at, "align")
                    || contains(tokens.text(at), ".*")
                    || contains(tokens.text(at), ".+")
                    || contains(tokens.text(at), "align")
            };
            access
                .zip(attachment)
                .is_some_and(|(access, attachment)| !(access..attachment).any(may_cover))
        },
        message: "an access of memory is always printed with its `align`",
    },
    Rule {
        release: 18,
        is_about_checks: false,
        trigger: "target datalayout",
        applies: |document, tokens| {
            is_layout(tokens, "-f80:", "i128") && changes_wide_integers(document)
        },
        message: "X86 aligns `i128` to 16 bytes, and LLVM adds `i128:128` to this layout as it reads bitcode",
    },
    Rule {
        release: 18,
        is_about_checks: false,
        trigger: "i128",
        applies: |document, tokens| lays_out_wide_integer(tokens) && generates_x86(document),
        message: "X86 aligns `i128` to 16 bytes, whatever the module's layout says, so this has another place in memory",
    },
    Rule {
        release: 20,
        is_about_checks: false,
        trigger: "target datalayout",
        applies: |document, tokens| {
            is_layout(tokens, "-n32:64", "i128")
                && ["powerpc64", "ppc64", "mips64", "sparc"].iter().any(|it| document.holds(it))
                && changes_wide_integers(document)
        },
        message: "this target aligns `i128` to 16 bytes, and LLVM adds `i128:128` to this layout as it reads bitcode",
    },
    Rule {
        release: 18,
        is_about_checks: true,
        trigger: "target datalayout",
        applies: |document, tokens| {
            is_layout(tokens, "-i64:64-f80:", "i128") && prints_own_layout(document)
        },
        message: "the data layout of X86 has `i128:128`",
    },
    Rule {
        release: 19,
        is_about_checks: true,
        trigger: "target datalayout",
        applies: |document, tokens| {
            is_layout(tokens, "i128:128-n32:64-S128\"", "p:")
                && !document.holds("powerpc")
                && !document.holds("sparc")
                && !document.holds("mips")
                && prints_own_layout(document)
        },
        message: "the data layout of AArch64 has `Fn32`",
    },
    Rule {
        release: 20,
        is_about_checks: true,
        trigger: "target datalayout",
        applies: |document, tokens| {
            (is_layout(tokens, "-S128-Fn32", "p27") || is_layout(tokens, "i64:64-n32:64", "i128"))
                && prints_own_layout(document)
        },
        message: "the data layout of AArch64 has three more address spaces, and those of 64-bit PowerPC, MIPS and SPARC have `i128:128`",
    },
    Rule {
        release: 21,
        is_about_checks: true,
        trigger: "target datalayout",
        applies: |document, tokens| {
            is_layout(tokens, "-S32-A5", "p8:128:128:128:48")
                && is_layout(tokens, "-p3:32:32", "\"e-p:32")
                && prints_own_layout(document)
        },
        message: "the data layout of AMDGPU has other buffer pointers",
    },
    Rule {
        release: 19,
        is_about_checks: false,
        trigger: "!\"branch-target-enforcement\", i32 1",
        applies: |document, _| {
            !document.holds(" \"branch-target-enforcement\"") && generates_code(document)
        },
        message: "a function needs the attribute `\"branch-target-enforcement\"` of its own",
    },
    Rule {
        release: 19,
        is_about_checks: false,
        trigger: "!\"sign-return-address\", i32 1",
        applies: |document, _| {
            !document.holds(" \"sign-return-address\"") && generates_code(document)
        },
        message: "a function needs the attribute `\"sign-return-address\"` of its own",
    },
    Rule {
        release: 20,
        is_about_checks: false,
        trigger: "x86_mmx",
        applies: |document, tokens| {
            let is_intrinsic = (0..tokens.len()).any(|at| tokens.text(at).starts_with(b"@llvm."));
            let is_signature = tokens.is_any(0, &["define", "declare"])
                || tokens.find_all("call").next().is_some()
                    && tokens.find_all("asm").next().is_none();
            let is_pointee = |at: usize| {
                tokens.is(at + 1, "*") || at > 1 && tokens.is_any(at - 2, &["byval", "sret"])
            };
            is_signature
                && !is_intrinsic
                && !tokens.find_all("x86_mmx").all(is_pointee)
                && generates_code(document)
        },
        message: "`x86_mmx` is `<1 x i64>`, which is passed in other registers than those of MMX",
    },
    Rule {
        release: 20,
        is_about_checks: true,
        trigger: "to x86_mmx)",
        applies: |_, _| true,
        message: "`x86_mmx` is `<1 x i64>`, and LLVM folds a constant cast to that",
    },
    Rule {
        release: 20,
        is_about_checks: true,
        trigger: " bitcast (<1 x ",
        applies: |_, tokens| {
            !(0..tokens.len())
                .any(|at| tokens.kind(at) == Kind::Global && !tokens.is(at + 1, "(") && at > 0)
        },
        message: "LLVM folds a constant cast of a vector with one lane",
    },
    Rule {
        release: 23,
        is_about_checks: true,
        trigger: "gc.relocate.v",
        applies: |_, tokens| tokens.find_all("zeroinitializer").next().is_some(),
        message: "the comment after a relocation prints a vector of null pointers as `splat (ptr null)`",
    },
    Rule {
        release: 21,
        is_about_checks: true,
        trigger: "trunc (<",
        applies: |_, _| true,
        message: "LLVM splits a constant cast of a vector into its lanes",
    },
];

fn run(document: &mut Document, options: &Options) {
    let release = step::release(options);
    for rule in
        RULES.iter().filter(|rule| rule.release == release && step::may_predate(document, release))
    {
        let found = step::pieces(document, &[rule.trigger]).into_iter().find(|piece| {
            piece.is_check() == rule.is_about_checks
                && piece.reading == Reading::Ir
                && !document.is_negative(piece)
                && (rule.applies)(document, &document.tokens(piece))
        });
        if let Some(piece) = found {
            let kind = if rule.is_about_checks { &PRINTED_DIFFERENTLY } else { &MEANING_CHANGED };
            document.report(
                kind,
                piece.span.start,
                format!("in LLVM {release} and later, {}", rule.message),
            );
        }
    }
}

fn is_layout(tokens: &Tokens, with: &str, without: &str) -> bool {
    let written = tokens.text_of(0..tokens.len());
    contains(written, with) && !contains(written, without) && !contains(written, "{{")
}

/// A module without RUN lines is compiled by something else.
fn generates_code(document: &Document) -> bool {
    document.commands().next().is_none() || runs(document).has_back_end
}

fn generates_x86(document: &Document) -> bool {
    let is_x86 =
        |triple: &[u8]| triple.starts_with(b"x86") || matches!(triple, [b'i', _, b'8', b'6', ..]);
    let runs = runs(document);
    let in_module = || {
        ["triple = \"x86", "triple = \"i386", "triple = \"i686"].iter().any(|it| document.holds(it))
    };
    runs.has_back_end
        && (runs.triples.iter().any(|it| is_x86(it)) || runs.triples.is_empty() && in_module())
}

/// Whether a statement has an `i128` after another field of a struct that is not packed.
fn lays_out_wide_integer(tokens: &Tokens) -> bool {
    let is_struct =
        |&open: &usize| tokens.is(open, "{") && (open == 0 || !tokens.is(open - 1, "<"));
    let has_later_field = |open: usize| {
        let fields = tokens.inside(open).map_or(Vec::new(), |it| tokens.split(it));
        let is_wide = |field: &std::ops::Range<usize>| tokens.is(field.start, "i128");
        fields.iter().any(is_wide) && !fields.first().is_some_and(is_wide)
    };
    (0..tokens.len()).filter(is_struct).any(has_later_field)
}

fn reads_bitcode(document: &Document) -> bool {
    let writes_bitcode = |command: &Command| match command.role(document.settings()) {
        Some(ToolRole::Opt | ToolRole::Ir) => {
            command.name() != b"llvm-dis"
                && !command.has_flag(|it| matches!(it, b"S" | b"disable-output"))
        }
        _ => command.name() == b"llvm-as",
    };
    document.commands().any(writes_bitcode)
}

fn changes_wide_integers(document: &Document) -> bool {
    let is_laid_out = |written: &[u8]| {
        ["{", "alloca", "global"].iter().any(|it| contains(written, it))
            && !written.starts_with(b"define")
            || (contains(written, "load") || contains(written, "store"))
                && !contains(written, "align")
    };
    let runs_passes = || {
        document
            .commands()
            .any(|it| matches!(it.role(document.settings()), Some(ToolRole::Opt | ToolRole::Llc)))
    };
    document.holds("i128")
        && reads_bitcode(document)
        && runs_passes()
        && document
            .pieces(&["i128"])
            .iter()
            .any(|piece| !piece.is_check() && is_laid_out(&document.text()[piece.span]))
}

/// Whether the output has the layout that the release has for the target, whatever the module says.
fn prints_own_layout(document: &Document) -> bool {
    document.regions().modules.is_empty() || reads_bitcode(document) || runs(document).has_back_end
}
