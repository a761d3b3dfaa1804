//! Validates the names of prompts, versions, labels and other stored objects.

use std::path::Path;

use cuecard_core::{Code, Diagnostic, truncate_text};

/// The maximum length of a name. It is well within what PostgreSQL can index, and longer than any ID or email address.
const MAX_BYTES: usize = 256;

/// Whether a prompt reference is the path of a prompt file, as opposed to the name of a published prompt.
pub fn is_path(reference: impl AsRef<Path>) -> bool {
    let extension = reference.as_ref().extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// A kind of name. Each kind has its own validation rules.
#[derive(Clone, Copy)]
pub enum Name {
    /// The name of a prompt.
    Prompt,
    /// A version, such as `2.3.1`.
    Version,
    /// A label, such as `production`.
    Label,
    /// A simple identifier, such as the name of an A/B test, variant or metric. The text names it in errors.
    Plain(&'static str),
    /// An identifier from the caller's system, such as a user ID, which may contain any printable character.
    /// The text names it in errors.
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
        const CHARACTERS: &str = "letters, digits, `-`, `_` and `.`";
        let is_identifier_with = |extra: &str| {
            text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c) || extra.contains(c))
        };
        let (kind, is_valid, rule) = match self {
            Self::Prompt => (
                "prompt's name",
                is_identifier_with("") && !is_path(text),
                ["use ", CHARACTERS, "; a prompt file sets it with `name`"],
            ),
            Self::Version => (
                "version",
                is_identifier_with("+") && text.starts_with(|c: char| c.is_ascii_digit()),
                ["start with a digit, as `2.3.1` does, and use ", CHARACTERS, ""],
            ),
            Self::Label => (
                "label",
                is_identifier_with("") && text.starts_with(char::is_alphabetic) && !is_path(text),
                ["start with a letter, and use ", CHARACTERS, ""],
            ),
            Self::Plain(kind) => (kind, is_identifier_with(""), ["use ", CHARACTERS, ""]),
            Self::Foreign(kind) => (
                kind,
                text.trim() == text && !text.contains(char::is_control),
                ["use no control character, and no space at either end", "", ""],
            ),
        };
        let hint = match text.len() {
            0 => "it is empty".to_owned(),
            1..=MAX_BYTES if is_valid => return Ok(text),
            1..=MAX_BYTES => rule.concat(),
            _ => format!("use at most {MAX_BYTES} bytes"),
        };
        let message = format!("`{}` is not a valid {kind}", truncate_text(text, 80));
        Err(Diagnostic::error(Code::InvalidName, message).hint(hint))
    }
}
