//! Masks what a run has seen, before that is kept or goes to another model.

use cuecard_compiler::Prompt;
use cuecard_eval::Outcome;
use cuecard_guard::{Action, Channel, Guard, Masks, Policy, Screen, Subject};
use serde_json::Value;

use crate::{Engine, Reply};

pub(crate) struct Redactor<'a> {
    engine: &'a Engine,
    guard: Guard,
    masks: Masks,
}

impl<'a> Redactor<'a> {
    /// Masks what settings or `prompt` would anywhere, and whatever was masked for `replies`: a value that only
    /// its column gave away is restored there, with nothing to know it by.
    pub(crate) fn new(engine: &'a Engine, prompt: &Prompt, replies: &[&Reply]) -> Self {
        let (usual, masks) = (&engine.settings().guard, Masks::new(engine.mask_key()));
        replies.iter().for_each(|reply| masks.inherit(reply.compiled.masks()));
        Self { engine, guard: usual.clone().and(&usual.only(prompt.policies())), masks }
    }

    /// Masks every other kind of sensitive data too.
    pub(crate) fn of_everything(self) -> Self {
        let all = self.guard.only([&Policy::all(Action::Mask)]);
        Self { guard: self.guard.and(&all), ..self }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.named("", text)
    }

    /// The like of [`Self::text`] for a file's name, a locator or a message that may quote one.
    pub(crate) fn name(&self, text: &str) -> String {
        self.subject(&Subject::name(text))
    }

    /// Masks whatever was masked for `compiled` too.
    pub(crate) fn inherit(&self, compiled: &cuecard_compiler::Compiled) {
        self.masks.inherit(compiled.masks());
    }

    /// `outcome` with its reply and its reasons masked.
    pub(crate) fn outcome(&self, outcome: &Outcome) -> Outcome {
        let mut masked = Outcome { output: self.text(&outcome.output), ..outcome.clone() };
        let arguments = masked.tool_calls.iter_mut().map(|call| &mut call.function.arguments);
        for text in arguments.chain(masked.error.iter_mut().map(|error| &mut error.message)) {
            *text = self.text(text);
        }
        for reason in masked.checks.iter_mut().filter_map(|mark| mark.reason.as_mut()) {
            *reason = self.text(reason).into();
        }
        masked
    }

    fn named(&self, name: &str, text: &str) -> String {
        // A short value without spaces may be the name or the path of a file.
        let is_name = text.len() < 4096 && (!text.contains(' ') || name == "uploaded");
        self.subject(&Subject {
            names: [name, ""],
            is_name,
            ..Subject::new(text, Channel::Document)
        })
    }

    fn subject(&self, subject: &Subject<'_>) -> String {
        let screen = Screen {
            guard: &self.guard,
            scans: &self.engine.cache.scans,
            masks: &self.masks,
            removed: "",
        };
        screen.redact(subject).into_owned()
    }

    /// `value` masked, and without its images.
    pub(crate) fn json(&self, value: Value) -> Value {
        // The first pass finds values, and the second masks those that stood unlabelled before their label.
        self.member("", value.clone());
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
