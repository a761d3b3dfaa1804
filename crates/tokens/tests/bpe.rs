//! Checks that the built-in vocabularies give the same counts as OpenAI's tokenizer.

use cuecard_tokens::{Bpe, Encoder, count_messages};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiktoken_rs::{cl100k_base_singleton, o200k_base_singleton};

/// Generates text that covers every branch of the splitting patterns, and words long enough for heap merging.
fn varied_text() -> impl Strategy<Value = String> {
    let fragment = prop_oneof![
        "[a-zA-Z]{1,12}",
        "[a-e]{50,200}",
        " [A-Z]?[a-z]{1,17}",
        "[ -~]{1,8}",
        "[ \t\r\n\u{a0}\u{3000}]{1,5}",
        "'(s|T|re|VE|m|ll|d|x)",
        "[0-9０-９]{1,8}",
        "[-=/.,!，。\"{}<>|]{1,6}",
        "[的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年市场分析]{1,40}",
        "[\u{4e00}-\u{9fff}ぁ-ん가-힣а-я]{1,30}",
        "[ 、。（），：；\u{4dff}\u{4e00}\u{9fff}\u{a000}中文]{1,12}",
        "\\PC{1,6}",
        "[e\u{301}\u{200d}👩🔧ǅ]{1,4}",
    ];
    prop::collection::vec(fragment, 0..24).prop_map(|fragments| fragments.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn counts_equal_tiktoken(text in varied_text()) {
        prop_assert_eq!(Bpe::o200k_base().count(&text), o200k_base_singleton().count_ordinary(&text));
        prop_assert_eq!(Bpe::cl100k_base().count(&text), cl100k_base_singleton().count_ordinary(&text));
    }

    #[test]
    fn count_within_fails_only_above_the_limit(text in varied_text()) {
        let bpe = Bpe::o200k_base();
        let tokens = bpe.count(&text);
        prop_assert_eq!(bpe.count_within(&text, tokens), Some(tokens));
        if tokens > 0 {
            prop_assert_eq!(bpe.count_within(&text, tokens - 1), None);
        }
    }
}

#[test]
fn a_special_token_is_counted_as_plain_text() {
    let text = "Stop at <|endoftext|> please.";
    assert_eq!(Bpe::o200k_base().count(text), 11);
    assert_eq!(Bpe::cl100k_base().count(text), 10);
}

#[test]
fn long_runs_of_one_character_are_counted() {
    assert_eq!(Bpe::o200k_base().count(&"=".repeat(100_000)), 1562);
    assert_eq!(Bpe::o200k_base().count(&(" ".repeat(2_000_000) + "x")), 15_627);
}

fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn the_encoder_and_the_overhead_are_replaceable() {
    let texts = ["hello model", "short"];
    assert_eq!(count_messages(texts, &count_words, Some(2)), Ok(7));
    assert_eq!(count_messages(texts, &count_words, None), Ok(9));
    let error = count_messages(texts, &count_words, Some(-1)).unwrap_err();
    assert!(error.to_string().contains("non-negative"));
}

#[test]
fn chinese_has_more_tokens_than_space_separated_words() {
    let texts = ["市场分析显示增长趋势", "竞争对手推出新产品", "建议增加研发投入"];
    assert_eq!(count_messages(texts, &count_words, Some(3)), Ok(12));
    assert_eq!(count_messages(texts, Bpe::o200k_base(), Some(3)), Ok(24));
    assert_eq!(count_messages(texts, Bpe::cl100k_base(), Some(3)), Ok(40));
}
