//! The keys of a server. A key is shown once; the store has only its hash.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::handle::Registry;
use crate::store;
use crate::store::Page;

const ADMIN_VARIABLE: &str = "CUECARD_ADMIN_KEY";

/// What a key may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// Use prompts, and give feedback.
    Client,
    /// All, including changing the registry and reading calls.
    Admin,
}

impl fmt::Display for KeyRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What is known of a key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Key {
    /// Its name, which no other key that is in force has. The log names it as the author of its changes.
    pub name: String,
    /// What it may do.
    pub role: KeyRole,
    /// The scopes that its calls are granted.
    pub scopes: Vec<String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
}

/// A key that has just been made.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct IssuedKey {
    /// The key itself, which cannot be shown again.
    #[serde(rename = "key")]
    pub secret: String,
    /// What is known of it.
    #[serde(flatten)]
    pub key: Key,
}

impl fmt::Debug for IssuedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(f)
    }
}

/// The keys that are in force, by their hashes.
pub(crate) type Keyring = BTreeMap<String, Arc<Key>>;

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// A key is random, so a slow hash would add nothing; and comparing hashes tells nothing of it by its timing.
pub(crate) fn hash(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}

pub(crate) fn random() -> Result<String, Diagnostic> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| {
        Diagnostic::error(Code::Io, format!("there is no randomness for a key: {error}"))
    })?;
    Ok(hex(&bytes))
}

/// The stored keys with their hashes. One whose record is damaged is not valid, and locks no other out.
fn readable(view: &mut Transaction) -> Result<Page<(String, Key)>> {
    let rows = Page { items: view.keys()?, ..Page::default() };
    Ok(rows.decode(|(hash, detail)| Ok((hash, store::decode_named("an API key", &detail)?))))
}

fn stored(view: &mut Transaction) -> Result<Vec<(String, Key)>> {
    Ok(readable(view)?.items)
}

fn admin_secret() -> Option<String> {
    std::env::var(ADMIN_VARIABLE)
        .ok()
        .map(|secret| secret.trim().to_owned())
        .filter(|secret| !secret.is_empty())
}

fn issue(change: &mut Transaction, key: Key) -> Result<IssuedKey> {
    if stored(change)?.iter().any(|(_, other)| other.name == key.name && other.revoked_at.is_none())
    {
        Err(Diagnostic::error(Code::KeyExists, format!("there already is a key `{}`", key.name))
            .hint("choose another name, or revoke that one"))?;
    }
    // With the start of OpenAI's, which scanners for secrets know.
    let secret = format!("sk-cue-{}", random()?);
    change.put_key(&hash(&secret), &store::encode(&key)?)?;
    Ok(IssuedKey { secret, key })
}

fn new_key(name: &str, role: KeyRole, scopes: &[String]) -> Key {
    Key {
        name: name.to_owned(),
        role,
        scopes: scopes.to_vec(),
        created_at: store::now(),
        revoked_at: None,
    }
}

impl Registry {
    /// Makes a key.
    pub fn create_key(&self, name: &str, role: KeyRole, scopes: &[String]) -> Result<IssuedKey> {
        let key = new_key(Name::Plain("name of a key").check_new(name)?, role, scopes);
        self.store
            .add(Lock::Registry, |change| issue(change, key))
            .inspect(|_| self.served.forget())
    }

    /// Makes the key `admin`, unless `CUECARD_ADMIN_KEY` is set or the store has ever had a key. Of any number
    /// of replicas that start at once, one gets it.
    pub fn first_key(&self) -> Result<Option<IssuedKey>> {
        self.store.add(Lock::Registry, |change| {
            let is_needed = admin_secret().is_none() && change.keys()?.is_empty();
            is_needed.then(|| issue(change, new_key("admin", KeyRole::Admin, &[]))).transpose()
        })
    }

    /// Every key, the oldest first.
    pub fn keys(&self) -> Result<Page<Key>> {
        let mut keys = self.store.list(readable)?.decode(|(_, key)| Ok(key));
        keys.items.sort_by(|a, b| (a.created_at, &a.name).cmp(&(b.created_at, &b.name)));
        Ok(keys)
    }

    /// Revokes the key `name`. Every server refuses it within a second.
    pub fn revoke_key(&self, name: &str) -> Result<Key> {
        let revoked = self.store.change(Lock::Registry, |change| {
            let mut live = stored(change)?;
            live.retain(|(_, key)| key.revoked_at.is_none());
            let unknown = || {
                Diagnostic::error(
                    Code::UnknownKeyName,
                    format!("there is no key `{name}` in force"),
                )
                .suggest(name, live.iter().map(|(_, key)| &*key.name))
            };
            let (hash, key) = live.iter().find(|(_, key)| key.name == name).ok_or_else(unknown)?;
            let key = Key { revoked_at: Some(store::now()), ..key.clone() };
            change.put_key(hash, &store::encode(&key)?)?;
            Ok(key)
        });
        revoked.inspect(|_| self.served.forget())
    }

    /// The key that `secret` is, if it is in force.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Arc<Key>>> {
        self.key_with(&hash(secret))
    }

    /// The key in force that has the hash `wanted`.
    pub(crate) fn key_with(&self, wanted: &str) -> Result<Option<Arc<Key>>> {
        let ring = self.served.keys.get(self, "", |registry, _| {
            let own = admin_secret()
                .map(|secret| (hash(&secret), new_key(ADMIN_VARIABLE, KeyRole::Admin, &[])));
            let live = registry
                .store
                .list(stored)?
                .into_iter()
                .chain(own)
                .filter(|(_, key)| key.revoked_at.is_none());
            Ok(Arc::new(live.map(|(hash, key)| (hash, Arc::new(key))).collect()))
        })?;
        Ok(ring.get(wanted).cloned())
    }
}
