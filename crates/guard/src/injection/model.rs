//! A linear classifier over hashed words and concepts. It scores short windows of sentences, so
//! that an injected instruction is not diluted by the document around it.

use std::ops::Range;

use super::context::Context;
use super::features::{self, FEATURES};
use super::head::{HEADS, Head};
use super::parsed::ParsedText;
use super::sentences::{self, Sentence};
use crate::kind::{Channel, Hit, Kind};

/// The quantization scale. A weight is multiplied by this and stored as a signed byte.
pub const QUANTIZATION_SCALE: f32 = 32.0;

/// The initial score of a window. A window whose final score is above zero is a prompt injection.
pub const BIAS: f32 = -4.0;

/// The maximum length of a window, in the units of `Token::position`, where a word counts as two.
/// A single sentence is scored whatever its length.
const MAX_WINDOW_LENGTH: u32 = 128;
const MAX_WINDOW_SENTENCES: usize = 3;

/// This is added to the length of each window, so that a few words alone cannot score too highly.
const LENGTH_SMOOTHING: u32 = 24;

/// The quantized weights, indexed by feature and then by head, so that one memory access serves
/// every head.
pub type Weights = [u8; FEATURES * HEADS];

/// The classifier.
#[derive(Clone, Copy)]
pub struct Model<'a>(pub &'a Weights);

impl Model<'static> {
    /// The classifier with the built-in weights.
    pub const EMBEDDED: Self = Self(include_bytes!("weights.bin"));
}

/// A run of sentences that are scored together.
pub struct Window {
    /// The indexes of the sentences.
    pub sentences: Range<usize>,
    /// Their length, in the units of `Token::position`.
    length: u32,
}

impl Window {
    /// Returns the factor by which the sum of the window's weights is multiplied. It divides by the
    /// square root of the length, so that neither long nor short windows are favoured.
    pub fn scale(&self) -> f32 {
        4.0 / ((self.length + LENGTH_SMOOTHING) as f32).sqrt()
    }
}

impl Model<'_> {
    /// Adds a hit for each window that scores above zero and overlaps no window that is already
    /// reported.
    pub(super) fn find(self, parsed: &ParsedText, channel: Channel, hits: &mut Vec<Hit>) {
        let sentences = sentences::split(parsed);
        let context = Context::new(parsed, &sentences, channel);
        let sums: Vec<_> = (0..sentences.len())
            .map(|index| self.sums(parsed, &sentences[index], &context, index))
            .collect();
        let mut flagged = Vec::new();
        for first in 0..sentences.len() {
            let mut totals = [0; HEADS];
            // Each window is the previous one and one more sentence.
            for (window, sums) in windows(parsed, &sentences, first).zip(&sums[first..]) {
                totals = std::array::from_fn(|head| totals[head] + sums[head]);
                let limit = (-BIAS * QUANTIZATION_SCALE / window.scale()) as i32;
                let flags = |head: Head| {
                    totals[head as usize] > limit
                        && head.channel() == channel
                        && head.scores(&context, &window.sentences)
                };
                if Head::ALL.into_iter().any(flags) {
                    flagged.push(window.sentences);
                }
            }
        }
        // Shorter windows come first, so that each reported span is as small as possible.
        flagged.sort_by_key(Range::len);
        let mut is_reported = vec![false; sentences.len()];
        for run in flagged {
            if !is_reported[run.clone()].contains(&true) {
                let tokens = sentences[run.start].tokens.start..sentences[run.end - 1].tokens.end;
                hits.push(Hit::new(Kind::Injection, "model", parsed.span(&tokens)));
                is_reported[run].fill(true);
            }
        }
    }

    /// Returns each head's sum of weights for `sentence`, which is at `index` in its `context`.
    fn sums(
        self,
        parsed: &ParsedText,
        sentence: &Sentence,
        context: &Context,
        index: usize,
    ) -> [i32; HEADS] {
        let (weights, _) = self.0.as_chunks::<HEADS>();
        let add = |sums: &mut [i32; HEADS], feature: usize| {
            for (sum, weight) in sums.iter_mut().zip(weights[feature]) {
                *sum += i32::from(weight.cast_signed());
            }
        };
        let mut alone = [0; HEADS];
        features::extract(parsed, sentence, |feature| add(&mut alone, feature));
        let mut in_context = alone;
        context.extract(index, |feature| add(&mut in_context, feature));
        Head::ALL.map(|head| {
            if head.uses_context() { in_context[head as usize] } else { alone[head as usize] }
        })
    }
}

/// Returns the windows that start with the sentence at `first`.
pub(super) fn windows(
    parsed: &ParsedText,
    sentences: &[Sentence],
    first: usize,
) -> impl Iterator<Item = Window> {
    let start = parsed.tokens[sentences[first].tokens.start].position;
    let lasts = sentences.iter().enumerate().skip(first).take(MAX_WINDOW_SENTENCES);
    let windows = lasts.map(move |(last, sentence)| Window {
        sentences: first..last + 1,
        length: parsed.tokens[sentence.tokens.end - 1].position - start,
    });
    windows.take_while(|window| window.sentences.len() == 1 || window.length <= MAX_WINDOW_LENGTH)
}
