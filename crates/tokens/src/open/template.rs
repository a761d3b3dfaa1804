//! Runs a chat template as Hugging Face's `apply_chat_template` does, which servers follow.

use std::io;

use cuecard_core::{Message, Tool};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{AutoEscape, Environment, Error, ErrorKind};
use serde::Serialize as _;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

/// A template comes from a stranger's files. This is ample for 100,000 messages.
const FUEL: u64 = 200_000_000;

/// The compiler has no clock, so a template that prints today's date gets a long one.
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

pub(super) struct ChatTemplate {
    environment: Environment<'static>,
    /// Those of all its variants.
    source: String,
}

/// The text of a special token in `tokenizer_config.json`, which is that or a map that holds it.
pub(super) fn token(entry: &Value) -> Option<&String> {
    if let Value::String(text) = entry.get("content").unwrap_or(entry) { Some(text) } else { None }
}

impl ChatTemplate {
    /// The template in `file`, else in `config`, where it is one text or a list of named ones.
    pub(super) fn new(config: &Value, file: Option<&str>) -> Result<Option<Self>, Error> {
        let given = &config["chat_template"];
        let named = given.as_array().into_iter().flatten();
        let variants: Vec<(&str, &str)> = match file.or(given.as_str()) {
            Some(only) => vec![("default", only)],
            None => named
                .filter_map(|one| Some((one["name"].as_str()?, one["template"].as_str()?)))
                .collect(),
        };
        let mut environment = environment()?;
        for (name, source) in &variants {
            environment.add_template_owned((*name).to_owned(), without_generation_tags(source))?;
        }
        for (key, entry) in config.as_object().into_iter().flatten() {
            if let Some(text) = token(entry).filter(|_| key.ends_with("_token")) {
                environment.add_global(key.clone(), text.clone());
            }
        }
        let source = variants.iter().map(|(_, source)| *source).collect();
        Ok((!variants.is_empty()).then_some(Self { environment, source }))
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn prints_date(&self) -> bool {
        self.source.contains("strftime_now")
    }

    /// The prompt that the model reads, up to where its reply starts.
    pub(super) fn render(
        &self,
        messages: &[Message],
        tools: &[Tool],
        variables: Option<&Map<String, Value>>,
    ) -> Result<String, String> {
        let mut context = variables.cloned().unwrap_or_default();
        context.insert("messages".into(), messages.iter().map(as_served).collect());
        context.insert("tools".into(), json!(Some(tools).filter(|tools| !tools.is_empty())));
        context.insert("add_generation_prompt".into(), true.into());
        let for_tools =
            self.environment.get_template("tool_use").ok().filter(|_| !tools.is_empty());
        for_tools
            .map_or_else(|| self.environment.get_template("default"), Ok)
            .and_then(|template| template.render(Serde(&context)))
            .map_err(|error| error.detail().map_or_else(|| error.to_string(), str::to_owned))
    }
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_fuel(Some(FUEL));
    // Debug information would copy the request's text into errors.
    environment.set_debug(false);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_filter("tojson", tojson);
    environment.add_function("raise_exception", |why: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, why))
    });
    environment.add_function("strftime_now", |format: String| {
        DATE.iter().fold(format, |text, (field, value)| text.replace(field, value))
    });
    Ok(environment)
}

/// `{% generation %}` marks the assistant's words for training, and prints what it holds.
fn without_generation_tags(source: &str) -> String {
    let rewrite = |after: &str| {
        let tag = after.split("%}").next().unwrap_or_default();
        match tag.trim_matches(['-', '+', ' ']) {
            "generation" => after.replacen("generation", "if true", 1),
            "endgeneration" => after.replacen("endgeneration", "endif", 1),
            _ => after.to_owned(),
        }
    };
    source.split("{%").map(rewrite).collect::<Vec<_>>().join("{%")
}

/// `message` as servers hand it to a template: its texts joined, and its calls' arguments parsed.
fn as_served(message: &Message) -> Value {
    let mut served = message.provider_data.clone().unwrap_or_default();
    served.insert("role".into(), message.role.as_str().into());
    served.insert("content".into(), message.texts().collect::<Vec<_>>().join("\n").into());
    let named = [("name", &message.name), ("tool_call_id", &message.tool_call_id)];
    served.extend(
        named.into_iter().filter_map(|(key, text)| Some((key.into(), text.clone()?.into()))),
    );
    let calls = message.tool_calls.iter().map(|call| {
        let text = call.function.arguments.as_str();
        let arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        json!({"id": call.id, "type": "function", "function": {"name": call.function.name, "arguments": arguments}})
    });
    served.extend((!message.tool_calls.is_empty()).then(|| ("tool_calls".into(), calls.collect())));
    served.into()
}

/// Python's `json.dumps`, whose spaces are tokens too.
#[expect(clippy::needless_pass_by_value, reason = "MiniJinja hands a filter its keywords so")]
fn tojson(value: &minijinja::Value, keywords: Kwargs) -> Result<String, Error> {
    let (indent, mut json) = (keywords.get::<Option<usize>>("indent")?, Vec::new());
    let spaces = b" ".repeat(indent.unwrap_or(0).min(16));
    let written = match indent {
        Some(_) => value.serialize(&mut Serializer::with_formatter(
            &mut json,
            PrettyFormatter::with_indent(&spaces),
        )),
        None if keywords.has("separators") => value.serialize(&mut Serializer::new(&mut json)),
        None => value.serialize(&mut Serializer::with_formatter(&mut json, Spaced)),
    };
    written.map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

/// One line, with a space after each comma and colon.
struct Spaced;

impl Formatter for Spaced {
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
