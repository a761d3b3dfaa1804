//! Puts personal data back into a reply.
//!
//! A URL is fetched as soon as a reply is shown, so a value in one would go to whoever planted the link.
//! A secret was masked so that no reply could hold it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use cuecard_core::{Code, Diagnostic, Message};
use regex::Regex;

use crate::json::map_scalars;
use crate::masks::{Masks, TAG_DIGITS};

/// Models drop the brackets at times, or escape them for Markdown.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\?\[)?((?:[A-Z0-9]+\\?_)+[0-9A-F]+)(\\?\])?").expect("the pattern is valid")
});

/// What a browser or a Markdown renderer may take for an address, erring towards more.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"\]\((?:[^()\n]|\([^()\n]*\))*",
        r"(?m:^) *\[[^\]\n]+\]: *(?:<[^>]*|\S*[/?#]\S*)",
        r#"(?-u:\b)(?:href|src|srcset|action|poster|background|url)\s*[=(]\s*(?:"[^"]*|'[^']*|[^\s>]+)"#,
        r"<[a-z]+:[^>]*",
        r"[a-z0-9+.-]*(?:://|www\.)\S*|(?-u:\b)(?:mailto|data|javascript):\S+|//[a-z0-9\[]\S*",
        r"[a-z0-9_\[\].-]+\.(?:[a-z]{2,}|[0-9]+\.[0-9]+)[/?#:]\S*",
        r"[?&][a-z0-9_-]+=\S*",
        r"\[?[a-z0-9]+_[a-z0-9_]+\]?[a-z0-9-]*\.[a-z0-9-]+\.[a-z]{2,}",
    ];
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is valid")
});

impl Masks {
    /// `reply` with personal data in place of its placeholders, except in URLs. JSON stays JSON.
    pub fn restore_text(&self, reply: &str) -> String {
        if self.is_empty() {
            return reply.to_owned();
        }
        let in_value = |key: &str, value: &str| {
            let key = key.to_ascii_lowercase();
            let is_url = [
                "url", "urls", "uri", "href", "src", "link", "endpoint", "webhook", "host",
                "domain",
            ]
            .iter()
            .any(|name| key.ends_with(name))
                || ["http://", "https://"].iter().any(|scheme| {
                    value
                        .trim_start()
                        .get(..scheme.len())
                        .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
                });
            Some(self.restore_prose(value)).filter(|restored| !is_url && restored != value)
        };
        map_scalars(reply, in_value).unwrap_or_else(|| self.restore_prose(reply))
    }

    /// The like of [`Self::restore_text`] for a message and its tool calls.
    ///
    /// # Errors
    /// If a tool call holds a secret's placeholder: the tool would get neither the secret nor a warning.
    pub fn restore(&self, reply: &Message) -> Result<Message, Diagnostic> {
        let mut restored = reply.clone();
        for text in restored.texts_mut() {
            *text = self.restore_text(text);
        }
        for call in &mut restored.tool_calls {
            let arguments = &mut call.function.arguments;
            let plain = crate::view::View::new(arguments).text;
            let is_secret = |(span, name): &(Range<usize>, String)| {
                self.is_secret(name, span.len() > name.len())
            };
            if let Some((_, name)) = placeholders(&plain).find(is_secret) {
                let message = format!(
                    "the call of `{}` holds [{name}], which stands for a secret",
                    call.function.name
                );
                return Err(Diagnostic::error(Code::SecretInToolCall, message)
                    .hint("give the tool its secrets yourself, or set `guard: {secret: allow}` on the input that the model must read them from"));
            }
            *arguments = self.restore_text(arguments);
        }
        self.note(&mut restored);
        Ok(restored)
    }

    /// One from a turn that has since been dropped is known by its shape and its brackets.
    fn is_secret(&self, name: &str, is_bracketed: bool) -> bool {
        let is_tag = |tag: &str| {
            is_bracketed && tag.len() >= 2 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        self.ledger().values.get(name).map_or_else(
            || name.strip_prefix("SECRET_").is_some_and(is_tag),
            |masked| masked.is_secret,
        )
    }

    /// Of a `reply` that is still growing, and of which so many bytes were `given` already, the next piece
    /// as [`Self::restore_text`] will have it, and how many have been given with that.
    pub fn restore_next(&self, reply: &str, given: usize) -> (String, usize) {
        if self.is_empty() {
            return (reply[given..].to_owned(), reply.len());
        }
        let start = reply.trim_start();
        // JSON is restored by its keys, and so only when it is whole.
        let is_json = match start.strip_prefix('[') {
            Some(rest) => !rest.starts_with(|c: char| c.is_ascii_uppercase()),
            None => start.starts_with(['{', '"']),
        };
        // A placeholder, or the address around one, can go on until a space or a letter of another script.
        let ends =
            reply[given..].char_indices().rev().find(|(_, c)| c.is_whitespace() || !c.is_ascii());
        match ends.filter(|_| !is_json).map(|(at, c)| given + at + c.len_utf8()) {
            Some(end) if reply[given..end].contains('_') => {
                (self.restore_from(&reply[..end], given), end)
            }
            Some(end) => (reply[given..end].to_owned(), end),
            None => (String::new(), given),
        }
    }

    fn restore_prose(&self, text: &str) -> String {
        self.restore_from(text, 0)
    }

    /// `text` from byte `start` on, restored in the light of what stands before that.
    fn restore_from(&self, text: &str, start: usize) -> String {
        let (ledger, mut restored, mut copied) = (self.ledger(), String::new(), start);
        let mut urls = URL.find_iter(text).map(|url| url.range()).peekable();
        for (span, name) in placeholders(&text[start..]) {
            let span = start + span.start..start + span.end;
            while urls.next_if(|url| url.end <= span.start).is_some() {}
            // The bracket that closes a link's text is also the first of its address.
            let is_in_url = urls.peek().is_some_and(|url| url.start < span.end - 1);
            if let Some(masked) =
                ledger.values.get(&name).filter(|masked| !masked.is_secret && !is_in_url)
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

/// `text` with only four digits of the tag of each placeholder, for a record that is stored. A server's key is
/// in its store too, and with the key and a whole tag, a short value could be found by trying them all.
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

/// Whatever has the shape of a placeholder, with its name.
fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    PLACEHOLDER.captures_iter(text).filter_map(|groups| {
        let name = groups.get(2).filter(|name| {
            !text[name.end()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        })?;
        let is_bracketed = groups.get(1).is_some() && groups.get(3).is_some();
        Some((
            if is_bracketed { groups.get(0)?.range() } else { name.range() },
            name.as_str().replace('\\', ""),
        ))
    })
}
