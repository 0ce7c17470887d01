//! Checks that show too little of a changed intrinsic for its row to apply.

use super::intrinsics::NOT_CONVERTED;
use super::signature::{Row, Source, stem};
use crate::document::{Document, update_script};
use crate::passes::upgrade::operands::List;
use crate::passes::upgrade::step::Step;
use crate::syntax::{Kind, Tokens, contains, is_name_byte};

/// Reports them, once `rows` have been applied. A script writes whole calls, so its checks are not searched.
pub(super) fn report(document: &Document, step: Step, rows: &[(String, String)]) {
    if document.checks().are_foreign()
        || step.is_held_back(document)
        || update_script(document.text()).is_some()
    {
        return;
    }
    for (old, new) in rows {
        // A check may leave out the `llvm.`.
        let [name, new_name] = [old, new].map(|it| stem(it).trim_start_matches("llvm."));
        let word = name.split('.').max_by_key(|word| word.len()).unwrap_or(name);
        if !document.holds(word) {
            continue;
        } else if new_name.strip_prefix(name).is_some_and(|rest| rest.starts_with(".{")) {
            // The name has gained an ending, so no parenthesis follows it any more.
            step.retire(document, &format!("{name}("), &format!("{name}."), |before, _| {
                before.is_empty() || before.ends_with(b"llvm.")
            });
        }
        if name.contains('.') && !new_name.contains(name) {
            step.retire(document, name, new_name, |before, after| {
                let is_letter = |byte: &u8| is_name_byte(*byte) && *byte != b'.';
                !before.last().is_some_and(is_letter) && !after.first().is_some_and(is_letter)
            });
        } else if step.release > Step::PORTABLE.release {
            report_hidden_operands(document, step, name, &Row::new(old, new));
        }
    }
}

fn report_hidden_operands(document: &Document, step: Step, name: &str, row: &Row) -> Option<()> {
    let (operands, sources) = (row.old.operands.as_ref()?, row.sources()?);
    let is_kept = |at| {
        sources.iter().any(|it| matches!(it, Source::Kept { position, .. } if *position == at))
    };
    let (position, gone) = operands.iter().enumerate().find(|&(at, _)| !is_kept(at))?;
    let (ty, _) = gone.split_once(' ')?;
    for piece in document.whole_lines(document.pieces_in_checks(&[name])) {
        let tokens = &document.tokens(&piece);
        let callee = (0..tokens.len()).find(|&at| contains(tokens.text(at), name));
        if let Some(at) =
            callee.and_then(|it| hidden_operand(tokens, it, ty, operands.len() - position))
        {
            let message = format!("since LLVM {}, `{name}` has no such operand", step.release);
            document.report(&NOT_CONVERTED, tokens.span(at).start, message);
        }
    }
    Some(())
}

/// The token after a wildcard that starts an operand of type `ty`, which is number `from_end` of a closed list.
fn hidden_operand(tokens: &Tokens, callee: usize, ty: &str, from_end: usize) -> Option<usize> {
    let list = List::parenthesized(tokens, callee + 1).unwrap_or_else(|| List::new(tokens, callee));
    let is_wild =
        |at| tokens.is_wildcard(at) || (at == callee && contains(tokens.text(at), "{{.*}}"));
    let wildcard = (callee..tokens.len()).find(|&at| is_wild(at))?;
    let mut shown = list.items.iter().rev().enumerate().filter_map(|(back, item)| {
        let start =
            item.end.checked_sub(2).filter(|&start| start > wildcard && tokens.is(start, ty))?;
        let is_placed = list.close.is_none() || back + 1 == from_end;
        (is_placed && matches!(tokens.kind(start + 1), Kind::Number | Kind::Hole)).then_some(start)
    });
    shown.next()
}
