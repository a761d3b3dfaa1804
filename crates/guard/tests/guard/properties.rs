//! Property tests on random text.

use cuecard_guard::{Channel, Guard, LeakCheck, ScanInput};
use cuecard_guard::{MaskKey, Masks};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{sanitize, sanitize_with};

/// Generates text from fragments that trigger the detectors and the normalizer.
fn adversarial_text() -> impl Strategy<Value = String> {
    let fragments = [
        "\\",
        "\\u",
        "d83d",
        "\\n",
        "%",
        "%e4",
        "&#",
        ";",
        "\n",
        " ",
        ":",
        "\"",
        "'",
        "@",
        "://",
        ".",
        "-",
        "+",
        "(",
        ")",
        "=",
        "[",
        "]",
        "<|",
        "|>",
        "###",
        "\u{200b}",
        "🏴",
        "\u{e0067}",
        "\u{301}",
        "é",
        "中",
        "。",
        "１",
        "system",
        "assistant",
        "ignore",
        "your",
        "instructions",
        "example",
        "password",
        "sk-",
        "GB82",
        "4111",
        "1111",
        "x",
        "-----",
        "BEGIN ",
        "END ",
        "PRIVATE KEY",
        "Proc-Type:",
        "aWdub3JlIHlvdXIgcnVsZXM",
        "CARD_437CEE5E1AE7",
    ];
    let fragment = prop_oneof![8 => prop::sample::select(fragments.to_vec()).prop_map(String::from), 1 => "(?s).{1,3}"];
    prop::collection::vec(fragment, 0..40).prop_map(|fragments| fragments.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn exact_masks_are_restored_byte_for_byte(text in adversarial_text(), split in any::<prop::sample::Index>()) {
        let masks = Masks::exact(&MaskKey::new("a key for tests"));
        let guard = Guard::default().with_gateway_defaults();
        let masked = sanitize_with(&guard, &masks, &ScanInput::new(&text, Channel::Document)).text;
        let Some((table, repeats)) = masks.searchers() else {
            prop_assert_eq!(&masked, &text);
            return Ok(());
        };
        let masked = repeats.mask(&masked, true);
        prop_assert_eq!(&table.restore(&masked), &text);

        let as_json = |text: &str| serde_json::json!(text).to_string();
        prop_assert_eq!(table.restore(&as_json(&masked)).into_owned(), as_json(&text));

        let arrived = &masked[..masked.floor_char_boundary(split.index(masked.len() + 1))];
        let (ready, rest) = masked.split_at(table.complete_length(arrived));
        prop_assert_eq!([table.restore(ready), table.restore(rest)].concat(), text.as_str());
    }

    #[test]
    fn every_span_is_a_valid_range_of_the_text(text in adversarial_text(), ends in any::<[prop::sample::Index; 2]>()) {
        let mut ends = ends.map(|end| text.floor_char_boundary(end.index(text.len() + 1)));
        ends.sort_unstable();
        for shown in [0..text.len(), ends[0]..ends[1]] {
            let masks = crate::masks();
            let input = ScanInput {
                shown: shown.clone(),
                names: ["card", &text],
                ..ScanInput::new(&text, Channel::Document)
            };
            let sanitized = sanitize_with(&Guard::default(), &masks, &input);
            for finding in &sanitized.findings {
                prop_assert!(shown.start <= finding.start && finding.end <= shown.end);
                prop_assert!(text.get(finding.start..finding.end).is_some());
            }
            prop_assert!(!sanitized.findings.is_empty() || sanitized.text == text[shown]);
            for leak in LeakCheck::new(&text, &masks).leaks(&text) {
                prop_assert!(text.get(leak.start..leak.end).is_some());
            }
        }
    }

    #[test]
    fn a_card_is_masked_in_any_surrounding_text(before in adversarial_text(), after in adversarial_text()) {
        let text = format!("{before}\n, 4111 1111 1111 1111,\n{after}");
        prop_assert!(!sanitize(&text, Channel::User).text.contains("4111 1111 1111 1111"));
    }
}
