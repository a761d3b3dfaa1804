//! Combines keyword matches with semantic similarity, and applies `min_score`.

use super::bm25::Matches;

/// The best keyword match counts as much as a cosine that is this many standard deviations higher.
const KEYWORD_WEIGHT: f32 = 6.0;

/// Keywords get their full weight if the best match has this share of the ideal score.
const CONFIDENT_SHARE: f32 = 0.4;

/// With few documents, a tiny difference in cosine should not count as a large one.
const MIN_DEVIATION: f32 = 0.04;

/// Returns each document's score, which is never negative, or `None` if it is below `min_score`. `similarities` has
/// the cosine of each document that has an embedding.
///
/// Scaling both scores to the same range would let a chance match of one word outweigh the closest semantic match,
/// as in a question in another language. So keywords count only as far as the best match covers the query.
pub(super) fn relevance(
    matches: Matches,
    similarities: &[(usize, f32)],
    min_score: Option<f32>,
) -> Vec<Option<f32>> {
    let Matches { mut scores, coverage: mut absolute, ideal } = matches;
    if !similarities.is_empty() {
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let confidence = (best / (ideal * CONFIDENT_SHARE)).min(1.0);
        for score in &mut scores {
            *score = *score / best * KEYWORD_WEIGHT * confidence * confidence;
        }
        let cosines = || similarities.iter().map(|(_, cosine)| *cosine);
        let count = similarities.len() as f32;
        let mean = cosines().sum::<f32>() / count;
        let deviation =
            (cosines().map(|cosine| (cosine - mean).powi(2)).sum::<f32>() / count).sqrt();
        let least = cosines().fold(1.0, f32::min);
        for &(document, cosine) in similarities {
            scores[document] += (cosine - least) / deviation.max(MIN_DEVIATION);
            absolute[document] = cosine.max(0.0);
        }
    }
    // The allowance is for rounding, so that a match of every term reaches a `min_score` of 1.
    let floor = min_score.unwrap_or(0.0) - 1e-5;
    scores
        .into_iter()
        .zip(absolute)
        .map(|(score, absolute)| (absolute >= floor).then_some(score))
        .collect()
}
