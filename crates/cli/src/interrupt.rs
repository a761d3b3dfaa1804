//! Ctrl-C for a command that has something to save first. Any other is simply ended by it, and loses nothing.

use std::time::Duration;

use cuecard::CancellationToken;

use crate::Exit;

/// How long the command has to end by itself. It may be parsing a file, which cannot be called off.
const WINDING_UP: Duration = Duration::from_secs(1);

/// A token that Ctrl-C cancels from now on. Where the signal cannot be caught, it ends the process as before.
pub(crate) fn watch() -> CancellationToken {
    let token = CancellationToken::new();
    let interrupted = token.clone();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        if runtime.and_then(|runtime| runtime.block_on(tokio::signal::ctrl_c())).is_ok() {
            interrupted.cancel();
            std::thread::sleep(WINDING_UP);
            std::process::exit(Exit::Interrupted as i32);
        }
    });
    token
}
