//! Scores documents against the terms of a query with BM25.

use std::borrow::Cow;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::question_words;
use crate::index::terms::{self, TermKind};
use crate::index::{Term, term};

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

/// How well each document matches the terms of a query.
pub(super) struct Matches {
    /// The BM25 score of each document.
    pub(super) scores: Vec<f32>,
    /// The weighted share of the query's terms that each document has, from 0 to 1.
    pub(super) coverage: Vec<f32>,
    /// The score of a document of average length that contains every query term once.
    pub(super) ideal: f32,
}

/// The documents that a query is matched against, numbered from zero.
pub(super) struct Corpus<L, P> {
    /// One more than the highest number of a document.
    pub(super) size: usize,
    /// How many of the documents take part. The others are ignored, even for document frequencies.
    pub(super) count: usize,
    /// The total length of those, in terms.
    pub(super) total_length: u64,
    /// Returns a document's length in terms.
    pub(super) length: L,
    /// Appends each document that contains a term, with the number of occurrences.
    pub(super) postings: P,
}

impl<L: Fn(usize) -> u32, P: Fn(Term, &mut Vec<(usize, u32)>)> Corpus<L, P> {
    /// Matches `query`, which holds the texts of each input.
    pub(super) fn search(&self, query: &[Vec<Cow<'_, str>>], is_fused: bool) -> Matches {
        let mut matches =
            Matches { scores: vec![0.0; self.size], coverage: vec![0.0; self.size], ideal: 0.0 };
        let total = self.count as f32;
        let mean_length = (self.total_length as f32 / total).max(1.0);
        let mut total_weight = f32::MIN_POSITIVE;
        let mut postings = Vec::new();
        for (term, weight) in
            weights(query, if is_fused { FUSED_QUESTION_WORD_WEIGHT } else { QUESTION_WORD_WEIGHT })
        {
            postings.clear();
            (self.postings)(term, &mut postings);
            let document_frequency = postings.len() as f32;
            let weighted_idf =
                weight * ((total - document_frequency + 0.5) / (document_frequency + 0.5)).ln_1p();
            total_weight += weighted_idf;
            for &(document, frequency) in &postings {
                let damping = K1 * (1.0 - B + B * (self.length)(document) as f32 / mean_length);
                matches.scores[document] +=
                    weighted_idf * frequency as f32 / (frequency as f32 + damping);
                matches.coverage[document] += weighted_idf;
            }
        }
        for share in &mut matches.coverage {
            *share /= total_weight;
        }
        Matches { ideal: total_weight / (1.0 + K1), ..matches }
    }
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
