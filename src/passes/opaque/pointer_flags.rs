//! Takes the flags that pin typed pointers out of RUN lines.

use crate::document::{Document, FindingKind};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains, find_any};
use crate::testfile::{ShellWord, remove_words};

pub(super) const PASS: Pass = Pass::new(
    "pointer-flags",
    "Removes the flags that pin a RUN line to typed pointers.",
    run,
)
.details(
    "Knows `-no-opaque-pointers` and `-opaque-pointers=0` or `=false`, with one or two dashes, \
         also behind `-Xclang`, `-mllvm` and `-plugin-opt`.",
)
.source_example("// RUN: %clang -Xclang -no-opaque-pointers -S -emit-llvm %s -o - | FileCheck %s\n")
.options(&[
    PassOption::new(
        "typed",
        "[]",
        "Your own flags and substitutions that pin typed pointers, which are deleted.",
    ),
    PassOption::new(
        "replace",
        "{}",
        "Words of a RUN line that pin typed pointers, each with the text to write instead.",
    ),
    PassOption::new(
        "opaque",
        "[]",
        "Your own flags that pin opaque pointers. A test with both kinds is left alone.",
    ),
])
.findings(&[UNKNOWN_FLAG]);

const UNKNOWN_FLAG: FindingKind = FindingKind::prediction(
    "pointer-flag-unknown",
    "A RUN line has a word that seems to ask for typed pointers, but it is not one that the configuration lists.",
    "List it under `typed` or `replace` in `[options.pointer-flags]`, or exclude the test if it is to stay typed.",
)
.example("; RUN: acme-opt --typed-pointers %s\n@p = global i8* null\n");

/// The pointer mode that a word of a RUN line asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PointerMode {
    Typed,
    Opaque,
}

/// Tells the mode that a word asks for, by the user's lists or else as a flag of LLVM's.
pub(super) fn pins(options: &Options) -> impl Fn(&ShellWord) -> Option<PointerMode> {
    let listed: Vec<_> = listed(options).collect();
    move |word| {
        let own = listed.iter().find(|(listed, _)| listed.as_bytes() == word.value);
        own.map(|&(_, pin)| pin).or_else(|| stock_pin(word))
    }
}

/// False only if no word of `text` can pin a mode.
pub(super) fn may_pin(text: &[u8], options: &Options) -> bool {
    listed(options).next().is_some() || contains(text, "opaque")
}

fn listed(options: &Options) -> impl Iterator<Item = (&str, PointerMode)> {
    let typed = options.list("typed").chain(options.table("replace").map(|(old, _)| old));
    let opaque = options.list("opaque").map(|word| (word, PointerMode::Opaque));
    typed.map(|word| (word, PointerMode::Typed)).chain(opaque)
}

/// The mode that a flag of LLVM's own tools asks for.
pub(super) fn stock_pin(word: &ShellWord) -> Option<PointerMode> {
    let mut flag = word.value.strip_prefix(b"-").filter(|flag| contains(flag, "opaque"))?;
    for wrapper in ["Wl,", "-", "mllvm,", "mllvm=", "Xclang=", "-", "plugin-opt=", "-", "-", "lto-"]
    {
        flag = flag.strip_prefix(wrapper.as_bytes()).unwrap_or(flag);
    }
    match flag {
        b"no-opaque-pointers" => Some(PointerMode::Typed),
        _ => match flag.strip_prefix(b"opaque-pointers")? {
            b"=0" | b"=false" | b"=False" | b"=FALSE" => Some(PointerMode::Typed),
            b"" | b"=1" | b"=true" | b"=True" | b"=TRUE" => Some(PointerMode::Opaque),
            _ => None,
        },
    }
}

fn run(document: &mut Document, options: &Options) {
    let text = document.text();
    let (pin, replacements) = (pins(options), Vec::from_iter(options.table("replace")));
    let mut edits = Edits::new();
    for command in document.commands().filter(|_| document.edits_checks()) {
        for (index, word) in command.words.iter().enumerate() {
            if let Some((_, new)) =
                replacements.iter().find(|(old, _)| old.as_bytes() == word.value)
            {
                edits.replace(word.span, new);
            } else if pin(word) == Some(PointerMode::Typed) && !word.span.is_empty() {
                let wrapper = command.words[..index].last().filter(|word| passes_on_next(word));
                remove_words(text, wrapper.into_iter().chain([word]), &mut edits);
            } else if seems_typed(word) {
                let shown = String::from_utf8_lossy(&word.value);
                document.report(
                    &UNKNOWN_FLAG,
                    word.span.start,
                    format!("`{shown}` may pin this run to typed pointers"),
                );
            }
        }
    }
    document.apply(edits);
}

fn passes_on_next(word: &ShellWord) -> bool {
    matches!(
        word.flag(),
        Some((b"Xclang" | b"mllvm" | b"Xlinker" | b"plugin-opt" | b"Xflang", None))
    )
}

fn seems_typed(word: &ShellWord) -> bool {
    if !matches!(word.value.first(), Some(b'-' | b'%'))
        || find_any(&word.value, b"yYqQ").is_none()
        || word.value.contains(&b'/')
    {
        return false;
    }
    let name: Vec<u8> = word
        .value
        .iter()
        .filter(|byte| !b"-_".contains(byte))
        .map(u8::to_ascii_lowercase)
        .collect();
    let turned_off = name.ends_with(b"=0") || name.ends_with(b"=false");
    let flag = name.split(|&byte| byte == b'=').next().unwrap_or_default();
    let mentions = |mode: &str| {
        contains(flag, format!("{mode}pointer")) || contains(flag, format!("{mode}ptr"))
    };
    (mentions("typed") && !turned_off) || (turned_off && mentions("opaque"))
}
