//! The name of a tool or a parameter that untrusted text must not control.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A tool, as in `send_email`, or one of its parameters, as in `send_email.to`. A `*` at the end of the tool's name
/// stands for any text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct SensitiveTool(pub(crate) String);

impl TryFrom<String> for SensitiveTool {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let marked = Self(text);
        let name = marked.tool().strip_suffix('*').unwrap_or(marked.tool());
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if name.chars().all(is_allowed) && !marked.0.split('.').any(str::is_empty) {
            Ok(marked)
        } else {
            Err(format!(
                "expected a tool or a parameter, such as `send_email` or `send_email.to`, not {:?}",
                marked.0
            ))
        }
    }
}

impl SensitiveTool {
    /// Returns the tool's name as it is written.
    pub fn tool(&self) -> &str {
        self.0.split_once('.').map_or(&self.0, |(tool, _)| tool)
    }

    /// Returns the parameter's path, which is empty if the whole tool is marked.
    pub fn parameter(&self) -> &str {
        self.0.split_once('.').map_or("", |(_, parameter)| parameter)
    }

    /// Returns whether this is about the tool called `name`.
    pub fn matches_tool(&self, name: &str) -> bool {
        match self.tool().strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == self.tool(),
        }
    }

    /// Returns whether this marks the value at `path` in a call of `tool`.
    pub(crate) fn covers(&self, tool: &str, path: &str) -> bool {
        let is_inside = |rest: &str| rest.is_empty() || rest.starts_with('.');
        self.matches_tool(tool)
            && (self.parameter().is_empty()
                || path.strip_prefix(self.parameter()).is_some_and(is_inside))
    }
}
