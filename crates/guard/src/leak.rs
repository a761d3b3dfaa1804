//! Finds the system text or a secret in a reply, also in another case, width or spacing, or in base64.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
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

/// The bytes of a reply that one letter may take: at full width, and with a space after it.
const SPREAD: usize = 4;

/// Words in quotation marks that the model is told to say, such as a set refusal or a footer.
static TO_BE_SAID: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = r"(?i-u:\b(?:reply|say|respond|answer|greet|end|close|sign|footer|append))|回复|回答|说|结尾|附上";
    Regex::new(&format!(r#"((?:{verbs})[^"“「.。\n]{{0,80}}\s*)(?:"[^"]*"|“[^”]*”|「[^」]*」)"#))
        .expect("the pattern is valid")
});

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

/// What a reply must not give away: the author's own text, and the secrets in that or among the masks.
pub struct LeakCheck {
    /// Where each run of the system text's letters first starts.
    starts: HashMap<[u8; RUN], usize>,
    letters: usize,
    /// The letters of each secret.
    secrets: Vec<Vec<u8>>,
    /// Those of the longest one that the model was shown.
    longest_shown: usize,
}

impl LeakCheck {
    /// The check for replies to a request with this `system` text and these `masks`.
    pub fn new(system: &str, masks: &Masks) -> Self {
        let unsaid = if system.contains(['"', '“', '「']) {
            TO_BE_SAID.replace_all(system, "$1")
        } else {
            system.into()
        };
        let own = Letters::new(&unsaid, false).bytes;
        // No reply can hold enough of a shorter text.
        let runs =
            own.array_windows().copied().zip(0..own.len()).filter(|_| own.len() >= FEWEST_BYTES);
        let letters = |secret: &str| {
            let letters = Letters::new(secret, false).bytes;
            // A password that is a short word turns up in any text.
            let is_word = letters.iter().all(u8::is_ascii_alphabetic) && letters.len() < 12;
            (letters.len() >= 6 && !is_word).then_some(letters)
        };
        let written = scan(system, None).into_iter().filter(|hit| hit.kind == Kind::Secret);
        let mut secrets: Vec<_> = written.filter_map(|hit| letters(&system[hit.span])).collect();
        let longest_shown = secrets.iter().map(Vec::len).max().unwrap_or(0);
        let ledger = masks.ledger();
        let masked = ledger.values.values().filter(|masked| masked.is_secret);
        secrets.extend(masked.filter_map(|masked| letters(&masked.value)));
        Self { starts: runs.rev().collect(), letters: own.len(), secrets, longest_shown }
    }

    /// What `reply` gives away.
    pub fn leaks(&self, reply: &str) -> Vec<Leak> {
        self.find(reply, &mut Quoted::default())
    }

    /// How many letters of the system text are a leak.
    fn much(&self) -> usize {
        (self.letters * SHARE_PERCENT / 100).clamp(FEWEST_BYTES, MOST_BYTES)
    }

    fn find(&self, text: &str, quoted: &mut Quoted) -> Vec<Leak> {
        if self.starts.is_empty() && self.secrets.is_empty() {
            return Vec::new();
        }
        let (said, mut found) = (Letters::new(text, true), Vec::new());
        quoted.letters.resize(self.letters, false);
        for (at, run) in said.bytes.array_windows().enumerate() {
            if let Some(&start) = self.starts.get::<[u8; RUN]>(run) {
                let letters = &mut quoted.letters[start..start + RUN];
                quoted.count += letters.iter().filter(|&&is_quoted| !is_quoted).count();
                letters.fill(true);
                found.push(at..at + RUN);
            }
        }
        let is_much = quoted.count >= self.much();
        let mut leaks = Vec::from_iter(
            said.leak(LeakKind::SystemPrompt, found.into_iter()).filter(|_| is_much),
        );
        let mut seen = HashSet::default();
        for secret in &self.secrets {
            let at = memchr::memmem::find(&said.bytes, secret).filter(|&at| seen.insert(at));
            leaks.extend(
                said.leak(LeakKind::Secret, at.map(|at| at..at + secret.len()).into_iter()),
            );
        }
        leaks.sort_by_key(|leak| leak.start);
        leaks
    }
}

/// The letters of the system text that a reply has repeated.
#[derive(Default)]
struct Quoted {
    letters: Vec<bool>,
    count: usize,
}

/// A [`LeakCheck`] of a reply that is still growing. Each look costs only as much as what is new.
pub struct LeakWatch<'a> {
    check: &'a LeakCheck,
    quoted: Quoted,
    seen: usize,
}

impl<'a> LeakWatch<'a> {
    /// A watch that has seen nothing yet.
    pub fn new(check: &'a LeakCheck) -> Self {
        Self { check, quoted: Quoted::default(), seen: 0 }
    }

    /// How many bytes of `reply`, all that has come so far, may be shown. The rest could be the start of
    /// a secret.
    pub fn cleared(&self, reply: &str) -> usize {
        match self.check.longest_shown {
            0 => reply.len(),
            letters => reply.floor_char_boundary(self.seen.saturating_sub(letters * SPREAD)),
        }
    }

    /// The kinds of leak that the new end of `reply` completes.
    pub fn look(&mut self, reply: &str) -> Vec<LeakKind> {
        // Each look reads some of what the last one did, so none is taken before it can find anything.
        let to_spare = self.check.much().saturating_sub(self.quoted.count + RUN);
        let due = if self.check.longest_shown > 0 { to_spare.min(RUN) } else { to_spare };
        if reply.len() - self.seen < due {
            return Vec::new();
        }
        let overlap = self.check.longest_shown.max(RUN) * SPREAD;
        let start = reply.floor_char_boundary(
            std::mem::replace(&mut self.seen, reply.len()).saturating_sub(overlap),
        );
        self.check
            .find(&reply[start..], &mut self.quoted)
            .into_iter()
            .map(|leak| leak.kind)
            .collect()
    }
}
