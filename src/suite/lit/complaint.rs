//! Works out why a test has failed, from the messages that its commands printed.

use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::mend::{ObservedFileCheck, shortened};
use crate::syntax::number;

const CRASHES: [&str; 5] =
    ["Assertion", "UNREACHABLE", "Segmentation fault", "PLEASE submit a bug report", "Stack dump"];
/// Texts that mark a line of a program's output as an error other than a crash.
const ERRORS: [&str; 4] = ["rror: ", "ERROR", "not found", "Unknown command line"];
/// LLVM says these after the verifier has given its reasons.
const VERIFIER_VERDICTS: [&str; 5] = [
    "module is broken",
    "Broken module found",
    "Broken function found",
    "input module cannot be verified",
    "assembly parsed, but does not verify",
];
const DROPPED_DEBUG_INFO: &str = "ignoring invalid debug info";
const MOST_LINES_QUOTED: usize = 3;

/// A command of a RUN line.
#[derive(Deserialize)]
pub(super) struct TracedCommand {
    words: Vec<String>,
    run_line: Option<usize>,
    /// Under an external shell, this may be what any command of its pipeline said.
    said: String,
    /// An external shell does not report which command has failed.
    has_failed: bool,
    is_checker: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::suite) struct Complaint {
    /// The line of the test that it names, from 1.
    pub line: Option<usize>,
    pub message: String,
    /// The line of output that came closest to the check.
    pub nearest: Option<String>,
    /// Whether a program has failed, and not only a check.
    pub is_of_a_tool: bool,
    /// What a program objects to, without the places and names that differ from test to test.
    pub error: Option<String>,
}

impl Complaint {
    pub(super) fn of_tool(message: impl Into<String>) -> Self {
        let message = message.into();
        Self { error: Some(message.clone()), message, is_of_a_tool: true, ..Self::default() }
    }

    /// The complaint about the last RUN line that has run.
    pub(super) fn read(
        commands: &[TracedCommand],
        calls: &[ObservedFileCheck],
        test: &Path,
    ) -> Self {
        let run_line = commands.last().and_then(|command| command.run_line);
        let earlier = commands.iter().filter(|it| it.is_checker && it.run_line != run_line).count();
        let commands = Vec::from_iter(commands.iter().filter(|it| it.run_line == run_line));
        let all_said = Vec::from_iter(commands.iter().flat_map(|it| it.said.as_bytes().lines()));
        let of_check = Self::of_check(&all_said, test);
        let is_silent = all_said.iter().all(|line| line.trim_ascii().is_empty());
        let tool = (commands.iter().find(|it| it.has_failed && !it.is_checker))
            .or_else(|| commands.iter().find(|it| is_silent && is_negated(&it.words)));
        let Some(tool) = tool else {
            return match of_check {
                Some(complaint) => complaint.with_dropped_debug_info(&all_said),
                None => Self::quoting("", &reasons(&all_said), run_line, test),
            };
        };

        // What a program says after `2>&1` has gone to FileCheck.
        let swallowed =
            calls.get(earlier).and_then(|call| call.input.as_deref()).unwrap_or_default();
        let said = if tool.said.trim().is_empty() && has_alarm(swallowed) {
            swallowed
        } else {
            tool.said.as_bytes()
        };
        let program =
            without_wrappers(&tool.words).first().map_or(&b""[..], |it| stem(it.as_bytes()));
        let program = program.as_bstr();
        if is_negated(&tool.words)
            && !CRASHES.iter().chain(&["not found"]).any(|it| said.contains_str(it))
        {
            let message = match tool.words.iter().any(|word| word == "--crash") {
                true => format!("`{program}` does not crash, as the test expects it to"),
                false => format!("`{program}` succeeds, but the test expects it to fail"),
            };
            return Self { line: run_line, ..Self::of_tool(message) };
        }
        let reasons = reasons(&Vec::from_iter(said.lines()));
        match of_check {
            Some(complaint) if reasons.is_empty() => Self { is_of_a_tool: true, ..complaint },
            _ => Self::quoting(&format!("`{program}` failed"), &reasons, run_line, test),
        }
    }

    fn quoting(who: &str, reasons: &[&[u8]], run_line: Option<usize>, test: &Path) -> Self {
        let said_by = |quote: String| match (who, &*quote) {
            ("", "") => "lit gives no reason".to_owned(),
            ("", _) | (_, "") => format!("{who}{quote}"),
            _ => format!("{who}: {quote}"),
        };
        let quote = Vec::from_iter(reasons.iter().map(|line| shortened(line))).join("; ");
        // A heading such as "diagnostics seen but not expected:" says little without its first entry.
        let telling =
            1 + usize::from(reasons.first().is_some_and(|it| it.trim_ascii_end().ends_with(b":")));
        let error =
            Vec::from_iter(reasons.iter().take(telling).map(|it| generalised(it))).join(" ");
        let place =
            reasons.iter().find_map(|line| located_error(line).filter(|it| is_file(it.0, test)));
        Self {
            line: place.map(|(_, line, _)| line).or(run_line),
            error: Some(said_by(error)),
            ..Self::of_tool(said_by(quote))
        }
    }

    /// The first check that FileCheck complains of. Errors that the test expects may come before it.
    fn of_check(lines: &[&[u8]], test: &Path) -> Option<Self> {
        let mut errors =
            (0..lines.len()).filter_map(|index| Some((index, located_error(lines[index])?)));
        let (index, (file, line, message)) = errors.find(|(_, (_, _, message))| {
            message.starts_with(b"undefined variable")
                || message.split_once_str(": ").is_some_and(|(head, _)| !head.contains(&b' '))
        })?;
        let notes = || {
            let rest = lines[index + 1..].windows(2);
            let own = rest.take_while(|pair| located_error(pair[0]).is_none());
            own.filter(|pair| pair[0].contains_str(": note: "))
        };
        let nearest = ["possible intended match", "match was here", "found here", "scanning from"]
            .iter()
            .find_map(|kind| notes().find(|pair| pair[0].contains_str(kind)));
        Some(Self {
            line: is_file(file, test).then_some(line),
            message: shortened(message),
            nearest: nearest.map(|pair| shortened(pair[1])),
            ..Self::default()
        })
    }

    /// LLVM drops debug info that its verifier refuses, goes on, and leaves the checks to fail.
    fn with_dropped_debug_info(self, said: &[&[u8]]) -> Self {
        if !said.iter().any(|line| line.contains_str(DROPPED_DEBUG_INFO)) {
            return self;
        }
        let reason = said.iter().find(|line| !line.trim_ascii().is_empty());
        let error = format!(
            "LLVM is {DROPPED_DEBUG_INFO}: {}",
            reason.map(|it| generalised(it)).unwrap_or_default()
        );
        Self { message: format!("{error}; then {}", self.message), error: Some(error), ..self }
    }

    pub fn describe(&self) -> String {
        match &self.nearest {
            Some(nearest) => format!("{}; the nearest output is `{nearest}`", self.message),
            None => self.message.clone(),
        }
    }
}

fn has_alarm(text: &[u8]) -> bool {
    ERRORS.iter().chain(&CRASHES[..3]).any(|alarm| text.contains_str(alarm))
}

/// Picks the few lines of a program's output that say what is wrong.
fn reasons<'a>(said: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut said = said.to_vec();
    said.retain(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"FileCheck"));
    let is_verdict = |line: &[u8]| VERIFIER_VERDICTS.iter().any(|it| line.contains_str(it));
    let mut reasons = Vec::new();
    if let Some(verdict) = said.iter().position(|line| is_verdict(line)) {
        // `llvm-as` gives the verdict first, and the others last.
        let own = if verdict == 0 { &said[1..] } else { &said[..verdict] };
        reasons.extend(own.iter().take(MOST_LINES_QUOTED - 1).chain([&said[verdict]]));
        return reasons;
    }
    for (index, line) in said.iter().enumerate().filter(|(_, line)| has_alarm(line)) {
        // Clang's `-verify` lists the diagnostics below a heading.
        let entry = said.get(index + 1).filter(|_| line.trim_ascii_end().ends_with(b":"));
        reasons.extend([line].into_iter().chain(entry));
    }
    if reasons.is_empty() {
        reasons = said;
    }
    reasons.truncate(MOST_LINES_QUOTED);
    reasons
}

/// A message without its place, and with `_` for each name of a value, so that like errors are equal.
fn generalised(line: &[u8]) -> String {
    let after = |line: &'_ [u8], mark: &str| line.find(mark).map_or(0, |at| at + mark.len());
    let line = &line[after(line, "error: ").max(after(line, "ERROR: "))..];
    let entry = line.trim_ascii_start().starts_with(b"File ")
        || line.trim_ascii_start().starts_with(b"Line ");
    let line = shortened(&line[if entry { after(line, ": ") } else { 0 }..]);
    let words = line.split_whitespace().map(|word| match word.find(['%', '@']) {
        _ if word.trim_start_matches(['\'', '"', '`']).starts_with('/') => "PATH".to_owned(),
        Some(at) if !word[at..].starts_with("@llvm.") => {
            let is_of_name = |it: char| it.is_alphanumeric() || "._$-".contains(it);
            format!("{}_{}", &word[..=at], word[at + 1..].trim_start_matches(is_of_name))
        }
        _ => word.to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`.
fn located_error(line: &[u8]) -> Option<(&[u8], usize, &[u8])> {
    let (place, message) = line.split_once_str(": error: ")?;
    let (file, line) = place.rsplit_once_str(":")?.0.rsplit_once_str(":")?;
    Some((file, number(line)?, message))
}

/// lit may reach a test by another way than ours, so only the last part is compared.
pub(super) fn is_file(path: &[u8], test: &Path) -> bool {
    path.to_path().is_ok_and(|path| path.file_name() == test.file_name())
}

fn stem(program: &[u8]) -> &[u8] {
    let name = program.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(program);
    name.strip_suffix(b".exe").unwrap_or(name)
}

pub(super) fn is_negated(words: &[impl AsRef<[u8]>]) -> bool {
    let wrappers = &words[..words.len() - without_wrappers(words).len()];
    wrappers.iter().filter(|it| matches!(stem(it.as_ref()), b"not" | b"!")).count() % 2 == 1
}

/// The program and its arguments, past `not` and `env`.
pub(super) fn without_wrappers<W: AsRef<[u8]>>(words: &[W]) -> &[W] {
    let wraps = |word: &&W| {
        word.as_ref().contains(&b'=')
            || matches!(stem(word.as_ref()), b"not" | b"!" | b"env" | b"--crash")
    };
    &words[words.iter().take_while(wraps).count()..]
}
