//! Detectors for sensitive data.
//!
//! Each detector looks at the bytes next to a value instead of using word boundaries, because there
//! is no word boundary next to a Chinese character.

mod card;
mod email;
mod fields;
mod file_names;
mod iban;
mod ids;
mod keys;
mod label;
mod numbers;
mod passwords;
mod phone;
mod private_key;
mod text_table;
mod wrapped;

pub(crate) use self::fields::refine_by_field_name;
pub(crate) use self::file_names::find_in_name;
pub use self::label::is_sensitive_field_name;
pub use self::private_key::contains_private_key_marker;
pub use self::text_table::TableTracker;
use crate::kind::{Hit, Kind};

/// Returns the sensitive values in `text`, in order. Duplicates are dropped when one value lies
/// inside another.
pub(crate) fn find(text: &str) -> Vec<Hit> {
    let mut hits = find_without_tables(text);
    text_table::refine_by_column(text, &mut hits);
    hits.sort_by_key(|hit| hit.span.start);
    hits
}

/// Like [`find`], but uses only the values and the adjacent words, not table headers.
fn find_without_tables(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    private_key::find(text, &mut hits);
    passwords::find(text, &mut hits);
    keys::find(text, &mut hits);
    iban::find(text, &mut hits);
    numbers::find(text, &mut hits);
    email::find(text, &mut hits);
    hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
    // Different kinds can have different actions, so a nested hit is dropped only if it is
    // certainly the same value.
    hits.dedup_by(|next, outer| {
        let is_inside = next.span.end <= outer.span.end;
        let is_phone = next.kind == Kind::Phone;
        is_inside && (next.kind == outer.kind || is_phone || outer.kind == Kind::Iban)
    });
    hits
}
