//! The guard masks the same values in the chunks of a file as it does in the whole file.

use cuecard::guard::Channel;
use cuecard::{Attachment, Engine, Inputs};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{compile, prompt, text, with_budget};

/// JSON members, each with the part of its value that must not be sent. `@` stands for filler text.
const MEMBERS: [(&str, &str); 7] = [
    (r#""password": "fake4password9""#, "fake4password9"),
    (r#""ssn": "078051120""#, "078051120"),
    (r#""social security": 219099999"#, "219099999"),
    (r#""ssn": ["536904399", "none"]"#, "536904399"),
    (r#""card": {"number": "9792000000000011", "notes": "@"}"#, "9792000000000011"),
    (r#""db": {"notes": "@", "db_password": "Tr0ub4dor99"}"#, "Tr0ub4dor99"),
    (r#""api key": "q8Zr2LmX0vT5nB7cK1yHd4Fs9WgE6uJa""#, "q8Zr2LmX0vT5"),
];

/// Snippets of text in the same form. `@` stands for rows of a table.
const PASSAGES: [(&str, &str); 6] = [
    ("Paid with 4111 1111\n1111 1111 today.", "1111"),
    ("Pay to GB82 WEST 1234\n5698 7654 32 today.", "7654"),
    ("The SSN is\n\n078051120 here.", "078051120"),
    ("号码 1101051949\n1231002X", "1231002X"),
    ("| user | password |\n|---|---|\n@| ada | fake4password9 |", "fake4password9"),
    ("user,ssn\n@ada,219099999", "219099999"),
];

/// Asserts that `value` is masked both in the whole `content` and when it is sent as the file
/// `name`.
fn assert_masked(name: &str, content: &str, value: &str) -> Result<(), TestCaseError> {
    let whole = Engine::default().scan(content, Channel::Document);
    prop_assert!(!whole.masked.contains(value), "it is not found in the whole file");
    let inputs = Inputs::new().files("file", [Attachment::bytes(name, content.as_bytes())]);
    let compiled = compile(
        &prompt("inputs: {file: files}\nsections: [{from: file}]"),
        &inputs,
        &with_budget(100_000),
    )
    .unwrap();
    prop_assert!(!text(&compiled).contains(value), "{}", text(&compiled));
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_identified_by_its_key_is_masked_in_json_of_any_size(
        (member, value) in prop::sample::select(&MEMBERS[..]),
        words in prop::array::uniform3(0..700_usize),
        shape in prop::sample::select(&["@", "[@]", r#"{"outer": {"inner": @}}"#][..]),
        name in prop::sample::select(&["a.json", "a.jsonl"][..]),
    ) {
        let [before, inside, after] = words.map(|count| "all is well ".repeat(count));
        let object = format!(r#"{{"before": "{before}", {}, "after": "{after}"}}"#, member.replace('@', &inside));
        assert_masked(name, &shape.replace('@', &object), value)?;
    }

    #[test]
    fn a_value_in_text_is_masked_wherever_a_chunk_boundary_falls(
        (passage, value) in prop::sample::select(&PASSAGES[..]),
        leading_bytes in 1540..1610_usize,
        rows in 1..400_usize,
        name in prop::sample::select(&["a.txt", "a.md"][..]),
    ) {
        let row = if passage.starts_with('|') { "| someone | none |\n" } else { "someone,none\n" };
        let content = format!("{}\n{}\nThank you.\n", "a ".repeat(leading_bytes / 2), passage.replace('@', &row.repeat(rows)));
        assert_masked(name, &content, value)?;
    }
}
