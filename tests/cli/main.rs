//! The real binary, on real files and a real SQLite cache.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, clippy::print_stderr)]

mod cache;
mod commands;
mod compare;
mod configuration;
mod custom_pass;
mod files;
mod manual;
mod monorepo;
mod released;
mod reports;
mod support;
mod walkthroughs;
