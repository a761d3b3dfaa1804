//! The request that goes to the provider, and the ways in which it changes to fit the context window.

use bytes::Bytes;
use cuecard_compiler::MAX_TOKENS_FIELDS;
use cuecard_core::Diagnostic;
use cuecard_core::conversation::{Protocol, Request};
use cuecard_providers::ContextOverflow;
use cuecard_runtime::{Options, Runtime};
use cuecard_tokens::Counter;
use cuecard_wire::encode_request;

use crate::body::not_json;
use crate::json;
use crate::route::Model;
use crate::translate::{self, Translation};
use crate::trim::{Trimmed, request_tokens, trim};

/// The share of a request that is kept when the provider reports an overflow without any numbers.
const BLIND_RETRY_SHARE: f64 = 0.7;

/// The share of the provider's limit to aim for, since its count and ours differ from one text to the next.
const SAFETY_SHARE: f64 = 0.97;

/// A request to a provider.
pub(super) struct Outgoing<'a> {
    runtime: &'a Runtime,
    options: &'a Options,
    model: &'a Model,
    /// The protocol that the client used.
    source: Protocol,
    /// The body to send.
    pub(super) body: Bytes,
    /// The untrimmed request, once it has been decoded. Most requests never are.
    decoded: Option<Request>,
    /// The value for `stream`, if a translation has to set it.
    stream: Option<bool>,
    /// The token budget of the last trim, and what it cut.
    last_trim: Option<(usize, Trimmed)>,
}

impl<'a> Outgoing<'a> {
    /// Starts from the client's masked `body` in the protocol `source`.
    pub(super) fn new(
        runtime: &'a Runtime,
        options: &'a Options,
        model: &'a Model,
        source: Protocol,
        body: String,
    ) -> Self {
        Self {
            runtime,
            options,
            model,
            source,
            body: body.into(),
            decoded: None,
            stream: None,
            last_trim: None,
        }
    }

    pub(super) fn trimmed(&self) -> Option<Trimmed> {
        self.last_trim.map(|(_, trimmed)| trimmed)
    }

    /// Returns the untrimmed request.
    pub(super) fn request(&mut self) -> Result<&mut Request, Diagnostic> {
        let request = match self.decoded.take() {
            Some(request) => request,
            None => translate::decode(self.source, &json::parse(&self.body).map_err(not_json)?)?,
        };
        Ok(self.decoded.insert(request))
    }

    /// Translates the request to the model's protocol.
    pub(super) fn translate(&mut self, is_streamed: bool) -> Result<Translation, Diagnostic> {
        let model = self.model;
        let translation = translate::for_model(self.request()?, model)?;
        self.stream = Some(is_streamed);
        self.encode();
        Ok(translation)
    }

    /// Replays the provider data that the client kept from translated responses.
    pub(super) fn replay_earlier_turns(&mut self) {
        if let Ok(request) = self.request() {
            translate::replay_earlier_turns(request);
            self.encode();
        }
    }

    /// Removes Anthropic's thinking blocks, and returns whether there were any.
    pub(super) fn remove_thinking(&mut self) -> bool {
        let has_removed = self.request().is_ok_and(Request::remove_thinking);
        if has_removed {
            self.encode();
        }
        has_removed
    }

    /// Counts the tokens of the untrimmed request.
    pub(super) fn count_tokens(&mut self) -> Result<usize, Diagnostic> {
        self.request()?;
        self.with_counter(request_tokens)
    }

    /// Trims the request, which certainly exceeds the model's context window, if that can make it fit.
    pub(super) fn trim_to_window(&mut self) {
        let window = self.model.info.window;
        if let Ok(reserve) = self.reserve(window) {
            self.trim_to(window - reserve, window);
        }
    }

    /// Trims the request further after the provider reported an `overflow`. Returns whether it is worth sending again.
    pub(super) fn trim_after(&mut self, overflow: ContextOverflow) -> bool {
        let Ok(untrimmed) = self.count_tokens() else { return false };
        let sent = untrimmed.saturating_sub(self.trimmed().map_or(0, |trimmed| trimmed.tokens));
        let described_window = self.model.is_described.then_some(self.model.info.window);
        let window = overflow.context_window.or(described_window);
        let usable = window.and_then(|window| Some(window - self.reserve(window).ok()?));
        // The provider's counts are converted to ours in proportion.
        let scaled = |tokens: usize, counted: usize| {
            (sent as f64 * tokens as f64 / counted as f64 * SAFETY_SHARE) as usize
        };
        match (window.zip(usable), overflow.request_tokens) {
            (Some((window, usable)), Some(counted)) if counted > usable => self.trim_to(
                scaled(usable, counted),
                scaled(window, counted).min(sent.saturating_sub(1)),
            ),
            // The request fits, so the cause is an output limit that would leave too little of the conversation.
            (Some(_), Some(_)) if overflow.context_window.is_some() => false,
            _ => {
                let budget = (sent as f64 * BLIND_RETRY_SHARE) as usize;
                self.trim_to(budget.min(usable.unwrap_or(budget)), sent.saturating_sub(1))
            }
        }
    }

    /// Returns how many tokens of `window` to leave for the response.
    fn reserve(&mut self, window: usize) -> Result<usize, Diagnostic> {
        let default = self.model.info.default_reserve(window);
        let fields = &self.request()?.parameters.fields;
        let mut names = MAX_TOKENS_FIELDS.iter().chain(&["max_output_tokens"]);
        let limit = names.find_map(|name| fields.get(*name)?.as_u64());
        Ok(limit.map_or(default, |limit| (limit as usize).min(window / 2)))
    }

    /// Trims the request to `budget` tokens. If it cannot get below `limit`, it is left as it is, and this returns false.
    fn trim_to(&mut self, budget: usize, limit: usize) -> bool {
        let attempt = self.with_counter(|request, counter| {
            let mut request = request.clone();
            let trimmed = trim(&mut request, counter, budget);
            (trimmed.tokens > 0 && request_tokens(&request, counter) <= limit)
                .then(|| (self.body_of(&request), trimmed))
        });
        let Ok(Some((body, trimmed))) = attempt else { return false };
        self.body = body;
        self.last_trim = Some((budget, trimmed));
        true
    }

    /// Sets the body from the decoded request, trimmed as it last was.
    fn encode(&mut self) {
        let is_trimmed =
            self.last_trim.take().is_some_and(|(budget, _)| self.trim_to(budget, usize::MAX));
        if !is_trimmed && let Some(request) = &self.decoded {
            self.body = self.body_of(request);
        }
    }

    fn body_of(&self, request: &Request) -> Bytes {
        encode_request(self.model.info.api.protocol(), request, self.stream).body.to_vec().into()
    }

    /// Runs `work` on the request, which must have been decoded.
    fn with_counter<T>(
        &self,
        work: impl FnOnce(&Request, &Counter<'_>) -> T,
    ) -> Result<T, Diagnostic> {
        let request = self.decoded.as_ref().expect("the request has been decoded");
        self.runtime.with_counter(&self.model.info, self.options, |counter| {
            work(request, &counter.with_cache(&self.runtime.cache.counts))
        })
    }
}
