//! Scans one text, and does about each finding what the policy says.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::{Diagnostic, Row};
use foldhash::HashSet;
use serde::Serialize;

use crate::guard::Guard;
use crate::kind::{Channel, Hit, Kind, Level};
use crate::masks::Masks;
use crate::policy::Action;
use crate::scan::{ScanCache, scan, widened};
use crate::sensitive;
use crate::view::View;

/// How much is read on each side of a cut, so that a value which it falls into is still known.
pub const CONTEXT: usize = 256;

/// The same, where a private key's armour is that near.
pub const KEY_CONTEXT: usize = 8 << 10;

/// A text to screen, and what is known of it.
#[derive(Debug, Clone)]
pub struct ScanInput<'a> {
    /// All of it.
    pub text: &'a str,
    /// The part of it that is wanted.
    pub shown: Range<usize>,
    /// Where it came from.
    pub channel: Channel,
    /// What it is called, and the words that lead up to it.
    pub names: [&'a str; 2],
    /// The row that it is a cell of.
    pub row: Option<Row<'a>>,
    /// Whether it was said in an earlier call. It is then masked where it would be blocked.
    pub is_old: bool,
    /// Whether it is a file's name or the like, in which hyphens, dots and underscores stand for spaces.
    pub is_name: bool,
    /// How many bytes of the text are read on each side of the part that is wanted.
    pub context: usize,
}

impl<'a> ScanInput<'a> {
    /// All of `text`, with nothing else known of it.
    pub fn new(text: &'a str, channel: Channel) -> Self {
        Self {
            text,
            shown: 0..text.len(),
            channel,
            names: [""; 2],
            row: None,
            is_old: false,
            is_name: false,
            context: CONTEXT,
        }
    }

    /// The name of a file or a sheet, a locator, or a message that may quote one.
    pub fn name(text: &'a str) -> Self {
        Self { is_name: true, ..Self::new(text, Channel::Document) }
    }
}

/// One thing that was found. It never holds the text itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What it is.
    pub kind: Kind,
    /// Which rule found it, such as `override`, `model` or `api-key`.
    pub rule: &'static str,
    /// How grave it is.
    pub level: Level,
    /// What was done about it.
    pub action: Action,
    /// The offset of its first byte in the original.
    pub start: usize,
    /// The offset after its last.
    pub end: usize,
}

/// A text as it may be sent.
#[derive(Debug, Clone)]
pub struct Sanitized<'a> {
    /// With whatever is masked or blocked replaced.
    pub text: Cow<'a, str>,
    /// In order.
    pub findings: Vec<Finding>,
}

impl Sanitized<'_> {
    /// That of its gravest finding.
    pub fn level(&self) -> Level {
        self.findings.iter().map(|finding| finding.level).max().unwrap_or_default()
    }

    /// Whether it still holds an attack.
    pub fn is_suspect(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.level >= Level::High && finding.action == Action::Flag)
    }
}

/// What one call screens its texts with.
#[derive(Debug, Clone, Copy)]
pub struct Sanitizer<'a> {
    /// The policy.
    pub guard: &'a Guard,
    /// What earlier calls have found.
    pub scans: &'a ScanCache,
    /// The placeholders of this call.
    pub masks: &'a Masks,
    /// What stands for an attack that is taken out.
    pub removed: &'a str,
}

impl Guard {
    /// `diagnostic` without anything that this would mask.
    pub fn redact(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let masks = Masks::default();
        let redact = |text: &str| redact(self, &masks, &ScanInput::name(text)).into_owned();
        diagnostic.message = redact(&diagnostic.message);
        diagnostic.hint = diagnostic.hint.as_deref().map(redact);
        if let Some(place) = &mut diagnostic.place {
            place.file = redact(&place.file);
            // With a placeholder in it, the line would no longer match its column.
            place.excerpt.take_if(|line| redact(line) != *line);
        }
        diagnostic
    }
}

fn redact<'t>(guard: &Guard, masks: &Masks, subject: &ScanInput<'t>) -> Cow<'t, str> {
    let sensitive =
        |text: &str| scan(text, None).into_iter().filter(|hit| hit.kind.is_sensitive()).collect();
    Masking { guard, masks, removed: "" }.apply(subject, sensitive).text
}

impl Sanitizer<'_> {
    /// Scans `subject` and applies the policy.
    pub fn screen<'t>(&self, subject: &ScanInput<'t>) -> Sanitized<'t> {
        let Self { guard, scans, masks, removed } = *self;
        Masking { guard, masks, removed }.apply(subject, |text| scans.hits(text, subject.channel))
    }

    /// `subject` with sensitive data masked and nothing else changed: for a log, an error or an embedding.
    pub fn redact<'t>(&self, subject: &ScanInput<'t>) -> Cow<'t, str> {
        redact(self.guard, self.masks, subject)
    }
}

struct Masking<'a> {
    guard: &'a Guard,
    masks: &'a Masks,
    removed: &'a str,
}

impl Masking<'_> {
    fn apply<'t>(&self, subject: &ScanInput<'t>, scan: impl Fn(&str) -> Vec<Hit>) -> Sanitized<'t> {
        let ScanInput { text, ref shown, channel, .. } = *subject;
        let (mut findings, mut sent, mut copied) = (Vec::new(), String::new(), shown.start);
        for Hit { kind, rule, span } in self.hits(subject, scan) {
            let (start, end) = (span.start.max(shown.start), span.end.min(shown.end));
            let action = match self.guard.action(&kind, channel) {
                Action::Allow => continue,
                _ if start >= end => continue,
                Action::Block if subject.is_old => Action::Mask,
                action => action,
            };
            if action >= Action::Mask && end > copied {
                sent += &text[copied..start.max(copied)];
                match kind.level() {
                    Level::Safe => sent += crate::invisible::remnant(text, &span),
                    Level::Medium => {
                        sent += &self.masks.placeholder(
                            &kind,
                            &text[span],
                            self.guard.is_secret(&kind),
                        );
                    }
                    Level::High | Level::Critical => {
                        self.masks.trace(self.removed, &kind, action);
                        sent += self.removed;
                    }
                }
                copied = end;
            } else if action == Action::Flag {
                self.masks.trace(&text[start..end], &kind, action);
            }
            findings.push(Finding { level: kind.level(), kind, rule, action, start, end });
        }
        let rest = &text[copied..shown.end];
        Sanitized {
            text: if copied == shown.start { rest.into() } else { (sent + rest).into() },
            findings,
        }
    }

    fn hits(&self, subject: &ScanInput<'_>, scan: impl Fn(&str) -> Vec<Hit>) -> Vec<Hit> {
        let [near, far] = [subject.context, KEY_CONTEXT]
            .map(|bytes| widened(subject.text, &subject.shown, bytes, bytes));
        let read = if far != near && sensitive::holds_armour(&subject.text[far.clone()]) {
            far
        } else {
            near
        };
        let (text, guard) = (&subject.text[read.clone()], self.guard);
        let mut hits = Vec::new();
        if guard.looks_for_anything() && !subject.shown.is_empty() {
            hits = scan(text);
            if subject.names != [""; 2] || subject.row.is_some() {
                sensitive::reconsider(text, subject.names, subject.row, &mut hits);
            }
            if subject.is_name {
                sensitive::find_in_name(text, &mut hits);
            }
        }
        if !guard.patterns.is_empty() {
            let view = View::new(text);
            for pattern in &guard.patterns {
                let values = |text| {
                    pattern
                        .regex
                        .0
                        .captures_iter(text)
                        .filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
                };
                // It may be written for the text as it is, with its own letters and punctuation.
                let mut spans: Vec<_> = values(text)
                    .chain(values(&view.text).map(|span| view.original(&span)))
                    .collect();
                spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
                spans.dedup_by(|next, open| next.end <= open.end);
                hits.extend(
                    spans
                        .into_iter()
                        .map(|span| Hit::new(Kind::Pattern(pattern.name.clone()), "pattern", span)),
                );
            }
        }
        self.add_repeats(text, subject, &mut hits);
        if !hits.is_empty() && !guard.exceptions.is_empty() {
            hits = self.without_exceptions(text, hits, scan);
        }
        hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
        hits.into_iter().map(|hit| hit.shifted(read.start)).collect()
    }

    /// Adds the values in `text` that were masked elsewhere, but for a number that its own name or column
    /// says is no card.
    fn add_repeats(&self, text: &str, subject: &ScanInput<'_>, hits: &mut Vec<Hit>) {
        let is_wanted =
            |again: &Hit| self.guard.action(&again.kind, subject.channel) >= Action::Mask;
        let mut repeats: Vec<Hit> =
            self.masks.ledger().known.find(text).filter(is_wanted).collect();
        if repeats.is_empty() {
            return;
        }
        sensitive::reconsider(text, subject.names, subject.row, &mut repeats);
        let found: HashSet<_> = hits.iter().map(|hit| (&hit.kind, hit.span.start)).collect();
        repeats
            .retain(|again| is_wanted(again) && !found.contains(&(&again.kind, again.span.start)));
        hits.extend(repeats);
    }

    /// Data is excepted if a match holds all of it. An attack has no such edges, so the text is judged
    /// again without the matches.
    fn without_exceptions(
        &self,
        text: &str,
        mut hits: Vec<Hit>,
        scan: impl Fn(&str) -> Vec<Hit>,
    ) -> Vec<Hit> {
        let mut is_excepted = vec![false; text.len()];
        for found in self.guard.exceptions.iter().flat_map(|exception| exception.0.find_iter(text))
        {
            is_excepted[found.range()].fill(true);
        }
        let is_attack = |hit: &Hit| hit.kind.level() >= Level::High;
        hits.retain(|hit| is_attack(hit) || is_excepted[hit.span.clone()].contains(&false));
        if hits.iter().any(is_attack) && is_excepted.contains(&true) {
            let blanked = |(at, c): (usize, char)| {
                if is_excepted[at] { " ".repeat(c.len_utf8()) } else { c.into() }
            };
            hits.retain(|hit| !is_attack(hit));
            hits.extend(
                scan(&text.char_indices().map(blanked).collect::<String>())
                    .into_iter()
                    .filter(is_attack),
            );
        }
        hits
    }
}
