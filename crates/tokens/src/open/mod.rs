//! An open model's own tokenizer and chat template, which together give the server's count.

mod controls;
mod template;

use std::fmt;
use std::ops::Range;

use cuecard_core::{Message, Role, Tool};
use serde_json::{Map, Value};
use tokenizers::EncodeOptions;

use self::controls::Controls;
use self::template::ChatTemplate;
use crate::{Counter, Encoder};

/// Text has some four bytes a token, so a start of this many for each token of a limit mostly passes it.
const PROBED_BYTES: usize = 8;

/// The most tokens that cutting a text short can add to its start.
const SEAM: usize = 16;

/// The texts of a model's files.
#[derive(Debug, Clone, Copy, Default)]
pub struct ModelFiles<'a> {
    /// `tokenizer.json`.
    pub tokenizer: &'a str,
    /// `tokenizer_config.json`, which names the special tokens and may hold the chat template.
    pub config: Option<&'a str>,
    /// `chat_template.jinja`, which wins over that.
    pub template: Option<&'a str>,
}

/// A model's files cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("its {file} cannot be read: {cause}")]
pub struct OpenModelError {
    file: &'static str,
    cause: String,
}

fn unreadable<E: fmt::Display>(file: &'static str) -> impl Fn(E) -> OpenModelError {
    move |cause| OpenModelError { file, cause: cause.to_string() }
}

/// A loaded tokenizer with its chat template, if it has one.
pub struct OpenModel {
    tokenizer: tokenizers::Tokenizer,
    options: EncodeOptions,
    template: Option<ChatTemplate>,
    controls: Controls,
    /// The token that the tokenizer puts before every text, if it does.
    opener: Option<String>,
    /// What the template spends on one more message of a user, and of the assistant.
    frames: Option<[usize; 2]>,
}

/// A request as a model's chat template prints it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Templated {
    /// Its tokens, with those of its images.
    pub tokens: usize,
    /// Whether a server can be relied on to frame it the same way.
    pub is_exact: bool,
    /// Whether the template has no place for the tools, so that the model never sees them.
    pub omits_tools: bool,
}

impl OpenModel {
    /// Loads `files`.
    pub fn new(files: &ModelFiles<'_>) -> Result<Self, OpenModelError> {
        let tokenizer =
            tokenizers::from_str(files.tokenizer).map_err(unreadable("tokenizer.json"))?;
        let config = files.config.map(serde_json::from_str).transpose();
        let config: Value =
            config.map_err(unreadable("tokenizer_config.json"))?.unwrap_or_default();
        let template =
            ChatTemplate::new(&config, files.template).map_err(unreadable("chat template"))?;
        let source = template.as_ref().map_or("", ChatTemplate::source);
        let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        // Tokens such as `<tool_call>` are not marked as special, but the template gives them a meaning.
        let is_markup = |text: &str| text.starts_with(['<', '[']) && source.contains(text);
        let controls = added.filter(|(_, token)| token.special || is_markup(&token.content));
        let controls = Controls::new(controls.map(|(_, token)| token.content));
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        let empty = tokenizer.encode("", &options.clone().with_add_special_tokens(true)).wait();
        let first = empty.ok().and_then(|all| tokenizer.id_to_token(*all.first()?.ids().first()?));
        let opener = first.filter(|first| template::token(&config["bos_token"]) == Some(first));
        let model = Self { tokenizer, options, template, controls, opener, frames: None };
        Ok(Self { frames: model.measure_frames(), ..model })
    }

    /// Whether it has a chat template.
    pub fn has_template(&self) -> bool {
        self.template.is_some()
    }

    /// The place in `text` of each of its control tokens, and of one that the text ends inside.
    pub fn control_tokens(&self, text: &str) -> Vec<Range<usize>> {
        self.controls.find(text)
    }

    pub(crate) fn frame(&self, role: Role) -> Option<usize> {
        Some(self.frames?[usize::from(role == Role::Assistant)])
    }

    /// A template need not take an assistant's turn alone, so the frames are found from a pair.
    fn measure_frames(&self) -> Option<[usize; 2]> {
        let turns = [Message::user("a"), Message::assistant("a"), Message::user("a")];
        let count =
            |turns| Some(self.count(&self.template.as_ref()?.render(turns, &[], None).ok()?));
        let pair = count(&turns)?.checked_sub(count(&turns[..1])? + 2 * self.count("a"))?;
        let longer = self.count("assistant").saturating_sub(self.count("user"));
        let user = pair.saturating_sub(longer) / 2;
        Some([user, pair - user])
    }
}

impl Encoder for OpenModel {
    fn count(&self, text: &str) -> usize {
        let mut tokens = Vec::with_capacity(text.len() / 3);
        // Only a vocabulary without an unknown token can fail, and no text has more tokens than bytes.
        self.tokenizer
            .encode_into(text, &self.options, &mut tokens)
            .map_or(text.len(), |()| tokens.len())
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let bound = limit.saturating_add(SEAM);
        let mut bytes = bound.saturating_mul(PROBED_BYTES);
        while bytes < text.len() / 2 {
            if self.count(&text[..text.floor_char_boundary(bytes)]) > bound {
                return None;
            }
            bytes *= 2;
        }
        Some(self.count(text)).filter(|&tokens| tokens <= limit)
    }
}

impl fmt::Debug for OpenModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenModel").finish_non_exhaustive()
    }
}

impl Counter<'_> {
    /// The request as the model's own chat template prints it, given its `variables`; or the words with
    /// which that refuses it. None without a template.
    pub fn templated(
        &self,
        messages: &[Message],
        tools: &[Tool],
        variables: Option<&Map<String, Value>>,
    ) -> Option<Result<Templated, String>> {
        let open = self.open()?;
        let template = open.template.as_ref()?;
        Some(template.render(messages, tools, variables).map(|text| {
            // llama.cpp adds it where the template does not.
            let lacks_opener = open.opener.as_ref().is_some_and(|opener| !text.starts_with(opener));
            let images: usize = messages.iter().map(|message| self.images(message)).sum();
            // One server takes a last turn of the assistant as the start of the reply, and another not.
            let is_prefill = messages.last().is_some_and(|last| last.role == Role::Assistant);
            Templated {
                tokens: self.with_margin(open.count(&text)) + usize::from(lacks_opener) + images,
                is_exact: !is_prefill && !template.prints_date(),
                omits_tools: !tools.is_empty() && !template.source().contains("tools"),
            }
        }))
    }
}
