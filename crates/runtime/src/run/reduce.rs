//! Reduces the results of a split that together overflow the prompt that reads them.
//!
//! That prompt is run on each group of results that fits, and its responses take their place. This repeats until all fit.

use std::sync::Arc;

use cuecard_compiler::{Inherited, Inputs, Step};
use cuecard_core::{Code, Diagnostic};
use serde_json::Value;

use super::caller::{ModelCaller, Route};
use super::parts::send_parts;
use super::state::{RunFailure, RunState};
use crate::runtime::Run;

/// The results of a step with `overflow: split`.
pub(super) struct SplitResults<'s> {
    pub(super) step: &'s Step,
    pub(super) values: Vec<Value>,
}

fn bytes(values: &[Value]) -> usize {
    values.iter().map(|value| value.to_string().len()).sum()
}

impl Run<'_> {
    /// Returns `inputs` with as much of `results` as this run's prompt can read. `select` takes that prompt's own inputs
    /// from those of the chain. The values that the reduction masks are added to `inherited`.
    pub(super) async fn reduce(
        self,
        results: &SplitResults<'_>,
        inputs: Inputs,
        select: impl Fn(&Inputs) -> Inputs,
        inherited: &mut Inherited,
        state: &mut RunState,
    ) -> Result<Inputs, RunFailure> {
        let inputs_with =
            |values: &[Value]| select(&results.step.set_result(inputs.clone(), values));
        let mut values = results.values.clone();
        loop {
            let run = Run { inherited: Some(inherited), ..self };
            let groups = run.groups_that_fit(&values, &inputs_with).await;
            // A single result that does not fit is reported when the prompt itself is compiled.
            if groups.len() < 2 {
                return Ok(results.step.set_result(inputs.clone(), &values));
            }
            let route = Route::new(self.models()?);
            let step_manifests = state.step_manifests();
            let mut parts = Vec::new();
            for group in &groups {
                let mut caller = ModelCaller::new(
                    Run { inputs: group, ..run },
                    route.clone(),
                    Arc::clone(&step_manifests),
                );
                let planned = caller.plan_parts(state).await?;
                parts.extend(planned.into_iter().map(|part| (caller.clone(), part)));
            }
            send_parts(parts, state).await?;
            let replies = state.end_parts();
            let reduced = state.add_step_replies(results.step, replies, inherited)?;
            // Without this, a model whose responses are as long as its input would be paid forever.
            if reduced.len() >= values.len() && bytes(&reduced) > bytes(&values) / 4 * 3 {
                let message = format!(
                    "the results for `{}` do not fit `{}`, whose responses to a part of them are no shorter",
                    results.step.input.name,
                    self.prompt.identity().name
                );
                return Err(Diagnostic::error(Code::BudgetRequired, message)
                    .hint("ask for shorter responses, or raise `window`")
                    .into());
            }
            values = reduced;
        }
    }

    /// Divides `values` into the longest runs that fit, and returns the inputs for each.
    async fn groups_that_fit(
        self,
        mut values: &[Value],
        inputs_with: &impl Fn(&[Value]) -> Inputs,
    ) -> Vec<Inputs> {
        let mut groups = Vec::new();
        while !values.is_empty() {
            let mut fitting = 1;
            let mut too_many = values.len() + 1;
            let mut count = values.len();
            while count > fitting {
                let trial =
                    Run { inputs: &inputs_with(&values[..count]), ..self }.trial_compile().await;
                if trial.is_err_and(|error| error.first().code == Code::BudgetRequired) {
                    too_many = count;
                } else {
                    fitting = count;
                }
                count = (fitting + too_many) / 2;
            }
            groups.push(inputs_with(&values[..fitting]));
            values = &values[fitting..];
        }
        groups
    }
}
