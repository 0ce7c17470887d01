//! Spreads work over threads, and hands the results on in a fixed order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::pipeline::STACK_SIZE;

/// The largest files start first, so that none of them is left to run alone at the end. There are
/// few of these, because their results wait in memory for their turn.
const HEAD_START: usize = 16;

/// Threads take this many neighbours at a time, if there are plenty, to meet less at the lock.
const LARGEST_BATCH: usize = 16;

/// Calls `work` on each item, with a buffer that the thread reuses, and `deliver` on each result
/// in the order of `items`. A slow `deliver` holds the threads up, which keeps memory small.
pub(super) fn in_order<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    stop: &AtomicBool,
    size: impl Fn(&T) -> u64,
    work: impl Fn(&T, &mut Vec<u8>) -> R + Sync,
    deliver: impl FnMut(R) + Send,
) -> io::Result<()> {
    let threads = threads.min(items.len()).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE);
    let pool = pool.build().map_err(io::Error::other)?;

    let mut order: Vec<usize> = (0..items.len()).collect();
    let head = HEAD_START.min(items.len());
    if head < items.len() {
        order.select_nth_unstable_by_key(head, |&index| Reverse(size(&items[index])));
        order[head..].sort_unstable();
    }
    let batch = (items.len() / (threads * 256)).clamp(1, LARGEST_BATCH);
    let batches: Vec<&[usize]> =
        order[..head].chunks(1).chain(order[head..].chunks(batch)).collect();

    let taken = AtomicUsize::new(0);
    let queue = Mutex::new(ReorderBuffer { next: 0, waiting: BTreeMap::new(), deliver });
    pool.broadcast(|_| {
        let (mut buffer, mut results) = (Vec::new(), Vec::new());
        while let Some(batch) = batches.get(taken.fetch_add(1, Ordering::Relaxed)) {
            let begun = batch.iter().take_while(|_| !stop.load(Ordering::Relaxed));
            results.extend(begun.map(|&index| (index, work(&items[index], &mut buffer))));
            let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
            results.drain(..).for_each(|(index, result)| queue.push(index, result));
        }
    });
    // After a stop, some items have no result. Those after them may be written, and must be reported.
    let queue = queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    queue.waiting.into_values().for_each(queue.deliver);
    Ok(())
}

/// Holds results back until all before them have been delivered.
struct ReorderBuffer<R, F> {
    next: usize,
    waiting: BTreeMap<usize, R>,
    deliver: F,
}

impl<R, F: FnMut(R)> ReorderBuffer<R, F> {
    fn push(&mut self, index: usize, result: R) {
        if index != self.next {
            self.waiting.insert(index, result);
            return;
        }
        let mut ready = Some(result);
        while let Some(result) = ready {
            (self.deliver)(result);
            self.next += 1;
            ready = self.waiting.remove(&self.next);
        }
    }
}
