//! Ctrl-C handling for commands that must save state before exiting. Other commands just terminate.

use std::time::Duration;

use cuecard::CancellationToken;

use crate::Exit;

/// How long the command has to exit by itself. It may be parsing a file, which cannot be cancelled.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// Installs a Ctrl-C handler and returns the token that it cancels.
pub(crate) fn install_handler() -> CancellationToken {
    let token = CancellationToken::new();
    let interrupted = token.clone();
    // This fails if the signal is ignored, as in a script's background job. It then stays ignored.
    drop(ctrlc::try_set_handler(move || {
        interrupted.cancel();
        std::thread::sleep(GRACE_PERIOD);
        std::process::exit(Exit::Interrupted as i32);
    }));
    token
}
