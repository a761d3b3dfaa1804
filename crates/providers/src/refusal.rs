//! Reads a provider's error: in an answer's status, headers and body, or inside a reply that began well.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use cuecard_core::Api;
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{Cause, Failure, Overflow};

/// The codes that need money or hours, and not another try.
const SPENT: [&str; 7] = [
    "Arrearage",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
];

/// The statuses that Anthropic and OpenAI give these errors when they do not come inside a stream.
const STATUSES: [(&str, u16); 11] = [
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

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i-u){}", alternatives.join("|"))).expect("the pattern is valid")
}

/// Most providers have no code for a request that is too long, only these words.
static TOO_LONG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        "context_length_exceeded|exceed_context_size_error",
        "maximum (?:context|model) length",
        "(?:prompt|input) (?:is )?too long",
        "exceeds? (?:the )?(?:available |max |maximum )?context",
        "exceeds the maximum number of tokens",
        "input tokens exceed",
        "range of input length",
    ])
});

static WINDOW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"length (?:is|of) (?:only )?(\d+)",
        r"> (\d+)",
        r"(?:allowed|context size) \(?(\d+)",
        r"limit of (\d+)",
        r"should be \[\d+, (\d+)",
    ])
});

static COUNTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"resulted in (\d+)",
        r"(\d+) in (?:the|your) (?:messages|prompt)",
        r"(\d+) input tokens",
        r"(?:too long|context limit): (\d+)",
        r"(?:token count|request) \((\d+)",
    ])
});

fn number(pattern: &Regex, text: &str) -> Option<usize> {
    pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

/// The failure that an answer with a status other than 2xx stands for.
pub(crate) fn in_answer(api: Api, status: u16, headers: &HeaderMap, body: &str) -> Failure {
    let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    // Gemini's streaming route puts its error into a list.
    let parsed = parsed.get(0).unwrap_or(&parsed);
    let mut failure = classify(api, status, parsed.get("error").unwrap_or(parsed));
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let until = |date| {
        let then = httpdate::parse_http_date(date).ok()?;
        Some(then.duration_since(SystemTime::now()).unwrap_or_default())
    };
    failure.should_retry = header("x-should-retry").and_then(|said| said.parse().ok());
    failure.wait = header("retry-after-ms")
        .and_then(|wait| seconds(wait).map(|wait| wait / 1000))
        .or_else(|| header("retry-after").and_then(|wait| seconds(wait).or_else(|| until(wait))))
        .or(failure.wait);
    failure
}

/// The failure that an `error` in a body or an event with status 200 stands for.
pub(crate) fn in_reply(api: Api, error: &Value) -> Failure {
    let numeric = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let named =
        || STATUSES.iter().find(|(name, _)| error["code"] == *name || error["type"] == *name);
    let status = numeric.filter(|code| (400..600).contains(code));
    classify(api, status.or_else(|| Some(named()?.1)).unwrap_or(500), error)
}

/// The failure in the `tail` of a stream, where Gemini writes one as bare JSON and llama.cpp after `error:`.
pub(crate) fn after_events(api: Api, tail: &[u8]) -> Option<Failure> {
    let tail = String::from_utf8_lossy(tail).replace('\r', "");
    let error = tail.rsplit("\n\n").find_map(|block| {
        serde_json::from_str::<Value>(block.trim().trim_start_matches("error:")).ok()
    })?;
    let error = error.get(0).unwrap_or(&error);
    Some(in_reply(api, error.get("error").unwrap_or(error)))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn classify(api: Api, status: u16, error: &Value) -> Failure {
    let said = [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
    let said = said.map_or_else(|| error.to_string(), str::to_owned);
    let codes = [&error["code"], &error["type"], &error["details"]["error_code"]];
    let codes = codes.into_iter().filter_map(Value::as_str);
    let details = || error["details"].as_array().into_iter().flatten();
    let violations = details().filter_map(|detail| detail["violations"].as_array()).flatten();
    let mut quotas = violations.filter_map(|violation| violation["quotaId"].as_str());
    // DashScope uses this code for mere throttling.
    let is_throttling = |code: &str| api == Api::DashScope && code == "insufficient_quota";
    let is_spent = codes.clone().any(|code| SPENT.contains(&code) && !is_throttling(code))
        || quotas.any(|quota| quota.contains("PerDay"));
    let is_too_long = || codes.clone().chain([&*said]).any(|text| TOO_LONG.is_match(text));
    let figure = |key: &str, pattern: &LazyLock<Regex>| {
        error[key].as_u64().map(|figure| figure as usize).or_else(|| number(pattern, &said))
    };
    let cause = match status {
        _ if is_spent => Cause::Quota,
        402 => Cause::Quota,
        401 | 403 => Cause::Credentials,
        429 => Cause::RateLimit,
        _ if is_too_long() => Cause::Overflow(Overflow {
            window: figure("n_ctx", &WINDOW),
            counted: figure("n_prompt_tokens", &COUNTED),
        }),
        _ if details().any(|detail| detail["reason"] == "API_KEY_INVALID") => Cause::Credentials,
        408 | 409 | 500.. => Cause::Unavailable,
        _ => Cause::Rejected,
    };
    let delay =
        details().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    let mut failure = Failure::new(cause, said);
    (failure.status, failure.wait) = (Some(status), delay.filter(|_| cause != Cause::Quota));
    failure
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_overflow_gives_its_figures() {
        let both = (Some(8192), Some(9000));
        for (said, (window, counted)) in [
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
            ("Range of input length should be [1, 8192]", (Some(8192), None)),
            ("the input length exceeds the context length", (None, None)),
        ] {
            let failure = classify(Api::Compatible, 400, &serde_json::json!({"message": said}));
            assert_eq!(failure.cause, Cause::Overflow(Overflow { window, counted }), "{said}");
        }
    }
}
