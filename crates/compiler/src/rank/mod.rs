//! The fourth stage: orders a section's chunks by how well they answer the query, in their words
//! and, where there are vectors, in their meaning.

mod asking;
mod meaning;
mod words;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item};

use crate::env::Environment;
use crate::guard::Sentry;
use crate::index::{ChunkId, Offer};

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
    pub(crate) sentries: [Sentry<'a>; 2],
}

/// Every eligible chunk, the best match for `query` first. Ties go by a retriever's own score, and
/// then stay in the order in which they came. An image has no words to match, and goes first.
pub(crate) fn rank(
    offers: &[Offer],
    query: &Query<'_>,
    world: &dyn Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<ChunkId>, Diagnostic> {
    let mut chunks = Vec::with_capacity(offers.iter().map(|offer| offer.eligible.len()).sum());
    for (offer, index) in offers.iter().zip(0..) {
        chunks.extend(offer.eligible.iter().map(|&chunk| (index, chunk)));
    }
    let excerpt = |(offer, chunk): ChunkId| match offers[offer as usize]
        .source()
        .item(chunk as usize)
    {
        Item::Excerpt(excerpt) => (excerpt.score.unwrap_or(f64::NEG_INFINITY), excerpt.position),
        _ => (0.0, 0),
    };
    if offers.iter().any(Offer::is_retrieved) {
        chunks.sort_by(|&a, &b| {
            let (a, b) = (excerpt(a), excerpt(b));
            b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
        });
    }
    if chunks.is_empty() || (query.inputs.iter().all(Vec::is_empty) && query.vector.is_none()) {
        return Ok(chunks);
    }
    let similarities = meaning::similarities(offers, &chunks, query, world)?;
    let (mut scores, ideal) =
        words::scores(offers, query.fields, &query.inputs, !similarities.is_empty());
    match similarities {
        none if none.is_empty() => warnings.extend(query.vector.map(|_| {
            Diagnostic::warning(
                Code::NoVectors,
                "`rank_by` has a vector, but no chunk has one to compare",
            )
        })),
        similarities => fuse(&mut scores, ideal, &similarities),
    }
    for (offer, scores) in offers.iter().zip(&mut scores) {
        if offer.source().image().is_some() {
            scores.fill(f32::INFINITY);
        }
    }
    // No score is negative, so their bits are in the same order as they are.
    let score = |&(offer, chunk): &ChunkId| scores[offer as usize][chunk as usize].to_bits();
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
    for &((offer, chunk), cosine) in similarities {
        // Among few chunks, a hair's difference should not be stretched over the whole scale.
        scores[offer as usize][chunk as usize] += (cosine - least) / (most - least).max(0.1);
    }
}
