//! How what is not plain text in a document is spelt in a chunk, whatever the format.

/// Whether `c` is of a script that is written with no spaces. Korean has them.
pub(crate) fn is_set_solid(c: char) -> bool {
    cuecard_core::is_unspaced(c) && !('\u{ac00}'..='\u{d7af}').contains(&c)
}

/// Adds a superscript, with a caret where it would otherwise change a number: 10² is not 102.
pub(crate) fn push_raised(text: &mut String, raised: &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    if text.ends_with(is_digit)
        && raised.starts_with(|c| is_digit(c) || matches!(c, '-' | '−' | '+'))
    {
        text.push('^');
    }
    text.push_str(raised);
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
