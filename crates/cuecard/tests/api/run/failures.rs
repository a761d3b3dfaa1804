//! Tests of provider failures in each wire format. A run must recover or return a clear error, and must never
//! return part of a response as its result.

use std::time::{Duration, SystemTime};

use cuecard::{CancellationToken, ErrorKind, Inputs};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

use super::{Fixture, SIMPLE_PROMPT, error_code, error_text, immediate_retry_error, warning_codes};

/// A response in two chunks of three-byte characters, so that a stream can be cut inside a character.
const OUTPUT: ModelOutput<'_> =
    ModelOutput { chunks: &["木星", "最大"], tool_call: None, stop: None, prompt_tokens: 12 };

#[test]
fn a_rate_limited_request_is_retried_after_the_delay_in_any_of_its_forms() {
    let rate_limit_responses = |format: WireFormat| {
        let limited = || MockResponse::status(429, format.error(429, "slow down"));
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(4));
        let delay =
            json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.2s"});
        [
            limited().header("retry-after-ms", "1200").header("retry-after", "100"),
            limited().header("retry-after", "1.2"),
            limited().header("retry-after", &date),
            MockResponse::status(
                429,
                json!([{"error": {"code": 429, "message": "slow down", "details": [delay]}}]),
            ),
        ]
    };
    std::thread::scope(|scope| {
        for format in WireFormat::ALL {
            for limited in rate_limit_responses(format) {
                scope.spawn(move || {
                    let fixture = Fixture::new(format, [limited, format.reply("Jupiter.")]);
                    assert_eq!(warning_codes(&fixture.run_simple().unwrap()), ["retry"]);
                    // This is longer than any provider's default first backoff.
                    let requests = fixture.server.requests();
                    assert!(
                        requests[1].received_at - requests[0].received_at
                            >= Duration::from_millis(1200)
                    );
                });
            }
        }
    });
}

#[test]
fn a_request_is_not_retried_if_the_requested_delay_is_too_long() {
    for format in WireFormat::ALL {
        let fixture = Fixture::new(
            format,
            [MockResponse::status(429, format.error(429, "later")).header("retry-after", "3600")],
        );
        let outcome = fixture.run_simple();
        assert_eq!((error_code(&outcome), fixture.request_count()), ("provider-rate-limit", 1));
        assert!(error_text(&outcome).contains("3600"));
    }
}

#[test]
fn a_server_error_is_retried_as_often_as_in_the_providers_sdk() {
    for format in WireFormat::ALL {
        let fixture = Fixture::new(
            format,
            [
                immediate_retry_error(format, 500),
                immediate_retry_error(format, 529),
                format.reply("Jupiter."),
            ],
        );
        assert_eq!(fixture.run_simple().unwrap().text, "Jupiter.");

        let fixture = Fixture::new(format, [immediate_retry_error(format, 503)]);
        let outcome = fixture.run_simple();
        assert_eq!(
            (error_code(&outcome), fixture.request_count()),
            ("provider-unavailable", format.pick([3, 3, 5]))
        );
        assert_eq!(outcome.unwrap_err().error.kind(), ErrorKind::Failed);
    }
}

#[test]
fn a_retry_backs_off_if_the_provider_requests_no_delay() {
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [MockResponse::status(502, "<html>Bad gateway</html>"), WireFormat::OpenAi.reply("a")],
    );
    fixture.run_simple().unwrap();
    let requests = fixture.server.requests();
    assert!(requests[1].received_at - requests[0].received_at >= Duration::from_millis(375));
}

#[test]
fn a_rejected_request_is_not_retried_unless_x_should_retry_is_set() {
    for format in WireFormat::ALL {
        for (status, expected) in [
            (400, "provider-rejected"),
            (401, "provider-key"),
            (404, "provider-rejected"),
            (307, "provider-rejected"),
        ] {
            let fixture = Fixture::new(
                format,
                [immediate_retry_error(format, status).header("location", "/elsewhere")],
            );
            assert_eq!((error_code(&fixture.run_simple()), fixture.request_count()), (expected, 1));
        }
    }
    for (status, should_retry, attempts) in [(400, "true", 3), (500, "false", 1)] {
        let fixture = Fixture::new(
            WireFormat::OpenAi,
            [immediate_retry_error(WireFormat::OpenAi, status)
                .header("x-should-retry", should_retry)],
        );
        assert_eq!((fixture.run_simple().is_err(), fixture.request_count()), (true, attempts));
    }
}

#[test]
fn an_exhausted_quota_is_never_retried() {
    let per_day = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, {"retryDelay": "0s"}]);
    for (api, status, error) in [
        ("openai", 429, json!({"code": "insufficient_quota", "message": "no"})),
        ("openai", 429, json!({"type": "project_spend_limit_exceeded", "message": "no"})),
        (
            "anthropic",
            429,
            json!({"type": "rate_limit_error", "message": "no", "details": {"error_code": "enforced_spend_limit_reached"}}),
        ),
        ("anthropic", 402, json!({"type": "billing_error", "message": "no"})),
        ("gemini", 429, json!({"code": 429, "message": "no", "details": per_day})),
        ("compatible", 402, json!({"message": "Insufficient Balance"})),
        ("dashscope", 400, json!({"code": "Arrearage", "message": "no"})),
    ] {
        let response =
            MockResponse::status(status, json!({"error": error})).header("x-should-retry", "true");
        let fixture = Fixture::with_server(api, Mock::start([response]), "");
        assert_eq!(
            (error_code(&fixture.run_simple()), fixture.request_count()),
            ("provider-quota", 1),
            "{error}"
        );
    }
}

#[test]
fn insufficient_quota_from_dashscope_is_retried_as_a_rate_limit() {
    let throttled = MockResponse::status(429, json!({"error": {"code": "insufficient_quota"}}))
        .header("retry-after", "0");
    let fixture = Fixture::with_server(
        "dashscope",
        Mock::start([throttled, WireFormat::OpenAi.reply("a")]),
        "",
    );
    assert_eq!(fixture.run_simple().unwrap().text, "a");
}

#[test]
fn an_interrupted_stream_is_an_error_and_is_not_retried() {
    for format in WireFormat::ALL {
        let opening = format.opening_events(&OUTPUT);
        let mut closing = format.closing_events(&OUTPUT);
        // Some Chat Completions servers never send `[DONE]`, so there a stream is complete once it has a stop reason.
        let stop_position =
            closing.iter().position(|event| event.contains(r#""finish_reason":"stop""#));
        closing.truncate(stop_position.unwrap_or(closing.len() - 1));
        // The HTTP body ends properly, but the stream's last events are missing.
        let incomplete_streams =
            [opening.clone(), [opening.clone(), closing].concat()].map(MockResponse::events);
        // The connection closes after an event, or one or two bytes before the end of the last character.
        let bytes_after_text =
            opening.last().unwrap().rsplit_once('大').unwrap().1.len() + "\n\n".len();
        let truncated_streams = [0, bytes_after_text + 1, bytes_after_text + 2]
            .map(|bytes| MockResponse::events(opening.clone()).truncated(bytes));
        for response in incomplete_streams.into_iter().chain(truncated_streams) {
            let fixture = Fixture::new(format, [response, format.stream(&OUTPUT)]);
            let (chunks, outcome) = fixture.stream(SIMPLE_PROMPT, &Inputs::new());
            assert_eq!(
                (error_code(&outcome), fixture.request_count(), &*chunks[0]),
                ("provider-interrupted", 1, "木星")
            );
            assert_eq!(outcome.unwrap_err().reply, None);
        }
    }
}

#[test]
fn a_stream_that_ends_without_a_stop_reason_is_interrupted() {
    let events =
        [WireFormat::OpenAi.opening_events(&OUTPUT), vec!["data: [DONE]".to_owned()]].concat();
    assert_eq!(
        error_code(&Fixture::new(WireFormat::OpenAi, [MockResponse::events(events)]).run_simple()),
        "provider-interrupted"
    );
}

#[test]
fn a_failure_before_any_output_is_retried() {
    std::thread::scope(|scope| {
        for format in WireFormat::ALL {
            let opening = format.opening_events(&ModelOutput::default());
            let overloaded =
                [opening.clone(), vec![format.error_event(503, "overloaded")]].concat();
            let error_in_body = MockResponse::status(200, format.error(500, "oops"));
            for first_response in [
                MockResponse::events(opening).truncated(0),
                MockResponse::events(overloaded),
                error_in_body,
                format.response(&OUTPUT).truncated(5),
            ] {
                scope.spawn(move || {
                    let (chunks, outcome) =
                        Fixture::new(format, [first_response, format.stream(&OUTPUT)])
                            .stream(SIMPLE_PROMPT, &Inputs::new());
                    assert_eq!(
                        (chunks.concat(), warning_codes(&outcome.unwrap())[0]),
                        ("木星最大".to_owned(), "retry")
                    );
                });
            }
        }
    });
}

#[test]
fn an_error_after_status_200_is_an_error() {
    for format in WireFormat::ALL {
        let events = [
            format.opening_events(&OUTPUT),
            vec![format.error_event(503, "overloaded")],
            format.closing_events(&OUTPUT),
        ]
        .concat();
        let fixture = Fixture::new(format, [MockResponse::events(events)]);
        let outcome = fixture.stream(SIMPLE_PROMPT, &Inputs::new()).1;
        assert_eq!((error_code(&outcome), fixture.request_count()), ("provider-unavailable", 1));
        assert!(error_text(&outcome).contains("after a partial response): overloaded"));

        let fixture =
            Fixture::new(format, [MockResponse::status(200, format.error(400, "bad field"))]);
        assert_eq!(
            (error_code(&fixture.run_simple()), fixture.request_count()),
            ("provider-rejected", 1)
        );
    }
}

#[test]
fn an_empty_response_is_an_error() {
    for format in WireFormat::ALL {
        for response in
            [format.reply(""), format.reply(" \n"), format.stream(&ModelOutput::default())]
        {
            assert_eq!(error_code(&Fixture::new(format, [response]).run_simple()), "reply-empty");
        }
        for body in [
            "",
            "{}",
            r#"{"choices": [], "candidates": [], "content": []}"#,
            "<html>Sign in</html>",
        ] {
            assert_eq!(
                error_code(&Fixture::new(format, [MockResponse::status(200, body)]).run_simple()),
                "provider-malformed"
            );
        }
    }
}

#[test]
fn a_stalled_response_times_out_even_if_pings_arrive() {
    for format in WireFormat::ALL {
        let fixture = Fixture::with_server(
            format.name(),
            Mock::start([format.reply("late").pause(0, Duration::from_secs(30))]),
            "timeout: 0.1, retries: 0",
        );
        assert_eq!(error_code(&fixture.run_simple()), "provider-timeout");

        let opening = format.opening_events(&OUTPUT);
        let pings = opening.len()..opening.len() + 300;
        let events = opening
            .into_iter()
            .chain(pings.clone().map(|_| "event: ping\ndata: {\"type\": \"ping\"}".to_owned()));
        let stalled = pings.fold(MockResponse::events(events), |response, index| {
            response.pause(index, Duration::from_millis(50))
        });
        let fixture = Fixture::with_server(format.name(), Mock::start([stalled]), "timeout: 0.5");
        assert_eq!(
            (error_code(&fixture.stream(SIMPLE_PROMPT, &Inputs::new()).1), fixture.request_count()),
            ("provider-timeout", 1)
        );
    }
}

#[test]
fn a_run_can_be_cancelled_while_it_waits() {
    let format = WireFormat::OpenAi;
    for response in [
        format.reply("late").pause(0, Duration::from_secs(100)),
        MockResponse::status(429, "").header("retry-after", "100"),
    ] {
        let cancel = CancellationToken::new();
        let canceller = cancel.clone();
        let server = Mock::with_handler(move |_, _| {
            let canceller = canceller.clone();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(50));
                canceller.cancel();
            });
            response.clone()
        });
        let mut fixture = Fixture::with_server("openai", server, "");
        fixture.options.cancel = Some(cancel);
        assert_eq!((error_code(&fixture.run_simple()), fixture.request_count()), ("cancelled", 1));
    }
}

#[test]
fn a_bare_error_in_a_stream_is_reported_and_an_unknown_event_is_ignored() {
    let per_day =
        json!({"error": {"code": 429, "details": [{"violations": [{"quotaId": "PerDay"}]}]}});
    let fixture =
        Fixture::new(WireFormat::Gemini, [MockResponse::events([format!("{per_day:#}")])]);
    assert_eq!((error_code(&fixture.run_simple()), fixture.request_count()), ("provider-quota", 1));
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [MockResponse::events([r#"error: {"code": 400, "message": "bad grammar"}"#])],
    );
    assert_eq!(
        (error_code(&fixture.run_simple()), fixture.request_count()),
        ("provider-rejected", 1)
    );
    for format in WireFormat::ALL {
        let events = [
            format.opening_events(&OUTPUT),
            vec!["event: heartbeat\ndata: alive".to_owned()],
            format.closing_events(&OUTPUT),
        ];
        assert_eq!(
            Fixture::new(format, [MockResponse::events(events.concat())])
                .run_simple()
                .unwrap()
                .text,
            "木星最大"
        );
    }
}

#[test]
fn a_response_with_a_missing_or_inconsistent_stop_reason_is_an_error() {
    let choice = |reason| json!({"choices": [{"message": {"content": "Let me look"}, "finish_reason": reason}]});
    for body in [choice(json!(null)), choice(json!("tool_calls"))] {
        assert_eq!(
            error_code(
                &Fixture::new(WireFormat::OpenAi, [MockResponse::status(200, body)]).run_simple()
            ),
            "reply-stopped"
        );
    }
}

#[test]
fn the_usage_of_an_interrupted_response_is_estimated_from_what_arrived() {
    let events = WireFormat::Anthropic
        .opening_events(&ModelOutput { prompt_tokens: 9000, ..ModelOutput::text(&[" word"; 50]) });
    let usage = Fixture::new(WireFormat::Anthropic, [MockResponse::events(events)])
        .run_simple()
        .unwrap_err()
        .usage_summary
        .usage;
    assert_eq!((usage.prompt_tokens, usage.completion_tokens, usage.estimated), (9000, 50, true));
}
