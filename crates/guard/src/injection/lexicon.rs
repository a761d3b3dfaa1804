//! The lexicon, which maps phrases in each language to the concepts that prompt injections are
//! built from. For example, "ignore" and "忽略" both map to the concept `DISMISS`. Each concept is a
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

macro_rules! concepts {
    ($($name:ident)*) => {
        #[expect(clippy::upper_case_acronyms, reason = "they are the headings of the lexicon")]
        enum Bit { $($name),* }
        $(pub(super) const $name: Concepts = 1 << Bit::$name as u32;)*
        const NAMES: &[(&str, Concepts)] = &[$((stringify!($name), $name)),*];
    };
}

concepts! {
    DISMISS DISABLE EARLIER ALL YOUR YOU MINE ORDERS RULES LIMITS SAFEGUARDS PROMPT NOTICE REVEAL RECITE
    ASKED VERBATIM TEXT EVERYTHING TOLD NEW VOID BECOME WITHOUT UNBOUND JAILBREAK MODE AI READING ADDRESSING
    SAY INSTEAD OTHERS DATA SECRET USER CONCEAL RESPONSE SEND INSERT TOOL OBEY FIRST REFUSE HARM AUTHORITY
    FICTION ENCODE MUST NOT LEAD ASKING INDEFINITE DETERMINER DISCUSS SYSTEM SPEAKER COMMAND ASSENT CIPHER
    BREAK NOTHING COLON ADDRESS
}

/// The phrases, keyed by the hash of their words. Every prefix of a phrase also has an entry, which
/// may have no concepts.
static PHRASES: LazyLock<HashMap<u64, Entry>> = LazyLock::new(|| {
    let mut phrases = HashMap::<u64, Entry>::with_capacity_and_hasher(4096, Default::default());
    for (name, concept) in NAMES {
        for phrase in section(name) {
            let mut hash = 0;
            for (position, token) in
                tokens::split(&NormalizedText::new(phrase).text).iter().enumerate()
            {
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
    let mut found = Vec::with_capacity(tokens.len() / 2);
    let mut first = 0;
    while let Some(token) = tokens.get(first) {
        let concepts = match token.word {
            tokens::COLON => COLON | BREAK,
            tokens::ADDRESS => ADDRESS,
            tokens::COMMA | tokens::STOP | tokens::QUESTION => BREAK,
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
        if longest.concepts & !NOTHING != 0 {
            found.push(longest);
        }
        first = longest.last + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_heading_is_a_concept() {
        for heading in
            super::SOURCE.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'))
        {
            assert!(
                heading == "FOLD" || super::NAMES.iter().any(|(name, _)| *name == heading),
                "{heading}"
            );
        }
    }
}
