//! Configures the Jinja engine: strict about undefined values, with no HTML escaping, no access to
//! the host, and a limit on work.

use std::sync::LazyLock;

use cuecard_core::{Code, Diagnostic};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::compare;
use super::filters::{self, NULL_PRINTED};
use crate::ir::Locale;

/// One unit of fuel pays for one instruction or 64 bytes. This is enough to print a 64 MB input or
/// loop over 100,000 rows, and runs out within a fraction of a second.
const FUEL: u64 = 5_000_000;

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(syntax());
    environment.set_fuel(Some(FUEL));
    // Debug information would copy the caller's values into errors.
    environment.set_debug(false);
    environment.add_function(
        compare::COMPARE,
        |state: &State<'_, '_>, left: &Value, sign: &str, right: &Value| {
            if [left, right].iter().any(|value| value.is_undefined() || value.is_none()) {
                return Err(Error::from(ErrorKind::UndefinedError));
            }
            compare::compare(state, left, sign, right)
        },
    );
    environment.remove_global("debug");
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(filters::method);
    environment.add_filter("truncate", filters::truncate);
    environment.add_filter("tojson", filters::tojson);
    add_comparisons(
        &mut environment,
        &[("<", "lt lessthan"), ("<=", "le"), (">", "gt greaterthan"), (">=", "ge")],
    );
    environment
});

/// The engine for conditions, in which a missing value is false rather than an error.
pub(super) static CONDITIONS: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = BASE.clone();
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.add_function(compare::COMPARE, compare::compare);
    environment.add_function(compare::BLANK, compare::is_blank);
    environment.add_function(compare::TRUTH, compare::truth);
    environment.add_function(compare::NUMBER, compare::number);
    // Jinja's conversions would read the cell `1.200` as 1.2, ignoring its column's notation.
    for (name, convert) in [
        ("float", Value::from_function(minijinja::filters::float)),
        ("int", Value::from_function(minijinja::filters::int)),
    ] {
        environment.add_filter(name, move |state: &mut State<'_, '_>, value: &Value| {
            let number = compare::number_or_same(state, value)?;
            convert.call(state, &[number])
        });
    }
    add_comparisons(&mut environment, &[("==", "eq equalto"), ("!=", "ne"), ("in", "in")]);
    environment
});

/// Returns the engine for templates. A missing key may be tested with `if`, but any other use is an
/// error.
pub(super) fn templates(locale: Locale) -> &'static Environment<'static> {
    static ENGLISH: LazyLock<Environment<'static>> = LazyLock::new(|| printing_in(Locale::En));
    static CHINESE: LazyLock<Environment<'static>> = LazyLock::new(|| printing_in(Locale::Zh));
    match locale {
        Locale::En => &ENGLISH,
        Locale::Zh => &CHINESE,
    }
}

fn printing_in(locale: Locale) -> Environment<'static> {
    let mut environment = BASE.clone();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment
        .set_formatter(move |out, _, value| Ok(out.write_str(&filters::printed(value, locale)?)?));
    filters::add_string_filters(&mut environment, locale);
    environment
}

/// Makes comparison tests, as in `selectattr("price", "gt", 5)`, behave like the operators.
fn add_comparisons(environment: &mut Environment<'static>, signs: &[(&'static str, &'static str)]) {
    for &(sign, names) in signs {
        for name in names.split(' ').chain([sign]) {
            let test = move |state: &State<'_, '_>, left: &Value, right: &Value| {
                compare::compare(state, left, sign, right)
            };
            environment.add_test(name, test);
        }
    }
}

pub(super) fn syntax() -> SyntaxConfig {
    let mut builder = SyntaxConfig::builder();
    builder.trim_blocks(true).lstrip_blocks(true).build().expect("the delimiters are the default")
}

/// Whether `name` is a function that every template has, such as `range`.
pub(super) fn is_global(name: &str) -> bool {
    BASE.globals().any(|(global, _)| global == name)
}

/// A function that is applied to a value with `|` or `is`.
#[derive(Debug, Clone, Copy)]
pub(super) enum Callable {
    Filter,
    Test,
}

impl Callable {
    pub(super) fn exists(self, name: &str) -> bool {
        let mut state = BASE.empty_state();
        let failure = match self {
            Self::Filter => state.apply_filter(name, &[]).err(),
            Self::Test => state.perform_test(name, &[]).err(),
        };
        !failure
            .is_some_and(|e| matches!(e.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest))
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
        }
    }
}

/// Converts an engine `error` in `expression` to a diagnostic.
pub(super) fn explain(error: &Error, expression: &str) -> Diagnostic {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    match error.kind() {
        ErrorKind::SyntaxError | ErrorKind::BadEscape => {
            Diagnostic::error(Code::TemplateSyntax, format!("syntax error: {detail}")).hint(
                "to send `{{`, `{%` or `{#` as text, put it inside `{% raw %}` and `{% endraw %}`",
            )
        }
        ErrorKind::UndefinedError if detail == NULL_PRINTED => Diagnostic::error(
            Code::TemplateNull,
            format!("`{expression}` would print a null"),
        )
        .hint("give it a value, or put `| default(\"…\", true)` after the name that may be null"),
        ErrorKind::UndefinedError => Diagnostic::error(
            Code::TemplateUndefined,
            format!("`{expression}` uses an undefined value"),
        )
        .hint("check its spelling; if it may be missing, test it with `if` or use `| default(…)`"),
        ErrorKind::OutOfFuel => {
            Diagnostic::error(Code::TemplateLimit, "the template does too much work")
                .hint("shorten its loops, or pass bulk data as a `files` input")
        }
        _ => Diagnostic::error(
            Code::TemplateError,
            format!("cannot evaluate `{expression}`: {detail}"),
        )
        .hint("check the values and arguments that it is given"),
    }
}
