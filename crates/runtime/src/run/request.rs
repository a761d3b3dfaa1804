//! Compiles one request of a run.

use std::ops::Range;
use std::sync::Arc;

use cuecard_compiler::{Compiled, Context, Repair, Selections, compile, compile_part};
use cuecard_core::{Error, ModelInfo};

use super::overflow::ReducedBudget;
use super::reserve;
use crate::runtime::{LocalEnvironment, Run};

/// One compiled request.
pub(super) struct CompiledRequest {
    pub(super) compiled: Arc<Compiled>,
    /// The position of the first chunk of a split that did not fit, if there is one.
    pub(super) next_chunk: Option<usize>,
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
    /// The chunks of a split that remain to be sent, or `None` if the run may not be split.
    pub(super) chunks: Option<Range<usize>>,
    /// The response that the request asks the model to repair.
    pub(super) malformed: Option<MalformedResponse>,
    /// The budget to use instead of the prompt's, after a context overflow.
    pub(super) reduced_budget: Option<ReducedBudget>,
    /// The files as earlier requests to this model read, filtered and ranked them.
    pub(super) selections: Arc<Selections>,
}

/// A range of a split's chunks, and the request that holds them.
pub(super) struct Part {
    pub(super) chunks: Range<usize>,
    pub(super) request: CompiledRequest,
}

impl RequestSpec {
    /// Describes the first request of `run` to `model`.
    pub(super) fn first(run: Run<'_>, model: ModelInfo) -> Self {
        let chunks = run.prompt.is_split().then_some(0..usize::MAX);
        Self { model, chunks, malformed: None, reduced_budget: None, selections: Arc::default() }
    }

    /// Compiles this request and, in a split, all that follow it.
    pub(super) fn compile_parts(mut self, run: Run<'_>) -> Result<Vec<Part>, Error> {
        let mut parts = Vec::new();
        loop {
            let mut request = self.compile(run)?;
            let next_chunk = request.next_chunk.take();
            let start = self.chunks.map_or(0, |chunks| chunks.start);
            parts.push(Part { chunks: start..next_chunk.unwrap_or(usize::MAX), request });
            let Some(next_chunk) = next_chunk else { return Ok(parts) };
            self.chunks = Some(next_chunk..usize::MAX);
        }
    }

    pub(super) fn compile(&self, run: Run<'_>) -> Result<CompiledRequest, Error> {
        let Run { runtime, prompt, inputs, options, inherited, .. } = run;
        let snapshot = run.snapshot.cloned().unwrap_or_default();
        let environment = LocalEnvironment {
            snapshot,
            ..runtime.environment(options, run.pins.map(Arc::as_ref))
        };
        let (compiled, next_chunk) = runtime.with_model(&self.model, &environment, |base| {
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
            if let Some(chunks) = &self.chunks {
                compile_part(prompt, inputs, &context, chunks)
            } else if run.has_soft_reserve && self.reduced_budget.is_none() {
                Ok((reserve::compile_with_soft_reserve(prompt, inputs, &context)?, None))
            } else {
                Ok((compile(prompt, inputs, &context)?, None))
            }
        })?;
        Ok(CompiledRequest { compiled: Arc::new(compiled), next_chunk })
    }
}

impl Run<'_> {
    /// Compiles the run's first request without sending it.
    pub(super) async fn trial_compile(self) -> Result<Arc<Compiled>, Error> {
        let model = self.runtime.model(Some(self.prompt), self.options)?;
        let spec = RequestSpec::first(self, model.clone());
        Ok(self
            .offload(|| self.compiles_quickly(&model), move |run| spec.compile(run))
            .await?
            .compiled)
    }
}
