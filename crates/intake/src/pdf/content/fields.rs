//! Reads the values of form fields that rendering does not produce as text: check boxes, list
//! selections, and values whose appearance stream is missing or out of date.

use hayro_syntax::object::dict::keys::{ACRO_FORM, AP, AS, FT, NEED_APPEARANCES, OPT, PARENT, V};
use hayro_syntax::object::{self, Array, Dict, Name};
use hayro_syntax::page::Page;

/// A field inherits from at most this many ancestors, which also ends a cycle of parents.
const MAX_ANCESTORS: usize = 32;

/// Flags of a field, from ISO 32000-1, 12.7.4.
const PASSWORD: u32 = 1 << 13;
const PUSH_BUTTON: u32 = 1 << 16;
const DROP_DOWN: u32 = 1 << 17;

/// PDFDocEncoding from 0x80 to 0xA0, where it differs from Latin-1 (annex D.2).
const PDF_DOC_CHARACTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// Returns whether the form asks the viewer to regenerate the appearance of its fields.
pub(super) fn is_stale(page: &Page<'_>) -> bool {
    let form = page
        .xref()
        .get::<Dict<'_>>(page.xref().root_id())
        .and_then(|root| root.get::<Dict<'_>>(ACRO_FORM));
    form.and_then(|form| form.get(NEED_APPEARANCES)) == Some(true)
}

/// Returns the value of the field that `widget` shows, unless its appearance stream draws it as
/// text.
pub(super) fn value<'a>(widget: &Dict<'a>, is_stale: bool) -> Option<String> {
    let parent = |field: &Dict<'a>| field.get::<Dict<'a>>(PARENT);
    let fields: Vec<_> =
        std::iter::successors(Some(widget.clone()), parent).take(MAX_ANCESTORS).collect();
    let owner = |key: &[u8]| fields.iter().find(|field| field.contains_key(key));
    let kind = owner(FT)?.get::<Name<'_>>(FT)?;
    let flags: u32 = owner(b"Ff").and_then(|field| field.get(b"Ff")).unwrap_or(0);
    // An option in a list may be a pair of an export value and the text to display.
    let shown = |code: object::String<'_>| {
        let options = owner(OPT).and_then(|field| field.get::<Array<'_>>(OPT)).unwrap_or_default();
        let mut pairs = options
            .filter_iter::<Array<'_>>()
            .map(|pair| pair.filter_iter::<object::String<'_>>().collect::<Vec<_>>());
        let pair = pairs.find(|pair| pair.first() == Some(&code));
        decoded(pair.as_ref().and_then(|pair| pair.last()).unwrap_or(&code).as_bytes())
    };
    let value = || {
        let field = owner(V)?;
        let several = field.get::<Array<'_>>(V).unwrap_or_default();
        let values = field.get::<object::String<'_>>(V).into_iter().chain(several.filter_iter());
        Some(values.map(shown).collect::<Vec<_>>().join(", "))
    };
    match &*kind {
        _ if flags & (PUSH_BUTTON | PASSWORD) != 0 => None,
        b"Btn" => {
            let state = widget.get::<Name<'_>>(AS).or_else(|| widget.get(V));
            Some(if state.is_some_and(|state| &*state != b"Off") { "☒" } else { "☐" }.to_owned())
        }
        _ if is_stale || !widget.contains_key(AP) => value(),
        b"Ch" if flags & DROP_DOWN == 0 => value().map(|chosen| format!("[☒ {chosen}]")),
        _ => None,
    }
}

/// Decodes a PDF text string, which is Unicode if it has a byte order mark and PDFDocEncoding
/// otherwise.
pub(in crate::pdf) fn decoded(bytes: &[u8]) -> String {
    let decode_byte = |&byte: &u8| {
        byte.checked_sub(0x80)
            .and_then(|index| PDF_DOC_CHARACTERS.chars().nth(index.into()))
            .unwrap_or(byte.into())
    };
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned(),
        None => bytes.iter().map(decode_byte).collect(),
    }
}
