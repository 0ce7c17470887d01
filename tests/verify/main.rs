//! `--verify`, `--lit`, `--repair`, `test`, `accept` and `undo`, with the real LLVM and lit and with tools that misbehave.
#![cfg(unix)]
#![allow(clippy::disallowed_methods)]

mod accept;
mod before;
mod behaviour;
mod choice;
mod faults;
mod judge;
mod lit;
mod modules;
mod random;
mod released;
mod releases;
mod repair;
mod resume;
mod suite;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
mod undo;
