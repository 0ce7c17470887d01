//! The one call of `similar`.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp};

/// The operations that turn `old` into `new`.
///
/// Equal items get one number, and only numbers are compared. Each type of item would otherwise
/// get its own copy of every algorithm, a tenth of the program and of its build time.
pub(crate) fn diff_slices<T: Eq + Hash>(algorithm: Algorithm, old: &[T], new: &[T]) -> Vec<DiffOp> {
    let mut numbers = FxHashMap::<&T, usize>::default();
    let mut numbered = Vec::with_capacity(old.len() + new.len());
    for item in old.iter().chain(new) {
        let next = numbers.len();
        numbered.push(*numbers.entry(item).or_insert(next));
    }
    let (old, new) = numbered.split_at(old.len());
    similar::capture_diff_slices(algorithm, old, new)
}
