//! The usage report.

use cuecard_core::{Diagnostic, truncate_text};
use cuecard_evaluator::Evaluator;
use cuecard_registry::{GroupBy, Permission, UsageQuery, UsageRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::{Caller, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};
use crate::times;

/// Report the calls, errors, tokens, cost and latency of each group of calls.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetUsage {
    /// The fields to group by, separated by commas: `hour`, `day`, `prompt`, `version`, `model` or `key`.
    pub group_by: Option<String>,
    /// Covers only calls from this time on: a date in UTC, a timestamp, or a time ago such as `24h`.
    pub from: Option<String>,
    /// Covers only calls before this time. A date includes that whole day.
    pub to: Option<String>,
    /// Covers only calls to the prompt with this name.
    pub prompt: Option<String>,
    /// Covers only calls to this version. `draft` covers the calls to unpublished prompts.
    pub version: Option<String>,
    /// Covers only calls whose last request went to this model.
    pub model: Option<String>,
    /// Covers only calls made with the API key of this name.
    pub key: Option<String>,
}

/// The result of [`GetUsage`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UsageReport {
    /// A row for each group that has calls, in order of time and then of the other fields.
    pub rows: Vec<UsageRow>,
}

fn parse_field(name: &str) -> Result<GroupBy, Diagnostic> {
    GroupBy::deserialize(serde_json::Value::from(name)).map_err(|_| {
        invalid_request(format!("usage cannot be grouped by `{}`", truncate_text(name, 60)))
            .hint("group by `hour`, `day`, `prompt`, `version`, `model` or `key`")
    })
}

impl Operation for GetUsage {
    type Response = UsageReport;
    const NAME: &str = "usage";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/usage", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let names = self.group_by.as_deref().unwrap_or_default().split(',').map(str::trim);
        let group_by: Vec<_> =
            names.filter(|name| !name.is_empty()).map(parse_field).collect::<Result<_, _>>()?;
        let query = UsageQuery {
            group_by: &group_by,
            from: times::start(self.from.as_deref())?,
            to: times::end(self.to.as_deref())?,
            prompt: self.prompt.as_deref(),
            version: self.version.as_deref(),
            model: self.model.as_deref(),
            key: self.key.as_deref(),
        };
        Ok(UsageReport { rows: evaluator.registry().usage(query)? })
    }
}
