//! Tests that the parts of a split are sent concurrently, resume after a failure, and are reduced to fit their reader.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier};

use cuecard::{
    Attachment, Input, InputType, Inputs, Prompt, PromptBuilder, Reply, RunResult, Section,
    block_on,
};
use cuecard_mock::{Mock, MockResponse, ReceivedRequest, WireFormat};

use super::{Fixture, error_code, error_text};
use crate::prompt;

const ONE_ROW_EACH: &str =
    "inputs: {rows: files}\nsections: [{from: rows, overflow: split, limit: 1}]";

fn rows(count: usize) -> Inputs {
    let table = String::from_iter((1..=count).map(|number| format!("item{number}\n")));
    Inputs::new().files("rows", [Attachment::bytes("r.csv", format!("id\n{table}").into_bytes())])
}

/// Returns the items that `request` mentions, in order.
fn items(request: &ReceivedRequest) -> String {
    let body = request.json()["messages"].to_string().replace("\\n", " ");
    Vec::from_iter(body.split([' ', '"']).filter(|word| word.starts_with("item"))).join(" ")
}

fn run_all(fixture: &Fixture, prompt: &Prompt, count: usize) -> RunResult<Vec<Reply>> {
    block_on(fixture.engine.run_all(prompt, &rows(count), &fixture.options))
}

/// Builds a chain whose outer prompt reads the responses to `ONE_ROW_EACH` in a context window of 400 tokens.
fn chain(instruction: &str) -> PromptBuilder {
    PromptBuilder::new("combine")
        .budget(400, 20)
        .step("parts", prompt(ONE_ROW_EACH))
        .input("notes", Input::from(InputType::Text).prompt("parts"))
        .section(Section::text("task", format!("{instruction} {{{{ notes }}}}")))
}

#[test]
fn four_parts_are_in_flight_at_once_and_their_responses_keep_their_order() {
    let all_arrived = Barrier::new(4);
    let server = Mock::with_handler(move |_, request| {
        all_arrived.wait();
        WireFormat::OpenAi.reply(&items(request))
    });
    let replies =
        run_all(&Fixture::with_server("openai", server, "timeout: 20"), &prompt(ONE_ROW_EACH), 8)
            .unwrap();
    let texts = Vec::from_iter(replies.into_iter().map(|reply| reply.text));
    assert_eq!(texts, Vec::from_iter((1..=8).map(|number| format!("item{number}"))));
}

#[test]
fn a_failed_run_resumes_and_a_finished_one_starts_afresh() {
    let is_down = Arc::new(AtomicBool::new(true));
    let server_is_down = is_down.clone();
    let server = Mock::with_handler(move |_, request| match items(request) {
        item if item == "item5" && server_is_down.load(Relaxed) => MockResponse::status(400, "{}"),
        item if item == "item4" && server_is_down.load(Relaxed) => WireFormat::OpenAi.reply(""),
        item => WireFormat::OpenAi.reply(&item),
    });
    let fixture = Fixture::with_server("openai", server, "");
    let split = prompt(ONE_ROW_EACH);
    let answered = run_all(&fixture, &split, 20).unwrap_err().earlier.len();
    let sent = fixture.request_count();
    assert!((3..18).contains(&answered));

    is_down.store(false, Relaxed);
    let replies = run_all(&fixture, &split, 20).unwrap();
    assert_eq!(fixture.request_count() - sent, 20 - answered);
    assert_eq!(
        replies.iter().filter(|reply| reply.usage_summary.cost == Some(0.0)).count(),
        answered
    );
    run_all(&fixture, &split, 20).unwrap();
    assert_eq!(fixture.request_count() - sent, 40 - answered);
}

#[test]
fn results_that_overflow_their_reader_are_reduced_in_rounds_and_none_is_lost() {
    let padded = |_, request: &ReceivedRequest| {
        WireFormat::OpenAi.reply(&format!("{} {}", items(request), "word ".repeat(80)))
    };
    let direct = chain("Combine").build().unwrap();
    let through_step = PromptBuilder::new("outer")
        .step("parts", prompt(ONE_ROW_EACH))
        .step("combine", prompt("budget: {window: 400, reserve: 20}\ninputs: {notes: text}\nsections: [{text: '{{ notes }}'}]"))
        .input("notes", Input::from(InputType::Text).prompt("parts"))
        .input("whole", Input::from(InputType::Text).prompt("combine"))
        .section(Section::text("task", "{{ whole }}"));
    for chain in [direct, through_step.build().unwrap()] {
        let fixture = Fixture::with_server("openai", Mock::with_handler(padded), "");
        let reply = run_all(&fixture, &chain, 20).unwrap().remove(0);
        assert_eq!(
            BTreeSet::from_iter(reply.text.split(' ').filter(|word| word.starts_with("item")))
                .len(),
            20
        );
        assert!((27..40).contains(&fixture.request_count()));
        assert_eq!(reply.usage_summary.calls.len(), fixture.request_count());
    }
}

#[test]
fn a_reduction_that_shortens_nothing_stops() {
    let as_long = |_, request: &ReceivedRequest| {
        WireFormat::OpenAi.reply(&format!("{} {}", items(request), "word ".repeat(250)))
    };
    let fixture = Fixture::with_server("openai", Mock::with_handler(as_long), "");
    assert!(
        error_text(&run_all(&fixture, &chain("Combine").build().unwrap(), 3))
            .contains("no shorter")
    );
    assert_eq!(fixture.request_count(), 6);
}

#[test]
fn a_later_prompt_that_is_certain_to_fail_does_so_before_the_first_call() {
    let mut fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("A note.")]);
    let too_long = chain(&"word ".repeat(500)).build().unwrap();
    assert_eq!(error_code(&run_all(&fixture, &too_long, 5)), "budget-required");

    let unknown_provider = PromptBuilder::new("outer")
        .step("parts", prompt(&format!("model: mock/m\n{ONE_ROW_EACH}")))
        .input("notes", Input::from(InputType::Text).prompt("parts"))
        .section(Section::text("task", "{{ notes }}"))
        .model("nowhere/m");
    fixture.options.model = None;
    assert_eq!(
        error_code(&run_all(&fixture, &unknown_provider.build().unwrap(), 5)),
        "unknown-model"
    );
    assert_eq!(fixture.request_count(), 0);
}

#[test]
fn only_what_is_certain_fails_before_the_first_call() {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("short")]);
    let branching =
        chain(&format!("{{% if 'short' not in notes %}}{}{{% endif %}}", "word ".repeat(500)));
    let with_number =
        branching.input("count", InputType::Number).section(Section::text("count", "{{ count }}"));
    let prompt = with_number.build().unwrap();
    let run = |count: &str| {
        block_on(fixture.engine.run(
            &prompt,
            &rows(2).set_unparsed("count", count),
            &fixture.options,
        ))
    };
    assert_eq!((error_code(&run("many")), fixture.request_count()), ("input-type", 0));
    assert_eq!(run("2").unwrap().text, "short");
}

#[test]
fn two_splits_keep_their_format_when_the_reader_has_another() {
    let respond = |_, request: &ReceivedRequest| {
        let note =
            serde_json::json!({"note": format!("{} {}", items(request), "word ".repeat(40))});
        WireFormat::OpenAi.reply(&note.to_string())
    };
    let noting = |task| {
        prompt(&format!(
            "{ONE_ROW_EACH}\nsafety: [{task}]\noutput_format: {{schema: {{note: string}}}}"
        ))
    };
    let outer = PromptBuilder::new("outer")
        .budget(500, 20)
        .step("good", noting("Praise."))
        .step("bad", noting("Criticize."))
        .input("good", Input::from(InputType::Json).prompt("good"))
        .input("bad", Input::from(InputType::Json).prompt("bad"))
        .section(Section::text("task", "{% for part in good + bad %}{{ part.note }} {% endfor %}"));
    let fixture = Fixture::with_server("openai", Mock::with_handler(respond), "");
    let reply = run_all(&fixture, &outer.build().unwrap(), 12).unwrap().remove(0);
    assert_eq!(reply.text.matches("item").count(), 24);
    assert_eq!(super::warning_codes(&reply), ["results-reduced"; 2]);
}
