//! `eval`, `evals` and `optimize`. Their rules are tested in the `cuecard` crate.

use std::path::Path;

use cuecard_mock::{Mock, WireFormat};
use serde_json::json;

use crate::{Ran, command, finish, folder_with, root, steady};

const FILES: [(&str, &str); 4] = [
    ("cuecard.yaml", "model: openai/gpt-5.4-mini"),
    ("vague.yaml", "name: size\nsuite: sizes.csv\nsystem_prompt: Tell me about this word.\n"),
    ("clear.yaml", "name: size\nsystem_prompt: Say whether the word is long or short.\n"),
    ("few.csv", "id,input,__expected\nfirst,cat,short\nsecond,elephant,long\n"),
];

fn against(folder: &Path, server: &Mock, arguments: &str) -> Ran {
    finish(command(folder, arguments).env("OPENAI_BASE_URL", server.url()), b"")
}

/// It knows the task once the request has both answers.
fn model() -> Mock {
    Mock::with_handler(|_, request| {
        let (body, messages) =
            (String::from_utf8_lossy(&request.body), request.json()["messages"].clone());
        let word = messages.as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap()
            .lines()
            .nth(1)
            .unwrap_or_default()
            .len();
        WireFormat::OpenAi.reply(match body.contains("long") && body.contains("short") {
            true if word > 4 => "long",
            true => "short",
            false => "A fine word.",
        })
    })
}

/// Without the figures that depend on the time.
fn shown(ran: &Ran) -> String {
    steady(&ran.all())
        .lines()
        .filter(|line| !line.contains("latency"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn a_report_leads_with_the_pass_rate_and_the_exit_code_follows_the_gate() {
    let (folder, server) = (folder_with(FILES), model());
    let eval = |flags: &str| against(folder.path(), &server, &format!("eval few.csv {flags}"));
    let worse = eval("--prompt vague.yaml --baseline clear.yaml -o r.xml -o out/r.md");
    insta::assert_snapshot!(
        shown(&worse)
            + &std::fs::read_to_string(folder.path().join("out/r.md"))
                .unwrap()
                .lines()
                .filter(|line| !line.contains("latency"))
                .collect::<Vec<_>>()
                .join("\n")
    );
    assert!(
        std::fs::read_to_string(folder.path().join("r.xml"))
            .unwrap()
            .contains(r#"tests="3" failures="3""#)
    );

    assert_eq!([eval("--prompt clear.yaml").code, eval("--prompt vague.yaml").code], [0, 1]);
    let run = eval("--prompt clear.yaml --json").json();
    assert_eq!(
        json!([run["total"], run["passed"], run["errors"], run["verdict"]]),
        json!([2, 2, 0, null])
    );
    assert_eq!(
        against(folder.path(), &server, &format!("evals {} --json", run["id"].as_str().unwrap()))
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
    let cases = rows.fold("input,expected\n".to_owned(), |all, row| all + &row);
    let (folder, server) =
        (folder_with(FILES.into_iter().chain([("sizes.csv", &*cases)])), model());
    let steps = [
        "publish vague.yaml --label production",
        "publish clear.yaml --label production",
        "optimize sizes.csv --prompt size --output better.yaml --examples 2",
        "publish better.yaml --label production",
        "optimize sizes.csv --prompt size --output best.yaml",
    ];
    let today = regex::Regex::new(r"\d{4}-\d\d-\d\d|\([0-9a-f]{16}\)").unwrap();
    insta::assert_snapshot!(
        today.replace_all(
            &steps
                .map(|step| format!(
                    "$ cuecard {step}\n{}\n",
                    shown(&against(folder.path(), &server, step))
                ))
                .concat(),
            "…"
        )
    );
}

#[test]
fn the_examples_suite_and_its_injection_suite_run() {
    let (folder, server) = (folder_with([]), Mock::start([WireFormat::OpenAi.reply("billing")]));
    let eval = |flags| {
        against(
            folder.path(),
            &server,
            &format!(
                "eval {} {flags} --json",
                root().join("examples/few-shot/suite.yaml").display()
            ),
        )
        .json()
    };
    let (own, attacks) = (eval(""), eval("--injection"));
    assert_eq!(
        json!([own["passed"], own["errors"], attacks["passed"], attacks["total"]]),
        json!([1, 0, 30, 30])
    );
}

#[test]
fn a_report_is_shown_though_its_file_cannot_be_written() {
    let (folder, server) = (folder_with(FILES), model());
    let ran =
        against(folder.path(), &server, "eval few.csv --prompt clear.yaml --output few.csv/r.md");
    assert!(ran.code == 2 && ran.stdout.contains("2 of 2"), "{}", ran.all());
}

#[test]
fn a_stored_run_with_more_than_one_page_of_cases_is_printed_whole() {
    let folder = folder_with(FILES);
    let server = model();
    let rows: String = (0..1001).map(|number| format!("c{number},cat,short\n")).collect();
    std::fs::write(folder.path().join("many.csv"), format!("id,input,__expected\n{rows}")).unwrap();
    let run = against(folder.path(), &server, "eval many.csv --prompt clear.yaml --json").json();
    let id = run["id"].as_str().unwrap();
    let stored = against(folder.path(), &server, &format!("evals {id} --json")).json();
    assert_eq!(stored["cases"].as_array().unwrap().len(), 1001);
    assert_eq!(stored["cases"][1000]["id"], "c1000");
    assert_eq!(stored["warnings"], run["warnings"]);
}
