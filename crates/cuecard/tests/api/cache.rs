//! The engine's cache, and `bind`. Neither may ever change a result.

use std::fs;

use cuecard::{Attachment, Engine, Inputs, Settings};

use crate::{compile, prompt, text, with_budget};

const ASK: &str = "inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, priority: 1}]";

fn table(name: &str) -> Attachment {
    let rows: String = (0..500).map(|row| format!("A-{row},{name} 订单 number {row}\n")).collect();
    Attachment::bytes(name, format!("id,note\n{rows}").into_bytes())
}

fn ask(file: Attachment, question: &str) -> Inputs {
    Inputs::new().files("t", [file]).set("q", question)
}

#[test]
fn a_second_question_adds_nothing_and_gives_what_a_new_engine_does() {
    let (engine, prompt) = (Engine::default(), prompt(ASK));
    engine.compile(&prompt, &ask(table("t.csv"), "A-1"), &with_budget(300)).unwrap();
    let after_the_first = engine.cache_stats();
    assert_eq!(after_the_first.entries, 1);
    for (question, tokens) in [("A-417", 300), ("订单 A-1", 900), ("A-417", 120)] {
        let inputs = ask(table("t.csv"), question);
        let warm = engine.compile(&prompt, &inputs, &with_budget(tokens)).unwrap();
        assert_eq!(warm, compile(&prompt, &inputs, &with_budget(tokens)).unwrap());
        assert_eq!(engine.cache_stats().bytes, after_the_first.bytes);
    }
}

#[test]
fn a_file_that_changed_or_is_read_otherwise_is_never_stale() {
    let (engine, prompt, folder) = (Engine::default(), prompt(ASK), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.txt");
    let sent = |file| text(&engine.compile(&prompt, &ask(file, "?"), &with_budget(300)).unwrap());
    for content in ["old", "new", "é"] {
        fs::write(&path, content).unwrap();
        assert!(sent(Attachment::path(&path)).contains(&format!("\n{content}\n")));
    }
    assert!(sent(Attachment::path(&path).encoding("latin1")).contains("Ã©"));
}

#[test]
fn it_stays_within_its_bound() {
    let engine = Engine::new(Settings::parse("limits: {cache_bytes: 500000}").unwrap());
    for number in 0..40 {
        let inputs = ask(table(&format!("{number}.csv")), "A-1");
        engine.compile(&prompt(ASK), &inputs, &with_budget(300)).unwrap();
        assert!(engine.cache_stats().bytes <= 500_000);
    }
    assert!((1..40).contains(&engine.cache_stats().entries));
}

#[test]
fn bound_files_stay_as_they_were_with_no_room_in_the_cache() {
    let engine = Engine::new(Settings::parse("limits: {cache_bytes: 1}").unwrap());
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.md"), "# Fuses\n10 A.\n# Bulbs\n40 W.").unwrap();
    let inputs = ask(Attachment::path(folder.path()), "Which bulb?");
    let plain = compile(&prompt(ASK), &inputs, &with_budget(300)).unwrap();

    let bound =
        engine.bind(prompt(ASK), inputs.set("q", "Which fuse?"), &with_budget(300)).unwrap();
    folder.close().unwrap();
    assert_eq!(
        bound.compile(&Inputs::new().set("q", "Which bulb?"), &with_budget(300)).unwrap(),
        plain
    );
}

#[test]
fn bind_refuses_a_bad_file_at_once() {
    let inputs = Inputs::new().files("t", [Attachment::bytes("a.pdf", &b"%PDF-1.4"[..])]);
    let error = Engine::default().bind(prompt(ASK), inputs, &with_budget(300)).unwrap_err();
    assert_eq!(error.first().code, "file-damaged");
}
