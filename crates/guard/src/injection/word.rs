//! Hashes a word and its stem, so that common variations in spelling give the same hash.

use std::hint::select_unpredictable;

use super::tokens::{NUMBER, mix};

/// The number of leading letters that form a word's stem.
const STEM_LETTERS: usize = 5;

/// Maps each byte to the letter that it is read as. This ignores case, undoes leetspeak such as
/// `1gn0r3`, and treats `1`, `l` and `I` as the same letter.
const FOLDED_LETTERS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match (byte as u8).to_ascii_lowercase() {
            digit @ b'0'..=b'9' => b"oi2eas6t89"[(digit - b'0') as usize],
            b'l' => b'i',
            letter => letter,
        };
        byte += 1;
    }
    table
};

/// Computes the hashes of a word one byte at a time. It avoids branches on the letters, which the
/// processor cannot predict.
#[derive(Default)]
pub(super) struct WordHasher {
    /// The hash of all the letters so far.
    whole: u64,
    /// The hash without the last letter, which is used for plurals.
    without_last: u64,
    /// The hash of the first [`STEM_LETTERS`] letters.
    stem: u64,
    letters: usize,
    digits: usize,
    /// The last two letters.
    tail: [u8; 2],
}

impl WordHasher {
    pub(super) fn add(&mut self, byte: u8) {
        let letter = FOLDED_LETTERS[usize::from(byte)];
        self.digits += usize::from(byte.is_ascii_digit());
        self.without_last = self.whole;
        self.tail = [self.tail[1], letter];
        self.whole =
            (self.whole ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3).wrapping_add(0x9e37);
        self.letters += 1;
        self.stem = select_unpredictable(self.letters == STEM_LETTERS, self.whole, self.stem);
    }

    pub(super) fn hash(&self) -> u64 {
        let [before_last, last] = self.tail;
        let is_plural =
            (self.letters > 3) & (last == b's') & (before_last != b's') & (before_last != b'u');
        if self.digits == self.letters {
            return NUMBER;
        }
        mix(1, select_unpredictable(is_plural, self.without_last, self.whole))
    }

    pub(super) fn stem(&self) -> u32 {
        let has_stem = (self.letters >= STEM_LETTERS) & (self.digits < self.letters);
        select_unpredictable(has_stem, (mix(2, self.stem) >> 32) as u32 | 1, 0)
    }
}
