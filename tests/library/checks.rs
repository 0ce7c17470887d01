//! A pass from another crate reads and edits checks as the built-in ones do.

use irmigrate::checks::{Instruction, PartKind, Suffix};
use irmigrate::document::Document;
use irmigrate::passes::{Options, Pass, Registry};
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};
use irmigrate::syntax::{Edits, Fidelity};

/// The result and the findings of one pass.
fn run(pass: fn(&mut Document, &Options), text: &str) -> (String, Vec<(String, usize)>) {
    let mut registry = Registry::builtin();
    registry.register(Pass::new("own", "A pass of another crate.", pass));
    let recipe = Recipe::of_passes(&registry, &["own"]).unwrap();
    let outcome = Migration::new(&recipe, Settings::default(), &PassOptions::default())
        .run(text.as_bytes(), FileKind::Ir);
    let findings = outcome.findings.into_iter().map(|it| (it.code, it.line)).collect();
    (String::from_utf8(outcome.output.unwrap_or_default()).unwrap(), findings)
}

#[test]
fn a_pass_sees_what_each_check_is_and_widening_a_negative_one_is_reported() {
    /// Adds what it sees of each check of `@old` to the name.
    fn describe(document: &mut Document, _: &Options) {
        let mut edits = Edits::new();
        for piece in document.whole_lines(document.pieces(&["@old"])) {
            let tokens = document.tokens(&piece);
            let name = tokens.span((0..tokens.len()).find(|&at| tokens.is(at, "@old")).unwrap());
            let parts = document.pattern(&piece).unwrap().parts;
            let seen = format!(
                "@new_{}_{}_{}_{}",
                document.suffix(&piece) == Some(Suffix::Not),
                document.is_negative(&piece),
                parts.iter().filter(|part| !matches!(part.kind, PartKind::Literal)).count(),
                Instruction::read(&tokens).map_or(0, |call| call.operands.len()),
            );
            edits.replace(name, seen);
            document.claim(&piece, name, Fidelity::Widens, "it may be another", &mut edits);
        }
        document.apply(edits);
    }
    let test = |[argument, positive, negative]: [&str; 3]| {
        format!(
            "; RUN: opt -S %s | FileCheck %s --implicit-check-not={argument}\n\
             ; CHECK: [[V:%.*]] = call i8 {positive}(i8 1,\n\
             ; CHECK-SAME: i8 2)\n\
             ; CHECK-NOT: call i8 {negative}({{{{.*}}}})\n"
        )
    };
    let (output, findings) = run(describe, &test(["@old"; 3]));
    assert_eq!(output, test(["@new_false_true_0_0", "@new_false_false_1_2", "@new_true_true_1_1"]));
    assert_eq!(findings, [1, 4].map(|line| ("negative-check-widened".to_owned(), line)));
}

#[test]
fn the_guard_reports_a_negative_check_that_a_pass_leaves_behind() {
    fn rename_in_module(document: &mut Document, _: &Options) {
        document.edit_pieces(&["@old"], |_, piece, tokens, edits| {
            if !piece.is_check() {
                edits.replace(tokens.span(0), "@new");
            }
        });
    }
    let test = "; RUN: opt -S -passes=globaldce %s | FileCheck %s\n; CHECK-NOT: @old\n@old = internal global i8 0\n";
    assert_eq!(run(rename_in_module, test).1, [("negative-check-blind".to_owned(), 2)]);
}
