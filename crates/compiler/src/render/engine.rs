//! The Jinja engine as cuecard sets it up: strict, with no escaping, no host and a bound on work.

use std::sync::LazyLock;

use cuecard_core::Diagnostic;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use serde::Serialize as _;
use serde_json::ser::PrettyFormatter;

use super::compare;
use crate::load::Locale;

/// A unit of fuel buys one instruction or 64 bytes. This prints a 64 MB input, or loops over a
/// hundred thousand rows, and runs out within a fraction of a second.
const FUEL: u64 = 5_000_000;

/// The detail of the error for a printed null.
const NULL_PRINTED: &str = "is null";

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(syntax());
    environment.set_fuel(Some(FUEL));
    // Debug information would copy the caller's values into errors.
    environment.set_debug(false);
    environment.remove_global("debug");
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_filter("truncate", minijinja_contrib::filters::truncate);
    environment.add_filter("tojson", |value: &Value, options: Kwargs| {
        let indent = options.get("indent")?;
        options.assert_all_used()?;
        json(value, indent)
    });
    environment
});

/// For conditions, where what is missing is false and not an error.
pub(super) static CONDITIONS: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = BASE.clone();
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.add_function(compare::COMPARE, compare::compare);
    environment.add_function(compare::TRUTH, compare::truth);
    environment
});

/// For an argument that is one expression.
pub(super) static ARGUMENTS: LazyLock<Environment<'static>> =
    LazyLock::new(|| templates(Locale::En));

/// For templates. A missing key may be tested with `if`, and anything else done to it is an error.
pub(super) fn templates(locale: Locale) -> Environment<'static> {
    let mut environment = BASE.clone();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_formatter(move |out, _, value| {
        Ok(match value.kind() {
            ValueKind::None => Err(Error::new(ErrorKind::UndefinedError, NULL_PRINTED))?,
            ValueKind::Bool => out.write_str(locale.boolean(value.is_true())),
            ValueKind::Seq | ValueKind::Map | ValueKind::Iterable => {
                out.write_str(&json(value, None)?)
            }
            _ => write!(out, "{value}"),
        }?)
    });
    environment
}

pub(super) fn syntax() -> SyntaxConfig {
    let mut builder = SyntaxConfig::builder();
    builder.trim_blocks(true).lstrip_blocks(true).build().expect("the delimiters are the default")
}

/// Whether `name` is a function that every template has, such as `range`.
pub(super) fn is_global(name: &str) -> bool {
    BASE.globals().any(|(global, _)| global == name)
}

/// Whether there is a filter, or else a test, called `name`.
pub(super) fn has(name: &str, is_filter: bool) -> bool {
    let mut state = BASE.empty_state();
    let failure = match is_filter {
        true => state.apply_filter(name, &[]).err(),
        false => state.perform_test(name, &[]).err(),
    };
    !failure.is_some_and(|e| matches!(e.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest))
}

/// JSON as it is read: minijinja's own filter would escape `<` and `&` for HTML.
fn json(value: &Value, indent: Option<u8>) -> Result<String, Error> {
    let mut out = Vec::new();
    let spaces = vec![b' '; indent.unwrap_or(0).into()];
    let pretty = PrettyFormatter::with_indent(&spaces);
    match indent {
        Some(_) => value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, pretty)),
        None => serde_json::to_writer(&mut out, value),
    }
    .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// Words `error`, which arose at the expression `culprit`.
pub(super) fn explain(error: &Error, culprit: &str) -> Diagnostic {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    match error.kind() {
        ErrorKind::SyntaxError | ErrorKind::BadEscape => {
            Diagnostic::error("template-syntax", format!("syntax error: {detail}")).hint(
                "to send `{{`, `{%` or `{#` as text, put it inside `{% raw %}` and `{% endraw %}`",
            )
        }
        ErrorKind::UndefinedError if detail == NULL_PRINTED => Diagnostic::error(
            "template-null",
            format!("`{culprit}` is null, which cannot be printed"),
        )
        .hint(format!("give it a value, or write `{culprit} | default(\"…\", true)`")),
        ErrorKind::UndefinedError => Diagnostic::error(
            "template-undefined",
            format!("`{culprit}` uses a value that is not there"),
        )
        .hint("check its spelling; if it may be missing, test it with `if` or use `| default(…)`"),
        ErrorKind::OutOfFuel => {
            Diagnostic::error("template-limit", "the template does too much work")
                .hint("shorten its loops, or pass bulk data as a `files` input")
        }
        _ => Diagnostic::error("template-error", format!("cannot evaluate `{culprit}`: {detail}")),
    }
}
