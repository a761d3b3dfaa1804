//! Writes inline content (superscripts, subscripts, strikethrough, images and formulas) as plain
//! text, in the same way for every format.

use std::cmp::Ordering;

/// Returns whether `c` belongs to a script that has no spaces between words. Korean uses spaces.
pub(crate) fn is_unspaced_script(c: char) -> bool {
    cuecard_core::is_unspaced(c) && !('\u{ac00}'..='\u{d7af}').contains(&c)
}

/// The start and end markers for raised, lowered and struck-out text, which [`finish_markup`]
/// replaces. They are Unicode noncharacters, which are reserved for internal use.
const SUPERSCRIPT: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];
const STRIKETHROUGH: [char; 2] = ['\u{fdd2}', '\u{fdd3}'];
const SUBSCRIPT: [char; 2] = ['\u{fdd4}', '\u{fdd5}'];

/// The vertical position of a run of text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Baseline {
    #[default]
    Normal,
    Superscript,
    Subscript,
}

impl Baseline {
    /// Parses the name that Word, Excel or CSS uses for a position.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "superscript" | "super" => Self::Superscript,
            "subscript" | "sub" => Self::Subscript,
            _ => Self::Normal,
        }
    }

    /// Returns the position of text that is raised by `shift`, in any unit.
    pub(crate) fn raised_by(shift: f32) -> Self {
        match shift.partial_cmp(&0.0) {
            Some(Ordering::Greater) => Self::Superscript,
            Some(Ordering::Less) => Self::Subscript,
            _ => Self::Normal,
        }
    }
}

/// The formatting of a run of text, limited to the properties that change its meaning.
#[derive(Clone, Copy, Default)]
pub(crate) struct TextStyle {
    pub(crate) baseline: Baseline,
    pub(crate) is_struck: bool,
}

impl TextStyle {
    pub(crate) const STRUCK: Self = Self { baseline: Baseline::Normal, is_struck: true };

    /// Calls `write` to append a run to `paragraph`, and surrounds the run with this style's
    /// markers.
    pub(crate) fn push(self, paragraph: &mut String, write: impl FnOnce(&mut String)) {
        if self.is_struck {
            paragraph.push(STRIKETHROUGH[0]);
        }
        let markers = match self.baseline {
            Baseline::Normal => None,
            Baseline::Superscript => Some(SUPERSCRIPT),
            Baseline::Subscript => Some(SUBSCRIPT),
        };
        paragraph.extend(markers.map(|[start, _]| start));
        write(paragraph);
        paragraph.extend(markers.map(|[_, end]| end));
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
    paragraph.trim_end_matches([SUPERSCRIPT[1], SUBSCRIPT[1], STRIKETHROUGH[1]])
}

/// Replaces the style markers in `paragraph` with plain-text markup.
///
/// Adjacent runs with the same style are merged first, because an editor may split a run anywhere,
/// even inside an exponent.
pub(crate) fn finish_markup(paragraph: String) -> String {
    // In UTF-8, every marker starts with these two bytes.
    if memchr::memmem::find(paragraph.as_bytes(), b"\xEF\xB7").is_none() {
        return paragraph;
    }
    let boundary = |[start, end]: [char; 2], gap: &str| format!("{end}{gap}{start}");
    let joined = paragraph
        .replace(&boundary(STRIKETHROUGH, ""), "")
        .replace(&boundary(STRIKETHROUGH, " "), " ")
        .replace(&boundary(SUPERSCRIPT, ""), "")
        .replace(&boundary(SUBSCRIPT, ""), "")
        .replace(STRIKETHROUGH, "~~");
    let raised = replace_marked(&joined, SUPERSCRIPT, push_superscript);
    replace_marked(&raised, SUBSCRIPT, push_subscript)
}

/// Copies `text`, and calls `push` to write each run between a pair of `markers`.
fn replace_marked(text: &str, markers: [char; 2], push: fn(&mut String, &str)) -> String {
    let mut replaced = String::new();
    let mut follows_digit = false;
    let mut parts = text.split(markers).enumerate().peekable();
    while let Some((index, part)) = parts.next() {
        if index % 2 == 1 {
            // A footnote mark before a number would look like a group of its digits.
            let precedes_number =
                parts.peek().is_some_and(|(_, next)| next.starts_with(char::is_numeric));
            if precedes_number
                && part.ends_with(char::is_numeric)
                && !replaced.ends_with(char::is_alphanumeric)
            {
                replaced.push('^');
            }
            push(&mut replaced, part);
            follows_digit = part.ends_with(char::is_numeric);
            continue;
        }
        // The digits of a footnote mark or an index must not join the number after them.
        if follows_digit && part.starts_with(char::is_numeric) {
            replaced.push(' ');
        }
        replaced += part;
    }
    replaced
}

/// Appends a subscript, with an underscore if it follows a digit: 101₂ is not 1012, but H₂O is H2O.
pub(crate) fn push_subscript(text: &mut String, subscript: &str) {
    if text.ends_with(char::is_numeric) && subscript.starts_with(char::is_alphanumeric) {
        text.push('_');
    }
    text.push_str(subscript);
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
