//! Authorizes a request to Vertex AI with Google's Application Default Credentials.

use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials};
use reqwest::Request;
use tokio::sync::OnceCell;

use super::LibraryError;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

pub(super) async fn authorize(mut request: Request) -> Result<Request, LibraryError> {
    // The library caches the token, and refreshes it in the background.
    static CREDENTIALS: OnceCell<Credentials> = OnceCell::const_new();
    let load = async || Builder::default().with_scopes([SCOPE]).build();
    let credentials = CREDENTIALS.get_or_try_init(load).await?;
    if let CacheableResource::New { data, .. } = credentials.headers(Default::default()).await? {
        request.headers_mut().extend(data);
    }
    Ok(request)
}
