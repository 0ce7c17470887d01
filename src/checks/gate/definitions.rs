//! Moves the definition of a FileCheck variable to its next use when an edit removes it.

use crate::checks::{CheckedFile, Suffix};
use crate::syntax::{AppliedEdit, Edits, Span, contains, forward, holes};
use rustc_hash::{FxHashMap, FxHashSet};

/// A definition that is no longer in the text.
pub(crate) struct LostDefinition {
    name: Vec<u8>,
    regex: Vec<u8>,
    /// The whole hole, as written.
    definition: Vec<u8>,
    /// Whether it stood before the `=` of an instruction.
    is_result: bool,
    prefix: Vec<u8>,
    /// Where it would stand in the new text.
    offset: usize,
}

/// The definitions that `changes` remove from `text` in making `new`.
pub(crate) fn lost<'a>(
    text: &[u8],
    test: impl Fn() -> CheckedFile<'a>,
    new: &[u8],
    changes: &[AppliedEdit],
) -> Vec<LostDefinition> {
    let mut lost = Vec::new();
    for change in changes.iter().filter(|change| {
        change.old.len() >= "[[X:]]".len()
            && contains(&text[change.old], "[[")
            && contains(&text[change.old], ":")
    }) {
        let directives = &test().checks.directives;
        let first =
            directives.partition_point(|directive| directive.pattern.end <= change.old.start);
        for directive in directives[first..]
            .iter()
            .take_while(|directive| directive.pattern.start < change.old.end)
        {
            let removed = Span::new(
                directive.pattern.start.max(change.old.start),
                directive.pattern.end.min(change.old.end),
            );
            for hole in holes(text, removed).filter(|_| !directive.literal) {
                let (Some(name), Some(regex)) = (hole.name, hole.regex) else { continue };
                if !holes(new, change.new)
                    .any(|kept| kept.name.is_some_and(|kept| new[kept] == text[name]))
                {
                    lost.push(LostDefinition {
                        name: text[name].to_vec(),
                        regex: text[regex].to_vec(),
                        definition: text[hole.span].to_vec(),
                        is_result: text[hole.span.end..].starts_with(b" = "),
                        prefix: text[directive.name].to_vec(),
                        offset: forward(changes, hole.span.start).min(change.new.start),
                    });
                }
            }
        }
    }
    if !lost.is_empty() {
        let gained = gained(text, new, changes);
        lost.retain(|lost| {
            let offsets = gained.get(&lost.name[..]).map_or(&[][..], Vec::as_slice);
            // A definition that an edit has only moved up within its function is not lost.
            let nearest = offsets[..offsets.partition_point(|&it| it < lost.offset)].last();
            nearest.is_none_or(|&offset| contains(&new[offset..lost.offset], "-LABEL"))
        });
    }
    lost
}

/// For each variable, the offsets at which `changes` have added a definition of it.
fn gained<'a>(
    text: &[u8],
    new: &'a [u8],
    changes: &[AppliedEdit],
) -> FxHashMap<&'a [u8], Vec<usize>> {
    let mut gained = FxHashMap::<_, Vec<_>>::default();
    for change in changes.iter().filter(|change| contains(&new[change.new], "[[")) {
        let before = holes(text, change.old).filter(|hole| hole.defines());
        let before: FxHashSet<&[u8]> = before.filter_map(|hole| Some(&text[hole.name?])).collect();
        for hole in holes(new, change.new).filter(|hole| hole.defines()) {
            if let Some(name) = hole.name.map(|name| &new[name]).filter(|it| !before.contains(it)) {
                gained.entry(name).or_default().push(hole.span.start);
            }
        }
    }
    gained
}

/// Defines each lost variable at its next use, in every stream that had the definition.
pub(crate) fn restore(
    CheckedFile { text, checks, .. }: CheckedFile,
    lost: &[LostDefinition],
    edits: &mut Edits,
) {
    let names: FxHashSet<&[u8]> = lost.iter().map(|lost| &lost.name[..]).collect();
    let mut mentions: FxHashMap<(&[u8], usize), Vec<_>> = FxHashMap::default();
    let first = lost.iter().map(|lost| lost.offset).min().unwrap_or(0);
    let below =
        &checks.directives[checks.directives.partition_point(|it| it.pattern.end < first)..];
    for directive in below.iter().filter(|directive| !directive.literal) {
        for hole in holes(text, directive.pattern) {
            if let Some(name) =
                hole.name.map(|name| &text[name]).filter(|name| names.contains(name))
            {
                mentions.entry((name, directive.prefix)).or_default().push((hole, directive));
            }
        }
    }
    let mut streams: FxHashMap<&[u8], Vec<_>> = FxHashMap::default();
    for stream in checks.distinct_streams() {
        for &prefix in &stream.prefixes {
            streams.entry(&checks.prefixes[prefix].name).or_default().push(stream);
        }
    }
    let mut rewritten = FxHashSet::default();
    // Of two lost definitions before one use, the later one counts.
    for lost in lost.iter().rev() {
        for stream in streams.get(&lost.prefix[..]).into_iter().flatten() {
            let next = |from: usize| {
                let lists =
                    stream.prefixes.iter().filter_map(|&id| mentions.get(&(&lost.name[..], id)));
                let firsts = lists.filter_map(|list| {
                    list.get(list.partition_point(|(hole, _)| hole.span.start < from))
                });
                firsts.min_by_key(|(hole, _)| hole.span.start).filter(|(hole, _)| !hole.defines())
            };
            let mut from = lost.offset;
            while let Some(&(hole, directive)) = next(from) {
                from = hole.span.end;
                // A `-NOT` matches nothing, so it cannot define; it gets the regex alone.
                let defines = directive.suffix != Suffix::Not;
                if !rewritten.insert(hole.span.start) {
                    break;
                } else if defines {
                    let rest = &text[hole.span.end..directive.pattern.end];
                    edits.replace(hole.span, lost.definition_before(rest, next(from).is_some()));
                    break;
                }
                let regex = if lost.regex.is_empty() { b"[0-9]+" } else { &lost.regex[..] };
                edits.replace(hole.span, [b"{{", regex, b"}}"].concat());
            }
        }
    }
}

impl LostDefinition {
    /// The definition for a place where `rest` follows. With nothing there to stop it,
    /// a `.*` would take in the rest of the line, and later uses would not match.
    fn definition_before(&self, rest: &[u8], is_used_again: bool) -> Vec<u8> {
        let unbounded =
            matches!(rest, [] | [b',' | b')'] | [b'{', b'{', ..] | [b',', b' ', b'{', b'{', ..]);
        let too_wide = self
            .regex
            .strip_suffix(b".*")
            .or(self.regex.strip_suffix(b".+"))
            .filter(|_| unbounded && is_used_again);
        // The deleted line may have had a numbered result, while the value in its place has a name.
        let too_narrow = self
            .regex
            .strip_suffix(b"[0-9]+")
            .or(self.regex.strip_suffix(b"[0-9]*"))
            .filter(|_| self.is_result);
        match too_wide.or(too_narrow) {
            Some(start) => [b"[[", &self.name[..], b":", start, b"[^ ,)]+]]"].concat(),
            None => self.definition.clone(),
        }
    }
}
