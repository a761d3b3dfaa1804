//! Placeholders, and the values that they stand for.
//!
//! A placeholder must be the same on every turn with no state kept between them, so it is made from its
//! value's hash. A whole hash would give a short value away to anyone who tried them all, so it shows
//! only 16 bits: about as much as a card's last four digits do.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuecard_core::Digest;

use crate::kind::Kind;
use crate::known::Known;
use crate::policy::Action;
use crate::view::View;

/// The values that one call has masked. Neither `Debug` nor anything else prints them.
#[derive(Default)]
pub struct Masks(Mutex<Ledger>);

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    /// By a placeholder's name, which is without its brackets.
    pub(crate) values: BTreeMap<String, Masked>,
    /// By a value's kind and plain form.
    names: BTreeMap<(Kind, String), String>,
    /// How many values have each tag.
    tags: BTreeMap<String, usize>,
    /// What is masked wherever it stands.
    pub(crate) known: Known,
    /// The texts that are sent for findings, other than placeholders.
    pub(crate) traces: BTreeMap<String, (Kind, Action)>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Masked {
    /// As it was first written.
    pub(crate) value: String,
    pub(crate) kind: Kind,
    pub(crate) is_secret: bool,
}

impl Masks {
    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether nothing was masked.
    pub fn is_empty(&self) -> bool {
        self.ledger().values.is_empty()
    }

    /// Such as `[CARD_3F9A]`; or `[CARD_3F9A_2]`, if another value of this call has that tag.
    pub(crate) fn placeholder(
        &self,
        kind: &Kind,
        rule: &str,
        value: &str,
        is_secret: bool,
    ) -> String {
        let view = View::new(value).text;
        let plain: String = match kind {
            Kind::Secret | Kind::Pattern(_) => view.into_owned(),
            Kind::Email => view.to_ascii_lowercase(),
            _ => view
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .map(|c| c.to_ascii_uppercase())
                .collect(),
        };
        let Ledger { values, names, tags, .. } = &mut *self.ledger();
        let name = names.entry((kind.clone(), plain)).or_insert_with_key(|(_, plain)| {
            // A short value, or a password, could be guessed from 16 bits.
            let digits =
                if rule == "password" { 2 } else { (plain.chars().count() / 3 + 1).clamp(2, 4) };
            let tag = format!("{}_{}", kind.name().replace('-', "_"), &Digest::of(plain)[..digits])
                .to_ascii_uppercase();
            let name = match *tags.entry(tag.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => tag,
                count => format!("{tag}_{count}"),
            };
            values.insert(
                name.clone(),
                Masked { value: value.to_owned(), kind: kind.clone(), is_secret },
            );
            name
        });
        format!("[{name}]")
    }
}

impl Clone for Masks {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.ledger().clone()))
    }
}

impl PartialEq for Masks {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.ledger().values == other.ledger().values
    }
}

impl fmt::Debug for Masks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.ledger().values.keys()).finish()
    }
}
