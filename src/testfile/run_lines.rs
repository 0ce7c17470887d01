//! Reads RUN lines as lit does: joined, with substitutions and the arms of each `%if`.

use super::conditionals::{self, Conditional};
use super::shell::{self, Pipeline, ScriptByte};
use crate::syntax::{Span, contains, line_end};
use memchr::memmem;

/// Bounds what nested `DEFINE:` substitutions may expand to.
const LONGEST_COMMAND: usize = 1 << 20;

/// A RUN line with more conditionals is read only with all of them true, and with all false.
const MOST_CONDITIONALS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LitKeyword {
    Run,
    Define,
}

/// Every pipeline of the file's RUN lines, in order. A line with `%if` gives those of each arm.
pub(crate) fn pipelines(text: &[u8]) -> Vec<Pipeline> {
    // One more condition fails each time, which reaches every arm of a chain of `%else`.
    read(text, &|_, all| {
        let step = if all.len() > MOST_CONDITIONALS { all.len() } else { 1 };
        let values = |failing| (0..all.len()).map(|index| index >= failing).collect();
        (0..=all.len()).step_by(step).map(values).collect()
    })
}

/// The pipelines that lit runs if `holds` answers its conditions.
pub(super) fn pipelines_where(text: &[u8], holds: &dyn Fn(&[u8]) -> bool) -> Vec<Pipeline> {
    read(text, &|script, all| vec![all.iter().map(|it| holds(&script[it.condition])).collect()])
}

/// For a line and its conditionals, gives each set of their values under which to read it.
type ConditionValues<'a> = dyn Fn(&[u8], &[Conditional]) -> Vec<Vec<bool>> + 'a;

fn read(text: &[u8], values: &ConditionValues) -> Vec<Pipeline> {
    let mut pipelines = Vec::new();
    let mut definitions: Vec<(Vec<u8>, Vec<ScriptByte>)> = Vec::new();
    let mut script: Vec<ScriptByte> = Vec::new();
    let mut lines = keyword_lines(text).into_iter().peekable();
    while let Some((content, keyword)) = lines.next() {
        script.extend(
            (content.start..content.end).map(|offset| ScriptByte::new(text[offset], offset)),
        );
        if let Some(backslash) = script.last_mut().filter(|last| last.byte == b'\\') {
            backslash.byte = b' ';
            if lines.peek().is_some() {
                continue;
            }
        }
        if keyword == LitKeyword::Define {
            define(&script, &mut definitions);
        } else {
            for (name, value) in &definitions {
                substitute(&mut script, name, value);
            }
            if script.array_windows().any(|sources| sources.map(|it| it.byte) == *b"%if ") {
                let bytes: Vec<u8> = script.iter().map(|source| source.byte).collect();
                let all = conditionals::find_all(&bytes);
                for values in values(&bytes, &all) {
                    shell::parse(
                        &conditionals::resolve(&script, &all, values.into_iter()),
                        &mut pipelines,
                    );
                }
            } else {
                shell::parse(&script, &mut pipelines);
            }
        }
        script.clear();
    }
    pipelines
}

/// Each RUN line or definition with its continuation lines, as what follows each keyword, less the backslash.
pub(super) fn joined_lines(text: &[u8]) -> Vec<Vec<Span>> {
    let is_continued = |content: Span| text[content].ends_with(b"\\");
    let part = |&(it, _): &(Span, _)| Span::new(it.start, it.end - usize::from(is_continued(it)));
    let lines = keyword_lines(text);
    lines
        .chunk_by(|line, _| is_continued(line.0))
        .map(|run| run.iter().map(part).collect())
        .collect()
}

/// What follows one of lit's keywords on each line that has it, before `END.`.
pub(super) fn keyword_contents(text: &[u8], keyword: &str) -> Vec<Span> {
    let mut found: Vec<Span> = after_keyword(text, keyword).collect();
    let end = end_of_script(text, found.last().copied());
    found.retain(|content| content.start <= end);
    found
}

fn after_keyword(text: &[u8], keyword: &str) -> impl Iterator<Item = Span> {
    let (finder, mut offset) = (memmem::Finder::new(keyword), 0);
    std::iter::from_fn(move || {
        let start = offset + finder.find(&text[offset..])? + keyword.len();
        let content = Span::new(start, line_end(text, start)).trimmed(text);
        offset = content.end;
        Some(content)
    })
}

/// The offset after an `END.` that comes before the `last` keyword, or else the end of the text.
fn end_of_script(text: &[u8], last: Option<Span>) -> usize {
    let searched = &text[..last.map_or(0, |content| content.start)];
    let ends_line = |&offset: &usize| {
        matches!(text[offset..].iter().find(|byte| !b" \t\r".contains(byte)), Some(b'\n') | None)
    };
    let mut ends = memmem::find_iter(searched, "END.").map(|start| start + "END.".len());
    ends.find(ends_line).unwrap_or(text.len())
}

/// What follows `RUN:`, `DEFINE:` or `REDEFINE:` on each line before `END.`.
fn keyword_lines(text: &[u8]) -> Vec<(Span, LitKeyword)> {
    let mut found = Vec::new();
    for (spelling, keyword) in [("RUN:", LitKeyword::Run), ("DEFINE:", LitKeyword::Define)] {
        // Only a `%{name}` can use a definition.
        if keyword == LitKeyword::Define
            && !found.iter().any(|&(run, _)| contains(&text[run], "%{"))
        {
            break;
        }
        found.extend(after_keyword(text, spelling).map(|content| (content, keyword)));
    }
    found.sort();
    let end = end_of_script(text, found.last().map(|(content, _)| *content));
    found.retain(|(content, _)| content.start <= end);
    found
}

fn find(script: &[ScriptByte], needle: &[u8]) -> Option<usize> {
    (0..script.len()).find(|&start| shell::starts_with(&script[start..], needle))
}

/// Records a `DEFINE:` or `REDEFINE:`. A new substitution goes first, as in lit, so that it may use
/// older ones.
fn define(script: &[ScriptByte], definitions: &mut Vec<(Vec<u8>, Vec<ScriptByte>)>) {
    let Some(equals) = find(script, b"=").filter(|_| shell::starts_with(script, b"%{")) else {
        return;
    };
    let name: Vec<u8> = script[..equals].iter().map(|source| source.byte).collect();
    let blanks = script[equals + 1..].iter().take_while(|source| source.byte == b' ').count();
    let (name, value) = (name.trim_ascii().to_vec(), script[equals + 1 + blanks..].to_vec());
    match definitions.iter_mut().find(|(known, _)| *known == name) {
        Some(definition) => definition.1 = value,
        None => definitions.insert(0, (name, value)),
    }
}

/// Replaces each `name` in `script` with `value`.
fn substitute(script: &mut Vec<ScriptByte>, name: &[u8], value: &[ScriptByte]) {
    let mut expanded = Vec::new();
    let mut rest = &script[..];
    while let Some(start) = find(rest, name).filter(|_| expanded.len() < LONGEST_COMMAND) {
        expanded.extend_from_slice(&rest[..start]);
        expanded.extend_from_slice(value);
        rest = &rest[start + name.len()..];
    }
    expanded.extend_from_slice(rest);
    *script = expanded;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let show = |pipeline: &Pipeline| {
            let commands = pipeline.commands.iter().map(|command| {
                let words: Vec<_> =
                    command.words.iter().map(|word| String::from_utf8_lossy(&word.value)).collect();
                words.join(",")
            });
            commands.collect::<Vec<_>>().join(" | ")
        };
        pipelines(text.as_bytes()).iter().map(show).collect()
    }

    #[test]
    fn lines_join_and_stop_at_end() {
        let text = "; RUN: a 'b c' \\\r\n; RUN:  -d|e && f\r\n; END.\r\n; RUN: g\n";
        assert_eq!(read(text), ["a,b c,-d | e", "f"]);
    }

    #[test]
    fn the_program_is_found_past_keywords_and_wrappers() {
        for (line, is_negated) in [
            ("if true; then opt -S", false),
            ("for i in 1; do timeout -k 1 30 /bin/opt-15 -S", false),
            ("env -u A B=1 not --crash opt -S", true),
            ("true && (opt -S)", false),
            ("! { nice -n 5 %{opt} -S", true),
        ] {
            let all = pipelines(format!("RUN: {line}").as_bytes());
            let last = all.last().unwrap().commands.last().unwrap();
            assert_eq!((last.name(), last.is_negated()), (&b"opt"[..], is_negated), "{line}");
            assert_eq!(last.arguments().last().unwrap().value, b"-S");
        }
    }

    #[test]
    fn both_arms_and_definitions_are_read() {
        let text = "# DEFINE: %{x} = -y\n# RUN: a %{x} p=A,%if c %{B%} %else %{C%}";
        assert_eq!(read(text), ["a,-y,p=A,B", "a,-y,p=A,C"]);
        assert_eq!(read("RUN: %if a %{A%} %else %{%if b %{B%} %else %{C%}%}"), ["A", "B", "C"]);
    }
}
