//! Ctrl-C for a command that has something to save first. Any other is simply ended by it, and loses nothing.

use std::time::Duration;

use cuecard::CancellationToken;

use crate::Exit;

/// How long the command has to end by itself. It may be parsing a file, which cannot be called off.
const WINDING_UP: Duration = Duration::from_secs(1);

/// A token that Ctrl-C cancels from now on.
pub(crate) fn watch() -> CancellationToken {
    let token = CancellationToken::new();
    let interrupted = token.clone();
    // This fails where the signal is ignored, as in a script's background job, and there it stays so.
    drop(ctrlc::try_set_handler(move || {
        interrupted.cancel();
        std::thread::sleep(WINDING_UP);
        std::process::exit(Exit::Interrupted as i32);
    }));
    token
}
