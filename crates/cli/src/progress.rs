//! A progress bar that appears only for slow work, and only on a terminal.

use cuecard_core::format_cost;
use std::io::IsTerminal as _;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cuecard::{Options, Progress, WarningListener};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const SHOW_AFTER: Duration = Duration::from_millis(400);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const BAR_TEMPLATE: &str = "{spinner} {msg} {bar:30} {pos}/{len} {prefix}, {elapsed}";
const SPINNER_TEMPLATE: &str = "{spinner} {msg}, {elapsed}";

/// Runs `work` with options that report progress to a bar on standard error, then clears the bar.
pub fn with_bar<T>(label: &'static str, options: Options, work: impl FnOnce(&Options) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&options);
    }
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden());
    let bar = bar.with_style(style(SPINNER_TEMPLATE)).with_message(label);
    let progress_bar = bar.clone();
    let warning_bar = bar.clone();
    let report = move |Progress { of, done, total, cost }| {
        progress_bar.set_prefix(
            cost.map_or_else(|| of.to_owned(), |cost| format!("{of}, {}", format_cost(cost))),
        );
        if done == total {
            progress_bar.set_style(style(SPINNER_TEMPLATE));
        } else if done <= 1 {
            progress_bar.set_style(style(BAR_TEMPLATE));
        }
        progress_bar.set_length(total as u64);
        progress_bar.set_position(done as u64);
    };
    let on_warning = options.on_warning.clone().map(|listener| -> Arc<WarningListener> {
        Arc::new(move |warning| warning_bar.suspend(|| listener(warning)))
    });
    // Nothing is sent on this channel. Dropping `running` tells the drawing thread that the work has ended.
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let is_running =
                |wait| ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            if is_running(SHOW_AFTER) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while is_running(REDRAW_INTERVAL) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work(&Options { progress: Some(Arc::new(report)), on_warning, ..options })
    })
}
