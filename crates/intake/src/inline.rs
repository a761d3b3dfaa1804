//! How what is not plain text in a document is spelt in a chunk, whatever the format.

/// Whether `c` is of a script that is written with no spaces. Korean has them.
pub(crate) fn is_set_solid(c: char) -> bool {
    cuecard_core::is_unspaced(c) && !('\u{ac00}'..='\u{d7af}').contains(&c)
}

/// The two ends of raised and of struck text, in a paragraph that is not yet [`finished`]. Unicode keeps them for such use.
const RAISED: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];
const STRUCK: [char; 2] = ['\u{fdd2}', '\u{fdd3}'];

/// The formatting of a run of text, as far as it changes what that says.
#[derive(Clone, Copy, Default)]
pub(crate) struct Look {
    pub(crate) is_raised: bool,
    pub(crate) is_struck: bool,
}

impl Look {
    /// Adds the run that `write` writes to `paragraph`.
    pub(crate) fn push(self, paragraph: &mut String, write: impl FnOnce(&mut String)) {
        let ends = |side: usize| {
            [self.is_struck.then_some(STRUCK[side]), self.is_raised.then_some(RAISED[side])]
        };
        paragraph.extend(ends(0).into_iter().flatten());
        write(paragraph);
        paragraph.extend(ends(1).into_iter().rev().flatten());
    }
}

/// `text`, all of which is struck out, as a chunk shows it.
pub(crate) fn struck(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("~~{}~~", text.replace("~~", "")) }
}

/// `paragraph` up to the end of its last run's text.
pub(crate) fn without_ends(paragraph: &str) -> &str {
    paragraph.trim_end_matches([RAISED[1], STRUCK[1]])
}

/// `paragraph` with neighbouring runs of one look as one. An editor cuts runs anywhere, even inside an exponent.
pub(crate) fn finished(paragraph: String) -> String {
    if !paragraph.contains(RAISED[0]) && !paragraph.contains(STRUCK[0]) {
        return paragraph;
    }
    let seam = |[start, end]: [char; 2], gap: &str| format!("{end}{gap}{start}");
    let joined = paragraph
        .replace(&seam(STRUCK, ""), "")
        .replace(&seam(STRUCK, " "), " ")
        .replace(&seam(RAISED, ""), "");
    let mut text = String::new();
    for (index, part) in joined.replace(STRUCK, "~~").split(RAISED).enumerate() {
        if index % 2 == 1 { push_raised(&mut text, part) } else { text += part }
    }
    text
}

/// Adds a superscript, with a caret if it may be an exponent: 10² is not 102, but 1ˢᵗ is 1st.
pub(crate) fn push_raised(text: &mut String, raised: &str) {
    let (exponent, is_sign) = (raised.trim_end(), |c| matches!(c, '-' | '−' | '–' | '‑' | '+'));
    // Endings, such as those of ordinals, have several letters, or are one of these.
    let is_ending = exponent.chars().all(char::is_alphabetic)
        && (exponent.chars().count() != 1 || "eoaºª".contains(exponent));
    let is_exponent =
        !is_ending && exponent.starts_with(|c: char| c.is_alphanumeric() || is_sign(c) || c == '(');
    if !is_exponent || !text.ends_with(|c: char| c.is_alphanumeric() || c == ')') {
        return text.push_str(raised);
    }
    let is_number = exponent.trim_start_matches(is_sign).chars().all(|c| c.is_ascii_digit());
    *text += &if is_number { format!("^{exponent}") } else { marked("^", exponent) };
    *text += &raised[exponent.len()..];
}

/// What stands for a picture, if its `description` says anything.
pub(crate) fn picture(description: &str) -> Option<String> {
    let words: Vec<&str> = description.split_whitespace().collect();
    let is_file_name = matches!(words[..], [only] if only.contains(['.', '/']));
    (!words.is_empty() && !is_file_name).then(|| format!("[image: {}]", words.join(" ")))
}

/// A formula's `operand` after `sign`, in brackets unless it is one symbol or one number.
pub(crate) fn marked(sign: &str, operand: &str) -> String {
    match operand.chars().count() {
        0 => String::new(),
        count if count == 1 || operand.chars().all(|c| c.is_ascii_digit()) => {
            [sign, operand].concat()
        }
        _ => format!("{sign}({operand})"),
    }
}
