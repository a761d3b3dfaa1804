//! The account of a compile: every piece, whether it was sent, and why not.

use std::sync::Arc;

use cuecard_core::{Change, Diagnostic, Role};
use cuecard_guard::{Action, Kind, Level};
use cuecard_tokens::Estimated;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::ChunkFingerprint;

/// What went into a request, and what did not.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Manifest {
    /// The prompt.
    pub prompt: PromptIdentity,
    /// The model's id.
    pub model: String,
    /// Which request it is, if the prompt has a section with `overflow: split`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<Portion>,
    /// The size of the request.
    pub tokens: Tokens,
    /// Each section's totals, in the order of sending.
    pub sections: Vec<SectionSummary>,
    /// Each piece, section by section. A run of dropped pieces is one entry.
    pub pieces: Vec<ContextItem>,
    /// What the guard found in the pieces that were sent.
    pub findings: Vec<Finding>,
    /// What deserves a look.
    pub warnings: Vec<Diagnostic>,
}

/// One request among those of a split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Portion {
    /// Its number, from 1.
    pub number: usize,
    /// How many there are.
    pub of: usize,
}

/// Which prompt was compiled.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PromptIdentity {
    /// Its name.
    pub name: Arc<str>,
    /// Its `metadata.version`, as typed.
    pub version: Option<Arc<str>>,
    /// The hash of all in it that affects a request, fragments included.
    pub checksum: Arc<str>,
}

/// The size of a request against its window.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Tokens {
    /// What the request and the reply may take together.
    pub window: usize,
    /// What is kept free for the reply.
    pub reserve: usize,
    /// What the final request takes.
    pub used: usize,
    /// Whether `used` is what the provider will count.
    pub exact: bool,
    /// The shares of `used` that are estimates.
    pub estimated: Vec<Estimated>,
    /// What was added to every count of text, for a tokenizer that is not built in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin_percent: Option<u32>,
}

impl Tokens {
    /// The most that the request may take.
    pub fn room(&self) -> usize {
        self.window - self.reserve
    }
}

/// The totals of one section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SectionSummary {
    /// Its id.
    pub id: Arc<str>,
    /// Its role; none for history, tools and the output schema.
    pub role: Option<Role>,
    /// Its priority; none if it is required.
    pub priority: Option<i64>,
    /// What it takes, with its fences, table headers and notes.
    pub tokens: usize,
    /// The pieces that were sent, whole or truncated.
    pub kept: usize,
    /// The pieces that were not.
    pub dropped: usize,
}

/// One text, chunk, image, turn or tool; or a run of them that was dropped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextItem {
    /// The id of its section.
    pub section: Arc<str>,
    /// The file, fragment, prompt or input that it is from.
    pub source: Arc<str>,
    /// The hash of that source; none if it was never read.
    pub version: Option<Arc<str>>,
    /// Where in the source it is.
    pub locator: Option<String>,
    /// What became of it.
    pub status: Status,
    /// What it takes in the request: 0 if it was dropped, since it may never have been counted.
    pub tokens: usize,
    /// Why it was dropped or truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The number of pieces that this entry stands for.
    pub count: usize,
    /// What was done to an image.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Whether it is made from other pieces, as `stats` are, and so is not counted among them.
    #[serde(skip)]
    pub(crate) is_derived: bool,
    /// If it is a chunk that was sent under a label.
    #[serde(skip)]
    pub(crate) fingerprint: Option<ChunkFingerprint>,
}

impl ContextItem {
    /// A piece of `source` that is not yet placed or judged.
    pub(crate) fn of(section: &Arc<str>, source: &Arc<str>, version: Option<&Arc<str>>) -> Self {
        Self {
            section: section.clone(),
            source: source.clone(),
            version: version.cloned(),
            locator: None,
            status: Status::Kept,
            tokens: 0,
            reason: None,
            count: 1,
            changes: Vec::new(),
            is_derived: false,
            fingerprint: None,
        }
    }

    pub(crate) fn at(&self, locator: impl Into<String>) -> Self {
        Self { locator: Some(locator.into()), ..self.clone() }
    }

    /// The piece as sent: whole, or truncated for the reason `cut`.
    pub(crate) fn sent(self, tokens: usize, cut: Option<Reason>) -> Self {
        let status = if cut.is_some() { Status::Truncated } else { Status::Kept };
        Self { status, tokens, reason: cut, ..self }
    }

    pub(crate) fn dropped(self, reason: Reason, count: usize) -> Self {
        Self { status: Status::Dropped, reason: Some(reason), count, ..self }
    }
}

/// What became of a [`ContextItem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It was sent whole.
    Kept,
    /// Part of it was sent, with a mark where the rest was.
    Truncated,
    /// It was not sent.
    Dropped,
}

/// Why a [`ContextItem`] was not sent whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The room ran out.
    Budget,
    /// It would have passed the section's `max_tokens`.
    MaxTokens,
    /// The section had its `limit` of pieces.
    Limit,
    /// It failed the section's `where`.
    Where,
    /// The section's `when` did not hold.
    When,
    /// The call lacks a scope that the section `requires`.
    Scope,
    /// There was nothing in it.
    Empty,
    /// It is a later alternative of `first`, and cannot be rendered with this call's inputs.
    Unrenderable,
    /// It would fit, but the history is cut where the cut can stay for some turns.
    Step,
    /// It comes before the first user turn of a history.
    BeforeUserTurn,
    /// The section's `tool_results` shortened it.
    ToolResults,
    /// Another request of the split has it.
    Split,
    /// It is a page with no text layer.
    NoText,
    /// It was found in a folder, and is of a kind that the section cannot take.
    Unsupported,
}

impl Reason {
    /// The reason in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Budget => "no room left",
            Self::MaxTokens => "over `max_tokens`",
            Self::Limit => "over `limit`",
            Self::Where => "failed `where`",
            Self::When => "`when` is false",
            Self::Scope => "scope not granted",
            Self::Empty => "empty",
            Self::Unrenderable => "cannot be rendered",
            Self::Step => "to keep the cached prefix",
            Self::BeforeUserTurn => "before the first user turn",
            Self::ToolResults => "by `tool_results`",
            Self::Split => "in another request",
            Self::NoText => "no text layer",
            Self::Unsupported => "cannot be read or sent",
        }
    }
}

/// Something that the guard found in a piece that was sent. It never holds the text itself.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What it is.
    pub kind: Kind,
    /// Which rule found it, such as `override`, `model` or `api-key`.
    pub rule: &'static str,
    /// How grave it is.
    pub level: Level,
    /// What was done about it.
    pub action: Action,
    /// The id of its section.
    pub section: Arc<str>,
    /// The source of its piece; for a template, the input whose value it is in.
    pub source: Arc<str>,
    /// The locator of its piece.
    #[serialize_always]
    pub locator: Option<String>,
    /// The column, key or label that it is in, unless that is the piece's own text.
    pub field: Option<String>,
    /// The offset of its first byte in the original value, chunk, turn or field.
    pub start: Option<usize>,
    /// The offset after its last.
    pub end: Option<usize>,
    /// How many it stands for: a piece's invisible characters, and its control tokens, are one entry.
    pub count: usize,
}

impl Finding {
    /// Its source and locator, as in a citation.
    pub fn place(&self) -> String {
        self.locator
            .as_ref()
            .map_or_else(|| self.source.to_string(), |at| format!("{}#{at}", self.source))
    }
}

impl Manifest {
    /// The manifest with each text that may come from the call's data replaced, where `replace` gives another:
    /// the names of sources, locators, the fields of findings, and warnings.
    pub fn with_texts_replaced(
        &self,
        replace: impl Fn(&str) -> Option<String>,
    ) -> std::borrow::Cow<'_, Self> {
        let mut manifest = std::borrow::Cow::Borrowed(self);
        let replace_optional = |text: &Option<String>| text.as_deref().and_then(&replace);
        // The pieces of one source follow each other, and it is enough to look at its name once.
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
