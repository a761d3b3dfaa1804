//! The error type: all diagnostics from a failed operation, with errors before warnings.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Diagnostic, ErrorKind};

/// Rejected input or a system failure, described by one or more diagnostics.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    /// Returns `diagnostics` if they are all warnings, and an error containing them otherwise.
    pub fn check(mut diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Self> {
        diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
        if diagnostics.first().is_some_and(Diagnostic::is_error) {
            Err(Self(diagnostics))
        } else {
            Ok(diagnostics)
        }
    }

    /// Collects all the values in `results`, or all the errors if any result failed.
    pub fn gather<T, E: Into<Self>>(
        results: impl IntoIterator<Item = Result<T, E>>,
    ) -> Result<Vec<T>, Self> {
        let mut values = Vec::new();
        let mut diagnostics = Vec::new();
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(error) => diagnostics.extend(error.into().0),
            }
        }
        Self::check(diagnostics)?;
        Ok(values)
    }

    /// Applies `transform` to each diagnostic.
    #[must_use]
    pub fn map(self, transform: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.into_iter().map(transform).collect())
    }

    /// Appends `warnings` to the diagnostics.
    #[must_use]
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.0.extend(warnings);
        self
    }

    /// Returns the first error.
    pub fn first(&self) -> &Diagnostic {
        &self.0[0]
    }

    /// Returns every error, followed by every warning.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Returns whether the input was rejected or the system failed.
    pub fn kind(&self) -> ErrorKind {
        self.first().code.class().kind()
    }
}

/// An error, followed by the other errors and warnings that were found with it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
struct ErrorReport<'a> {
    error: &'a Diagnostic,
    diagnostics: &'a [Diagnostic],
}

impl JsonSchema for Error {
    fn schema_name() -> Cow<'static, str> {
        ErrorReport::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        ErrorReport::json_schema(generator)
    }
}

/// Serializes the form that every front end shows: the first error, then the list of all diagnostics.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ErrorReport { error: self.first(), diagnostics: &self.0 }.serialize(serializer)
    }
}

/// Reads only the list of diagnostics, since `error` repeats the first of them.
impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct ErrorJson {
            diagnostics: Vec<Diagnostic>,
        }

        let ErrorJson { diagnostics } = ErrorJson::deserialize(deserializer)?;
        if diagnostics.is_empty() {
            return Err(de::Error::invalid_length(0, &"at least one diagnostic"));
        }
        Ok(Self(diagnostics))
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&messages.join("\n\n"))
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::{Code, Severity, SourceLocation};

    #[test]
    fn every_code_round_trips() {
        assert_eq!(from_value::<Vec<Code>>(json!(Code::ALL)).unwrap(), Code::ALL);
    }

    #[test]
    fn an_error_round_trips_with_its_location_and_warnings() {
        let location = SourceLocation { file: "p.yaml".into(), line: 2, column: 4, excerpt: None };
        let first = Diagnostic::error(Code::UnknownKey, "no such key").hint("remove it");
        let error = Error::from(first.at(Some(location)))
            .with_warnings([Diagnostic::warning(Code::RecordDamaged, "it is left out")]);
        assert_eq!(from_value::<Error>(json!(error)).unwrap(), error);
    }

    #[test]
    fn a_code_from_a_newer_release_is_named_in_the_message() {
        let newer = json!({"code": "over-quota", "message": "no calls left", "severity": "error"});
        let error: Error = from_value(json!({"diagnostics": [newer]})).unwrap();
        assert_eq!(error.to_string(), "error[unrecognized]: no calls left (code `over-quota`)");
        assert_eq!(error.first().severity, Severity::Error);
        assert_eq!(from_value::<Error>(json!(error)).unwrap(), error);
        assert_eq!(from_value::<Code>(json!("over-quota")).unwrap(), Code::Unrecognized);
    }

    #[test]
    fn an_error_needs_a_diagnostic() {
        assert!(from_value::<Error>(json!({"diagnostics": []})).is_err());
    }
}
