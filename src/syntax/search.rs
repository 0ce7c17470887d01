//! Searches whose next match is near.
//!
//! These run millions of times on a few dozen bytes, where choosing an algorithm as `memchr` does
//! costs more than the search. So they are inlined, and compare 16 bytes at a time.

use memchr::memmem;
use wide::{u8x16, u8x64};

/// From this length on, a text is worth `memchr`'s preparations.
const LONG: usize = 512;

/// The first of `length` places that matches. `many` tests the 16 places from an offset on.
#[inline(always)]
fn first_place(
    length: usize,
    many: impl Fn(usize) -> u8x16,
    one: impl Fn(usize) -> bool,
    confirm: impl Fn(usize) -> bool,
) -> Option<usize> {
    let Some(last) = length.checked_sub(16) else {
        return (0..length).find(|&place| one(place) && confirm(place));
    };
    let (mut offset, mut matches) = (0, many(0).to_bitmask());
    loop {
        while matches == 0 {
            if offset >= last {
                return None;
            }
            offset = last.min(offset + 16);
            matches = many(offset).to_bitmask();
        }
        let place = offset + matches.trailing_zeros() as usize;
        if confirm(place) {
            return Some(place);
        }
        matches &= matches - 1;
    }
}

#[inline(always)]
fn sixteen(text: &[u8], offset: usize) -> u8x16 {
    u8x16::from_array(text[offset..offset + 16].try_into().expect("these are 16 bytes"))
}

/// The offset of the first byte that is one of `wanted`.
#[inline(always)]
pub(crate) fn find_any<const N: usize>(text: &[u8], wanted: &[u8; N]) -> Option<usize> {
    let many = |offset| {
        let bytes = sixteen(text, offset);
        wanted.iter().fold(u8x16::ZERO, |found, &byte| found | bytes.simd_eq(u8x16::splat(byte)))
    };
    first_place(text.len(), many, |place| wanted.iter().any(|&byte| byte == text[place]), |_| true)
}

/// The offset of the first `needle` in `text`.
#[inline(always)]
pub(crate) fn find(text: &[u8], needle: impl AsRef<[u8]>) -> Option<usize> {
    let needle = needle.as_ref();
    if text.len() > LONG || needle.is_empty() {
        return memmem::find(text, needle);
    }
    let places = text.len().checked_sub(needle.len())? + 1;
    // Blanks are too common to tell places apart.
    let first = usize::from(needle[0] == b' ').min(needle.len() - 1);
    let last = (needle.len() - 1).saturating_sub(usize::from(needle.ends_with(b" ")));
    let has = |offset, index: usize| {
        sixteen(&text[index..][..places], offset).simd_eq(u8x16::splat(needle[index]))
    };
    first_place(
        places,
        |offset| has(offset, first) & has(offset, last),
        |place| text[place + first] == needle[first],
        |place| needle.len() == 1 || text[place..].starts_with(needle),
    )
}

/// Whether `needle` occurs in `text`.
#[inline(always)]
pub(crate) fn contains(text: &[u8], needle: impl AsRef<[u8]>) -> bool {
    find(text, needle).is_some()
}

/// Whether `wanted` accepts the offset of some `needle` in a line.
#[inline(always)]
pub(crate) fn any_place(line: &[u8], needle: &str, wanted: impl Fn(usize) -> bool) -> bool {
    let mut offset = 0;
    while let Some(found) = line.get(offset..).and_then(|rest| find(rest, needle)) {
        if wanted(offset + found) {
            return true;
        }
        offset += found + 1;
    }
    false
}

/// The offset of each `byte` in a text that has many.
#[inline(always)]
pub(crate) fn find_bytes(text: &[u8], byte: u8) -> impl Iterator<Item = usize> + '_ {
    let (mut next, mut matches) = (0, 0u64);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while matches == 0 {
                let rest = text.get(next..)?;
                let block = rest.first_chunk().copied().unwrap_or_else(|| {
                    let mut padded = [!byte; 64];
                    padded[..rest.len()].copy_from_slice(rest);
                    padded
                });
                matches = u8x64::from_array(block).simd_eq(u8x64::splat(byte)).to_bitmask();
                next += 64;
            }
            let found = next - 64 + matches.trailing_zeros() as usize;
            matches &= matches - 1;
            Some(found)
        },
    )
}

/// Whether `byte` may be part of an unquoted name.
#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    const NAME_BYTES: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    NAME_BYTES[byte as usize]
}

/// Marks the bytes from `low` to `high`.
#[inline(always)]
pub(super) fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let above = bytes - u8x16::splat(low);
    above.min(u8x16::splat(high - low)).simd_eq(above)
}

/// Marks the bytes that may be part of an unquoted name.
#[inline(always)]
pub(super) fn name_bytes(bytes: u8x16) -> u8x16 {
    within(bytes | u8x16::splat(0x20), b'a', b'z')
        | within(bytes, b'0', b'9')
        | within(bytes, b'-', b'.')
        | bytes.simd_eq(u8x16::splat(b'$'))
        | bytes.simd_eq(u8x16::splat(b'_'))
}

/// How many bytes at the start of `text` may be part of an unquoted name.
#[inline]
pub(super) fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_name_byte(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_is_found_at_every_place_and_length() {
        for needle in [" ", "*", " to ", "bitcast (", "a needle of more than sixteen bytes"] {
            for (before, after) in (0..40).flat_map(|before| (0..20).map(move |it| (before, it))) {
                let text = ["t".repeat(before), needle.into(), "o".repeat(after)].concat();
                assert_eq!(find(text.as_bytes(), needle), Some(before), "{text}");
                assert_eq!(find(&text.as_bytes()[..before + needle.len() - 1], needle), None);
                assert_eq!(find_any(text.as_bytes(), b" *"), text.find([' ', '*']), "{text}");
            }
        }
    }

    #[test]
    fn each_byte_is_found_across_blocks() {
        for length in [0, 1, 63, 64, 65, 200] {
            let text: Vec<u8> = (0..length).map(|place| place % 3).collect();
            assert!(find_bytes(&text, 0).eq((0..text.len()).step_by(3)), "{length}");
        }
    }

    #[test]
    fn both_tests_for_a_name_take_the_bytes_that_llvm_takes() {
        let taken = b"$-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
        for byte in 0..=u8::MAX {
            assert_eq!(is_name_byte(byte), taken.contains(&byte), "{byte}");
            let marks = name_bytes(u8x16::splat(byte)).to_bitmask();
            assert_eq!(marks != 0, taken.contains(&byte), "{byte}, in a vector");
        }
    }
}
