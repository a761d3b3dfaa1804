//! A build without default features still compiles prompts, and names the feature that anything else needs.

#![cfg(not(any(feature = "pdf", feature = "html", feature = "providers")))]
#![cfg(test)]

use cuecard::{Attachment, Code, Compiled, Engine, Inputs, Options, Result, Settings};

fn compile(settings: &str, name: &str, content: &'static str) -> Result<Compiled> {
    let engine = Engine::new(Settings::parse(settings)?);
    let yaml = "inputs: {notes: files, question: text}
sections: [{from: notes, rank_by: [question], priority: 1}, {text: '{{ question }}'}]";
    let inputs = Inputs::new()
        .files("notes", [Attachment::bytes(name, content.as_bytes())])
        .set("question", "Power?");
    engine.compile(
        &engine.parse("prompt.yaml", yaml)?,
        &inputs,
        &Options::for_model("openai/gpt-5.4-mini"),
    )
}

#[test]
fn a_table_is_compiled() {
    let compiled = compile("{}", "lamps.csv", "lamp,power\nA,40 W\n").unwrap();
    assert!(serde_json::to_string(&compiled.request).unwrap().contains("A,40 W"));
}

#[test]
fn a_disabled_format_names_its_feature() {
    for (name, content, feature) in
        [("a.pdf", "%PDF-1.4\n", "`pdf`"), ("a.html", "<p>40 W</p>", "`html`")]
    {
        let error = compile("{}", name, content).unwrap_err();
        assert_eq!(error.first().code, Code::UnsupportedMedia);
        assert!(error.to_string().contains(feature), "{error}");
    }
}

#[test]
fn remote_embeddings_name_the_providers_feature() {
    let error =
        compile("embeddings: {model: openai/text-embedding-3-small}", "a.txt", "40 W").unwrap_err();
    assert!(error.to_string().contains("`providers`"), "{error}");
}
