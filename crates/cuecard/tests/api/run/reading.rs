//! A run reads each input once, and reports the inputs that it has no use for.

use cuecard::{Attachment, Inputs, block_on};
use cuecard_mock::{Mock, WireFormat};

use super::{Rig, warnings};
use crate::prompt;

#[test]
fn a_split_sends_the_rows_that_it_began_with_though_the_folder_changes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("queue.csv");
    let rows: String = (0..30).map(|number| format!("T-{number},open\n")).collect();
    std::fs::write(&path, format!("ticket,state\n{rows}")).unwrap();
    let server = Mock::with_handler(move |_, _| {
        std::fs::write(&path, "ticket,state\nT-99,open\n").unwrap();
        std::fs::write(path.with_file_name("new.csv"), "ticket,state\nT-98,open\n").unwrap();
        WireFormat::OpenAi.reply("ok")
    });
    let rig = Rig::with("openai", server, "");
    let split =
        prompt("inputs: {files: files}\nsections: [{from: files, overflow: split, limit: 10}]");
    let inputs = Inputs::new().files("files", [Attachment::path(folder.path())]);

    let replies = block_on(rig.engine.run_all(&split, &inputs, &rig.options)).unwrap();
    let sent: String =
        rig.server.requests().iter().map(|request| request.json().to_string()).collect();
    assert_eq!(replies.len(), 3);
    assert!((0..30).all(|number| sent.matches(&format!("T-{number},")).count() == 1));
    assert!(!sent.contains("T-98") && !sent.contains("T-99"));
}

#[test]
fn a_misspelt_optional_input_is_refused_and_any_other_unknown_one_is_reported() {
    let rig = Rig::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Soup.")]);
    let menu = "inputs: {allergies: {type: string, optional: true}}
sections: [{text: 'Avoid {{ allergies }}.', when: allergies}, {text: Suggest a dish.}]";
    assert_eq!(
        super::code(&rig.run(menu, &Inputs::new().set("alergies", "peanuts"))),
        "unknown-input"
    );
    assert_eq!(rig.sent(), 0);
    assert!(
        warnings(&rig.run(menu, &Inputs::new().set("diet", "vegan")).unwrap())
            .contains(&"unused-input")
    );
}
