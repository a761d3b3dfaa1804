//! The prompt file as it is written. These types are at once its parser, its published JSON Schema
//! and the form that its checksum is taken over, so their comments are what an editor shows.

use std::fmt;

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

/// A cuecard prompt: what to say to a model, from which inputs, within which budget.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "cuecard prompt")]
pub(crate) struct PromptSpec {
    /// The version of this file format. It fixes the built-in wording and the checksum's form.
    #[serde(skip_serializing)]
    #[schemars(extend("const" = 1))]
    pub(crate) format: Option<Located<u32>>,
    /// The prompt's name. Default: the file's stem.
    #[serde(skip_serializing)]
    pub(crate) name: Option<String>,
    /// What the prompt is for. It is never sent.
    #[serde(skip_serializing)]
    pub(crate) description: Option<String>,
    /// The version, author and the like. None of it is sent.
    #[serde(skip_serializing)]
    pub(crate) metadata: Metadata,
    /// The suite that the next version must pass against this one, before it may replace it in production.
    #[serde(skip_serializing)]
    pub(crate) suite: Option<String>,
    /// The model, such as `openai/gpt-5.4-mini`. `--model` overrides it.
    pub(crate) model: Option<Located<String>>,
    /// Models to try in turn if that one fails. The request is compiled afresh for each.
    pub(crate) fallback: Option<Located<Names>>,
    /// The language of built-in wording, and of booleans.
    pub(crate) locale: Option<Locale>,
    /// Fields of the request, such as `temperature`. Only what is set here is sent. Those under
    /// `openai`, `anthropic`, `gemini` or `compatible` go to that API alone.
    pub(crate) parameters: Option<Located<Map<String, Value>>>,
    /// The size of the window, and the share of it that is kept for the reply.
    pub(crate) budget: Option<Budget>,
    /// The inputs by name. Without this block, the names in the templates are `json` inputs.
    #[schemars(with = "Option<IndexMap<String, InputForms>>")]
    pub(crate) inputs: Option<IndexMap<String, Located<InputEntry>>>,
    /// What is done about injections and sensitive data in untrusted inputs.
    pub(crate) guard: Option<Located<Policy>>,
    /// Rules that are printed first and again last, and never dropped. Each is a template.
    pub(crate) safety: Option<Vec<Located<String>>>,
    /// Whether the rules are printed again last. Default: true.
    pub(crate) safety_repeat: Option<bool>,
    /// What joins neighbouring sections of one role. Default: a blank line.
    pub(crate) separator: Option<String>,
    /// The parts of the request, in the order of sending.
    pub(crate) sections: Option<Vec<Located<Section>>>,
    /// The short form: this system text, then an optional `history`, then the text `input`.
    pub(crate) system_prompt: Option<Located<String>>,
    /// Tools that every request offers, in OpenAI's shape.
    #[schemars(with = "Option<Vec<Map<String, Value>>>")]
    pub(crate) tools: Option<Vec<Tool>>,
    /// The form that the reply must take.
    pub(crate) output_format: Option<Located<OutputFormat>>,
    /// What is done about a reply that fails a check.
    pub(crate) reply: Option<Located<ReplyRules>>,
}

/// The JSON Schema of the prompt file, for editors.
pub fn prompt_schema() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    settings.into_generator().into_root_schema_for::<PromptSpec>().to_value()
}

/// Facts about a prompt that do not affect its requests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Metadata {
    /// The version, as typed: `2.10` is not `2.1`.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: Option<String>,
    /// Who keeps it.
    pub author: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// The prompt's `suite`, which may also stand here.
    pub suite: Option<String>,
    /// When it was first written.
    pub created: Option<String>,
    /// When it was last changed.
    pub last_modified: Option<String>,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// What each version changed.
    pub changelog: Vec<ChangelogEntry>,
}

/// What one version of a prompt changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangelogEntry {
    /// The version.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: Option<String>,
    /// Its date.
    pub date: Option<String>,
    /// What changed.
    pub change: Option<String>,
    /// Who changed it.
    pub author: Option<String>,
}

/// The tokens that a request may take: `window` less `reserve`.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    /// What the request and the reply may take together. Default: the model's window.
    pub(crate) window: Option<usize>,
    /// What is kept for the reply. Default: the model's output limit, at most a quarter of the window.
    pub(crate) reserve: Option<usize>,
    /// The `step` of every history that does not set its own.
    pub(crate) step: Option<usize>,
}

/// What an input holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputType {
    /// A short text, printed inline unless it has a line break or over 200 characters.
    String,
    /// A person's words or a document, always fenced unless trusted.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A date and time, such as `2027-01-01T09:30:00`.
    Datetime,
    /// Any JSON value.
    Json,
    /// A chat history in OpenAI's shape.
    Messages,
    /// Tools in OpenAI's shape.
    Tools,
    /// Documents, tables and images.
    Files,
    /// What a caller's own retriever found.
    Chunks,
    /// The embedding of a query, for `rank_by`.
    Vector,
}

impl fmt::Display for InputType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An input's type, and how far it is trusted.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// What it holds.
    #[serde(rename = "type")]
    pub(crate) kind: InputType,
    /// What it is for. It is never sent.
    #[serde(default, skip_serializing)]
    pub(crate) description: Option<String>,
    /// Whether it is the author's own text, which is never fenced. Default: false.
    pub(crate) trusted: Option<bool>,
    /// Whether a call may leave it out. Default: false, unless it has a `default`.
    pub(crate) optional: Option<bool>,
    /// Its value when a call leaves it out.
    pub(crate) default: Option<Located<Value>>,
    /// Whether it is fenced where the rules say so. Default: true.
    pub(crate) fence: Option<bool>,
    /// Whether it is fenced and reported on, but never masked, cleaned or blocked. Default: false.
    pub(crate) verbatim: Option<bool>,
    /// What is done about injections and sensitive data in it, over what the prompt says.
    pub(crate) guard: Option<Policy>,
    /// A prompt file, at or below this one's folder, whose reply it is unless a call gives it.
    pub(crate) prompt: Option<String>,
    /// Inputs of that prompt, each with the input of this one that it is given. Default: the same name.
    pub(crate) with: Option<IndexMap<String, String>>,
    /// The field of that prompt's JSON reply that it is. Default: the whole reply.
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
            guard: None,
            prompt: None,
            with: None,
            field: None,
        }
    }
}

/// An entry of `inputs`: a bare type, or a map.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct InputEntry(pub(crate) Input);

/// An input: a bare type, or a map with `type`.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes `InputEntry` in the schema")]
enum InputForms {
    Short(InputType),
    Long(Box<Input>),
}

// By hand, since an untagged enum would lose the place and the name of a misspelt key.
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
