//! Shows one step at a time, and turns keys into decisions.

use std::io;

use crossterm::event::KeyCode;

use super::desk::Desk;
use super::pages::Pages;
use super::screen::{Input, Screen};
use super::steps::Step;
use super::text::{BOLD, CYAN, FAINT, Line, PLAIN, RED, wrap};
use crate::cli::catalog;
use crate::report::count;

const NEEDS_LIT: &str = "Lit confirms every change to a test, so quit and add --lit COMMAND.";
/// A long message must leave room for the step.
const MOST_MESSAGE_ROWS: usize = 3;

pub(super) struct Walk<'w, 'a> {
    desk: &'w mut Desk<'a>,
    screen: &'w Screen,
    /// An index into the agenda. Past its end, the walk is over.
    position: usize,
    /// The rows of the step, and the width that they were made for.
    page: Option<(Vec<Line>, usize)>,
    scrolled: usize,
    /// How many rows of the step the screen had room for.
    room: usize,
    shows_more: bool,
    message: Line,
}

impl<'w, 'a> Walk<'w, 'a> {
    /// Starts at the first step that has not been skipped or, if all have, with a new round.
    pub fn new(desk: &'w mut Desk<'a>, screen: &'w Screen) -> Self {
        let skipped = desk.skipped();
        let first = desk.agenda.steps.iter().position(|step| !skipped.contains(&step.key()));
        let message = match first {
            Some(0) if !desk.has_lit() && !desk.agenda.red.is_empty() => NEEDS_LIT.to_owned(),
            Some(0) => String::new(),
            Some(index) => format!("Going on after {}; b goes back.", count(index, "skipped step")),
            None => {
                desk.set_skipped(&Default::default());
                "All that is left has been skipped once, so this is a new round.".to_owned()
            }
        };
        let (page, scrolled, room, shows_more) = Default::default();
        let (position, message) = (first.unwrap_or(0), Line::new(CYAN, message));
        Self { desk, screen, position, page, scrolled, room, shows_more, message }
    }

    pub fn run(&mut self) -> io::Result<()> {
        while let Some(step) = self.desk.agenda.steps.get(self.position).cloned() {
            self.draw(&step, self.keys(&step))?;
            match self.screen.read()? {
                Input::Interrupt | Input::Key(KeyCode::Char('q') | KeyCode::Esc) => break,
                Input::Key(key) => self.press(key, &step)?,
                Input::Resized => {}
            }
        }
        Ok(())
    }

    fn keys(&self, step: &Step) -> Line {
        let has_lit = self.desk.has_lit();
        let own: &[(&str, &str, bool)] = match step {
            Step::Cause(_) => &[("a", "accept", has_lit)],
            Step::Test(name) => {
                let diagnosis = &self.desk.agenda.red[name].diagnosis;
                &[
                    ("a", "accept", has_lit && diagnosis.proposal.is_some()),
                    ("g", "generated", has_lit && diagnosis.generated),
                    ("x", "XFAIL", has_lit),
                    ("r", "rerun", has_lit),
                ]
            }
            Step::Findings(..) => &[("a", "seen", true), ("A", "all of this kind", true)],
        };
        let common = [
            ("s", "skip", true),
            ("b", "back", self.position > 0),
            ("m", if self.shows_more { "less" } else { "more" }, true),
            ("e", "edit", true),
            ("q", "quit", true),
        ];
        own.iter().chain(&common).filter(|(.., is_offered)| *is_offered).fold(
            Line::default(),
            |line, (key, meaning, _)| {
                line.and(CYAN.bold(), key).and(PLAIN, format!(" {meaning}  "))
            },
        )
    }

    fn press(&mut self, key: KeyCode, step: &Step) -> io::Result<()> {
        use KeyCode::{Char, Down, End, Home, Left, PageDown, PageUp, Right, Up};
        match (key, step) {
            (Down | Char('j'), _) => self.scrolled += 1,
            (Up | Char('k'), _) => self.scrolled = self.scrolled.saturating_sub(1),
            (PageDown | Char(' '), _) => self.scrolled += self.room,
            (PageUp, _) => self.scrolled = self.scrolled.saturating_sub(self.room),
            (Home, _) => self.scrolled = 0,
            (End, _) => self.scrolled = usize::MAX,
            (Char('m'), _) => (self.shows_more, self.page) = (!self.shows_more, None),
            (Char('s') | Right, _) => {
                let mut skipped = self.desk.skipped();
                skipped.insert(step.key());
                self.desk.set_skipped(&skipped);
                self.go_to(self.position + 1, Line::default());
            }
            (Char('b') | Left, _) => self.go_to(self.position.saturating_sub(1), Line::default()),
            (Char('e'), _) => {
                let screen = self.screen;
                screen.lend(|| self.decide(step, |desk| desk.edit(step)))?;
            }
            (Char('a'), Step::Findings(..)) => self.decide(step, |desk| desk.accept(step)),
            (Char('A'), Step::Findings(code, _)) => {
                let all = count(self.desk.agenda.findings(code, None).len(), "finding");
                if self.confirm(step, &format!("Mark {all} of {code} as seen?"))? {
                    self.decide(step, |desk| Ok(desk.see(code, None)));
                }
            }
            (Char('a' | 'g' | 'x' | 'r'), Step::Cause(_) | Step::Test(_))
                if !self.desk.has_lit() =>
            {
                self.message = Line::new(RED, NEEDS_LIT);
            }
            (Char('a'), _) => self.with_lit(step, |desk| desk.accept(step))?,
            (Char('r'), Step::Test(name)) => self.with_lit(step, |desk| desk.run(name, None))?,
            (Char('g'), Step::Test(name)) if self.desk.agenda.red[name].diagnosis.generated => {
                let tests = self.desk.agenda.red.values().filter(|red| red.diagnosis.generated);
                let tests = count(tests.count(), "test");
                if self.confirm(
                    step,
                    &format!("Accept whatever differs in {tests} with generated checks?"),
                )? {
                    self.with_lit(step, Desk::accept_generated)?;
                }
            }
            (Char('x'), Step::Test(name)) => {
                if let Some(reason) = self.ask(step, "Why is it expected to fail? (Esc cancels)")? {
                    self.with_lit(step, |desk| desk.run(name, Some(&reason)))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn go_to(&mut self, position: usize, message: Line) {
        (self.position, self.message) = (position, message);
        (self.page, self.scrolled, self.shows_more) = (None, 0, false);
    }

    /// Makes a decision that lit has to confirm.
    fn with_lit(
        &mut self,
        step: &Step,
        action: impl FnOnce(&mut Desk<'a>) -> anyhow::Result<String>,
    ) -> io::Result<()> {
        self.message = Line::new(CYAN, "Lit is running; Ctrl-C stops it.");
        self.draw(step, Line::default())?;
        let screen = self.screen;
        screen.wait_for(|| self.decide(step, action))
    }

    /// Makes a decision, and goes on unless the step is still open.
    fn decide(
        &mut self,
        step: &Step,
        action: impl FnOnce(&mut Desk<'a>) -> anyhow::Result<String>,
    ) {
        let passed: Vec<Step> = self.desk.agenda.steps[..self.position].to_vec();
        let mut message = match action(self.desk) {
            Ok(done) => Line::new(CYAN, done),
            Err(error) => Line::new(RED, format!("{error:#}")),
        };
        for warning in self.desk.take_warnings() {
            message = message.and(RED, format!(" {warning}"));
        }
        // A decision may reorder the causes, and a test that it mends may have findings left.
        let steps = &self.desk.agenda.steps;
        let same = steps.iter().position(|it| it == step);
        let next = same.or_else(|| steps.iter().position(|it| !passed.contains(it)));
        self.go_to(next.unwrap_or(steps.len()), message);
    }

    fn confirm(&mut self, step: &Step, question: &str) -> io::Result<bool> {
        loop {
            self.draw(step, Line::new(BOLD, question).and(PLAIN, " y/n"))?;
            match self.screen.read()? {
                Input::Resized => {}
                input => return Ok(matches!(input, Input::Key(KeyCode::Char('y' | 'Y')))),
            }
        }
    }

    fn ask(&mut self, step: &Step, question: &str) -> io::Result<Option<String>> {
        let mut answer = String::new();
        loop {
            self.draw(step, Line::new(BOLD, question).and(PLAIN, format!(" {answer}_")))?;
            match self.screen.read()? {
                Input::Interrupt | Input::Key(KeyCode::Esc) => return Ok(None),
                Input::Key(KeyCode::Enter) if !answer.trim().is_empty() => return Ok(Some(answer)),
                Input::Key(KeyCode::Backspace) => drop(answer.pop()),
                Input::Key(KeyCode::Char(character)) => answer.push(character),
                _ => {}
            }
        }
    }

    fn draw(&mut self, step: &Step, prompt: Line) -> io::Result<()> {
        let (width, height) = self.screen.size();
        let Desk { agenda, ledger, workspace, registry, .. } = &*self.desk;
        self.page.take_if(|(_, made_for)| *made_for != width);
        let (page, _) = self.page.get_or_insert_with(|| {
            let (root, kinds) = (&workspace.root, &catalog::findings(registry));
            (
                Pages { agenda, ledger, root, kinds, shows_more: self.shows_more }.of(step, width),
                width,
            )
        });

        let of_its_kind =
            |steps: &[Step]| steps.iter().filter(|it| it.kind() == step.kind()).count();
        let (number, total) =
            (of_its_kind(&agenda.steps[..=self.position]), of_its_kind(&agenda.steps));
        let title = Line::new(BOLD, format!("Review: {} {number} of {total}", step.kind()))
            .and(FAINT, format!("   Left: {}", agenda.describe()));
        let head = wrap(&[title, Line::new(FAINT, "─".repeat(width))], width);
        let mut foot = self.message.wrap(width);
        foot.truncate(if self.message.width() == 0 { 0 } else { MOST_MESSAGE_ROWS });
        foot.extend(prompt.wrap(width));

        self.room = height.saturating_sub(head.len() + foot.len() + 1).max(1);
        self.scrolled = self.scrolled.min(page.len().saturating_sub(self.room));
        let below = match page.len().saturating_sub(self.scrolled + self.room) {
            0 => String::new(),
            rows => format!("── {} below; Space and the arrows scroll ", count(rows, "more line")),
        };
        let rule = below.chars().chain(std::iter::repeat('─')).take(width).collect::<String>();
        let body = page[self.scrolled..].iter().cloned().chain(std::iter::repeat(Line::default()));
        let rows = head
            .into_iter()
            .chain(body.take(self.room))
            .chain([Line::new(FAINT, rule)])
            .chain(foot);
        self.screen.draw(&rows.collect::<Vec<_>>())
    }
}
