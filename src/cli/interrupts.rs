//! Ctrl-C and `SIGTERM`.

use std::process;
use std::sync::atomic::{AtomicBool, Ordering};

use super::exit::Exit;

/// Set by the first interrupt.
pub(super) static STOP: AtomicBool = AtomicBool::new(false);

/// From now on, the first interrupt lets the run end in order.
pub(super) fn watch_for_interrupts() {
    // This fails where a signal is ignored, as under `nohup`. Any other then just ends the process,
    // which also leaves files whole.
    let _ = ctrlc::try_set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            process::exit(Exit::Interrupted as i32);
        }
    });
}
