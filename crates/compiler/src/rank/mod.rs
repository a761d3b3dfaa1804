//! The fourth stage: orders a section's chunks by how well they answer the query, in their words
//! and, where there are vectors, in their meaning.

mod bm25;
mod question_words;
mod semantic;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item};

use crate::env::Environment;
use crate::guard::InputScanner;
use crate::index::{ChunkId, FilteredSource};

/// A number for each chunk of each offer's source.
type Scores = Vec<Vec<f32>>;

/// What `rank_by` and `rank_fields` come to in one call.
pub(crate) struct Query<'a> {
    /// The texts of each input.
    pub(crate) inputs: Vec<Vec<Cow<'a, str>>>,
    /// Those whose meaning is looked for, unless there is a `vector`.
    pub(crate) question: Vec<Cow<'a, str>>,
    pub(crate) vector: Option<&'a Arc<[f32]>>,
    pub(crate) fields: &'a [String],
    /// What masks the question, and the chunks, before they leave to be embedded.
    pub(crate) scanners: [InputScanner<'a>; 2],
}

/// Every eligible chunk, the best match for `query` first. Ties go by a retriever's own score, and
/// then stay in the order in which they came. An image has no words to match, and goes first.
pub(crate) fn rank(
    filtered_sources: &[FilteredSource],
    query: &Query<'_>,
    environment: &dyn Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<ChunkId>, Diagnostic> {
    let mut chunks =
        Vec::with_capacity(filtered_sources.iter().map(|filtered| filtered.eligible.len()).sum());
    for (filtered, index) in filtered_sources.iter().zip(0..) {
        chunks.extend(filtered.eligible.iter().map(|&chunk| (index, chunk)));
    }
    let excerpt = |(source_index, chunk): ChunkId| match filtered_sources[source_index as usize]
        .source()
        .item(chunk as usize)
    {
        Item::Excerpt(excerpt) => (excerpt.score.unwrap_or(f64::NEG_INFINITY), excerpt.position),
        _ => (0.0, 0),
    };
    if filtered_sources.iter().any(FilteredSource::is_retrieved) {
        chunks.sort_by(|&a, &b| {
            let (a, b) = (excerpt(a), excerpt(b));
            b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
        });
    }
    if chunks.is_empty() || (query.inputs.iter().all(Vec::is_empty) && query.vector.is_none()) {
        return Ok(chunks);
    }
    let similarities = semantic::similarities(filtered_sources, &chunks, query, environment)?;
    let (mut scores, ideal) =
        bm25::scores(filtered_sources, query.fields, &query.inputs, !similarities.is_empty());
    match similarities {
        none if none.is_empty() => warnings.extend(query.vector.map(|_| {
            Diagnostic::warning(
                Code::NoVectors,
                "`rank_by` has a vector, but no chunk has one to compare",
            )
        })),
        similarities => fuse(&mut scores, ideal, &similarities),
    }
    for (filtered, scores) in filtered_sources.iter().zip(&mut scores) {
        if filtered.source().image().is_some() {
            scores.fill(f32::INFINITY);
        }
    }
    // No score is negative, so their bits are in the same order as they are.
    let score =
        |&(source_index, chunk): &ChunkId| scores[source_index as usize][chunk as usize].to_bits();
    let mut order = Vec::with_capacity(chunks.len());
    // One number holds a score and a position, and plain numbers are the quickest to sort.
    let matching = chunks.iter().zip(0..).filter(|(id, _)| score(id) > 0);
    order.extend(matching.map(|(id, position): (_, u64)| u64::from(!score(id)) << 32 | position));
    order.sort_unstable();
    let mut ranked = Vec::with_capacity(chunks.len());
    ranked.extend(order.into_iter().map(|key| chunks[key as u32 as usize]));
    ranked.extend(chunks.iter().filter(|id| score(id) == 0));
    Ok(ranked)
}

/// Adds the two kinds of score, each on a scale from 0 to 1.
///
/// Fusing by rank would let a chunk that shares only "the" with the query pass the one that is nearest
/// in meaning. So words are measured against a good match, half the `ideal`, even if none is as good.
fn fuse(scores: &mut Scores, ideal: f32, similarities: &[(ChunkId, f32)]) {
    let best =
        scores.iter().flatten().copied().fold((ideal / 2.0).max(f32::MIN_POSITIVE), f32::max);
    scores.iter_mut().flatten().for_each(|score| *score /= best);
    let cosines = || similarities.iter().map(|(_, cosine)| *cosine);
    let (least, most) = (cosines().fold(1.0, f32::min), cosines().fold(-1.0, f32::max));
    for &((source_index, chunk), cosine) in similarities {
        // Among few chunks, a hair's difference should not be stretched over the whole scale.
        scores[source_index as usize][chunk as usize] += (cosine - least) / (most - least).max(0.1);
    }
}
