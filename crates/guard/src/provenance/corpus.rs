//! A list of texts that can be searched for a value, however that value is spelled.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use cuecard_core::is_unspaced;
use memchr::memmem;
use regex::{Captures, Regex};

use crate::normalize::{NormalizedText, decoded_runs};

/// Ends each text, so that no match spans two.
const SEPARATOR: char = '\0';

/// A way of writing texts in which two spellings of one value become equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// As it is written, or with its escapes decoded.
    Exact,
    /// In lower case, with one space for each run of whitespace. It suits hosts, addresses and commands.
    Lowercase,
    /// Only the words and numbers, with a space on each side. Quoting and line wrapping make no difference.
    Words,
    /// Without the punctuation that groups the digits of a phone number or an IBAN.
    Compact,
}

impl Form {
    /// Returns `text` in this form.
    pub(super) fn of(self, text: &str) -> String {
        match self {
            Self::Exact => text.to_owned(),
            Self::Lowercase => Vec::from_iter(text.to_lowercase().split_whitespace()).join(" "),
            Self::Words => words(&text.to_lowercase()),
            Self::Compact => {
                text.to_lowercase().replace(|c: char| c.is_whitespace() || "-.()/".contains(c), "")
            }
        }
    }
}

/// Returns the words of `text`. An ID, a date or an address is one word, so that `13` is not found in `2027-01-13`.
fn words(text: &str) -> String {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let mut output = String::from(" ");
    let mut word_start = output.len();
    let mut previous = ' ';
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let rest = text.get(at + c.len_utf8()..).unwrap_or_default();
        let digits_after = || rest.bytes().take(4).take_while(u8::is_ascii_digit).count();
        let is_in_word = match c {
            '-' | '_' | '.' | '@' => is_letter(previous) && rest.starts_with(is_letter),
            ':' => previous.is_ascii_digit() && digits_after() == 2,
            // A thousands separator is skipped.
            ',' if previous.is_ascii_digit() && digits_after() == 3 => continue,
            _ => is_letter(c),
        };
        previous = c;
        if is_in_word {
            output.push(c);
            continue;
        }
        if output.len() > word_start {
            simplify_word(&mut output, word_start);
            output.push(' ');
        }
        if c.is_alphanumeric() {
            output.extend([c, ' ']);
        }
        word_start = output.len();
    }
    output
}

/// Removes `www.` from the word at `start` of `text`, or the zeros at the end of a decimal number.
fn simplify_word(text: &mut String, start: usize) {
    let word = &text[start..];
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if word.starts_with("www.") {
        text.drain(start..start + "www.".len());
    } else if word.split_once('.').is_some_and(|(whole, part)| is_digits(whole) && is_digits(part))
    {
        text.truncate(start + word.trim_end_matches('0').trim_end_matches('.').len());
    }
}

/// Texts that are joined into one string.
#[derive(Clone, Default, PartialEq)]
struct Joined {
    text: String,
    /// The offset at which each text ends.
    ends: Vec<usize>,
}

impl Joined {
    fn end_text(&mut self) {
        self.ends.push(self.text.len());
    }

    fn push(&mut self, part: &str) {
        self.text += part;
        self.text.push(SEPARATOR);
    }

    fn range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }
}

/// The texts of one side: either all trusted or all untrusted. Each form is built when it is first searched.
#[derive(Clone, Default)]
pub(super) struct Corpus {
    original: Joined,
    /// Each text together with what a model could decode from it.
    readings: OnceLock<Joined>,
    forms: [OnceLock<Joined>; 4],
}

impl PartialEq for Corpus {
    fn eq(&self, other: &Self) -> bool {
        self.original == other.original
    }
}

impl Corpus {
    /// Adds `text`, whose index is the number of texts before it.
    pub(super) fn push(&mut self, text: &str) {
        let mut original = std::mem::take(&mut self.original);
        original.push(text);
        original.end_text();
        *self = Self { original, ..Self::default() };
    }

    /// Iterates over the index of each text that contains `value`, which must be in `form`. `accepts` is given the
    /// text before and after a match.
    pub(super) fn find<'a>(
        &'a self,
        value: &'a str,
        form: Form,
        accepts: fn(&str, &str) -> bool,
    ) -> impl Iterator<Item = usize> + 'a {
        let Joined { text, ends } = self.in_form(form);
        let finder = memmem::Finder::new(value);
        let mut start = 0;
        std::iter::from_fn(move || {
            let is_accepted = |at: &usize| accepts(&text[..*at], &text[at + value.len()..]);
            let mut matches = finder.find_iter(&text.as_bytes()[start..]).map(|at| start + at);
            let at = matches.find(is_accepted)?;
            let index = ends.partition_point(|end| *end <= at);
            start = *ends.get(index)?;
            Some(index)
        })
    }

    /// Returns whether the text at `index` contains `value`, which must be in `form`.
    pub(super) fn contains(&self, index: usize, value: &str, form: Form) -> bool {
        let joined = self.in_form(form);
        memmem::find(joined.text[joined.range(index)].as_bytes(), value.as_bytes()).is_some()
    }

    /// Returns the text at `index` as it was added.
    pub(super) fn text(&self, index: usize) -> &str {
        self.original.text[self.original.range(index)].trim_end_matches(SEPARATOR)
    }

    fn readings(&self) -> &Joined {
        self.readings.get_or_init(|| {
            let mut readings = Joined::default();
            for index in 0..self.original.ends.len() {
                push_readings(self.text(index), &mut readings);
                readings.end_text();
            }
            readings
        })
    }

    fn in_form(&self, form: Form) -> &Joined {
        self.forms[form as usize].get_or_init(|| {
            let readings = self.readings();
            let mut joined = Joined::default();
            for index in 0..readings.ends.len() {
                for reading in readings.text[readings.range(index)].split_terminator(SEPARATOR) {
                    joined.push(&form.of(reading));
                }
                joined.end_text();
            }
            joined
        })
    }
}

/// Adds `text`, and each different way in which a model may read it.
fn push_readings(text: &str, readings: &mut Joined) {
    static SPELLED_OUT: LazyLock<Regex> = LazyLock::new(|| {
        let dot = r" ?[\[(](?:\.|dot)[\])] ?| dot | \. ";
        let at = r" ?[\[(](?:@|at)[\])] ?| @ ";
        // Python prints a no-break space as `\xa0`.
        let byte = r"\\x[0-9a-f]{2}";
        Regex::new(&format!("(?i-u)({dot})|{at}|&amp;|{byte}")).expect("the pattern is valid")
    });
    readings.push(text);
    let normalized = NormalizedText::new(text).text;
    let plain = SPELLED_OUT.replace_all(&normalized, |found: &Captures<'_>| match &found[0] {
        _ if found.get(1).is_some() => ".",
        entity if entity.starts_with('&') => "&",
        escape if escape.starts_with('\\') => " ",
        _ => "@",
    });
    if plain != text {
        readings.push(&plain);
    }
    for (_, decoded) in decoded_runs(&normalized) {
        readings.push(&decoded);
    }
}
