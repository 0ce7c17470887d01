//! Since LLVM 23, lit refuses to hand RUN lines to the system's shell. Its own shell knows pipes,
//! redirections, `&&`, `||`, `;` and a few commands such as `env` and `cd`.

use crate::document::{Document, FindingKind};
use crate::passes::release::{ReleaseChange, shown};
use crate::passes::{Options, Pass};
use crate::syntax::vocabulary::is_among;
use crate::syntax::{Edits, contains, line_around};
use crate::testfile::{RunCommand, ShellWord, WordRole};

pub(super) const PASS: Pass = Pass::new(
    "lit-shell",
    "Writes `env` before the variables of a command, and reports what else lit's own shell lacks.",
    run,
)
.example("; RUN: LC_ALL=C opt -S %s\n")
.findings(&[NEEDS_SHELL]);

const NEEDS_SHELL: FindingKind = FindingKind::review(
    "external-shell-removed",
    "The test needs the system's shell, and lit now runs every test in its internal shell.",
    "Rewrite the RUN line, or move it to a script. `ShTest(execute_external=True)` must also go from `lit.cfg.py`.",
)
.example("; RUN: for level in 1 2; do opt -O$level %s; done\n");

const KEYWORDS: &[&str] = &[
    "for", "if", "while", "until", "case", "{", "set", "unset", "source", ".", "eval", "exec",
    "exit", "trap", "wait",
];

fn run(document: &mut Document, _: &Options) {
    let (text, mut edits, mut reported) = (document.text(), Edits::new(), None);
    for command in document.commands().filter(|_| document.edits_checks()) {
        let first = &command.words[0];
        if let Some((word, what)) = shell_syntax(text, command) {
            reported.get_or_insert((word.span.start, what));
        } else if is_assignment(first) {
            edits.insert(first.span.start, "env ");
        }
    }
    // A suite offers this feature only where it uses the system's shell, so such a test would never run.
    let requires_shell = |&at: &usize| {
        let line = &text[at..line_around(text, at).end];
        line.split(|byte| b":,& \t\r\n".contains(byte)).any(|feature| feature == b"shell")
    };
    let required = || document.places("REQUIRES:").find(requires_shell);
    if let Some((offset, what)) =
        reported.or_else(|| Some((required()?, "the feature `shell`".to_owned())))
    {
        document.report(
            &NEEDS_SHELL,
            offset,
            format!("since LLVM 23, lit has only its internal shell, which lacks {what}"),
        );
    }
    ReleaseChange::portable(23).commit(document, edits);
}

fn is_assignment(word: &ShellWord) -> bool {
    let length =
        word.value.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    word.role == WordRole::Argument && length > 0 && word.value.get(length) == Some(&b'=')
}

/// The first word of a command that only the system's shell understands, and what it is.
fn shell_syntax<'a>(text: &[u8], command: &'a RunCommand) -> Option<(&'a ShellWord, String)> {
    let first = &command.words[0];
    if is_among(&first.value, KEYWORDS) {
        return Some((first, format!("`{}`", shown(&first.value))));
    } else if is_assignment(first) && (command.program().is_empty() || first.span.is_empty()) {
        return Some((first, "variables".to_owned()));
    } else if text[..first.span.start].trim_ascii_end().ends_with(b"(") {
        return Some((first, "subshells".to_owned()));
    }
    command
        .words
        .iter()
        .filter(|word| word.value.iter().any(|byte| b"$`(".contains(byte)))
        .find_map(|word| {
            // Nothing is expanded in single quotes, or after a backslash.
            let written = &text[word.span];
            let is_open = !written.contains(&b'\'') && !written.contains(&b'\\');
            let is_variable = |pair: &[u8; 2]| {
                pair[0] == b'$' && (pair[1].is_ascii_uppercase() || b"{?".contains(&pair[1]))
            };
            let what = match word.role {
                _ if is_open && (contains(written, "$(") || written.contains(&b'`')) => {
                    "command substitution"
                }
                _ if is_open && written.array_windows().any(is_variable) => "variables",
                WordRole::Input if written.starts_with(b"(") => "process substitution",
                _ => return None,
            };
            Some((word, what.to_owned()))
        })
}
