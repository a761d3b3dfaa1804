//! Validates the names of prompts, versions, labels and other stored things.

use std::path::Path;

use cuecard_core::{Code, Diagnostic, truncate_text};

/// Well within what PostgreSQL can index, and above any id or e-mail address.
const LONGEST: usize = 256;

/// Whether the REF `reference` names a prompt file, and not a published prompt.
pub fn is_path(reference: impl AsRef<Path>) -> bool {
    let extension = reference.as_ref().extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// What a name is the name of.
#[derive(Clone, Copy)]
pub enum Name {
    Prompt,
    Version,
    Label,
    /// An experiment, an arm or a metric, by that word.
    Plain(&'static str),
    /// A unit, a key or an id, by that word: the caller's own, which may hold any sign.
    Foreign(&'static str),
}

impl Name {
    /// Checks a name under which something new is to be stored.
    ///
    /// HTTP clients remove `.` and `..` from a URL's path, so they could never reach it. Lookups use
    /// [`Self::check`] instead, because a store may already hold such a name.
    pub fn check_new(self, text: &str) -> Result<&str, Diagnostic> {
        self.check(text)?;
        if text.chars().all(|c| c == '.') {
            let message = format!(
                "`{}` cannot be used as a name, since it has only dots",
                truncate_text(text, 80)
            );
            return Err(
                Diagnostic::error(Code::InvalidName, message).hint("add a letter or a digit")
            );
        }
        Ok(text)
    }

    /// Checks the characters and the length of a name.
    pub fn check(self, text: &str) -> Result<&str, Diagnostic> {
        const SIGNS: &str = "letters, digits, `-`, `_` and `.`";
        let is_plain = |more: &str| {
            text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c) || more.contains(c))
        };
        let (what, is_sound, rule) = match self {
            Self::Prompt => (
                "prompt's name",
                is_plain("") && !is_path(text),
                ["use ", SIGNS, "; a prompt file sets it with `name`"],
            ),
            Self::Version => (
                "version",
                is_plain("+") && text.starts_with(|c: char| c.is_ascii_digit()),
                ["start with a digit, as `2.3.1` does, and use ", SIGNS, ""],
            ),
            Self::Label => (
                "label",
                is_plain("") && text.starts_with(char::is_alphabetic) && !is_path(text),
                ["start with a letter, and use ", SIGNS, ""],
            ),
            Self::Plain(what) => (what, is_plain(""), ["use ", SIGNS, ""]),
            Self::Foreign(what) => (
                what,
                text.trim() == text && !text.contains(char::is_control),
                ["use no control character, and no space at either end", "", ""],
            ),
        };
        let hint = match text.len() {
            0 => "it is empty".to_owned(),
            1..=LONGEST if is_sound => return Ok(text),
            1..=LONGEST => rule.concat(),
            _ => format!("use at most {LONGEST} bytes"),
        };
        Err(Diagnostic::error(
            Code::InvalidName,
            format!("`{}` is no valid {what}", truncate_text(text, 80)),
        )
        .hint(hint))
    }
}
