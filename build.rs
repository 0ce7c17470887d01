//! Embeds the `migrations` folder, and fingerprints the source for the cache's keys.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Whatever can change a result. A version number stays the same across development builds.
const INPUTS: [&str; 4] = ["src", "migrations", "Cargo.toml", "config.toml"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
        for file in files_under(Path::new(input))? {
            (&file, fs::read(&file)?).hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=IRMIGRATE_BUILD={:016x}", hasher.finish());
    embed("migrations/recipes", "toml", "recipes.rs")?;
    embed("migrations/tables/derived", "tsv", "derived.rs")?;
    embed("migrations/journal", "sql", "journal_schema.rs")?;
    embed("migrations/cache", "sql", "cache_schema.rs")
}

/// Writes a Rust slice that holds the name and the text of each file in `folder`.
#[expect(clippy::disallowed_methods, reason = "no user's file is at stake")]
fn embed(folder: &str, ending: &str, target: &str) -> io::Result<()> {
    let mut rows = String::new();
    for file in files_under(Path::new(folder))? {
        if file.extension().is_some_and(|found| found == ending) {
            let name = file.file_stem().unwrap_or_default();
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?})");
            rows += &format!("({name:?}, include_str!({path})),\n");
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join(target), format!("&[{rows}]"))
}

fn files_under(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
