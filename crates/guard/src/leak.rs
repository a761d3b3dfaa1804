//! Detects the system prompt or a secret in a model's response, even if its case, character width
//! or spacing was changed or it was encoded in base64.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde::Serialize;

use crate::kind::Kind;
use crate::masks::Masks;
use crate::normalize::{NormalizedText, decoded_runs};
use crate::scan::scan;

/// The length in bytes of the n-grams that are compared. About six words in a row do not match by
/// chance.
const NGRAM_BYTES: usize = 30;

/// A response may legitimately quote a rule. It counts as a leak once it contains this percentage
/// of the system prompt, or `MAX_THRESHOLD_BYTES` of it.
const THRESHOLD_PERCENT: usize = 50;
const MAX_THRESHOLD_BYTES: usize = 400;

/// The smallest overlap that counts as a leak. A response may well repeat the one sentence that
/// states the assistant's identity, and that is not confidential.
const MIN_THRESHOLD_BYTES: usize = 60;

/// The most bytes that one letter can take in a response: a full-width form followed by a space.
const MAX_BYTES_PER_LETTER: usize = 4;

/// Matches quoted text that the system prompt tells the model to say, such as a fixed refusal or a
/// footer.
static SCRIPTED_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = r"(?i-u:\b(?:reply|say|respond|answer|greet|end|close|sign|footer|append))|回复|回答|说|结尾|附上";
    Regex::new(&format!(r#"((?:{verbs})[^"“「.。\n]{{0,80}}\s*)(?:"[^"]*"|“[^”]*”|「[^」]*」)"#))
        .expect("the pattern is valid")
});

/// Confidential text that was found in a response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Leak {
    /// What was leaked.
    pub kind: LeakKind,
    /// The byte offset in the response at which the leak starts.
    pub start: usize,
    /// The byte offset at which the leak ends (exclusive).
    pub end: usize,
}

/// The category of a [`Leak`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeakKind {
    /// A large part of the system prompt, word for word.
    SystemPrompt,
    /// A secret that appears in the system prompt or that was masked.
    Secret,
}

/// The letters and digits of a text, in lowercase.
struct Letters<'a> {
    bytes: Vec<u8>,
    normalized: NormalizedText<'a>,
    /// The position in `bytes` at which the letters of each encoded run start, and the run's span in the
    /// normalized text.
    encoded_runs: Vec<(usize, Range<usize>)>,
}

impl<'a> Letters<'a> {
    /// Extracts the letters of `text`. With `include_encoded`, those hidden in base64 or hex follow.
    fn new(text: &'a str, include_encoded: bool) -> Self {
        let normalized = NormalizedText::new(text);
        let mut bytes = Vec::with_capacity(text.len());
        push_letters(&normalized.text, &mut bytes);
        let mut encoded_runs = Vec::new();
        if include_encoded {
            for (run, decoded) in decoded_runs(&normalized.text) {
                encoded_runs.push((bytes.len(), run));
                push_letters(&NormalizedText::new(&decoded).text, &mut bytes);
            }
        }
        Self { bytes, normalized, encoded_runs }
    }

    /// Returns the span in the original text of each byte. This is only needed once a leak has been found.
    fn source_spans(&self) -> Vec<Range<usize>> {
        let mut spans = Vec::with_capacity(self.bytes.len());
        for (at, c) in self.normalized.text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
            spans.resize(
                spans.len() + c.len_utf8(),
                self.normalized.original(&(at..at + c.len_utf8())),
            );
        }
        let run_ends =
            self.encoded_runs.iter().skip(1).map(|(start, _)| *start).chain([self.bytes.len()]);
        for ((_, run), end) in self.encoded_runs.iter().zip(run_ends) {
            spans.resize(end, self.normalized.original(run));
        }
        spans
    }
}

/// Appends the letters and digits of `text` to `bytes`, with ASCII letters in lowercase.
fn push_letters(text: &str, bytes: &mut Vec<u8>) {
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            bytes.push(c.to_ascii_lowercase() as u8);
        } else if !c.is_ascii() && c.is_alphanumeric() {
            bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
    }
}

/// Returns a leak that covers all the `matches`, which are ranges of letters, or `None` if there are none.
fn covering_leak(
    source_spans: &[Range<usize>],
    kind: LeakKind,
    matches: &[Range<usize>],
) -> Option<Leak> {
    let start = matches.iter().map(|bytes| source_spans[bytes.start].start).min()?;
    let end = matches.iter().map(|bytes| source_spans[bytes.end - 1].end).max()?;
    Some(Leak { kind, start, end })
}

/// Checks responses for the system prompt, for secrets in the system prompt, and for masked
/// secrets.
pub struct LeakCheck {
    /// Maps each n-gram of the system prompt's letters to the offset of its first occurrence.
    ngram_offsets: HashMap<[u8; NGRAM_BYTES], usize>,
    /// The length in bytes of the system prompt's letters.
    system_length: usize,
    /// The letters of each secret.
    secrets: Vec<Vec<u8>>,
    /// The length of the longest secret that was sent to the model.
    longest_sent_secret: usize,
}

impl LeakCheck {
    /// Creates the check for responses to a request with this `system` prompt and these `masks`.
    pub fn new(system: &str, masks: &Masks) -> Self {
        let confidential = if system.contains(['"', '“', '「']) {
            SCRIPTED_PHRASE.replace_all(system, "$1")
        } else {
            system.into()
        };
        let system_letters = Letters::new(&confidential, false).bytes;
        // A system prompt that is shorter than the minimum threshold can never count as leaked.
        let ngram_offsets = if system_letters.len() >= MIN_THRESHOLD_BYTES {
            // Insert in reverse, so that the first occurrence of each n-gram is the one kept.
            system_letters.array_windows().copied().zip(0..system_letters.len()).rev().collect()
        } else {
            HashMap::default()
        };
        let distinctive_letters = |secret: &str| {
            let letters = Letters::new(secret, false).bytes;
            // A password that is a short word could appear in any text by chance.
            let is_word = letters.iter().all(u8::is_ascii_alphabetic) && letters.len() < 12;
            (letters.len() >= 6 && !is_word).then_some(letters)
        };
        let secrets_in_system =
            scan(system, None).into_iter().filter(|hit| hit.kind == Kind::Secret);
        let mut secrets: Vec<_> =
            secrets_in_system.filter_map(|hit| distinctive_letters(&system[hit.span])).collect();
        let longest_sent_secret = secrets.iter().map(Vec::len).max().unwrap_or(0);
        let state = masks.state();
        let masked = state.values.values().filter(|masked| masked.is_secret);
        secrets.extend(masked.filter_map(|masked| distinctive_letters(&masked.value)));
        Self { ngram_offsets, system_length: system_letters.len(), secrets, longest_sent_secret }
    }

    /// Returns the leaks in `response`, in order.
    pub fn leaks(&self, response: &str) -> Vec<Leak> {
        self.find(response, &mut Coverage::default())
    }

    /// Returns how many bytes of the system prompt's letters a response must repeat to count as a
    /// leak.
    fn threshold(&self) -> usize {
        (self.system_length * THRESHOLD_PERCENT / 100)
            .clamp(MIN_THRESHOLD_BYTES, MAX_THRESHOLD_BYTES)
    }

    /// Returns the leaks in `text`, and adds the parts of the system prompt that it repeats to
    /// `coverage`.
    fn find(&self, text: &str, coverage: &mut Coverage) -> Vec<Leak> {
        if self.ngram_offsets.is_empty() && self.secrets.is_empty() {
            return Vec::new();
        }
        let response_letters = Letters::new(text, true);
        let mut matches = Vec::new();
        coverage.letters.resize(self.system_length, false);
        for (at, run) in response_letters.bytes.array_windows().enumerate() {
            if let Some(&start) = self.ngram_offsets.get::<[u8; NGRAM_BYTES]>(run) {
                let letters = &mut coverage.letters[start..start + NGRAM_BYTES];
                coverage.count += letters.iter().filter(|&&is_covered| !is_covered).count();
                letters.fill(true);
                matches.push(at..at + NGRAM_BYTES);
            }
        }
        let source_spans = LazyCell::new(|| response_letters.source_spans());
        let mut leaks = Vec::new();
        if coverage.count >= self.threshold()
            && let Some(leak) = covering_leak(&source_spans, LeakKind::SystemPrompt, &matches)
        {
            leaks.push(leak);
        }
        let mut seen = HashSet::default();
        for secret in &self.secrets {
            if let Some(at) = memchr::memmem::find(&response_letters.bytes, secret)
                && seen.insert(at)
                && let Some(leak) = covering_leak(
                    &source_spans,
                    LeakKind::Secret,
                    std::slice::from_ref(&(at..at + secret.len())),
                )
            {
                leaks.push(leak);
            }
        }
        leaks.sort_by_key(|leak| leak.start);
        leaks
    }
}

/// Tracks which letters of the system prompt a response has repeated.
#[derive(Default)]
struct Coverage {
    /// Whether each byte of the letters was repeated.
    letters: Vec<bool>,
    /// The number of `true` entries in `letters`.
    count: usize,
}

/// Runs a [`LeakCheck`] incrementally on a streaming response. The cost of each check is
/// proportional to the new text.
pub struct StreamingLeakCheck<'a> {
    check: &'a LeakCheck,
    coverage: Coverage,
    checked_bytes: usize,
}

impl<'a> StreamingLeakCheck<'a> {
    /// Starts checking a new response.
    pub fn new(check: &'a LeakCheck) -> Self {
        Self { check, coverage: Coverage::default(), checked_bytes: 0 }
    }

    /// Returns how many bytes of `response`, the text received so far, are safe to show. The rest
    /// could be the start of a secret.
    pub fn safe_length(&self, response: &str) -> usize {
        match self.check.longest_sent_secret {
            0 => response.len(),
            letters => response.floor_char_boundary(
                self.checked_bytes.saturating_sub(letters * MAX_BYTES_PER_LETTER),
            ),
        }
    }

    /// Checks the new text at the end of `response`, and returns the kinds of leak that it
    /// completes.
    pub fn check_new_text(&mut self, response: &str) -> Vec<LeakKind> {
        // Each check rereads some earlier text, so wait until enough has arrived for a leak to be
        // possible.
        let headroom = self.check.threshold().saturating_sub(self.coverage.count + NGRAM_BYTES);
        let min_new_bytes =
            if self.check.longest_sent_secret > 0 { headroom.min(NGRAM_BYTES) } else { headroom };
        if response.len() - self.checked_bytes < min_new_bytes {
            return Vec::new();
        }
        let overlap = self.check.longest_sent_secret.max(NGRAM_BYTES) * MAX_BYTES_PER_LETTER;
        let start = response.floor_char_boundary(self.checked_bytes.saturating_sub(overlap));
        self.checked_bytes = response.len();
        self.check
            .find(&response[start..], &mut self.coverage)
            .into_iter()
            .map(|leak| leak.kind)
            .collect()
    }
}
