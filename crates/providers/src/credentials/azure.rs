//! Authorizes a request to Azure OpenAI with a token from Microsoft Entra ID.

use std::env::var;
use std::sync::Arc;

use azure_core::credentials::TokenCredential;
use azure_core::time::{Duration, OffsetDateTime};
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
};
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use tokio::sync::Mutex;

use super::LibraryError;

const SCOPE: &str = "https://cognitiveservices.azure.com/.default";

/// A token is replaced this long before it expires.
const EXPIRY_MARGIN: Duration = Duration::minutes(2);

/// Chooses a credential by the variables that Azure's SDKs read. The Rust library has no default chain.
fn credential() -> azure_core::Result<Arc<dyn TokenCredential>> {
    let client_id = var("AZURE_CLIENT_ID");
    if let (Ok(tenant), Ok(client), Ok(secret)) =
        (var("AZURE_TENANT_ID"), &client_id, var("AZURE_CLIENT_SECRET"))
    {
        return Ok(ClientSecretCredential::new(&tenant, client.clone(), secret.into(), None)?);
    }
    if var("AZURE_FEDERATED_TOKEN_FILE").is_ok() {
        return Ok(WorkloadIdentityCredential::new(None)?);
    }
    let asks_for_managed_identity = var("AZURE_TOKEN_CREDENTIALS")
        .is_ok_and(|choice| choice.eq_ignore_ascii_case("ManagedIdentityCredential"));
    if asks_for_managed_identity || var("IDENTITY_ENDPOINT").is_ok() {
        let user_assigned_id = client_id.ok().map(UserAssignedId::ClientId);
        let options = ManagedIdentityCredentialOptions { user_assigned_id, ..Default::default() };
        return Ok(ManagedIdentityCredential::new(Some(options))?);
    }
    Ok(DeveloperToolsCredential::new(None)?)
}

pub(super) async fn authorize(mut request: Request) -> Result<Request, LibraryError> {
    // The credentials for developer tools cache nothing, and would start a program for every request.
    static CACHED: Mutex<Option<(HeaderValue, OffsetDateTime)>> = Mutex::const_new(None);
    let mut cached = CACHED.lock().await;
    let header = match &*cached {
        Some((header, expiry)) if OffsetDateTime::now_utc() + EXPIRY_MARGIN < *expiry => header,
        _ => {
            let access = credential()?.get_token(&[SCOPE], None).await?;
            let mut header = HeaderValue::try_from(format!("Bearer {}", access.token.secret()))?;
            header.set_sensitive(true);
            &cached.insert((header, access.expires_on)).0
        }
    };
    request.headers_mut().insert(AUTHORIZATION, header.clone());
    Ok(request)
}
