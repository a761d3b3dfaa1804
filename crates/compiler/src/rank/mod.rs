//! Ranks a section's chunks by relevance to the query, using BM25 and, when embeddings are
//! available, semantic similarity.

mod bm25;
mod question_words;
mod semantic;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item};

use crate::env::Environment;
use crate::guard::InputScanner;
use crate::index::{ChunkId, FilteredSource};

/// A score for each chunk of each source.
type Scores = Vec<Vec<f32>>;

/// The values of `rank_by` and `rank_fields` in one call.
pub(crate) struct Query<'a> {
    /// The texts of each input.
    pub(crate) inputs: Vec<Vec<Cow<'a, str>>>,
    /// The texts to embed, unless there is a `vector`.
    pub(crate) question: Vec<Cow<'a, str>>,
    pub(crate) vector: Option<&'a Arc<[f32]>>,
    pub(crate) fields: &'a [String],
    /// Masks the question before it is sent to the embedding model.
    pub(crate) question_scanner: InputScanner<'a>,
    /// Masks the chunks before they are sent to the embedding model.
    pub(crate) chunk_scanner: InputScanner<'a>,
}

/// Returns every eligible chunk, best match first. Ties are broken by the retriever's score, and
/// then by the original order. Images have no text to match, and always come first.
pub(crate) fn rank(
    filtered_sources: &[FilteredSource],
    query: &Query<'_>,
    environment: &dyn Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<ChunkId>, Diagnostic> {
    let mut chunks =
        Vec::with_capacity(filtered_sources.iter().map(|filtered| filtered.eligible.len()).sum());
    for (filtered, source) in filtered_sources.iter().zip(0..) {
        chunks.extend(filtered.eligible.iter().map(|&chunk| ChunkId { source, chunk }));
    }
    if filtered_sources.iter().any(FilteredSource::is_retrieved) {
        sort_by_retriever_score(&mut chunks, filtered_sources);
    }
    if chunks.is_empty() || (query.inputs.iter().all(Vec::is_empty) && query.vector.is_none()) {
        return Ok(chunks);
    }
    let similarities = semantic::similarities(filtered_sources, &chunks, query, environment)?;
    let (mut scores, ideal) =
        bm25::scores(filtered_sources, query.fields, &query.inputs, !similarities.is_empty());
    if !similarities.is_empty() {
        fuse(&mut scores, ideal, &similarities);
    } else if query.vector.is_some() {
        let message = "`rank_by` has a vector, but no chunk has one to compare";
        warnings.push(Diagnostic::warning(Code::NoVectors, message));
    }
    for (filtered, scores) in filtered_sources.iter().zip(&mut scores) {
        if filtered.source().image().is_some() {
            scores.fill(f32::INFINITY);
        }
    }
    Ok(sorted_by_score(&chunks, &scores))
}

/// Sorts by the scores of the caller's retriever, highest first, and then by the caller's order.
fn sort_by_retriever_score(chunks: &mut [ChunkId], filtered_sources: &[FilteredSource]) {
    let score_and_position = |id: ChunkId| match filtered_sources[id.source()]
        .source()
        .item(id.chunk())
    {
        Item::Excerpt(excerpt) => (excerpt.score.unwrap_or(f64::NEG_INFINITY), excerpt.position),
        _ => (0.0, 0),
    };
    chunks.sort_by(|&a, &b| {
        let (a_score, a_position) = score_and_position(a);
        let (b_score, b_position) = score_and_position(b);
        b_score.total_cmp(&a_score).then(a_position.cmp(&b_position))
    });
}

/// Returns `chunks` with the highest score first. Chunks with equal scores keep their order.
fn sorted_by_score(chunks: &[ChunkId], scores: &Scores) -> Vec<ChunkId> {
    // No score is negative, so the bit patterns sort in the same order as the scores.
    let score_bits = |id: &ChunkId| scores[id.source()][id.chunk()].to_bits();
    // A single integer is the fastest key to sort. Its high half is the inverted score, and its low
    // half is the chunk's position.
    let mut keys: Vec<u64> = Vec::with_capacity(chunks.len());
    for (id, position) in chunks.iter().zip(0_u64..) {
        let bits = score_bits(id);
        if bits > 0 {
            keys.push(u64::from(!bits) << 32 | position);
        }
    }
    keys.sort_unstable();
    let mut ranked = Vec::with_capacity(chunks.len());
    ranked.extend(keys.into_iter().map(|key| chunks[key as u32 as usize]));
    ranked.extend(chunks.iter().filter(|id| score_bits(id) == 0));
    ranked
}

/// Adds the BM25 and similarity scores, each normalized to the range 0 to 1.
///
/// Rank fusion would let a chunk that shares only "the" with the query beat the closest semantic
/// match. So BM25 scores are divided by at least half of `ideal`, even if no chunk scores that
/// high.
fn fuse(scores: &mut Scores, ideal: f32, similarities: &[(ChunkId, f32)]) {
    let best =
        scores.iter().flatten().copied().fold((ideal / 2.0).max(f32::MIN_POSITIVE), f32::max);
    for score in scores.iter_mut().flatten() {
        *score /= best;
    }
    let cosines = || similarities.iter().map(|(_, cosine)| *cosine);
    let least = cosines().fold(1.0, f32::min);
    let most = cosines().fold(-1.0, f32::max);
    for &(id, cosine) in similarities {
        // With few chunks, a tiny difference should not be stretched over the whole range.
        scores[id.source()][id.chunk()] += (cosine - least) / (most - least).max(0.1);
    }
}
