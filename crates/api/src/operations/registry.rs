//! Versions, labels and the log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cuecard_evaluator::Evaluator;
use cuecard_registry::PromptFiles;
use cuecard_runtime::Options;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Arguments, Caller, Done, done, invalid, page, paging};

/// List the published prompts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prompts {
    /// Only those whose name, description or tags hold these words.
    #[serde(default)]
    search: String,
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Prompts {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        page(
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
    /// The name of the prompt file among the `files`, if there is more than one.
    main: Option<String>,
    /// The text of that file, its fragments and its steps, each by its path.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[schemars(skip)]
    path: Option<PathBuf>,
    /// The labels to point at it.
    #[serde(default)]
    labels: Vec<String>,
    /// The reason, for the log.
    message: Option<String>,
    /// Why production is moved without the pass that its suite asks for.
    #[serde(rename = "override")]
    overriding: Option<String>,
}

impl Arguments for Publish {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let (labels, note) = (
            Vec::from_iter(self.labels.iter().map(String::as_str)),
            caller.note(self.message, self.overriding),
        );
        if let Some(path) = self.path {
            let all = evaluator.registry().publish(&path, &labels, &note)?;
            return if path.is_dir() { done(&json!({"published": all})) } else { done(&all[0]) };
        }
        let only = self.files.keys().next().filter(|_| self.files.len() == 1).cloned();
        let main = self
            .main
            .or(only)
            .ok_or_else(|| invalid("give one file in `files`, or say which is `main`"))?;
        done(&evaluator.registry().publish_files(
            PromptFiles { main, files: self.files },
            &labels,
            &note,
        )?)
    }
}

/// List the versions of a prompt, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Versions {
    /// The prompt's name.
    name: String,
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Versions {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        page(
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
    /// A REF, such as `support@2`.
    prompt: String,
}

impl Arguments for Show {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        done(&evaluator.registry().show(&self.prompt)?)
    }
}

/// Mark a version as one to move away from. An archived one is served again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Deprecate {
    /// A REF, such as `support@2`.
    prompt: String,
    /// The reason, for the log.
    message: Option<String>,
}

impl Arguments for Deprecate {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().deprecate(&self.prompt, &caller.note(self.message, None))?)
    }
}

/// Stop a version from being served.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Archive {
    /// A REF, such as `support@2`.
    prompt: String,
    /// The reason, for the log.
    message: Option<String>,
}

impl Arguments for Archive {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().archive(&self.prompt, &caller.note(self.message, None))?)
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
    /// The reason, for the log.
    message: Option<String>,
    /// Why production is moved without the pass that its suite asks for.
    #[serde(rename = "override")]
    overriding: Option<String>,
}

impl Arguments for Promote {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().promote_expecting(
            &format!("{}@{}", self.name, self.version),
            &self.label,
            self.expect.as_deref(),
            &caller.note(self.message, self.overriding),
        )?)
    }
}

/// Point a label at the version that it had before.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rollback {
    /// The prompt's name.
    name: String,
    /// The label, such as `production`.
    label: String,
    /// The version that the label must point at now. If it differs, nothing changes, so a retry is safe.
    expect: Option<String>,
    /// The reason, for the log.
    message: Option<String>,
}

impl Arguments for Rollback {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().rollback_expecting(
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
    /// The reason, for the log.
    message: Option<String>,
    /// Why production is moved without the pass that its suite asks for.
    #[serde(rename = "override")]
    overriding: Option<String>,
}

impl Arguments for Unlabel {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().unlabel(
            &self.name,
            &self.label,
            &caller.note(self.message, self.overriding),
        )?)
    }
}

/// List who changed what, when and why, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    /// Only for the prompt of this name.
    name: Option<String>,
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Log {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        page(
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
    /// The REF before.
    old: String,
    /// The REF after.
    new: String,
    /// The model to count for, in place of each prompt's own.
    model: Option<String>,
}

impl Arguments for Diff {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().diff(
            &self.old,
            &self.new,
            &Options { model: self.model, ..caller.options.clone() },
        )?)
    }
}
