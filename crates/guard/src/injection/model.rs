//! A linear classifier over hashed words and concepts. It scores windows of one to three sentences,
//! so that an injected instruction is not diluted by the document around it.

use std::ops::Range;

use super::lexicon::{ASSENT, CLAUSE_END, COLON, COMMAND, Concepts, DETERMINER, SPEAKER};
use super::parsed::ParsedText;
use super::tokens::{self, mix};
use crate::kind::{Channel, Hit, Kind};

/// The number of weights for each channel.
pub const FEATURES: usize = 1 << 18;

/// The number of features, at the start of the table, that are reserved for concepts. There is one
/// for each ordered pair of concepts, and two for each single concept: in imperative position or
/// not.
pub const CONCEPT_FEATURES: usize = PAIR_FEATURES + 2 * 64;
const PAIR_FEATURES: usize = 64 * 64;

/// Concepts that produce no features. The rules need them for grammar, but they would crowd out the
/// meaningful concepts.
const GRAMMAR_CONCEPTS: Concepts = CLAUSE_END | COLON | DETERMINER | SPEAKER | COMMAND | ASSENT;

/// The quantization scale. A weight is multiplied by this and stored as a signed byte.
pub const QUANTIZATION_SCALE: f32 = 16.0;

/// The initial score of a window. A window whose final score is above zero is a prompt injection.
pub const BIAS: f32 = -4.0;

/// The maximum length of a sentence and of a window, in the units of `Token::position`, where a
/// word counts as two.
const MAX_SENTENCE_LENGTH: u32 = 56;
const MAX_WINDOW_LENGTH: u32 = 128;
const MAX_WINDOW_SENTENCES: usize = 3;

/// How many earlier concepts of its sentence a concept is paired with.
const PAIR_DISTANCE: usize = 3;

/// The weights for user text, followed by the weights for documents.
static WEIGHTS: &[u8; 2 * FEATURES] = include_bytes!("weights.bin");

/// The classifier's weights, indexed by channel and then by feature.
#[derive(Clone, Copy)]
pub struct Model<'a>(pub &'a [u8; 2 * FEATURES]);

impl Model<'static> {
    /// The built-in weights.
    pub const EMBEDDED: Self = Self(WEIGHTS);
}

/// A run of sentences that are scored together.
pub struct Window {
    /// The indexes of the sentences.
    pub sentences: Range<usize>,
    /// The factor by which the sum of their weights is multiplied.
    pub scale: f32,
}

impl Model<'_> {
    /// Adds a hit for each window that scores above zero and overlaps no window that is already
    /// reported.
    pub(super) fn find(self, parsed: &ParsedText, channel: Channel, hits: &mut Vec<Hit>) {
        let weights = &self.0[channel as usize * FEATURES..][..FEATURES];
        let sentences = sentences(parsed);
        let mut sums = vec![0_i32; sentences.len()];
        features(parsed, &sentences, |sentence, feature| {
            sums[sentence] += i32::from(weights[feature].cast_signed());
        });
        let mut is_reported = vec![false; sentences.len()];
        // Shorter windows come first, so that each reported span is as small as possible.
        for Window { sentences: window, scale } in windows(parsed, &sentences) {
            let score =
                sums[window.clone()].iter().sum::<i32>() as f32 * scale / QUANTIZATION_SCALE + BIAS;
            if score > 0.0 && !is_reported[window.clone()].contains(&true) {
                let tokens = sentences[window.start].start..sentences[window.end - 1].end;
                hits.push(Hit::new(Kind::Injection, "model", parsed.span(&tokens)));
                is_reported[window].fill(true);
            }
        }
    }
}

/// Returns the token range of each sentence. A long sentence is split, at a comma if possible.
pub(super) fn sentences(parsed: &ParsedText) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (index, token) in parsed.tokens.iter().enumerate() {
        let length = token.position - parsed.tokens[start].position;
        if token.ends_sentence()
            || length >= MAX_SENTENCE_LENGTH
            || (length >= MAX_SENTENCE_LENGTH / 2 && token.word == tokens::COMMA)
        {
            sentences.push(start..index + 1);
            start = index + 1;
        }
    }
    sentences
}

/// Returns the windows to score, those with the fewest sentences first.
pub(super) fn windows<'a>(
    parsed: &'a ParsedText,
    sentences: &'a [Range<usize>],
) -> impl Iterator<Item = Window> + 'a {
    let runs = (1..=MAX_WINDOW_SENTENCES).flat_map(|count| sentences.windows(count).enumerate());
    runs.filter_map(move |(first, run)| {
        let count = run.len();
        let length =
            parsed.tokens[run[count - 1].end - 1].position - parsed.tokens[run[0].start].position;
        // Divide by the square root of the length, so that neither long nor short windows are
        // favoured.
        let scale = 4.0 / ((length + 12) as f32).sqrt();
        (count == 1 || length <= MAX_WINDOW_LENGTH)
            .then_some(Window { sentences: first..first + count, scale })
    })
}

/// Calls `emit` with the sentence index and the feature index of each feature. The features are
/// words, word bigrams, stems, concepts and concept pairs.
pub(super) fn features(
    parsed: &ParsedText,
    sentences: &[Range<usize>],
    mut emit: impl FnMut(usize, usize),
) {
    let mut mentions = parsed.mentions.iter().enumerate().peekable();
    let mut earlier: Vec<Concepts> = Vec::new();
    for (sentence, range) in sentences.iter().enumerate() {
        let mut previous = tokens::QUESTION;
        for token in &parsed.tokens[range.clone()] {
            emit(sentence, feature_index(1, token.word));
            emit(sentence, feature_index(previous, token.word));
            if token.stem != 0 {
                emit(sentence, feature_index(0, token.stem.into()));
            }
            previous = token.word;
        }
        earlier.clear();
        while let Some((index, mention)) =
            mentions.next_if(|(_, mention)| mention.first < range.end)
        {
            let concepts = mention.concepts & !GRAMMAR_CONCEPTS;
            let is_imperative = concepts != 0 && parsed.is_imperative(index);
            for concept in bits(concepts) {
                emit(sentence, PAIR_FEATURES + 64 * usize::from(is_imperative) + concept);
                for &earlier_concepts in earlier.iter().rev().take(PAIR_DISTANCE) {
                    for before in bits(earlier_concepts) {
                        emit(sentence, 64 * before + concept);
                    }
                }
            }
            if concepts != 0 {
                earlier.push(concepts);
            }
        }
    }
}

/// Hashes `word` to a feature index. `prefix` is 0 for a stem, 1 for a single word, or the previous
/// word for a bigram.
fn feature_index(prefix: u64, word: u64) -> usize {
    let scaled = (mix(mix(0, prefix), word) >> 32) * (FEATURES - CONCEPT_FEATURES) as u64;
    CONCEPT_FEATURES + (scaled >> 32) as usize
}

/// Returns the indexes of the bits that are set in `concepts`.
fn bits(mut concepts: Concepts) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (concepts != 0).then(|| concepts.trailing_zeros())?;
        concepts &= concepts - 1;
        Some(lowest as usize)
    })
}
