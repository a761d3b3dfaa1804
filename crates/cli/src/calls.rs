//! The `compile` and `run` commands, which load a prompt and its inputs in the same way.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use cuecard::registry::Served;
use cuecard::{
    Attachment, Diagnostic, Engine, Inputs, Manifest, Options, Prompt, Reply, Result, RunError,
    RunResult, block_on,
};
use serde_json::json;

use crate::args::{Call, RunFlags};
use crate::output::{self, Output};
use crate::{Exit, display, interrupt, progress};

impl Call {
    fn load(&self, engine: &Engine, unit: Option<&str>) -> Result<(Arc<Prompt>, Inputs, Options)> {
        let Served { prompt, attribution, warnings, .. } = engine.serve(&self.prompt, unit)?;
        // The JSON result has no field for these warnings, so they always go to standard error.
        Output { json: false }.diagnostics(&warnings);
        let mut inputs = match &self.inputs {
            Some(path) => engine.load_inputs(&prompt, path)?,
            None => Inputs::new(),
        };
        for (name, text) in &self.set {
            inputs = inputs.set_unparsed(name, text);
        }
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (name, path) in &self.file {
            files.entry(name).or_default().push(Attachment::path(path));
        }
        for (name, attachments) in files {
            inputs = inputs.files(name, attachments);
        }
        let options = Options {
            grants: self.grant.clone(),
            encoding: self.encoding.clone(),
            record: Some(attribution),
            ..self.budget.options()
        };
        Ok((prompt, inputs, options))
    }
}

/// Collects the warnings in `manifests`, without duplicates.
fn warnings<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Vec<Diagnostic> {
    let mut seen = BTreeSet::new();
    let all = manifests.flat_map(|manifest| &manifest.warnings);
    all.filter(|warning| seen.insert(&warning.message)).cloned().collect()
}

pub(crate) fn compile(engine: &Engine, call: &Call, body_only: bool, output: Output) -> Result<()> {
    let (prompt, inputs, options) = call.load(engine, None)?;
    let all = progress::with_bar("compiling", options, |options| {
        engine.compile_all(&prompt, &inputs, options)
    })?;
    let requests: Vec<_> = all.iter().map(|compiled| &compiled.request).collect();
    let text = |out: &mut dyn Write| {
        for (index, compiled) in all.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            display::compiled(out, compiled)?;
        }
        Ok(())
    };
    // The JSON shape depends on whether the prompt can split, not on how many requests these inputs need.
    match (body_only, prompt.is_split()) {
        (true, true) => output.json(&requests),
        (true, false) => output.json(&requests[0]),
        (false, true) => output.result(&BTreeMap::from([("requests", &all)]), text),
        (false, false) => output.result(&all[0], text),
    }?;
    // A request body has no field for warnings, so they go to standard error.
    Output { json: output.json && !body_only }
        .diagnostics(&warnings(all.iter().map(|compiled| &compiled.manifest)));
    Ok(())
}

pub(crate) fn run(engine: &Engine, call: &Call, flags: &RunFlags, output: Output) -> Result<Exit> {
    let (prompt, inputs, options) = call.load(engine, flags.unit.as_deref())?;
    let interrupted = interrupt::watch();
    let options = Options {
        cancel: Some(interrupted.child_token()),
        fallback: flags.fallback.clone(),
        timeout: flags.timeout,
        retries: flags.retries,
        on_warning: Some(Arc::new(move |warning| {
            output.diagnostics(std::slice::from_ref(warning));
        })),
        ..options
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
    let json = |value| {
        if flags.stream { output.lines([value].into_iter()) } else { output.json(&value) }
    };
    let replies = match outcome {
        Ok(replies) => replies,
        Err(failed) => {
            if output.json {
                json(json!(failed))?;
            } else {
                show_failure(&failed, is_streamed, output);
            }
            return Ok(if interrupted.is_cancelled() {
                Exit::Interrupted
            } else {
                Exit::from(&failed.error)
            });
        }
    };
    match (output.json, prompt.is_split()) {
        (true, true) => json(json!({"replies": replies}))?,
        (true, false) => json(json!(replies[0]))?,
        (false, _) => show(&replies, is_streamed, output)?,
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
            None => output.diagnostics(std::slice::from_ref(warning)),
        }
    };
    let options =
        Options { cancel: Some(cancel.clone()), on_warning: Some(Arc::new(on_warning)), ..options };
    let outcome = block_on(engine.stream(prompt, inputs, &options, |text| {
        lock().get_or_insert_default();
        is_mid_line = !output.json && !text.ends_with('\n');
        let shown =
            if output.json { format!("{}\n", json!({"delta": text})) } else { text.to_owned() };
        if let Err(error) = Output::verbatim(&shown) {
            printed = Err(error);
            cancel.cancel();
        }
    }));
    let has_reader = printed.is_ok();
    output::written(printed.and_then(|()| Output::verbatim(if is_mid_line { "\n" } else { "" })))?;
    output.diagnostics(&lock().take().unwrap_or_default());
    Ok(has_reader.then_some(outcome))
}

/// Prints the responses to standard output, and their warnings and usage to standard error.
fn show(replies: &[Reply], is_streamed: bool, output: Output) -> Result<()> {
    let print = |(index, reply): (usize, &Reply)| -> io::Result<()> {
        let text = match &reply.output {
            _ if is_streamed => String::new(),
            Some(json) => format!("{json:#}"),
            None => reply.text.clone(),
        };
        let calls = &reply.message.tool_calls;
        let calls = if calls.is_empty() {
            String::new()
        } else {
            format!("{:#}", json!({"tool_calls": calls}))
        };
        let lines = [text, calls].into_iter().filter(|text| !text.is_empty());
        let lines: String =
            lines.map(|text| if text.ends_with('\n') { text } else { text + "\n" }).collect();
        Output::verbatim(&[if index > 0 { "\n" } else { "" }, &lines].concat())
    };
    output::written(replies.iter().enumerate().try_for_each(print))?;
    let all = replies.iter().flat_map(Reply::with_steps);
    output.diagnostics(&warnings(all.map(|reply| &reply.compiled.manifest)));
    output.write_stderr(|out| display::run_summary(out, replies));
    Ok(())
}

/// Prints a failed run to standard error only, so that a partial response is not mistaken for the result.
fn show_failure(
    RunError { error, reply, earlier, usage_summary, .. }: &RunError,
    is_streamed: bool,
    output: Output,
) {
    output
        .diagnostics(&warnings(earlier.iter().chain(reply).map(|reply| &reply.compiled.manifest)));
    output.write_stderr(|out| {
        for response in earlier {
            display::unused(out, "An earlier reply", response)?;
        }
        if !is_streamed && let Some(response) = reply {
            display::unused(out, "The reply that failed", response)?;
        }
        if usage_summary.calls.is_empty() { Ok(()) } else { display::usage(out, usage_summary) }
    });
    // Warnings were already printed during the run.
    let errors: Vec<_> =
        error.diagnostics().iter().filter(|diagnostic| diagnostic.is_error()).cloned().collect();
    output.diagnostics(&errors);
}
