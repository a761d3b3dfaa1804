//! Sensitive data. Each detector goes by the bytes beside a value and not by word boundaries, of which
//! there are none beside a Chinese character.

mod card;
mod email;
mod file_names;
mod iban;
mod ids;
mod keys;
mod label;
mod named;
mod numbers;
mod passwords;
mod phone;
mod private_key;
mod text_table;
mod wrapped;

pub(crate) use self::file_names::find_in_name;
pub use self::label::names_sensitive_data;
pub(crate) use self::named::reconsider;
pub use self::private_key::holds_armour;
pub use self::text_table::TextTables;
use crate::kind::{Hit, Kind};

/// The sensitive values of `text`, in order. One that lies inside another is left out, as a URL's
/// password and host would otherwise also be an e-mail address.
pub(crate) fn find(text: &str) -> Vec<Hit> {
    let mut hits = find_alone(text);
    text_table::reconsider(text, &mut hits);
    hits.sort_by_key(|hit| hit.span.start);
    hits
}

/// The like, by the values and the words beside them alone.
fn find_alone(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    private_key::find(text, &mut hits);
    passwords::find(text, &mut hits);
    keys::find(text, &mut hits);
    iban::find(text, &mut hits);
    numbers::find(text, &mut hits);
    email::find(text, &mut hits);
    hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
    // Of two kinds, each may have its own action, so only what is surely the same value gives way.
    hits.dedup_by(|next, open| {
        let is_inside = next.span.end <= open.span.end;
        let is_reported_only = next.kind == Kind::Phone;
        is_inside && (next.kind == open.kind || is_reported_only || open.kind == Kind::Iban)
    });
    hits
}
