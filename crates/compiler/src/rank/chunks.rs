//! Ranks the chunks of a section of files.

use super::windows::{best_of_each, embed_windows};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Item, SourceBlock, cosine};

use super::Query;
use super::bm25::{Corpus, Matches};
use super::fusion::relevance;
use crate::env::Environment;
use crate::guard::ChunkRef;
use crate::index::{ChunkId, FilteredSource, Index, for_each_text};

/// Returns every eligible chunk that reaches the query's `min_score`, best match first. Ties are broken by the
/// retriever's score, and then by the original order. Images have no text to match. An image file comes first, and a
/// scanned page comes after the text that matches but before the text that does not.
pub(crate) fn rank(
    filtered_sources: &[FilteredSource],
    query: &Query<'_>,
    environment: &dyn Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<ChunkId>, Diagnostic> {
    let mut chunks =
        Vec::with_capacity(filtered_sources.iter().map(|filtered| filtered.eligible.len()).sum());
    // The chunks of all sources are numbered consecutively, and this has the first number of each source.
    let mut offsets = vec![0];
    for (filtered, source) in filtered_sources.iter().zip(0..) {
        chunks.extend(filtered.eligible.iter().map(|&chunk| ChunkId { source, chunk }));
        offsets.push(offsets[source as usize] + filtered.source().len());
    }
    if filtered_sources.iter().any(FilteredSource::is_retrieved) {
        sort_by_retriever_score(&mut chunks, filtered_sources);
    }
    if chunks.is_empty() || query.is_empty() {
        return Ok(chunks);
    }
    let number = |id: ChunkId| offsets[id.source()] + id.chunk();
    let similarities = similarities(filtered_sources, &chunks, query, environment)?;
    let similarities: Vec<_> =
        similarities.into_iter().map(|(id, cosine)| (number(id), cosine)).collect();
    if similarities.is_empty() && query.vector.is_some() {
        warnings.push(Diagnostic::warning(
            Code::NoVectors,
            "`rank_by` has a vector, but no chunk has one to compare",
        ));
    }
    let matches = search(filtered_sources, &offsets, query, !similarities.is_empty());
    let mut scores = relevance(matches, &similarities, query.min_score);
    for (filtered, offset) in filtered_sources.iter().zip(&offsets) {
        let source = filtered.source();
        let image_score = if source.image().is_some() { f32::INFINITY } else { f32::MIN_POSITIVE };
        for (position, block) in source.blocks().iter().enumerate() {
            if matches!(block, SourceBlock::Image(_)) {
                scores[offset + source.chunk_range(position).start] = Some(image_score);
            }
        }
    }
    Ok(sorted_by_score(&chunks, |id| scores[number(id)]))
}

/// Matches the query's terms against the eligible chunks.
fn search(
    filtered_sources: &[FilteredSource],
    offsets: &[usize],
    query: &Query<'_>,
    is_fused: bool,
) -> Matches {
    let indexes: Vec<Arc<Index>> =
        filtered_sources.iter().map(|filtered| filtered.indexed.index(query.fields)).collect();
    let lengths: Vec<u32> = indexes.iter().flat_map(|index| &index.lengths).copied().collect();
    let is_eligible: Vec<bool> = filtered_sources.iter().flat_map(FilteredSource::mask).collect();
    let eligible_lengths =
        || lengths.iter().zip(&is_eligible).filter(|(_, is_eligible)| **is_eligible);
    let corpus = Corpus {
        size: lengths.len(),
        count: eligible_lengths().count(),
        total_length: eligible_lengths().map(|(length, _)| u64::from(*length)).sum(),
        length: |chunk| lengths[chunk],
        postings: |term, postings: &mut Vec<_>| {
            for (index, offset) in indexes.iter().zip(offsets) {
                let numbered = index
                    .postings(term)
                    .map(|(chunk, frequency)| (offset + chunk, frequency as u32));
                postings.extend(numbered.filter(|(chunk, _)| is_eligible[*chunk]));
            }
        },
    };
    corpus.search(&query.inputs, is_fused)
}

/// Returns the similarity of each chunk that has an embedding, or that the environment can embed.
fn similarities(
    filtered_sources: &[FilteredSource],
    chunks: &[ChunkId],
    query: &Query<'_>,
    environment: &dyn Environment,
) -> Result<Vec<(ChunkId, f32)>, Diagnostic> {
    let Some(target) = query.embedding(environment)? else { return Ok(Vec::new()) };
    let mut vectors = Vec::new();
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
                // A source name, such as a long URL, would dilute the meaning.
                for_each_text(source, id.chunk(), query.fields, false, |part| {
                    text.extend([&chunk_ref.redact(part, &query.item_scanner), "\n"]);
                });
                texts.push((id, text));
            }
            _ => {}
        }
    }
    vectors.extend(embed_windows(texts, environment)?);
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
    vectors.into_iter().map(similarity).collect::<Result<_, _>>().map(best_of_each)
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

/// Returns the `chunks` that have a `score`, with the highest first. Chunks with equal scores keep their order.
fn sorted_by_score(chunks: &[ChunkId], score: impl Fn(ChunkId) -> Option<f32>) -> Vec<ChunkId> {
    // No score is negative, so the bit patterns sort in the same order as the scores.
    let score_bits = |id: &ChunkId| score(*id).map(f32::to_bits);
    // A single integer is the fastest key to sort. Its high half is the inverted score, and its low
    // half is the chunk's position.
    let mut keys: Vec<u64> = Vec::with_capacity(chunks.len());
    for (id, position) in chunks.iter().zip(0_u64..) {
        if let Some(bits @ 1..) = score_bits(id) {
            keys.push(u64::from(!bits) << 32 | position);
        }
    }
    keys.sort_unstable();
    let mut ranked = Vec::with_capacity(chunks.len());
    ranked.extend(keys.into_iter().map(|key| chunks[key as u32 as usize]));
    ranked.extend(chunks.iter().filter(|id| score_bits(id) == Some(0)));
    ranked
}
