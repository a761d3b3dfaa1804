//! Operations on versions, labels and the audit log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cuecard_evaluator::Evaluator;
use cuecard_registry::PromptFiles;
use cuecard_runtime::Options;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Arguments, Caller, JsonResult, encode, encode_page, paging};
use crate::error::invalid_request;

/// List the published prompts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prompts {
    /// Lists only prompts whose name, description or tags contain this text.
    #[serde(default)]
    search: String,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Prompts {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode_page(
            "prompts",
            &evaluator
                .registry()
                .find_prompts(&self.search, paging(self.limit, self.after.as_deref())?)?,
        )
    }
}

/// Store an immutable version of a prompt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Publish {
    /// The name of the main prompt file, if `files` has more than one entry.
    main: Option<String>,
    /// The text of the prompt file, its fragments and its chained steps, keyed by path.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[schemars(skip)]
    path: Option<PathBuf>,
    /// The labels to point at the new version.
    #[serde(default)]
    labels: Vec<String>,
    /// A message for the audit log.
    message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    override_reason: Option<String>,
}

impl Arguments for Publish {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let labels: Vec<_> = self.labels.iter().map(String::as_str).collect();
        let note = caller.note(self.message, self.override_reason);
        if let Some(path) = self.path {
            let all = evaluator.registry().publish(&path, &labels, &note)?;
            return if path.is_dir() {
                encode(&json!({"published": all}))
            } else {
                encode(&all[0])
            };
        }
        let only = if self.files.len() == 1 { self.files.keys().next().cloned() } else { None };
        let main = self
            .main
            .or(only)
            .ok_or_else(|| invalid_request("give one file in `files`, or say which is `main`"))?;
        encode(&evaluator.registry().publish_files(
            PromptFiles { main, files: self.files },
            &labels,
            &note,
        )?)
    }
}

/// List the versions of a prompt, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Versions {
    /// The prompt's name.
    name: String,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Versions {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode_page(
            "versions",
            &evaluator
                .registry()
                .versions_page(&self.name, paging(self.limit, self.after.as_deref())?)?,
        )
    }
}

/// Show a version with its files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Show {
    /// A prompt reference, such as `support@2`.
    prompt: String,
}

impl Arguments for Show {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode(&evaluator.registry().show(&self.prompt)?)
    }
}

/// Mark a version as deprecated. If it was archived, it can be served again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Deprecate {
    /// A prompt reference, such as `support@2`.
    prompt: String,
    /// A message for the audit log.
    message: Option<String>,
}

impl Arguments for Deprecate {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().deprecate(&self.prompt, &caller.note(self.message, None))?)
    }
}

/// Stop a version from being served.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Archive {
    /// A prompt reference, such as `support@2`.
    prompt: String,
    /// A message for the audit log.
    message: Option<String>,
}

impl Arguments for Archive {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().archive(&self.prompt, &caller.note(self.message, None))?)
    }
}

/// Point a label at a version.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Promote {
    /// The prompt's name.
    name: String,
    /// The label, such as `production`.
    label: String,
    /// The version, or another label.
    version: String,
    /// The version that the label must point at now, or `none` if it must not exist. If it differs, nothing changes.
    expect: Option<String>,
    /// A message for the audit log.
    message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    override_reason: Option<String>,
}

impl Arguments for Promote {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().promote_expecting(
            &format!("{}@{}", self.name, self.version),
            &self.label,
            self.expect.as_deref(),
            &caller.note(self.message, self.override_reason),
        )?)
    }
}

/// Move a label back to its previous version.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rollback {
    /// The prompt's name.
    name: String,
    /// The label, such as `production`.
    label: String,
    /// The version that the label must point at now. If it differs, nothing changes, so a retry is safe.
    expect: Option<String>,
    /// A message for the audit log.
    message: Option<String>,
}

impl Arguments for Rollback {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().rollback_expecting(
            &self.name,
            &self.label,
            self.expect.as_deref(),
            &caller.note(self.message, None),
        )?)
    }
}

/// Remove a label.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Unlabel {
    /// The prompt's name.
    name: String,
    /// The label, such as `production`.
    label: String,
    /// A message for the audit log.
    message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    override_reason: Option<String>,
}

impl Arguments for Unlabel {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().unlabel(
            &self.name,
            &self.label,
            &caller.note(self.message, self.override_reason),
        )?)
    }
}

/// List who changed what, when and why, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    /// Lists only changes to the prompt with this name.
    name: Option<String>,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Log {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode_page(
            "events",
            &evaluator
                .registry()
                .log_page(self.name.as_deref(), paging(self.limit, self.after.as_deref())?)?,
        )
    }
}

/// Compare two prompts: their text, tokens and cost, and what the change can break.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Diff {
    /// A reference to the prompt before the change.
    old: String,
    /// A reference to the prompt after the change.
    new: String,
    /// The model to count tokens for, overriding each prompt's model.
    model: Option<String>,
}

impl Arguments for Diff {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().diff(
            &self.old,
            &self.new,
            &Options { model: self.model, ..caller.options.clone() },
        )?)
    }
}
