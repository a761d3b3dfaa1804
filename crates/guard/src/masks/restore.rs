//! Restores masked personal data in a model's response.
//!
//! Placeholders inside URLs are not restored: a client may fetch a URL as soon as it displays the
//! response, which would send the value to whoever injected the link. Secrets are never restored,
//! because they were masked to keep them out of responses.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use cuecard_core::{ChatMessage, Code, Diagnostic};
use regex::Regex;

use super::{Masks, TAG_DIGITS};
use crate::json::map_scalars;

/// Matches a placeholder. Models sometimes drop the brackets or escape them for Markdown.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\?\[)?((?:[A-Z0-9]+\\?_)+[0-9A-F]+)(\\?\])?").expect("the pattern is valid")
});

/// Matches anything that a browser or a Markdown renderer might treat as a URL. It errs towards
/// matching too much.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        // The target of a Markdown link or image.
        r"\]\((?:[^()\n]|\([^()\n]*\))*",
        // A Markdown link reference definition.
        r"(?m:^) *\[[^\]\n]+\]: *(?:<[^>]*|\S*[/?#][^ \t\r\n]*)",
        // An HTML attribute or a CSS `url()`.
        r#"(?-u:\b)(?:href|src|srcset|action|poster|background|url)\s*[=(]\s*(?:"[^"]*|'[^']*|[^\s>]+)"#,
        // A Markdown autolink.
        r"<[a-z]+:[^>]*",
        // A URL that starts with a scheme, `www.` or `//`.
        r"[a-z0-9+.-]*(?:://|www\.)\S*|(?-u:\b)(?:mailto|data|javascript):\S+|//[a-z0-9\[]\S*",
        // A host name or IP address followed by a path, a query or a port.
        r"[a-z0-9_\[\].-]+\.(?:[a-z]{2,}|[0-9]+\.[0-9]+)[/?#:]\S*",
        // A query parameter.
        r"[?&][a-z0-9_-]+=\S*",
        // A host name that starts with a placeholder.
        r"\[?[a-z0-9]+_[a-z0-9_]+\]?[a-z0-9-]*\.[a-z0-9-]+\.[a-z]{2,}",
    ];
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is valid")
});

impl Masks {
    /// Replaces the placeholders in `response` with their personal data, except inside URLs. Valid
    /// JSON stays valid.
    pub fn restore_text(&self, response: &str) -> String {
        if self.is_empty() {
            return response.to_owned();
        }
        let restore_value = |key: &str, value: &str| {
            if is_url_field(key, value) {
                return None;
            }
            let restored = self.restore_prose(value);
            (restored != value).then_some(restored)
        };
        map_scalars(response, restore_value).unwrap_or_else(|| self.restore_prose(response))
    }

    /// Applies [`Self::restore_text`] to a message and its tool calls.
    ///
    /// # Errors
    /// Fails if a tool call contains a secret's placeholder, since the tool would otherwise receive
    /// the placeholder with no warning.
    pub fn restore(&self, response: &ChatMessage) -> Result<ChatMessage, Diagnostic> {
        let mut restored = response.clone();
        for text in restored.texts_mut() {
            *text = self.restore_text(text);
        }
        for call in &mut restored.tool_calls {
            let arguments = &mut call.function.arguments;
            let normalized = crate::normalize::NormalizedText::new(arguments).text;
            let is_secret = |(span, name): &(Range<usize>, String)| {
                self.is_secret(name, span.len() > name.len())
            };
            if let Some((_, name)) = placeholders(&normalized).find(is_secret) {
                let message = format!(
                    "the call to tool `{}` contains [{name}], which is a masked secret",
                    call.function.name
                );
                return Err(Diagnostic::error(Code::SecretInToolCall, message)
                    .hint("pass secrets to the tool from your own code, or set `guard: {secret: allow}` on the input that the model must read them from"));
            }
            *arguments = self.restore_text(arguments);
        }
        self.record_restored(&mut restored);
        Ok(restored)
    }

    /// Whether the placeholder `name` stands for a secret. A placeholder from a turn that has since
    /// been dropped is recognized by its format and brackets.
    fn is_secret(&self, name: &str, is_bracketed: bool) -> bool {
        let is_tag = |tag: &str| {
            is_bracketed && tag.len() >= 2 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        match self.state().values.get(name) {
            Some(masked) => masked.is_secret,
            None => name.strip_prefix("SECRET_").is_some_and(is_tag),
        }
    }

    /// Restores the next part of a streaming `response`, of which `emitted` bytes have already been
    /// handled. Returns the new text, exactly as [`Self::restore_text`] will produce it, and the
    /// new value for `emitted`.
    pub fn restore_next(&self, response: &str, emitted: usize) -> (String, usize) {
        if self.is_empty() {
            return (response[emitted..].to_owned(), response.len());
        }
        let start = response.trim_start();
        // Restoring JSON depends on its keys, so it has to wait for the complete response.
        let is_json = match start.strip_prefix('[') {
            Some(rest) => !rest.starts_with(|c: char| c.is_ascii_uppercase()),
            None => start.starts_with(['{', '"']),
        };
        if is_json {
            return (String::new(), emitted);
        }
        // A placeholder, or the URL around it, can continue up to a space or a non-ASCII character.
        let boundary = response[emitted..]
            .char_indices()
            .rev()
            .find(|(_, c)| c.is_whitespace() || !c.is_ascii());
        match boundary.map(|(at, c)| emitted + at + c.len_utf8()) {
            Some(end) if response[emitted..end].contains('_') => {
                (self.restore_from(&response[..end], emitted), end)
            }
            Some(end) => (response[emitted..end].to_owned(), end),
            None => (String::new(), emitted),
        }
    }

    fn restore_prose(&self, text: &str) -> String {
        self.restore_from(text, 0)
    }

    /// Restores `text` from byte `start` on. The earlier text is only used to detect URLs.
    fn restore_from(&self, text: &str, start: usize) -> String {
        let state = self.state();
        let mut restored = String::new();
        let mut copied = start;
        let mut urls = URL.find_iter(text).map(|url| url.range()).peekable();
        for (span, name) in placeholders(&text[start..]) {
            let span = start + span.start..start + span.end;
            while urls.next_if(|url| url.end <= span.start).is_some() {}
            // In a Markdown link, the bracket that closes the link text is also the first byte of
            // the URL match.
            let is_in_url = urls.peek().is_some_and(|url| url.start < span.end - 1);
            if !is_in_url
                && let Some(masked) = state.values.get(&name)
                && !masked.is_secret
            {
                let is_link =
                    text[span.end..].starts_with('(') && text[span.clone()].starts_with('[');
                let (open, close) = if is_link { ("[", "]") } else { ("", "") };
                restored.extend([&text[copied..span.start], open, &masked.value, close]);
                copied = span.end;
            }
        }
        restored + &text[copied..]
    }
}

/// Shortens the tag of each placeholder in `text` to four digits, for records that are stored. A
/// server keeps its key in the same database, and with the key and a full tag, a short value could
/// be recovered by brute force.
pub fn shorten_placeholders(text: &str) -> Cow<'_, str> {
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(r"(_[0-9A-F]{{4}})[0-9A-F]{{{},}}(?-u:\b)", TAG_DIGITS - 4);
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let is_tag = |at: usize| {
        text.as_bytes()
            .get(at + 1..=at + TAG_DIGITS)
            .is_some_and(|tag| tag.iter().all(u8::is_ascii_hexdigit))
    };
    if memchr::memchr_iter(b'_', text.as_bytes()).any(is_tag) {
        TAGGED.replace_all(text, "$1")
    } else {
        text.into()
    }
}

/// Whether a JSON value is a URL, judging by its key or its scheme.
fn is_url_field(key: &str, value: &str) -> bool {
    const URL_KEYS: [&str; 10] =
        ["url", "urls", "uri", "href", "src", "link", "endpoint", "webhook", "host", "domain"];
    let key = key.to_ascii_lowercase();
    let has_scheme = |scheme: &str| {
        value
            .trim_start()
            .get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    URL_KEYS.iter().any(|name| key.ends_with(name))
        || has_scheme("http://")
        || has_scheme("https://")
}

/// Returns the span and name of everything in `text` that looks like a placeholder.
fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    PLACEHOLDER.captures_iter(text).filter_map(|groups| {
        let name = groups.get(2).filter(|name| {
            !text[name.end()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        })?;
        let is_bracketed = groups.get(1).is_some() && groups.get(3).is_some();
        let span = if is_bracketed { groups.get(0)?.range() } else { name.range() };
        Some((span, name.as_str().replace('\\', "")))
    })
}
