use cuecard_guard::{Channel, Guard, LeakCheck, ScanInput};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{screen, screen_with};

/// Text made of what each detector stops at.
fn tricky() -> impl Strategy<Value = String> {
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
    fn any_text_gives_spans_that_lie_in_it(text in tricky(), ends in any::<[prop::sample::Index; 2]>()) {
        let mut ends = ends.map(|end| text.floor_char_boundary(end.index(text.len() + 1)));
        ends.sort_unstable();
        for shown in [0..text.len(), ends[0]..ends[1]] {
            let (masks, subject) = (crate::masks(), ScanInput { shown: shown.clone(), names: ["card", &text], ..ScanInput::new(&text, Channel::Document) });
            let screened = screen_with(&Guard::default(), &masks, &subject);
            for finding in &screened.findings {
                prop_assert!(shown.start <= finding.start && finding.end <= shown.end && text.get(finding.start..finding.end).is_some());
            }
            prop_assert!(!screened.findings.is_empty() || screened.text == text[shown]);
            prop_assert!(LeakCheck::new(&text, &masks).leaks(&text).iter().all(|leak| text.get(leak.start..leak.end).is_some()));
        }
    }

    #[test]
    fn a_card_is_masked_whatever_stands_around_it(before in tricky(), after in tricky()) {
        let text = format!("{before}\n, 4111 1111 1111 1111,\n{after}");
        prop_assert!(!screen(&text, Channel::User).text.contains("4111 1111 1111 1111"));
    }
}
