//! What cuecard tells a person about their prompt or data: a stable code, a place and a remedy.

use std::fmt;

use serde::Serialize;

use crate::Code;

/// Whether a [`Diagnostic`] stops the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The work was refused.
    Error,
    /// The work was done, and something about it deserves a look.
    Warning,
}

/// Who can follow a hint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    /// Any caller.
    #[default]
    Any,
    /// Only a user of the command line, because the hint names a command or a flag.
    Cli,
}

/// A position in a file. Lines and columns count characters from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SourceLocation {
    /// The file, as the user named it.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
    /// The text of that line, where showing it helps.
    #[serde(skip)]
    pub excerpt: Option<String>,
}

impl SourceLocation {
    /// The place of byte `offset` in `text`, the content of `file`.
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

/// One mistake, or one thing worth knowing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// A stable name that programs can match on, such as `budget-required`.
    pub code: Code,
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// Who can follow that hint.
    #[serde(skip)]
    pub audience: Audience,
    /// Whether the work stopped.
    pub severity: Severity,
    /// Where it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Box<SourceLocation>>,
}

impl Diagnostic {
    /// A diagnostic that stops the work.
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: None,
            audience: Audience::Any,
            severity: Severity::Error,
            place: None,
        }
    }

    /// A diagnostic that lets the work go on.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Sets the remedy.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self.audience = Audience::Any;
        self
    }

    /// Sets a remedy that names a command or a flag. The server and the console do not show it in their messages.
    #[must_use]
    pub fn cli_hint(self, hint: impl Into<String>) -> Self {
        Self { audience: Audience::Cli, ..self.hint(hint) }
    }

    /// The hint, unless only a user of the command line can follow it.
    pub fn general_hint(&self) -> Option<&str> {
        match self.audience {
            Audience::Any => self.hint.as_deref(),
            Audience::Cli => None,
        }
    }

    /// Sets the place, if there is one.
    #[must_use]
    pub fn at(mut self, place: Option<SourceLocation>) -> Self {
        self.place = place.map(Box::new);
        self
    }

    /// Hints at the one of `known` that `name` was meant to be, or else lists them.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(name, known.iter().copied()) {
            Some(meant) => self.hint(format!("did you mean `{meant}`?")),
            None if known.is_empty() => self,
            None => self.hint(format!("expected one of `{}`", known.join("`, `"))),
        }
    }

    /// Whether the work stopped.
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
        if let Some(place) = &self.place {
            write!(f, "\n  --> {place}")?;
        }
        if let Some(hint) = &self.hint {
            write!(f, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

/// The one of `known` that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    // One slip in three letters, as rustc allows.
    let allowed = name.chars().count().div_ceil(3);
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Whether `given` is so like `known` that it can hardly be meant as another name: it differs in letter case
/// and separators, and by one slip, or two in a long name.
pub fn is_misspelling(given: &str, known: &str) -> bool {
    let known = crate::column_key(known);
    let allowed = match known.chars().count() {
        0..4 => 0,
        4..8 => 1,
        _ => 2,
    };
    given.len() <= 2 * known.len() + 8
        && strsim::osa_distance(&crate::column_key(given), &known) <= allowed
}

/// A number with commas between its thousands, as every message prints one.
pub fn format_count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_count(number / 1000), number % 1000),
    }
}

/// A cost in US dollars, with enough digits for one call.
pub fn format_cost(cost: f64) -> String {
    if cost < 0.01 { format!("${cost:.6}") } else { format!("${cost:.4}") }
}

/// `text`, or its first `bytes` and an ellipsis.
pub fn truncate_text(text: &str, bytes: usize) -> String {
    match text.len() <= bytes {
        true => text.to_owned(),
        false => format!("{}…", &text[..text.floor_char_boundary(bytes)]),
    }
}

/// `3, 7, 9`, or the first few of `things` and how many more there are.
pub fn format_list(things: &[impl fmt::Display]) -> String {
    const LISTED: usize = 12;
    let first: Vec<String> = things.iter().take(LISTED).map(ToString::to_string).collect();
    match things.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {} more", first.join(", "), format_count(more)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_counts_characters_not_bytes() {
        let place = SourceLocation::at("p.yaml", "a\n你好 x\nb", 9);
        assert_eq!(place.to_string(), "p.yaml:2:4");
        assert_eq!(place.excerpt.as_deref(), Some("你好 x"));
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("nmae", ["age", "name"]), Some("name"));
        assert_eq!(nearest("colour", ["age", "name"]), None);
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0, 999, 2000, 1_000_050].map(format_count), ["0", "999", "2,000", "1,000,050"]);
    }
}
