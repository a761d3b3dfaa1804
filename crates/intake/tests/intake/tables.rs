//! CSV and TSV files.

use cuecard_core::{Limits, Source};
use cuecard_intake::{File, JsonSplit, TableLayout};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{chunks, public_test_files, read, read_path, seeded_config, warning_codes};

/// A well-formed table, which other tests save in different ways.
const CLEAN: &str = "id,name,amount\nA-1,Ada,\"1,089.90\"\nA-2,李明,12.50\nA-3,Bo,7\n";

/// Returns the rows as a JSON array of objects, keyed by column name.
fn rows(source: &Source) -> Value {
    source.chunks().map(|chunk| Value::from(chunk.fields.unwrap())).collect()
}

#[test]
fn rows_count_from_one_and_columns_keep_their_order() {
    let source = read("s.csv", "name,score\nAda,9\nLin,8\n").unwrap();
    assert_eq!(chunks(&source), ["row:1 Ada,9", "row:2 Lin,8"]);
    assert_eq!(rows(&source)[0].to_string(), r#"{"name":"Ada","score":"9"}"#);
    assert_eq!(source.chunks().map(|chunk| chunk.line.unwrap()).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn cells_are_exactly_as_typed() {
    let source = read("a.csv", "a,b,c,d,e,f\n02134,89.90,94001112025558428742,NA,None,\n").unwrap();
    assert_eq!(chunks(&source), ["row:1 02134,89.90,94001112025558428742,NA,None,"]);
}

#[test]
fn the_same_table_saved_differently_reads_the_same() {
    let semicolons = "id;name;amount\nA-1;Ada;1,089.90\nA-2;李明;12.50\nA-3;Bo;7\n";
    let variants = [
        semicolons.to_owned(),
        semicolons.replace(';', "\t"),
        semicolons.replace(';', " | "),
        format!("sep=;\r\n{semicolons}"),
        format!("Orders, March\n\n{semicolons}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n,,\n  \n"),
        CLEAN.replace("Ada,", " Ada, "),
        format!("\u{feff}\n{}", CLEAN.trim_end()),
        format!("Orders\n{CLEAN}"),
        format!("# generated, by hand, today\n{CLEAN}"),
        format!("账号：,6222,户名：\n{CLEAN}"),
        CLEAN.replace("A-1,", "A-1\t,"),
        format!("Orders,,\n,,\n{CLEAN}"),
        format!("Who,,How much\n{CLEAN}"),
        format!("# Exported: 2027-01-01\n# Source: shop\n{CLEAN}"),
        format!("Account,4471\nPeriod,March\n\n{CLEAN}"),
    ];
    let expected = rows(&read("a.csv", CLEAN).unwrap());
    for variant in variants {
        assert_eq!(rows(&read("a.csv", &variant).unwrap()), expected, "{variant:?}");
    }
}

#[test]
fn a_title_is_kept_and_values_stay_under_their_columns() {
    let source = read("a.csv", "Sales,,\n,,\n,region,total\n,North,5\n").unwrap();
    let table = source.tables().next().unwrap();
    assert_eq!(table.title, [["Sales"]]);
    assert_eq!(rows(&source), json!([{"column_1": "", "region": "North", "total": "5"}]));
    assert_eq!(warning_codes(&source), ["title-rows"]);
}

#[test]
fn a_header_and_a_title_are_told_apart() {
    for (text, first_column) in [
        ("a,b\nx,y,z\nu,v,w\n", "a"),
        (",a,b\nx,y,z\nu,v,w\n", "column_1"),
        (",name\n0,Ada\n1,Lin\n", "column_1"),
        (",name,city\nr1,Ada,Paris\nr2,Lin,75001\n", "column_1"),
        ("name,,,,email\nAda,x,y,z,a@x\nBob,p,q,r,b@x\n", "name"),
        ("comment\ngood\nslow, but ok\nfine\n", "comment"),
        ("Name:,Team,City\nAda,red,Paris\nLin,blue,Xian\n", "Name:"),
        ("name,qty,price\nA,1,2\nB,3,4\n\nAda,tbc,tbc\nC,5,6\nD,7,8\n", "name"),
        ("Exported,2027-01-01\n\nname,role\nAda,dev\nLin,ops\n", "name"),
        ("Umsatz, Januar\nDatum;Name;Betrag\n1.1.;A;1,50\n2.1.;B;2,50\n3.1.;C;3,50\n", "Datum"),
        ("film,genres,note\nA,x|y|z,ok\nB,x|y|z\nC,x|y|z,ok\nD,x|y|z,ok\n", "film"),
        ("path\n/a|b\n/c|d\n", "path"),
        ("# of items,name,size\n3,cup,S\n4,mug,M\n", "# of items"),
        ("name,score\nAda,9\n\nBob,absent\nLin,8\n", "name"),
        ("Sales\nRegion,2025,2026\nNorth,1,2\n", "Region"),
        ("name,city\n\nAda,Paris\nLin,Xian\n", "name"),
        ("note\nhello; world\nfine\nls | wc\n", "note"),
    ] {
        let source = read("a.csv", text).unwrap();
        assert_eq!(rows(&source)[0].as_object().unwrap().keys().next().unwrap(), first_column);
    }
}

#[test]
fn a_summary_as_wide_as_the_table_is_a_title() {
    let text = "Name,Number,Currency\nMain,123,USD\n\nDate,Payee,Amount\n2027-01-01,Shop,5\n";
    assert_eq!(chunks(&read("a.csv", text).unwrap()), ["row:1 2027-01-01,Shop,5"]);
}

#[test]
fn the_caller_can_set_the_separator_and_the_header_line() {
    let layout = TableLayout { separator: Some('^'), header_line: Some(2), include_hidden: false };
    let file = File { layout, ..File::new("a.csv", b"x^y\na,b^c\n1,2^3\n") };
    let source = cuecard_intake::read(&file, JsonSplit::Size, &Limits::default()).unwrap();
    assert_eq!(
        (rows(&source), warning_codes(&source)),
        (json!([{"a,b": "1,2", "c": "3"}]), vec![])
    );
}

#[test]
fn stray_quotes_in_tsv_do_not_merge_rows() {
    let text = "id\ttitle\towner\n1\t\"Weird\tC1\n2\tfoo\tC2\n3\t12\"\tC3\n";
    assert!(read("a.tsv", text).unwrap_err().message.starts_with("a.tsv, line 2: a quote opens"));
}

#[test]
fn a_missing_row_or_quote_is_an_error_with_its_line() {
    for (text, message) in [
        ("\nname,score\n", "a.csv, line 2: there is a header and no data row"),
        ("", "a.csv, line 1: the file is empty"),
        ("a,b\n1,2\n3,\"x\n4,y\n", "a.csv, line 3: unclosed quote"),
        ("a,b\n1,\"x\n2,y\n3,\"z\"\n", "a.csv, line 2: unclosed quote"),
    ] {
        assert!(read("a.csv", text).unwrap_err().message.starts_with(message), "{text:?}");
    }
}

#[test]
fn repeated_columns_and_ragged_rows_lose_no_cell() {
    let source = read("a.csv", "n,n,n_2\n1,2,3,4\n5\n6,7,8\n").unwrap();
    assert_eq!(rows(&source)[0], json!({"n": "1", "n_3": "2", "n_2": "3", "column_4": "4"}));
    assert_eq!(rows(&source)[1], json!({"n": "5"}));
    assert!(source.warnings[0].message.contains("`n` is `n_3`"));
    assert!(source.warnings[1].message.contains("row:1 (line 2) has 4, row:2 (line 3) has 1"));
}

#[test]
fn a_row_is_one_line_for_the_model() {
    let source = read("a.csv", "cmd,note\n\"ls | wc\",\"first\nsecond\"\n").unwrap();
    assert_eq!(rows(&source), json!([{"cmd": "ls | wc", "note": "first\nsecond"}]));
    assert_eq!(chunks(&source), [r#"row:1 ls | wc,"first\nsecond""#]);
    assert_eq!(chunks(&read("a.csv", "a\nx\u{2028}y").unwrap()), [r#"row:1 "x\u2028y""#]);
}

#[test]
fn rows_that_look_like_headers_or_totals_cause_a_warning() {
    for (text, code) in [
        ("A-1,5\nA-2,6\nA-3,7\n", "header-like-data"),
        ("id,mass\n,kg\nA-2,6\nA-3,7\n", "row-like-header"),
        ("Sales, Q1\nname,score\nAda,9\nLin,8\n", "row-like-header"),
        ("Staff, January\n\nname,role\nAda,dev\nLin,ops\n", "row-like-header"),
        ("id,mass\nA-2,6\n合计,6\n", "total-row"),
    ] {
        assert_eq!(warning_codes(&read("a.csv", text).unwrap()), [code]);
    }
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn every_csv_spectrum_file_matches_its_json() {
    let paths = public_test_files("formats/csv-spectrum/csvs", "csv");
    assert_eq!(paths.len(), 11);
    for path in paths {
        let answer = path.parent().unwrap().with_file_name("json").join(path.file_name().unwrap());
        let answer = std::fs::read(answer.with_extension("json")).unwrap();
        let expected: Value = serde_json::from_slice(&answer).unwrap();
        assert_eq!(rows(&read_path(&path).unwrap()), expected, "{path:?}");
    }
}

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        cells in prop::collection::vec(["x[a1,;|\"\r\n中]{0,8}"; 3], 1..8),
        separator in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        for row in &cells {
            writer.write_record(row).unwrap();
        }
        let expected: Value = cells.iter().map(|[a, b, c]| json!({"a": a, "b": b, "c": c})).collect();
        prop_assert_eq!(rows(&read("a.csv", writer.into_inner().unwrap()).unwrap()), expected);
    }
}

#[test]
fn a_huge_cell_is_split_and_each_part_keeps_the_rest_of_its_row() {
    let long: String = (0..900).map(|n| format!("Line {n} ends. ")).collect();
    let source =
        read("a.csv", format!("id,text,price\n1,short,5\n2,{long}x,89.90\n3,short,6\n")).unwrap();
    let parts = chunks(&source);
    assert_eq!((&*parts[0], &*parts[parts.len() - 1]), ("row:1 1,short,5", "row:3 3,short,6"));
    let mut rejoined = String::new();
    for (part, number) in parts[1..parts.len() - 1].iter().zip(1..) {
        let cell = part
            .strip_prefix(&format!("row:2/part:{number} 2,"))
            .unwrap()
            .strip_suffix(",89.90")
            .unwrap();
        assert!(cell.len() < 2500);
        rejoined += &cell.replace("[…]", "");
    }
    assert_eq!(rejoined, long + "x");
}

#[test]
fn tabs_around_cells_are_padding() {
    for text in [
        "Date,Amount,Account\n2026-03-02,\"-1,061.20\"\t,Current\n",
        "Date,Amount,Account\n2026-03-02,\t\"-1,061.20\",Current\n",
        "Date\t,Amount\t,Account\t\n2026-03-02\t,\"-1,061.20\"\t,Current\t\n",
    ] {
        let source = read("bank.csv", text).unwrap();
        assert_eq!(chunks(&source), [r#"row:1 2026-03-02,"-1,061.20",Current"#], "{text:?}");
    }
}
