//! Finds the blocks of IR in reStructuredText: `code-block:: llvm`, and literal blocks after `..
//! highlight:: llvm`.

use super::{CodeBlock, indentation, is_llvm};
use crate::syntax::{Span, lines};
use bstr::ByteSlice;

pub(in crate::hosts) fn blocks(text: &[u8]) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let start = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let mut lines = lines(text, Span::new(start, text.len())).peekable();
    let mut highlights_llvm = false;
    while let Some(line) = lines.next() {
        let content =
            text[line].trim_start_with(|it| " \t-*+#".contains(it) || it.is_ascii_digit());
        let content = content.strip_prefix(b". ").unwrap_or(content).trim_ascii_start();
        let depth = indentation(&text[line], 8)
            + text[line].trim_ascii_start().len().saturating_sub(content.len());
        let directive = content.strip_prefix(b".. ").and_then(|rest| rest.split_once_str("::"));
        let (is_wanted, is_declared) = match directive
            .map(|it| (it.0.trim_ascii(), it.1.trim_ascii()))
        {
            Some((b"highlight", language)) => {
                highlights_llvm = is_llvm(language);
                continue;
            }
            Some((b"code-block" | b"code" | b"sourcecode", b"")) => (highlights_llvm, false),
            Some((b"code-block" | b"code" | b"sourcecode", language)) => (is_llvm(language), true),
            None if content.trim_ascii_end().ends_with(b"::") => (highlights_llvm, false),
            _ => continue,
        };
        let mut span: Option<Span> = None;
        let is_blank = |line: Span| text[line].trim_ascii().is_empty();
        while let Some(line) =
            lines.next_if(|&it| is_blank(it) || indentation(&text[it], 8) > depth)
        {
            let is_option = span.is_none() && text[line].trim_ascii_start().starts_with(b":");
            if !is_blank(line) && !is_option {
                span.get_or_insert(line).end = line.end;
            }
        }
        let span = span.filter(|_| is_wanted);
        blocks.extend(span.map(|span| CodeBlock { span, prefix: Vec::new(), is_declared }));
    }
    blocks
}
