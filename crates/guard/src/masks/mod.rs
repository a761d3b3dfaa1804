//! Placeholders and the masked values that they stand for.
//!
//! A placeholder must be the same on every turn without any state kept between turns, so its tag is
//! a keyed hash of its value. An old placeholder can come back in a history without its value, and
//! then a collision with a new value could not be detected. The tag is therefore long enough that
//! collisions do not happen in practice.

mod exact;
mod history;
mod key;
mod known;
mod locate;
mod restore;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex::{Captures, Regex};

pub use self::exact::{MaskTable, RepeatMasker};
pub use self::history::RESTORED_KEY;
pub use self::key::MaskKey;
use self::known::KnownValues;
pub use self::locate::FindingLocator;
pub use self::restore::shorten_placeholders;
use crate::kind::Kind;
use crate::normalize::NormalizedText;
use crate::policy::Action;

/// The number of hexadecimal digits in a tag. Two values collide with a probability of 1 in 2.8 ×
/// 10¹⁴.
pub(crate) const TAG_DIGITS: usize = 12;

/// The values that one call has masked. They are never printed, not even by `Debug`.
///
/// The default has no key. Its placeholders have no tag, as in `[CARD]`, and are never restored,
/// which suits error messages.
#[derive(Default)]
pub struct Masks {
    key: Option<MaskKey>,
    /// Whether these masks were created by [`Self::exact`].
    pub(crate) is_exact: bool,
    state: Mutex<MaskState>,
}

/// The part of [`Masks`] that changes as a call scans its texts.
#[derive(Clone, Default)]
pub(crate) struct MaskState {
    /// The masked values by placeholder name, which excludes the brackets.
    pub(crate) values: BTreeMap<String, MaskedValue>,
    /// The placeholder names by the kind and canonical form of their value.
    names: BTreeMap<(Kind, String), String>,
    /// Values that are masked wherever they appear, even if no detector matches them.
    pub(crate) known: KnownValues,
    /// The text that each finding left in the request, apart from placeholders.
    pub(crate) finding_texts: BTreeMap<String, (Kind, Action)>,
}

/// The value that a placeholder stands for.
#[derive(Clone, PartialEq)]
pub(crate) struct MaskedValue {
    /// The value as it was first written.
    pub(crate) value: String,
    pub(crate) kind: Kind,
    /// Whether the value must never be restored.
    pub(crate) is_secret: bool,
}

impl Masks {
    /// Creates an empty set of masks whose tags are derived with `key`.
    pub fn new(key: &MaskKey) -> Self {
        Self { key: Some(key.clone()), ..Self::default() }
    }

    /// Creates an empty set of masks that a [`MaskTable`] restores byte for byte.
    ///
    /// Each spelling of a value gets its own placeholder. Quotes, backslash escapes and line breaks stay outside the
    /// placeholders, so a value can be restored into JSON or source code without any escaping.
    pub fn exact(key: &MaskKey) -> Self {
        Self { is_exact: true, ..Self::new(key) }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, MaskState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether nothing was masked.
    pub fn is_empty(&self) -> bool {
        self.state().values.is_empty()
    }

    /// Records `value` and returns its placeholder, such as `[CARD_5D41402ABC4B]`.
    pub(crate) fn placeholder(&self, kind: &Kind, value: &str, is_secret: bool) -> String {
        if !self.is_exact {
            return self.single_placeholder(kind, value, is_secret);
        }
        let mut masked = String::new();
        let mut rest = value;
        while !rest.is_empty() {
            let needs_escape = |c: char| matches!(c, '"' | '\\' | '\0'..' ');
            let (plain, from_escape) = rest.split_at(rest.find(needs_escape).unwrap_or(rest.len()));
            if !plain.is_empty() {
                masked += &self.single_placeholder(kind, plain, is_secret);
            }
            let mut chars = from_escape.chars();
            masked.extend(chars.by_ref().take(if from_escape.starts_with('\\') { 2 } else { 1 }));
            rest = chars.as_str();
        }
        masked
    }

    /// Masks only the base64 in a private key. Its lines may start with indentation, a diff's `+` or a line number,
    /// which a model has to see in order to write the key back without them.
    pub(crate) fn mask_key_material(&self, key: &str) -> String {
        // An escape is matched too, so that its letter does not become part of the next run.
        static RUN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\\.|[A-Za-z0-9/][A-Za-z0-9+/]*=*").expect("the pattern is valid")
        });
        let mask = |found: &Captures<'_>| {
            let run = &found[0];
            let is_mixed_case =
                run.contains(char::is_lowercase) && run.contains(char::is_uppercase);
            if run.len() >= 16 || run.ends_with('=') || (run.len() >= 4 && is_mixed_case) {
                self.single_placeholder(&Kind::Secret, run, true)
            } else {
                run.to_owned()
            }
        };
        RUN.replace_all(key, mask).into_owned()
    }

    fn single_placeholder(&self, kind: &Kind, value: &str, is_secret: bool) -> String {
        let prefix = kind.name().replace('-', "_").to_ascii_uppercase();
        let Some(key) = &self.key else { return format!("[{prefix}]") };
        // Spacing does not change a number, but an address with a look-alike letter is a different
        // address.
        let canonical: String = match kind {
            _ if self.is_exact => value.to_owned(),
            Kind::Secret | Kind::Pattern(_) => value.to_owned(),
            Kind::Email => value.to_ascii_lowercase(),
            _ => {
                let normalized = NormalizedText::new(value).text;
                normalized
                    .chars()
                    .filter(char::is_ascii_alphanumeric)
                    .map(|c| c.to_ascii_uppercase())
                    .collect()
            }
        };
        let MaskState { values, names, .. } = &mut *self.state();
        let name = names.entry((kind.clone(), canonical)).or_insert_with_key(|(_, canonical)| {
            let hash = key.hash(canonical);
            let mut name = format!("{prefix}_{}", &hash[..TAG_DIGITS]);
            // If two values do collide, the later one uses the whole hash as its tag.
            if values.contains_key(&name) {
                name = format!("{prefix}_{hash}");
            }
            values.insert(
                name.clone(),
                MaskedValue { value: value.to_owned(), kind: kind.clone(), is_secret },
            );
            name
        });
        format!("[{name}]")
    }
}

impl Clone for Masks {
    fn clone(&self) -> Self {
        Self {
            key: self.key.clone(),
            is_exact: self.is_exact,
            state: Mutex::new(self.state().clone()),
        }
    }
}

impl PartialEq for Masks {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.state().values == other.state().values
    }
}

impl fmt::Debug for Masks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.state().values.keys()).finish()
    }
}
