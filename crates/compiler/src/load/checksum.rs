//! Computes a prompt's checksum, which covers exactly what affects its requests.
//!
//! The parsed prompt is hashed, so comments, quoting and key order do not matter. Only keys that
//! are set are included, so adding a key to the file format changes no existing checksum.

use std::collections::BTreeMap;

use cuecard_core::Digest;

use super::Step;
use super::fragments::FragmentLibrary;
use super::spec::PromptSpec;

pub(super) fn checksum<'a>(
    spec: &PromptSpec,
    library: &FragmentLibrary<'_>,
    steps: impl Iterator<Item = &'a Step>,
) -> String {
    let mut spec = spec.clone();
    if let Some(inputs) = &mut spec.inputs {
        inputs.sort_keys();
    }
    let fragments: BTreeMap<_, _> =
        library.loaded.iter().map(|(name, fragment)| (name, &fragment.version)).collect();
    let mut all = serde_json::json!({"format": 1, "prompt": spec, "fragments": fragments});
    for step in steps {
        all["steps"][&*step.input.name] = (*step.prompt.identity.checksum).into();
    }
    if let Some(steps) = all.get_mut("steps") {
        steps.sort_all_objects();
    }
    Digest::of(all.to_string())
}
