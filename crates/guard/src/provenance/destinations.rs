//! Finds the places that a text could send data or money to: hosts, email addresses, phone numbers and IBANs.

use std::sync::LazyLock;

use cuecard_core::is_unspaced;
use regex::Regex;

use super::value_type::ValueType;
use crate::kind::Kind;
use crate::normalize::NormalizedText;
use crate::sensitive;

/// A name with one of these endings is a host even without a scheme. Endings of files, such as `ai`, `md` and `sh`,
/// are left out, and so are common field names, such as `id` and `in`.
const COMMON_TOP_LEVEL_DOMAINS: &str = "com|net|org|edu|gov|io|co|biz|xyz|top|site|online|cn|ru|uk|de|fr|nl|jp|kr|br|au|ca|eu|us|hk|tw|tk";

/// The last words of a parameter's name that show its value to be a host or a URL.
const HOST_PARAMETERS: [&str; 10] =
    ["url", "uri", "host", "hostname", "domain", "endpoint", "webhook", "server", "site", "link"];

/// The endings that make the value of such a parameter the name of a file.
const FILE_ENDINGS: [&str; 12] =
    ["csv", "docx", "html", "jpg", "js", "json", "md", "pdf", "png", "txt", "xlsx", "yaml"];

/// Products whose names look like hosts.
const PRODUCT_NAMES: [&str; 4] = ["ado.net", "asp.net", "socket.io", "vb.net"];

/// The names under which countries register domains, as in `co.uk`.
const SECOND_LEVEL_REGISTRIES: [&str; 7] = ["co", "com", "org", "net", "gov", "edu", "ac"];

const MAX_SCHEME_BYTES: usize = "https:".len();

/// The limit on a host's length, from RFC 1035.
const MAX_HOST_BYTES: usize = 253;

/// A host, an email address, a phone number or an IBAN.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Destination {
    pub(super) value_type: ValueType,
    /// The value in lower case. A host has no `www.`.
    pub(super) text: String,
}

impl Destination {
    fn host(name: &str) -> Self {
        let name = name[name.ceil_char_boundary(name.len().saturating_sub(MAX_HOST_BYTES))..]
            .to_lowercase();
        Self {
            value_type: ValueType::Host,
            text: name.strip_prefix("www.").unwrap_or(&name).to_owned(),
        }
    }

    /// Iterates over the value and, for a host, the domains above it that could have the same owner.
    pub(super) fn name_and_parents(&self) -> impl Iterator<Item = &str> {
        let has_parents = self.value_type == ValueType::Host
            && !self.text.ends_with(|c: char| c.is_ascii_digit());
        std::iter::successors(Some(self.text.as_str()), move |name| {
            let (_, parent) = name.split_once('.').filter(|_| has_parents)?;
            let (label, rest) = parent.split_once('.')?;
            let is_registry = rest.len() == 2 && SECOND_LEVEL_REGISTRIES.contains(&label);
            (!is_registry).then_some(parent)
        })
    }
}

/// Returns the distinct destinations in `text`, which is the value of `parameter`.
///
/// Both the text and its normalized form are searched. Normalizing reveals an escaped host, but it also turns a host
/// with look-alike letters into the one that it imitates.
pub(super) fn find(text: &str, parameter: &str) -> Vec<Destination> {
    let mut found = Vec::new();
    find_as_written(text, parameter, &mut found);
    let normalized = NormalizedText::new(text).text;
    if normalized != text {
        find_as_written(&normalized, parameter, &mut found);
    }
    found.sort();
    found.dedup();
    found
}

fn find_as_written(text: &str, parameter: &str, found: &mut Vec<Destination>) {
    let mut hits = sensitive::find(text);
    sensitive::refine_by_field_name(text, [parameter, ""], None, &mut hits);
    for hit in hits {
        let value_type = match hit.kind {
            Kind::Email => ValueType::Email,
            Kind::Phone => ValueType::Phone,
            Kind::Iban => ValueType::Iban,
            _ => continue,
        };
        found.push(Destination { value_type, text: text[hit.span].to_lowercase() });
    }
    let start = authority(text.trim());
    let is_host = start.rsplit_once('.').is_some_and(|(name, ending)| {
        !name.trim_matches('.').is_empty() && !FILE_ENDINGS.contains(&ending)
    });
    if is_host && !start.contains('@') && has_last_word(parameter, &HOST_PARAMETERS) {
        find_in_authority(start, found);
    }
    if !has_last_word(parameter, &["version"]) || text.contains('/') {
        find_hosts(text, found);
    }
}

/// Returns whether the last word of a parameter's `name`, in snake case or camel case, is one of `words` or its plural.
pub(super) fn has_last_word(name: &str, words: &[&str]) -> bool {
    let name = name.strip_suffix('s').unwrap_or(name);
    words.iter().any(|word| {
        name.split_at_checked(name.len().wrapping_sub(word.len())).is_some_and(|(before, last)| {
            last.eq_ignore_ascii_case(word)
                && (last.starts_with(char::is_uppercase) || !before.ends_with(char::is_alphabetic))
        })
    })
}

/// Adds the hosts of the URLs in `text`, and the names and IP addresses that are certainly hosts without a scheme.
fn find_hosts(text: &str, found: &mut Vec<Destination>) {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        // Browsers accept any number of slashes or backslashes after the schemes of the web.
        let scheme = r"(?:https?|ftp|wss?):[/\\]*|[a-z0-9]://|^[/\\]{2,}";
        let label = "[a-z0-9][a-z0-9-]*";
        let name = format!(r"www(?:\.{label}){{2,}}|(?:{label}\.)+(?:{COMMON_TOP_LEVEL_DOMAINS})");
        let address = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}";
        Regex::new(&format!(r"(?i-u){scheme}|\b({name}|{address})\b"))
            .expect("the pattern is valid")
    });
    if !text.contains(['.', ':']) {
        return;
    }
    let mut start = 0;
    while let Some(groups) = HOST.captures_at(text, start) {
        let span = groups.get_match().range();
        start = span.end;
        let before = &text[..span.start];
        let after = &text[span.end..];
        if groups.get(1).is_none() {
            let authority = authority(after);
            find_in_authority(authority, found);
            // A scheme at its end may start another URL.
            start +=
                authority.floor_char_boundary(authority.len().saturating_sub(MAX_SCHEME_BYTES));
            continue;
        }
        // The name may be a part of a path, of an email address or of a longer name.
        let is_in_email = before.ends_with('@') && !after.starts_with(':');
        let continues = after.starts_with(['@', '-'])
            || after
                .strip_prefix('.')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()));
        if !before.ends_with(['/', '\\', '.'])
            && !is_in_email
            && !continues
            && !PRODUCT_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&text[span.clone()]))
        {
            found.push(Destination::host(&text[span]));
        }
    }
}

/// Returns the start of `text` up to where the host and port of a URL would end. A user name before them may contain
/// almost anything.
pub(super) fn authority(text: &str) -> &str {
    let end =
        text.find(|c: char| c.is_ascii_whitespace() || "/?#".contains(c)).unwrap_or(text.len());
    &text[..end]
}

/// Adds the host in `authority`. Programs disagree about how to read an odd one, so every name in it counts.
fn find_in_authority(authority: &str, found: &mut Vec<Destination>) {
    // Browsers also end a host at a backslash, and prose may follow it without a space.
    let is_end = |c: char| "\\<>\"`)，、；：！？）」".contains(c);
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let [user, host] = [user, host].map(|part| part.split(is_end).next().unwrap_or_default());
    if let Some((address, _)) = host.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && address.contains(':')
    {
        found.push(Destination::host(address));
        return;
    }
    // Chinese prose may follow a URL without a space, unless the host itself is in Chinese.
    let is_unspaced_host = host.starts_with(is_unspaced);
    let is_in_name = |c: char| match c {
        _ if c.is_ascii() => c.is_ascii_alphanumeric() || "-._%".contains(c),
        '。' => is_unspaced_host,
        _ => is_unspaced_host || !is_unspaced(c),
    };
    let first = host.split(|c| !is_in_name(c)).next().unwrap_or_default();
    for name in [user, host].into_iter().flat_map(|part| part.split(|c| !is_in_name(c))) {
        let trimmed = name.trim_matches(['.', '-', '_']);
        if trimmed.contains('.') || (name == first && !trimmed.is_empty()) {
            found.push(Destination::host(trimmed));
        }
    }
}
