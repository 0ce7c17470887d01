//! Reports the checks that name a changed intrinsic, but show too little of the call to be rewritten.
//! A row is an entry of the pass's `changed` table, with the old and the new signature.

use super::intrinsics::NOT_CONVERTED;
use super::signature::{ArgumentSource, IntrinsicRow, stem};
use crate::document::{Document, update_script};
use crate::passes::Options;
use crate::passes::operands::OperandList;
use crate::passes::release::ReleaseChange;
use crate::syntax::{Kind, Tokens, contains, is_name_byte};
use std::collections::BTreeMap;

/// Groups the rows by the longest dotted part of their old name. A file that lacks this word cannot
/// name the intrinsic, so those rows are skipped.
fn rows_by_word(options: &Options) -> Vec<(String, Vec<usize>)> {
    let mut words = BTreeMap::<_, Vec<_>>::new();
    for (index, (old, _)) in options.rows("changed").iter().enumerate() {
        let word = short_name(old).split('.').max_by_key(|word| word.len());
        words.entry(word.unwrap_or_default().to_owned()).or_default().push(index);
    }
    words.into_iter().collect()
}

/// A check may leave out the `llvm.`.
fn short_name(row: &str) -> &str {
    stem(row).trim_start_matches("llvm.")
}

/// Reports such checks, once the rows have been applied. An update script writes whole calls, so a
/// test with generated checks is not searched.
pub(super) fn report(document: &Document, release_change: ReleaseChange, options: &Options) {
    if !document.wants_findings()
        || document.checks().are_foreign()
        || release_change.is_held_back(document)
        || update_script(document.text()).is_some()
    {
        return;
    }
    let present = options.prepared(rows_by_word).iter().filter(|(word, _)| document.may_hold(word));
    let rows = present.flat_map(|(word, rows)| {
        rows.iter().map(move |&index| (word, &options.rows("changed")[index]))
    });
    for (word, (old, new)) in rows {
        let (name, new_name) = (short_name(old), short_name(new));
        let may_be_shown =
            name.split('.').all(|part| document.may_hold(part)) || document.has_pieced_checks();
        if !may_be_shown || !document.holds(word) {
            continue;
        } else if new_name.strip_prefix(name).is_some_and(|rest| rest.starts_with(".{")) {
            // The name has gained an ending, so no parenthesis follows it any more.
            release_change.retire(
                document,
                &format!("{name}("),
                &format!("{name}."),
                |before, _| before.is_empty() || before.ends_with(b"llvm."),
            );
        }
        if name.contains('.') && !new_name.contains(name) {
            release_change.retire(document, name, new_name, |before, after| {
                let is_letter = |byte: &u8| is_name_byte(*byte) && *byte != b'.';
                !before.last().is_some_and(is_letter) && !after.first().is_some_and(is_letter)
            });
        } else if release_change.release > ReleaseChange::PORTABLE.release {
            report_hidden_operands(document, release_change, name, &IntrinsicRow::new(old, new));
        }
    }
}

fn report_hidden_operands(
    document: &Document,
    release_change: ReleaseChange,
    name: &str,
    row: &IntrinsicRow,
) -> Option<()> {
    let (operands, sources) = (row.old.operands.as_ref()?, row.sources()?);
    let is_kept = |at| {
        sources
            .iter()
            .any(|it| matches!(it, ArgumentSource::Kept { position, .. } if *position == at))
    };
    let (position, gone) = operands.iter().enumerate().find(|&(at, _)| !is_kept(at))?;
    let (ty, _) = gone.split_once(' ')?;
    for piece in document.whole_lines(document.pieces_in_checks(&[name])) {
        let tokens = &document.tokens(&piece);
        let callee = (0..tokens.len()).find(|&at| contains(tokens.text(at), name));
        if let Some(at) =
            callee.and_then(|it| hidden_operand(tokens, it, ty, operands.len() - position))
        {
            let message =
                format!("since LLVM {}, `{name}` has no such operand", release_change.release);
            document.report(&NOT_CONVERTED, tokens.span(at).start, message);
        }
    }
    Some(())
}

/// Finds an operand of type `ty` that a check shows after a wildcard, and returns its first token. If
/// the check shows the closing parenthesis, the operand must be number `from_end`, counted from the end.
fn hidden_operand(tokens: &Tokens, callee: usize, ty: &str, from_end: usize) -> Option<usize> {
    let list = OperandList::parenthesized(tokens, callee + 1)
        .unwrap_or_else(|| OperandList::new(tokens, callee));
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
