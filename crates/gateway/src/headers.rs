//! Decides which HTTP headers pass through the gateway, and builds cuecard's own.

use http::{HeaderMap, HeaderValue};

/// The request headers that are forwarded. A name that ends in a hyphen is a prefix. Others are not forwarded,
/// because proxies in front of the server add credentials and addresses under names that cannot all be known.
const FORWARDED: [&str; 20] = [
    "anthropic-",
    "conversation_id",
    "http-referer",
    "idempotency-key",
    "openai-",
    "originator",
    "session-id",
    "session_id",
    "thread-id",
    "traceparent",
    "tracestate",
    "user-agent",
    "x-anthropic-",
    "x-app",
    "x-claude-code-",
    "x-client-request-id",
    "x-codex-",
    "x-openai-",
    "x-stainless-",
    "x-title",
];

/// The response headers that are not passed on. They describe the connection to the provider, or would apply the
/// provider's browser policies to this server.
const WITHHELD: [&str; 17] = [
    "access-control-",
    "alt-svc",
    "clear-site-data",
    "connection",
    "content-encoding",
    "content-length",
    "date",
    "keep-alive",
    "location",
    "proxy-",
    "set-cookie",
    "strict-transport-security",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-content-type-options",
    "x-cuecard-",
];

/// Proxies commonly reject a response whose headers exceed 4 KB in all.
const MAX_VALUE_BYTES: usize = 1000;

fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| name == *entry || (entry.ends_with('-') && name.starts_with(entry)))
}

fn filtered(headers: &HeaderMap, keep: impl Fn(&str) -> bool) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| keep(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Returns the client's headers that go to the provider. `more` has further names from the settings.
pub(crate) fn for_provider(headers: &HeaderMap, more: &[String]) -> HeaderMap {
    filtered(headers, |name| {
        let is_credential = matches!(name, "authorization" | "x-api-key" | "cookie");
        let is_configured = more.iter().any(|entry| entry.eq_ignore_ascii_case(name));
        is_listed(&FORWARDED, name) || (is_configured && !is_credential)
    })
}

/// Returns the provider's headers that go to the client. `content-type` is kept only if `keeps_body` is true.
pub(crate) fn for_client(headers: &HeaderMap, keeps_body: bool) -> HeaderMap {
    filtered(headers, |name| !is_listed(&WITHHELD, name) && (keeps_body || name != "content-type"))
}

/// Builds one header. Anything in `text` that a header cannot hold becomes `?`.
fn header(name: &'static str, text: &str) -> HeaderMap {
    let printable = text.chars().map(|c| if c.is_ascii_graphic() || c == ' ' { c } else { '?' });
    let value = HeaderValue::try_from(String::from_iter(printable.take(MAX_VALUE_BYTES)));
    let mut headers = HeaderMap::new();
    headers.insert(name, value.expect("the text is printable ASCII"));
    headers
}

/// Returns the headers that identify the call `id`. A provider's own `x-request-id` replaces cuecard's.
pub(crate) fn call_id(id: &str) -> HeaderMap {
    let mut headers = header("x-cuecard-call-id", id);
    headers.extend(header("x-request-id", id));
    headers
}

/// Returns the header with a call's cost in US dollars, if that is known.
pub(crate) fn cost(dollars: Option<f64>) -> HeaderMap {
    let rounded = dollars.map(|dollars| (dollars * 1e10).round() / 1e10);
    rounded.map(|dollars| header("x-cuecard-cost", &dollars.to_string())).unwrap_or_default()
}

/// Returns the header that says what was cut to fit the context window.
pub(crate) fn trimmed(summary: &str) -> HeaderMap {
    header("x-cuecard-trimmed", summary)
}

/// Returns the header that lists what a translation could not express, if there is anything.
pub(crate) fn dropped(losses: &[String]) -> HeaderMap {
    if losses.is_empty() {
        HeaderMap::new()
    } else {
        header("x-cuecard-dropped", &losses.join("; "))
    }
}
