//! The text of a call as it may be kept: with every kind of sensitive data masked, whatever was sent.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::convert::Infallible;

use cuecard_compiler::{Attachment, Manifest, Origin};
use cuecard_runtime::{Ending, Redactor, Run};
use serde_json::{Value, json};

fn redactor<'a>(run: Run<'a>, ending: &Ending<'_>) -> Redactor<'a> {
    let redactor = Redactor::new(run.runtime, run.prompt, &ending.replies).of_everything();
    if let Some(compiled) = ending.unanswered() {
        redactor.inherit(compiled);
    }
    redactor
}

/// The manifest of each request. As it was compiled, it has masked only what the request has, so file
/// names, sheet names, JSON keys and warnings may still hold addresses and phone numbers.
pub(super) fn masked_manifests<'e>(run: Run<'_>, ending: &'e Ending<'_>) -> Vec<Cow<'e, Manifest>> {
    let redactor = LazyCell::new(|| redactor(run, ending));
    // Nearly every name and locator is ruled out here, without a scan.
    let may_be_sensitive = |text: &str| {
        text.contains(['@', '_']) && text.contains(['@', '['])
            || text.chars().filter(|c| c.is_numeric()).nth(6).is_some()
    };
    let mask = |text: &str| {
        let masked = may_be_sensitive(text).then(|| redactor.name(text));
        masked.filter(|masked| masked != text)
    };
    ending.requests().map(|compiled| compiled.manifest.with_texts_replaced(mask)).collect()
}

/// The inputs, the messages of the last request, and its reply or the provider's error message.
pub(super) fn masked_text(run: Run<'_>, ending: &Ending<'_>) -> Value {
    // A case that is made of the call may be run from any folder.
    let anchored = |file: &Attachment| match &file.origin {
        Origin::Path(path) => {
            Attachment::path(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
        }
        Origin::Bytes(_) => file.clone(),
    };
    let Ok(inputs) = run
        .inputs
        .clone()
        .map_files(|files| Ok::<_, Infallible>(files.iter().map(anchored).collect()));
    let reply = ending.replies.last().filter(|_| ending.unanswered().is_none());
    let mut text = json!({
        "inputs": inputs.to_json(),
        "messages": ending.requests().last().map(|compiled| &compiled.request.messages),
        "reply": reply.map(|reply| &reply.message),
    });
    if let Some(failed) = ending.failure.filter(|failed| failed.provider_failure.is_some()) {
        text["error"] = failed.error.first().message.as_str().into();
    }
    redactor(run, ending).json(text)
}
