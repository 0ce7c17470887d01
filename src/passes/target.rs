//! What a test is compiled for, which its RUN lines and its module decide together.

use crate::document::{Document, ToolRole};
use crate::ir::{Function, Runs, Triple};
use crate::testfile::{Checks, Directive, OutputKind, Reading, RunCommand, Stream};

/// The triples and architectures that a command names.
fn named_triples<'a>(
    document: &Document,
    command: &'a RunCommand,
) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    // For clang, `-march` names a processor.
    let flags = match command.role(document.settings()) {
        Some(ToolRole::Clang) => ["triple", "target"],
        _ => ["mtriple", "march"],
    };
    flags.into_iter().flat_map(|flag| command.values(flag)).map(|(_, triple)| triple)
}

fn module_triple<'a>(document: &'a Document) -> Option<&'a [u8]> {
    let rest = &document.text()[document.places("target triple").next()?..];
    rest.split(|&byte| byte == b'"').nth(1)
}

/// What the RUN lines say about targets.
pub(super) fn runs(document: &Document) -> Runs {
    let mut runs = Runs::default();
    for command in document.commands() {
        runs.triples.extend(named_triples(document, command).map(<[u8]>::to_vec));
        runs.has_back_end |= is_back_end(document, command);
        runs.has_layout |= command.has_flag(|name| name == b"data-layout");
    }
    runs
}

fn is_back_end(document: &Document, command: &RunCommand) -> bool {
    matches!(command.role(document.settings()), Some(ToolRole::Llc | ToolRole::Clang))
        || command.name() == b"lli"
}

/// [`Document::edit_functions`], for modules that know how they are run.
pub(super) fn edit_for_target(
    document: &mut Document,
    triggers: &[&str],
    mut edit: impl FnMut(&Document, &mut Function),
) {
    document.edit_functions(triggers, |document, function| {
        function.module().run_for(|| runs(document));
        edit(document, function);
    });
}

/// The targets that the RUN lines name or, if there are none, that of the module.
struct TestTriples(Vec<Vec<u8>>);

impl TestTriples {
    fn of(document: &Document) -> Self {
        let own = |command: &RunCommand| {
            let mut named: Vec<_> = named_triples(document, command).map(<[u8]>::to_vec).collect();
            if named.is_empty() && is_back_end(document, command) {
                named.extend(module_triple(document).map(<[u8]>::to_vec));
            }
            named
        };
        let mut all: Vec<_> = document.commands().flat_map(own).collect();
        if all.is_empty() {
            all.extend(module_triple(document).map(<[u8]>::to_vec));
        }
        Self(all)
    }
}

fn is_any_of(triple: &[u8], architectures: &[impl AsRef<str>]) -> bool {
    architectures.is_empty() || architectures.iter().any(|name| Triple(triple).is(name.as_ref()))
}

/// Whether the test is compiled for one of these architectures.
pub(super) fn is_for(document: &Document, architectures: &[String]) -> bool {
    document.fact(TestTriples::of).0.iter().any(|triple| is_any_of(triple, architectures))
}

/// A module without RUN lines is taken to be compiled by something else.
pub(super) fn generates_code(document: &Document) -> bool {
    document.commands().next().is_none() || document.commands().any(|it| is_back_end(document, it))
}

/// Whether a command reads bitcode, whose data layout LLVM upgrades.
fn reads_bitcode(document: &Document) -> bool {
    document.commands().any(|command| match command.role(document.settings()) {
        Some(ToolRole::Opt | ToolRole::Ir) => {
            command.name() != b"llvm-dis"
                && !command.has_flag(|it| matches!(it, b"S" | b"disable-output"))
        }
        _ => command.name() == b"llvm-as",
    })
}

pub(super) fn compiles_bitcode(document: &Document) -> bool {
    let compiles = |it: &RunCommand| {
        matches!(it.role(document.settings()), Some(ToolRole::Opt | ToolRole::Llc))
    };
    reads_bitcode(document) && document.commands().any(compiles)
}

/// Whether the output has the layout that the release has for the target, whatever the module says.
pub(super) fn prints_own_layout(document: &Document) -> bool {
    document.regions().modules.is_empty()
        || reads_bitcode(document)
        || document.commands().any(|it| is_back_end(document, it))
}

/// The checks of output without IR, which a document does not read unless it is asked to.
pub(super) struct AssemblyChecks {
    checks: Checks,
    /// By index of prefix, the target of each of its streams. None if one checks other output than that of `llc`.
    targets: Vec<Option<Vec<Vec<u8>>>>,
}

impl AssemblyChecks {
    pub fn of(document: &Document) -> Self {
        let mut checks = document.checks_with_assembly();
        let target = |stream: &Stream| {
            let llc = document
                .producer(stream)
                .filter(|it| it.role(document.settings()) == Some(ToolRole::Llc))?;
            // `-march` wins, and a test that names no target is for the machine that it runs on.
            let triple = named_triples(document, llc).last().or_else(|| module_triple(document));
            matches!(stream.output, OutputKind::Other | OutputKind::Analysis)
                .then(|| triple.unwrap_or_default().to_vec())
        };
        let targets = (0..checks.prefixes.len())
            .map(|prefix| checks.streams_of(prefix).map(target).collect())
            .collect();
        let is_open =
            |it: &Directive| document.edits_checks() && !checks.prefixes[it.prefix].is_frozen;
        checks.directives = checks.directives.iter().copied().filter(is_open).collect();
        Self { checks, targets }
    }

    /// Those that check nothing but assembly for one of these architectures, or for any if there are none.
    pub fn directives<'a>(
        &'a self,
        architectures: &[impl AsRef<str>],
    ) -> impl Iterator<Item = &'a Directive> {
        let is_wanted =
            |own: &Vec<Vec<u8>>| own.iter().all(|triple| is_any_of(triple, architectures));
        let wanted: Vec<bool> =
            self.targets.iter().map(|own| own.as_ref().is_some_and(is_wanted)).collect();
        self.checks.directives.iter().filter(move |directive| wanted[directive.prefix])
    }

    /// Those of any other output without IR.
    pub fn others(&self) -> impl Iterator<Item = &Directive> {
        let is_other = |it: &&Directive| {
            self.targets[it.prefix].is_none() && self.checks.reading(it) == Reading::Foreign
        };
        self.checks.directives.iter().filter(is_other)
    }
}
