//! Splitting a long row into chunks, and a long file into several requests.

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
    let engine = Engine::default();
    let prompt = prompt(SUMMARY);
    let every_chunk = sent_locators(&compile(&prompt, &book(), &with_budget(9000)).unwrap(), "f");
    for tokens in [400, 777, 2500] {
        let requests = engine.compile_all(&prompt, &book(), &with_budget(tokens)).unwrap();
        assert_eq!(
            requests.iter().flat_map(|request| sent_locators(request, "f")).collect::<Vec<_>>(),
            every_chunk
        );
        for (request, number) in requests.iter().zip(1..) {
            assert!(
                request.manifest.tokens.used <= tokens && text(request).starts_with("Summarise.")
            );
            assert_eq!(request.manifest.split, Some(SplitPosition { number, of: requests.len() }));
            assert_eq!(text(request).contains("rain.csv#"), text(request).contains("day,mm\n"));
        }
    }
}

#[test]
fn a_split_that_cannot_be_sent_in_full_is_an_error() {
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
fn the_relevant_part_of_a_huge_cell_is_sent_with_its_row_id() {
    let prompt = prompt("inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, limit: 1}]");
    let sent = text(&compile(&prompt, &long_cell().1, &with_budget(600)).unwrap());
    assert!(sent.contains("[t.csv#row:1/part:5] A-1,") && sent.contains("boiler leaks"), "{sent}");
}

#[test]
fn an_each_template_receives_a_long_row_whole_and_once() {
    let prompt = prompt(
        "inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, each: [{text: '{{ row.log }}'}]}]",
    );
    let (cell, inputs) = long_cell();
    let compiled = compile(&prompt, &inputs, &with_budget(9000)).unwrap();
    assert_eq!(sent_locators(&compiled, "t"), ["row:1", "row:2"]);
    assert_eq!(text(&compiled).matches(&cell).count(), 1);
}
