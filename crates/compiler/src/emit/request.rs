//! The compiled request, and the checks that a provider would accept it.

use std::collections::BTreeSet;

use cuecard_core::conversation::{self, Block, Message, Parameters, Protocol};
use cuecard_core::{Api, ChatMessage, Code, Diagnostic, ModelInfo, Role, Tool};
use cuecard_wire::{ToolChoice, encode_request, history};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Packed, adapt, cache};
use crate::ir::ContextItem;
use crate::load::{MAX_TOKENS_FIELDS, output_token_limit};

/// A compiled request. It serializes as the request body of its provider.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    api: Api,
    content: conversation::Request,
}

impl Request {
    /// Builds the request for `model`. Also returns a warning for each change that the model required.
    pub(crate) fn new(
        model: &ModelInfo,
        Packed { messages, tools, breakpoints, .. }: Packed,
        response_format: Option<Value>,
        reserve: usize,
        parameters: Map<String, Value>,
    ) -> (Self, Vec<Diagnostic>) {
        let fields = with_output_limit(model, response_format, reserve, parameters);
        let mut content = conversation::Request {
            model: model.name().to_owned(),
            messages,
            tools: tools.into_iter().map(Into::into).collect(),
            parameters: Parameters { protocol: Protocol::Chat, fields },
        };
        let warnings = adapt::adapt_to_model(&mut content, model);
        if model.api == Api::Anthropic {
            cache::apply(&mut content, breakpoints);
        }
        (Self { api: model.api, content }, warnings)
    }

    /// Returns the protocol that the body is written in.
    pub fn protocol(&self) -> Protocol {
        self.api.protocol()
    }

    /// Returns the provider's name for the model.
    pub fn model(&self) -> &str {
        &self.content.model
    }

    /// Returns the messages.
    pub fn messages(&self) -> &[Message] {
        &self.content.messages
    }

    /// Returns the messages in OpenAI's chat format, whatever the provider.
    pub fn chat_messages(&self) -> Vec<ChatMessage> {
        self.messages().iter().map(history::to_chat_message).collect()
    }

    /// Returns the tools that the model may call.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.content.functions()
    }

    /// Returns the output format, the response token limit and the prompt's parameters, under OpenAI's names.
    pub fn parameters(&self) -> &Map<String, Value> {
        &self.content.parameters.fields
    }

    /// Returns the maximum number of tokens in the response.
    pub fn max_output_tokens(&self) -> Option<usize> {
        output_token_limit(self.parameters()).map(|(_, limit)| limit)
    }

    /// Returns whether and how the model must use tools, if the request says.
    pub fn tool_choice(&self) -> Option<ToolChoice<'_>> {
        ToolChoice::parse(self.parameters().get("tool_choice")?)
    }

    /// Returns the JSON body. `is_streamed` overrides any `stream` parameter.
    pub fn body(&self, is_streamed: bool) -> Vec<u8> {
        encode_request(self.protocol(), &self.content, Some(is_streamed)).body.to_vec()
    }

    /// Removes Anthropic's thinking blocks from the history, and returns whether there were any.
    pub fn remove_thinking(&mut self) -> bool {
        self.content.remove_thinking()
    }

    /// Checks the rules of Anthropic and Gemini: there must be a turn, the last one must not be
    /// blank, and the thinking budget must be below the response token limit.
    fn check_turns(&self) -> Result<(), Diagnostic> {
        let last = self.messages().iter().rfind(|message| message.role != Role::System);
        let is_blank = |last: &Message| {
            last.role == Role::User && last.blocks.iter().all(Block::is_blank_text)
        };
        let thinking = self
            .parameters()
            .get("thinking")
            .and_then(|thinking| thinking["budget_tokens"].as_u64());
        let (code, what, hint) = match (last, thinking.zip(self.max_output_tokens())) {
            _ if matches!(self.protocol(), Protocol::Chat | Protocol::Responses) => return Ok(()),
            (None, _) => {
                (Code::EmptyRequest, "has only system text", "add a section with `role: user`")
            }
            (Some(last), _) if is_blank(last) => {
                (Code::EmptyRequest, "ends with a blank turn", "remove that turn, or give it text")
            }
            (_, Some((budget, limit))) if budget as usize >= limit => (
                Code::BudgetInvalid,
                "has a `budget_tokens` that is not less than its reserve",
                "raise `reserve`: thinking counts as part of the response",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::error(
            code,
            format!("the request {what}, which {} does not accept", self.model()),
        )
        .hint(hint))
    }

    /// Rejects a request that fits the token budget but that the provider would not accept.
    pub(crate) fn check(&self, items: &[ContextItem]) -> Result<(), Diagnostic> {
        if self.messages().is_empty() {
            let reasons = items.iter().filter_map(|item| {
                Some(format!("`{}`: {}", item.section, item.reason?.describe()))
            });
            let reasons: BTreeSet<String> = reasons.collect();
            let reasons: Vec<String> = reasons.into_iter().collect();
            let message = format!("the request has no messages ({})", reasons.join("; "));
            return Err(Diagnostic::error(Code::EmptyRequest, message.trim_end_matches(" ()"))
                .hint("check the inputs, or add a section that is always sent"));
        }
        self.check_turns()?;
        let mut names = BTreeSet::new();
        if let Some(tool) = self.tools().find(|tool| !names.insert(tool.name())) {
            let message = format!("two tools are called `{}`", tool.name());
            return Err(
                Diagnostic::error(Code::DuplicateTool, message).hint("rename one, or leave it out")
            );
        }
        match self.tool_choice() {
            Some(ToolChoice::Named(name)) if !names.contains(name) => {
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

/// Returns the output format, the response token limit under the name that `model` expects, and `parameters`.
fn with_output_limit(
    model: &ModelInfo,
    response_format: Option<Value>,
    reserve: usize,
    mut parameters: Map<String, Value>,
) -> Map<String, Value> {
    let mut fields = Map::new();
    if let Some(format) = response_format {
        fields.insert("response_format".into(), format);
    }
    let configured = output_token_limit(&parameters);
    // OpenAI's older models accept both names for the limit, so keep the one that was set.
    let takes_both = model.api == Api::OpenAi
        && ["gpt-3", "gpt-4"].iter().any(|old| model.name().starts_with(old));
    if !(takes_both && configured.is_some_and(|(field, _)| MAX_TOKENS_FIELDS[..2].contains(&field)))
    {
        parameters.retain(|field, _| !MAX_TOKENS_FIELDS.contains(&field.as_str()));
        let default_limit = match reserve {
            0 => (model.api == Api::Anthropic).then_some(model.max_output),
            _ => Some(reserve.min(model.max_output)),
        };
        let field = if model.api == Api::OpenAi { "max_completion_tokens" } else { "max_tokens" };
        if let Some(limit) = configured.map(|(_, limit)| limit).or(default_limit) {
            fields.insert(field.into(), limit.into());
        }
    }
    fields.extend(parameters);
    fields
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        encode_request(self.protocol(), &self.content, None).body.serialize(serializer)
    }
}
