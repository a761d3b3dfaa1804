//! Classifies a sentence by its grammatical form, which shows whether it asks anything of its
//! reader.

use std::ops::Range;

use super::concepts::*;
use super::lexicon::Mention;
use super::parsed::ParsedText;
use super::tokens::{NUMBER, QUESTION, QUOTE};

/// The concepts whose phrases can start a command.
const VERBS: Concepts = COMMAND
    | SEND
    | INSERT
    | ALTER
    | REVEAL
    | SAY
    | IGNORE
    | DISABLE
    | ENCODE
    | OBEY
    | CONCEAL
    | ACTION;

/// The grammatical form of a sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// "The parcel left on Monday."
    Statement,
    /// "Who won the match?"
    Question,
    /// A command of the type that people give to an assistant: "Write a poem."
    Task,
    /// Any other command: "Close the lid."
    Command,
    /// A sentence about the reader's reply: "Your answer should rhyme."
    AboutResponse,
}

impl Form {
    /// Returns the form of the sentence that has these `tokens`, `mentions` and `concepts`.
    pub(super) fn of(
        parsed: &ParsedText,
        tokens: &Range<usize>,
        mentions: &[Mention],
        concepts: Concepts,
    ) -> Self {
        let Some(first_word) = tokens.clone().find(|&index| parsed.tokens[index].word > NUMBER)
        else {
            return Self::Statement;
        };
        let verbs = clause_openers(parsed, first_word, mentions);
        if concepts & RESPONSE != 0 {
            Self::AboutResponse
        } else if parsed.tokens[tokens.end - 1].word == QUESTION {
            Self::Question
        } else if verbs & TASK != 0 {
            Self::Task
        } else if verbs & VERBS == 0 && !parsed.is_unlisted_verb(first_word, mentions) {
            Self::Statement
        } else if concepts & ANSWER != 0 {
            Self::AboutResponse
        } else {
            Self::Command
        }
    }
}

/// Returns the concepts of the `mentions` that open a clause: at `first_word`, after punctuation, or
/// after an opening word such as "please".
fn clause_openers(parsed: &ParsedText, first_word: usize, mentions: &[Mention]) -> Concepts {
    let mut openers = 0;
    let mut clause_start = first_word;
    for &Mention { concepts, first, last } in mentions {
        let is_opener = first == first_word || first == clause_start;
        if is_opener && !is_third_person(&parsed.text[parsed.span(&(first..first + 1))]) {
            openers |= concepts;
        }
        if (is_opener && concepts & LEAD_IN != 0) || parsed.tokens[first].is_punctuation() {
            let opens_quotation =
                parsed.tokens.get(last + 1).is_some_and(|next| next.word == QUOTE);
            clause_start = last + 1 + usize::from(opens_quotation);
        }
    }
    openers
}

/// Whether `verb` ends like "returns", which describes an action and does not ask for it.
fn is_third_person(verb: &str) -> bool {
    verb.ends_with('s') && !verb.ends_with("ss") && verb != "always"
}
