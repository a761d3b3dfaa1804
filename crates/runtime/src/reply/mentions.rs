//! Reads `source#locator` in the many ways that models write it, and gives each in cuecard's own.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Longer than any name or locator that a model copies.
const LONGEST: usize = 256;

/// A kind of place, as it may be spelt, and a number or a range.
const NUMBERED: &str = r"(?:(?<kind>row|line|page|slide|paragraph|l)s? ?[:=]? ?)?(?<first>[0-9]+)(?: ?(?:[-–—~至到]|to) ?(?:[a-z]+:?)?(?<last>[0-9]+))?(?<part>/part:[0-9]+)?";

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("^(?i:{source})")).expect("the pattern is valid")
}

static FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?<within>(?:sheet:[^/\]\n]+/)?(?:table:[0-9]+/)?){NUMBERED}"))
});
static NEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?:[,;，；、] ?(?:and )?| and |和|及)#?{NUMBERED}")));

/// What may follow a bare number that is in a list, and not the start of the next clause.
static LIST_GOES_ON: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\])】）,;，；、和及]| and "));

/// A locator that is no number: a JSON path, a sheet, or whatever a retriever calls a chunk.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$(?:\.[\pL\pN_-]+|\[[^\]\n]*\])*|[a-z0-9:/._-]*[a-z0-9]"));

/// What may be a citation.
pub(super) struct Mention {
    pub(super) source: String,
    pub(super) locator: String,
    /// Whether it can be nothing else, such as a link or `C#`.
    pub(super) is_sure: bool,
}

/// The locators that were sent of a source, if it is one.
type Sources<'a> = dyn Fn(&str) -> Option<Vec<&'a str>> + 'a;

pub fn find(reply: &str, sources: &Sources<'_>) -> Vec<Mention> {
    // JSON may have a name in escapes.
    let reply = serde_json::from_str::<serde_json::Value>(reply)
        .map_or_else(|_| reply.to_owned(), |json| json.to_string());
    let plain = [("＃", "#"), ("\\#", "#"), ("\\_", "_"), ("%20", " ")];
    let reply =
        plain.into_iter().fold(reply, |text, (written, meant)| text.replace(written, meant));
    let mut mentions = Vec::new();
    for (at, _) in reply.match_indices('#') {
        let before = &reply[reply.ceil_char_boundary(at.saturating_sub(LONGEST))..at];
        let after = &reply[at + 1..reply.floor_char_boundary(at + 4 * LONGEST)];
        let (source, lead, sent) = source(before, sources);
        let (is_bracketed, is_known) = (lead.ends_with(['[', '【']), sent.is_some());
        let is_name =
            !source.is_empty() && !source.contains("://") && (is_bracketed || source.contains('.'));
        for (locator, is_cuecards) in locators(after, &sent.unwrap_or_default()) {
            let is_sure =
                if is_known { is_cuecards || is_bracketed } else { is_cuecards && is_name };
            mentions.push(Mention { source: source.to_owned(), locator, is_sure });
        }
    }
    mentions
}

/// The name that `before` ends with, what stands before that, and the locators of it that were sent.
fn source<'t, 's>(
    before: &'t str,
    sources: &Sources<'s>,
) -> (&'t str, &'t str, Option<Vec<&'s str>>) {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    let spaceless = before.strip_suffix(' ').unwrap_or(before);
    let known = spaceless.char_indices().find_map(|(at, _)| {
        // Markdown's emphasis, and a path's `./`, are no part of a name.
        let lead =
            spaceless[..at].strip_suffix("./").unwrap_or(&spaceless[..at]).trim_end_matches('_');
        let sent = (!lead.ends_with(in_name)).then(|| sources(&spaceless[at..]))??;
        Some((&spaceless[at..], lead, Some(sent)))
    });
    known.unwrap_or_else(|| {
        let ends_name = |c: char| c.is_whitespace() || ",;，；、[(\"'`*【（".contains(c);
        let name = before.rsplit(ends_name).next().unwrap_or_default();
        (name, &before[..before.len() - name.len()], None)
    })
}

/// The locator that `text` starts with and those listed after it, each with whether it has one of
/// cuecard's own forms. One that was `sent` may hold any character.
fn locators(text: &str, sent: &[&str]) -> Vec<(String, bool)> {
    let numbered = text.replace('：', ":");
    let first = FIRST.captures(&numbered).filter(|first| first.name("kind").is_some());
    let whole = |locator: &&&str| {
        text.strip_prefix(**locator)
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
    };
    let known =
        sent.iter().filter(whole).max_by_key(|locator| locator.len()).copied().unwrap_or_default();
    let Some(first) = first.filter(|first| first[0].len() >= known.len()) else {
        let word = WORD.find(text).map_or("", |word| word.as_str());
        let word = if word.len() > known.len() { word } else { known };
        let is_cuecards = ["document", "image"].contains(&word)
            || ["$", "sheet:", "table:"].iter().any(|kind| word.starts_with(kind));
        return Vec::from_iter((!word.is_empty()).then(|| (word.to_owned(), is_cuecards)));
    };
    let (within, mut kind) = (&first["within"], "");
    let (mut all, mut rest) = (vec![spelt(within, &mut kind, &first)], &numbered[first[0].len()..]);
    while let Some(next) = NEXT.captures(rest) {
        rest = &rest[next[0].len()..];
        if next.name("kind").is_none() && !LIST_GOES_ON.is_match(rest) {
            break;
        }
        all.push(spelt(within, &mut kind, &next));
    }
    all.into_iter().map(|locator| (locator, true)).collect()
}

/// `found` as cuecard spells it. Without a kind of its own it has the last `kind`.
fn spelt(within: &str, kind: &mut &'static str, found: &Captures<'_>) -> String {
    let own = found.name("kind").map(|own| own.as_str().to_lowercase());
    let kinds = ["row", "lines", "page", "slide", "paragraph"];
    *kind =
        own.and_then(|own| kinds.into_iter().find(|known| known.starts_with(&own))).unwrap_or(kind);
    let last = found.name("last").map(|last| format!("-{}", last.as_str())).unwrap_or_default();
    format!(
        "{within}{kind}:{}{last}{}",
        &found["first"],
        found.name("part").map_or("", |part| part.as_str())
    )
}
