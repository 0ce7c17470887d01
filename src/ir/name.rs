//! Names, whose different spellings are equal.

use crate::syntax::{is_name_byte, number};
use std::borrow::Cow;

/// A name without its sigil, quotes and escapes. `%"a"` is `%a`, but `%"0"` is not `%0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Name<'a> {
    Number(usize),
    Text(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    /// Reads `%name`, `@name` or `name:`.
    pub fn of(token: &'a [u8]) -> Self {
        let ([b'%' | b'@', bare @ ..] | [bare @ .., b':'] | bare) = token;
        match bare {
            [b'"', quoted @ .., b'"'] => Self::Text(unescape(quoted)),
            _ => number(bare).map_or(Self::Text(Cow::Borrowed(bare)), Self::Number),
        }
    }

    /// The name's bytes; none for a number.
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Number(_) => b"",
            Self::Text(text) => text,
        }
    }

    /// Writes it as LLVM does, after `sigil`.
    pub fn spelled(&self, sigil: &str) -> Vec<u8> {
        let mut spelled = sigil.as_bytes().to_vec();
        match self {
            Self::Number(number) => spelled.extend(number.to_string().bytes()),
            Self::Text(text)
                if text.iter().all(|&byte| is_name_byte(byte))
                    && text.first().is_some_and(|first| !first.is_ascii_digit()) =>
            {
                spelled.extend_from_slice(text);
            }
            Self::Text(text) => {
                spelled.push(b'"');
                for &byte in text.iter() {
                    match byte {
                        b'"' | b'\\' | ..b' ' | 0x7F.. => {
                            spelled.extend(format!("\\{byte:02X}").bytes());
                        }
                        _ => spelled.push(byte),
                    }
                }
                spelled.push(b'"');
            }
        }
        spelled
    }
}

fn unescape(quoted: &[u8]) -> Cow<'_, [u8]> {
    if !quoted.contains(&b'\\') {
        return Cow::Borrowed(quoted);
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::new(), quoted);
    loop {
        let (byte, length) = match rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match digit(high).zip(digit(low)) {
                Some((high, low)) => ((high * 16 + low) as u8, 3),
                None => (b'\\', 1),
            },
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
