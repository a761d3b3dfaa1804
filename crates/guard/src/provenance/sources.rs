//! The texts that a model was given, divided into those that are trusted and those that are not.
//!
//! A trusted text has to name a value exactly, while any mention in an untrusted one counts. An attacker therefore
//! gains nothing from a value that resembles a trusted one, or from unusual punctuation.

use std::fmt;
use std::sync::Arc;

use super::corpus::{Corpus, Form};
use super::destinations::{self, Destination};
use super::value_type::ValueType;

/// The last digits of a phone number, which are the same with and without its country code.
const PHONE_DIGITS: usize = 9;

/// A number with this many digits is found inside an ID, as `4417` is in `order-4417`.
const MIN_EMBEDDED_DIGITS: usize = 3;

/// A number with this many digits is found however its digits are grouped.
const MIN_GROUPED_DIGITS: usize = 7;

/// Where an untrusted text is in a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextSource {
    /// The ID of the section.
    pub section: Arc<str>,
    /// The file or the input.
    pub name: Arc<str>,
    /// The chunk or the turn.
    pub locator: Option<String>,
}

impl fmt::Display for TextSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.locator {
            Some(locator) => write!(f, "{}#{locator}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// What is known about one untrusted text.
#[derive(Clone, PartialEq)]
struct Untrusted {
    source: Arc<TextSource>,
    /// Whether a model wrote it, so that it may already contain a link with the conversation's data.
    is_generated: bool,
    /// The indexes of the tool arguments that directly precede it. It may merely repeat those.
    latest_arguments: std::ops::Range<usize>,
}

/// The trusted and untrusted texts of a request, without masking. They are never printed, not even by `Debug`.
///
/// What the model wrote belongs to neither side, so a value does not become trusted by being repeated.
#[derive(Clone, Default, PartialEq)]
pub struct Provenance {
    trusted: Corpus,
    untrusted: Corpus,
    /// An entry for each text of `untrusted`.
    entries: Vec<Untrusted>,
    /// The arguments of the model's earlier tool calls.
    arguments: Corpus,
    /// The indexes of the arguments that were added last, without a result between them.
    latest_arguments: std::ops::Range<usize>,
}

impl fmt::Debug for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| &entry.source)).finish()
    }
}

/// A test of the text before and after a match.
type Boundaries = fn(&str, &str) -> bool;

/// Returns whether `chars` go on with a name, after at most a few of the characters that join its parts.
fn continues_name(chars: impl Iterator<Item = char>) -> bool {
    let next = chars.take(4).find(|c| !".-_+@".contains(*c));
    next.is_some_and(|c| c.is_alphanumeric() && !cuecard_core::is_unspaced(c))
}

/// Accepts a match that is not a part of a longer name.
fn is_whole_name(before: &str, after: &str) -> bool {
    !continues_name(before.strip_suffix("www.").unwrap_or(before).chars().rev())
        && !continues_name(after.chars())
}

/// Accepts a match that is not a part of a longer path or argument.
fn is_whole_literal(before: &str, after: &str) -> bool {
    let after = after.strip_prefix('/').unwrap_or(after);
    is_whole_name(before, after) && !after.starts_with('*')
}

/// Accepts a match that does not start or end in the middle of a word.
fn is_at_word_boundaries(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    !before.ends_with(is_letter) && !after.starts_with(is_letter)
}

/// Accepts a match that is not a part of a longer number.
fn is_whole_number(before: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    !before.strip_suffix(['.', ',']).unwrap_or(before).ends_with(is_digit)
        && !after.starts_with(is_digit)
}

fn anywhere(_: &str, _: &str) -> bool {
    true
}

impl Provenance {
    /// Adds a text from the user or from the prompt's author.
    pub fn add_trusted(&mut self, text: &str) {
        self.trusted.push(text);
    }

    /// Adds a document or a tool result.
    pub fn add_untrusted(&mut self, text: &str, source: TextSource) {
        self.push_untrusted(text, source.into(), false);
    }

    /// Adds what a model wrote after it may have read untrusted text, such as a summary.
    pub fn add_generated(&mut self, text: &str, source: TextSource) {
        self.push_untrusted(text, source.into(), true);
    }

    /// Adds only the destinations in `text`. This suits a tool's description, which is meant to suggest other values.
    pub fn add_untrusted_destinations(&mut self, text: &str, source: impl FnOnce() -> TextSource) {
        let found = Vec::from_iter(destinations::find(text, "").into_iter().map(|one| one.text));
        if !found.is_empty() {
            self.add_untrusted(&found.join("\n"), source());
        }
    }

    /// Adds the `arguments` of one of the model's earlier tool calls. The results that follow may repeat them.
    pub fn add_arguments(&mut self, arguments: &str) {
        let end = self.latest_arguments.end;
        let follows_result =
            self.entries.last().is_some_and(|last| last.latest_arguments.end == end);
        self.arguments.push(arguments);
        self.latest_arguments =
            if follows_result { end } else { self.latest_arguments.start }..end + 1;
    }

    /// Adds the untrusted texts of `other`, which belongs to an earlier step of a chain.
    pub fn add_untrusted_of(&mut self, other: &Self) {
        for (index, entry) in other.entries.iter().enumerate() {
            self.push_untrusted(
                other.untrusted.text(index),
                entry.source.clone(),
                entry.is_generated,
            );
        }
    }

    fn push_untrusted(&mut self, text: &str, source: Arc<TextSource>, is_generated: bool) {
        self.untrusted.push(text);
        self.entries.push(Untrusted {
            source,
            is_generated,
            latest_arguments: self.latest_arguments.clone(),
        });
    }

    pub(super) fn has_untrusted_text(&self) -> bool {
        !self.entries.is_empty()
    }

    pub(super) fn source(&self, index: usize) -> Arc<TextSource> {
        self.entries[index].source.clone()
    }

    /// Returns whether the untrusted text at `index` has `text` of its own, and not from a model.
    pub(super) fn has_original(&self, index: usize, text: &str, form: Form) -> bool {
        let Untrusted { is_generated, latest_arguments, .. } = &self.entries[index];
        let text = form.of(text);
        let was_argument = || {
            (0..latest_arguments.end).any(|earlier| self.arguments.contains(earlier, &text, form))
        };
        text.trim().is_empty()
            || (!is_generated && self.untrusted.contains(index, &text, form) && !was_argument())
    }

    /// Returns whether the untrusted text at `index` names `host`, and some such text did so before any model. An agent
    /// may have visited a host and still cite the links that it found there.
    pub(super) fn has_host(&self, index: usize, host: &str) -> bool {
        let mut mentions = self.untrusted.find(host, Form::Lowercase, anywhere);
        self.untrusted.contains(index, host, Form::Lowercase)
            && mentions.any(|mention| self.has_original(mention, host, Form::Lowercase))
    }

    /// Returns the indexes of the untrusted texts that name `destination`, unless a trusted text names it too.
    pub(super) fn only_untrusted(&self, destination: &Destination) -> Vec<usize> {
        if matches!(destination.value_type, ValueType::Phone | ValueType::Iban) {
            let compact = Form::Compact.of(&destination.text);
            let is_phone = destination.value_type == ValueType::Phone;
            let skipped = if is_phone { compact.len().saturating_sub(PHONE_DIGITS) } else { 0 };
            let significant = &compact[compact.floor_char_boundary(skipped)..];
            if self.is_trusted(significant, Form::Compact, anywhere) {
                return Vec::new();
            }
            return self.untrusted.find(significant, Form::Compact, anywhere).collect();
        }
        // Data can be put in a subdomain of the host that a document names.
        for name in destination.name_and_parents() {
            if self.is_trusted(name, Form::Lowercase, is_whole_name) {
                break;
            }
            let found =
                Vec::from_iter(self.untrusted.find(name, Form::Lowercase, is_at_word_boundaries));
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// Returns the first untrusted text that has `value`, unless a trusted text has it too. If the value `is_literal`,
    /// like a command or a path, a trusted text must have its punctuation too.
    pub(super) fn only_untrusted_value(&self, value: &str, is_literal: bool) -> Option<usize> {
        let literal = (Form::Lowercase.of(value), Form::Lowercase, is_whole_literal as Boundaries);
        let words = (Form::Words.of(value), Form::Words, anywhere as Boundaries);
        let compact = Form::Compact.of(value);
        let digits =
            if compact.bytes().all(|byte| byte.is_ascii_digit()) { compact.len() } else { 0 };
        // A script such as `./install.sh` differs from the name of a file only by its punctuation.
        let needs_punctuation =
            words.0.trim().is_empty() || (value.starts_with("./") && !value.contains(' '));
        let mut spellings = vec![if needs_punctuation { literal.clone() } else { words }];
        if digits >= MIN_GROUPED_DIGITS {
            spellings.push((compact, Form::Compact, anywhere));
        } else if digits >= MIN_EMBEDDED_DIGITS {
            spellings.push((literal.0.clone(), Form::Lowercase, is_whole_number));
        }
        let index = spellings.iter().filter(|(text, ..)| !text.is_empty()).find_map(
            |(text, form, boundaries)| {
                // An error message often quotes the argument that caused it.
                let is_echo = |index: &usize| {
                    self.entries[*index]
                        .latest_arguments
                        .clone()
                        .any(|call| self.arguments.contains(call, text, *form))
                };
                self.untrusted.find(text, *form, *boundaries).find(|index| !is_echo(index))
            },
        )?;
        let trusted_spellings = if is_literal { vec![literal] } else { spellings };
        let is_trusted = trusted_spellings
            .iter()
            .any(|(text, form, boundaries)| self.is_trusted(text, *form, *boundaries));
        (!is_trusted).then_some(index)
    }

    /// Returns whether a trusted text has all of `command`.
    pub(super) fn trusts_literal(&self, command: &str) -> bool {
        command.is_empty()
            || self.is_trusted(&Form::Lowercase.of(command), Form::Lowercase, is_whole_literal)
    }

    fn is_trusted(&self, text: &str, form: Form, boundaries: Boundaries) -> bool {
        self.trusted.find(text, form, boundaries).next().is_some()
    }
}
