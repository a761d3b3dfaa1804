//! Inputs that are other prompts' replies, and prompts that are split.

use cuecard::guard::{Action, Policy};
use cuecard::{
    Attachment, Input, InputType, Inputs, Options, Prompt, PromptBuilder, Section, block_on,
};
use cuecard_mock::{Mock, ReceivedRequest, WireFormat};

use super::{Rig, code, passing, said};
use crate::{prompt, root};

fn asked(request: &ReceivedRequest) -> String {
    request.json()["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Classifies a ticket, drafts an answer from that, and then has that polished.
fn chain(classify: &str) -> Prompt {
    let classified =
        |kind, field| Input::from(kind).prompt("classify").with("text", "ticket").field(field);
    PromptBuilder::new("polish")
        .model("mock/m")
        .step("classify", prompt(&format!("inputs: {{text: text}}\nsections: [{{text: '{classify} {{{{ text }}}}'}}]\noutput_format: {{schema: {{topic: string, urgent: boolean}}}}")))
        .step("draft", prompt("inputs: {topic: string, tone: string}\nsections: [{text: 'Draft on {{ topic }}, {{ tone }}.'}]"))
        .input("draft", Input::from(InputType::Text).prompt("draft"))
        .input("topic", classified(InputType::String, "topic"))
        .input("urgent", classified(InputType::Boolean, "urgent"))
        .input("tone", Input::from(InputType::String).default("kindly"))
        .section(Section::text("task", "{% if urgent %}Hurry. {% endif %}Polish {{ draft }}"))
        .build()
        .unwrap()
}

const CLASSIFIED: &str = r#"{"topic": "delivery", "urgent": true}"#;

#[test]
fn steps_run_in_order_each_once_and_their_results_are_untrusted() {
    let rig = Rig::new(
        WireFormat::OpenAi,
        [CLASSIFIED, "Sorry.", "We are sorry."].map(|text| WireFormat::OpenAi.reply(text)),
    );
    let reply = block_on(rig.engine.run(
        &chain("Classify"),
        &Inputs::new().set("ticket", "Late!"),
        &Options::default(),
    ))
    .unwrap();
    let asked: Vec<_> = rig.server.requests().iter().map(asked).collect();
    assert_eq!(
        asked,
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
fn a_given_result_skips_its_step_and_a_missing_input_costs_nothing() {
    let rig = Rig::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Done.")]);
    let run = |inputs| block_on(rig.engine.run(&chain("Classify"), &inputs, &rig.options));
    assert_eq!((code(&run(Inputs::new())), rig.sent()), ("missing-input", 0));
    run(Inputs::new().set("draft", "Sorry.").set("urgent", false)).unwrap();
    assert_eq!(rig.sent(), 1);
}

#[test]
fn a_step_that_fails_is_named_and_what_came_before_is_kept() {
    let rig = Rig::new(
        WireFormat::OpenAi,
        [WireFormat::OpenAi.reply(CLASSIFIED), passing(WireFormat::OpenAi, 400)],
    );
    let outcome = block_on(rig.engine.run(
        &chain("Classify"),
        &Inputs::new().set("ticket", "Late!"),
        &rig.options,
    ));
    assert!(said(&outcome).contains("for `draft`"));
    let failed = outcome.unwrap_err();
    assert_eq!((&*failed.earlier[0].text, failed.usage_summary.calls.len()), (CLASSIFIED, 1));
}

#[test]
fn a_change_in_a_step_changes_the_checksum() {
    assert_ne!(chain("Classify").identity().checksum, chain("Sort").identity().checksum);
}

#[test]
fn the_long_summary_example_covers_the_document_and_keeps_its_citations() {
    let cite_first = |_, request: &ReceivedRequest| {
        let asked = asked(request);
        let label = asked
            .find("[policy.md#")
            .map(|start| &asked[start..=start + asked[start..].find(']').unwrap()]);
        WireFormat::OpenAi.reply(&format!("A point {}.", label.unwrap()))
    };
    let rig = Rig::with("openai", Mock::with_handler(cite_first), "");
    let folder = root().join("examples/long-summary");
    let combine = rig.engine.load(folder.join("combine.yaml")).unwrap();
    let inputs = rig.engine.load_inputs(&combine, folder.join("inputs.yaml")).unwrap();
    let reply = block_on(rig.engine.run(&combine, &inputs, &rig.options)).unwrap();

    let parts = rig.engine.compile_all(&combine.steps()[0].prompt, &inputs, &rig.options).unwrap();
    assert!(parts.len() > 1);
    assert_eq!(Vec::from_iter(reply.steps.iter().map(|step| step.reply.compiled.clone())), parts);
    assert_eq!((&*reply.citations[0].source, reply.unsent_citations.len()), ("policy.md", 0));
}

#[test]
fn a_split_that_needs_several_requests_is_refused_by_run_before_any() {
    let rig = Rig::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("a")]);
    let yaml = "inputs: {rows: files}\nsections: [{from: rows, overflow: split, limit: 1}]";
    let inputs = Inputs::new().files("rows", [Attachment::bytes("r.csv", &b"id\n1\n2\n"[..])]);
    assert_eq!((code(&rig.run(yaml, &inputs)), rig.sent()), ("needs-split", 0));
    assert_eq!(
        block_on(rig.engine.run_all(&prompt(yaml), &inputs, &rig.options)).unwrap().len(),
        2
    );
}

#[test]
fn no_link_sends_what_another_masks() {
    let outer = PromptBuilder::new("outer")
        .guard(Policy { email: Some(Action::Mask), ..Policy::default() })
        .step("inner", prompt("inputs: {ticket: text}\nsections: [{text: '{{ ticket }}'}]"))
        .input("summary", Input::from(InputType::Text).prompt("inner"))
        .section(Section::text("task", "{{ summary }}"));
    let rig = Rig::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("It is [SSN_22EC546E422B].")]);
    let inputs = Inputs::new().set("ticket", "My SSN is 536221847, ada@example.org");
    let reply = block_on(rig.engine.run(&outer.build().unwrap(), &inputs, &rig.options)).unwrap();
    assert_eq!(reply.text, "It is 536221847.");
    assert!(
        rig.server
            .requests()
            .iter()
            .map(asked)
            .all(|asked| !asked.contains("536221847") && !asked.contains("ada@"))
    );
}

#[test]
fn a_step_that_two_levels_name_runs_once() {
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
    let rig = Rig::new(
        WireFormat::OpenAi,
        ["tea", "Tea is good.", "Done."].map(|text| WireFormat::OpenAi.reply(text)),
    );
    block_on(rig.engine.run(&outer, &Inputs::new(), &rig.options)).unwrap();
    assert_eq!(
        Vec::from_iter(rig.server.requests().iter().map(asked)),
        ["Pick one.", "Draft tea", "tea Tea is good."]
    );
}
