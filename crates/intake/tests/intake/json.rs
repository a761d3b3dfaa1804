//! JSON and JSON Lines files.

use cuecard_core::Limits;
use cuecard_intake::{File, JsonSplit};

use crate::{chunks, public_test_files, read, read_path};

#[test]
fn numbers_keep_their_text_and_escapes_become_characters() {
    let source =
        read("a.json", r#"{ "price": 89.90, "id": 94001112025558428742, "c": "\u4e2d \" x" }"#);
    let expected = r#"$ {"price":89.90,"id":94001112025558428742,"c":"中 \" x"}"#;
    assert_eq!(chunks(&source.unwrap()), [expected]);
}

#[test]
fn a_repeated_key_loses_no_value() {
    let small = read("a.json", r#"{"a": 1, "a": 2}"#).unwrap();
    assert_eq!(chunks(&small), [r#"$ {"a":1,"a":2}"#]);
    assert_eq!(small.warnings[0].code, "duplicate-key");

    let large = read("a.json", format!(r#"{{"a":1,"a":2,"b c":"{}"}}"#, "x".repeat(1590))).unwrap();
    assert_eq!(chunks(&large)[..2], ["$.a 1", "$.a~2 2"]);
    assert!(chunks(&large)[2].starts_with(r#"$["b c"] "#));
}

#[test]
fn a_large_document_is_cut_along_its_structure() {
    let items = vec![r#"{"sku":"K-1"}"#; 200].join(",");
    let counts = vec!["7"; 900].join(",");
    let source = read("a.json", format!(r#"{{"items":[{items}],"counts":[{counts}]}}"#)).unwrap();
    assert_eq!(chunks(&source)[3], r#"$.items[3] {"sku":"K-1"}"#);
    let slices: Vec<_> = source.chunks().skip(200).map(|chunk| chunk.locator.to_string()).collect();
    assert_eq!(slices, ["$.counts[0:799]", "$.counts[799:900]"]);
}

#[test]
fn even_a_small_file_is_split_into_records_for_a_filter() {
    let file =
        File::new("a.json", br#"{"day": 1, "orders": [{"id": 1, "lines": [{}]}, {"id": 2}]}"#);
    let source =
        cuecard_intake::read(&file, JsonSplit::Records(&["id".into()]), &Limits::default())
            .unwrap();
    assert_eq!(
        chunks(&source),
        ["$.day 1", r#"$.orders[0] {"id":1,"lines":[{}]}"#, r#"$.orders[1] {"id":2}"#]
    );
}

#[test]
fn a_long_record_stays_whole_and_a_long_key_is_not_repeated() {
    let record = format!(r#"{{"id":1,"body":"{}"}}"#, "x".repeat(3000));
    assert_eq!(read("a.json", format!("[{record},{record}]")).unwrap().len(), 2);
    let long_key =
        format!(r#"{{"{}":[{}]}}"#, "k".repeat(9000), vec![r#"{"a":1}"#; 9000].join(","));
    assert!(
        read("a.json", long_key)
            .unwrap()
            .chunks()
            .all(|chunk| chunk.locator.to_string().len() < 20)
    );
}

#[test]
fn json_lines_are_rows() {
    let source = read("a.jsonl", "{\"a\": 1}\r\n\r\n{\"a\": 2.0}\r\n").unwrap();
    assert_eq!(chunks(&source), [r#"row:1 {"a":1}"#, r#"row:2 {"a":2.0}"#]);
    assert_eq!(source.chunks().last().unwrap().line, Some(3));
    assert!(read("a.jsonl", "1\n\n{oops}\n").unwrap_err().message.starts_with("a.jsonl, line 3"));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(read("a.json", nested(128)).unwrap().len(), 1);
    for depth in [129, 1_000_000] {
        assert_eq!(read("a.json", nested(depth)).unwrap_err().code, "nesting-too-deep");
    }
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn exactly_the_valid_files_of_jsontestsuite_are_accepted() {
    let paths = public_test_files("formats/jsontestsuite", "json");
    assert_eq!(paths.len(), 95 + 186);
    for path in paths {
        let is_valid = path.file_name().unwrap().to_str().unwrap().starts_with("y_");
        assert_eq!(read_path(&path).is_ok(), is_valid, "{path:?}");
    }
}
