//! Parses YAML, recording the source location of values and reporting errors as diagnostics.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Limits, SourceLocation};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_saphyr::{Error, Location, NonFiniteFloatPolicy, Options, Spanned};

/// The text of a prompt, fragment, inputs or settings file, with its name for diagnostics.
#[derive(Debug, Clone)]
pub struct Document {
    /// The name that diagnostics show.
    pub name: Arc<str>,
    /// The text.
    pub text: Arc<str>,
}

impl Document {
    /// Creates a document called `name`.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: escaped_for_yaml(text).into() }
    }

    /// Returns whether the name has a `.json` extension.
    pub(crate) fn is_json(&self) -> bool {
        std::path::Path::new(&*self.name)
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    }

    /// Converts a JSON parser's `error` in this document to a diagnostic.
    pub(crate) fn explain_json(&self, error: &serde_json::Error) -> Diagnostic {
        let full = error.to_string();
        let cause = full.rsplit_once(" at line ").map_or(&*full, |(cause, _)| cause);
        let location = SourceLocation {
            file: self.name.to_string(),
            line: error.line().max(1),
            column: error.column().max(1),
            excerpt: None,
        };
        Diagnostic::error(Code::JsonSyntax, format!("{} is not valid JSON: {cause}", self.name))
            .hint("JSON has `null`, `true` and `false`, and no comments, single quotes or trailing commas; a YAML file ends in .yaml")
            .at(Some(location))
    }

    /// Parses the text as YAML, which is a superset of JSON.
    pub fn parse<T: DeserializeOwned>(&self, limits: &Limits) -> Result<T, Diagnostic> {
        // Validate JSON separately, since YAML would accept Python's `None` as a string.
        if self.is_json() {
            serde_json::from_str::<IgnoredAny>(&self.text)
                .map_err(|error| self.explain_json(&error))?;
        }
        serde_saphyr::from_str_with_options(&self.text, self.options(limits))
            .map_err(|error| self.explain(&error))
    }

    fn options(&self, limits: &Limits) -> Options {
        // A text can only have more values than bytes by expanding aliases, which this limits.
        let max_count = self.text.len() * 4 + 1_000_000;
        serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_depth: limits.nesting,
                max_nodes: max_count,
                max_events: max_count,
                max_total_scalar_bytes: max_count + (64 << 20),
            },
            // YAML 1.2: `no`, `02134` and `1_000` are text.
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            allow_numeric_underscores: false,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            with_snippet: false,
        }
    }

    /// Converts a YAML parser's `error` in this document to a diagnostic.
    fn explain(&self, error: &Error) -> Diagnostic {
        let diagnostic = match error.original_error() {
            Error::SerdeUnknownField { field, expected, .. } => {
                Diagnostic::error(Code::UnknownKey, format!("unknown key `{field}`"))
                    .suggest(field, expected.iter().copied())
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                Diagnostic::error(Code::InvalidValue, format!("unknown value `{variant}`"))
                    .suggest(variant, expected.iter().copied())
            }
            other => {
                let full = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                let cause = full.rsplit_once(" at line ").map_or(&*full, |(cause, _)| cause);
                let rewordings = [
                    ("invalid u64", "expected a whole number, in digits alone"),
                    ("invalid u32", "expected a whole number, in digits alone"),
                    ("invalid floating point", "expected a number, without a unit"),
                    ("expected mapping start", "expected a map, such as {key: value}"),
                ];
                let mut message = cause.to_owned();
                for (jargon, rewording) in rewordings {
                    message = message.replace(jargon, rewording);
                }
                Diagnostic::error(Code::InvalidYaml, message)
            }
        };
        let location = error.location().map(|at| SourceLocation {
            file: self.name.to_string(),
            line: at.line() as usize,
            column: at.column() as usize,
            excerpt: self
                .text
                .lines()
                .nth((at.line() as usize).saturating_sub(1))
                .map(str::to_owned),
        });
        let diagnostic = diagnostic.at(location);
        let excerpt = diagnostic.location.as_ref().and_then(|location| location.excerpt.as_deref());
        match excerpt {
            Some(line) if line.contains(": {{") || line.contains(": {%") => diagnostic.hint(
                "YAML reads a value that starts with `{` as a map: put the template in quotes",
            ),
            _ => diagnostic,
        }
    }

    /// Returns the location of `value`, or `None` if it was built in code.
    pub fn location_of<T>(&self, value: &Located<T>) -> Option<SourceLocation> {
        value.span.as_ref().map(|span| SourceLocation::at(&self.name, &self.text, span.start))
    }

    /// Returns the source text of the scalar `value`.
    pub(crate) fn source_text<T>(&self, value: &Located<T>) -> Option<&str> {
        self.text.get(value.span.clone()?)
    }
}

/// If `text` is JSON, escapes the characters that JSON allows in a string but YAML does not.
fn escaped_for_yaml(text: &str) -> Cow<'_, str> {
    let is_invalid_in_yaml =
        |c: char| matches!(c, '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    let is_affected = text.trim_start().starts_with(['{', '['])
        && text.contains(is_invalid_in_yaml)
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if !is_affected {
        return text.into();
    }
    text.chars()
        .map(|c| if is_invalid_in_yaml(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

/// A value and, if it was read from a [`Document`], its location there.
#[derive(Debug, Clone, PartialEq)]
pub struct Located<T> {
    /// The value.
    pub value: T,
    pub(crate) span: Option<Range<usize>>,
}

impl<T> Located<T> {
    /// Wraps another value with the same location.
    pub fn with_value<U>(&self, value: U) -> Located<U> {
        Located { value, span: self.span.clone() }
    }
}

impl<T> From<T> for Located<T> {
    fn from(value: T) -> Self {
        Self { value, span: None }
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

fn byte_range(location: Location) -> Option<Range<usize>> {
    let start = location.span().byte_offset()? as usize;
    Some(start..start + location.span().byte_len()? as usize)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { value, span: byte_range(defined) })
    }
}

impl<T: Serialize> Serialize for Located<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// The position of a template or condition in its file. It converts offsets in the template to file
/// locations.
#[derive(Debug, Clone)]
pub(crate) struct SourceAnchor {
    pub(crate) document: Document,
    start: Option<usize>,
}

impl SourceAnchor {
    pub(crate) fn new<T>(document: &Document, value: &Located<T>) -> Self {
        Self { document: document.clone(), start: value.span.as_ref().map(|span| span.start) }
    }

    /// Returns the location where the value starts.
    pub(crate) fn start(&self) -> Option<SourceLocation> {
        Some(SourceLocation::at(&self.document.name, &self.document.text, self.start?))
    }

    /// Returns the file location of byte `offset` in `value`, the text at this position.
    ///
    /// Indentation, folding and escapes make the file differ from the value, so this searches for
    /// the same occurrence of the word at `offset`. A value that was built in code is treated as
    /// its own file.
    pub(crate) fn location_at(&self, value: &str, offset: usize) -> Option<SourceLocation> {
        let Document { name, text } = &self.document;
        let Some(start) = self.start else { return Some(SourceLocation::at(name, value, offset)) };
        let (before, after) = value.split_at(value.floor_char_boundary(offset));
        let length = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
        let word = &after[..after.ceil_char_boundary(length.max(1))];
        let occurrence = text[start..].match_indices(word).nth(before.matches(word).count());
        let shift = match occurrence {
            Some((shift, _)) if !word.trim().is_empty() => shift,
            _ => 0,
        };
        Some(SourceLocation::at(name, text, start + shift))
    }
}
