//! The tokenizer and chat template of an open-weight model, which together reproduce the server's token count.

mod controls;
mod template;
#[cfg_attr(not(feature = "hf-tokenizers"), path = "tokenizer_disabled.rs")]
mod tokenizer;

use std::fmt;
use std::ops::Range;

use cuecard_core::Role;
use cuecard_core::conversation::Message;
use serde_json::Value;

use self::controls::ControlTokens;
use self::template::ChatTemplate;
use self::tokenizer::Tokenizer;
use crate::Encoder;

/// To check a limit, a prefix of this many bytes per allowed token is counted first. Text averages about
/// four bytes per token, so such a prefix usually exceeds the limit already.
const PREFIX_BYTES_PER_TOKEN: usize = 8;

/// The maximum number of extra tokens that truncating a text can add to the remaining prefix.
const TRUNCATION_SLACK: usize = 16;

/// The contents of a model's tokenizer files.
#[derive(Debug, Clone, Copy, Default)]
pub struct ModelFiles<'a> {
    /// `tokenizer.json`.
    pub tokenizer: &'a str,
    /// `tokenizer_config.json`, which names the special tokens and may hold the chat template.
    pub config: Option<&'a str>,
    /// `chat_template.jinja`, which takes precedence over a template in `config`.
    pub template: Option<&'a str>,
}

/// An error in one of a model's tokenizer files.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("its {file} cannot be read: {cause}")]
pub struct OpenModelError {
    file: &'static str,
    cause: String,
}

/// Returns a function that converts a parse error in `file`, for use with `map_err`.
fn unreadable<E: fmt::Display>(file: &'static str) -> impl Fn(E) -> OpenModelError {
    move |cause| OpenModelError { file, cause: cause.to_string() }
}

/// An open-weight model's tokenizer, with its chat template if it has one.
pub struct OpenModel {
    tokenizer: Tokenizer,
    template: Option<ChatTemplate>,
    controls: ControlTokens,
    /// The beginning-of-sequence token, if the tokenizer adds one before every text.
    bos_token: Option<String>,
    framing: Option<FramingTokens>,
}

/// The number of tokens that the chat template adds around one message.
#[derive(Clone, Copy)]
struct FramingTokens {
    user: usize,
    assistant: usize,
}

impl OpenModel {
    /// Loads `files`.
    pub fn new(files: &ModelFiles<'_>) -> Result<Self, OpenModelError> {
        let tokenizer = Tokenizer::parse(files.tokenizer).map_err(unreadable("tokenizer.json"))?;
        let config = files.config.map(serde_json::from_str).transpose();
        let config: Value =
            config.map_err(unreadable("tokenizer_config.json"))?.unwrap_or_default();
        let template =
            ChatTemplate::new(&config, files.template).map_err(unreadable("chat template"))?;
        let source = template.as_ref().map_or("", ChatTemplate::source);
        // Tokens such as `<tool_call>` are not marked as special, but the template gives them a meaning.
        let is_markup = |text: &str| text.starts_with(['<', '[']) && source.contains(text);
        let added = tokenizer.added_tokens().into_iter();
        let controls = added.filter(|(text, is_special)| *is_special || is_markup(text));
        let controls = ControlTokens::new(controls.map(|(text, _)| text));
        let declared_bos = template::special_token_text(&config["bos_token"]);
        let bos_token = tokenizer.leading_token().filter(|token| declared_bos == Some(token));
        let model = Self { tokenizer, template, controls, bos_token, framing: None };
        Ok(Self { framing: model.measure_framing(), ..model })
    }

    /// Returns whether the model has a chat template.
    pub fn has_template(&self) -> bool {
        self.template.is_some()
    }

    /// Returns the byte range of each control token in `text`, including a partial token at the end.
    pub fn control_tokens(&self, text: &str) -> Vec<Range<usize>> {
        self.controls.find(text)
    }

    pub(crate) fn template(&self) -> Option<&ChatTemplate> {
        self.template.as_ref()
    }

    pub(crate) fn bos_token(&self) -> Option<&str> {
        self.bos_token.as_deref()
    }

    /// Returns the number of tokens that the chat template adds around a message with the given role.
    pub(crate) fn framing_tokens(&self, role: Role) -> Option<usize> {
        let framing = self.framing?;
        Some(if role == Role::Assistant { framing.assistant } else { framing.user })
    }

    /// Measures the framing tokens of each role. A template may reject a lone assistant message, so this
    /// measures an assistant and a user message together, and splits the total by the role names' lengths.
    fn measure_framing(&self) -> Option<FramingTokens> {
        let template = self.template.as_ref()?;
        let turns = [
            Message::text(Role::User, "a"),
            Message::text(Role::Assistant, "a"),
            Message::text(Role::User, "a"),
        ];
        let count = |turns| Some(self.count(&template.render(turns, &[], None).ok()?));
        let pair_framing = count(&turns)?.checked_sub(count(&turns[..1])? + 2 * self.count("a"))?;
        let role_difference = self.count("assistant").saturating_sub(self.count("user"));
        let user = pair_framing.saturating_sub(role_difference) / 2;
        Some(FramingTokens { user, assistant: pair_framing - user })
    }
}

impl Encoder for OpenModel {
    fn count(&self, text: &str) -> usize {
        self.tokenizer.count(text)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let bound = limit.saturating_add(TRUNCATION_SLACK);
        let mut prefix_bytes = bound.saturating_mul(PREFIX_BYTES_PER_TOKEN);
        while prefix_bytes < text.len() / 2 {
            if self.count(&text[..text.floor_char_boundary(prefix_bytes)]) > bound {
                return None;
            }
            prefix_bytes *= 2;
        }
        let tokens = self.count(text);
        (tokens <= limit).then_some(tokens)
    }
}

impl fmt::Debug for OpenModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenModel").finish_non_exhaustive()
    }
}
