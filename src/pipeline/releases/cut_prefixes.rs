//! Deletes the checks that only dropped releases ran, and merges the prefixes that chose between releases.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::cut_conditions::delete_comment;
use super::prefix_flags::{without_release_tag, write_prefix_flags};
use crate::document::Document;
use crate::syntax::{Edits, Span};
use crate::testfile::{
    COMMENT_PREFIXES, Directive, FileCheckCall, ReleaseSet, TestReleases, find_directives,
};

/// A prefix that not all of a test's releases ran, as it was before the conditions were cut.
pub(super) struct ReleasePrefix {
    name: Vec<u8>,
    releases: ReleaseSet,
    /// Whether it is the name of a revision of rustc.
    is_revision: bool,
}

impl ReleasePrefix {
    /// Those of a test that the user has not frozen.
    pub fn find_all(document: &Document, releases: &TestReleases) -> Vec<Self> {
        let mut all = releases.prefixes();
        all.retain(|name, own| *own != releases.test && !document.settings().freezes(name));
        let is_revision = |name: &[u8]| releases.revisions.iter().any(|it| it.0.as_bytes() == name);
        all.into_iter()
            .map(|(name, releases)| Self {
                name: name.to_vec(),
                releases,
                is_revision: is_revision(name),
            })
            .collect()
    }
}

/// The directives of `text` with one of these prefixes. Each has the index of its own among them.
pub(crate) fn directives_with(text: &[u8], prefixes: &[impl AsRef<[u8]>]) -> Vec<Directive> {
    find_directives(text, &COMMENT_PREFIXES, |directive| {
        prefixes.iter().position(|name| *name.as_ref() == text[directive.name])
    })
}

/// Runs once the conditions are cut. `former` has the prefixes from before that.
pub(super) fn cut(document: &mut Document, former: &[ReleasePrefix], kept: ReleaseSet) {
    let (text, mut edits) = (document.text(), Edits::new());
    let releases = TestReleases::read(text, document.settings());
    let present = releases.prefixes();
    let (live, mut dead): (Vec<_>, Vec<_>) =
        former.iter().partition(|it| it.releases.overlaps(kept));
    let renames = if former.iter().any(|prefix| prefix.is_revision) {
        // rustc's harness chooses the prefixes, so there is no flag to edit.
        if releases.revisions.iter().any(|it| !it.1.overlaps(kept)) {
            return;
        }
        let last = live.iter().filter(|it| it.is_revision && !text.contains_str("revisions:"));
        last.map(|prefix| (&prefix.name[..], b"CHECK".to_vec())).collect()
    } else {
        dead.retain(|prefix| !present.contains_key(&prefix.name[..]));
        merge(document, &releases, live, former, &mut edits)
    };
    let mut names: Vec<&[u8]> = present.keys().copied().collect();
    names.extend(former.iter().map(|prefix| &prefix.name[..]));
    for directive in directives_with(text, &names) {
        let name = &text[directive.name];
        if let Some(heir) = renames.get(name) {
            edits.replace(directive.name, heir);
        } else if dead.iter().any(|prefix| prefix.name == name) {
            delete_comment(
                text,
                Span::new(directive.name.start, directive.pattern.end),
                &mut edits,
            );
        }
    }
    document.restructure(edits);
}

/// Takes each of the `live` prefixes out of the RUN lines if another can do its work. Returns those others.
fn merge<'a>(
    document: &Document,
    releases: &TestReleases,
    mut live: Vec<&'a ReleasePrefix>,
    former: &[ReleasePrefix],
    edits: &mut Edits,
) -> BTreeMap<&'a [u8], Vec<u8>> {
    let (text, settings) = (document.text(), document.settings());
    // Of two that now run alike, the one with the longer name goes.
    live.sort_by_key(|prefix| std::cmp::Reverse(prefix.name.len()));
    let (mut calls, mut renames) = (releases.calls.clone(), BTreeMap::<&[u8], Vec<u8>>::new());
    for ReleasePrefix { name, .. } in live {
        let Some(heir) = heir(text, &calls, name, former).filter(|it| !settings.freezes(it)) else {
            continue;
        };
        for call in &mut calls {
            let Some(index) = call.prefixes.iter().position(|it| it.0 == *name) else { continue };
            if call.releases_of(&heir).is_empty() {
                call.prefixes[index].0 = heir.clone();
            } else {
                call.prefixes.remove(index);
            }
        }
        renames.values_mut().filter(|it| *it == name).for_each(|it| *it = heir.clone());
        renames.insert(name, heir);
    }
    let spelling = releases.feature_spelling().unwrap_or_default();
    match write_prefix_flags(text, settings, &calls, &spelling) {
        Some(flags) => edits.append(flags),
        None => renames.clear(),
    }
    renames
}

/// The prefix that can take over the checks of `name`: one that the same calls run under the same
/// releases, or else an unused one that names no release.
fn heir(
    text: &[u8],
    calls: &[FileCheckCall],
    name: &[u8],
    former: &[ReleasePrefix],
) -> Option<Vec<u8>> {
    let first = calls.iter().find(|call| !call.releases_of(name).is_empty())?;
    let stem = without_release_tag(name);
    let others = first.prefixes.iter().map(|it| &it.0[..]).filter(|other| *other != name);
    let alike =
        others.filter(|other| calls.iter().all(|it| it.releases_of(other) == it.releases_of(name)));
    let is_former = |other: &[u8]| former.iter().any(|it| it.name == other);
    // Two prefixes of one release, such as `NEW` and `NEW-DEBUG`, keep their names if they are all there is.
    let alike = alike.filter(|other| !is_former(other) || without_release_tag(other) == stem);
    if let Some(other) = alike.min_by_key(|other| (*other != stem, is_former(other), other.len())) {
        return Some(other.to_vec());
    }
    let is_settled =
        calls.iter().all(|it| [ReleaseSet::NONE, it.releases].contains(&it.releases_of(name)));
    let plain = if stem == name && calls.len() == 1 { b"CHECK" } else { stem };
    let is_free = calls.iter().all(|call| call.releases_of(plain).is_empty())
        && directives_with(text, &[plain]).is_empty();
    (is_settled && is_free).then(|| plain.to_vec())
}
