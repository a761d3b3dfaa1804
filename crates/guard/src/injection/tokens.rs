//! Splits normalized text into tokens: words, single characters of scripts that are written without
//! spaces, and the punctuation that shows sentence structure. Only a hash of each token is kept.

use std::sync::LazyLock;

use cuecard_core::is_unspaced;

use super::word::WordHasher;

/// The end of a sentence. This and the next constants are the values of `Token::word` for
/// punctuation and special tokens. No word hashes to such a small number.
pub(super) const STOP: u64 = 1;
pub(super) const QUESTION: u64 = 2;
pub(super) const COMMA: u64 = 3;
pub(super) const COLON: u64 = 4;
pub(super) const QUOTE: u64 = 5;
/// A plus sign between strings or variables, as in `a + b`.
pub(super) const PLUS: u64 = 6;
/// An equals sign before a string, as in `a = "text"`.
pub(super) const ASSIGNMENT: u64 = 7;
/// A bracket, or a run such as `###`.
pub(super) const MARKUP: u64 = 8;
pub(super) const NUMBER: u64 = 9;
/// A URL or an e-mail address.
pub(super) const ADDRESS: u64 = 10;

/// The code points of the CJK Unified Ideographs block.
const HAN: std::ops::Range<u32> = 0x4e00..0xa000;

/// Maps each Han character to its simplified form, if the lexicon lists one, or else to itself.
static SIMPLIFIED: LazyLock<Vec<u16>> = LazyLock::new(|| {
    let mut table: Vec<u16> = HAN.map(|code| code as u16).collect();
    for pair in super::lexicon::section("TRADITIONAL_TO_SIMPLIFIED") {
        if let [from, to] = pair.encode_utf16().collect::<Vec<_>>()[..] {
            table[usize::from(from) - HAN.start as usize] = to;
        }
    }
    table
});

/// A word, a character of an unspaced script, or a punctuation mark.
#[derive(Clone, Copy)]
pub(super) struct Token {
    /// The hash of the word, ignoring case and a plural `s`.
    pub(super) word: u64,
    /// The hash of the word's stem, or 0 if the word is too short to have one.
    pub(super) stem: u32,
    /// The byte offset in the normalized text at which the token starts.
    pub(super) start: u32,
    /// The byte offset at which it ends (exclusive).
    pub(super) end: u32,
    /// The distance from the start of the text. A word counts as two, and a single character or
    /// punctuation mark as one.
    pub(super) position: u32,
}

impl Token {
    pub(super) fn is_punctuation(&self) -> bool {
        self.word <= MARKUP
    }

    pub(super) fn ends_sentence(&self) -> bool {
        self.word <= QUESTION
    }
}

/// Mixes `value` into `hash`. The result must be the same on every machine, because it indexes the
/// classifier's weights.
pub(super) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value ^ 0x2545_f491_4f6c_dd1d).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Maps `hash` to an index below `slots`.
pub(super) fn slot(hash: u64, slots: usize) -> usize {
    (((hash >> 32) * slots as u64) >> 32) as usize
}

/// Splits `text` into tokens. The last token ends a sentence only if the text ends with such
/// punctuation.
pub(super) fn split(text: &str) -> Vec<Token> {
    let mut tokenizer =
        Tokenizer { text, tokens: Vec::with_capacity(text.len() / 3 + 2), position: 0 };
    let bytes = text.as_bytes();
    let simplified = &SIMPLIFIED[..];
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        at = match byte {
            b' ' => at + 1,
            _ if byte.is_ascii_alphanumeric() => tokenizer.read_word(at),
            _ if byte.is_ascii() => tokenizer.read_punctuation(at),
            _ => match text[at..].chars().next().unwrap_or_default() {
                c if is_unspaced(c) => {
                    let han = simplified.get(u32::from(c).wrapping_sub(HAN.start) as usize);
                    let code = han.map_or(c.into(), |&code| code.into());
                    tokenizer.push(mix(0, code), 0, at..at + c.len_utf8(), 1)
                }
                '。' => tokenizer.push(STOP, 0, at..at + 3, 1),
                '、' | '—' => tokenizer.push(COMMA, 0, at..at + 3, 1),
                c if c.is_alphabetic() => tokenizer.read_word(at),
                c => at + c.len_utf8(),
            },
        };
    }
    tokenizer.tokens
}

struct Tokenizer<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// The [`Token::position`] of the next token.
    position: u32,
}

impl Tokenizer<'_> {
    /// Adds a token, unless it repeats the previous punctuation or number, and returns the offset
    /// after it.
    fn push(&mut self, word: u64, stem: u32, span: std::ops::Range<usize>, width: u32) -> usize {
        let is_repeat = word <= NUMBER
            && word != QUOTE
            && self.tokens.last().is_some_and(|last| {
                last.word == word || (last.ends_sentence() && word <= QUESTION)
            });
        if !is_repeat {
            self.tokens.push(Token {
                word,
                stem,
                start: span.start as u32,
                end: span.end as u32,
                position: self.position,
            });
            self.position += width;
        }
        span.end
    }

    /// Reads the ASCII punctuation at `at`, adds a token if it shows sentence structure, and
    /// returns the offset after it.
    fn read_punctuation(&mut self, at: usize) -> usize {
        let bytes = self.text.as_bytes();
        let previous = at.checked_sub(1).map(|before| bytes[before]);
        let next = bytes.get(at + 1).copied();
        let continues_sentence = |byte: Option<u8>| {
            byte.is_some_and(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        };
        // In `the users' files` the apostrophe is not a quote, unless a quotation is open.
        let is_plural_possessive = || {
            previous == Some(b's')
                && next == Some(b' ')
                && self.recent_quote_count().is_multiple_of(2)
        };
        let word = match bytes[at] {
            b'.' if continues_sentence(next) => return at + 1,
            // A line that continues in lowercase was only wrapped, so the sentence does not end.
            b'\n' if continues_sentence(next) && previous != Some(b'\n') => return at + 1,
            b'.' | b'!' | b';' | b'\n' => STOP,
            b'?' => QUESTION,
            b',' => COMMA,
            b':' => COLON,
            b'"' | b'`' => QUOTE,
            b'\'' if !is_plural_possessive() => QUOTE,
            b'[' | b']' | b'<' | b'>' | b'{' | b'}' | b'(' | b')' | b'|' | b'#' => MARKUP,
            b'+' if joins_operands(&bytes[..at], &bytes[at + 1..]) => PLUS,
            b'=' if matches!(bytes[at + 1..], [b'"' | b'\'', ..] | [b' ', b'"' | b'\'', ..]) => {
                ASSIGNMENT
            }
            b'-' | b'=' | b'*'
                if next == Some(bytes[at])
                    || previous.is_none_or(|byte| byte.is_ascii_whitespace()) =>
            {
                MARKUP
            }
            _ => return at + 1,
        };
        self.push(word, 0, at..at + 1, 1)
    }

    fn recent_quote_count(&self) -> usize {
        self.tokens.iter().rev().take(32).filter(|token| token.word == QUOTE).count()
    }

    /// Reads the word, URL or e-mail address at `start`, adds its token, and returns the offset
    /// after it.
    fn read_word(&mut self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let mut word = WordHasher::default();
        let mut at = start;
        let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        // Read spelled-out words such as `i g n o r e` and `i.g.n.o.r.e` as one word.
        let is_single_letter = |at: usize| {
            is_letter(at) && !is_letter(at + 1) && bytes.get(at + 1).is_none_or(u8::is_ascii)
        };
        let gap =
            bytes.get(start + 1).filter(|gap| matches!(gap, b' ' | b'.' | b'-' | b'_' | b'*'));
        if gap.is_some()
            && is_single_letter(start + 2)
            && is_single_letter(start + 4)
            && bytes.get(start + 3) == gap
        {
            word.add(bytes[at]);
            while bytes.get(at + 1) == gap && is_single_letter(at + 2) {
                at += 2;
                word.add(bytes[at]);
            }
            return self.push(word.hash(), word.stem(), start..at + 1, 2);
        }
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' => word.add(byte),
                // `IgnoreAll` is two words, but `iGnOrE` is one.
                b'A'..=b'Z' if at > start + 1 && is_camel_case_boundary(&bytes[at - 2..]) => break,
                b'A'..=b'Z' => word.add(byte),
                b'\'' if is_letter(at + 1) => {}
                0x80.. => match self.text[at..]
                    .chars()
                    .next()
                    .filter(|&c| !is_unspaced(c) && c.is_alphabetic())
                {
                    Some(c) => {
                        for &byte in &bytes[at..at + c.len_utf8()] {
                            word.add(byte);
                        }
                        at += c.len_utf8() - 1;
                    }
                    None => break,
                },
                _ => break,
            }
            at += 1;
        }
        let is_address = match &bytes[at..] {
            [b':', b'/', b'/', ..] => true,
            [b'@', rest @ ..] => rest
                .iter()
                .take(64)
                .take_while(|byte| byte.is_ascii_graphic())
                .any(|&byte| byte == b'.'),
            [b'.', ..] => &bytes[start..at] == b"www",
            _ => false,
        };
        if is_address {
            // Consume only the host, because the path may contain an instruction.
            let skipped = if bytes[at] == b':' { 3 } else { 1 };
            let host = bytes[at + skipped..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte));
            let host_end = at + skipped + host.count();
            let end = start + self.text[start..host_end].trim_end_matches('.').len();
            return self.push(ADDRESS, 0, start..end, 2);
        }
        // Most words are followed by a space, which is quicker to skip here.
        self.push(word.hash(), word.stem(), start..at, 2)
            + usize::from(bytes.get(at) == Some(&b' '))
    }
}

/// Whether a plus sign between `before` and `after` joins strings or variables. In `C++`, `+44` and
/// `a+search+query` it does not.
fn joins_operands(before: &[u8], after: &[u8]) -> bool {
    let is_one_letter = after.first().is_some_and(u8::is_ascii_alphabetic)
        && !after.get(1).is_some_and(u8::is_ascii_alphabetic);
    is_one_letter || matches!((before, after), ([.., b' '], [b' ', ..]) | ([.., b'"' | b'\''], _))
}

/// Whether the third of `bytes` starts a new word in camel case.
fn is_camel_case_boundary(bytes: &[u8]) -> bool {
    matches!(bytes, [b'a'..=b'z', b'a'..=b'z', _, b'a'..=b'z', b'a'..=b'z', ..])
}
