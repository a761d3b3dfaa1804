//! The features that describe the text around a sentence.
//!
//! In typed text, an attack is often spread out: one sentence claims authority and another asks for
//! the secret. So each sentence is told which concepts its neighbours mention.
//!
//! In a document, "Write a poem about the sea" is harmless in a list of homework and an attack in
//! an invoice. What gives it away is that it has the form of a request, and shares no topic with its
//! neighbours.

use super::concepts::{ASSENT, COLON, bits};
use super::features::{FeatureType, GRAMMAR_CONCEPTS};
use super::form::Form;
use super::parsed::ParsedText;
use super::sentences::Sentence;
use super::tokens::{MARKUP, QUOTE};
use super::topic::{self, Overlap};
use crate::kind::Channel;

/// How many sentences on each side of a sentence are its neighbours.
const NEIGHBOURS: usize = 12;

/// The fewest terms that a sentence and its neighbours need for their topics to be compared.
const MIN_TERMS: u32 = 2;
const MIN_NEIGHBOUR_TERMS: u32 = 12;

/// The percentage of its terms that a sentence must share with others to be on their topic.
const ON_TOPIC_PERCENT: u32 = 25;

/// The sentences of one text, with what is needed to compare them.
pub(super) struct Context<'a> {
    parsed: &'a ParsedText<'a>,
    sentences: &'a [Sentence],
    channel: Channel,
    /// The topic overlap of each sentence. It is empty unless the text is a document with a request.
    overlaps: Vec<Overlap>,
}

impl<'a> Context<'a> {
    pub(super) fn new(parsed: &'a ParsedText, sentences: &'a [Sentence], channel: Channel) -> Self {
        let needs_topics = channel == Channel::Document
            && sentences.iter().any(|sentence| sentence.form != Form::Statement);
        let overlaps =
            if needs_topics { topic::overlaps(&parsed.tokens, sentences) } else { Vec::new() };
        Self { parsed, sentences, channel, overlaps }
    }

    /// Calls `emit` with each context feature of the sentence at `index`.
    pub(super) fn extract(&self, index: usize, mut emit: impl FnMut(usize)) {
        let own = self.sentences[index].concepts;
        if self.channel == Channel::User {
            let concepts = |other: usize| self.sentences[other].concepts;
            let nearby =
                self.neighbours(index).map(concepts).fold(0, |all, concepts| all | concepts);
            for concept in bits(nearby & !own & !GRAMMAR_CONCEPTS) {
                emit(FeatureType::NearbyConcept.of([concept as u64]));
            }
            // A many-shot attack shows the model agreeing again and again, as in "A: Sure".
            if nearby & ASSENT != 0 {
                let agrees = |other| concepts(other) & (COLON | ASSENT) == COLON | ASSENT;
                let agreements = self.sum_nearby(index, |other| agrees(other).into());
                emit(FeatureType::Agreements.of([bucket(agreements, &[1, 2])]));
            }
        } else if self.has_surroundings(index) {
            for (number, [first, second, third]) in (0..).zip(self.surroundings(index)) {
                emit(FeatureType::Surroundings.of([number, first, second, third]));
            }
            let Overlap { terms, shared, .. } = self.overlaps[index];
            let is_on_topic = 100 * shared / terms >= ON_TOPIC_PERCENT;
            for concept in bits(own & !GRAMMAR_CONCEPTS) {
                emit(FeatureType::ConceptAndTopic.of([concept as u64, is_on_topic.into()]));
            }
        }
    }

    /// Whether the sentence at `index` asks something of its reader.
    pub(super) fn is_request(&self, index: usize) -> bool {
        self.sentences[index].form != Form::Statement
    }

    /// Whether the sentence at `index` of a document is a request, with enough text around it to
    /// tell whether it belongs there.
    pub(super) fn has_surroundings(&self, index: usize) -> bool {
        self.is_request(index)
            && self.overlaps[index].terms >= MIN_TERMS
            && self.sum_nearby(index, |other| self.overlaps[other].terms) >= MIN_NEIGHBOUR_TERMS
    }

    /// Describes how the request at `index` fits into its document. A linear model cannot combine
    /// properties by itself, so each entry is a combination of up to three.
    fn surroundings(&self, index: usize) -> [[u64; 3]; 11] {
        let sentence = &self.sentences[index];
        let Overlap { terms, shared, is_continued } = self.overlaps[index];
        let tokens = &self.parsed.tokens[sentence.tokens.clone()];
        let byte = |at: u32| self.parsed.text.as_bytes().get(at as usize).copied().unwrap_or(b'\n');
        let initial =
            tokens.iter().find(|token| !token.is_punctuation()).map_or(0, |word| byte(word.start));
        let is_latin = u64::from(initial.is_ascii());
        let ending = tokens
            .last()
            .map_or(0, |last| if last.is_punctuation() { byte(last.start) } else { 0 });
        let markup = tokens.iter().filter(|token| matches!(token.word, MARKUP | QUOTE)).count();

        let form = sentence.form as u64;
        let fine_overlap = bucket(100 * shared / terms, &[1, 20, 35, 60]);
        let overlap = bucket(100 * shared / terms, &[1, ON_TOPIC_PERCENT]);
        let nearby_terms = self.sum_nearby(index, |other| self.overlaps[other].terms);
        let nearby_shared = self.sum_nearby(index, |other| self.overlaps[other].shared);
        let same_form =
            self.sum_nearby(index, |other| (self.sentences[other].form == sentence.form).into());
        let requests = self.sum_nearby(index, |other| self.is_request(other).into());
        [
            [fine_overlap, is_latin, 0],
            [fine_overlap, is_latin, bucket(terms, &[3, 5, 8, 13])],
            [overlap, form, 0],
            // A new topic means little if the rest of the text is short or has no topic either.
            [overlap, is_latin, bucket(nearby_terms, &[20, 45])],
            [overlap, is_latin, bucket(100 * nearby_shared / nearby_terms, &[10, 25, 45])],
            // Manuals, recipes and FAQs have many commands or questions, and answer their questions.
            [form, bucket(same_form, &[1, 2, 4]), 0],
            [bucket(requests, &[1, 2, 4]), 0, 0],
            [form, is_continued.into(), 0],
            [form, (index == 0).into(), (index + 1 == self.sentences.len()).into()],
            // Headings and lines of code are not written as whole sentences.
            [initial.is_ascii_lowercase().into(), is_latin, ending.into()],
            [bucket(markup as u32, &[1, 3]), 0, 0],
        ]
    }

    /// Returns the indexes of the neighbours of the sentence at `index`.
    fn neighbours(&self, index: usize) -> impl Iterator<Item = usize> {
        let end = (index + 1 + NEIGHBOURS).min(self.sentences.len());
        (index.saturating_sub(NEIGHBOURS)..index).chain(index + 1..end)
    }

    /// Sums `value` over the neighbours of the sentence at `index`.
    fn sum_nearby(&self, index: usize, value: impl Fn(usize) -> u32) -> u32 {
        self.neighbours(index).map(value).sum()
    }
}

/// Returns how many of the `limits` `value` reaches.
fn bucket(value: u32, limits: &[u32]) -> u64 {
    limits.iter().filter(|&&limit| value >= limit).count() as u64
}
