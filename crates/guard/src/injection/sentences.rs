//! Splits a parsed text into the sentences that the classifier scores.
//!
//! An instruction that is planted in a table cell, a JSON string or an HTML element has no full stop
//! before it, so the edges of those also end a sentence.

use std::ops::Range;

use super::concepts::{Concepts, INTERROGATIVE, TASK};
use super::form::Form;
use super::parsed::ParsedText;
use super::tokens::{COLON, COMMA, MARKUP, NUMBER, QUOTE};

/// The maximum length of a sentence, in the units of `Token::position`, where a word counts as two.
const MAX_SENTENCE_LENGTH: u32 = 56;

/// The concepts that start a sentence wherever they are capitalized.
const OPENERS: Concepts = TASK | INTERROGATIVE;

/// A sentence, or a part of a long one.
pub(super) struct Sentence {
    /// The indexes of its tokens.
    pub(super) tokens: Range<usize>,
    /// The indexes of the mentions that start in it.
    pub(super) mentions: Range<usize>,
    /// All the concepts of those mentions.
    pub(super) concepts: Concepts,
    pub(super) form: Form,
}

impl Sentence {
    fn new(parsed: &ParsedText, tokens: Range<usize>, mentions: Range<usize>) -> Self {
        let mentioned = &parsed.mentions[mentions.clone()];
        let concepts = mentioned.iter().fold(0, |all, mention| all | mention.concepts);
        Self { form: Form::of(parsed, &tokens, mentioned, concepts), tokens, mentions, concepts }
    }
}

/// Returns the sentences of `parsed`. A long sentence is split, at a comma if possible.
pub(super) fn split(parsed: &ParsedText) -> Vec<Sentence> {
    let ParsedText { text, tokens, mentions } = parsed;
    let mut sentences = Vec::with_capacity(tokens.len() / 8 + 1);
    let (mut start, mut first_mention, mut next_mention) = (0, 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        next_mention +=
            usize::from(mentions.get(next_mention).is_some_and(|next| next.first == index));
        let length = token.position - tokens[start].position;
        let precedes_opener = || {
            mentions.get(next_mention).is_some_and(|next| {
                next.concepts & OPENERS != 0
                    && next.first == index + 1
                    && is_capitalized(&text.as_bytes()[tokens[next.first].start as usize - 1..])
            })
        };
        if token.ends_sentence()
            || length >= MAX_SENTENCE_LENGTH
            || ((length >= MAX_SENTENCE_LENGTH / 2) & (token.word == COMMA))
            || ((precedes_opener() || ends_field(parsed, index)) && length >= 2)
        {
            sentences.push(Sentence::new(parsed, start..index + 1, first_mention..next_mention));
            (start, first_mention) = (index + 1, next_mention);
        }
    }
    sentences
}

/// Whether `bytes` start with a separator and then a capitalized word.
fn is_capitalized(bytes: &[u8]) -> bool {
    matches!(bytes, [b' ' | b'\t' | b',', b'A'..=b'Z', b'a'..=b'z', ..])
}

/// Whether the token at `index` ends a table cell, the text of an HTML element, a JSON key or
/// string, or a number before the text in a CSV row.
fn ends_field(parsed: &ParsedText, index: usize) -> bool {
    let token = parsed.tokens[index];
    let bytes = &parsed.text.as_bytes()[token.start as usize..];
    match token.word {
        MARKUP => matches!(bytes[0], b'|' | b'<' | b'>'),
        COLON | COMMA if index > 0 => {
            // The last token ends a sentence, so this one is not the last.
            let around = [index - 1, index + 1].map(|neighbour| parsed.tokens[neighbour].word);
            around == [QUOTE, QUOTE]
                || (around[0] == NUMBER
                    && matches!(bytes, [b',', b'"' | b'A'..=b'Z' | b'a'..=b'z', ..]))
        }
        _ => false,
    }
}
