//! Prepares a call's text for storage. All kinds of sensitive data are masked, even those that were sent unmasked.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::convert::Infallible;

use cuecard_compiler::{Attachment, Manifest, Origin};
use cuecard_runtime::{Redactor, Run, RunOutcome};
use serde_json::{Value, json};

fn redactor<'a>(run: Run<'a>, outcome: &RunOutcome<'_>) -> Redactor<'a> {
    let redactor = Redactor::new(run.runtime, run.prompt, &outcome.replies).mask_all_kinds();
    if let Some(compiled) = outcome.unanswered() {
        redactor.inherit(compiled);
    }
    redactor
}

/// Returns the masked manifest of each request. Compilation masks only what it masks in the request, so file
/// names, sheet names, JSON keys and warnings may still contain email addresses and phone numbers.
pub(super) fn masked_manifests<'e>(
    run: Run<'_>,
    outcome: &'e RunOutcome<'_>,
) -> Vec<Cow<'e, Manifest>> {
    let redactor = LazyCell::new(|| redactor(run, outcome));
    // This cheap test avoids a scan for nearly every name and locator.
    let may_be_sensitive = |text: &str| {
        let may_have_placeholder = || text.contains('_') && text.contains('[');
        let has_seven_digits = || text.chars().filter(|c| c.is_numeric()).nth(6).is_some();
        text.contains('@') || may_have_placeholder() || has_seven_digits()
    };
    let mask = |text: &str| {
        if !may_be_sensitive(text) {
            return None;
        }
        let masked = redactor.name(text);
        (masked != text).then_some(masked)
    };
    outcome.requests().map(|compiled| compiled.manifest.with_texts_replaced(mask)).collect()
}

/// Returns the masked inputs, the messages of the last request, and the response or the provider's error message.
pub(super) fn masked_text(run: Run<'_>, outcome: &RunOutcome<'_>) -> Value {
    // Paths are made absolute, so that an eval case built from this call can run from any directory.
    let with_absolute_path = |file: &Attachment| match &file.origin {
        Origin::Path(path) => {
            Attachment::path(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
        }
        Origin::Bytes(_) => file.clone(),
    };
    let Ok(inputs) = run
        .inputs
        .clone()
        .map_files(|files| Ok::<_, Infallible>(files.iter().map(with_absolute_path).collect()));
    let response = if outcome.unanswered().is_none() { outcome.replies.last() } else { None };
    let mut text = json!({
        "inputs": inputs.to_json(),
        "messages": outcome.requests().last().map(|compiled| compiled.request.chat_messages()),
    "reply": response.map(|response| &response.message),
    });
    if let Some(failed) = outcome.failure
        && failed.provider_failure.is_some()
    {
        text["error"] = failed.error.first().message.as_str().into();
    }
    redactor(run, outcome).json(text)
}
