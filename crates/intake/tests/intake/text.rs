//! Plain text and Markdown files, and text encodings.

use cuecard_core::Limits;
use cuecard_intake::{File, JsonSplit};
use proptest::prelude::*;

use crate::{chunks, read, seeded_config};

/// "ok 你好" in the GBK encoding.
const GBK: &[u8] = b"ok \xc4\xe3\xba\xc3";

#[test]
fn line_ends_become_line_feeds() {
    let source = read("notes.txt", "a\r\nb\rc").unwrap();
    assert_eq!(chunks(&source), ["document a\nb\nc"]);
    assert_eq!(source.chunks().next().unwrap().source, "notes.txt");
}

#[test]
fn invalid_utf8_is_rejected_with_its_offset() {
    for (bytes, offset) in [(&b"ab\xff"[..], "offset 2"), (GBK, "offset 3")] {
        let error = read("a.txt", bytes).unwrap_err().to_string();
        assert!(["UTF-8", offset, "--encoding"].iter().all(|word| error.contains(word)), "{error}");
    }
}

#[test]
fn a_named_encoding_is_used() {
    let plain = File::new("a.txt", GBK);
    for file in [
        File { encoding: Some("gbk"), ..plain },
        File { media_type: Some("Text/Plain; charset=GBK"), ..plain },
    ] {
        let source = cuecard_intake::read(&file, JsonSplit::Size, &Limits::default()).unwrap();
        assert_eq!(chunks(&source), ["document ok 你好"]);
    }
}

#[test]
fn a_byte_order_mark_is_honoured_and_removed() {
    for bytes in [&b"\xef\xbb\xbfhi"[..], b"\xff\xfeh\0i\0", b"\xfe\xff\0h\0i"] {
        assert_eq!(chunks(&read("a.txt", bytes).unwrap()), ["document hi"]);
    }
    assert!(read("a.txt", b"h\0i\0").unwrap_err().message.contains("NUL"));
}

#[test]
fn markdown_is_cut_at_real_headings() {
    let text =
        "# Policy\n\n## Refunds\nWithin 30 days.\n\n```\n# a comment\n```\n\n## 配送\n三天。\n";
    let source = read("policy.MD", text).unwrap();
    let headings: Vec<_> = source
        .chunks()
        .map(|chunk| format!("{} {}", chunk.locator, chunk.headings.join(" > ")))
        .collect();
    assert_eq!(headings, ["lines:1-8 Policy > Refunds", "lines:10-11 Policy > 配送"]);
}

#[test]
fn one_huge_line_is_split_into_parts() {
    let source = read("a.log", "句子。".repeat(400)).unwrap();
    let locators: Vec<_> = source.chunks().map(|chunk| chunk.locator.to_string()).collect();
    assert_eq!(locators, ["lines:1-1/part:1", "lines:1-1/part:2", "lines:1-1/part:3"]);
    assert!(source.chunks().all(|chunk| chunk.text.ends_with('。')));
}

#[test]
fn an_empty_file_an_unknown_type_and_a_large_file_are_reported() {
    assert_eq!(read("__init__.py", "").unwrap().warnings[0].code, "empty-file");
    assert!(read("a.bin", "x").unwrap_err().message.contains("no parser for media type"));
    let limits = Limits { file_bytes: 3, ..Limits::default() };
    let error = cuecard_intake::read(&File::new("a.txt", b"four"), JsonSplit::Size, &limits);
    assert_eq!(error.unwrap_err().code, "file-too-large");
}

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn chunks_hold_all_the_text_on_the_lines_that_they_name(
        lines in prop::collection::vec("|#{1,3} h|> # q|```|===| {4}code|[a-z 中。]{0,900}", 0..30),
        name in "a\\.(md|txt)",
    ) {
        let source = read(&name, lines.join("\n")).unwrap();
        let sent: String = source.chunks().map(|chunk| chunk.text).collect();
        let visible = |text: &str| text.split_whitespace().collect::<String>();
        prop_assert_eq!(visible(&sent), visible(&lines.concat()));
        for chunk in source.chunks() {
            prop_assert!(lines[chunk.line.unwrap() - 1].contains(chunk.text.lines().next().unwrap()));
        }
    }

    #[test]
    fn arbitrary_text_never_causes_a_panic(text in "[a1,;\t\"\\\\\r\n {}\\[\\]:#中]{0,60}", name in "a\\.(csv|tsv|json|jsonl|md)") {
        if let Err(error) = read(&name, text) {
            prop_assert!(error.message.contains(&name));
        }
    }
}
