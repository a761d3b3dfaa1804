//! Finds recorded calls.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::CallQuery;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CallSummary, damaged_summary};
use crate::state::Registry;
use crate::store::{self, Page, Paging};

/// Whether a call succeeded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    /// The call succeeded.
    Ok,
    /// The call failed.
    Error,
}

/// Which calls to list. A call must match every field that is set.
#[derive(Debug, Clone, Copy)]
pub struct CallFilter<'a> {
    /// Matches only the call with this ID, or with this ID of a provider's response.
    pub id: Option<&'a str>,
    /// Matches only calls to the prompt with this name.
    pub name: Option<&'a str>,
    /// Matches only calls to this version. `draft` matches the calls to unpublished prompts.
    pub version: Option<&'a str>,
    /// Matches only calls whose last request went to this model.
    pub model: Option<&'a str>,
    /// Matches only calls made with the API key of this name.
    pub key: Option<&'a str>,
    /// Matches only calls for this unit, whether it is stored as it is or hashed.
    pub unit: Option<&'a str>,
    /// Matches only successful or only failed calls.
    pub status: Option<CallStatus>,
    /// Matches only calls that failed with this code.
    pub error: Option<&'a str>,
    /// Matches only calls that ended at or after this time.
    pub from: Option<Timestamp>,
    /// Matches only calls that ended before this time.
    pub to: Option<Timestamp>,
    /// Matches only calls made before the call with this ID.
    pub before: Option<&'a str>,
    /// The maximum number of calls. Default: 100.
    pub limit: u32,
}

impl Default for CallFilter<'_> {
    fn default() -> Self {
        Self {
            id: None,
            name: None,
            version: None,
            model: None,
            key: None,
            unit: None,
            status: None,
            error: None,
            from: None,
            to: None,
            before: None,
            limit: 100,
        }
    }
}

/// Checks the value of a filter, which error messages call `what`.
pub(super) fn checked<'a>(
    value: Option<&'a str>,
    what: &'static str,
) -> Result<Option<&'a str>, Diagnostic> {
    value.map(|value| Name::Foreign(what).check(value)).transpose()
}

/// Checks the name of a prompt to filter by.
pub(super) fn checked_prompt(name: Option<&str>) -> Result<Option<&str>, Diagnostic> {
    let prompt = checked(name, "prompt's name")?;
    match prompt.and_then(|name| name.split_once('@')) {
        None => Ok(prompt),
        Some((name, _)) => {
            let message = "calls are listed by a prompt's name, and not by a version or a label";
            Err(Diagnostic::error(Code::InvalidName, message).hint(format!("write `{name}`")))
        }
    }
}

impl Registry {
    /// Lists the recorded calls that match `filter`, newest first.
    pub fn calls(&self, filter: CallFilter<'_>) -> Result<Vec<CallSummary>> {
        Ok(self.calls_page(filter)?.items)
    }

    /// Returns [`Self::calls`] as a page, whose cursor is the filter's `before` for the next page.
    pub fn calls_page(&self, filter: CallFilter<'_>) -> Result<Page<CallSummary>> {
        let id = filter.id.map(|id| self.resolve_call_id(id)).transpose()?;
        let model = self.recorded_model(filter.model)?;
        let query = CallQuery {
            id: id.as_deref(),
            prompt: checked_prompt(filter.name)?,
            unit: None,
            before: checked(filter.before, "id of a call")?,
            version: checked(filter.version, "version")?,
            model: model.as_deref(),
            key: checked(filter.key, "name of a key")?,
            error: checked(filter.error, "error code")?,
            has_failed: filter.status.map(|status| status == CallStatus::Error),
            from: filter.from.map(Timestamp::as_millisecond),
            to: filter.to.map(Timestamp::as_millisecond),
        };
        self.flush()?;
        let units = match checked(filter.unit, "unit")? {
            Some(unit) => self.stored_forms(unit)?.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let paging = Paging { after: query.before, limit: filter.limit };
        let mut rows = Vec::new();
        for unit in &units {
            let query = CallQuery { unit: unit.as_deref(), ..query };
            rows.extend(
                self.store.read_or_default(|tx| Ok(tx.calls(query, paging.fetch_limit())?))?,
            );
        }
        rows.sort_by(|a, b| b.id.cmp(&a.id));
        let page = paging.page(rows.into_iter().map(|row| (row.id.clone(), row)).collect());
        Ok(page
            .decode(|row| Ok(store::decode(&row.detail).unwrap_or_else(|_| damaged_summary(row)))))
    }

    /// Returns the ID under which calls to `model` are recorded. It may be given by its bare name.
    pub(super) fn recorded_model(&self, model: Option<&str>) -> Result<Option<String>, Diagnostic> {
        Ok(checked(model, "model")?.map(|name| match self.runtime().model_info(name) {
            Ok(model) if !name.contains('/') => model.id,
            _ => name.to_owned(),
        }))
    }
}
