//! Applies the guard's provenance checks to a response: where its tool arguments and its links came from.

use cuecard_compiler::{Compiled, Inputs, Prompt};
use cuecard_core::{Code, Diagnostic, Tool, nearest};
use cuecard_guard::{ProvenanceCheck, ProvenancePolicy, SensitiveTool};
use serde_json::Value;

use crate::config::Toolbox;

/// Creates the check for the responses to `compiled`, which is a request of `prompt` with `inputs`.
pub(super) fn check_for<'a>(
    prompt: &'a Prompt,
    inputs: &'a Inputs,
    toolbox: Option<&'a Toolbox>,
    compiled: &'a Compiled,
    policy: &'a ProvenancePolicy,
) -> ProvenanceCheck<'a> {
    ProvenanceCheck::new(policy, move || {
        let mut provenance = prompt.provenance(inputs, compiled);
        // The caller wrote these definitions, even if they reach the prompt through an input.
        for (tool, _) in toolbox.iter().flat_map(|toolbox| &toolbox.functions) {
            provenance.add_trusted(&tool.function().to_string());
        }
        provenance
    })
}

/// Checks that each of `marked` names something, since a misspelled name would leave a tool unprotected.
///
/// The tools of a call may vary, so an unknown tool gives only a warning. The settings serve many prompts, so one of
/// their marks gives it only if a tool has a similar name.
pub(super) fn check_marks(
    marked: &[SensitiveTool],
    prompt: &Prompt,
    compiled: &Compiled,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut warnings = Vec::new();
    for mark in marked {
        // The manifest also lists the tools that were offered and not sent.
        let offered = || {
            compiled
                .manifest
                .pieces
                .iter()
                .filter_map(|item| item.locator.as_deref()?.strip_prefix("tool:"))
        };
        if offered().next().is_some() && !offered().any(|name| mark.matches_tool(name)) {
            let similar = nearest(mark.tool(), offered())
                .filter(|name| !marked.iter().any(|other| other.matches_tool(name)));
            let is_own = prompt
                .policies()
                .iter()
                .any(|policy| policy.sensitive_tools.iter().flatten().any(|own| own == mark));
            if is_own || similar.is_some() {
                let message = format!(
                    "`sensitive-tools` names `{}`, which is not among the call's tools",
                    mark.tool()
                );
                warnings.push(
                    Diagnostic::warning(Code::MissingTool, message).suggest(mark.tool(), offered()),
                );
            }
        }
        let tool = compiled.request.tools().find(|tool| tool.name() == mark.tool());
        if let Some(schema) = tool.and_then(Tool::parameters) {
            check_parameter(mark, schema)?;
        }
    }
    Ok(warnings)
}

/// Fails if the tool's `schema` shows that it lacks the parameter of `mark`.
fn check_parameter(mark: &SensitiveTool, mut schema: &Value) -> Result<(), Diagnostic> {
    for name in mark.parameter().split_terminator('.') {
        schema = schema.get("items").unwrap_or(schema);
        let is_scalar = schema["type"].as_str().is_some_and(|kind| kind != "object");
        let properties = schema["properties"].as_object();
        match properties.and_then(|properties| properties.get(name)) {
            Some(inner) => schema = inner,
            None if properties.is_none() && !is_scalar => break,
            None => {
                let message = format!(
                    "`sensitive-tools` names `{}`, which is not a parameter of `{}`",
                    mark.parameter(),
                    mark.tool()
                );
                let known = properties
                    .into_iter()
                    .flat_map(|properties| properties.keys().map(String::as_str));
                return Err(Diagnostic::error(Code::InvalidPrompt, message).suggest(name, known));
            }
        }
    }
    Ok(())
}
