//! The manifest of a compiled request. It lists every item, whether it was sent, and if not, why.

use std::sync::Arc;

use cuecard_core::{Change, Diagnostic, Role};
use cuecard_guard::{Action, Kind, Level, UntrustedValue};
use cuecard_tokens::Estimated;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::ChunkFingerprint;

/// A record of what was included in a request and what was left out.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Manifest {
    /// The prompt.
    pub prompt: PromptIdentity,
    /// The model's ID.
    pub model: String,
    /// The request's position in a split, if the prompt has a section with `overflow: split`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<SplitPosition>,
    /// The size of the request.
    pub tokens: Tokens,
    /// The totals of each section, in request order.
    pub sections: Vec<SectionSummary>,
    /// Every item (a text, chunk, image, turn or tool), section by section. Consecutive dropped
    /// items share one entry.
    pub pieces: Vec<ContextItem>,
    /// The guard's findings in the items that were sent.
    pub findings: Vec<Finding>,
    /// Problems that did not stop compilation.
    pub warnings: Vec<Diagnostic>,
}

/// The position of a request in a split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct SplitPosition {
    /// The request's number, starting from 1.
    pub number: usize,
    /// The total number of requests.
    pub of: usize,
}

/// Identifies a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PromptIdentity {
    /// The prompt's name.
    pub name: Arc<str>,
    /// The prompt's `metadata.version`, exactly as written.
    pub version: Option<Arc<str>>,
    /// A hash of everything in the prompt that affects a request, including its fragments.
    pub checksum: Arc<str>,
}

/// The token usage of a request, compared with its context window.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Tokens {
    /// The context window, which the request and the response share.
    pub window: usize,
    /// The tokens reserved for the response.
    pub reserve: usize,
    /// The tokens in the final request.
    pub used: usize,
    /// Whether `used` is exactly what the provider will count.
    pub exact: bool,
    /// The parts of `used` that are estimates.
    pub estimated: Vec<Estimated>,
    /// The safety margin added to every text count, if the model's tokenizer is not built in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin_percent: Option<u32>,
}

impl Tokens {
    /// Returns the maximum number of tokens in the request.
    pub fn available(&self) -> usize {
        self.window - self.reserve
    }
}

/// The totals of one section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SectionSummary {
    /// The section's ID.
    pub id: Arc<str>,
    /// The section's role, or `None` for history, tools and the output schema.
    pub role: Option<Role>,
    /// The section's priority, or `None` if it is required.
    pub priority: Option<i64>,
    /// The section's tokens, including delimiter tags, table headers and notes.
    pub tokens: usize,
    /// The number of items that were sent, whole or truncated.
    pub kept: usize,
    /// The number of items that were not sent.
    pub dropped: usize,
}

/// One text, chunk, image, turn or tool, or a run of them that was dropped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextItem {
    /// The ID of the item's section.
    pub section: Arc<str>,
    /// The file, fragment, prompt or input that the item comes from.
    pub source: Arc<str>,
    /// The hash of the source, or `None` if it was never read.
    pub version: Option<Arc<str>>,
    /// The item's location in the source.
    pub locator: Option<String>,
    /// Whether the item was sent.
    pub status: Status,
    /// The item's tokens in the request. It is 0 for a dropped item, which may never have been
    /// counted.
    pub tokens: usize,
    /// Why the item was dropped or truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Why a turn or a tool was sent ahead of others, in a section that pins or ranks them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_as: Option<KeptAs>,
    /// The position of a tool or a recalled turn in the order of relevance, starting from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
    /// The locators of the parts that were left out of a shortened tool result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
    /// The number of items that this entry represents.
    pub count: usize,
    /// The changes that were made to an image.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Whether the item is computed from other items, like `stats`. Such an item is left out of
    /// item counts.
    #[serde(skip)]
    pub(crate) is_derived: bool,
    /// The fingerprint of a chunk that was sent with a label.
    #[serde(skip)]
    pub(crate) fingerprint: Option<ChunkFingerprint>,
}

impl ContextItem {
    /// Creates an entry for `source`, with no locator and a default status.
    pub(crate) fn of(section: &Arc<str>, source: &Arc<str>, version: Option<&Arc<str>>) -> Self {
        Self {
            section: section.clone(),
            source: source.clone(),
            version: version.cloned(),
            locator: None,
            status: Status::Kept,
            tokens: 0,
            reason: None,
            kept_as: None,
            rank: None,
            omitted: Vec::new(),
            count: 1,
            changes: Vec::new(),
            is_derived: false,
            fingerprint: None,
        }
    }

    /// Returns a copy of the entry with `locator`.
    pub(crate) fn at(&self, locator: impl Into<String>) -> Self {
        Self { locator: Some(locator.into()), ..self.clone() }
    }

    /// Marks the item as sent. If `truncation` is set, it was truncated for that reason.
    pub(crate) fn sent(self, tokens: usize, truncation: Option<Reason>) -> Self {
        let status = if truncation.is_some() { Status::Truncated } else { Status::Kept };
        Self { status, tokens, reason: truncation, ..self }
    }

    /// Marks the entry as `count` items that were not sent.
    pub(crate) fn dropped(self, reason: Reason, count: usize) -> Self {
        Self { status: Status::Dropped, reason: Some(reason), count, ..self }
    }
}

/// Whether a [`ContextItem`] was sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The item was sent in full.
    Kept,
    /// Part of the item was sent, with a marker in place of the rest.
    Truncated,
    /// The item was not sent.
    Dropped,
}

/// Why a turn or a tool was sent ahead of others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeptAs {
    /// The turn is one of the opening turns.
    Pinned,
    /// The turn is one of the latest.
    Recent,
    /// The item matches the query.
    Relevant,
    /// The history has a call of the tool.
    Called,
    /// `tool_choice` names the tool.
    ToolChoice,
}

impl KeptAs {
    /// Returns a short description of the reason.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Pinned => "an opening turn",
            Self::Recent => "recent",
            Self::Relevant => "relevant",
            Self::Called => "called in the history",
            Self::ToolChoice => "named by `tool_choice`",
        }
    }
}

/// Why a [`ContextItem`] was not sent in full.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The token budget ran out.
    Budget,
    /// The item would have exceeded the section's `max_tokens`.
    MaxTokens,
    /// The section had reached its `limit`.
    Limit,
    /// The item failed the section's `where`.
    Where,
    /// The section's `when` was false.
    When,
    /// The call lacks a scope that the section `requires`.
    Scope,
    /// The item was empty.
    Empty,
    /// The item is a later alternative of `first` that cannot be rendered with this call's inputs.
    Unrenderable,
    /// The turn would fit, but was dropped so that the start of the history stays cacheable for
    /// several turns.
    Step,
    /// The turn comes before the first user turn of the history.
    BeforeUserTurn,
    /// The item is less relevant than those that were sent.
    Relevance,
    /// The item scored below the section's `min_score`.
    MinScore,
    /// A summary was sent in place of the turn.
    Summarized,
    /// The section's `tool_results` shortened the turn.
    ToolResults,
    /// The item is in another request of the split.
    Split,
    /// The item is a page with no text layer.
    NoText,
    /// The item is a file in a directory, of a type that the section cannot send.
    Unsupported,
}

impl Reason {
    /// Returns a short description of the reason.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Budget => "over budget",
            Self::MaxTokens => "over `max_tokens`",
            Self::Limit => "over `limit`",
            Self::Where => "failed `where`",
            Self::When => "`when` is false",
            Self::Scope => "scope not granted",
            Self::Empty => "empty",
            Self::Unrenderable => "cannot be rendered",
            Self::Step => "to keep the cached prefix",
            Self::BeforeUserTurn => "before the first user turn",
            Self::Relevance => "less relevant",
            Self::MinScore => "below `min_score`",
            Self::Summarized => "summarized",
            Self::ToolResults => "by `tool_results`",
            Self::Split => "in another request",
            Self::NoText => "no text layer",
            Self::Unsupported => "cannot be read or sent",
        }
    }
}

/// Something that the guard found in an item that was sent. It never contains the matched text.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// The kind of finding.
    #[schemars(with = "String")]
    pub kind: Kind,
    /// The rule that matched, such as `override`, `model` or `api-key`.
    pub rule: &'static str,
    /// The severity.
    pub level: Level,
    /// The action that was taken.
    pub action: Action,
    /// The ID of the item's section.
    pub section: Arc<str>,
    /// The item's source. For a template, this is the input that contains the finding.
    pub source: Arc<str>,
    /// The item's locator.
    #[serialize_always]
    pub locator: Option<String>,
    /// The column, key or label that contains the finding, or `None` for the item's main text. For a tool call's
    /// argument, it is the tool and the parameter.
    pub field: Option<String>,
    /// The start byte offset in the original value, chunk, turn or field.
    pub start: Option<usize>,
    /// The end byte offset, exclusive.
    pub end: Option<usize>,
    /// The number of matches. An item's invisible characters share one entry, and so do its control
    /// tokens.
    pub count: usize,
}

impl From<&UntrustedValue> for Finding {
    fn from(value: &UntrustedValue) -> Self {
        let field = [value.tool.as_str(), &value.parameter].join(".");
        Self {
            level: value.kind.level(),
            kind: value.kind.clone(),
            rule: value.value_type.rule(),
            action: value.action,
            section: value.source.section.clone(),
            source: value.source.name.clone(),
            locator: value.source.locator.clone(),
            field: Some(field.trim_end_matches('.').to_owned()).filter(|field| !field.is_empty()),
            start: None,
            end: None,
            count: 1,
        }
    }
}

impl Finding {
    /// Returns the source and locator, formatted like a citation.
    pub fn location(&self) -> String {
        self.locator
            .as_ref()
            .map_or_else(|| self.source.to_string(), |at| format!("{}#{at}", self.source))
    }
}

impl Manifest {
    /// Applies `replace` to each text that may come from the call's data: source names, locators,
    /// the fields of findings, and warnings. A text is kept if `replace` returns `None`.
    pub fn with_texts_replaced(
        &self,
        replace: impl Fn(&str) -> Option<String>,
    ) -> std::borrow::Cow<'_, Self> {
        let mut manifest = std::borrow::Cow::Borrowed(self);
        let replace_optional = |text: &Option<String>| text.as_deref().and_then(&replace);
        // The items of a source are consecutive, so its name only needs to be checked once.
        let mut last_source: Option<(&str, Option<Arc<str>>)> = None;
        for (index, item) in self.pieces.iter().enumerate() {
            last_source.take_if(|(name, _)| **name != *item.source);
            let (_, source) = last_source
                .get_or_insert_with(|| (&item.source, replace(&item.source).map(Into::into)));
            if let Some(source) = source {
                manifest.to_mut().pieces[index].source = source.clone();
            }
            if let Some(locator) = replace_optional(&item.locator) {
                manifest.to_mut().pieces[index].locator = Some(locator);
            }
            for (position, locator) in item.omitted.iter().enumerate() {
                if let Some(locator) = replace(locator) {
                    manifest.to_mut().pieces[index].omitted[position] = locator;
                }
            }
        }
        for (index, finding) in self.findings.iter().enumerate() {
            if let Some(source) = replace(&finding.source) {
                manifest.to_mut().findings[index].source = source.into();
            }
            if let Some(locator) = replace_optional(&finding.locator) {
                manifest.to_mut().findings[index].locator = Some(locator);
            }
            if let Some(field) = replace_optional(&finding.field) {
                manifest.to_mut().findings[index].field = Some(field);
            }
        }
        for (index, warning) in self.warnings.iter().enumerate() {
            if let Some(message) = replace(&warning.message) {
                manifest.to_mut().warnings[index].message = message;
            }
            if let Some(hint) = replace_optional(&warning.hint) {
                manifest.to_mut().warnings[index].hint = Some(hint);
            }
        }
        manifest
    }
}
