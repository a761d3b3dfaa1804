//! Embeds a long text in windows, because an embedding model reads only the start of a text.

use std::sync::Arc;

use cuecard_core::Diagnostic;

use crate::env::Environment;
use crate::tool_results::split_point;

type Vector = Arc<[f32]>;

/// Returns the embedding of each window of `texts`, in order, with the item that its text belongs to.
pub(super) fn embed_windows<T: Copy>(
    texts: impl IntoIterator<Item = (T, String)>,
    environment: &dyn Environment,
) -> Result<Vec<(T, Vector)>, Diagnostic> {
    let max_bytes = environment.embedding_window();
    let mut items = Vec::new();
    let mut windows = Vec::new();
    for (item, text) in texts {
        let mut rest = &text[..];
        while !rest.trim().is_empty() {
            // The windows are about equally long, since a few words alone would match by chance.
            let count = rest.len().div_ceil(max_bytes);
            let end = if count == 1 {
                rest.len()
            } else {
                split_point(rest, max_bytes.min(rest.len() / count * 5 / 4))
            };
            items.push(item);
            windows.push(rest[..end].to_owned());
            rest = &rest[end..];
        }
    }
    if windows.is_empty() {
        return Ok(Vec::new());
    }
    Ok(items.into_iter().zip(environment.embed(&windows)?).collect())
}

/// Keeps only the highest of the consecutive `similarities` of each item.
pub(super) fn best_of_each<T: PartialEq>(mut similarities: Vec<(T, f32)>) -> Vec<(T, f32)> {
    similarities.dedup_by(|(item, similarity), (first, best)| {
        if item == first {
            *best = best.max(*similarity);
        }
        item == first
    });
    similarities
}
