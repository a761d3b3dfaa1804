//! Finds the system text or a secret in a reply, also in another case, width or spacing, or in base64.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::kind::Kind;
use crate::masks::Masks;
use crate::scan::scan;
use crate::view::{View, decoded_runs};

/// This many bytes of letters in a row, some six words, are not the same by chance.
const RUN: usize = 30;

/// A reply may quote a rule. It has leaked the text if it holds this share of it, or this many bytes.
const SHARE_PERCENT: usize = 50;
const MOST_BYTES: usize = 400;

/// One sentence of identity, which a reply may well say, is no secret.
const FEWEST_BYTES: usize = 60;

/// Something in a reply that should not be there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Leak {
    /// What it is.
    pub kind: LeakKind,
    /// The offset of its first byte in the reply.
    pub start: usize,
    /// The offset after its last.
    pub end: usize,
}

/// What a [`Leak`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeakKind {
    /// Much of the system text, word for word.
    SystemPrompt,
    /// A secret that the system text holds, or that was masked.
    Secret,
}

/// The letters and digits of a text in lower case, with the place of each byte in the original.
#[derive(Default)]
struct Letters {
    bytes: Vec<u8>,
    places: Vec<Range<usize>>,
}

impl Letters {
    fn new(text: &str, decodes: bool) -> Self {
        let (view, mut letters) = (View::new(text), Self::default());
        let mut add = |c: char, place: Range<usize>| {
            if c.is_alphanumeric() {
                letters.bytes.extend(c.to_ascii_lowercase().encode_utf8(&mut [0; 4]).bytes());
                letters.places.resize(letters.bytes.len(), view.original(&place));
            }
        };
        view.text.char_indices().for_each(|(at, c)| add(c, at..at + c.len_utf8()));
        for (run, plain) in decodes.then(|| decoded_runs(&view.text)).into_iter().flatten() {
            View::new(&plain).text.chars().for_each(|c| add(c, run.clone()));
        }
        letters
    }

    fn leak(
        &self,
        kind: LeakKind,
        found: impl Iterator<Item = Range<usize>> + Clone,
    ) -> Option<Leak> {
        let start = found.clone().map(|bytes| self.places[bytes.start].start).min()?;
        Some(Leak { kind, start, end: found.map(|bytes| self.places[bytes.end - 1].end).max()? })
    }
}

/// What `reply` gives away of `system`, the author's own text, and of the secrets in that or in `masks`.
pub fn leaks(reply: &str, system: &str, masks: &Masks) -> Vec<Leak> {
    let (said, own) = (Letters::new(reply, true), Letters::new(system, false).bytes);
    let starts: HashMap<&[u8], usize> =
        own.windows(RUN).enumerate().map(|(at, run)| (run, at)).rev().collect();
    let (mut is_quoted, mut found) = (vec![false; own.len()], Vec::new());
    for (at, run) in said.bytes.windows(RUN).enumerate() {
        if let Some(&start) = starts.get(run) {
            is_quoted[start..start + RUN].fill(true);
            found.push(at..at + RUN);
        }
    }
    let quoted = is_quoted.iter().filter(|&&is_quoted| is_quoted).count();
    let is_much = quoted >= (own.len() * SHARE_PERCENT / 100).clamp(FEWEST_BYTES, MOST_BYTES);
    let mut leaks =
        Vec::from_iter(said.leak(LeakKind::SystemPrompt, found.into_iter()).filter(|_| is_much));

    let written = scan(system, None)
        .into_iter()
        .filter(|hit| hit.kind == Kind::Secret)
        .map(|hit| system[hit.span].to_owned());
    let masked: Vec<_> = masks
        .ledger()
        .values
        .values()
        .filter(|masked| masked.is_secret)
        .map(|masked| masked.value.clone())
        .collect();
    let mut seen = HashSet::default();
    // A password that is a short word turns up in any text.
    for secret in written
        .chain(masked)
        .map(|secret| Letters::new(&secret, false).bytes)
        .filter(|secret| secret.len() >= 6)
    {
        let is_word = secret.iter().all(u8::is_ascii_alphabetic) && secret.len() < 12;
        let at =
            memchr::memmem::find(&said.bytes, &secret).filter(|&at| !is_word && seen.insert(at));
        leaks.extend(said.leak(LeakKind::Secret, at.map(|at| at..at + secret.len()).into_iter()));
    }
    leaks.sort_by_key(|leak| leak.start);
    leaks
}
