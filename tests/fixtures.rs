//! Runs the binary on every `tests/fixtures/PASS-OR-RECIPE/NAME.in.EXT`.
//!
//! `NAME.out.EXT` is the result, unless nothing changes; `NAME.findings` lists the findings, unless
//! there are none; `NAME.args` may add flags. `IRMIGRATE_BLESS=1` writes the first two.
#![allow(clippy::disallowed_methods)]

use irmigrate::passes::Registry;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

struct Fixture {
    folder: PathBuf,
    name: String,
    ending: String,
}

impl Fixture {
    fn all() -> Vec<Self> {
        let files = entries(&project().join("tests/fixtures"))
            .into_iter()
            .flat_map(|folder| entries(&folder));
        let fixture = |path: PathBuf| {
            let (name, ending) = path.file_name()?.to_str()?.split_once(".in.")?;
            Some(Self { folder: path.parent()?.into(), name: name.into(), ending: ending.into() })
        };
        files.filter_map(fixture).collect()
    }

    fn file(&self, part: &str) -> PathBuf {
        self.folder.join(format!("{}.{}", self.name, part.replace("EXT", &self.ending)))
    }

    /// The migrated bytes, and a line for each finding.
    fn migrate(&self, input: &[u8]) -> (Vec<u8>, String) {
        let scratch = tempfile::tempdir().unwrap();
        let test = scratch.path().join(format!("test.{}", self.ending));
        fs::write(&test, input).unwrap();
        let subject = self.folder.file_name().unwrap().to_str().unwrap();
        let is_recipe = project().join(format!("migrations/recipes/{subject}.toml")).exists();
        let extra = fs::read_to_string(self.file("args")).unwrap_or_default();
        let done = Command::new(env!("CARGO_BIN_EXE_irmigrate"))
            .current_dir(scratch.path())
            .args([
                "apply",
                "--no-cache",
                "--report",
                "report.json",
                if is_recipe { "-m" } else { "--passes" },
                subject,
            ])
            .args(extra.split_whitespace())
            .output()
            .unwrap();
        assert!(
            matches!(done.status.code(), Some(0 | 1)),
            "{}: {}",
            self.name,
            String::from_utf8_lossy(&done.stderr)
        );
        let report: serde_json::Value =
            serde_json::from_slice(&fs::read(scratch.path().join("report.json")).unwrap()).unwrap();
        let findings = report["files"][0]["findings"].as_array().cloned().unwrap_or_default();
        let line = |finding: &serde_json::Value| {
            format!(
                "{}: {}: {}\n",
                finding["line"],
                finding["code"].as_str().unwrap(),
                finding["message"].as_str().unwrap()
            )
        };
        (fs::read(&test).unwrap(), findings.iter().map(line).collect())
    }

    fn faults(&self) -> Vec<String> {
        let input = fs::read(self.file("in.EXT")).unwrap();
        let (output, findings) = self.migrate(&input);
        let mut faults = Vec::new();
        faults.extend(compare(&self.file("out.EXT"), &output, &input));
        faults.extend(compare(&self.file("findings"), findings.as_bytes(), b""));
        if findings.contains(": unstable-rewrite: ") || findings.contains(": pass-panicked: ") {
            faults.push(findings);
        }
        if output != input && self.migrate(&output).0 != output {
            faults.push("a second run changes the result".into());
        }
        if !input.contains(&b'\r') && self.migrate(&with_crlf(&input)).0 != with_crlf(&output) {
            faults.push("with CRLF line ends, the result differs".into());
        }
        faults.iter().map(|fault| format!("{}: {fault}", self.file("in.EXT").display())).collect()
    }
}

fn with_crlf(text: &[u8]) -> Vec<u8> {
    text.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

/// Holds `actual` against the file at `path`, which is absent where it would hold `default`.
fn compare(path: &Path, actual: &[u8], default: &[u8]) -> Option<String> {
    let expected = fs::read(path).unwrap_or(default.to_vec());
    if expected == actual {
        return None;
    }
    if std::env::var_os("IRMIGRATE_BLESS").is_some() {
        if actual == default { fs::remove_file(path) } else { fs::write(path, actual) }.unwrap();
        return None;
    }
    let (expected, actual) = (String::from_utf8_lossy(&expected), String::from_utf8_lossy(actual));
    Some(format!(
        "not as expected:\n{}",
        similar::TextDiff::from_lines(&*expected, &*actual).unified_diff()
    ))
}

#[test]
fn every_fixture_gives_its_result() {
    use rayon::prelude::*;
    let faults: Vec<_> = Fixture::all().par_iter().flat_map(Fixture::faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_pass_has_a_fixture() {
    let fixtures = Fixture::all();
    let registry = Registry::builtin();
    let names = registry.passes().iter().map(|pass| pass.name);
    let missing: Vec<_> = names
        .filter(|name| !fixtures.iter().any(|fixture| fixture.folder.ends_with(name)))
        .collect();
    assert!(missing.is_empty(), "no folder in tests/fixtures for {missing:?}");
}
