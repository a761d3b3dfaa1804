//! A section as the author writes it: in a prompt file, in a fragment file or in code.

use std::fmt;

use cuecard_core::Role;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::yaml::Located;

/// A part of the request. It has exactly one of `text`, `use`, `from`, `first` and `sections`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    /// The section's name, used in the manifest and in `sections.ID`.
    pub(crate) id: Option<String>,
    /// A description of the section. It is never sent to the model.
    #[serde(skip_serializing)]
    pub(crate) description: Option<String>,
    /// Whether the optimizer must leave the section unchanged. Default: false.
    #[serde(skip_serializing)]
    pub(crate) frozen: Option<bool>,
    /// The role of the message that contains the section. Default: `user`.
    pub(crate) role: Option<SectionRole>,
    /// A template. It can read the text of an earlier section as `sections.ID`.
    pub(crate) text: Option<Located<String>>,
    /// A fragment to include: a file in or below the prompt's directory, or a built-in fragment
    /// such as `std/identity`.
    #[serde(rename = "use")]
    pub(crate) fragment: Option<Located<String>>,
    /// The fragment's arguments. Each string is a template.
    pub(crate) with: Option<IndexMap<String, Located<Value>>>,
    /// A `files`, `chunks`, `messages` or `tools` input. Its items are kept or dropped individually
    /// to fit the token budget.
    pub(crate) from: Option<Located<String>>,
    /// Alternatives, each a `text` or a `use`. The first one that fits and whose `when` is true is
    /// sent.
    pub(crate) first: Option<Vec<Located<Section>>>,
    /// A group of sections, which inherit the other keys of this section.
    pub(crate) sections: Option<Vec<Located<Section>>>,
    /// A condition on the inputs. The section is omitted if it is false.
    #[schemars(extend("type" = ["string", "boolean"]))]
    pub(crate) when: Option<Located<String>>,
    /// The scopes that the call must be granted. Without them, the section is neither read nor
    /// sent.
    pub(crate) requires: Option<Names>,
    /// Makes the section optional. Sections with a lower priority are dropped first. A section
    /// without a priority is required.
    pub(crate) priority: Option<i64>,
    /// A sort key. Sections with equal keys stay in file order. Default: 0.
    pub(crate) order: Option<i64>,
    /// The maximum number of tokens in the section.
    pub(crate) max_tokens: Option<usize>,
    /// What to do with content that does not fit. Default: `drop`.
    pub(crate) overflow: Option<Overflow>,
    /// The text between this section and the previous one. Default: the prompt's `separator`.
    pub(crate) separator: Option<String>,
    /// Set to false for a text that is not sent itself, and is only read by other sections as
    /// `sections.ID`.
    pub(crate) send: Option<bool>,
    /// A condition on `row` and the inputs. Rows for which it is false are excluded from the call
    /// entirely.
    #[serde(rename = "where")]
    pub(crate) filter: Option<Located<String>>,
    /// The inputs that form the query for ranking chunks, turns or tools.
    pub(crate) rank_by: Option<Located<Names>>,
    /// The lowest relevance, from 0 to 1, at which a ranked item is sent. Default: none.
    pub(crate) min_score: Option<f64>,
    /// The columns that the query is matched against. Default: all.
    pub(crate) rank_fields: Option<Names>,
    /// The order in which chunks are sent. Default: `source`.
    pub(crate) arrange: Option<Arrange>,
    /// Message templates that are rendered for each chunk, which they read as `row`.
    pub(crate) each: Option<Vec<Turn>>,
    /// Columns whose exact count, sum, minimum and maximum are sent. They cover all rows that pass
    /// `where`.
    pub(crate) stats: Option<Names>,
    /// The maximum number of items to keep.
    pub(crate) limit: Option<usize>,
    /// The minimum number of items. Compilation fails if fewer are kept.
    pub(crate) min_pieces: Option<usize>,
    /// Whether the model is told that it sees only part of a source. Default: `note`.
    pub(crate) omitted: Option<Omitted>,
    /// Whether scanned pages and attached pictures are sent to a model that takes images. The guard
    /// cannot scan or mask them. Default: true.
    pub(crate) embedded_images: Option<bool>,
    /// The approximate number of tokens to drop from a history at a time, which keeps its prefix
    /// cacheable. Use 1 to keep as many turns as fit.
    pub(crate) step: Option<usize>,
    /// How many of a history's opening turns are always sent. Default: the first user turn, if there are tool results.
    pub(crate) keep_first: Option<usize>,
    /// A prompt file that summarizes the turns which a history drops.
    pub(crate) summarize: Option<Located<String>>,
    /// How to shorten the tool results in a history.
    pub(crate) tool_results: Option<ToolResults>,
    /// How long to cache the request up to the end of this section, for providers that need
    /// explicit cache breakpoints.
    pub(crate) cache: Option<Cache>,
}

/// How long a provider is asked to cache a prefix of the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Cache {
    /// Five minutes.
    #[serde(rename = "5m")]
    Minutes,
    /// One hour, which costs more to write.
    #[serde(rename = "1h")]
    Hour,
    /// No cache breakpoint is added here or later, unless a section requests one.
    #[serde(rename = "off")]
    Off,
}

/// The message role of a section.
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

/// What to do with content that does not fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overflow {
    /// Omit the content.
    #[default]
    Drop,
    /// Send the start of the content, followed by a truncation marker.
    Truncate,
    /// Spread the section's chunks over as many requests as are needed to send each one once.
    Split,
}

/// The order in which a section's chunks are sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Arrange {
    /// Grouped by source, in their original order.
    #[default]
    Source,
    /// The best match first.
    Rank,
    /// The best match last, closest to the question.
    ReverseRank,
}

/// A message that is rendered for each chunk.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Turn {
    /// The message's role. Default: the section's role.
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

/// How to shorten the tool results in a history.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolResults {
    /// A result with more tokens than this is shortened according to its content.
    pub(crate) max_tokens: Option<usize>,
    /// The number of recent results to keep. Older results are replaced by a short note.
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
    /// Returns the YAML names of the keys that are set.
    pub(crate) fn keys(&self) -> Vec<String> {
        match serde_json::to_value(self) {
            Ok(Value::Object(keys)) => keys.into_iter().map(|(key, _)| key).collect(),
            _ => Vec::new(),
        }
    }
}
