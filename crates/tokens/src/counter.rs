//! Counts tokens for one model, combining its encoder, its safety margin and its message framing.

use cuecard_core::conversation::{Block, BlockKind, Extra, Message};
use cuecard_core::{ImageRule, ImageUrl, ModelInfo, Role, Tokenizer, Tool};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::estimator::Estimator;
use crate::{Bpe, CountCache, Encoder, OpenModel, image, tools};

/// A part of a request whose token count is an estimate, because the provider does not publish the rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Estimated {
    /// All text, because the model's tokenizer is not built in.
    Text,
    /// The tokens around each message.
    Framing,
    /// Tool definitions.
    Tools,
    /// Earlier tool calls and their results.
    ToolCalls,
    /// Fields that are replayed to the provider.
    ProviderData,
    /// Images.
    Images,
    /// The output schema.
    OutputSchema,
}

impl Estimated {
    /// Returns a human-readable name for use in messages.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Framing => "message framing",
            Self::Tools => "tools",
            Self::ToolCalls => "tool calls",
            Self::ProviderData => "provider data",
            Self::Images => "images",
            Self::OutputSchema => "the output schema",
        }
    }
}

/// The estimated framing tokens of one tool call, signature or output schema, which providers do not publish.
const UNPUBLISHED_FRAMING: usize = 12;

/// The token count of a request rendered with the model's chat template.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TemplateCount {
    /// The number of tokens, including images.
    pub tokens: usize,
    /// Whether every server can be expected to render the request the same way.
    pub is_exact: bool,
    /// Whether the request has tools that the template ignores, so the model never sees them.
    pub omits_tools: bool,
}

/// Counts tokens the way a specific model does.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    model: &'a ModelInfo,
    encoder: &'a dyn Encoder,
    /// The safety factor for text counts, or `None` if the encoder is exact.
    margin: Option<f64>,
    cache: Option<&'a CountCache>,
    /// The tokenizer and chat template of an open-weight model, if they were loaded.
    open: Option<&'a OpenModel>,
}

impl<'a> Counter<'a> {
    /// The safety margin for an unknown model. `docs/models.md` shows how accurate it is.
    pub const UNKNOWN_MARGIN: f64 = 1.3;

    /// Creates a counter with the tokenizer and margin from the model's metadata. If the tokenizer must be
    /// loaded from files, this counter only estimates. Use [`Self::with_open`] for exact counts.
    pub fn new(model: &'a ModelInfo) -> Self {
        let encoder: &dyn Encoder = match model.tokenizer {
            Tokenizer::O200kBase => Bpe::o200k_base(),
            Tokenizer::Cl100kBase => Bpe::cl100k_base(),
            Tokenizer::EstimateLarge => &Estimator::Large,
            Tokenizer::Estimate | Tokenizer::Directory(_) | Tokenizer::Hub(_) => {
                &Estimator::Unknown
            }
        };
        let needs_files = matches!(model.tokenizer, Tokenizer::Directory(_) | Tokenizer::Hub(_));
        let margin = if needs_files { Some(Self::UNKNOWN_MARGIN) } else { model.margin };
        Self { model, encoder, margin, cache: None, open: None }
    }

    /// Creates a counter that uses `open`, which was loaded from the files named in the model's metadata.
    pub fn with_open(model: &'a ModelInfo, open: &'a OpenModel) -> Self {
        Self { model, encoder: open, margin: model.margin, cache: None, open: Some(open) }
    }

    /// Creates a counter that uses `encoder`. The encoder is assumed to be exact, so no margin is applied.
    pub fn with_encoder(model: &'a ModelInfo, encoder: &'a dyn Encoder) -> Self {
        Self { model, encoder, margin: None, cache: None, open: None }
    }

    /// Caches counts in `cache`, keyed by the text and the model's tokenizer.
    #[must_use]
    pub fn with_cache(self, cache: &'a CountCache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Returns this counter without its cache, for texts that are unlikely to be counted again.
    #[must_use]
    pub fn without_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// Returns whether counts are cached, which implies that the model's ID identifies how they are made.
    pub fn is_cached(&self) -> bool {
        self.cache.is_some()
    }

    /// Returns the tokenizer and chat template loaded from files, if the counter uses them.
    pub fn open(&self) -> Option<&'a OpenModel> {
        self.open
    }

    /// Returns the model's metadata.
    pub fn model(&self) -> &'a ModelInfo {
        self.model
    }

    /// Whether [`Self::text`] is exact.
    pub fn is_exact(&self) -> bool {
        self.margin.is_none()
    }

    /// Whether [`Self::image`] is exact. Among the published rules, only OpenAI's tile rule claims to be exact.
    pub fn is_exact_on_images(&self) -> bool {
        matches!(self.model.image, ImageRule::Tiles { .. })
    }

    /// Counts the tokens of `text`.
    pub fn text(&self, text: &str) -> usize {
        match self.cache {
            Some(_) => self.text_within(text, usize::MAX).unwrap_or(usize::MAX),
            None => self.with_margin(self.encoder.count(text)),
        }
    }

    /// Counts the tokens of `text`, or returns `None` if they exceed `limit`. The limit bounds the work done.
    pub fn text_within(&self, text: &str, limit: usize) -> Option<usize> {
        let count = |text: &str, limit| self.encoder.count_within(text, limit);
        let raw_tokens = match self.cache {
            Some(cache) => cache.count_within(&self.model.tokenizer, text, limit, count)?,
            None => count(text, limit)?,
        };
        let tokens = self.with_margin(raw_tokens);
        (tokens <= limit).then_some(tokens)
    }

    fn with_margin(&self, tokens: usize) -> usize {
        self.margin.map_or(tokens, |margin| (tokens as f64 * margin).ceil() as usize)
    }

    /// Returns the tokens of an empty message with the given role.
    pub fn framing_tokens(&self, role: Role) -> usize {
        let by_template = self.open.and_then(|open| open.framing_tokens(role));
        by_template.unwrap_or_else(|| self.model.message_overhead + self.text(role.as_str()))
    }

    /// Returns the tokens that start the response, which are added once per request.
    pub fn response_overhead(&self) -> usize {
        self.model.message_overhead
    }

    /// Counts the tokens of `message`, including its framing.
    pub fn message(&self, message: &Message) -> usize {
        self.message_within(message, usize::MAX).unwrap_or(usize::MAX)
    }

    /// Counts the tokens of `message`, or returns `None` if they exceed `limit`.
    pub fn message_within(&self, message: &Message, limit: usize) -> Option<usize> {
        let mut tokens = self.framing_tokens(message.role);
        if let Some(name) = &message.name {
            tokens += 1 + self.text(name);
        }
        tokens += self.unknown_fields_within(&message.extra, limit.checked_sub(tokens)?)?;
        for block in &message.blocks {
            tokens += self.block_within(block, limit.checked_sub(tokens)?)?;
        }
        (tokens <= limit).then_some(tokens)
    }

    /// Counts the tokens of `block`. It may return `None` once it is clear that they exceed `limit`.
    fn block_within(&self, block: &Block, limit: usize) -> Option<usize> {
        let mut tokens = self.unknown_fields_within(&block.extra, limit)?;
        if let Some(signature) = &block.signature {
            tokens += UNPUBLISHED_FRAMING + self.text(&signature.data);
        }
        let remaining = limit.checked_sub(tokens)?;
        tokens += match &block.kind {
            BlockKind::Text(text) | BlockKind::Reasoning(text) => {
                self.text_within(text, remaining)?
            }
            BlockKind::Image(image) => self.image_url(image),
            BlockKind::ToolUse(call) => {
                let labels = self.text(&call.id) + self.text(&call.name);
                UNPUBLISHED_FRAMING + labels + self.text_within(&call.arguments, remaining)?
            }
            BlockKind::ToolResult(result) => {
                let mut content = self.text(&result.call_id);
                for inner in &result.content {
                    content += self.block_within(inner, remaining.checked_sub(content)?)?;
                }
                content
            }
            // Only the provider knows how many pages a document has. An unknown block was counted as its fields.
            BlockKind::Document(_) | BlockKind::Unknown => 0,
        };
        Some(tokens)
    }

    /// Counts the unknown fields in `extra` as JSON text, or returns `None` if they exceed `limit`.
    fn unknown_fields_within(&self, extra: &Extra, limit: usize) -> Option<usize> {
        extra.fields().map_or(Some(0), |fields| self.text_within(&tools::to_json(fields), limit))
    }

    /// Counts the tokens of one tool definition.
    pub fn tool(&self, tool: &Tool) -> usize {
        tools::cost(self.model, tool, |text| self.text(text))
    }

    /// Returns the tokens that are added once to a request that has any tools.
    pub fn tools_overhead(&self) -> usize {
        tools::LIST_END_TOKENS + self.model.tools_overhead
    }

    /// Counts the tokens of an output schema.
    pub fn schema(&self, schema: &Value) -> usize {
        self.text(&tools::to_json(schema)) + UNPUBLISHED_FRAMING
    }

    /// Counts the tokens of an image of `width` by `height` pixels.
    pub fn image(&self, width: u32, height: u32) -> usize {
        image::cost(self.model.image, width, height)
    }

    /// Returns the size at which to send an image: no larger than the model would use, and small enough to
    /// cost at most `limit` tokens. Returns `None` if no legible size fits the limit.
    pub fn image_size(&self, width: u32, height: u32, limit: usize) -> Option<(u32, u32)> {
        image::fit(self.model.image, width, height, limit)
    }

    /// Counts the tokens of the images in `message`.
    fn images(&self, message: &Message) -> usize {
        message.images().map(|image| self.image_url(image)).sum()
    }

    /// Counts the tokens of `image`. An image of unknown size gets the highest possible count.
    fn image_url(&self, image: &ImageUrl) -> usize {
        match (self.model.image, image.size) {
            (ImageRule::Tiles { base, .. }, _) if image.detail.as_deref() == Some("low") => base,
            (_, Some((width, height))) => self.image(width, height),
            (rule, None) => image::max_cost(rule),
        }
    }

    /// Counts the tokens of a whole request, excluding its output schema.
    pub fn request(&self, messages: &[Message], tools: &[Tool]) -> usize {
        let tools_overhead = if tools.is_empty() { 0 } else { self.tools_overhead() };
        let message_tokens: usize = messages.iter().map(|message| self.message(message)).sum();
        let tool_tokens: usize = tools.iter().map(|tool| self.tool(tool)).sum();
        self.response_overhead() + tools_overhead + message_tokens + tool_tokens
    }

    /// Renders the request with the model's chat template and the given `variables`, and counts the result.
    ///
    /// Returns `None` if there is no template, and the template's error message if it rejects the request.
    pub fn count_with_template(
        &self,
        messages: &[Message],
        tools: &[Tool],
        variables: Option<&Map<String, Value>>,
    ) -> Option<Result<TemplateCount, String>> {
        let open = self.open?;
        let template = open.template()?;
        Some(template.render(messages, tools, variables).map(|text| {
            // llama.cpp adds the beginning-of-sequence token if the template does not.
            let lacks_bos = open.bos_token().is_some_and(|token| !text.starts_with(token));
            let images: usize = messages.iter().map(|message| self.images(message)).sum();
            // Only some servers treat a final assistant message as the start of the response.
            let is_prefill = messages.last().is_some_and(|last| last.role == Role::Assistant);
            TemplateCount {
                tokens: self.with_margin(open.count(&text)) + usize::from(lacks_bos) + images,
                is_exact: !is_prefill && !template.prints_date(),
                omits_tools: !tools.is_empty() && !template.source().contains("tools"),
            }
        }))
    }

    /// Returns the parts of a request whose counts are estimates. The list is empty if the count is exact.
    /// Pass `is_framed_exactly` if the model's chat template gave an exact count of the framing.
    pub fn estimated_parts(
        &self,
        messages: &[Message],
        tools: &[Tool],
        is_framed_exactly: bool,
    ) -> Vec<Estimated> {
        let any_message = |test: &dyn Fn(&Message) -> bool| messages.iter().any(test);
        let is_estimated_image =
            |image: &ImageUrl| !self.is_exact_on_images() || image.size.is_none();
        [
            (Estimated::Text, !self.is_exact()),
            (Estimated::Framing, !self.model.exact_framing && !is_framed_exactly),
            (Estimated::Tools, tools.iter().any(|tool| !tools::is_exact(self.model, tool))),
            (Estimated::ToolCalls, any_message(&|message| message.tool_calls().next().is_some())),
            (Estimated::ProviderData, any_message(&Message::has_provider_data)),
            (Estimated::Images, any_message(&|message| message.images().any(is_estimated_image))),
        ]
        .into_iter()
        .filter_map(|(part, is_estimate)| is_estimate.then_some(part))
        .collect()
    }
}
