//! Runs the `sed` scripts of RUN lines, so that a migration can see what they make of a text.
//!
//! It knows what tests use: `s`, `d` and `p`, with line numbers, regexes and ranges as addresses.

use super::test_file::extended_regex;
use crate::syntax::{is_type_keyword, number};
use crate::testfile::RunCommand;
use bstr::ByteSlice;
use regex_automata::meta::{self, Regex};
use regex_automata::util::syntax;

/// Some tests use `sed` to make a huge input. Past this many more bytes in a line, it is given up.
const MOST_GROWTH: usize = 4096;

/// The commands of one call of `sed`.
pub(crate) struct SedScript {
    commands: Vec<SedCommand>,
    /// Whether `-n` keeps it from printing each line.
    is_quiet: bool,
}

struct SedCommand {
    first: Option<SedAddress>,
    /// The end of a range.
    last: Option<SedAddress>,
    /// Whether `!` turns the address around.
    is_negated: bool,
    action: SedAction,
}

enum SedAddress {
    Line(usize),
    LastLine,
    Matching(Regex),
}

enum SedAction {
    Substitute { regex: Regex, replacement: Vec<u8>, is_global: bool, prints: bool },
    Delete,
    Print,
}

impl SedScript {
    /// The scripts among a command's arguments: each after an `-e`, or else the first operand.
    pub fn sources(command: &RunCommand) -> Vec<&[u8]> {
        command.grep_patterns().into_iter().map(|word| &word.value[..]).collect()
    }

    /// Whether a script only puts a type or a number in place of a word, as `s/iXLen/i64/g` does.
    pub fn fills_placeholder(source: &[u8]) -> bool {
        let parts: Vec<_> = source.split_str("/").collect();
        let [b"s", word, value, b"" | b"g"] = parts[..] else { return false };
        word.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && word.iter().any(u8::is_ascii_uppercase)
            && (is_type_keyword(value) || number(value).is_some())
    }

    /// None if the command is no `sed`, or uses more of it than is known here.
    pub fn parse(command: &RunCommand) -> Option<Self> {
        let has = |letter| command.has_flag(|name| name.len() <= 3 && name.contains(&letter));
        if command.name() != b"sed" || has(b'f') || has(b'z') {
            return None;
        }
        let source = bstr::join(";", Self::sources(command)).replace("%%", "%");
        let mut parser = SedParser { rest: &source, is_extended: has(b'E') || has(b'r') };
        let mut commands = Vec::new();
        loop {
            parser.rest = parser.rest.trim_start_with(|it| it == ';' || it == ' ');
            if parser.rest.is_empty() {
                return Some(Self { commands, is_quiet: has(b'n') });
            }
            commands.push(parser.command()?);
        }
    }

    /// What the script prints for `text`. The lines for which `is_exempt` holds pass unchanged.
    /// None if a line grows beyond [`MOST_GROWTH`].
    pub fn run(&self, text: &[u8], is_exempt: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
        let mut printed = Vec::with_capacity(text.len());
        let mut is_in_range = vec![false; self.commands.len()];
        for (index, line) in text.lines().enumerate() {
            if is_exempt(line) {
                printed.extend([line, b"\n"].concat());
            } else {
                printed.extend(self.edit(line, index + 1, &mut is_in_range)?);
            }
        }
        Some(printed)
    }

    /// What is printed for the line with this number.
    fn edit(&self, line: &[u8], number: usize, is_in_range: &mut [bool]) -> Option<Vec<u8>> {
        let longest = line.len() + MOST_GROWTH;
        let (mut line, mut is_printed) = (line.to_vec(), !self.is_quiet);
        for (command, is_in_range) in self.commands.iter().zip(is_in_range) {
            if !command.selects(&line, number, is_in_range) {
                continue;
            }
            match &command.action {
                SedAction::Delete => return Some(Vec::new()),
                SedAction::Print => is_printed = true,
                SedAction::Substitute { regex, replacement, is_global, prints } => {
                    if regex.is_match(&line) {
                        line = substitute(&line, regex, replacement, *is_global);
                        is_printed |= prints;
                    }
                }
            }
            if line.len() > longest {
                return None;
            }
        }
        line.push(b'\n');
        Some(if is_printed { line } else { Vec::new() })
    }
}

impl SedCommand {
    /// Whether it applies to a line. `is_in_range` carries an open range to the next line.
    fn selects(&self, line: &[u8], number: usize, is_in_range: &mut bool) -> bool {
        let matches = |address: &SedAddress| match address {
            SedAddress::Line(wanted) => number == *wanted,
            // Only a range that runs to the end matters here.
            SedAddress::LastLine => false,
            SedAddress::Matching(regex) => regex.is_match(line),
        };
        let is_selected = *is_in_range || self.first.as_ref().is_none_or(matches);
        if let Some(last) = &self.last {
            *is_in_range = if *is_in_range { !matches(last) } else { is_selected };
        }
        is_selected != self.is_negated
    }
}

fn substitute(line: &[u8], regex: &Regex, replacement: &[u8], is_global: bool) -> Vec<u8> {
    let (mut new, mut copied) = (Vec::new(), 0);
    for captures in regex.captures_iter(line).take(if is_global { usize::MAX } else { 1 }) {
        let Some(whole) = captures.get_match() else { continue };
        let group = |index| captures.get_group(index).map_or(&[][..], |span| &line[span]);
        new.extend(&line[copied..whole.start()]);
        let mut bytes = replacement.iter().copied();
        while let Some(byte) = bytes.next() {
            match (byte, if byte == b'\\' { bytes.next() } else { None }) {
                (b'&', _) => new.extend(group(0)),
                (_, Some(digit @ b'0'..=b'9')) => new.extend(group(usize::from(digit - b'0'))),
                (_, Some(b'n')) => new.push(b'\n'),
                (_, quoted) => new.push(quoted.unwrap_or(byte)),
            }
        }
        copied = whole.end();
    }
    new.extend(&line[copied..]);
    new
}

struct SedParser<'a> {
    rest: &'a [u8],
    /// Whether `-E` makes the regexes extended ones.
    is_extended: bool,
}

impl<'a> SedParser<'a> {
    fn command(&mut self) -> Option<SedCommand> {
        let first = self.address()?;
        let last = if self.eat(b',') { self.address()? } else { None };
        let is_negated = self.eat(b'!');
        let action = if self.eat(b'd') {
            SedAction::Delete
        } else if self.eat(b'p') {
            SedAction::Print
        } else if self.eat(b's') {
            let &delimiter = self.rest.split_off_first()?;
            let (regex, replacement) = (self.until(delimiter)?, self.until(delimiter)?.to_vec());
            let flags = self.run_of(|byte| b"gpiI".contains(byte));
            let regex = self.regex(regex, flags.find_byteset("iI").is_some())?;
            let (is_global, prints) = (flags.contains(&b'g'), flags.contains(&b'p'));
            SedAction::Substitute { regex, replacement, is_global, prints }
        } else {
            return None;
        };
        Some(SedCommand { first, last, is_negated, action })
    }

    /// The inner None means that there is no address, and the outer one that it cannot be read.
    fn address(&mut self) -> Option<Option<SedAddress>> {
        if self.eat(b'/') {
            let regex = self.until(b'/')?;
            Some(Some(SedAddress::Matching(self.regex(regex, false)?)))
        } else if self.eat(b'$') {
            Some(Some(SedAddress::LastLine))
        } else {
            Some(number(self.run_of(u8::is_ascii_digit)).map(SedAddress::Line))
        }
    }

    fn regex(&self, written: &[u8], ignores_case: bool) -> Option<Regex> {
        let extended = if self.is_extended { written.to_vec() } else { extended_regex(written) };
        let syntax = syntax::Config::new().unicode(false).utf8(false);
        Regex::builder()
            .configure(meta::Config::new().utf8_empty(false))
            .syntax(syntax.case_insensitive(ignores_case))
            .build(str::from_utf8(&extended).ok()?)
            .ok()
    }

    /// Skips any blanks, and then `byte` if it comes next.
    fn eat(&mut self, byte: u8) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let is_next = self.rest.first() == Some(&byte);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn run_of(&mut self, is_wanted: fn(&u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|byte| is_wanted(byte)).count();
        self.rest.split_off(..length).unwrap_or_default()
    }

    /// Takes the text before the next `delimiter` that no backslash quotes, and skips the delimiter.
    fn until(&mut self, delimiter: u8) -> Option<&'a [u8]> {
        let mut length = 0;
        while *self.rest.get(length)? != delimiter {
            length += if self.rest[length] == b'\\' { 2 } else { 1 };
        }
        Some(&self.rest.split_off(..=length)?[..length])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testfile::pipelines;

    fn run(arguments: &str) -> Option<String> {
        let all = pipelines(format!("RUN: sed {arguments} %s").as_bytes());
        let printed =
            SedScript::parse(&all[0].commands[0])?.run(b"a i8* i8*\nb\nc\nd\n", |_| false)?;
        String::from_utf8(printed).ok()
    }

    #[test]
    fn scripts_print_what_gnu_sed_prints() {
        for (arguments, printed) in [
            (r"'s/i8\*/P/'", "a P i8*\nb\nc\nd\n"),
            (r"-e 's|\(i[0-9]\)\*|<\1&>|g' -e '2,$d'", "a <i8i8*> <i8i8*>\n"),
            ("-n '/b/,/c/p'", "b\nc\n"),
            ("-E '/^(a|d)/!d; s/ .+//'", "a\nd\n"),
        ] {
            assert_eq!(run(arguments).as_deref(), Some(printed), "{arguments}");
        }
    }

    #[test]
    fn an_unknown_command_or_a_huge_result_gives_no_answer() {
        assert_eq!(run("'/a/{N;d}'"), None);
        assert_eq!(run("'s/a/b'"), None);
        assert_eq!(run(&format!("'{}'", "s/a/aaaa/g;".repeat(30))), None);
    }
}
