//! Fuzzes prompt files and evaluation suites. An input is the YAML file, a zero byte, and then the
//! data for that file.

use std::path::Path;

use cuecard::{Attachment, InputType, Inputs, Options};
use serde_json::json;

use crate::{ENGINE, read_repo_file};

/// Splits `input` at its first zero byte, into the YAML and the data.
fn split_input(input: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(input);
    let (yaml, data) = text.split_once('\0').unwrap_or((&text, ""));
    (yaml.to_owned(), data.to_owned())
}

/// Checks that every compiled request fits its token budget, and that compiling is deterministic.
pub(crate) fn prompt(input: &[u8]) {
    let (yaml, data) = split_input(input);
    let Ok(prompt) = ENGINE.parse("p.yaml", &yaml) else { return };
    let inputs = prompt.inputs().iter().fold(Inputs::new(), |inputs, input| match input.kind {
        InputType::Files => {
            inputs.files(&*input.name, [Attachment::bytes("data.csv", data.as_bytes())])
        }
        InputType::Messages => inputs.set(
            &*input.name,
            json!([{"role": "user", "content": data}, {"role": "assistant", "content": "Yes."}]),
        ),
        InputType::Chunks => inputs.set(&*input.name, json!([{"source": "s", "text": data}])),
        InputType::Tools => inputs.set(&*input.name, json!([])),
        InputType::Boolean => inputs.set(&*input.name, true),
        InputType::Number => inputs.set(&*input.name, data.len()),
        InputType::Datetime => inputs.set(&*input.name, "2027-01-31T09:30:00"),
        _ => inputs.set_unparsed(&*input.name, &data),
    });
    let options = Options::for_model(
        ["openai/gpt-4o", "claude-haiku-4-5", "gemini-2.5-flash"][input.len() % 3],
    );
    ENGINE.check(&prompt, &options);
    let Ok(requests) = ENGINE.compile_all(&prompt, &inputs, &options) else { return };
    for compiled in &requests {
        assert!(compiled.manifest.tokens.used <= compiled.manifest.tokens.available());
        assert!(!compiled.request.body(false).is_empty());
    }
    assert_eq!(ENGINE.compile_all(&prompt, &inputs, &options), Ok(requests));
}

/// Returns a seed for each file in `cases/`, made from the value of its `prompt` key.
pub(crate) fn prompt_seeds() -> Vec<Vec<u8>> {
    let entries = |dir: &Path| {
        std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let cases = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases"))
        .flat_map(|dir| entries(&dir));
    let seed = |case| {
        let text = String::from_utf8(read_repo_file(case)).ok()?;
        let mut lines = text.split_once("prompt:")?.1.lines();
        let first_line = lines.next();
        let indented = lines.take_while(|line| line.starts_with(' '));
        let yaml = first_line.into_iter().chain(indented).collect::<Vec<_>>().join("\n");
        Some(format!("{yaml}\0id,amount,day\nA-1,9.90,2027-01-02\n订单,12,").into_bytes())
    };
    cases.filter_map(seed).collect()
}

/// Checks that every suite that loads has at least one case.
pub(crate) fn suite(input: &[u8]) {
    let (yaml, cases) = split_input(input);
    let referenced = ["cases.csv", "cases.jsonl"].into_iter().filter(|name| yaml.contains(name));
    let files = referenced.map(|name| Attachment::bytes(name, cases.as_bytes()));
    if let Ok(suite) =
        ENGINE.suite_with_files("s.yaml", Some(&yaml), files.collect(), &Options::default())
    {
        assert!(!suite.is_empty());
    }
}

pub(crate) fn suite_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "cases: cases.csv\0input,__expected,__expected2,__metric\nHi,\"contains-any: a, b\",similar(0.9): c,tone\n你好,not-regex: \\d+,is-json,",
        "checks: [{type: icontains, value: '{{ expected }}'}]\ncases: cases.jsonl\0{\"vars\": {\"q\": 1.50}, \"expected\": [1], \"assert\": [{\"type\": \"cost\", \"threshold\": 1}]}",
        "gate: {margin: 2}\ncases: [{inputs: {q: a}, checks: [{type: is-json, schema: {type: object}}, {type: tool-call, value: {name: f}}, {type: keywords, value: 'a、b'}]}]",
    ];
    seeds
        .map(|seed| seed.as_bytes().to_vec())
        .into_iter()
        .chain([read_repo_file("examples/few-shot/suite.yaml")])
        .collect()
}
