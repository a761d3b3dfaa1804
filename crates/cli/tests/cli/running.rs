//! `cuecard run`, against a scripted provider that the environment names.

use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::{Value, json};

use crate::{Ran, command, finish, folder_with, run, steady};

const KEY: &str = "sk-live-Qx7Lm2Vb9Tn4Rc8Zk5Hd";

const FILES: [(&str, &str); 2] = [
    (
        "p.yaml",
        "model: openai/gpt-5.4-mini\ninputs: {rows: files}\nsections: [{from: rows}, {text: 'Who won?'}]",
    ),
    ("r.csv", "name,score\nAda,9\nLin,8\n"),
];

/// What the command printed, with the mock's port and the call's id taken out.
fn against(script: impl IntoIterator<Item = MockResponse>, flags: &str) -> Ran {
    let (server, folder) = (Mock::start(script), folder_with(FILES));
    let mut command = command(folder.path(), &format!("run p.yaml --file rows=r.csv {flags}"));
    for provider in ["OPENAI", "ANTHROPIC"] {
        command
            .env(format!("{provider}_BASE_URL"), server.url())
            .env(format!("{provider}_API_KEY"), KEY);
    }
    let Ran { code, stdout, stderr } = finish(&mut command, b"");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.headers.values().any(|value| value.ends_with(KEY)))
    );
    let [stdout, stderr] =
        [stdout, stderr].map(|text| steady(&text.replace(&server.url(), "MOCK")));
    Ran { code, stdout, stderr }
}

fn said<'a>(stop: Option<&'a str>) -> ModelOutput<'a> {
    ModelOutput { stop, prompt_tokens: 95, ..ModelOutput::text(&["Ada won ", "[r.csv#row:1]."]) }
}

#[test]
fn the_reply_goes_to_stdout_and_its_account_to_stderr() {
    let busy =
        MockResponse::status(503, WireFormat::OpenAi.error(503, "busy")).header("retry-after", "0");
    let whole = against([busy.clone(), WireFormat::OpenAi.response(&said(None))], "");
    insta::assert_snapshot!(whole.all());
    assert_eq!(
        against([busy, WireFormat::OpenAi.stream(&said(None))], "--stream").all(),
        whole.all()
    );
}

#[test]
fn json_adds_the_reply_to_what_compile_gives() {
    let reply = against([WireFormat::OpenAi.response(&said(None))], "--json").json();
    let compiled = run(folder_with(FILES).path(), "compile p.yaml --file rows=r.csv --json").json();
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

    let streamed = against([WireFormat::OpenAi.stream(&said(None))], "--json --stream").stdout;
    let lines: Vec<Value> =
        streamed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines, [json!({"delta": "Ada won "}), json!({"delta": "[r.csv#row:1]."}), reply]);
}

#[test]
fn a_reply_that_fails_a_check_is_not_on_stdout() {
    let cut_off = WireFormat::OpenAi.response(&said(Some("length")));
    insta::assert_snapshot!(against([cut_off.clone()], "").all());
    let report = against([cut_off], "--json").json();
    assert_eq!(
        [&report["error"]["code"], &report["reply"]["stop"], &report["text"]],
        [&json!("reply-length"), &json!("length"), &Value::Null]
    );
}

#[test]
fn a_fallback_may_be_of_another_provider() {
    let ran = against(
        [MockResponse::status(402, "no credit"), WireFormat::Anthropic.reply("Ada.")],
        "--fallback claude-haiku-4-5",
    );
    assert_eq!((ran.code, &*ran.stdout), (0, "Ada.\n"));
    assert!(ran.stderr.starts_with(
        "warning[fallback]: openai/gpt-5.4-mini failed, so the request falls back to anthropic/claude-haiku-4-5"
    ));
}

#[test]
fn a_key_is_never_printed_though_the_provider_says_it_back() {
    let echo = format!("Incorrect key {KEY}");
    for (answer, code) in [
        (MockResponse::status(401, WireFormat::OpenAi.error(401, &echo)), 2),
        (MockResponse::status(200, &echo), 2),
        (WireFormat::OpenAi.reply(&echo), 0),
    ] {
        for flags in ["", "--json"] {
            let ran = against([answer.clone()], flags);
            assert!(
                ran.code == code
                    && ran.all().contains("Incorrect key [key]")
                    && !ran.all().contains(KEY),
                "{}",
                ran.all()
            );
        }
    }
    let split =
        WireFormat::OpenAi.stream(&ModelOutput::text(&["Key ", &KEY[..9], &KEY[9..], " or sk"]));
    assert_eq!(against([split], "--stream").stdout, "Key [key] or sk\n");
}

#[test]
fn a_header_takes_a_variable_and_a_base_url_may_be_the_whole_route() {
    let server = Mock::start([WireFormat::OpenAi.reply("Ada.")]);
    let settings = format!(
        "providers: {{openai: {{base_url: '{}/v1/chat/completions', headers: {{x-a: 'a $OWN, ${{OWN}}'}}}}}}",
        server.url()
    );
    let folder = folder_with(FILES.into_iter().chain([("cuecard.yaml", &*settings)]));
    assert_eq!(
        finish(command(folder.path(), "run p.yaml --file rows=r.csv").env("OWN", "b"), b"").code,
        0
    );
    let request = &server.requests()[0];
    assert_eq!((&*request.target, &*request.headers["x-a"]), ("/v1/chat/completions", "a b, b"));
}

#[test]
fn settings_that_cannot_work_are_explained_without_their_keys() {
    let mut all = String::new();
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
        let folder = folder_with(FILES.into_iter().chain([("cuecard.yaml", &*settings)]));
        all += &run(
            folder.path(),
            "run p.yaml --file rows=r.csv --model own/m --settings cuecard.yaml",
        )
        .all();
    }
    assert!(!all.contains(KEY));
    insta::assert_snapshot!(all);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_replies_that_were_paid_for_and_records_the_call() {
    let slow = WireFormat::OpenAi.reply("Late").pause(0, std::time::Duration::from_secs(30));
    let (server, rows) = (
        Mock::start([WireFormat::OpenAi.reply("Early"), slow]),
        format!("n\n{}", "7\n".repeat(100)),
    );
    let prompt = "model: gpt-4o\ninputs: {rows: files}\nsections: [{from: rows, overflow: split, max_tokens: 200}]";
    let folder = folder_with([("p.yaml", prompt), ("r.csv", &rows)]);
    let mut call = command(folder.path(), "run p.yaml --file rows=r.csv --json");
    let child =
        call.env("OPENAI_BASE_URL", server.url()).env("OPENAI_API_KEY", KEY).spawn().unwrap();
    while server.requests().len() < 2 {
        std::thread::yield_now();
    }
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let ended = child.wait_with_output().unwrap();
    let said: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!((ended.status.code(), &said["earlier"][0]["text"]), (Some(130), &json!("Early")));
    assert_eq!(run(folder.path(), "calls --json").json()["calls"][0]["error"], "cancelled");
}

#[test]
fn a_record_has_no_address_that_was_in_a_files_name() {
    let (server, folder) = (
        Mock::start([WireFormat::OpenAi.reply("Ada")]),
        folder_with([FILES[0], ("jo@example.com notes.txt", "Ada won.")]),
    );
    let mut call = command(folder.path(), "run p.yaml --json");
    call.arg("--file=rows=jo@example.com notes.txt")
        .env("OPENAI_BASE_URL", server.url())
        .env("OPENAI_API_KEY", KEY);
    let id = finish(&mut call, b"").json()["id"].as_str().unwrap().to_owned();
    let record = run(folder.path(), &format!("calls {id} --json")).stdout;
    assert!(record.contains("notes.txt") && !record.contains("jo@"), "{record}");
}
