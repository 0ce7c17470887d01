//! Replaces the debug declare of a variable, which gives its address, with a debug value at each
//! load and store.

use crate::document::Document;
use crate::ir::local::{DebugKind, DebugUser, add_debug_value, is_lifetime_marker};
use crate::ir::{Function, Instruction, Opcode, Role, Type};
use crate::passes::{Options, Pass};

pub(super) const PASS: Pass = Pass::new(
    "lower-dbg-declare",
    "Replaces the debug declare of a scalar `alloca` with a debug value at each access.",
    run,
)
.details(
    "A value is added before each store and after each load, and one that reads the memory before each call \
that takes the address, lifetime markers aside. A store of less than the variable makes it `undef`. The \
new locations are line 0 of the declare's scope. Intrinsics stay intrinsics, and records stay records. \
Arrays, structs and variables with a volatile access keep their declare.

Unlike LLVM, so does a variable whose declare computes its address with an expression.",
)
.findings(Document::FUNCTION_FINDINGS)
.example(
    "define void @f(i32 %x) !dbg !3 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !4, !DIExpression(), !5)
  store i32 %x, ptr %slot
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !\"Debug Info Version\", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: \"f.c\", directory: \"\")
!3 = distinct !DISubprogram(name: \"f\", unit: !1)
!4 = !DILocalVariable(name: \"x\", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
",
);

fn run(document: &mut Document, _: &Options) {
    document.edit_functions(&["dbg.declare", "#dbg_declare"], |_, function| {
        for declare in function.instructions().collect::<Vec<_>>() {
            if let Some(accesses) = accesses(function, declare) {
                for access in accesses {
                    add_debug_value(function, declare, access);
                }
                function.erase(declare);
            }
        }
    });
}

/// The accesses to the variable of a declare that can be lowered.
fn accesses(function: &Function, declare: Instruction) -> Option<Vec<Instruction>> {
    let user = DebugUser::read(function, declare)
        .filter(|it| it.kind == DebugKind::Declare && it.fragment_start() == 0)?;
    function.module().metadata_field(function.location(declare)?, "scope")?;
    let alloca = function.defined_by(user.only_value(function)?.1, Opcode::Alloca)?;
    let count = function.operands(alloca).next().map(|count| function.value(count).constant());
    if count.is_some_and(|count| count != Some(b"1"))
        || matches!(
            function.module().read_type(function.written_type(alloca)),
            Type::Array(..) | Type::Struct(..)
        )
    {
        return None;
    }
    let (mut accesses, mut addresses) = (Vec::new(), vec![alloca]);
    while let Some(address) = addresses.pop() {
        for &operand in function.uses(address) {
            let user = function.user(operand);
            match function.opcode(user) {
                Opcode::Load | Opcode::Store if function.has_keyword(user, "volatile") => {
                    return None;
                }
                Opcode::Load => accesses.push(user),
                Opcode::Store if function.operands(user).nth(1) == Some(operand) => {
                    accesses.push(user)
                }
                Opcode::BitCast => addresses.push(user),
                _ if matches!(function.role(operand), Role::Argument(_))
                    && !is_lifetime_marker(function, user) =>
                {
                    accesses.push(user);
                }
                _ => {}
            }
        }
    }
    accesses.sort_unstable();
    accesses.dedup();
    Some(accesses)
}
