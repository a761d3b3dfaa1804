//! `compile` and `run`, which take a prompt and its inputs in the same way.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use cuecard::registry::Served;
use cuecard::{
    Attachment, Diagnostic, Engine, Inputs, Manifest, Options, Prompt, Reply, Result, RunError,
    RunResult, block_on,
};
use serde_json::json;

use crate::args::{Call, Sending};
use crate::output::{self, Output};
use crate::{Exit, display, interrupt, progress};

impl Call {
    fn load(&self, engine: &Engine, unit: Option<&str>) -> Result<(Arc<Prompt>, Inputs, Options)> {
        let Served { prompt, attribution, warnings, .. } = engine.serve(&self.prompt, unit)?;
        // A result has no place for them.
        Output { json: false }.diagnostics(&warnings);
        let loaded = self.inputs.as_ref().map(|path| engine.load_inputs(&prompt, path));
        let mut inputs = loaded.unwrap_or_else(|| Ok(Inputs::new()))?;
        for (name, text) in &self.set {
            inputs = inputs.set_typed(name, text);
        }
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (name, path) in &self.file {
            files.entry(name).or_default().push(Attachment::path(path));
        }
        let inputs =
            files.into_iter().fold(inputs, |inputs, (name, files)| inputs.files(name, files));
        let (grants, encoding) = (self.grant.clone(), self.encoding.clone());
        Ok((
            prompt,
            inputs,
            Options { grants, encoding, record: Some(attribution), ..self.budget.options() },
        ))
    }
}

/// The warnings of `manifests`, each once.
fn warnings<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Vec<Diagnostic> {
    let mut seen = BTreeSet::new();
    let all = manifests.flat_map(|manifest| &manifest.warnings);
    all.filter(|warning| seen.insert(&warning.message)).cloned().collect()
}

pub(crate) fn compile(engine: &Engine, call: &Call, is_body: bool, output: Output) -> Result<()> {
    let (prompt, inputs, options) = call.load(engine, None)?;
    let all = progress::shown("compiling", options, |options| {
        engine.compile_all(&prompt, &inputs, options)
    })?;
    let requests: Vec<_> = all.iter().map(|compiled| &compiled.request).collect();
    let text = |out: &mut dyn Write| {
        let gap = |out: &mut dyn Write, index| if index > 0 { writeln!(out) } else { Ok(()) };
        all.iter()
            .enumerate()
            .try_for_each(|(index, one)| gap(out, index).and_then(|()| display::compiled(out, one)))
    };
    // The shape follows the prompt, and not how many requests these inputs happen to need.
    match (is_body, prompt.is_split()) {
        (true, true) => output.json(&requests),
        (true, false) => output.json(&requests[0]),
        (false, true) => output.result(&BTreeMap::from([("requests", &all)]), text),
        (false, false) => output.result(&all[0], text),
    }?;
    // A body has no place for them.
    Output { json: output.json && !is_body }
        .diagnostics(&warnings(all.iter().map(|one| &one.manifest)));
    Ok(())
}

pub(crate) fn run(engine: &Engine, call: &Call, sending: &Sending, output: Output) -> Result<Exit> {
    let (prompt, inputs, options) = call.load(engine, sending.unit.as_deref())?;
    let interrupted = interrupt::watch();
    let options = Options {
        cancel: Some(interrupted.child_token()),
        fallback: sending.fallback.clone(),
        timeout: sending.timeout,
        retries: sending.retries,
        on_warning: Some(Arc::new(move |warning| {
            output.diagnostics(std::slice::from_ref(warning));
        })),
        ..options
    };
    // JSON is of use only when it is whole and checked, and can be repaired only if none of it is out.
    let is_streamed =
        sending.stream && !prompt.is_split() && (output.json || prompt.json_output().is_none());
    let outcome = match is_streamed {
        true => match stream(engine, (&prompt, &inputs), options, output)? {
            Some(outcome) => outcome.map(|reply| vec![reply]),
            None => return Ok(Exit::CouldNotRun),
        },
        false => progress::shown("waiting for the model", options, |options| {
            block_on(engine.run_all(&prompt, &inputs, options))
        }),
    };
    let json = |value| {
        if sending.stream { output.lines([value].into_iter()) } else { output.json(&value) }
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
    Ok(Exit::Done)
}

/// Prints the reply's text as it comes. None if its reader has left, which calls the run off.
fn stream(
    engine: &Engine,
    (prompt, inputs): (&Prompt, &Inputs),
    options: Options,
    output: Output,
) -> Result<Option<RunResult<Reply>>> {
    let (cancel, mut printed, mut is_in_line) =
        (options.cancel.clone().unwrap_or_default(), Ok(()), false);
    // Once the text has begun, a warning waits for the end of its line.
    let held: Arc<Mutex<Option<Vec<Diagnostic>>>> = Arc::default();
    let (lock, holding) = (|| held.lock().unwrap_or_else(PoisonError::into_inner), held.clone());
    let on_warning = move |warning: &Diagnostic| match &mut *holding
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
    {
        Some(held) => held.push(warning.clone()),
        None => output.diagnostics(std::slice::from_ref(warning)),
    };
    let options =
        Options { cancel: Some(cancel.clone()), on_warning: Some(Arc::new(on_warning)), ..options };
    let outcome = block_on(engine.stream(prompt, inputs, &options, |text| {
        lock().get_or_insert_default();
        is_in_line = !output.json && !text.ends_with('\n');
        let shown =
            if output.json { format!("{}\n", json!({"delta": text})) } else { text.to_owned() };
        if let Err(error) = Output::verbatim(&shown) {
            printed = Err(error);
            cancel.cancel();
        }
    }));
    let has_reader = printed.is_ok();
    output::written(printed.and_then(|()| Output::verbatim(if is_in_line { "\n" } else { "" })))?;
    output.diagnostics(&lock().take().unwrap_or_default());
    Ok(has_reader.then_some(outcome))
}

/// The replies on standard output, and their account on standard error.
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
    output.aside(|out| display::account(out, replies));
    Ok(())
}

/// All on standard error, so that no part of a reply is taken for the result.
fn show_failure(
    RunError { error, reply, earlier, bill, .. }: &RunError,
    is_streamed: bool,
    output: Output,
) {
    output
        .diagnostics(&warnings(earlier.iter().chain(reply).map(|reply| &reply.compiled.manifest)));
    output.aside(|out| {
        earlier.iter().try_for_each(|reply| display::unused(out, "An earlier reply", reply))?;
        reply
            .iter()
            .filter(|_| !is_streamed)
            .try_for_each(|reply| display::unused(out, "The reply that failed", reply))?;
        if bill.calls.is_empty() { Ok(()) } else { display::bill(out, bill) }
    });
    // The run's warnings were printed as they arose.
    output.diagnostics(&Vec::from_iter(
        error.diagnostics().iter().filter(|one| one.is_error()).cloned(),
    ));
}
