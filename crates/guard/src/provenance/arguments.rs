//! Checks where the arguments of a tool call came from.

use cuecard_core::ToolCall;
use serde_json::Value;

use super::corpus::Form;
use super::{ProvenanceCheck, UntrustedValue, commands, destinations};
use crate::kind::Kind;
use crate::policy::Action;

/// The most findings that are reported for one call. Blocked ones are never left out for others.
const MAX_FINDINGS: usize = 16;

/// One string or number in the arguments.
struct Argument {
    /// The keys that lead to it, joined by dots. The items of a list have the list's path.
    path: String,
    text: String,
    /// Whether it is a key, or a list that was joined into a command line, and so not a value of its own.
    is_derived: bool,
}

impl Argument {
    fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

/// Adds everything in `value`, which is at `path` in a call of `tool`, to `arguments`.
fn collect(tool: &str, path: &str, value: &Value, arguments: &mut Vec<Argument>) {
    let argument = |text: String, is_derived| Argument { path: path.to_owned(), text, is_derived };
    match value {
        Value::String(text) => arguments.push(argument(text.clone(), false)),
        Value::Number(number) => arguments.push(argument(number.to_string(), false)),
        Value::Array(items) => {
            let line =
                argument(Vec::from_iter(items.iter().filter_map(Value::as_str)).join(" "), true);
            if commands::is_command(tool, line.name(), &line.text) {
                arguments.push(line);
            }
            for item in items {
                collect(tool, path, item, arguments);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                // A key may be data too, as in a map from addresses to amounts. It then stays out of the path, which
                // is reported.
                let is_name = key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
                    && key.bytes().filter(u8::is_ascii_digit).count() < 7;
                let inner = match (path, is_name) {
                    (_, false) => {
                        arguments.push(argument(key.clone(), true));
                        path.to_owned()
                    }
                    ("", true) => key.clone(),
                    (_, true) => format!("{path}.{key}"),
                };
                collect(tool, &inner, member, arguments);
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}

impl ProvenanceCheck<'_> {
    /// Returns the values in `call` that came only from untrusted text, at most one for each parameter. The call's
    /// masked values must have been restored.
    pub fn check_call(&self, call: &ToolCall) -> Vec<UntrustedValue> {
        let tool = &call.function.name;
        // A custom tool takes free text.
        let value = serde_json::from_str(&call.function.arguments)
            .unwrap_or_else(|_| Value::from(call.function.arguments.as_str()));
        let mut arguments = Vec::new();
        collect(tool, "", &value, &mut arguments);

        let mut findings = Vec::<UntrustedValue>::new();
        for argument in &arguments {
            let mut marks = self.policy.sensitive_tools().iter();
            let is_sensitive = marks.any(|marked| marked.covers(tool, &argument.path));
            let kind = if is_sensitive { Kind::SensitiveArgument } else { Kind::UntrustedArgument };
            let general = self.policy.action(&Kind::UntrustedArgument);
            let action = self.policy.action(&kind);
            let is_full = findings.len() >= MAX_FINDINGS
                && findings.iter().any(|finding| finding.action >= action.max(general));
            if is_full || findings.iter().any(|finding| finding.parameter == argument.path) {
                continue;
            }
            let checks_value = is_sensitive && action != Action::Allow;
            if (checks_value || general != Action::Allow)
                && let Some((rule, index)) = self.untrusted_source(tool, argument, checks_value)
            {
                findings.push(UntrustedValue {
                    kind,
                    rule,
                    // Marking a tool never makes the check of its destinations more lenient.
                    action: if rule == "value" { action } else { action.max(general) },
                    tool: tool.clone(),
                    parameter: argument.path.clone(),
                    source: self.provenance().source(index),
                });
            }
        }
        findings
    }

    /// Returns the type of an untrusted value in `argument`, and the index of the text that it came from. Only
    /// destinations and commands count, unless `checks_value` is true.
    fn untrusted_source(
        &self,
        tool: &str,
        argument: &Argument,
        checks_value: bool,
    ) -> Option<(&'static str, usize)> {
        let text = argument.text.trim();
        let is_command = commands::is_command(tool, argument.name(), text);
        if is_command {
            let mut commands = commands::simple_commands(text);
            let found =
                commands.find_map(|command| self.provenance().only_untrusted_value(command, true));
            if let Some(index) = found {
                return Some(("command", index));
            }
        }
        let destinations = destinations::find(text, argument.name());
        for destination in &destinations {
            if let Some(&index) = self.provenance().only_untrusted(destination).first() {
                return Some((destination.rule, index));
            }
        }
        if !checks_value || argument.is_derived {
            return None;
        }
        let text = text
            .split_once("://")
            .filter(|(scheme, _)| scheme.len() <= 5)
            .map_or(text, |(_, rest)| rest);
        // The user may have written the same destination in another format.
        let compact = Form::Compact.of(text);
        if destinations.iter().any(|destination| Form::Compact.of(&destination.text) == compact) {
            return None;
        }
        let is_literal = is_command || text.starts_with(['/', '~', '.']);
        Some(("value", self.provenance().only_untrusted_value(text, is_literal)?))
    }
}
