//! A provider-neutral request. It uses OpenAI's format, which each API's module converts.

use std::collections::BTreeSet;

use cuecard_core::{Api, Code, Diagnostic, Message, ModelInfo, Role, Tool};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::cache::CacheBreakpoint;
use super::turns::set_within;
use super::{Packed, anthropic, gemini, openai};
use crate::ir::ContextItem;
use crate::load::{MAX_TOKENS_FIELDS, cap};

/// A compiled request. It serializes as the request body of its provider.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// The API that determines the format of the body.
    pub api: Api,
    /// The provider's name for the model.
    pub model: String,
    /// The messages.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    pub tools: Vec<Tool>,
    /// The output format, the response token limit and the prompt's parameters, under OpenAI's
    /// names.
    pub fields: Map<String, Value>,
    pub(super) breakpoints: Vec<CacheBreakpoint>,
}

impl Request {
    pub(crate) fn new(
        model: &ModelInfo,
        Packed { messages, tools, breakpoints, .. }: Packed,
        response_format: Option<Value>,
        reserve: usize,
        mut parameters: Map<String, Value>,
    ) -> Self {
        let mut fields = Map::new();
        if let Some(format) = response_format {
            fields.insert("response_format".into(), format);
        }
        let configured = cap(&parameters);
        // OpenAI's older models accept both names for the limit, so keep the one that was set.
        let takes_both = model.api == Api::OpenAi
            && ["gpt-3", "gpt-4"].iter().any(|old| model.name().starts_with(old));
        if !(takes_both
            && configured.is_some_and(|(field, _)| MAX_TOKENS_FIELDS[..2].contains(&field)))
        {
            parameters.retain(|field, _| !MAX_TOKENS_FIELDS.contains(&field.as_str()));
            let default_cap = match reserve {
                0 => (model.api == Api::Anthropic).then_some(model.max_output),
                _ => Some(reserve.min(model.max_output)),
            };
            let field =
                if model.api == Api::OpenAi { "max_completion_tokens" } else { "max_tokens" };
            if let Some(cap) = configured.map(|(_, cap)| cap).or(default_cap) {
                fields.insert(field.into(), cap.into());
            }
        }
        fields.extend(parameters);
        if tools.is_empty() {
            // Providers reject these fields without tools, which the budget or a condition may have
            // removed. A choice that names a tool is kept, so that `check` reports it.
            fields.retain(|field, value| match field.as_str() {
                "tool_choice" => named_tool(value).is_some(),
                field => field != "parallel_tool_calls",
            });
        }
        Self {
            api: model.api,
            model: model.name().to_owned(),
            messages,
            tools,
            fields,
            breakpoints,
        }
    }

    /// Returns the maximum number of tokens in the response.
    pub fn cap(&self) -> Option<usize> {
        cap(&self.fields).map(|(_, cap)| cap)
    }

    /// Returns the tool that `tool_choice` forces the model to call, if any.
    pub fn chosen_tool(&self) -> Option<&str> {
        named_tool(self.fields.get("tool_choice")?)
    }

    /// Returns the JSON body. `is_streamed` overrides any `stream` parameter.
    pub fn body(&self, is_streamed: bool) -> Vec<u8> {
        let mut fields = self.fields.clone();
        fields.retain(|field, _| field != "stream" && (is_streamed || field != "stream_options"));
        // Gemini selects streaming by URL.
        if is_streamed && self.api != Api::Gemini {
            fields.insert("stream".into(), true.into());
            if self.api != Api::Anthropic {
                set_within(&mut fields, "stream_options", "include_usage", true.into());
            }
        }
        let mut body = Vec::with_capacity(4096);
        self.write(&fields, &mut serde_json::Serializer::new(&mut body))
            .expect("every key is text");
        body
    }

    fn write<S: Serializer>(&self, fields: &Map<String, Value>, out: S) -> Result<S::Ok, S::Error> {
        match self.api {
            Api::Anthropic => anthropic::body(self, fields).serialize(out),
            Api::Gemini => gemini::body(self, fields).serialize(out),
            Api::OpenAi | Api::Compatible | Api::DashScope => {
                openai::body(self, fields).serialize(out)
            }
        }
    }

    /// Removes the thinking blocks from the history, and returns whether there were any.
    pub fn remove_thinking(&mut self) -> bool {
        let data = self.messages.iter_mut().filter_map(|message| message.provider_data.as_mut());
        data.filter_map(|data| data.remove(Api::Anthropic.provider_data_key()?)).count() > 0
    }

    /// Checks the rules of Anthropic and Gemini: there must be a turn, the last one must not be
    /// blank, and the thinking budget must be below the response token limit.
    fn check_turns(&self) -> Result<(), Diagnostic> {
        let last = self.messages.iter().rfind(|message| message.role != Role::System);
        let is_blank = |last: &Message| {
            last.role == Role::User
                && last.texts().all(|text| text.trim().is_empty())
                && last.texts().count() >= last.parts().len()
        };
        let thinking =
            self.fields.get("thinking").and_then(|thinking| thinking["budget_tokens"].as_u64());
        let (code, what, hint) = match (last, thinking.zip(self.cap())) {
            _ if self.api.provider_data_key().is_none() => return Ok(()),
            (None, _) => {
                (Code::EmptyRequest, "has only system text", "add a section with `role: user`")
            }
            (Some(last), _) if is_blank(last) => {
                (Code::EmptyRequest, "ends with a blank turn", "remove that turn, or give it text")
            }
            (_, Some((budget, cap))) if budget as usize >= cap => (
                Code::BudgetInvalid,
                "has a `budget_tokens` that is not less than its reserve",
                "raise `reserve`: thinking counts as part of the response",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::error(
            code,
            format!("the request {what}, which {} does not accept", self.model),
        )
        .hint(hint))
    }

    /// Rejects a request that fits the token budget but that the provider would not accept.
    pub(crate) fn check(&self, pieces: &[ContextItem]) -> Result<(), Diagnostic> {
        if self.messages.is_empty() {
            let lost = pieces.iter().filter_map(|item| {
                Some(format!("`{}`: {}", item.section, item.reason?.describe()))
            });
            let lost: BTreeSet<String> = lost.collect();
            let lost: Vec<String> = lost.into_iter().collect();
            let message = format!("the request has no messages ({})", lost.join("; "));
            return Err(Diagnostic::error(Code::EmptyRequest, message.trim_end_matches(" ()"))
                .hint("check the inputs, or add a section that is always sent"));
        }
        self.check_turns()?;
        let mut names = BTreeSet::new();
        if let Some(tool) = self.tools.iter().find(|tool| !names.insert(tool.name())) {
            let message = format!("two tools are called `{}`", tool.name());
            return Err(
                Diagnostic::error(Code::DuplicateTool, message).hint("rename one, or leave it out")
            );
        }
        match self.chosen_tool() {
            Some(name) if !names.contains(name) => {
                let message = format!(
                    "`tool_choice` names `{name}`, which is not among the tools that are sent"
                );
                Err(Diagnostic::error(Code::MissingTool, message)
                    .hint("put it under the prompt's `tools`, which are never dropped"))
            }
            _ => Ok(()),
        }
    }
}

/// Returns the tool name in a `tool_choice` in OpenAI's or Anthropic's format.
pub(super) fn named_tool(choice: &Value) -> Option<&str> {
    choice.get("function").unwrap_or(choice)["name"].as_str()
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(&self.fields, serializer)
    }
}
