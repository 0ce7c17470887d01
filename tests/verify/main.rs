//! `--verify`, `--lit` and `--repair`, with the real LLVM and lit and with tools that misbehave.
#![cfg(unix)]
#![allow(clippy::disallowed_methods)]

mod faults;
mod lit;
mod modules;
mod repair;
mod suite;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
