//! Applies the guard's provenance checks to a response: where its tool arguments and its links came from.

use cuecard_compiler::{Compiled, Inputs, Prompt};
use cuecard_core::{Code, Diagnostic, Tool, format_list, nearest};
use cuecard_guard::{LinkFilter, ProvenanceCheck, ProvenancePolicy, SensitiveTool, UntrustedValue};

use crate::config::Toolbox;
use crate::json;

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

/// Returns `text` without the links that the policy removes, and a finding for each source of such links.
pub(super) fn filter_links(
    mut filter: LinkFilter<'_>,
    text: &str,
    expects_json: bool,
) -> (String, Vec<UntrustedValue>) {
    let span = if expects_json { json::json_span(text) } else { 0..0 };
    let before = filter.push(&text[..span.start], true);
    let filtered = match filter.filter_json(&text[span.clone()]) {
        Some(json) => [before, json, filter.push_separately(&text[span.end..])].concat(),
        None => filter.push_separately(text),
    };
    (filtered, filter.findings().to_vec())
}

/// Checks that each of `marked` names something, since a misspelled name would leave a tool unprotected.
///
/// The tools of a call may vary, so an unknown tool gives a warning, and only if a tool has a similar name.
pub(super) fn check_marks(
    marked: &[SensitiveTool],
    compiled: &Compiled,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut warnings = Vec::new();
    for mark in marked {
        let tools = || compiled.request.tools();
        if !tools().any(|tool| mark.matches_tool(tool.name()))
            && let Some(similar) = nearest(mark.tool(), tools().map(Tool::name))
            && !marked.iter().any(|other| other.matches_tool(similar))
        {
            let message = format!(
                "`sensitive-tools` names `{}`, but the request has only `{similar}`, which is not sensitive",
                mark.tool()
            );
            warnings.push(Diagnostic::warning(Code::MissingTool, message));
        }
        let parameter = mark.parameter().split('.').next().unwrap_or_default();
        let schema = tools().find(|tool| tool.name() == mark.tool()).and_then(Tool::parameters);
        if let Some(properties) = schema.and_then(|schema| schema["properties"].as_object())
            && !parameter.is_empty()
            && !properties.contains_key(parameter)
        {
            let message = format!(
                "`sensitive-tools` names `{parameter}`, which is not a parameter of `{}`",
                mark.tool()
            );
            let hint =
                format!("its parameters are {}", format_list(&Vec::from_iter(properties.keys())));
            return Err(Diagnostic::error(Code::InvalidPrompt, message).hint(hint));
        }
    }
    Ok(warnings)
}
