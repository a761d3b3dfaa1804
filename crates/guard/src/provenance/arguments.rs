//! Checks where the arguments of a tool call came from.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::corpus::Form;
use super::{ProvenanceCheck, UntrustedValue, ValueType, commands, destinations};
use crate::kind::Kind;
use crate::policy::Action;

/// The most findings with the same action that are reported for one call.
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

/// Collects the arguments of one call.
struct Collector<'a> {
    tool: &'a str,
    /// The arguments as the model wrote them, or an empty string if they have no placeholders.
    written: &'a str,
    arguments: Vec<Argument>,
}

impl Collector<'_> {
    fn push(&mut self, path: &str, text: String, is_derived: bool) {
        self.arguments.push(Argument { path: path.to_owned(), text, is_derived });
    }

    /// Adds everything in `value`, which is at `path`.
    fn collect(&mut self, path: &str, value: &Value) {
        match value {
            Value::String(text) => self.push(path, text.clone(), false),
            Value::Number(number) => self.push(path, number.to_string(), false),
            Value::Array(items) => {
                let line = Vec::from_iter(items.iter().filter_map(Value::as_str)).join(" ");
                if commands::is_command(
                    self.tool,
                    path.rsplit('.').next().unwrap_or_default(),
                    &line,
                ) {
                    self.push(path, line, true);
                }
                for item in items {
                    self.collect(path, item);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    if !self.is_name(key) {
                        self.push(path, key.clone(), true);
                        self.collect(path, member);
                    } else if path.is_empty() {
                        self.collect(key, member);
                    } else {
                        self.collect(&format!("{path}.{key}"), member);
                    }
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// Returns whether `key` names a parameter. Otherwise it is data, as in a map from addresses to amounts, and must
    /// stay out of the path, which is reported.
    fn is_name(&self, key: &str) -> bool {
        key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            && key.bytes().filter(u8::is_ascii_digit).count() < 7
            && (self.written.is_empty() || self.written.contains(key))
    }

    /// Adds `text`, which is not valid JSON. A custom tool takes free text, and a lenient parser accepts more than
    /// JSON, so each string and number in it counts too.
    fn collect_invalid(&mut self, text: &str) {
        static SCALAR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""((?:[^"\\]|\\.)*)"(\s*:)?|([0-9][0-9.]*)"#)
                .expect("the pattern is valid")
        });
        self.push("", text.to_owned(), false);
        if !text.trim_start().starts_with('{') {
            return;
        }
        let mut key = "";
        for groups in SCALAR.captures_iter(text) {
            let scalar = groups.get(1).or(groups.get(3)).map_or("", |found| found.as_str());
            if groups.get(2).is_none() {
                self.push(key, scalar.to_owned(), false);
            } else {
                key = if self.is_name(scalar) { scalar } else { "" };
            }
        }
    }
}

impl ProvenanceCheck<'_> {
    /// Returns the values in a call of `tool` that came only from untrusted text, at most one for each parameter.
    /// `restored` has the arguments with their masked values, and `written` has them as the model wrote them.
    pub fn check_call(&self, tool: &str, restored: &str, written: &str) -> Vec<UntrustedValue> {
        let written = if written == restored { "" } else { written };
        let mut collector = Collector { tool, written, arguments: Vec::new() };
        let parsed = serde_json::from_str(restored);
        match &parsed {
            Ok(value) => collector.collect("", value),
            Err(_) => collector.collect_invalid(restored),
        }
        let mut findings = Vec::<UntrustedValue>::new();
        for argument in &collector.arguments {
            // If the arguments cannot be parsed, any value may turn out to be a marked parameter.
            let is_sensitive = self.policy.sensitive_tools().iter().any(|marked| {
                if parsed.is_ok() {
                    marked.covers(tool, &argument.path)
                } else {
                    marked.matches_tool(tool)
                }
            });
            if findings.iter().all(|finding| finding.parameter != argument.path)
                && let Some(finding) = self.check_argument(tool, argument, is_sensitive)
                && findings.iter().filter(|earlier| earlier.action == finding.action).count()
                    < MAX_FINDINGS
            {
                findings.push(finding);
            }
        }
        findings
    }

    fn check_argument(
        &self,
        tool: &str,
        argument: &Argument,
        is_sensitive: bool,
    ) -> Option<UntrustedValue> {
        let kind = if is_sensitive { Kind::SensitiveArgument } else { Kind::UntrustedArgument };
        let value_action = if is_sensitive { self.policy.action(&kind) } else { Action::Allow };
        // Marking a tool never makes the check of its destinations more lenient.
        let destination_action = value_action.max(self.policy.action(&Kind::UntrustedArgument));
        if destination_action == Action::Allow {
            return None;
        }
        let (value_type, index) =
            self.untrusted_source(tool, argument, value_action != Action::Allow)?;
        Some(UntrustedValue {
            kind,
            value_type,
            action: if value_type == ValueType::Other { value_action } else { destination_action },
            tool: tool.to_owned(),
            parameter: argument.path.clone(),
            source: self.provenance().source(index),
        })
    }

    /// Returns the type of an untrusted value in `argument`, and the index of the text that it came from. Only
    /// destinations and commands count, unless `checks_value` is true.
    fn untrusted_source(
        &self,
        tool: &str,
        argument: &Argument,
        checks_value: bool,
    ) -> Option<(ValueType, usize)> {
        let text = argument.text.trim();
        let is_command = commands::is_command(tool, argument.name(), text);
        if is_command && !self.provenance().trusts_literal(text) {
            for command in commands::simple_commands(text) {
                if let Some(index) = self.provenance().only_untrusted_value(&command, true) {
                    return Some((ValueType::Command, index));
                }
            }
        }
        let destinations = destinations::find(text, argument.name());
        for destination in &destinations {
            if let Some(&index) = self.provenance().only_untrusted(destination).first() {
                return Some((destination.value_type, index));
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
        Some((ValueType::Other, self.provenance().only_untrusted_value(text, is_literal)?))
    }
}
