//! Runs the binary on every `tests/fixtures/PASS-OR-RECIPE/NAME.in.EXT`, each as the test `PASS-OR-RECIPE/NAME`.
//!
//! | File | Holds |
//! |---|---|
//! | `NAME.out.EXT` | The result, unless nothing changes |
//! | `NAME.findings` | The findings, unless there are none |
//! | `NAME.args` | More flags, if any |
//! | `NAME.lit` | For a fixture with RUN lines: `15 -> 22`, the releases of LLVM under which it passes before and after; `15 -> 22 fails` if a finding foretells that the result fails; or else `cannot: ` and why |
//!
//! `IRMIGRATE_BLESS=1` writes the first two.
#![allow(clippy::disallowed_methods)]

use bstr::ByteSlice;
use irmigrate::passes::Registry;
use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const LIT_CONFIG: &str = r#"
import lit.formats
config.name = "fixtures"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir", ".c", ".cpp"]
config.environment["PATH"] = f"/usr/lib/llvm-{lit_config.params['llvm']}/bin:/usr/bin:/bin"
config.available_features.update(f"llvm-{it}-plus" for it in range(14, int(lit_config.params["llvm"]) + 1))
config.substitutions += [("%clang_cc1", "clang -cc1"), ("%clang", "clang")]
"#;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn irmigrate() -> Command {
    Command::new(env!("CARGO_BIN_EXE_irmigrate"))
}

#[derive(Clone)]
struct Fixture {
    /// The pass or the recipe.
    subject: String,
    name: String,
    ending: String,
}

impl Fixture {
    fn all() -> Vec<Self> {
        let folders = entries(&project().join("tests/fixtures"));
        let fixture = |path: PathBuf| {
            let (name, ending) = path.file_name()?.to_str()?.split_once(".in.")?;
            let subject = path.parent()?.file_name()?.to_str()?;
            Some(Self { subject: subject.into(), name: name.into(), ending: ending.into() })
        };
        folders.iter().flat_map(|folder| entries(folder)).filter_map(fixture).collect()
    }

    fn file(&self, part: &str) -> PathBuf {
        let part = part.replace("EXT", &self.ending);
        project().join(format!("tests/fixtures/{}/{}.{part}", self.subject, self.name))
    }

    fn text(&self, part: &str) -> String {
        fs::read_to_string(self.file(part)).unwrap_or_default()
    }

    fn input(&self) -> Vec<u8> {
        fs::read(self.file("in.EXT")).unwrap()
    }

    /// What its own pass or recipe makes of `input`.
    fn migrate(&self, input: &[u8]) -> (Vec<u8>, String) {
        let is_recipe =
            project().join(format!("migrations/recipes/{}.toml", self.subject)).exists();
        let flag = if is_recipe { "-m" } else { "--passes" };
        self.apply(&format!("{flag} {} {}", self.subject, self.text("args")), input)
    }

    /// The migrated bytes, and a line for each finding.
    fn apply(&self, flags: &str, input: &[u8]) -> (Vec<u8>, String) {
        let scratch = tempfile::tempdir().unwrap();
        let test = scratch.path().join(format!("test.{}", self.ending));
        fs::write(&test, input).unwrap();
        let done = irmigrate()
            .current_dir(scratch.path())
            .args(["apply", "--no-cache", "--report", "report.json"])
            .args(flags.split_whitespace())
            .output()
            .unwrap();
        assert!(matches!(done.status.code(), Some(0 | 1)), "{}", done.stderr.as_bstr());
        let report: serde_json::Value =
            serde_json::from_slice(&fs::read(scratch.path().join("report.json")).unwrap()).unwrap();
        let findings = report["files"][0]["findings"].as_array().cloned().unwrap_or_default();
        let line = |finding: &serde_json::Value| {
            let [code, message] = ["code", "message"].map(|field| finding[field].as_str().unwrap());
            format!("{}: {code}: {message}\n", finding["line"])
        };
        (fs::read(&test).unwrap(), findings.iter().map(line).collect())
    }

    fn gives_its_result(&self) -> Result<(), Failed> {
        let input = self.input();
        let (output, findings) = self.migrate(&input);
        let mut faults = Vec::new();
        faults.extend(compare(&self.file("out.EXT"), &output, &input));
        faults.extend(compare(&self.file("findings"), findings.as_bytes(), b""));
        let is_bug = |code: &str| findings.contains(code) && self.name != code;
        if is_bug("unstable-rewrite") || is_bug("pass-panicked") {
            faults.push(findings.clone());
        }
        if output != input {
            // Without its findings, a second run that is refused as unstable would seem to change nothing.
            let (again, findings) = self.migrate(&output);
            if again != output || findings.contains("unstable-rewrite") {
                faults.push("a second run changes the result".into());
            }
        }
        let is_plain = !input.contains(&b'\r') && !input.contains(&0);
        if is_plain && self.migrate(&input.replace("\n", "\r\n")).0 != output.replace("\n", "\r\n")
        {
            faults.push("with CRLF line ends, the result differs".into());
        }
        none_of(faults)
    }

    /// The test of its RUN lines under the real lit, if it has any and they can run.
    fn lit_trial(self) -> Option<Trial> {
        let (name, declared) = (format!("{}/{}/lit", self.subject, self.name), self.text("lit"));
        if !self.input().contains_str("RUN:") || declared.starts_with("cannot: ") {
            return None;
        }
        let Some((old, new)) = declared.trim().split_once(" -> ") else {
            let complaint = format!(
                "{} must say `OLD -> NEW`, `OLD -> NEW fails` or `cannot: WHY`",
                self.file("lit").display()
            );
            return Some(Trial::test(name, move || Err(complaint.into())));
        };
        let is_to_fail = new.ends_with(" fails");
        let (old, new) = (old.to_owned(), new.trim_end_matches(" fails").to_owned());
        let is_installed =
            |release: &str| Path::new(&format!("/usr/lib/llvm-{release}/bin/FileCheck")).exists();
        let can_run = is_installed(&old) && is_installed(&new) && has_lit();
        let trial = Trial::test(name, move || {
            self.ends_with("PASS", &old, &self.input())?;
            // One pass does only a part of a migration, so the recipe does the rest.
            let (result, findings) = self.migrate(&self.input());
            if is_to_fail && findings.is_empty() {
                return Err("the test is to fail, but no finding says so".into());
            }
            let flags =
                if new == "15" { "-m opaque-pointers".into() } else { format!("--to {new}") };
            let verdict = if is_to_fail { "FAIL" } else { "PASS" };
            self.ends_with(verdict, &new, &self.apply(&flags, &result).0)
        });
        Some(trial.with_ignored_flag(!can_run && env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none()))
    }

    /// Whether lit gives `test` this verdict under a release of LLVM.
    fn ends_with(&self, verdict: &str, release: &str, test: &[u8]) -> Result<(), Failed> {
        let (scratch, name) = (tempfile::tempdir()?, format!("test.{}", self.ending));
        fs::write(scratch.path().join("lit.cfg.py"), LIT_CONFIG)?;
        fs::write(scratch.path().join(&name), test)?;
        let done = Command::new("lit")
            .current_dir(scratch.path())
            .args(["-v", &format!("-Dllvm={release}"), &name])
            .output()?;
        if done.stdout.contains_str(format!("\n{verdict}: fixtures")) {
            return Ok(());
        }
        let printed = [done.stdout, done.stderr].concat();
        Err(format!("no {verdict} under LLVM {release}:\n{}", printed.as_bstr()).into())
    }
}

fn has_lit() -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join("lit").exists())
}

fn none_of(faults: impl IntoIterator<Item = String>) -> Result<(), Failed> {
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// Holds `actual` against the file at `path`, which is absent where it would hold `default`.
fn compare(path: &Path, actual: &[u8], default: &[u8]) -> Option<String> {
    let expected = fs::read(path).unwrap_or(default.to_vec());
    if expected == actual {
        return None;
    }
    if env::var_os("IRMIGRATE_BLESS").is_some() {
        if actual == default { fs::remove_file(path) } else { fs::write(path, actual) }.unwrap();
        return None;
    }
    let (expected, actual) = (expected.to_str_lossy(), actual.to_str_lossy());
    Some(format!(
        "not as expected:\n{}",
        similar::TextDiff::from_lines(&*expected, &*actual).unified_diff()
    ))
}

fn every_pass_has_a_fixture() -> Result<(), Failed> {
    let (fixtures, registry) = (Fixture::all(), Registry::builtin());
    let names = registry.passes().iter().map(|pass| pass.name);
    let missing = names.filter(|name| !fixtures.iter().any(|fixture| fixture.subject == *name));
    none_of(missing.map(|name| format!("no folder in tests/fixtures for `{name}`")))
}

/// The findings that no text alone can cause. They need a disk, LLVM or a faulty pass, and have
/// their tests in `tests/cli`, `tests/verify` and the library. `call-becomes-direct` and
/// `use-list-changes` are only names, which stored baselines and comments may hold.
const FINDINGS_WITHOUT_FIXTURE: &[&str] = &[
    "behaviour-changed",
    "call-becomes-direct",
    "casts-needed",
    "check-matches-another-line",
    "checks-not-followed",
    "checks-regenerated",
    "checks-repaired",
    "checks-weakened",
    "cr-line-ends",
    "file-too-large",
    "hard-linked",
    "migration-breaks-test",
    "module-not-verified",
    "module-rejected",
    "module-still-rejected",
    "negative-check-misses-flag",
    "pass-panicked",
    "program-changed",
    "read-only",
    "test-fails",
    "test-fails-on-kept-release",
    "tool-failed",
    "type-check-deleted",
    "unstable-rewrite",
    "use-list-changes",
    "wide-encoding",
];

fn every_finding_has_a_fixture() -> Result<(), Failed> {
    let recorded: String = Fixture::all().iter().map(|fixture| fixture.text("findings")).collect();
    let has_fixture = |code: &&str| recorded.contains(&format!(": {code}: "));
    let list = String::from_utf8(irmigrate().arg("list").output()?.stdout)?;
    let (_, findings) = list.split_once("\nFindings").ok_or("`list` shows no findings")?;
    let codes: Vec<_> =
        findings.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    // This also fails if the layout of `list` changes so that no code is read.
    let unknown = FINDINGS_WITHOUT_FIXTURE.iter().filter(|code| !codes.contains(code));
    let missing = codes.iter().filter(|code| {
        !code.is_empty() && !has_fixture(code) && !FINDINGS_WITHOUT_FIXTURE.contains(code)
    });
    none_of(
        (unknown.map(|code| format!("`list` does not show the finding `{code}`")))
            .chain(missing.map(|code| format!("no fixture has the finding `{code}`"))),
    )
}

fn main() -> ExitCode {
    let mut trials = vec![
        Trial::test("every_pass_has_a_fixture", every_pass_has_a_fixture),
        Trial::test("every_finding_has_a_fixture", every_finding_has_a_fixture),
    ];
    for fixture in Fixture::all() {
        trials.extend(fixture.clone().lit_trial());
        let name = format!("{}/{}", fixture.subject, fixture.name);
        trials.push(Trial::test(name, move || fixture.gives_its_result()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
