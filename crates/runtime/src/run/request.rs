//! Compiles one request of a run.

use std::sync::Arc;

use cuecard_compiler::{Compiled, Context, Repair, Selections, compile, compile_part};
use cuecard_core::{Error, ModelInfo};

use super::overflow::ReducedBudget;
use super::reserve;
use crate::runtime::{LocalEnvironment, Run};

/// One compiled request.
pub(super) struct CompiledRequest {
    pub(super) compiled: Arc<Compiled>,
    /// The offset of the next request of a split, unless this is the last.
    pub(super) next_offset: Option<usize>,
}

/// A response that violates the output format, and is to be repaired.
#[derive(Clone)]
pub(super) struct MalformedResponse {
    pub(super) text: String,
    /// The description of how it violates the format.
    pub(super) violation: String,
}

/// Everything that decides which request is compiled, apart from the run itself.
pub(super) struct RequestSpec {
    pub(super) model: ModelInfo,
    /// The number of chunks that earlier requests have sent, or `None` if the run may not be split.
    pub(super) offset: Option<usize>,
    /// The response that the request asks the model to repair.
    pub(super) malformed: Option<MalformedResponse>,
    /// The budget to use instead of the prompt's, after a context overflow.
    pub(super) reduced_budget: Option<ReducedBudget>,
    /// The files as earlier requests to this model read, filtered and ranked them.
    pub(super) selections: Arc<Selections>,
}

impl RequestSpec {
    pub(super) fn compile(&self, run: Run<'_>) -> Result<CompiledRequest, Error> {
        let Run { runtime, prompt, inputs, options, inherited, .. } = run;
        let snapshot = run.snapshot.cloned().unwrap_or_default();
        let environment = LocalEnvironment {
            snapshot,
            ..runtime.environment(options, run.pins.map(Arc::as_ref))
        };
        let (compiled, next_offset) = runtime.with_model(&self.model, &environment, |base| {
            let malformed = self.malformed.as_ref();
            let context = Context {
                window: self.reduced_budget.map(|budget| budget.window).or(base.window),
                reserve: self.reduced_budget.map(|budget| budget.reserve).or(base.reserve),
                repair: malformed.map(|response| Repair {
                    reply: &response.text,
                    violation: &response.violation,
                }),
                inherited,
                selections: Some(&self.selections),
                ..*base
            };
            if let Some(offset) = self.offset {
                compile_part(prompt, inputs, &context, offset)
            } else if run.has_soft_reserve && self.reduced_budget.is_none() {
                Ok((reserve::compile_with_soft_reserve(prompt, inputs, &context)?, None))
            } else {
                Ok((compile(prompt, inputs, &context)?, None))
            }
        })?;
        Ok(CompiledRequest { compiled: Arc::new(compiled), next_offset })
    }
}
