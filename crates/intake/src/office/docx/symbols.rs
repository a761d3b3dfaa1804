//! Maps character codes in the Symbol and Wingdings fonts to Unicode. Dropping these characters
//! would change the meaning: `5 μg` would become `5 g`.

const SYMBOL_CAPITALS: &str = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ";
const SYMBOL_SMALL: &str = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ";
/// The characters of the Symbol font, starting at code 0xA3.
const SYMBOL_SIGNS: &str = "≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…";

/// Returns the character for `code` in `font`. The code may include Word's offset of 0xF000.
pub(super) fn symbol(font: &str, code: u32) -> char {
    let nth = |row: &str, first: u8| row.chars().nth(usize::from(code as u8 - first));
    let known = match (font, code as u8) {
        _ if code > 0xFF && code >> 8 != 0xF0 => char::from_u32(code),
        ("Symbol", b'A'..=b'Z') => nth(SYMBOL_CAPITALS, b'A'),
        ("Symbol", b'a'..=b'z') => nth(SYMBOL_SMALL, b'a'),
        ("Symbol", 0xA3..) => nth(SYMBOL_SIGNS, 0xA3),
        ("Symbol", ascii @ b' '..=b'?') => Some(ascii.into()),
        ("Wingdings", 0xFB..) => nth("✗✓☒☑", 0xFB),
        ("Wingdings", 0x6F | 0xA8) | ("Wingdings 2", 0xA3) => Some('☐'),
        ("Wingdings", 0xE0 | 0xE8) => Some('→'),
        ("Wingdings 2", 0x4F..) => nth("✗✓☒☑", 0x4F),
        _ => None,
    };
    known.unwrap_or(char::REPLACEMENT_CHARACTER)
}
