//! Reads a request's credentials: an API key, or the console's session cookie.
//!
//! Browsers also send cookies with cross-site requests. To prevent cross-site request forgery, the cookie can
//! authorize a change only together with the console's custom header. Another site cannot make a browser send
//! that header, because this server allows no cross-origin requests.

use axum::http::{HeaderMap, Method, header};
use cuecard::Code;

use crate::error::ApiError;

/// Returns the API keys in the `Authorization` header and in Anthropic's `x-api-key` header.
pub(crate) fn api_keys(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let from_header = headers.get("x-api-key").and_then(|key| key.to_str().ok());
    bearer_token(headers).into_iter().chain(from_header.map(str::trim))
}

/// Returns the API key in the `Authorization` header.
pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// Returns the session cookie's name. It includes the port because browsers share cookies between ports, so
/// two servers on one machine would otherwise sign each other out.
pub(crate) fn session_cookie_name(headers: &HeaderMap) -> String {
    let port = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok()?.rsplit_once(':')?.1.parse::<u16>().ok());
    match port {
        Some(port) => format!("cuecard_session_{port}"),
        None => "cuecard_session".to_owned(),
    }
}

/// Returns the value of the cookie called `name`.
pub(crate) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Returns the request's session token, unless the request also has an API key.
pub(crate) fn session_token<'a>(
    method: &Method,
    headers: &'a HeaderMap,
) -> Result<Option<&'a str>, ApiError> {
    let token = if api_keys(headers).next().is_none() {
        cookie(headers, &session_cookie_name(headers))
    } else {
        None
    };
    let is_from_console = headers.contains_key("x-cuecard-console")
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin");
    if token.is_some() && !method.is_safe() && !is_from_console {
        return Err(ApiError::new(
            Code::Forbidden,
            "a session makes changes only from the console's own pages",
        ));
    }
    Ok(token)
}
