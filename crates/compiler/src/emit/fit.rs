//! Takes out of a request what its model would refuse it for, and says so. One prompt can then go to any model, as
//! it must with a fallback.

use cuecard_core::{Api, Code, Diagnostic, Effort, Excluded, Message, ModelInfo, Reasoning, Role};
use serde::Deserialize as _;
use serde_json::{Value, json};

use super::Request;

const EFFORT: &str = "reasoning_effort";

/// What OpenAI's reasoning models and the later Claudes answer 400 to.
const SAMPLING: &str =
    "temperature top_p top_k frequency_penalty presence_penalty logit_bias logprobs top_logprobs";

/// OpenAI's parameters that neither Anthropic nor Gemini has, and those that only the one lacks.
const OPENAIS: &str = "logit_bias top_logprobs store verbosity prompt_cache_key safety_identifier";
const NOT_ANTHROPICS: &str = "seed frequency_penalty presence_penalty logprobs";
const NOT_GEMINIS: &str = "user metadata parallel_tool_calls";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|one| one == name)
}

/// Whether a parameter only says what holds anyway, as a client's library may.
fn is_neutral(name: &str, value: &Value) -> bool {
    match name {
        "n" => *value == 1,
        "parallel_tool_calls" => *value == true,
        "store" | "logprobs" => *value == false,
        "frequency_penalty" | "presence_penalty" => value.as_f64() == Some(0.0),
        _ => false,
    }
}

fn lacks(api: Api, name: &str, value: &Value) -> bool {
    let own = match api {
        Api::Anthropic => NOT_ANTHROPICS,
        Api::Gemini => NOT_GEMINIS,
        Api::OpenAi | Api::Compatible | Api::DashScope => return false,
    };
    is_among(OPENAIS, name) || is_among(own, name) || is_neutral(name, value)
}

impl Request {
    /// Fits it to `model`, and gives a warning for each kind of change.
    pub(crate) fn fit(&mut self, model: &ModelInfo) -> Vec<Diagnostic> {
        let reasoning = model.reasoning.as_deref();
        let changed = reasoning.and_then(|reasoning| self.fit_effort(reasoning));
        let excludes = |what| {
            reasoning.is_some_and(|reasoning| {
                reasoning.excludes.contains(&what)
                    && self.effort().or(reasoning.default) != Some(Effort::None)
            })
        };
        let is_sampled = !excludes(Excluded::Sampling);
        // Neither the tools nor an effort that was asked for is for cuecard to give up.
        let clash = (excludes(Excluded::Tools) && !self.tools.is_empty()).then(|| {
            Diagnostic::warning(
                Code::ToolsRefused,
                format!(
                    "{} takes no tools while it reasons, and is likely to refuse this",
                    self.model
                ),
            )
            .hint("set `reasoning_effort: none` if it has that, or use another model")
        });
        let has_efforts = reasoning.is_none_or(|reasoning| !reasoning.efforts.is_empty());
        let is_named = |message: &Message| message.name.is_some() && message.role != Role::Tool;
        let loses_names = self.api.replay_key().is_some() && self.messages.iter().any(is_named);
        let mut unsent = Vec::from_iter(loses_names.then(|| "a message's `name`".to_owned()));
        self.fields.retain(|name, value| {
            let is_unsupported = lacks(self.api, name, value)
                || (!is_sampled && is_among(SAMPLING, name))
                || (!has_efforts && name == EFFORT);
            unsent
                .extend((is_unsupported && !is_neutral(name, value)).then(|| format!("`{name}`")));
            !is_unsupported
        });
        let unsent = (!unsent.is_empty()).then(|| {
            Diagnostic::warning(
                Code::UnsentKeys,
                format!("{} has no place for {}", self.model, unsent.join(", ")),
            )
        });
        changed.into_iter().chain(clash).chain(unsent).collect()
    }

    fn effort(&self) -> Option<Effort> {
        Effort::deserialize(self.fields.get(EFFORT)?).ok()
    }

    fn fit_effort(&mut self, reasoning: &Reasoning) -> Option<Diagnostic> {
        let is_in_the_way = !self.tools.is_empty()
            && reasoning.excludes.contains(&Excluded::Tools)
            && reasoning.efforts.contains(&Effort::None);
        let (effort, why) = match self.effort() {
            Some(asked) => (
                reasoning.nearest(asked).filter(|&nearest| nearest != asked)?,
                "the nearest that it takes",
            ),
            None if is_in_the_way && !self.fields.contains_key(EFFORT) => {
                (Effort::None, "since it takes no tools while it reasons")
            }
            None => return None,
        };
        let effort = json!(effort);
        let message = format!("{} is sent the `{EFFORT}` {effort}, {why}", self.model);
        self.fields.insert(EFFORT.into(), effort);
        Some(Diagnostic::warning(Code::EffortChanged, message))
    }
}
