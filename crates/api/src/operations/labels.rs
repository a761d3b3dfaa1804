//! Operations that move labels, and the audit log that records every change.

use cuecard_core::Diagnostic;
use cuecard_evaluator::Evaluator;
use cuecard_registry::{Event, LabelChange, Permission, split_promotion_source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::route::{Method, Route};

/// Point a label at a version.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Promote {
    /// The prompt's name.
    pub name: String,
    /// The label, such as `production`.
    pub label: String,
    /// The version, or another label.
    pub version: String,
    /// The version that the label must point at now, or `none` if it must not exist. If it differs, nothing changes.
    pub expect: Option<String>,
    /// A message for the audit log.
    pub message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    pub override_reason: Option<String>,
}

impl Operation for Promote {
    type Response = LabelChange;
    const NAME: &str = "promote";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Put, "/v1/prompts/{name}/labels/{label}", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        caller.check_label(&self.label)?;
        let reference = format!("{}@{}", self.name, self.version);
        let expected = self.expect.as_deref();
        let audit = caller.audit(self.message, self.override_reason);
        Ok(evaluator.registry().promote_expecting(&reference, &self.label, expected, &audit)?)
    }
}

impl Promote {
    /// Creates a request to point `label` at the version that `reference` names, such as `support@2`.
    pub fn new(reference: &str, label: &str) -> Result<Self, Diagnostic> {
        let (name, version) = split_promotion_source(reference, label)?;
        Ok(Self {
            name: name.to_owned(),
            label: label.to_owned(),
            version: version.to_owned(),
            expect: None,
            message: None,
            override_reason: None,
        })
    }
}

/// Move a label back to its previous version.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The prompt's name.
    pub name: String,
    /// The label, such as `production`.
    pub label: String,
    /// The version that the label must point at now. If it differs, nothing changes, so a retry is safe.
    pub expect: Option<String>,
    /// A message for the audit log.
    pub message: Option<String>,
}

impl Operation for Rollback {
    type Response = LabelChange;
    const NAME: &str = "rollback";
    const ROUTE: Option<Route> = Some(Route::new(
        Method::Post,
        "/v1/prompts/{name}/labels/{label}/rollback",
        Permission::Edit,
    ));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        caller.check_label(&self.label)?;
        let expected = self.expect.as_deref();
        let audit = caller.audit(self.message, None);
        Ok(evaluator.registry().rollback_expecting(&self.name, &self.label, expected, &audit)?)
    }
}

/// Remove a label.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unlabel {
    /// The prompt's name.
    pub name: String,
    /// The label, such as `production`.
    pub label: String,
    /// A message for the audit log.
    pub message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    pub override_reason: Option<String>,
}

impl Operation for Unlabel {
    type Response = LabelChange;
    const NAME: &str = "unlabel";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Delete, "/v1/prompts/{name}/labels/{label}", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        caller.check_label(&self.label)?;
        let audit = caller.audit(self.message, self.override_reason);
        Ok(evaluator.registry().unlabel(&self.name, &self.label, &audit)?)
    }
}

/// List who changed what, when and why, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListEvents {
    /// Lists only changes to the prompt with this name.
    pub name: Option<String>,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListEvents {
    type Response = List<Event>;
    const NAME: &str = "log";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/log", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        Ok(List(evaluator.registry().log_page(self.name.as_deref(), paging)?))
    }
}
