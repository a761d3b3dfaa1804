//! A section as it is written, in a prompt file, as a fragment file or in code.

use std::fmt;

use cuecard_core::Role;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::yaml::Located;

/// A part of the request. It has one of `text`, `use`, `from`, `first` and `sections`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    /// Its name in the manifest and in `sections.ID`.
    pub(crate) id: Option<String>,
    /// What it is for. It is never sent.
    #[serde(skip_serializing)]
    pub(crate) description: Option<String>,
    /// Whether the optimiser must leave it as it is. Default: false.
    #[serde(skip_serializing)]
    pub(crate) frozen: Option<bool>,
    /// Who says it. Default: `user`.
    pub(crate) role: Option<SectionRole>,
    /// A template. It may read an earlier section's result as `sections.ID`.
    pub(crate) text: Option<Located<String>>,
    /// A fragment: a file below the prompt's folder, or a built-in one such as `std/identity`.
    #[serde(rename = "use")]
    pub(crate) fragment: Option<Located<String>>,
    /// The fragment's arguments. Each text is a template.
    pub(crate) with: Option<IndexMap<String, Located<Value>>>,
    /// A `files`, `chunks`, `messages` or `tools` input, whose pieces the budget keeps or drops one by one.
    pub(crate) from: Option<Located<String>>,
    /// Alternatives, each a `text` or a `use`: the first whose `when` holds and that fits is sent.
    pub(crate) first: Option<Vec<Located<Section>>>,
    /// Sections that share this one's other keys.
    pub(crate) sections: Option<Vec<Located<Section>>>,
    /// A condition on the inputs. Unless it holds, the section is left out.
    #[schemars(extend("type" = ["string", "boolean"]))]
    pub(crate) when: Option<Located<String>>,
    /// Scopes that the call must be granted. Otherwise the section is neither read nor sent.
    pub(crate) requires: Option<Names>,
    /// Makes the section optional; higher survives longer. Without one it is required.
    pub(crate) priority: Option<i64>,
    /// Sorts the sections, stably. Default: 0.
    pub(crate) order: Option<i64>,
    /// The most tokens that it may take.
    pub(crate) max_tokens: Option<usize>,
    /// What happens to a text that does not fit. Default: `drop`.
    pub(crate) overflow: Option<Overflow>,
    /// What joins it to the section before it. Default: the prompt's `separator`.
    pub(crate) separator: Option<String>,
    /// False for a text that only other sections read, as `sections.ID`.
    pub(crate) send: Option<bool>,
    /// A condition on `row` and the inputs. Rows that fail it are out of the call altogether.
    #[serde(rename = "where")]
    pub(crate) filter: Option<Located<String>>,
    /// The inputs that form the query by which chunks are ranked.
    pub(crate) rank_by: Option<Located<Names>>,
    /// The columns that the query is matched against. Default: all.
    pub(crate) rank_fields: Option<Names>,
    /// The order in which chunks are sent. Default: `source`.
    pub(crate) arrange: Option<Arrange>,
    /// Message templates that each chunk is sent as. They read it as `row`.
    pub(crate) each: Option<Vec<Turn>>,
    /// Columns whose exact count, sum, least and greatest value are sent, over all rows that pass `where`.
    pub(crate) stats: Option<Names>,
    /// The most pieces to keep.
    pub(crate) limit: Option<usize>,
    /// The fewest pieces, below which the compile fails.
    pub(crate) min_pieces: Option<usize>,
    /// Whether the model is told that it sees only part of a source. Default: `note`.
    pub(crate) omitted: Option<Omitted>,
    /// About how many tokens a history's cut moves at once. 1 fills it to the brim.
    pub(crate) step: Option<usize>,
    /// How a history's tool results are shortened.
    pub(crate) tool_results: Option<ToolResults>,
    /// For how long the request up to its end is cached, where the provider needs to be told.
    pub(crate) cache: Option<Cache>,
}

/// For how long a provider is asked to cache the start of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Cache {
    /// Five minutes.
    #[serde(rename = "5m")]
    Minutes,
    /// An hour, which costs more to write.
    #[serde(rename = "1h")]
    Hour,
    /// Not at all: no mark is put here or later, unless a section asks for one.
    #[serde(rename = "off")]
    Off,
}

/// Who says a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SectionRole {
    System,
    User,
    Assistant,
}

impl From<SectionRole> for Role {
    fn from(role: SectionRole) -> Self {
        match role {
            SectionRole::System => Self::System,
            SectionRole::User => Self::User,
            SectionRole::Assistant => Self::Assistant,
        }
    }
}

/// What happens to a text that does not fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overflow {
    /// It is left out.
    #[default]
    Drop,
    /// Its start is sent, with a mark where it was cut.
    Truncate,
    /// The section's chunks go into as many requests as it takes to send each once.
    Split,
}

/// The order in which a section's chunks are sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Arrange {
    /// Source by source, each in its own order.
    #[default]
    Source,
    /// The best match first.
    Rank,
    /// The best match last, nearest to the question.
    ReverseRank,
}

/// One message that is made of each chunk.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Turn {
    /// Who says it. Default: the section's role.
    pub(crate) role: Option<SectionRole>,
    /// A template.
    pub(crate) text: Located<String>,
}

/// Whether the model is told that it sees only part of a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Omitted {
    Note,
    Hide,
}

/// How a history's tool results are shortened.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolResults {
    /// A longer result is cut to its head and tail.
    pub(crate) max_tokens: Option<usize>,
    /// Results older than this many are replaced by a stub.
    pub(crate) keep_last: Option<usize>,
}

/// One name, or a list of them.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[schemars(extend("type" = ["array", "string"]))]
pub(crate) struct Names(pub(crate) Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a list of names")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
                Ok(vec![name.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(names))
            }
        }

        deserializer.deserialize_any(Either).map(Self)
    }
}

impl Section {
    /// The keys that are set, by their names in a file.
    pub(crate) fn keys(&self) -> Vec<String> {
        match serde_json::to_value(self) {
            Ok(Value::Object(keys)) => keys.into_iter().map(|(key, _)| key).collect(),
            _ => Vec::new(),
        }
    }
}
