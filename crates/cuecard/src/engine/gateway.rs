//! The methods of [`Engine`] that only the server uses.

use std::sync::Arc;

use cuecard_api::{ChatCall, ChatRequest, OperationError};
use cuecard_evaluator::Evaluator;

use super::Engine;
use crate::keys::Key;
use crate::{Options, Result};

impl Engine {
    /// Translates a chat completion request into a call that is ready to run.
    #[doc(hidden)]
    pub fn chat(&self, request: ChatRequest, options: Options) -> Result<ChatCall, OperationError> {
        cuecard_api::prepare_chat(&self.evaluator, request, options)
    }

    /// Like [`Self::authenticate`], but returns the outer `None` instead of waiting for the database.
    #[doc(hidden)]
    pub fn authenticate_cached(&self, secret: &str) -> Option<Option<Arc<Key>>> {
        self.evaluator.registry().authenticate_cached(secret)
    }

    /// Fails unless a chat completion request can name `model`.
    #[doc(hidden)]
    pub fn check_chat_model(&self, model: &str) -> Result<()> {
        cuecard_api::check_chat_model(&self.evaluator, model)
    }
}

#[doc(hidden)]
impl AsRef<Evaluator> for Engine {
    fn as_ref(&self) -> &Evaluator {
        &self.evaluator
    }
}
