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
const SCOPES: [(&str, Api); 4] = [
    ("openai", Api::OpenAi),
    ("compatible", Api::Compatible),
    ("anthropic", Api::Anthropic),
    ("gemini", Api::Gemini),
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Parameters(pub(crate) Map<String, Value>);

impl Parameters {
    /// Returns the parameters in `all` that apply to `api`. API-specific values override shared
    /// ones.
    pub(crate) fn for_api(all: &Map<String, Value>, api: Api) -> Map<String, Value> {
        let api = if api.is_compatible() { Api::Compatible } else { api };
        let mut chosen = all.clone();
        for (name, scope) in SCOPES {
            if let Some(Value::Object(overrides)) = chosen.shift_remove(name)
                && scope == api
            {
                overlay(&mut chosen, overrides);
            }
        }
        // Flatten Gemini's nested configuration so that a token limit inside it is found. The
        // encoder nests it again.
        if api == Api::Gemini {
            for name in ["generationConfig", "generation_config"] {
                if let Some(Value::Object(overrides)) = chosen.shift_remove(name) {
                    overlay(&mut chosen, overrides);
                }
            }
        }
        chosen
    }

    /// Returns the prompt's parameters for `api`, overridden by those of the `call`.
    pub(crate) fn for_call(&self, api: Api, call: &Map<String, Value>) -> Map<String, Value> {
        let mut chosen = Self::for_api(&self.0, api);
        overlay(&mut chosen, Self::for_api(call, api));
        chosen
    }

    pub(crate) fn validate(given: &Map<String, Value>) -> Vec<Diagnostic> {
        if given.is_empty() {
            return Vec::new();
        }
        let all = SCOPES.map(|(_, api)| Self::for_api(given, api));
        let reserved = RESERVED_FIELDS
            .iter()
            .filter(|(field, _)| all.iter().any(|fields| fields.contains_key(*field)));
        let reserved = reserved.map(|(field, key)| {
            Diagnostic::error(
                Code::InvalidPrompt,
                format!("`{field}` cannot be set under `parameters`"),
            )
            .hint(format!("use the key `{key}`"))
        });
        let not_maps = SCOPES
            .iter()
            .filter(|(name, _)| given.get(*name).is_some_and(|overrides| !overrides.is_object()));
        let not_maps = not_maps.map(|(name, _)| {
            Diagnostic::error(
                Code::InvalidPrompt,
                format!("`{name}` under `parameters` is not a map"),
            )
            .hint("it contains the parameters that are sent only to this API")
        });
        let is_invalid_cap = |field: &&str| {
            all.iter()
                .any(|fields| fields.get(*field).is_some_and(|cap| !cap.is_u64() && !cap.is_null()))
        };
        let invalid_caps = MAX_TOKENS_FIELDS.into_iter().filter(is_invalid_cap).map(|field| {
            Diagnostic::error(Code::InvalidPrompt, format!("`{field}` is not a whole number"))
        });
        reserved.chain(not_maps).chain(invalid_caps).collect()
    }
}

fn overlay(shared: &mut Map<String, Value>, overrides: Map<String, Value>) {
    if MAX_TOKENS_FIELDS.iter().any(|field| overrides.contains_key(*field)) {
        shared.retain(|field, _| !MAX_TOKENS_FIELDS.contains(&field.as_str()));
    }
    shared.extend(overrides);
}

/// Returns the name and value of the response token limit in `parameters`.
pub(crate) fn cap(parameters: &Map<String, Value>) -> Option<(&'static str, usize)> {
    MAX_TOKENS_FIELDS
        .into_iter()
        .find_map(|field| Some((field, parameters.get(field)?.as_u64()? as usize)))
}
