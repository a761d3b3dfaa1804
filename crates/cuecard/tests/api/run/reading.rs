//! Tests that a run reads each input once, and reports unknown inputs.

use cuecard::{Attachment, Inputs, block_on};
use cuecard_mock::{Mock, WireFormat};

use super::{Fixture, error_code, warning_codes};
use crate::prompt;

#[test]
fn a_split_sends_the_original_rows_even_if_the_directory_changes_during_the_run() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("queue.csv");
    let rows: String = (0..30).map(|number| format!("T-{number},open\n")).collect();
    std::fs::write(&path, format!("ticket,state\n{rows}")).unwrap();
    let server = Mock::with_handler(move |_, _| {
        std::fs::write(&path, "ticket,state\nT-99,open\n").unwrap();
        std::fs::write(path.with_file_name("new.csv"), "ticket,state\nT-98,open\n").unwrap();
        WireFormat::OpenAi.reply("ok")
    });
    let fixture = Fixture::with_server("openai", server, "");
    let split =
        prompt("inputs: {files: files}\nsections: [{from: files, overflow: split, limit: 10}]");
    let inputs = Inputs::new().files("files", [Attachment::path(dir.path())]);

    let replies = block_on(fixture.engine.run_all(&split, &inputs, &fixture.options)).unwrap();
    let sent: String =
        fixture.server.requests().iter().map(|request| request.json().to_string()).collect();
    assert_eq!(replies.len(), 3);
    assert!((0..30).all(|number| sent.matches(&format!("T-{number},")).count() == 1));
    assert!(!sent.contains("T-98") && !sent.contains("T-99"));
}

#[test]
fn a_misspelt_optional_input_is_an_error_and_any_other_unknown_input_is_a_warning() {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Soup.")]);
    let menu = "inputs: {allergies: {type: string, optional: true}}
sections: [{text: 'Avoid {{ allergies }}.', when: allergies}, {text: Suggest a dish.}]";
    assert_eq!(
        error_code(&fixture.run(menu, &Inputs::new().set("alergies", "peanuts"))),
        "unknown-input"
    );
    assert_eq!(fixture.request_count(), 0);
    assert!(
        warning_codes(&fixture.run(menu, &Inputs::new().set("diet", "vegan")).unwrap())
            .contains(&"unused-input")
    );
}
