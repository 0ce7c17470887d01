//! `--verify`: holds each rewritten module against LLVM's own reading of the original.

use bstr::ByteSlice;

use super::findings::{
    self, BEHAVIOUR_CHANGED, MODULE_REJECTED, NOT_VERIFIED, PROGRAM_CHANGED, STILL_REJECTED,
    TOOL_FAILED,
};
use super::llvm::{Llvm, LlvmRejection, OptPointerReading};
use super::program;
use crate::behaviour::Judge;
use crate::document::{Document, FileKind, FindingKind, Outcome, Settings, Severity};
use crate::engine::process::{ProcessFailure, ProcessLimits};
use crate::mend::shortened;
use crate::syntax::{Kind, Lexer, Mode, Span, line_around};

/// These findings only ask whether the module is still sound. They become notes once LLVM confirms it.
const SETTLED_BY_LLVM: &[&str] = &["phi-cast-dropped"];

pub(super) struct ModuleVerifier<'a> {
    pub llvm: &'a Llvm,
    /// The release that the originals were written for, if it is another.
    pub old_llvm: Option<&'a Llvm>,
    /// Whether the migration is to another release, which need not read the originals.
    pub upgrades: bool,
    pub limits: ProcessLimits<'a>,
}

/// What LLVM has against a rewrite.
pub(super) struct ModuleObjection {
    pub kind: &'static FindingKind,
    /// In the original.
    pub offset: usize,
    pub message: String,
}

impl ModuleObjection {
    /// Whether the rewrite is known to be wrong.
    pub fn is_fatal(&self) -> bool {
        [MODULE_REJECTED, PROGRAM_CHANGED, BEHAVIOUR_CHANGED].contains(self.kind)
    }
}

/// A module before and after.
struct ModuleRewrite<'a> {
    outcome: &'a Outcome,
    old: &'a Document<'a>,
    new: &'a Document<'a>,
    old_span: Span,
    new_span: Span,
}

impl ModuleVerifier<'_> {
    /// Judges the modules that `outcome` rewrote, and records the verdict unless it is fatal. With
    /// `parses_all`, the other modules have to parse too.
    pub fn judge(
        &self,
        original: &[u8],
        kind: FileKind,
        settings: &Settings,
        parses_all: bool,
        outcome: &mut Outcome,
    ) -> Result<(), ModuleObjection> {
        let Some(output) = outcome.output.as_deref().or(parses_all.then_some(original)) else {
            return Ok(());
        };
        let old = Document::new(original, kind, settings);
        let new = Document::new(output, kind, settings);
        let (mut confirmed, mut objections) = (Vec::new(), Vec::new());
        for (old_module, new_module) in old.regions().modules.iter().zip(&new.regions().modules) {
            let (old_span, new_span) = (old_module.span, new_module.span);
            let rewrite = ModuleRewrite { outcome, old: &old, new: &new, old_span, new_span };
            let verdict = match original[old_span] == output[new_span] {
                true if !parses_all || old.expects_error() => continue,
                true => self.judge_unedited(&rewrite),
                false => self.judge_module(&rewrite),
            };
            let line_of = |offset| findings::line_of(original, offset);
            match verdict {
                Ok(None) => confirmed.push(line_of(old_span.start)..=line_of(old_span.end)),
                Ok(Some(objection)) if objection.is_fatal() => return Err(objection),
                Ok(Some(objection)) => objections.push(objection),
                Err(failure) => objections.push(ModuleObjection {
                    kind: &TOOL_FAILED,
                    offset: old_span.start,
                    message: format!("`opt` {failure}"),
                }),
            }
        }
        for finding in &mut outcome.findings {
            if SETTLED_BY_LLVM.contains(&finding.code.as_str())
                && confirmed.iter().any(|lines| lines.contains(&finding.line))
            {
                finding.severity = Severity::Note;
            }
        }
        for objection in objections {
            findings::add(outcome, original, objection.kind, objection.offset, objection.message);
        }
        Ok(())
    }

    fn judge_unedited(
        &self,
        rewrite: &ModuleRewrite,
    ) -> Result<Option<ModuleObjection>, ProcessFailure> {
        let module = &rewrite.new.text()[rewrite.new_span];
        let was_valid = || self.old_llvm.map_or(Ok(true), |_| self.accepted(module));
        match self.llvm.print(module, OptPointerReading::AsWritten, self.limits) {
            Ok(Ok(_)) => Ok(None),
            Ok(Err(_)) | Err(ProcessFailure::Crashed(_)) if !was_valid()? => Ok(None),
            Ok(Err(rejection)) => Ok(Some(self.objection(&STILL_REJECTED, rewrite, &rejection))),
            Err(failure) => Err(failure),
        }
    }

    fn judge_module(
        &self,
        rewrite: &ModuleRewrite,
    ) -> Result<Option<ModuleObjection>, ProcessFailure> {
        let old = &rewrite.old.text()[rewrite.old_span];
        let new = &rewrite.new.text()[rewrite.new_span];
        let is_typed = Lexer::new(rewrite.new.text(), rewrite.new_span, Mode::Ir)
            .any(|token| token.kind == Kind::Star);
        let pointers =
            if is_typed { OptPointerReading::AsWritten } else { OptPointerReading::Opaque };
        let actual = match self.llvm.print(new, pointers, self.limits) {
            Ok(Ok(actual)) => actual,
            Ok(Err(rejection)) => return self.blame(rewrite, &rejection).map(Some),
            Err(ProcessFailure::Crashed(_)) if !self.accepted(old)? => {
                return Ok(Some(rewrite.not_verified("it crashes")));
            }
            Err(failure) => return Err(failure),
        };
        let Outcome { changes_program, keeps_behaviour, .. } = *rewrite.outcome;
        if changes_program && !keeps_behaviour {
            return Ok(None);
        }
        match self.llvm.print(old, pointers, self.limits) {
            Ok(Ok(expected)) if changes_program => {
                Ok(rewrite.judge_behaviour(&expected, &actual, self.limits))
            }
            Ok(Ok(expected)) if self.upgrades => {
                let [expected, actual] = [expected, actual].map(without_string_attributes);
                Ok(rewrite.compare(&expected, &actual))
            }
            Ok(Ok(expected)) => Ok(rewrite.compare(&expected, &actual)),
            // There is nothing to compare with, so it is enough that the result is valid.
            Ok(Err(_)) | Err(ProcessFailure::Crashed(_)) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Whether the original was a valid module for the LLVM that it was written for.
    fn accepted(&self, old: &[u8]) -> Result<bool, ProcessFailure> {
        let llvm = self.old_llvm.unwrap_or(self.llvm);
        match llvm.print(old, OptPointerReading::AsWritten, self.limits) {
            Ok(printed) => Ok(printed.is_ok()),
            Err(ProcessFailure::Crashed(_)) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    fn blame(
        &self,
        rewrite: &ModuleRewrite,
        rejection: &LlvmRejection,
    ) -> Result<ModuleObjection, ProcessFailure> {
        let kind = if self.accepted(&rewrite.old.text()[rewrite.old_span])? {
            &MODULE_REJECTED
        } else if self.upgrades && self.old_llvm.is_none() && !rewrite.old.expects_error() {
            &STILL_REJECTED
        } else {
            return Ok(rewrite.not_verified(&rejection.message));
        };
        Ok(self.objection(kind, rewrite, rejection))
    }

    fn objection(
        &self,
        kind: &'static FindingKind,
        rewrite: &ModuleRewrite,
        rejection: &LlvmRejection,
    ) -> ModuleObjection {
        ModuleObjection {
            kind,
            offset: rewrite.outcome.offset_in_original(rewrite.place_of(rejection)),
            message: format!("LLVM {} says: {}", self.llvm.release, rejection.message),
        }
    }
}

impl ModuleRewrite<'_> {
    fn not_verified(&self, reason: &str) -> ModuleObjection {
        let message = format!("LLVM accepts this module neither before nor after: {reason}");
        ModuleObjection { kind: &NOT_VERIFIED, offset: self.old_span.start, message }
    }

    /// Where in the new text LLVM's complaint belongs.
    fn place_of(&self, rejection: &LlvmRejection) -> usize {
        let text = self.new.text();
        if let Some(line) = rejection.line {
            return findings::start_of_line(text, self.new_span, line);
        }
        // The verifier quotes what is wrong, with alignments and attachments of its own at the end.
        let module = &text[self.new_span];
        let quoted = rejection.details.lines().find_map(|quote| {
            let quote = quote.trim().split(", align").next()?.split(", !").next()?;
            let name = quote.find('@').map(|at| &quote[at..]);
            [Some(quote), name].into_iter().flatten().filter(|part| part.len() > 1).find_map(
                |part| {
                    module.find_iter(part).find(|&at| {
                        let line = line_around(module, at);
                        !module[line.start..at].contains(&b';')
                    })
                },
            )
        });
        self.new_span.start + quoted.unwrap_or(0)
    }

    /// Where the function called `name` starts in the original, or else the module.
    fn place_of_function(&self, name: Option<&[u8]>) -> usize {
        let sections = self.old.sections();
        let function = name.and_then(|name| sections.named(name));
        function.map_or(self.old_span.start, |id| sections.functions[id].span.start)
    }

    fn judge_behaviour(
        &self,
        expected: &[u8],
        actual: &[u8],
        limits: ProcessLimits,
    ) -> Option<ModuleObjection> {
        let verdicts = Judge::new(limits.stop).outputs(&[[expected, actual]], None)?;
        let function = verdicts.functions.values().find(|it| it.counterexample.is_some())?;
        Some(ModuleObjection {
            kind: &BEHAVIOUR_CHANGED,
            offset: self.place_of_function(Some(function.name.as_bytes())),
            message: function.in_one_line(),
        })
    }

    fn compare(&self, expected: &[u8], actual: &[u8]) -> Option<ModuleObjection> {
        let mismatch = program::first_mismatch(expected, actual)?;
        let show = |line: Option<Vec<u8>>| match line {
            Some(line) => format!("`{}`", shortened(&line)),
            None => "nothing".to_owned(),
        };
        Some(ModuleObjection {
            kind: &PROGRAM_CHANGED,
            offset: self.place_of_function(mismatch.function.as_deref()),
            message: format!(
                "where LLVM reads {} in the original, it reads {} in the rewrite",
                show(mismatch.old),
                show(mismatch.new)
            ),
        })
    }
}

/// A release passes on the string attributes that it no longer knows, such as
/// `"no-frame-pointer-elim"`, where we write what they have become. They are printed last.
fn without_string_attributes(module: Vec<u8>) -> Vec<u8> {
    let lines = module.lines().map(|line| match line.starts_with(b"attributes #") {
        true => line[..line.find_byteset("\"}").unwrap_or(line.len())]
            .replace("null_pointer_is_valid", ""),
        false => line.to_vec(),
    });
    bstr::join("\n", lines)
}
