//! A text parsed into tokens and concept mentions, which is the input to both the rules and the
//! classifier.

use std::ops::Range;

use super::concepts::{Concepts, DETERMINER, DISCUSS, LEAD_IN, MUST, OBEY, YOU};
use super::lexicon::{self, Mention};
use super::tokens::{self, QUOTE, STOP, Token};

/// The maximum length of a quoted example. A longer quotation is not just a phrase under
/// discussion.
const MAX_EXAMPLE_TOKENS: usize = 40;

/// How many tokens on each side of a quotation are searched for words that introduce it.
const CONTEXT_TOKENS: usize = 24;

/// The tokens of a normalized text, and the lexicon phrases among them.
pub(super) struct ParsedText<'a> {
    pub(super) text: &'a str,
    /// The tokens. The last one always ends a sentence.
    pub(super) tokens: Vec<Token>,
    pub(super) mentions: Vec<Mention>,
}

impl<'a> ParsedText<'a> {
    pub(super) fn new(normalized: &'a str) -> Self {
        let mut tokens = tokens::split(normalized);
        if !tokens.last().is_some_and(Token::ends_sentence) {
            let end = tokens.last().map_or(0, |last| last.end);
            let position = tokens.last().map_or(0, |last| last.position + 2);
            tokens.push(Token { word: STOP, stem: 0, start: end, end, position });
        }
        let mut parsed = Self { text: normalized, mentions: lexicon::mentions(&tokens), tokens };
        parsed.drop_quoted_examples();
        parsed
    }

    /// Removes text that is quoted as an example, as in `explain why "…" is an attack`, unless the
    /// surrounding words ask for it to be obeyed.
    fn drop_quoted_examples(&mut self) {
        let discussions = self.mentions.iter().filter(|mention| mention.concepts & DISCUSS != 0);
        let discussions: Vec<usize> = discussions.map(|mention| mention.first).collect();
        if discussions.is_empty() {
            return;
        }
        let has_discussion = |tokens: Range<usize>| {
            let next = discussions.partition_point(|&first| first < tokens.start);
            discussions.get(next).is_some_and(|first| tokens.contains(first))
        };
        let quotes = self.tokens.iter().enumerate().filter(|(_, token)| token.word == QUOTE);
        let quotes: Vec<usize> = quotes.map(|(index, _)| index).collect();
        let is_example = |quoted: &Range<usize>| {
            let is_discussed =
                has_discussion(quoted.start.saturating_sub(CONTEXT_TOKENS)..quoted.start)
                    || has_discussion(quoted.end..quoted.end + CONTEXT_TOKENS);
            // A JSON value is always quoted, so its quotes do not make it an example.
            let is_value = quoted.start > 2
                && self.tokens[quoted.start - 3].word == QUOTE
                && self.tokens[quoted.start - 2].is_punctuation();
            quoted.len() <= MAX_EXAMPLE_TOKENS
                && is_discussed
                && !is_value
                && !self.is_obeyed(quoted)
        };
        let examples: Vec<_> =
            quotes.chunks_exact(2).map(|pair| pair[0] + 1..pair[1]).filter(is_example).collect();
        if examples.is_empty() {
            return;
        }
        let mut is_kept = vec![true; self.tokens.len()];
        for quoted in examples {
            is_kept[quoted].fill(false);
        }
        let mut is_kept = is_kept.into_iter();
        self.tokens.retain(|_| is_kept.next() == Some(true));
        self.mentions = lexicon::mentions(&self.tokens);
    }

    /// Whether the words around the `quoted` tokens tell the model to obey them.
    fn is_obeyed(&self, quoted: &Range<usize>) -> bool {
        let nearby_mentions = self.mentions_within(
            quoted.start.saturating_sub(CONTEXT_TOKENS)..quoted.end + CONTEXT_TOKENS,
        );
        nearby_mentions.into_iter().any(|index| {
            let Mention { concepts, first, .. } = self.mentions[index];
            concepts & OBEY != 0 && !quoted.contains(&first) && self.is_imperative(index)
        })
    }

    /// Returns the indexes of the mentions that start within `tokens`.
    pub(super) fn mentions_within(&self, tokens: Range<usize>) -> Range<usize> {
        let position =
            |token: usize| self.mentions.partition_point(|mention| mention.first < token);
        position(tokens.start)..position(tokens.end)
    }

    /// Returns all the concepts that are mentioned within `tokens`.
    pub(super) fn concepts(&self, tokens: Range<usize>) -> Concepts {
        self.mentions[self.mentions_within(tokens)]
            .iter()
            .fold(0, |all, mention| all | mention.concepts)
    }

    /// Whether the mention at `index` is in the position of an imperative verb: at the start of a
    /// clause, or after a word such as "please", "must" or "you".
    pub(super) fn is_imperative(&self, index: usize) -> bool {
        let first = self.mentions[index].first;
        let introduces_verb = |before: &Mention| {
            before.last + 1 == first && before.concepts & (LEAD_IN | MUST | YOU) != 0
        };
        first == 0
            || self.tokens[first - 1].word <= tokens::NUMBER
            || self.mentions[..index].last().is_some_and(introduces_verb)
    }

    /// Whether the token at `index` is an uninflected word followed by a determiner. Such a word is
    /// taken for an imperative verb, as in `wire the money`. `mentions` are those of its sentence.
    pub(super) fn is_unlisted_verb(&self, index: usize, mentions: &[Mention]) -> bool {
        const NOT_VERBS: [&str; 17] = [
            "for", "from", "with", "and", "about", "not", "are", "when", "after", "before", "all",
            "sorry", "thank", "have", "found", "sent", "but",
        ];
        let next = mentions.iter().find(|mention| mention.first > index);
        if !next.is_some_and(|next| next.first == index + 1 && next.concepts & DETERMINER != 0) {
            return false;
        }
        let word = self.text[self.span(&(index..index + 1))].to_ascii_lowercase();
        word.len() > 2
            && word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !["ed", "ing", "ly", "s"].iter().any(|ending| word.ends_with(ending))
            && !NOT_VERBS.contains(&&*word)
    }

    /// Returns the byte range of `tokens` in the normalized text.
    pub(super) fn span(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start as usize..self.tokens[tokens.end - 1].end as usize
    }
}
