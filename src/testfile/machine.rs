//! The machine functions of a MIR file, each of which is a YAML document.

use crate::syntax::{Span, lines};
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

/// Each document in `body`, by the bytes of its function's name.
pub(crate) fn machine_functions(text: &[u8], body: Span) -> FxHashMap<Vec<u8>, Span> {
    let mut found = FxHashMap::default();
    let (mut start, mut name) = (body.start, None);
    for line in lines(text, body).chain([Span::at(body.end)]) {
        if line.is_empty() || text[line].starts_with(b"---") {
            found.extend(name.take().map(|(_, name)| (scalar(name), Span::new(start, line.start))));
            start = line.start;
        } else if let Some(value) = text[line].trim_ascii_start().strip_prefix(b"name:") {
            // Stack objects have names too, which are indented further.
            let depth = line.len() - value.len();
            if name.is_none_or(|(least, _)| depth < least) {
                name = Some((depth, value.trim_ascii()));
            }
        }
    }
    found
}

/// Where the comment of MIR or of YAML on a line starts, or else where the line ends.
pub(crate) fn machine_code_end(text: &[u8], line: Span) -> usize {
    let mut is_quoted = false;
    let starts_comment = |&byte: &u8| {
        is_quoted ^= byte == b'"';
        !is_quoted && matches!(byte, b';' | b'#')
    };
    text[line].iter().position(starts_comment).map_or(line.end, |offset| line.start + offset)
}

/// The value of the YAML scalar that starts `written`, with the escapes that LLVM writes.
fn scalar(written: &[u8]) -> Vec<u8> {
    let [quote @ (b'"' | b'\''), rest @ ..] = written else {
        return written[..written.find(" #").unwrap_or(written.len())].trim_ascii().to_vec();
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut value, mut rest) = (Vec::new(), rest);
    loop {
        let (byte, length) = match (quote, rest) {
            (b'\'', [b'\'', b'\'', ..]) => (b'\'', 2),
            (b'"', [b'\\', byte @ (b'"' | b'\\'), ..]) => (*byte, 2),
            (b'"', [b'\\', b'x', high, low, ..])
                if let Some((high, low)) = digit(high).zip(digit(low)) =>
            {
                ((high * 16 + low) as u8, 4)
            }
            (_, [byte, ..]) if byte != quote => (*byte, 1),
            _ => return value,
        };
        value.push(byte);
        rest = &rest[length..];
    }
}
