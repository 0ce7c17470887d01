//! Reads what lit prints for one test: its commands, what each FileCheck was given, and why it failed.

use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::checks::Options;
use crate::mend::{Call, shortened};
use crate::syntax::number;

/// Since LLVM 18, lit draws this beside what a command printed.
const MARGIN: &[u8] = b"# | ";
/// What the words of a failing tool have in them.
const ALARMS: [&str; 7] = [
    "rror: ",
    "ERROR",
    "Assertion",
    "UNREACHABLE",
    "not found",
    "Unknown command line",
    "Segmentation fault",
];
const MOST_LINES_QUOTED: usize = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::suite) struct Log {
    /// In the order in which they ran.
    pub calls: Vec<Call>,
    pub complaint: Complaint,
}

/// Why a test failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::suite) struct Complaint {
    /// The line of the test that it names, from 1.
    pub line: Option<usize>,
    pub message: String,
    /// The line of output that came closest to the check.
    pub nearest: Option<String>,
    /// Whether a program has failed, and not only a check.
    pub is_of_a_tool: bool,
}

/// A command that lit has traced.
#[derive(Default)]
struct Command<'a> {
    words: Vec<String>,
    /// The RUN line that it stands on.
    run_line: Option<usize>,
    /// What it printed, less FileCheck's dump. Under an external shell, that of its whole pipeline.
    said: Vec<&'a [u8]>,
    dump: Option<Vec<u8>>,
    has_failed: bool,
}

impl Log {
    pub fn read(output: &[u8], test: &Path, has_failed: bool) -> Self {
        let commands = commands(output);
        let calls =
            commands.iter().filter(|command| command.is_a_checker() || command.dump.is_some());
        Self {
            calls: calls.map(|command| command.call(test)).collect(),
            complaint: if has_failed {
                Complaint::read(&commands, test)
            } else {
                Complaint::default()
            },
        }
    }

    /// Whether it has the input of `count` calls, or more.
    pub fn has_inputs(&self, count: usize) -> bool {
        self.calls.len() >= count && self.calls.iter().all(|call| call.input.is_some())
    }
}

fn commands(output: &[u8]) -> Vec<Command<'_>> {
    let marks = ["# executed command: ", "$ \"", "+ "];
    let mark =
        marks.into_iter().find(|mark| output.lines().any(|line| line.starts_with(mark.as_bytes())));
    let (mut commands, mut run_line) = (vec![Command::default()], None);
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        let text = line.strip_prefix(MARGIN).unwrap_or(line);
        if let Some((_, rest)) =
            line.split_once_str("RUN: at line ").filter(|_| !line.starts_with(MARGIN))
        {
            run_line = number(rest.split(|byte| !byte.is_ascii_digit()).next().unwrap_or_default());
        } else if let Some(mark) = mark.filter(|mark| line.starts_with(mark.as_bytes())) {
            let words = shlex::split(&line[mark.trim_end_matches('"').len()..].to_str_lossy());
            commands.push(Command {
                words: words.unwrap_or_default(),
                run_line,
                ..Command::default()
            });
        } else if text == b"<<<<<<" {
            let body = lines.by_ref().map(|line| line.strip_prefix(MARGIN).unwrap_or(line));
            let dump = dump(body.take_while(|line| line != b">>>>>>"));
            // The commands of a pipeline are traced in any order.
            let checker = commands
                .iter()
                .rposition(|it| it.is_a_checker() && it.dump.is_none() && it.run_line == run_line);
            match checker {
                Some(checker) => commands[checker].dump = Some(dump),
                None => commands.push(Command { dump: Some(dump), run_line, ..Command::default() }),
            }
        } else if let Some(command) = commands.last_mut() {
            command.has_failed |=
                line.trim_start_with(|it| "# ".contains(it)).starts_with(b"error: command failed");
            let is_of_lit = !line.starts_with(MARGIN)
                && (line.starts_with(b"# ") || line.starts_with(b"error: command"));
            command.said.extend((!is_of_lit || command.words.is_empty()).then_some(text));
        }
    }
    commands
}

/// The input, from its numbered lines. Marks such as `next:12'0   ^~~~` stand between them.
fn dump<'a>(body: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut input = Vec::new();
    for (label, rest) in body.filter_map(|line| line.split_once_str(":")) {
        if number(label.trim_ascii_start()).is_some() {
            // One blank follows the colon, and another stands for the line's end.
            let text = rest.strip_prefix(b" ").unwrap_or(rest);
            input.extend([text.strip_suffix(b" ").unwrap_or(text), b"\n"].concat());
        }
    }
    input
}

impl Command<'_> {
    /// The program and its arguments, past `not` and `env`.
    fn program(&self) -> &[String] {
        let wraps = |word: &&String| {
            word.contains('=') || ["not", "!", "env", "--crash"].contains(&stem(word))
        };
        &self.words[self.words.iter().take_while(wraps).count()..]
    }

    fn is_a_checker(&self) -> bool {
        self.program()
            .first()
            .is_some_and(|program| stem(program).to_lowercase().contains("filecheck"))
    }

    fn call(&self, test: &Path) -> Call {
        let arguments: Vec<Vec<u8>> =
            self.program().iter().skip(1).map(|word| word.clone().into()).collect();
        let is_negated = self.words.first().is_some_and(|word| ["not", "!"].contains(&stem(word)));
        let checks_the_test = !is_negated
            && Options::parse(&arguments).check_file.is_some_and(|file| is_file(&file, test));
        Call { arguments, input: self.dump.clone(), checks_the_test }
    }
}

fn stem(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe")
}

impl Complaint {
    /// The complaint about the first RUN line that has failed.
    fn read(commands: &[Command], test: &Path) -> Self {
        let failed = commands.iter().find(|command| {
            command.has_failed && !command.is_a_checker() && !command.said.is_empty()
        });
        let last = commands.last().and_then(|command| command.run_line);
        let line = || commands.iter().filter(|command| command.run_line == last);
        let said: Vec<&[u8]> = line().flat_map(|command| command.said.iter().copied()).collect();
        let of_check = Self::of_check(&said, test);
        let tool = failed
            .filter(|it| it.run_line == last)
            .or_else(|| line().find(|it| it.has_failed && !it.is_a_checker()));
        // What a tool says after `2>&1` has gone to FileCheck.
        let swallowed = line()
            .filter(|_| tool.is_some())
            .flat_map(|command| command.dump.iter().flat_map(|dump| dump.lines()));
        let own = tool.map_or(&said[..], |tool| &tool.said);
        let is_alarm = |line: &&[u8]| {
            ALARMS.iter().any(|alarm| line.contains_str(alarm)) && !line.starts_with(b"FileCheck")
        };
        let mut words: Vec<&[u8]> = own.iter().copied().chain(swallowed).filter(is_alarm).collect();
        if words.is_empty() {
            let is_of_lit = |line: &[u8]| {
                line.starts_with(b"***")
                    || line.starts_with(b"--")
                    || line.starts_with(b"Command Output")
            };
            words.extend(
                own.iter().filter(|line| !line.trim_ascii().is_empty() && !is_of_lit(line)),
            );
        }
        match of_check {
            Some(complaint) if tool.is_none() || words.is_empty() => {
                Self { is_of_a_tool: tool.is_some(), ..complaint }
            }
            _ => {
                let quote: Vec<String> =
                    words.iter().take(MOST_LINES_QUOTED).map(|line| shortened(line)).collect();
                let name = tool
                    .and_then(|tool| tool.program().first())
                    .map(|program| format!("`{}` failed", stem(program)));
                let parts: Vec<String> =
                    name.into_iter().chain((!quote.is_empty()).then(|| quote.join("; "))).collect();
                let place = words
                    .iter()
                    .find_map(|line| error(line).filter(|(file, ..)| is_file(file, test)));
                Self {
                    line: place.map(|(_, line, _)| line).or(last),
                    message: if parts.is_empty() {
                        "lit gives no reason".to_owned()
                    } else {
                        parts.join(": ")
                    },
                    nearest: None,
                    is_of_a_tool: true,
                }
            }
        }
    }

    /// The first check that FileCheck complains of. Errors that the test expects may come before it.
    fn of_check(lines: &[&[u8]], test: &Path) -> Option<Self> {
        let mut errors = (0..lines.len()).filter_map(|index| Some((index, error(lines[index])?)));
        let (index, (file, line, message)) = errors.find(|(_, (_, _, message))| {
            message.starts_with(b"undefined variable")
                || message.split_once_str(": ").is_some_and(|(head, _)| !head.contains(&b' '))
        })?;
        let notes = || {
            let rest = lines[index + 1..].windows(2).take_while(|pair| error(pair[0]).is_none());
            rest.filter(|pair| pair[0].contains_str(": note: "))
        };
        let nearest = ["possible intended match", "match was here", "found here", "scanning from"]
            .iter()
            .find_map(|kind| notes().find(|pair| pair[0].contains_str(kind)));
        Some(Self {
            line: is_file(file, test).then_some(line),
            message: shortened(message),
            nearest: nearest.map(|pair| shortened(pair[1])),
            is_of_a_tool: false,
        })
    }

    pub fn describe(&self) -> String {
        match &self.nearest {
            Some(nearest) => format!("{}; the nearest output is `{nearest}`", self.message),
            None => self.message.clone(),
        }
    }
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`.
fn error(line: &[u8]) -> Option<(&[u8], usize, &[u8])> {
    let (place, message) = line.split_once_str(": error: ")?;
    let (file, line) = place.rsplit_once_str(":")?.0.rsplit_once_str(":")?;
    Some((file, number(line)?, message))
}

/// lit may reach a test by another way than ours, so only the last part is compared.
fn is_file(path: &[u8], test: &Path) -> bool {
    path.to_path().is_ok_and(|path| path.file_name() == test.file_name())
}
