//! Finds the fenced `llvm` blocks of a Markdown document, also those in lists and quotations.

use super::{CodeBlock, indentation, is_llvm};
use crate::syntax::{Span, lines};
use bstr::ByteSlice;

pub(in crate::hosts) fn blocks(text: &[u8]) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let start = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let mut lines = lines(text, Span::new(start, text.len())).peekable();
    let mut in_container = false;
    while let Some(line) = lines.next() {
        let (prefix, rest) = text[line].split_at(container_length(&text[line]));
        let depth = indentation(prefix, 4);
        if !prefix.trim_ascii().is_empty() || rest.starts_with(b"!!!") || rest.starts_with(b"===") {
            in_container = true;
        } else if depth == 0 && !rest.trim_ascii().is_empty() {
            in_container = false;
        }
        let fence = &rest[..rest.iter().take_while(|&byte| *byte == rest[0]).count()];
        let info = rest[fence.len()..].trim_ascii();
        let opens = fence.starts_with(b"~~~") || fence.starts_with(b"```") && !info.contains(&b'`');
        // Outside a list, four blanks start an indented block, in which a fence is plain text.
        if !opens || depth >= 4 && !in_container {
            continue;
        }
        let quotes = |line: &[u8]| line.iter().filter(|&&byte| byte == b'>').count();
        let mut span = Span::at(line.end);
        while let Some(&line) = lines.peek() {
            let code = text[line].trim_start_with(|it| it.is_ascii_whitespace() || it == '>');
            let lead = &text[line][..line.len() - code.len()];
            if quotes(lead) < quotes(prefix) {
                break;
            }
            lines.next();
            if code.starts_with(fence)
                && code.trim_ascii_end().iter().all(|byte| *byte == fence[0])
                && quotes(lead) == quotes(prefix)
                && lead.len() < prefix.len() + 4
            {
                break;
            }
            // MyST's options stand before the code.
            if span.is_empty() && info.starts_with(b"{") && code.starts_with(b":") {
                span.start = line.end;
            }
            span.end = line.end;
        }
        if is_llvm(language(info)) {
            let quoted = &prefix[..prefix.rfind_byte(b'>').map_or(0, |last| last + 1)];
            let prefix = quoted.iter().map(|&it| if b">\t".contains(&it) { it } else { b' ' });
            blocks.push(CodeBlock { span, prefix: prefix.collect(), is_declared: true });
        }
    }
    blocks
}

/// The length of the blanks, quotation marks and list markers that start a line.
fn container_length(line: &[u8]) -> usize {
    let mut length = 0;
    loop {
        let digits = line[length..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        length += match (digits, &line[length + digits..]) {
            (0, [b' ' | b'\t' | b'>', ..] | [b'-' | b'*' | b'+', b' ', ..]) => 1,
            (1.., [b'.' | b')', b' ', ..]) => digits + 1,
            _ => return length,
        };
    }
}

/// The language that the text after a fence names, as in `llvm title="a"`, `{.llvm}` or
/// `{code-block} llvm`.
fn language(info: &[u8]) -> &[u8] {
    let mut words = info.fields_with(|it| it.is_ascii_whitespace() || "{}.,:".contains(it));
    words.find(|word| !matches!(*word, b"code-block" | b"code" | b"sourcecode")).unwrap_or_default()
}
