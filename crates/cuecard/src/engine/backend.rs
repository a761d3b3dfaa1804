//! [`Engine`] as the local [`Backend`] of the command line, the server and the Python package.

use cuecard_api::{Backend, Caller, Operation, OperationResult};

use super::Engine;

/// Executes each operation in this process.
///
/// ```
/// use cuecard::Engine;
/// use cuecard_api::operations::Count;
/// use cuecard_api::{Backend, Caller};
///
/// let request = Count { text: Some("Hello".into()), file: None, model: Some("openai/gpt-5.4-mini".into()) };
/// let count = Engine::default().perform(request, &Caller::default()).unwrap();
/// assert_eq!(count.value.tokens, 1);
/// ```
impl Backend for Engine {
    fn perform<O: Operation>(&self, request: O, caller: &Caller) -> OperationResult<O> {
        request.execute(&self.evaluator, caller)
    }

    fn location(&self) -> String {
        self.settings().store.to_string()
    }
}
