//! The `irmigrate` program.

fn main() -> std::process::ExitCode {
    irmigrate::cli::run(irmigrate::passes::Registry::builtin())
}
