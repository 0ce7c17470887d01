//! Files in other languages: which of them are tests, and the IR in their strings and code blocks.
//!
//! The pipeline gets an ordinary file, and its edits and findings are mapped back. No pass knows of
//! hosts. A language is a row of `languages.rs`, with a function in `strings/dialects.rs` or a file
//! in `blocks/` if IR may be embedded in it.

mod blocks;
mod classify;
mod embedded;
mod indentation;
mod languages;
mod placeholders;
mod recognize;
mod strings;
mod test_comments;
mod view;

use crate::document::place_findings;
use crate::pipeline::{
    self, FileKind, Finding, FindingKind, Fingerprint, MAX_FILE_SIZE, Migration, Outcome, Severity,
    UNSTABLE_REWRITE,
};
use crate::syntax::{Edits, LineIndex, Span};
pub(crate) use classify::{FileClass, FileClassifier, HEAD};
use embedded::SnippetRewrite;
use languages::{IrContainer, TestEvidence};
use std::path::Path;

/// The note for a snippet that would change, if `--embedded` is off.
pub(crate) const PASSED_OVER: FindingKind = FindingKind::note(
    "embedded-ir",
    "A string or a code block holds IR that the migration would change.",
    "Run with `--embedded`, or set `embedded = true`, to migrate it.",
)
.source_example("const char *ir = \"declare void @f(i8*)\";\n");

/// The findings that this layer reports.
pub(crate) const FINDINGS: &[FindingKind] =
    &[PASSED_OVER, embedded::INTERPOLATED, embedded::NOT_WRITTEN, embedded::DECLARED_TWICE];

/// Migrates a file of any language, as its name and
/// [`Settings::embedded`](pipeline::Settings::embedded) say.
///
/// ```
/// use irmigrate::hosts::HostMigration;
/// use irmigrate::passes::Registry;
/// use irmigrate::pipeline::{PassOptions, Recipe, Settings};
///
/// let recipe = Recipe::load(&Registry::builtin(), "opaque-pointers")?;
/// let mut settings = Settings::default();
/// settings.embedded = true;
/// let migration = HostMigration::new(&recipe, settings, &PassOptions::default());
///
/// let outcome = migration.run("jit.py".as_ref(), b"ir = 'declare i8* @f()' # i8*");
/// assert_eq!(outcome.output.unwrap(), b"ir = 'declare ptr @f()' # i8*");
/// # Ok::<(), irmigrate::pipeline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HostMigration {
    /// The migration of whole files, and of the checks in their comments.
    pub(crate) of_files: Migration,
    /// The migration under each fallback of the recipe. Few runs need them.
    fallbacks: std::sync::OnceLock<Vec<Self>>,
    recipe: pipeline::Recipe,
    options: pipeline::PassOptions,
}

impl HostMigration {
    /// `options` win over those that the recipe sets.
    pub fn new(
        recipe: &pipeline::Recipe,
        settings: pipeline::Settings,
        options: &pipeline::PassOptions,
    ) -> Self {
        Self {
            of_files: Migration::new(recipe, settings, options),
            fallbacks: Default::default(),
            recipe: recipe.clone(),
            options: options.clone(),
        }
    }

    /// Migrates the bytes of the file `name`. Whatever is wrong with them becomes a finding.
    pub fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.run_as(FileClassifier::new(name, false), FileKind::of(name), bytes)
    }

    /// Identifies everything but the content that decides the result of [`Self::run_as`].
    pub(crate) fn fingerprint(&self, search: FileClassifier, kind: FileKind) -> Fingerprint {
        self.of_files.fingerprint(kind).varied(search.number())
    }

    /// As [`Self::run`], for a caller that has already looked at the name. It refuses the file if a
    /// second run would change it again.
    pub(crate) fn run_as(&self, search: FileClassifier, kind: FileKind, bytes: &[u8]) -> Outcome {
        let outcome = self.run_once(search, kind, bytes);
        // The pipeline tries a second run on each snippet. An edit may also change which strings
        // count as snippets, so the whole file gets one too.
        let has_parts = self.of_files.settings().embedded
            && !matches!(search.language.container, IrContainer::None);
        let output = outcome.output.as_deref().filter(|_| has_parts);
        match output.and_then(|it| self.run_once(search, kind, it).changes().into_iter().next()) {
            Some((again, _)) => {
                let offset = outcome.offset_in_original(again.start);
                pipeline::refuse(bytes, &UNSTABLE_REWRITE, offset, "a string would change again")
            }
            None => outcome,
        }
    }

    /// Migrates the file's own checks, and then each of its strings and blocks.
    fn run_once(&self, search: FileClassifier, kind: FileKind, bytes: &[u8]) -> Outcome {
        let settings = self.of_files.settings();
        if search.language.evidence == TestEvidence::Ending
            || settings.as_opaquify
            || bytes.len() > MAX_FILE_SIZE
        {
            return self.of_files.run(bytes, kind);
        }
        if let Some((reason, copy)) = classify::readable_copy(bytes) {
            let own = self.of_files.run(bytes, kind);
            return match own.findings.is_empty() {
                true => refuse_if_needed(reason, self.run_once(search, kind, &copy)),
                false => own,
            };
        }
        if bytes.iter().take(4).any(|&byte| byte == 0) {
            return self.of_files.run(bytes, kind);
        }
        let literals = search.language.container.literals(bytes);
        let mut view = view::masked(search.language.container, bytes, &literals);
        let own = if search.is_test(&view) {
            let has_harness = search.language.evidence == TestEvidence::Checks;
            let implied = if has_harness { view::implied_run_lines(&view) } else { Vec::new() };
            if !implied.is_empty() {
                view.to_mut().extend(implied);
            }
            run_on_view(&self.of_files, kind, bytes, &view)
        } else if search.is_listed && kind == FileKind::Other && recognize::is_ir(bytes) {
            return self.of_files.run(bytes, FileKind::Ir);
        } else {
            Outcome::default()
        };

        let of_snippets = || &self.most_careful().of_files;
        let snippets = search.language.container.snippets(bytes, &literals);
        let is_read_only = matches!(search.language.container, IrContainer::ReadOnlyStrings(_));
        let mut rewrites = snippets
            .filter(|snippet| !is_read_only || (settings.embedded && snippet.has_statements()))
            .map(|snippet| snippet.migrate(of_snippets))
            .filter(|rewrite| !(rewrite.edits.is_empty() && rewrite.findings.is_empty()));

        let rewrites: Vec<SnippetRewrite> = match (settings.embedded, is_read_only) {
            (true, false) => embedded::report_repeated_declarations(rewrites.collect()),
            (true, true) => {
                let message = "the strings of this language are never rewritten";
                rewrites.filter_map(|it| it.withheld(&embedded::NOT_WRITTEN, message)).collect()
            }
            (false, _) => {
                let message = "this IR is migrated only with `--embedded`";
                Vec::from_iter(rewrites.find_map(|it| it.withheld(&PASSED_OVER, message)))
            }
        };
        if rewrites.is_empty() || pipeline::is_skipped(&view) {
            return own;
        }
        let mut outcome = match pipeline::unresolved_conflict(bytes).filter(|_| settings.embedded) {
            Some(refusal) => refusal,
            None => combine(bytes, &own, rewrites),
        };
        pipeline::accept(&view, &mut outcome.findings);
        outcome
    }

    pub(crate) fn recipe(&self) -> &pipeline::Recipe {
        &self.recipe
    }

    /// The same migration under each fallback of its recipe.
    pub(crate) fn fallbacks(&self) -> &[Self] {
        self.fallbacks.get_or_init(|| {
            let migrations = self.recipe.fallbacks().iter().map(|fallback| {
                let mut options = self.options.clone();
                options.extend(&fallback.options);
                Self::new(&self.recipe, self.of_files.settings().clone(), &options)
            });
            migrations.collect()
        })
    }

    /// The last fallback. Strings and blocks always get it, since the code around a string may look
    /// for an instruction that the usual migration drops.
    pub(crate) fn most_careful(&self) -> &Self {
        self.fallbacks().last().unwrap_or(self)
    }
}

/// The outcome for a file that cannot be rewritten for `reason`, from that of a readable copy.
fn refuse_if_needed(reason: &FindingKind, of_copy: Outcome) -> Outcome {
    let needs_review = of_copy.findings.iter().any(|it| it.severity == Severity::Review);
    if of_copy.output.is_some() || needs_review {
        return pipeline::refuse(b"", reason, 0, "the file holds IR that needs migrating");
    }
    of_copy
}

/// Migrates `view`, which is `bytes` with some of them masked and perhaps more after them.
fn run_on_view(migration: &Migration, kind: FileKind, bytes: &[u8], view: &[u8]) -> Outcome {
    let outcome = migration.run(view, kind);
    if std::ptr::eq(bytes, view) { outcome } else { combine(bytes, &outcome, Vec::new()) }
}

/// One outcome from that of the file's `own` checks and the rewrites of its snippets.
fn combine(bytes: &[u8], own: &Outcome, rewrites: Vec<SnippetRewrite>) -> Outcome {
    let (lines, changes) = (LineIndex::new(bytes), own.changes());
    let mut edits = Edits::new();
    for (old, new) in changes.iter().filter(|(old, _)| old.start <= bytes.len()) {
        let new = &own.output.as_deref().unwrap_or_default()[new.clone()];
        edits.replace(Span::new(old.start, old.end.min(bytes.len())), new);
    }
    let offset_of = |finding: &Finding| {
        lines.span(finding.line - 1).map_or(bytes.len(), |line| line.start + finding.column - 1)
    };
    let mut findings: Vec<_> = own.findings.iter().map(|it| (offset_of(it), it.clone())).collect();
    let mut changes_program = own.changes_program;
    for rewrite in rewrites {
        let collides = |(span, _): &&(Span, Vec<u8>)| {
            let next = changes.get(changes.partition_point(|(old, _)| old.end <= span.start));
            next.is_some_and(|(old, _)| old.start < span.end)
        };
        if let Some((span, _)) = rewrite.edits.iter().find(collides) {
            let message = "a check of the file changes the same bytes";
            findings.push((span.start, Finding::unplaced(&embedded::NOT_WRITTEN, message)));
            continue;
        }
        rewrite.edits.iter().for_each(|(span, new)| edits.replace(*span, new));
        findings.extend(rewrite.findings);
        changes_program |= rewrite.changes_program;
    }

    let mut outcome = Outcome::of_edits(bytes, edits);
    outcome.output.take_if(|output| output == bytes);
    outcome.changes_program = changes_program;
    let traced = findings.into_iter().map(|(offset, finding)| {
        (offset, outcome.offset_in_output(offset.min(bytes.len())), finding)
    });
    outcome.findings = place_findings(traced, bytes, outcome.output.as_deref());
    outcome
}
