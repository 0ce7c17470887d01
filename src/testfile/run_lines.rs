//! Reads RUN lines as lit does: joined, with substitutions and both arms of each `%if`.

use super::shell::{self, Pipeline, ScriptByte};
use crate::syntax::{Span, contains, line_end};
use memchr::memmem;

/// Bounds what nested `DEFINE:` substitutions may expand to.
const LONGEST_COMMAND: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LitKeyword {
    Run,
    Define,
}

/// Every pipeline of the file's RUN lines, in order.
pub(crate) fn pipelines(text: &[u8]) -> Vec<Pipeline> {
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
                shell::parse(&choose_arms(&script, true), &mut pipelines);
                script = choose_arms(&script, false);
            }
            shell::parse(&script, &mut pipelines);
        }
        script.clear();
    }
    pipelines
}

/// What follows `RUN:`, `DEFINE:` or `REDEFINE:` on each line before `END.`.
fn keyword_lines(text: &[u8]) -> Vec<(Span, LitKeyword)> {
    let rest_of_line = |offset| Span::new(offset, line_end(text, offset)).trimmed(text);
    let mut found = Vec::new();
    for (spelling, keyword) in [("RUN:", LitKeyword::Run), ("DEFINE:", LitKeyword::Define)] {
        // Only a `%{name}` can use a definition.
        if keyword == LitKeyword::Define
            && !found.iter().any(|&(run, _)| contains(&text[run], "%{"))
        {
            break;
        }
        let (finder, mut offset) = (memmem::Finder::new(spelling), 0);
        while let Some(start) = finder.find(&text[offset..]) {
            let content = rest_of_line(offset + start + spelling.len());
            found.push((content, keyword));
            offset = content.end;
        }
    }
    found.sort();
    let searched = &text[..found.last().map_or(0, |(content, _)| content.start)];
    let ends_line = |offset: usize| {
        matches!(text[offset..].iter().find(|byte| !b" \t\r".contains(byte)), Some(b'\n') | None)
    };
    if let Some(end) = memmem::find_iter(searched, "END.").find(|end| ends_line(end + 4)) {
        found.retain(|(content, _)| content.start <= end + 4);
    }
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

/// The script as lit runs it when every condition has the same answer.
fn choose_arms(script: &[ScriptByte], condition: bool) -> Vec<ScriptByte> {
    let mut chosen = Vec::new();
    // For each open arm, whether it and all arms around it are taken.
    let mut arms: Vec<bool> = Vec::new();
    let mut rest = script;
    while let Some((&source, after)) = rest.split_first() {
        let taken = arms.last().is_none_or(|&taken| taken);
        let opens = [(&b"%if "[..], condition), (b"%else", !condition)]
            .into_iter()
            .find(|(keyword, _)| shell::starts_with(rest, keyword));
        if let Some((_, wanted)) = opens {
            let Some(brace) = find(rest, b"%{") else { break };
            arms.push(taken && wanted);
            rest = &rest[brace + 2..];
        } else if shell::starts_with(rest, b"%}") && arms.pop().is_some() {
            rest = &rest[2..];
            let blanks = rest.iter().take_while(|source| source.byte == b' ').count();
            if shell::starts_with(&rest[blanks..], b"%else") {
                rest = &rest[blanks..];
            }
        } else {
            chosen.extend(taken.then_some(source));
            rest = after;
        }
    }
    chosen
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
    }
}
