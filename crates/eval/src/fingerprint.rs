//! Fingerprints a suite, so that a later version can be checked for testing at least as much.

use std::collections::BTreeSet;

use cuecard_core::{Digest, format_count};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Check, GateRules};

/// The content of a suite as digests. It does not depend on case IDs, case order or file format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteFingerprint {
    /// One digest for each pair of a case's inputs and a requirement on its response.
    checks: BTreeSet<String>,
    /// One digest for each file that a case or a `program` check names.
    files: BTreeSet<String>,
    /// One digest for each permission scope that the suite grants to its calls.
    grants: BTreeSet<String>,
    /// The digest of the default LLM judge, if it is known and any check uses it.
    judge: Option<String>,
    repeats: u32,
    margin: f64,
    min_cases: usize,
}

impl SuiteFingerprint {
    /// Creates the fingerprint of a suite with these settings and no cases yet.
    pub fn new(rules: GateRules, repeats: u32, grants: &[String]) -> Self {
        Self {
            checks: BTreeSet::new(),
            files: BTreeSet::new(),
            grants: grants.iter().map(Digest::of).collect(),
            judge: None,
            repeats,
            margin: rules.margin,
            min_cases: rules.min_cases,
        }
    }

    /// Adds a case and its checks. `judge` is the model for rubric checks that do not name one.
    pub fn add_case<'a>(
        &mut self,
        inputs: Map<String, Value>,
        checks: impl Iterator<Item = &'a Check>,
        judge: Option<&str>,
    ) {
        let mut inputs = Value::from(inputs);
        inputs.sort_all_objects();
        let case = Digest::of(inputs.to_string());
        for check in checks {
            for requirement in check.requirements() {
                self.checks.insert(Digest::of(format!("{case}{requirement}")));
            }
            if check.uses_default_judge() {
                self.judge = judge.map(Digest::of);
            }
        }
    }

    /// Adds a file that the suite depends on.
    pub fn add_file(&mut self, name: &str, content: &[u8]) {
        self.files.insert(Digest::of(format!("{}{name}", Digest::of(content))));
    }

    /// Describes how this suite is weaker than `earlier`, or returns `None` if it is not. Adding
    /// cases, checks or files does not weaken a suite.
    pub fn weakening(&self, earlier: &Self) -> Option<String> {
        let sets = [
            ("checks of its cases", &self.checks, &earlier.checks),
            ("files that it reads", &self.files, &earlier.files),
            ("grants", &self.grants, &earlier.grants),
        ];
        for (description, current, previous) in sets {
            let missing = previous.difference(current).count();
            if missing > 0 {
                let total = format_count(previous.len());
                return Some(format!(
                    "it drops or changes {} of {total} {description}",
                    format_count(missing)
                ));
            }
        }
        if self.margin > earlier.margin {
            Some(format!("its `margin` went from {} to {}", earlier.margin, self.margin))
        } else if self.min_cases < earlier.min_cases {
            Some(format!("its `min_cases` went from {} to {}", earlier.min_cases, self.min_cases))
        } else if self.repeats < earlier.repeats {
            Some(format!("its `repeats` went from {} to {}", earlier.repeats, self.repeats))
        } else if earlier.judge.is_some() && self.judge != earlier.judge {
            Some("it has another judge".to_owned())
        } else {
            None
        }
    }

    /// Whether this suite tests at least what `earlier` does.
    pub fn covers(&self, earlier: &Self) -> bool {
        self.weakening(earlier).is_none()
    }
}
