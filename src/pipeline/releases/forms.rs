//! Converts between a regex such as `{{(a|b)}}` and its forms, the patterns `a` and `b`.

use crate::syntax::{Span, as_regex, holes};

/// A regex with more forms than this is no list of spellings.
const MOST_FORMS: usize = 8;

/// The regex that matches what a pattern without variables does.
fn regex_of(pattern: &[u8]) -> Vec<u8> {
    let (mut regex, mut copied) = (Vec::new(), 0);
    for hole in holes(pattern, Span::new(0, pattern.len())) {
        let inner = hole.regex.map_or(&b""[..], |inner| &pattern[inner]);
        regex.extend(as_regex(&pattern[copied..hole.span.start]));
        regex.extend(if inner.contains(&b'|') {
            [b"(", inner, b")"].concat()
        } else {
            inner.to_vec()
        });
        copied = hole.span.end;
    }
    regex.extend(as_regex(&pattern[copied..]));
    regex
}

/// The pattern that matches just what one of `forms` does.
pub(super) fn either(forms: &[&[u8]]) -> Vec<u8> {
    if let [only] = forms {
        return only.to_vec();
    }
    let choices: Vec<_> =
        forms.iter().filter(|form| !form.is_empty()).map(|form| regex_of(form)).collect();
    let end: &[u8] = if choices.len() < forms.len() { b")?}}" } else { b")}}" };
    [b"{{(", &choices.join(&b'|')[..], end].concat()
}

/// The patterns that `regex` chooses from. What is neither a choice nor literal text stays a regex in them.
pub(super) fn forms(regex: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut rest = regex;
    let all = choice(&mut rest, 0).filter(|_| rest.is_empty())?;
    // Neighbouring pieces of regex become one.
    Some(all.into_iter().map(|form| bstr::ByteSlice::replace(&form[..], "}}{{", "")).collect())
}

fn choice(rest: &mut &[u8], depth: usize) -> Option<Vec<Vec<u8>>> {
    let (mut done, mut open) = (Vec::new(), vec![Vec::new()]);
    while depth < MOST_FORMS && done.len() + open.len() <= MOST_FORMS {
        match rest.first() {
            None | Some(b')') => return Some([done, open].concat()),
            Some(b'|') => {
                *rest = &rest[1..];
                done.append(&mut open);
                open.push(Vec::new());
            }
            _ => {
                let endings = item(rest, depth)?;
                open = open
                    .iter()
                    .flat_map(|start| endings.iter().map(move |end| [&start[..], end].concat()))
                    .collect();
            }
        }
    }
    None
}

/// Reads one atom with its quantifier.
fn item(rest: &mut &[u8], depth: usize) -> Option<Vec<Vec<u8>>> {
    let start = *rest;
    let (mut forms, length) = match start {
        [b'(', inner @ ..] => {
            let mut after = inner;
            let forms = choice(&mut after, depth + 1)?;
            (Some(forms), start.len() - after.strip_prefix(b")")?.len())
        }
        [b'\\', byte, ..] | [b'[', byte, b']', ..] if byte.is_ascii_punctuation() => {
            (Some(vec![vec![*byte]]), if start[0] == b'[' { 3 } else { 2 })
        }
        [b'[', ..] => (None, class_length(start)?),
        [b'^' | b'$' | b'\\', ..] => (None, 1 + usize::from(start.len() > 1 && start[0] == b'\\')),
        // People seldom escape a dot.
        [byte, ..] => (Some(vec![vec![*byte]]), 1),
        [] => return None,
    };
    let quantifier = match start[length..] {
        [b'?', ..] if start[0] != b'.' => {
            forms.iter_mut().for_each(|forms| forms.push(Vec::new()));
            1
        }
        [b'*' | b'+' | b'?', ..] => {
            forms = None;
            1
        }
        [b'{', ..] => return None,
        _ => 0,
    };
    *rest = &start[length + quantifier..];
    Some(forms.unwrap_or_else(|| vec![[b"{{", &start[..length + quantifier], b"}}"].concat()]))
}

/// The length of a bracket expression, which may start with `]` and hold `[:name:]`.
fn class_length(class: &[u8]) -> Option<usize> {
    let mut end = 2 + usize::from(class.get(1) == Some(&b'^'));
    if class[end - 1..].starts_with(b"[:") {
        end -= 1;
    }
    loop {
        end += match class.get(end..)? {
            [b']', ..] => return Some(end + 1),
            [b'[', b':', name @ ..] => 2 + name.iter().position(|&byte| byte == b']')? + 1,
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(regex: &str) -> Option<Vec<String>> {
        Some(
            forms(regex.as_bytes())?.into_iter().map(|it| String::from_utf8(it).unwrap()).collect(),
        )
    }

    #[test]
    fn a_regex_is_read_as_its_forms() {
        assert_eq!(
            read(r"ptr (nocapture|captures[(]none\))").unwrap(),
            ["ptr nocapture", "ptr captures(none)"]
        );
        assert_eq!(read("(i64 [[:digit:]]+.*, )?").unwrap(), ["i64 {{[[:digit:]]+.*}}, ", ""]);
        assert_eq!(read("(.p0)?").unwrap(), [".p0", ""]);
        assert_eq!(["(a", "a{2}", "a?b?c?d?", "["].map(read), [None, None, None, None]);
    }

    #[test]
    fn forms_survive_being_joined() {
        let old: [&[u8]; 3] = [b"{ a.b {{.*}}}", b"(c)", b""];
        let joined = either(&old);
        assert_eq!(joined, br"{{(\{ a\.b .*\}|\(c\))?}}");
        assert_eq!(forms(&joined[2..joined.len() - 2]).unwrap(), old);
    }
}
