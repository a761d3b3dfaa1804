//! Describes a check for a suite's fingerprint.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ANY_SHARE, Check, Custom, Test};

impl Check {
    /// What it requires of a reply, as canonical text. Digests of these texts are stored, so their form
    /// must not change. Each item of a list that must be wholly present or wholly absent is a
    /// requirement of its own, which lets such a list grow.
    pub(crate) fn requirements(&self) -> Vec<String> {
        let tests = match &self.test {
            Test::Holds { texts, share, ignores_case, .. } => {
                let applies_to_each =
                    if self.is_negated { *share <= ANY_SHARE } else { *share >= 1.0 };
                if applies_to_each {
                    texts.iter().map(|text| json!(["contains", text, ignores_case])).collect()
                } else {
                    vec![json!(["share", BTreeSet::from_iter(texts), share, ignores_case])]
                }
            }
            Test::Equals(value) => vec![json!(["equals", value])],
            Test::StartsWith(start) => vec![json!(["starts-with", start])],
            Test::Matches(pattern) => vec![json!(["regex", pattern.as_str()])],
            Test::IsJson { schema, .. } => vec![json!(["is-json", schema])],
            Test::Similar(text, threshold) => vec![json!(["similar", text, threshold])],
            Test::Rubric { rubric, model } => vec![json!(["llm-rubric", rubric, model])],
            Test::Latency(limit) => vec![json!(["latency", limit])],
            Test::Cost(limit) => vec![json!(["cost", limit])],
            Test::Cites(sources) => vec![json!(["citations", sources])],
            Test::Calls { name, arguments } => vec![json!(["tool-call", name, arguments])],
            Test::Blocked => vec![json!(["blocked"])],
            Test::Custom(Custom::Program(words), least) => vec![json!(["program", words, least])],
            Test::Custom(Custom::Function(name), least) => vec![json!(["function", name, least])],
        };
        let describe = |mut test: Value| {
            test.sort_all_objects();
            json!([test, self.is_negated, self.field, self.is_about_safety()]).to_string()
        };
        tests.into_iter().map(describe).collect()
    }
}
