//! The text of a call as it may be kept: with every kind of sensitive data masked, whatever was sent.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::convert::Infallible;

use cuecard_compiler::{Attachment, Manifest, Origin};
use cuecard_core::{Message, abridged};
use cuecard_guard::shorten_placeholders;
use serde_json::{Value, json};

use super::record::Ending;
use crate::redact::Redactor;
use crate::run::Run;

/// The longest reason of a provider that is kept.
const REASON_BYTES: usize = 500;

/// A reason that shares a passage of this many characters with the request quotes it.
const QUOTED_CHARS: usize = 16;

impl<'a> Run<'a> {
    fn redactor(self, ending: &Ending<'_>) -> Redactor<'a> {
        let redactor = Redactor::new(self.engine, self.prompt, &ending.replies).of_everything();
        if let Some(compiled) = ending.unanswered() {
            redactor.inherit(compiled);
        }
        redactor
    }

    /// The manifest of each request. As it was compiled, it has masked only what the request has, so file
    /// names, sheet names, JSON keys and warnings may still hold addresses and phone numbers.
    pub(super) fn masked_manifests<'e>(self, ending: &'e Ending<'_>) -> Vec<Cow<'e, Manifest>> {
        let redactor = LazyCell::new(|| self.redactor(ending));
        // Nearly every name and locator is ruled out here, without a scan.
        let may_be_sensitive = |text: &str| {
            text.contains(['@', '_']) && text.contains(['@', '['])
                || text.chars().filter(|c| c.is_numeric()).nth(6).is_some()
        };
        let mask = |text: &str| {
            let masked = may_be_sensitive(text)
                .then(|| shorten_placeholders(&redactor.name(text)).into_owned());
            masked.filter(|masked| masked != text)
        };
        ending.requests().map(|compiled| compiled.manifest.with_texts_replaced(mask)).collect()
    }

    /// Why the provider failed, if that is how the run ended. Unless texts are recorded, a reason that quotes
    /// the request is not kept.
    pub(super) fn masked_reason(self, ending: &Ending<'_>) -> Option<String> {
        let error = Some(ending.failure?.error.first())
            .filter(|error| error.code.starts_with("provider-"))?;
        let reason = abridged(&self.redactor(ending).name(&error.message), REASON_BYTES);
        let sent = ending.unanswered().into_iter().flat_map(|compiled| &compiled.request.messages);
        if !self.engine.settings().calls.text
            && sent.flat_map(Message::texts).any(|text| quotes(&reason, text))
        {
            return Some(
                "the provider's reason quotes the request, and is kept only with `calls.text`"
                    .to_owned(),
            );
        }
        Some(shorten_placeholders(&reason).into_owned())
    }

    /// The inputs, the messages of the last request, and its reply if it got one.
    pub(super) fn masked_text(self, ending: &Ending<'_>) -> Value {
        // A case that is made of the call may be run from any folder.
        let anchored = |file: &Attachment| match &file.origin {
            Origin::Path(path) => {
                Attachment::path(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
            }
            Origin::Bytes(_) => file.clone(),
        };
        let Ok(inputs) = self
            .inputs
            .clone()
            .map_files(|files| Ok::<_, Infallible>(files.iter().map(anchored).collect()));
        let reply = ending.replies.last().filter(|_| ending.unanswered().is_none());
        self.redactor(ending).json(json!({
            "inputs": inputs.to_json(),
            "messages": ending.requests().last().map(|compiled| &compiled.request.messages),
            "reply": reply.map(|reply| &reply.message),
        }))
    }
}

fn quotes(reason: &str, text: &str) -> bool {
    let starts: Vec<usize> =
        reason.char_indices().map(|(at, _)| at).chain([reason.len()]).collect();
    let mut passages =
        starts.windows(QUOTED_CHARS + 1).map(|window| &reason[window[0]..window[QUOTED_CHARS]]);
    passages.any(|passage| text.contains(passage))
}
