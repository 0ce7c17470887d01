//! The HTML report.

use serde_json::json;

use crate::browser::Browser;
use crate::runs::{Run, git, red_run, red_run_with, run_of_every_kind, test};
use crate::support::*;

const LISTED: &str = ".file .path";
const OPEN: &str = ".opener[aria-expanded=true] .path";
const CHIPS: &str = ".chip";

/// 150 files that only change, and eight to review.
fn dry_run() -> Tree {
    let tree = Tree::new(&[("many/rare.ll", "declare void @Needle(i8*)\n")]);
    for index in 1..150 {
        tree.write(format!("many/{index:03}.ll"), TYPED);
    }
    for name in ["few/a", "few/b", "few/c", "few/deep/d", "other/e", "many/f", "other/g", "h"] {
        tree.write(format!("{name}.ll"), PHI);
    }
    tree.run("check --report ../page.html").exits(1);
    tree
}

/// A diff of 10,000 rows, with a finding at line 4,607.
fn long_diff() -> Tree {
    let lines = |range: std::ops::Range<usize>| -> String {
        range.map(|index| format!("declare void @f{index}(i8*)\n")).collect()
    };
    let tree = Tree::new(&[("long.ll", &format!("{}{PHI}{}", lines(0..4601), lines(4601..5000)))]);
    tree.run("check --report ../page.html").exits(1);
    tree
}

#[test]
fn the_address_keeps_the_view_and_the_file_and_back_undoes_a_filter() {
    let tree = dry_run();
    let Some(mut page) = Browser::open(&tree) else { return };
    page.shows("#shown", &["Needs review: 8"]).click("#folders .bar", "few/");
    page.click(".opener", "few/c.ll").reload();
    page.shows("#shown", &["Needs review: 4"]).shows(OPEN, &["few/c.ll"]);
    let address = page.value("location.hash");
    page.back().shows("#shown", &["Needs review: 8"]).shows(OPEN, &[]);
    page.visit(&format!("page.html{}", address.as_str().unwrap()));
    page.shows(CHIPS, &["Needs review ×", "In few/ ×"]).has_focus(".opener", "few/c.ll");
    // A file far down the list, and an address that someone has mangled.
    page.visit("page.html#view=all&file=many/149.ll").has_focus(".opener", "many/149.ll");
    page.expect("all('.file').length <= 100 && !find('.file', 'many/001.ll')", true);
    page.click("#earlier", "Show earlier").says(LISTED, "many/005.ll");
    // The opening view hides this file, and so would the folder.
    page.visit("page.html#folder=few/&file=many/007.ll").shows(OPEN, &["many/007.ll"]);
    page.visit("page.html#view=none&file=%zz").shows("#shown", &["Needs review: 8"]);
}

#[test]
fn marks_are_counted_and_kept_for_each_report() {
    let tree = dry_run();
    let Some(mut page) = Browser::open(&tree) else { return };
    page.click(".head input", "").press("jx").shows("#progress", &["2 of 8 reviewed"]);
    page.visit("page.html").shows("#progress", &["2 of 8 reviewed"]);
    page.shows(".head:has(:checked) .path", &["few/a.ll", "few/b.ll"]);
    page.click("#hide", "").shows("#shown", &["Needs review: 6"]);
    page.press("jx").shows("#progress", &["3 of 8 reviewed"]).has_focus(".opener", "few/deep/d.ll");
    tree.run("check few --report ../other.html");
    page.visit("other.html").shows("#progress", &["0 of 4 reviewed"]);
}

/// Chooses each figure under each state, and returns those whose list has another length.
const WRONG_FIGURES: &str = "async (...addresses) => {
  const wrong = [];
  let tried = 0;
  for (const address of addresses) {
    for (let index = 0; ; index++, tried++) {
      history.replaceState(null, '', address);
      dispatchEvent(new PopStateEvent('popstate'));
      const button = all('.total, .bar:not([aria-pressed=true])')[index];
      if (!button) break;
      const figure = Number(button.querySelector('.number').textContent);
      button.click();
      while (find('#more', '')) find('#more', '').click();
      if (all('.file').length !== figure) wrong.push(`${address}: ${button.textContent}`);
    }
  }
  return tried > 4 * addresses.length && wrong;
}";

#[test]
fn every_figure_equals_the_list_that_it_opens() {
    let tree = dry_run();
    let Some(mut page) = Browser::open(&tree) else { return };
    let states = "'#', '#view=all', '#folder=few/', '#view=changed&search=few', '#view=all&finding=phi-cast-dropped'";
    page.expect(&format!("({WRONG_FIGURES})({states})"), json!([]));
    page.visit("page.html#view=all").expect("texts('#folders .path')[0]", "few/");
}

#[test]
fn every_filter_is_in_sight_and_can_be_removed() {
    let Some(Run { tree, .. }) = red_run() else { return };
    let Some(mut page) = Browser::open(&tree) else { return };
    page.expect(&format!("({WRONG_FIGURES})('#', '#view=all&folder=widen/')"), json!([]));
    page.visit("page.html").click("#groups .bar", "zext").click(".total", "Passed");
    page.shows(CHIPS, &["Passed ×", "zext-gains-nneg ×"]);
    page.says("#view-passed", "0 of 1").says("#hints", "No file is left under these filters");
    page.click(CHIPS, "zext").shows(LISTED, &["green.ll"]);
    page.resize(390, 800).click(CHIPS, "Passed").shows("#shown", &["All reported files: 8"]);
}

#[test]
fn a_search_finds_the_match_or_says_where_it_is() {
    let tree = dry_run();
    let Some(mut page) = Browser::open(&tree) else { return };
    page.press("/MANY 149").says("#hints", "hide 1 matching file");
    page.click("#hints button", "Show all").shows(LISTED, &["many/149.ll"]);
    // Only a diff has this word.
    page.press("/needle").shows(LISTED, &["many/rare.ll"]).says(".row.added", "@Needle(ptr)");
    page.press("s").says("#hints", "No file matches");
    for search in ["./few/b.ll", "/home/me/tests/few/b.ll", "few/b.ll:6:3"] {
        page.visit("page.html").press(&format!("/{search}")).shows(LISTED, &["few/b.ll"]);
    }
    page.visit("page.html").press("/./many/007.ll:1").shows(LISTED, &["many/007.ll"]);
    page.visit("page.html").press("//elsewhere/b.ll").says("#hints", "No file matches");
}

#[test]
fn a_mark_under_one_finding_holds_only_under_that_one() {
    let tree = Tree::new(&[("a.ll", PHI)]);
    let mut report = tree.report("check");
    let findings = report["files"][0]["findings"].as_array_mut().unwrap();
    findings.push(findings[0].clone());
    findings[0]["code"] = "another".into();
    tree.write("../two.json", report.to_string());
    tree.run("report ../two.json --report ../page.html").exits(0);
    let Some(mut page) = Browser::open(&tree) else { return };
    page.click("#findings .bar", "another").press("jx").shows("#progress", &["1 of 1 reviewed"]);
    page.visit("page.html").shows("#progress", &["0 of 1 reviewed"]);
    page.click("#findings .bar", "phi-cast").shows("#progress", &["0 of 1 reviewed"]).press("jx");
    page.visit("page.html").shows("#progress", &["1 of 1 reviewed"]);
}

#[test]
fn a_cause_keeps_its_command_and_its_count_under_every_filter() {
    let Some(Run { tree, tools }) = red_run_with(&[("else/a.ll", &test("zext i8 %small to i9"))])
    else {
        return;
    };
    let Some(mut page) = Browser::open(&tree) else { return };
    let command = format!("irmigrate accept --cause zext-gains-nneg {tools}");
    page.click("#folders .bar", "else/")
        .click("#groups .bar", "zext")
        .shows(LISTED, &["else/a.ll"]);
    page.says("#hints", "mends 5 tests").says("#groups .meaning", "mends 5 tests");
    page.click("#hide", "")
        .press("jx")
        .shows(LISTED, &[])
        .shows("#hints .command code", &[&command]);
    tree.shell(&command).exits(0).prints("Mended 5 tests");
}

#[test]
fn decisions_in_the_page_change_just_the_chosen_tests() {
    let Some(Run { tree, tools }) = run_of_every_kind().map(Run::committed) else { return };
    let Some(mut page) = Browser::open(&tree) else { return };
    let of = |name: &str| format!("[aria-label='Decision on {name}'] button");
    page.allow_downloads()
        .click(&of("zext-gains-nneg"), "Accept")
        .says(".outcome", "accepted with zext");
    page.click(&of("widen/1.ll"), "Reject").click(&of("or.ll"), "Accept");
    // Two decisions are taken back: one by its button, and one by the key.
    page.click(&of("double.ll"), "Accept").click(&of("double.ll"), "Accept");
    page.click(".opener", "wrong.ll").press("a").says("#taken", "5 accepted").press("u");
    page.click(".opener", "grown.ll")
        .press("f")
        .says("#question", "grown.ll")
        .press("<b>far</b> longer\r");
    page.says(".outcome", "XFAIL: <b>far</b> longer");
    page.click("#groups .bar", "no such pass").click("#hints button", "XFAIL 2").press("gone\r");
    page.says("#taken", "3 XFAIL")
        .reload()
        .says("#taken", "4 accepted, 1 rejected, 3 XFAIL, 2 undecided");
    page.click("#taken button", "undecided")
        .expect("texts('.file .path').sort()", json!(["double.ll", "wrong.ll"]));
    let file =
        page.click("#save", "Save decisions").says("#save", "Saved").downloaded("decisions.json");
    assert_eq!((&file["causes"], &file["tests"]), (&json!(["zext-gains-nneg"]), &json!(["or.ll"])));

    let ran = tree.run(&format!("accept --decisions ../decisions.json {tools}")).exits(0);
    ran.prints("Mended 4 tests, and marked 3 XFAIL.");
    let chosen =
        ["crash/0.ll", "crash/1.ll", "grown.ll", "or.ll", "widen/0.ll", "widen/2.ll", "widen/3.ll"];
    assert_eq!(git(&tree, "diff --name-only"), chosen);
}

#[test]
fn a_long_difference_is_whole_and_what_a_cause_explains_is_folded() {
    let lines = |start: &str| {
        String::from_iter((0..300).map(|it| format!("{start}%v{it} = or i32 %x, {it}\n")))
    };
    let body = format!("{}  fence seq_cst\n  %r =", lines("  "));
    let long = test("sub i32 %x, 0").replace("  %r =", &body);
    let long = long.replacen("; CHECK:", &format!("{}; CHECK:", lines("; CHECK: ")), 1);
    let Some(Run { tree, .. }) = red_run_with(&[("long.ll", &long)]) else { return };
    let Some(mut page) = Browser::open(&tree) else { return };
    page.visit("page.html#file=long.ll").says(".outputs .added", "%twice");
    page.expect("Boolean(find('.outputs', 'disjoint'))", false)
        .click("summary", "Explained by or-gains-disjoint");
    page.says(".outputs .added", "%v299 = or disjoint");
    page.value("while (find('.unfold', '')) find('.unfold', '').click()");
    page.says(".diff .row.added", "CHECK: %v299 = or disjoint");
    page.visit("page.html").press("/v299").shows(LISTED, &["long.ll"]);
}

#[test]
fn a_narrow_window_cuts_nothing_off() {
    let Some(Run { tree, .. }) = red_run() else { return };
    let folder = "llvm/test/CodeGen/A-target-with-a-long-name/GlobalISel";
    for name in ["legalize", "select"] {
        tree.write(format!("{folder}/{name}/{}.ll", "long-name-".repeat(9)), PHI);
    }
    tree.run("check --report ../long.html").exits(1);
    let Some(mut page) = Browser::open(&tree) else { return };
    let spills = "all('main *, #bar *').filter((it) => it.getBoundingClientRect().right > innerWidth \
        || (it.clientWidth && it.scrollWidth > it.clientWidth + 1)).map((it) => it.outerHTML.slice(0, 80))";
    for width in [390, 960] {
        for address in ["page.html#file=or.ll&folder=.&search=or", "long.html#search=long"] {
            page.resize(width, 800).visit(address).says(".row.added", "").expect(spills, json!([]));
            page.expect("find('#bar', '').offsetHeight < innerHeight / 10", true);
            page.expect("all('.row .text').every((it) => it.offsetWidth > innerWidth * 0.7)", true);
        }
        page.says("#folders .path", &format!("{folder}/select/"));
    }
}

#[test]
fn the_focus_follows_the_keyboard() {
    let tree = dry_run();
    let Some(mut page) = Browser::open(&tree) else { return };
    page.press("\t").has_focus("#search", "");
    page.enter(".total", "Would change").has_focus(".total", "Would change");
    page.enter("#folders .bar", "many/").has_focus("#shown", "151");
    page.press("j").has_focus(".opener", "many/001.ll").press("jjk").shows(OPEN, &["many/002.ll"]);
    page.enter("#more", "Show more").has_focus(".opener", "many/101.ll");
    page.enter(CHIPS, "In many/").has_focus(CHIPS, "Would change");
    page.press("/").has_focus("#search", "").press("jk\r").has_focus("#shown", ": 0");
}

#[test]
fn a_long_diff_shows_the_lines_around_its_finding_and_the_rest_on_demand() {
    let tree = long_diff();
    assert!(tree.read("../page.html").len() < tree.read("long.ll").len());
    let Some(mut page) = Browser::open(&tree) else { return };
    page.enter("button", "Show in the diff").has_focus(".diff .finding", "line 4607");
    page.expect(
        "document.activeElement.previousSibling.lastChild.textContent",
        "  %r = phi i32* [ %q, %entry ]",
    );
    page.expect("all('.row').length < 1000", true);
    page.enter(".unfold", "Show more").has_focus(".row", "declare");
    page.value("while (find('.unfold', '')) find('.unfold', '').click()");
    page.says(".row.added", "@f4999(ptr)").expect("all('.row.removed').length", 5004);
}

#[test]
fn a_failing_test_shows_both_outputs_its_causes_the_edit_and_the_command() {
    let Some(Run { tree, tools }) = red_run() else { return };
    let Some(mut page) = Browser::open(&tree) else { return };
    page.shows("#groups .bar > code", &["zext-gains-nneg"]).says(".meaning", "mends 4 tests");
    page.expect("all('#groups .meaning').every(isInSight)", true);

    page.click(".opener", "or.ll").shows(".outputs h4", &["Old output", "New output"]);
    page.expect("texts('.outputs .added mark').join()", "disjoint");
    page.says(".body li", "or-gains-disjoint")
        .says(".body .row.added", "CHECK: %r = or disjoint i32 %x, 8");
    let command = format!("irmigrate accept or.ll {tools}");
    page.click(".body .command button", "Copy").says(".body .command button", "Copied");
    page.shows(".body .command code", &[&command]);
    page.click(".total", "Not run").says(".opener .meaning", "unsupported");

    tree.shell(&format!("{command} --report ../mended.html")).exits(0);
    page.visit("mended.html#view=repaired").shows(LISTED, &["or.ll"]).says(".tag", "repaired");
}

#[test]
fn the_page_holds_the_very_diff_that_the_command_prints() {
    let odd =
        "@a = global i8* null ; ä \u{1}\r\n\r\n@ö = global i8* null ; ~\r\n\r\n@b = global i8** @a";
    let tree = Tree::new(&[("a.ll", &format!("{PHI}{TYPED}")), ("b.ll", odd)]);
    tree.run("check --report ../page.html").exits(1);
    let Some(mut page) = Browser::open(&tree) else { return };
    for (index, name) in ["a.ll", "b.ll"].into_iter().enumerate() {
        let patch = tree.run(&format!("diff {name}")).stdout;
        let hunks = &patch[patch.find("@@ -").unwrap()..];
        page.expect(&format!("unpack('diffs', files[{index}].diff)"), hunks);
    }
}

#[test]
fn a_users_text_stays_text() {
    let text = PHI.replace("entry:", "entry: ; </script><img src=x>");
    let tree = Tree::new(&[("odd/<img src=x>#&.ll", &text), ("__proto__/constructor.ll", PHI)]);
    tree.run("check --report ../page.html").exits(1);
    let Some(mut page) = Browser::open(&tree) else { return };
    page.press("jj").reload().has_focus(".opener", "odd/<img src=x>#&.ll");
    page.says(".row", "</script><img src=x>").expect("document.images.length", 0);
}

#[test]
fn errors_a_baseline_shards_and_an_interruption_are_shown() {
    let tree = Tree::new(&[("known.ll", PHI)]);
    tree.run("check --report ../known.json").exits(1);
    tree.write("fresh.ll", PHI);
    tree.run("check --baseline ../known.json --report ../page.html").exits(1);
    let Some(mut page) = Browser::open(&tree) else { return };
    page.shows("#shown", &["Not in the baseline: 1"]).shows(LISTED, &["fresh.ll"]);
    page.click(".total", "Needs review").shows(".file:has(.tag.note) .path", &["known.ll"]);
    page.says(".tag", "in the baseline").shows(".notice", &[]);

    for shard in 1..=2 {
        tree.run(&format!("check --shard {shard}/2 --report ../{shard}.json"));
    }
    tree.run("report ../2.json --report ../shard.html").exits(0);
    page.visit("shard.html").says(".notice", "only shard 2/2");
    tree.run("report ../1.json ../2.json --report ../whole.html").exits(0);
    page.visit("whole.html").shows(LISTED, &["fresh.ll", "known.ll"]);
    page.expect("Boolean(find('.notice', 'shard'))", false);

    tree.shell("mkfifo pipe.ll && irmigrate check . pipe.ll --report ../errors.html").exits(2);
    page.visit("errors.html").says(".notice", "1 file could not be read");
    page.click(".total", "Errors").shows(LISTED, &["pipe.ll"]).says(".finding.error", "");

    // The verifier interrupts the run that has started it.
    for tool in ["opt", "llvm-as", "llvm-dis", "llc"] {
        let script = "#!/bin/sh\ncase $1 in --version) echo 'LLVM version 15.0.0';; \
                      *) kill -INT $(cat ../pid); sleep 5;; esac\n";
        tree.write(format!("../bin/{tool}"), script);
    }
    let check = "irmigrate check -j1 --verify --llvm-bin ../bin --report ../stopped.html";
    tree.shell(&format!("rm pipe.ll; chmod +x ../bin/*; echo $$ > ../pid; exec {check}"))
        .exits(130);
    page.visit("stopped.html").says(".notice", "The run was interrupted");
}
