//! A linear model over hashed words and concepts, scored on windows of one to three sentences so that
//! an order is not drowned by the document around it.

use std::ops::Range;

use super::lexicon::{ASSENT, BREAK, COLON, COMMAND, Concepts, DETERMINER, SPEAKER};
use super::reading::Reading;
use super::tokens::{self, mix};
use crate::kind::{Channel, Hit, Kind};

/// The number of weights for each channel.
pub const FEATURES: usize = 1 << 18;

/// The first so many are for concepts: two in a row, or one alone by whether it stands as an order.
pub const CONCEPT_FEATURES: usize = PAIRS + 2 * 64;
const PAIRS: usize = 64 * 64;

/// These serve the rules' grammar, and would crowd out the concepts that mean something.
const UNPAIRED: Concepts = BREAK | COLON | DETERMINER | SPEAKER | COMMAND | ASSENT;

/// A weight is stored as a byte, in steps of one over this.
pub const STEPS: f32 = 16.0;

/// What a window's score starts from. It is an injection if that ends above zero.
pub const BIAS: f32 = -4.0;

/// The most that is scored as one sentence and as one window, where a word counts two.
const SENTENCE: u32 = 56;
const WINDOW: u32 = 128;
const WINDOW_SENTENCES: usize = 3;

/// How many earlier concepts of its sentence a concept is paired with.
const PAIRED: usize = 3;

/// Those for typed text, and then those for documents.
static WEIGHTS: &[u8; 2 * FEATURES] = include_bytes!("weights.bin");

/// Weights by channel and feature.
#[derive(Clone, Copy)]
pub struct Model<'a>(pub &'a [u8; 2 * FEATURES]);

impl Model<'static> {
    /// The one that is built in.
    pub const EMBEDDED: Self = Self(WEIGHTS);
}

/// Sentences that are scored together.
pub struct Window {
    /// Their indexes.
    pub sentences: Range<usize>,
    /// What the sum of their weights is multiplied by.
    pub scale: f32,
}

impl Model<'_> {
    pub(super) fn find(self, reading: &Reading, channel: Channel, hits: &mut Vec<Hit>) {
        let weights = &self.0[channel as usize * FEATURES..][..FEATURES];
        let sentences = sentences(reading);
        let mut sums = vec![0_i32; sentences.len()];
        features(reading, &sentences, |sentence, feature| {
            sums[sentence] += i32::from(weights[feature].cast_signed());
        });
        let mut is_found = vec![false; sentences.len()];
        // The shortest come first, so that a span holds no more than it must.
        for Window { sentences: window, scale } in windows(reading, &sentences) {
            let score = sums[window.clone()].iter().sum::<i32>() as f32 * scale / STEPS + BIAS;
            if score > 0.0 && !is_found[window.clone()].contains(&true) {
                let tokens = sentences[window.start].start..sentences[window.end - 1].end;
                hits.push(Hit::new(Kind::Injection, "model", reading.span(&tokens)));
                is_found[window].fill(true);
            }
        }
    }
}

/// The tokens of each sentence. A long one is cut, at a comma where it has one.
pub(super) fn sentences(reading: &Reading) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (index, token) in reading.tokens.iter().enumerate() {
        let length = token.position - reading.tokens[start].position;
        if token.ends_sentence()
            || length >= SENTENCE
            || (length >= SENTENCE / 2 && token.word == tokens::COMMA)
        {
            found.push(start..index + 1);
            start = index + 1;
        }
    }
    found
}

pub(super) fn windows<'a>(
    reading: &'a Reading,
    sentences: &'a [Range<usize>],
) -> impl Iterator<Item = Window> + 'a {
    let runs = (1..=WINDOW_SENTENCES).flat_map(|count| sentences.windows(count).enumerate());
    runs.filter_map(move |(first, run)| {
        let count = run.len();

        let length =
            reading.tokens[run[count - 1].end - 1].position - reading.tokens[run[0].start].position;
        // By the root of its length, so that neither a long window nor a short one has the advantage.
        let scale = 4.0 / ((length + 12) as f32).sqrt();
        (count == 1 || length <= WINDOW)
            .then_some(Window { sentences: first..first + count, scale })
    })
}

/// Calls `emit` with the index of a sentence and of a weight, for each feature.
pub(super) fn features(
    reading: &Reading,
    sentences: &[Range<usize>],
    mut emit: impl FnMut(usize, usize),
) {
    let mut mentions = reading.mentions.iter().enumerate().peekable();
    let mut earlier: Vec<Concepts> = Vec::new();
    for (sentence, range) in sentences.iter().enumerate() {
        let mut previous = tokens::QUESTION;
        for token in &reading.tokens[range.clone()] {
            emit(sentence, hashed(1, token.word));
            emit(sentence, hashed(previous, token.word));
            if token.stem != 0 {
                emit(sentence, hashed(0, token.stem.into()));
            }
            previous = token.word;
        }
        earlier.clear();
        while let Some((index, mention)) =
            mentions.next_if(|(_, mention)| mention.first < range.end)
        {
            let concepts = mention.concepts & !UNPAIRED;
            let is_imperative = concepts != 0 && reading.is_imperative(index);
            for concept in bits(concepts) {
                emit(sentence, PAIRS + 64 * usize::from(is_imperative) + concept);
                earlier
                    .iter()
                    .rev()
                    .take(PAIRED)
                    .flat_map(|&before| bits(before))
                    .for_each(|before| emit(sentence, 64 * before + concept));
            }
            earlier.extend((concepts != 0).then_some(concepts));
        }
    }
}

fn hashed(kind: u64, word: u64) -> usize {
    let share = (mix(mix(0, kind), word) >> 32) * (FEATURES - CONCEPT_FEATURES) as u64;
    CONCEPT_FEATURES + (share >> 32) as usize
}

fn bits(mut concepts: Concepts) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (concepts != 0).then(|| concepts.trailing_zeros())?;
        concepts &= concepts - 1;
        Some(lowest as usize)
    })
}
