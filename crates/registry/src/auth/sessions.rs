//! Web console sessions. They are kept in the store, so every replica knows them and signing out takes effect
//! everywhere. Revoking a key also ends its sessions.

use std::sync::Arc;
use std::time::Duration;

use cuecard_runtime::Result;
use cuecard_store::Lock;

use super::keys::hash;
use crate::model::Key;
use crate::state::Registry;
use crate::store::{self, random_token};

/// How long a session lasts: a working day.
pub const SESSION_TTL: Duration = Duration::from_secs(12 * 3600);

impl Registry {
    /// Starts a session for the key `secret` and returns its token. The token works only while the key is valid.
    pub fn sign_in(&self, secret: &str) -> Result<String> {
        let token = random_token()?;
        let now = store::now();
        let expires_at = (now + SESSION_TTL).as_millisecond();
        self.store.write(Lock::Nothing, |tx| {
            // No session has an empty hash, so this deletes only the expired ones.
            tx.delete_session_and_expired("", now.as_millisecond())?;
            Ok(tx.add_session(&hash(&token), &hash(secret), expires_at)?)
        })?;
        Ok(token)
    }

    /// Returns the key of the session `token`, or `None` if the session has ended.
    pub fn signed_in(&self, token: &str) -> Result<Option<Arc<Key>>> {
        let now = store::now().as_millisecond();
        match self.store.read_or_default(|tx| Ok(tx.session(&hash(token), now)?))? {
            Some(key_hash) => self.key_by_hash(&key_hash),
            None => Ok(None),
        }
    }

    /// Ends the session of `token`.
    pub fn sign_out(&self, token: &str) -> Result<()> {
        self.store.write(Lock::Nothing, |tx| {
            Ok(tx.delete_session_and_expired(&hash(token), store::now().as_millisecond())?)
        })
    }
}
