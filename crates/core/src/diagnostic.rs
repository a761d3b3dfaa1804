//! Errors and warnings about a prompt or its data, each with a stable code, a location and a hint.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, nearest};

/// Whether a [`Diagnostic`] stops the operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The operation failed.
    Error,
    /// The operation succeeded, but something needs attention.
    Warning,
}

/// Who can follow a hint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// Any caller.
    #[default]
    Any,
    /// Only a user of the command line, because the hint names a command or a flag.
    Cli,
}

/// A position in a file. Lines and columns start at 1, and columns count characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SourceLocation {
    /// The file, as the user named it.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
    /// The text of the line, if it is useful to show.
    #[serde(skip)]
    pub excerpt: Option<String>,
}

impl SourceLocation {
    /// Returns the location of byte `offset` in `text`, which is the content of `file`.
    pub fn at(file: &str, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            file: file.to_owned(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            excerpt: text[line_start..].lines().next().map(str::to_owned),
        }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// An error or a warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "DiagnosticJson")]
#[schemars(!from)]
pub struct Diagnostic {
    /// A stable name that programs can match on, such as `budget-required`.
    #[schemars(with = "String")]
    pub code: Code,
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// Who can act on the hint.
    #[serde(skip)]
    pub audience: Audience,
    /// Whether this is an error or a warning.
    pub severity: Severity,
    /// The position in a file that the diagnostic refers to. In JSON it is called `place`.
    #[serde(rename = "place", skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<SourceLocation>>,
}

/// A [`Diagnostic`] as it arrives in JSON, possibly from a newer release.
#[derive(Deserialize)]
struct DiagnosticJson {
    code: String,
    message: String,
    hint: Option<String>,
    severity: Severity,
    #[serde(rename = "place")]
    location: Option<Box<SourceLocation>>,
}

impl From<DiagnosticJson> for Diagnostic {
    fn from(json: DiagnosticJson) -> Self {
        let DiagnosticJson { code: name, mut message, hint, severity, location } = json;
        let code = Code::from_name(&name);
        // Keep an unrecognized code in the message, so that the user can still look it up.
        if code.as_str() != name {
            message = format!("{message} (code `{name}`)");
        }
        Self { code, message, hint, audience: Audience::Any, severity, location }
    }
}

impl Diagnostic {
    /// Creates an error.
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: None,
            audience: Audience::Any,
            severity: Severity::Error,
            location: None,
        }
    }

    /// Creates a warning.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Sets the hint.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self.audience = Audience::Any;
        self
    }

    /// Sets a hint that names a command or a flag. The server and the console leave it out of their messages.
    #[must_use]
    pub fn cli_hint(self, hint: impl Into<String>) -> Self {
        Self { audience: Audience::Cli, ..self.hint(hint) }
    }

    /// Returns the hint, unless it applies only to the command line.
    pub fn general_hint(&self) -> Option<&str> {
        match self.audience {
            Audience::Any => self.hint.as_deref(),
            Audience::Cli => None,
        }
    }

    /// Sets or clears the location.
    #[must_use]
    pub fn at(mut self, location: Option<SourceLocation>) -> Self {
        self.location = location.map(Box::new);
        self
    }

    /// Sets a hint that suggests the closest match for `name` in `known`, or lists `known` if none is close.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(name, known.iter().copied()) {
            Some(suggestion) => self.hint(format!("did you mean `{suggestion}`?")),
            None if known.is_empty() => self,
            None => self.hint(format!("expected one of `{}`", known.join("`, `"))),
        }
    }

    /// Returns whether this is an error rather than a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.code, self.message)?;
        if let Some(location) = &self.location {
            write!(f, "\n  --> {location}")?;
        }
        if let Some(hint) = &self.hint {
            write!(f, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_counts_characters_not_bytes() {
        let location = SourceLocation::at("p.yaml", "a\n你好 x\nb", 9);
        assert_eq!(location.to_string(), "p.yaml:2:4");
        assert_eq!(location.excerpt.as_deref(), Some("你好 x"));
    }
}
