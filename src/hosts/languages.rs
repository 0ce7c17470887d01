//! What a file's name says about its language: how to tell that it is a test, and where it may
//! embed IR. A language is one row of [`LANGUAGES`].

use super::blocks::{CodeBlock, markdown, rst};
use super::strings::{StringSyntax, dialects};
use crate::pipeline::FileKind;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::LazyLock;

/// What a file of some language must have to count as a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TestEvidence {
    /// Nothing: its ending is enough.
    Ending,
    /// A RUN line or a check in a comment.
    Checks,
    /// Any RUN line.
    RunLine,
    /// A RUN line in a comment that starts with one of these marks. Any other belongs to a test
    /// that the program writes.
    OwnComment(&'static [&'static str]),
    /// A RUN line that opens the file or stands in one of these comments.
    Heading(&'static [&'static str]),
    /// A RUN line that is no part of a patch, a code block or a script's output.
    Unquoted,
    /// As `Unquoted`, and no sentence may come before the RUN line.
    NotAfterProse,
    /// It is never a test: it is a backup, a record of output, or no text.
    Never,
}

/// Where the files of a language may embed IR.
#[derive(Clone, Copy)]
pub(super) enum IrContainer {
    None,
    Strings(&'static StringSyntax),
    /// Strings that irmigrate can read but not rewrite.
    ReadOnlyStrings(&'static StringSyntax),
    Blocks(fn(&[u8]) -> Vec<CodeBlock>),
}

/// A group of file endings that are treated alike.
pub(super) struct HostLanguage {
    endings: &'static str,
    pub evidence: TestEvidence,
    pub container: IrContainer,
}

const fn row(
    endings: &'static str,
    evidence: TestEvidence,
    container: IrContainer,
) -> HostLanguage {
    HostLanguage { endings, evidence, container }
}

/// The first five rows are also found by the indices below, so a new row goes after them.
static LANGUAGES: &[HostLanguage] = &[
    row("", TestEvidence::Unquoted, IrContainer::None),
    row("lgc", TestEvidence::Checks, IrContainer::None),
    row(
        "orig original rej bak bk backup copy old new prev save swp swo tmp partial svn-base \
         patch diff mbox eml fixed \
         expected expect exp golden gold ref reference baseline snap snapshot actual result \
         out output stdout stderr err log script \
         o obj a so dylib dll exe lib rlib bc pch pcm pyc class jar wasm \
         png jpg jpeg gif ico pdf woff woff2 ttf zip gz bz2 xz zst tar sqlite",
        TestEvidence::Never,
        IrContainer::None,
    ),
    row(
        "adoc asciidoc org tex texi pod html htm ipynb",
        TestEvidence::Heading(&[]),
        IrContainer::None,
    ),
    row("txt text", TestEvidence::NotAfterProse, IrContainer::None),
    row("ll mir", TestEvidence::Ending, IrContainer::None),
    row("test", TestEvidence::RunLine, IrContainer::None),
    row(
        "c h cc cpp cxx c++ cppm hh hpp hxx inc inl m mm cu cuh hip cl clcpp",
        TestEvidence::Checks,
        IrContainer::Strings(&dialects::C),
    ),
    row("py pyi pyx mojo", TestEvidence::Checks, IrContainer::Strings(&dialects::PYTHON)),
    row("jl", TestEvidence::Checks, IrContainer::Strings(&dialects::JULIA)),
    row("rs", TestEvidence::Checks, IrContainer::Strings(&dialects::RUST)),
    row("go", TestEvidence::Checks, IrContainer::Strings(&dialects::GO)),
    row("d di", TestEvidence::Checks, IrContainer::Strings(&dialects::D)),
    row(
        "swift zig kt scala java cs",
        TestEvidence::Checks,
        IrContainer::ReadOnlyStrings(&dialects::CURLY),
    ),
    row("md markdown mdx", TestEvidence::Heading(&["<!--"]), IrContainer::Blocks(markdown::blocks)),
    row("rst rest", TestEvidence::Heading(&[".."]), IrContainer::Blocks(rst::blocks)),
    row(
        "sh bash zsh cmake pl rb bzl mk ps1 cfg",
        TestEvidence::OwnComment(&["#", "//"]),
        IrContainer::None,
    ),
    row("js ts php", TestEvidence::OwnComment(&["//", "/*"]), IrContainer::None),
];

const UNKNOWN: usize = 0;
const SOURCE: usize = 1;
const NEVER: usize = 2;
const PROSE: usize = 3;
const TEXT: usize = 4;

const _: () = assert!(
    matches!(LANGUAGES[UNKNOWN].evidence, TestEvidence::Unquoted)
        && matches!(LANGUAGES[SOURCE].evidence, TestEvidence::Checks)
        && matches!(LANGUAGES[NEVER].evidence, TestEvidence::Never)
        && matches!(LANGUAGES[PROSE].evidence, TestEvidence::Heading(_))
        && matches!(LANGUAGES[TEXT].evidence, TestEvidence::NotAfterProse)
);

const PROSE_TITLES: [&str; 7] =
    ["README", "CHANGELOG", "CHANGES", "NEWS", "NOTES", "TODO", "CONTRIBUTING"];

impl HostLanguage {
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

/// Whether a name is that of a backup, as editors and `git mergetool` leave them: `a.ll~`,
/// `a.ll.1`, `a_BACKUP_1234.ll`.
fn is_copy(file: &[u8], stem: &[u8], ending: &[u8]) -> bool {
    let digits = stem.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let sides = ["_BACKUP_", "_BASE_", "_LOCAL_", "_REMOTE_"];
    matches!(file, [.., b'~'] | [b'#', .., b'#'] | [b'.', b'#', ..])
        || ending.iter().all(u8::is_ascii_digit) && stem.ends_with(b".ll")
        || digits > 2 && sides.iter().any(|side| stem[..stem.len() - digits].ends_with_str(side))
}
