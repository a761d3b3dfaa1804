//! Protects the caller from a parser that panics, loops forever or recurses deeply.
//!
//! A thread cannot be killed, so the time limit is enforced in two ways. The caller stops waiting
//! at the deadline whatever the parser does, and this crate's loops check the deadline so that the
//! thread also ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use cuecard_core::{Code, Diagnostic};

use crate::job::Job;

/// The name of parser threads. A panic hook can use it to recognize panics that become errors.
pub const PARSER_THREAD: &str = "cuecard-parser";

/// The stack is large because a stack overflow cannot be caught. Untouched pages use no memory,
/// although they count toward a `ulimit`.
const STACK_BYTES: usize = 64 << 20;

/// Reserves the memory for a parser thread, and returns a builder for it.
pub(crate) fn thread(job: &Job) -> Result<std::thread::Builder, Diagnostic> {
    job.reserve_stack(STACK_BYTES)?;
    Ok(std::thread::Builder::new().name(PARSER_THREAD.into()).stack_size(STACK_BYTES))
}

/// Runs `parse` on a new thread, and waits for it until the deadline of `job`.
#[cfg_attr(
    not(any(test, feature = "pdf", feature = "office", feature = "html", feature = "images")),
    expect(dead_code, reason = "only the optional formats use a parser thread")
)]
pub(crate) fn run_with_timeout<T: Send + 'static>(
    mut job: Job,
    parse: impl FnOnce(&mut Job) -> Result<T, Diagnostic> + Send + 'static,
) -> Result<(T, Job), Diagnostic> {
    let thread = thread(&job)?;
    let file = job.file.clone();
    let time_left = job.time_left();
    let too_slow = job.too_slow();
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        let result = catch_panics(&mut job, parse).map(|parsed| (parsed, job));
        // Sending fails only if the caller has already stopped waiting.
        drop(sender.send(result));
    };
    thread.spawn(work).map_err(|error| {
        Diagnostic::error(Code::Io, format!("cannot start a thread to read {file}: {error}"))
    })?;
    receiver.recv_timeout(time_left).unwrap_or(Err(too_slow))
}

/// Runs `parse` on the current thread and converts a panic into an error. Code that cannot return
/// an error may instead unwind with a [`Diagnostic`] as the payload.
pub(crate) fn catch_panics<T>(
    job: &mut Job,
    parse: impl FnOnce(&mut Job) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(|| parse(job))).unwrap_or_else(|payload| {
        if let Some(error) = payload.downcast_ref::<Diagnostic>() {
            return Err(error.clone());
        }
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let literal = payload.downcast_ref::<&str>().copied();
        let cause = formatted.or(literal).unwrap_or("no cause given");
        Err(job.damaged(format!("its parser failed ({cause})")))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use cuecard_core::Limits;

    use super::{Job, run_with_timeout};

    #[test]
    fn a_panic_is_an_error_that_names_the_file_and_the_cause() {
        let job = Job::new("a.pdf", &Limits::default());
        let error = run_with_timeout::<()>(job, |_| panic!("no such glyph")).err().unwrap();
        assert_eq!(error.message, "a.pdf is damaged: its parser failed (no such glyph)");
    }

    #[test]
    fn the_caller_does_not_wait_for_a_parser_that_hangs() {
        let job = Job::new("a.pdf", &Limits { parse_seconds: 1, ..Limits::default() });
        let hang = |_: &mut Job| {
            std::thread::sleep(Duration::from_secs(600));
            Ok(())
        };
        assert_eq!(run_with_timeout(job, hang).err().unwrap().code, "parse-timeout");
    }
}
