//! `irmigrate review`.

use crate::runs::{Run, red_run};
use crate::support::*;
use crate::terminal::Terminal;

#[test]
fn a_cause_is_accepted_and_the_next_call_goes_on() {
    let Some(Run { tree, tools }) = red_run() else { return };
    let (ending, review) = (tree.read("../ending"), format!("irmigrate review {tools}"));
    assert!(ending.lines().count() < 24 && ending.contains("zext-gains-nneg (4 tests"), "{ending}");
    assert!(ending.contains(&format!("Next: {review}\n")), "{ending}");
    let Some(mut terminal) = Terminal::run(&tree, 120, &review) else { return };
    terminal.shows("cause 1 of 2").shows("zext-gains-nneg").shows("In 4 tests").shows("q quit");
    assert_eq!(terminal.screen().matches("%r = zext nneg i8").count(), 3);
    terminal.press("m").shows("All that differs").press(" ").shows("widen/3.ll");
    // The second key is pressed while lit runs, so it is no answer to the next question.
    terminal.press("aa").shows("Mended 4 tests").shows("or-gains-disjoint");
    terminal.press("s").shows("test 1 of 2").press("q").exits(1).shows("4 tests mended");
    assert!(tree.read("widen/3.ll").contains("; CHECK: %r = zext nneg i8 %small to i64\n"));
    assert!(!tree.read("or.ll").contains("disjoint"));

    let mut terminal = Terminal::run(&tree, 120, &review).unwrap();
    terminal.shows("double.ll").shows("q quit");
    let screen = terminal.screen();
    let is_beside = |left, right| screen.lines().any(|it| it.contains(left) && it.contains(right));
    assert!(is_beside("Output", "Proposed edit"), "{screen}");
    terminal.shows("+; CHECK: %r = shl i32 %x, 1").press("a").shows("test 1 of 1");
    terminal.press("a").exits(0).shows("Nothing is left");
    tree.run(&format!("test {tools}")).exits(0).prints("7 passed");
}

#[test]
fn a_test_is_mended_in_the_editor_or_marked_as_expected_to_fail() {
    let Some(Run { tree, tools }) = red_run() else { return };
    tree.write("../edit", "echo \"$@\" > ../opened; sed -i '2s/mul.*/shl/' \"$2\"\n");
    let review = format!("EDITOR='sh ../edit' irmigrate review {tools}");
    let Some(mut terminal) = Terminal::run(&tree, 60, &review) else { return };
    terminal.shows("q quit").press("ss").shows("test 1 of 6").press("e").shows("no longer fails");
    assert_eq!(tree.read("../opened"), format!("+2 {}\n", tree.path("double.ll").display()));
    terminal.shows("test 1 of 5").press("x").shows("Why").press("Not disjointt\x7f\r");
    terminal.shows("or.ll is marked XFAIL").press("\x03").exits(130);
    assert!(tree.read("or.ll").starts_with("; Expected to fail: Not disjoint\n; XFAIL: *\n; RUN:"));
    tree.run(&format!("accept --cause zext-gains-nneg {tools}")).exits(0);
    Terminal::run(&tree, 60, &review).unwrap().exits(0).shows("Nothing is left");
    tree.shell("lit .").exits(0);
}

#[test]
fn without_lit_no_test_changes() {
    let Some(Run { tree, .. }) = red_run() else { return };
    let before = tree.read("widen/0.ll");
    let Some(mut terminal) = Terminal::run(&tree, 80, "irmigrate review") else { return };
    terminal.shows("add --lit").press("aq").exits(1).shows("Next: irmigrate review --lit");
    assert_eq!(tree.read("widen/0.ll"), before);
}

#[test]
fn findings_that_need_no_lit_are_marked_as_seen() {
    let steering = PHI.replace("next:", "next: ; \x1b[2J");
    let tree = Tree::new(&[("a.ll", &steering), ("b.ll", PHI), ("c.ll", PHI)]);
    let Some(mut terminal) = Terminal::run(&tree, 80, "irmigrate review") else { return };
    terminal.exits(2).shows("nothing has run here yet");
    tree.run("apply").exits(1);
    let mut terminal = Terminal::run(&tree, 80, "irmigrate review").unwrap();
    terminal.shows("phi-cast-dropped").shows("%r = phi ptr [ %p, %entry ]").shows("\\u{1b}[2J");
    terminal.press("a").shows("b.ll").press("q").exits(1).shows("1 finding seen");

    let mut terminal = Terminal::run(&tree, 80, "irmigrate review").unwrap();
    terminal.shows("file 1 of 2").press("A").shows("Mark 2 findings").press("y").exits(0);
    Terminal::run(&tree, 80, "irmigrate review").unwrap().exits(0).shows("Nothing is left");
}

#[test]
fn accept_says_so_if_a_named_test_has_nothing_to_accept() {
    let Some(Run { tree, tools }) = red_run() else { return };
    tree.run(&format!("accept green.ll {tools}")).exits(0);
    let ran = tree.run(&format!("accept unsupported.ll {tools}")).exits(1);
    ran.complains("unsupported.ll is not mended: it was not run");
}
