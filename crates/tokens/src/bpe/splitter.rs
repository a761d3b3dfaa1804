//! Pre-tokenization: splits text into words with a precompiled DFA. Each word is then merged separately.

use regex_automata::Anchored;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;

/// The index of the pattern `\s+`. See `write_splitter` in the build script.
const WHITESPACE_PATTERN: usize = 1;

/// Finds word boundaries with one vocabulary's pre-tokenization pattern.
pub(super) struct Splitter {
    dfa: DFA<&'static [u32]>,
    start: StateID,
}

impl Splitter {
    /// Loads a DFA that the build script wrote.
    pub(super) fn new(bytes: &'static [u8]) -> Self {
        let (dfa, _) = DFA::from_bytes(bytes).expect("the build script wrote an aligned automaton");
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let start = dfa.start_state(&anchored).expect("the automaton is anchored");
        Self { dfa, start }
    }

    /// Returns the length in bytes of the first word of `text`, which must not be empty.
    ///
    /// This steps the DFA by hand. A word is about five bytes long, so setting up a regex search for each
    /// word would take longer than running it.
    #[inline]
    pub(super) fn first_word_length(&self, text: &str) -> usize {
        if let Some(length) = text.as_bytes().first_chunk().and_then(ascii_word_length) {
            return length;
        }
        if let Some(length) = han_clause_length(text.as_bytes()) {
            return length;
        }
        let mut state = self.start;
        let mut matched = self.start;
        let mut end = 0;
        let mut bytes = text.bytes().enumerate();
        // The DFA enters a match state one byte after the match ends.
        while !self.dfa.is_dead_state(state) {
            let Some((index, byte)) = bytes.next() else {
                if self.dfa.is_match_state(self.dfa.next_eoi_state(state)) {
                    return text.len();
                }
                break;
            };
            state = self.dfa.next_state(state, byte);
            if self.dfa.is_match_state(state) {
                matched = state;
                end = index;
            }
        }
        if end > 1 && self.dfa.match_pattern(matched, 0).as_usize() == WHITESPACE_PATTERN {
            // The last of several spaces belongs to the next word.
            let last_char_start = text.floor_char_boundary(end - 1);
            if last_char_start > 0 {
                return last_char_start;
            }
        }
        end
    }
}

/// A fast path that returns the length of the first word, for common ASCII words that both vocabularies split
/// the same way: lowercase letters, optionally after a space or punctuation mark and a capital; up to three
/// digits; or a single punctuation mark. It avoids a loop over the bytes, whose exit branch is unpredictable.
#[inline]
fn ascii_word_length(bytes: &[u8; 16]) -> Option<usize> {
    let [first, second, third, ..] = *bytes;
    let has_prefix = first == b' ' || first.is_ascii_punctuation() && first != b'\'';
    let start =
        usize::from(has_prefix) + usize::from(bytes[usize::from(has_prefix)].is_ascii_uppercase());
    let end = start + lowercase_prefix_length(u128::from_le_bytes(*bytes) >> (8 * start));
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

/// A fast path that returns the length of a run of Han characters that ends at a space or a Chinese punctuation
/// mark, including one such separator before it. The DFA would need three sequential steps per character.
#[inline]
fn han_clause_length(bytes: &[u8]) -> Option<usize> {
    let separator_length = |bytes: &[u8]| match *bytes {
        [b' ', ..] => 1,
        // 、 and 。; （, ）, ，, ： and ；.
        [0xe3, 0x80, 0x81 | 0x82, ..] | [0xef, 0xbc, 0x88 | 0x89 | 0x8c | 0x9a | 0x9b, ..] => 3,
        _ => 0,
    };
    // U+4E00 to U+9FFF.
    let is_han = |&&[first, second, _]: &&[u8; 3]| {
        (0xe4b8..0xea00).contains(&u16::from_be_bytes([first, second]))
    };
    let start = separator_length(bytes);
    let end = start + 3 * bytes[start..].as_chunks().0.iter().take_while(is_han).count();
    (end > start && separator_length(&bytes[end..]) > 0).then_some(end)
}

/// Counts the leading bytes of `word` that are in `a..=z`, testing all 16 at once. Adding a constant to a byte
/// sets its top bit exactly when the byte is past the corresponding bound.
#[inline]
fn lowercase_prefix_length(word: u128) -> usize {
    let splat = |byte: u8| u128::from_le_bytes([byte; 16]);
    let low = word & splat(0x7f);
    let is_letter = (low + splat(0x80 - b'a')) & !(low + splat(0x7f - b'z')) & !word;
    (!is_letter & splat(0x80)).trailing_zeros() as usize / 8
}
