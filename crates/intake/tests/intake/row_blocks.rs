//! A file that is read a block at a time gives the same rows as when it is read whole.

use cuecard_core::{Diagnostic, Limits, Source};
use cuecard_intake::{File, JsonSplit, RowBlocks};

fn rows(source: &Source) -> Vec<String> {
    source
        .chunks()
        .map(|chunk| match chunk.fields {
            Some(mut fields) => {
                fields.sort_keys();
                format!("{:?} {fields:?}", chunk.line)
            }
            None => format!("{:?} {}", chunk.line, chunk.text),
        })
        .collect()
}

fn read_blocks(file: File<'_>) -> Result<Vec<Source>, Diagnostic> {
    RowBlocks::new(file, file.bytes, Limits::default()).collect()
}

fn lines(line: impl Fn(usize) -> String) -> String {
    (0..12_000).map(line).collect()
}

#[test]
fn blocks_have_the_rows_and_line_numbers_of_the_whole_file() {
    let quoted =
        lines(|number| format!("{number};\"第一行\r\nsecond; \"\"line\"\"\r\n\r\nlast\"\r\n"));
    let titled = format!("Tickets of May\r\n\r\nid;text\r\n{quoted}{}", "\r\n".repeat(200_000));
    let json =
        lines(|number| format!("{{\"id\": {number}, \"text\": \"{}\"}}\n\n", "word ".repeat(9)));
    let swapped = format!(
        "id,text\n1,first\ntext,id\n{}",
        lines(|number| format!("{},{number}\n", "word ".repeat(9).trim()))
    );
    for (name, bytes, encoding) in [
        ("a.csv", swapped.as_bytes(), None),
        ("a.csv", titled.as_bytes(), None),
        ("a.csv", &*encoding_rs::GBK.encode(&titled).0, Some("gbk")),
        ("a.csv", ["\u{feff}", &titled].concat().as_bytes(), Some("gbk")),
        ("a.jsonl", json.as_bytes(), None),
    ] {
        let file = File { encoding, ..File::new(name, bytes) };
        let blocks = read_blocks(file).unwrap();
        let whole =
            cuecard_intake::read(&file, JsonSplit::Records(&[]), &Limits::default()).unwrap();
        assert!(
            blocks.len() > 1 && Vec::from_iter(blocks.iter().flat_map(rows)) == rows(&whole),
            "{name} {encoding:?}"
        );
    }
}

#[test]
fn an_error_in_a_later_block_names_its_line_in_the_file() {
    let table = format!(
        "id,text\n{}9,\"open\n10,next\n",
        lines(|number| format!("{number},{}\n", "word ".repeat(9)))
    );
    let error = read_blocks(File::new("a.csv", table.as_bytes())).unwrap_err();
    assert_eq!(error.message, "a.csv, line 12002: unclosed quote");
}
