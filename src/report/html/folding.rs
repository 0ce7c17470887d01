//! Writes a changed line once instead of twice, which makes the packs a fifth smaller.
//!
//! A removed and an added line become `~START|OLD|NEW|END`, with [`SEPARATOR`] for the bar.
//! `unfold` in `data.js` undoes it.

use bstr::ByteSlice;

const SEPARATOR: u8 = 1;

/// Folds each run of removed lines with the added ones that follow, if there are as many.
pub(super) fn fold(hunks: &[u8]) -> Vec<u8> {
    let lines: Vec<&[u8]> = hunks.lines_with_terminator().collect();
    let mut runs = lines.chunk_by(|left, right| left[0] == right[0]).peekable();
    let can_fold = |run: &[&[u8]], sign| {
        run.iter().all(|it| it[0] == sign && it.ends_with(b"\n") && !it.contains(&SEPARATOR))
    };
    let mut folded = Vec::with_capacity(hunks.len());
    while let Some(run) = runs.next() {
        match runs.next_if(|it| it.len() == run.len() && can_fold(run, b'-') && can_fold(it, b'+'))
        {
            Some(added) => {
                run.iter().zip(added).for_each(|(old, new)| pair(&old[1..], &new[1..], &mut folded))
            }
            None => run.iter().for_each(|line| folded.extend_from_slice(line)),
        }
    }
    folded
}

/// Both lines end in a newline. Only ASCII is shared, so that no character is cut in two.
fn pair(old: &[u8], new: &[u8], folded: &mut Vec<u8>) {
    let is_shared = |(left, right): &(&u8, &u8)| left == right && left.is_ascii();
    let end = old.iter().rev().zip(new.iter().rev()).take_while(is_shared).count();
    let (own, other) = (&old[..old.len() - end], &new[..new.len() - end]);
    let start = own.iter().zip(other).take_while(is_shared).count();
    folded.push(b'~');
    for part in [&own[..start], &own[start..], &other[start..]] {
        folded.extend_from_slice(part);
        folded.push(SEPARATOR);
    }
    folded.extend_from_slice(&old[own.len()..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_of_one_length_fold_and_no_character_is_cut() {
        let folded = |text: &str| fold(text.as_bytes()).to_str().unwrap().replace('\u{1}', "|");
        assert_eq!(folded("-f(i8*)\r\n-aa\n+f(ptr)\r\n+a\n b\n"), "~f(|i8*|ptr|)\r\n~|a||a\n b\n");
        assert_eq!(folded("-ä\n+ö\n"), "~|ä|ö|\n");
        for kept in ["-a\n-b\n+c\n", "-a\n+b", "+a\n-b\n"] {
            assert_eq!(folded(kept), kept);
        }
        assert_eq!(folded("-\u{1}\n+a\n"), "-|\n+a\n");
    }
}
