//! Downloads a model's small files from Hugging Face.

use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Endpoint, Failure, transport};

impl Endpoint {
    /// The text of the file at `path` below the base URL; none if there is no such file.
    pub async fn download(&self, path: &[&str]) -> Result<Option<String>, Failure> {
        let (endpoint, url) = (self.clone(), self.url(path));
        Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                // The hub sends large files on to its storage. The key does not follow them there.
                let request = network.client(&url, true)?.get(url.clone());
                let answer = async { transport::text(endpoint.send(request).await?).await };
                match endpoint.in_time(Instant::now(), answer).await {
                    Ok(text) => return Ok(Some(text)),
                    Err(failure) if failure.status == Some(404) => return Ok(None),
                    Err(failure) => attempts.after(failure, |_, _| ()).await?,
                }
            }
        })
        .await
    }
}
