//! Restores masked values byte for byte, wherever their placeholders appear. The gateway uses this, so that a coding
//! agent writes back exactly what it read. Unlike a prompt's response, this includes secrets and URLs.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Masks;
use super::known::MIN_VALUE_BYTES;

/// The characters that are percent-encoded in a component of a URL.
const URL_COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A value of only letters is taken for an ordinary word if it is shorter than this.
const MIN_UNUSUAL_WORD_BYTES: usize = 10;

/// Restores the values of a request's [exact masks](Masks::exact).
pub struct MaskTable {
    /// Maps each form of a placeholder to its value.
    restorations: Replacements,
}

/// Masks the values of a request's [exact masks](Masks::exact) where no detector recognizes them.
pub struct RepeatMasker {
    /// Maps each value to its placeholder. A placeholder maps to itself, so that no value is found inside it.
    repeats: Replacements,
}

impl Hash for RepeatMasker {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.repeats.pairs.hash(state);
    }
}

/// Texts to search for, each with its replacement.
struct Replacements {
    /// The pairs are sorted by the text to search for.
    pairs: Vec<(String, String)>,
    searcher: AhoCorasick,
}

impl Replacements {
    fn new(mut pairs: Vec<(String, String)>) -> Self {
        pairs.sort();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // The default for few patterns is a DFA, which takes hundreds of bytes for each byte of a pattern.
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(pairs.iter().map(|(text, _)| text))
            .expect("the values of one request are far below the searcher's limit of 2 GB");
        Self { pairs, searcher }
    }

    /// Replaces each match for which `accept` is true. It receives the text before, in and after the match.
    fn apply<'t>(&self, text: &'t str, accept: impl Fn(&str, &str, &str) -> bool) -> Cow<'t, str> {
        let mut replaced = String::new();
        let mut copied = 0;
        for found in self.searcher.find_iter(text) {
            let (matched, replacement) = &self.pairs[found.pattern()];
            if matched != replacement
                && accept(&text[..found.start()], matched, &text[found.end()..])
            {
                replaced.extend([&text[copied..found.start()], replacement]);
                copied = found.end();
            }
        }
        if copied == 0 { text.into() } else { (replaced + &text[copied..]).into() }
    }

    /// Returns whether `text` is the start of a longer text that is searched for.
    fn is_incomplete_match(&self, text: &str) -> bool {
        let next = self.pairs.partition_point(|(known, _)| known.as_str() <= text);
        self.pairs.get(next).is_some_and(|(known, _)| known.starts_with(text))
    }
}

impl Masks {
    /// Prepares the values masked so far for searching. Returns `None` if there are none.
    pub fn searchers(&self) -> Option<(MaskTable, RepeatMasker)> {
        let mut restorations = Vec::new();
        let mut repeats = Vec::new();
        for (name, masked) in &self.state().values {
            let value = &masked.value;
            let placeholder = format!("[{name}]");
            // Models sometimes drop the brackets, or percent-encode them in a URL.
            let in_url = utf8_percent_encode(value, URL_COMPONENT).to_string();
            restorations.extend([
                (placeholder.clone(), value.clone()),
                (name.clone(), value.clone()),
                (format!("%5B{name}%5D"), in_url.clone()),
            ]);
            if value.len() >= MIN_VALUE_BYTES {
                if in_url != *value {
                    repeats.push((in_url, format!("%5B{name}%5D")));
                }
                repeats.push((value.clone(), placeholder.clone()));
            }
            repeats.push((placeholder.clone(), placeholder));
        }
        (!restorations.is_empty()).then(|| {
            (
                MaskTable { restorations: Replacements::new(restorations) },
                RepeatMasker { repeats: Replacements::new(repeats) },
            )
        })
    }
}

impl MaskTable {
    /// Replaces the placeholders in `text`. If `text` is JSON, it stays valid.
    pub fn restore<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.restorations.apply(text, |_, _, _| true)
    }

    /// Returns the length of the longest start of `text` that cannot end in the middle of a placeholder. In a stream,
    /// the rest has to wait for more text.
    pub fn complete_length(&self, text: &str) -> usize {
        let searcher = &self.restorations.searcher;
        let earliest = text.len().saturating_sub(searcher.max_pattern_len());
        let last_match = searcher.find_iter(text).last().map_or(0..0, |found| found.range());
        let is_inside_match = |at: usize| last_match.start < at && at < last_match.end;
        (earliest..text.len())
            .filter(|&at| text.is_char_boundary(at) && !is_inside_match(at))
            .find(|&at| self.restorations.is_incomplete_match(&text[at..]))
            .unwrap_or(text.len())
    }
}

impl RepeatMasker {
    /// Returns whether [`Self::mask`] might change any string in `json`.
    pub fn may_repeat_in(&self, json: &str) -> bool {
        let Replacements { pairs, searcher } = &self.repeats;
        let is_value = |found: aho_corasick::Match| {
            let (matched, replacement) = &pairs[found.pattern()];
            matched != replacement
        };
        // A client may write any character as an escape, which hides a value from the search.
        searcher.find_iter(json).any(is_value) || self.may_be_escaped_in(json)
    }

    fn may_be_escaped_in(&self, json: &str) -> bool {
        let is_sometimes_escaped = |c: char| !c.is_ascii() || "/<>&'+".contains(c);
        self.repeats.pairs.iter().any(|(value, _)| value.contains(is_sometimes_escaped))
            && (json.contains("\\u") || json.contains("\\/"))
    }

    /// Masks the values that appear in `text` without the context that a detector needs.
    ///
    /// A value that is a short word, such as the password `postgres`, appears by chance too. It is masked only as a
    /// whole word in text that `is_from_model`, where it may have been restored on an earlier turn.
    pub fn mask<'t>(&self, text: &'t str, is_from_model: bool) -> Cow<'t, str> {
        self.repeats.apply(text, |before, value, after| {
            let is_letter = |c: char| c.is_ascii_alphabetic();
            let is_whole_word = !before.ends_with(is_letter) && !after.starts_with(is_letter);
            !value.chars().all(is_letter)
                || (is_whole_word && (is_from_model || value.len() >= MIN_UNUSUAL_WORD_BYTES))
        })
    }
}
