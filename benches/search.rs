//! `cargo bench --bench search -- FOLDER` holds each search that is written by hand against
//! `memchr` and `aho-corasick`, on a sample of the `.ll` files in FOLDER. It fails if they disagree.
//!
//! For figures that a busy machine does not blur, run the program that Cargo names under
//! `valgrind --tool=callgrind`, and read `callgrind_annotate --inclusive=yes`.
#![allow(clippy::print_stdout, dead_code, unused_imports)]

#[path = "../src/syntax/search.rs"]
mod search;
#[path = "../src/document/sieve.rs"]
mod sieve;

/// As much as `sieve` names.
mod syntax {
    pub struct AppliedEdit {
        pub new: std::ops::Range<usize>,
    }
    pub struct Edits;
    pub struct Span;
}

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, fs};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memchr2, memmem};

const FILES: usize = 500;

/// Some of the words that passes ask each file for. Most files have few of them.
const TRIGGERS: &str = "byval|inalloca|bitcast|getelementptr|uselistorder |blockaddress|musttail|\
    @llvm.preserve.|@llvm.coro.id(|addrspacecast|inrange |nocapture|argmemonly|readnone|writeonly|\
    nvvm.annotations|denormal-fp-math|!DISubprogram|@llvm.dbg.|@llvm.lifetime.|shufflevector|x86_mmx|\
    callbr|personality|-opaque-pointers|Printing analysis|Function Attrs:|target triple|statepoint|vsetvl";

static AUTOMATON: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(TRIGGERS.split('|')).unwrap()
});

/// Sums the offsets from each match to the next, as a scanner meets them.
#[inline(always)]
fn hop(mut text: &[u8], find: impl Fn(&[u8]) -> Option<usize>) -> usize {
    let mut sum = 0;
    while let Some(found) = find(text) {
        (sum, text) = (sum + found, &text[found + 1..]);
    }
    sum
}

#[inline(always)]
fn in_lines(text: &[u8], find: impl Fn(&[u8], &str) -> Option<usize>) -> usize {
    let in_line = |line| ["*", " to ", "bitcast", "@llvm."].map(|word| find(line, word));
    text.lines().flat_map(in_line).flatten().sum()
}

macro_rules! searches {
    ($([$($name:ident: |$text:ident| $body:expr),+]),+ $(,)?) => {
        $($(#[inline(never)] fn $name($text: &[u8]) -> usize { $body })+)+
        /// Those of one group give the same result.
        const GROUPS: &[&[(&str, fn(&[u8]) -> usize)]] = &[$(&[$((stringify!($name), $name)),+]),+];
    };
}

searches![
    [
        line_end_own: |text| hop(text, |rest| search::find_any(rest, b"\n")),
        line_end_memchr: |text| hop(text, |rest| memchr(b'\n', rest))
    ],
    [
        two_bytes_own: |text| hop(text, |rest| search::find_any(rest, b"[{")),
        two_bytes_memchr: |text| hop(text, |rest| memchr2(b'[', b'{', rest))
    ],
    [
        many_bytes_own: |text| hop(text, |rest| search::find_any(rest, b"\n;\"/()[]{}<>")),
        many_bytes_bstr: |text| hop(text, |rest| rest.find_byteset(b"\n;\"/()[]{}<>"))
    ],
    [
        each_byte_own: |text| b"\n*(".iter().flat_map(|&it| search::find_bytes(text, it)).sum(),
        each_byte_memchr: |text| b"\n*(".iter().flat_map(|&it| memchr_iter(it, text)).sum()
    ],
    [
        word_in_line_own: |text| in_lines(text, |line, word| search::find(line, word)),
        word_in_line_memchr: |text| in_lines(text, |line, word| memmem::find(line, word.as_bytes()))
    ],
    [
        triggers_own: |text| {
            let sieve = sieve::Sieve::new(text);
            let likely = TRIGGERS.split('|').filter(|word| sieve.may_hold(word.as_bytes()));
            likely.flat_map(|word| memmem::find_iter(text, word)).sum()
        },
        triggers_memchr: |text| TRIGGERS.split('|').flat_map(|it| memmem::find_iter(text, it)).sum(),
        triggers_aho_corasick: |text| AUTOMATON.find_overlapping_iter(text).map(|it| it.start()).sum()
    ],
];

fn main() {
    let Some(folder) = env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        return println!("skipped: name a folder of tests");
    };
    let walk = ignore::WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build();
    let mut paths: Vec<_> = walk.map(|entry| entry.unwrap().into_path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "ll"));
    let sample = paths.iter().step_by(paths.len().div_ceil(FILES).max(1));
    let texts: Vec<_> = sample.map(|path| fs::read(path).unwrap()).collect();
    println!("{} files, {} bytes", texts.len(), texts.iter().map(Vec::len).sum::<usize>());
    LazyLock::force(&AUTOMATON);

    for group in GROUPS {
        let sums = group.iter().map(|(name, search)| {
            let start = Instant::now();
            let sum: usize = texts.iter().map(|text| search(black_box(text))).sum();
            println!("{name:22} {:>10.2?}", start.elapsed());
            sum
        });
        let sums: Vec<_> = sums.collect();
        assert!(sums.iter().all(|sum| *sum == sums[0]), "the searches disagree: {sums:?}");
    }
}
