//! Sets of major releases of LLVM.

use std::ops::{BitAnd, BitOr, Not};

/// A set of major releases. The last bit stands for its release and all later ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ReleaseSet(u64);

impl ReleaseSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    /// `release` and all later ones.
    pub fn since(release: u32) -> Self {
        Self(u64::MAX << release.min(u64::BITS - 1))
    }

    pub fn before(release: u32) -> Self {
        !Self::since(release)
    }

    /// From `first` to `last`, both included.
    pub fn between(first: u32, last: u32) -> Self {
        Self::since(first) & Self::before(last.saturating_add(1))
    }

    pub fn only(release: u32) -> Self {
        Self::between(release, release)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn overlaps(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn contains(self, release: u32) -> bool {
        self.overlaps(Self::only(release))
    }

    pub fn first(self) -> Option<u32> {
        (!self.is_empty()).then(|| self.0.trailing_zeros())
    }

    pub fn last(self) -> Option<u32> {
        self.0.checked_ilog2()
    }

    /// Cuts all releases into ranges, from the oldest on, so that each of `sets` has a range wholly or not at all.
    pub fn ranges(sets: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let edges = sets.into_iter().fold(1, |edges, set| edges | (set.0 ^ (set.0 << 1)));
        let starts: Vec<u32> = (0..u64::BITS).filter(|bit| edges >> bit & 1 == 1).collect();
        let range = |(index, &start): (usize, &u32)| {
            Self::since(start) & starts.get(index + 1).map_or(Self::ALL, |&end| Self::before(end))
        };
        starts.iter().enumerate().map(range).collect()
    }
}

impl BitAnd for ReleaseSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ReleaseSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for ReleaseSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
