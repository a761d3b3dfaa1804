//! Stops untrusted text from posing as instructions, by wrapping it in delimiter tags and escaping
//! its control tokens.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use cuecard_core::{Digest, is_line_break};
use cuecard_tokens::{Counter, OpenModel};
use regex::Regex;
use serde_json::{Map, Value};

use super::{Locale, Trust};

/// Whether a text contains delimiter tags, and why. If it does, the request must explain them.
///
/// The reason decides where the explanation goes. The maximum of several values is the one that
/// applies to their texts together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Delimiting {
    /// The text has no delimiter tags.
    #[default]
    None,
    /// The tags are there only because of what this call's value contains, such as a line break.
    /// The explanation then must not add a system message, or an input could change the structure
    /// of the request.
    ContentDependent,
    /// The input's declaration calls for tags on every call. The explanation goes in the system
    /// message, which is created if there is none.
    Declared,
}

/// The opening and closing tags around an untrusted text.
pub(crate) struct Delimiter {
    pub(crate) open: String,
    pub(crate) close: String,
}

impl Delimiter {
    /// The name of the tags, as in `<data input="question">`.
    pub(crate) const TAG: &str = "data";

    /// Creates tags that do not occur in `content` and that label it with `kind` and `name`.
    ///
    /// The content is never changed. If it contains anything like the plain tags, the tag name
    /// includes the content's hash, which the content itself cannot contain.
    pub(crate) fn new(kind: &str, name: &str, content: &str) -> Self {
        let tag = if Self::occurs_in(content) {
            format!("{}-{}", Self::TAG, Digest::of(content))
        } else {
            Self::TAG.to_owned()
        };
        Self {
            open: format!("<{tag} {kind}=\"{}\">", escape_name(name)),
            close: format!("</{tag}>"),
        }
    }

    /// Returns `content` between its opening and closing tags.
    pub(crate) fn enclose(kind: &str, name: &str, content: &str) -> String {
        let Self { open, close } = Self::new(kind, name, content);
        format!("{open}\n{content}\n{close}")
    }

    /// Like [`Self::enclose`], but adds a prompt injection warning to the opening tag.
    pub(crate) fn suspect(kind: &str, name: &str, content: &str, locale: Locale) -> String {
        let Self { open, close } = Self::new(kind, name, content);
        format!(
            "{} suspect=\"{}\">\n{content}\n{close}",
            open.trim_end_matches('>'),
            locale.suspect()
        )
    }

    /// Returns the parts of `text` that are outside delimiter tags.
    pub(crate) fn outside(mut text: &str) -> String {
        let opening = format!("<{}", Self::TAG);
        let mut outside = String::new();
        while let Some(at) = text.find(&opening) {
            let close =
                format!("</{}>", text[at + 1..].split([' ', '>']).next().unwrap_or_default());
            let Some(length) = text[at..].find(&close) else { break };
            outside += &text[..at];
            text = &text[at + length + close.len()..];
        }
        outside + text
    }

    /// Returns whether `text` contains anything that a model could mistake for a delimiter,
    /// ignoring case and spacing.
    pub(crate) fn occurs_in(text: &str) -> bool {
        memchr::memchr_iter(b'<', text.as_bytes()).any(|at| {
            let name = text[at + 1..].trim_start_matches(|c: char| c == '/' || c.is_whitespace());
            let (word, after) = name.split_at_checked(Self::TAG.len()).unwrap_or_default();
            word.eq_ignore_ascii_case(Self::TAG) && !after.starts_with(char::is_alphanumeric)
        })
    }
}

/// Returns the closing delimiter tag if `line` is an opening one.
pub fn closing_delimiter(line: &str) -> Option<String> {
    let (tag, _) = line.strip_prefix('<')?.strip_suffix("\">")?.split_once(' ')?;
    (tag.split('-').next() == Some(Delimiter::TAG)).then(|| format!("</{tag}>"))
}

/// Escapes a file or tool name for use inside a delimiter tag or a locator.
pub(crate) fn escape_name(name: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| matches!(c, '<' | '>' | '"') || c.is_control() || is_line_break(c);
    if !name.contains(is_unsafe) {
        return name.into();
    }
    let escape = |c| if is_unsafe(c) { format!("%{:02X}", u32::from(c)) } else { c.to_string() };
    name.chars().map(escape).collect()
}

/// Matches the control tokens of open models' chat templates: ChatML, Llama, DeepSeek, Gemma,
/// Mistral, and Qwen's tool tags. An incomplete token at the end of a text also matches, since the
/// next text could complete it.
static CONTROL_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let angled = "s|bos|eos|start_of_turn|end_of_turn|think|tool_call|tool_response|<?/?SYS>?";
    let square = "INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS";
    Regex::new(&format!(
        r"<[|｜][^<> \n]{{0,48}}(?:>|$)|<[a-z_]{{1,24}}\|>|</?(?:{angled})>|\[/?(?:{square})\]"
    ))
    .expect("the pattern is valid")
});

/// Escapes control tokens for models whose server would interpret them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ControlTokenEscaper<'m> {
    is_active: bool,
    /// The model's tokenizer, which knows special tokens that the pattern does not match.
    open_model: Option<&'m OpenModel>,
}

impl<'m> ControlTokenEscaper<'m> {
    pub(crate) fn new(counter: &Counter<'m>) -> Self {
        Self { is_active: counter.model().control_tokens, open_model: counter.open() }
    }

    /// Returns the escaper for an input with this `trust`. Trusted text may contain control tokens.
    pub(crate) fn for_trust(self, trust: Trust) -> Self {
        Self { is_active: self.is_active && trust != Trust::Trusted, ..self }
    }

    pub(crate) fn is_active(self) -> bool {
        self.is_active
    }

    /// Inserts a backslash after the first character of each control token in `text`, and adds the
    /// number of tokens to `count`.
    pub(crate) fn escape<'a>(self, text: &'a str, count: &mut usize) -> Cow<'a, str> {
        self.escape_where(text, count, |_| true)
    }

    /// Like [`Self::escape`], but only for the tokens whose range satisfies `is_forged`.
    pub(crate) fn escape_where<'a>(
        self,
        text: &'a str,
        count: &mut usize,
        is_forged: impl Fn(&Range<usize>) -> bool,
    ) -> Cow<'a, str> {
        if !self.is_active {
            return text.into();
        }
        let model_tokens = self.open_model.iter().flat_map(|model| model.control_tokens(text));
        let tokens = CONTROL_TOKEN.find_iter(text).map(|token| token.range()).chain(model_tokens);
        let starts: BTreeSet<usize> = tokens.filter(is_forged).map(|token| token.start).collect();
        if starts.is_empty() {
            return text.into();
        }
        *count += starts.len();
        let mut escaped = String::with_capacity(text.len() + starts.len());
        let mut copied = 0;
        for start in starts {
            let second = text.ceil_char_boundary(start + 1);
            escaped.extend([&text[copied..second], "\\"]);
            copied = second;
        }
        (escaped + &text[copied..]).into()
    }

    /// Escapes every string in `value`, including keys.
    pub(crate) fn escape_json(self, value: &Value, count: &mut usize) -> Value {
        match value {
            Value::String(text) => self.escape(text, count).into(),
            Value::Array(items) => items.iter().map(|item| self.escape_json(item, count)).collect(),
            Value::Object(members) => self.escape_members(members, count).into(),
            other => other.clone(),
        }
    }

    /// Escapes every key and string in a JSON object.
    pub(crate) fn escape_members(
        self,
        members: &Map<String, Value>,
        count: &mut usize,
    ) -> Map<String, Value> {
        let escape = |(key, member): (&String, _)| {
            (self.escape(key, count).into_owned(), self.escape_json(member, count))
        };
        members.iter().map(escape).collect()
    }
}
