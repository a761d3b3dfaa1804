//! A prompt's `parameters`: those for every provider, and those under the name of one API.

use cuecard_core::{Api, Code, Diagnostic};
use serde_json::{Map, Value};

/// The names of the cap on the reply. OpenAI's reasoning models refuse the second, and Ollama
/// ignores the first. The last two are Gemini's.
pub const CAP_FIELDS: [&str; 4] =
    ["max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens"];

/// Fields of a request that cuecard fills in, and that `parameters` would put outside the budget.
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

/// The keys whose map holds parameters for one API alone, with an API that each stands for.
const SCOPES: [(&str, Api); 4] = [
    ("openai", Api::OpenAi),
    ("compatible", Api::Compatible),
    ("anthropic", Api::Anthropic),
    ("gemini", Api::Gemini),
];

#[derive(Debug, Default)]
pub(crate) struct Parameters(pub(crate) Map<String, Value>);

impl Parameters {
    /// Those of `all` that a request to `api` has. Its own win over the shared ones.
    pub(crate) fn for_api(all: &Map<String, Value>, api: Api) -> Map<String, Value> {
        let api = if api.is_compatible() { Api::Compatible } else { api };
        let mut chosen = all.clone();
        for (name, scope) in SCOPES {
            if let Some(Value::Object(own)) = chosen.shift_remove(name).filter(|_| scope == api) {
                overlay(&mut chosen, own);
            }
        }
        // Lifted, so that a cap in there is seen. The body puts them back.
        for name in ["generationConfig", "generation_config"].iter().filter(|_| api == Api::Gemini)
        {
            if let Some(Value::Object(own)) = chosen.shift_remove(*name) {
                overlay(&mut chosen, own);
            }
        }
        chosen
    }

    /// Its own for `api`, with those of one `call` laid over them.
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
        let included = RESERVED_FIELDS
            .iter()
            .filter(|(field, _)| all.iter().any(|one| one.contains_key(*field)));
        let included = included.map(|(field, key)| {
            Diagnostic::error(
                Code::InvalidPrompt,
                format!("`{field}` cannot be set under `parameters`"),
            )
            .hint(format!("use the key `{key}`"))
        });
        let flat =
            SCOPES.iter().filter(|(name, _)| given.get(*name).is_some_and(|own| !own.is_object()));
        let flat = flat.map(|(name, _)| {
            Diagnostic::error(
                Code::InvalidPrompt,
                format!("`{name}` under `parameters` is not a map"),
            )
            .hint("it holds the parameters that only this API is sent")
        });
        let is_odd = |field: &&str| {
            all.iter().any(|one| one.get(*field).is_some_and(|cap| !cap.is_u64() && !cap.is_null()))
        };
        let odd = CAP_FIELDS.into_iter().filter(is_odd).map(|field| {
            Diagnostic::error(Code::InvalidPrompt, format!("`{field}` is not a whole number"))
        });
        included.chain(flat).chain(odd).collect()
    }
}

fn overlay(shared: &mut Map<String, Value>, own: Map<String, Value>) {
    if CAP_FIELDS.iter().any(|field| own.contains_key(*field)) {
        shared.retain(|field, _| !CAP_FIELDS.contains(&field.as_str()));
    }
    shared.extend(own);
}

/// The cap on the reply among `parameters`, with its name.
pub(crate) fn cap(parameters: &Map<String, Value>) -> Option<(&'static str, usize)> {
    CAP_FIELDS
        .into_iter()
        .find_map(|field| Some((field, parameters.get(field)?.as_u64()? as usize)))
}
