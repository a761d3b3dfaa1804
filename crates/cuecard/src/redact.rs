//! Masks what a run has seen, before that is kept or goes to another model.

use cuecard_compiler::Prompt;
use cuecard_eval::{ACCURACY, FORMAT, Notice, Outcome, SAFETY};
use cuecard_guard::{
    Action, Channel, Guard, Masks, Policy, Sanitizer, ScanInput, map_scalars, shorten_placeholders,
};
use serde_json::Value;

use crate::{Engine, Reply};

#[derive(Clone)]
pub(crate) struct Redactor<'a> {
    engine: &'a Engine,
    guard: Guard,
    masks: Masks,
    /// Whether the result is for the store, which gets only the start of each placeholder's tag.
    is_stored: bool,
}

impl<'a> Redactor<'a> {
    /// Masks what settings or `prompt` would anywhere, and whatever was masked for `replies`: a value that only
    /// its column gave away is restored there, with nothing to know it by.
    pub(crate) fn new(engine: &'a Engine, prompt: &Prompt, replies: &[&Reply]) -> Self {
        Self::for_prompts(engine, &[prompt], replies)
    }

    /// The like of [`Self::new`], which masks whatever any of `prompts` would.
    pub(crate) fn for_prompts(engine: &'a Engine, prompts: &[&Prompt], replies: &[&Reply]) -> Self {
        let policies = prompts.iter().flat_map(|prompt| prompt.policies());
        let usual = &engine.settings().guard;
        let masks = Masks::new(engine.mask_key());
        replies.iter().for_each(|reply| masks.inherit(reply.compiled.masks()));
        Self { engine, guard: usual.clone().and(&usual.only(policies)), masks, is_stored: false }
    }

    /// Masks every other kind of sensitive data too, and shortens the placeholders.
    pub(crate) fn of_everything(self) -> Self {
        let all = self.guard.only([&Policy::all(Action::Mask)]);
        Self { guard: self.guard.and(&all), is_stored: true, ..self }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.named("", text)
    }

    /// The like of [`Self::text`] for a file's name, a locator or a message that may quote one.
    pub(crate) fn name(&self, text: &str) -> String {
        self.subject(&ScanInput::name(text))
    }

    /// Masks whatever was masked for `compiled` too.
    pub(crate) fn inherit(&self, compiled: &cuecard_compiler::Compiled) {
        self.masks.inherit(compiled.masks());
    }

    /// `outcome` with its reply, its reasons and its dimensions masked.
    pub(crate) fn outcome(&self, outcome: &Outcome) -> Outcome {
        let mut masked = Outcome { output: self.reply_text(&outcome.output), ..outcome.clone() };
        for call in &mut masked.tool_calls {
            call.function.name = self.text(&call.function.name);
            call.function.arguments = self.reply_text(&call.function.arguments);
        }
        if let Some(error) = &mut masked.error {
            self.notice(error);
        }
        for mark in &mut masked.checks {
            mark.dimension = self.dimension(&mark.dimension).into();
            mark.reason = mark.reason.as_deref().map(|reason| self.text(reason).into());
        }
        masked
    }

    /// Masks the message and the hint of `notice`.
    pub(crate) fn notice(&self, notice: &mut Notice) {
        notice.message = self.text(&notice.message);
        notice.hint = notice.hint.as_deref().map(|hint| self.text(hint));
    }

    /// Masks the name of a dimension. It has been put in lower case, which a pattern may not expect.
    pub(crate) fn dimension(&self, name: &str) -> String {
        if [ACCURACY, SAFETY, FORMAT].contains(&name) {
            return name.to_owned();
        }
        let masked = self.text(name);
        let upper_case = masked.to_uppercase();
        Some(self.text(&upper_case)).filter(|again| *again != upper_case).unwrap_or(masked)
    }

    /// Masks what a model wrote, which may be JSON that spells a value with escapes.
    fn reply_text(&self, text: &str) -> String {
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
            scans: &self.engine.cache.scans,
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
    pub(crate) fn json(&self, value: Value) -> Value {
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
