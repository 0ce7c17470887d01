//! Regexes that choose between what releases print, where no upgrade could tell which choice is whose.
//!
//! A comment at the end of the test tells it, so that `accept-only-new` can cut the regex back:
//!
//! ```text
//! ; COM: {{(or|or disjoint)}} is `or`, from LLVM 18 on `or disjoint`
//! ```

use bstr::ByteSlice;

use super::forms::either;
use crate::syntax::{Span, line_around, number};
use crate::testfile::ReleaseSet;

const COMMENT: &str = "COM: ";

/// A stretch of a check as each release prints it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NotedChoice {
    /// Each form with the first release that prints it, from the oldest on.
    forms: Vec<(u32, Vec<u8>)>,
}

impl NotedChoice {
    /// What all releases print alike so far.
    pub fn new(form: &[u8]) -> Self {
        Self { forms: vec![(0, form.to_vec())] }
    }

    /// The same, except that `release` and all later ones print `form`.
    pub fn with(&self, release: u32, form: &[u8]) -> Self {
        let mut forms = self.within(ReleaseSet::before(release)).forms;
        forms.push((release, form.to_vec()));
        forms.dedup_by(|next, last| next.1 == last.1);
        Self { forms }
    }

    /// The same without the forms that none of the `kept` releases prints.
    pub fn within(&self, kept: ReleaseSet) -> Self {
        let ends =
            self.forms[1..].iter().map(|it| ReleaseSet::before(it.0)).chain([ReleaseSet::ALL]);
        let printed = self.forms.iter().zip(ends);
        let printed = printed.filter(|(it, end)| kept.overlaps(ReleaseSet::since(it.0) & *end));
        let mut forms: Vec<_> = printed.map(|(form, _)| form.clone()).collect();
        if let Some(oldest) = forms.first_mut() {
            oldest.0 = 0;
        }
        Self { forms }
    }

    pub fn form_under(&self, release: u32) -> &[u8] {
        self.forms.iter().rfind(|it| it.0 <= release).map_or(b"", |it| &it.1)
    }

    /// What stands in a check: a regex, unless there is only one form.
    pub fn pattern(&self) -> Vec<u8> {
        let mut forms: Vec<&[u8]> = Vec::new();
        for (_, form) in &self.forms {
            if !forms.contains(&&form[..]) {
                forms.push(form);
            }
        }
        either(&forms)
    }

    /// Its comment, without the mark that starts one. A single form needs none.
    pub fn note(&self) -> Option<Vec<u8>> {
        let [(_, oldest), later @ ..] = &self.forms[..] else { return None };
        let mut note = [COMMENT.as_bytes(), &self.pattern(), b" is `", oldest, b"`"].concat();
        for (release, form) in later {
            note.extend([format!(", from LLVM {release} on `").as_bytes(), form, b"`"].concat());
        }
        (!later.is_empty()).then_some(note)
    }

    /// The choices that a test's comments describe, each with the span of its [`Self::note`].
    pub fn find_all(text: &[u8]) -> Vec<(Span, Self)> {
        let read = |start| {
            let span = Span::new(start, line_around(text, start).end).trimmed(text);
            let parts: Vec<&[u8]> = text[span].split_str("`").collect();
            let form = |[words, form]: &[&[u8]; 2]| {
                let release =
                    words.strip_prefix(b", from LLVM ").and_then(|it| it.strip_suffix(b" on "));
                (release.and_then(number).unwrap_or(0) as u32, form.to_vec())
            };
            let choice = Self { forms: parts.as_chunks().0.iter().map(form).collect() };
            (choice.note()? == text[span]).then_some((span, choice))
        };
        text.find_iter("COM: {{(").filter_map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_tells_each_release_its_form() {
        let choice = NotedChoice::new(b"").with(19, b"nuw ").with(22, b"nsw ");
        let note = choice.note().unwrap();
        assert_eq!(
            note.as_bstr(),
            "COM: {{(nuw |nsw )?}} is ``, from LLVM 19 on `nuw `, from LLVM 22 on `nsw `"
        );
        let text = [b"; ", &note[..], b"\r\n; COM: {{(a|b)}} is prose\n"].concat();
        assert_eq!(NotedChoice::find_all(&text), [(Span::new(2, 2 + note.len()), choice.clone())]);
        assert_eq!(choice.within(ReleaseSet::since(20)).pattern(), b"{{(nuw |nsw )}}");
        assert_eq!(choice.within(ReleaseSet::since(22)).pattern(), b"nsw ");
    }
}
