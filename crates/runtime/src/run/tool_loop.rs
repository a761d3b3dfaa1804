//! Calls the caller's functions for the model until it answers. Every step is compiled like any other request.

use cuecard_compiler::{Compiled, TOOL_STEPS_INPUT};
use cuecard_core::{ChatMessage, Code, Diagnostic, ToolCall};
use futures_util::future::join_all;
use serde::de::IgnoredAny;

use super::TextCallback;
use super::caller::{ModelCaller, Route};
use super::state::{RunFailure, RunState};
use crate::config::{Approval, ApprovalRequest, Options, Toolbox};
use crate::response::{CallCheck, Reply};
use crate::runtime::Run;

impl Toolbox {
    /// Fails if the limits are not valid for `run`.
    pub(super) fn check(&self, run: Run<'_>) -> Result<(), Diagnostic> {
        if self.max_steps == 0 || self.max_cost.is_some_and(|cost| cost.is_nan() || cost <= 0.0) {
            return Err(Diagnostic::error(
                Code::InvalidValue,
                "`max_steps` and `max_cost` must be greater than 0",
            ));
        }
        if run.prompt.is_split() {
            return Err(Diagnostic::error(
                Code::InvalidPrompt,
                "a prompt with `overflow: split` cannot run a tool loop",
            )
            .hint("make it a step of a chain, and give the tools to the outer prompt"));
        }
        if self.max_cost.is_some() { run.check_prices() } else { Ok(()) }
    }

    /// Fails if no further request may be sent after `steps` responses.
    fn check_limits(&self, steps: usize, state: &RunState) -> Result<(), Diagnostic> {
        if steps >= self.max_steps {
            let message = format!("the model has not answered after {steps} steps");
            return Err(Diagnostic::error(Code::MaxSteps, message).hint("raise `max_steps`"));
        }
        self.check_cost(state)
    }

    pub(super) fn check_cost(&self, state: &RunState) -> Result<(), Diagnostic> {
        let cost: f64 = state.calls.iter().filter_map(|call| call.cost).sum();
        match self.max_cost {
            Some(limit) if cost >= limit => {
                let message = format!("the run has cost ${cost:.4}, and its limit is ${limit}");
                Err(Diagnostic::error(Code::MaxCost, message).hint("raise `max_cost`"))
            }
            _ => Ok(()),
        }
    }

    /// Returns the result of each of `calls`, which were a response to `request`. A call that has a problem is not made.
    async fn results(
        &self,
        calls: &[ToolCall],
        checks: Vec<CallCheck>,
        request: &Compiled,
    ) -> Vec<ChatMessage> {
        let mut running = Vec::new();
        for (call, CallCheck { problem, untrusted }) in calls.iter().zip(checks) {
            let name = &call.function.name;
            let function = self.functions.iter().find(|(tool, _)| tool.name() == name);
            let mut refusal = problem.map(|problem| format!("you called `{name}`{problem}"));
            // The calls are approved one at a time, because a person may be asked.
            if let (None, Some(_), Some(approver)) = (&refusal, function, &self.approver)
                && let Approval::Deny(reason) =
                    approver(ApprovalRequest { call: call.clone(), untrusted }).await
            {
                refusal = Some(format!(
                    "the call was denied{}",
                    reason.map(|reason| format!(": {reason}")).unwrap_or_default()
                ));
            }
            running.push(async move {
                let result = match (refusal, function) {
                    (Some(refusal), _) => Err(refusal),
                    (None, Some((_, function))) => function(call.clone()).await,
                    (None, None) => request.read_omitted(&call.function.arguments),
                };
                ChatMessage::tool_result(
                    &call.id,
                    result.unwrap_or_else(|error| format!("Error: {error}")),
                )
            });
        }
        join_all(running).await
    }
}

/// Returns `message` with `{}` in place of any arguments that are not a JSON object, which providers reject in a history.
fn with_valid_arguments(mut message: ChatMessage) -> ChatMessage {
    for call in &mut message.tool_calls {
        let arguments = &mut call.function.arguments;
        if !arguments.trim_start().starts_with('{')
            || serde_json::from_str::<IgnoredAny>(arguments).is_err()
        {
            "{}".clone_into(arguments);
        }
    }
    message
}

impl Run<'_> {
    /// Runs the loop. It also ends when the model calls a tool that the prompt defines and `toolbox` lacks.
    pub(super) async fn run_tool_loop(
        self,
        toolbox: &Toolbox,
        mut route: Route,
        mut on_text: Option<&mut TextCallback<'_>>,
        state: &mut RunState,
    ) -> Result<Reply, RunFailure> {
        let step_manifests = state.step_manifests();
        let mut later_options = None;
        let mut has_streamed = false;
        let mut steps = 0;
        loop {
            toolbox.check_limits(steps, state)?;
            let inputs = self.inputs.clone().messages(TOOL_STEPS_INPUT, state.messages.clone());
            let run = Run {
                inputs: &inputs,
                options: later_options.as_ref().unwrap_or(self.options),
                ..self
            };
            let mut caller = ModelCaller::new(run, route, step_manifests.clone());
            let earlier_calls = state.calls.len();
            let mut separator = has_streamed.then_some("\n\n");
            let mut on_step_text = on_text.as_deref_mut().map(|on_text| {
                move |text: &str| on_text(&[separator.take().unwrap_or_default(), text].concat())
            });
            let mut reply = caller
                .call(on_step_text.as_mut().map(|on_text| on_text as &mut TextCallback<'_>), state)
                .await?;
            route = caller.route;
            steps += 1;
            has_streamed |= !reply.text.is_empty();

            let checks = std::mem::take(&mut state.call_checks);
            let calls = &reply.message.tool_calls;
            if calls.is_empty()
                || !toolbox.answers_all(calls, checks.iter().map(|check| check.problem.is_some()))
            {
                reply.messages.splice(0..0, std::mem::take(&mut state.messages));
                return Ok(reply);
            }
            // The state takes the response first, so that a run that is cancelled during a tool still reports its usage.
            let message = reply.message.clone();
            let request = &state.continue_after(reply, TOOL_STEPS_INPUT, earlier_calls).compiled;
            let results = toolbox.results(&message.tool_calls, checks, request).await;
            state.messages.push(with_valid_arguments(message));
            state.messages.extend(results);
            if steps == 1 {
                later_options = self.options_without_forced_call()?;
            }
        }
    }

    /// Returns options that let the model answer, if `tool_choice` would make it call a tool at every step.
    fn options_without_forced_call(self) -> Result<Option<Options>, Diagnostic> {
        let api = self.runtime.model(Some(self.prompt), self.options)?.api;
        Ok(self.prompt.forces_tool_call(api, &self.options.parameters).then(|| {
            let mut options = self.options.clone();
            // The parameters for one API, such as `openai`, would override the shared one.
            for of_api in options.parameters.values_mut().filter_map(|value| value.as_object_mut())
            {
                of_api.shift_remove("tool_choice");
            }
            options.parameters.insert("tool_choice".to_owned(), "auto".into());
            options
        }))
    }
}
