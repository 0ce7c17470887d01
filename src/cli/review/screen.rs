//! The terminal: one screen that is drawn whole, and the keys.

use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::time::Duration;

use crossterm::cursor::{Hide, MoveTo, MoveToColumn, Show};
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{execute, queue};

use super::text::StyledLine;
use crate::cli::interrupts::STOP;

/// How often a wait for a key looks whether a signal has come.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) enum TerminalInput {
    Key(KeyCode),
    Resized,
    /// Ctrl-C, or a signal.
    Interrupt,
}

/// While it exists, the terminal is ours.
pub(super) struct TerminalScreen {
    color: bool,
}

impl TerminalScreen {
    pub fn enter(color: bool) -> io::Result<Self> {
        let screen = Self { color };
        screen.take()?;
        Ok(screen)
    }

    fn take(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, Hide)
    }

    fn give_back(&self) -> io::Result<()> {
        execute!(io::stdout(), Show, LeaveAlternateScreen).and(terminal::disable_raw_mode())
    }

    /// Lends the terminal to an editor, as the shell had it.
    pub fn lend<T>(&self, action: impl FnOnce() -> T) -> io::Result<T> {
        self.give_back()?;
        let result = action();
        self.take().and_then(|()| drop_pending_keys()).map(|()| result)
    }

    /// Keeps the screen in sight while a progress bar has its last row, and Ctrl-C is a signal again.
    pub fn wait_for<T>(&self, action: impl FnOnce() -> T) -> io::Result<T> {
        execute!(io::stdout(), MoveToColumn(0))?;
        terminal::disable_raw_mode()?;
        let result = action();
        terminal::enable_raw_mode().and_then(|()| drop_pending_keys()).map(|()| result)
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        let size = terminal::size().ok().filter(|(columns, rows)| *columns > 0 && *rows > 0);
        size.map_or((80, 24), |(columns, rows)| (columns.into(), rows.into()))
    }

    pub fn draw(&self, rows: &[StyledLine]) -> io::Result<()> {
        let mut frame = Vec::new();
        for (index, row) in (0..).zip(rows.iter().take(self.size().1)) {
            queue!(frame, MoveTo(0, index), Clear(ClearType::CurrentLine))?;
            frame.extend(row.render(self.color).bytes());
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(&frame).and_then(|()| stdout.flush())
    }

    pub fn read(&self) -> io::Result<TerminalInput> {
        while !STOP.load(Ordering::Relaxed) {
            match event::poll(PATIENCE)?.then(event::read).transpose()? {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                    let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
                    match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                        (KeyCode::Char('c'), true) => break,
                        (KeyCode::Char('d'), true) => return Ok(TerminalInput::Key(KeyCode::Esc)),
                        (KeyCode::Char('h'), true) => {
                            return Ok(TerminalInput::Key(KeyCode::Backspace));
                        }
                        (KeyCode::Char('j'), true) => {
                            return Ok(TerminalInput::Key(KeyCode::Enter));
                        }
                        (code, _) if is_plain => return Ok(TerminalInput::Key(code)),
                        _ => {}
                    }
                }
                Some(Event::Resize(..)) => return Ok(TerminalInput::Resized),
                _ => {}
            }
        }
        STOP.store(true, Ordering::Relaxed);
        Ok(TerminalInput::Interrupt)
    }
}

/// A key that was pressed during a wait must not answer a question that nobody has read.
fn drop_pending_keys() -> io::Result<()> {
    while event::poll(Duration::from_millis(10))? {
        event::read()?;
    }
    Ok(())
}

impl Drop for TerminalScreen {
    fn drop(&mut self) {
        let _ = self.give_back();
    }
}
