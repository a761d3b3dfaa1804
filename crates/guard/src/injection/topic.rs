//! Measures how much of its topic each sentence shares with the text around it.
//!
//! A topic is a set of terms. A term is the stem of a word, or a pair of characters in a script that
//! is written without spaces. Stop words are left out.

use std::sync::LazyLock;

use super::lexicon;
use super::sentences::Sentence;
use super::tokens::{self, Token, mix, slot};

/// How many tokens apart two uses of a term may be. It is about the size of a chunk, so that a whole
/// file is scored as its chunks would be.
const NEARBY_TOKENS: usize = 400;

/// The size of the table of stop words. Fewer than 1% of other words collide with one.
const STOP_WORD_SLOTS: usize = 1 << 15;

/// Whether a stop word hashes to each slot.
static STOP_WORDS: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut table = vec![false; STOP_WORD_SLOTS];
    for token in lexicon::section("STOP_WORDS").flat_map(tokens::split) {
        table[slot(token.word, STOP_WORD_SLOTS)] = true;
    }
    table
});

/// The counts of one sentence's distinct terms.
#[derive(Clone, Copy, Default)]
pub(super) struct Overlap {
    pub(super) terms: u32,
    /// How many of them another sentence nearby also uses.
    pub(super) shared: u32,
    /// Whether the next sentence uses one, as the answer to a question does.
    pub(super) is_continued: bool,
}

/// The latest use of a term.
#[derive(Clone, Copy, Default)]
struct Use {
    /// The low half of the term's hash. The high half chooses the slot.
    term: u32,
    token: u32,
    sentence: u32,
    /// Whether the use is already counted as shared.
    is_shared: bool,
}

/// Returns the overlap of each sentence, in one pass over `tokens`.
pub(super) fn overlaps(tokens: &[Token], sentences: &[Sentence]) -> Vec<Overlap> {
    let stop_words = &STOP_WORDS[..];
    // A collision only makes the table forget a term, so a few slots for each token are enough.
    let slots = 3 * tokens.len().min(NEARBY_TOKENS);
    let mut latest_uses = vec![Use::default(); slots];
    let mut overlaps = vec![Overlap::default(); sentences.len()];
    for (number, sentence) in sentences.iter().enumerate() {
        for index in sentence.tokens.clone() {
            let Some(term) = term(&tokens[index..], stop_words) else { continue };
            let latest = &mut latest_uses[slot(term, slots)];
            let is_shared =
                latest.term == term as u32 && index - latest.token as usize <= NEARBY_TOKENS;
            if is_shared {
                let earlier = latest.sentence as usize;
                if earlier == number {
                    continue;
                }
                overlaps[number].shared += 1;
                overlaps[earlier].shared += u32::from(!latest.is_shared);
                overlaps[earlier].is_continued |= earlier + 1 == number;
            }
            overlaps[number].terms += 1;
            *latest =
                Use { term: term as u32, token: index as u32, sentence: number as u32, is_shared };
        }
    }
    overlaps
}

/// Returns the hash of the term that `tokens` start with, if they start with one.
fn term(tokens: &[Token], stop_words: &[bool]) -> Option<u64> {
    let is_content = |token: &Token| {
        token.word > tokens::ADDRESS && !stop_words[slot(token.word, STOP_WORD_SLOTS)]
    };
    match tokens {
        [first, ..] if !is_content(first) => None,
        [character, next, ..] if next.position == character.position + 1 => {
            is_content(next).then(|| mix(character.word, next.word))
        }
        [word, ..] if word.stem != 0 => Some(mix(0, word.stem.into())),
        _ => tokens.first().map(|word| word.word),
    }
}
