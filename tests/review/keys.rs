//! `irmigrate review`.

use crate::runs::{Run, git, red_run, run_of_every_kind};
use crate::support::*;
use crate::terminal::Terminal;

#[test]
fn a_cause_is_accepted_and_the_next_call_goes_on() {
    let Some(Run { tree, tools }) = red_run() else { return };
    let (ending, review) = (tree.read("../ending"), format!("irmigrate review {tools}"));
    assert!(ending.lines().count() < 24 && ending.contains("zext-gains-nneg (4 tests"), "{ending}");
    let advice = format!("Next: irmigrate accept --proved {tools}\n  or: {review}\n");
    assert!(ending.contains(&advice), "{ending}");
    let Some(mut terminal) = Terminal::run(&tree, 120, &review) else { return };
    terminal.shows("q quit").press("/nneg\r[").shows("In 4 tests. Accepting it mends 4 tests.");
    let example = "%r = zext nneg i8";
    assert_eq!(terminal.shows_at_least(3, example).screen().matches(example).count(), 3);
    terminal.press("m").shows("Explained by zext-gains-nneg");
    // The second key is pressed while lit runs, so it is no answer to the next question.
    terminal.press("aa").shows("Mended 4 tests").shows("1 of 2").shows("is proved to behave");
    terminal.press("s").shows("2 of 2").press("q").exits(1);
    terminal.shows("4 tests mended");
    assert!(tree.read("widen/3.ll").contains("; CHECK: %r = zext nneg i8 %small to i64\n"));
    assert!(!tree.read("or.ll").contains("disjoint"));

    let mut terminal = Terminal::run(&tree, 120, &review).unwrap();
    terminal.shows("2 of 2").shows("q quit");
    let screen = terminal.screen();
    let is_beside = |left, right| screen.lines().any(|it| it.contains(left) && it.contains(right));
    assert!(is_beside("Explained by or-gains-disjoint", "Proposed edit"), "{screen}");
    terminal.shows("+; CHECK: %r = or disjoint").press("a").shows("1 of 1");
    terminal.press("a").exits(0).shows("Nothing is left");
    tree.run(&format!("test {tools}")).exits(0).prints("7 passed");
}

#[test]
fn a_test_is_mended_in_the_editor_or_marked_as_expected_to_fail() {
    let Some(Run { tree, tools }) = red_run().map(Run::committed) else { return };
    tree.write("../edit", "echo \"$@\" > ../opened; sed -i '2s/mul.*/shl/' \"$2\"\n");
    let review = format!("EDITOR='sh ../edit' irmigrate review --commit {tools}");
    let Some(mut terminal) = Terminal::run(&tree, 60, &review) else { return };
    terminal.shows("q quit").press("/./double.ll:2\re").shows("no longer fails");
    assert_eq!(tree.read("../opened"), format!("+2 {}\n", tree.path("double.ll").display()));
    terminal.press("/or.ll\rx").shows("Why").press("Not disjointt\x7f\r");
    terminal.shows("Marked 1 test XFAIL").press("\x03").exits(130);
    assert!(tree.read("or.ll").starts_with("; Expected to fail: Not disjoint\n; XFAIL: *\n; RUN:"));
    assert_eq!(git(&tree, "log --format=%s"), ["XFAIL or.ll", "Mend double.ll by hand", "Start"]);
    tree.run(&format!("accept --cause zext-gains-nneg {tools}")).exits(0);
    Terminal::run(&tree, 60, &review).unwrap().exits(0).shows("Nothing is left");
    tree.shell("lit .").exits(0);
}

#[test]
fn a_group_is_decided_without_its_rejected_tests_and_each_decision_is_undone_with_its_commit() {
    let Some(Run { tree, tools }) = run_of_every_kind().map(Run::committed) else { return };
    let review = format!("irmigrate review --commit {tools}");
    let Some(mut terminal) = Terminal::run(&tree, 100, &review) else { return };
    terminal
        .shows("Left: 10 tests")
        .press("/crash\rX")
        .shows("Why mark 2 tests XFAIL?")
        .press("gone\r");
    terminal.shows("Marked 2 tests XFAIL").press("/widen\rsn").shows("rejected").press("A");
    terminal.shows("Mended 3 tests").shows("Left: 5 tests");
    let subjects = git(&tree, "log --format=%s");
    assert_eq!(subjects[0], "Accept zext-gains-nneg in 3 tests");
    assert!(subjects[1].starts_with("XFAIL 2 tests: ") && subjects.len() == 3, "{subjects:?}");
    assert!(!tree.read("widen/1.ll").contains("nneg"));

    terminal.press("u").shows("restored 3 files").shows("Left: 8 tests");
    terminal.press("uu").shows("restored 2 files").shows("Left: 10 tests");
    assert_eq!(git(&tree, "log --format=%s"), ["Start"]);
    assert_eq!(git(&tree, "status --porcelain"), [""; 0]);
    // The proposals are back, and the file that is not committed is refused.
    tree.shell("git rm -q --cached or.ll").exits(0);
    terminal.press("/or.ll\ra").shows("or.ll has uncommitted changes");
    terminal.press("/widen\rA").shows("Mended 4 tests").press("q").exits(1);
    terminal.shows("4 tests mended, 1 commit made");
}

#[test]
fn every_report_and_the_list_have_one_order() {
    let Some(Run { tree, tools }) = run_of_every_kind() else { return };
    let is_in_order = |text: &str| {
        let marks = [
            "behave differently",
            "no such pass",
            "Code that grew",
            "Proved",
            "zext-gains-nneg",
            "a cause of its own",
        ];
        let places = marks.map(|mark| text.find(mark));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
    };
    is_in_order(&tree.read("../ending"));
    is_in_order(&tree.read("../page.md"));
    assert!(tree.read("../page.md").contains("@f differs"));
    assert!(tree.read("../ending").contains("grown.ll (+1 instruction)"));
    if let Some(mut page) = crate::browser::Browser::open(&tree) {
        is_in_order(page.value("texts('#groups')[0]").as_str().unwrap());
    }
    let Some(mut terminal) = Terminal::run(&tree, 80, &format!("irmigrate review {tools}")) else {
        return;
    };
    terminal.shows("The new code behaves differently").press("A").shows("accepted one by one");
    is_in_order(&terminal.shows("q quit").press("l").shows("l close").screen());
    terminal
        .press("]]\x1b[Fk\x1b[F\r")
        .shows("Causes: or-gains-disjoint")
        .press("?")
        .shows("Undo the last");
    terminal.press("q").exits(1);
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
    terminal.press("a").shows("Marked 1").press("q").exits(1).shows("1 finding seen");

    let mut terminal = Terminal::run(&tree, 80, "irmigrate review").unwrap();
    terminal.shows("1 of 2").press("a").shows("1 of 1").press("u").shows("1 of 2");
    terminal.press("A").shows("in 2 files as seen?").press("y").exits(0);
    Terminal::run(&tree, 80, "irmigrate review").unwrap().exits(0).shows("Nothing is left");
}
