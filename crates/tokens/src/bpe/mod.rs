//! Exact token counts for OpenAI's public vocabularies.
//!
//! Existing tokenizer crates build their tables at startup, which takes from 50 ms to over a second and
//! so longer than compiling a prompt. Here, the build script converts the vocabularies from `tiktoken-rs`
//! into ready-to-use tables. At run time this module only counts tokens, and never produces token IDs.
//! Property tests check that its counts equal those of `tiktoken-rs`.

mod layout;
mod merge;
mod splitter;
mod vocabulary;
mod word_cache;

use std::sync::LazyLock;

use regex_automata::util::wire::AlignAs;

use self::splitter::Splitter;
use self::vocabulary::Vocabulary;
use self::word_cache::WordCache;
use crate::Encoder;

/// A token counter for one of OpenAI's vocabularies. As in OpenAI's API, text that looks like a special
/// token is counted as plain text.
pub struct Bpe {
    splitter: Splitter,
    vocabulary: Vocabulary,
    word_cache: WordCache,
}

/// Includes one table that the build script wrote.
macro_rules! table {
    ($name:literal, $extension:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".", $extension))
    };
}

/// Returns the static counter for the vocabulary `$name`.
macro_rules! embedded {
    ($name:literal) => {{
        static DFA: &AlignAs<[u8], u32> = &AlignAs { _align: [], bytes: *table!($name, "dfa") };
        static SLOTS: word_cache::Slots = word_cache::empty_slots();
        static BPE: LazyLock<Bpe> = LazyLock::new(|| Bpe {
            splitter: Splitter::new(&DFA.bytes),
            word_cache: WordCache::new(&SLOTS),
            vocabulary: Vocabulary {
                slots: table!($name, "slots"),
                pairs: table!($name, "pairs"),
                spanned: table!($name, "spanned"),
                records: table!($name, "records"),
            },
        });
        &BPE
    }};
}

impl Bpe {
    /// The vocabulary of GPT-4o and later.
    pub fn o200k_base() -> &'static Self {
        embedded!("o200k_base")
    }

    /// The vocabulary of GPT-3.5 and GPT-4.
    pub fn cl100k_base() -> &'static Self {
        embedded!("cl100k_base")
    }

    /// Counts the tokens of the word in the first `length` bytes of `text`.
    ///
    /// In Chinese, a word is a whole clause. It is first split at every boundary that no merge can cross. That
    /// leaves parts of one or two characters, and nine in ten of those are already a single token.
    #[inline]
    fn count_word(&self, text: &[u8], length: usize) -> usize {
        if length <= word_cache::MAX_WORD_BYTES && text[length - 1].is_ascii() {
            return self.count_part(text, length);
        }
        let mut tokens = 0;
        let mut start = 0;
        for end in self.vocabulary.split_points(&text[..length]) {
            tokens += self.count_part(&text[start..], end - start);
            start = end;
        }
        tokens + self.count_part(&text[start..], length - start)
    }

    /// Counts the tokens in the first `length` bytes of `text`. The bytes after them let the cache
    /// read a fixed 16 bytes.
    #[inline(always)]
    fn count_part(&self, text: &[u8], length: usize) -> usize {
        self.word_cache.count(text, length, |part| merge::count(&self.vocabulary, part))
    }
}

impl Encoder for Bpe {
    fn count(&self, text: &str) -> usize {
        self.count_within(text, usize::MAX).unwrap_or(usize::MAX)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        if text.len() / layout::LONGEST_TOKEN > limit {
            return None;
        }
        let mut rest = text;
        let mut tokens = 0;
        while !rest.is_empty() && tokens <= limit {
            let length = self.splitter.first_word_length(rest);
            tokens += self.count_word(rest.as_bytes(), length);
            rest = &rest[length..];
        }
        (tokens <= limit).then_some(tokens)
    }
}
