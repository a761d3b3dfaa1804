//! Translates a client's request for a provider or a prompt that expects another protocol.
//!
//! The `cuecard-wire` crate converts the JSON. This module makes the changes that depend on what real clients send
//! and real servers accept.

pub(crate) mod carrier;
mod history;
mod parameters;
mod tools;

use cuecard_api::invalid_request;
use cuecard_compiler::adapt_to_model;
use cuecard_core::Diagnostic;
use cuecard_core::conversation::{Protocol, Request};
use cuecard_wire::{decode_request, encode_request, use_chat_parameters};
use serde_json::{Map, Value, json};

pub(crate) use self::tools::FlattenedTools;
use crate::route::Model;

/// Fields that only identify or describe an item of a stored response, so that leaving them out loses nothing.
const BOOKKEEPING: [&str; 3] = ["`id`", "`status`", "`include`"];

/// What a translation changed.
#[derive(Default)]
pub(crate) struct Translation {
    pub(crate) tools: FlattenedTools,
    /// A description of each thing that was left out or changed.
    pub(crate) losses: Vec<String>,
}

impl Translation {
    /// Adapts `fields`, which have the names of Chat Completions, to `model`.
    pub(crate) fn adapt_parameters(
        &mut self,
        fields: &mut Map<String, Value>,
        model: &Model,
    ) -> Result<(), Diagnostic> {
        parameters::adapt(fields, model, &mut self.losses)
    }

    fn add_losses(&mut self, losses: Vec<String>) {
        for loss in losses {
            if !BOOKKEEPING.contains(&loss.as_str())
                && !self.losses.iter().any(|listed| listed.contains(&loss))
            {
                self.losses.push(loss);
            }
        }
    }
}

/// Decodes the `body` of a request in `protocol`.
pub(crate) fn decode(protocol: Protocol, body: &Value) -> Result<Request, Diagnostic> {
    decode_request(protocol, body).map_err(|error| invalid_request(error.to_string()))
}

/// Removes from `request` what is particular to the client's protocol.
fn generalize(request: &mut Request) -> Result<Translation, Diagnostic> {
    history::check_is_complete(&request.messages)?;
    history::reject_legacy_functions(request)?;
    history::convert_documents(&mut request.messages)?;
    let mut translation = Translation { tools: tools::flatten(request), losses: Vec::new() };
    if request.parameters.protocol == Protocol::Responses {
        history::merge_assistant_messages(&mut request.messages);
    }
    history::unpack_provider_data(&mut request.messages);
    // Client libraries send null for the parameters that are not set.
    request.parameters.fields.retain(|_, value| !value.is_null());
    translation.add_losses(use_chat_parameters(request));
    translation.add_losses(tools::apply_choice(request));
    Ok(translation)
}

/// Prepares `request` to be encoded in the protocol of `model`, which differs from the client's.
pub(crate) fn for_model(request: &mut Request, model: &Model) -> Result<Translation, Diagnostic> {
    let protocol = model.info.api.protocol();
    parameters::convert_thinking(&mut request.parameters, &model.info);
    let mut translation = generalize(request)?;
    parameters::adapt_output_format(request, &model.info, &mut translation.losses);
    history::replay_provider_data(&mut request.messages, protocol);
    if protocol == Protocol::Chat {
        history::adapt_to_chat(&mut request.messages);
    }
    translation.adapt_parameters(&mut request.parameters.fields, model)?;
    if protocol == Protocol::Anthropic {
        let default_limit = model.info.default_reserve(model.info.window);
        request.parameters.fields.entry("max_tokens").or_insert(default_limit.into());
    }
    let has_functions = request.functions().next().is_some();
    if !has_functions {
        // No other kind of tool can be translated, and providers reject a `tool_choice` without tools.
        translation.add_losses(encode_request(protocol, request, None).losses);
        request.tools.clear();
    }
    let warnings = adapt_to_model(request, &model.info);
    translation.add_losses(warnings.into_iter().map(|warning| warning.message).collect());
    translation.add_losses(encode_request(protocol, request, None).losses);
    Ok(translation)
}

/// Prepares `request` for a provider of the client's own protocol, after earlier turns were translated.
pub(crate) fn replay_earlier_turns(request: &mut Request) {
    history::unpack_provider_data(&mut request.messages);
    history::replay_provider_data(&mut request.messages, request.parameters.protocol);
}

/// Converts the `body` of a request in `protocol` to a Chat Completions body, which a prompt's inputs are taken from.
pub(crate) fn for_prompt(
    protocol: Protocol,
    body: &Value,
) -> Result<(Value, Translation), Diagnostic> {
    let mut request = decode(protocol, body)?;
    let mut translation = generalize(&mut request)?;
    history::adapt_to_chat(&mut request.messages);
    history::keep_provider_data(&mut request.messages);
    let encoded = encode_request(Protocol::Chat, &request, None);
    translation.add_losses(encoded.losses);
    Ok((json!(encoded.body), translation))
}
