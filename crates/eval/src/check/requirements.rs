//! Describes a check for a suite's fingerprint.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ANY_SHARE, Assertion, Check, Custom};

impl Check {
    /// Returns what the check requires of a response, as canonical strings. Their digests are
    /// stored, so the format must not change. If every item of a list must be present, or every
    /// item absent, each item is a separate requirement, so that the list can grow without
    /// weakening the suite.
    pub(crate) fn requirements(&self) -> Vec<String> {
        let assertions = match &self.assertion {
            Assertion::Contains { texts, min_share, ignores_case, .. } => {
                let applies_to_each =
                    if self.is_negated { *min_share <= ANY_SHARE } else { *min_share >= 1.0 };
                if applies_to_each {
                    texts.iter().map(|text| json!(["contains", text, ignores_case])).collect()
                } else {
                    vec![json!([
                        "share",
                        texts.iter().collect::<BTreeSet<_>>(),
                        min_share,
                        ignores_case
                    ])]
                }
            }
            Assertion::Equals(value) => vec![json!(["equals", value])],
            Assertion::StartsWith(start) => vec![json!(["starts-with", start])],
            Assertion::Matches(pattern) => vec![json!(["regex", pattern.as_str()])],
            Assertion::IsJson { schema, .. } => vec![json!(["is-json", schema])],
            Assertion::Similar { expected, threshold } => {
                vec![json!(["similar", expected, threshold])]
            }
            Assertion::Rubric { rubric, model } => vec![json!(["llm-rubric", rubric, model])],
            Assertion::Latency(limit) => vec![json!(["latency", limit])],
            Assertion::Cost(limit) => vec![json!(["cost", limit])],
            Assertion::Citations(sources) => vec![json!(["citations", sources])],
            Assertion::ToolCall { name, arguments } => vec![json!(["tool-call", name, arguments])],
            Assertion::Blocked => vec![json!(["blocked"])],
            Assertion::Custom(Custom::Program(words), threshold) => {
                vec![json!(["program", words, threshold])]
            }
            Assertion::Custom(Custom::Function(name), threshold) => {
                vec![json!(["function", name, threshold])]
            }
        };
        let describe = |mut assertion: Value| {
            assertion.sort_all_objects();
            json!([assertion, self.is_negated, self.field, self.is_safety_check()]).to_string()
        };
        assertions.into_iter().map(describe).collect()
    }
}
