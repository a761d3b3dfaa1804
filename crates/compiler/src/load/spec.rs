//! The types of a prompt file.
//!
//! They define how the file is parsed, its published JSON Schema, and the serialized form that its
//! checksum covers. Editors show their doc comments as help text.

use std::fmt;

use cuecard_core::OpenAiApi;
use cuecard_core::Tool;
use cuecard_guard::Policy;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::output::OutputFormat;
use super::reply::ReplyRules;
use super::section_spec::{Names, Section};
use crate::ir::Locale;
use crate::yaml::Located;

/// A cuecard prompt: the content to send to a model, its inputs and its token budget.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "cuecard prompt")]
pub(crate) struct PromptSpec {
    /// The version of the file format. It determines the built-in text and how the checksum is
    /// computed.
    #[serde(skip_serializing)]
    #[schemars(extend("const" = 1))]
    pub(crate) format: Option<Located<u32>>,
    /// The prompt's name. Default: the file name without its extension.
    #[serde(skip_serializing)]
    pub(crate) name: Option<String>,
    /// A description of the prompt. It is never sent to the model.
    #[serde(skip_serializing)]
    pub(crate) description: Option<String>,
    /// The version, author and similar details. They are never sent to the model.
    #[serde(skip_serializing)]
    pub(crate) metadata: Metadata,
    /// The evaluation suite that the next version must pass, compared with this one, before it can
    /// replace this one in production.
    #[serde(skip_serializing)]
    pub(crate) suite: Option<String>,
    /// The model, such as `openai/gpt-5.4-mini`. `--model` overrides it.
    pub(crate) model: Option<Located<String>>,
    /// The models to try, in order, if the main model fails. The request is compiled again for each
    /// one.
    pub(crate) fallback: Option<Located<Names>>,
    /// The API for OpenAI's models: `chat` or `responses`. By default, `compile` gives a Chat Completions body,
    /// and `run` uses Responses only if the model needs it.
    pub(crate) api: Option<OpenAiApi>,
    /// The language of built-in text and of printed booleans.
    pub(crate) locale: Option<Locale>,
    /// Request parameters, such as `temperature`. Only those set here are sent. Parameters under
    /// `openai`, `anthropic`, `gemini` or `compatible` are sent only to that API.
    pub(crate) parameters: Option<Located<Map<String, Value>>>,
    /// The size of the context window, and the part of it that is reserved for the response.
    pub(crate) budget: Option<Budget>,
    /// The inputs, by name. Without this block, every name in a template is a `json` input.
    #[schemars(with = "Option<IndexMap<String, InputForms>>")]
    pub(crate) inputs: Option<IndexMap<String, Located<InputEntry>>>,
    /// How to handle prompt injection and sensitive data in untrusted inputs.
    pub(crate) guard: Option<Located<Policy>>,
    /// Safety rules, which are sent at the start and again at the end, and are never dropped. Each
    /// is a template.
    pub(crate) safety: Option<Vec<Located<String>>>,
    /// Whether the safety rules are repeated at the end. Default: true.
    pub(crate) safety_repeat: Option<bool>,
    /// The text between adjacent sections that have the same role. Default: a blank line.
    pub(crate) separator: Option<String>,
    /// The parts of the request, in the order in which they are sent.
    pub(crate) sections: Option<Vec<Located<Section>>>,
    /// A shorthand for three sections: this system prompt, an optional `history`, and the text
    /// input named `input`.
    pub(crate) system_prompt: Option<Located<String>>,
    /// Tools that are included in every request, in OpenAI's format.
    #[schemars(with = "Option<Vec<Map<String, Value>>>")]
    pub(crate) tools: Option<Vec<Tool>>,
    /// The required format of the response.
    pub(crate) output_format: Option<Located<OutputFormat>>,
    /// How to handle a response that fails validation.
    pub(crate) reply: Option<Located<ReplyRules>>,
}

/// Returns the JSON Schema of a prompt file, for use in editors.
pub fn prompt_schema() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    settings.into_generator().into_root_schema_for::<PromptSpec>().to_value()
}

/// Details about a prompt that do not affect its requests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Metadata {
    /// The version, exactly as written: `2.10` differs from `2.1`.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub version: Option<String>,
    /// The prompt's author or maintainer.
    pub author: Option<String>,
    /// A description of the prompt.
    pub description: Option<String>,
    /// An alternative place for the prompt's `suite`.
    pub suite: Option<String>,
    /// The date when the prompt was created.
    pub created: Option<String>,
    /// The date when the prompt was last changed.
    pub last_modified: Option<String>,
    /// Keywords for finding the prompt.
    pub tags: Vec<String>,
    /// The changes in each version.
    pub changelog: Vec<ChangelogEntry>,
}

/// The changes in one version of a prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangelogEntry {
    /// The version.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub version: Option<String>,
    /// The date of the version.
    pub date: Option<String>,
    /// A description of the change.
    pub change: Option<String>,
    /// The author of the change.
    pub author: Option<String>,
}

/// The token budget. A request may use `window` minus `reserve` tokens.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    /// The maximum tokens of the request and the response together. Default: the model's context
    /// window.
    pub(crate) window: Option<usize>,
    /// The tokens reserved for the response. Default: the model's output limit, up to a quarter of
    /// the context window.
    pub(crate) reserve: Option<usize>,
    /// The default `step` for history sections.
    pub(crate) step: Option<usize>,
}

/// The type of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputType {
    /// A short text. It is printed inline unless it has a line break or more than 200 characters.
    String,
    /// User text or a document. It is always wrapped in delimiter tags unless it is trusted.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A date and time, such as `2027-01-01T09:30:00`.
    Datetime,
    /// Any JSON value.
    Json,
    /// A chat history in OpenAI's format.
    Messages,
    /// Tool definitions in OpenAI's format.
    Tools,
    /// Documents, tables and images.
    Files,
    /// Chunks from the caller's retriever, for retrieval-augmented generation (RAG).
    Chunks,
    /// The embedding of a query, for `rank_by`.
    Vector,
}

impl fmt::Display for InputType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An input's type and options.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// The input's type.
    #[serde(rename = "type")]
    pub(crate) kind: InputType,
    /// A description of the input. It is never sent to the model.
    #[serde(default, skip_serializing)]
    pub(crate) description: Option<String>,
    /// Whether the input comes from the prompt's author. Trusted text is never wrapped in delimiter
    /// tags. Default: false.
    pub(crate) trusted: Option<bool>,
    /// Whether a call may omit the input. Default: false, unless it has a `default`.
    pub(crate) optional: Option<bool>,
    /// The value to use when a call omits the input.
    pub(crate) default: Option<Located<Value>>,
    /// Whether the input is wrapped in delimiter tags when its type or value calls for them.
    /// Default: true.
    pub(crate) fence: Option<bool>,
    /// Whether the input is delimited and scanned, but never masked, cleaned or blocked. Default:
    /// false.
    pub(crate) verbatim: Option<bool>,
    /// Whether the text comes from a third party, like an email or a web page, and not from the user. It is then
    /// guarded like a file. Default: false.
    pub(crate) document: Option<bool>,
    /// How to handle prompt injection and sensitive data in this input. Overrides the prompt's
    /// `guard`.
    pub(crate) guard: Option<Policy>,
    /// A prompt file whose response becomes this input, unless the call supplies a value. It must
    /// be in this prompt's directory or below it.
    pub(crate) prompt: Option<String>,
    /// Maps the inputs of `prompt` to inputs of this prompt. Default: the input with the same name.
    pub(crate) with: Option<IndexMap<String, String>>,
    /// The field to take from the JSON response of `prompt`. Default: the whole response.
    pub(crate) field: Option<String>,
}

impl From<InputType> for Input {
    fn from(kind: InputType) -> Self {
        Self {
            kind,
            description: None,
            trusted: None,
            optional: None,
            default: None,
            fence: None,
            verbatim: None,
            document: None,
            guard: None,
            prompt: None,
            with: None,
            field: None,
        }
    }
}

/// An entry of `inputs`: either a type name or a map.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct InputEntry(pub(crate) Input);

/// An input: either a type name, or a map with `type`.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes `InputEntry` in the schema")]
enum InputForms {
    Short(InputType),
    Long(Box<Input>),
}

// This is written by hand because an untagged enum would lose the name and location of a misspelled
// key.
impl<'de> Deserialize<'de> for InputEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = Input;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a type such as `text`, or a map with `type`")
            }

            fn visit_str<E: de::Error>(self, kind: &str) -> Result<Input, E> {
                InputType::deserialize(kind.into_deserializer()).map(Input::from)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Input, A::Error> {
                Input::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either).map(Self)
    }
}
