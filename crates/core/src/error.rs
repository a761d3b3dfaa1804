//! Why work stopped: every diagnostic that was found, the errors first.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Diagnostic, ErrorKind};

/// A refusal or a failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    /// Gives `diagnostics` back if they are only warnings.
    pub fn check(mut diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Self> {
        diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
        if diagnostics.first().is_some_and(Diagnostic::is_error) {
            Err(Self(diagnostics))
        } else {
            Ok(diagnostics)
        }
    }

    /// All the values of `results`, or else all their errors.
    pub fn gather<T, E: Into<Self>>(
        results: impl IntoIterator<Item = Result<T, E>>,
    ) -> Result<Vec<T>, Self> {
        let (mut values, mut diagnostics) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(error) => diagnostics.extend(error.into().0),
            }
        }
        Self::check(diagnostics).map(|_| values)
    }

    /// With each diagnostic replaced by what `change` makes of it.
    #[must_use]
    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.into_iter().map(change).collect())
    }

    /// With `warnings` after its own diagnostics.
    #[must_use]
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.0.extend(warnings);
        self
    }

    /// The first error.
    pub fn first(&self) -> &Diagnostic {
        &self.0[0]
    }

    /// Every error, and then every warning that was found with them.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.first().code.class().kind()
    }
}

/// As every front end shows it: the first error, and then all that was found.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({"error": self.first(), "diagnostics": self.0}).serialize(serializer)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&all.join("\n\n"))
    }
}

impl std::error::Error for Error {}
