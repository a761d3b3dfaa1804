//! Counts for one model: its encoder, its safety margin and the framing of its messages.

use cuecard_core::{ImageRule, ImageUrl, Message, ModelInfo, Part, Role, Tokenizer, Tool};
use serde::{Deserialize, Serialize};

use crate::encoder::StandIn;
use crate::{Bpe, CountCache, Encoder, OpenModel, image, tools};

/// The tokens that frame one message. OpenAI's figure, 3, is the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "i64")]
pub struct Overhead(pub usize);

impl Default for Overhead {
    fn default() -> Self {
        Self(3)
    }
}

impl TryFrom<i64> for Overhead {
    type Error = NegativeOverhead;

    fn try_from(tokens: i64) -> Result<Self, NegativeOverhead> {
        usize::try_from(tokens).map(Self).map_err(|_| NegativeOverhead(tokens))
    }
}

/// A message cannot cost less than its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the message overhead must be non-negative, not {0}")]
pub struct NegativeOverhead(i64);

/// The tokens of `texts` when each is a message that costs `overhead` more, 3 by default.
pub fn count_messages<'a>(
    texts: impl IntoIterator<Item = &'a str>,
    encoder: &dyn Encoder,
    overhead: Option<i64>,
) -> Result<usize, NegativeOverhead> {
    let Overhead(overhead) = overhead.map(Overhead::try_from).transpose()?.unwrap_or_default();
    Ok(texts.into_iter().map(|text| encoder.count(text) + overhead).sum())
}

/// A share of a request whose cost the provider does not publish.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimated {
    /// All text: the model's tokenizer is not built in.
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
    /// What a person would call it.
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

/// An allowance for the unpublished framing of one tool call, or of an output schema.
const UNPUBLISHED_FRAMING: usize = 12;

/// Counts tokens as one model does.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    model: &'a ModelInfo,
    encoder: &'a dyn Encoder,
    margin: Option<f64>,
    memo: Option<&'a CountCache>,
    open: Option<&'a OpenModel>,
}

impl<'a> Counter<'a> {
    /// The margin for a model of which nothing is known. `docs/models.md` shows how it fares.
    pub const UNKNOWN_MARGIN: f64 = 1.3;

    /// Counts with the tokenizer and the margin on the model's card. A tokenizer that is in files is
    /// only estimated here: see [`Self::with_open`].
    pub fn new(model: &'a ModelInfo) -> Self {
        let (encoder, margin): (&dyn Encoder, _) = match model.tokenizer {
            Tokenizer::O200kBase => (Bpe::o200k_base(), model.margin),
            Tokenizer::Cl100kBase => (Bpe::cl100k_base(), model.margin),
            Tokenizer::Estimate => (&StandIn::Unknown, model.margin),
            Tokenizer::EstimateLarge => (&StandIn::Large, model.margin),
            Tokenizer::Folder(_) | Tokenizer::Hub(_) => {
                (&StandIn::Unknown, Some(Self::UNKNOWN_MARGIN))
            }
        };
        Self { model, encoder, margin, memo: None, open: None }
    }

    /// Counts with the files that the model's card names, which `open` was made of.
    pub fn with_open(model: &'a ModelInfo, open: &'a OpenModel) -> Self {
        Self { model, encoder: open, margin: model.margin, memo: None, open: Some(open) }
    }

    /// Counts with `encoder`, which is taken to be the model's own and so gets no margin.
    pub fn with_encoder(model: &'a ModelInfo, encoder: &'a dyn Encoder) -> Self {
        Self { model, encoder, margin: None, memo: None, open: None }
    }

    /// Counts no text twice that `memo` still knows under the name of the model's tokenizer.
    #[must_use]
    pub fn remembering(self, memo: &'a CountCache) -> Self {
        Self { memo: Some(memo), ..self }
    }

    /// The model's own tokenizer and chat template, if it counts with those.
    pub fn open(&self) -> Option<&'a OpenModel> {
        self.open
    }

    /// The model.
    pub fn model(&self) -> &'a ModelInfo {
        self.model
    }

    /// Whether [`Self::text`] is exact.
    pub fn is_exact(&self) -> bool {
        self.margin.is_none()
    }

    /// Whether [`Self::image`] is exact. Of the published rules, only OpenAI's tiles claim to be.
    pub fn is_exact_on_images(&self) -> bool {
        matches!(self.model.image, ImageRule::Tiles { .. })
    }

    /// The tokens of `text`.
    pub fn text(&self, text: &str) -> usize {
        match self.memo {
            Some(_) => self.text_within(text, usize::MAX).unwrap_or(usize::MAX),
            None => self.with_margin(self.encoder.count(text)),
        }
    }

    /// The tokens of `text`, unless they are over `limit`; the work is bounded by the limit.
    pub fn text_within(&self, text: &str, limit: usize) -> Option<usize> {
        let count = |text: &str, limit| self.encoder.count_within(text, limit);
        let tokens = self.with_margin(match self.memo {
            Some(memo) => memo.count_within(&self.model.tokenizer, text, limit, count)?,
            None => count(text, limit)?,
        });
        (tokens <= limit).then_some(tokens)
    }

    pub(crate) fn with_margin(&self, tokens: usize) -> usize {
        self.margin.map_or(tokens, |margin| (tokens as f64 * margin).ceil() as usize)
    }

    /// The tokens of a message of `role` that says nothing.
    pub fn frame(&self, role: Role) -> usize {
        let by_template = self.open.and_then(|open| open.frame(role));
        by_template.unwrap_or_else(|| self.model.message_overhead + self.text(role.as_str()))
    }

    /// The tokens that open the reply, paid once a request.
    pub fn reply_frame(&self) -> usize {
        self.model.message_overhead
    }

    /// The tokens of `message`, framing included.
    pub fn message(&self, message: &Message) -> usize {
        self.message_within(message, usize::MAX).unwrap_or(usize::MAX)
    }

    /// The tokens of `message`, unless they are over `limit`.
    pub fn message_within(&self, message: &Message, limit: usize) -> Option<usize> {
        let mut tokens = self.frame(message.role)
            + usize::from(message.name.is_some())
            + message.tool_calls.len() * UNPUBLISHED_FRAMING
            + self.images(message);
        let calls = message.tool_calls.iter();
        let call_texts =
            calls.flat_map(|call| [&call.id, &call.function.name, &call.function.arguments]);
        let replayed = message.provider_data.as_ref().map(tools::json);
        let others = call_texts.chain(&message.name).chain(&message.tool_call_id).chain(&replayed);
        for text in message.texts().chain(others.map(String::as_str)) {
            tokens += self.text_within(text, limit.checked_sub(tokens)?)?;
        }
        for call in message.tool_calls.iter().filter(|call| call.has_extra_fields()) {
            tokens += self.text_within(&tools::json(&call.rest), limit.checked_sub(tokens)?)?;
        }
        (tokens <= limit).then_some(tokens)
    }

    /// The tokens of one tool's definition.
    pub fn tool(&self, tool: &Tool) -> usize {
        tools::cost(self, tool)
    }

    /// The tokens that a request pays once for offering any tool.
    pub fn tools_frame(&self) -> usize {
        tools::LIST_END + self.model.tools_overhead
    }

    /// The tokens of an output schema.
    pub fn schema(&self, schema: &serde_json::Value) -> usize {
        self.text(&tools::json(schema)) + UNPUBLISHED_FRAMING
    }

    /// The tokens of an image of `width` by `height` pixels.
    pub fn image(&self, width: u32, height: u32) -> usize {
        image::cost(self.model.image, width, height)
    }

    /// The size to send an image at: no larger than the model would use, and smaller still if it
    /// would then cost over `limit` tokens. None if it does at any legible size.
    pub fn image_size(&self, width: u32, height: u32, limit: usize) -> Option<(u32, u32)> {
        image::fitted(self.model.image, width, height, limit)
    }

    /// The tokens of the images in `message`.
    pub(crate) fn images(&self, message: &Message) -> usize {
        images(message).map(|image| self.image_url(image)).sum()
    }

    fn image_url(&self, image: &ImageUrl) -> usize {
        match (self.model.image, image.size) {
            (ImageRule::Tiles { base, .. }, _) if image.detail.as_deref() == Some("low") => base,
            (_, Some((width, height))) => self.image(width, height),
            (rule, None) => image::ceiling(rule),
        }
    }

    /// The tokens of a whole request, its output schema aside.
    pub fn request(&self, messages: &[Message], tools: &[Tool]) -> usize {
        let frame = self.reply_frame() + if tools.is_empty() { 0 } else { self.tools_frame() };
        let messages: usize = messages.iter().map(|message| self.message(message)).sum();
        frame + messages + tools.iter().map(|tool| self.tool(tool)).sum::<usize>()
    }

    /// The shares of a request's count that are estimates; none when it is exact. Its framing
    /// `is_framed_exactly` if the model's own template has said so.
    pub fn estimates(
        &self,
        messages: &[Message],
        tools: &[Tool],
        is_framed_exactly: bool,
    ) -> Vec<Estimated> {
        let any = |test: &dyn Fn(&Message) -> bool| messages.iter().any(test);
        let is_guess = |image: &ImageUrl| !self.is_exact_on_images() || image.size.is_none();
        [
            (Estimated::Text, !self.is_exact()),
            (Estimated::Framing, !self.model.exact_framing && !is_framed_exactly),
            (Estimated::Tools, tools.iter().any(|tool| !tools::is_exact(self, tool))),
            (Estimated::ToolCalls, any(&|message| !message.tool_calls.is_empty())),
            (Estimated::ProviderData, any(&|message| message.provider_data.is_some())),
            (Estimated::Images, any(&|message| images(message).any(is_guess))),
        ]
        .into_iter()
        .filter_map(|(share, is_estimate)| is_estimate.then_some(share))
        .collect()
    }
}

fn images(message: &Message) -> impl Iterator<Item = &ImageUrl> {
    message.parts().iter().filter_map(|part| match part {
        Part::ImageUrl { image_url } => Some(image_url),
        Part::Text { .. } => None,
    })
}
