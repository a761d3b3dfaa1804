//! Detection of numbers that are split by a line break or a tab.

use crate::{assert_all, describe_findings};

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
                    describe_findings(&format!("{label}{wrapped}. Thanks")),
                    [format!("{kind}:{wrapped}")],
                    "{wrapped:?}"
                );
            }
        }
    }
    assert_eq!(describe_findings("4111\t1111\t1111\t1111"), ["card:4111\t1111\t1111\t1111"]);
    assert_eq!(
        describe_findings("Card:\n4111\n1111\n1111\n1111\n12/27"),
        ["card:4111\n1111\n1111\n1111"]
    );
}

#[test]
fn rows_and_columns_of_figures_are_not_cards() {
    let column = "2026\n4111\n1111\n1111\n1111\n2027";
    let table: String = (0..10).map(|row| format!("North\t4111\t1111\t1111\t111{row}\n")).collect();
    assert_all([column, &table, "Order 4111 1111\n1111 1111", "100\t20\t3000"], |text| {
        describe_findings(text).is_empty()
    });
}
