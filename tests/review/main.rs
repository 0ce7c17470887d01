//! Reviewing, as a person does it: the page in a real Chromium, and `review` in a real pseudo-terminal.
#![cfg(unix)]
#![allow(clippy::disallowed_methods)]

mod accept;
mod browser;
mod keys;
mod page;
mod runs;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
mod terminal;
