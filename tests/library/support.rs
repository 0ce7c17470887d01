use irmigrate::document::{Document, FileKind, Settings};
use irmigrate::ir::{Block, Function, Instruction, Value};
use irmigrate::passes::Registry;
use irmigrate::pipeline::{Migration, PassOptions, Recipe};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// `text` after `edit` has had each of its functions.
pub fn edited(text: &str, mut edit: impl FnMut(&mut Function)) -> String {
    let settings = Settings::default();
    let mut document = Document::new(text.as_bytes(), FileKind::Ir, &settings);
    let mut was_called = false;
    document.edit_functions(&[""], |_, function| {
        was_called = true;
        edit(function);
    });
    let outcome = document.finish();
    assert!(was_called && outcome.findings.is_empty(), "{:?}", outcome.findings);
    outcome.output.map_or(text.to_owned(), |bytes| String::from_utf8(bytes).unwrap())
}

/// Holds that `edit` turns the lines of `diff` without a `+` into those without a `-`.
#[track_caller]
pub fn check(diff: &str, edit: impl FnMut(&mut Function)) {
    let side = |own, other| -> String {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        lines.map(|line| format!("{}\n", line.strip_prefix(own).unwrap_or(line))).collect()
    };
    let (actual, expected) = (edited(&side('-', '+'), edit), side('+', '-'));
    assert!(
        actual == expected,
        "{}",
        similar::TextDiff::from_lines(&expected, &actual).unified_diff()
    );
}

pub fn value<'a>(function: &Function<'a>, name: &str) -> Value<'a> {
    function.named(name.as_bytes()).unwrap()
}

pub fn instruction(function: &Function, name: &str) -> Instruction {
    value(function, name).instruction().unwrap()
}

pub fn block(function: &Function, name: &str) -> Block {
    value(function, name).block().unwrap()
}

pub fn after_pass(pass: &str, text: &str) -> String {
    after_recipe(&Recipe::of_passes(&Registry::builtin(), &[pass]).unwrap(), text)
}

/// `text` after a recipe, which must neither panic nor change its own result.
pub fn after_recipe(recipe: &Recipe, text: &str) -> String {
    let migration = Migration::new(recipe, Settings::default(), &PassOptions::default());
    let outcome = migration.run(text.as_bytes(), FileKind::Ir);
    for finding in &outcome.findings {
        let is_fault =
            ["pass-panicked", "unstable-rewrite", "function-not-read"].contains(&&*finding.code);
        assert!(!is_fault, "{}: {finding:?}", recipe.name());
    }
    outcome.output.map_or(text.to_owned(), |bytes| String::from_utf8(bytes).unwrap())
}

/// A program of LLVM 15 or later, in `IRMIGRATE_LLVM_BIN` or else on the `PATH`.
pub struct Tool(PathBuf);

impl Tool {
    /// A test that gets none is skipped, except in CI.
    pub fn find(name: &str) -> Option<Self> {
        let tool = Self(
            PathBuf::from(std::env::var_os("IRMIGRATE_LLVM_BIN").unwrap_or_default()).join(name),
        );
        let version =
            Command::new(&tool.0).arg("--version").output().map(|it| it.stdout).unwrap_or_default();
        let version = String::from_utf8_lossy(&version);
        let major = version
            .split("version ")
            .nth(1)
            .and_then(|it| it.split('.').next()?.parse::<u32>().ok());
        if major.is_none_or(|major| major < 15) {
            assert!(std::env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none(), "{name} is missing");
            // Past the test harness, which would hide it.
            let _ = writeln!(std::io::stderr(), "skipped: {name} of LLVM 15 or later is missing");
            return None;
        }
        Some(tool)
    }

    pub fn run(&self, arguments: &[&str], input: &str) -> Output {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        Command::new(&self.0)
            .args(arguments)
            .arg(file.path())
            .stdin(Stdio::null())
            .output()
            .unwrap()
    }
}

/// A seeded source of numbers (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}
