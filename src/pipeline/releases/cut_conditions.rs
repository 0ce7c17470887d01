//! Takes dropped releases out of a test's `%if`, `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:`, and out
//! of rustc's directives.

use bstr::ByteSlice;

use crate::document::Document;
use crate::syntax::{Edits, Span, contains, line_around, lines};
use crate::testfile::{
    ConditionalLine, FeatureExpression, ReleaseSet, RequirementLine, TestReleases,
};

/// Settles every condition on which the `kept` releases agree.
pub(super) fn cut(document: &mut Document, kept: ReleaseSet) {
    // An arm may hold further conditionals, so each round takes the outermost.
    loop {
        let (text, revision, mut edits) = (document.text(), document.revision(), Edits::new());
        let releases = TestReleases::read(text, document.settings());
        for line in &releases.requirements {
            cut_requirements(text, line, kept, &mut edits);
        }
        for script in &releases.scripts {
            cut_arm(text, script, releases.running(kept), &mut edits);
        }
        cut_compiletest(text, &releases, kept, &mut edits);
        document.restructure(edits);
        if document.revision() == revision {
            return;
        }
    }
}

/// What is left of `expression` under the `kept` releases, if that is less.
fn shortened(
    expression: &Option<FeatureExpression>,
    kept: ReleaseSet,
) -> Option<FeatureExpression> {
    let expression = expression.as_ref()?;
    let left = expression.within(kept);
    (left.release_features().len() < expression.release_features().len()).then_some(left)
}

fn cut_requirements(text: &[u8], line: &RequirementLine, kept: ReleaseSet, edits: &mut Edits) {
    let left: Vec<_> = line.items.iter().map(|(_, meaning)| shortened(meaning, kept)).collect();
    if left.iter().all(Option::is_none) {
        return;
    }
    let item = |((span, _), left): (&(Span, _), Option<FeatureExpression>)| match left {
        None => Some(text[*span].to_vec()),
        Some(FeatureExpression::Constant(value)) if value == line.wanted() => None,
        Some(FeatureExpression::Constant(true)) if line.keyword == "XFAIL:" => Some(b"*".to_vec()),
        Some(left) => Some(left.to_string().into_bytes()),
    };
    let items: Vec<_> = line.items.iter().zip(left).filter_map(item).collect();
    if items.is_empty() {
        delete_comment(text, line.list, edits);
    } else {
        edits.replace(line.list, bstr::join(", ", items));
    }
}

/// Settles the first conditional of a RUN line that can be.
fn cut_arm(text: &[u8], script: &ConditionalLine, kept: ReleaseSet, edits: &mut Edits) {
    let mut all = script.conditionals.iter();
    let Some((conditional, left)) =
        all.find_map(|(it, meaning)| Some((it, shortened(meaning, kept)?)))
    else {
        return;
    };
    let FeatureExpression::Constant(value) = left else {
        return edits.replace(script.in_file(conditional.condition), left.to_string());
    };
    // Between the parts of a line, `joined` has blanks. So a continuation goes with the blanks around it.
    let (joined, whole) = (&script.joined[..], conditional.whole);
    let (before, after) = (&joined[..whole.start], &joined[whole.end..]);
    let starts_word = before.last().is_none_or(u8::is_ascii_whitespace);
    let ends_word = after.first().is_none_or(u8::is_ascii_whitespace);
    let arm = conditional.arm(value).unwrap_or(Span::at(whole.end));
    let code = arm.trimmed(joined);
    let mut delete = |start, end| edits.delete(script.in_file(Span::new(start, end)));
    match (before.trim_ascii_end().len(), joined.len() - after.trim_ascii_start().len()) {
        _ if !(code.is_empty() && starts_word && ends_word) => {
            let start = if starts_word { code.start } else { arm.start };
            delete(whole.start, start);
            delete(if ends_word { code.end.min(arm.end) } else { arm.end }.max(start), whole.end);
        }
        (0, next) if next == joined.len() => {
            delete_comment(text, script.in_file(Span::new(0, next)), edits)
        }
        (0, next) => delete(whole.start, next),
        (previous, _) => delete(previous, whole.end),
    }
}

/// Deletes the lines of `span`, which ends a comment. Code before the comment stays.
pub(crate) fn delete_comment(text: &[u8], span: Span, edits: &mut Edits) {
    let (first, last) = (line_around(text, span.start), line_around(text, span.end));
    let head = text[first.start..span.start].trim_ascii_end();
    // Back over a keyword such as `RUN:`, and then over the mark that starts the comment.
    let head = head.strip_suffix(b":").unwrap_or(head).trim_end_with(|it| it.is_ascii_uppercase());
    let head = head.trim_ascii_end();
    let code = head.strip_suffix(b"//").unwrap_or(head.trim_end_with(|it| ";#!".contains(it)));
    let has_code = code.iter().any(|byte| !b" \t;/#!*-@%".contains(byte));
    if has_code {
        edits.delete(Span::new(first.start + code.trim_ascii_end().len(), span.end));
    } else if text[last].ends_with(b"\n") {
        edits.delete(Span::new(first.start, last.end));
    } else {
        // A file without a final line end stays so.
        let previous = text[..first.start].strip_suffix(b"\n").unwrap_or_default();
        edits.delete(Span::new(previous.strip_suffix(b"\r").unwrap_or(previous).len(), last.end));
    }
}

fn cut_compiletest(text: &[u8], releases: &TestReleases, kept: ReleaseSet, edits: &mut Edits) {
    let (live, dead): (Vec<_>, Vec<_>) =
        releases.revisions.iter().partition(|it| it.1.overlaps(kept));
    let is_dead = |name: &str| dead.iter().any(|it: &&(&str, _)| it.0 == name);
    // Code may depend on a revision, as in `#[cfg(old)]`, and is not ours to edit.
    let is_used_by_code = |name: &str| {
        lines(text, Span::new(0, text.len())).any(|line| {
            let words = || text[line].split(|it| !it.is_ascii_alphanumeric() && *it != b'_');
            (contains(&text[line], "cfg") || contains(&text[line], "]~"))
                && words().any(|word| word == name.replace('-', "_").as_bytes())
        })
    };
    let cuts_revisions = !dead.is_empty() && !dead.iter().any(|it| is_used_by_code(it.0));
    let is_last = matches!(live[..], [(only, _)] if !is_used_by_code(only));
    for directive in &releases.compiletest {
        let mut revisions = directive.revisions.clone();
        revisions.retain(|name| !is_dead(name));
        let is_for_dead = revisions.is_empty() && !directive.revisions.is_empty();
        if directive.allows_all(kept) || cuts_revisions && is_for_dead {
            edits.delete(directive.line);
        } else if !cuts_revisions {
            continue;
        } else if directive.name == "revisions" {
            let mut names: Vec<_> = directive.value.split_whitespace().collect();
            names.retain(|name| !is_dead(name));
            let line = text[directive.line].replace(directive.value, names.join(" "));
            edits.replace(
                directive.line,
                if is_last || names.is_empty() { Vec::new() } else { line },
            );
        } else if is_last && !revisions.is_empty() {
            let is_joined = !text[..directive.scope.start].ends_with(b" ");
            edits.replace(directive.scope, if is_joined { " " } else { "" });
        } else if revisions != directive.revisions {
            edits.replace(directive.scope, format!("[{}] ", revisions.join(",")));
        }
    }
}
