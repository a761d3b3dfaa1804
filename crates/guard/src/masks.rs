//! Placeholders, and the values that they stand for.
//!
//! A placeholder must be the same on every turn with no state kept between them, so its tag is a keyed
//! hash of its value. An old placeholder may come back in a history without its value, where nothing could
//! show that a new value has the same tag. The tag is therefore long enough that this does not happen.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::kind::Kind;
use crate::known::Known;
use crate::mask_key::MaskKey;
use crate::policy::Action;
use crate::view::View;

/// The hexadecimal digits of a tag. Two values share one with a chance of 1 in 2.8 × 10¹⁴.
pub(crate) const TAG_DIGITS: usize = 12;

/// The values that one call has masked. Neither `Debug` nor anything else prints them.
///
/// The default has no key. Its placeholders have no tag, as in `[CARD]`, and are never restored, which
/// suits error messages.
#[derive(Default)]
pub struct Masks {
    key: Option<MaskKey>,
    ledger: Mutex<Ledger>,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    /// By a placeholder's name, which is without its brackets.
    pub(crate) values: BTreeMap<String, Masked>,
    /// By a value's kind and plain form.
    names: BTreeMap<(Kind, String), String>,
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
    /// No masked values yet, and tags that are made with `key`.
    pub fn new(key: &MaskKey) -> Self {
        Self { key: Some(key.clone()), ledger: Mutex::default() }
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether nothing was masked.
    pub fn is_empty(&self) -> bool {
        self.ledger().values.is_empty()
    }

    /// The placeholder of `value`, such as `[CARD_5D41402ABC4B]`.
    pub(crate) fn placeholder(&self, kind: &Kind, value: &str, is_secret: bool) -> String {
        let prefix = kind.name().replace('-', "_").to_ascii_uppercase();
        let Some(key) = &self.key else { return format!("[{prefix}]") };
        // A number is the same however it is spaced. An address with a look-alike letter is another address.
        let plain: String = match kind {
            Kind::Secret | Kind::Pattern(_) => value.to_owned(),
            Kind::Email => value.to_ascii_lowercase(),
            _ => {
                let view = View::new(value).text;
                view.chars()
                    .filter(char::is_ascii_alphanumeric)
                    .map(|c| c.to_ascii_uppercase())
                    .collect()
            }
        };
        let Ledger { values, names, .. } = &mut *self.ledger();
        let name = names.entry((kind.clone(), plain)).or_insert_with_key(|(_, plain)| {
            let hash = key.hash(plain);
            let mut name = format!("{prefix}_{}", &hash[..TAG_DIGITS]);
            if values.contains_key(&name) {
                name = format!("{prefix}_{hash}");
            }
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
        Self { key: self.key.clone(), ledger: Mutex::new(self.ledger().clone()) }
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
