//! A module in a string or a block gets the result of the bare module with its casts kept.

use crate::migration;
use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::path::Path;

const RECIPES: [&str; 2] = ["opaque-pointers", "llvm-22"];

/// A way to write a text: its host's name, and what stands before, between and after its lines.
#[derive(Debug)]
struct Wrapping {
    name: &'static str,
    open: &'static str,
    /// After each line but the last. `_` is the margin.
    joint: &'static str,
    close: &'static str,
    escapes: &'static [(&'static str, &'static str)],
}

const QUOTED: &[(&str, &str)] = &[("\\", "\\\\"), ("\"", "\\\""), ("\t", "\\t")];
const BRACES: &[(&str, &str)] = &[("{", "{{"), ("}", "}}")];

#[rustfmt::skip]
static WRAPPINGS: &[Wrapping] = &[
    Wrapping { name: "a.c", open: "s = \"", joint: "\\n\"\n_\"", close: "\\n\";", escapes: QUOTED },
    Wrapping { name: "a.c", open: "s = \"", joint: "\\n\\\n", close: "\\n\";", escapes: QUOTED },
    Wrapping { name: "a.c", open: "s = \"", joint: "\\n", close: "\\n\";", escapes: QUOTED },
    Wrapping { name: "a.cpp", open: "s = R\"ir(\n_", joint: "\n_", close: "\n_)ir\";", escapes: &[] },
    Wrapping { name: "a.py", open: "s = (\"", joint: "\\n\"\n_\"", close: "\\n\")", escapes: QUOTED },
    Wrapping { name: "a.py", open: "s = fr'''\n_", joint: "\n_", close: "\n'''", escapes: BRACES },
    Wrapping { name: "a.jl", open: "s = \"\"\"\n_", joint: "\n_", close: "\n_\"\"\"", escapes: &[("\\", "\\\\"), ("$", "\\$")] },
    Wrapping { name: "a.rs", open: "format!(r###\"\n_", joint: "\n_", close: "\n\"###)", escapes: BRACES },
    Wrapping { name: "a.rs", open: "concat!(\"", joint: "\\n\",\n_\"", close: "\\n\")", escapes: QUOTED },
    Wrapping { name: "a.go", open: "s := \"", joint: "\\n\" +\n_\"", close: "\\n\"", escapes: QUOTED },
    Wrapping { name: "a.go", open: "fmt.Sprintf(`\n_", joint: "\n_", close: "\n`)", escapes: &[("%", "%%")] },
    Wrapping { name: "a.d", open: "s = q\"MODULE\n_", joint: "\n_", close: "\nMODULE\";", escapes: &[] },
    Wrapping { name: "a.md", open: "> ```llvm\n> _", joint: "\n> _", close: "\n> ```\n", escapes: &[] },
    Wrapping { name: "a.rst", open: ".. code:: llvm\n\n _", joint: "\n _", close: "\n\ni8*\n", escapes: &[] },
];

impl Wrapping {
    fn wrap(&self, text: &str, margin: &str, ending: &str) -> String {
        let escape = |line: &str| {
            self.escapes.iter().fold(line.to_owned(), |it, (old, new)| it.replace(old, new))
        };
        let [open, joint, close] =
            [self.open, self.joint, self.close].map(|it| it.replace('_', margin));
        let whole = open + &text.lines().map(escape).collect::<Vec<_>>().join(&joint) + &close;
        whole.lines().map(|line| [line.trim_end(), ending].concat()).collect()
    }
}

fn modules() -> Vec<String> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let mut walk = ignore::WalkBuilder::new(fixtures);
    let paths = walk.sort_by_file_path(Path::cmp).build().map(|entry| entry.unwrap().into_path());
    let texts = paths.filter(|path| path.to_string_lossy().ends_with(".in.ll"));
    let fits = |text: &String| {
        !text.contains(['`', '\r', '\u{feff}'])
            && text.ends_with('\n')
            && text.lines().all(|line| line == line.trim_end())
            && text.lines().any(|line| line.starts_with("define "))
    };
    texts.filter_map(|path| std::fs::read_to_string(path).ok()).filter(fits).collect()
}

#[test]
fn a_wrapped_fixture_becomes_its_wrapped_result() {
    let registry = Registry::builtin();
    let mut options = PassOptions::default();
    for option in ["keep-casts", "keep-zero-geps"] {
        options.set(&registry, "drop-casts", option, "true").unwrap();
    }
    let mut cases = Vec::new();
    let hosts = RECIPES.map(|recipe| migration(recipe, true));
    for (recipe, host) in RECIPES.iter().zip(&hosts) {
        let bare = Migration::new(
            &Recipe::load(&registry, recipe).unwrap(),
            Settings::default(),
            &options,
        );
        for old in modules() {
            let new = bare.run(old.as_bytes(), FileKind::Ir).output;
            cases.extend(new.map(|new| (host, old, String::from_utf8(new).unwrap())));
        }
    }
    assert!(cases.len() > 50);

    let config = Config { cases: 600, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let choices = (0..cases.len(), 0..WRAPPINGS.len(), "( {0,5}|\t)", "\r?\n");
    let reported = std::cell::Cell::new(0);
    let result = runner.run(&choices, |(case, wrapping, margin, ending)| {
        let ((host, old, new), wrapping) = (&cases[case], &WRAPPINGS[wrapping]);
        let [old, new] = [old, new].map(|text| wrapping.wrap(text, &margin, &ending));
        let outcome = host.run(wrapping.name.as_ref(), old.as_bytes());
        if outcome.findings.iter().any(|it| it.message.contains("would drop an instruction")) {
            prop_assert_eq!(outcome.output, None);
            reported.set(reported.get() + 1);
        } else {
            let found = String::from_utf8(outcome.output.unwrap_or_default()).unwrap();
            let difference = similar::TextDiff::from_lines(&new, &found).unified_diff().to_string();
            prop_assert!(found == new, "{wrapping:?}\n{difference}\n{:?}", outcome.findings);
        }
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(reported.get() < 60, "{} of 600 were left", reported.get());
}
