//! Cycles and reachability, for the call graph and for a function's blocks.

/// The successors of each node.
pub(super) struct DirectedGraph(pub Vec<Vec<usize>>);

impl DirectedGraph {
    /// Marks what `roots` lead to, themselves included.
    pub fn reach(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.0.len()];
        self.visit(roots, &mut reached);
        reached
    }

    /// Every node, each after those that it leads to unless they lead back to it.
    pub fn post_order(&self) -> Vec<usize> {
        self.visit(0..self.0.len(), &mut vec![false; self.0.len()])
    }

    /// Marks the nodes that lead back to themselves, by Kosaraju's algorithm.
    pub fn cyclic(&self) -> Vec<bool> {
        let mut reversed = Self(vec![Vec::new(); self.0.len()]);
        for (node, successors) in self.0.iter().enumerate() {
            successors.iter().for_each(|&successor| reversed.0[successor].push(node));
        }
        let (mut cyclic, mut seen) = (vec![false; self.0.len()], vec![false; self.0.len()]);
        for root in self.post_order().into_iter().rev() {
            let component = reversed.visit([root], &mut seen);
            for &node in &component {
                cyclic[node] = component.len() > 1 || self.0[node].contains(&node);
            }
        }
        cyclic
    }

    /// The nodes not yet `seen` that `roots` lead to, in post-order.
    fn visit(&self, roots: impl IntoIterator<Item = usize>, seen: &mut [bool]) -> Vec<usize> {
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for root in roots {
            if !std::mem::replace(&mut seen[root], true) {
                stack.push((root, self.0[root].iter()));
            }
            while let Some((node, successors)) = stack.last_mut() {
                match successors.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
                    Some(&next) => stack.push((next, self.0[next].iter())),
                    None => {
                        order.push(*node);
                        stack.pop();
                    }
                }
            }
        }
        order
    }
}
