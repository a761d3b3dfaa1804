//! Classifies the text of a cell, to tell data from headings and tables from forms.

use crate::pdf::lines::Line;
use crate::table::is_year;

/// Returns whether `text` is a number, a date or a quantity, such as `(1,200)`, `9 May` or `5 kg`.
pub(super) fn is_value(text: &str) -> bool {
    const MAX_UNIT_LETTERS: usize = 3;
    /// The longest text before the digits, as in `(US$ `.
    const MAX_PREFIX_BYTES: usize = 16;
    let Some(first_digit) =
        text.bytes().take(MAX_PREFIX_BYTES).position(|byte| byte.is_ascii_digit())
    else {
        return false;
    };
    let letters =
        |text: &str| text.chars().filter(|c| c.is_alphabetic()).take(MAX_UNIT_LETTERS + 1).count();
    let prefix = &text[..first_digit];
    let has_currency_code = letters(prefix) == 3
        && !prefix.contains(char::is_lowercase)
        && prefix.ends_with(' ')
        && !text.ends_with('%');
    let has_currency_sign = letters(prefix) <= 2 && prefix.contains('$');
    (letters(prefix) == 0 || has_currency_code || has_currency_sign)
        && letters(&text[first_digit..]) <= MAX_UNIT_LETTERS
}

/// Returns whether `text` is a value, and not a date, a period or a unit that is common in headings, such
/// as `2026`, `2003–04`, `1月` or `$000`.
pub(super) fn is_amount(text: &str) -> bool {
    if !is_value(text) {
        return false;
    }
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    let is_date =
        numbers.clone().count() == 3 && numbers.clone().any(is_year) && !text.contains(',');
    let starts_with_year = numbers.next().is_some_and(is_year)
        && !text.contains(['.', ','])
        && numbers.all(|number| number.len() <= 2 || is_year(number));
    let is_period = is_date || starts_with_year || text.ends_with(['年', '月', '度']);
    let is_thousands = text.bytes().filter(u8::is_ascii_digit).eq(*b"000");
    !is_period && !is_thousands
}

/// Returns whether `text` is only an amount with its sign and currency, such as `$1,200.50`.
pub(super) fn is_plain_number(text: &str) -> bool {
    let number = text.trim_matches(|c: char| !c.is_alphanumeric());
    !number.is_empty() && number.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ','))
}

/// Returns whether `text` stands for a missing value, such as `—` or `n/a`.
pub(super) fn is_placeholder(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    ["", "na", "nd", "nil", "x", "ref", "none"].iter().any(|word| letters().eq(word.chars()))
}

/// Returns whether `text` is words, and not a value or a placeholder for one.
pub(super) fn is_words(text: &str) -> bool {
    !is_value(text) && !is_placeholder(text)
}

pub(super) fn is_currency_sign(text: &str) -> bool {
    matches!(text, "$" | "€" | "£" | "¥" | "￥" | "₹" | "₩" | "US$" | "HK$" | "R$" | "($")
}

/// Returns whether a fragment after the first is an amount.
pub(in crate::pdf) fn has_amount(line: &Line) -> bool {
    line.fragments[1..].iter().any(|fragment| is_amount(&fragment.text))
}

/// Returns whether `line` starts with the label of a form's field, such as `Name:`.
pub(super) fn has_form_label(line: &Line) -> bool {
    let text = &line.fragments[0].text;
    text.ends_with(':') || text.contains(": ") || text.contains('：')
}

/// Returns whether `text` starts like the caption of a table or a figure.
pub(in crate::pdf) fn is_caption(text: &str) -> bool {
    const WORDS: [&str; 9] =
        ["table", "tabelle", "tableau", "tabla", "exhibit", "figure", "chart", "表", "图"];
    let word_end = text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len());
    let (word, rest) = text.split_at(word_end);
    WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
        && rest.chars().take(5).any(|c| c.is_ascii_digit())
}
