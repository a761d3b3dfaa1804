//! `cuecard run`, against a scripted provider that the environment names.

use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::{Value, json};

use crate::{CommandOutput, command, redact, run, run_with_stdin, temp_dir_with};

const KEY: &str = "sk-live-Qx7Lm2Vb9Tn4Rc8Zk5Hd";

const FILES: [(&str, &str); 2] = [
    (
        "p.yaml",
        "model: openai/gpt-5.4-mini\ninputs: {rows: files}\nsections: [{from: rows}, {text: 'Who won?'}]",
    ),
    ("r.csv", "name,score\nAda,9\nLin,8\n"),
];

/// Runs `p.yaml` against a provider that follows `script`. The mock's address and the call's ID are redacted.
fn run_with_mock(script: impl IntoIterator<Item = MockResponse>, flags: &str) -> CommandOutput {
    let server = Mock::start(script);
    let dir = temp_dir_with(FILES);
    let mut command = command(dir.path(), &format!("run p.yaml --file rows=r.csv {flags}"));
    for provider in ["OPENAI", "ANTHROPIC"] {
        command
            .env(format!("{provider}_BASE_URL"), server.url())
            .env(format!("{provider}_API_KEY"), KEY);
    }
    let CommandOutput { code, stdout, stderr } = run_with_stdin(&mut command, b"");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.headers.values().any(|value| value.ends_with(KEY)))
    );
    let [stdout, stderr] =
        [stdout, stderr].map(|text| redact(&text.replace(&server.url(), "MOCK")));
    CommandOutput { code, stdout, stderr }
}

/// Returns a response in two chunks that cites a row, with the finish reason `stop`.
fn cited_answer<'a>(stop: Option<&'a str>) -> ModelOutput<'a> {
    ModelOutput { stop, prompt_tokens: 95, ..ModelOutput::text(&["Ada won ", "[r.csv#row:1]."]) }
}

#[test]
fn the_response_goes_to_stdout_and_its_usage_to_stderr() {
    let busy =
        MockResponse::status(503, WireFormat::OpenAi.error(503, "busy")).header("retry-after", "0");
    let whole = run_with_mock([busy.clone(), WireFormat::OpenAi.response(&cited_answer(None))], "");
    insta::assert_snapshot!(whole.transcript());
    assert_eq!(
        run_with_mock([busy, WireFormat::OpenAi.stream(&cited_answer(None))], "--stream")
            .transcript(),
        whole.transcript()
    );
}

#[test]
fn json_adds_the_reply_to_what_compile_gives() {
    let reply = run_with_mock([WireFormat::OpenAi.response(&cited_answer(None))], "--json").json();
    let compiled =
        run(temp_dir_with(FILES).path(), "compile p.yaml --file rows=r.csv --json").json();
    assert_eq!(
        [&reply["request"], &reply["manifest"]],
        [&compiled["request"], &compiled["manifest"]]
    );
    assert_eq!(
        [&reply["text"], &reply["output"]],
        [&json!("Ada won [r.csv#row:1]."), &Value::Null]
    );
    assert_eq!(
        [&reply["citations"][0]["locator"], &reply["usage"]["prompt_tokens"]],
        [&json!("row:1"), &json!(95)]
    );
    assert_eq!(reply["cost"], (95.0 * 0.75 + 2.0 * 4.5) / 1e6);

    let streamed =
        run_with_mock([WireFormat::OpenAi.stream(&cited_answer(None))], "--json --stream").stdout;
    let lines: Vec<Value> =
        streamed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines, [json!({"delta": "Ada won "}), json!({"delta": "[r.csv#row:1]."}), reply]);
}

#[test]
fn a_reply_that_fails_a_check_is_not_on_stdout() {
    let cut_off = WireFormat::OpenAi.response(&cited_answer(Some("length")));
    insta::assert_snapshot!(run_with_mock([cut_off.clone()], "").transcript());
    let report = run_with_mock([cut_off], "--json").json();
    assert_eq!(
        [&report["error"]["code"], &report["reply"]["stop"], &report["text"]],
        [&json!("reply-length"), &json!("length"), &Value::Null]
    );
}

#[test]
fn a_fallback_can_use_another_provider() {
    let output = run_with_mock(
        [MockResponse::status(402, "no credit"), WireFormat::Anthropic.reply("Ada.")],
        "--fallback claude-haiku-4-5",
    );
    assert_eq!((output.code, &*output.stdout), (0, "Ada.\n"));
    assert!(output.stderr.starts_with(
        "warning[fallback]: openai/gpt-5.4-mini failed, so the request falls back to anthropic/claude-haiku-4-5"
    ));
}

#[test]
fn an_api_key_is_never_printed_even_if_the_provider_echoes_it() {
    let echo = format!("Incorrect key {KEY}");
    for (answer, code) in [
        (MockResponse::status(401, WireFormat::OpenAi.error(401, &echo)), 2),
        (MockResponse::status(200, &echo), 2),
        (WireFormat::OpenAi.reply(&echo), 0),
    ] {
        for flags in ["", "--json"] {
            let output = run_with_mock([answer.clone()], flags);
            assert!(
                output.code == code
                    && output.transcript().contains("Incorrect key [key]")
                    && !output.transcript().contains(KEY),
                "{}",
                output.transcript()
            );
        }
    }
    let split =
        WireFormat::OpenAi.stream(&ModelOutput::text(&["Key ", &KEY[..9], &KEY[9..], " or sk"]));
    assert_eq!(run_with_mock([split], "--stream").stdout, "Key [key] or sk\n");
}

#[test]
fn headers_expand_environment_variables_and_a_base_url_can_include_the_endpoint() {
    let server = Mock::start([WireFormat::OpenAi.reply("Ada.")]);
    let settings = format!(
        "providers: {{openai: {{base_url: '{}/v1/chat/completions', headers: {{x-a: 'a $OWN, ${{OWN}}'}}}}}}",
        server.url()
    );
    let dir = temp_dir_with(FILES.into_iter().chain([("cuecard.yaml", &*settings)]));
    assert_eq!(
        run_with_stdin(command(dir.path(), "run p.yaml --file rows=r.csv").env("OWN", "b"), b"")
            .code,
        0
    );
    let request = &server.requests()[0];
    assert_eq!((&*request.target, &*request.headers["x-a"]), ("/v1/chat/completions", "a b, b"));
}

#[test]
fn errors_in_provider_settings_do_not_leak_api_keys() {
    let mut transcript = String::new();
    for provider in [
        "{api_key: KEY}",
        "{base_url: 'http://127.0.0.1:1', api_key_env: KEY}",
        "{base_url: 'me:KEY@host'}",
        "{base_url: 'http://127.0.0.1:1', api_key_env: OWN_API_KEY}",
        "{timeout: 5}",
    ] {
        let settings = format!(
            "models: {{own/m: {{window: 900}}}}\nproviders:\n  own: {}",
            provider.replace(" KEY", &format!(" {KEY}")).replace(":KEY", KEY)
        );
        let dir = temp_dir_with(FILES.into_iter().chain([("cuecard.yaml", &*settings)]));
        transcript +=
            &run(dir.path(), "run p.yaml --file rows=r.csv --model own/m --settings cuecard.yaml")
                .transcript();
    }
    assert!(!transcript.contains(KEY));
    insta::assert_snapshot!(transcript);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_replies_that_were_paid_for_and_records_the_call() {
    let slow = WireFormat::OpenAi.reply("Late").pause(0, std::time::Duration::from_secs(30));
    let server = Mock::start([WireFormat::OpenAi.reply("Early"), slow]);
    let rows = format!("n\n{}", "7\n".repeat(100));
    let prompt = "model: gpt-4o\ninputs: {rows: files}\nsections: [{from: rows, overflow: split, max_tokens: 200}]";
    let dir = temp_dir_with([("p.yaml", prompt), ("r.csv", &rows)]);
    // With one request at a time, the arrival of the second shows that the first response was read.
    let mut call = command(dir.path(), "run p.yaml --file rows=r.csv --json --concurrency 1");
    let child =
        call.env("OPENAI_BASE_URL", server.url()).env("OPENAI_API_KEY", KEY).spawn().unwrap();
    while server.requests().len() < 2 {
        std::thread::yield_now();
    }
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let ended = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!((ended.status.code(), &report["earlier"][0]["text"]), (Some(130), &json!("Early")));
    assert_eq!(run(dir.path(), "calls --json").json()["calls"][0]["error"], "cancelled");
}

#[test]
fn a_call_record_masks_an_email_address_in_a_file_name() {
    let server = Mock::start([WireFormat::OpenAi.reply("Ada")]);
    let dir = temp_dir_with([FILES[0], ("jo@example.com notes.txt", "Ada won.")]);
    let mut call = command(dir.path(), "run p.yaml --json");
    call.arg("--file=rows=jo@example.com notes.txt")
        .env("OPENAI_BASE_URL", server.url())
        .env("OPENAI_API_KEY", KEY);
    let id = run_with_stdin(&mut call, b"").json()["id"].as_str().unwrap().to_owned();
    let record = run(dir.path(), &format!("calls {id} --json")).stdout;
    assert!(record.contains("notes.txt") && !record.contains("jo@"), "{record}");
}
