//! Creates, revokes and verifies API keys. A secret is shown once, and only its hash is stored.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction};
use sha2::{Digest as _, Sha256};

use crate::model::{IssuedKey, Key, KeyLimits, KeyRole};
use crate::state::Registry;
use crate::store::{self, Page, hex, random_token};

const ADMIN_VARIABLE: &str = "CUECARD_ADMIN_KEY";

/// Hashes a secret for storage. Secrets are random, so a slow hash would add no protection. Comparing hashes
/// also keeps timing from revealing anything about the secret.
pub(super) fn hash(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}

/// Reads the stored keys with their hashes. A damaged record invalidates only its own key.
fn read_key_page(tx: &mut Transaction) -> Result<Page<(String, Key)>> {
    let rows = Page { items: tx.keys()?, ..Page::default() };
    Ok(rows.decode(|(hash, detail)| Ok((hash, store::decode_named("an API key", &detail)?))))
}

fn read_keys(tx: &mut Transaction) -> Result<Vec<(String, Key)>> {
    Ok(read_key_page(tx)?.items)
}

fn admin_secret() -> Option<String> {
    std::env::var(ADMIN_VARIABLE)
        .ok()
        .map(|secret| secret.trim().to_owned())
        .filter(|secret| !secret.is_empty())
}

/// Generates a secret for `key` and stores its hash. Fails if a valid key has the same name.
fn issue(tx: &mut Transaction, key: Key) -> Result<IssuedKey> {
    let existing = read_keys(tx)?;
    if existing.iter().any(|(_, other)| other.name == key.name && other.is_valid()) {
        let message = format!("a key named `{}` already exists", key.name);
        return Err(Diagnostic::error(Code::KeyExists, message)
            .hint("choose another name, or revoke the existing key")
            .into());
    }
    // The prefix starts like an OpenAI key, so secret scanners recognize it.
    let secret = format!("sk-cue-{}", random_token()?);
    tx.put_key(&hash(&secret), &store::encode(&key)?)?;
    Ok(IssuedKey { secret, key })
}

fn new_key(name: &str, role: KeyRole, scopes: &[String]) -> Key {
    Key {
        name: name.to_owned(),
        role,
        scopes: scopes.to_vec(),
        created_at: store::now(),
        revoked_at: None,
        limits: KeyLimits::default(),
    }
}

/// Rejects `limits` that a key with `role` could never work under, or that would not hold.
fn check_limits(role: KeyRole, limits: &KeyLimits) -> Result<(), Diagnostic> {
    for prompt in &limits.prompts {
        Name::Prompt.check(prompt)?;
    }
    for model in &limits.models {
        Name::Foreign("model").check(model)?;
    }
    let problem = if limits.budget.is_some_and(|budget| !budget.is_finite() || budget <= 0.0) {
        "`budget` must be greater than 0"
    } else if limits.expires_at.is_some_and(|expiry| expiry <= store::now()) {
        "the key's expiry is in the past"
    } else if !limits.prompts.is_empty() && role != KeyRole::Client {
        "only a client key can be limited to some prompts, because the other roles can read and copy any prompt"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(Code::InvalidValue, problem))
}

impl Registry {
    /// Creates an API key.
    pub fn create_key(
        &self,
        name: &str,
        role: KeyRole,
        scopes: &[String],
        limits: KeyLimits,
    ) -> Result<IssuedKey> {
        check_limits(role, &limits)?;
        let key =
            Key { limits, ..new_key(Name::Plain("name of a key").check_new(name)?, role, scopes) };
        let issued = self.store.write_or_create(Lock::Registry, |tx| issue(tx, key))?;
        self.caches.invalidate();
        Ok(issued)
    }

    /// Creates the initial `admin` key, unless `CUECARD_ADMIN_KEY` is set or the store has ever had a key. If
    /// several replicas start at once, exactly one of them receives the key.
    pub fn first_key(&self) -> Result<Option<IssuedKey>> {
        self.store.write_or_create(Lock::Registry, |tx| {
            if admin_secret().is_some() || !tx.keys()?.is_empty() {
                return Ok(None);
            }
            issue(tx, new_key("admin", KeyRole::Admin, &[])).map(Some)
        })
    }

    /// Lists all keys, oldest first.
    pub fn keys(&self) -> Result<Page<Key>> {
        let mut keys = self.store.read_or_default(read_key_page)?.decode(|(_, key)| Ok(key));
        keys.items.sort_by(|a, b| (a.created_at, &a.name).cmp(&(b.created_at, &b.name)));
        Ok(keys)
    }

    /// Revokes the key `name`. Every server rejects it within a second.
    pub fn revoke_key(&self, name: &str) -> Result<Key> {
        let revoked = self.store.write(Lock::Registry, |tx| {
            let mut active = read_keys(tx)?;
            active.retain(|(_, key)| key.is_valid());
            let Some((hash, key)) = active.iter().find(|(_, key)| key.name == name) else {
                let message = format!("there is no valid key named `{name}`");
                let names = active.iter().map(|(_, key)| &*key.name);
                return Err(Diagnostic::error(Code::UnknownKeyName, message)
                    .suggest(name, names)
                    .into());
            };
            let key = Key { revoked_at: Some(store::now()), ..key.clone() };
            tx.put_key(hash, &store::encode(&key)?)?;
            Ok(key)
        })?;
        self.caches.invalidate();
        Ok(revoked)
    }

    /// Returns the valid key whose secret is `secret`, if there is one.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Arc<Key>>> {
        self.key_by_hash(&hash(secret))
    }

    /// Like [`Self::authenticate`], but never waits for the database. Returns `None` if the cached keys are
    /// due for a refresh.
    pub fn authenticate_cached(&self, secret: &str) -> Option<Option<Arc<Key>>> {
        Some(
            self.caches
                .keys
                .get_fresh(self, "")?
                .get(&hash(secret))
                .filter(|key| key.is_valid())
                .cloned(),
        )
    }

    /// Returns the valid key whose secret has the given hash, if there is one.
    pub(super) fn key_by_hash(&self, secret_hash: &str) -> Result<Option<Arc<Key>>> {
        let keyring = self.caches.keys.get(self, "", |registry, _| {
            let mut keys = registry.store.read_or_default(read_keys)?;
            if let Some(secret) = admin_secret() {
                keys.push((hash(&secret), new_key(ADMIN_VARIABLE, KeyRole::Admin, &[])));
            }
            let active = keys.into_iter().filter(|(_, key)| key.revoked_at.is_none());
            Ok(Arc::new(active.map(|(hash, key)| (hash, Arc::new(key))).collect()))
        })?;
        Ok(keyring.get(secret_hash).filter(|key| key.is_valid()).cloned())
    }
}
