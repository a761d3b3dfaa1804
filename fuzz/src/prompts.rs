//! Prompt files and suites. An input is the file, a zero byte, and then its data.

use std::path::Path;

use cuecard::{Attachment, InputType, Inputs, Options};
use serde_json::json;

use crate::{ENGINE, file};

fn halves(input: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(input);
    let (first, second) = text.split_once('\0').unwrap_or((&text, ""));
    (first.to_owned(), second.to_owned())
}

/// Whatever compiles fits its window, and gives the same request again.
pub(crate) fn prompt(input: &[u8]) {
    let (yaml, data) = halves(input);
    let Ok(prompt) = ENGINE.parse("p.yaml", &yaml) else { return };
    let inputs = prompt.inputs().iter().fold(Inputs::new(), |all, input| match input.kind {
        InputType::Files => {
            all.files(&*input.name, [Attachment::bytes("data.csv", data.as_bytes())])
        }
        InputType::Messages => all.set(
            &*input.name,
            json!([{"role": "user", "content": data}, {"role": "assistant", "content": "Yes."}]),
        ),
        InputType::Chunks => all.set(&*input.name, json!([{"source": "s", "text": data}])),
        InputType::Tools => all.set(&*input.name, json!([])),
        InputType::Boolean => all.set(&*input.name, true),
        InputType::Number => all.set(&*input.name, data.len()),
        InputType::Datetime => all.set(&*input.name, "2027-01-31T09:30:00"),
        _ => all.set_typed(&*input.name, &data),
    });
    let options = Options::for_model(
        ["openai/gpt-4o", "claude-haiku-4-5", "gemini-2.5-flash"][input.len() % 3],
    );
    ENGINE.check(&prompt, &options);
    let Ok(all) = ENGINE.compile_all(&prompt, &inputs, &options) else { return };
    for compiled in &all {
        assert!(compiled.manifest.tokens.used <= compiled.manifest.tokens.room());
        assert!(!compiled.request.body(false).is_empty());
    }
    assert_eq!(ENGINE.compile_all(&prompt, &inputs, &options), Ok(all));
}

/// The prompt of each file in `cases/`, which stands under a key of that name.
pub(crate) fn prompt_seeds() -> Vec<Vec<u8>> {
    let entries = |folder: &Path| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let cases = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases"))
        .flat_map(|folder| entries(&folder));
    let seed = |case| {
        let text = String::from_utf8(file(case)).ok()?;
        let mut lines = text.split_once("prompt:")?.1.lines();
        let own = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' ')));
        Some(
            format!(
                "{}\0id,amount,day\nA-1,9.90,2027-01-02\n订单,12,",
                Vec::from_iter(own).join("\n")
            )
            .into_bytes(),
        )
    };
    cases.filter_map(seed).collect()
}

/// A suite that loads has a case.
pub(crate) fn suite(input: &[u8]) {
    let (yaml, cases) = halves(input);
    let named = ["cases.csv", "cases.jsonl"].into_iter().filter(|name| yaml.contains(name));
    let files = named.map(|name| Attachment::bytes(name, cases.as_bytes()));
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
        .chain([file("examples/few-shot/suite.yaml")])
        .collect()
}
