//! What a file's name says about its language. A language is one row.

use super::blocks::{Block, markdown, rst};
use super::strings::{Syntax, dialects};
use crate::pipeline::FileKind;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::LazyLock;

/// What it takes for a file to be a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Proof {
    /// Its ending.
    Ending,
    /// A RUN line or a check in a comment.
    Checks,
    /// Any RUN line.
    RunLine,
    /// A RUN line in a comment that starts with one of these. Others belong to text that it writes.
    OwnComment(&'static [&'static str]),
    /// A RUN line that opens the file or stands in one of these comments.
    Heading(&'static [&'static str]),
    /// A RUN line that is no part of a patch, a code block or a script's output.
    Unquoted,
    /// The same, if no prose leads up to it.
    NotAfterProse,
    /// Nothing: it is a copy, a record of output, or no text.
    Never,
}

/// Where a language holds other text.
#[derive(Clone, Copy)]
pub(super) enum Reader {
    None,
    Strings(&'static Syntax),
    /// Strings that are left alone, with the checks in them.
    ClosedStrings(&'static Syntax),
    Blocks(fn(&[u8]) -> Vec<Block>),
}

pub(super) struct Language {
    endings: &'static str,
    pub proof: Proof,
    pub reader: Reader,
}

const fn row(endings: &'static str, proof: Proof, reader: Reader) -> Language {
    Language { endings, proof, reader }
}

/// The first five rows are also found by the indices below, so a new row goes after them.
static LANGUAGES: &[Language] = &[
    row("", Proof::Unquoted, Reader::None),
    row("lgc", Proof::Checks, Reader::None),
    row(
        "orig original rej bak bk backup copy old new prev save swp swo tmp partial svn-base \
         patch diff mbox eml fixed \
         expected expect exp golden gold ref reference baseline snap snapshot actual result \
         out output stdout stderr err log script \
         o obj a so dylib dll exe lib rlib bc pch pcm pyc class jar wasm \
         png jpg jpeg gif ico pdf woff woff2 ttf zip gz bz2 xz zst tar sqlite",
        Proof::Never,
        Reader::None,
    ),
    row("adoc asciidoc org tex texi pod html htm ipynb", Proof::Heading(&[]), Reader::None),
    row("txt text", Proof::NotAfterProse, Reader::None),
    row("ll mir", Proof::Ending, Reader::None),
    row("test", Proof::RunLine, Reader::None),
    row(
        "c h cc cpp cxx c++ cppm hh hpp hxx inc inl m mm cu cuh hip cl clcpp",
        Proof::Checks,
        Reader::Strings(&dialects::C),
    ),
    row("py pyi pyx mojo", Proof::Checks, Reader::Strings(&dialects::PYTHON)),
    row("jl", Proof::Checks, Reader::Strings(&dialects::JULIA)),
    row("rs", Proof::Checks, Reader::Strings(&dialects::RUST)),
    row("go", Proof::Checks, Reader::Strings(&dialects::GO)),
    row("d di", Proof::Checks, Reader::Strings(&dialects::D)),
    row("swift zig kt scala java cs", Proof::Checks, Reader::ClosedStrings(&dialects::CURLY)),
    row("md markdown mdx", Proof::Heading(&["<!--"]), Reader::Blocks(markdown::blocks)),
    row("rst rest", Proof::Heading(&[".."]), Reader::Blocks(rst::blocks)),
    row("sh bash zsh cmake pl rb bzl mk ps1 cfg", Proof::OwnComment(&["#", "//"]), Reader::None),
    row("js ts php", Proof::OwnComment(&["//", "/*"]), Reader::None),
];

const UNKNOWN: usize = 0;
const SOURCE: usize = 1;
const NEVER: usize = 2;
const PROSE: usize = 3;
const TEXT: usize = 4;

const _: () = assert!(
    matches!(LANGUAGES[UNKNOWN].proof, Proof::Unquoted)
        && matches!(LANGUAGES[SOURCE].proof, Proof::Checks)
        && matches!(LANGUAGES[NEVER].proof, Proof::Never)
        && matches!(LANGUAGES[PROSE].proof, Proof::Heading(_))
        && matches!(LANGUAGES[TEXT].proof, Proof::NotAfterProse)
);

const PROSE_TITLES: [&str; 7] =
    ["README", "CHANGELOG", "CHANGES", "NEWS", "NOTES", "TODO", "CONTRIBUTING"];

impl Language {
    /// The row for a file of this name, and its number.
    pub fn of(name: &Path) -> (&'static Self, u8) {
        static ROWS: LazyLock<FxHashMap<&[u8], usize>> = LazyLock::new(|| {
            let rows = LANGUAGES.iter().enumerate();
            rows.flat_map(|(index, row)| {
                row.endings.split_whitespace().map(move |it| (it.as_bytes(), index))
            })
            .collect()
        });
        let file = name.file_name().unwrap_or_default().as_encoded_bytes();
        let (stem, ending) = file.rsplit_once_str(".").unwrap_or((file, b""));
        let row = ROWS.get(ending).copied();
        let is_record = || {
            let mut words = stem.split(|byte| b".-_".contains(byte));
            words.any(|word| matches!(word, b"expected" | b"golden"))
        };
        let is_prose = || PROSE_TITLES.iter().any(|it| stem.eq_ignore_ascii_case(it.as_bytes()));
        let index = match row.or(ending.is_empty().then_some(TEXT)) {
            _ if is_copy(file, stem, ending) => NEVER,
            Some(TEXT) if is_record() => NEVER,
            Some(TEXT) if is_prose() => PROSE,
            Some(index) => index,
            None if FileKind::of(name) == FileKind::Source => SOURCE,
            None => UNKNOWN,
        };
        (&LANGUAGES[index], index as u8)
    }
}

/// As editors and `git mergetool` leave them: `a.ll~`, `a.ll.1`, `a_BACKUP_1234.ll`.
fn is_copy(file: &[u8], stem: &[u8], ending: &[u8]) -> bool {
    let digits = stem.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let sides = ["_BACKUP_", "_BASE_", "_LOCAL_", "_REMOTE_"];
    matches!(file, [.., b'~'] | [b'#', .., b'#'] | [b'.', b'#', ..])
        || ending.iter().all(u8::is_ascii_digit) && stem.ends_with(b".ll")
        || digits > 2 && sides.iter().any(|side| stem[..stem.len() - digits].ends_with_str(side))
}
