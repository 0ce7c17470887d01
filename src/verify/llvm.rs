//! The user's LLVM, which reads a module and prints it or rejects it.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use crate::engine::process::{self, ProcessFailure, ProcessLimits};
use crate::syntax::number;

/// One release's `opt`.
pub(crate) struct Llvm {
    opt: PathBuf,
    pub release: usize,
}

/// How `opt` is to take a module's pointers, in the releases that know both kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OptPointerReading {
    AsWritten,
    Opaque,
}

/// Why LLVM does not accept a module.
pub(super) struct LlvmRejection {
    /// From 1. The verifier names no line.
    pub line: Option<usize>,
    pub message: String,
    /// What the verifier printed after its message: instructions, functions or metadata.
    pub details: String,
}

impl Llvm {
    /// Finds `opt` in `folder`, or else on the `PATH`.
    pub fn find(folder: Option<&Path>, limits: ProcessLimits) -> Result<Self, String> {
        let opt = folder.unwrap_or(Path::new("")).join("opt");
        let printed = process::capture(Command::new(&opt).arg("--version"), b"", limits)
            .map_err(|failure| format!("`{}` {failure}", opt.display()))?;
        let release = printed
            .stdout
            .split_once_str("LLVM version ")
            .and_then(|(_, version)| number(version.split(|byte| !byte.is_ascii_digit()).next()?));
        let unknown = || format!("`{} --version` names no version of LLVM", opt.display());
        Ok(Self { release: release.ok_or_else(unknown)?, opt })
    }

    /// Parses and verifies a module, and returns it as this release writes it.
    pub(super) fn print(
        &self,
        module: &[u8],
        pointers: OptPointerReading,
        limits: ProcessLimits,
    ) -> Result<Result<Vec<u8>, LlvmRejection>, ProcessFailure> {
        let run = |module: &[u8]| {
            let mut command = Command::new(&self.opt);
            if pointers == OptPointerReading::Opaque && (14..17).contains(&self.release) {
                command.arg("-opaque-pointers");
            }
            command.args(["-S", "-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
            process::capture(&mut command, module, limits)
        };
        let mut printed = run(module)?;
        // A fork's own target says nothing about whether the IR is sound.
        let unknown_target = ["unrecognized architecture", "failed to infer data layout"];
        if unknown_target.iter().any(|sign| printed.stderr.contains_str(sign)) {
            printed = run(&module.replace("target triple", "source_filename"))?;
        }
        // Invalid debug info is stripped with a warning, and the status is 0 all the same.
        let stripped = printed.stderr.contains_str("ignoring invalid debug info");
        // A broken module with debug info ends in an abort.
        let broken = printed.stderr.contains_str("Broken module found");
        match printed.status.code() {
            Some(0) if !stripped => Ok(Ok(printed.stdout)),
            code if broken || matches!(code, Some(0 | 1)) => {
                Ok(Err(LlvmRejection::read(&printed.stderr.to_str_lossy())))
            }
            _ => Err(ProcessFailure::Crashed(printed.status)),
        }
    }
}

impl LlvmRejection {
    fn read(stderr: &str) -> Self {
        let located = stderr.lines().find_map(|line| {
            let (place, message) = line.split_once("<stdin>:")?.1.split_once(": error: ")?;
            Some((place.split(':').next()?.parse().ok()?, message))
        });
        let (first, details) = stderr.trim().split_once('\n').unwrap_or((stderr.trim(), ""));
        Self {
            line: located.map(|(line, _)| line),
            message: located.map_or(first, |(_, message)| message).to_owned(),
            details: details.to_owned(),
        }
    }
}
