//! Downloads a model's files from Hugging Face.

use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use reqwest::Url;
use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Endpoint, ProviderError, ProviderErrorKind, unblock};

/// A file is written in parts of this size.
const PART_BYTES: usize = 4 << 20;

/// The largest file that is downloaded: several times the weights of a large embedding model.
const MAX_FILE_BYTES: u64 = 8 << 30;

impl Endpoint {
    /// Downloads the file at `path` under the base URL to `target`. Returns whether the file exists.
    ///
    /// `on_progress` receives the bytes that have been written, and the size of the file if it is known.
    pub async fn download(
        &self,
        path: &[&str],
        target: &Path,
        on_progress: impl Fn(u64, Option<u64>) + Send + Sync + 'static,
    ) -> Result<bool, ProviderError> {
        let endpoint = self.clone();
        let url = self.url(path);
        let target = target.to_owned();
        Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                match endpoint.download_once(network, &url, &target, &on_progress).await {
                    Ok(()) => return Ok(true),
                    Err(failure) if failure.status == Some(404) => return Ok(false),
                    Err(failure) => attempts.wait_for_retry(failure, |_, _| ()).await?,
                }
            }
        })
        .await
    }

    async fn download_once(
        &self,
        network: &Network,
        url: &Url,
        target: &Path,
        on_progress: &(impl Fn(u64, Option<u64>) + Sync),
    ) -> Result<(), ProviderError> {
        // The hub redirects large files to its storage host. The API key is not sent to that host.
        let request = network.client(url, true)?.get(url.clone()).headers(self.headers.clone());
        let mut response = self
            .with_timeout(Instant::now(), async { self.check_status(request.send().await?).await })
            .await?;
        let size = response.content_length();
        let mut written = 0;
        let mut part = Vec::new();
        loop {
            let chunk =
                self.with_timeout(Instant::now(), async { Ok(response.chunk().await?) }).await?;
            part.extend_from_slice(chunk.as_deref().unwrap_or_default());
            if chunk.is_none() || part.len() >= PART_BYTES {
                on_progress(written, size);
                written = write_part(target.to_owned(), written, std::mem::take(&mut part)).await?;
            }
            if chunk.is_none() {
                on_progress(written, Some(written));
                return Ok(());
            }
        }
    }
}

/// Writes `part` after the first `written` bytes of `target`, and returns the file's new size.
async fn write_part(target: PathBuf, written: u64, part: Vec<u8>) -> Result<u64, ProviderError> {
    let size = written + part.len() as u64;
    if size > MAX_FILE_BYTES {
        return Err(ProviderError::new(
            ProviderErrorKind::Malformed,
            format!("the file is larger than {} GB", MAX_FILE_BYTES >> 30),
        ));
    }
    let write = move || {
        let mut file = if written == 0 {
            File::create(target)
        } else {
            File::options().append(true).open(target)
        }?;
        file.write_all(&part)
    };
    unblock(write).await.map_err(|error| {
        ProviderError::new(ProviderErrorKind::Malformed, format!("it cannot be saved: {error}"))
    })?;
    Ok(size)
}
