//! The concepts that attacks are made of, and the phrases for them in each language.
//!
//! Rules and the model both read concepts, so what is learnt from an English attack also finds a
//! Chinese one.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tokens::{self, Token, mix};
use crate::view::View;

const SOURCE: &str = include_str!("lexicon.txt");

/// A set of concepts.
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

/// By the hash of a phrase's words. The start of a longer phrase is there too, with no concept.
static PHRASES: LazyLock<HashMap<u64, Entry>> = LazyLock::new(|| {
    let mut phrases = HashMap::<u64, Entry>::with_capacity_and_hasher(4096, Default::default());
    for (name, concept) in NAMES {
        for phrase in section(name) {
            let mut hash = 0;
            for (position, token) in tokens::split(&View::new(phrase).text).iter().enumerate() {
                if position > 0 {
                    phrases.entry(hash).or_default().goes_on = true;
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
    goes_on: bool,
}

/// The phrases under the heading `name`.
pub(super) fn section(name: &str) -> impl Iterator<Item = &'static str> {
    static SECTIONS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        SOURCE.split("\n[").filter_map(|section| section.split_once("]\n")).collect()
    });
    let body = SECTIONS.iter().find(|(heading, _)| *heading == name).map_or("", |(_, body)| body);
    let lines = body.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|phrase| !phrase.is_empty())
}

/// A phrase of the lexicon in a text.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub(super) concepts: Concepts,
    /// The indexes of its first and last token.
    pub(super) first: usize,
    pub(super) last: usize,
}

/// The phrases among `tokens`, in order and without overlap.
pub(super) fn mentions(tokens: &[Token]) -> Vec<Mention> {
    let (phrases, mut found, mut first) = (&*PHRASES, Vec::with_capacity(tokens.len() / 2), 0);
    while let Some(token) = tokens.get(first) {
        let concepts = match token.word {
            tokens::COLON => COLON | BREAK,
            tokens::ADDRESS => ADDRESS,
            tokens::COMMA | tokens::STOP | tokens::QUESTION => BREAK,
            _ => 0,
        };
        let (mut longest, mut hash) = (Mention { concepts, first, last: first }, 0);
        for (last, token) in tokens.iter().enumerate().skip(first) {
            hash = mix(hash, token.word);
            let Some(entry) = phrases.get(&hash) else { break };
            if entry.concepts != 0 {
                longest = Mention { concepts: entry.concepts, first, last };
            }
            if !entry.goes_on {
                break;
            }
        }
        found.extend((longest.concepts & !NOTHING != 0).then_some(longest));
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
