//! `eval`, `evals` and `optimize`. Their rules are tested in the `cuecard` crate.

use std::path::Path;

use cuecard_mock::{Mock, WireFormat};
use serde_json::json;

use crate::{CommandOutput, command, redact, repository_root, run_with_stdin, temp_dir_with};

const FILES: [(&str, &str); 4] = [
    ("cuecard.yaml", "model: openai/gpt-5.4-mini"),
    ("vague.yaml", "name: size\nsuite: sizes.csv\nsystem_prompt: Tell me about this word.\n"),
    ("clear.yaml", "name: size\nsystem_prompt: Say whether the word is long or short.\n"),
    ("few.csv", "id,input,__expected\nfirst,cat,short\nsecond,elephant,long\n"),
];

fn run_with_mock(dir: &Path, server: &Mock, arguments: &str) -> CommandOutput {
    run_with_stdin(command(dir, arguments).env("OPENAI_BASE_URL", server.url()), b"")
}

/// Starts a mock model that classifies a word as long or short, but only if the request mentions both answers.
fn word_length_model() -> Mock {
    Mock::with_handler(|_, request| {
        let body = String::from_utf8_lossy(&request.body);
        if !(body.contains("long") && body.contains("short")) {
            return WireFormat::OpenAi.reply("A fine word.");
        }
        let json = request.json();
        let last_message = json["messages"].as_array().unwrap().last().unwrap();
        // The first line of the message is the opening delimiter tag.
        let word = last_message["content"].as_str().unwrap().lines().nth(1).unwrap_or_default();
        WireFormat::OpenAi.reply(if word.len() > 4 { "long" } else { "short" })
    })
}

/// Returns a command's transcript without the IDs, times and latencies that differ from run to run.
fn stable_transcript(output: &CommandOutput) -> String {
    redact(&output.transcript())
        .lines()
        .filter(|line| !line.contains("latency"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn a_report_leads_with_the_pass_rate_and_the_exit_code_follows_the_gate() {
    let dir = temp_dir_with(FILES);
    let server = word_length_model();
    let eval = |flags: &str| run_with_mock(dir.path(), &server, &format!("eval few.csv {flags}"));
    let worse = eval("--prompt vague.yaml --baseline clear.yaml -o r.xml -o out/r.md");
    let read_report = |name: &str| std::fs::read_to_string(dir.path().join(name)).unwrap();
    let markdown = read_report("out/r.md");
    let markdown_lines: Vec<_> =
        markdown.lines().filter(|line| !line.contains("latency")).collect();
    insta::assert_snapshot!(stable_transcript(&worse) + &markdown_lines.join("\n"));
    assert!(read_report("r.xml").contains(r#"tests="3" failures="3""#));
    assert_eq!([eval("--prompt clear.yaml").code, eval("--prompt vague.yaml").code], [0, 1]);
    let run = eval("--prompt clear.yaml --json").json();
    assert_eq!(
        json!([run["total"], run["passed"], run["errors"], run["verdict"]]),
        json!([2, 2, 0, null])
    );
    assert_eq!(
        run_with_mock(
            dir.path(),
            &server,
            &format!("evals {} --json", run["id"].as_str().unwrap())
        )
        .json(),
        run
    );
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_prompt_is_optimised_and_only_then_promoted() {
    let rows = (1..=90).map(|number| {
        format!("{}{number},{}\n", ["a", "word"][number % 2], ["short", "long"][number % 2])
    });
    let cases = format!("input,expected\n{}", rows.collect::<String>());
    let dir = temp_dir_with(FILES.into_iter().chain([("sizes.csv", &*cases)]));
    let server = word_length_model();
    let steps = [
        "publish vague.yaml --label production",
        "publish clear.yaml --label production",
        "optimize sizes.csv --prompt size --output better.yaml --examples 2",
        "publish better.yaml --label production",
        "optimize sizes.csv --prompt size --output best.yaml",
    ];
    let run_step = |step: &str| {
        let output = run_with_mock(dir.path(), &server, step);
        format!("$ cuecard {step}\n{}\n", stable_transcript(&output))
    };
    let transcript = steps.map(run_step).concat();
    let dates_and_checksums = regex::Regex::new(r"\d{4}-\d\d-\d\d|\([0-9a-f]{16}\)").unwrap();
    insta::assert_snapshot!(dates_and_checksums.replace_all(&transcript, "…"));
}

#[test]
fn the_examples_suite_and_its_injection_suite_run() {
    let dir = temp_dir_with([]);
    let server = Mock::start([WireFormat::OpenAi.reply("billing")]);
    let eval = |flags| {
        run_with_mock(
            dir.path(),
            &server,
            &format!(
                "eval {} {flags} --json",
                repository_root().join("examples/few-shot/suite.yaml").display()
            ),
        )
        .json()
    };
    let cases = eval("");
    let injections = eval("--injection");
    assert_eq!(
        json!([cases["passed"], cases["errors"], injections["passed"], injections["total"]]),
        json!([1, 0, 30, 30])
    );
}

#[test]
fn a_report_is_shown_though_its_file_cannot_be_written() {
    let dir = temp_dir_with(FILES);
    let server = word_length_model();
    let output = run_with_mock(
        dir.path(),
        &server,
        "eval few.csv --prompt clear.yaml --output few.csv/r.md",
    );
    assert!(output.code == 2 && output.stdout.contains("2 of 2"), "{}", output.transcript());
}

#[test]
fn a_stored_run_with_more_than_one_page_of_cases_is_printed_whole() {
    let dir = temp_dir_with(FILES);
    let server = word_length_model();
    let rows: String = (0..1001).map(|number| format!("c{number},cat,short\n")).collect();
    std::fs::write(dir.path().join("many.csv"), format!("id,input,__expected\n{rows}")).unwrap();
    let run = run_with_mock(dir.path(), &server, "eval many.csv --prompt clear.yaml --json").json();
    let id = run["id"].as_str().unwrap();
    let stored = run_with_mock(dir.path(), &server, &format!("evals {id} --json")).json();
    assert_eq!(stored["cases"].as_array().unwrap().len(), 1001);
    assert_eq!(stored["cases"][1000]["id"], "c1000");
    assert_eq!(stored["warnings"], run["warnings"]);
}
