//! Keeps `[[@LINE+N]]` pointing at the same line when lines come or go.

use super::history::forward;
use crate::syntax::{Change, Edits, Span, number};
use memchr::{memchr_iter, memmem};

/// Edits to `new` that mend the offsets which `changes` made false.
pub(super) fn follow(old: &[u8], new: &[u8], changes: &[Change]) -> Edits {
    let mut edits = Edits::new();
    let mut uses = memmem::find_iter(old, "@LINE").peekable();
    if uses.peek().is_none() {
        return edits;
    }
    let line_ends = |text| memchr_iter(b'\n', text).chain([text.len()]).collect::<Vec<_>>();
    let line_of = |ends: &[usize], offset| ends.partition_point(|&end| end < offset);
    let (old_ends, new_ends) = (line_ends(old), line_ends(new));
    for start in uses {
        let Some((digits, below)) = distance(old, start + "@LINE".len()) else { continue };
        let here = line_of(&old_ends, start);
        let target = number(&old[digits]).and_then(|lines| {
            if below { here.checked_add(lines) } else { here.checked_sub(lines) }
        });
        let Some(&target_end) = target.and_then(|line| old_ends.get(line)) else { continue };
        let moved = forward(changes, digits.start);
        let lines =
            line_of(&new_ends, forward(changes, target_end)).abs_diff(line_of(&new_ends, moved));
        let survives = new[..moved].ends_with(&old[start..digits.start])
            && new[moved..].starts_with(&old[digits]);
        if survives && Some(lines) != number(&old[digits]) {
            edits.replace(Span::new(moved, moved + digits.len()), lines.to_string());
        }
    }
    edits
}

/// The digits of the `+N` or `-N` at `offset`, and whether it is a plus.
fn distance(text: &[u8], offset: usize) -> Option<(Span, bool)> {
    let skip = |from: usize, wanted: fn(&&u8) -> bool| {
        from + text[from..].iter().take_while(wanted).count()
    };
    let sign = skip(offset, |&&byte| byte == b' ');
    let below = *text.get(sign).filter(|byte| matches!(byte, b'+' | b'-'))? == b'+';
    let start = skip(sign + 1, |&&byte| byte == b' ');
    Some((Span::new(start, skip(start, |byte| byte.is_ascii_digit())), below))
}
