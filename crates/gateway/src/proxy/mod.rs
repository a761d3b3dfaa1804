//! Forwards a request to a provider's model, and returns the response.

mod convert;
mod outgoing;
mod record;
mod relay;
mod review;
mod send;

use std::net::SocketAddr;

use bytes::Bytes;
use cuecard_api::invalid_request;
use cuecard_core::conversation::Protocol;
use cuecard_core::{Api, Code, Diagnostic, Effort, Error, Reservation, Tokenizer};
use cuecard_guard::{Action, Kind, ProvenanceCheck};
use cuecard_providers::{Endpoint, Operation, ResponseReader};
use cuecard_registry::Registry;
use cuecard_runtime::{Attribution, Options};
use http::HeaderMap;
use serde_json::{Map, Value};

use self::convert::Conversion;
use self::outgoing::Outgoing;
use self::record::CallRecord;
use self::relay::Relay;
use self::review::Review;
use self::send::{Destination, Recovery, send};
use crate::body::Body;
use crate::client::{ClientApi, Finished, ResponseSink};
use crate::headers;
use crate::mask::{Inspection, Masker, provenance};
use crate::report::translation_warning;
use crate::route::Model;
use crate::translate::Translation;
use crate::writer::ResponseFormat;

/// A request is close to the context window if its text takes this share. Images and framing add to the text.
const CLOSE_SHARE: f64 = 0.6;

/// The size from which a request may be close to a context window that is not known.
const CLOSE_TOKENS: usize = 32_000;

/// A call of a provider's model.
pub(crate) struct ProxyCall<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) masker: &'a Masker,
    /// The address that this server listens on.
    pub(crate) own_address: SocketAddr,
    pub(crate) api: ClientApi,
    pub(crate) format: ResponseFormat,
    pub(crate) model: Model,
    pub(crate) attribution: Attribution,
    pub(crate) headers: &'a HeaderMap,
    pub(crate) is_beta: bool,
    pub(crate) options: &'a Options,
    pub(crate) sink: &'a dyn ResponseSink,
}

/// A client's request after the guard has been applied.
pub(crate) struct MaskedRequest {
    body: String,
    /// The body as the client sent it, if it has untrusted text that the response must be compared with.
    original: Option<(Bytes, Reservation)>,
    inspection: Inspection,
    message_count: usize,
    /// Whether the client asked the provider to shorten the conversation itself.
    is_managed_by_provider: bool,
}

/// Returns `model` with the API that a request to `api` is sent through.
pub(crate) fn with_best_api(model: Model, api: ClientApi, body: &Body<'_>) -> Model {
    let info = &model.info;
    let uses_responses = match api {
        ClientApi::Responses => info.api == Api::OpenAi || info.needs_responses_api(false, None),
        // The client chose Chat Completions, so it gets that API's behaviour wherever the model has it.
        ClientApi::Chat => info.needs_responses_api(false, None),
        ClientApi::Messages | ClientApi::CountTokens => {
            info.needs_responses_api(body.is_set("tools"), Some(Effort::Medium))
        }
        ClientApi::Embeddings => false,
    };
    if uses_responses {
        Model { info: model.info.with_protocol(Protocol::Responses), ..model }
    } else {
        model
    }
}

impl ProxyCall<'_> {
    /// Applies the guard to `body`, which is split from `bytes`. A request that is blocked is recorded as a failed call.
    pub(crate) fn mask(&self, mut body: Body<'_>, bytes: &Bytes) -> Result<MaskedRequest, Error> {
        body.fields.retain(|key, _| key != "unit" && key != "inputs");
        body.set_text("model", self.model.info.name());
        if self.adds_usage() {
            let given = serde_json::from_str(body.get("stream_options").unwrap_or_default());
            let mut stream_options: Map<String, Value> = given.unwrap_or_default();
            stream_options.insert("include_usage".into(), true.into());
            body.set_json("stream_options", Value::from(stream_options).to_string());
        }
        let inspection = self
            .masker
            .mask(&mut body)
            .inspect_err(|error| self.new_record().finish(Some(error.first().code)))?;
        let policy = self.masker.provenance_policy();
        let blocks =
            policy.may_block_calls() || policy.action(&Kind::UntrustedLink) == Action::Block;
        let has_unchecked_calls =
            body.get("n").is_some_and(|count| count != "1") || body.is_set("functions");
        if blocks && inspection.has_untrusted_text && has_unchecked_calls {
            return Err(invalid_request(
                "the guard cannot check a response to `n` above 1 or to `functions`",
            )
            .hint("ask for one response, and use `tools`")
            .into());
        }
        let mut original = None;
        if inspection.has_untrusted_text {
            // The request's own reservation ends when its stream starts.
            let memory = Reservation::default();
            memory.try_acquire(bytes.len(), "the request")?;
            original = Some((bytes.clone(), memory));
        }
        let messages = body.fields.get("messages").or(body.fields.get("input"));
        Ok(MaskedRequest {
            body: body.to_text(),
            original,
            message_count: messages.map_or(0, |field| field.items.len()),
            is_managed_by_provider: inspection.has_compaction
                || body.is_set("context_management")
                || body.get("truncation") == Some(r#""auto""#)
                || body.is_set("transforms"),
            inspection,
        })
    }

    /// Returns whether the provider is asked for a stream's usage although the client did not ask for it. A budget needs
    /// that, because an estimate misses hidden reasoning.
    fn adds_usage(&self) -> bool {
        self.api == ClientApi::Chat
            && self.format.is_streamed
            && !self.format.include_usage
            && self.options.access.as_ref().is_some_and(|access| access.has_budget())
    }

    fn new_record(&self) -> CallRecord<'_> {
        let mut record = CallRecord::new(
            self.registry,
            self.options,
            self.sink,
            self.attribution.clone(),
            &self.model,
        );
        if self.api == ClientApi::CountTokens {
            record.discard();
        }
        record
    }

    /// Sends `request`, passes the response on, and records the call.
    pub(crate) async fn run(&self, request: MaskedRequest) -> Result<Finished, Error> {
        let mut record = self.new_record();
        let result =
            self.options.unless_cancelled(self.exchange(request, &mut record)).await.flatten();
        record.finish(result.as_ref().err().map(|error| error.code));
        Ok(result?)
    }

    async fn exchange(
        &self,
        request: MaskedRequest,
        record: &mut CallRecord<'_>,
    ) -> Result<Finished, Diagnostic> {
        let MaskedRequest { body, original, inspection, message_count, is_managed_by_provider } =
            request;
        self.options.check_access(|access| access.check_model(&self.model.info))?;
        let runtime = self.registry.runtime();
        let settings = &runtime.settings().gateway;
        let destination = Destination {
            endpoint: &self.endpoint()?,
            operation: self.operation(),
            model: self.model.info.name(),
            headers: headers::for_provider(self.headers, &settings.forward_headers),
            is_beta: self.is_beta,
        };
        record.set_request(&inspection, message_count);
        let mut outgoing =
            Outgoing::new(runtime, self.options, &self.model, self.format.protocol, body);
        let translation = self.prepare(&mut outgoing, &inspection, record)?;
        if !destination.endpoint.offers(destination.operation) {
            return self.answer_locally(&mut outgoing);
        }

        let may_trim = settings.trim && matches!(destination.operation, Operation::Chat { .. });
        if may_trim && !is_managed_by_provider && self.certainly_overflows(&inspection) {
            outgoing.trim_to_window();
            self.announce_trim(&outgoing);
        }
        let recovery = Recovery {
            may_trim,
            checks_stream: may_trim
                && self.model.info.api == Api::Responses
                && self.is_close_to_window(&inspection),
            has_masks: inspection.masks.is_some(),
        };
        if destination.operation == (Operation::Chat { is_streamed: true }) {
            self.sink.expect_stream();
        }
        let answer = send(&destination, &mut outgoing, recovery).await;
        self.announce_trim(&outgoing);
        if let Some(trimmed) = outgoing.trimmed() {
            record.set_trimmed(trimmed);
        }
        // A slow stream must not keep these copies of its request in memory.
        drop(outgoing);

        let Self { api, sink, ref format, .. } = *self;
        let masks = inspection.masks.as_ref();
        let reader = ResponseReader::new(destination.endpoint);
        let policy = self.masker.provenance_policy();
        let check =
            original.as_ref().map(|(body, _)| ProvenanceCheck::new(policy, || provenance(body)));
        let review = check.as_ref().map(|check| Review::new(check, masks));
        let result = async {
            let answer = answer?;
            if let Some(failure) = &answer.failure {
                record.set_failure(failure);
            }
            match &translation {
                Some(Translation { tools, .. }) => {
                    Conversion { api, format, tools, masks, reader, review, record, sink }
                        .run(answer)
                        .await
                }
                None => {
                    let hides_usage = self.adds_usage();
                    Relay { api, hides_usage, masks, reader, review, record, sink }
                        .run(answer)
                        .await
                }
            }
        };
        result.await.map_err(|failure| {
            record.set_failure(&failure);
            Diagnostic::from(&failure)
        })
    }

    fn announce_trim(&self, outgoing: &Outgoing<'_>) {
        if let Some(trimmed) = outgoing.trimmed() {
            self.sink.set_headers(headers::trimmed(&trimmed.to_string()));
        }
    }

    fn endpoint(&self) -> Result<Endpoint, Diagnostic> {
        let info = &self.model.info;
        let endpoint = self.registry.runtime().settings().providers.endpoint(
            info.provider(),
            info.api,
            self.options,
        )?;
        if endpoint.is_served_by(self.own_address) {
            let message =
                format!("the base URL of `{}` is this server's own address", info.provider());
            return Err(Diagnostic::error(Code::ProviderSettings, message).hint(
                "start the server without the base URL variable that points your clients at it",
            ));
        }
        Ok(endpoint)
    }

    fn operation(&self) -> Operation {
        match self.api {
            ClientApi::CountTokens => Operation::CountTokens,
            ClientApi::Embeddings => Operation::Embeddings,
            _ => Operation::Chat { is_streamed: self.format.is_streamed },
        }
    }

    /// Records the request's text if the settings ask for it, and translates the request if the provider needs that.
    fn prepare(
        &self,
        outgoing: &mut Outgoing<'_>,
        inspection: &Inspection,
        record: &mut CallRecord<'_>,
    ) -> Result<Option<Translation>, Diagnostic> {
        if self.api == ClientApi::Embeddings {
            return Ok(None);
        }
        if record.records_text()
            && let Ok(request) = outgoing.request()
        {
            record.set_messages(&request.messages);
        }
        if self.model.info.api.protocol() == self.format.protocol {
            if inspection.has_provider_data {
                outgoing.replay_earlier_turns();
            }
            return Ok(None);
        }
        let translation = outgoing.translate(self.format.is_streamed)?;
        record.add_warning(translation_warning(&translation.losses));
        self.sink.set_headers(headers::dropped(&translation.losses));
        Ok(Some(translation))
    }

    /// Answers a request that the provider has no endpoint for.
    fn answer_locally(&self, outgoing: &mut Outgoing<'_>) -> Result<Finished, Diagnostic> {
        if self.api == ClientApi::CountTokens {
            return outgoing.count_tokens().map(Finished::token_count);
        }
        let message = format!(
            "the provider `{}` has no OpenAI-compatible embeddings endpoint",
            self.model.info.provider()
        );
        Err(invalid_request(message))
    }

    /// Returns whether the request's text alone exceeds the context window, however the provider counts it.
    fn certainly_overflows(&self, inspection: &Inspection) -> bool {
        let info = &self.model.info;
        let is_exact = info.tokenizer == Tokenizer::O200kBase && info.margin.is_none();
        let min_tokens = if is_exact {
            inspection.size.content_tokens
        } else {
            inspection.size.min_tokens as usize
        };
        // Anthropic's `context-1m` beta enlarges the context window.
        let mut betas =
            self.headers.get_all("anthropic-beta").iter().filter_map(|value| value.to_str().ok());
        self.model.is_described
            && min_tokens > info.window
            && !betas.any(|list| list.contains("context-1m"))
    }

    fn is_close_to_window(&self, inspection: &Inspection) -> bool {
        let close = (self.model.info.window as f64 * CLOSE_SHARE) as usize;
        inspection.size.tokens > if self.model.is_described { close } else { CLOSE_TOKENS }
    }
}
