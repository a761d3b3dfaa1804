//! How well chunks match the words of a query, by BM25.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Scores, question_words};
use crate::index::terms::{self, Kind};
use crate::index::{FilteredSource, Index, Term, term};

/// Lucene's defaults: how soon repeats stop counting, and how much length is held against a chunk.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// An input with more distinct terms than a question has is talk around the question, and each of
/// its terms counts for less: together they count as the square root of their number.
const QUESTION_TERMS: f32 = 32.0;

/// An identifier names the thing asked about, however long ago it was said.
const IDENTIFIER_WEIGHT: f32 = 3.0;

/// Each character is also in two pairs, and most are only half of a word.
const CHARACTER_WEIGHT: f32 = 0.5;

/// Enough for a word of asking to break a tie, as between questions that are kept as examples.
const QUESTION_WORD_WEIGHT: f32 = 0.15;

/// The same beside vectors. There a chunk may share no word but those, and must not pass a nearer one.
const FUSED_QUESTION_WORD_WEIGHT: f32 = 0.01;

/// The score of each chunk, and that of a chunk of mean length with every term of the query once.
///
/// The query is the texts of each input. Chunks that are not eligible play no part, not even in how
/// rare a term is.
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
        filtered_sources.iter().map(|filtered| filtered.parsed.index(fields)).collect();
    let masks: Vec<Vec<bool>> = filtered_sources.iter().map(FilteredSource::mask).collect();
    let lengths = filtered_sources.iter().zip(&indexes).flat_map(|(filtered, index)| {
        filtered.eligible.iter().map(|&chunk| u64::from(index.lengths[chunk as usize]))
    });
    let total =
        filtered_sources.iter().map(|filtered| filtered.eligible.len()).sum::<usize>() as f32;
    let mean_length = (lengths.sum::<u64>() as f32 / total).max(1.0);

    let (mut ideal, mut holders) = (0.0, Vec::new());
    for (term, weight) in weights {
        holders.clear();
        for (source_index, index) in indexes.iter().enumerate() {
            let eligible = index.postings(term).filter(|(chunk, _)| masks[source_index][*chunk]);
            eligible.for_each(|(chunk, times)| holders.push((source_index, chunk, times as f32)));
        }
        let held = holders.len() as f32;
        let worth = weight * ((total - held + 0.5) / (held + 0.5)).ln_1p();
        ideal += worth / (1.0 + K1);
        for &(source_index, chunk, times) in &holders {
            let damping =
                K1 * (1.0 - B + B * indexes[source_index].lengths[chunk] as f32 / mean_length);
            scores[source_index][chunk] += worth * times / (times + damping);
        }
    }
    (scores, ideal)
}

/// How much each term of the query counts, in order of appearance.
fn weights(
    inputs: &[Vec<Cow<'_, str>>],
    question_word_weight: f32,
) -> IndexMap<Term, f32, foldhash::fast::RandomState> {
    let mut weights = IndexMap::default();
    let mut stems = HashMap::<Box<str>, Term>::default();
    for texts in inputs {
        let mut found = IndexMap::<Term, (Kind, f32), foldhash::fast::RandomState>::default();
        let mut add = |text: &str, kind, weight: f32| {
            let term = match stems.get(text) {
                _ if kind != Kind::Word => term(text, kind),
                Some(&stem) => stem,
                None => *stems.entry(text.into()).or_insert(term(text, kind)),
            };
            let known = found.entry(term).or_insert((kind, weight));
            if weight > known.1 {
                *known = (kind, weight);
            }
        };
        for text in texts {
            terms::for_each(&question_words::without_chinese(text), |text, kind| {
                let weight = match kind {
                    Kind::Identifier => IDENTIFIER_WEIGHT,
                    Kind::Character => CHARACTER_WEIGHT,
                    Kind::Word if question_words::is_english(text) => question_word_weight,
                    Kind::Word | Kind::Literal => 1.0,
                };
                add(text, kind, weight);
            });
            if !text.is_ascii() {
                terms::for_each(text, |text, kind| add(text, kind, question_word_weight));
            }
        }
        let diluted = (QUESTION_TERMS / found.len() as f32).sqrt().min(1.0);
        for (term, (kind, own)) in found {
            let weight: &mut f32 = weights.entry(term).or_default();
            *weight = weight.max(if kind == Kind::Identifier { own } else { own * diluted });
        }
    }
    weights
}
