//! Keeps track of a forwarded call, and writes its record.

use std::time::Instant;

use cuecard_compiler::{Manifest, PromptIdentity, SectionSummary, Tokens, guard_warnings};
use cuecard_core::conversation::Message;
use cuecard_core::{ChatMessage, Code, Diagnostic, Price, Role, Usage};
use cuecard_guard::{Action, UntrustedValue};
use cuecard_providers::{ProviderError, ResponseReader};
use cuecard_registry::{ForwardedCall, Registry};
use cuecard_runtime::{Attribution, Options, Redactor};
use cuecard_wire::history::to_chat_message;
use http::StatusCode;
use serde_json::{Value, json};

use crate::client::{ClientApi, Finished, ResponseSink};
use crate::mask::Inspection;
use crate::report::call_report;
use crate::route::Model;
use crate::trim::Trimmed;

/// The prompt name under which forwarded calls are listed.
const NAME: &str = "gateway";

/// The typical size of a token, for estimating the output of a provider that reports no usage.
const BYTES_PER_TOKEN: usize = 4;

/// The record of a call in progress. If it is dropped unfinished, the call is recorded as cancelled.
pub(super) struct CallRecord<'a> {
    registry: &'a Registry,
    options: &'a Options,
    sink: &'a dyn ResponseSink,
    call: ForwardedCall,
    price: Option<Price>,
    started_at: Instant,
    is_finished: bool,
}

impl<'a> CallRecord<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        options: &'a Options,
        sink: &'a dyn ResponseSink,
        attribution: Attribution,
        model: &Model,
    ) -> Self {
        let manifest = Manifest {
            prompt: PromptIdentity { name: NAME.into(), version: None, checksum: "".into() },
            model: model.info.id.clone(),
            split: None,
            tokens: Tokens {
                window: if model.is_described { model.info.window } else { 0 },
                reserve: 0,
                used: 0,
                exact: false,
                estimated: Vec::new(),
                margin_percent: None,
            },
            sections: Vec::new(),
            pieces: Vec::new(),
            findings: Vec::new(),
            warnings: Vec::new(),
        };
        let price = model.info.price.clone();
        let call = ForwardedCall {
            attribution,
            key: options.access.as_ref().map(|access| access.key_name().to_owned()),
            manifest,
            response_id: None,
            error: None,
            reason: None,
            usage: Usage::default(),
            cost: price.as_ref().map(|_| 0.0),
            latency: Default::default(),
            text: None,
        };
        Self {
            registry,
            options,
            sink,
            call,
            price,
            started_at: Instant::now(),
            is_finished: false,
        }
    }

    /// Makes sure that no record is written, for a request that calls no model.
    pub(super) fn discard(&mut self) {
        self.is_finished = true;
    }

    pub(super) fn call_id(&self) -> &str {
        self.call.attribution.id.as_deref().unwrap_or_default()
    }

    pub(super) fn usage(&self) -> Usage {
        self.call.usage
    }

    pub(super) fn cost(&self) -> Option<f64> {
        self.call.cost
    }

    /// Returns the `cuecard` field of a chat completion.
    pub(super) fn report(&self) -> Value {
        call_report(&self.call.attribution, &self.call.manifest, self.call.cost, &[], &[])
    }

    /// Adds the findings and the size of a request with `message_count` messages.
    pub(super) fn set_request(&mut self, inspection: &Inspection, message_count: usize) {
        let manifest = &mut self.call.manifest;
        manifest.tokens.used = inspection.size.tokens;
        manifest.sections.push(SectionSummary {
            id: "history".into(),
            role: None,
            priority: None,
            tokens: inspection.size.tokens,
            kept: message_count,
            dropped: 0,
        });
        let changes = inspection.findings.iter().filter(|finding| finding.action >= Action::Mask);
        manifest.warnings.extend(guard_warnings(&Vec::from_iter(changes.cloned())));
        manifest.findings.clone_from(&inspection.findings);
    }

    pub(super) fn add_warning(&mut self, warning: Option<Diagnostic>) {
        self.call.manifest.warnings.extend(warning);
    }

    /// Adds the untrusted values that the response has.
    pub(super) fn add_untrusted(&mut self, values: &[UntrustedValue]) {
        let manifest = &mut self.call.manifest;
        manifest.findings.extend(values.iter().map(Into::into));
        manifest.warnings.extend(values.iter().map(UntrustedValue::to_warning));
    }

    /// Records that the response is withheld because of `error`, and returns what the client of `api` gets instead.
    pub(super) fn reject(&mut self, error: &Diagnostic, api: ClientApi) -> Finished {
        self.finish(Some(error.code));
        let body = json!({"error": {"message": error.message, "code": error.code}});
        Finished::Body(
            StatusCode::BAD_GATEWAY,
            api.error_body(StatusCode::BAD_GATEWAY, body).to_string(),
        )
    }

    pub(super) fn set_trimmed(&mut self, trimmed: Trimmed) {
        let manifest = &mut self.call.manifest;
        manifest.tokens.used = manifest.tokens.used.saturating_sub(trimmed.tokens);
        for section in &mut manifest.sections {
            section.tokens = manifest.tokens.used;
            section.kept = section.kept.saturating_sub(trimmed.messages);
            section.dropped = trimmed.messages;
        }
        let message = format!("the conversation was trimmed to fit the context window: {trimmed}");
        manifest.warnings.push(Diagnostic::warning(Code::HistoryTrimmed, message));
    }

    /// Returns whether the settings ask for the text of calls.
    pub(super) fn records_text(&self) -> bool {
        let settings = self.registry.runtime().settings().calls;
        settings.record && settings.text && !self.is_finished
    }

    /// Adds `text` to the record's text under `key`, with every kind of sensitive data masked.
    fn add_text(&mut self, key: &str, text: Value) {
        let redactor = Redactor::for_prompts(self.registry.runtime(), &[], &[]).mask_all_kinds();
        let empty = || json!({"inputs": {}, "messages": null, "reply": null});
        self.call.text.get_or_insert_with(empty)[key] = redactor.json(text);
    }

    /// Adds the request's masked `messages`. They are also its inputs, so that the call can become an eval case.
    pub(super) fn set_messages(&mut self, messages: &[Message]) {
        let (system, history): (Vec<_>, Vec<_>) =
            messages.iter().partition(|message| message.role == Role::System);
        let mut inputs =
            json!({"history": Vec::from_iter(history.into_iter().map(to_chat_message))});
        if !system.is_empty() {
            inputs["instructions"] =
                Vec::from_iter(system.into_iter().flat_map(Message::texts)).join("\n\n").into();
        }
        self.add_text("inputs", inputs);
        self.add_text("messages", json!(Vec::from_iter(messages.iter().map(to_chat_message))));
    }

    /// Adds the model's `reply`, which must still have its placeholders.
    pub(super) fn set_reply(&mut self, reply: &ChatMessage) {
        if self.records_text() {
            self.add_text("reply", json!(reply));
        }
    }

    pub(super) fn set_response_id(&mut self, id: impl FnOnce() -> Option<String>) {
        if self.call.response_id.is_none() {
            self.call.response_id = id();
        }
    }

    /// Updates the usage from what `reader` has read. What the provider has not reported is estimated.
    pub(super) fn update_usage(&mut self, reader: &ResponseReader<'_>) {
        let output_tokens = reader.output_size().div_ceil(BYTES_PER_TOKEN);
        let prompt_tokens = self.call.manifest.tokens.used;
        let usage = match reader.usage() {
            Some(usage) if reader.has_stopped() || usage.completion_tokens >= output_tokens => {
                usage
            }
            reported => Usage {
                completion_tokens: output_tokens,
                estimated: true,
                ..reported.unwrap_or(Usage { prompt_tokens, ..Usage::default() })
            },
        };
        self.set_usage(usage);
    }

    fn set_usage(&mut self, usage: Usage) {
        self.call.usage = usage;
        self.call.cost = self.price.as_ref().map(|price| usage.cost(price));
    }

    /// Notes that the provider failed. Only the first failure is kept.
    pub(super) fn set_failure(&mut self, failure: &ProviderError) {
        if self.call.error.is_some() {
            return;
        }
        self.call.error = Some(Diagnostic::from(failure).code);
        self.call.reason = Some(failure.summary());
        if self.records_text() {
            self.add_text("error", failure.to_string().into());
        }
    }

    /// Writes the record, unless it has been written. `error` applies if the provider has not failed.
    pub(super) fn finish(&mut self, error: Option<Code>) {
        if std::mem::replace(&mut self.is_finished, true) {
            return;
        }
        self.call.error = self.call.error.or(error);
        // The provider bills for a cancelled request too, even if none of its response has arrived.
        if self.call.error == Some(Code::Cancelled) && self.call.usage == Usage::default() {
            let prompt_tokens = self.call.manifest.tokens.used;
            self.set_usage(Usage { prompt_tokens, estimated: true, ..Usage::default() });
        }
        self.call.latency = self.started_at.elapsed();
        self.options.charge(self.call.cost);
        self.sink.report_usage(self.call.usage, self.call.cost);
        // This fails only if the queue of records is full, which the server's metrics count. The response goes out anyway.
        drop(self.registry.record_forwarded(&self.call));
    }
}

impl Drop for CallRecord<'_> {
    fn drop(&mut self) {
        self.finish(Some(Code::Cancelled));
    }
}
