//! Masks sensitive data in a run's inputs and responses before they are stored or sent to another model.

use cuecard_compiler::{Compiled, Prompt};
use cuecard_guard::{
    Action, Channel, Guard, Masks, Policy, Sanitizer, ScanInput, map_scalars, shorten_placeholders,
};
use serde_json::Value;

use crate::response::Reply;
use crate::runtime::Runtime;

/// A value shorter than this may be a file's path. It is the longest path that Linux allows.
const MAX_PATH_BYTES: usize = 4096;

/// Replaces sensitive values in text and JSON with placeholders.
#[derive(Clone)]
pub struct Redactor<'a> {
    runtime: &'a Runtime,
    /// The policy that decides which kinds of data are masked.
    guard: Guard,
    /// The values that have been masked so far, with their placeholders.
    masks: Masks,
    /// Whether the output goes to the store, which gets only the start of each placeholder's tag.
    is_stored: bool,
}

impl<'a> Redactor<'a> {
    /// Creates a redactor that masks whatever the settings or any part of `prompt` would mask.
    ///
    /// It also masks every value that was masked in the requests for `replies`. A value that was recognized only by
    /// its column name is restored in the response, where nothing else identifies it as sensitive.
    pub fn new(runtime: &'a Runtime, prompt: &Prompt, replies: &[&Reply]) -> Self {
        Self::for_prompts(runtime, &[prompt], replies)
    }

    /// Creates a redactor as [`Self::new`] does, but for several `prompts`.
    pub fn for_prompts(runtime: &'a Runtime, prompts: &[&Prompt], replies: &[&Reply]) -> Self {
        let policies = prompts.iter().flat_map(|prompt| prompt.policies());
        let default_guard = &runtime.settings().guard;
        let masks = Masks::new(runtime.mask_key());
        for reply in replies {
            masks.inherit(reply.compiled.masks());
        }
        Self {
            runtime,
            guard: default_guard
                .clone()
                .merge_strictest(&default_guard.with_explicit_actions(policies)),
            masks,
            is_stored: false,
        }
    }

    /// Prepares this redactor for stored text: it masks every kind of sensitive data, and shortens placeholders.
    pub fn mask_all_kinds(self) -> Self {
        let mask_all = self.guard.with_explicit_actions([&Policy::all(Action::Mask)]);
        Self { guard: self.guard.merge_strictest(&mask_all), is_stored: true, ..self }
    }

    /// Masks `text`.
    pub fn text(&self, text: &str) -> String {
        self.field("", text)
    }

    /// Masks a file name, a locator, or a message that may quote one.
    pub fn name(&self, text: &str) -> String {
        self.redact(&ScanInput::name(text))
    }

    /// Also masks every value that was masked in `compiled`.
    pub fn inherit(&self, compiled: &Compiled) {
        self.masks.inherit(compiled.masks());
    }

    /// Masks a model's response, which may be JSON that writes a sensitive value with escape sequences.
    pub fn reply_text(&self, text: &str) -> String {
        let mask = |key: &str, value: &str| {
            let masked = self.field(key, value);
            (masked != value).then_some(masked)
        };
        let decoded = if text.contains('\\') { map_scalars(text, mask) } else { None };
        self.text(decoded.as_deref().unwrap_or(text))
    }

    /// Masks `text`, which is the value of the field `name`.
    fn field(&self, name: &str, text: &str) -> String {
        // A short value without spaces may be the name or the path of a file.
        let is_name = text.len() < MAX_PATH_BYTES && (!text.contains(' ') || name == "uploaded");
        self.redact(&ScanInput {
            names: [name, ""],
            is_name,
            ..ScanInput::new(text, Channel::Document)
        })
    }

    fn redact(&self, input: &ScanInput<'_>) -> String {
        let sanitizer = Sanitizer {
            guard: &self.guard,
            scans: &self.runtime.cache.scans,
            masks: &self.masks,
            removal_notice: "",
        };
        let masked = sanitizer.redact(input);
        if self.is_stored {
            shorten_placeholders(&masked).into_owned()
        } else {
            masked.into_owned()
        }
    }

    /// Masks `value`, and replaces inline images with `[image]`.
    pub fn json(&self, value: Value) -> Value {
        // The first pass finds sensitive values. The second also masks the places where such a value appeared,
        // without a label, before it was recognized.
        self.json_field("", value.clone());
        self.masks.inherit(&self.masks.clone());
        self.json_field("", value)
    }

    /// Masks `value`, which is the value of the field `name`. Any `provider_data` inside it is removed.
    fn json_field(&self, name: &str, value: Value) -> Value {
        match value {
            Value::String(text) if text.starts_with("data:") && text.contains(";base64,") => {
                "[image]".into()
            }
            Value::String(text) => self.field(name, &text).into(),
            Value::Number(number) => {
                let text = number.to_string();
                let masked = self.field(name, &text);
                if masked == text { number.into() } else { masked.into() }
            }
            Value::Array(items) => {
                items.into_iter().map(|item| self.json_field(name, item)).collect()
            }
            Value::Object(fields) => {
                let kept = fields.into_iter().filter(|(key, _)| key != "provider_data");
                kept.map(|(key, value)| (self.text(&key), self.json_field(&key, value))).collect()
            }
            Value::Null | Value::Bool(_) => value,
        }
    }
}
