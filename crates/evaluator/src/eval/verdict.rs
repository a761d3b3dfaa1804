//! Distinguishes a judge's own verdict from one that it only quotes.
//!
//! The response under test may contain a grade for itself. The judge may repeat that grade in a code block,
//! which is where JSON is normally extracted from.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Reply, json_span};
use serde_json::Value;

/// Returns the verdict in the judge's response, if it is the only one and is not copied from the `graded` text.
pub(super) fn extract_verdict(reply: &Reply, graded: &str) -> Result<Value, Diagnostic> {
    let verdict = reply.output.clone().unwrap_or_default();
    let span = json_span(&reply.text);
    let before = reply.text[..span.start].rsplit("</think>").next().unwrap_or_default();
    let after = reply.text[span.end..].trim_matches(|c: char| c == '`' || c.is_whitespace());
    // A JSON parser keeps the last of two equal keys, and a quotation inside the reason can add one.
    let verdicts = reply.text[span].matches("\"pass\"").count();
    let is_copied = graded.contains("\"pass\"")
        && verdict["reason"].as_str().is_some_and(|reason| graded.contains(reason));
    let has_other = [before, after].iter().any(|text| text.contains("\"pass\""));
    // Words after a quoted verdict may overrule it.
    let may_be_overruled = !after.is_empty() && graded.contains("pass");
    if has_other || may_be_overruled || verdicts > 1 || is_copied {
        let message = "the verdict in its reply may be a quotation, and not its own";
        return Err(Diagnostic::error(Code::NoVerdict, message));
    }
    Ok(verdict)
}
