//! A `DEFINE:` or an `%if` gives one word of the file to several commands, which must agree on its edit.

use crate::document::Document;
use crate::syntax::{Edits, Span};
use crate::testfile::RunCommand;
use rustc_hash::FxHashMap;

type WordReplacement = (Span, Vec<u8>);

/// Joins the edits that each command needs. A command whose edits would change another in a way that
/// this does not need gets none, and is passed to `refuse`.
pub(super) fn agreed<'a>(
    document: &Document,
    plans: Vec<(&'a RunCommand, Edits)>,
    refuse: impl Fn(&'a RunCommand),
) -> Edits {
    let text = document.text();
    let mut changes: Vec<(&RunCommand, Vec<WordReplacement>)> = Vec::new();
    for (command, edits) in plans.into_iter().filter(|(_, edits)| !edits.is_empty()) {
        let whole = edits.iter().map(|(span, _)| span.end).max().unwrap_or_default();
        let (new, list) = edits.sweep(text, Span::new(0, crate::syntax::line_end(text, whole)));
        changes.push((command, list.iter().map(|it| (it.old, new[..][it.new].to_vec())).collect()));
    }
    let mut users: FxHashMap<Span, Vec<&RunCommand>> = FxHashMap::default();
    for command in document.commands().filter(|_| !changes.is_empty()) {
        command.words.iter().for_each(|word| users.entry(word.span).or_default().push(command));
    }
    loop {
        let fate = |command: &RunCommand, word: Span| -> Vec<&[u8]> {
            let own = changes.iter().filter(|(other, _)| std::ptr::eq(*other, command));
            let touches = |span: &Span| {
                span.start <= word.end
                    && word.start < span.end
                    && (span.is_empty() || span.start < word.end)
            };
            own.flat_map(|(_, list)| list).filter(|it| touches(&it.0)).map(|it| &it.1[..]).collect()
        };
        let disturbs = |command: &RunCommand| {
            command.words.iter().any(|word| {
                let (users, own) = (&users[&word.span], || fate(command, word.span));
                users.len() > 1
                    && !own().is_empty()
                    && users.iter().any(|it| fate(it, word.span) != own())
            })
        };
        let Some(index) = changes.iter().position(|(command, _)| disturbs(command)) else { break };
        refuse(changes.remove(index).0);
    }
    let mut edits = Edits::new();
    changes.into_iter().flat_map(|(_, list)| list).for_each(|(span, new)| edits.replace(span, new));
    edits
}
