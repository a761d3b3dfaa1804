//! Reads the state of Word's form fields and content controls.

use crate::office::xml::{Tag, Xml};

/// Returns the selected entry of a drop-down form field.
pub(super) fn drop_down(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut chosen = 0;
    let mut entries = Vec::new();
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "result" => chosen = tag.parsed("val").unwrap_or(0),
            "listEntry" => entries.push(tag.get("val").unwrap_or_default().into_owned()),
            _ => {}
        }
    }
    entries.into_iter().nth(chosen).unwrap_or_default()
}

pub(super) fn check_box(xml: &mut Xml<'_>, parent: &Tag<'_>) -> char {
    let states = std::iter::from_fn(|| xml.child(parent));
    let state = states.filter(|tag| matches!(tag.name(), "default" | "checked")).last();
    if state.is_some_and(|tag| tag.flag("val").unwrap_or(true)) { '☒' } else { '☐' }
}

/// Returns whether the content control with these `properties` is empty, and shows its prompt.
pub(super) fn shows_prompt(xml: &mut Xml<'_>, properties: &Tag<'_>) -> bool {
    xml.find(properties, "showingPlcHdr").is_some_and(|tag| tag.flag("val").unwrap_or(true))
}
