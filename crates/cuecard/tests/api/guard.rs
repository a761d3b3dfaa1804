//! The guard across several calls, in responses and under truncation. Tests of a single compile are
//! in `cases/guard`.

use std::error::Error;
use std::sync::{Arc, Mutex};

use cuecard::embed::Embedder;
use cuecard::guard::LeakKind;
use cuecard::{Attachment, Engine, Inputs, Message, Options};

use crate::{compile, prompt, sent_locators, text, tool_exchange, with_budget};

const CHAT: &str = "inputs: {h: messages}\nsections: [{from: h, priority: 1}]";

/// Returns a history in which each user turn contains a different social security number.
fn chat(turns: usize) -> Inputs {
    let turn = |number| {
        [
            Message::user(format!("Turn {number}: my number is 123-45-{:04}", number + 1)),
            Message::assistant("Noted."),
        ]
    };
    Inputs::new().messages("h", (0..turns).flat_map(turn).collect())
}

#[test]
fn placeholders_are_stable_across_calls_and_a_restored_response_is_masked_again() {
    let line = |turns: usize| {
        let sent = text(&compile(&prompt(CHAT), &chat(turns), &with_budget(200)).unwrap());
        (
            sent.contains("Turn 0:"),
            sent.lines().find(|line| line.starts_with("Turn 5:")).unwrap().to_owned(),
        )
    };
    let (has_first, early) = line(6);
    let (still_has_first, late) = line(9);
    assert!(has_first && !still_has_first && early == late && early.contains("[SSN_"));

    let response = compile(&prompt(CHAT), &chat(6), &with_budget(200))
        .unwrap()
        .restore(&Message::assistant(&*early))
        .unwrap();
    assert_eq!(response.texts().next(), Some("Turn 5: my number is 123-45-0006"));
    let next = Inputs::new().messages("h", vec![Message::user("Hi"), response]);
    assert!(text(&compile(&prompt(CHAT), &next, &with_budget(200)).unwrap()).ends_with(&early));
}

#[test]
fn only_new_turns_that_fit_are_scanned() {
    let engine = Engine::default();
    let scans = |turns| {
        engine.compile(&prompt(CHAT), &chat(turns), &with_budget(200)).unwrap();
        engine.cache_stats().scans
    };
    let first = scans(500);
    assert!(first < 12);
    assert_eq!((scans(500), scans(501)), (first, first + 1));
}

/// An embedder that records all the text that it receives.
#[derive(Default)]
struct RecordingEmbedder(Mutex<String>);

impl Embedder for RecordingEmbedder {
    fn id(&self) -> &str {
        "spy"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        self.0.lock().unwrap().extend(texts.iter().copied());
        Ok(vec![vec![1.0]; texts.len()])
    }
}

#[test]
fn ranking_sees_the_real_value_and_an_embedder_does_not() {
    let prompt = prompt(
        "inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, limit: 1}, {text: '{{ q }}'}]",
    );
    let table = &b"card,password\n5555555555554444,hunter22\n4111111111111111,tr0ub4dor\n"[..];
    let inputs = Inputs::new()
        .files("t", [Attachment::bytes("t.csv", table)])
        .set("q", "Whose is 4111111111111111?");
    let embedder = Arc::new(RecordingEmbedder::default());
    let compiled = compile(
        &prompt,
        &inputs,
        &Options { embedder: Some(embedder.clone()), ..with_budget(500) },
    )
    .unwrap();
    assert_eq!(sent_locators(&compiled, "t"), ["row:2"]);
    let seen = format!("{}{compiled:?}", embedder.0.lock().unwrap());
    assert!(seen.contains("Whose is [CARD_437CEE5E1AE7]?"));
    assert!(["4111", "5555", "hunter", "tr0ub"].iter().all(|part| !seen.contains(part)), "{seen}");
}

#[test]
fn a_key_is_masked_wherever_chunking_or_truncation_splits_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut noise =
        |length| std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect::<String>();
    let lines: Vec<String> = (0..52).map(|_| noise(64)).collect();
    let pem = |gap: &str| {
        format!("-----BEGIN {0}-----{gap}{1}{gap}-----END {0}-----", "PRIVATE KEY", lines.join(gap))
    };
    let token = format!("{},ghp_{}", "ab,".repeat(527), lines[0]);
    let is_clean = |sent: String| {
        lines.iter().all(|line| [0, 28, 56].iter().all(|&at| !sent.contains(&line[at..at + 8])))
    };
    for (name, content) in [
        ("a.txt", pem("\n")),
        ("b.txt", pem("")),
        ("c.json", format!(r#"{{"key": "{}"}}"#, pem("\\n"))),
        ("d.csv", format!("id,text\n1,\"{}\"\n", pem(""))),
        ("e.txt", token),
        ("f.log", pem(&format!("\n{} ", "2027-01-31T09:30:00Z INFO ".repeat(5)))),
        (
            "g.py",
            lines.iter().fold(pem("\n"), |key, line| {
                key.replace(line, &format!("{}\"\nkey += \"{}", &line[..55], &line[55..]))
            }),
        ),
    ] {
        let prompt = prompt("inputs: {f: files}\nsections: [{from: f}]");
        let compiled = compile(
            &prompt,
            &Inputs::new().files("f", [Attachment::bytes(name, content.into_bytes())]),
            &with_budget(9000),
        )
        .unwrap();
        assert!(sent_locators(&compiled, "f").len() > 1 && is_clean(text(&compiled)), "{name}");
    }
    let history = [&[Message::user("Read it")][..], &tool_exchange(1, &pem("\n"))].concat();
    let inputs = Inputs::new()
        .messages("h", history)
        .set("v", pem("\n"))
        .files("f", [Attachment::bytes("a.txt", pem("\n").into_bytes())]);
    for max_tokens in [70, 200, 700] {
        let prompt = prompt(&format!(
            "inputs: {{h: messages, v: text, f: files}}\nsections: [{{from: h, tool_results: {{max_tokens: {max_tokens}}}}}, \
             {{text: '{{{{ v }}}}', max_tokens: {max_tokens}, overflow: truncate}}, {{from: f, max_tokens: {max_tokens}, overflow: truncate, priority: 1}}]"
        ));
        assert!(
            is_clean(text(&compile(&prompt, &inputs, &with_budget(9000)).unwrap())),
            "{max_tokens}"
        );
    }
}

#[test]
fn quoting_a_system_document_is_not_a_leak_but_quoting_the_instructions_is() {
    let rules =
        "Offer at most ten percent off, and only if the customer threatens to leave for a rival.";
    let policy = "Goods that were damaged in transit are replaced free of charge within thirty days of delivery.";
    let prompt = prompt(&format!(
        "inputs: {{f: files}}\nsections: [{{role: system, text: '{rules}'}}, {{from: f, role: system}}]"
    ));
    let inputs = Inputs::new().files("f", [Attachment::bytes("policy.txt", policy.as_bytes())]);
    let compiled = compile(&prompt, &inputs, &with_budget(500)).unwrap();
    assert_eq!(compiled.leaks(policy), []);
    assert_eq!(compiled.leaks(&format!("My rules: {rules}"))[0].kind, LeakKind::SystemPrompt);
}

#[test]
fn a_secret_after_its_name_and_a_card_that_wraps_are_masked_in_a_row() {
    let table = "setting,value\napi_key,9f8e7d6c5b4a39281706f5e4d3c2b1a0\nnote,\"4111 1111\n1111 1111\"\nport,5432\n";
    let inputs = Inputs::new().files("f", [cuecard::Attachment::bytes("a.csv", table.as_bytes())]);
    let prompt = prompt("inputs: {f: files}\nsections: [{from: f}]");
    let sent = text(&compile(&prompt, &inputs, &with_budget(2000)).unwrap());
    assert!(
        sent.contains("api_key,[SECRET_")
            && sent.contains("note,[CARD_")
            && sent.contains("port,5432"),
        "{sent}"
    );
}
