//! No reader of a host panics, and what is written back is final.
#![no_main]

use std::sync::LazyLock;

use irmigrate::hosts::HostMigration;
use irmigrate::passes::Registry;
use irmigrate::pipeline::{PassOptions, Recipe, Settings};

static MIGRATION: LazyLock<HostMigration> = LazyLock::new(|| {
    let recipe = Recipe::load(&Registry::builtin(), "llvm-22").unwrap();
    let mut settings = Settings::default();
    settings.embedded = true;
    HostMigration::new(&recipe, settings, &PassOptions::default())
});

/// Each host, with a literal that the input may fill or break out of.
const HOSTS: [(&str, &str, &str); 14] = [
    ("a.c", "\"", "\""),
    ("a.cpp", "R\"(", ")\""),
    ("a.py", "f'''", "'''"),
    ("a.py", "(\"", "\" % x)"),
    ("a.jl", "\"\"\"", "\"\"\""),
    ("a.jl", "raw\"", "\""),
    ("a.rs", "format!(\"", "\")"),
    ("a.go", "`", "`"),
    ("a.d", "q{", "}"),
    ("a.swift", "// CHECK: ", ""),
    ("a.md", "```llvm\n", ""),
    ("a.rst", ".. code:: llvm\n\n ", ""),
    ("a.hs", "-- CHECK: ", ""),
    ("a.txt", "", ""),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The length chooses, so that every byte is the file's and fixtures serve as they are.
    let (name, open, close) = HOSTS[input.len() % HOSTS.len()];
    let lines: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
    let joint: &[u8] = match name {
        "a.c" => b"\\n\"\n\"",
        "a.rs" => b"\\n\\\n  ",
        "a.rst" => b"\n ",
        _ => b"\n",
    };
    for source in [input.to_vec(), [open.as_bytes(), &lines.join(joint), close.as_bytes()].concat()] {
        if let Some(output) = MIGRATION.run(name.as_ref(), &source).output {
            let again = MIGRATION.run(name.as_ref(), &output).output;
            assert!(again.is_none(), "{name}: a second run changes the result");
        }
    }
});
