//! `compare`, with no solver and with solvers that misbehave.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Only a solver can tell that these two are the same.
const MIN: &str = "define i32 @f(i32 %a, i32 %b) {\n  %c = icmp sle i32 %a, %b\n  \
    %r = select i1 %c, i32 %a, i32 %b\n  ret i32 %r\n}\n";

fn pair() -> Tree {
    let old = format!("{MIN}{}", MIN.replace("@f", "@g"));
    Tree::new(&[("old.ll", &old), ("new.ll", &old.replace("sle", "slt"))])
}

#[test]
fn a_difference_comes_with_its_input() {
    let tree = Tree::new(&[("old.ll", MIN), ("new.ll", &MIN.replace("sle", "sge"))]);
    tree.run("compare old.ll new.ll").exits(1).prints("@f differs\n  with %a = ");
    tree.run("compare old.ll new.ll --json").exits(1).prints("\"verdict\": \"differs\"");
    tree.write("new.ll", MIN.replace('\n', "\r\n"));
    tree.run("compare old.ll new.ll").exits(0).prints("@f same");
}

#[test]
fn an_invalid_module_is_named_with_its_line() {
    for (text, place) in [
        (MIN.replace("ret i32 %r", "ret i32 %x"), "new.ll:4: `%x` is not defined"),
        (MIN.replace("}\n", ""), "new.ll:1: this function is never closed"),
        (format!("{MIN}int main() {{}}\n"), "new.ll:6: `int` was not expected here"),
    ] {
        let tree = Tree::new(&[("old.ll", MIN), ("new.ll", &text)]);
        tree.run("compare old.ll new.ll").exits(2).complains(place);
    }
}

#[test]
fn a_solver_that_is_missing_or_crashes_is_reported_once() {
    for (script, warning) in [(None, "no `z3`"), (Some("#!/bin/sh\nexit 3\n"), "ended with")] {
        let tree = pair();
        if let Some(script) = script {
            tree.write("bin/z3", script);
            std::fs::set_permissions(tree.path("bin/z3"), PermissionsExt::from_mode(0o755))
                .unwrap();
        }
        let ran = finish(tree.irmigrate("compare old.ll new.ll").env("PATH", tree.path("bin")));
        assert_eq!(ran.stderr.matches(warning).count(), 1, "{}", ran.stderr);
        ran.exits(1).prints("@f unknown").prints("@g unknown");
    }
}

#[test]
fn the_solver_proves_what_the_graph_cannot() {
    if has(&["z3", "--version"]) {
        pair().run("compare old.ll new.ll").exits(0).prints("@f same\n@g same\n");
    }
}
