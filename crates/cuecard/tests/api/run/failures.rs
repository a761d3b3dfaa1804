//! A provider that fails, in each wire format: the right result or a clear error, and never part of a reply.

use std::time::{Duration, SystemTime};

use cuecard::{CancellationToken, ErrorKind, Inputs};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

use super::{ASK, Rig, code, passing, said, warnings};

const SAID: ModelOutput<'_> =
    ModelOutput { chunks: &["木星", "最大"], tool_call: None, stop: None, prompt_tokens: 12 };

#[test]
fn a_rate_limit_is_waited_out_however_the_wait_is_named() {
    let waits = |wire: WireFormat| {
        let limited = || MockResponse::status(429, wire.error(429, "slow down"));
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
        for (wire, limited) in
            WireFormat::ALL.into_iter().flat_map(|wire| waits(wire).map(|one| (wire, one)))
        {
            scope.spawn(move || {
                let rig = Rig::new(wire, [limited, wire.reply("Jupiter.")]);
                assert_eq!(warnings(&rig.ask().unwrap()), ["retry"]);
                // Longer than any provider's own first wait.
                let requests = rig.server.requests();
                assert!(
                    requests[1].received_at - requests[0].received_at
                        >= Duration::from_millis(1200)
                );
            });
        }
    });
}

#[test]
fn a_wait_that_is_too_long_is_not_sat_out() {
    for wire in WireFormat::ALL {
        let rig = Rig::new(
            wire,
            [MockResponse::status(429, wire.error(429, "later")).header("retry-after", "3600")],
        );
        let outcome = rig.ask();
        assert_eq!((code(&outcome), rig.sent()), ("provider-rate-limit", 1));
        assert!(said(&outcome).contains("3600"));
    }
}

#[test]
fn a_fault_is_retried_as_often_as_the_providers_sdk_does() {
    for wire in WireFormat::ALL {
        let rig = Rig::new(wire, [passing(wire, 500), passing(wire, 529), wire.reply("Jupiter.")]);
        assert_eq!(rig.ask().unwrap().text, "Jupiter.");

        let rig = Rig::new(wire, [passing(wire, 503)]);
        let outcome = rig.ask();
        assert_eq!((code(&outcome), rig.sent()), ("provider-unavailable", wire.pick([3, 3, 5])));
        assert_eq!(outcome.unwrap_err().error.kind(), ErrorKind::Failed);
    }
}

#[test]
fn without_a_named_wait_it_backs_off() {
    let rig = Rig::new(
        WireFormat::OpenAi,
        [MockResponse::status(502, "<html>Bad gateway</html>"), WireFormat::OpenAi.reply("a")],
    );
    rig.ask().unwrap();
    let requests = rig.server.requests();
    assert!(requests[1].received_at - requests[0].received_at >= Duration::from_millis(375));
}

#[test]
fn a_refusal_is_not_retried_unless_the_provider_says() {
    for wire in WireFormat::ALL {
        for (status, expected) in [
            (400, "provider-rejected"),
            (401, "provider-key"),
            (404, "provider-rejected"),
            (307, "provider-rejected"),
        ] {
            let rig = Rig::new(wire, [passing(wire, status).header("location", "/elsewhere")]);
            assert_eq!((code(&rig.ask()), rig.sent()), (expected, 1));
        }
    }
    for (status, told, attempts) in [(400, "true", 3), (500, "false", 1)] {
        let rig = Rig::new(
            WireFormat::OpenAi,
            [passing(WireFormat::OpenAi, status).header("x-should-retry", told)],
        );
        assert_eq!((rig.ask().is_err(), rig.sent()), (true, attempts));
    }
}

#[test]
fn a_spent_quota_is_never_retried() {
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
        let answer =
            MockResponse::status(status, json!({"error": error})).header("x-should-retry", "true");
        let rig = Rig::with(api, Mock::start([answer]), "");
        assert_eq!((code(&rig.ask()), rig.sent()), ("provider-quota", 1), "{error}");
    }
}

#[test]
fn dashscopes_insufficient_quota_is_only_throttling() {
    let throttled = MockResponse::status(429, json!({"error": {"code": "insufficient_quota"}}))
        .header("retry-after", "0");
    let rig = Rig::with("dashscope", Mock::start([throttled, WireFormat::OpenAi.reply("a")]), "");
    assert_eq!(rig.ask().unwrap().text, "a");
}

#[test]
fn a_stream_that_is_cut_is_an_error_and_is_not_begun_again() {
    for wire in WireFormat::ALL {
        let (opening, mut nearly) = (
            wire.opening_events(&SAID),
            [wire.opening_events(&SAID), wire.closing_events(&SAID)].concat(),
        );
        nearly.pop();
        // Closed in good order, hung up on, and hung up on inside each byte of the last character.
        let inside = opening.last().unwrap().rsplit_once('大').unwrap().1.len() + 2;
        let cuts = [0, inside + 1, inside + 2]
            .map(|bytes| MockResponse::events(opening.clone()).truncated(bytes));
        for answer in [MockResponse::events(opening.clone()), MockResponse::events(nearly)]
            .into_iter()
            .chain(cuts)
        {
            let rig = Rig::new(wire, [answer, wire.stream(&SAID)]);
            let (pieces, outcome) = rig.stream(ASK, &Inputs::new());
            assert_eq!(
                (code(&outcome), rig.sent(), &*pieces[0]),
                ("provider-interrupted", 1, "木星")
            );
            assert_eq!(outcome.unwrap_err().reply, None);
        }
    }
}

#[test]
fn done_without_a_reason_to_stop_is_a_cut() {
    let events =
        [WireFormat::OpenAi.opening_events(&SAID), vec!["data: [DONE]".to_owned()]].concat();
    assert_eq!(
        code(&Rig::new(WireFormat::OpenAi, [MockResponse::events(events)]).ask()),
        "provider-interrupted"
    );
}

#[test]
fn what_breaks_before_any_output_is_tried_again() {
    std::thread::scope(|scope| {
        for wire in WireFormat::ALL {
            let opening = wire.opening_events(&ModelOutput::default());
            let overloaded = [opening.clone(), vec![wire.error_event(503, "overloaded")]].concat();
            let in_body = MockResponse::status(200, wire.error(500, "oops"));
            for first in [
                MockResponse::events(opening).truncated(0),
                MockResponse::events(overloaded),
                in_body,
                wire.response(&SAID).truncated(5),
            ] {
                scope.spawn(move || {
                    let (pieces, outcome) =
                        Rig::new(wire, [first, wire.stream(&SAID)]).stream(ASK, &Inputs::new());
                    assert_eq!(
                        (pieces.concat(), warnings(&outcome.unwrap())[0]),
                        ("木星最大".to_owned(), "retry")
                    );
                });
            }
        }
    });
}

#[test]
fn an_error_after_status_200_is_an_error() {
    for wire in WireFormat::ALL {
        let events = [
            wire.opening_events(&SAID),
            vec![wire.error_event(503, "overloaded")],
            wire.closing_events(&SAID),
        ]
        .concat();
        let rig = Rig::new(wire, [MockResponse::events(events)]);
        let outcome = rig.stream(ASK, &Inputs::new()).1;
        assert_eq!((code(&outcome), rig.sent()), ("provider-unavailable", 1));
        assert!(said(&outcome).contains("after a partial response): overloaded"));

        let rig = Rig::new(wire, [MockResponse::status(200, wire.error(400, "bad field"))]);
        assert_eq!((code(&rig.ask()), rig.sent()), ("provider-rejected", 1));
    }
}

#[test]
fn an_empty_reply_is_an_error() {
    for wire in WireFormat::ALL {
        for answer in [wire.reply(""), wire.reply(" \n"), wire.stream(&ModelOutput::default())] {
            assert_eq!(code(&Rig::new(wire, [answer]).ask()), "reply-empty");
        }
        for body in [
            "",
            "{}",
            r#"{"choices": [], "candidates": [], "content": []}"#,
            "<html>Sign in</html>",
        ] {
            assert_eq!(
                code(&Rig::new(wire, [MockResponse::status(200, body)]).ask()),
                "provider-malformed"
            );
        }
    }
}

#[test]
fn silence_times_out_and_pings_do_not_put_that_off() {
    for wire in WireFormat::ALL {
        let rig = Rig::with(
            wire.name(),
            Mock::start([wire.reply("late").pause(0, Duration::from_secs(30))]),
            "timeout: 0.1, retries: 0",
        );
        assert_eq!(code(&rig.ask()), "provider-timeout");

        let opening = wire.opening_events(&SAID);
        let pings = opening.len()..opening.len() + 300;
        let events = opening
            .into_iter()
            .chain(pings.clone().map(|_| "event: ping\ndata: {\"type\": \"ping\"}".to_owned()));
        let stalled = pings.fold(MockResponse::events(events), |answer, index| {
            answer.pause(index, Duration::from_millis(50))
        });
        let rig = Rig::with(wire.name(), Mock::start([stalled]), "timeout: 0.5");
        assert_eq!((code(&rig.stream(ASK, &Inputs::new()).1), rig.sent()), ("provider-timeout", 1));
    }
}

#[test]
fn a_run_can_be_cancelled_while_it_waits() {
    let wire = WireFormat::OpenAi;
    for answer in [
        wire.reply("late").pause(0, Duration::from_secs(100)),
        MockResponse::status(429, "").header("retry-after", "100"),
    ] {
        let cancel = CancellationToken::new();
        let calls_off = cancel.clone();
        let server = Mock::with_handler(move |_, _| {
            let calls_off = calls_off.clone();
            std::thread::spawn(move || {
                (std::thread::sleep(Duration::from_millis(50)), calls_off.cancel())
            });
            answer.clone()
        });
        let mut rig = Rig::with("openai", server, "");
        rig.options.cancel = Some(cancel);
        assert_eq!((code(&rig.ask()), rig.sent()), ("cancelled", 1));
    }
}

#[test]
fn an_error_that_is_no_event_is_read_and_an_unknown_event_is_passed_over() {
    let per_day =
        json!({"error": {"code": 429, "details": [{"violations": [{"quotaId": "PerDay"}]}]}});
    let rig = Rig::new(WireFormat::Gemini, [MockResponse::events([format!("{per_day:#}")])]);
    assert_eq!((code(&rig.ask()), rig.sent()), ("provider-quota", 1));
    let rig = Rig::new(
        WireFormat::OpenAi,
        [MockResponse::events([r#"error: {"code": 400, "message": "bad grammar"}"#])],
    );
    assert_eq!((code(&rig.ask()), rig.sent()), ("provider-rejected", 1));
    for wire in WireFormat::ALL {
        let events = [
            wire.opening_events(&SAID),
            vec!["event: heartbeat\ndata: alive".to_owned()],
            wire.closing_events(&SAID),
        ];
        assert_eq!(
            Rig::new(wire, [MockResponse::events(events.concat())]).ask().unwrap().text,
            "木星最大"
        );
    }
}

#[test]
fn a_body_that_does_not_say_it_is_finished_is_not_taken_for_it() {
    let choice = |reason| json!({"choices": [{"message": {"content": "Let me look"}, "finish_reason": reason}]});
    for body in [choice(json!(null)), choice(json!("tool_calls"))] {
        assert_eq!(
            code(&Rig::new(WireFormat::OpenAi, [MockResponse::status(200, body)]).ask()),
            "reply-stopped"
        );
    }
}

#[test]
fn a_broken_reply_is_billed_for_what_came() {
    let events = WireFormat::Anthropic
        .opening_events(&ModelOutput { prompt_tokens: 9000, ..ModelOutput::text(&[" word"; 50]) });
    let usage = Rig::new(WireFormat::Anthropic, [MockResponse::events(events)])
        .ask()
        .unwrap_err()
        .usage_summary
        .usage;
    assert_eq!((usage.prompt_tokens, usage.completion_tokens, usage.estimated), (9000, 50, true));
}
