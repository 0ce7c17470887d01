//! irmigrate with one more pass. It has every command, the cache and the reports:
//!
//! ```sh
//! cargo run --example custom_pass -- diff --passes drop-assumes --report report.html test/
//! ```

use irmigrate::document::{Document, FindingKind};
use irmigrate::ir::local;
use irmigrate::passes::{Options, Pass, Registry};
use std::process::ExitCode;

/// Deletes each `llvm.assume`, with the code that only computed its condition.
pub const DROP_ASSUMES: Pass = Pass::new("drop-assumes", "Deletes assumptions.", drop_assumes)
    // Part of the cache's key: change it whenever the pass's results change.
    .version("1")
    .findings(&Document::function_findings::<4>(&[ASSUME_KEPT]));

const ASSUME_KEPT: FindingKind = FindingKind::review(
    "assume-kept",
    "An assumption with an operand bundle stays.",
    "Move what the bundle says into an attribute.",
);

fn drop_assumes(document: &mut Document, _: &Options) {
    // Only the functions whose text holds the trigger are parsed.
    document.edit_functions(&["@llvm.assume"], |document, function| {
        let is_assume = |&call: &_| function.is_intrinsic(call, &["assume"]);
        for call in function.instructions().filter(is_assume).collect::<Vec<_>>() {
            if function.has_bundles(call) {
                document.report(&ASSUME_KEPT, function.span(call).start, "it has a bundle");
                continue;
            }
            let conditions: Vec<_> =
                function.arguments(call).map(|it| function.value(it)).collect();
            function.erase(call);
            local::erase_dead(function, conditions);
        }
    });
}

fn main() -> ExitCode {
    let mut registry = Registry::builtin();
    registry.register(DROP_ASSUMES);
    irmigrate::cli::run(registry)
}
