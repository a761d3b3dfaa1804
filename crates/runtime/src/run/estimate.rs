//! Compiles a run's requests without sending them, to find its errors and its size before anything is paid for.

use std::ops::AddAssign;
use std::sync::Arc;

use cuecard_compiler::Inputs;
use cuecard_core::{Code, Diagnostic, Error, Usage};
use serde::Serialize;

use super::request::RequestSpec;
use super::state::RunFailure;
use crate::json::check_schema;
use crate::runtime::Run;

/// The size and cost of requests that have not been sent. It leaves out repairs, summaries, and the tokens that a step's
/// result adds to later requests.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The number of requests.
    pub requests: usize,
    /// Their tokens.
    pub prompt_tokens: usize,
    /// The tokens that are reserved for their responses.
    pub max_completion_tokens: usize,
    /// The cost in US dollars of the requests alone, if every model has a price.
    pub min_cost: Option<f64>,
    /// The cost if every response also fills its reserve.
    pub max_cost: Option<f64>,
}

impl Default for Estimate {
    fn default() -> Self {
        Self {
            requests: 0,
            prompt_tokens: 0,
            max_completion_tokens: 0,
            min_cost: Some(0.0),
            max_cost: Some(0.0),
        }
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.prompt_tokens += other.prompt_tokens;
        self.max_completion_tokens += other.max_completion_tokens;
        self.min_cost = self.min_cost.zip(other.min_cost).map(|(a, b)| a + b);
        self.max_cost = self.max_cost.zip(other.max_cost).map(|(a, b)| a + b);
    }
}

impl Run<'_> {
    /// Estimates the requests of this run and of its chain. This reads files, and so may block.
    pub fn estimate(self) -> Result<Estimate, Error> {
        Run { snapshot: Some(&Arc::default()), ..self }
            .estimate_chain()
            .map_err(|failure| failure.error)
    }

    /// Fails if any prompt of the chain is certain to fail, whatever the models respond.
    pub(super) fn check_chain(self) -> Result<(), RunFailure> {
        self.check_providers()?;
        // The run's own snapshot would hold the memory of these requests until it ends.
        Run { snapshot: Some(&Arc::default()), ..self }.estimate_chain().map(drop)
    }

    /// Fails if a prompt that has to run has no model whose provider is set up.
    fn check_providers(self) -> Result<(), RunFailure> {
        for step in self.prompt.pending_steps(self.inputs, &self.options.grants)? {
            let inputs = step.inputs(&self.with_pending_results());
            let run = Run {
                prompt: &step.prompt,
                inputs: &inputs,
                options: &self.step_options(step),
                ..self
            };
            run.check_providers().map_err(|failure| failure.of_step(step))?;
        }
        Ok(self.check_provider()?)
    }

    /// Fails unless the provider of the prompt's model, or of one of its fallbacks, has an address and a key.
    pub fn check_provider(self) -> Result<(), Diagnostic> {
        self.on_first_model(|id| {
            let model = self.model_with_api(id)?;
            self.runtime
                .settings()
                .providers
                .endpoint(model.provider(), model.api, self.options)
                .map(drop)
        })
    }

    /// Fails if any model that the run may call has no price, and so could exceed a limit on cost unnoticed.
    pub fn check_prices(self) -> Result<(), Diagnostic> {
        for step in self.prompt.all_steps() {
            Run { prompt: &step.prompt, options: &self.step_options(step), ..self }
                .check_prices()?;
        }
        for id in self.models()? {
            if self.runtime.model_info(&id)?.price.is_none() {
                let message = format!("the cost cannot be limited, because {id} has no price");
                return Err(Diagnostic::error(Code::NoPrice, message)
                    .hint("give it a `price` under `models` in cuecard.yaml"));
            }
        }
        Ok(())
    }

    /// Returns the run's inputs, in which the result of each step that they lack is marked as pending.
    pub(super) fn with_pending_results(self) -> Inputs {
        let steps = self.prompt.steps().iter();
        steps.fold(Inputs::new(), |inputs, step| step.set_pending(inputs)).merge(self.inputs)
    }

    fn estimate_chain(self) -> Result<Estimate, RunFailure> {
        let steps = self.prompt.pending_steps(self.inputs, &self.options.grants)?;
        let mut inputs = self.inputs.clone();
        let mut total = Estimate::default();
        for (position, step) in steps.iter().enumerate() {
            if !steps[..position].iter().any(|earlier| earlier.is_same_call(step)) {
                let inherited = step.inherited_state(
                    &self.inherited.cloned().unwrap_or_default(),
                    &self.runtime.settings().guard,
                );
                let run = Run {
                    prompt: &step.prompt,
                    inputs: &step.inputs(&inputs),
                    options: &self.step_options(step),
                    inherited: Some(&inherited),
                    ..self
                };
                total += run.estimate_chain().map_err(|failure| failure.of_step(step))?;
            }
            inputs = step.set_pending(inputs);
        }
        check_schema(self.prompt, &self.runtime.cache)?;
        let run = Run { inputs: &inputs, ..self };
        match run.on_first_model(|id| run.estimate_own_requests(id)) {
            Ok(own) => total += own,
            // A request may consist of nothing but the results of steps.
            Err(error) if inputs.has_pending() && error.first().code == Code::EmptyRequest => {
                total.requests += 1;
            }
            Err(error) => return Err(error.into()),
        }
        Ok(total)
    }

    fn estimate_own_requests(self, model_id: &str) -> Result<Estimate, Error> {
        let model = self.model_with_api(model_id)?;
        let cost = |prompt_tokens, completion_tokens| {
            let usage = Usage { prompt_tokens, completion_tokens, ..Usage::default() };
            model.price.as_ref().map(|price| usage.cost(price))
        };
        let mut total = Estimate::default();
        for part in RequestSpec::first(self, model.clone()).compile_parts(self)? {
            let tokens = &part.request.compiled.manifest.tokens;
            total += Estimate {
                requests: 1,
                prompt_tokens: tokens.used,
                max_completion_tokens: tokens.reserve,
                min_cost: cost(tokens.used, 0),
                max_cost: cost(tokens.used, tokens.reserve),
            };
        }
        Ok(total)
    }

    /// Returns the result of `work` for the first model that it succeeds on, or else the last error.
    fn on_first_model<T, E: From<Diagnostic>>(
        self,
        work: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T, E> {
        let models = self.models()?;
        models[1..].iter().fold(work(&models[0]), |outcome, id| outcome.or_else(|_| work(id)))
    }
}
