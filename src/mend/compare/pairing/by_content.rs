//! Pairs the lines of two versions of a function that has gained, lost or moved some.
//!
//! Lines that occur once on each side come first. Between them, the most similar lines are paired in
//! order. What is left is paired by its uses, or as a line that has moved.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MatchLevel, Pairer, opcode};
use crate::mend::compare::similarity::{LineFeatures, best_pairs, operands, rising};

/// Bounds the table that pairs two stretches. Longer ones are paired by a diff.
const MOST_COMPARISONS: usize = 1 << 18;
/// A line that is not in its place is taken to have moved only if it is so much as it was.
const LEAST_SIMILARITY_OF_A_MOVE: f32 = 0.75;

impl Pairer<'_> {
    /// With `are_in_sequence`, the lines are code, so one that stands alone in the place of another replaces it.
    pub(super) fn pair_by_content(&mut self, old: &[usize], new: &[usize], are_in_sequence: bool) {
        let [old_keys, new_keys] = self.keys(old, new, MatchLevel::Text);
        let mut places = FxHashMap::<u64, [Vec<usize>; 2]>::default();
        for (side, keys) in [&old_keys, &new_keys].into_iter().enumerate() {
            for (place, key) in keys.iter().enumerate() {
                places.entry(*key).or_default()[side].push(place);
            }
        }
        let unique =
            old_keys.iter().filter_map(|key| match places[key].each_ref().map(|it| &it[..]) {
                [&[from], &[to]] => Some((from, to)),
                _ => None,
            });
        let unique: Vec<(usize, usize)> = unique.collect();
        unique.iter().for_each(|&(from, to)| self.link(old[from], new[to]));

        let features = [LineFeatures::of_all(self.old, old), LineFeatures::of_all(self.new, new)];
        // A line that is printed as often as before has not turned into another.
        let is_kept = |key: u64| places[&key][0].len() == places[&key][1].len();
        let kept =
            [&old_keys, &new_keys].map(|keys| Vec::from_iter(keys.iter().map(|&it| is_kept(it))));
        let worth = |from: usize, to: usize| {
            let are_equal = old_keys[from] == new_keys[to];
            let may_pair = are_equal || !kept[0][from] && !kept[1][to];
            may_pair.then(|| features[0][from].worth(&features[1][to], are_equal))?
        };
        for (from, to) in self.gaps(old, new) {
            if from.len() * to.len() > MOST_COMPARISONS {
                let lines = |all: &[usize], places: &[usize]| {
                    Vec::from_iter(places.iter().map(|&it| all[it]))
                };
                self.refine(
                    &lines(old, &from),
                    &lines(new, &to),
                    MatchLevel::Text,
                    MatchLevel::Result,
                );
                continue;
            }
            for (row, column) in
                best_pairs(from.len(), to.len(), |row, column| worth(from[row], to[column]))
            {
                self.link(old[from[row]], new[to[column]]);
            }
        }

        self.pair_by_uses(old, new);
        let mut free = FxHashMap::<u64, VecDeque<usize>>::default();
        for to in (0..new.len()).filter(|&to| self.pairing.origins[new[to]].is_none()) {
            free.entry(new_keys[to]).or_default().push_back(new[to]);
        }
        for (from, &line) in old.iter().enumerate() {
            if self.pairing.partners[line].is_none()
                && !features[0][from].is_empty()
                && let Some(twin) = free.get_mut(&old_keys[from]).and_then(VecDeque::pop_front)
            {
                self.link(line, twin);
            }
        }
        self.pair_changed_moves([old, new], &features);
        for (from, to) in self.gaps(old, new) {
            if let (&[from], &[to]) = (&from[..], &to[..])
                && are_in_sequence
                && features[0][from].is_empty() == features[1][to].is_empty()
            {
                self.link(old[from], new[to]);
            }
        }
        let staying: FxHashSet<usize> =
            self.in_order(old).into_iter().map(|(line, _)| line).collect();
        for &line in old {
            match self.pairing.partners[line].is_some() && !staying.contains(&line) {
                true => self.pairing.moved.insert(line),
                false => self.pairing.moved.remove(&line),
            };
        }
    }

    /// The most pairs of lines that are in the same order on both sides.
    fn in_order(&self, old: &[usize]) -> Vec<(usize, usize)> {
        let pairs = old.iter().filter_map(|&line| Some((line, self.pairing.partners[line]?)));
        rising(&pairs.collect::<Vec<_>>(), |(_, partner)| partner)
    }

    /// The places of the unpaired lines between each two such pairs.
    fn gaps(&self, old: &[usize], new: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
        let (mut from, mut to) = ((0..old.len()).peekable(), (0..new.len()).peekable());
        let bounds = self.in_order(old).into_iter().chain([(usize::MAX, usize::MAX)]);
        let gaps = bounds.map(|(line, partner)| {
            let from = std::iter::from_fn(|| from.next_if(|&it| old[it] < line));
            let to = std::iter::from_fn(|| to.next_if(|&it| new[it] < partner));
            (
                Vec::from_iter(from.filter(|&it| self.pairing.partners[old[it]].is_none())),
                Vec::from_iter(to.filter(|&it| self.pairing.origins[new[it]].is_none())),
            )
        });
        gaps.filter(|(from, to)| !from.is_empty() && !to.is_empty()).collect()
    }

    /// A value's counterpart is the one that its users use now.
    fn pair_by_uses(&mut self, old: &[usize], new: &[usize]) {
        // By defining line: those that define what the users have in its place.
        let mut in_its_place = FxHashMap::<usize, Vec<usize>>::default();
        for &line in old.iter().rev() {
            let candidates = in_its_place.remove(&line).unwrap_or_default();
            let partner = self.pairing.partners[line];
            let is_free = |other: &&usize| {
                self.pairing.origins[**other].is_none() && new.binary_search(other).is_ok()
            };
            if let Some(&other) = candidates.iter().find(is_free)
                && partner.is_none_or(|partner| {
                    !candidates.contains(&partner) && self.may_take_over(line, partner, other)
                })
            {
                if let Some(partner) = partner {
                    self.pairing.origins[partner] = None;
                }
                self.link(line, other);
            }
            let Some(partner) = self.pairing.partners[line] else { continue };
            let (before, now) = (operands(self.old, line), operands(self.new, partner));
            if before.len() == now.len() {
                for (from, to) in before.iter().zip(&now).filter_map(|(from, to)| from.1.zip(to.1))
                {
                    in_its_place.entry(from).or_default().push(to);
                }
            }
        }
    }

    /// Whether the new line `other` fits an old line no worse than its present partner, at first sight.
    fn may_take_over(&self, line: usize, partner: usize, other: usize) -> bool {
        let text = super::key(self.old, line, MatchLevel::Text);
        let is_equal = |new| super::key(self.new, new, MatchLevel::Text) == text;
        let operation =
            |new: usize| opcode(self.new, new).map(|it| self.new.lines[new].words[it].key);
        is_equal(other) || !is_equal(partner) && operation(other) == operation(partner)
    }

    fn pair_changed_moves(&mut self, [old, new]: [&[usize]; 2], features: &[Vec<LineFeatures>; 2]) {
        let gone =
            Vec::from_iter((0..old.len()).filter(|&it| self.pairing.partners[old[it]].is_none()));
        let mut come =
            Vec::from_iter((0..new.len()).filter(|&it| self.pairing.origins[new[it]].is_none()));
        if gone.len() * come.len() > MOST_COMPARISONS {
            return;
        }
        for from in gone {
            let own = &features[0][from];
            let candidates = come.iter().enumerate().filter_map(|(index, &to)| {
                let similarity = own.similarity(&features[1][to]);
                (similarity >= LEAST_SIMILARITY_OF_A_MOVE && own.has_opcode_of(&features[1][to]))
                    .then_some((similarity, index))
            });
            if let Some((_, index)) = candidates.min_by(|one, other| other.0.total_cmp(&one.0)) {
                self.link(old[from], new[come.remove(index)]);
            }
        }
    }
}
