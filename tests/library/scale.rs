//! Long functions, on a test's small stack: a walk that recursed on length would overflow it.

use crate::support::{after_pass, after_recipe};
use irmigrate::passes::Registry;
use irmigrate::pipeline::Recipe;

const LENGTH: usize = 20_000;

fn function(start: &str, link: impl Fn(usize, usize) -> String, end: &str) -> String {
    let links: String = (1..=LENGTH).map(|n| link(n - 1, n)).collect();
    format!(
        "define i64 @f(i64 %v0, i1 %c, ptr %p) {{\n{start}{links}{}}}\n",
        end.replace('N', &LENGTH.to_string())
    )
}

#[test]
fn a_chain_of_values_goes() {
    let text = function("", |last, n| format!("  %v{n} = add i64 %v{last}, 0\n"), "  ret i64 0\n");
    for pass in ["dce", "simplify-insts"] {
        assert_eq!(after_pass(pass, &text).lines().count(), 3, "{pass}");
    }
}

#[test]
fn a_chain_of_blocks_goes() {
    let link =
        |last, n| format!("  br label %b{n}\nb{n}:\n  %v{n} = phi i64 [ %v{last}, %b{last} ]\n");
    let text = function("b0:\n", link, "  ret i64 %vN\n");
    for pass in ["merge-blocks", "remove-empty-blocks", "simplify-cfg"] {
        assert!(after_pass(pass, &text).lines().count() < 9, "{pass}");
    }
    assert!(!after_pass("reg2mem", &text).contains("phi"));
}

#[test]
fn a_chain_of_geps_is_traced() {
    let link = |last, n| format!("  %p{n} = getelementptr i8, ptr %p{last}, i64 8\n");
    let end = "  store i8 0, ptr %pN\n  %n = ptrtoint ptr %pN to i64\n  ret i64 %n\n";
    let text = function("  %p0 = alloca i8, align 8\n", link, end);
    assert_eq!(after_pass("infer-alignment", &text).matches("align 8").count(), 2);
    assert!(
        after_pass("logical-pointer-to-int", &text)
            .contains(&format!("ret i64 {}", (1 << 60) + 8 * LENGTH))
    );
}

#[test]
fn a_chain_of_conditions_folds_within_the_recipes_rounds() {
    let link = |last, n| {
        format!(
            "  %c{n} = icmp eq i64 %v{last}, 1\n  br i1 %c{n}, label %yes{n}, label %no{n}\n\
             yes{n}:\n  br label %b{n}\nno{n}:\n  store i8 0, ptr %p\n  br label %b{n}\n\
             b{n}:\n  %v{n} = phi i64 [ 1, %yes{n} ], [ 2, %no{n} ]\n"
        )
    };
    let text = function("", link, "  ret i64 %vN\n").replacen("i64 %v0, 1", "i64 1, 1", 1);
    assert_eq!(
        after_recipe(&Recipe::load(&Registry::builtin(), "cleanup").unwrap(), &text).lines().nth(1),
        Some("  ret i64 1")
    );
}
