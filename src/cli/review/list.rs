//! The list of groups and their files, narrowed by a search, and the place in it.

use std::collections::BTreeSet;

use super::text::{BOLD, CYAN, FAINT, PLAIN, RED, StyledLine};
use crate::decisions::{ReviewEntry, ReviewMark, ReviewQueue, ReviewSession};
use crate::report::{GroupKind, count, display_path};

struct ListRow {
    entry: ReviewEntry,
    /// Whether it asks for a decision. The heading of a group that is read file by file does not.
    is_stop: bool,
    /// For a heading, how many of the group's files match the search.
    found: usize,
}

#[derive(Default)]
pub(super) struct ReviewList {
    pub search: String,
    /// The groups that the user has opened or closed, against their default.
    toggled: BTreeSet<String>,
    rows: Vec<ListRow>,
    position: usize,
}

impl ReviewList {
    /// There is none while a search matches nothing.
    pub fn current(&self) -> Option<&ReviewEntry> {
        self.rows.get(self.position).map(|row| &row.entry)
    }

    pub fn current_stop(&self) -> Option<&ReviewEntry> {
        self.rows.get(self.position).filter(|row| row.is_stop).map(|row| &row.entry)
    }

    pub fn stops(&self) -> impl Iterator<Item = &ReviewEntry> {
        self.rows.iter().filter(|row| row.is_stop).map(|row| &row.entry)
    }

    /// How many stops there are up to this place, and in all.
    pub fn progress(&self) -> (usize, usize) {
        let passed = self.rows.iter().take(self.position + 1).filter(|row| row.is_stop).count();
        (passed.max(1), self.stops().count())
    }

    /// Follows a change of the queue or the search. If the current entry is gone, its place goes to the
    /// first stop that has not been passed, since a decision may reorder the groups.
    pub fn rebuild(&mut self, queue: &ReviewQueue) {
        let before = std::mem::take(&mut self.rows);
        for group in &queue.groups {
            let found = queue.search(group, &self.search);
            if found.is_empty() {
                continue;
            }
            let entry = |file| ReviewEntry { group: group.name.clone(), file };
            let is_open = (!group.is_one_decision() || !self.search.is_empty())
                != self.toggled.contains(&group.name);
            let is_stop = group.is_one_decision() || !is_open;
            self.rows.push(ListRow { entry: entry(None), is_stop, found: found.len() });
            let files = found.into_iter().filter(|_| is_open).map(|name| entry(Some(name.clone())));
            self.rows.extend(files.map(|entry| ListRow { entry, is_stop: true, found: 0 }));
        }
        if !before.get(self.position).is_some_and(|row| self.go_to(&row.entry)) {
            let passed = before.iter().take(self.position).map(|row| &row.entry);
            let passed: BTreeSet<&ReviewEntry> = passed.collect();
            let next = self.rows.iter().position(|row| row.is_stop && !passed.contains(&row.entry));
            self.position = next.unwrap_or(self.rows.len().saturating_sub(1));
        }
    }

    /// A search goes to its first file. Without one, the place stays.
    pub fn set_search(&mut self, search: String, queue: &ReviewQueue) {
        self.search = search;
        self.rebuild(queue);
        if !self.search.is_empty() {
            self.position = self.rows.iter().position(|row| row.entry.file.is_some()).unwrap_or(0);
        }
    }

    /// Says whether the list has the entry.
    pub fn go_to(&mut self, entry: &ReviewEntry) -> bool {
        let place = self.rows.iter().position(|row| row.entry == *entry);
        self.position = place.unwrap_or(self.position);
        place.is_some()
    }

    pub fn move_by(&mut self, rows: isize) {
        let last = self.rows.len().saturating_sub(1);
        self.position = self.position.saturating_add_signed(rows).min(last);
    }

    /// Goes to the nearest stop, or heading, in one direction. Says whether there is one.
    pub fn move_to_next(&mut self, is_forward: bool, to_heading: bool) -> bool {
        let fits = |index: &usize| {
            if to_heading {
                self.rows[*index].entry.file.is_none()
            } else {
                self.rows[*index].is_stop
            }
        };
        let next = match is_forward {
            true => (self.position + 1..self.rows.len()).find(fits),
            false => (0..self.position).rfind(fits),
        };
        self.position = next.unwrap_or(self.position);
        next.is_some()
    }

    /// Shows or hides the files of the current group, and goes to its heading.
    pub fn toggle_group(&mut self, queue: &ReviewQueue) {
        let Some(group) = self.current().map(|entry| entry.group.clone()) else { return };
        if !self.toggled.remove(&group) {
            self.toggled.insert(group.clone());
        }
        self.go_to(&ReviewEntry { group, file: None });
        self.rebuild(queue);
    }

    /// The rows around the current one, below the heading of the first of them.
    pub fn lines(&self, session: &ReviewSession, width: usize, height: usize) -> Vec<StyledLine> {
        let first = self.position.saturating_sub(height / 2);
        let first = first.min(self.rows.len().saturating_sub(height));
        let heading = self.rows.iter().take(first + 1).rposition(|row| row.entry.file.is_none());
        let indices = heading.into_iter().chain(first + 1..self.rows.len()).take(height);
        indices.map(|index| self.line(index, session, width)).collect()
    }

    fn line(&self, index: usize, session: &ReviewSession, width: usize) -> StyledLine {
        let ListRow { entry, found, .. } = &self.rows[index];
        let group = session.queue.group(entry);
        let kind = group.tests().map(|tests| tests.kind);
        let (label, figures) = match &entry.file {
            Some(name) => {
                let remark = session.queue.test(name).zip(kind).map(|(test, it)| test.remark(it));
                (
                    StyledLine::new(PLAIN, format!("  {}", display_path(name))),
                    remark.unwrap_or_default(),
                )
            }
            None => {
                let is_open = self.rows.get(index + 1).is_some_and(|it| it.entry.file.is_some());
                let all = group
                    .tests()
                    .map_or_else(|| count(group.files.len(), "file"), |it| it.figures());
                let figures =
                    if *found < group.files.len() { format!("{found} of {all}") } else { all };
                let style = if kind == Some(GroupKind::Differs) { RED.bold() } else { BOLD };
                (
                    StyledLine::new(FAINT, if is_open { "▾ " } else { "▸ " })
                        .and(style, &group.name),
                    figures,
                )
            }
        };
        let mark = match session.mark_of(entry) {
            Some(ReviewMark::Rejected) => StyledLine::new(RED, " rejected"),
            Some(ReviewMark::Skipped) => StyledLine::new(FAINT, " skipped"),
            None => StyledLine::default(),
        };
        let end = mark.and(CYAN, format!(" {figures}")).fitted_within(width / 2);
        let is_current = index == self.position;
        let start = StyledLine::new(BOLD, if is_current { "> " } else { "  " }).followed_by(label);
        let line = start.fitted(width - end.width()).followed_by(end);
        if is_current { line.highlighted() } else { line }
    }
}
