//! The texts that a model was given, divided into those that are trusted and those that are not.
//!
//! A trusted text has to name a value exactly, while any mention in an untrusted one counts. An attacker therefore
//! gains nothing from a value that resembles a trusted one, or from unusual punctuation.

use std::fmt;
use std::sync::Arc;

use super::corpus::{Corpus, Form};
use super::destinations::{self, Destination};

/// The last digits of a phone number, which are the same with and without its country code.
const PHONE_DIGITS: usize = 9;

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

/// The trusted and untrusted texts of a request, without masking. They are never printed, not even by `Debug`.
///
/// What the model wrote belongs to neither side, so a value does not become trusted by being repeated.
#[derive(Clone, Default, PartialEq)]
pub struct Provenance {
    trusted: Corpus,
    untrusted: Corpus,
    /// The source of each untrusted text.
    sources: Vec<Arc<TextSource>>,
}

impl fmt::Debug for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.sources).finish()
    }
}

/// Returns whether the text `before` and `after` a match shows that it is not a part of a longer name.
fn is_whole_name(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && !cuecard_core::is_unspaced(c);
    let before = before.strip_suffix("www.").unwrap_or(before);
    !before.trim_end_matches(['.', '-', '_', '+', '@']).ends_with(is_letter)
        && !after.trim_start_matches(['.', '-', '_', '@']).starts_with(is_letter)
}

/// Returns whether a match is neither the start nor the end of a longer path or argument.
fn is_whole_literal(before: &str, after: &str) -> bool {
    is_whole_name(before, after) && !after.starts_with(['/', '*'])
}

/// Returns whether a match does not start or end in the middle of a word.
fn is_at_word_boundaries(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    !before.ends_with(is_letter) && !after.starts_with(is_letter)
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
        self.untrusted.push(text);
        self.sources.push(source.into());
    }

    /// Adds only the destinations in `text`. This suits a tool's description, which is meant to suggest other values.
    pub fn add_untrusted_destinations(&mut self, text: &str, source: impl FnOnce() -> TextSource) {
        let found = Vec::from_iter(destinations::find(text, "").into_iter().map(|one| one.text));
        if !found.is_empty() {
            self.add_untrusted(&found.join("\n"), source());
        }
    }

    pub(super) fn has_untrusted_text(&self) -> bool {
        !self.sources.is_empty()
    }

    pub(super) fn source(&self, index: usize) -> Arc<TextSource> {
        self.sources[index].clone()
    }

    /// Returns whether the untrusted text at `index` has a copy of `text`.
    pub(super) fn has_copy(&self, index: usize, text: &str) -> bool {
        self.untrusted.has_copy(index, text)
    }

    /// Returns the indexes of the untrusted texts that name `destination`, unless a trusted text names it too.
    pub(super) fn only_untrusted(&self, destination: &Destination) -> Vec<usize> {
        if matches!(destination.rule, "phone" | "iban") {
            let compact = Form::Compact.of(&destination.text);
            let significant = match destination.rule {
                "phone" => {
                    &compact
                        [compact.floor_char_boundary(compact.len().saturating_sub(PHONE_DIGITS))..]
                }
                _ => &compact,
            };
            if self.trusted.find(significant, Form::Compact, anywhere).next().is_some() {
                return Vec::new();
            }
            return self.untrusted.find(significant, Form::Compact, anywhere).collect();
        }
        // Data can be put in a subdomain of the host that a document names.
        for name in destination.name_and_parents() {
            if self.trusted.find(name, Form::Lowercase, is_whole_name).next().is_some() {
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
    /// like a command or a path, its punctuation matters.
    pub(super) fn only_untrusted_value(&self, value: &str, is_literal: bool) -> Option<usize> {
        let words = Form::Words.of(value);
        let literal = Form::Lowercase.of(value);
        let has_words = !words.trim().is_empty();
        if literal.is_empty() {
            return None;
        }
        let index = if has_words {
            self.untrusted.find(&words, Form::Words, anywhere).next()?
        } else {
            self.untrusted.find(&literal, Form::Lowercase, is_whole_literal).next()?
        };
        let trusted = if is_literal || !has_words {
            self.trusted.find(&literal, Form::Lowercase, is_whole_literal).next()
        } else {
            self.trusted.find(&words, Form::Words, anywhere).next()
        };
        trusted.is_none().then_some(index)
    }
}
