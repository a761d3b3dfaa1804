//! A prompt's `parameters`, both the shared ones and those nested under the name of an API.

use cuecard_core::{Api, Code, Diagnostic};
use serde_json::{Map, Value};

/// The parameter names for the response token limit. OpenAI's reasoning models reject the second,
/// and Ollama ignores the first. The last two are Gemini's.
pub const MAX_TOKENS_FIELDS: [&str; 4] =
    ["max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens"];

/// Request fields that cuecard sets, each with the prompt key to use instead. Setting them under
/// `parameters` would bypass the token budget.
const RESERVED_FIELDS: [(&str, &str); 12] = [
    ("model", "model"),
    ("messages", "sections"),
    ("contents", "sections"),
    ("system", "sections"),
    ("systemInstruction", "sections"),
    ("system_instruction", "sections"),
    ("tools", "tools"),
    ("functions", "tools"),
    ("response_format", "output_format"),
    ("responseSchema", "output_format"),
    ("responseJsonSchema", "output_format"),
    ("responseMimeType", "output_format"),
];

/// The keys that hold the parameters for a single API.
const PER_API_FIELDS: [(&str, Api); 4] = [
    ("openai", Api::OpenAi),
    ("compatible", Api::Compatible),
    ("anthropic", Api::Anthropic),
    ("gemini", Api::Gemini),
];

/// Request parameters as written, before those of one API are selected.
#[derive(Debug, Clone, Default)]
pub(crate) struct Parameters(pub(crate) Map<String, Value>);

impl Parameters {
    /// Returns the parameters in `all` that apply to `api`. API-specific values override shared
    /// ones.
    pub(crate) fn for_api(all: &Map<String, Value>, api: Api) -> Map<String, Value> {
        let api = match api {
            Api::DashScope => Api::Compatible,
            Api::Responses => Api::OpenAi,
            other => other,
        };
        let mut merged = all.clone();
        for (name, key_api) in PER_API_FIELDS {
            if let Some(Value::Object(overrides)) = merged.shift_remove(name)
                && key_api == api
            {
                overlay(&mut merged, overrides);
            }
        }
        // Flatten Gemini's nested configuration so that a token limit inside it is found. The
        // encoder nests it again.
        if api == Api::Gemini {
            for name in ["generationConfig", "generation_config"] {
                if let Some(Value::Object(overrides)) = merged.shift_remove(name) {
                    overlay(&mut merged, overrides);
                }
            }
        }
        merged
    }

    /// Returns the prompt's parameters for `api`, overridden by those of the `call`.
    pub(crate) fn for_call(&self, api: Api, call: &Map<String, Value>) -> Map<String, Value> {
        let mut merged = Self::for_api(&self.0, api);
        overlay(&mut merged, Self::for_api(call, api));
        merged
    }

    /// Returns an error for each parameter that is reserved or has the wrong type.
    pub(crate) fn validate(parameters: &Map<String, Value>) -> Vec<Diagnostic> {
        if parameters.is_empty() {
            return Vec::new();
        }
        let all = PER_API_FIELDS.map(|(_, api)| Self::for_api(parameters, api));
        let mut errors = Vec::new();
        for (field, key) in RESERVED_FIELDS {
            if all.iter().any(|fields| fields.contains_key(field)) {
                let message = format!("`{field}` cannot be set under `parameters`");
                let hint = format!("use the key `{key}`");
                errors.push(Diagnostic::error(Code::InvalidPrompt, message).hint(hint));
            }
        }
        for (name, _) in PER_API_FIELDS {
            if parameters.get(name).is_some_and(|overrides| !overrides.is_object()) {
                let message = format!("`{name}` under `parameters` is not a map");
                let hint = "it contains the parameters that are sent only to this API";
                errors.push(Diagnostic::error(Code::InvalidPrompt, message).hint(hint));
            }
        }
        for field in MAX_TOKENS_FIELDS {
            let mut limits = all.iter().filter_map(|fields| fields.get(field));
            if limits.any(|limit| !limit.is_u64() && !limit.is_null()) {
                let message = format!("`{field}` is not a whole number");
                errors.push(Diagnostic::error(Code::InvalidPrompt, message));
            }
        }
        errors
    }
}

/// Applies `overrides`. A token limit replaces an existing one even if their names differ.
fn overlay(shared: &mut Map<String, Value>, overrides: Map<String, Value>) {
    if MAX_TOKENS_FIELDS.iter().any(|field| overrides.contains_key(*field)) {
        shared.retain(|field, _| !MAX_TOKENS_FIELDS.contains(&field.as_str()));
    }
    shared.extend(overrides);
}

/// Returns the name and value of the response token limit in `parameters`.
pub(crate) fn output_token_limit(parameters: &Map<String, Value>) -> Option<(&'static str, usize)> {
    MAX_TOKENS_FIELDS
        .into_iter()
        .find_map(|field| Some((field, parameters.get(field)?.as_u64()? as usize)))
}
