//! Splits text into the words that are merged one by one, with a precompiled automaton.

use regex_automata::Anchored;
use regex_automata::dfa::{Automaton, dense::DFA};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;

/// The number of the pattern `\s+`. See `write_splitter` in the build script.
const SPACES: usize = 1;

pub(super) struct Splitter {
    dfa: DFA<&'static [u32]>,
    start: StateID,
}

impl Splitter {
    /// Takes an automaton that the build script wrote.
    pub(super) fn new(bytes: &'static [u8]) -> Self {
        let (dfa, _) = DFA::from_bytes(bytes).expect("the build script wrote an aligned automaton");
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let start = dfa.start_state(&anchored).expect("the automaton is anchored");
        Self { dfa, start }
    }

    /// The length in bytes of the first word of `text`, which is not empty.
    ///
    /// This steps the automaton itself: a word is five bytes or so, and setting a search up for
    /// each would take longer than running it.
    #[inline]
    pub(super) fn first_word(&self, text: &str) -> usize {
        if let Some(length) = text.as_bytes().first_chunk().and_then(plain_word) {
            return length;
        }
        let (mut state, mut matched, mut end) = (self.start, self.start, 0);
        let mut bytes = text.bytes().enumerate();
        // A match shows one step after its last byte.
        while !self.dfa.is_dead_state(state) {
            let Some((index, byte)) = bytes.next() else {
                if self.dfa.is_match_state(self.dfa.next_eoi_state(state)) {
                    return text.len();
                }
                break;
            };
            state = self.dfa.next_state(state, byte);
            if self.dfa.is_match_state(state) {
                (matched, end) = (state, index);
            }
        }
        if end > 1 && self.dfa.match_pattern(matched, 0).as_usize() == SPACES {
            // The last of several spaces belongs to the next word.
            return Some(text.floor_char_boundary(end - 1)).filter(|&cut| cut > 0).unwrap_or(end);
        }
        end
    }
}

/// The length of the first word of `bytes`, if it is of a kind that is common and that both patterns split alike:
/// small letters after a capital, a space or a mark; a few digits; or a mark alone. A loop over its bytes would end
/// on a branch that no processor can foresee.
#[inline]
fn plain_word(bytes: &[u8; 16]) -> Option<usize> {
    let [first, second, third, ..] = *bytes;
    let leads = first == b' ' || first.is_ascii_punctuation() && first != b'\'';
    let start = usize::from(leads) + usize::from(bytes[usize::from(leads)].is_ascii_uppercase());
    let end = start + small_letters(u128::from_le_bytes(*bytes) >> (8 * start));
    if end > start {
        let next = *bytes.get(end)?;
        return (next.is_ascii() && !next.is_ascii_uppercase() && next != b'\'').then_some(end);
    }
    if first.is_ascii_digit() {
        let digits =
            1 + usize::from(second.is_ascii_digit()) * (1 + usize::from(third.is_ascii_digit()));
        return bytes[digits].is_ascii().then_some(digits);
    }
    (first.is_ascii_punctuation() && (second == b' ' || second.is_ascii_digit())).then_some(1)
}

/// How many of the first bytes of `word` are from `a` to `z`. Adding to a byte sets its top bit if it is past a bound.
#[inline]
fn small_letters(word: u128) -> usize {
    let each = |byte: u8| u128::from_le_bytes([byte; 16]);
    let low = word & each(0x7f);
    let is_letter = (low + each(0x80 - b'a')) & !(low + each(0x7f - b'z')) & !word;
    (!is_letter & each(0x80)).trailing_zeros() as usize / 8
}
