//! Keeps a parser's panic, endless loop or deep recursion from becoming the caller's.
//!
//! A thread cannot be killed, so there are two guards on time. The caller stops waiting at the limit,
//! whatever the parser does; and our own loops look at the clock, so that the thread ends too.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use cuecard_core::{Code, Diagnostic};

use crate::job::Job;

/// The name of the threads that parse. A panic hook can tell by it that a panic becomes an error.
pub const PARSER_THREAD: &str = "cuecard-parser";

/// An overflow of the stack cannot be caught. Pages that are never touched cost no memory, except under `ulimit`.
const STACK_BYTES: usize = 64 << 20;

/// A thread to parse on, once the memory for it is reserved.
pub(crate) fn thread(job: &Job) -> Result<std::thread::Builder, Diagnostic> {
    job.reserve_stack(STACK_BYTES)?;
    Ok(std::thread::Builder::new().name(PARSER_THREAD.into()).stack_size(STACK_BYTES))
}

/// Runs `parse` on a thread of its own, for as long as `job` allows.
pub(crate) fn watch<T: Send + 'static>(
    mut job: Job,
    parse: impl FnOnce(&mut Job) -> Result<T, Diagnostic> + Send + 'static,
) -> Result<(T, Job), Diagnostic> {
    let thread = thread(&job)?;
    let (file, patience, too_slow) = (job.file.clone(), job.time_left(), job.too_slow());
    let (sender, receiver) = mpsc::channel();
    let work = move || drop(sender.send(contain(&mut job, parse).map(|parsed| (parsed, job))));
    thread.spawn(work).map_err(|error| {
        Diagnostic::error(Code::Io, format!("cannot start a thread to read {file}: {error}"))
    })?;
    receiver.recv_timeout(patience).unwrap_or(Err(too_slow))
}

/// Runs `parse` here, with a panic as an error. Code that cannot return one may unwind with it.
pub(crate) fn contain<T>(
    job: &mut Job,
    parse: impl FnOnce(&mut Job) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(|| parse(job))).unwrap_or_else(|payload| {
        Err(payload.downcast_ref::<Diagnostic>().cloned().unwrap_or_else(|| {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let cause =
                owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no cause given");
            job.damaged(format!("its parser failed ({cause})"))
        }))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use cuecard_core::Limits;

    use super::{Job, watch};

    #[test]
    fn a_panic_is_an_error_that_names_the_file_and_the_cause() {
        let job = Job::new("a.pdf", &Limits::default());
        let refusal = watch::<()>(job, |_| panic!("no such glyph")).err().unwrap();
        assert_eq!(refusal.message, "a.pdf is damaged: its parser failed (no such glyph)");
    }

    #[test]
    fn the_caller_does_not_wait_for_a_parser_that_hangs() {
        let job = Job::new("a.pdf", &Limits { parse_seconds: 1, ..Limits::default() });
        let hang = |_: &mut Job| {
            std::thread::sleep(Duration::from_secs(600));
            Ok(())
        };
        assert_eq!(watch(job, hang).err().unwrap().code, "parse-timeout");
    }
}
