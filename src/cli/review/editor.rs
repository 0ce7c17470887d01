//! Opens the user's editor at a line.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

/// Waits for it. `path` is absolute, so that no editor takes it for a flag.
pub(super) fn open(path: &Path, line: usize) -> anyhow::Result<()> {
    let named =
        ["VISUAL", "EDITOR"].into_iter().flat_map(env::var).find(|it| !it.trim().is_empty());
    let editor = named.unwrap_or_else(|| "vi".to_owned());
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, arguments) =
        words.split_first().with_context(|| format!("`{editor}` is not a command"))?;
    let mut with_line = OsString::from(path);
    with_line.push(format!(":{line}"));
    let mut command = Command::new(program);
    command.args(arguments);
    match Path::new(program).file_stem().and_then(|name| name.to_str()) {
        Some("code" | "code-insiders" | "codium" | "cursor") => {
            command.arg("--goto").arg(with_line)
        }
        Some("subl" | "zed" | "hx") => command.arg(with_line),
        _ => command.arg(format!("+{line}")).arg(path),
    };
    let status =
        command.status().with_context(|| format!("cannot start `{editor}`; set EDITOR"))?;
    ensure!(status.success(), "`{editor}` has ended with {status}");
    Ok(())
}
