//! The interface to a second prompt injection detector, which is slower than the built-in one and optional.

use std::fmt::Debug;
use std::ops::Range;

use cuecard_core::{Diagnostic, is_unspaced};

use crate::kind::{Hit, Kind};

/// A shorter text, such as a key, a number or a name, has no room for an instruction.
const MIN_CLASSIFIED_BYTES: usize = 12;

/// A text without spaces is a name or an ID, unless it is long enough for words that are joined in another way.
const MIN_UNSPACED_BYTES: usize = 24;

/// A model that finds prompt injections.
pub trait InjectionClassifier: Debug + Send + Sync {
    /// Returns the byte ranges of `text` that contain a prompt injection, in order and without overlap.
    fn find_injections(&self, text: &str) -> Result<Vec<Range<usize>>, Diagnostic>;
}

/// Adds what `classifier` finds in `text` to `hits`, unless those already have an attack in the same place.
pub(crate) fn add_hits(classifier: &dyn InjectionClassifier, text: &str, hits: &mut Vec<Hit>) {
    let has_words = text.len() >= MIN_UNSPACED_BYTES
        || text.trim().contains(|c: char| c.is_whitespace() || is_unspaced(c));
    if text.len() < MIN_CLASSIFIED_BYTES || !has_words || !text.contains(char::is_alphabetic) {
        return;
    }
    let Ok(spans) = classifier.find_injections(text) else {
        // A text that could not be checked must not pass as harmless.
        return hits.push(Hit::new(Kind::Injection, "classifier-failed", 0..text.len()));
    };
    let mut attack_starts = Vec::from_iter(
        hits.iter()
            .filter(|hit| !hit.kind.is_sensitive() && hit.kind != Kind::Invisible)
            .map(|hit| hit.span.start),
    );
    attack_starts.sort_unstable();
    for span in spans {
        let next = attack_starts.get(attack_starts.partition_point(|start| *start < span.start));
        if next.is_none_or(|start| *start >= span.end) {
            hits.push(Hit::new(Kind::Injection, "classifier", span));
        }
    }
}
