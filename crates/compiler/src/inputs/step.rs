//! An input that is another prompt's reply: which steps a call needs, what each is given, and what its
//! reply becomes. Calling the model is not done here.

use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_guard::Guard;
use serde_json::{Value, json};

use super::bind::{missing, withheld};
use crate::env::Inherited;
use crate::ir::{InputValue, Inputs};
use crate::load::{InputDeclaration, InputType, Link, Prompt, Step};

impl Prompt {
    /// Its steps, each after those that it reads.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The steps to run before it can be compiled with `inputs`: those whose result is read, and is not
    /// given. A missing input is refused here, before any step is paid for.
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
    /// What its prompt is given of the outer prompt's `inputs`.
    pub fn inputs(&self, inputs: &Inputs) -> Inputs {
        let given = |link: &Link| {
            let given = inputs.0.get(&*link.from.name).or(link.from.default.as_ref())?;
            Some((link.name.to_string(), given.clone()))
        };
        Inputs(self.links.iter().filter_map(given).collect())
    }

    /// What its prompt takes over from the outer one, which has taken over `outer` under these `settings`.
    pub fn inherits(&self, outer: &Inherited, settings: &Guard) -> Inherited {
        let own = (!self.policies.is_empty()).then(|| settings.only(&self.policies));
        let floor = own.into_iter().chain(outer.floor.clone()).reduce(|own, outer| own.and(&outer));
        Inherited { floor, masks: outer.masks.clone() }
    }

    /// Whether `other` would send the same request, so that one reply serves both.
    pub fn is_same_call(&self, other: &Self) -> bool {
        let links = |step: &Self| Vec::from_iter(step.links.iter().map(|link| link.index));
        self.prompt.identity == other.prompt.identity && links(self) == links(other)
    }

    /// `inputs` with this step's, which is made of `results`: the JSON or the text of each of its replies.
    pub fn deliver(&self, inputs: Inputs, results: Vec<Value>) -> Result<Inputs, Diagnostic> {
        let (name, prompt) = (&*self.input.name, &*self.prompt.identity.name);
        let may_be_null = self.input.optional || self.input.kind == InputType::Json;
        let pick = |mut result: Value| {
            match &self.field {
            None => Ok(result),
            Some(field) => result.get_mut(field).map(Value::take).filter(|value| !value.is_null() || may_be_null).ok_or_else(|| {
                Diagnostic::error(
                    Code::ReplyFormat,
                    format!("the reply to `{prompt}` has no `{field}` for `{name}`"),
                )
                .hint("make the field required and not null in its `output_format`, or the input `optional`")
            }),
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
