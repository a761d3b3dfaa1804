//! Exact counts in OpenAI's public vocabularies.
//!
//! The tokenizer crates build their tables when a process starts, which takes from 50 ms to over a
//! second: longer than a whole compile. Here the build script takes the vocabularies from
//! `tiktoken-rs` and lays them out ready to use, and only the counting, never the token ids, is
//! done at run time. Property tests hold the counts equal to that crate's.

mod layout;
mod merge;
mod splitter;
mod vocabulary;

use std::sync::LazyLock;

use regex_automata::util::wire::AlignAs;

use self::splitter::Splitter;
use self::vocabulary::Vocabulary;
use crate::Encoder;

/// One of OpenAI's vocabularies. Text that looks like a special token counts as plain text, as the
/// API counts it.
pub struct Bpe {
    splitter: Splitter,
    vocabulary: Vocabulary,
}

macro_rules! table {
    ($name:literal, $extension:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".", $extension))
    };
}

macro_rules! embedded {
    ($name:literal) => {{
        static DFA: &AlignAs<[u8], u32> = &AlignAs { _align: [], bytes: *table!($name, "dfa") };
        static BPE: LazyLock<Bpe> = LazyLock::new(|| Bpe {
            splitter: Splitter::new(&DFA.bytes),
            vocabulary: Vocabulary {
                slots: table!($name, "slots"),
                pairs: table!($name, "pairs"),
                bridges: table!($name, "bridges"),
                offsets: table!($name, "offsets"),
                bytes: table!($name, "bytes"),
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
}

impl Encoder for Bpe {
    fn count(&self, text: &str) -> usize {
        self.count_within(text, usize::MAX).unwrap_or(usize::MAX)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        if text.len() / layout::LONGEST_TOKEN > limit {
            return None;
        }
        let (mut rest, mut tokens) = (text, 0);
        while !rest.is_empty() && tokens <= limit {
            let (word, after) = rest.split_at(self.splitter.first_word(rest));
            tokens += merge::count(&self.vocabulary, word.as_bytes());
            rest = after;
        }
        (tokens <= limit).then_some(tokens)
    }
}
