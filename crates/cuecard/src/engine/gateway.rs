//! The methods of [`Engine`] that the server's chat completions gateway uses.

use cuecard_api::{ChatCall, ChatRequest, OperationError};
use cuecard_evaluator::Evaluator;

use super::Engine;
use crate::{Options, Result};

impl Engine {
    /// Translates a chat completion request into a call that is ready to run.
    #[doc(hidden)]
    pub fn chat(&self, request: ChatRequest, options: Options) -> Result<ChatCall, OperationError> {
        cuecard_api::prepare_chat(&self.evaluator, request, options)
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
