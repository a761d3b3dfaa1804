//! Sessions of the console. They are in the store, so that every replica knows them and signing out ends one
//! everywhere. One ends with its key too.

use std::sync::Arc;
use std::time::Duration;

use cuecard_runtime::Result;
use cuecard_store::Lock;

use crate::handle::Registry;
use crate::keys::{Key, hash, random};
use crate::store;

/// How long a session lasts: a working day.
pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);

impl Registry {
    /// The token of a new session, which stands for the key `secret` while that is in force.
    pub fn sign_in(&self, secret: &str) -> Result<String> {
        let (token, now) = (random()?, store::now());
        self.store.change(Lock::Nothing, |change| {
            change.forget_sessions("", now.as_millisecond())?;
            Ok(change.add_session(
                &hash(&token),
                &hash(secret),
                (now + SESSION_LIFE).as_millisecond(),
            )?)
        })?;
        Ok(token)
    }

    /// The key that `token` stands for, unless its session has ended.
    pub fn signed_in(&self, token: &str) -> Result<Option<Arc<Key>>> {
        let key = self
            .store
            .list(|view| Ok(view.session(&hash(token), store::now().as_millisecond())?))?;
        key.map_or(Ok(None), |key| self.key_with(&key))
    }

    /// Ends the session of `token`.
    pub fn sign_out(&self, token: &str) -> Result<()> {
        self.store.change(Lock::Nothing, |change| {
            Ok(change.forget_sessions(&hash(token), store::now().as_millisecond())?)
        })
    }
}
