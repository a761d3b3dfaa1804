//! Runs the steps of a prompt chain, whose responses become inputs of the outer prompt.

use super::reduce::{Reader, SplitResults};
use cuecard_compiler::{Inherited, Inputs, Prompt, Step};
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::RunResult;
use super::state::{RunFailure, RunState};
use crate::config::Options;
use crate::response::Reply;
use crate::runtime::Run;

impl Run<'_> {
    /// Runs the prompt's pending steps. Returns the inputs with their results added, and the values that they
    /// masked, or `None` if there is no step to run.
    pub(super) async fn run_steps(
        self,
        state: &mut RunState,
    ) -> Result<Option<(Inputs, Inherited)>, RunFailure> {
        let steps = self.prompt.pending_steps(self.inputs, &self.options.grants)?;
        if steps.is_empty() {
            return Ok(None);
        }
        // Only a chain's outermost run does this, for all its prompts.
        if self.inherited.is_none() {
            self.offload(|| false, |run| run.check_chain()).await?;
        }
        let mut inputs = self.inputs.clone();
        let mut results: Vec<Vec<Value>> = Vec::new();
        let mut splits: Vec<SplitResults<'_>> = Vec::new();
        let mut inherited = self.inherited.cloned().unwrap_or_default();
        for step in &steps {
            let duplicate =
                steps.iter().zip(&results).find(|(earlier, _)| earlier.is_same_call(step));
            let values = match duplicate {
                Some((_, values)) => values.clone(),
                None => {
                    let reader = Reader::new(self, Some(step));
                    let step_inputs = reader
                        .fitting_inputs(inputs.clone(), &splits, &mut inherited, state)
                        .await?;
                    self.step_values(step, step_inputs, &mut inherited, state).await?
                }
            };
            let picked = step.pick_fields(values.clone())?;
            inputs = step.set_result(inputs, &picked);
            results.push(values);
            if picked.len() > 1 {
                splits.push(SplitResults { step, values: picked });
            }
        }
        let inputs =
            Reader::new(self, None).fitting_inputs(inputs, &splits, &mut inherited, state).await?;
        Ok(Some((inputs, inherited)))
    }

    /// Runs one step with its own `inputs`, and returns the JSON output or the text of each of its responses.
    pub(super) async fn step_values(
        self,
        step: &Step,
        inputs: Inputs,
        inherited: &mut Inherited,
        state: &mut RunState,
    ) -> Result<Vec<Value>, RunFailure> {
        let replies = self
            .run_step(step, &step.prompt, inputs, inherited)
            .await
            .map_err(|error| state.fail_step(step, *error))?;
        state.add_step_replies(step, replies, inherited)
    }

    /// Returns the options for running `step`.
    pub(super) fn step_options(self, step: &Step) -> Options {
        let prompt = &step.prompt;
        let mut options = Options {
            reserve: None,
            record: None,
            tools: None,
            output: None,
            parameters: serde_json::Map::new(),
            ..self.options.clone()
        };
        // A step that names no model uses the outer prompt's.
        if options.model.is_none()
            && prompt.model().is_none()
            && let Some((outer_model, _)) = self.prompt.model()
        {
            let fallback_lists =
                [&self.options.fallback[..], prompt.fallback().0, self.prompt.fallback().0];
            options.fallback = fallback_lists
                .into_iter()
                .find(|models| !models.is_empty())
                .unwrap_or_default()
                .to_vec();
            options.model = Some(outer_model.to_owned());
        }
        options
    }

    /// Runs `prompt` as `step`. The future is boxed because a step may have steps of its own.
    pub(super) fn run_step<'s>(
        &'s self,
        step: &'s Step,
        prompt: &'s Prompt,
        inputs: Inputs,
        outer: &Inherited,
    ) -> BoxFuture<'s, RunResult<Vec<Reply>>> {
        let inherited = step.inherited_state(outer, &self.runtime.settings().guard);
        let options = self.step_options(step);
        Box::pin(async move {
            Run { prompt, inputs: &inputs, options: &options, inherited: Some(&inherited), ..*self }
                .run_all()
                .await
        })
    }
}
