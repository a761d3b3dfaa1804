//! Recorded calls as the cases of a suite.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use serde_json::{Map, Value, json};

use super::{CallFilter, CallRecord};
use crate::handle::Registry;

impl CallRecord {
    /// A line of a file of cases, if its text is kept and a model answered it. Checks can read its `reply`,
    /// and its newest feedback by the metric's name.
    pub fn as_case(&self) -> Option<Value> {
        let text = self.text.as_ref().filter(|_| self.manifest.is_some())?;
        let mut metadata: Map<_, _> =
            self.feedback.iter().map(|one| (one.metric.clone(), one.value.into())).collect();
        metadata.insert("reply".into(), text["reply"]["content"].clone());
        Some(json!({"id": self.summary.id, "inputs": text["inputs"], "metadata": metadata}))
    }

    /// A suite of that one case, which expects the recorded reply; and the names of the files that must stand
    /// beside it, since none was kept. It is for a person to read before it is run.
    pub fn as_suite(&self) -> Option<(Value, Vec<String>)> {
        let (mut case, mut names) = (self.as_case()?, Vec::new());
        for file in
            case["inputs"].as_object_mut()?.values_mut().filter_map(Value::as_array_mut).flatten()
        {
            let last = |path: &str| cuecard_compiler::Attachment::path(path).file_name().to_owned();
            if let Some(name) = file["uploaded"].as_str().map(last) {
                *file = name.as_str().into();
                names.push(name);
            } else {
                names.extend(
                    file.as_str().filter(|text| std::path::Path::new(text).is_absolute()).map(last),
                );
            }
        }
        case["expected"] = self.text.as_ref()?["reply"]["content"].clone();
        Some((json!({"cases": [case]}), names))
    }
}

impl Registry {
    /// Those of the calls that pass `filter` which make a case, the oldest first.
    pub fn calls_as_cases(&self, filter: CallFilter<'_>) -> Result<Vec<Value>> {
        let case =
            |call: super::CallSummary| self.call(&call.id).map(|call| call.as_case()).transpose();
        let cases =
            self.calls(filter)?.into_iter().rev().filter_map(case).collect::<Result<Vec<_>>>()?;
        if cases.is_empty() {
            Err(Diagnostic::error(
                Code::NoCases,
                "none of those calls was answered and has its text",
            )
            .hint("text is recorded once cuecard.yaml has `calls: {text: true}`"))?;
        }
        Ok(cases)
    }
}
