//! Numbers that a line break or a tab splits, numbers in names, and the key of placeholders.

use cuecard_guard::{Channel, Guard, MaskKey, Masks, ScanInput};

use crate::{assert_all, found, masks, screen_with};

#[test]
fn a_number_is_found_wherever_a_line_break_or_a_tab_splits_it() {
    for (label, value, kind) in [
        ("Paid with ", "4111 1111 1111 1111", "card"),
        ("Paid with ", "4111-1111-1111-1111", "card"),
        ("Paid with ", "3782 822463 10005", "card"),
        ("Paid with ", "4111111111111111", "card"),
        ("Pay to ", "GB82 WEST 1234 5698 7654 32", "iban"),
        ("号码：", "11010519491231002X", "resident-id"),
        ("It is ", "078-05-1120", "ssn"),
    ] {
        for gap in ["\n", "\r\n", "\t", " \n    ", "\n> ", "\n\n"] {
            for cut in (4..value.len() - 1).filter(|&cut| !value[cut..].starts_with([' ', '-'])) {
                let wrapped = format!("{}{gap}{}", value[..cut].trim_end(), &value[cut..]);
                assert_eq!(
                    found(&format!("{label}{wrapped}. Thanks")),
                    [format!("{kind}:{wrapped}")],
                    "{wrapped:?}"
                );
            }
        }
    }
    assert_eq!(found("4111\t1111\t1111\t1111"), ["card:4111\t1111\t1111\t1111"]);
    assert_eq!(found("Card:\n4111\n1111\n1111\n1111\n12/27"), ["card:4111\n1111\n1111\n1111"]);
}

#[test]
fn rows_and_columns_of_figures_are_not_cards() {
    let column = "2026\n4111\n1111\n1111\n1111\n2027";
    let table: String = (0..10).map(|row| format!("North\t4111\t1111\t1111\t111{row}\n")).collect();
    assert_all([column, &table, "Order 4111 1111\n1111 1111", "100\t20\t3000"], |text| {
        found(text).is_empty()
    });
}

#[test]
fn in_a_name_hyphens_dots_and_letters_do_not_hide_a_number() {
    let masked = |name: &str| {
        screen_with(&Guard::default(), &Masks::default(), &ScanInput::name(name)).text.into_owned()
    };
    for (name, expected) in [
        ("tax-return-078-05-1120.txt", "tax-return-[SSN].txt"),
        ("2026_078_05_1120_final.pdf", "2026_[SSN]_final.pdf"),
        ("4111111111111111.2027.txt", "[CARD].2027.txt"),
        ("scan4111_1111_1111_1111v2.png", "scan[CARD]v2.png"),
        ("payGB82_WEST_1234_5698_7654_32.csv", "pay[IBAN].csv"),
        ("ID-11010519491231002X-front.jpg", "ID-[RESIDENT_ID]-front.jpg"),
        ("IMG_20270102_123456.jpg", "IMG_20270102_123456.jpg"),
    ] {
        assert_eq!(masked(name), expected);
    }
}

#[test]
fn a_placeholder_depends_on_the_key_and_stands_for_one_value() {
    let guard = Guard::default()
        .with_policy(&serde_json::from_str(r#"{"email": "mask"}"#).unwrap())
        .unwrap();
    let masked = |masks: &Masks, text: &str| {
        screen_with(&guard, masks, &ScanInput::new(text, Channel::User)).text.into_owned()
    };
    assert_eq!(masked(&masks(), "4111 1111 1111 1111"), masked(&masks(), "4111111111111111"));
    assert_ne!(
        masked(&masks(), "4111111111111111"),
        masked(&Masks::new(&MaskKey::new("another")), "4111111111111111")
    );

    // The second address starts with a Cyrillic letter.
    let (both, text) = (masks(), "ada@example.com and \u{430}da@example.com");
    let sent = masked(&both, text);
    assert!(!sent.contains('@'));
    assert_eq!(both.restore_text(&sent), text);
}
