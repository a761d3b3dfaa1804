//! The `run` command, which calls the model and prints its response.

use std::sync::{Arc, Mutex, PoisonError};

use cuecard::{
    Diagnostic, Engine, Inputs, Options, Prompt, Reply, Result, RunError, RunResult, block_on,
};
use serde_json::json;

use crate::args::{PromptArgs, RunFlags, SendFlags};
use crate::compile::unique_warnings;
use crate::output::{self, Output};
use crate::{Exit, display, interrupt, progress};

impl SendFlags {
    pub(crate) fn apply(&self, options: Options) -> Options {
        Options {
            concurrency: self.concurrency,
            fallback: self.fallback.clone(),
            timeout: self.timeout,
            retries: self.retries,
            ..options
        }
    }
}

/// Runs the prompt and prints its response. Ctrl-C cancels the run, which is still recorded.
pub(crate) fn run(
    engine: &Engine,
    call: &PromptArgs,
    flags: &RunFlags,
    output: Output,
) -> Result<Exit> {
    let (prompt, inputs, options) = call.load(engine, flags.unit.as_deref())?;
    let interrupted = interrupt::install_handler();
    let options = Options {
        cancel: Some(interrupted.child_token()),
        on_warning: Some(Arc::new(move |warning| {
            output.print_diagnostics(std::slice::from_ref(warning));
        })),
        ..flags.sending.apply(options)
    };
    // JSON output is useful only when complete and validated, and cannot be repaired once partly printed.
    let is_streamed =
        flags.stream && !prompt.is_split() && (output.json || prompt.json_output().is_none());
    let outcome = if is_streamed {
        match stream(engine, &prompt, &inputs, options, output)? {
            Some(outcome) => outcome.map(|reply| vec![reply]),
            None => return Ok(Exit::CouldNotRun),
        }
    } else {
        progress::with_bar("waiting for the model", options, |options| {
            block_on(engine.run_all(&prompt, &inputs, options))
        })
    };
    let print_json = |value| {
        if flags.stream {
            output.print_json_lines([value].into_iter())
        } else {
            output.print_json(&value)
        }
    };
    let replies = match outcome {
        Ok(replies) => replies,
        Err(failed) => {
            if output.json {
                print_json(json!(failed))?;
            } else {
                print_failure(&failed, is_streamed, output);
            }
            return Ok(if interrupted.is_cancelled() {
                Exit::Interrupted
            } else {
                Exit::from(&failed.error)
            });
        }
    };
    if !output.json {
        print_replies(&replies, is_streamed, output)?;
    } else if prompt.is_split() {
        print_json(json!({"replies": replies}))?;
    } else {
        print_json(json!(replies[0]))?;
    }
    Ok(Exit::Success)
}

/// Prints the response text as it arrives. Returns `None`, and cancels the run, if standard output is closed.
fn stream(
    engine: &Engine,
    prompt: &Prompt,
    inputs: &Inputs,
    options: Options,
    output: Output,
) -> Result<Option<RunResult<Reply>>> {
    let cancel = options.cancel.clone().unwrap_or_default();
    let mut printed = Ok(());
    let mut is_mid_line = false;
    // Once text is being printed, warnings are deferred until it ends so that they cannot split a line.
    let deferred: Arc<Mutex<Option<Vec<Diagnostic>>>> = Arc::default();
    let lock = || deferred.lock().unwrap_or_else(PoisonError::into_inner);
    let shared = deferred.clone();
    let on_warning = move |warning: &Diagnostic| {
        let mut deferred = shared.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *deferred {
            Some(warnings) => warnings.push(warning.clone()),
            None => output.print_diagnostics(std::slice::from_ref(warning)),
        }
    };
    let options =
        Options { cancel: Some(cancel.clone()), on_warning: Some(Arc::new(on_warning)), ..options };
    let outcome = block_on(engine.stream(prompt, inputs, &options, |text| {
        lock().get_or_insert_default();
        is_mid_line = !output.json && !text.ends_with('\n');
        let chunk =
            if output.json { format!("{}\n", json!({"delta": text})) } else { text.to_owned() };
        if let Err(error) = Output::print_verbatim(&chunk) {
            printed = Err(error);
            cancel.cancel();
        }
    }));
    let has_reader = printed.is_ok();
    if has_reader && is_mid_line {
        printed = Output::print_verbatim("\n");
    }
    output::check_write(printed)?;
    output.print_diagnostics(&lock().take().unwrap_or_default());
    Ok(has_reader.then_some(outcome))
}

/// Prints the responses to standard output, and their warnings and usage to standard error.
fn print_replies(replies: &[Reply], is_streamed: bool, output: Output) -> Result<()> {
    let printed = replies.iter().enumerate().try_for_each(|(index, reply)| {
        let separator = if index > 0 { "\n" } else { "" };
        Output::print_verbatim(&[separator, &format_reply(reply, is_streamed)].concat())
    });
    output::check_write(printed)?;
    let steps = replies.iter().flat_map(Reply::with_steps);
    output.print_diagnostics(&unique_warnings(steps.map(|reply| &reply.compiled.manifest)));
    output.write_stderr(|out| display::run_summary(out, replies));
    Ok(())
}

/// Returns a response's text and tool calls, each ending in a newline. Text that was streamed is left out.
fn format_reply(reply: &Reply, is_streamed: bool) -> String {
    let mut text = match &reply.output {
        _ if is_streamed => String::new(),
        Some(json) => format!("{json:#}"),
        None => reply.text.clone(),
    };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let tool_calls = &reply.message.tool_calls;
    if !tool_calls.is_empty() {
        text += &format!("{:#}\n", json!({"tool_calls": tool_calls}));
    }
    text
}

/// Prints a failed run to standard error only, so that a partial response is not mistaken for the result.
fn print_failure(
    RunError { error, reply, earlier, usage_summary, .. }: &RunError,
    is_streamed: bool,
    output: Output,
) {
    output.print_diagnostics(&unique_warnings(
        earlier.iter().chain(reply).map(|reply| &reply.compiled.manifest),
    ));
    output.write_stderr(|out| {
        for response in earlier {
            display::unused_response(out, "An earlier reply", response)?;
        }
        if !is_streamed && let Some(response) = reply {
            display::unused_response(out, "The reply that failed", response)?;
        }
        if usage_summary.calls.is_empty() { Ok(()) } else { display::usage(out, usage_summary) }
    });
    // Warnings were already printed during the run.
    let errors: Vec<_> =
        error.diagnostics().iter().filter(|diagnostic| diagnostic.is_error()).cloned().collect();
    output.print_diagnostics(&errors);
}
