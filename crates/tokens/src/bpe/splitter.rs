//! Splits text into the words that are merged one by one, with a precompiled automaton.

use regex_automata::Anchored;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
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
        if let Some(length) = han_clause(text.as_bytes()) {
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

/// The same for Han characters, with a space or a Chinese mark before them or none, up to the next of those. The automaton
/// would take three steps for each, one after the other.
#[inline]
fn han_clause(bytes: &[u8]) -> Option<usize> {
    let gap = |bytes: &[u8]| match *bytes {
        [b' ', ..] => 1,
        // 、 and 。; （, ）, ，, ： and ；.
        [0xe3, 0x80, 0x81 | 0x82, ..] | [0xef, 0xbc, 0x88 | 0x89 | 0x8c | 0x9a | 0x9b, ..] => 3,
        _ => 0,
    };
    // U+4E00 to U+9FFF.
    let is_han = |&&[first, second, _]: &&[u8; 3]| {
        (0xe4b8..0xea00).contains(&u16::from_be_bytes([first, second]))
    };
    let start = gap(bytes);
    let end = start + 3 * bytes[start..].as_chunks().0.iter().take_while(is_han).count();
    (end > start && gap(&bytes[end..]) > 0).then_some(end)
}

/// How many of the first bytes of `word` are from `a` to `z`. Adding to a byte sets its top bit if it is past a bound.
#[inline]
fn small_letters(word: u128) -> usize {
    let each = |byte: u8| u128::from_le_bytes([byte; 16]);
    let low = word & each(0x7f);
    let is_letter = (low + each(0x80 - b'a')) & !(low + each(0x7f - b'z')) & !word;
    (!is_letter & each(0x80)).trailing_zeros() as usize / 8
}
