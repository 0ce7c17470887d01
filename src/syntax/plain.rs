//! The lexer's short cut for the tokens that have no special case, which are nearly all.

use super::search::{name_bytes, within};
use super::{Bracket, Kind};
use wide::u8x16;

/// For each byte, the kind of token that it starts. It is `Other` where the full lexer has to decide.
const KINDS: [Kind; 256] = {
    let mut kinds = [Kind::Other; 256];
    let mut byte = 0u8;
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => Kind::Word,
            b'0'..=b'9' => Kind::Number,
            b'%' => Kind::Local,
            b'@' => Kind::Global,
            b'!' => Kind::Metadata,
            b',' => Kind::Comma,
            b'=' => Kind::Equals,
            b'*' => Kind::Star,
            b'(' => Kind::Open(Bracket::Round),
            b')' => Kind::Close(Bracket::Round),
            b'<' => Kind::Open(Bracket::Angle),
            b'>' => Kind::Close(Bracket::Angle),
            b']' => Kind::Close(Bracket::Square),
            b'}' => Kind::Close(Bracket::Curly),
            _ => Kind::Other,
        };
        byte += 1;
    }
    kinds
};

/// The kind and length of the token that starts `window`, in IR and in patterns alike.
/// None if it takes the lexer to tell.
#[inline(always)]
pub(super) fn plain_token(window: &[u8; 18]) -> Option<(Kind, usize)> {
    let [first, rest @ .., _] = *window;
    let kind = KINDS[usize::from(first)];
    if !matches!(kind, Kind::Word | Kind::Number | Kind::Local | Kind::Global | Kind::Metadata) {
        return (!matches!(kind, Kind::Other)).then_some((kind, 1));
    }
    let bytes = u8x16::from_array(rest);
    let run = |marks: u8x16| (marks.to_bitmask() as u16).trailing_ones() as usize;
    let (names, digits) = (run(name_bytes(bytes)), run(within(bytes, b'0', b'9')));
    // Digits that run into letters may be two tokens, as in `8xi8` and `%0load`.
    let may_split = (digits > 0 || first.is_ascii_digit() || first == b'x') && digits != names;
    let ends = matches!(window[names + 1], b' ' | b',' | b'*' | b'(' | b')' | b'>' | b']' | b'\n');
    (ends && !may_split).then_some((kind, names + 1))
}
