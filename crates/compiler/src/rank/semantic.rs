//! Scores chunks by the cosine similarity between their embeddings and the query's.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Item, cosine};
use cuecard_guard::{Channel, ScanInput};

use super::Query;
use crate::env::Environment;
use crate::guard::ChunkRef;
use crate::index::{ChunkId, FilteredSource, for_each_text};

/// Returns the similarity of each chunk that has an embedding, or that the environment can embed.
pub(super) fn similarities(
    filtered_sources: &[FilteredSource],
    chunks: &[ChunkId],
    query: &Query<'_>,
    environment: &dyn Environment,
) -> Result<Vec<(ChunkId, f32)>, Diagnostic> {
    let Some(target) = query_vector(query, environment)? else { return Ok(Vec::new()) };
    let mut vectors = Vec::new();
    let mut unembedded = Vec::new();
    let mut texts = Vec::new();
    for &id in chunks {
        let source = filtered_sources[id.source()].source();
        match source.item(id.chunk()) {
            Item::Excerpt(excerpt) if let Some(vector) = &excerpt.vector => {
                vectors.push((id, vector.clone()));
            }
            Item::Image(_) => {}
            _ if environment.can_embed() => {
                let mut text = String::new();
                let chunk_ref =
                    ChunkRef { indexed: &filtered_sources[id.source()].indexed, index: id.chunk() };
                for_each_text(source, id.chunk(), query.fields, |part| {
                    text.extend([&chunk_ref.redact(part, &query.chunk_scanner), "\n"]);
                });
                if !text.trim().is_empty() {
                    unembedded.push(id);
                    texts.push(text);
                }
            }
            _ => {}
        }
    }
    if !texts.is_empty() {
        vectors.extend(unembedded.into_iter().zip(environment.embed(&texts)?));
    }
    let similarity = |(id, vector): (ChunkId, Arc<[f32]>)| {
        let similarity = cosine(&target, &vector).map_err(|error| {
            let source = filtered_sources[id.source()].source();
            let name = &source.name;
            let locator = source.item(id.chunk()).locator();
            Diagnostic {
                message: format!("the query and {name}#{locator}: {}", error.message),
                ..error
            }
        })?;
        Ok((id, similarity as f32))
    };
    vectors.into_iter().map(similarity).collect()
}

/// Returns the caller's query vector, or else embeds the question with its sensitive data masked.
fn query_vector(
    query: &Query<'_>,
    environment: &dyn Environment,
) -> Result<Option<Arc<[f32]>>, Diagnostic> {
    if let Some(vector) = query.vector {
        return Ok(Some(vector.clone()));
    }
    if !environment.can_embed() {
        return Ok(None);
    }
    let redact = |text| query.question_scanner.redact(&ScanInput::new(text, Channel::User));
    let masked: Vec<_> = query.question.iter().map(|text| redact(text)).collect();
    let question = masked.join("\n");
    if question.trim().is_empty() {
        return Ok(None);
    }
    Ok(environment.embed(&[question])?.pop())
}
