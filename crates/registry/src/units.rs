//! Hashes the user IDs that clients send to providers, which are often email addresses.

use std::collections::HashSet;

use cuecard_guard::MaskKey;
use cuecard_runtime::Result;
use cuecard_store::{CallQuery, Lock, Transaction};

use crate::state::Registry;
use crate::store;

/// The length of a hash in hexadecimal digits.
const HASH_DIGITS: usize = 32;

fn hashed(key: &MaskKey, user: &str) -> String {
    format!("hash:{}", key.hash(user)[..HASH_DIGITS].to_ascii_lowercase())
}

/// Replaces each of `units` by its hash if only that is assigned in the experiment `id`.
pub(crate) fn assigned_forms(
    tx: &mut Transaction,
    id: &str,
    units: &[&str],
) -> Result<Vec<String>> {
    let mut forms = Vec::from_iter(units.iter().map(|&unit| unit.to_owned()));
    for key in tx.unit_keys()?.into_iter().map(MaskKey::new) {
        let hashes = Vec::from_iter(units.iter().map(|unit| hashed(&key, unit)));
        let candidates =
            Vec::from_iter(hashes.iter().map(String::as_str).chain(units.iter().copied()));
        let assigned: HashSet<_> =
            tx.units(id, &candidates)?.into_iter().map(|row| row.unit).collect();
        for (form, hash) in forms.iter_mut().zip(hashes) {
            if !assigned.contains(form) && assigned.contains(&hash) {
                *form = hash;
            }
        }
    }
    Ok(forms)
}

impl Registry {
    /// Returns the unit under which calls are stored whose request names `user` to the provider.
    pub fn hashed_unit(&self, user: &str) -> Result<String> {
        if let Some(key) = self.caches.unit_key.get() {
            return Ok(hashed(key, user));
        }
        let stored = self.store.read_or_default(|tx| Ok(tx.unit_keys()?))?.into_iter().next();
        let secret = match stored {
            Some(secret) => secret,
            None => self.store.write_or_create(Lock::Registry, |tx| {
                if tx.unit_keys()?.is_empty() {
                    tx.add_unit_key(&store::random_token()?, store::now().as_millisecond())?;
                }
                Ok(tx.unit_keys()?.swap_remove(0))
            })?,
        };
        Ok(hashed(self.caches.unit_key.get_or_init(|| MaskKey::new(secret)), user))
    }

    /// Returns each form in which `unit` may be stored: as it is, and hashed under each of the store's keys.
    pub(crate) fn stored_forms(&self, unit: &str) -> Result<Vec<String>> {
        let keys = self.store.read_or_default(|tx| Ok(tx.unit_keys()?))?;
        let hashes = keys.into_iter().map(|secret| hashed(&MaskKey::new(secret), unit));
        Ok([unit.to_owned()].into_iter().chain(hashes).collect())
    }

    /// Returns the form of `unit` that has calls, or else `unit` itself.
    pub(crate) fn resolve_unit(&self, unit: &str) -> Result<String> {
        for form in self.stored_forms(unit)? {
            let query = CallQuery { unit: Some(&form), ..CallQuery::default() };
            if !self.store.read_or_default(|tx| Ok(tx.calls(query, 1)?))?.is_empty() {
                return Ok(form);
            }
        }
        Ok(unit.to_owned())
    }
}
