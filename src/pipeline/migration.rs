//! A recipe with all its settings and options fixed.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use super::comments::{Comments, UNKNOWN_COMMENT};
use super::refusals::{self, PASS_PANICKED, UNSTABLE_REWRITE, refuse};
use super::stage::{ConfiguredPass, MigrationStage};
use super::variants::SettingsVariants;
use super::{FileKind, Outcome, PassOptions, Recipe, Settings};
use super::{ignore_case, releases, run_line_scripts};
use crate::document::{Document, Scope};
use crate::passes::{InputPointers, TYPED_POINTERS, tests_the_reader};

/// A recipe with `repeat` that still edits after so many rounds is taken to go round in circles.
const MOST_ROUNDS: usize = 32;

const FIRST_WITHOUT_TYPED_POINTERS: u32 = 17;

/// Stands for everything but a file's content that decides a migration's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// The fingerprint as a key.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// A different fingerprint for each `way` of reading the same kind of file.
    pub fn varied(mut self, way: u8) -> Self {
        self.0[1] ^= way;
        self
    }
}

/// Migrates files. It is immutable, so threads can share it.
#[derive(Clone, Debug)]
pub struct Migration {
    stages: Vec<MigrationStage>,
    settings: Settings,
    release: Option<u32>,
    fingerprint: [u8; 32],
}

/// A pass or a rule that made an edit.
struct EditingPass<'a> {
    name: &'a str,
    respells: bool,
    keeps_behaviour: bool,
    /// How many passes a second run must repeat on its account. Those after the last edit have seen
    /// the final text already, and left it as it is.
    passes_to_repeat: usize,
}

impl Migration {
    /// `options` win over those that the recipe sets.
    pub fn new(recipe: &Recipe, settings: Settings, options: &PassOptions) -> Self {
        // JSON sets each field apart from the next, whatever it holds.
        let mut identity =
            vec![serde_json::json!([env!("IRMIGRATE_BUILD"), settings, recipe.release])];
        let stages = recipe
            .stages
            .iter()
            .map(|it| MigrationStage::new(it, options, &mut identity))
            .collect();
        let fingerprint =
            blake3::hash(serde_json::Value::from(identity).to_string().as_bytes()).into();
        Self { stages, settings, release: recipe.release, fingerprint }
    }

    /// The settings that it was made with.
    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The release of LLVM that it upgrades to, if it is an upgrade.
    pub(crate) fn release(&self) -> Option<u32> {
        self.release
    }

    /// The first release that needs its edits. Without one of its own, that is the first without typed pointers.
    fn target(&self) -> Option<u32> {
        let converts_pointers = self.stages.iter().any(|stage| stage.condition.is_some());
        self.release.or(converts_pointers.then_some(FIRST_WITHOUT_TYPED_POINTERS))
    }

    /// Equal fingerprints and equal bytes give equal outcomes.
    pub(crate) fn fingerprint(&self, kind: FileKind) -> Fingerprint {
        // The rest is a hash already, so one byte of it tells the few kinds apart.
        let mut bytes = self.fingerprint;
        bytes[0] ^= kind as u8;
        Fingerprint(bytes)
    }

    /// Migrates one file. Whatever is wrong with it, a pass's panic too, becomes a finding.
    pub fn run(&self, bytes: &[u8], kind: FileKind) -> Outcome {
        let comments = Comments::read(bytes);
        if comments.skip {
            return Outcome::default();
        }
        let mut outcome = refusals::unreadable(bytes, kind).unwrap_or_else(|| {
            let running = Cell::new("");
            let migrate = |text: &[u8], settings: &Settings| {
                let names_releases = Cell::new(false);
                let outcome =
                    self.run_twice((text, kind), settings, &comments, &running, &names_releases);
                (outcome, names_releases.get())
            };
            let attempt = AssertUnwindSafe(|| {
                releases::upgrade((bytes, kind), &self.settings, self.target(), migrate)
            });
            panic::catch_unwind(attempt).unwrap_or_else(|payload| {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let reason =
                    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
                refuse(b"", &PASS_PANICKED, 0, format!("`{}` panicked: {reason}", running.get()))
            })
        });
        comments.accept(&mut outcome.findings);
        outcome
    }

    /// Gives a test's checks the spellings that the target prints, whatever the settings hold back.
    /// Passes that change programs do not run, and the result is not meant to be written.
    /// Also says whether a pass has written `ptr` for a typed pointer.
    pub(super) fn run_spelling_passes(&self, bytes: &[u8], kind: FileKind) -> (Outcome, bool) {
        let settings = Settings {
            scope: Scope::All,
            frozen_prefixes: Vec::new(),
            keep_working_on: None,
            ..self.settings.clone()
        };
        let variants = SettingsVariants::new(&settings);
        let mut document = Document::new(bytes, kind, &settings);
        let editors = self.run_stages(
            &mut document,
            &variants,
            |_, pass| pass.changes_spellings(),
            &Cell::new(""),
        );
        (document.finish(), editors.iter().any(|pass| pass.name == TYPED_POINTERS))
    }

    /// The second run, over the first one's output, holds the promise that it changes nothing.
    fn run_twice(
        &self,
        (bytes, kind): (&[u8], FileKind),
        settings: &Settings,
        comments: &Comments,
        running: &Cell<&'static str>,
        names_releases: &Cell<bool>,
    ) -> Outcome {
        running.set("the reader");
        let variants = SettingsVariants::new(settings);
        let mut first = Document::new(bytes, kind, settings);
        if !first.is_test() {
            return Outcome::default();
        }
        if let Some(refusal) = refusals::unresolved_conflict(bytes) {
            return refusal;
        }
        if let Some(offset) = comments.unknown {
            return refuse(
                bytes,
                &UNKNOWN_COMMENT,
                offset,
                "expected `skip`, `accept CODE` or `accept-file CODE`",
            );
        }
        if let Some(copy) = ignore_case::in_llvm_case(&first) {
            let outcome =
                self.run_twice((&copy, kind), settings, comments, running, names_releases);
            return ignore_case::in_original_case(bytes, outcome);
        }
        if self.stages.iter().any(|stage| stage.condition.is_none() && stage.has_optional_passes())
        {
            variants.infer_age(&mut first);
        }
        let editors = self.run_stages(&mut first, &variants, |_, _| true, running);
        running.set("the guards of checks");
        let revision = first.revision();
        first.guard_checks();
        if settings.required_only && variants.has_spared_input() {
            first.guard_checks_as_read(|text| self.as_read(text, kind, settings));
        }
        let has_effect = first.revision() > 0 || first.finding_count() > 0;
        names_releases.set(has_effect && releases::may_name_releases(&first));
        let last = editors.last().filter(|_| first.revision() == revision);
        let repeated = last.map_or(usize::MAX, |editor| editor.passes_to_repeat);
        run_line_scripts::report(self, bytes, &first);
        let relapse = first.successor().filter(Document::is_test).and_then(|mut second| {
            let editor = self
                .run_stages(&mut second, &variants, |index, _| index < repeated, running)
                .first()?
                .name;
            Some((editor, second.finish().changes().first()?.0.start))
        });
        let mut outcome = first.finish();
        outcome.changes_program = editors.iter().any(|pass| !pass.respells);
        outcome.keeps_behaviour = editors.iter().all(|pass| pass.respells || pass.keeps_behaviour);
        match relapse {
            Some((editor, offset)) => {
                let message = format!("`{editor}` would change the result again");
                refuse(bytes, &UNSTABLE_REWRITE, outcome.offset_in_original(offset), message)
            }
            None => outcome,
        }
    }

    /// Respells what `--required-only` has left in a module, as LLVM does while it reads that.
    fn as_read(&self, bytes: &[u8], kind: FileKind, settings: &Settings) -> Outcome {
        let settings = Settings { scope: Scope::Ir, ..settings.clone() };
        let variants = SettingsVariants::imitating_reader(&settings);
        let mut document = Document::new(bytes, kind, &settings);
        let is_wanted = |_, pass: &ConfiguredPass| pass.is_optional && pass.changes_spellings();
        self.run_stages(&mut document, &variants, is_wanted, &Cell::new(""));
        document.finish()
    }

    /// Runs the passes under other settings, without the guards.
    pub(super) fn run_once(&self, bytes: &[u8], kind: FileKind, settings: &Settings) -> Outcome {
        let variants = SettingsVariants::new(settings);
        let mut document = Document::new(bytes, kind, settings);
        self.run_stages(&mut document, &variants, |_, _| true, &Cell::new(""));
        document.finish()
    }

    /// Runs the passes that `is_wanted` accepts, by their index among all. Returns those that made an edit.
    fn run_stages<'a>(
        &self,
        document: &mut Document<'a>,
        variants: &'a SettingsVariants,
        is_wanted: impl Fn(usize, &ConfiguredPass) -> bool,
        running: &Cell<&'static str>,
    ) -> Vec<EditingPass<'_>> {
        let mut editors = Vec::new();
        let (mut is_about_reader, mut end) = (None, 0);
        for stage in &self.stages {
            let start = end;
            end += stage.passes.len();
            let wanted =
                || (start..).zip(&stage.passes).filter(|&(index, pass)| is_wanted(index, pass));
            if wanted().next().is_none() {
                continue;
            } else if let Some((condition, options)) = &stage.condition {
                running.set(condition.name);
                if !(condition.holds)(document, options) {
                    continue;
                }
            }
            let required_only = document.settings().required_only;
            let pointers = match &stage.condition {
                Some((_, options)) if required_only && stage.has_optional_passes() => {
                    InputPointers::required(document, self.release, options)
                }
                _ => InputPointers::Rewritten,
            };
            let keeps_input = match stage.condition {
                _ if !stage.has_optional_passes() => false,
                // Typed pointers go from a test of the reader too, since it is not about them.
                Some(_) => pointers == InputPointers::ReadAsOpaque,
                None => {
                    required_only
                        || *is_about_reader.get_or_insert_with(|| tests_the_reader(document))
                }
            };
            for round in 1.. {
                let earlier = editors.len();
                for (index, pass) in wanted().filter(|(_, it)| pointers.needs(it.pass.name)) {
                    if document.is_refused() {
                        return editors;
                    }
                    running.set(pass.pass.name);
                    let mut name = None;
                    match keeps_input && pass.is_optional {
                        true => variants.on_checks(document, |document| name = pass.run(document)),
                        false => name = pass.run(document),
                    }
                    let passes_to_repeat =
                        if stage.condition.is_some() || stage.repeat { end } else { index + 1 };
                    editors.extend(name.map(|name| EditingPass {
                        name,
                        respells: pass.pass.respells,
                        keeps_behaviour: pass.pass.keeps_behaviour,
                        passes_to_repeat,
                    }));
                }
                let editor = editors.get(earlier).map(|editor| editor.name);
                let Some(editor) = editor.filter(|_| stage.repeat) else { break };
                if round == MOST_ROUNDS {
                    document.refuse(
                        &UNSTABLE_REWRITE,
                        0,
                        format!("`{editor}` still edits after {MOST_ROUNDS} rounds"),
                    );
                    return editors;
                }
            }
        }
        // A second run may no longer take it for a test of the reader, and then edits more.
        if let Some(last) = editors.last_mut().filter(|_| is_about_reader == Some(true)) {
            last.passes_to_repeat = usize::MAX;
        }
        let (revision, name) = (document.revision(), releases::JOINING.name);
        running.set(name);
        releases::accept_both(document, self);
        if document.revision() != revision {
            editors.push(EditingPass {
                name,
                respells: true,
                keeps_behaviour: true,
                passes_to_repeat: usize::MAX,
            });
        }
        editors
    }
}
