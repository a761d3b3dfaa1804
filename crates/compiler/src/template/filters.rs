//! Converts values to text, and defines the filters that must use the same conversion.

use std::borrow::Cow;

use minijinja::value::{Kwargs, Rest, Value, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, filters};
use serde::Serialize as _;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::ir::Locale;

/// The detail of the error for a printed null.
pub(super) const NULL_PRINTED: &str = "is null";

/// Returns the text that `{{ value }}` prints.
pub(super) fn printed(value: &Value, locale: Locale) -> Result<Cow<'_, str>, Error> {
    Ok(match value.kind() {
        ValueKind::None => return Err(Error::new(ErrorKind::UndefinedError, NULL_PRINTED)),
        ValueKind::Bool => locale.boolean(value.is_true()).into(),
        ValueKind::Seq | ValueKind::Map | ValueKind::Iterable => json(value, None)?.into(),
        _ => value.as_str().map_or_else(|| value.to_string().into(), Cow::from),
    })
}

/// Makes string filters use the printed form of a value, rather than Python's `None` and `True`.
pub(super) fn add_string_filters(environment: &mut Environment<'static>, locale: Locale) {
    let text = move |value: &Value| match value.kind() {
        ValueKind::String | ValueKind::Undefined => Ok(value.clone()),
        _ => printed(value, locale).map(Value::from),
    };
    for (name, filter) in [
        ("capitalize", Value::from_function(filters::capitalize)),
        ("indent", Value::from_function(indent)),
        ("lower", Value::from_function(filters::lower)),
        ("replace", Value::from_function(filters::replace)),
        ("string", Value::from_function(filters::string)),
        ("title", Value::from_function(filters::title)),
        ("trim", Value::from_function(filters::trim)),
        ("truncate", Value::from_function(truncate)),
        ("upper", Value::from_function(filters::upper)),
    ] {
        environment.add_filter(
            name,
            move |state: &mut State<'_, '_>, operand: &Value, rest: Rest<ValueOrKwargs>| {
                let arguments: Vec<Value> = [text(operand)?]
                    .into_iter()
                    .chain(rest.0.into_iter().map(Value::from))
                    .collect();
                filter.call(state, &arguments)
            },
        );
    }
    let join = Value::from_function(filters::join);
    environment.add_filter(
        "join",
        move |state: &mut State<'_, '_>, items: &Value, joiner: Option<Value>| {
            let present = |item: Value| {
                if item.is_undefined() {
                    Err(Error::from(ErrorKind::UndefinedError))
                } else {
                    Ok(item)
                }
            };
            let items = present(items.clone())?.try_iter()?.map(|item| text(&present(item)?));
            let items = items.collect::<Result<Vec<_>, Error>>()?.into();
            join.call(state, &[items, joiner.unwrap_or_else(|| "".into())])
        },
    );
}

/// Consumes fuel for `bytes` before they are allocated. MiniJinja does this itself, except in the
/// two functions below.
fn consume_fuel(state: &State<'_, '_>, bytes: u64) -> Result<(), Error> {
    state.consume_fuel(bytes / 64)
}

fn indent(
    state: &mut State<'_, '_>,
    text: &Value,
    rest: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    let arguments: Vec<Value> =
        std::iter::once(text.clone()).chain(rest.0.into_iter().map(Value::from)).collect();
    let width =
        |given: &Value| given.as_usize().or_else(|| given.get_attr("width").ok()?.as_usize());
    let width = arguments[1..].iter().find_map(width).unwrap_or(0) as u64;
    consume_fuel(
        state,
        width.saturating_mul(1 + text.as_str().map_or(0, |text| text.lines().count() as u64)),
    )?;
    Value::from_function(filters::indent).call(state, &arguments)
}

/// Calls a Python-style method on a string, list or map.
pub(super) fn method(
    state: &mut State<'_, '_>,
    operand: &Value,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    if name == "format"
        && let Some(pattern) = operand.as_str()
    {
        let fields = pattern.split('{').skip(1).filter_map(|field| field.split('}').next());
        let widths = fields
            .flat_map(|field| field.split(|c: char| !c.is_ascii_digit()))
            .filter_map(|digits| digits.parse().ok());
        consume_fuel(state, widths.fold(0, u64::saturating_add))?;
    }
    minijinja_contrib::pycompat::unknown_method_callback(state, operand, name, arguments)
}

/// Jinja's `truncate`. MiniJinja's version only accepts named arguments.
pub(super) fn truncate(
    state: &mut State<'_, '_>,
    text: &Value,
    rest: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    let arguments: Vec<Value> = rest.0.into_iter().map(Value::from).collect();
    let (positional, named): (&[Value], Kwargs) = from_args(&arguments)?;
    let by_name = named.args().map(|name| Ok((name, named.get::<Value>(name)?)));
    let by_position =
        ["length", "killwords", "end", "leeway"].into_iter().zip(positional.iter().cloned());
    let options = by_name.chain(by_position.map(Ok)).collect::<Result<_, Error>>()?;
    minijinja_contrib::filters::truncate(state, text, options)
}

/// Prints plain JSON. MiniJinja's filter would escape `<` and `&` for HTML.
#[expect(clippy::needless_pass_by_value, reason = "the engine passes named arguments by value")]
pub(super) fn tojson(value: &Value, indent: Option<u8>, named: Kwargs) -> Result<String, Error> {
    let indent = indent.or(named.get("indent")?);
    named.assert_all_used()?;
    json(value, indent)
}

fn json(value: &Value, indent: Option<u8>) -> Result<String, Error> {
    let mut out = BoundedText::default();
    let spaces = vec![b' '; indent.unwrap_or(0).into()];
    match indent {
        Some(_) => value.serialize(&mut Serializer::with_formatter(
            &mut out,
            PrettyFormatter::with_indent(&spaces),
        )),
        None => serde_json::to_writer(&mut out, value),
    }
    .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    String::from_utf8(out.0)
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
}

/// Collects printed JSON up to a size limit. A list that repeats another list can be small in
/// memory but huge as text.
#[derive(Default)]
struct BoundedText(Vec<u8>);

impl std::io::Write for BoundedText {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        const MAX_BYTES: usize = 64 << 20;
        if self.0.len() + bytes.len() > MAX_BYTES {
            return Err(std::io::Error::other("the value takes over 64 MB as JSON"));
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
