//! `opt -instcombine -gvn` becomes `opt -passes=instcombine,gvn`.

use super::pipeline::{self, PipelinePass};
use super::shared_words::agreed;
use super::summary::RunLineSummary;
use super::tables::{self, LegacyPass, PassLevel};
use super::{PASS_REMOVED, opt_commands, quoted};
use crate::document::{Document, FindingKind};
use crate::passes::release::{self, RELEASE, ReleaseChange, shown};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains};
use crate::testfile::{RunCommand, ShellWord, WordRole, remove_words};
use serde::Deserialize;
use std::borrow::Cow;
use toml::Value;

pub(super) const PASS: Pass = Pass::new(
    "legacy-passes",
    "Joins the pass flags of `opt` into one `-passes=` pipeline.",
    run,
)
.details(
    "A command changes only if the release refuses it, so `-codegenprepare` stays. Alias analyses \
     go to `-aa-pipeline=`, and `-analyze` becomes a printer. A command with a flag that may be a \
     pass of your own is reported and left as it is.",
)
.example("; RUN: opt -tbaa -sroa -licm -globaldce -S %s | FileCheck %s\n")
.options(&[
    RELEASE,
    PassOption::new(
        "passes",
        "{}",
        "Your own pass flags, each with its level: `module`, `cgscc`, `function`, `loop`, `loop-mssa` or `alias`. \
         Write `loop:new-name` if `-passes=` has another name for it.",
    )
    .checked(check_passes),
    PassOption::new("flags", "[]", "Your own flags that are not passes, and take no `=`."),
])
.findings(&[UNKNOWN_FLAG, NOT_CONVERTED, PASS_REMOVED, release::NO_COMMON_SPELLING]);

const UNKNOWN_FLAG: FindingKind = FindingKind::prediction(
    "flag-unknown",
    "A command of `opt` has a flag that may be a pass, so its passes stay flags.",
    "OperandList it under `passes` or `flags` in `[options.legacy-passes]`.",
)
.example("; RUN: opt -sroa -acme-fold -S %s\n");

const NOT_CONVERTED: FindingKind = FindingKind::prediction(
    "pipeline-needs-review",
    "A command of `opt` has no exact equal in the new pass manager.",
    "Write its `-passes=` by hand, and compare the checks with what it prints.",
)
.example("; RUN: opt -analyze -sroa %s\n");

/// The first release that refuses `-analyze`, pass flags and `-enable-new-pm=0`.
const NO_ANALYZE: u32 = 15;
const NO_PASS_FLAGS: u32 = 16;
const NO_OLD_MANAGER: u32 = 17;

fn own_pass(written: &str) -> Option<LegacyPass> {
    let (level, name) =
        written.split_once(':').map_or((written, None), |(level, name)| (level, Some(name)));
    let level = PassLevel::deserialize(Value::from(level)).ok()?;
    Some(LegacyPass { level: Some(level), name: name.map(str::to_owned), ..LegacyPass::default() })
}

fn check_passes(passes: &Value) -> Result<(), String> {
    let mut levels =
        passes.as_table().into_iter().flatten().filter_map(|(_, level)| level.as_str());
    match levels.find(|level| own_pass(level).is_none()) {
        Some(level) => {
            Err(format!("`{level}` is not module, cgscc, function, loop, loop-mssa or alias"))
        }
        None => Ok(()),
    }
}

/// A command's flags, sorted by what they are.
#[derive(Default)]
struct OptInvocation<'a> {
    /// In order, with `-O2` and the like.
    passes: Vec<(&'a ShellWord, Cow<'static, LegacyPass>)>,
    optimization_levels: usize,
    pipeline: Option<&'a ShellWord>,
    analyze: Option<&'a ShellWord>,
    /// `-enable-new-pm`, and whether it asks for the old manager.
    manager: Option<(&'a ShellWord, bool)>,
    unknown: Option<&'a ShellWord>,
}

fn run(document: &mut Document, options: &Options) {
    let release = release::of(options);
    let has_work =
        document.fact(RunLineSummary::of).may_have_pass_flags || !options.rows("passes").is_empty();
    if !has_work && release != NO_PASS_FLAGS {
        return;
    }
    let mut plans = Vec::new();
    for command in opt_commands(document) {
        let mut edits = Edits::new();
        let invocation = OptInvocation::read(command, options);
        let is_refused = invocation.is_refused_by(release);
        if let Some(word) = invocation.unknown.filter(|_| invocation.pipeline.is_none()) {
            if is_refused || (release >= NO_PASS_FLAGS && !invocation.uses_old_manager(release)) {
                let message = format!(
                    "`{}` may be a pass, which LLVM 16 does not take as a flag",
                    shown(&word.value)
                );
                document.report(&UNKNOWN_FLAG, word.span.start, message);
            }
        } else if is_refused {
            invocation.convert(document, command, release, &mut edits);
        } else if let Some((word, _)) = invocation.manager.filter(|_| release >= NO_OLD_MANAGER) {
            remove_words(document.text(), [word], &mut edits);
        }
        plans.push((command, edits));
    }
    let edits = agreed(document, plans, |command| {
        let message = "this command shares its pass flags with another, which runs other passes";
        document.report(&NOT_CONVERTED, command.end(), message);
    });
    if release == NO_PASS_FLAGS && document.edits_checks() {
        let is_indirect = |word: &ShellWord| matches!(word.value[..], [b'@' | b'$', ..]);
        let has_indirect_words =
            opt_commands(document).flat_map(RunCommand::arguments).any(is_indirect)
                || document.commands().any(|it| it.program().starts_with(b"$"))
                    && document.holds("=opt");
        for command in document.commands() {
            report_hidden_opt(document, command, has_indirect_words);
        }
    }
    // The passes that kept their flags longest came to the new pass manager only then.
    let release_change =
        if release > NO_OLD_MANAGER { ReleaseChange::rejected } else { ReleaseChange::portable };
    release_change(release).commit(document, edits);
}

/// `opt` may be the argument of a script, or stand in the quotes of `sh -c` or in `$(...)`.
/// If it takes words from a file or a variable, any other command may hold its flags.
fn report_hidden_opt(document: &Document, command: &RunCommand, has_indirect_words: bool) {
    if command.role(document.settings()).is_some() || command.is_filter() {
        return;
    }
    let parts = command.words.iter().flat_map(|word| {
        word.value.split(|byte| b" \t(`/=".contains(byte)).map(move |part| (word, part))
    });
    let is_pass = |part: &[u8]| {
        let flag = part.strip_prefix(b"--").or(part.strip_prefix(b"-"));
        flag.and_then(tables::legacy_pass).is_some_and(|pass| !pass.pins)
    };
    let mut after_opt = parts.skip_while(|(_, part)| !has_indirect_words && *part != b"opt");
    if let Some((word, _)) = after_opt.find(|(_, part)| is_pass(part)) {
        let message =
            "this reaches `opt` through another program, and LLVM 16 takes no pass as a flag";
        document.report(&NOT_CONVERTED, word.span.start, message);
    }
}

/// The first release that refuses the way in which this command of `opt` names its passes.
pub(super) fn first_release_to_refuse(command: &RunCommand) -> Option<u32> {
    let flags = || command.arguments().filter_map(ShellWord::flag);
    let passes = || flags().filter(|it| it.1.is_none()).filter_map(|it| tables::legacy_pass(it.0));
    let chooses_manager =
        command.has_flag(|name| name.ends_with(b"enable-new-pm") || name.ends_with(b"legacy-pm"));
    let are_refused = passes().next().is_some() && !chooses_manager && !passes().any(|it| it.pins);
    let of_flags = flags().filter_map(|flag| match flag.0 {
        b"analyze" => Some(NO_ANALYZE),
        b"enable-new-pm" => Some(NO_OLD_MANAGER),
        _ => None,
    });
    let gone = passes().filter_map(|pass| pass.gone);
    of_flags.chain(gone).chain(are_refused.then_some(NO_PASS_FLAGS)).min()
}

impl<'a> OptInvocation<'a> {
    fn read(command: &'a RunCommand, options: &Options) -> Self {
        let mut invocation = Self::default();
        for word in command.arguments().skip(1) {
            let Some((name, value)) = word.flag().filter(|(name, _)| !name.is_empty()) else {
                continue;
            };
            let is_named = |listed: &str| listed.trim_start_matches('-').as_bytes() == name;
            match (name, value) {
                (b"passes" | b"p", _) => invocation.pipeline = Some(word),
                (b"analyze", None) => invocation.analyze = Some(word),
                (b"enable-new-pm", _) => {
                    invocation.manager = Some((word, matches!(value, Some(b"0" | b"false"))))
                }
                (_, Some(_)) => {}
                ([b'O', b'0'..=b'3' | b's' | b'z'], _) => {
                    let pass = own_pass(&format!("module:default<{}>", shown(name)));
                    invocation.passes.extend(pass.map(|pass| (word, Cow::Owned(pass))));
                    invocation.optimization_levels += 1;
                }
                _ if options.list("flags").any(is_named) => {}
                _ => {
                    let own = options
                        .table("passes")
                        .find(|(flag, _)| is_named(flag))
                        .and_then(|(_, level)| own_pass(level));
                    match own.map(Cow::Owned).or(tables::legacy_pass(name).map(Cow::Borrowed)) {
                        Some(pass) => invocation.passes.push((word, pass)),
                        None if tables::is_option(name) || name[0].is_ascii_digit() => {}
                        None => drop(invocation.unknown.get_or_insert(word)),
                    }
                }
            }
        }
        invocation
    }

    fn uses_old_manager(&self, release: u32) -> bool {
        self.passes.iter().any(|(_, pass)| pass.pins)
            || (release < NO_OLD_MANAGER && self.manager.is_some_and(|(_, is_old)| is_old))
    }

    fn is_refused_by(&self, release: u32) -> bool {
        let has_flags = self.passes.len() > self.optimization_levels;
        let mixes_levels =
            self.optimization_levels > 0 && (self.passes.len() > 1 || self.pipeline.is_some());
        (self.analyze.is_some() && release >= NO_ANALYZE)
            || self.passes.iter().any(|(_, pass)| pass.gone.is_some_and(|gone| gone <= release))
            || mixes_levels
            || (has_flags && release >= NO_PASS_FLAGS && !self.uses_old_manager(release))
    }

    fn convert(&self, document: &Document, command: &RunCommand, release: u32, edits: &mut Edits) {
        let text = document.text();
        if !self.can_convert(document, release) {
            return;
        }
        let (mut entries, mut analyses) = (Vec::new(), Vec::new());
        for (word, pass) in &self.passes {
            let flag = shown(word.flag().map_or(&[][..], |(name, _)| name));
            let name =
                pass.printer.as_ref().filter(|_| self.analyze.is_some()).or(pass.name.as_ref());
            match (pass.level, name) {
                // An alias analysis of the whole module must be computed before anything can ask it.
                (Some(PassLevel::Alias), Some(name)) if name.starts_with("require<") => {
                    entries.push(PipelinePass { name: name.clone(), level: PassLevel::Module });
                    analyses.push(flag.into_owned());
                }
                (Some(PassLevel::Alias), _) => {
                    analyses.push(name.cloned().unwrap_or(flag.into_owned()))
                }
                (level, _) => entries.extend(level.map(|level| PipelinePass {
                    name: name.cloned().unwrap_or(flag.into_owned()),
                    level,
                })),
            }
        }
        let mut replaced: Vec<&ShellWord> = self.passes.iter().map(|(word, _)| *word).collect();
        if let Some(word) = self.pipeline {
            let name =
                shown(word.flag().and_then(|(_, value)| value).unwrap_or_default()).into_owned();
            entries.push(PipelinePass { name, level: PassLevel::Module });
            replaced.push(word);
        }
        let interleaved =
            self.manager.map_or(release::predates(document, 13), |(_, is_old)| is_old);
        let mut flags = Vec::from_iter(self.alias_pipeline(text, command, analyses));
        if !entries.is_empty() {
            flags.push(format!("-passes={}", quoted(&pipeline::write(&entries, interleaved))));
        }
        if self.analyze.is_some() {
            flags.extend(
                (!command.has_flag(|name| name == b"disable-output"))
                    .then(|| "-disable-output".to_owned()),
            );
            // Printers write to standard error.
            let last = command.words.iter().rfind(|word| !word.span.is_empty());
            let last = last.filter(|_| command.redirection(WordRole::Merge).is_none());
            if let Some(last) = last {
                edits.insert(last.span.end, " 2>&1");
            }
        }
        replaced.extend(self.analyze.into_iter().chain(self.manager.map(|(word, _)| word)));
        let first = replaced.first().filter(|_| !flags.is_empty()).map(|word| word.span);
        if let Some(span) = first {
            edits.replace(span, flags.join(" "));
        }
        replaced.retain(|word| Some(word.span) != first);
        remove_words(text, replaced, edits);
    }

    /// Reports why not, if not.
    fn can_convert(&self, document: &Document, release: u32) -> bool {
        let needs_review = |word: &ShellWord, message: &str| {
            document.report(&NOT_CONVERTED, word.span.start, message)
        };
        let still_pins =
            |pass: &LegacyPass| pass.pins && pass.gone.is_none_or(|gone| gone > release);
        if let Some((word, pass)) =
            self.passes.iter().find(|(_, pass)| pass.level.is_none() && !still_pins(pass))
        {
            let since = pass.gone.unwrap_or(release).min(release);
            let advice =
                pass.advice.as_ref().map(|advice| format!(": {advice}")).unwrap_or_default();
            let message =
                format!("since LLVM {since}, `opt` cannot run `{}`{advice}", shown(&word.value));
            document.report(&PASS_REMOVED, word.span.start, message);
        } else if let Some((word, _)) = self
            .passes
            .iter()
            .find(|(_, pass)| still_pins(pass) && (pass.level.is_none() || pass.gone.is_some()))
        {
            needs_review(
                word,
                &format!(
                    "in LLVM {release} this pass needs the old pass manager, and others here the new one"
                ),
            );
        } else if let Some((word, _)) = self.passes.iter().find(|(word, _)| word.span.is_empty()) {
            needs_review(word, "this flag is pieced together from substitutions");
        } else if let Some(word) = self.pipeline.filter(|word| {
            self.passes.len() > self.optimization_levels || !word.value.contains(&b'=')
        }) {
            needs_review(word, "`opt` does not take `-passes` together with pass flags");
        } else if let Some(word) = self.analyze.filter(|_| {
            self.passes
                .iter()
                .all(|(_, pass)| pass.printer.is_none() && pass.level != Some(PassLevel::Alias))
        }) {
            needs_review(
                word,
                "since LLVM 15 there is no `-analyze`, and none of these passes has a printer",
            );
        } else {
            let keeps_heading =
                self.passes.iter().any(|(word, _)| word.value.ends_with(b"-scalar-evolution"));
            if let Some(word) =
                self.analyze.filter(|_| !keeps_heading && document.holds("Printing analysis"))
            {
                needs_review(
                    word,
                    "the printer does not write the `Printing analysis` heading of `-analyze`",
                );
            }
            return true;
        }
        false
    }

    /// Pass flags used `basic-aa` and the analyses that they named, where `-passes=` uses all.
    fn alias_pipeline(
        &self,
        text: &[u8],
        command: &RunCommand,
        mut analyses: Vec<String>,
    ) -> Option<String> {
        const OTHERS_ANSWER: [&str; 5] = ["!tbaa", "!alias.scope", "amdgcn", "r600", "nvptx"];
        let has_basic = !command.has_flag(|name| name == b"disable-basic-aa");
        let differs = !has_basic
            || analyses.iter().any(|name| name != "basic-aa")
            || OTHERS_ANSWER.iter().any(|sign| contains(text, sign));
        if has_basic && !analyses.iter().any(|name| name == "basic-aa") {
            analyses.push("basic-aa".to_owned());
        }
        let is_settled =
            self.optimization_levels > 0 || command.has_flag(|name| name == b"aa-pipeline");
        (differs && !is_settled).then(|| format!("-aa-pipeline={}", analyses.join(",")))
    }
}
