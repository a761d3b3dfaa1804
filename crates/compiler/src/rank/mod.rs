//! The fourth stage: orders a section's chunks by how well they answer the query, with BM25.
//!
//! No index is built. One pass over the chunks counts the query's terms and nothing else, which is
//! all that one query needs.

mod terms;

use std::borrow::Cow;

use cuecard_core::Body;
use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};

use self::terms::Kind;
use crate::intake::Offer;

/// Lucene's defaults: how soon repeats stop counting, and how much length is held against a chunk.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// An input with more distinct terms than a question has is talk around the question, and each of
/// its terms counts for less: together they count as the square root of their number.
const QUESTION_TERMS: f32 = 32.0;

/// An identifier names the thing asked about, however long ago it was said.
const IDENTIFIER_WEIGHT: f32 = 3.0;

/// A chunk, as the index of its offer and its index in that offer's source.
pub(crate) type ChunkId = (u32, u32);

/// Every eligible chunk, the best match for `query` first. Ties stay in source order.
///
/// The query is the texts of each input. An image has no words to match, and goes first.
pub(crate) fn rank(offers: &[Offer], query: &[Vec<Cow<'_, str>>]) -> Vec<ChunkId> {
    let chunks_of = |(offer, index): (&Offer, u32)| {
        offer.eligible.iter().map(|&chunk| (index, chunk)).collect::<Vec<_>>()
    };
    let chunks: Vec<ChunkId> = offers.iter().zip(0..).flat_map(chunks_of).collect();
    let mut query = Query::new(query);
    if query.weights.is_empty() {
        return chunks;
    }
    let counts = Counts::new(offers, &chunks, &mut query);
    let mut scored: Vec<(f32, ChunkId)> = counts.scores(&query).zip(chunks).collect();
    for (score, (offer, _)) in &mut scored {
        if matches!(offers[*offer as usize].source.body, Body::Image(_)) {
            *score = f32::INFINITY;
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, chunk)| chunk).collect()
}

struct Query {
    stemmer: Stemmer,
    /// The number of each term, words by their stems.
    numbers: HashMap<Box<str>, u32>,
    weights: Vec<f32>,
    /// The words met so far, each with the number of its stem: stemming is the slow part.
    words: HashMap<Box<str>, Option<u32>>,
}

impl Query {
    fn new(inputs: &[Vec<Cow<'_, str>>]) -> Self {
        let (numbers, weights, words) = Default::default();
        let mut query =
            Self { stemmer: Stemmer::create(Algorithm::English), numbers, weights, words };
        for texts in inputs {
            let (mut seen, mut found) = (HashSet::default(), Vec::new());
            for text in texts {
                terms::for_each(text, |term, kind| {
                    let number = query.add(term, kind);
                    if seen.insert((number, kind == Kind::Identifier)) {
                        found.push((number, kind));
                    }
                });
            }
            let diluted = (QUESTION_TERMS / found.len() as f32).sqrt().min(1.0);
            for (number, kind) in found {
                let weight = &mut query.weights[number as usize];
                *weight =
                    weight.max(if kind == Kind::Identifier { IDENTIFIER_WEIGHT } else { diluted });
            }
        }
        query
    }

    fn add(&mut self, term: &str, kind: Kind) -> u32 {
        if let Some(number) = self.number(term, kind) {
            return number;
        }
        let number = self.weights.len() as u32;
        self.weights.push(0.0);
        if kind == Kind::Word {
            self.numbers.insert(self.stemmer.stem(term).into(), number);
            self.words.insert(term.into(), Some(number));
        } else {
            self.numbers.insert(term.into(), number);
        }
        number
    }

    fn number(&mut self, term: &str, kind: Kind) -> Option<u32> {
        if kind != Kind::Word {
            return self.numbers.get(term).copied();
        }
        if let Some(&number) = self.words.get(term) {
            return number;
        }
        let number = self.numbers.get(&*self.stemmer.stem(term)).copied();
        self.words.insert(term.into(), number);
        number
    }
}

/// How often each of the query's terms occurs in each chunk.
struct Counts {
    /// The numbers of the matching terms, sorted within each chunk.
    matches: Vec<u32>,
    /// For each chunk, the end of its matches and its length in terms.
    chunks: Vec<(usize, u32)>,
}

impl Counts {
    fn new(offers: &[Offer], chunks: &[ChunkId], query: &mut Query) -> Self {
        let mut counts = Self { matches: Vec::new(), chunks: Vec::with_capacity(chunks.len()) };
        for &(offer, chunk) in chunks {
            let (start, mut length) = (counts.matches.len(), 0);
            let mut count = |text: &str| {
                terms::for_each(text, |term, kind| {
                    length += 1;
                    counts.matches.extend(query.number(term, kind));
                });
            };
            let source = &offers[offer as usize].source;
            match &source.body {
                Body::Table(table) => table.row(chunk as usize).cells().for_each(count),
                Body::Passages(passages) | Body::Json(passages) => {
                    let passage = &passages[chunk as usize];
                    passage.headings.iter().for_each(|heading| count(heading));
                    // Asking about `retry.rs` is asking about its chunks.
                    [&*source.name, &passage.text].into_iter().for_each(count);
                }
                Body::Image(_) => {}
            }
            counts.matches[start..].sort_unstable();
            counts.chunks.push((counts.matches.len(), length));
        }
        counts
    }

    /// For each chunk, its length and its runs of one term.
    fn runs(&self) -> impl Iterator<Item = (u32, impl Iterator<Item = &[u32]>)> {
        let starts = [0].into_iter().chain(self.chunks.iter().map(|(end, _)| *end));
        starts
            .zip(&self.chunks)
            .map(|(start, &(end, length))| (length, self.matches[start..end].chunk_by(u32::eq)))
    }

    fn scores(&self, query: &Query) -> impl Iterator<Item = f32> {
        let mut holders = vec![0_u32; query.weights.len()];
        self.runs().flat_map(|(_, runs)| runs).for_each(|run| holders[run[0] as usize] += 1);
        let total = self.chunks.len() as f32;
        let rarity =
            |holders: u32| ((total - holders as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p();
        let worth: Vec<f32> =
            holders.into_iter().zip(&query.weights).map(|(n, weight)| weight * rarity(n)).collect();
        let lengths: u64 = self.chunks.iter().map(|(_, length)| u64::from(*length)).sum();
        let mean_length = (lengths as f32 / total).max(1.0);
        self.runs().map(move |(length, runs)| {
            let damping = K1 * (1.0 - B + B * length as f32 / mean_length);
            let gain = |run: &[u32]| {
                worth[run[0] as usize] * run.len() as f32 / (run.len() as f32 + damping)
            };
            runs.map(gain).fold(0.0, |sum, gain| sum + gain)
        })
    }
}
