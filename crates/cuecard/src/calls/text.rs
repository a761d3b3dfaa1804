//! The text of a call as it may be kept: with every kind of sensitive data masked, whatever was sent.

use cuecard_guard::{Action, Channel, Masks, Policy, Screen, Subject};
use serde_json::{Value, json};

use crate::Reply;
use crate::run::Run;

impl Run<'_> {
    /// The inputs, and the messages and the reply of the last of `replies`.
    pub(super) fn masked_text(self, replies: &[&Reply]) -> Value {
        let (all, masks) = (Policy::all(Action::Mask), Masks::default());
        let guard =
            self.engine.settings().guard.only(self.prompt.policies().into_iter().chain([&all]));
        // What only its column or label gave away is restored in the reply, with nothing to know it by.
        replies.iter().for_each(|reply| masks.inherit(reply.compiled.masks()));
        let screen =
            Screen { guard: &guard, scans: &self.engine.cache.scans, masks: &masks, removed: "" };
        let last = replies.last();
        let text = json!({
            "inputs": self.inputs.to_json(),
            "messages": last.map(|reply| &reply.compiled.request.messages),
            "reply": last.map(|reply| &reply.message),
        });
        // The first pass finds values, and the second masks those that stood unlabelled before their label.
        mask(&screen, "", text.clone());
        mask(&screen, "", text)
    }
}

/// `value`, which stands under the key `name`, with its sensitive data and its images left out.
fn mask(screen: &Screen<'_>, name: &str, value: Value) -> Value {
    let redact = |text: &str| {
        screen
            .redact(&Subject { names: [name, ""], ..Subject::new(text, Channel::Document) })
            .into_owned()
    };
    match value {
        Value::String(text) if text.starts_with("data:") && text.contains(";base64,") => {
            "[image]".into()
        }
        Value::String(text) => redact(&text).into(),
        Value::Number(number) => {
            let typed = number.to_string();
            Some(redact(&typed))
                .filter(|masked| *masked != typed)
                .map_or(number.into(), Value::from)
        }
        Value::Array(items) => items.into_iter().map(|item| mask(screen, name, item)).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| key != "provider_data");
            kept.map(|(key, value)| (redact(&key), mask(screen, &key, value))).collect()
        }
        Value::Null | Value::Bool(_) => value,
    }
}
