//! Serves a published prompt as if it were a model.

mod call;
mod request;
mod strict;

use cuecard_api::{OperationError, operations};
use cuecard_compiler::Inputs;
use cuecard_core::conversation::Protocol;
use cuecard_registry::{Registry, Served, reserve_call_id};
use cuecard_runtime::{Options, Run};
use serde_json::Value;

use self::call::ChatCall;
pub use self::request::ChatRequest;
use self::request::REASONING;
use crate::client::{Finished, ResponseSink};
use crate::headers;
use crate::report::{call_report, translation_warning};
use crate::route::{Model, Target};
use crate::translate::{self, Translation};
use crate::writer::{Ending, ResponseFormat, ResponseWriter};

/// A call of a prompt that is ready to run.
pub(crate) struct PromptCall<'a> {
    registry: &'a Registry,
    call: ChatCall,
    format: ResponseFormat,
    translation: Translation,
}

/// Parses a request `body` in `protocol`, as if it were a chat completion request.
fn parse_request(
    protocol: Protocol,
    body: &[u8],
) -> Result<(ChatRequest, Translation), OperationError> {
    let mut body = operations::parse_json(body)?;
    if protocol == Protocol::Chat {
        return Ok((operations::deserialize(body)?, Translation::default()));
    }
    let mut take =
        |key| body.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default();
    let inputs = take("inputs");
    let unit = take("unit");
    let (mut chat, translation) = translate::for_prompt(protocol, &body)?;
    chat["inputs"] = inputs;
    chat["unit"] = unit;
    Ok((operations::deserialize(chat)?, translation))
}

impl<'a> PromptCall<'a> {
    /// Maps the request `body` to the inputs of the prompt for `target`, starting from the `defaults` options.
    pub(crate) fn new(
        registry: &'a Registry,
        target: Target,
        format: ResponseFormat,
        body: &[u8],
        unit: Option<&str>,
        defaults: Options,
    ) -> Result<Self, OperationError> {
        let (mut request, mut translation) = parse_request(format.protocol, body)?;

        // Plain text is the default, so asking for it is the same as giving no format.
        request.response_format.take_if(|format| format["type"] == "text");
        let (mut served, model) = match target {
            Target::Prompt => {
                (registry.serve_within_limits(&request.model, unit, &defaults)?, None)
            }
            Target::Model(model) => {
                defaults.check_access(|access| access.check_prompt(None))?;
                let prompt = strict::prompt(registry.runtime(), request.response_format.as_ref())?;
                (Served::new(prompt, unit)?, Some(model.info.id))
            }
        };
        reserve_call_id(&mut served.attribution);
        let is_built_in = model.is_some();
        let mut options = Options { model, record: Some(served.attribution.clone()), ..defaults };
        let inputs = request.take_parameters(is_built_in).and_then(|mut parameters| {
            if format.protocol != Protocol::Chat {
                let info = registry.runtime().model(Some(&served.prompt), &options)?;
                translation
                    .adapt_parameters(&mut parameters, &Model { info, is_described: true })?;
            }
            options.parameters = parameters;
            request.into_inputs(&served.prompt, is_built_in)
        });
        // Rejecting the request through a run records it as a failed call.
        let inputs = inputs.map_err(|error| {
            OperationError::Run(
                Run::new(registry.runtime(), &served.prompt, &Inputs::new(), &options)
                    .reject(error.into()),
            )
        })?;
        Ok(Self {
            registry,
            call: ChatCall { served, inputs, options, is_built_in },
            format,
            translation,
        })
    }

    /// Returns the size of the compiled request, without calling the model.
    pub(crate) fn count_tokens(&self) -> Result<Finished, OperationError> {
        let ChatCall { served, inputs, options, .. } = &self.call;
        let compiled = self.registry.runtime().compile(&served.prompt, inputs, options)?;
        Ok(Finished::token_count(compiled.manifest.tokens.used))
    }

    /// Runs the prompt, and writes its response.
    pub(crate) async fn respond(self, sink: &dyn ResponseSink) -> Result<Finished, OperationError> {
        let Self { registry, call, format, translation } = self;
        let attribution = &call.served.attribution;
        let call_id = attribution.id.as_deref().unwrap_or_default();
        sink.set_headers(headers::call_id(call_id));
        sink.set_headers(headers::dropped(&translation.losses));
        if format.is_streamed {
            sink.expect_stream();
        }
        let mut writer = ResponseWriter::new(&format, call_id, sink);
        let mut on_text = |text: &str| writer.write_text(text);
        let outcome =
            call.run(registry.runtime(), format.is_streamed.then_some(&mut on_text)).await;
        let summary = outcome
            .as_ref()
            .map_or_else(|failed| &failed.usage_summary, |reply| &reply.usage_summary);
        let usage = summary.usage;
        let cost = summary.cost;
        sink.report_usage(usage, cost);
        sink.set_headers(headers::cost(cost));
        let reply = outcome.map_err(OperationError::Run)?;

        if format.protocol == Protocol::Chat
            && let Some(Value::String(reasoning)) =
                reply.message.provider_data.as_ref().and_then(|data| data.get(REASONING))
        {
            writer.write_reasoning(reasoning);
        }
        let warnings = [
            call.served.warnings.clone(),
            Vec::from_iter(translation_warning(&translation.losses)),
            reply.warnings,
        ]
        .concat();
        let report =
            call_report(attribution, &reply.compiled.manifest, cost, &reply.citations, &warnings);
        Ok(writer.finish(
            Ending { message: reply.message, stop: reply.stop, usage, report },
            &translation.tools,
        ))
    }
}
