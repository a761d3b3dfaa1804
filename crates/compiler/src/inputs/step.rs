//! Handles inputs that come from another prompt's response: which steps a call needs, the inputs of
//! each, and how its response is converted. This module does not call the model.

use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_guard::Guard;
use serde_json::{Value, json};

use super::bind::{missing_input_error, ungranted_inputs};
use crate::env::Inherited;
use crate::ir::{InputValue, Inputs, Retrieved};
use crate::load::{InputDeclaration, InputType, Prompt, Step, StepInput};

impl Prompt {
    /// Returns the prompt's steps in dependency order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Returns the steps that must run before compiling with `inputs`: those whose result is needed
    /// and not supplied. Missing inputs are reported here, before any model call is paid for.
    pub fn pending_steps(&self, inputs: &Inputs, grants: &[String]) -> Result<Vec<&Step>, Error> {
        if self.steps.is_empty() {
            return Ok(Vec::new());
        }
        super::bind::check_spelling(self, inputs)?;
        let ungranted = ungranted_inputs(self, grants);
        let is_read =
            |index: &usize| !ungranted.contains(index) && !self.inputs[*index].is_only_for_steps;
        let mut needed: BTreeSet<usize> = (0..self.inputs.len()).filter(is_read).collect();
        let is_given = |input: &InputDeclaration| inputs.0.contains_key(&*input.name);
        let mut pending = Vec::new();
        for step in self.steps.iter().rev() {
            if needed.remove(&step.index) && !is_given(&step.input) {
                needed.extend(step.step_inputs.iter().map(|step_input| step_input.index));
                pending.insert(0, step);
            }
        }
        let names: Vec<&str> = inputs.0.keys().map(String::as_str).collect();
        let lacking = needed.iter().map(|&index| &self.inputs[index]);
        let lacking = lacking.filter(|input| !input.optional && !is_given(input));
        Error::check(lacking.map(|input| missing_input_error(self, input, &names)).collect())
            .map(|_| pending)
    }
}

/// Returns the text of a step's result.
fn result_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Step {
    /// Selects the step's inputs from the outer prompt's `inputs`.
    pub fn inputs(&self, inputs: &Inputs) -> Inputs {
        let given = |step_input: &StepInput| {
            let given =
                inputs.0.get(&*step_input.from.name).or(step_input.from.default.as_ref())?;
            Some((step_input.name.to_string(), given.clone()))
        };
        Inputs(self.step_inputs.iter().filter_map(given).collect())
    }

    /// Returns the guard state that the step inherits. `outer` is the state that the outer prompt
    /// inherited.
    pub fn inherited_state(&self, outer: &Inherited, settings: &Guard) -> Inherited {
        let mut minimum_guard = outer.minimum_guard.clone();
        if !self.policies.is_empty() {
            let local = settings.with_explicit_actions(&self.policies);
            minimum_guard = Some(match &minimum_guard {
                Some(inherited) => local.merge_strictest(inherited),
                None => local,
            });
        }
        Inherited {
            minimum_guard,
            masks: outer.masks.clone(),
            sources: outer.sources.clone(),
            ..Inherited::default()
        }
    }

    /// Returns whether `other` would send the same request, so that one response can serve both.
    pub fn is_same_call(&self, other: &Self) -> bool {
        let step_inputs = |step: &Self| {
            step.step_inputs.iter().map(|step_input| step_input.index).collect::<Vec<_>>()
        };
        self.prompt.identity == other.prompt.identity && step_inputs(self) == step_inputs(other)
    }

    /// Returns the part of each of `results` that the step's input takes. Each is the JSON or text of a response.
    pub fn pick_fields(&self, results: Vec<Value>) -> Result<Vec<Value>, Diagnostic> {
        let name = &*self.input.name;
        let prompt = &*self.prompt.identity.name;
        let may_be_null = self.input.optional || self.input.kind == InputType::Json;
        let pick = |mut result: Value| {
            let Some(field) = &self.field else { return Ok(result) };
            match result.get_mut(field).map(Value::take) {
                Some(value) if may_be_null || !value.is_null() => Ok(value),
                _ => {
                    let message =
                        format!("the response to `{prompt}` has no `{field}` for `{name}`");
                    let hint = "make the field required and not null in its `output_format`, or the input `optional`";
                    Err(Diagnostic::error(Code::ReplyFormat, message).hint(hint))
                }
            }
        };
        results.into_iter().map(pick).collect()
    }

    /// Sets the step's input in `inputs` to `values`, which come from [`Self::pick_fields`].
    pub fn set_result(&self, inputs: Inputs, values: &[Value]) -> Inputs {
        let name = &*self.input.name;
        let texts = values.iter().map(result_text);
        let given = match self.input.kind {
            InputType::Json if self.prompt.is_split() => InputValue::Json(values.into()),
            InputType::Json => InputValue::Json(values.last().cloned().unwrap_or_default()),
            _ if values == [Value::Null] => InputValue::Json(Value::Null),
            InputType::Chunks => {
                let chunk = |(text, part)| json!({"text": text, "source": name, "locator": format!("part:{part}")});
                InputValue::Json(texts.zip(1..).map(chunk).collect())
            }
            _ => InputValue::Unparsed(texts.collect::<Vec<_>>().join("\n\n").trim().to_owned()),
        };
        inputs.set_value(name, given)
    }

    /// Returns the step's prompt and its own inputs, with `values` in place of the files that it splits. `inputs` are the chain's.
    pub fn on_own_results(&self, inputs: &Inputs, values: &[Value]) -> (Prompt, Inputs) {
        let (prompt, input) = Prompt::clone(&self.prompt).splitting_new_input();
        let chunk = |value| Retrieved::new(&*self.input.name, result_text(value));
        (prompt, self.inputs(inputs).chunks(input, values.iter().map(chunk)))
    }

    /// Marks the step's result in `inputs` as not known yet. A compile then has only the content that is certain to be sent.
    pub fn set_pending(&self, inputs: Inputs) -> Inputs {
        inputs.set_value(&*self.input.name, InputValue::Pending)
    }

    /// Returns whether the responses of `reader` can take the place of this step's results.
    pub fn accepts_responses_of(&self, reader: &Prompt) -> bool {
        match reader.json_output() {
            None => self.input.kind != InputType::Json || self.prompt.json_output().is_none(),
            output => self.field.is_none() && output == self.prompt.json_output(),
        }
    }

    /// Returns whether the step reads the input that `earlier` supplies.
    pub fn reads(&self, earlier: &Self) -> bool {
        self.step_inputs.iter().any(|step_input| step_input.index == earlier.index)
    }
}
