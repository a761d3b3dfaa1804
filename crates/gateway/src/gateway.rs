//! The entry point, which passes each request to a prompt or to a provider.

use std::net::SocketAddr;

use bytes::Bytes;
use cuecard_api::{OperationError, Unit, invalid_request};
use cuecard_core::{Diagnostic, Error};
use cuecard_registry::{Registry, reserve_call_id};
use cuecard_runtime::{Attribution, Name};

use crate::body::Body;
use crate::client::{ClientApi, ClientRequest, Finished, ResponseSink};
use crate::headers;
use crate::json::{self, Fields};
use crate::mask::Masker;
use crate::prompt::PromptCall;
use crate::proxy::{ProxyCall, with_best_api};
use crate::route::{self, Target};
use crate::writer::ResponseFormat;

/// Serves the model APIs for one server.
pub struct Gateway {
    registry: Registry,
    masker: Masker,
    own_address: SocketAddr,
}

impl Gateway {
    /// Creates the gateway of the server that listens on `own_address`. Fails if its guard policy is not allowed.
    pub fn new(registry: Registry, own_address: SocketAddr) -> Result<Self, Diagnostic> {
        Ok(Self { masker: Masker::new(registry.runtime())?, registry, own_address })
    }

    /// Fails unless `name` is a published prompt, or a model that can be told to be a configured provider's.
    pub fn check_model(&self, name: &str) -> Result<(), Error> {
        match route::resolve(&self.registry, name, None)? {
            Target::Prompt => self.registry.resolve(name).map(drop),
            Target::Model(_) => Ok(()),
        }
    }

    /// Handles `request`. The future must run on a multi-threaded Tokio runtime, and it blocks until it first has to wait.
    pub async fn handle(
        &self,
        request: ClientRequest,
        sink: &dyn ResponseSink,
    ) -> Result<Finished, OperationError> {
        let ClientRequest { api, headers, is_beta, body: bytes, options } = request;
        let bytes = Bytes::from(bytes);
        let body = Body::split(&bytes)?;
        let name = body.get("model").and_then(json::string).filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| invalid_request("`model` must name a published prompt or a model"))?;
        Name::Foreign("model").check(&name)?;
        if api == ClientApi::Responses {
            reject_stored_state(&body)?;
        }
        let format = ResponseFormat::of(api.protocol(), name.into_owned(), &body);
        let unit = self.unit(&body)?;
        let is_strict = self.registry.runtime().settings().gateway.strict;
        let model = match self.target(api, &format.model, &body)? {
            Target::Model(model) if !is_strict || api == ClientApi::Embeddings => *model,
            target => {
                drop(body);
                let call = PromptCall::new(
                    &self.registry,
                    target,
                    format,
                    &bytes,
                    unit.as_deref(),
                    options,
                )?;
                drop(bytes);
                return if api == ClientApi::CountTokens {
                    call.count_tokens()
                } else {
                    call.respond(sink).await
                };
            }
        };

        options.check_access(|access| access.check_prompt(None))?;
        let mut attribution = Attribution::for_unit(unit);
        let call_id = reserve_call_id(&mut attribution);
        if api != ClientApi::CountTokens {
            sink.set_headers(headers::call_id(call_id));
        }
        let call = ProxyCall {
            registry: &self.registry,
            masker: &self.masker,
            own_address: self.own_address,
            api,
            format,
            model: with_best_api(model, api, &body),
            attribution,
            headers: &headers,
            is_beta,
            options: &options,
            sink,
        };
        let masked = call.mask(body, &bytes)?;
        drop(bytes);
        Ok(call.run(masked).await?)
    }

    /// Returns the user or account that the call is for: its `unit`, or else a hash of the user that it names to the provider.
    fn unit(&self, body: &Body<'_>) -> Result<Option<String>, Error> {
        if let Some(json) = body.get("unit") {
            let unit: Unit =
                serde_json::from_str(json).map_err(|error| invalid_request(error.to_string()))?;
            return Ok(Some(Name::Foreign("unit").check(&unit)?.to_owned()));
        }
        let metadata = body.get("metadata").map(Fields::of).unwrap_or_default();
        let fields = [body.get("safety_identifier"), body.get("user"), metadata.get("user_id")];
        let user =
            fields.into_iter().flatten().filter_map(json::string).find(|user| !user.is_empty());
        user.map(|user| self.registry.hashed_unit(&user)).transpose()
    }

    fn target(&self, api: ClientApi, name: &str, body: &Body<'_>) -> Result<Target, Error> {
        if api == ClientApi::Embeddings {
            return Ok(Target::Model(
                route::resolve_embedding(self.registry.runtime().settings(), name)?.into(),
            ));
        }
        // Only a prompt takes `inputs`, so a misspelled prompt name must not send them to a vendor.
        let default_vendor = (!body.is_set("inputs")).then(|| api.vendor());
        route::resolve(&self.registry, name, default_vendor)
    }
}

/// Rejects a Responses request that depends on state at the provider. The gateway could not restore the values that
/// were masked in earlier turns, and it serves no route from which to fetch a background response.
fn reject_stored_state(body: &Body<'_>) -> Result<(), Diagnostic> {
    let whole_history = "send the whole conversation in `input`";
    let fields = [
        ("previous_response_id", whole_history),
        ("conversation", whole_history),
        ("background", "stream the response instead"),
    ];
    match fields.into_iter().find(|(key, _)| body.is_set(key)) {
        Some((key, hint)) => Err(invalid_request(format!(
            "`{key}` is not supported, because cuecard does not store responses"
        ))
        .hint(hint)),
        None => Ok(()),
    }
}
