//! Converts recorded calls to eval cases.

use std::path::Path;

use cuecard_compiler::Attachment;
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use serde_json::{Map, Value, json};

use super::{CallFilter, CallRecord};
use crate::state::Registry;

impl CallRecord {
    /// Converts the call to one line of a JSON Lines case file. Returns `None` unless the call's text was
    /// recorded and a model responded. Checks can read the response as `reply`, and the latest feedback by its
    /// metric's name.
    pub fn as_case(&self) -> Option<Value> {
        // A call without a manifest never reached a model.
        self.manifest.as_ref()?;
        let text = self.text.as_ref()?;
        let mut metadata: Map<_, _> = self
            .feedback
            .iter()
            .map(|feedback| (feedback.metric.clone(), feedback.value.into()))
            .collect();
        metadata.insert("reply".into(), text["reply"]["content"].clone());
        Some(json!({"id": self.summary.id, "inputs": text["inputs"], "metadata": metadata}))
    }

    /// Converts `calls` with [`Self::as_case`], skipping those that cannot be converted. Fails if none can be.
    pub fn to_cases(calls: impl IntoIterator<Item = Result<Self>>) -> Result<Vec<Value>> {
        let mut cases = Vec::new();
        for call in calls {
            cases.extend(call?.as_case());
        }
        if cases.is_empty() {
            let message = "none of those calls has both a response and recorded text";
            return Err(Diagnostic::error(Code::NoCases, message)
                .hint("text is recorded once cuecard.yaml has `calls: {text: true}`")
                .into());
        }
        Ok(cases)
    }

    /// Converts the call to a suite with one case, which expects the recorded response. Also returns the names
    /// of the input files that must be placed next to the suite, since file contents are not recorded. A person
    /// should review the suite before running it.
    pub fn as_suite(&self) -> Option<(Value, Vec<String>)> {
        let mut case = self.as_case()?;
        let mut names = Vec::new();
        let file_name = |path: &str| Attachment::path(path).file_name().to_owned();
        let inputs = case["inputs"].as_object_mut()?;
        for file in inputs.values_mut().filter_map(Value::as_array_mut).flatten() {
            if let Some(name) = file["uploaded"].as_str().map(file_name) {
                *file = name.as_str().into();
                names.push(name);
            } else if let Some(path) = file.as_str()
                && Path::new(path).is_absolute()
            {
                names.push(file_name(path));
            }
        }
        case["expected"] = self.text.as_ref()?["reply"]["content"].clone();
        Some((json!({"cases": [case]}), names))
    }
}

impl Registry {
    /// Converts the calls that match `filter` to eval cases, oldest first, skipping those that cannot be converted.
    pub fn calls_as_cases(&self, filter: CallFilter<'_>) -> Result<Vec<Value>> {
        let calls = self.calls(filter)?;
        CallRecord::to_cases(calls.iter().rev().map(|call| self.call(&call.id)))
    }
}
