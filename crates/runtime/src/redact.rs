//! Masks what a run has seen, before that is kept or goes to another model.

use cuecard_compiler::Prompt;
use cuecard_guard::{
    Action, Channel, Guard, Masks, Policy, Sanitizer, ScanInput, map_scalars, shorten_placeholders,
};
use serde_json::Value;

use crate::reply::Reply;
use crate::runtime::Runtime;

#[derive(Clone)]
pub struct Redactor<'a> {
    runtime: &'a Runtime,
    guard: Guard,
    masks: Masks,
    /// Whether the result is for the store, which gets only the start of each placeholder's tag.
    is_stored: bool,
}

impl<'a> Redactor<'a> {
    /// Masks what settings or `prompt` would anywhere, and whatever was masked for `replies`: a value that only
    /// its column gave away is restored there, with nothing to know it by.
    pub fn new(runtime: &'a Runtime, prompt: &Prompt, replies: &[&Reply]) -> Self {
        Self::for_prompts(runtime, &[prompt], replies)
    }

    /// The like of [`Self::new`], which masks whatever any of `prompts` would.
    pub fn for_prompts(runtime: &'a Runtime, prompts: &[&Prompt], replies: &[&Reply]) -> Self {
        let policies = prompts.iter().flat_map(|prompt| prompt.policies());
        let usual = &runtime.settings().guard;
        let masks = Masks::new(runtime.mask_key());
        replies.iter().for_each(|reply| masks.inherit(reply.compiled.masks()));
        Self { runtime, guard: usual.clone().and(&usual.only(policies)), masks, is_stored: false }
    }

    /// Masks every other kind of sensitive data too, and shortens the placeholders.
    pub fn of_everything(self) -> Self {
        let all = self.guard.only([&Policy::all(Action::Mask)]);
        Self { guard: self.guard.and(&all), is_stored: true, ..self }
    }

    pub fn text(&self, text: &str) -> String {
        self.named("", text)
    }

    /// The like of [`Self::text`] for a file's name, a locator or a message that may quote one.
    pub fn name(&self, text: &str) -> String {
        self.subject(&ScanInput::name(text))
    }

    /// Masks whatever was masked for `compiled` too.
    pub fn inherit(&self, compiled: &cuecard_compiler::Compiled) {
        self.masks.inherit(compiled.masks());
    }

    /// Masks what a model wrote, which may be JSON that spells a value with escapes.
    pub fn reply_text(&self, text: &str) -> String {
        let mask = |key: &str, value: &str| Some(self.named(key, value)).filter(|new| new != value);
        let decoded = if text.contains('\\') { map_scalars(text, mask) } else { None };
        self.text(decoded.as_deref().unwrap_or(text))
    }

    fn named(&self, name: &str, text: &str) -> String {
        // A short value without spaces may be the name or the path of a file.
        let is_name = text.len() < 4096 && (!text.contains(' ') || name == "uploaded");
        self.subject(&ScanInput {
            names: [name, ""],
            is_name,
            ..ScanInput::new(text, Channel::Document)
        })
    }

    fn subject(&self, subject: &ScanInput<'_>) -> String {
        let screen = Sanitizer {
            guard: &self.guard,
            scans: &self.runtime.cache.scans,
            masks: &self.masks,
            removed: "",
        };
        let masked = screen.redact(subject);
        if self.is_stored {
            shorten_placeholders(&masked).into_owned()
        } else {
            masked.into_owned()
        }
    }

    /// `value` masked, and without its images.
    pub fn json(&self, value: Value) -> Value {
        // The first pass finds values, and the second masks those that stood unlabelled before their label.
        self.member("", value.clone());
        self.masks.inherit(&self.masks.clone());
        self.member("", value)
    }

    fn member(&self, name: &str, value: Value) -> Value {
        match value {
            Value::String(text) if text.starts_with("data:") && text.contains(";base64,") => {
                "[image]".into()
            }
            Value::String(text) => self.named(name, &text).into(),
            Value::Number(number) => {
                let typed = number.to_string();
                Some(self.named(name, &typed))
                    .filter(|masked| *masked != typed)
                    .map_or(number.into(), Value::from)
            }
            Value::Array(items) => items.into_iter().map(|item| self.member(name, item)).collect(),
            Value::Object(fields) => {
                let kept = fields.into_iter().filter(|(key, _)| key != "provider_data");
                kept.map(|(key, value)| (self.text(&key), self.member(&key, value))).collect()
            }
            Value::Null | Value::Bool(_) => value,
        }
    }
}
