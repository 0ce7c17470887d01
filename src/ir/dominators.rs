//! The dominator tree, by the Semi-NCA algorithm.

use super::{Block, Function};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Which blocks lie on every path to which. It describes the function as it was when it was made.
pub struct Dominators {
    /// For each reachable block, the numbers of its subtree, its own first.
    subtrees: FxHashMap<Block, Range<usize>>,
}

impl Dominators {
    /// Builds the tree.
    pub fn new(function: &Function) -> Self {
        let order = function.walk().pre_order;
        let dominator = immediate_dominators(function, &order);
        let mut sizes = vec![1; order.len()];
        for block in (1..order.len()).rev() {
            sizes[dominator[block]] += sizes[block];
        }
        let (mut starts, mut free) = (vec![0; order.len()], vec![1; order.len()]);
        for block in 1..order.len() {
            starts[block] = free[dominator[block]];
            free[dominator[block]] += sizes[block];
            free[block] = starts[block] + 1;
        }
        let subtree = |at: usize| (order[at].0, starts[at]..starts[at] + sizes[at]);
        Self { subtrees: (0..order.len()).map(subtree).collect() }
    }

    /// Whether every path to `block` passes `dominator`. That holds if there is no path.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.subtrees.get(&block).is_none_or(|block| {
            self.subtrees.get(&dominator).is_some_and(|subtree| subtree.contains(&block.start))
        })
    }
}

/// Blocks are known here by their place in `order`.
fn immediate_dominators(function: &Function, order: &[(Block, usize)]) -> Vec<usize> {
    let places: FxHashMap<_, _> = order.iter().zip(0..).map(|(it, place)| (it.0, place)).collect();
    let mut dominator: Vec<_> = order.iter().map(|&(_, parent)| parent).collect();
    let mut ancestor = dominator.clone();
    let mut semi: Vec<_> = (0..order.len()).collect();
    // The least semidominator on the compressed path from a block to its ancestor.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for block in (1..order.len()).rev() {
        for &source in function.predecessors(order[block].0).filter_map(|it| places.get(&it)) {
            let mut top: usize = source;
            while top > block && ancestor[top] > block {
                path.push(top);
                top = ancestor[top];
            }
            while let Some(lower) = path.pop() {
                least[lower] = least[lower].min(least[ancestor[lower]]);
                ancestor[lower] = ancestor[top];
            }
            semi[block] = semi[block].min(least[source]);
        }
        least[block] = semi[block];
    }
    for block in 1..order.len() {
        while dominator[block] > semi[block] {
            dominator[block] = dominator[dominator[block]];
        }
    }
    dominator
}
