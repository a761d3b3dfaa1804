//! Checks each value against its input's declared type, and reports every mismatch at once.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, Message, Tool, is_misspelling, nearest};
use minijinja::value::Serde;
use serde::Deserialize as _;
use serde_json::Value;

use super::scalar::{Moment, typed_scalar};
use super::{Attachment, Given, Inputs, chunks, exact_json, history};
use crate::compile::Context;
use crate::load::{InputDeclaration, InputType, Prompt};
use crate::world::{Environment, Parsed};

/// An input's value, known to be of its type.
#[derive(Debug)]
pub(crate) enum Bound<'a> {
    Absent,
    Value(Cow<'a, Value>),
    Messages(Cow<'a, [Message]>),
    Tools(Vec<Tool>),
    Files(Cow<'a, [Attachment]>),
    Chunks(Vec<Arc<Parsed>>),
    Vector(Arc<[f32]>),
}

impl Bound<'_> {
    /// What templates and conditions see. Of files, that is their names.
    pub(crate) fn to_value(&self) -> minijinja::Value {
        match self {
            Self::Absent => minijinja::Value::UNDEFINED,
            Self::Value(value) => Serde(value).into(),
            Self::Messages(messages) => Serde(messages).into(),
            Self::Tools(tools) => Serde(tools).into(),
            Self::Vector(vector) => Serde(vector).into(),
            Self::Chunks(sources) => {
                Serde(sources.iter().flat_map(|parsed| parsed.source.chunks()).collect::<Vec<_>>())
                    .into()
            }
            Self::Files(files) => {
                files.iter().map(|file| file.file_name().to_owned()).collect::<Vec<_>>().into()
            }
        }
    }

    /// The texts in it, for a query.
    pub(crate) fn texts(&self) -> Vec<Cow<'_, str>> {
        fn leaves(value: &Value) -> Vec<Cow<'_, str>> {
            match value {
                Value::String(text) => vec![text.into()],
                Value::Number(number) => vec![number.to_string().into()],
                Value::Array(items) => items.iter().flat_map(leaves).collect(),
                Value::Object(members) => members.values().flat_map(leaves).collect(),
                Value::Null | Value::Bool(_) => Vec::new(),
            }
        }
        match self {
            Self::Value(value) => leaves(value),
            Self::Messages(messages) => {
                messages.iter().flat_map(Message::texts).map(Cow::from).collect()
            }
            Self::Tools(tools) => tools.iter().flat_map(|tool| leaves(tool.function())).collect(),
            Self::Absent | Self::Files(_) | Self::Chunks(_) | Self::Vector(_) => Vec::new(),
        }
    }
}

/// The value of each of the prompt's inputs, in the order of their declaration.
pub(crate) fn bind<'a>(
    prompt: &'a Prompt,
    inputs: &'a Inputs,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Bound<'a>>, Error> {
    let is_known = |name: &&str| prompt.inputs.iter().any(|input| *input.name == **name);
    let strangers: Vec<&str> =
        inputs.0.keys().map(String::as_str).filter(|name| !is_known(name)).collect();
    check_spelling(prompt, inputs)?;
    for name in &strangers {
        let unused =
            Diagnostic::warning(Code::UnusedInput, format!("the prompt has no input `{name}`"));
        warnings.push(unused.suggest(name, prompt.inputs.iter().map(|input| &*input.name)));
    }
    let withheld = withheld(prompt, context.grants);
    Error::gather(prompt.inputs.iter().enumerate().map(|(index, input)| {
        let is_left_out =
            |given: &&Given| input.optional && matches!(given, Given::Json(Value::Null));
        let given = inputs.0.get(&*input.name).filter(|given| !is_left_out(given));
        match given.or(input.default.as_ref()) {
            _ if withheld.contains(&index) || input.is_for_steps => Ok(absent(input.kind)),
            Some(given) => convert(input, given, warnings).and_then(|value| match value {
                Bound::Messages(turns) => {
                    history::check(input, turns, context, warnings).map(Bound::Messages)
                }
                Bound::Files(files) => opened(files, context.world).map(Bound::Files),
                other => Ok(other),
            }),
            None if input.optional => Ok(absent(input.kind)),
            None => Err(missing(prompt, input, &strangers)),
        }
    }))
}

/// Refuses an unknown input whose name is nearly that of an optional one which is not given. The request
/// would go without its value, and nothing else would fail.
pub(super) fn check_spelling(prompt: &Prompt, inputs: &Inputs) -> Result<(), Diagnostic> {
    let is_unknown = |name: &&String| prompt.inputs.iter().all(|input| *input.name != ***name);
    for name in inputs.0.keys().filter(is_unknown) {
        let is_meant = |input: &&InputDeclaration| {
            input.optional
                && !inputs.0.contains_key(&*input.name)
                && is_misspelling(name, &input.name)
        };
        if let Some(InputDeclaration { name: meant, place, .. }) =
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
            .at(place.clone()));
        }
    }
    Ok(())
}

/// `files` with each folder and pattern replaced by the files that it stands for.
fn opened<'a>(
    files: Cow<'a, [Attachment]>,
    world: &dyn Environment,
) -> Result<Cow<'a, [Attachment]>, Diagnostic> {
    let listed = files.iter().map(|file| world.list(file)).collect::<Result<Vec<_>, _>>()?;
    if listed.iter().all(Option::is_none) {
        return Ok(files);
    }
    let or_itself =
        |(listed, file): (Option<_>, &Attachment)| listed.unwrap_or_else(|| vec![file.clone()]);
    Ok(listed.into_iter().zip(&*files).flat_map(or_itself).collect())
}

/// The mistake in an input's `default`, if there is one.
pub(crate) fn check_default(input: &InputDeclaration) -> Option<Diagnostic> {
    let mistake = convert(input, input.default.as_ref()?, &mut Vec::new()).err()?;
    Some(Diagnostic { message: format!("wrong `default`: {}", mistake.message), ..mistake })
}

/// The inputs that only sections without their scopes read. They are neither needed nor looked at.
pub(super) fn withheld(prompt: &Prompt, grants: &[String]) -> BTreeSet<usize> {
    let plans =
        |granted| prompt.plans.iter().filter(move |plan| plan.is_granted(grants) == granted);
    let mut inputs: BTreeSet<usize> = plans(false).flat_map(|plan| plan.inputs()).collect();
    if !inputs.is_empty() {
        let in_rules = prompt.safety.iter().flat_map(|rule| rule.reads.inputs());
        inputs = &inputs - &plans(true).flat_map(|plan| plan.inputs()).chain(in_rules).collect();
    }
    inputs
}

fn absent<'a>(kind: InputType) -> Bound<'a> {
    match kind {
        InputType::Messages => Bound::Messages(Cow::Borrowed(&[])),
        InputType::Tools => Bound::Tools(Vec::new()),
        InputType::Files => Bound::Files(Cow::Borrowed(&[])),
        InputType::Chunks => Bound::Chunks(Vec::new()),
        _ => Bound::Absent,
    }
}

pub(super) fn missing(prompt: &Prompt, input: &InputDeclaration, given: &[&str]) -> Diagnostic {
    let name = &input.name;
    let strangers =
        given.iter().filter(|given| prompt.inputs.iter().all(|known| *known.name != ***given));
    let missing = Diagnostic::error(Code::MissingInput, format!("the input `{name}` is missing"))
        .at(input.place.clone());
    if prompt.steps.iter().any(|step| step.input.name == *name) {
        return missing.hint(
            "it is another prompt's response: run the prompt, or give the input a stand-in value",
        );
    }
    match (nearest(name, strangers.copied()), input.kind) {
        (Some(given), _) => {
            missing.hint(format!("the call has `{given}`: is one of the two misspelt?"))
        }
        (None, InputType::Files) => {
            missing.cli_hint(format!("pass it in `--inputs`, or as `--file {name}=PATH`"))
        }
        (None, _) => missing.cli_hint(format!("pass it in `--inputs`, or as `--set {name}=…`")),
    }
}

fn convert<'a>(
    input: &InputDeclaration,
    given: &'a Given,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Bound<'a>, Diagnostic> {
    use InputType as T;
    let mistyped = |what: &str| {
        let message = format!("the input `{}` is `{}`, but {what}", input.name, input.kind);
        Diagnostic::error(Code::InputType, message).at(input.place.clone())
    };
    let retrieved = |found: Result<&[_], &String>| {
        let sources = found.map_err(String::clone).and_then(chunks::sources);
        sources.map(Bound::Chunks).map_err(|what| mistyped(&what).hint(expected(T::Chunks)))
    };
    let value = match (given, input.kind) {
        (Given::Files(files), T::Files) => return Ok(Bound::Files(files.into())),
        (Given::Chunks(found), T::Chunks) => return retrieved(Ok(found)),
        (Given::Chunks(_), _) => return Err(mistyped("it was given chunks")),
        (Given::Messages(turns), T::Messages) => return Ok(Bound::Messages(turns.into())),
        (Given::Files(_), _) => {
            return Err(mistyped("it was given files").hint("declare it as `files`"));
        }
        (Given::Messages(_), _) => return Err(mistyped("it was given messages")),
        (Given::Json(value), _) => Cow::Borrowed(value),
        (Given::Typed(text), T::String | T::Text | T::Datetime | T::Files) => {
            Cow::Owned(text.as_str().into())
        }
        (Given::Typed(text), _) if text.starts_with(['[', '{']) => {
            Cow::Owned(exact_json(text).unwrap_or_else(|| text.as_str().into()))
        }
        (Given::Typed(text), _) => Cow::Owned(typed_scalar(text)),
    };
    match (input.kind, &*value) {
        (T::Json, _)
        | (T::String | T::Text, Value::String(_))
        | (T::Number, Value::Number(_))
        | (T::Boolean, Value::Bool(_)) => Ok(Bound::Value(value)),
        (T::Datetime, Value::String(text)) => Moment::parse(text.trim())
            .map(|time| {
                Bound::Value(Cow::Owned(
                    time.clock().strftime("%Y-%m-%d %H:%M:%S").to_string().into(),
                ))
            })
            .ok_or_else(|| {
                mistyped("its text is no clear date").hint("write it as 2027-01-31T09:30:00")
            }),
        (T::Messages, Value::Array(turns)) => {
            history::parse(&input.name, turns, warnings).map(|turns| Bound::Messages(turns.into()))
        }
        (T::Tools, Value::Array(_)) => Vec::deserialize(&*value)
            .map(Bound::Tools)
            .map_err(|error| mistyped(&error.to_string())),
        (T::Files, Value::Array(files)) if files.is_empty() => Ok(absent(T::Files)),
        (T::Chunks, Value::Array(found)) => retrieved(chunks::parse(found).as_deref()),
        (T::Vector, Value::Array(items)) => chunks::vector(items)
            .map(Bound::Vector)
            .ok_or_else(|| mistyped("not all of it is numbers")),
        (T::Messages | T::Tools | T::Chunks | T::Vector, Value::String(text))
            if text.starts_with('[') =>
        {
            let fault = serde_json::from_str::<serde::de::IgnoredAny>(text)
                .err()
                .map(|error| format!(" that is not JSON: {error}"));
            Err(mistyped(&format!("it was given text{}", fault.unwrap_or_default()))
                .hint(expected(input.kind)))
        }
        (kind, other) => {
            Err(mistyped(&format!("it was given {}", describe(other))).hint(expected(kind)))
        }
    }
}

fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

fn expected(kind: InputType) -> &'static str {
    match kind {
        InputType::String | InputType::Text | InputType::Json => "give it text, in quotes",
        InputType::Number => "give it a number such as 1234.5, or declare an id as `string`",
        InputType::Boolean => "give it `true` or `false`",
        InputType::Datetime => "give it text such as 2027-01-31T09:30:00",
        InputType::Messages => "give it a list of messages, each with `role` and `content`",
        InputType::Tools => "give it a list of tools in OpenAI's shape",
        InputType::Chunks => {
            "give it a list of maps, each with `text`, `source` and any of `locator`, `score`, `fields` and `vector`"
        }
        InputType::Vector => "give it a list of numbers",
        InputType::Files => "give it one file or a list of files",
    }
}
