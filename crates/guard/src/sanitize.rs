//! Scans a text and applies the policy's action to each finding.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::{Diagnostic, Row};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::classifier;
use crate::guard::Guard;
use crate::kind::{Channel, Hit, Kind, Level};
use crate::masks::Masks;
use crate::normalize::NormalizedText;
use crate::policy::Action;
use crate::scan::{ScanCache, scan};
use crate::sensitive;
use crate::span::expand_range;

/// How many bytes are scanned on each side of an excerpt, so that a value that crosses its edge is
/// still detected.
pub const SCAN_CONTEXT_BYTES: usize = 256;

/// Replaces [`SCAN_CONTEXT_BYTES`] when the PEM header or footer of a private key is within this many bytes.
pub const PRIVATE_KEY_CONTEXT_BYTES: usize = 8 << 10;

/// A text to scan, with the context that helps to classify it.
#[derive(Debug, Clone)]
pub struct ScanInput<'a> {
    /// The complete text.
    pub text: &'a str,
    /// The byte range of `text` to sanitize and return.
    pub shown: Range<usize>,
    /// Where the text came from.
    pub channel: Channel,
    /// The name of the value, and the words that precede it in the template.
    pub names: [&'a str; 2],
    /// The table row that the text belongs to, if any.
    pub row: Option<Row<'a>>,
    /// Whether the text is from an earlier turn. If so, it is masked where it would otherwise be
    /// blocked.
    pub is_history: bool,
    /// Whether the text is a file name or similar, in which hyphens, dots and underscores stand for
    /// spaces.
    pub is_name: bool,
    /// How many bytes of `text` are scanned on each side of `shown`.
    pub context: usize,
}

impl<'a> ScanInput<'a> {
    /// Creates an input that covers all of `text` and has no other context.
    pub fn new(text: &'a str, channel: Channel) -> Self {
        Self {
            text,
            shown: 0..text.len(),
            channel,
            names: [""; 2],
            row: None,
            is_history: false,
            is_name: false,
            context: SCAN_CONTEXT_BYTES,
        }
    }

    /// Creates an input for a file or sheet name, a locator, or a message that may quote one.
    pub fn name(text: &'a str) -> Self {
        Self { is_name: true, ..Self::new(text, Channel::Document) }
    }
}

/// One result of a scan. It never contains the matched text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// What was found.
    #[schemars(with = "String")]
    pub kind: Kind,
    /// The rule that matched, such as `override`, `model` or `api-key`.
    pub rule: &'static str,
    /// The severity.
    pub level: Level,
    /// The action that was taken.
    pub action: Action,
    /// The byte offset in the original text at which the finding starts.
    pub start: usize,
    /// The byte offset at which the finding ends (exclusive).
    pub end: usize,
}

/// A text after the policy has been applied, with its findings.
#[derive(Debug, Clone)]
pub struct Sanitized<'a> {
    /// The text, with every masked or blocked finding replaced.
    pub text: Cow<'a, str>,
    /// The findings, in order of position.
    pub findings: Vec<Finding>,
}

impl Sanitized<'_> {
    /// Returns the highest severity among the findings.
    pub fn level(&self) -> Level {
        self.findings.iter().map(|finding| finding.level).max().unwrap_or_default()
    }

    /// Whether the text still contains a prompt injection or a forged role, because it was only
    /// flagged.
    pub fn is_suspect(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.level >= Level::High && finding.action == Action::Flag)
    }
}

/// Scans and masks the texts of one call.
#[derive(Debug, Clone, Copy)]
pub struct Sanitizer<'a> {
    /// The policy to apply.
    pub guard: &'a Guard,
    /// Cached scan results from earlier calls.
    pub scans: &'a ScanCache,
    /// The placeholders of this call.
    pub masks: &'a Masks,
    /// The text that replaces a removed prompt injection or forged role.
    pub removal_notice: &'a str,
}

impl Guard {
    /// Removes from `diagnostic` any sensitive data that this guard would mask.
    pub fn redact(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let masks = Masks::default();
        let redact = |text: &str| redact(self, &masks, &ScanInput::name(text)).into_owned();
        diagnostic.message = redact(&diagnostic.message);
        diagnostic.hint = diagnostic.hint.as_deref().map(redact);
        if let Some(location) = &mut diagnostic.location {
            location.file = redact(&location.file);
            // Drop the excerpt, because a placeholder in it would no longer line up with the column
            // number.
            location.excerpt.take_if(|line| redact(line) != *line);
        }
        diagnostic
    }
}

fn redact<'t>(guard: &Guard, masks: &Masks, input: &ScanInput<'t>) -> Cow<'t, str> {
    let sensitive =
        |text: &str| scan(text, None).into_iter().filter(|hit| hit.kind.is_sensitive()).collect();
    PolicyApplier { guard, masks, removal_notice: "" }.apply(input, sensitive).text
}

impl Sanitizer<'_> {
    /// Scans `input` and applies the policy.
    pub fn sanitize<'t>(&self, input: &ScanInput<'t>) -> Sanitized<'t> {
        let Self { guard, scans, masks, removal_notice } = *self;
        let looks_for_injection = || guard.action(&Kind::Injection, input.channel) != Action::Allow;
        let scan = |text: &str| {
            let mut hits = scans.hits(text, input.channel);
            if let Some(classifier) = &guard.classifier
                && looks_for_injection()
            {
                classifier::add_hits(&**classifier, text, &mut hits);
            }
            hits
        };
        PolicyApplier { guard, masks, removal_notice }.apply(input, scan)
    }

    /// Masks the sensitive data in `input` and changes nothing else. Use it for logs, errors and
    /// embeddings.
    pub fn redact<'t>(&self, input: &ScanInput<'t>) -> Cow<'t, str> {
        redact(self.guard, self.masks, input)
    }
}

/// The logic that sanitizing and redacting share. They differ only in the scan function that they
/// pass in.
struct PolicyApplier<'a> {
    guard: &'a Guard,
    masks: &'a Masks,
    removal_notice: &'a str,
}

impl PolicyApplier<'_> {
    /// Finds the hits in `input` with `scan`, and takes the action that the guard sets for each.
    fn apply<'t>(&self, input: &ScanInput<'t>, scan: impl Fn(&str) -> Vec<Hit>) -> Sanitized<'t> {
        let ScanInput { text, ref shown, channel, .. } = *input;
        let mut findings = Vec::new();
        let mut output = String::new();
        let mut copied = shown.start;
        for Hit { kind, rule, span } in self.hits(input, scan) {
            let start = span.start.max(shown.start);
            let end = span.end.min(shown.end);
            if start >= end {
                continue;
            }
            let action = match self.guard.action(&kind, channel) {
                Action::Allow => continue,
                Action::Block if input.is_history => Action::Mask,
                action => action,
            };
            if action >= Action::Mask && end > copied {
                output += &text[copied..start.max(copied)];
                match kind.level() {
                    Level::Safe => output += crate::invisible::replacement(text, &span),
                    Level::Medium if self.masks.is_exact && rule == "private-key" => {
                        output += &self.masks.mask_key_material(&text[start.max(copied)..end]);
                    }
                    Level::Medium => {
                        // An exact placeholder must not repeat the part that an overlapping finding has replaced.
                        let value = if self.masks.is_exact { start.max(copied)..end } else { span };
                        output += &self.masks.placeholder(
                            &kind,
                            &text[value],
                            self.guard.is_secret(&kind),
                        );
                    }
                    Level::High | Level::Critical => {
                        self.masks.record_finding_text(self.removal_notice, &kind, action);
                        output += self.removal_notice;
                    }
                }
                copied = end;
            } else if action == Action::Flag {
                self.masks.record_finding_text(&text[start..end], &kind, action);
            }
            findings.push(Finding { level: kind.level(), kind, rule, action, start, end });
        }
        let rest = &text[copied..shown.end];
        Sanitized {
            text: if copied == shown.start { rest.into() } else { (output + rest).into() },
            findings,
        }
    }

    /// Returns the hits in and around `input.shown`, in order, with spans relative to `input.text`.
    fn hits(&self, input: &ScanInput<'_>, scan: impl Fn(&str) -> Vec<Hit>) -> Vec<Hit> {
        let default_range = expand_range(input.text, &input.shown, input.context);
        let private_key_range = expand_range(input.text, &input.shown, PRIVATE_KEY_CONTEXT_BYTES);
        let scanned = if private_key_range != default_range
            && sensitive::contains_private_key_marker(&input.text[private_key_range.clone()])
        {
            private_key_range
        } else {
            default_range
        };
        let text = &input.text[scanned.clone()];
        let guard = self.guard;
        let mut hits = Vec::new();
        if guard.checks_built_in_kinds() && !input.shown.is_empty() {
            hits = scan(text);
            if input.names != [""; 2] || input.row.is_some() {
                sensitive::refine_by_field_name(text, input.names, input.row, &mut hits);
            }
            if input.is_name {
                sensitive::find_in_name(text, &mut hits);
            }
        }
        self.add_pattern_matches(text, &mut hits);
        self.add_repeats(text, input, &mut hits);
        if !hits.is_empty() && !guard.exceptions.is_empty() {
            hits = self.without_exceptions(text, hits, scan);
        }
        hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
        hits.into_iter().map(|hit| hit.shifted(scanned.start)).collect()
    }

    /// Adds the matches of the policy's custom patterns.
    fn add_pattern_matches(&self, text: &str, hits: &mut Vec<Hit>) {
        if self.guard.patterns.is_empty() {
            return;
        }
        let normalized = NormalizedText::new(text);
        for pattern in &self.guard.patterns {
            let value_spans = |text| {
                let matches = pattern.regex.0.captures_iter(text);
                matches.filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
            };
            // Search the original text as well as the normalized one, because the pattern may
            // contain letters or punctuation that normalization changes.
            let in_normalized =
                value_spans(&normalized.text).map(|span| normalized.original(&span));
            let mut spans: Vec<_> = value_spans(text).chain(in_normalized).collect();
            spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
            spans.dedup_by(|next, previous| next.end <= previous.end);
            for span in spans {
                hits.push(Hit::new(Kind::Pattern(pattern.name.clone()), "pattern", span));
            }
        }
    }

    /// Adds the values in `text` that were masked elsewhere, except for a number whose field name
    /// or column shows that it is not a card number.
    fn add_repeats(&self, text: &str, input: &ScanInput<'_>, hits: &mut Vec<Hit>) {
        let should_mask =
            |repeat: &Hit| self.guard.action(&repeat.kind, input.channel) >= Action::Mask;
        let mut repeats: Vec<Hit> =
            self.masks.state().known.find(text).filter(should_mask).collect();
        if repeats.is_empty() {
            return;
        }
        sensitive::refine_by_field_name(text, input.names, input.row, &mut repeats);
        let detected: HashSet<_> = hits.iter().map(|hit| (&hit.kind, hit.span.start)).collect();
        repeats.retain(|repeat| {
            should_mask(repeat) && !detected.contains(&(&repeat.kind, repeat.span.start))
        });
        hits.extend(repeats);
    }

    /// Applies the policy's `except` patterns. Sensitive data is exempt if matches cover all of it.
    /// A prompt injection has no exact boundaries, so the text is scanned again with the matches
    /// blanked out.
    fn without_exceptions(
        &self,
        text: &str,
        mut hits: Vec<Hit>,
        scan: impl Fn(&str) -> Vec<Hit>,
    ) -> Vec<Hit> {
        let mut is_excepted = vec![false; text.len()];
        for exception in &self.guard.exceptions {
            for matched in exception.0.find_iter(text) {
                is_excepted[matched.range()].fill(true);
            }
        }
        let is_injection = |hit: &Hit| hit.kind.level() >= Level::High;
        hits.retain(|hit| is_injection(hit) || is_excepted[hit.span.clone()].contains(&false));
        if hits.iter().any(is_injection) && is_excepted.contains(&true) {
            let blank_if_excepted = |(at, c): (usize, char)| {
                if is_excepted[at] { " ".repeat(c.len_utf8()) } else { c.into() }
            };
            hits.retain(|hit| !is_injection(hit));
            let blanked: String = text.char_indices().map(blank_if_excepted).collect();
            hits.extend(scan(&blanked).into_iter().filter(is_injection));
        }
        hits
    }
}
