//! Tests of prompt chains, in which one prompt's response is another's input, and of prompts that are split into
//! several requests.

use cuecard::guard::{Action, Policy};
use cuecard::{
    Attachment, Input, InputType, Inputs, Options, Prompt, PromptBuilder, Section, block_on,
};
use cuecard_mock::{Mock, ReceivedRequest, WireFormat};

use super::{Fixture, error_code, error_text, immediate_retry_error};
use crate::{prompt, repository_root};

/// Returns the text of the last message in `request`.
fn last_message(request: &ReceivedRequest) -> String {
    request.json()["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Builds a chain that classifies a ticket, drafts an answer on its topic, and polishes the draft. `instruction`
/// is the first word of the classifying prompt.
fn ticket_chain(instruction: &str) -> Prompt {
    let from_classifier =
        |kind, field| Input::from(kind).prompt("classify").with("text", "ticket").field(field);
    PromptBuilder::new("polish")
        .model("mock/m")
        .step("classify", prompt(&format!("inputs: {{text: text}}\nsections: [{{text: '{instruction} {{{{ text }}}}'}}]\noutput_format: {{schema: {{topic: string, urgent: boolean}}}}")))
        .step("draft", prompt("inputs: {topic: string, tone: string}\nsections: [{text: 'Draft on {{ topic }}, {{ tone }}.'}]"))
        .input("draft", Input::from(InputType::Text).prompt("draft"))
        .input("topic", from_classifier(InputType::String, "topic"))
        .input("urgent", from_classifier(InputType::Boolean, "urgent"))
        .input("tone", Input::from(InputType::String).default("kindly"))
        .section(Section::text("task", "{% if urgent %}Hurry. {% endif %}Polish {{ draft }}"))
        .build()
        .unwrap()
}

const CLASSIFICATION: &str = r#"{"topic": "delivery", "urgent": true}"#;

#[test]
fn steps_run_in_order_each_once_and_their_results_are_untrusted() {
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [CLASSIFICATION, "Sorry.", "We are sorry."].map(|text| WireFormat::OpenAi.reply(text)),
    );
    let reply = block_on(fixture.engine.run(
        &ticket_chain("Classify"),
        &Inputs::new().set("ticket", "Late!"),
        &Options::default(),
    ))
    .unwrap();
    let sent: Vec<_> = fixture.server.requests().iter().map(last_message).collect();
    assert_eq!(
        sent,
        [
            "Classify <data input=\"text\">\nLate!\n</data>",
            "Draft on delivery, kindly.",
            "Hurry. Polish <data input=\"draft\">\nSorry.\n</data>"
        ]
    );
    assert_eq!(Vec::from_iter(reply.steps.iter().map(|step| &*step.input)), ["topic", "draft"]);
    assert_eq!((&*reply.text, reply.usage_summary.calls.len()), ("We are sorry.", 3));
}

#[test]
fn a_missing_input_sends_no_request_and_a_supplied_result_skips_its_step() {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Done.")]);
    let run =
        |inputs| block_on(fixture.engine.run(&ticket_chain("Classify"), &inputs, &fixture.options));
    assert_eq!((error_code(&run(Inputs::new())), fixture.request_count()), ("missing-input", 0));
    run(Inputs::new().set("draft", "Sorry.").set("urgent", false)).unwrap();
    assert_eq!(fixture.request_count(), 1);
}

#[test]
fn a_failed_step_is_named_in_the_error_and_earlier_responses_are_kept() {
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [WireFormat::OpenAi.reply(CLASSIFICATION), immediate_retry_error(WireFormat::OpenAi, 400)],
    );
    let outcome = block_on(fixture.engine.run(
        &ticket_chain("Classify"),
        &Inputs::new().set("ticket", "Late!"),
        &fixture.options,
    ));
    assert!(error_text(&outcome).contains("for `draft`"));
    let failed = outcome.unwrap_err();
    assert_eq!((&*failed.earlier[0].text, failed.usage_summary.calls.len()), (CLASSIFICATION, 1));
}

#[test]
fn a_change_in_a_step_changes_the_checksum() {
    assert_ne!(
        ticket_chain("Classify").identity().checksum,
        ticket_chain("Sort").identity().checksum
    );
}

#[test]
fn the_long_summary_example_covers_the_document_and_keeps_its_citations() {
    let cite_first_locator = |_, request: &ReceivedRequest| {
        let sent = last_message(request);
        let locator = sent
            .find("[policy.md#")
            .map(|start| &sent[start..=start + sent[start..].find(']').unwrap()]);
        WireFormat::OpenAi.reply(&format!("A point {}.", locator.unwrap()))
    };
    let fixture = Fixture::with_server("openai", Mock::with_handler(cite_first_locator), "");
    let dir = repository_root().join("examples/long-summary");
    let combine = fixture.engine.load(dir.join("combine.yaml")).unwrap();
    let inputs = fixture.engine.load_inputs(&combine, dir.join("inputs.yaml")).unwrap();
    let reply = block_on(fixture.engine.run(&combine, &inputs, &fixture.options)).unwrap();

    let parts =
        fixture.engine.compile_all(&combine.steps()[0].prompt, &inputs, &fixture.options).unwrap();
    assert!(parts.len() > 1);
    assert_eq!(Vec::from_iter(reply.steps.iter().map(|step| step.reply.compiled.clone())), parts);
    assert_eq!((&*reply.citations[0].source, reply.unsent_citations.len()), ("policy.md", 0));
}

#[test]
fn run_rejects_a_split_into_several_requests_before_sending_any() {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("a")]);
    let yaml = "inputs: {rows: files}\nsections: [{from: rows, overflow: split, limit: 1}]";
    let inputs = Inputs::new().files("rows", [Attachment::bytes("r.csv", &b"id\n1\n2\n"[..])]);
    assert_eq!(
        (error_code(&fixture.run(yaml, &inputs)), fixture.request_count()),
        ("needs-split", 0)
    );
    assert_eq!(
        block_on(fixture.engine.run_all(&prompt(yaml), &inputs, &fixture.options)).unwrap().len(),
        2
    );
}

#[test]
fn every_response_of_a_split_may_cite_what_a_step_was_sent() {
    let outer = PromptBuilder::new("outer")
        .step("inner", prompt("inputs: {notes: files}\nsections: [{from: notes}]"))
        .input("summary", Input::from(InputType::Text).prompt("inner"))
        .input("rows", InputType::Files)
        .section(Section::text("summary", "{{ summary }}"))
        .section(Section::from_input("rows").overflow(cuecard::prompt::Overflow::Split).limit(1));
    let server = Mock::with_handler(|_, _| WireFormat::OpenAi.reply("See [n.csv#row:1]."));
    let fixture = Fixture::with_server("openai", server, "");
    let inputs = Inputs::new()
        .files("notes", [Attachment::bytes("n.csv", &b"note\nLate\n"[..])])
        .files("rows", [Attachment::bytes("r.csv", &b"id\n1\n2\n"[..])]);
    let replies =
        block_on(fixture.engine.run_all(&outer.build().unwrap(), &inputs, &fixture.options))
            .unwrap();
    let counts = replies.iter().map(|reply| (reply.citations.len(), reply.unsent_citations.len()));
    assert_eq!(Vec::from_iter(counts), [(1, 0), (1, 0)]);
}

#[test]
fn data_that_one_prompt_masks_is_masked_in_the_whole_chain() {
    let outer = PromptBuilder::new("outer")
        .guard(Policy { email: Some(Action::Mask), ..Policy::default() })
        .step("inner", prompt("inputs: {ticket: text}\nsections: [{text: '{{ ticket }}'}]"))
        .input("summary", Input::from(InputType::Text).prompt("inner"))
        .section(Section::text("task", "{{ summary }}"));
    let fixture =
        Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("It is [SSN_22EC546E422B].")]);
    let inputs = Inputs::new().set("ticket", "My SSN is 536221847, ada@example.org");
    let reply =
        block_on(fixture.engine.run(&outer.build().unwrap(), &inputs, &fixture.options)).unwrap();
    assert_eq!(reply.text, "It is 536221847.");
    assert!(
        fixture
            .server
            .requests()
            .iter()
            .map(last_message)
            .all(|sent| !sent.contains("536221847") && !sent.contains("ada@"))
    );
}

#[test]
fn a_step_shared_by_a_prompt_and_its_own_step_runs_once() {
    let topic = || Input::from(InputType::String).prompt("topic");
    let with_topic = |name| {
        PromptBuilder::new(name)
            .step("topic", prompt("sections: [{text: Pick one.}]"))
            .input("topic", topic())
    };
    let draft =
        with_topic("draft").section(Section::text("task", "Draft {{ topic }}")).build().unwrap();
    let outer = with_topic("outer")
        .step("draft", draft)
        .input("draft", Input::from(InputType::String).prompt("draft"));
    let outer = outer.section(Section::text("task", "{{ topic }} {{ draft }}")).build().unwrap();
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        ["tea", "Tea is good.", "Done."].map(|text| WireFormat::OpenAi.reply(text)),
    );
    block_on(fixture.engine.run(&outer, &Inputs::new(), &fixture.options)).unwrap();
    assert_eq!(
        Vec::from_iter(fixture.server.requests().iter().map(last_message)),
        ["Pick one.", "Draft tea", "tea Tea is good."]
    );
}
