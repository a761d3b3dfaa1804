//! OpenAI's `/embeddings`, which compatible servers have too.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Cause, Endpoint, Failure, refusal, transport, wire};

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    data: Vec<Entry>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Entry {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Endpoint {
    /// A vector for each of `texts`, in order, from one request.
    pub async fn embed(&self, model: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
        let body = json!({"model": model, "input": texts, "encoding_format": "float"});
        let (url, body) = (self.url(&["embeddings"]), Bytes::from(body.to_string()));
        let (endpoint, wanted) = (self.clone(), texts.len());
        Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                let answer =
                    async { transport::text(endpoint.post(network, &url, &body).await?).await };
                let answer = endpoint.in_time(Instant::now(), answer).await;
                match answer.and_then(|answer| endpoint.vectors(&answer, wanted)) {
                    Ok(vectors) => return Ok(vectors),
                    Err(failure) => attempts.after(failure, |_, _| ()).await?,
                }
            }
        })
        .await
    }

    fn vectors(&self, answer: &str, wanted: usize) -> Result<Vec<Vec<f32>>, Failure> {
        let Body { mut data, error } = wire::parse(answer)?;
        if let Some(error) = error {
            return Err(refusal::in_reply(self.api, &error));
        }
        data.sort_by_key(|entry| entry.index);
        let is_sound = |(place, entry): (usize, &Entry)| {
            entry.index.is_none_or(|index| index == place)
                && entry.embedding.iter().all(|value| value.is_finite())
                && entry.embedding.iter().any(|&value| value != 0.0)
        };
        match data.iter().enumerate().filter(|&entry| is_sound(entry)).count() {
            sound if sound == wanted && data.len() == wanted => {
                Ok(data.into_iter().map(|entry| entry.embedding).collect())
            }
            sound => Err(Failure::new(
                Cause::Malformed,
                format!("{sound} sound vectors for {wanted} texts"),
            )),
        }
    }
}
