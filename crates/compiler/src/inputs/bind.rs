//! Checks each value against its input's declared type, and reports every mismatch at once.

use std::borrow::Cow;
use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error, is_misspelling, nearest};
use serde_json::Value;

use super::history;
use crate::env::{Context, Environment};
use crate::ir::{Attachment, InputValue, Inputs};
use crate::load::{InputDeclaration, InputType, Prompt, convert, omitted_value};
use crate::template::BoundValue;

/// Returns the value of each of the prompt's inputs, in declaration order.
pub(crate) fn bind<'a>(
    prompt: &'a Prompt,
    inputs: &'a Inputs,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<BoundValue<'a>>, Error> {
    let is_known = |name: &&str| prompt.inputs.iter().any(|input| *input.name == **name);
    let unknown_names: Vec<&str> =
        inputs.0.keys().map(String::as_str).filter(|name| !is_known(name)).collect();
    check_spelling(prompt, inputs)?;
    for name in &unknown_names {
        let unused =
            Diagnostic::warning(Code::UnusedInput, format!("the prompt has no input `{name}`"));
        warnings.push(unused.suggest(name, prompt.inputs.iter().map(|input| &*input.name)));
    }
    let ungranted = ungranted_inputs(prompt, context.grants);
    Error::gather(prompt.inputs.iter().enumerate().map(|(index, input)| {
        let is_left_out =
            |given: &&InputValue| input.optional && matches!(given, InputValue::Json(Value::Null));
        let given = inputs.0.get(&*input.name).filter(|given| !is_left_out(given));
        match given.or(input.default.as_ref()) {
            _ if ungranted.contains(&index) || input.is_only_for_steps => {
                Ok(omitted_value(input.kind))
            }
            Some(given) => convert(input, given).and_then(|value| match value {
                BoundValue::Messages(turns) => {
                    history::check(input, turns, context, warnings).map(BoundValue::Messages)
                }
                BoundValue::Files(files) => {
                    expand_directories(files, context.environment).map(BoundValue::Files)
                }
                other => Ok(other),
            }),
            None if input.optional => Ok(omitted_value(input.kind)),
            None => Err(missing_input_error(prompt, input, &unknown_names)),
        }
    }))
}

/// Rejects an unknown input that looks like a misspelling of an omitted optional input. Otherwise
/// the request would silently be sent without that value.
pub(super) fn check_spelling(prompt: &Prompt, inputs: &Inputs) -> Result<(), Diagnostic> {
    let is_unknown = |name: &&String| prompt.inputs.iter().all(|input| *input.name != ***name);
    for name in inputs.0.keys().filter(is_unknown) {
        let is_meant = |input: &&InputDeclaration| {
            input.optional
                && !inputs.0.contains_key(&*input.name)
                && is_misspelling(name, &input.name)
        };
        if let Some(InputDeclaration { name: meant, location, .. }) =
            prompt.inputs.iter().find(is_meant)
        {
            let hint = format!(
                "did you mean `{meant}`? If not, leave `{name}` out, or give `{meant}` too"
            );
            return Err(Diagnostic::error(
                Code::UnknownInput,
                format!("the prompt has no input `{name}`"),
            )
            .hint(hint)
            .at(location.clone()));
        }
    }
    Ok(())
}

/// Replaces each directory and glob pattern in `files` with the files that it matches.
fn expand_directories<'a>(
    files: Cow<'a, [Attachment]>,
    environment: &dyn Environment,
) -> Result<Cow<'a, [Attachment]>, Diagnostic> {
    let listed = files.iter().map(|file| environment.list(file)).collect::<Result<Vec<_>, _>>()?;
    if listed.iter().all(Option::is_none) {
        return Ok(files);
    }
    let or_itself =
        |(listed, file): (Option<_>, &Attachment)| listed.unwrap_or_else(|| vec![file.clone()]);
    Ok(listed.into_iter().zip(&*files).flat_map(or_itself).collect())
}

/// Returns the inputs that are read only by sections whose scopes are not granted. They are neither
/// required nor validated.
pub(super) fn ungranted_inputs(prompt: &Prompt, grants: &[String]) -> BTreeSet<usize> {
    let mut inputs = BTreeSet::new();
    for plan in prompt.plans.iter().filter(|plan| !plan.is_granted(grants)) {
        inputs.extend(plan.inputs());
    }
    if inputs.is_empty() {
        return inputs;
    }
    let granted = prompt.plans.iter().filter(|plan| plan.is_granted(grants));
    let in_rules = prompt.safety.iter().flat_map(|rule| rule.reads.inputs());
    for input in granted.flat_map(|plan| plan.inputs()).chain(in_rules) {
        inputs.remove(&input);
    }
    inputs
}

/// Returns the error for an omitted `input`. `given` are input names of the call, one of which may
/// be a misspelling of it.
pub(super) fn missing_input_error(
    prompt: &Prompt,
    input: &InputDeclaration,
    given: &[&str],
) -> Diagnostic {
    let name = &input.name;
    let unknown_names =
        given.iter().filter(|given| prompt.inputs.iter().all(|known| *known.name != ***given));
    let error = Diagnostic::error(Code::MissingInput, format!("the input `{name}` is missing"))
        .at(input.location.clone());
    if prompt.steps.iter().any(|step| step.input.name == *name) {
        return error.hint(
            "it is another prompt's response: run the prompt, or give the input a placeholder value",
        );
    }
    match (nearest(name, unknown_names.copied()), input.kind) {
        (Some(given), _) => {
            error.hint(format!("the call has `{given}`: is one of the two misspelt?"))
        }
        (None, InputType::Files) => {
            error.cli_hint(format!("pass it in `--inputs`, or as `--file {name}=PATH`"))
        }
        (None, _) => error.cli_hint(format!("pass it in `--inputs`, or as `--set {name}=…`")),
    }
}
