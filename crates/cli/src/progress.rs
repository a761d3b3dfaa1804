//! A progress bar for work that turns out to be long. Quick work, and a pipe, never see one.

use std::io::IsTerminal as _;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cuecard::{Options, Progress, WarningListener};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const COUNTING: &str = "{spinner} {msg} {bar:30} {pos}/{len} {prefix}, {elapsed}";
const OTHERWISE: &str = "{spinner} {msg}, {elapsed}";

/// Runs `work` with `options` that report to a bar on standard error, and clears that afterwards.
/// It says what `work` is `doing`.
pub(crate) fn shown<T>(
    doing: &'static str,
    options: Options,
    work: impl FnOnce(&Options) -> T,
) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&options);
    }
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden());
    let bar = bar.with_style(style(OTHERWISE)).with_message(doing);
    let (reported, suspended) = (bar.clone(), bar.clone());
    let report = move |Progress { of, done, total }| {
        reported.set_prefix(of);
        if done == 0 || done == total {
            reported.set_style(style(if done == total { OTHERWISE } else { COUNTING }));
        }
        reported.set_length(total as u64);
        reported.set_position(done as u64);
    };
    let on_warning = options.on_warning.clone().map(|tell| -> Arc<WarningListener> {
        Arc::new(move |warning| suspended.suspend(|| tell(warning)))
    });
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let is_running =
                |wait| ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            if is_running(DELAY) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while is_running(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work(&Options { progress: Some(Arc::new(report)), on_warning, ..options })
    })
}
