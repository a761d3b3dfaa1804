//! Tests of the tool loop and of typed outputs in Rust. The Python tests cover more of their behavior.

use cuecard::reply::OutputType;
use cuecard::tools::Toolbox;
use cuecard::{Inputs, Message, Options, Role};
use cuecard_mock::{ModelOutput, WireFormat};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Fixture, SIMPLE_PROMPT, error_code, warning_codes};

#[derive(Deserialize, JsonSchema)]
struct Track {
    order: u8,
}

fn toolbox() -> Toolbox {
    let track = async |Track { order }| {
        if order == 7 { Ok(json!({"city": "Leeds"})) } else { Err("no such order") }
    };
    Toolbox::new().function("track", "Finds an order.", track).unwrap()
}

fn calling(order: u8) -> ModelOutput<'static> {
    ModelOutput {
        chunks: &["Looking."],
        tool_call: Some(("track", json!({"order": order}))),
        ..ModelOutput::default()
    }
}

#[test]
fn the_loop_runs_and_streams_in_every_protocol() {
    for format in WireFormat::ALL {
        let outputs = [calling(1), calling(7), ModelOutput::text(&["In ", "Leeds."])];
        let mut fixture = Fixture::new(format, outputs.iter().map(|output| format.stream(output)));
        fixture.options.tools = Some(toolbox());
        let (chunks, outcome) =
            fixture.stream("system_prompt: Help.", &Inputs::new().set("input", "Where is it?"));
        let reply = outcome.unwrap();
        assert_eq!(chunks.concat(), "Looking.\n\nLooking.\n\nIn Leeds.");
        let results = reply
            .messages
            .iter()
            .filter(|message| message.role == Role::Tool)
            .flat_map(Message::texts);
        assert_eq!(Vec::from_iter(results), ["Error: no such order", r#"{"city":"Leeds"}"#]);
        assert_eq!(
            (reply.messages.len(), reply.steps.len(), reply.usage_summary.calls.len()),
            (5, 2, 3)
        );
        assert!(reply.steps.iter().all(|step| step.reply.usage_summary.calls.len() == 1));
        assert!(fixture.server.requests()[2].json().to_string().contains("Leeds"));
    }
}

#[test]
fn a_limit_is_an_error_with_the_messages_so_far() {
    for (tools, code, steps) in
        [(toolbox().max_steps(3), "max-steps", 3), (toolbox().max_cost(1e-9), "max-cost", 1)]
    {
        let mut fixture =
            Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.response(&calling(7))]);
        fixture.options.tools = Some(tools);
        let outcome = fixture.run_simple();
        assert_eq!((error_code(&outcome), fixture.request_count()), (code, steps));
        let failed = outcome.unwrap_err();
        assert_eq!((failed.messages.len(), failed.usage_summary.calls.len()), (2 * steps, steps));
    }
}

#[test]
fn a_response_that_is_not_of_the_output_type_is_repaired() {
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [r#"{"order": 700}"#, r#"{"order": 7}"#].map(|text| WireFormat::OpenAi.reply(text)),
    );
    let options = Options { output: Some(OutputType::of::<Track>()), ..fixture.options.clone() };
    let reply = Fixture { options, ..fixture }.run(SIMPLE_PROMPT, &Inputs::new()).unwrap();
    assert_eq!((warning_codes(&reply), reply.output), (vec!["repair"], Some(json!({"order": 7}))));
}
