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
