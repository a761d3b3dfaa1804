//! Loads the prompts whose replies are inputs of this one, and puts them in an order that can be run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, Limits};

use super::fragments::{self, Fragments, Library};
use super::spec::{Input, PromptSpec};
use super::{InputDeclaration, InputType, Link, Output, Prompt, Step};
use crate::ir::Trust;
use crate::yaml::Document;

/// Far more than any chain has, and few enough to stop prompts that multiply each other.
const MAX_STEPS: usize = 64;

/// What is known of the chain around the prompt that is being loaded.
pub(super) struct Chain<'a> {
    pub(super) files: &'a Fragments<'a>,
    /// Prompts that were built in code, by name.
    pub(super) defined: BTreeMap<String, Arc<Prompt>>,
    /// The files of the prompts that wait for this one.
    pub(super) trail: Vec<Arc<str>>,
    pub(super) loaded: &'a Cell<usize>,
}

fn chain_error(input: &InputDeclaration, what: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidChain, format!("the input `{}` {what}", input.name))
        .at(input.place.clone())
}

fn cycle(names: &[Arc<str>], input: &InputDeclaration) -> Diagnostic {
    Diagnostic::error(Code::ChainCycle, format!("the chain is a cycle: {}", names.join(" → ")))
        .hint("a step can use only the results of earlier ones")
        .at(input.place.clone())
}

impl Chain<'_> {
    /// The steps of `spec`, each after those that it reads. An input that only a step declares is added
    /// to `inputs`, so that a call has one set of them.
    pub(super) fn steps(
        &self,
        spec: &PromptSpec,
        document: &Document,
        inputs: &mut Vec<InputDeclaration>,
    ) -> Result<Vec<Step>, Error> {
        let declared = spec.inputs.iter().flatten().map(|(_, entry)| &entry.0).enumerate();
        let step = |(index, written): (usize, &Input)| {
            let input = inputs[index].clone();
            let Some(path) = &written.prompt else {
                let is_stray = written.with.is_some() || written.field.is_some();
                return is_stray.then(|| {
                    Err(chain_error(&input, "has `with` or `field`, but no `prompt`").into())
                });
            };
            Some(self.prompt(path, document, &input).and_then(|prompt| {
                check_result(&input, written, &prompt)?;
                let links = links(&input, written, &prompt, inputs)?;
                let of_inputs = links.iter().filter_map(|link| link.from.guard.clone());
                let policies =
                    spec.guard.iter().map(|own| own.value.clone()).chain(of_inputs).collect();
                Ok(Step { index, input, prompt, links, policies, field: written.field.clone() })
            }))
        };
        Ok(in_order(Error::gather::<_, Error>(declared.filter_map(step))?)?)
    }

    fn prompt(
        &self,
        path: &str,
        user: &Document,
        input: &InputDeclaration,
    ) -> Result<Arc<Prompt>, Error> {
        if let Some(prompt) = self.defined.get(path) {
            return Ok(prompt.clone());
        }
        let unusable = |why: &str| chain_error(input, &format!("cannot come from `{path}`: {why}"));
        let path = fragments::resolve(path, None)
            .map_err(|_| unusable("it is outside the prompt's folder"))?;
        let document = (self.files)(&path).map_err(|why| unusable(&why))?;
        let trail = [&self.trail[..], std::slice::from_ref(&user.name)].concat();
        if trail.contains(&document.name) {
            Err(cycle(&[trail.as_slice(), std::slice::from_ref(&document.name)].concat(), input))?;
        }
        if self.loaded.replace(self.loaded.get() + 1) >= MAX_STEPS {
            Err(unusable(&format!("a chain has at most {MAX_STEPS} steps")))?;
        }
        let dir = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let files = |name: &str| (self.files)(&format!("{dir}{name}"));
        let chain = Chain { files: &files, defined: BTreeMap::new(), trail, loaded: self.loaded };
        let spec = document.parse(&Limits::default())?;
        Prompt::load(spec, &document, Library::new(&files, BTreeMap::new()), &chain).map(Arc::new)
    }
}

/// Refuses an input that the reply to `prompt` cannot be.
fn check_result(
    input: &InputDeclaration,
    written: &Input,
    prompt: &Prompt,
) -> Result<(), Diagnostic> {
    use InputType as T;
    let (kind, name) = (input.kind, &prompt.identity.name);
    if input.trust == Trust::Trusted {
        return Err(chain_error(input, "is a model's reply, which cannot be `trusted`")
            .hint("`fence: false` prints it without a fence"));
    }
    match kind {
        T::Text | T::String | T::Json | T::Chunks => {}
        T::Number | T::Boolean | T::Datetime if !prompt.is_split() => {}
        _ => {
            return Err(chain_error(
                input,
                &format!("is `{kind}`, which the replies of `{name}` cannot be"),
            )
            .hint("declare it as `text`, `json` or `chunks`"));
        }
    }
    let Some(field) = &written.field else { return Ok(()) };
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

/// Which of `inputs` each input of `prompt` is given.
fn links(
    input: &InputDeclaration,
    written: &Input,
    prompt: &Prompt,
    inputs: &mut Vec<InputDeclaration>,
) -> Result<Vec<Link>, Diagnostic> {
    let (step, known) = (&prompt.identity.name, || prompt.inputs.iter().map(|own| &*own.name));
    let mut named = written.with.iter().flat_map(|with| with.keys());
    if let Some(name) = named.find(|name| known().all(|own| own != *name)) {
        return Err(chain_error(input, &format!("passes `{name}`, which `{step}` does not take"))
            .suggest(name, known()));
    }
    let mut links = Vec::new();
    for own in &prompt.inputs {
        let renamed = written.with.as_ref().and_then(|with| with.get(&*own.name));
        // What the step makes by a step of its own is shared only if the outer prompt has it too.
        let is_shared = own.name != input.name && inputs.iter().any(|outer| outer.name == own.name);
        if renamed.is_none()
            && !is_shared
            && prompt.steps.iter().any(|step| step.input.name == own.name)
        {
            continue;
        }
        let name = renamed.map_or(&*own.name, String::as_str);
        let index = inputs.iter().position(|outer| *outer.name == *name).unwrap_or_else(|| {
            inputs.push(InputDeclaration { name: name.into(), guard: None, ..own.clone() });
            inputs.len() - 1
        });
        if own.trust == Trust::Trusted && inputs[index].trust != Trust::Trusted {
            return Err(chain_error(
                input,
                &format!("passes the untrusted `{name}` to `{step}`, which trusts it"),
            )
            .hint("declare it `trusted: true` in both prompts, or in neither"));
        }
        links.push(Link { name: own.name.clone(), index, from: inputs[index].clone() });
    }
    Ok(links)
}

fn in_order(mut waiting: Vec<Step>) -> Result<Vec<Step>, Diagnostic> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let awaited = |at: usize| {
            waiting
                .iter()
                .position(|other| waiting[at].links.iter().any(|link| link.index == other.index))
        };
        // Follows what the first step waits for, to a step that waits for nothing.
        let mut path = vec![0];
        while let Some(next) = awaited(path[path.len() - 1]) {
            if let Some(start) = path.iter().position(|&at| at == next) {
                let names =
                    path[start..].iter().chain([&next]).map(|&at| waiting[at].input.name.clone());
                return Err(cycle(&names.collect::<Vec<_>>(), &waiting[next].input));
            }
            path.push(next);
        }
        ordered.push(waiting.remove(path[path.len() - 1]));
    }
    Ok(ordered)
}
