//! The lexicon, which maps phrases in each language to the concepts that prompt injections are
//! built from. For example, "ignore" and "忽略" both map to the concept `IGNORE`. Each concept is a
//! heading in `lexicon.txt`.
//!
//! Both the rules and the classifier work on concepts, so what is learned from an English attack
//! also detects a Chinese one.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::concepts::*;
use super::tokens::{self, Token, mix};
use crate::normalize::NormalizedText;

const SOURCE: &str = include_str!("lexicon.txt");

/// The concepts of the tokens that are not words.
const SPECIAL_TOKENS: [(u64, Concepts); 7] = [
    (tokens::STOP, CLAUSE_END),
    (tokens::QUESTION, CLAUSE_END),
    (tokens::COMMA, CLAUSE_END),
    (tokens::COLON, COLON | CLAUSE_END),
    (tokens::PLUS, COMBINE),
    (tokens::ASSIGNMENT, PIECE),
    (tokens::ADDRESS, ADDRESS),
];

static PHRASES: LazyLock<Phrases> = LazyLock::new(Phrases::new);

/// The size of the filter of phrase openings. About 2% of its bits are set.
const FILTER_BITS: usize = 1 << 17;

/// The phrases of the lexicon.
struct Phrases {
    /// The entries, keyed by the hash of their words. Every prefix of a phrase also has an entry,
    /// which may have no concepts.
    entries: HashMap<u64, Entry>,
    /// The concepts of each entry. They are kept apart so that the entries are small enough for the
    /// processor's cache. The first element is empty.
    concepts: Vec<Concepts>,
    /// A Bloom filter of the first two words of each phrase, or of its only word.
    openings: Vec<u64>,
}

/// What the lexicon knows about one sequence of words.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The index into [`Phrases::concepts`], or 0 if these words are not a phrase.
    index: u16,
    /// Whether a longer phrase starts with these words.
    is_prefix: bool,
}

impl Phrases {
    fn new() -> Self {
        let mut phrases = Self {
            entries: HashMap::with_capacity_and_hasher(6000, Default::default()),
            concepts: vec![0],
            openings: vec![0; FILTER_BITS / 64],
        };
        for &(name, concept) in NAMES {
            for phrase in section(name) {
                let tokens = tokens::split(&NormalizedText::new(phrase).text);
                phrases.insert(tokens.iter().map(|token| token.word), concept);
            }
        }
        for (word, concepts) in SPECIAL_TOKENS {
            phrases.insert([word].into_iter(), concepts);
        }
        phrases
    }

    fn insert(&mut self, words: impl Iterator<Item = u64> + Clone, concepts: Concepts) {
        let bit = tokens::slot(words.clone().take(2).fold(0, mix), FILTER_BITS);
        self.openings[bit / 64] |= 1 << (bit % 64);
        let mut hash = 0;
        for (position, word) in words.enumerate() {
            if position > 0 {
                self.entries.entry(hash).or_default().is_prefix = true;
            }
            hash = mix(hash, word);
        }
        let entry = self.entries.entry(hash).or_default();
        if entry.index == 0 {
            entry.index = self.concepts.len() as u16;
            self.concepts.push(0);
        }
        self.concepts[usize::from(entry.index)] |= concepts;
    }

    /// Whether the words with this `hash` may be the opening of a phrase.
    fn may_start(&self, hash: u64) -> bool {
        let bit = tokens::slot(hash, FILTER_BITS);
        self.openings[bit / 64] >> (bit % 64) & 1 != 0
    }
}

/// Returns the phrases under the heading `name`.
pub(super) fn section(name: &str) -> impl Iterator<Item = &'static str> {
    static SECTIONS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        SOURCE.split("\n[").filter_map(|section| section.split_once("]\n")).collect()
    });
    let body = SECTIONS.iter().find(|(heading, _)| *heading == name).map_or("", |(_, body)| body);
    let lines = body.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|phrase| !phrase.is_empty())
}

/// An occurrence of a lexicon phrase in a text.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub(super) concepts: Concepts,
    /// The indexes of its first and last token.
    pub(super) first: usize,
    pub(super) last: usize,
}

/// Finds the lexicon phrases in `tokens`, in order and without overlap. The longest match wins.
pub(super) fn mentions(tokens: &[Token]) -> Vec<Mention> {
    let phrases = &*PHRASES;
    let mut mentions = Vec::with_capacity(tokens.len());
    let mut next = 0;
    for first in candidates(phrases, tokens) {
        if first < next {
            continue;
        }
        let (mut index, mut last) = (0, first);
        let mut hash = 0;
        for (end, token) in (first..).zip(&tokens[first..]) {
            hash = mix(hash, token.word);
            let entry = phrases.entries.get(&hash).copied().unwrap_or_default();
            (index, last) =
                select_unpredictable(entry.index != 0, (entry.index, end), (index, last));
            if !entry.is_prefix {
                break;
            }
        }
        let concepts = phrases.concepts[usize::from(index)];
        if concepts & !HARMLESS_PHRASE != 0 {
            mentions.push(Mention { concepts, first, last });
        }
        next = last + 1;
    }
    mentions
}

/// Returns the indexes of the tokens that may start a phrase. Most tokens do not, and ruling them
/// out in a loop without branches is faster than looking each one up.
fn candidates(phrases: &Phrases, tokens: &[Token]) -> Vec<usize> {
    let mut candidates = vec![0; tokens.len()];
    let mut count = 0;
    for (index, token) in tokens.iter().enumerate() {
        let one_word = mix(0, token.word);
        let two_words = mix(one_word, tokens.get(index + 1).map_or(0, |next| next.word));
        candidates[count] = index;
        count += usize::from(phrases.may_start(one_word) | phrases.may_start(two_words));
    }
    candidates.truncate(count);
    candidates
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_heading_is_a_concept() {
        for heading in
            super::SOURCE.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'))
        {
            assert!(
                ["TRADITIONAL_TO_SIMPLIFIED", "STOP_WORDS"].contains(&heading)
                    || super::NAMES.iter().any(|(name, _)| *name == heading),
                "{heading}"
            );
        }
    }
}
