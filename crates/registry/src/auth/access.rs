//! Applies the role and the limits of an API key to the calls that are made with it.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ModelInfo, format_list};
use cuecard_runtime::Access;

use crate::model::{Key, Permission};
use crate::state::Registry;

struct KeyAccess {
    registry: Registry,
    key: Arc<Key>,
}

impl Registry {
    /// Returns what `key` allows, for the options of the calls that are made with it.
    pub fn access(&self, key: Arc<Key>) -> Arc<dyn Access> {
        Arc::new(KeyAccess { registry: self.clone(), key })
    }
}

impl KeyAccess {
    /// Returns the error for using `what`, when the key is limited to the `allowed` names.
    fn not_allowed(&self, what: &str, allowed: &[String]) -> Diagnostic {
        Diagnostic::error(
            Code::Forbidden,
            format!("the key `{}` may not use {what}", self.key.name),
        )
        .hint(format!("it is limited to {}", format_list(allowed)))
    }

    /// Returns whether an entry of a key's `models` names `model`: by its ID, by a prefix of that which ends in `*`,
    /// or by a bare name that means this very model.
    fn names(&self, entry: &str, model: &ModelInfo) -> bool {
        match entry.strip_suffix('*') {
            Some(prefix) => model.id.starts_with(prefix),
            None => {
                entry == model.id
                    || self
                        .registry
                        .runtime()
                        .model_info(entry)
                        .is_ok_and(|named| named.id == model.id)
            }
        }
    }
}

impl Access for KeyAccess {
    fn key_name(&self) -> &str {
        &self.key.name
    }

    fn check_may_call(&self) -> Result<(), Diagnostic> {
        self.key.require(Permission::Call, "calling a model")?;
        self.registry.check_budget(&self.key)
    }

    fn check_prompt(&self, name: Option<&str>) -> Result<(), Diagnostic> {
        let allowed = &self.key.limits.prompts;
        match name {
            _ if allowed.is_empty() => Ok(()),
            Some(name) if allowed.iter().any(|entry| entry == name) => Ok(()),
            Some(name) => Err(self.not_allowed(&format!("the prompt `{name}`"), allowed)),
            None if !self.key.limits.models.is_empty() => Ok(()),
            None => Err(self.not_allowed("a model without a prompt", allowed)),
        }
    }

    fn check_model(&self, model: &ModelInfo) -> Result<(), Diagnostic> {
        self.check_may_call()?;
        let allowed = &self.key.limits.models;
        if !allowed.is_empty() && !allowed.iter().any(|entry| self.names(entry, model)) {
            return Err(self.not_allowed(&format!("the model `{}`", model.id), allowed));
        }
        if self.has_budget() && model.price.is_none() {
            let message = format!(
                "the key `{}` has a budget, and `{}` has no price",
                self.key.name, model.id
            );
            return Err(Diagnostic::error(Code::Forbidden, message)
                .hint("set the model's `price` in cuecard.yaml"));
        }
        Ok(())
    }

    fn has_budget(&self) -> bool {
        self.key.limits.budget.is_some()
    }

    fn charge(&self, dollars: f64) {
        self.registry.charge(&self.key, dollars);
    }
}
