//! A scratch tree to run in, and the inputs that most tests use.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_irmigrate");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// As long as [`OPAQUE`], so that only the content tells them apart.
pub const TYPED: &str = "declare void @f(i8*)\n";
pub const OPAQUE: &str = "declare void @f(ptr)\n";

pub const CAST: &str = "\
define i32 @f(i8* %p) {
  %q = bitcast i8* %p to i32*
  %v = load i32, i32* %q
  ret i32 %v
}
";

/// Gets `phi-cast-dropped`, on line 6.
pub const PHI: &str = "\
define i32* @f(i8* %p) {
entry:
  %q = bitcast i8* %p to i32*
  br label %next
next:
  %r = phi i32* [ %q, %entry ]
  ret i32* %r
}
";

pub struct Tree {
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}

impl Tree {
    /// The root's parent is scratch space too.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("tree");
        fs::create_dir(&root).unwrap();
        let tree = Self { root, _folder: folder };
        for (name, text) in files {
            tree.write(name, text);
        }
        tree
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A command that the user's own git and colour settings do not reach.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if ["GIT_", "XDG_", "CLICOLOR", "NO_COLOR"]
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn irmigrate(&self, line: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        finish(&mut self.irmigrate(line))
    }

    pub fn run_in(&self, folder: &str, line: &str) -> Ran {
        finish(self.irmigrate(line).current_dir(self.path(folder)))
    }

    pub fn filter(&self, line: &str, input: &str) -> Ran {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input.as_bytes()).unwrap();
        drop(writer);
        finish(self.irmigrate(line).stdin(reader))
    }

    /// Runs a line of `sh`, in which `irmigrate` is the binary under test.
    pub fn shell(&self, line: &str) -> Ran {
        let path = format!(
            "{}:{}",
            Path::new(BINARY).parent().unwrap().display(),
            env::var("PATH").unwrap()
        );
        finish(self.command("sh").args(["-c", line]).env("PATH", path))
    }

    /// The JSON report of a run.
    pub fn report(&self, line: &str) -> Value {
        self.run(&format!("{line} --report ../report.json"));
        let report = self.json("../report.json");
        fs::remove_file(self.path("../report.json")).unwrap();
        report
    }

    /// The files that `check` with these arguments would change.
    pub fn unmigrated(&self, arguments: &str) -> Vec<String> {
        let report = self.report(&format!("check {arguments}"));
        let changed =
            report["files"].as_array().unwrap().iter().filter(|file| file["status"] == "changed");
        changed.map(|file| file["path"].as_str().unwrap().to_owned()).collect()
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// Whether this command line works. A test that needs it is skipped if not, except in CI.
pub fn has(command: &[&str]) -> bool {
    let status = Command::new(command[0])
        .args(&command[1..])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    available(command[0], status.is_ok_and(|status| status.success()))
}

pub fn available(what: &str, found: bool) -> bool {
    if !found {
        assert!(env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none(), "{what} is missing");
        // Past the test harness, which would hide it.
        let _ = writeln!(std::io::stderr(), "skipped: {what} is missing");
    }
    found
}

pub fn has_git() -> bool {
    has(&["git", "--version"])
}

/// Whether a JSON file fits a schema, by Python's `jsonschema`; `None` without it.
pub fn validate(schema: &Path, file: &Path) -> Option<Ran> {
    const SCRIPT: &str = "\
import json, sys, tomllib, jsonschema
schema, file = (open(path, 'rb') for path in sys.argv[1:])
jsonschema.validate((tomllib if file.name.endswith('.toml') else json).load(file), json.load(schema))";
    has(&["python3", "-c", "import jsonschema, tomllib"])
        .then(|| finish(Command::new("python3").args(["-c", SCRIPT]).args([schema, file])))
}
