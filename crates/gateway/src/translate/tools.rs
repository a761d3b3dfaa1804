//! Presents OpenAI's custom tools and tool namespaces as plain functions, which every protocol has. Codex needs both.

use std::collections::BTreeMap;

use cuecard_core::conversation::{Block, BlockKind, Request, ToolDefinition};
use cuecard_core::{Digest, Tool};
use serde_json::{Value, json};

/// The longest name that providers accept for a function.
const MAX_NAME_BYTES: usize = 64;

/// The parameter of the function that stands for a custom tool.
const INPUT: &str = "input";

/// How the client knows a tool that was turned into a function.
struct Original {
    name: String,
    namespace: Option<String>,
    is_custom: bool,
}

/// The tools that [`flatten`] changed, by the names of their functions.
#[derive(Default)]
pub(crate) struct FlattenedTools(BTreeMap<String, Original>);

fn function_name(namespace: Option<&str>, name: &str) -> String {
    let Some(namespace) = namespace else { return name.to_owned() };
    let joined = format!("{namespace}__{name}")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if joined.len() <= MAX_NAME_BYTES {
        return joined;
    }
    format!("{}_{}", &Digest::of(&joined)[..8], &joined[joined.len() - (MAX_NAME_BYTES - 9)..])
}

/// Turns the custom and namespaced tools of `request` into functions, in its list of tools and in its history.
pub(super) fn flatten(request: &mut Request) -> FlattenedTools {
    let mut flattened = FlattenedTools::default();
    let mut tools = Vec::new();
    for tool in std::mem::take(&mut request.tools) {
        let definition = Value::from(tool.extra.fields().cloned().unwrap_or_default());
        if tool.function.is_none()
            && (definition["type"] == "custom" || definition["type"] == "namespace")
        {
            flattened.add(&definition, None, &mut tools);
        } else {
            tools.push(tool);
        }
    }
    for message in &mut request.messages {
        message.blocks.retain(|block| {
            if block.extra.get("type").is_none_or(|kind| kind != "additional_tools") {
                flatten_call(block);
                return true;
            }
            for definition in
                block.extra.get("tools").and_then(Value::as_array).into_iter().flatten()
            {
                flattened.add(definition, None, &mut tools);
            }
            false
        });
    }
    request.tools = tools;
    flattened
}

/// Reduces the request's `tool_choice`, which must be in the format of Chat Completions, to a form that every
/// protocol has. Returns a description of anything that is lost.
pub(super) fn apply_choice(request: &mut Request) -> Vec<String> {
    let Some(choice) = request.parameters.fields.get_mut("tool_choice") else { return Vec::new() };
    let name_of = |tool: &Value| {
        Some(tool.get("function").or(tool.get("custom"))?["name"].as_str()?.to_owned())
    };
    let has_name = |tool: &ToolDefinition, name: &str| {
        tool.function.as_ref().is_some_and(|tool| tool.name() == name)
    };
    if let Some(allowed) = choice.get("allowed_tools") {
        let names: Vec<String> =
            allowed["tools"].as_array().into_iter().flatten().filter_map(name_of).collect();
        request.tools.retain(|tool| names.iter().any(|name| has_name(tool, name)));
        *choice = allowed["mode"].clone();
    } else if let Some(name) = name_of(choice) {
        if !request.tools.iter().any(|tool| has_name(tool, &name)) {
            request.parameters.fields.shift_remove("tool_choice");
            return vec![format!("the `tool_choice` of `{name}`")];
        }
        *choice = json!({"type": "function", "function": {"name": name}});
    }
    Vec::new()
}

fn flatten_call(block: &mut Block) {
    let BlockKind::ToolUse(call) = &mut block.kind else { return };
    let mut fields = block.extra.take_fields();
    let namespace = fields.shift_remove("namespace");
    block.extra.set_fields(fields);
    call.name = function_name(namespace.as_ref().and_then(Value::as_str), &call.name);
    if std::mem::take(&mut call.is_custom) {
        call.arguments = json!({INPUT: call.arguments}).to_string();
    }
}

impl FlattenedTools {
    /// Adds the functions for the tool `definition` to `tools`.
    fn add(
        &mut self,
        definition: &Value,
        namespace: Option<&str>,
        tools: &mut Vec<ToolDefinition>,
    ) {
        // Chat Completions nests the fields of a custom tool, and Responses does not.
        let details = definition.get("custom").unwrap_or(definition);
        let name = details["name"].as_str().unwrap_or_default();
        if definition["type"] == "namespace" {
            for inner in definition["tools"].as_array().into_iter().flatten() {
                self.add(inner, Some(name), tools);
            }
            return;
        }
        let is_custom = definition["type"] == "custom";
        let function = json!({
            "name": function_name(namespace, name),
            "description": details["description"].as_str().unwrap_or_default(),
            "parameters": if is_custom { custom_parameters(&details["format"]) } else { details["parameters"].clone() },
        });
        match Tool::try_from(json!({"type": "function", "function": function})) {
            Ok(tool) if is_custom || definition["type"] == "function" => {
                let original = Original {
                    name: name.to_owned(),
                    namespace: namespace.map(str::to_owned),
                    is_custom,
                };
                self.0.insert(tool.name().to_owned(), original);
                tools.push(tool.into());
            }
            // The encoder reports this tool as one that it cannot express.
            _ => {
                let mut tool =
                    ToolDefinition { function: None, cache: None, extra: Default::default() };
                tool.extra.insert("type", definition["type"].clone());
                tools.push(tool);
            }
        }
    }

    /// Turns a model's call of a function back into a call of the tool that the client defined.
    pub(crate) fn restore_call(&self, block: &mut Block) {
        let BlockKind::ToolUse(call) = &mut block.kind else { return };
        let Some(original) = self.0.get(&call.name) else { return };
        call.name.clone_from(&original.name);
        if original.is_custom {
            call.is_custom = true;
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            if let Some(input) = arguments[INPUT].as_str() {
                input.clone_into(&mut call.arguments);
            }
        }
        if let Some(namespace) = &original.namespace {
            block.extra.insert("namespace", namespace.as_str().into());
        }
    }
}

/// Returns the schema of a function that takes the free text of a custom tool with the given `format`.
fn custom_parameters(format: &Value) -> Value {
    let description = match format.get("grammar").unwrap_or(format)["definition"].as_str() {
        Some(grammar) => format!("The tool's input, which must follow this grammar:\n{grammar}"),
        None => "The tool's input.".to_owned(),
    };
    json!({"type": "object", "properties": {INPUT: {"type": "string", "description": description}}, "required": [INPUT]})
}
