use cuecard::{Attachment, Inputs};

use crate::{compile, kept, prompt, room};

/// The number, from 1, of the row that ranks first for `query`.
fn best(rows: &[&str], query: &str) -> usize {
    let prompt = prompt("inputs: {t: files, q: text}\nsections: [{from: t, rank_by: q, limit: 1}]");
    let table = Attachment::bytes("t.tsv", format!("text\n{}", rows.join("\n")).into_bytes());
    let compiled =
        compile(&prompt, &Inputs::new().files("t", [table]).set("q", query), &room(999)).unwrap();
    kept(&compiled, "t")[0].strip_prefix("row:").unwrap().parse().unwrap()
}

#[test]
fn words_match_by_their_stems() {
    assert_eq!(
        best(&["Delivery takes two days", "We refund damaged goods"], "Refunding damages?"),
        2
    );
}

#[test]
fn chinese_matches_without_spaces() {
    assert_eq!(best(&["配送需要两天", "款式可以退换", "破损商品全额退款"], "我要退款"), 3);
}

#[test]
fn an_identifier_matches_whole() {
    let rows = ["A-17420 late order", "B-1742 order", "A-174 order", "1742 A", "A-1742"];
    for query in ["my late order A-1742.", "订单a-1742呢", "Ａ－１７４２"] {
        assert_eq!(best(&rows, query), 5, "{query}");
    }
    assert_eq!(best(&["SO-20416", "SO-20417"], "order 20417"), 2);
}

#[test]
fn a_rare_word_outweighs_a_common_one() {
    assert_eq!(best(&["the the the box", "the lid", "the kettle", "the box"], "the kettle box"), 3);
}
