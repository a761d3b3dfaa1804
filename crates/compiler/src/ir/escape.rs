//! What keeps untrusted text from passing for anything else: fences around it, and control tokens
//! in it made harmless.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use cuecard_core::{Digest, is_line_break};
use cuecard_tokens::{Counter, OpenModel};
use regex::Regex;
use serde_json::{Map, Value};

use super::{Locale, Trust};

/// Whether a text holds fences, and so whether the request must explain them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Delimiting {
    #[default]
    None,
    /// Only because of what a value happens to hold.
    ByValue,
    /// Because of what an input is declared to be.
    ByType,
}

/// The markers around one untrusted text.
pub(crate) struct Delimiter {
    pub(crate) open: String,
    pub(crate) close: String,
}

impl Delimiter {
    pub(crate) const TAG: &str = "data";

    /// Markers that do not occur in `content`, saying that it is the `kind` called `name`.
    ///
    /// The content is never altered. If it holds anything like the plain markers, these carry its
    /// hash, which it cannot also hold.
    pub(crate) fn new(kind: &str, name: &str, content: &str) -> Self {
        let tag = match Self::occurs_in(content) {
            true => format!("{}-{}", Self::TAG, Digest::of(content)),
            false => Self::TAG.to_owned(),
        };
        Self {
            open: format!("<{tag} {kind}=\"{}\">", escape_name(name)),
            close: format!("</{tag}>"),
        }
    }

    pub(crate) fn enclose(kind: &str, name: &str, content: &str) -> String {
        let Self { open, close } = Self::new(kind, name, content);
        format!("{open}\n{content}\n{close}")
    }

    /// The like of [`Self::enclose`], with a warning in the opening marker.
    pub(crate) fn suspect(kind: &str, name: &str, content: &str, locale: Locale) -> String {
        let Self { open, close } = Self::new(kind, name, content);
        format!(
            "{} suspect=\"{}\">\n{content}\n{close}",
            open.trim_end_matches('>'),
            locale.suspect()
        )
    }

    /// What `text` holds outside its fences.
    pub(crate) fn outside(mut text: &str) -> String {
        let (opening, mut outside) = (format!("<{}", Self::TAG), String::new());
        while let Some(at) = text.find(&opening) {
            let close =
                format!("</{}>", text[at + 1..].split([' ', '>']).next().unwrap_or_default());
            let Some(length) = text[at..].find(&close) else { break };
            outside += &text[..at];
            text = &text[at + length + close.len()..];
        }
        outside + text
    }

    /// Whether `text` holds what a model could take for a marker, in any case and spacing.
    pub(crate) fn occurs_in(text: &str) -> bool {
        memchr::memchr_iter(b'<', text.as_bytes()).any(|at| {
            let name = text[at + 1..].trim_start_matches(|c: char| c == '/' || c.is_whitespace());
            let (word, after) = name.split_at_checked(Self::TAG.len()).unwrap_or_default();
            word.eq_ignore_ascii_case(Self::TAG) && !after.starts_with(char::is_alphanumeric)
        })
    }
}

/// The marker that closes the fence which `line` opens, if it opens one.
pub fn closing_marker(line: &str) -> Option<String> {
    let (tag, _) = line.strip_prefix('<')?.strip_suffix("\">")?.split_once(' ')?;
    (tag.split('-').next() == Some(Delimiter::TAG)).then(|| format!("</{tag}>"))
}

/// A file's or tool's name as it may stand inside a marker or a locator.
pub(crate) fn escape_name(name: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| matches!(c, '<' | '>' | '"') || c.is_control() || is_line_break(c);
    if !name.contains(is_unsafe) {
        return name.into();
    }
    let escape = |c| if is_unsafe(c) { format!("%{:02X}", u32::from(c)) } else { c.to_string() };
    name.chars().map(escape).collect()
}

/// The spellings of control tokens in open models' chat templates: ChatML, Llama, DeepSeek, Gemma,
/// Mistral and Qwen's tool tags. A text that ends inside one counts too: the next could finish it.
static CONTROL_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let angled = "s|bos|eos|start_of_turn|end_of_turn|think|tool_call|tool_response|<?/?SYS>?";
    let square = "INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS";
    Regex::new(&format!(
        r"<[|｜][^<> \n]{{0,48}}(?:>|$)|<[a-z_]{{1,24}}\|>|</?(?:{angled})>|\[/?(?:{square})\]"
    ))
    .expect("the pattern is valid")
});

/// Makes control tokens harmless, for a model whose server would act on them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ControlTokenEscaper<'m> {
    is_active: bool,
    /// The model's own tokenizer, which knows tokens of any spelling.
    open: Option<&'m OpenModel>,
}

impl<'m> ControlTokenEscaper<'m> {
    pub(crate) fn new(counter: &Counter<'m>) -> Self {
        Self { is_active: counter.model().control_tokens, open: counter.open() }
    }

    /// The shield for an input of this trust: the author's own text may hold control tokens.
    pub(crate) fn for_trust(self, trust: Trust) -> Self {
        Self { is_active: self.is_active && trust != Trust::Trusted, ..self }
    }

    pub(crate) fn is_active(self) -> bool {
        self.is_active
    }

    /// `text` with a backslash after the first character of each control token; adds their number
    /// to `count`.
    pub(crate) fn escape<'a>(self, text: &'a str, count: &mut usize) -> Cow<'a, str> {
        self.escape_where(text, count, |_| true)
    }

    /// The like of [`Self::escape`] for the tokens whose place `is_forged`.
    pub(crate) fn escape_where<'a>(
        self,
        text: &'a str,
        count: &mut usize,
        is_forged: impl Fn(&Range<usize>) -> bool,
    ) -> Cow<'a, str> {
        if !self.is_active {
            return text.into();
        }
        let own = self.open.iter().flat_map(|open| open.control_tokens(text));
        let tokens = CONTROL_TOKEN.find_iter(text).map(|token| token.range()).chain(own);
        let starts: BTreeSet<usize> = tokens.filter(is_forged).map(|token| token.start).collect();
        if starts.is_empty() {
            return text.into();
        }
        *count += starts.len();
        let (mut escaped, mut copied) = (String::with_capacity(text.len() + starts.len()), 0);
        for start in starts {
            let second = text.ceil_char_boundary(start + 1);
            escaped.extend([&text[std::mem::replace(&mut copied, second)..second], "\\"]);
        }
        (escaped + &text[copied..]).into()
    }

    /// `value` with every text in it defused, keys included.
    pub(crate) fn escape_json(self, value: &Value, count: &mut usize) -> Value {
        match value {
            Value::String(text) => self.escape(text, count).into(),
            Value::Array(items) => items.iter().map(|item| self.escape_json(item, count)).collect(),
            Value::Object(members) => self.escape_members(members, count).into(),
            other => other.clone(),
        }
    }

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
