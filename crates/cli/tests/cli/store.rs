//! The commands of the registry and of experiments. Their rules are tested in the `cuecard` crate.

use std::path::Path;

use cuecard_mock::{Mock, WireFormat};
use serde_json::json;

use crate::{command, redact, run, run_with_stdin, temp_dir_with};

const FILES: [(&str, &str); 2] = [
    (
        "one.yaml",
        "name: greet\nmodel: openai/gpt-5.4-mini\nsafety: [Never swear.]\nsections:\n  - text: hello\n",
    ),
    ("two.yaml", "name: greet\nmodel: openai/gpt-5.4-mini\nsections:\n  - text: hello!\n"),
];

/// Runs each line of `script` as a command, and returns the commands with their output.
fn transcript(dir: &Path, script: &str) -> String {
    let step = |line: &str| {
        let output = run(dir, line);
        let exit =
            if output.code == 0 { String::new() } else { format!("(exit {})\n", output.code) };
        format!("$ cuecard {}\n{}{}{exit}\n", line.trim(), output.stdout, output.stderr)
    };
    redact(&script.lines().map(step).collect::<String>())
}

#[test]
fn a_prompt_is_published_compared_promoted_and_rolled_back() {
    insta::assert_snapshot!(transcript(
        temp_dir_with(FILES).path(),
        "list
         publish one.yaml --label production --message first
         publish one.yaml
         diff greet two.yaml --strict
         publish two.yaml --author release-bot
         promote greet
         promote greet@2 -m shorter
         compile greet@1 --request
         rollback greet
         archive greet@2
         compile greet@2
         compile gret
         list
         list greet
         show greet
         log"
    ));
}

#[test]
fn an_experiment_is_created_fed_from_a_file_and_stopped() {
    let dir = temp_dir_with(FILES);
    let first = transcript(
        dir.path(),
        "experiment create t1 --arm a=one.yaml --arm b=two.yaml --metric stars --range 1..5 --min-units 10 --tuning 40
         experiment assign t1 s2
         experiment record t1 s2 5 --key k
         experiment record t1 s2 5 --key k
         experiment record t1 s2 -1
         experiment record t1 nobody 4
         experiment stop t1 --promote",
    );
    let row = |number: usize| {
        let assignment = run(dir.path(), &format!("experiment assign t1 u{number} --json")).json();
        let base_stars = if assignment["arm"] == "b" { 4 } else { 2 };
        format!("u{number},{}\n", base_stars + number % 2)
    };
    let rows: String = (0..30).map(row).collect();
    std::fs::write(dir.path().join("f.csv"), format!("Unit,Stars\n{rows}")).unwrap();
    let second = transcript(
        dir.path(),
        "experiment record t1 --file f.csv\nexperiment stop t1 --promote\nexperiment list",
    );
    insta::assert_snapshot!(first + &second);
}

#[test]
fn a_run_uses_the_users_variant_and_accepts_feedback() {
    let dir = temp_dir_with(FILES);
    let server = Mock::start([WireFormat::OpenAi.reply("Hello.")]);
    let json = |arguments: &str| {
        let mut command = command(dir.path(), &format!("{arguments} --json"));
        run_with_stdin(
            command.env("OPENAI_BASE_URL", server.url()).env("OPENAI_API_KEY", "none"),
            b"",
        )
        .json()
    };
    let published = json("publish one.yaml --label production");
    assert_eq!([&published["name"], &published["version"]], ["greet", "1"]);
    json("experiment create t1 --arm a=greet --arm b=two.yaml");
    let reply = json("run greet --unit s2");
    assert_eq!(reply["request"]["messages"][0]["content"], "hello!");
    assert_eq!(json("experiment assign t1 s2"), json!({"arm": "b", "prompt": "greet@2"}));

    let id = reply["id"].as_str().unwrap();
    assert_eq!(json(&format!("feedback {id} 1"))["experiments"], json!(["t1"]));
    assert_eq!(json("feedback --unit s2 0.5")["experiments"], json!(["t1"]));
    let report = json("experiment report t1");
    assert_eq!(
        json!([report["winner"], report["arms"][1]["units"], report["arms"][1]["mean"]]),
        json!([null, 1, 0.75])
    );
    assert_eq!(json("calls --unit s2")["calls"][0]["id"], id);
    assert_eq!(json(&format!("calls {id}"))["manifest"], reply["manifest"]);
}

#[test]
fn an_export_is_piped_into_the_store_that_the_environment_names() {
    let dir = temp_dir_with(FILES.into_iter().chain([("cuecard.yaml", "store: data/prompts.db")]));
    run(dir.path(), "publish one.yaml");
    assert_eq!(
        std::fs::read_dir(dir.path().join("data")).unwrap().count(),
        1,
        "it is one file once it is closed"
    );
    let elsewhere = |arguments, stdin: &str| {
        run_with_stdin(
            command(dir.path(), arguments).env("CUECARD_STORE", "moved.db"),
            stdin.as_bytes(),
        )
    };
    assert_eq!(elsewhere("list --json", "").json(), json!({"prompts": []}));
    assert_eq!(elsewhere("import", &run(dir.path(), "export").stdout).stdout, "2 rows imported\n");
    assert_eq!(elsewhere("show greet@1", "").stdout, run(dir.path(), "show greet@1").stdout);
    assert_eq!(run(dir.path(), "export all.jsonl").code, 0);
    assert_eq!(run(dir.path(), "export all.jsonl").code, 1, "an export never overwrites a file");
}

#[test]
fn expect_keeps_a_repeated_command_from_moving_a_label_again() {
    let dir = temp_dir_with(FILES);
    transcript(dir.path(), "publish one.yaml --label production\npublish two.yaml");
    for command in ["promote greet@2 --expect 1 --json", "rollback greet --expect 2 --json"] {
        assert_eq!(run(dir.path(), command).code, 0);
        let repeated = run(dir.path(), command);
        assert_eq!(repeated.code, 1);
        assert_eq!(repeated.json()["error"]["code"], "unexpected-version");
    }
}

#[test]
fn two_arms_with_one_name_are_rejected() {
    let dir = temp_dir_with(FILES);
    let arms = "--arm a=one.yaml --arm b=two.yaml --arm a=two.yaml";
    let output = run(dir.path(), &format!("experiment create t1 {arms} --json"));
    assert_eq!(output.json()["error"]["message"], "two arms have the same name");
}

#[test]
fn a_list_that_is_longer_than_one_page_is_printed_whole() {
    let dir = temp_dir_with(FILES);
    let labels: String = (0..1000).map(|number| format!(" --label l{number}")).collect();
    assert_eq!(run(dir.path(), &format!("publish one.yaml{labels}")).code, 0);
    let log = run(dir.path(), "log --json").json();
    assert_eq!(log["events"].as_array().unwrap().len(), 1001);
    assert_eq!(log["events"][1000]["action"], "publish");
}
