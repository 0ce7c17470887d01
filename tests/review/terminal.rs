//! A pseudo-terminal from `script`, and the screen that its output draws.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{env, thread};

use crate::support::*;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const ROWS: u16 = 30;

pub struct Terminal {
    process: Child,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
}

impl Terminal {
    /// Runs a line of `sh`, in which `irmigrate` is the binary under test. `None` without `script`.
    pub fn run(tree: &Tree, columns: u16, line: &str) -> Option<Self> {
        if !has(&["script", "--version"]) {
            return None;
        }
        let folder = Path::new(BINARY).parent().unwrap().display();
        let mut command = tree.command("script");
        command.args(["-qec", &format!("stty cols {columns} rows {ROWS}; {line}"), "/dev/null"]);
        command.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        command.env("SHELL", "/bin/sh").env("TERM", "xterm").env_remove("VISUAL");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, (sender, output)) = (process.stdout.take().unwrap(), channel());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = stdout.read(&mut bytes) {
                let _ = sender.send(bytes[..length].to_vec());
            }
        });
        let [rows, columns] = [ROWS, columns].map(|it| it.try_into().unwrap());
        Some(Self { process, output, parser: vt100::Parser::new(rows, columns, 0) })
    }

    pub fn screen(&self) -> String {
        let screen = self.parser.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    /// Waits until the screen has this text.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.shows_at_least(1, text)
    }

    /// A frame arrives in pieces, so one look at the screen may count too few.
    pub fn shows_at_least(&mut self, times: usize, text: &str) -> &mut Self {
        while self.screen().matches(text).count() < times {
            let Ok(bytes) = self.output.recv_timeout(PATIENCE) else {
                panic!("no {text:?} on the screen:\n{}", self.screen())
            };
            self.parser.process(&bytes);
        }
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.process.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the end, after which the terminal must be as the shell had it.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &mut Self {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.parser.process(&bytes);
        }
        let screen = self.parser.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", self.screen());
        assert_eq!(self.process.wait().unwrap().code(), Some(code), "{}", self.screen());
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
