//! Writes inline content (superscripts, strikethrough, images and formulas) as plain text, in the
//! same way for every format.

/// Returns whether `c` belongs to a script that has no spaces between words. Korean uses spaces.
pub(crate) fn is_unspaced_script(c: char) -> bool {
    cuecard_core::is_unspaced(c) && !('\u{ac00}'..='\u{d7af}').contains(&c)
}

/// The start and end markers for superscript and strikethrough text, which [`finish_markup`]
/// replaces. They are Unicode noncharacters, which are reserved for internal use.
const SUPERSCRIPT: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];
const STRIKETHROUGH: [char; 2] = ['\u{fdd2}', '\u{fdd3}'];

/// The formatting of a run of text, limited to the properties that change its meaning.
#[derive(Clone, Copy, Default)]
pub(crate) struct TextStyle {
    pub(crate) is_superscript: bool,
    pub(crate) is_struck: bool,
}

impl TextStyle {
    /// Calls `write` to append a run to `paragraph`, and surrounds the run with this style's
    /// markers.
    pub(crate) fn push(self, paragraph: &mut String, write: impl FnOnce(&mut String)) {
        if self.is_struck {
            paragraph.push(STRIKETHROUGH[0]);
        }
        if self.is_superscript {
            paragraph.push(SUPERSCRIPT[0]);
        }
        write(paragraph);
        if self.is_superscript {
            paragraph.push(SUPERSCRIPT[1]);
        }
        if self.is_struck {
            paragraph.push(STRIKETHROUGH[1]);
        }
    }
}

/// Formats all of `text` as Markdown strikethrough.
pub(crate) fn struck(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("~~{}~~", text.replace("~~", "")) }
}

/// Removes any style markers from the end of `paragraph`.
pub(crate) fn trim_end_markers(paragraph: &str) -> &str {
    paragraph.trim_end_matches([SUPERSCRIPT[1], STRIKETHROUGH[1]])
}

/// Replaces the style markers in `paragraph` with plain-text markup.
///
/// Adjacent runs with the same style are merged first, because an editor may split a run anywhere,
/// even inside an exponent.
pub(crate) fn finish_markup(paragraph: String) -> String {
    if !paragraph.contains(SUPERSCRIPT[0]) && !paragraph.contains(STRIKETHROUGH[0]) {
        return paragraph;
    }
    let boundary = |[start, end]: [char; 2], gap: &str| format!("{end}{gap}{start}");
    let joined = paragraph
        .replace(&boundary(STRIKETHROUGH, ""), "")
        .replace(&boundary(STRIKETHROUGH, " "), " ")
        .replace(&boundary(SUPERSCRIPT, ""), "");
    let mut text = String::new();
    for (index, part) in joined.replace(STRIKETHROUGH, "~~").split(SUPERSCRIPT).enumerate() {
        if index % 2 == 1 { push_superscript(&mut text, part) } else { text += part }
    }
    text
}

/// Appends a superscript, with a caret if it may be an exponent: 10² is not 102, but 1ˢᵗ is 1st.
pub(crate) fn push_superscript(text: &mut String, superscript: &str) {
    let exponent = superscript.trim_end();
    let is_sign = |c| matches!(c, '-' | '−' | '–' | '‑' | '+');
    // A suffix, such as that of an ordinal number, has several letters or is one of these.
    let is_suffix = exponent.chars().all(char::is_alphabetic)
        && (exponent.chars().count() != 1 || "eoaºª".contains(exponent));
    let is_exponent =
        !is_suffix && exponent.starts_with(|c: char| c.is_alphanumeric() || is_sign(c) || c == '(');
    if !is_exponent || !text.ends_with(|c: char| c.is_alphanumeric() || c == ')') {
        return text.push_str(superscript);
    }
    let is_number = exponent.trim_start_matches(is_sign).chars().all(|c| c.is_ascii_digit());
    let formatted = if is_number { format!("^{exponent}") } else { format_operand("^", exponent) };
    *text += &formatted;
    *text += &superscript[exponent.len()..];
}

/// Returns the placeholder for an image, unless its `description` is empty or is a file name.
pub(crate) fn picture(description: &str) -> Option<String> {
    let words: Vec<&str> = description.split_whitespace().collect();
    let is_file_name = matches!(words[..], [only] if only.contains(['.', '/']));
    (!words.is_empty() && !is_file_name).then(|| format!("[image: {}]", words.join(" ")))
}

/// Writes `sign` and then `operand`, which is put in parentheses unless it is a single symbol or
/// number.
pub(crate) fn format_operand(sign: &str, operand: &str) -> String {
    match operand.chars().count() {
        0 => String::new(),
        count if count == 1 || operand.chars().all(|c| c.is_ascii_digit()) => {
            [sign, operand].concat()
        }
        _ => format!("{sign}({operand})"),
    }
}
