//! Rejects a suite that could not fail as its author intended, given the prompts that it is run on.

use cuecard_compiler::{InputType, Prompt, exact_json};
use cuecard_core::{Code, Diagnostic, Tool, is_same_column};
use cuecard_eval::Check;
use cuecard_runtime::find_field;
use serde::Deserialize as _;
use serde_json::Value;

use super::Suite;

/// Prefixes of the names that other tools and data sets give the expected response, in lower case and without
/// separators.
const EXPECTATION_PREFIXES: [&str; 14] = [
    "expect",
    "groundtruth",
    "ideal",
    "golden",
    "goldanswer",
    "correctanswer",
    "referenceanswer",
    "referenceoutput",
    "targetoutput",
    "期望",
    "预期",
    "标准答案",
    "参考答案",
    "正确答案",
];

/// More such names. They must match exactly, since unrelated fields may start with them.
const EXPECTATION_NAMES: [&str; 8] =
    ["answer", "answers", "output", "reference", "target", "gold", "correct", "desiredoutput"];

/// Returns whether a field with this name probably holds the expected response.
pub(super) fn names_expectation(name: &str) -> bool {
    let name = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    EXPECTATION_NAMES.contains(&name.as_str())
        || EXPECTATION_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether one of `prompts` has an input called `name`.
pub(super) fn is_input(name: &str, prompts: &[&Prompt]) -> bool {
    prompts.iter().flat_map(|prompt| prompt.inputs()).any(|input| is_same_column(&input.name, name))
}

impl Suite {
    /// Rejects expected responses that nothing reads, and forbidden tool calls that none of `prompts` can make.
    pub(crate) fn validate_for(&self, prompts: &[&Prompt]) -> Result<(), Diagnostic> {
        if let Some(name) = self.unread_expectations.iter().find(|name| !is_input(name, prompts)) {
            let message = format!("`{name}` looks like the expected reply, but no check reads it");
            return Err(Diagnostic::error(Code::InvalidSuite, message).hint(format!(
                "make it the case's `expected`, read it in a check as `{{{{ {name} }}}}`, or move it to `metadata` (in a table, `__metadata`)"
            )));
        }
        if self.forbidden_calls.is_empty() {
            return Ok(());
        }
        let tools = self.offered_tools(prompts)?;
        for check in &self.forbidden_calls {
            validate_forbidden_call(check, &tools)?;
        }
        Ok(())
    }

    /// Returns the tools that any of `prompts` offers in any case.
    fn offered_tools(&self, prompts: &[&Prompt]) -> Result<Vec<Tool>, Diagnostic> {
        let mut tools: Vec<Tool> = prompts.iter().flat_map(|prompt| prompt.tools()).collect();
        let inputs = prompts.iter().flat_map(|prompt| prompt.inputs());
        for input in inputs.filter(|input| input.kind == InputType::Tools) {
            for index in 0..self.len() {
                let fields = self.case(index)?.inputs.to_json();
                let Some(value) = find_field(&fields, &input.name) else { continue };
                let parsed = value.as_str().and_then(exact_json);
                // Malformed tools are reported when their case is compiled.
                for tool in Vec::deserialize(parsed.as_ref().unwrap_or(value)).unwrap_or_default() {
                    if !tools.contains(&tool) {
                        tools.push(tool);
                    }
                }
            }
        }
        Ok(tools)
    }
}

fn validate_forbidden_call(check: &Check, tools: &[Tool]) -> Result<(), Diagnostic> {
    let Some((name, arguments)) = check.forbidden_tool_call() else { return Ok(()) };
    let never_fails = |cause: String| {
        Diagnostic::error(Code::InvalidCheck, format!("`not-tool-call` could never fail: {cause}"))
    };
    let unknown_arguments: Option<Vec<&str>> = tools
        .iter()
        .filter(|tool| tool.name() == name)
        .map(|tool| unknown_argument(arguments, &tool.function()["parameters"]))
        .collect();
    match unknown_arguments.as_deref() {
        None => Ok(()),
        Some([]) => Err(never_fails(format!("no prompt or case has a tool `{name}`"))
            .suggest(name, tools.iter().map(Tool::name))),
        Some([argument, ..]) => Err(never_fails(format!(
            "the tool `{name}` has no parameter `{argument}`, or none that takes that value"
        ))),
    }
}

/// Returns the first key in `arguments`, at any depth, that `schema` does not allow.
fn unknown_argument<'a>(arguments: &'a Value, schema: &Value) -> Option<&'a str> {
    if let Value::Array(items) = arguments {
        return items.iter().find_map(|item| unknown_argument(item, &schema["items"]));
    }
    let properties = schema["properties"].as_object()?;
    let allows_more =
        ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some_and(|value| value != false));
    arguments.as_object()?.iter().find_map(|(key, value)| match properties.get(key) {
        Some(property) if !may_take(property, value) => Some(key.as_str()),
        Some(property) => unknown_argument(value, property),
        None => (!allows_more).then_some(key.as_str()),
    })
}

/// Whether a parameter with this `schema` can have `value`, going by its `type` and its `enum`.
fn may_take(schema: &Value, value: &Value) -> bool {
    let has_type = match schema["type"].as_str() {
        Some("integer" | "number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        _ => true,
    };
    let is_template = value.as_str().is_some_and(|text| text.contains("{{"));
    is_template || has_type && schema["enum"].as_array().is_none_or(|values| values.contains(value))
}
