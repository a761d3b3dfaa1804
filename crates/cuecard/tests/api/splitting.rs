//! What is too long for one chunk, or for one request.

use cuecard::manifest::SplitPosition;
use cuecard::{Attachment, Engine, Inputs};

use crate::{compile, prompt, sent_locators, text, with_budget};

const SUMMARY: &str =
    "inputs: {f: files}\nsections: [{role: system, text: Summarise.}, {from: f, overflow: split}]";

fn book() -> Inputs {
    let chapters: String = (0..30)
        .map(|number| format!("# Chapter {number}\n\n{}\n\n", "It rained. 下雨了。".repeat(number)))
        .collect();
    let rows: String = (0..90).map(|row| format!("{row},x\n")).collect();
    let files = [("book.md", chapters), ("rain.csv", format!("day,mm\n{rows}"))];
    Inputs::new().files("f", files.map(|(name, text)| Attachment::bytes(name, text.into_bytes())))
}

#[test]
fn a_split_sends_every_chunk_once_and_each_request_fits() {
    let (engine, prompt) = (Engine::default(), prompt(SUMMARY));
    let every_chunk = sent_locators(&compile(&prompt, &book(), &with_budget(9000)).unwrap(), "f");
    for tokens in [400, 777, 2500] {
        let all = engine.compile_all(&prompt, &book(), &with_budget(tokens)).unwrap();
        assert_eq!(
            all.iter().flat_map(|one| sent_locators(one, "f")).collect::<Vec<_>>(),
            every_chunk
        );
        for (one, number) in all.iter().zip(1..) {
            assert!(one.manifest.tokens.used <= tokens && text(one).starts_with("Summarise."));
            assert_eq!(one.manifest.split, Some(SplitPosition { number, of: all.len() }));
            assert_eq!(text(one).contains("rain.csv#"), text(one).contains("day,mm\n"));
        }
    }
}

#[test]
fn no_part_of_a_split_is_lost_unnoticed() {
    let error = compile(&prompt(SUMMARY), &book(), &with_budget(400)).unwrap_err();
    assert_eq!(error.first().code, "needs-split");
    let error =
        Engine::default().compile_all(&prompt(SUMMARY), &book(), &with_budget(200)).unwrap_err();
    assert!(error.first().message.contains("exceeds budget: book.md#lines:"), "{error}");
}

fn long_cell() -> (String, Inputs) {
    let cell = "Nothing to report. ".repeat(400) + "The boiler leaks.";
    let table = Attachment::bytes("t.csv", format!("id,log\nA-1,{cell}\nA-2,Fine\n").into_bytes());
    (cell, Inputs::new().files("t", [table]).set("q", "boiler"))
}

#[test]
fn the_part_of_a_huge_cell_that_answers_is_sent_with_its_rows_id() {
    let prompt = prompt("inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, limit: 1}]");
    let sent = text(&compile(&prompt, &long_cell().1, &with_budget(600)).unwrap());
    assert!(sent.contains("[t.csv#row:1/part:5] A-1,") && sent.contains("boiler leaks"), "{sent}");
}

#[test]
fn each_is_given_a_long_row_whole_and_once() {
    let prompt = prompt(
        "inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, each: [{text: '{{ row.log }}'}]}]",
    );
    let (cell, inputs) = long_cell();
    let compiled = compile(&prompt, &inputs, &with_budget(9000)).unwrap();
    assert_eq!(sent_locators(&compiled, "t"), ["row:1", "row:2"]);
    assert_eq!(text(&compiled).matches(&cell).count(), 1);
}
