//! Takes one line of a log apart: its header, its level, and the template of its message.

use smallvec::SmallVec;

/// The most fields that a header has before the name of its source.
const MAX_HEADER_FIELDS: usize = 12;

const ERROR_LEVELS: [&str; 9] =
    ["error", "err", "fatal", "severe", "critical", "crit", "panic", "emerg", "错误"];
const OTHER_LEVELS: [&str; 9] =
    ["info", "debug", "trace", "notice", "warn", "warning", "verbose", "信息", "警告"];

/// The names in dates, which vary like numbers.
const DATE_NAMES: [&str; 19] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Mon",
    "Tue", "Wed", "Thu", "Fri", "Sat", "Sun",
];

/// The start of a log line: its time, level, thread and source.
#[derive(Clone, Copy, Default)]
pub(super) struct Header<'a> {
    /// The level as it is written, or an empty string.
    pub(super) level: &'a str,
    /// The length up to the last field that is certainly not part of the message. It is zero if there is no header.
    pub(super) length: usize,
    /// The length including a source such as `sshd[41]:`, if the line may have one.
    pub(super) length_with_source: Option<usize>,
    pub(super) is_error: bool,
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_time(field: &str) -> bool {
    field
        .as_bytes()
        .windows(4)
        .any(|part| matches!(part, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']))
}

/// Returns the length of the field at the start of `rest`. A field in brackets may have spaces.
fn field_length(rest: &str) -> usize {
    let mut depth = 0_usize;
    let is_end = |byte: u8| {
        match byte {
            b'[' => depth += 1,
            b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(byte, b' ' | b'\t' | b'|')
    };
    rest.bytes().position(is_end).unwrap_or(rest.len())
}

impl<'a> Header<'a> {
    pub(super) fn of(line: &'a str) -> Self {
        // A file listing has times too, but each of its lines is a different value.
        if line
            .as_bytes()
            .get(1..10)
            .is_some_and(|mode| mode.iter().all(|byte| b"rwxst-".contains(byte)))
        {
            return Self::default();
        }
        let mut header = Self::default();
        let mut has_level = false;
        let mut plain_words = 0;
        let mut rest = line;
        for _ in 0..MAX_HEADER_FIELDS {
            let (field, after) = rest.split_at(field_length(rest));
            rest = after.trim_start_matches([' ', '\t', '|']);
            if field.is_empty() || rest.is_empty() {
                break;
            }
            let end = line.len() - rest.len();
            let word = field.trim_start_matches("level=").trim_matches(['[', ']', ':', '<', '>']);
            let is_among = |levels: &[&str]| {
                !has_level && levels.iter().any(|level| word.eq_ignore_ascii_case(level))
            };
            let has_started = header.length > 0;
            if is_among(&ERROR_LEVELS) || is_among(&OTHER_LEVELS) {
                header.is_error = is_among(&ERROR_LEVELS);
                header.level = word;
                has_level = true;
            } else if has_started && field.ends_with(':') {
                header.length_with_source = Some(end);
                break;
            } else {
                let is_bracketed = field.starts_with('[') && field.ends_with(']');
                let is_separated = field == "-" || after.trim_start().starts_with('|');
                if !(if has_started { is_bracketed || is_separated } else { is_time(field) }) {
                    plain_words += usize::from(
                        !has_digit(field) && !DATE_NAMES.contains(&field) && field != "-",
                    );
                    if plain_words > 2 || has_level {
                        break;
                    }
                    continue;
                }
            }
            header.length = end;
        }
        header
    }
}

/// The hashes of a message's words, with zero for each word that is a variable.
pub(super) type Template = SmallVec<[u64; 16]>;

/// Returns the template of `message`. Numbers, IDs and paths are variables, but HTTP statuses are not.
pub(super) fn template(message: &str) -> Template {
    let mut words = Template::new();
    let mut previous = "";
    for word in message.split_ascii_whitespace() {
        let (name, value) = word.split_once('=').unwrap_or(("", word));
        let label = if name.is_empty() { previous } else { name };
        previous = word;
        let is_status = value.len() == 3
            && ["HTTP/", "status", "code"].iter().any(|known| label.contains(known));
        let is_value = |text: &str| {
            !is_status && (has_digit(text) || text.contains('/') || DATE_NAMES.contains(&text))
        };
        let fixed = if !name.is_empty() && is_value(value) { name } else { word };
        let is_variable = is_value(fixed);
        // Chinese has no spaces, and a name such as `init2()` or `user(7)` is fixed up to its number.
        let letters = || String::from_iter(fixed.chars().filter(|c| !c.is_ascii()));
        let prefix =
            &fixed[..fixed.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(fixed.len())];
        let hash = match is_variable {
            false => hash(fixed),
            true if !fixed.is_ascii() => hash(&letters()),
            true if prefix.len() > 4 => hash(prefix),
            true => 0,
        };
        // A list of numbers is one variable, however long it is.
        if hash != 0 || words.last() != Some(&0) {
            words.push(hash);
        }
    }
    words
}

fn hash(text: &str) -> u64 {
    rapidhash::v3::rapidhash_v3(text.as_bytes())
}
