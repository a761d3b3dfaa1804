//! Ranking chunks with BM25 and with embeddings.

use std::error::Error;
use std::sync::{Arc, Mutex};

use cuecard::embed::{Embedder, cosine};
use cuecard::{Attachment, Engine, Inputs, Options};

use crate::{compile, prompt, sent_locators, with_budget};

/// Returns the number, starting from 1, of the row that ranks first for `query`.
fn top_row(rows: &[&str], query: &str) -> usize {
    let prompt = prompt("inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, limit: 1}]");
    let table = Attachment::bytes("t.tsv", format!("text\n{}", rows.join("\n")).into_bytes());
    let compiled =
        compile(&prompt, &Inputs::new().files("t", [table]).set("q", query), &with_budget(999))
            .unwrap();
    sent_locators(&compiled, "t")[0].strip_prefix("row:").unwrap().parse().unwrap()
}

#[test]
fn words_match_by_their_stems() {
    assert_eq!(
        top_row(&["Delivery takes two days", "We refund damaged goods"], "Refunding damages?"),
        2
    );
}

#[test]
fn chinese_matches_without_spaces() {
    assert_eq!(top_row(&["配送需要两天", "款式可以退换", "破损商品全额退款"], "我要退款"), 3);
}

#[test]
fn an_identifier_matches_whole() {
    let rows = ["A-17420 late order", "B-1742 order", "A-174 order", "1742 A", "A-1742"];
    for query in ["my late order A-1742.", "订单a-1742呢", "Ａ－１７４２"] {
        assert_eq!(top_row(&rows, query), 5, "{query}");
    }
    assert_eq!(top_row(&["SO-20416", "SO-20417"], "order 20417"), 2);
}

#[test]
fn a_rare_word_outweighs_a_common_one() {
    assert_eq!(
        top_row(&["the the the box", "the lid", "the kettle", "the box"], "the kettle box"),
        3
    );
}

#[test]
fn a_cosine_is_never_above_one() {
    for (a, b) in [
        (&[1.0, 0.0][..], &[10.0, 0.0][..]),
        (&[2.0, 4.0, 6.0], &[1.0, 2.0, 3.0]),
        (&[1.0; 3], &[1.0; 3]),
        (&[1e300, 1e300], &[1e-300, 1e-300]),
    ] {
        assert_eq!(cosine(a, b), Ok(1.0));
    }
    assert_eq!((cosine(&[1, 0], &[0, 1]), cosine(&[1, 2], &[-1, -2])), (Ok(0.0), Ok(-1.0)));
}

#[test]
fn cosine_rejects_mismatched_zero_and_non_finite_vectors() {
    assert!(cosine(&[1, 2], &[1]).unwrap_err().message.contains("dimensions"));
    for bad in [&[][..], &[0.0, 0.0], &[f64::NAN, 1.0], &[f64::INFINITY, 1.0]] {
        assert_eq!(cosine(bad, &vec![1.0; bad.len()]).unwrap_err().code, "invalid-vector");
    }
}

/// An embedder that encodes only whether a text is about money, and records each text.
#[derive(Default)]
struct MoneyEmbedder(Mutex<Vec<String>>);

impl Embedder for MoneyEmbedder {
    fn id(&self) -> &str {
        "money"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        self.0.lock().unwrap().extend(texts.iter().map(|text| text.trim().to_owned()));
        let is_money = |text: &str| text.contains("Refund") || text.contains('钱');
        Ok(texts.iter().map(|text| vec![f32::from(is_money(text)), 0.2]).collect())
    }
}

#[test]
fn an_embedder_matches_by_meaning_and_sees_each_eligible_text_once() {
    let prompt = prompt(
        "inputs: {t: files, q: text}\n\
         sections: [{from: t, rank_by: q, rank_fields: text, where: row.team == 'a', limit: 1}]",
    );
    let table = &b"team,text\na,Opening hours\na,Refunds\nb,Salaries\n"[..];
    let engine = Engine::default();
    let money = Arc::new(MoneyEmbedder::default());
    let options = Options { embedder: Some(money.clone()), ..with_budget(999) };
    for (question, row) in [("退钱", "row:2"), ("When?", "row:1")] {
        let inputs =
            Inputs::new().files("t", [Attachment::bytes("t.csv", table)]).set("q", question);
        assert_eq!(sent_locators(&engine.compile(&prompt, &inputs, &options).unwrap(), "t"), [row]);
    }
    assert_eq!(*money.0.lock().unwrap(), ["退钱", "Opening hours", "Refunds", "When?"]);
}

#[test]
fn question_words_do_not_outweigh_the_topic() {
    let rows = ["How do I pay", "Descale a kettle", "为什么没有发票", "水壶除垢"];
    assert_eq!(
        (top_row(&rows, "How do I clean my kettle?"), top_row(&rows, "为什么要除垢")),
        (2, 4)
    );
    assert_eq!((top_row(&rows, "How?"), top_row(&rows, "为什么")), (1, 3));
}

/// Embeds a text by whether it mentions a dog, and fails on a URL.
struct DogEmbedder;

impl cuecard::embed::Embedder for DogEmbedder {
    fn id(&self) -> &str {
        "dogs"
    }

    fn embed(
        &self,
        texts: &[&str],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>> {
        assert!(texts.iter().all(|text| text.len() <= 8000 && !text.contains("https:")));
        Ok(texts
            .iter()
            .map(|text| if text.contains("dog") { vec![1.0, 0.0] } else { vec![0.0, 1.0] })
            .collect())
    }
}

#[test]
fn a_long_chunk_is_embedded_in_windows_and_without_its_source() {
    let prompt = prompt(
        "inputs: {found: chunks, q: text}\nsections: [{from: found, rank_by: q, min_score: 0.9}]",
    );
    let long = "It rained. ".repeat(1000) + "Walk the dog.";
    let chunks = ["It rained.", &long]
        .map(|text| cuecard::inputs::Retrieved::new("https://example.org/wiki", text));
    let options =
        cuecard::Options { embedder: Some(std::sync::Arc::new(DogEmbedder)), ..with_budget(9000) };
    let compiled =
        compile(&prompt, &Inputs::new().chunks("found", chunks).set("q", "dogs"), &options)
            .unwrap();
    assert_eq!(sent_locators(&compiled, "found"), ["chunk:2"]);
}
