//! Renders a chat template the same way as Hugging Face's `apply_chat_template`, which servers follow.

use std::io;

use cuecard_core::Tool;
use cuecard_core::conversation::Message;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{AutoEscape, Environment, Error, ErrorKind};
use serde::Serialize as _;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

/// The limit on template instructions, because templates are untrusted. It is ample for 100,000 messages.
const FUEL: u64 = 200_000_000;

/// The date given to templates that print today's date. The compiler has no clock, so this is a fixed date
/// that is long when written out.
const DATE: [(&str, &str); 8] = [
    ("%Y", "2027"),
    ("%m", "09"),
    ("%d", "28"),
    ("%b", "Sep"),
    ("%B", "September"),
    ("%A", "Wednesday"),
    ("%H", "23"),
    ("%M", "59"),
];

/// A compiled chat template, with any named variants such as `tool_use`.
pub(crate) struct ChatTemplate {
    environment: Environment<'static>,
    /// The concatenated source of all variants.
    source: String,
}

/// Returns the text of a special token in `tokenizer_config.json`. The entry is either a string or an
/// object with a `content` field.
pub(super) fn special_token_text(entry: &Value) -> Option<&String> {
    if let Value::String(text) = entry.get("content").unwrap_or(entry) { Some(text) } else { None }
}

impl ChatTemplate {
    /// Compiles the template in `file`, or else the one in `config`, which is a string or a list of named
    /// templates. Returns `None` if there is no template.
    pub(super) fn new(config: &Value, file: Option<&str>) -> Result<Option<Self>, Error> {
        let configured = &config["chat_template"];
        let named = configured.as_array().into_iter().flatten();
        let variants: Vec<(&str, &str)> = match file.or(configured.as_str()) {
            Some(source) => vec![("default", source)],
            None => named
                .filter_map(|variant| {
                    Some((variant["name"].as_str()?, variant["template"].as_str()?))
                })
                .collect(),
        };
        let mut environment = environment()?;
        for (name, source) in &variants {
            environment.add_template_owned((*name).to_owned(), without_generation_tags(source))?;
        }
        for (key, entry) in config.as_object().into_iter().flatten() {
            if key.ends_with("_token")
                && let Some(text) = special_token_text(entry)
            {
                environment.add_global(key.clone(), text.clone());
            }
        }
        let source = variants.iter().map(|(_, source)| *source).collect();
        Ok((!variants.is_empty()).then_some(Self { environment, source }))
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn prints_date(&self) -> bool {
        self.source.contains("strftime_now")
    }

    /// Renders the prompt that the model reads, up to the start of its response.
    pub(crate) fn render(
        &self,
        messages: &[Message],
        tools: &[Tool],
        variables: Option<&Map<String, Value>>,
    ) -> Result<String, String> {
        let mut context = variables.cloned().unwrap_or_default();
        context.insert("messages".into(), messages.iter().map(to_template_message).collect());
        context.insert("tools".into(), if tools.is_empty() { Value::Null } else { json!(tools) });
        context.insert("add_generation_prompt".into(), true.into());
        let template = match self.environment.get_template("tool_use") {
            Ok(template) if !tools.is_empty() => Ok(template),
            _ => self.environment.get_template("default"),
        };
        template
            .and_then(|template| template.render(Serde(&context)))
            .map_err(|error| error.detail().map_or_else(|| error.to_string(), str::to_owned))
    }
}

/// Creates an environment with the syntax, filters and functions that chat templates expect.
fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_fuel(Some(FUEL));
    // Debug information would copy the request's text into errors.
    environment.set_debug(false);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_filter("tojson", tojson);
    environment.add_function("raise_exception", |message: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", |format: String| {
        DATE.iter().fold(format, |text, (field, value)| text.replace(field, value))
    });
    Ok(environment)
}

/// Replaces `{% generation %}` blocks with `{% if true %}`. They only mark the assistant's text for
/// training, and render their content unchanged.
fn without_generation_tags(source: &str) -> String {
    let rewrite = |fragment: &str| {
        let tag = fragment.split("%}").next().unwrap_or_default();
        match tag.trim_matches(['-', '+', ' ']) {
            "generation" => fragment.replacen("generation", "if true", 1),
            "endgeneration" => fragment.replacen("endgeneration", "endif", 1),
            _ => fragment.to_owned(),
        }
    };
    source.split("{%").map(rewrite).collect::<Vec<_>>().join("{%")
}

/// Converts `message` to the form that servers pass to a template, with its texts joined and its tool call
/// arguments parsed.
fn to_template_message(message: &Message) -> Value {
    let mut fields = message.extra.fields().cloned().unwrap_or_default();
    fields.insert("role".into(), message.role.as_str().into());
    fields.insert("content".into(), message.texts().collect::<Vec<_>>().join("\n").into());
    if let Some(name) = &message.name {
        fields.insert("name".into(), name.as_str().into());
    }
    if let Some(result) = message.tool_result() {
        fields.insert("tool_call_id".into(), result.call_id.as_str().into());
    }
    let calls = message.tool_calls().map(|call| {
        let text = call.arguments.as_str();
        let arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
    });
    let calls: Vec<Value> = calls.collect();
    if !calls.is_empty() {
        fields.insert("tool_calls".into(), calls.into());
    }
    fields.into()
}

/// Formats JSON like Python's `json.dumps`. Its spaces matter, because they affect the token count.
#[expect(clippy::needless_pass_by_value, reason = "MiniJinja passes keyword arguments by value")]
fn tojson(value: &minijinja::Value, keywords: Kwargs) -> Result<String, Error> {
    let indent = keywords.get::<Option<usize>>("indent")?;
    let mut json = Vec::new();
    let spaces = b" ".repeat(indent.unwrap_or(0).min(16));
    let written = match indent {
        Some(_) => value.serialize(&mut Serializer::with_formatter(
            &mut json,
            PrettyFormatter::with_indent(&spaces),
        )),
        None if keywords.has("separators") => value.serialize(&mut Serializer::new(&mut json)),
        None => value.serialize(&mut Serializer::with_formatter(&mut json, SpacedFormatter)),
    };
    written.map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

/// Writes JSON on one line, with a space after each comma and colon.
struct SpacedFormatter;

impl Formatter for SpacedFormatter {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
