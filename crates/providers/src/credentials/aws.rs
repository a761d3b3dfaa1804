//! Signs a request to Bedrock with credentials from AWS's default chain.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials as _;
use aws_sigv4::http_request::{self, SignableBody, SignableRequest, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Request;
use reqwest::header::HeaderName;
use tokio::sync::Mutex;

use super::LibraryError;

/// Credentials are loaded again this long before they expire.
const EXPIRY_MARGIN: Duration = Duration::from_secs(60);

/// Credentials without an expiry are loaded again after this time, as in AWS's SDK, in case they were rotated.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// Returns the current credentials. The chain caches nothing itself, and may call a token service each time.
async fn credentials(region: &str) -> Result<Credentials, LibraryError> {
    static CACHED: Mutex<Option<(Credentials, SystemTime)>> = Mutex::const_new(None);
    let mut cached = CACHED.lock().await;
    let now = SystemTime::now();
    if let Some((credentials, expiry)) = &*cached
        && now + EXPIRY_MARGIN < *expiry
    {
        return Ok(credentials.clone());
    }
    let region = Region::new(region.to_owned());
    let chain = DefaultCredentialsChain::builder().region(region).build().await;
    let credentials = chain.provide_credentials().await?;
    *cached = Some((credentials.clone(), credentials.expiry().unwrap_or(now + DEFAULT_LIFETIME)));
    Ok(credentials)
}

pub(super) async fn sign(mut request: Request, region: &str) -> Result<Request, LibraryError> {
    let identity = credentials(region).await?.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let headers = request.headers().iter();
    let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body =
        SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
    let signable =
        SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
    let (instructions, _) = http_request::sign(signable, &parameters.into())?.into_parts();
    for (name, value) in instructions.headers() {
        request.headers_mut().insert(HeaderName::try_from(name)?, value.parse()?);
    }
    Ok(request)
}
