//! A progress bar for work that turns out to be long. Quick work, and a pipe, never see one.

use std::io::IsTerminal as _;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cuecard::{Options, Progress};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{spinner} reading {bar:30} {pos}/{len} files, {elapsed}";

/// Runs `work` with `options` that report to a bar on standard error, and clears that afterwards.
pub(crate) fn shown<T>(options: Options, work: impl FnOnce(&Options) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&options);
    }
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    let bar =
        ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden()).with_style(style);
    let reported = bar.clone();
    let report = move |Progress { done, total }| {
        reported.set_length(total as u64);
        reported.set_position(done as u64);
    };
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
        work(&Options { progress: Some(Arc::new(report)), ..options })
    })
}
