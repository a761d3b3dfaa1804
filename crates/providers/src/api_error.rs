//! Converts a provider's error into a [`ProviderError`]. The error is either an HTTP error response, or an error
//! object inside a response that started successfully.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use cuecard_core::Api;
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{ContextOverflow, ProviderError, ProviderErrorKind};

/// Error codes for exhausted credit or quota. An immediate retry cannot fix these.
const QUOTA_CODES: [&str; 7] = [
    "Arrearage",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
];

/// The HTTP statuses that Anthropic and OpenAI use for these errors outside a stream.
const STATUS_BY_ERROR_TYPE: [(&str, u16); 11] = [
    ("invalid_request_error", 400),
    ("authentication_error", 401),
    ("billing_error", 402),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("insufficient_quota", 429),
    ("timeout_error", 504),
    ("overloaded_error", 529),
];

/// Compiles a case-insensitive pattern that matches any of the `alternatives`.
fn any_of(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i-u){}", alternatives.join("|"))).expect("the pattern is valid")
}

/// Matches errors about an exceeded context window. Most providers have no error code for this, only a message.
static TOO_LONG: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "context_length_exceeded|exceed_context_size_error",
        "maximum (?:context|model|prompt) length",
        "(?:prompt|input) (?:is )?too long",
        "exceeds? (?:the )?(?:available |max |maximum )?context",
        "exceeds the maximum number of tokens",
        "input tokens exceed",
        "range of input length",
        "reduce the length of the messages",
        "(?:longer|greater) than the (?:model's )?context length",
        r"`inputs` tokens \+ `max_new_tokens` must be",
        "exceeded model token limit|context window exceeds limit|prompt exceeds max length",
        r"prompt token(?:s| count of) \(?\d+\)? exceed",
        r"current length is \d+ while limit is",
    ])
});

/// Extracts the size of the context window from such a message.
static CONTEXT_WINDOW: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?:context|model|prompt) length (?:is |of |\()(?:only )?(\d+)",
        r"> (\d+)",
        r"(?:allowed|context size) \(?(\d+)",
        r"(?:limit of|limit is|token limit:|must be <=) (\d+)",
        r"model maximum \((\d+)",
        r"should be \[\d+, (\d+)",
    ])
});

/// Extracts the request's token count from such a message.
static REQUEST_TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"resulted in (\d+)",
        r"(\d+) in (?:the|your) (?:messages|prompt)",
        r"(\d+) input tokens",
        r"(?:too long|context limit): (\d+)",
        r"(?:token count|request|input|prompt tokens) \((\d+)",
        r"(?:request contains|requested:|token count of|current length is) (\d+)",
    ])
});

/// Returns the number in the first capture group of `pattern` that matched `text`.
fn captured_number(pattern: &Regex, text: &str) -> Option<usize> {
    pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

/// Converts a response with a non-2xx status.
pub(crate) fn from_http_error(
    api: Api,
    status: u16,
    headers: &HeaderMap,
    body: &str,
) -> ProviderError {
    let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    // Gemini's streaming endpoint wraps its error in an array.
    let parsed = parsed.get(0).unwrap_or(&parsed);
    let mut failure = classify(api, status, parsed.get("error").unwrap_or(parsed));
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    failure.should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
    failure.retry_after = header("retry-after-ms")
        .and_then(parse_milliseconds)
        .or_else(|| header("retry-after").and_then(parse_retry_after))
        .or(failure.retry_after);
    failure
}

/// Converts an `error` object in a body or a stream event that arrived with status 200.
pub(crate) fn from_error_object(api: Api, error: &Value) -> ProviderError {
    let numeric_code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status = match numeric_code {
        Some(status @ 400..600) => status,
        _ => STATUS_BY_ERROR_TYPE
            .iter()
            .find(|(name, _)| error["code"] == *name || error["type"] == *name)
            .map_or(500, |&(_, status)| status),
    };
    classify(api, status, error)
}

/// Looks for an error in the last bytes of a stream. Gemini writes it there as bare JSON, and llama.cpp
/// writes it after `error:`.
pub(crate) fn from_stream_tail(api: Api, tail: &[u8]) -> Option<ProviderError> {
    let tail = String::from_utf8_lossy(tail).replace('\r', "");
    let error = tail.rsplit("\n\n").find_map(|block| {
        serde_json::from_str::<Value>(block.trim().trim_start_matches("error:")).ok()
    })?;
    let error = error.get(0).unwrap_or(&error);
    Some(from_error_object(api, error.get("error").unwrap_or(error)))
}

/// Parses a `retry-after` header, which is a number of seconds or an HTTP date.
fn parse_retry_after(value: &str) -> Option<Duration> {
    parse_seconds(value).or_else(|| {
        let retry_at = httpdate::parse_http_date(value).ok()?;
        Some(retry_at.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

fn parse_milliseconds(text: &str) -> Option<Duration> {
    Some(parse_seconds(text)? / 1000)
}

fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// Decides what kind of failure the provider's `error` object describes, from its HTTP `status`, its error codes
/// and its message.
fn classify(api: Api, status: u16, error: &Value) -> ProviderError {
    let message = [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
    let mut message = message.map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter's own message is generic, and the error of the model's host is nested.
    if let Some(raw) = error["metadata"]["raw"].as_str() {
        let nested: Value = serde_json::from_str(raw).unwrap_or_default();
        message = format!("{message}: {}", nested["error"]["message"].as_str().unwrap_or(raw));
    }
    let codes = [&error["code"], &error["type"], &error["details"]["error_code"]];
    let codes = codes.into_iter().filter_map(Value::as_str);
    // Gemini lists the quotas that were exceeded, and the delay before a retry, under `details`.
    let details = || error["details"].as_array().into_iter().flatten();
    let violations = details().filter_map(|detail| detail["violations"].as_array()).flatten();
    let mut quotas = violations.filter_map(|violation| violation["quotaId"].as_str());
    // DashScope uses this code for rate limiting, not for an exhausted quota.
    let is_throttling = |code: &str| api == Api::DashScope && code == "insufficient_quota";
    let is_quota_exhausted =
        codes.clone().any(|code| QUOTA_CODES.contains(&code) && !is_throttling(code))
            || quotas.any(|quota| quota.contains("PerDay"));
    let is_too_long = || codes.clone().chain([&*message]).any(|text| TOO_LONG.is_match(text));
    let token_count = |key: &str, pattern: &LazyLock<Regex>| {
        error[key]
            .as_u64()
            .map(|count| count as usize)
            .or_else(|| captured_number(pattern, &message))
    };
    let kind = match status {
        _ if is_quota_exhausted => ProviderErrorKind::Quota,
        402 => ProviderErrorKind::Quota,
        401 | 403 => ProviderErrorKind::Credentials,
        429 => ProviderErrorKind::RateLimit,
        _ if is_too_long() => ProviderErrorKind::ContextOverflow(ContextOverflow {
            context_window: token_count("n_ctx", &CONTEXT_WINDOW),
            request_tokens: token_count("n_prompt_tokens", &REQUEST_TOKENS),
        }),
        _ if details().any(|detail| detail["reason"] == "API_KEY_INVALID") => {
            ProviderErrorKind::Credentials
        }
        408 | 409 | 500.. => ProviderErrorKind::Unavailable,
        _ => ProviderErrorKind::Rejected,
    };
    let mut failure = ProviderError::new(kind, message);
    failure.status = Some(status);
    if kind != ProviderErrorKind::Quota {
        failure.retry_after = details()
            .find_map(|detail| parse_seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    }
    failure
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn token_counts_are_parsed_from_each_providers_overflow_error() {
        let both = (Some(8192), Some(9000));
        for (message, (context_window, request_tokens)) in [
            (
                "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
                both,
            ),
            (
                "This model's maximum context length is 8192 tokens. However, you requested 9500 tokens (9000 in the messages, 500 in the completion).",
                both,
            ),
            (
                "This model's maximum context length is 8192 tokens and your request has 9000 input tokens (500 > 8192 - 9000).",
                both,
            ),
            (
                "Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.",
                both,
            ),
            ("prompt is too long: 9000 tokens > 8192 maximum", both),
            ("input length and `max_tokens` exceed context limit: 9000 + 500 > 8192", both),
            (
                "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
                both,
            ),
            ("request (9000 tokens) exceeds the available context size (8192 tokens)", both),
            (
                "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
                both,
            ),
            (
                "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
                both,
            ),
            ("Your request exceeded model token limit: 8192 (requested: 9000)", both),
            ("prompt token count of 9000 exceeds the limit of 8192", both),
            ("prompt tokens (9000) exceed model maximum (8192)", both),
            ("Current length is 9000 while limit is 8192", both),
            ("`inputs` tokens + `max_new_tokens` must be <= 8192.", (Some(8192), None)),
            ("Please reduce the length of the messages or completion.", (None, None)),
            ("The number of tokens to keep is greater than the context length.", (None, None)),
            ("invalid params, context window exceeds limit", (None, None)),
            ("Prompt exceeds max length", (None, None)),
            ("Range of input length should be [1, 8192]", (Some(8192), None)),
            ("the input length exceeds the context length", (None, None)),
        ] {
            let failure = classify(Api::Compatible, 400, &serde_json::json!({"message": message}));
            assert_eq!(
                failure.kind,
                ProviderErrorKind::ContextOverflow(ContextOverflow {
                    context_window,
                    request_tokens
                }),
                "{message}"
            );
        }
    }
}
