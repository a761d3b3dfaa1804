//! What a form's fields hold, where drawing them does not give it as text: a tick, a choice from a
//! list, or an answer that was saved without its appearance.

use hayro_interpret::RectExt as _;
use hayro_interpret::kurbo::Rect;
use hayro_syntax::object::dict::keys::{ANNOTS, AP, AS, F, FT, PARENT, RECT, V};
use hayro_syntax::object::{self, Array, Dict, Name};
use hayro_syntax::page::Page;

/// Flags of a field and of its annotation, from ISO 32000-1, 12.5.3 and 12.7.4.
const HIDDEN: u32 = 1 << 1 | 1 << 5;
const PASSWORD: u32 = 1 << 13;
const PUSH_BUTTON: u32 = 1 << 16;
const DROP_DOWN: u32 = 1 << 17;

/// Each such field's place on `page`, and its text.
pub(super) fn answers(page: &Page<'_>) -> Vec<(Rect, String)> {
    let annotations = page.raw().get::<Array<'_>>(ANNOTS).unwrap_or_default();
    annotations.filter_iter::<Dict<'_>>().filter_map(|widget| answer(&widget)).collect()
}

fn answer(widget: &Dict<'_>) -> Option<(Rect, String)> {
    let parent = widget.get::<Dict<'_>>(PARENT);
    let owner = |key: &[u8]| {
        [Some(widget), parent.as_ref()].into_iter().flatten().find(|one| one.contains_key(key))
    };
    let kind = owner(FT)?.get::<Name<'_>>(FT)?;
    let flags: u32 = owner(b"Ff").and_then(|field| field.get(b"Ff")).unwrap_or(0);
    let value = || {
        let field = owner(V)?;
        let several = field.get::<Array<'_>>(V).unwrap_or_default();
        let values = field.get::<object::String<'_>>(V).into_iter().chain(several.filter_iter());
        Some(values.map(|value| decoded(value.as_bytes())).collect::<Vec<_>>().join(", "))
    };
    let text = match &*kind {
        _ if widget.get(F).unwrap_or(0) & HIDDEN != 0 || flags & (PUSH_BUTTON | PASSWORD) != 0 => {
            None
        }
        b"Btn" => {
            let state = widget.get::<Name<'_>>(AS).or_else(|| widget.get(V));
            Some(if state.is_some_and(|state| &*state != b"Off") { "☒" } else { "☐" }.to_owned())
        }
        _ if !widget.contains_key(AP) => value(),
        b"Ch" if flags & DROP_DOWN == 0 => value().map(|chosen| format!("[☒ {chosen}]")),
        _ => None,
    };
    Some((widget.get::<object::Rect>(RECT)?.to_kurbo(), text?))
}

/// A text is Unicode if it has a byte order mark, and else in what is near enough to Latin-1.
fn decoded(bytes: &[u8]) -> String {
    encoding_rs::WINDOWS_1252.decode(bytes).0.into_owned()
}
