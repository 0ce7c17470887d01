//! Where types start and end. Types are read from either end, since a pattern may show only one.

use super::{Bracket, Kind, Mode, Tokens};
use std::ops::Range;

/// Whether `word` is a type by itself, such as `i32` or `ptr`.
pub(crate) fn is_type_keyword(word: &[u8]) -> bool {
    match word {
        [b'i', digits @ ..] if !digits.is_empty() => digits.iter().all(u8::is_ascii_digit),
        b"void" | b"ptr" | b"half" | b"bfloat" | b"float" | b"double" | b"x86_fp80" | b"fp128"
        | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"label" | b"metadata" | b"token" => true,
        _ => false,
    }
}

impl Tokens<'_> {
    /// Whether one token is a whole type, or in a pattern may stand for one.
    fn is_simple_type(&self, index: usize) -> bool {
        match (self.kind(index), self.text(index)) {
            (Kind::Word, [b'i', b'[' | b'{', ..]) => true,
            (Kind::Word, word) => is_type_keyword(word),
            (kind, _) => matches!(kind, Kind::Local | Kind::Hole),
        }
    }

    /// Whether the brackets that open here hold an array, vector or struct type.
    fn is_aggregate_type(&self, open: usize) -> bool {
        let Some(inside) = self.inside(open) else {
            return false;
        };
        let counted = || inside.clone().take(3).any(|index| self.is(index, "x"));
        let hidden = || {
            self.mode() != Mode::Ir
                && inside.clone().take(2).any(|index| self.kind(index) == Kind::Hole)
        };
        match self.kind(open) {
            Kind::Open(Bracket::Curly) => true,
            Kind::Open(Bracket::Angle) if self.kind(open + 1) == Kind::Open(Bracket::Curly) => true,
            Kind::Open(Bracket::Angle | Bracket::Square) => counted() || hidden(),
            _ => false,
        }
    }

    /// The index after the type that starts at `start`.
    pub fn type_end(&self, start: usize) -> Option<usize> {
        let mut end = if self.is(start, "target") {
            self.parenthesized(start + 1)?.end + 1
        } else if self.is_simple_type(start) || self.is_aggregate_type(start) {
            self.skip(start)
        } else {
            return None;
        };
        loop {
            end = match self.kind(end) {
                Kind::Star => end + 1,
                Kind::Open(Bracket::Round) if self.partner(end).is_some() => self.skip(end),
                // After any type but `ptr`, an address space belongs to a star that follows it.
                Kind::Word
                    if self.is(end, "addrspace")
                        && (self.is(end - 1, "ptr")
                            || self.kind(self.skip(end + 1)) == Kind::Star) =>
                {
                    self.skip(end + 1)
                }
                _ => return Some(end),
            };
        }
    }

    /// The first token of the type that ends just before `end`.
    pub fn type_start(&self, mut end: usize) -> Option<usize> {
        loop {
            let last = end.checked_sub(1)?;
            match self.kind(last) {
                Kind::Star => end = last,
                Kind::Close(Bracket::Round) => {
                    end = self.partner(last)?;
                    match self.text(end.checked_sub(1)?) {
                        b"addrspace" => end -= 1,
                        b"target" => return Some(end - 1),
                        _ => {}
                    }
                }
                Kind::Close(_) => {
                    return self.partner(last).filter(|&open| self.is_aggregate_type(open));
                }
                _ => return self.is_simple_type(last).then_some(last),
            }
        }
    }

    /// The `addrspace(N)` that ends just before `end`.
    pub(crate) fn address_space_before(&self, end: usize) -> Option<Range<usize>> {
        let close =
            end.checked_sub(1).filter(|&close| self.kind(close) == Kind::Close(Bracket::Round))?;
        let keyword = self.partner(close)?.checked_sub(1)?;
        self.is(keyword, "addrspace").then_some(keyword..end)
    }

    /// Whether a type is a vector of opaque pointers.
    pub(crate) fn is_pointer_vector(&self, written: &Range<usize>) -> bool {
        let element = written.clone().rfind(|&index| self.is(index, "x"));
        self.kind(written.start) == Kind::Open(Bracket::Angle)
            && element.is_some_and(|times| self.is(times + 1, "ptr"))
    }

    /// What a typed pointer points to.
    pub fn pointee(&self, pointer: Range<usize>) -> Option<Range<usize>> {
        let star = pointer.clone().last().filter(|&last| self.kind(last) == Kind::Star)?;
        Some(pointer.start..self.address_space_before(star).map_or(star, |space| space.start))
    }

    /// The address space of a typed or opaque pointer type, as written; `0` if it names none.
    pub fn address_space(&self, pointer: Range<usize>) -> Option<&[u8]> {
        let end = pointer.end - usize::from(self.pointee(pointer.clone()).is_some());
        let space = self.address_space_before(end).filter(|space| space.start > pointer.start);
        let named = space.as_ref().map_or(end, |space| space.start);
        let opaque = named == pointer.start + 1 && self.is(pointer.start, "ptr");
        (opaque || end < pointer.end)
            .then(|| space.map_or(&b"0"[..], |space| self.text_of(space.start + 2..space.end - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_reads_the_same_from_both_ends() {
        for written in [
            "i8 (i8 addrspace(1)*, ...)* addrspace(2)*",
            "<{ i1 }>",
            "[2 x <4 x ptr>]",
            "ptr addrspace(3)",
            "target(\"a\")",
        ] {
            let text = format!("load {written} %x");
            let tokens = Tokens::of(text.as_bytes());
            let end = tokens.type_end(1).unwrap();
            assert_eq!(tokens.text_of(1..end), written.as_bytes());
            assert_eq!(tokens.type_start(end), Some(1));
        }
    }

    #[test]
    fn only_pointers_have_an_address_space() {
        for (written, space) in [
            ("ptr", Some("0")),
            ("i8 addrspace(1)**", Some("0")),
            ("ptr addrspace(4)", Some("4")),
            ("i8* addrspace(2)*", Some("2")),
            ("i8", None),
            ("ptr (i8)", None),
        ] {
            let tokens = Tokens::of(written.as_bytes());
            assert_eq!(
                tokens.address_space(0..tokens.len()),
                space.map(str::as_bytes),
                "{written}"
            );
        }
    }
}
