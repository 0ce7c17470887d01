//! The `irmigrate` program.

/// Passes make many small allocations, which this serves faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    irmigrate::cli::run(irmigrate::passes::Registry::builtin())
}
