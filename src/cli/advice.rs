//! What to do next, in the words of the command line that was just used.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::report::{Command, FileReport, Report};

/// The flags that tell `accept` and `review` how to run tests.
const TOOL_FLAGS: [&str; 3] = ["--lit", "--llvm-bin", "--tool-timeout"];
/// The flags that `apply` does not take over from a dry run: what that saves or compares with, and
/// the number of threads, which must not show in the output.
const DRY_RUN_FLAGS: [&str; 5] = ["--report", "--patch-dir", "--baseline", "--jobs", "-j"];
/// The flags that the help of a finding may advise, though they have been given.
const ADVISED_FLAGS: [&str; 5] = ["--repair", "--verify", "--from", "--embedded", "--old-llvm-bin"];
/// A hook names hundreds of files, and nobody wants those again.
const LONGEST_COMMAND: usize = 400;

/// The arguments of this process, without the program's name.
#[derive(Debug)]
pub(super) struct Invocation {
    words: Vec<String>,
    /// Whether later commands find the tool flags by themselves.
    are_tools_remembered: AtomicBool,
}

impl Invocation {
    pub fn new(arguments: &[OsString]) -> Self {
        let words = arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
        Self { words: words.collect(), are_tools_remembered: AtomicBool::new(false) }
    }

    /// From now on, the advice gives no tool flags.
    pub fn leave_out_tools(&self) {
        self.are_tools_remembered.store(true, Ordering::Relaxed);
    }

    /// The words that give a value to those of the tool `flags` that later commands need.
    fn tool_words(&self, flags: &[&str]) -> Vec<&str> {
        if self.are_tools_remembered.load(Ordering::Relaxed) {
            Vec::new()
        } else {
            self.split(flags).0
        }
    }

    fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// The words that give one of `flags` its value, and the others.
    fn split(&self, flags: &[&str]) -> (Vec<&str>, Vec<&str>) {
        let (mut chosen, mut others) = (Vec::new(), Vec::new());
        let mut words = self.words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if word == "--" => others.extend([word].into_iter().chain(words.by_ref())),
                Some((flag, _)) if flags.contains(&flag) => chosen.push(word),
                None if flags.contains(&word) => {
                    chosen.extend([word].into_iter().chain(words.next()))
                }
                _ => others.push(word),
            }
        }
        (chosen, others)
    }

    /// The flags with which `accept` runs the same lit, ready for a shell.
    pub fn tools(&self) -> String {
        join(self.tool_words(&TOOL_FLAGS))
    }

    fn with_tools(&self, words: &[&str]) -> String {
        join([&["irmigrate"], words, &self.tool_words(&TOOL_FLAGS)].concat())
    }

    /// The commands to go on with, the best first.
    pub fn next_commands(&self, report: &Report) -> Vec<String> {
        let command = self.words.iter().position(|word| {
            ["apply", "diff", "check", "test", "accept", "opaquify", "report"]
                .contains(&word.as_str())
        });
        let name = command.map_or("", |index| &self.words[index]);
        if matches!(name, "opaquify" | "report") || self.has("-") || report.proves_nothing {
            return Vec::new();
        }
        let again = |words: Vec<&str>, otherwise: &str| {
            let line = join([&["irmigrate"], &words[..]].concat());
            vec![if line.len() > LONGEST_COMMAND { otherwise.to_owned() } else { line }]
        };
        if report.interrupted {
            return again(self.split(&[]).1, "the same command again");
        }
        let is_open = report.files.iter().any(FileReport::is_open);
        match report.command {
            Command::Check | Command::Diff
                if report.files.iter().any(FileReport::is_new_change) =>
            {
                let mut words = self.split(&DRY_RUN_FLAGS).1;
                words.retain(|word| *word != "--stat" && !word.starts_with("-j"));
                words.iter_mut().filter(|word| **word == name).take(1).for_each(|it| *it = "apply");
                again(words, "`irmigrate apply`, with the same flags and files")
            }
            Command::Check | Command::Diff => {
                let largest = report.open_findings().into_iter().take(1);
                largest.map(|group| join(["irmigrate", "explain", group.code])).collect()
            }
            Command::Apply | Command::Test if is_open => {
                let groups = report.test_groups();
                let best = groups.iter().find(|group| group.mends > 0);
                let accept =
                    best.map(|it| self.with_tools(&[&["accept"], &it.accept_flags()[..]].concat()));
                let repair = self.repair(report);
                let review = Some(self.with_tools(&["review"]));
                // What is proved needs no reading, and leaves less to review.
                let is_proved = best.is_some_and(|it| it.accept_flags() == ["--proved"]);
                let commands =
                    if is_proved { [repair, accept, review] } else { [repair, review, accept] };
                commands.into_iter().flatten().take(2).collect()
            }
            Command::Apply if report.summary.changed > 0 && !self.has("--lit") => {
                vec![self.with_tools(&["test", "--lit", "lit"])]
            }
            Command::Apply | Command::Test => Vec::new(),
        }
    }

    /// The run that repairs the tests whose checks are only stale, if this one has not tried.
    fn repair(&self, report: &Report) -> Option<String> {
        let mut diagnoses =
            report.files.iter().filter_map(|it| it.test.as_ref()?.diagnosis.as_ref());
        let is_stale = diagnoses.any(|it| it.is_explained() && it.causes.is_empty());
        let mut words = vec!["irmigrate", "test", "--failed", "--repair"];
        words
            .extend(self.tool_words(&[&TOOL_FLAGS[..], &["--old-lit", "--old-llvm-bin"]].concat()));
        words.extend(self.split(&["--since", "--config"]).0);
        if report.command == Command::Test {
            words.extend(self.split(&["--to", "--from", "--migration", "-m"]).0);
        }
        (is_stale && !self.has("--repair") && !self.has("accept")).then(|| join(words))
    }

    /// Takes the advice to use a flag that has been used out of the help of findings.
    pub fn drop_taken_advice(&self, report: &mut Report) {
        let used = ADVISED_FLAGS.iter().filter(|flag| self.has(flag));
        let used: Vec<String> = used.map(|flag| format!("`{flag}`")).collect();
        let is_taken = |text: &str| used.iter().any(|flag| text.contains(flag));
        for finding in report.files.iter_mut().flat_map(|file| &mut file.findings) {
            if is_taken(&finding.help) {
                finding.finding.help = without(&finding.help, is_taken);
            }
        }
    }
}

/// `help` without the sentences, or the alternatives at the end of one, that `is_taken`.
fn without(help: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let sentences = help.trim_end_matches('.').split(". ").filter_map(|sentence| {
        let kept = match sentence.split_once(", or ") {
            Some((first, second)) if is_taken(second) => first,
            _ => sentence,
        };
        (!is_taken(kept)).then(|| format!("{kept}."))
    });
    let mut help = sentences.collect::<Vec<_>>().join(" ");
    if let Some(rest) = help.strip_prefix("Otherwise ") {
        help = rest.to_owned();
        help.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    }
    help
}

pub(super) fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |word: &'a str| match word.split_once('=') {
        // `shlex` takes every `=` for an assignment, which a flag cannot be.
        Some((flag, value)) if flag.starts_with('-') && !value.is_empty() => {
            Some(format!("{}={}", shlex::try_quote(flag).ok()?, shlex::try_quote(value).ok()?))
        }
        _ => shlex::try_quote(word).ok().map(Into::into),
    };
    // No argument of a process can hold the one byte that cannot be quoted.
    words.into_iter().filter_map(quote).collect::<Vec<String>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_that_has_been_taken_goes_and_the_rest_stays_whole() {
        for (help, rest) in [
            ("`--x` mends it. Otherwise add a check.", "Add a check."),
            ("Look at it, or run with `--x` to be sure.", "Look at it."),
            ("Mend it. With `--x`, it is not reported.", "Mend it."),
            ("Run with `--x`, or set `x = true`.", ""),
        ] {
            assert_eq!(without(help, |text| text.contains("`--x`")), rest);
        }
    }
}
