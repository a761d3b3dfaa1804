//! Scores chunks against the terms of a query with BM25.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Scores, question_words};
use crate::index::terms::{self, TermKind};
use crate::index::{FilteredSource, Index, Term, term};

/// Lucene's defaults for term frequency saturation (`K1`) and length normalization (`B`).
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// An input with more distinct terms than this is background rather than a question. Its terms are
/// down-weighted, so that their total weight grows with the square root of their number.
const QUESTION_TERMS: f32 = 32.0;

/// An identifier names the subject of the question, however early in the conversation it appeared.
const IDENTIFIER_WEIGHT: f32 = 3.0;

/// Each character also appears in two pairs, and most characters are only half of a word.
const CHARACTER_WEIGHT: f32 = 0.5;

/// Just enough for a question word to break a tie, such as between few-shot example questions.
const QUESTION_WORD_WEIGHT: f32 = 0.15;

/// The weight when embeddings are used too. A chunk that shares only question words must not beat a
/// closer semantic match.
const FUSED_QUESTION_WORD_WEIGHT: f32 = 0.01;

/// Returns the score of each chunk, and the ideal score: that of a chunk of average length that
/// contains every query term once.
///
/// `query` holds the texts of each input. Chunks that are not eligible are ignored, even for
/// document frequencies.
pub(super) fn scores(
    filtered_sources: &[FilteredSource],
    fields: &[String],
    query: &[Vec<Cow<'_, str>>],
    is_fused: bool,
) -> (Scores, f32) {
    let mut scores: Scores =
        filtered_sources.iter().map(|filtered| vec![0.0; filtered.source().len()]).collect();
    let weights =
        weights(query, if is_fused { FUSED_QUESTION_WORD_WEIGHT } else { QUESTION_WORD_WEIGHT });
    if weights.is_empty() {
        return (scores, 0.0);
    }
    let indexes: Vec<Arc<Index>> =
        filtered_sources.iter().map(|filtered| filtered.indexed.index(fields)).collect();
    let masks: Vec<Vec<bool>> = filtered_sources.iter().map(FilteredSource::mask).collect();
    let lengths = filtered_sources.iter().zip(&indexes).flat_map(|(filtered, index)| {
        filtered.eligible.iter().map(|&chunk| u64::from(index.lengths[chunk as usize]))
    });
    let total =
        filtered_sources.iter().map(|filtered| filtered.eligible.len()).sum::<usize>() as f32;
    let mean_length = (lengths.sum::<u64>() as f32 / total).max(1.0);

    let mut ideal = 0.0;
    let mut matches = Vec::new();
    for (term, weight) in weights {
        matches.clear();
        for (source_index, index) in indexes.iter().enumerate() {
            let eligible = index.postings(term).filter(|(chunk, _)| masks[source_index][*chunk]);
            for (chunk, frequency) in eligible {
                matches.push((source_index, chunk, frequency as f32));
            }
        }
        let document_frequency = matches.len() as f32;
        let weighted_idf =
            weight * ((total - document_frequency + 0.5) / (document_frequency + 0.5)).ln_1p();
        ideal += weighted_idf / (1.0 + K1);
        for &(source_index, chunk, frequency) in &matches {
            let damping =
                K1 * (1.0 - B + B * indexes[source_index].lengths[chunk] as f32 / mean_length);
            scores[source_index][chunk] += weighted_idf * frequency / (frequency + damping);
        }
    }
    (scores, ideal)
}

/// Returns the weight of each query term, in order of appearance.
fn weights(
    inputs: &[Vec<Cow<'_, str>>],
    question_word_weight: f32,
) -> IndexMap<Term, f32, foldhash::fast::RandomState> {
    let mut weights = IndexMap::default();
    let mut stems = HashMap::<Box<str>, Term>::default();
    for texts in inputs {
        let mut input_terms =
            IndexMap::<Term, (TermKind, f32), foldhash::fast::RandomState>::default();
        let mut add = |text: &str, kind, weight: f32| {
            let term = match stems.get(text) {
                _ if kind != TermKind::Word => term(text, kind),
                Some(&stem) => stem,
                None => *stems.entry(text.into()).or_insert(term(text, kind)),
            };
            let known = input_terms.entry(term).or_insert((kind, weight));
            if weight > known.1 {
                *known = (kind, weight);
            }
        };
        for text in texts {
            terms::for_each(&question_words::without_chinese(text), |text, kind| {
                let weight = match kind {
                    TermKind::Identifier => IDENTIFIER_WEIGHT,
                    TermKind::Character => CHARACTER_WEIGHT,
                    TermKind::Word if question_words::is_english(text) => question_word_weight,
                    TermKind::Word | TermKind::Literal => 1.0,
                };
                add(text, kind, weight);
            });
            if !text.is_ascii() {
                terms::for_each(text, |text, kind| add(text, kind, question_word_weight));
            }
        }
        let dilution = (QUESTION_TERMS / input_terms.len() as f32).sqrt().min(1.0);
        for (term, (kind, base_weight)) in input_terms {
            let weight: &mut f32 = weights.entry(term).or_default();
            *weight = weight.max(if kind == TermKind::Identifier {
                base_weight
            } else {
                base_weight * dilution
            });
        }
    }
    weights
}
