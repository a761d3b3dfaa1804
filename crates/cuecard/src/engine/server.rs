//! The methods of [`Engine`] that only the server uses.

use std::sync::Arc;

use cuecard_evaluator::Evaluator;

use super::Engine;
use crate::keys::Key;

impl Engine {
    /// Like [`Self::authenticate`], but returns the outer `None` instead of waiting for the database.
    #[doc(hidden)]
    pub fn authenticate_cached(&self, secret: &str) -> Option<Option<Arc<Key>>> {
        self.evaluator.registry().authenticate_cached(secret)
    }
}

#[doc(hidden)]
impl AsRef<Evaluator> for Engine {
    fn as_ref(&self) -> &Evaluator {
        &self.evaluator
    }
}
