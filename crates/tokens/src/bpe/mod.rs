//! Exact counts in OpenAI's public vocabularies.
//!
//! The tokenizer crates build their tables when a process starts, which takes from 50 ms to over a
//! second: longer than a whole compile. Here the build script takes the vocabularies from
//! `tiktoken-rs` and lays them out ready to use, and only the counting, never the token ids, is
//! done at run time. Property tests hold the counts equal to that crate's.

mod layout;
mod merge;
mod recent;
mod splitter;
mod vocabulary;

use std::sync::LazyLock;

use regex_automata::util::wire::AlignAs;

use self::recent::Recent;
use self::splitter::Splitter;
use self::vocabulary::Vocabulary;
use crate::Encoder;

/// One of OpenAI's vocabularies. Text that looks like a special token counts as plain text, as the
/// API counts it.
pub struct Bpe {
    splitter: Splitter,
    vocabulary: Vocabulary,
    recent: Recent,
}

macro_rules! table {
    ($name:literal, $extension:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".", $extension))
    };
}

macro_rules! embedded {
    ($name:literal) => {{
        static DFA: &AlignAs<[u8], u32> = &AlignAs { _align: [], bytes: *table!($name, "dfa") };
        static SLOTS: recent::Slots = recent::no_slots();
        static BPE: LazyLock<Bpe> = LazyLock::new(|| Bpe {
            splitter: Splitter::new(&DFA.bytes),
            recent: Recent::new(&SLOTS),
            vocabulary: Vocabulary {
                slots: table!($name, "slots"),
                pairs: table!($name, "pairs"),
                bridges: table!($name, "bridges"),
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

    /// The tokens of the word that is the first `length` bytes of `text`.
    ///
    /// In Chinese a word is a whole clause. It is first broken wherever no merge could join, which
    /// leaves one or two characters at a time, and nine times in ten those are a token as they stand.
    #[inline]
    fn count_word(&self, text: &[u8], length: usize) -> usize {
        if length <= recent::LONGEST && text[length - 1].is_ascii() {
            return self.count_part(text, length);
        }
        let (mut tokens, mut start) = (0, 0);
        for end in self.vocabulary.breaks(&text[..length]) {
            tokens += self.count_part(&text[start..], end - start);
            start = end;
        }
        tokens + self.count_part(&text[start..], length - start)
    }

    #[inline(always)]
    fn count_part(&self, text: &[u8], length: usize) -> usize {
        self.recent.count(text, length, |part| merge::count(&self.vocabulary, part))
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
            let length = self.splitter.first_word(rest);
            tokens += self.count_word(rest.as_bytes(), length);
            rest = &rest[length..];
        }
        (tokens <= limit).then_some(tokens)
    }
}
