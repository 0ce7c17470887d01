//! Reads the keys that a person presses in `review`, and moves through the entries or decides on them.

use std::path::PathBuf;
use std::{fs, io};

use crossterm::event::KeyCode::{
    self, Backspace, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};

use super::editor;
use super::screen::TerminalInput;
use super::text::{BOLD, CYAN, PLAIN, RED, StyledLine};
use super::view::{NEEDS_LIT, ReviewPane, ReviewView};
use crate::decisions::{ReviewEntry, ReviewSession};
use crate::report::{GroupKind, count, display_path};

impl<'a> ReviewView<'_, 'a> {
    /// Ends when the user quits, or nothing is left.
    pub fn run(&mut self) -> io::Result<()> {
        while !self.session.queue.groups.is_empty() {
            self.draw(self.offered_keys())?;
            let key = match self.screen.read()? {
                TerminalInput::Interrupt | TerminalInput::Key(Char('q')) => break,
                TerminalInput::Key(key) => key,
                TerminalInput::Resized => continue,
            };
            self.message = StyledLine::default();
            match (key, self.pane) {
                (Esc, ReviewPane::Details) if self.list.search.is_empty() => break,
                (Char('/'), _) => self.search()?,
                (Char('u'), ReviewPane::Details | ReviewPane::List) => self.undo(),
                _ if self.navigate(key) => {}
                _ => match self.list.current().cloned() {
                    Some(entry) => self.decide(key, entry)?,
                    None => continue,
                },
            }
        }
        Ok(())
    }

    fn offered_keys(&self) -> StyledLine {
        let entry = self.list.current().filter(|_| self.pane != ReviewPane::Help);
        let is_test = entry.is_some_and(|it| self.session.queue.group(it).tests().is_some());
        let (is_finding, runs) = (entry.is_some() && !is_test, is_test && self.has_lit);
        let is_file = entry.is_some_and(|it| it.file.is_some());
        let mends = |entry: &ReviewEntry| {
            !self.session.mended_by(entry, &Vec::from_iter(entry.file.clone())).is_empty()
        };
        let is_in_list = self.pane == ReviewPane::List;
        let keys = [
            ("a", "accept", runs && (!is_file || entry.is_some_and(mends))),
            ("x", "XFAIL", runs),
            ("a", "seen", is_finding),
            ("n", "reject", entry.is_some()),
            (if runs { "A/X" } else { "A" }, "group", is_file && (runs || is_finding)),
            ("u", "undo", self.session.can_undo()),
            ("s", "skip", !is_in_list),
            ("m", if self.shows_more { "less" } else { "more" }, !is_in_list),
            ("Enter", "open", is_in_list),
            ("l", if is_in_list { "close" } else { "list" }, true),
            ("/", "search", true),
            ("?", "keys", true),
            ("q", "quit", true),
        ];
        let offered = keys.into_iter().filter(|(.., is_offered)| *is_offered);
        offered.fold(StyledLine::default(), |line, (key, meaning, _)| {
            line.and(CYAN.bold(), key).and(PLAIN, format!(" {meaning}  "))
        })
    }

    /// Says whether the key was one that only moves.
    fn navigate(&mut self, key: KeyCode) -> bool {
        let page = self.room as isize;
        let rows = match key {
            Down | Char('j') => 1,
            Up | Char('k') => -1,
            PageDown | Char(' ') => page,
            PageUp => -page,
            End => isize::MAX,
            Home => isize::MIN,
            _ => 0,
        };
        let is_on_a_file = self.list.current().is_some_and(|entry| entry.file.is_some());
        match (key, self.pane) {
            (_, ReviewPane::List) if rows != 0 => self.list.move_by(rows),
            _ if rows != 0 => self.scrolled = self.scrolled.saturating_add_signed(rows),
            (_, ReviewPane::Help) => (self.pane, self.scrolled) = (ReviewPane::Details, 0),
            (Char('?'), _) => (self.pane, self.scrolled) = (ReviewPane::Help, 0),
            (Char('l') | Tab, ReviewPane::Details) => self.pane = ReviewPane::List,
            (Char('l') | Tab | Esc, ReviewPane::List) => self.pane = ReviewPane::Details,
            (Enter, ReviewPane::List) if is_on_a_file => self.pane = ReviewPane::Details,
            (Enter, _) => self.list.toggle_group(&self.session.queue),
            (Esc, _) => self.set_search(String::new()),
            (Char('m'), _) => (self.shows_more, self.details) = (!self.shows_more, None),
            (Char('s') | Right, _) => {
                if let Some(entry) = self.list.current_stop() {
                    self.session.skip(entry);
                }
                self.go_on();
            }
            (Char('b') | Left, _) => _ = self.list.move_to_next(false, false),
            (Char(bracket @ ('[' | ']')), _) => _ = self.list.move_to_next(bracket == ']', true),
            _ => return false,
        }
        true
    }

    fn go_on(&mut self) {
        if !self.list.move_to_next(true, false) {
            self.message = StyledLine::new(CYAN, "That was the last entry; q quits.");
        }
    }

    fn set_search(&mut self, search: String) {
        self.list.set_search(search, &self.session.queue);
        (self.details, self.scrolled) = (None, 0);
    }

    /// Asks for a search text, and filters the list anew after each key.
    fn search(&mut self) -> io::Result<()> {
        self.pane = ReviewPane::List;
        let search = self.ask("Search:", |view, typed| view.set_search(typed.to_owned()))?;
        self.set_search(search.unwrap_or_default());
        self.pane = ReviewPane::Details;
        Ok(())
    }

    fn decide(&mut self, key: KeyCode, mut entry: ReviewEntry) -> io::Result<()> {
        if matches!(key, Char('A' | 'X')) {
            entry.file = None;
        }
        let files = self.session.files_of(&entry, &self.list.search);
        let is_test = self.session.queue.group(&entry).tests().is_some();
        match (key, &entry.file) {
            (Char('n'), _) if self.session.toggle_rejection(&entry) => self.go_on(),
            (Char('e'), _) => self.edit(&entry, files.first())?,
            (Char('a' | 'A'), _) if !is_test => {
                let question =
                    format!("Mark {} in {} as seen?", entry.group, count(files.len(), "file"));
                if entry.file.is_some() || self.confirm(&question)? {
                    self.carry_out(|session| Ok(session.see(&entry, &files)));
                }
            }
            _ if !is_test => {}
            (Char('a' | 'A' | 'x' | 'X' | 'g' | 'r'), _) if !self.has_lit => {
                self.message = StyledLine::new(RED, NEEDS_LIT)
            }
            (Char('a' | 'A'), _) => self.accept(&entry, &files)?,
            (Char('x' | 'X'), name) => {
                let what = name.as_ref().map_or(count(files.len(), "test"), |_| "it".to_owned());
                let question = format!("Why mark {what} XFAIL? (Esc cancels)");
                if let Some(reason) = self.ask(&question, |_, _| ())? {
                    self.with_lit(|session| session.expect_failure(&entry, &files, &reason))?;
                }
            }
            (Char('r'), Some(name)) => self.with_lit(|session| session.run_again(name))?,
            (Char('g'), _) => {
                let tests = count(self.session.generated_tests().len(), "test");
                if self.confirm(&format!(
                    "Accept whatever differs in {tests} with generated checks?"
                ))? {
                    self.with_lit(|session| session.accept_generated(&entry))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Asks first where it would take more than the screen has shown, or weaken a test.
    fn accept(&mut self, entry: &ReviewEntry, files: &[PathBuf]) -> io::Result<()> {
        let group = self.session.queue.group(entry).tests().filter(|_| entry.file.is_none());
        let loss = entry.file.as_ref().and_then(|name| self.session.last.loss(name));
        let question = match (group, &loss) {
            (Some(group), _) if group.kind == GroupKind::Differs => {
                self.message =
                    StyledLine::new(RED, "Tests that behave differently are accepted one by one.");
                return Ok(());
            }
            (Some(group), _) if group.accept_flags().is_empty() => {
                let tests = count(self.session.mended_by(entry, files).len(), "test");
                Some(format!("Accept whatever differs in {tests}?"))
            }
            (_, Some(loss)) => Some(format!("The new checks see less: {loss}. Take them even so?")),
            _ => None,
        };
        if question.map_or(Ok(true), |question| self.confirm(&question))? {
            self.with_lit(|session| session.accept(entry, files, loss.is_some()))?;
        }
        Ok(())
    }

    /// Opens the editor, and runs a failing test again if that has changed it.
    fn edit(&mut self, entry: &ReviewEntry, name: Option<&PathBuf>) -> io::Result<()> {
        let (Some(name), screen, has_lit) = (name, self.screen, self.has_lit) else {
            return Ok(());
        };
        let edit = |session: &mut ReviewSession| {
            let (path, queue) = (session.last.path(name), &session.queue);
            let (before, line) = (fs::read(&path).ok(), queue.line(queue.group(entry), name));
            session.prepare_edit(name);
            editor::open(&path, line).map_err(|error| io::Error::other(format!("{error:#}")))?;
            if fs::read(&path).ok() == before {
                Ok("The file is as it was.".to_owned())
            } else if has_lit && session.queue.test(name).is_some() {
                session.run_again(name)
            } else {
                Ok(format!("{} has changed.", display_path(name)))
            }
        };
        screen.lend(|| self.carry_out(edit))
    }

    fn undo(&mut self) {
        let mut place = None;
        self.carry_out(|session| {
            let (entry, message) = session.undo()?;
            place = Some(entry);
            Ok(message)
        });
        if let Some(entry) = place {
            self.list.go_to(&entry);
        }
    }

    /// Makes a decision that lit has to confirm.
    fn with_lit(
        &mut self,
        action: impl FnOnce(&mut ReviewSession<'a>) -> io::Result<String>,
    ) -> io::Result<()> {
        self.message = StyledLine::new(CYAN, "Lit is running; Ctrl-C stops it.");
        self.draw(StyledLine::default())?;
        let screen = self.screen;
        screen.wait_for(|| self.carry_out(action))
    }

    /// Makes a decision, says what came of it, and goes on unless the entry is still open.
    fn carry_out(&mut self, action: impl FnOnce(&mut ReviewSession<'a>) -> io::Result<String>) {
        let outcome = match action(self.session) {
            Ok(done) => StyledLine::new(CYAN, done),
            Err(error) => StyledLine::new(RED, error.to_string()),
        };
        let warnings = self.session.take_warnings().into_iter();
        self.message = warnings.fold(outcome, |line, warning| line.and(RED, format!(" {warning}")));
        self.list.rebuild(&self.session.queue);
        // A search has done its work once all that it found is decided.
        if self.list.current().is_none() {
            self.set_search(String::new());
        }
        (self.details, self.scrolled, self.shows_more) = (None, 0, false);
    }

    fn confirm(&mut self, question: &str) -> io::Result<bool> {
        loop {
            self.draw(StyledLine::new(BOLD, question).and(PLAIN, " y/n"))?;
            match self.screen.read()? {
                TerminalInput::Resized => {}
                input => return Ok(matches!(input, TerminalInput::Key(Char('y' | 'Y')))),
            }
        }
    }

    /// Reads a line. An empty one cancels, as Esc does. `on_change` sees it after each key.
    fn ask(
        &mut self,
        question: &str,
        on_change: impl Fn(&mut Self, &str),
    ) -> io::Result<Option<String>> {
        let mut answer = String::new();
        loop {
            self.draw(StyledLine::new(BOLD, question).and(PLAIN, format!(" {answer}_")))?;
            match self.screen.read()? {
                TerminalInput::Interrupt | TerminalInput::Key(Esc) => return Ok(None),
                TerminalInput::Key(Enter) => {
                    return Ok(Some(answer).filter(|it| !it.trim().is_empty()));
                }
                TerminalInput::Key(Backspace) => drop(answer.pop()),
                TerminalInput::Key(Char(character)) => answer.push(character),
                _ => continue,
            }
            on_change(self, &answer);
        }
    }
}
