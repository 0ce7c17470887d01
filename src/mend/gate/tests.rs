//! Each experiment, on proposals that are written here and not by `rewrite`.

use super::*;
use crate::checks::{FileCheckOptions, FileCheckVerdict};
use crate::document::Outcome;
use crate::mend::compare::Leeway;
use crate::mend::tests::function;
use crate::pipeline::Respelling;

/// What `proposal` loses on the function `new`, of what `checks` had on `old`.
fn loss(checks: &str, proposal: &str, old: &str, new: &str) -> Option<String> {
    let (old, new, options) = (function(old), function(new), FileCheckOptions::default());
    let versions = Versions::new(checks.as_bytes(), &Outcome::default(), checks.as_bytes());
    let respelling = Respelling::default();
    let leeway = Leeway::new(&versions, &respelling);
    let original = Matched::new(checks.as_bytes(), &options, old.as_bytes());
    let mended = Matched::new(proposal.as_bytes(), &options, new.as_bytes());
    assert_eq!(
        [original.run.verdict(), mended.run.verdict()],
        [FileCheckVerdict::Passes; 2],
        "{proposal}"
    );
    let call = MendedCall {
        comparison: &Comparison::new(old.as_bytes(), new.as_bytes(), &respelling, &leeway),
        versions: &versions,
        script: &UpdateScript::default(),
        original: &original,
        present: &original.script,
        mended: &mended,
    };
    call.loss().map(|obstacle| obstacle.reason)
}

const OLD: &str = "%1 = add i32 %x, 1\n%2 = mul i32 %1, 7\nret i32 %2";
const NEW: &str = "%1 = add nsw i32 %x, 1\n%2 = mul i32 %1, 7\nret i32 %2";
const CHECKS: &str = "CHECK: [[A:%.*]] = add i32 %x, 1\nCHECK: mul i32 [[A]], 7";

#[test]
fn a_faithful_edit_passes() {
    assert_eq!(loss(CHECKS, &CHECKS.replace("add", "add nsw"), OLD, NEW), None);
}

#[test]
fn a_line_that_is_still_printed_must_be_matched() {
    let lost = loss(CHECKS, "CHECK: mul i32 %{{.*}}, 7", OLD, NEW);
    assert_eq!(lost.unwrap(), "no check would match `%1 = add nsw i32 %x, 1` any more");
}

#[test]
fn a_word_that_was_seen_must_be_seen() {
    for first in ["add nsw i32 %x,", "add nsw i32 %x, {{[0-9]}}"] {
        let proposal = format!("CHECK: [[A:%.*]] = {first}\nCHECK: mul i32 [[A]], 7");
        let expected = "no check would see the `1` of `%1 = add nsw i32 %x, 1` any more";
        assert_eq!(loss(CHECKS, &proposal, OLD, NEW).unwrap(), expected);
    }
}

#[test]
fn a_use_must_stay_tied_to_its_definition() {
    for operand in ["%{{.*}}", "[[A:%.*]]"] {
        let proposal = format!("CHECK: [[A:%.*]] = add nsw i32 %x, 1\nCHECK: mul i32 {operand}, 7");
        assert!(loss(CHECKS, &proposal, OLD, NEW).unwrap().starts_with("nothing would say"));
    }
}

#[test]
fn checks_that_passed_with_any_numbers_must_still_do_so() {
    let proposal = "CHECK: %1 = add nsw i32 %x, 1\nCHECK: mul i32 %1, 7";
    assert!(loss(CHECKS, proposal, OLD, NEW).unwrap().contains("the numbers of values"));
}

#[test]
fn a_not_must_watch_all_that_it_watched() {
    let checks = "CHECK: add i32\nCHECK-NOT: call\nCHECK: ret";
    assert_eq!(loss(checks, &checks.replace("add", "add nsw"), OLD, NEW), None);
    let shortened = "CHECK: add nsw i32\nCHECK-NOT: call\nCHECK: mul\nCHECK: ret";
    let expected = "this `-NOT` would no longer catch `call` wherever it did";
    assert_eq!(loss(checks, shortened, OLD, NEW).unwrap(), expected);
}

#[test]
fn a_not_must_catch_a_value_under_its_new_name() {
    let checks = "CHECK: add i32\nCHECK-NOT: store i32 %1\nCHECK: ret";
    let new = "%1 = freeze i32 %y\n%2 = add i32 %x, 1\n%3 = mul i32 %2, 7\nret i32 %3";
    assert!(loss(checks, checks, OLD, new).unwrap().contains("`store i32 %2`"));
}

#[test]
fn an_authors_checks_neither_shrink_by_a_third_nor_double() {
    let (options, script) = (FileCheckOptions::default(), UpdateScript::default());
    let change = |before: usize, after: usize| {
        let texts = [before, after].map(|count| "CHECK: store i32 0, ptr %p\n".repeat(count));
        let [before, after] =
            texts.each_ref().map(|text| CheckScript::read(text.as_bytes(), &options));
        change_of_size(&[&before], &[&after], &script, &script, 0).map(|it| it.reason)
    };
    assert_eq!([change(12, 7), change(12, 44)], [None, None]);
    assert_eq!(change(12, 6).unwrap(), "only 6 of its 12 checks would remain");
    assert_eq!(change(12, 45).unwrap(), "its checks would grow from 240 bytes to 900");
}
