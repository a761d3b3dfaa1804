//! Calls OpenAI's `/embeddings` endpoint, which compatible servers also provide.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Endpoint, Operation, ProviderError, ProviderErrorKind, api_error, transport};

/// The body of a response from `/embeddings`.
#[derive(Deserialize)]
struct EmbeddingsResponse {
    #[serde(default)]
    data: Vec<EmbeddingEntry>,
    error: Option<Value>,
    #[serde(default)]
    usage: Value,
}

/// The vectors of some texts, and the number of input tokens if the provider reported it.
type Embedded = (Vec<Vec<f32>>, Option<usize>);

/// The vector of one text.
#[derive(Deserialize)]
struct EmbeddingEntry {
    /// The position of the text in the request. Some servers omit it.
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Endpoint {
    /// Embeds `texts` in one request, and returns their vectors in the same order, with the tokens that were billed.
    pub async fn embed(&self, model: &str, texts: &[&str]) -> Result<Embedded, ProviderError> {
        let body = json!({"model": model, "input": texts, "encoding_format": "float"});
        let url = self.operation_url(Operation::Embeddings, model);
        let body = Bytes::from(body.to_string());
        let endpoint = self.clone();
        let expected = texts.len();
        Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                let response = async {
                    transport::read_text(endpoint.post(network, &url, &body).await?).await
                };
                let response = endpoint.with_timeout(Instant::now(), response).await;
                match response.and_then(|response| endpoint.parse_vectors(&response, expected)) {
                    Ok(vectors) => return Ok(vectors),
                    Err(failure) => attempts.wait_for_retry(failure, |_, _| ()).await?,
                }
            }
        })
        .await
    }

    /// Parses `response`, which must hold exactly `expected` vectors, each finite and not all zero.
    fn parse_vectors(&self, response: &str, expected: usize) -> Result<Embedded, ProviderError> {
        let EmbeddingsResponse { mut data, error, usage } = cuecard_wire::parse_response(response)
            .map_err(|error| ProviderError::new(ProviderErrorKind::Malformed, error))?;
        if let Some(error) = error {
            return Err(api_error::from_error_object(self.api, &error));
        }
        data.sort_by_key(|entry| entry.index);
        let is_valid = |(position, entry): &(usize, &EmbeddingEntry)| {
            entry.index.is_none_or(|index| index == *position)
                && entry.embedding.iter().all(|value| value.is_finite())
                && entry.embedding.iter().any(|&value| value != 0.0)
        };
        let valid_count = data.iter().enumerate().filter(is_valid).count();
        if valid_count != expected || data.len() != expected {
            let detail = format!("received {valid_count} valid vectors for {expected} texts");
            return Err(ProviderError::new(ProviderErrorKind::Malformed, detail));
        }
        let tokens = usize::deserialize(&usage["prompt_tokens"]).ok();
        Ok((data.into_iter().map(|entry| entry.embedding).collect(), tokens))
    }
}
