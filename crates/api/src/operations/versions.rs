//! Operations that publish, list, compare and retire versions of prompts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cuecard_evaluator::Evaluator;
use cuecard_registry::{
    Diff, Permission, PromptFiles, PromptSummary, Published, Version, VersionWithFiles,
};
use cuecard_runtime::Options;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};

/// List the published prompts.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListPrompts {
    /// Lists only prompts whose name, description or tags contain this text.
    #[serde(default)]
    pub search: String,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListPrompts {
    type Response = List<PromptSummary>;
    const NAME: &str = "prompts";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/prompts", Permission::Compile));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        Ok(List(evaluator.registry().find_prompts(&self.search, paging)?))
    }
}

/// Store an immutable version of a prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// The name of the main prompt file, if `files` has more than one entry.
    pub main: Option<String>,
    /// The text of the prompt file, its fragments and its chained steps, keyed by path.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// A prompt file or a directory to publish instead of `files`. A server rejects it.
    #[schemars(skip)]
    pub path: Option<PathBuf>,
    /// The labels to point at the new version.
    #[serde(default)]
    pub labels: Vec<String>,
    /// A message for the audit log.
    pub message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    pub override_reason: Option<String>,
}

impl Operation for Publish {
    type Response = PublishResponse;
    const NAME: &str = "publish";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/prompts", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let labels: Vec<_> = self.labels.iter().map(String::as_str).collect();
        for label in &labels {
            caller.check_label(label)?;
        }
        let audit = caller.audit(self.message, self.override_reason);
        if let Some(path) = self.path {
            let mut published = evaluator.registry().publish(&path, &labels, &audit)?;
            return Ok(if path.is_dir() {
                PublishResponse::Directory { published }
            } else {
                PublishResponse::Single(published.swap_remove(0))
            });
        }
        let only_file =
            if self.files.len() == 1 { self.files.keys().next().cloned() } else { None };
        let main = self
            .main
            .or(only_file)
            .ok_or_else(|| invalid_request("give one file in `files`, or say which is `main`"))?;
        let files = PromptFiles { main, files: self.files };
        Ok(PublishResponse::Single(evaluator.registry().publish_files(files, &labels, &audit)?))
    }
}

/// The result of [`Publish`]. Its form depends on whether a directory was given, not on the number of prompts.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PublishResponse {
    /// The version of one prompt.
    Single(Published),
    /// The result for a directory.
    Directory {
        /// The version of each prompt in the directory.
        published: Vec<Published>,
    },
}

impl PublishResponse {
    /// Returns the version of each prompt.
    pub fn versions(&self) -> &[Published] {
        match self {
            Self::Single(version) => std::slice::from_ref(version),
            Self::Directory { published } => published,
        }
    }
}

/// List the versions of a prompt, newest first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListVersions {
    /// The prompt's name.
    pub name: String,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListVersions {
    type Response = List<Version>;
    const NAME: &str = "versions";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Get, "/v1/prompts/{name}/versions", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        Ok(List(evaluator.registry().versions_page(&self.name, paging)?))
    }
}

/// Show a version with its files.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetVersion {
    /// A prompt reference, such as `support@2`.
    pub prompt: String,
}

impl Operation for GetVersion {
    type Response = VersionWithFiles;
    const NAME: &str = "show";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Get, "/v1/versions/{prompt}", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().show(&self.prompt)?)
    }
}

/// Mark a version as deprecated. If it was archived, it can be served again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deprecate {
    /// A prompt reference, such as `support@2`.
    pub prompt: String,
    /// A message for the audit log.
    pub message: Option<String>,
}

impl Operation for Deprecate {
    type Response = Version;
    const NAME: &str = "deprecate";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/versions/{prompt}/deprecate", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let audit = caller.audit(self.message, None);
        Ok(evaluator.registry().deprecate(&self.prompt, &audit)?)
    }
}

/// Stop a version from being served.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// A prompt reference, such as `support@2`.
    pub prompt: String,
    /// A message for the audit log.
    pub message: Option<String>,
}

impl Operation for Archive {
    type Response = Version;
    const NAME: &str = "archive";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/versions/{prompt}/archive", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let audit = caller.audit(self.message, None);
        Ok(evaluator.registry().archive(&self.prompt, &audit)?)
    }
}

/// Compare two prompts: their text, tokens and cost, and what the change can break.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiffPrompts {
    /// A reference to the prompt before the change.
    pub old: String,
    /// A reference to the prompt after the change.
    pub new: String,
    /// The model to count tokens for, overriding each prompt's model.
    pub model: Option<String>,
}

impl Operation for DiffPrompts {
    type Response = Diff;
    const NAME: &str = "diff";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/diff", Permission::Read));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let options = Options { model: self.model, ..caller.options.clone() };
        Ok(evaluator.registry().diff(&self.old, &self.new, &options)?)
    }
}
