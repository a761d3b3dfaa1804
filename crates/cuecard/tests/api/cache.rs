//! The engine's cache, and `bind`. Neither may ever change a result.

use std::fs;

use cuecard::{Attachment, Engine, Inputs, Settings};

use crate::{compile, prompt, text, with_budget};

const RANKED_FILES: &str =
    "inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, priority: 1}]";

fn table(name: &str) -> Attachment {
    let rows: String = (0..500).map(|row| format!("A-{row},{name} 订单 number {row}\n")).collect();
    Attachment::bytes(name, format!("id,note\n{rows}").into_bytes())
}

fn inputs_for(file: Attachment, question: &str) -> Inputs {
    Inputs::new().files("t", [file]).set("q", question)
}

#[test]
fn a_cached_file_is_reused_and_gives_the_same_result_as_a_new_engine() {
    let engine = Engine::default();
    let prompt = prompt(RANKED_FILES);
    engine.compile(&prompt, &inputs_for(table("t.csv"), "A-1"), &with_budget(300)).unwrap();
    let after_the_first = engine.cache_stats();
    assert_eq!(after_the_first.entries, 1);
    for (question, tokens) in [("A-417", 300), ("订单 A-1", 900), ("A-417", 120)] {
        let inputs = inputs_for(table("t.csv"), question);
        let warm = engine.compile(&prompt, &inputs, &with_budget(tokens)).unwrap();
        assert_eq!(warm, compile(&prompt, &inputs, &with_budget(tokens)).unwrap());
        assert_eq!(engine.cache_stats().bytes, after_the_first.bytes);
    }
}

#[test]
fn a_file_is_parsed_again_if_its_content_or_encoding_changes() {
    let engine = Engine::default();
    let prompt = prompt(RANKED_FILES);
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.txt");
    let sent =
        |file| text(&engine.compile(&prompt, &inputs_for(file, "?"), &with_budget(300)).unwrap());
    for content in ["old", "new", "é"] {
        fs::write(&path, content).unwrap();
        assert!(sent(Attachment::path(&path)).contains(&format!("\n{content}\n")));
    }
    assert!(sent(Attachment::path(&path).encoding("latin1")).contains("Ã©"));
}

#[test]
fn the_cache_stays_within_its_size_limit() {
    let engine = Engine::new(Settings::parse("limits: {cache_bytes: 500000}").unwrap());
    for number in 0..40 {
        let inputs = inputs_for(table(&format!("{number}.csv")), "A-1");
        engine.compile(&prompt(RANKED_FILES), &inputs, &with_budget(300)).unwrap();
        assert!(engine.cache_stats().bytes <= 500_000);
    }
    assert!((1..40).contains(&engine.cache_stats().entries));
}

#[test]
fn bound_files_survive_deletion_even_if_the_cache_cannot_hold_them() {
    let engine = Engine::new(Settings::parse("limits: {cache_bytes: 1}").unwrap());
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a.md"), "# Fuses\n10 A.\n# Bulbs\n40 W.").unwrap();
    let inputs = inputs_for(Attachment::path(dir.path()), "Which bulb?");
    let plain = compile(&prompt(RANKED_FILES), &inputs, &with_budget(300)).unwrap();

    let bound = engine
        .bind(prompt(RANKED_FILES), inputs.set("q", "Which fuse?"), &with_budget(300))
        .unwrap();
    dir.close().unwrap();
    assert_eq!(
        bound.compile(&Inputs::new().set("q", "Which bulb?"), &with_budget(300)).unwrap(),
        plain
    );
}

#[test]
fn bind_rejects_a_damaged_file_immediately() {
    let inputs = Inputs::new().files("t", [Attachment::bytes("a.pdf", &b"%PDF-1.4"[..])]);
    let error =
        Engine::default().bind(prompt(RANKED_FILES), inputs, &with_budget(300)).unwrap_err();
    assert_eq!(error.first().code, "file-damaged");
}
