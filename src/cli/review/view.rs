//! Lays out the screen: a title, the list, the current entry's details, a message and a prompt.

use std::io;
use std::iter::repeat;

use super::details::EntryDetails;
use super::list::ReviewList;
use super::screen::TerminalScreen;
use super::text::{BOLD, CYAN, FAINT, PLAIN, StyledLine, wrap};
use crate::decisions::{ReviewEntry, ReviewSession};
use crate::pipeline::FindingKind;
use crate::report::count;

pub(super) const NEEDS_LIT: &str =
    "Lit confirms every change to a test, so quit and add --lit COMMAND.";
/// A long message must leave room for the details.
const MOST_MESSAGE_ROWS: usize = 3;
/// A screen with fewer rows shows the list only on request.
const ROWS_FOR_BOTH: usize = 30;

const HELP: [(&str, &str); 16] = [
    ("a", "Accept this test, cause or group; mark findings as seen"),
    ("x", "Mark it XFAIL, with a reason"),
    ("n", "Reject it, so that decisions on its group leave it out; again to take that back"),
    ("A X", "Accept or XFAIL its whole group, as far as the search shows it"),
    ("g", "Accept all tests with generated checks"),
    ("u", "Undo the last decision, and its commit"),
    ("s b", "Skip to the next entry, or go back; so do the right and left arrows"),
    ("] [", "Go to the next or the previous group"),
    ("l Tab", "Show the whole list, or leave it; the arrows, j and k move in it"),
    ("Enter", "Show or hide the files of a group; in the list, open a file"),
    ("/", "Search paths, causes, messages and differences; Esc ends the search"),
    ("m", "Show more: what is folded, every example, every finding"),
    ("Space j k", "Scroll; so do the arrows, Page Up, Page Down, Home and End"),
    ("e", "Open the editor at the line; a test that has changed runs again"),
    ("r", "Run the test again as it now is"),
    ("q", "Quit; every decision is already saved"),
];

/// What takes up most of the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReviewPane {
    Details,
    List,
    Help,
}

pub(super) struct ReviewView<'v, 'a> {
    pub session: &'v mut ReviewSession<'a>,
    pub screen: &'v TerminalScreen,
    kinds: &'v [&'static FindingKind],
    pub has_lit: bool,
    pub list: ReviewList,
    pub pane: ReviewPane,
    /// The rows of the details, with the entry and the width that they were made for.
    pub details: Option<(Vec<StyledLine>, Option<ReviewEntry>, usize)>,
    pub shows_more: bool,
    pub scrolled: usize,
    /// How many rows the main pane had when it was last drawn.
    pub room: usize,
    pub message: StyledLine,
}

impl<'v, 'a> ReviewView<'v, 'a> {
    /// Starts at the first entry that is neither skipped nor rejected or, without one, a new round.
    pub fn new(
        session: &'v mut ReviewSession<'a>,
        screen: &'v TerminalScreen,
        kinds: &'v [&'static FindingKind],
        has_lit: bool,
    ) -> Self {
        let mut list = ReviewList::default();
        list.rebuild(&session.queue);
        let first = list.stops().enumerate().find(|(_, entry)| session.mark_of(entry).is_none());
        let message = match first.map(|(index, entry)| (index, entry.clone())) {
            Some((0, _)) if !has_lit && !session.queue.report.files.is_empty() => NEEDS_LIT,
            Some((0, _)) => "",
            Some((_, entry)) => {
                list.go_to(&entry);
                "Going on after what was skipped or rejected; b goes back."
            }
            None => {
                session.forget_skipped();
                "All that is left has been looked at once, so this is a new round."
            }
        };
        let (details, shows_more, scrolled, room) = Default::default();
        let (pane, message) = (ReviewPane::Details, StyledLine::new(CYAN, message));
        Self {
            session,
            screen,
            kinds,
            has_lit,
            list,
            pane,
            details,
            shows_more,
            scrolled,
            room,
            message,
        }
    }

    pub fn draw(&mut self, prompt: StyledLine) -> io::Result<()> {
        let (width, height) = self.screen.size();
        let (number, total) = self.list.progress();
        let mut title = StyledLine::new(BOLD, format!("Review: {} of {total}", number.min(total)))
            .and(FAINT, format!("   Left: {}", self.session.queue.describe()));
        if !self.list.search.is_empty() {
            title = title.and(CYAN, format!("   Search: {}", self.list.search));
        }
        let rule = |text: &str| {
            StyledLine::new(FAINT, String::from_iter(text.chars().chain(repeat('─')).take(width)))
        };
        let mut rows = vec![title.fitted(width)];
        if self.pane == ReviewPane::Details && height >= ROWS_FOR_BOTH {
            rows.extend(padded(self.list.lines(self.session, width, height / 6), height / 6));
        }
        rows.push(rule(""));
        let mut foot = self.message.wrap(width);
        foot.truncate(if self.message.width() == 0 { 0 } else { MOST_MESSAGE_ROWS });
        foot.extend(prompt.wrap(width));

        self.room = height.saturating_sub(rows.len() + foot.len() + 1).max(1);
        let (main, below) = self.main_pane(width);
        rows.extend(padded(main, self.room));
        rows.push(match below {
            0 => rule(""),
            _ => rule(&format!(
                "── {} below; Space and the arrows scroll ",
                count(below, "more line")
            )),
        });
        rows.extend(foot);
        self.screen.draw(&rows)
    }

    /// Its rows in sight, and how many follow.
    fn main_pane(&mut self, width: usize) -> (Vec<StyledLine>, usize) {
        let (entry, help) = (self.list.current().cloned(), help(width));
        let lines = match (self.pane, &entry) {
            (ReviewPane::Help, _) => &help,
            (_, None) => {
                return (vec![StyledLine::new(PLAIN, "Nothing matches. Esc ends the search.")], 0);
            }
            (ReviewPane::List, _) => return (self.list.lines(self.session, width, self.room), 0),
            (ReviewPane::Details, Some(current)) => {
                if self.details.take_if(|(_, made_for, _)| *made_for != entry).is_some() {
                    (self.scrolled, self.shows_more) = (0, false);
                }
                self.details.take_if(|(.., made_for)| *made_for != width);
                let (session, kinds, shows_more) = (&*self.session, self.kinds, self.shows_more);
                let details =
                    EntryDetails { session, kinds, search: &self.list.search, shows_more, width };
                &self.details.get_or_insert_with(|| (details.of(current), entry.clone(), width)).0
            }
        };
        self.scrolled = self.scrolled.min(lines.len().saturating_sub(self.room));
        let end = lines.len().min(self.scrolled + self.room);
        (lines[self.scrolled..end].to_vec(), lines.len() - end)
    }
}

fn padded(lines: Vec<StyledLine>, rows: usize) -> impl Iterator<Item = StyledLine> {
    lines.into_iter().chain(repeat(StyledLine::default())).take(rows)
}

fn help(width: usize) -> Vec<StyledLine> {
    let line = |(keys, meaning)| {
        StyledLine::new(CYAN.bold(), format!("{keys:10}")).and(PLAIN, meaning).into_code()
    };
    wrap(&HELP.map(line), width)
}
