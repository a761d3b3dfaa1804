//! Reduces the results of splits that together overflow the prompt that reads them.
//!
//! That prompt is run on each group of results that fits, and its responses take their place. If they would have another
//! format than the results, the prompt that was split is run on its own results instead. This repeats until all fit.

use std::sync::Arc;

use cuecard_compiler::{Inherited, Inputs, Step};
use cuecard_core::{Code, Diagnostic};
use serde_json::Value;

use super::caller::{ModelCaller, Route};
use super::parts::send_parts;
use super::state::{RunFailure, RunState};
use crate::config::Options;
use crate::response::Reply;
use crate::runtime::Run;

/// The results of a step with `overflow: split`.
#[derive(Clone)]
pub(super) struct SplitResults<'s> {
    pub(super) step: &'s Step,
    pub(super) values: Vec<Value>,
}

impl SplitResults<'_> {
    fn bytes(&self) -> usize {
        self.values.iter().map(|value| value.to_string().len()).sum()
    }
}

/// The prompt that reads the results: a later step of a chain, or the chain's own prompt.
pub(super) struct Reader<'a> {
    chain: Run<'a>,
    step: Option<&'a Step>,
    options: Options,
}

impl<'a> Reader<'a> {
    pub(super) fn new(chain: Run<'a>, step: Option<&'a Step>) -> Self {
        // The caller's tools and output type are for the final request, not for a part of its input.
        let own_options = || Options { tools: None, output: None, ..chain.options.clone() };
        Self {
            chain,
            step,
            options: step.map_or_else(own_options, |step| chain.step_options(step)),
        }
    }

    /// Returns the reader's own inputs, given those of the chain.
    fn select(&self, inputs: &Inputs) -> Inputs {
        self.step.map_or_else(|| inputs.clone(), |step| step.inputs(inputs))
    }

    fn run<'r>(&'r self, inputs: &'r Inputs, inherited: Option<&'r Inherited>) -> Run<'r> {
        let prompt = self.step.map_or(self.chain.prompt, |step| &step.prompt);
        Run { prompt, inputs, options: &self.options, inherited, ..self.chain }
    }

    /// Returns whether the reader's request overflows with these `inputs` of the chain.
    async fn overflows(&self, inputs: &Inputs) -> bool {
        let inputs = self.run(&self.select(inputs), None).with_pending_results();
        let mut run = self.run(&inputs, self.chain.inherited);
        if self.step.is_none() {
            run.options = self.chain.options;
        }
        let extended = run.extended_by_options();
        let run = extended.as_ref().map_or(run, |(prompt, inputs)| Run { prompt, inputs, ..run });
        run.trial_compile().await.is_err_and(|error| error.first().code == Code::BudgetRequired)
    }

    /// Returns the reader's inputs, in which the largest of `splits` are reduced until they all fit. `inputs` are the
    /// chain's. The values that the reduction masks are added to `inherited`.
    pub(super) async fn fitting_inputs(
        &self,
        mut inputs: Inputs,
        splits: &[SplitResults<'_>],
        inherited: &mut Inherited,
        state: &mut RunState,
    ) -> Result<Inputs, RunFailure> {
        let is_read =
            |split: &&SplitResults<'_>| self.step.is_none_or(|step| step.reads(split.step));
        let mut splits = Vec::from_iter(splits.iter().filter(is_read).cloned());
        while !splits.is_empty() && self.overflows(&inputs).await {
            // A group leaves out the other splits, which are reduced in their own turn.
            let without_splits = splits
                .iter()
                .fold(inputs.clone(), |inputs, split| split.step.set_result(inputs, &[]));
            // Single results that do not fit are reported when the reader itself is compiled.
            let reducible = splits.iter_mut().filter(|split| split.values.len() > 1);
            let Some(largest) = reducible.max_by_key(|split| split.bytes()) else { break };
            let values = self.reduce_once(largest, &without_splits, inherited, state).await?;
            let reduced = SplitResults { step: largest.step, values };
            // Without this, a model whose responses are as long as its input would be paid forever.
            if reduced.values.len() >= largest.values.len()
                && reduced.bytes() > largest.bytes() / 4 * 3
            {
                let message = format!(
                    "the results for `{}` do not fit, and reducing them makes them no shorter",
                    largest.step.input.name
                );
                return Err(Diagnostic::error(Code::BudgetRequired, message)
                    .hint("ask for shorter responses, or raise `window`")
                    .into());
            }
            inputs = largest.step.set_result(inputs, &reduced.values);
            *largest = reduced;
        }
        Ok(self.select(&inputs))
    }

    /// Runs one round of the reduction of `split`, and returns its new results.
    async fn reduce_once(
        &self,
        split: &SplitResults<'_>,
        inputs: &Inputs,
        inherited: &mut Inherited,
        state: &mut RunState,
    ) -> Result<Vec<Value>, RunFailure> {
        let guard = &self.chain.runtime.settings().guard;
        let own_inputs = self.select(inputs);
        let reader = self.run(&own_inputs, None);
        let is_reducer = split.step.accepts_responses_of(reader.prompt)
            && reader.prompt.pending_steps(&own_inputs, &self.options.grants)?.is_empty();
        let replies = if is_reducer {
            let of_reader = self
                .step
                .map_or_else(|| inherited.clone(), |step| step.inherited_state(inherited, guard));
            self.run_on_groups(split, inputs, &of_reader, state).await?
        } else {
            let (prompt, inputs) = split.step.on_own_results(inputs, &split.values);
            let outcome = self.chain.run_step(split.step, &prompt, inputs, inherited).await;
            outcome.map_err(|error| state.fail_step(split.step, *error))?
        };
        let message = format!(
            "the {} results for `{}` did not fit `{}`, so `{}` reduced them to {}",
            split.values.len(),
            split.step.input.name,
            reader.prompt.identity().name,
            if is_reducer { reader.prompt } else { &split.step.prompt }.identity().name,
            replies.len()
        );
        state.warn(Diagnostic::warning(Code::ResultsReduced, message), self.chain.options);
        let values = state.add_step_replies(split.step, replies, inherited)?;
        Ok(if is_reducer { values } else { split.step.pick_fields(values)? })
    }

    async fn run_on_groups(
        &self,
        split: &SplitResults<'_>,
        inputs: &Inputs,
        inherited: &Inherited,
        state: &mut RunState,
    ) -> Result<Vec<Reply>, RunFailure> {
        let groups = self.groups_that_fit(split, inputs).await;
        let step_manifests = state.step_manifests();
        let mut parts = Vec::new();
        for group in &groups {
            let run = self.run(group, Some(inherited));
            let mut caller =
                ModelCaller::new(run, Route::new(run.models()?), Arc::clone(&step_manifests));
            let planned = caller.plan_parts(state).await?;
            parts.extend(planned.into_iter().map(|part| (caller.clone(), part)));
        }
        send_parts(parts, state).await?;
        Ok(state.end_parts())
    }

    /// Divides the results into the longest runs that fit, and returns the reader's inputs for each.
    async fn groups_that_fit(&self, split: &SplitResults<'_>, inputs: &Inputs) -> Vec<Inputs> {
        let with = |values: &[Value]| split.step.set_result(inputs.clone(), values);
        let mut values = &split.values[..];
        let mut groups = Vec::new();
        while !values.is_empty() {
            let mut fitting = 1;
            let mut too_many = values.len() + 1;
            while too_many - fitting > 1 {
                let count = (fitting + too_many) / 2;
                if self.overflows(&with(&values[..count])).await {
                    too_many = count;
                } else {
                    fitting = count;
                }
            }
            groups.push(self.select(&with(&values[..fitting])));
            values = &values[fitting..];
        }
        groups
    }
}
