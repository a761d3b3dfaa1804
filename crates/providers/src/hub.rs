//! Downloads a model's small files from Hugging Face.

use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Endpoint, ProviderError, transport};

impl Endpoint {
    /// Downloads the text file at `path` under the base URL. Returns `None` if the file does not exist.
    pub async fn download(&self, path: &[&str]) -> Result<Option<String>, ProviderError> {
        let endpoint = self.clone();
        let url = self.url(path);
        Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                // The hub redirects large files to its storage host. The API key is not sent to that host.
                let request = network.client(&url, true)?.get(url.clone());
                let response = async {
                    let response = request.headers(endpoint.headers.clone()).send().await?;
                    transport::read_text(endpoint.check_status(response).await?).await
                };
                match endpoint.with_timeout(Instant::now(), response).await {
                    Ok(text) => return Ok(Some(text)),
                    Err(failure) if failure.status == Some(404) => return Ok(None),
                    Err(failure) => attempts.wait_for_retry(failure, |_, _| ()).await?,
                }
            }
        })
        .await
    }
}
