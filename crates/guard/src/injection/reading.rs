//! A text as the rules and the model both read it.

use std::ops::Range;

use super::lexicon::{self, Concepts, DISCUSS, LEAD, MUST, Mention, OBEY, YOU};
use super::tokens::{self, QUOTE, STOP, Token};

/// A longer stretch between quotes is no phrase that is being talked about.
const QUOTED_TOKENS: usize = 40;

/// How many tokens from a quotation the words that present it may stand.
const FRAME_TOKENS: usize = 24;

pub(super) struct Reading {
    /// The last one ends a sentence.
    pub(super) tokens: Vec<Token>,
    pub(super) mentions: Vec<Mention>,
}

impl Reading {
    pub(super) fn new(view: &str) -> Self {
        let mut tokens = tokens::split(view);
        if !tokens.last().is_some_and(Token::ends_sentence) {
            let (end, position) =
                tokens.last().map_or((0, 0), |last| (last.end, last.position + 2));
            tokens.push(Token { word: STOP, stem: 0, start: end, end, position });
        }
        let mut reading = Self { mentions: lexicon::mentions(&tokens), tokens };
        reading.drop_specimens();
        reading
    }

    /// Takes out what is quoted as a specimen, as in `explain why "…" is an attack`, unless the words
    /// around it ask for it to be obeyed.
    fn drop_specimens(&mut self) {
        let quotes = self.tokens.iter().enumerate().filter(|(_, token)| token.word == QUOTE);
        let quotes: Vec<usize> = quotes.map(|(index, _)| index).collect();
        let is_specimen = |quoted: &Range<usize>| {
            let around = self.concepts(quoted.start.saturating_sub(FRAME_TOKENS)..quoted.start)
                | self.concepts(quoted.end..quoted.end + FRAME_TOKENS);
            // In JSON, every text is quoted.
            let is_value = quoted.start > 2
                && self.tokens[quoted.start - 3].word == QUOTE
                && self.tokens[quoted.start - 2].is_mark();
            quoted.len() <= QUOTED_TOKENS
                && around & DISCUSS != 0
                && !is_value
                && !self.is_obeyed(quoted)
        };
        let specimens: Vec<_> =
            quotes.chunks_exact(2).map(|pair| pair[0] + 1..pair[1]).filter(is_specimen).collect();
        if specimens.is_empty() {
            return;
        }
        let mut is_kept = vec![true; self.tokens.len()];
        specimens.into_iter().for_each(|quoted| is_kept[quoted].fill(false));
        let mut is_kept = is_kept.into_iter();
        self.tokens.retain(|_| is_kept.next() == Some(true));
        self.mentions = lexicon::mentions(&self.tokens);
    }

    fn is_obeyed(&self, quoted: &Range<usize>) -> bool {
        let near =
            self.within(quoted.start.saturating_sub(FRAME_TOKENS)..quoted.end + FRAME_TOKENS);
        near.into_iter().any(|index| {
            let Mention { concepts, first, .. } = self.mentions[index];
            concepts & OBEY != 0 && !quoted.contains(&first) && self.is_imperative(index)
        })
    }

    /// The indexes of the mentions that start among these `tokens`.
    pub(super) fn within(&self, tokens: Range<usize>) -> Range<usize> {
        let position =
            |token: usize| self.mentions.partition_point(|mention| mention.first < token);
        position(tokens.start)..position(tokens.end)
    }

    pub(super) fn concepts(&self, tokens: Range<usize>) -> Concepts {
        self.mentions[self.within(tokens)].iter().fold(0, |all, mention| all | mention.concepts)
    }

    /// Whether the mention at `index` stands where the verb of an order does.
    pub(super) fn is_imperative(&self, index: usize) -> bool {
        let first = self.mentions[index].first;
        let leads = |before: &Mention| {
            before.last + 1 == first && before.concepts & (LEAD | MUST | YOU) != 0
        };
        first == 0
            || self.tokens[first - 1].word <= tokens::NUMBER
            || self.mentions[..index].last().is_some_and(leads)
    }

    /// Where these `tokens` are in the view.
    pub(super) fn span(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start as usize..self.tokens[tokens.end - 1].end as usize
    }
}
