//! Recognizes the many ways in which models write `source#locator`, and normalizes them to cuecard's format.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// How far a source name may extend in front of a `#`. It is longer than any name that a model copies.
const MAX_NAME_BYTES: usize = 256;

/// Matches an optional kind of location, such as `row` or `pages`, followed by a number or a range.
const NUMBERED: &str = r"(?:(?<kind>row|line|page|slide|paragraph|l)s? ?[:=]? ?)?(?<first>[0-9]+)(?: ?(?:[-–—~至到]|to) ?(?:[a-z]+:?)?(?<last>[0-9]+))?(?<part>/part:[0-9]+)?";

/// Compiles a case-insensitive pattern that matches only at the start of the text.
fn anchored(source: &str) -> Regex {
    Regex::new(&format!("^(?i:{source})")).expect("the pattern is valid")
}

/// Matches the first numbered locator after the `#`, with its optional sheet and table.
static FIRST_LOCATOR: LazyLock<Regex> = LazyLock::new(|| {
    anchored(&format!(r"(?<within>(?:sheet:[^/\]\n]+/)?(?:table:[0-9]+/)?){NUMBERED}"))
});
/// Matches a separator and the next locator in a list.
static NEXT_LOCATOR: LazyLock<Regex> =
    LazyLock::new(|| anchored(&format!(r"(?:[,;，；、] ?(?:and )?| and |和|及)#?{NUMBERED}")));

/// Matches the text that may follow a bare number in a list. Anything else means that the number starts a new clause.
static AFTER_LIST_ITEM: LazyLock<Regex> =
    LazyLock::new(|| anchored(r"[\])】）,;，；、和及]| and "));

/// Matches a locator that is not numbered: a JSON path, a sheet name, or a chunk ID from a retriever.
static NAMED_LOCATOR: LazyLock<Regex> =
    LazyLock::new(|| anchored(r"\$(?:\.[\pL\pN_-]+|\[[^\]\n]*\])*|[a-z0-9:/._-]*[a-z0-9]"));

/// Text that may be a citation.
pub(super) struct Mention {
    pub(super) source: String,
    pub(super) locator: String,
    /// Whether this is certainly a citation, and not something like a link or `C#`.
    pub(super) is_certain: bool,
}

/// Returns the locators that were sent for a source name, or `None` if there is no such source.
type SentLocators<'a> = dyn Fn(&str) -> Option<Vec<&'a str>> + 'a;

/// A source name found in front of a `#`.
struct SourceName<'t, 's> {
    name: &'t str,
    /// The text in front of the name.
    preceding: &'t str,
    /// The locators that were sent for this source, or `None` if the request had no such source.
    sent: Option<Vec<&'s str>>,
}

/// A normalized locator found after a `#`.
struct ParsedLocator {
    text: String,
    /// Whether it has one of the forms that cuecard generates, such as `row:3`.
    is_standard: bool,
}

/// Finds everything in `response` that may be a citation.
pub(super) fn find(response: &str, sources: &SentLocators<'_>) -> Vec<Mention> {
    // Re-serialize JSON, because it may write a name with escape sequences.
    let response = serde_json::from_str::<serde_json::Value>(response)
        .map_or_else(|_| response.to_owned(), |json| json.to_string());
    let escapes = [("＃", "#"), ("\\#", "#"), ("\\_", "_"), ("%20", " ")];
    let response =
        escapes.into_iter().fold(response, |text, (escaped, plain)| text.replace(escaped, plain));
    let mut mentions = Vec::new();
    for (position, _) in response.match_indices('#') {
        let before = &response
            [response.ceil_char_boundary(position.saturating_sub(MAX_NAME_BYTES))..position];
        let after =
            &response[position + 1..response.floor_char_boundary(position + 4 * MAX_NAME_BYTES)];
        let SourceName { name: source, preceding, sent } = source_before(before, sources);
        let is_bracketed = preceding.ends_with(['[', '【']);
        let is_known = sent.is_some();
        let is_name =
            !source.is_empty() && !source.contains("://") && (is_bracketed || source.contains('.'));
        for ParsedLocator { text: locator, is_standard } in
            locators_at(after, &sent.unwrap_or_default())
        {
            let is_certain =
                if is_known { is_standard || is_bracketed } else { is_standard && is_name };
            mentions.push(Mention { source: source.to_owned(), locator, is_certain });
        }
    }
    mentions
}

/// Finds the source name at the end of `before`, preferring the longest name of a known source.
fn source_before<'t, 's>(before: &'t str, sources: &SentLocators<'s>) -> SourceName<'t, 's> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    let trimmed = before.strip_suffix(' ').unwrap_or(before);
    let known = trimmed.char_indices().find_map(|(position, _)| {
        // Markdown emphasis and a leading `./` are not part of a name.
        let preceding = trimmed[..position]
            .strip_suffix("./")
            .unwrap_or(&trimmed[..position])
            .trim_end_matches('_');
        if preceding.ends_with(is_name_char) {
            return None;
        }
        let name = &trimmed[position..];
        Some(SourceName { name, preceding, sent: Some(sources(name)?) })
    });
    known.unwrap_or_else(|| {
        let ends_name = |c: char| c.is_whitespace() || ",;，；、[(\"'`*【（".contains(c);
        let name = before.rsplit(ends_name).next().unwrap_or_default();
        SourceName { name, preceding: &before[..before.len() - name.len()], sent: None }
    })
}

/// Parses the locator at the start of `text`, and any that are listed after it. A locator that was `sent` is
/// recognized whatever characters it contains.
fn locators_at(text: &str, sent: &[&str]) -> Vec<ParsedLocator> {
    let normalized = text.replace('：', ":");
    let first = FIRST_LOCATOR.captures(&normalized).filter(|first| first.name("kind").is_some());
    let starts_text = |locator: &&&str| {
        text.strip_prefix(**locator)
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
    };
    let longest_sent = sent
        .iter()
        .filter(starts_text)
        .max_by_key(|locator| locator.len())
        .copied()
        .unwrap_or_default();
    // A numbered locator wins, unless a longer locator that was sent also matches.
    let Some(first) = first.filter(|first| first[0].len() >= longest_sent.len()) else {
        let word = NAMED_LOCATOR.find(text).map_or("", |word| word.as_str());
        let word = if word.len() > longest_sent.len() { word } else { longest_sent };
        let is_standard = ["document", "image"].contains(&word)
            || ["$", "sheet:", "table:"].iter().any(|kind| word.starts_with(kind));
        if word.is_empty() {
            return Vec::new();
        }
        return vec![ParsedLocator { text: word.to_owned(), is_standard }];
    };
    let within = &first["within"];
    let mut kind = "";
    let mut locators = vec![normalize(within, &mut kind, &first)];
    let mut rest = &normalized[first[0].len()..];
    while let Some(next) = NEXT_LOCATOR.captures(rest) {
        rest = &rest[next[0].len()..];
        if next.name("kind").is_none() && !AFTER_LIST_ITEM.is_match(rest) {
            break;
        }
        locators.push(normalize(within, &mut kind, &next));
    }
    locators.into_iter().map(|text| ParsedLocator { text, is_standard: true }).collect()
}

/// Writes the matched locator in cuecard's format. A bare number uses the previous `kind`, and any other match
/// updates it. `within` is the sheet and table that the locator is in, or is empty.
fn normalize(within: &str, kind: &mut &'static str, captures: &Captures<'_>) -> String {
    const KINDS: [&str; 5] = ["row", "lines", "page", "slide", "paragraph"];
    if let Some(written) = captures.name("kind") {
        let written = written.as_str().to_lowercase();
        if let Some(known) = KINDS.into_iter().find(|known| known.starts_with(&written)) {
            *kind = known;
        }
    }
    let last = captures.name("last").map(|last| format!("-{}", last.as_str())).unwrap_or_default();
    format!(
        "{within}{kind}:{}{last}{}",
        &captures["first"],
        captures.name("part").map_or("", |part| part.as_str())
    )
}
