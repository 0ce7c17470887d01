//! The checks of what `llc` prints as assembly, which no other pass reads.

use crate::document::{Document, ToolRole};
use crate::testfile::{Checks, Command, Directive, Output, Stream};

/// Other spellings of the targets, as the starts of a triple or of `-march`.
const ALIASES: &[(&str, &str)] = &[
    ("arm64", "aarch64"),
    ("thumb", "arm"),
    ("i386", "x86"),
    ("i486", "x86"),
    ("i586", "x86"),
    ("i686", "x86"),
    ("ppc", "powerpc"),
    ("s390x", "systemz"),
];

pub(super) struct Assembly {
    checks: Checks,
    /// By index of prefix: the target of each of its streams. None if one checks something else.
    targets: Vec<Option<Vec<Vec<u8>>>>,
}

impl Assembly {
    pub fn of(document: &Document) -> Self {
        let checks = document.checks_with_assembly();
        let targets = checks.prefixes.iter().enumerate().map(|(id, prefix)| {
            let streams = checks.streams.iter().filter(|stream| stream.prefixes.contains(&id));
            let is_open = prefix.is_run && !prefix.is_frozen && document.edits_checks();
            is_open.then(|| streams.map(|stream| stream_target(document, stream)).collect())?
        });
        Self { targets: targets.collect(), checks }
    }

    /// The directives that check nothing but assembly for one of `targets`, or for any if there are none.
    pub fn directives<'a>(
        &'a self,
        targets: &[&str],
    ) -> impl Iterator<Item = &'a Directive> + use<'a> {
        let is_wanted = |own: &Vec<u8>| is_among(own, targets);
        let wanted: Vec<bool> = self
            .targets
            .iter()
            .map(|own| own.as_ref().is_some_and(|own| own.iter().all(is_wanted)))
            .collect();
        self.checks.directives.iter().filter(move |directive| wanted[directive.prefix])
    }
}

/// What each `llc` of a test compiles for. It is known without reading the checks.
pub(super) struct Targets(Vec<Vec<u8>>);

impl Targets {
    pub fn of(document: &Document) -> Self {
        let llcs = document.commands().filter(|command| is_llc(document, command));
        Self(llcs.map(|llc| target(document, llc)).collect())
    }

    /// Whether one is among `targets`, which stand for all if there are none.
    pub fn meet(&self, targets: &[&str]) -> bool {
        self.0.iter().any(|own| is_among(own, targets))
    }
}

fn is_among(own: &[u8], targets: &[&str]) -> bool {
    targets.is_empty() || targets.iter().any(|target| own.starts_with(target.as_bytes()))
}

fn is_llc(document: &Document, command: &Command) -> bool {
    command.role(document.settings()) == Some(ToolRole::Llc)
}

/// What a stream's assembly is for. None if it checks something else.
fn stream_target(document: &Document, stream: &Stream) -> Option<Vec<u8>> {
    let llc = document.producer(stream).filter(|command| is_llc(document, command))?;
    matches!(stream.output, Output::Other | Output::Analysis).then(|| target(document, llc))
}

/// Empty if the test leaves it to the machine that it runs on.
fn target(document: &Document, llc: &Command) -> Vec<u8> {
    let in_module = || {
        let rest = &document.text()[document.places("target triple").next()?..];
        rest.split(|&byte| byte == b'"').nth(1)
    };
    let named = llc.values("march").chain(llc.values("mtriple")).next().map(|(_, value)| value);
    let written = named.or_else(in_module).unwrap_or_default();
    let alias = ALIASES.iter().find(|(alias, _)| written.starts_with(alias.as_bytes()));
    alias.map_or(written, |(_, target)| target.as_bytes()).to_vec()
}
