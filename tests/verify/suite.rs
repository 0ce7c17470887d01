//! A small lit suite, and the real tools to run it with.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::support::*;

const LIT_CONFIGURATION: &str = "\
import lit.formats, os
config.name = 'suite'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.ll', '.c']
config.test_exec_root = os.path.join(os.path.dirname(__file__), '..', 'output')
";

pub const COMMIT: &str =
    "git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm a";

/// The programs of LLVM 15, the release that reads and prints both kinds of pointer.
pub fn llvm() -> Option<String> {
    let folder = env::var("IRMIGRATE_LLVM_BIN").unwrap_or("/usr/lib/llvm-15/bin".to_owned());
    available("LLVM 15", Path::new(&folder).join("FileCheck").exists()).then_some(folder)
}

/// A tree that lit can run, and the flags that have it do so.
pub fn suite(files: &[(&str, &str)]) -> Option<(Tree, String)> {
    let llvm = llvm().filter(|_| has(&["lit", "--version"]))?;
    let tree = Tree::new(files);
    tree.write("lit.cfg.py", LIT_CONFIGURATION);
    Some((tree, format!("--llvm-bin {llvm} --lit lit")))
}

pub fn script(tree: &Tree, name: &str, body: &str) {
    tree.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(tree.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
pub fn file<'a>(report: &'a Value, path: &str) -> &'a Value {
    let mut files = report["files"].as_array().unwrap().iter();
    files.find(|file| file["path"] == path).unwrap_or_else(|| panic!("no {path} in {report:#}"))
}

/// A file's findings, each as `severity code line`.
#[track_caller]
pub fn findings(report: &Value, path: &str) -> Vec<String> {
    let show = |finding: &Value| {
        format!("{} {} {}", finding["severity"], finding["code"], finding["line"]).replace('"', "")
    };
    file(report, path)["findings"].as_array().unwrap().iter().map(show).collect()
}

/// The names in the tree's root.
pub fn listing(tree: &Tree) -> Vec<String> {
    let entries = fs::read_dir(&tree.root).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = entries.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

/// A test that passes before and after.
pub const PASSING: &str = "\
; RUN: opt -S %s | FileCheck %s
; CHECK: declare void @f(i8*)
declare void @f(i8*)
";

/// A C test whose compiler is a script. It prints `old` under the flag that the migration
/// removes, and `new` without it.
pub fn compiled(tree: &Tree, name: &str, checks: &str, old: &str, new: &str) {
    tree.write(format!("../{name}.old"), old);
    tree.write(format!("../{name}.new"), new);
    script(
        tree,
        "../cc",
        r#"case $2 in -no-opaque-pointers) cat "$1.old";; *) cat "$1.new";; esac"#,
    );
    let run = format!("// RUN: %S/../cc %S/../{name} -no-opaque-pointers | FileCheck %s");
    tree.write(format!("{name}.c"), format!("{run}\n{checks}"));
}
