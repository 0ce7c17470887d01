//! Marks a test as expected to fail.

use bstr::ByteSlice;

/// `test` with the reason and an `XFAIL:` of `condition` before its first RUN line, in the same kind of comment.
pub(super) fn mark(test: &[u8], reason: &str, condition: &str) -> Option<Vec<u8>> {
    let run = test.find("RUN:")?;
    let start = match test[..run].rfind_byte(b'\n') {
        Some(end) => end + 1,
        None => test.len() - test.strip_prefix("\u{feff}".as_bytes()).unwrap_or(test).len(),
    };
    let before = &test[start..run];
    let leader = match &before[..before.iter().take_while(|it| !it.is_ascii_alphanumeric()).count()]
    {
        // The comment that it opens does not end on our lines.
        leader if leader.contains_str("/*") => b"// ",
        leader => leader,
    };
    let is_crlf =
        test[run..].lines_with_terminator().next().is_some_and(|it| it.ends_with(b"\r\n"));
    let end: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let reason = format!("Expected to fail: {}", as_comment(reason));
    Some(
        [
            &test[..start],
            leader,
            reason.as_bytes(),
            end,
            leader,
            b"XFAIL: ",
            condition.as_bytes(),
            end,
            &test[start..],
        ]
        .concat(),
    )
}

/// Text in which neither lit, FileCheck nor a compiler finds a directive or the end of the comment.
fn as_comment(reason: &str) -> String {
    let mut text = String::new();
    for character in reason.trim().trim_end_matches('\\').chars().filter(|it| !it.is_control()) {
        let ends_a_keyword = match character {
            ':' => text.ends_with(|last: char| !last.is_lowercase() && last != ' '),
            '.' => text.ends_with("END"),
            '/' => text.ends_with('*'),
            _ => false,
        };
        text.extend(ends_a_keyword.then_some(' ').into_iter().chain([character]));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_takes_the_comment_and_the_line_end_of_the_run_line() {
        let marked =
            |test: &str| mark(test.as_bytes(), "why", "*").map(|it| String::from_utf8(it).unwrap());
        assert_eq!(
            marked("; a\r\n  # RUN: b\r\n").unwrap(),
            "; a\r\n  # Expected to fail: why\r\n  # XFAIL: *\r\n  # RUN: b\r\n"
        );
        assert_eq!(
            marked("\u{feff}/* RUN: b */").unwrap(),
            "\u{feff}// Expected to fail: why\n// XFAIL: *\n/* RUN: b */"
        );
        assert_eq!(marked("; CHECK: a\n"), None);
    }

    #[test]
    fn a_reason_holds_no_directive() {
        assert_eq!(
            as_comment("RUN: a, CHECK-NOT: b */ https://c END.\\"),
            "RUN : a, CHECK-NOT : b * / https://c END ."
        );
    }
}
