//! Runs the steps of a prompt chain, whose responses become inputs of the outer prompt.

use std::sync::Arc;

use cuecard_compiler::{Inherited, Inputs, Step};
use cuecard_core::{Code, Diagnostic};
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::RunResult;
use super::state::{RunFailure, RunState};
use crate::config::Options;
use crate::response::{Reply, StepReply};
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
        let mut inputs = self.inputs.clone();
        let mut results: Vec<Vec<Value>> = Vec::new();
        let mut inherited = self.inherited.cloned().unwrap_or_default();
        for step in &steps {
            let duplicate =
                steps.iter().zip(&results).find(|(earlier, _)| earlier.is_same_call(step));
            let values = match duplicate {
                Some((_, values)) => values.clone(),
                None => self.step_values(step, step.inputs(&inputs), &mut inherited, state).await?,
            };
            inputs = step.add_result(inputs, values.clone())?;
            results.push(values);
        }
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
            .run_step(step, inputs, inherited)
            .await
            .map_err(|error| state.fail_step(step, *error))?;
        let mut values = Vec::with_capacity(replies.len());
        for reply in &replies {
            values.push(reply.output.clone().unwrap_or_else(|| reply.text.as_str().into()));
            inherited.add(&reply.compiled);
        }
        let calls_tools = replies.iter().any(|reply| !reply.message.tool_calls.is_empty());
        state.add_steps(
            replies
                .into_iter()
                .map(|reply| StepReply { input: Arc::clone(&step.input.name), reply }),
        );
        if calls_tools {
            let message =
                format!("the step for `{}` calls a tool, and so has no result", step.input.name);
            let hint = "run that prompt separately, and pass its result as the input";
            return Err(Diagnostic::error(Code::ReplyToolCall, message).hint(hint).into());
        }
        Ok(values)
    }

    /// Returns the options for running `step`.
    pub(super) fn step_options(self, step: &Step) -> Options {
        let prompt = &step.prompt;
        let mut options = Options {
            reserve: None,
            record: None,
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

    /// Runs a step's prompt. The future is boxed because a step may have steps of its own.
    fn run_step<'s>(
        &'s self,
        step: &'s Step,
        inputs: Inputs,
        outer: &Inherited,
    ) -> BoxFuture<'s, RunResult<Vec<Reply>>> {
        let prompt = &*step.prompt;
        let inherited = step.inherited_state(outer, &self.runtime.settings().guard);
        let options = self.step_options(step);
        Box::pin(async move {
            Run { prompt, inputs: &inputs, options: &options, inherited: Some(&inherited), ..*self }
                .run_all()
                .await
        })
    }
}
