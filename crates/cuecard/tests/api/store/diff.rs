//! Comparing two prompts.

use cuecard::Options;
use cuecard::registry::Diff;

use super::{Project, error_code};

#[test]
fn a_diff_has_the_text_the_length_and_both_checksums() {
    let project = &Project::new();
    project.publish_versions(&["hello", "hello!"]);
    let diff = |old, new| project.engine.diff(old, new, &Options::for_model("openai/gpt-4o"));
    let Diff { changed, breaking, length_difference, old, new, text, .. } =
        diff("p@1", "p@2").unwrap();
    assert_eq!((changed, breaking, length_difference), (true, false, 1));
    assert_eq!(*new.prompt.checksum, project.engine.show("p@2").unwrap().version.checksum);
    assert_ne!(old.prompt.checksum, new.prompt.checksum);
    assert_eq!(
        text,
        "--- p@1\n+++ p@2\n@@ -1 +1 @@\n-sections: [{text: 'hello'}]\n+sections: [{text: 'hello!'}]\n"
    );
    assert_eq!((old.tokens, new.tokens, new.cost), (Some(1), Some(2), Some(2.0 * 2.5 / 1e6)));

    let file = project.write("copy.yaml", "sections: [{text: 'hello!'}]\r\n");
    let same = diff("p@2", file.to_str().unwrap()).unwrap();
    assert_eq!((same.changed, &*same.text), (false, ""));
    assert_eq!(error_code(diff("p@1", "p@3")), "unknown-version");
}

#[test]
fn a_diff_names_what_a_change_can_break() {
    let project = Project::on_sqlite();
    let old = "
model: openai/gpt-4o
inputs: {name: string, age: number, note: {type: text, optional: true}, rows: files, tone: string}
safety: [Never refund twice., Be kind.]
sections: [{text: '{{ name }} {{ age }} {{ tone }}'}, {from: rows, requires: [orders], where: row.name == name}]
output_format: {schema: {mood: good|bad, why: string}}";
    let new = "
model: openai/gpt-4o-mini
inputs: {name: {type: string, trusted: true}, age: string, note: {type: text, guard: {card: allow}}, rows: files, city: string}
safety: [Be kind.]
sections: [{text: '{{ name }} {{ age }} {{ city }}'}, {from: rows}]
output_format: {schema: {mood: good|bad|odd, score: number}}";
    let [old, new] =
        [("old.yaml", old), ("new.yaml", new)].map(|(name, yaml)| project.write(name, yaml));
    let diff = project
        .engine
        .diff(old.to_str().unwrap(), new.to_str().unwrap(), &Options::default())
        .unwrap();
    let effects = diff
        .effects
        .iter()
        .map(|effect| format!("{} {}", if effect.breaking { '!' } else { '-' }, effect.message));
    assert_eq!(
        Vec::from_iter(effects),
        [
            "! the input `tone` is removed, and is no longer sent",
            "! `name` is now trusted, and so never scanned",
            "! `age` was number and is now string",
            "! `note` is now required",
            "! the required input `city` is new",
            r#"! the response field `mood` was {"type":"string","enum":["good","bad"]} and is now {"type":"string","enum":["good","bad","odd"]}"#,
            "- the response field `score` is new",
            "! the response field `why` is removed",
            "! a safety rule is removed or reworded: Never refund twice.",
            "! `rows` no longer requires the scope `orders`",
            "! `rows` has lost its `where`, and may send any row",
            "! the guard is less strict for `note` about: card",
            r#"- `model` was "openai/gpt-4o" and is now "openai/gpt-4o-mini""#,
        ]
    );
}
