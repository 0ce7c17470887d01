//! Tells, without a search, that a text lacks a word. Most files lack most of the passes' triggers.

use crate::syntax::AppliedEdit;

const SLOT_BITS: u32 = 15;

/// A sample is this many bytes. One starts at every second byte of the text.
const SAMPLE: usize = 4;

/// The hashes of a text's samples. Those of earlier revisions stay, and only cost a search.
pub(super) struct Sieve(Box<[bool; 1 << SLOT_BITS]>);

fn slot(sample: &[u8; SAMPLE]) -> usize {
    (u32::from_le_bytes(*sample).wrapping_mul(0x9E37_79B1) >> (32 - SLOT_BITS)) as usize
}

impl Sieve {
    pub fn new(text: &[u8]) -> Self {
        let mut slots = Box::new([false; 1 << SLOT_BITS]);
        let shifted = text.get(SAMPLE / 2..).unwrap_or_default();
        for text in [text, shifted] {
            text.as_chunks().0.iter().for_each(|sample| slots[slot(sample)] = true);
        }
        Self(slots)
    }

    /// Takes in the samples that `changes` have added to `text`.
    pub fn follow(&mut self, text: &[u8], changes: &[AppliedEdit]) {
        for AppliedEdit { new, .. } in changes {
            let around = &text[new.start.saturating_sub(SAMPLE)..text.len().min(new.end + SAMPLE)];
            around.array_windows().for_each(|sample| self.0[slot(sample)] = true);
        }
    }

    /// False only if the text lacks `needle`. Of two neighbouring samples, one would have been taken.
    pub fn may_hold(&self, needle: &[u8]) -> bool {
        needle
            .array_windows()
            .all(|&[a, b, c, d, e]| self.0[slot(&[a, b, c, d])] | self.0[slot(&[b, c, d, e])])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Edits, Span};

    #[test]
    fn no_part_of_an_edited_text_is_denied() {
        let old: &[u8] = b"%1 = bitcast i8* %p to <4 x float>*";
        for (start, new) in (0..old.len() - 3).flat_map(|at| ["", "Z", "QRS"].map(|new| (at, new)))
        {
            let (mut sieve, mut edits) = (Sieve::new(old), Edits::new());
            edits.replace(Span::new(start, start + 3), new);
            let (text, changes) = edits.sweep(old, Span::new(0, old.len()));
            sieve.follow(&text, &changes);
            assert!(sieve.may_hold(&text), "{new} at {start}");
            assert!(!sieve.may_hold(b"getelementptr"));
        }
    }
}
