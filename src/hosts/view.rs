//! A source file as the passes get to see it: without the checks in its strings, and with the RUN
//! lines that its test harness implies.

use super::languages::IrContainer;
use super::strings::StringLiteral;
use super::test_comments;
use crate::syntax::{Span, contains, line_ending, lines};
use bstr::ByteSlice;
use memchr::memchr_iter;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// A copy of `source` in which no string or block seems to hold a check, a RUN line or an
/// `irmigrate:` comment. The colon of each becomes a blank, so all offsets stay.
pub(super) fn masked<'a>(
    container: IrContainer,
    source: &'a [u8],
    literals: &[StringLiteral],
) -> Cow<'a, [u8]> {
    let mut masked = Cow::Borrowed(source);
    let blocks = if let IrContainer::Blocks(read) = container { read(source) } else { Vec::new() };
    for content in literals.iter().map(|it| it.content).chain(blocks.iter().map(|it| it.span)) {
        for colon in memchr_iter(b':', &source[content]).map(|colon| content.start + colon) {
            let (prefix, has_suffix) = test_comments::prefix_before(source, colon);
            let has_capital = source[prefix].iter().any(u8::is_ascii_uppercase);
            let is_variable = source[..prefix.start].ends_with(b"[[");
            if (has_capital || has_suffix || &source[prefix] == b"irmigrate") && !is_variable {
                masked.to_mut()[colon] = b' ';
            }
        }
    }
    masked
}

/// RUN lines to append to a file that has none, where the checks would not be found without them.
pub(super) fn implied_run_lines(text: &[u8]) -> Vec<u8> {
    if test_comments::run_lines(text).next().is_some() {
        return Vec::new();
    }
    let mut streams = revision_streams(text);
    let mut others = BTreeSet::new();
    let (mut has_usual_check, mut is_all_usual) = (false, streams.is_empty());
    // rustc's harness hands FileCheck one of these too.
    let names_platform = |prefix: &[u8]| matches!(prefix, b"MSVC" | b"NONMSVC");
    for check in test_comments::checks(text).filter(|it| it.is_certain || names_platform(it.prefix))
    {
        let is_usual = check.is_certain
            && check.line.leader.last().is_some_and(|mark| b";/#!".contains(mark))
            && !check.prefix.iter().any(u8::is_ascii_lowercase);
        has_usual_check |= is_usual && check.prefix.starts_with(b"CHECK");
        is_all_usual &= is_usual;
        others.insert(check.prefix);
    }
    if has_usual_check && is_all_usual {
        return Vec::new();
    }
    others.retain(|prefix| !streams.iter().flatten().any(|known| known == prefix));
    streams.extend(others.into_iter().map(|prefix| vec![prefix]));
    let ending = line_ending(text, 0);
    let line = |prefixes: &Vec<&[u8]>| {
        let command =
            b"// RUN: harness %s | FileCheck %s --allow-unused-prefixes --check-prefixes=";
        [ending, command, &prefixes.join(&b","[..])].concat()
    };
    streams.iter().flat_map(line).collect()
}

/// Whether one of rustc's revisions starts a comment, as a check does.
pub(super) fn has_revision_check(text: &[u8]) -> bool {
    let streams = revision_streams(text);
    let is_check = |prefix: &&[u8]| {
        let directive = [*prefix, b":"].concat();
        text.find_iter(&directive).any(|at| text[..at].trim_ascii_end().ends_with(b"//"))
    };
    streams.iter().flatten().any(is_check)
}

/// The prefixes that rustc's harness hands FileCheck, for each revision.
fn revision_streams(text: &[u8]) -> Vec<Vec<&[u8]>> {
    if !contains(text, "revisions:") && !contains(text, "filecheck-flags:") {
        return Vec::new();
    }
    let is_prefix =
        |word: &&[u8]| word.iter().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(it));
    let (mut revisions, mut extra) = (Vec::new(), Vec::new());
    for line in lines(text, Span::new(0, text.len())) {
        let Some(comment) = text[line].trim_ascii().strip_prefix(b"//") else { continue };
        let comment = comment.strip_prefix(b"@").unwrap_or(comment).trim_ascii();
        let scoped = comment.strip_prefix(b"[").and_then(|rest| rest.split_once_str("]"));
        let (scope, directive) =
            scoped.map_or((None, comment), |it| (Some(it.0), it.1.trim_ascii()));
        if let Some(names) = directive.strip_prefix(b"revisions:") {
            revisions.extend(
                names.fields_with(|it| it.is_ascii_whitespace()).filter(is_prefix).map(Some),
            );
        } else if let Some(flags) = directive.strip_prefix(b"filecheck-flags:") {
            let words: Vec<_> = flags.fields_with(|it| " =".contains(it)).collect();
            let lists = words.array_windows().filter(|[flag, _]| contains(flag, "-check-prefix"));
            let names = lists.flat_map(|[_, list]| list.split_str(",")).filter(is_prefix);
            extra.extend(names.map(|name| (scope, name)));
        }
    }
    if revisions.is_empty() && !extra.is_empty() {
        revisions.push(None);
    }
    let stream = |revision: Option<&'_ [u8]>| {
        let applies =
            |scope: &[u8]| scope.split_str(",").any(|it| Some(it.trim_ascii()) == revision);
        let own = extra.iter().filter(|(scope, _)| scope.is_none_or(applies));
        own.map(|(_, name)| *name).chain([&b"CHECK"[..]]).collect::<BTreeSet<_>>()
    };
    let with_name = |revision| stream(revision).into_iter().chain(revision).collect();
    revisions.into_iter().map(with_name).collect()
}
