//! Loads the steps of a prompt chain, which are prompts whose responses are inputs of another
//! prompt, and sorts them by their dependencies.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, Limits};

use super::fragments::{self, FragmentLibrary, Fragments};
use super::section::{SectionPlan, Summary};
use super::spec::{Input, PromptSpec};
use super::{
    InputDeclaration, InputType, Output, Prompt, SUMMARY_INPUT, Step, StepInput, Summarizer,
};
use crate::ir::Trust;
use crate::yaml::Document;

/// Far more steps than a real chain has. The limit stops exponential growth when prompts include
/// each other repeatedly.
const MAX_STEPS: usize = 64;

/// The state of the chain that contains the prompt being loaded.
pub(super) struct Chain<'a> {
    /// Loads files relative to the directory of the prompt being loaded.
    pub(super) files: &'a Fragments<'a>,
    /// Prompts that were built in code, by name.
    pub(super) defined: BTreeMap<String, Arc<Prompt>>,
    /// The files of the prompts that depend on this one, used to detect cycles.
    pub(super) ancestors: Vec<Arc<str>>,
    /// The number of steps loaded so far in the whole chain.
    pub(super) loaded: &'a Cell<usize>,
}

fn chain_error(input: &InputDeclaration, what: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidChain, format!("the input `{}` {what}", input.name))
        .at(input.location.clone())
}

fn cycle_error(names: &[Arc<str>], input: &InputDeclaration) -> Diagnostic {
    Diagnostic::error(Code::ChainCycle, format!("the chain is a cycle: {}", names.join(" → ")))
        .hint("a step can use only the results of earlier ones")
        .at(input.location.clone())
}

impl Chain<'_> {
    /// Returns the steps of `spec` in dependency order. An input that only a step declares is added
    /// to `inputs`, so that a call has a single set of inputs.
    pub(super) fn steps(
        &self,
        spec: &PromptSpec,
        document: &Document,
        inputs: &mut Vec<InputDeclaration>,
    ) -> Result<Vec<Step>, Error> {
        let declared = spec.inputs.iter().flatten().map(|(_, entry)| &entry.0);
        let mut results = Vec::new();
        for (index, input_spec) in declared.enumerate() {
            if let Some(path) = &input_spec.prompt {
                results.push(self.step(index, input_spec, path, spec, document, inputs));
            } else if input_spec.with.is_some() || input_spec.field.is_some() {
                let error = chain_error(&inputs[index], "has `with` or `field`, but no `prompt`");
                results.push(Err(error.into()));
            }
        }
        Ok(sort_by_dependencies(Error::gather::<_, Error>(results)?)?)
    }

    /// Loads the `summarize` prompt of each history in `plans`.
    pub(super) fn summarizers(
        &self,
        spec: &PromptSpec,
        document: &Document,
        plans: &[SectionPlan],
        inputs: &[InputDeclaration],
    ) -> Result<Vec<Summarizer>, Error> {
        let load = |plan: &SectionPlan, history: &InputDeclaration, summary: &Summary| {
            let input = inputs[summary.input].clone();
            let prompt = self.prompt(&summary.prompt, document, &input)?;
            let turns_input = turns_input(&input, &prompt)?;
            let policies = spec
                .guard
                .iter()
                .map(|policy| policy.value.clone())
                .chain(history.guard.clone())
                .collect();
            let step = Step {
                index: summary.input,
                input,
                prompt,
                step_inputs: Vec::new(),
                policies,
                field: None,
            };
            Ok::<_, Error>(Summarizer {
                step,
                section: plan.id.clone(),
                history: history.clone(),
                turns_input,
            })
        };
        Error::gather(plans.iter().filter_map(|plan| {
            let history = plan.history()?;
            Some(load(plan, &inputs[history.input], history.summary.as_ref()?))
        }))
    }

    /// Loads the step at `path`, which supplies the input at `index`.
    fn step(
        &self,
        index: usize,
        input_spec: &Input,
        path: &str,
        spec: &PromptSpec,
        document: &Document,
        inputs: &mut Vec<InputDeclaration>,
    ) -> Result<Step, Error> {
        let input = inputs[index].clone();
        let prompt = self.prompt(path, document, &input)?;
        check_result(&input, input_spec, &prompt)?;
        let step_inputs = step_inputs(&input, input_spec, &prompt, inputs)?;
        let prompt_policy = spec.guard.iter().map(|policy| policy.value.clone());
        let input_policies = step_inputs.iter().filter_map(|passed| passed.from.guard.clone());
        let policies = prompt_policy.chain(input_policies).collect();
        Ok(Step { index, input, prompt, step_inputs, policies, field: input_spec.field.clone() })
    }

    /// Returns the prompt that is defined in code under the name `path`, or else loads that file.
    fn prompt(
        &self,
        path: &str,
        parent: &Document,
        input: &InputDeclaration,
    ) -> Result<Arc<Prompt>, Error> {
        if let Some(prompt) = self.defined.get(path) {
            return Ok(prompt.clone());
        }
        let load_error =
            |why: &str| chain_error(input, &format!("cannot come from `{path}`: {why}"));
        let path = fragments::resolve(path, None)
            .map_err(|_| load_error("it is outside the prompt's directory"))?;
        let document = (self.files)(&path).map_err(|why| load_error(&why))?;
        let ancestors = [&self.ancestors[..], std::slice::from_ref(&parent.name)].concat();
        if ancestors.contains(&document.name) {
            let names = [ancestors.as_slice(), std::slice::from_ref(&document.name)].concat();
            return Err(cycle_error(&names, input).into());
        }
        self.loaded.set(self.loaded.get() + 1);
        if self.loaded.get() > MAX_STEPS {
            return Err(load_error(&format!("a chain has at most {MAX_STEPS} steps")).into());
        }
        let dir = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let files = |name: &str| (self.files)(&format!("{dir}{name}"));
        let chain =
            Chain { files: &files, defined: BTreeMap::new(), ancestors, loaded: self.loaded };
        let spec = document.parse(&Limits::default())?;
        Prompt::load(spec, &document, FragmentLibrary::new(&files, BTreeMap::new()), &chain)
            .map(Arc::new)
    }
}

/// Returns the input of the summarizing `prompt` that takes the turns: its only required input, or else its messages.
fn turns_input(
    summary: &InputDeclaration,
    prompt: &Prompt,
) -> Result<InputDeclaration, Diagnostic> {
    let others = || prompt.inputs.iter().filter(|input| *input.name != *SUMMARY_INPUT);
    let required: Vec<_> = others().filter(|input| !input.optional).collect();
    let turns = match required[..] {
        [] => others().find(|input| input.kind == InputType::Messages),
        [only] => Some(only).filter(|input| {
            matches!(input.kind, InputType::Messages | InputType::Text | InputType::Json)
        }),
        _ => None,
    };
    let trusts_summary =
        prompt.inputs.iter().any(|input| *input.name == *SUMMARY_INPUT && input.is_trusted());
    turns.filter(|input| !input.is_trusted() && !trusts_summary).cloned().ok_or_else(|| {
        chain_error(summary, &format!("cannot come from `{}`, whose inputs do not fit", prompt.identity.name))
            .hint("give it one untrusted input of the type `messages` or `text` for the turns, and optionally `summary`")
    })
}

/// Checks that the response to `prompt` can be used as `input`.
fn check_result(
    input: &InputDeclaration,
    input_spec: &Input,
    prompt: &Prompt,
) -> Result<(), Diagnostic> {
    use InputType as T;
    let kind = input.kind;
    let name = &prompt.identity.name;
    if input.trust == Trust::Trusted {
        return Err(chain_error(input, "is a model's response, which cannot be `trusted`")
            .hint("`fence: false` prints it without delimiter tags"));
    }
    match kind {
        T::Text | T::String | T::Json | T::Chunks => {}
        T::Number | T::Boolean | T::Datetime if !prompt.is_split() => {}
        _ => {
            return Err(chain_error(
                input,
                &format!("is `{kind}`, which the responses of `{name}` cannot be converted to"),
            )
            .hint("declare it as `text`, `json` or `chunks`"));
        }
    }
    let Some(field) = &input_spec.field else { return Ok(()) };
    let Output::Json(schema) = &prompt.output else {
        return Err(chain_error(
            input,
            &format!("has a `field`, but `{name}` has no `output_format`"),
        ));
    };
    match schema.as_ref().and_then(|schema| schema["properties"].as_object()) {
        Some(fields) if !fields.contains_key(field) => Err(chain_error(
            input,
            &format!("is the field `{field}`, which `{name}` does not give"),
        )
        .suggest(field, fields.keys().map(String::as_str))),
        _ => Ok(()),
    }
}

/// Matches each input of `prompt` to one of the outer prompt's `inputs`.
fn step_inputs(
    input: &InputDeclaration,
    input_spec: &Input,
    prompt: &Prompt,
    inputs: &mut Vec<InputDeclaration>,
) -> Result<Vec<StepInput>, Diagnostic> {
    let step = &prompt.identity.name;
    let known = || prompt.inputs.iter().map(|inner| &*inner.name);
    let mut named = input_spec.with.iter().flat_map(|with| with.keys());
    if let Some(name) = named.find(|name| known().all(|inner| inner != *name)) {
        return Err(chain_error(input, &format!("passes `{name}`, which `{step}` does not take"))
            .suggest(name, known()));
    }
    let mut step_inputs = Vec::new();
    for inner in &prompt.inputs {
        let renamed = input_spec.with.as_ref().and_then(|with| with.get(&*inner.name));
        // An input that the step gets from a nested step is shared only if the outer prompt also
        // has it.
        let is_shared =
            inner.name != input.name && inputs.iter().any(|outer| outer.name == inner.name);
        if renamed.is_none()
            && !is_shared
            && prompt.steps.iter().any(|step| step.input.name == inner.name)
        {
            continue;
        }
        let name = renamed.map_or(&*inner.name, String::as_str);
        let index = inputs.iter().position(|outer| *outer.name == *name).unwrap_or_else(|| {
            inputs.push(InputDeclaration { name: name.into(), guard: None, ..inner.clone() });
            inputs.len() - 1
        });
        if inner.trust == Trust::Trusted && inputs[index].trust != Trust::Trusted {
            return Err(chain_error(
                input,
                &format!("passes the untrusted `{name}` to `{step}`, which trusts it"),
            )
            .hint("declare it `trusted: true` in both prompts, or in neither"));
        }
        step_inputs.push(StepInput {
            name: inner.name.clone(),
            index,
            from: inputs[index].clone(),
        });
    }
    Ok(step_inputs)
}

/// Sorts the steps so that each comes after its dependencies, or reports a cycle.
fn sort_by_dependencies(mut waiting: Vec<Step>) -> Result<Vec<Step>, Diagnostic> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let dependency_of = |at: usize| {
            waiting.iter().position(|other| {
                waiting[at].step_inputs.iter().any(|step_input| step_input.index == other.index)
            })
        };
        // Follow the first step's dependencies until reaching a step that has none.
        let mut path = vec![0];
        while let Some(next) = dependency_of(path[path.len() - 1]) {
            if let Some(start) = path.iter().position(|&at| at == next) {
                let names =
                    path[start..].iter().chain([&next]).map(|&at| waiting[at].input.name.clone());
                return Err(cycle_error(&names.collect::<Vec<_>>(), &waiting[next].input));
            }
            path.push(next);
        }
        ordered.push(waiting.remove(path[path.len() - 1]));
    }
    Ok(ordered)
}
