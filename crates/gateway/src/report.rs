//! Builds the `cuecard` field of a chat completion.

use cuecard_compiler::Manifest;
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Attribution, Citation};
use serde_json::{Value, json};

/// The name of the field.
pub(crate) const REPORT_FIELD: &str = "cuecard";

/// Describes a call. `more_warnings` are added to those of the manifest.
pub(crate) fn call_report(
    attribution: &Attribution,
    manifest: &Manifest,
    cost: Option<f64>,
    citations: &[Citation],
    more_warnings: &[Diagnostic],
) -> Value {
    let is_new = |warning: &&Diagnostic| !manifest.warnings.contains(warning);
    let warnings: Vec<_> =
        manifest.warnings.iter().chain(more_warnings.iter().filter(is_new)).collect();
    json!({
        "call_id": attribution.id,
        "prompt": manifest.prompt,
        "model": manifest.model,
        "arm": attribution.arm,
        "cost": cost,
        "sections": manifest.sections,
        "citations": citations,
        "warnings": warnings,
    })
}

/// Returns a warning that lists the `losses` of a translation, if there are any.
pub(crate) fn translation_warning(losses: &[String]) -> Option<Diagnostic> {
    (!losses.is_empty()).then(|| {
        Diagnostic::warning(
            Code::UnsentKeys,
            format!("left out or changed in translation: {}", losses.join("; ")),
        )
    })
}
