//! Fitting sections into the token budget: priorities, truncation and exact totals.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard::manifest::Status;
use cuecard::tokens::{Bpe, Encoder as _};
use cuecard::{Attachment, Inputs, Options, Prompt, PromptBuilder, Section};

use crate::{compile, compile_in_words, prompt, sent_locators, text, with_budget};

/// Builds a prompt from the ID, number of words and priority of each section.
fn prompt_with_sizes(
    window: usize,
    reserve: usize,
    sections: &[(&str, usize, Option<i64>)],
) -> Prompt {
    let mut builder = PromptBuilder::new("sized").budget(window, reserve);
    for &(id, words, priority) in sections {
        let mut section = Section::text(id, "w ".repeat(words));
        if let Some(priority) = priority {
            section = section.priority(priority);
        }
        builder = builder.section(section);
    }
    builder.build().unwrap()
}

fn sent_section_ids(prompt: &Prompt) -> Vec<String> {
    let sections = compile_in_words(prompt, &Inputs::new()).unwrap().manifest.sections;
    sections
        .iter()
        .filter(|section| section.kept > 0)
        .map(|section| section.id.to_string())
        .collect()
}

fn table(name: &str, rows: usize) -> [Attachment; 1] {
    let text: String = (1..=rows).map(|row| format!("item {row},same\n")).collect();
    [Attachment::bytes(name, format!("name,note\n{text}").into_bytes())]
}

#[test]
fn a_section_that_does_not_fit_is_skipped_and_the_next_is_tried() {
    let prompt = prompt_with_sizes(
        100,
        20,
        &[("system", 60, None), ("notes", 30, Some(10)), ("history", 10, Some(5))],
    );
    assert_eq!(sent_section_ids(&prompt), ["system", "history"]);
}

#[test]
fn nothing_optional_is_sent_when_nothing_fits() {
    let prompt = prompt_with_sizes(
        200,
        50,
        &[("system", 120, None), ("a", 60, Some(8)), ("b", 40, Some(5))],
    );
    assert_eq!(sent_section_ids(&prompt), ["system"]);
}

#[test]
fn the_budget_can_be_filled_to_the_last_token() {
    assert_eq!(
        sent_section_ids(&prompt_with_sizes(100, 20, &[("a", 20, Some(1)), ("b", 60, None)])),
        ["a", "b"]
    );
    assert_eq!(
        sent_section_ids(&prompt_with_sizes(100, 20, &[("a", 21, Some(1)), ("b", 60, None)])),
        ["b"]
    );
}

#[test]
fn required_text_that_does_not_fit_is_an_error_with_token_counts() {
    let prompt = prompt_with_sizes(100, 20, &[("system", 62, None), ("question", 28, None)]);
    let error = compile_in_words(&prompt, &Inputs::new()).unwrap_err();
    assert_eq!(
        error.first().message,
        "required context exceeds budget: 90 tokens needed, 80 available (system 62, question 28, framing 0)"
    );
}

#[test]
fn rows_of_equal_rank_go_in_source_order() {
    let prompt = prompt(
        "budget: {window: 22, reserve: 0}\n\
         inputs: {rows: {type: files, trusted: true}, q: string}\n\
         sections: [{from: rows, priority: 1, rank_by: q, omitted: hide, max_tokens: 14}]",
    );
    let inputs = Inputs::new().files("rows", table("t.csv", 12)).set("q", "same");
    let compiled = compile_in_words(&prompt, &inputs).unwrap();
    assert_eq!(sent_locators(&compiled, "rows"), ["row:1", "row:2", "row:3", "row:4"]);
    assert_eq!(compiled.manifest.pieces.last().unwrap().locator.as_deref(), Some("row:5-12"));
}

#[test]
fn equal_priorities_share_the_budget_and_a_higher_one_goes_first() {
    let rows_kept = |priority_b: i64, rows_a: usize| {
        let prompt = prompt(&format!(
            "inputs: {{a: files, b: files}}\nsections: [{{from: a, priority: 5}}, {{from: b, priority: {priority_b}}}]"
        ));
        let inputs =
            Inputs::new().files("a", table("a.csv", rows_a)).files("b", table("b.csv", 500));
        let compiled = compile(&prompt, &inputs, &with_budget(1000)).unwrap();
        assert!(compiled.manifest.tokens.used > 985);
        (sent_locators(&compiled, "a").len(), sent_locators(&compiled, "b").len())
    };
    let (a, b) = rows_kept(5, 500);
    assert!(a.abs_diff(b) <= 1, "{a} against {b}");
    assert!(matches!(rows_kept(5, 3), (3, more) if more > a + b - 6));
    assert_eq!(rows_kept(6, 500).0, 0);
}

#[test]
fn a_source_that_fits_is_sent_in_full_without_an_omission_note() {
    let prompt = prompt("inputs: {a: files}\nsections: [{text: Hi}, {from: a, priority: 1}]");
    let inputs = Inputs::new().files("a", table("a.csv", 9));
    let needed = compile(&prompt, &inputs, &with_budget(1000)).unwrap().manifest.tokens.used;
    assert_eq!(
        sent_locators(&compile(&prompt, &inputs, &with_budget(needed + 2)).unwrap(), "a").len(),
        9
    );
}

#[test]
fn the_total_is_counted_after_sections_are_joined() {
    let prompt = prompt("separator: ''\nsections: [{text: hel}, {text: lo}]");
    let compiled = compile(&prompt, &Inputs::new(), &with_budget(100)).unwrap();
    assert_eq!(compiled.manifest.pieces.iter().map(|item| item.tokens).sum::<usize>(), 2);
    // Three tokens start the response, three frame the message, and its role and `hello` are one each.
    assert_eq!(compiled.manifest.tokens.used, 3 + 3 + 1 + 1);
}

#[test]
fn items_are_removed_if_the_joined_text_exceeds_the_budget() {
    let prompt = prompt("sections: [{text: a}, {text: b, priority: 2}, {text: c, priority: 1}]");
    let encoder = Arc::new(|text: &str| text.matches(['a', 'b', 'c']).count().pow(3));
    let compiled =
        compile(&prompt, &Inputs::new(), &Options { encoder: Some(encoder), ..with_budget(20) })
            .unwrap();
    assert!(!text(&compiled).contains('c') && compiled.manifest.tokens.used <= 20);
}

#[test]
fn chinese_is_truncated_between_characters_and_the_marker_fits_in_max_tokens() {
    let whole = "市场分析显示增长趋势，鑫龘竞争对手推出新产品。".repeat(3);
    for max_tokens in 4..20 {
        let yaml =
            format!("sections: [{{text: {whole}, max_tokens: {max_tokens}, overflow: truncate}}]");
        let compiled = compile(&prompt(&yaml), &Inputs::new(), &with_budget(100)).unwrap();
        let sent = text(&compiled);
        assert!(whole.starts_with(sent.strip_suffix("[…]").unwrap()));
        assert!(
            (max_tokens - 2..=max_tokens).contains(&Bpe::o200k_base().count(&sent)),
            "{max_tokens}: {sent}"
        );
        assert_eq!(compiled.manifest.pieces[0].status, Status::Truncated);
    }
}

#[test]
fn rows_far_beyond_the_budget_are_never_tokenized() {
    let prompt = prompt("inputs: {a: files}\nsections: [{from: a, priority: 1}]");
    let bytes_counted = |rows| {
        let counted = Arc::new(AtomicUsize::new(0));
        let total = counted.clone();
        let encoder = Arc::new(move |text: &str| {
            total.fetch_add(text.len(), Ordering::Relaxed);
            text.len() / 4
        });
        let inputs = Inputs::new().files("a", table("a.csv", rows));
        compile(&prompt, &inputs, &Options { encoder: Some(encoder), ..with_budget(500) }).unwrap();
        counted.load(Ordering::Relaxed)
    };
    assert!(bytes_counted(50_000) < bytes_counted(500) + 100);
}
