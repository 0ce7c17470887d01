//! The names in a file that start with `llvm.`. One search finds them for all rows of all releases.

use super::signature::stem;
use crate::document::{Document, Piece};
use crate::passes::release;
use crate::passes::upgrade::derived::{DerivedRow, INTRINSICS};
use crate::syntax::{Span, is_name_byte};
use rustc_hash::FxHashMap;

const PREFIX: &str = "llvm.";
const LONGEST_NAME: usize = 256;

/// Sorted by name.
pub(super) struct IntrinsicNames(Vec<IntrinsicName>);

pub(super) struct IntrinsicName {
    pub name: Vec<u8>,
    places: Vec<usize>,
    /// Its derived row in each release that has one.
    pub rows: Vec<&'static DerivedRow>,
}

impl IntrinsicNames {
    pub fn of(document: &Document) -> Self {
        let mut places = FxHashMap::<_, Vec<_>>::default();
        for start in document.places(PREFIX) {
            let rest = &document.text()[start..];
            let length =
                rest.iter().take(LONGEST_NAME).take_while(|&&byte| is_name_byte(byte)).count();
            places.entry(&rest[..length]).or_default().push(start);
        }
        let entry = |(name, places): (&[u8], _)| IntrinsicName {
            name: name.to_vec(),
            places,
            rows: INTRINSICS.rows_by_prefix(name),
        };
        let mut names: Vec<_> = places.into_iter().map(entry).collect();
        names.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Self(names)
    }

    pub fn all(&self) -> &[IntrinsicName] {
        &self.0
    }

    fn starting_with(&self, start: &str) -> impl Iterator<Item = &IntrinsicName> {
        let rest = &self.0[self.0.partition_point(|it| &it.name[..] < start.as_bytes())..];
        rest.iter().take_while(move |it| it.name.starts_with(start.as_bytes()))
    }

    /// Those of the sorted `rows` that may be about this file. An absent family, such as
    /// `llvm.riscv`, is skipped at once.
    pub fn present<'r>(
        &self,
        document: &Document,
        mut rows: &'r [(String, String)],
    ) -> Vec<(&'r str, &'r str)> {
        let mut present = Vec::new();
        while let Some((old, new)) = rows.first() {
            // The longest start that the row has in common with any name is shared with one of its two neighbours.
            let next = self.0.partition_point(|it| &it.name[..] < old.as_bytes());
            let common = |it: &IntrinsicName| {
                it.name.iter().zip(old.bytes()).take_while(|(left, right)| **left == *right).count()
            };
            let shared =
                self.0[next.saturating_sub(1)..].iter().take(2).map(common).max().unwrap_or(0);
            let shared = shared.max(PREFIX.len() - 1);
            let may_end_stem =
                old.as_bytes().get(shared).is_none_or(|next| b".(*? ".contains(next));
            let is_own = !old.starts_with(PREFIX);
            if is_own && document.holds(stem(old))
                || !is_own && may_end_stem && shared >= stem(old).len()
            {
                present.push((old.as_str(), new.as_str()));
            } else if !is_own {
                rows = &rows[rows.partition_point(|(other, _)| {
                    other.as_bytes().starts_with(&old.as_bytes()[..=shared])
                }) - 1..];
            }
            rows = &rows[1..];
        }
        present
    }

    /// What [`release::pieces_to_commit`] gives for the starts of some names.
    pub fn pieces<'s>(
        &self,
        document: &Document,
        starts: impl IntoIterator<Item = &'s str>,
    ) -> Vec<Piece> {
        let mut hits = Vec::new();
        for start in starts {
            let hit = |at: usize| Span::new(at, at + start.len());
            match start.starts_with(PREFIX) {
                true => hits
                    .extend(self.starting_with(start).flat_map(|it| &it.places).copied().map(hit)),
                false => hits.extend(document.places(start).map(hit)),
            }
        }
        hits.sort_unstable();
        let mut pieces = document.pieces_at(&hits);
        release::leave_out_quoted_input(document, &mut pieces);
        pieces
    }
}
