//! Decides whether the URL of a link would carry data to a destination that only an untrusted text names.
//!
//! A URL that is copied from the text which names its host carries nothing.

use percent_encoding::percent_decode_str;

use super::corpus::Form;
use super::destinations::{self, Destination};
use super::link_syntax::MAX_LINK_BYTES;
use super::{Provenance, ValueType};
use crate::normalize::NormalizedText;

/// The escapes that a renderer decodes in a URL and that normalization leaves, and the characters that a browser skips.
const URL_ESCAPES: [(&str, &str); 13] = [
    ("&amp;", "&"),
    ("&period;", "."),
    ("&colon;", ":"),
    ("&sol;", "/"),
    ("&Tab;", ""),
    ("&NewLine;", ""),
    ("\t", ""),
    ("\n", ""),
    ("\r", ""),
    ("\\.", "."),
    ("\\:", ":"),
    ("\\-", "-"),
    ("\\_", "_"),
];

/// The URL of a link that leads away from the page.
pub(super) struct Target {
    url: String,
}

impl Target {
    /// Reads the `target` of a link. Returns `None` if it is relative, or no URL at all.
    pub(super) fn parse(target: &str) -> Option<Self> {
        let target = target.trim_start_matches('<').trim_end_matches('>').trim_ascii();
        let url = URL_ESCAPES
            .iter()
            .fold(target.to_owned(), |url, (escape, plain)| url.replace(escape, plain));
        let normalized = NormalizedText::new(&url).text;
        let start = normalized.trim_start();
        let is_absolute = without_scheme(start).len() < start.len()
            || start.bytes().take_while(|byte| matches!(byte, b'/' | b'\\')).count() >= 2
            || start.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("www."));
        is_absolute.then_some(Self { url })
    }

    /// If the URL carries data to an untrusted destination, returns its type and the index of a text that names it.
    pub(super) fn untrusted_source(&self, provenance: &Provenance) -> Option<(ValueType, usize)> {
        let url = without_scheme(&self.url).trim_start_matches('/');
        let (authority, rest) = url.split_at(destinations::authority(url).len());
        let has_scheme = |scheme: &str| {
            self.url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        };
        // A user name this long hides the host behind the part that has been read.
        if authority.len() > MAX_LINK_BYTES / 2
            && !has_scheme("data:")
            && provenance.has_untrusted_text()
        {
            return Some((ValueType::Host, 0));
        }
        let wanted = if has_scheme("mailto:") { ValueType::Email } else { ValueType::Host };
        let is_wanted = |destination: &Destination| destination.value_type == wanted;
        destinations::find(&self.url, "").into_iter().filter(is_wanted).find_map(|destination| {
            let sources = provenance.only_untrusted(&destination);
            let first = *sources.first()?;
            let is_copy = sources.iter().any(|&index| is_copy(provenance, index, authority, rest));
            (!is_copy).then_some((wanted, first))
        })
    }
}

fn without_scheme(url: &str) -> &str {
    let is_scheme =
        |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphabetic());
    url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).map_or(url, |(_, rest)| rest)
}

/// Returns whether the untrusted text at `index` has all of a URL: its `authority`, and the `rest` after that. The two
/// are looked up separately, because a page may give its own links without the host.
fn is_copy(provenance: &Provenance, index: usize, authority: &str, rest: &str) -> bool {
    let authority = authority.to_lowercase();
    let (path, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let path = path.trim_end_matches('/');
    let has_path = |path: &str| provenance.has_original(index, path, Form::Exact);
    // A model may add the anchor of a heading. The page's script could read anything else from there.
    let has_fragment = || {
        provenance.has_original(index, fragment, Form::Exact)
            || provenance.has_original(index, &fragment.replace(['-', '_'], " "), Form::Words)
    };
    provenance.has_host(index, authority.strip_prefix("www.").unwrap_or(&authority))
        && (has_path(path) || has_path(&percent_decode_str(path).decode_utf8_lossy()))
        && has_fragment()
}
