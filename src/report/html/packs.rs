//! Texts by file, compressed in packs that the page unpacks when it needs one.

use std::collections::VecDeque;
use std::io::Write;
use std::mem;
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;

/// Neighbouring files compress well together, and a browser unpacks this much in a few milliseconds.
const PACK_BYTES: usize = 1 << 20;
const MOST_THREADS: usize = 8;

/// The number of a pack, and a range of its unpacked bytes.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct PackedRange(usize, usize, usize);

#[derive(Debug, Default)]
pub(super) struct Packs {
    /// In base 64.
    done: Vec<String>,
    compressing: VecDeque<JoinHandle<String>>,
    open: Vec<u8>,
}

impl Packs {
    pub fn add(&mut self, text: &[u8]) -> PackedRange {
        if !self.open.is_empty() && self.open.len() + text.len() > PACK_BYTES {
            self.close_pack();
        }
        let start = self.open.len();
        self.open.extend_from_slice(text);
        PackedRange(self.done.len() + self.compressing.len(), start, self.open.len())
    }

    fn close_pack(&mut self) {
        let bytes = mem::take(&mut self.open);
        self.compressing.push_back(thread::spawn(move || {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
            let pack = encoder.write_all(&bytes).and_then(|()| encoder.finish());
            STANDARD.encode(pack.expect("writing to memory cannot fail"))
        }));
        self.wait_until(MOST_THREADS);
    }

    fn wait_until(&mut self, threads_left: usize) {
        while self.compressing.len() > threads_left
            && let Some(thread) = self.compressing.pop_front()
        {
            self.done.push(thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
    }

    /// All packs so far, in order.
    pub fn finish(&mut self) -> &[String] {
        if !self.open.is_empty() {
            self.close_pack();
        }
        self.wait_until(0);
        &self.done
    }
}
