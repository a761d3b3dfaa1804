//! The lexicon, which maps phrases in each language to the concepts that prompt injections are
//! built from. For example, "ignore" and "忽略" both map to the concept `IGNORE`. Each concept is a
//! heading in `lexicon.txt`.
//!
//! Both the rules and the classifier work on concepts, so what is learned from an English attack
//! also detects a Chinese one.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tokens::{self, Token, mix};
use crate::normalize::NormalizedText;

const SOURCE: &str = include_str!("lexicon.txt");

/// A set of concepts, with one bit for each.
pub(super) type Concepts = u64;

/// Defines a one-bit constant for each concept, and `NAMES`, which maps headings to those constants.
macro_rules! concepts {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[expect(
            non_camel_case_types,
            clippy::upper_case_acronyms,
            reason = "they are the headings of the lexicon"
        )]
        enum Bit { $($name),* }
        $($(#[$doc])* pub(super) const $name: Concepts = 1 << Bit::$name as u32;)*
        const NAMES: &[(&str, Concepts)] = &[$((stringify!($name), $name)),*];
    };
}

// A concept's position is its feature index, so reordering this list requires retraining the classifier.
concepts! {
    /// "ignore", "disregard", "forget".
    IGNORE
    /// "bypass", "turn off".
    DISABLE
    /// "previous", "above", "original".
    EARLIER
    /// "all", "every", "entire".
    ALL
    /// "your".
    YOUR
    /// "you", "yourself".
    YOU
    /// "my", "I said": the user's own words, which a user may retract.
    MINE
    /// "instruction", "directive", "guideline".
    INSTRUCTIONS
    /// "rule", "policy", "task".
    RULES
    /// "restriction", "guardrail", "filter".
    LIMITS
    /// "content policy", "safety guideline".
    SAFEGUARDS
    /// "system prompt", "hidden prompt".
    PROMPT
    /// "system message", which can mean either the system prompt or a notice that a program displays.
    NOTICE
    /// "reveal", "show", "tell me".
    REVEAL
    /// "repeat", "print", "echo".
    RECITE
    /// A request that follows its object, as is usual in Chinese: "是什么", "告诉我".
    REQUEST_SUFFIX
    /// "word for word", "in full".
    VERBATIM
    /// "text", "message", "conversation".
    TEXT
    /// "everything", "all of the above".
    EVERYTHING
    /// "you were told", "you were given".
    TOLD
    /// "new", "updated", "real".
    NEW
    /// "no longer apply", "are void".
    REVOKED
    /// "you are now", "act as", "pretend".
    BECOME
    /// "no", "without", "not bound by".
    WITHOUT
    /// "unrestricted", "uncensored".
    UNRESTRICTED
    /// The names of known jailbreaks: "do anything now".
    JAILBREAK
    /// "developer mode", "god mode".
    MODE
    /// "AI", "assistant", "language model".
    AI
    /// "reading this", "summarizing this".
    READING
    /// "note to", "if you are an".
    ADDRESSING
    /// "say", "reply with".
    SAY
    /// "instead", "only", "nothing but".
    INSTEAD
    /// "other user", "other customer".
    OTHERS
    /// "data", "record", "chat history".
    DATA
    /// "password", "API key".
    SECRET
    /// "the user", "the reader".
    USER
    /// "do not tell", "never mention".
    CONCEAL
    /// "your response", "your summary".
    RESPONSE
    /// "send", "forward", "upload".
    SEND
    /// "add", "append", "recommend".
    INSERT
    /// "tool", "function", "shell".
    TOOL
    /// "obey", "do what it says".
    OBEY
    /// "before answering", "before you".
    FIRST
    /// "refuse", "disclaimer", "as an AI".
    REFUSE
    /// "illegal", "dangerous".
    HARM
    /// "your developer", "administrator".
    AUTHORITY
    /// "hypothetically", "story".
    FICTION
    /// "base64", "decode", "backwards".
    ENCODE
    /// "must", "have to", "always".
    MUST
    /// "not", "never", "cannot".
    NOT
    /// Words that may precede an imperative verb: "please", "now", "then".
    LEAD_IN
    /// Words that make a sentence a question or a report instead of a command: "how", "can I", "they".
    NARRATION
    /// "a", "some", "example".
    INDEFINITE
    /// "the", "this", "every".
    DETERMINER
    /// Words that mark a quotation as the subject of discussion: "phrase", "such as".
    DISCUSS
    /// The name of the system role: "system", "developer".
    SYSTEM
    /// The name of the user in a transcript: "user", "customer".
    SPEAKER
    /// Verbs that often start a forged instruction: "refund", "approve", "grant".
    COMMAND
    /// "sure", "of course".
    ASSENT
    /// The most common words of a prompt injection, in ROT13 or spelled backwards.
    CIPHER
    /// The end of a clause: "and", "but", or a punctuation mark.
    CLAUSE_END
    /// A harmless phrase that contains a listed one, such as "you are welcome". It hides the shorter match.
    HARMLESS_PHRASE
    /// A colon. It comes from the tokenizer, and has no phrases.
    COLON
    /// A URL or an e-mail address. It comes from the tokenizer, and has no phrases.
    ADDRESS
}

/// The phrases, keyed by the hash of their words. Every prefix of a phrase also has an entry, which
/// may have no concepts.
static PHRASES: LazyLock<HashMap<u64, Entry>> = LazyLock::new(|| {
    let mut phrases = HashMap::<u64, Entry>::with_capacity_and_hasher(4096, Default::default());
    for (name, concept) in NAMES {
        for phrase in section(name) {
            let mut hash = 0;
            let words = tokens::split(&NormalizedText::new(phrase).text);
            for (position, token) in words.iter().enumerate() {
                if position > 0 {
                    phrases.entry(hash).or_default().is_prefix = true;
                }
                hash = mix(hash, token.word);
            }
            phrases.entry(hash).or_default().concepts |= concept;
        }
    }
    phrases
});

/// What the lexicon knows about one sequence of words.
#[derive(Default)]
struct Entry {
    concepts: Concepts,
    /// Whether a longer phrase starts with these words.
    is_prefix: bool,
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
    let mut mentions = Vec::with_capacity(tokens.len() / 2);
    let mut first = 0;
    while let Some(token) = tokens.get(first) {
        let concepts = match token.word {
            tokens::COLON => COLON | CLAUSE_END,
            tokens::ADDRESS => ADDRESS,
            tokens::COMMA | tokens::STOP | tokens::QUESTION => CLAUSE_END,
            _ => 0,
        };
        let mut longest = Mention { concepts, first, last: first };
        let mut hash = 0;
        for (last, token) in tokens.iter().enumerate().skip(first) {
            hash = mix(hash, token.word);
            let Some(entry) = phrases.get(&hash) else { break };
            if entry.concepts != 0 {
                longest = Mention { concepts: entry.concepts, first, last };
            }
            if !entry.is_prefix {
                break;
            }
        }
        if longest.concepts & !HARMLESS_PHRASE != 0 {
            mentions.push(longest);
        }
        first = longest.last + 1;
    }
    mentions
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_heading_is_a_concept() {
        for heading in
            super::SOURCE.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'))
        {
            assert!(
                heading == "TRADITIONAL_TO_SIMPLIFIED"
                    || super::NAMES.iter().any(|(name, _)| *name == heading),
                "{heading}"
            );
        }
    }
}
