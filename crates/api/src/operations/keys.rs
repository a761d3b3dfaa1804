//! Operations on API keys.

use std::num::NonZeroU32;

use cuecard_evaluator::Evaluator;
use cuecard_registry::{IssuedKey, Key, KeyLimits, KeyRole, Permission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::List;
use crate::backend::{Caller, Operation, OperationResult};
use crate::route::{Method, Route};
use crate::times;

/// List all API keys without their secrets, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListKeys {}

impl Operation for ListKeys {
    type Response = List<Key>;
    const NAME: &str = "keys";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/keys", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(List(evaluator.registry().keys()?))
    }
}

/// Create an API key. The response has its secret, which cannot be retrieved again.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateKey {
    /// The key's name, which logs and usage reports show.
    pub name: String,
    /// The key's role. Default: `client`.
    #[serde(default)]
    pub role: KeyRole,
    /// The scopes that the key's calls are granted.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// When the key stops working: after a date in UTC, at a timestamp, or after a duration such as `30d`.
    pub expires: Option<String>,
    /// The most requests in any minute.
    pub rpm: Option<NonZeroU32>,
    /// The most US dollars that the key may spend in a calendar month.
    pub budget: Option<f64>,
    /// The only models that the key may call. A `*` at the end of an entry stands for any text.
    #[serde(default)]
    pub models: Vec<String>,
    /// The only prompts that a client key may use.
    #[serde(default)]
    pub prompts: Vec<String>,
}

impl Operation for CreateKey {
    type Response = IssuedKey;
    const NAME: &str = "create_key";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/keys", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let Self { name, role, scopes, expires, rpm, budget, models, prompts } = self;
        let limits = KeyLimits {
            expires_at: times::expiry(expires.as_deref())?,
            rpm,
            budget,
            models,
            prompts,
        };
        Ok(evaluator.registry().create_key(&name, role, &scopes, limits)?)
    }
}

/// Revoke an API key. Every server rejects it within a second.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeKey {
    /// The key's name.
    pub name: String,
}

impl Operation for RevokeKey {
    type Response = Key;
    const NAME: &str = "revoke_key";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Delete, "/v1/keys/{name}", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().revoke_key(&self.name)?)
    }
}
