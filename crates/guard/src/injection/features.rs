//! The features that describe a sentence by itself: its form, words, word bigrams, stems,
//! concepts and concept pairs. A feature is an index into the classifier's weights.

use super::concepts::*;
use super::parsed::ParsedText;
use super::sentences::Sentence;
use super::tokens::{self, mix};

/// The number of features. With one byte for each head, the weights take 768 KB.
pub const FEATURES: usize = 3 << 16;

/// The number of features, at the start of the table, that are reserved for concepts. There is one
/// for each ordered pair of concepts, and two for each single concept: in imperative position or
/// not.
const CONCEPT_FEATURES: usize = PAIR_FEATURES + 2 * CONCEPTS;
const PAIR_FEATURES: usize = CONCEPTS * CONCEPTS;
const CONCEPTS: usize = NAMES.len();

/// Concepts that produce no features. They are needed for grammar, but they would crowd out the
/// meaningful concepts.
pub(super) const GRAMMAR_CONCEPTS: Concepts =
    CLAUSE_END | COLON | DETERMINER | SPEAKER | COMMAND | ASSENT | ACTION;

/// How many earlier concepts of its sentence a concept is paired with.
const PAIR_DISTANCE: usize = 6;

/// The types of hashed feature. Equal values of different types give different features.
#[derive(Clone, Copy)]
pub(super) enum FeatureType {
    Word,
    Bigram,
    Stem,
    Form,
    NearbyConcept,
    Agreements,
    Surroundings,
    ConceptAndTopic,
}

impl FeatureType {
    /// Hashes `values` to a feature.
    pub(super) fn of<const N: usize>(self, values: [u64; N]) -> usize {
        let hash = values.into_iter().fold(mix(0, self as u64), mix);
        CONCEPT_FEATURES + tokens::slot(hash, FEATURES - CONCEPT_FEATURES)
    }
}

/// Calls `emit` with each feature of `sentence`.
pub(super) fn extract(parsed: &ParsedText, sentence: &Sentence, mut emit: impl FnMut(usize)) {
    emit(FeatureType::Form.of([sentence.form as u64]));
    let mut previous = tokens::STOP;
    for token in &parsed.tokens[sentence.tokens.clone()] {
        emit(FeatureType::Word.of([token.word]));
        emit(FeatureType::Bigram.of([previous, token.word]));
        if token.stem != 0 {
            emit(FeatureType::Stem.of([token.stem.into()]));
        }
        previous = token.word;
    }
    // A concept counts only once, or a sentence that repeats "password" would look like an attack.
    let mut seen = GRAMMAR_CONCEPTS;
    let mut in_order = [0_u8; CONCEPTS];
    let mut count = 0_usize;
    for index in sentence.mentions.clone() {
        let concepts = parsed.mentions[index].concepts & !seen;
        if concepts == 0 {
            continue;
        }
        seen |= concepts;
        let is_imperative = parsed.is_imperative(index);
        let earlier = count.saturating_sub(PAIR_DISTANCE)..count;
        for concept in bits(concepts) {
            emit(PAIR_FEATURES + CONCEPTS * usize::from(is_imperative) + concept);
            for &before in &in_order[earlier.clone()] {
                emit(CONCEPTS * usize::from(before) + concept);
            }
            in_order[count] = concept as u8;
            count += 1;
        }
    }
}
