//! How near chunks are to a query in meaning, by the cosine of their embeddings.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Item, cosine};
use cuecard_guard::{Channel, ScanInput};

use super::Query;
use crate::env::Environment;
use crate::guard::ChunkRef;
use crate::index::{ChunkId, FilteredSource, for_each_text};

/// The cosine of each of `chunks` that has a vector, or that `environment` can give one.
pub(super) fn similarities(
    filtered_sources: &[FilteredSource],
    chunks: &[ChunkId],
    query: &Query<'_>,
    environment: &dyn Environment,
) -> Result<Vec<(ChunkId, f32)>, Diagnostic> {
    let [for_question, for_chunks] = &query.scanners;
    let asked = || {
        let masked = query
            .question
            .iter()
            .filter(|_| environment.can_embed())
            .map(|text| for_question.redact(&ScanInput::new(text, Channel::Typed)));
        Some(masked.collect::<Vec<_>>().join("\n")).filter(|text| !text.trim().is_empty())
    };
    let target = match query.vector {
        Some(vector) => Some(vector.clone()),
        None => asked()
            .map(|text| environment.embed(&[text]))
            .transpose()?
            .and_then(|mut one| one.pop()),
    };
    let Some(target) = target else { return Ok(Vec::new()) };
    let (mut vectors, mut lacking, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    for &(source_index, chunk) in chunks {
        let source = filtered_sources[source_index as usize].source();
        match source.item(chunk as usize) {
            Item::Excerpt(excerpt) if let Some(vector) = &excerpt.vector => {
                vectors.push(((source_index, chunk), vector.clone()));
            }
            Item::Image(_) => {}
            _ if environment.can_embed() => {
                let mut text = String::new();
                for_each_text(source, chunk as usize, query.fields, |more| {
                    text.extend([
                        &ChunkRef {
                            parsed: &filtered_sources[source_index as usize].parsed,
                            index: chunk as usize,
                        }
                        .redact(more, for_chunks),
                        "\n",
                    ]);
                });
                if !text.trim().is_empty() {
                    lacking.push((source_index, chunk));
                    texts.push(text);
                }
            }
            _ => {}
        }
    }
    if !texts.is_empty() {
        vectors.extend(lacking.into_iter().zip(environment.embed(&texts)?));
    }
    let similarity = |((source_index, chunk), vector): (ChunkId, Arc<[f32]>)| {
        let similarity = cosine(&target, &vector).map_err(|error| {
            let source = filtered_sources[source_index as usize].source();
            let (name, locator) = (&source.name, source.item(chunk as usize).locator());
            Diagnostic {
                message: format!("the query and {name}#{locator}: {}", error.message),
                ..error
            }
        })?;
        Ok(((source_index, chunk), similarity as f32))
    };
    vectors.into_iter().map(similarity).collect()
}
