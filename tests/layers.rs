//! Imports go one way, as `docs/architecture.md` lists the folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const LAYERS: &[&str] = &[
    "syntax",
    "semantics",
    "ir",
    "testfile",
    "checks",
    "document",
    "passes",
    "pipeline",
    "hosts",
    "engine",
    "config",
    "behaviour",
    "mend",
    "verify",
    "suite",
    "report",
    "decisions",
    "run",
    "cli",
];

/// The first name of each path that starts at the crate's root, also inside `crate::{a, b::{c}}`.
/// `depth` is the number of `super::` that lead there from the file.
fn folders_used(code: &str, depth: usize) -> Vec<String> {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let first_name = |path: &str| path.trim_start().chars().take_while(|&it| is_name(it)).collect();
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let mut folders = Vec::new();
    for path in code.split("crate::").skip(1) {
        folders.push(first_name(path));
        let mut nesting = 0;
        for (offset, letter) in path.char_indices() {
            nesting += i32::from(letter == '{') - i32::from(letter == '}');
            match (nesting, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => folders.push(first_name(&path[offset + 1..])),
                _ => {}
            }
        }
    }
    folders.retain(|name: &String| !name.is_empty());
    folders
}

#[test]
fn each_way_to_name_a_folder_is_seen() {
    let code = "use crate::{\n    ir::{Block, cli}, mend,\n};\nuse crate::suite;\nsuper::super::report::show(a, b);";
    assert_eq!(folders_used(code, 2), ["ir", "mend", "suite", "report"]);
}

#[test]
fn no_folder_imports_from_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for entry in ignore::Walk::new(&source).map(Result::unwrap) {
        let name = entry.path().strip_prefix(&source).unwrap();
        let length = name.iter().count();
        if length < 2 || name.extension().is_none_or(|ending| ending != "rs") {
            continue;
        }
        let Some(rank) = LAYERS.iter().position(|layer| name.starts_with(layer)) else {
            faults.push(format!("{} is in no listed folder", name.display()));
            continue;
        };
        let text = fs::read_to_string(entry.path()).unwrap();
        let code: Vec<_> =
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let used = folders_used(&code.join("\n"), length - usize::from(name.ends_with("mod.rs")));
        let later = used.iter().filter(|folder| LAYERS[rank + 1..].contains(&folder.as_str()));
        faults.extend(later.map(|folder| format!("{} uses {folder}", name.display())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_files_of_the_command_line_import_no_circle() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/cli");
    let mut imports = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let file = if path.is_dir() { path.join("mod.rs") } else { path };
        let text = fs::read_to_string(file).unwrap().replace("crate::", "");
        let code = text.split("#[cfg(test)]").next().unwrap();
        imports.insert(name, folders_used(code, 1));
    }
    // A name that is no file is an item of `mod.rs`, which imports every file, so it never goes.
    while let Some((leaf, _)) = imports.iter().find(|(_, used)| used.is_empty()) {
        let leaf = leaf.clone();
        imports.remove(&leaf);
        imports.values_mut().for_each(|used| used.retain(|name| *name != leaf));
    }
    assert!(imports.is_empty(), "{imports:#?}");
}
