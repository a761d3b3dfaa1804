//! Tables in Markdown files.

use cuecard_core::{Limits, RowKind};
use cuecard_intake::{File, JsonSplit};

use crate::{chunks, listing, read};

fn table(rows: usize) -> String {
    let rows: String =
        (1..=rows).map(|number| format!("| Depot {number} | {number}0 |\n")).collect();
    format!("| Site | Opened |\n|---|--:|\n{rows}")
}

#[test]
fn a_table_that_is_too_long_for_one_chunk_is_split_into_rows() {
    let source = read("a.md", format!("# Tickets\n\n{}\nThe end.\n", table(200))).unwrap();
    let chunks: Vec<_> = source.chunks().collect();
    let row = &chunks[97];
    assert_eq!(
        (row.locator.to_string(), row.line, &*row.text),
        ("table:1/row:97".into(), Some(101), "Depot 97,970")
    );
    assert_eq!(
        (&*row.headings[0], &row.fields.as_ref().unwrap()["Opened"]),
        ("Tickets", &"970".into())
    );
    assert_eq!(
        (chunks[201].locator.to_string(), chunks[201].text.trim()),
        ("lines:205-206".into(), "The end.")
    );
}

#[test]
fn a_shorter_table_is_never_cut() {
    for words in [10, 60, 150, 400] {
        let text = format!("{}\n{}", "Some words.\n".repeat(words / 2), table(70));
        assert!(
            chunks(&read("a.md", &text).unwrap()).last().unwrap().ends_with(&table(70)),
            "{words}"
        );
    }
}

#[test]
fn a_short_table_is_split_into_rows_if_its_columns_are_needed() {
    let text = "> | Site | Opened |\n> |---|---|\n> | a \\| b | **12** |\n> | c\n> | d | 1 | 2 |\n\n| Other |\n|---|\n| x |\n";
    let keys = ["opened".to_owned()];
    let source = cuecard_intake::read(
        &File::new("a.md", text.as_bytes()),
        JsonSplit::Records(&keys),
        &Limits::default(),
    )
    .unwrap();
    assert_eq!(
        listing(&source),
        "table:1: Site,Opened,column_3\ntable:1/row:1 a | b,12\ntable:1/row:2 c,\ntable:1/row:3 d,1,2\nlines:6-9 \n| Other |\n|---|\n| x |\n"
    );
    assert_eq!(source.tables().next().unwrap().row(2).kind(), RowKind::TooManyCells);
}

#[test]
fn a_table_in_a_code_block_is_text() {
    assert_eq!(read("a.md", format!("```\n{}```\n", table(200))).unwrap().tables().count(), 0);
}

#[test]
fn no_text_is_lost_from_a_table_that_the_parser_gives_up_on() {
    let text = format!(
        "{}|\n{}|\n{}\n# After\n",
        "| a ".repeat(30),
        "|-".repeat(30),
        "| 1 |\n".repeat(10_000)
    );
    let source = read("a.md", &text).unwrap();
    assert_eq!(source.chunks().map(|chunk| chunk.text).collect::<String>(), text);
}
