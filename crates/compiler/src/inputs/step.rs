//! Handles inputs that come from another prompt's response: which steps a call needs, the inputs of
//! each, and how its response is converted. This module does not call the model.

use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_guard::Guard;
use serde_json::{Value, json};

use super::bind::{missing, withheld};
use crate::env::Inherited;
use crate::ir::{InputValue, Inputs};
use crate::load::{InputDeclaration, InputType, Link, Prompt, Step};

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
        let withheld = withheld(self, grants);
        let is_read =
            |index: &usize| !withheld.contains(index) && !self.inputs[*index].is_for_steps;
        let mut needed: BTreeSet<usize> = (0..self.inputs.len()).filter(is_read).collect();
        let is_given = |input: &InputDeclaration| inputs.0.contains_key(&*input.name);
        let mut pending = Vec::new();
        for step in self.steps.iter().rev() {
            if needed.remove(&step.index) && !is_given(&step.input) {
                needed.extend(step.links.iter().map(|link| link.index));
                pending.insert(0, step);
            }
        }
        let names: Vec<&str> = inputs.0.keys().map(String::as_str).collect();
        let lacking = needed.iter().map(|&index| &self.inputs[index]);
        let lacking = lacking.filter(|input| !input.optional && !is_given(input));
        Error::check(lacking.map(|input| missing(self, input, &names)).collect()).map(|_| pending)
    }
}

impl Step {
    /// Selects the step's inputs from the outer prompt's `inputs`.
    pub fn inputs(&self, inputs: &Inputs) -> Inputs {
        let given = |link: &Link| {
            let given = inputs.0.get(&*link.from.name).or(link.from.default.as_ref())?;
            Some((link.name.to_string(), given.clone()))
        };
        Inputs(self.links.iter().filter_map(given).collect())
    }

    /// Returns the guard state that the step inherits. `outer` is the state that the outer prompt
    /// inherited.
    pub fn inherits(&self, outer: &Inherited, settings: &Guard) -> Inherited {
        let local =
            (!self.policies.is_empty()).then(|| settings.with_explicit_actions(&self.policies));
        let floor = local
            .into_iter()
            .chain(outer.floor.clone())
            .reduce(|local, outer| local.merge_strictest(&outer));
        Inherited { floor, masks: outer.masks.clone() }
    }

    /// Returns whether `other` would send the same request, so that one response can serve both.
    pub fn is_same_call(&self, other: &Self) -> bool {
        let links = |step: &Self| step.links.iter().map(|link| link.index).collect::<Vec<_>>();
        self.prompt.identity == other.prompt.identity && links(self) == links(other)
    }

    /// Adds the step's result to `inputs`. `results` holds the JSON or text of each response.
    pub fn deliver(&self, inputs: Inputs, results: Vec<Value>) -> Result<Inputs, Diagnostic> {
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
        let mut values = results.into_iter().map(pick).collect::<Result<Vec<_>, _>>()?;
        let texts = values
            .iter()
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let given = match self.input.kind {
            InputType::Json if self.prompt.is_split() => InputValue::Json(values.into()),
            InputType::Json => InputValue::Json(values.pop().unwrap_or_default()),
            _ if values == [Value::Null] => InputValue::Json(Value::Null),
            InputType::Chunks => {
                let chunk = |(text, part)| json!({"text": text, "source": name, "locator": format!("part:{part}")});
                InputValue::Json(texts.zip(1..).map(chunk).collect())
            }
            _ => InputValue::Typed(texts.collect::<Vec<_>>().join("\n\n").trim().to_owned()),
        };
        Ok(inputs.with(name, given))
    }
}
