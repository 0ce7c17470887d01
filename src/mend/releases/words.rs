//! One pattern for two checks that differ in a word or two.

use bstr::ByteSlice;

use crate::pipeline::releases::{NotedChoice, changed, without_common_ends};
use crate::syntax::{Hole, Span, holes};

const MOST_WORDS: usize = 2;
/// A longer form makes a pattern harder to read than two checks.
const LONGEST_FORM: usize = 60;

/// A pattern that both releases match.
pub(super) struct SharedPattern {
    pub text: Vec<u8>,
    /// The choices that it has gained.
    pub choices: Vec<NotedChoice>,
    /// Whether one of them is between the names of registers or values.
    pub chooses_name: bool,
}

/// The noted choices of a test, and the release that is being added to them.
pub(super) struct ChoiceWriter {
    /// Each with its regex.
    noted: Vec<(Vec<u8>, NotedChoice)>,
    target: u32,
}

/// A noted choice in a check.
struct PlacedChoice<'a> {
    choice: &'a NotedChoice,
    /// Its regex, in the check as it is written.
    written: Span,
    /// Its form, in the check as the target sees it.
    resolved: Span,
}

impl ChoiceWriter {
    pub fn new(test: &[u8], target: u32) -> Self {
        let noted = NotedChoice::find_all(test).into_iter().map(|(_, it)| (it.pattern(), it));
        Self { noted: noted.collect(), target }
    }

    pub fn noted(&self) -> impl Iterator<Item = &NotedChoice> {
        self.noted.iter().map(|(_, choice)| choice)
    }

    /// A pattern with the target's form in the place of each noted choice.
    pub fn resolved(&self, pattern: &[u8]) -> Vec<u8> {
        self.resolve(pattern).0
    }

    fn resolve(&self, pattern: &[u8]) -> (Vec<u8>, Vec<PlacedChoice<'_>>) {
        let (mut text, mut copied, mut placed) = (Vec::new(), 0, Vec::new());
        for Hole { span, .. } in all_holes(pattern) {
            let Some((_, choice)) = self.noted.iter().find(|(regex, _)| *regex == pattern[span])
            else {
                continue;
            };
            text.extend(&pattern[copied..span.start]);
            let start = text.len();
            text.extend(choice.form_under(self.target));
            placed.push(PlacedChoice {
                choice,
                written: span,
                resolved: Span::new(start, text.len()),
            });
            copied = span.end;
        }
        text.extend(&pattern[copied..]);
        (text, placed)
    }

    /// The pattern that matches what `old` does, and under the target what `new` does.
    pub fn shared(&self, old: &[u8], new: &[u8]) -> Option<SharedPattern> {
        let ((resolved, placed), new) = (self.resolve(old), self.resolved(new));
        if has_only_gained_options(&resolved, &new) && placed.is_empty() {
            return Some(SharedPattern { text: new, choices: Vec::new(), chooses_name: false });
        }
        let resolved = &resolved[..];
        let (mut replacements, mut choices, mut chooses_name) = (Vec::new(), Vec::new(), false);
        for (span, form) in differences(resolved, &new)? {
            chooses_name |= is_name(&resolved[..span.start], &resolved[span]);
            let touches =
                |it: &&PlacedChoice| it.resolved.start <= span.end && span.start <= it.resolved.end;
            let (written, choice) = match placed.iter().find(touches) {
                Some(PlacedChoice { choice, written, resolved: own }) => {
                    if span.start < own.start || own.end < span.end {
                        return None;
                    }
                    (*written, choice.with(self.target, &changed(resolved, *own, &[(span, form)])))
                }
                None => {
                    let earlier = placed.iter().rfind(|it| it.resolved.end < span.start);
                    let start = earlier
                        .map_or(span.start, |it| span.start - it.resolved.end + it.written.end);
                    (
                        Span::new(start, start + span.len()),
                        NotedChoice::new(&resolved[span]).with(self.target, form),
                    )
                }
            };
            // FileCheck would take a brace before the regex for its start.
            if old[..written.start].ends_with(b"{") {
                return None;
            }
            replacements.push((written, choice.pattern()));
            choices.push(choice);
        }
        let replacements: Vec<_> = replacements.iter().map(|(span, it)| (*span, &it[..])).collect();
        let text = changed(old, Span::new(0, old.len()), &replacements);
        Some(SharedPattern { text, choices, chooses_name })
    }
}

fn all_holes(pattern: &[u8]) -> impl Iterator<Item = Hole> {
    holes(pattern, Span::new(0, pattern.len()))
}

/// Whether `new` is `old` with more words that may be missing, as in `zext {{(nneg )?}}i32`.
fn has_only_gained_options(old: &[u8], new: &[u8]) -> bool {
    let is_gained = |it: &Hole| new[it.span].ends_with(b")?}}") && !old.contains_str(&new[it.span]);
    let gained: Vec<_> = all_holes(new).filter(is_gained).map(|it| (it.span, &b""[..])).collect();
    changed(new, Span::new(0, new.len()), &gained) == old
}

/// Each stretch of `old` that `new` has in another form. None unless they are few words, between the same holes.
fn differences<'a>(old: &[u8], new: &'a [u8]) -> Option<Vec<(Span, &'a [u8])>> {
    let [in_old, in_new] = [old, new].map(|text| {
        all_holes(text).map(|hole| hole.span).chain([Span::at(text.len())]).collect::<Vec<_>>()
    });
    if !in_old.iter().map(|&it| &old[it]).eq(in_new.iter().map(|&it| &new[it])) {
        return None;
    }
    let (mut differences, mut old_start, mut new_start) = (Vec::new(), 0, 0);
    for (old_hole, new_hole) in in_old.into_iter().zip(in_new) {
        let (was, is, skipped) =
            without_common_ends(&old[old_start..old_hole.start], &new[new_start..new_hole.start]);
        if was != is {
            differences.push((Span::new(old_start + skipped, old_start + skipped + was.len()), is));
        }
        (old_start, new_start) = (old_hole.end, new_hole.end);
    }
    let lost: Vec<_> = differences.iter().flat_map(|(span, _)| words(&old[*span])).collect();
    let gained: Vec<_> = differences.iter().flat_map(|(_, form)| words(form)).collect();
    let missing =
        |own: &[&[u8]], other: &[&[u8]]| own.iter().filter(|it| !other.contains(it)).count();
    // Two choices can be mixed, so each must make sense without the other.
    let are_independent = differences.len() == 1
        || missing(&lost, &gained) == lost.len()
            && differences.iter().all(|(span, form)| span.is_empty() || form.is_empty());
    let is_usable = |&(span, form): &(Span, &[u8])| {
        [&old[span], form].iter().all(|it| it.len() <= LONGEST_FORM && !it.contains(&b'`'))
            && is_held_in_place(old, span, form)
    };
    let is_small = missing(&lost, &gained).max(missing(&gained, &lost)) <= MOST_WORDS;
    (is_small && are_independent && differences.iter().all(is_usable)).then_some(differences)
}

/// The words of a form. What stands in brackets belongs to one, as in `range(i32 0, 5)`.
fn words(form: &[u8]) -> Vec<&[u8]> {
    let mut depth = 0usize;
    let words = form.split(|byte| {
        depth = depth.saturating_sub(usize::from(b")]>".contains(byte)))
            + usize::from(b"([<".contains(byte));
        depth == 0 && b" \t,".contains(byte)
    });
    words.filter(|word| !word.is_empty()).collect()
}

/// Whether the longer of two forms still counts. `ret {{(void)?}}` would match every `ret`.
fn is_held_in_place(pattern: &[u8], span: Span, form: &[u8]) -> bool {
    let (before, after) = (pattern[..span.start].trim_ascii(), pattern[span.end..].trim_ascii());
    let is_open_before =
        before.is_empty() || [&b"{{.*}}"[..], b"{{.+}}"].iter().any(|it| before.ends_with(it));
    let is_open_after = after.is_empty() || after.starts_with(b"{{.");
    let [short, long] =
        if span.len() < form.len() { [&pattern[span], form] } else { [form, &pattern[span]] };
    !(is_open_before && long.ends_with(short) || is_open_after && long.starts_with(short))
}

/// Whether `form`, which follows `before`, has the name of a value or a register.
fn is_name(before: &[u8], form: &[u8]) -> bool {
    let is_register = |word: &[u8]| {
        let letters = word.trim_end_with(|it| it.is_ascii_digit());
        (1..word.len().min(4)).contains(&letters.len())
            && letters != b"i"
            && letters.iter().all(u8::is_ascii_lowercase)
    };
    matches!(before.last(), Some(b'%' | b'$'))
        || form.iter().any(|byte| b"%$".contains(byte))
        || form.split(|byte| !byte.is_ascii_alphanumeric()).any(is_register)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(notes: &str, old: &str, new: &str) -> Option<String> {
        let pattern =
            ChoiceWriter::new(notes.as_bytes(), 22).shared(old.as_bytes(), new.as_bytes())?;
        Some(String::from_utf8(pattern.text).unwrap())
    }

    #[test]
    fn a_word_or_two_become_a_choice() {
        for (old, new, both) in [
            (
                "[[A:%.*]] = add i8 [[B]], 1",
                "[[A:%.*]] = add nuw i8 [[B]], 1",
                "[[A:%.*]] = add {{(nuw )?}}i8 [[B]], 1",
            ),
            (
                "load i8, ptr %p, align 4",
                "load i8, ptr %p, align 16",
                "load i8, ptr %p, align {{(4|16)}}",
            ),
            (
                "define i8 @f(",
                "define range(i8 0, 5) i8 @f(",
                r"define {{(range\(i8 0, 5\) )?}}i8 @f(",
            ),
            ("zext i8", "zext {{(nneg )?}}i8", "zext {{(nneg )?}}i8"),
        ] {
            assert_eq!(shared("", old, new).as_deref(), Some(both));
        }
    }

    #[test]
    fn a_choice_that_would_check_less_is_not_made() {
        for (old, new) in [
            ("load i8, ptr %p, align 4", "load i8, ptr %p"),
            ("call {{.*}} nonnull ptr", "call {{.*}} ptr"),
            ("icmp sgt i8 [[A]], 4", "icmp sge i8 [[A]], 5"),
            ("add i8 [[A]], [[B]]", "add i8 [[B]], [[A]]"),
            ("mul i8 %a, 2", "call i16 @twice(i16 %b)"),
        ] {
            assert_eq!(shared("", old, new), None, "{old}");
        }
    }

    #[test]
    fn a_third_release_adds_a_form() {
        let note = "; COM: {{(4|8)}} is `4`, from LLVM 19 on `8`\n";
        let old = "load i8, align {{(4|8)}}, !a";
        assert_eq!(
            shared(note, old, "load i8, align 16, !a").unwrap(),
            "load i8, align {{(4|8|16)}}, !a"
        );
        assert_eq!(
            shared(note, old, "load i8, align 8, !b").unwrap(),
            "load i8, align {{(4|8)}}, !{{(a|b)}}"
        );
    }
}
