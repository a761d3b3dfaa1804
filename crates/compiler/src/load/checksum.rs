//! A prompt's checksum: over all that affects a request, and nothing else.
//!
//! It is taken over the parsed prompt, so comments, quoting and the order of keys do not matter,
//! and over only the keys that are set, so a key added to the format later changes no checksum.

use std::collections::BTreeMap;

use cuecard_core::Digest;

use super::Step;
use super::fragments::Library;
use super::spec::PromptSpec;

pub(super) fn checksum(spec: &PromptSpec, library: &Library<'_>, steps: &[Step]) -> String {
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
