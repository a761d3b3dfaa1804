//! Files that are damaged, locked or far larger than they look.

use std::io::{Cursor, Write as _};

use cuecard_core::{Diagnostic, Limits};
use cuecard_intake::{File, JsonSplit};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use proptest::prelude::*;

use crate::pdf::build_pdf;
use crate::{fixture, office_file, read, seeded_config};

const FIXTURES: [&str; 8] = [
    "book.xlsx",
    "book.xls",
    "book.ods",
    "book.epub",
    "report.docx",
    "report.odt",
    "deck.pptx",
    "cjk.pdf",
];

/// Returns the error from parsing a file, after checking that it names the file.
fn read_error(name: &str, bytes: &[u8], limits: &Limits) -> Diagnostic {
    let error = cuecard_intake::read(&File::new(name, bytes), JsonSplit::Size, limits).unwrap_err();
    assert!(error.message.contains(name), "{error}");
    error
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_pdf_that_has_lost_a_page_or_part_of_one_is_damaged() {
    let file = |content: &[u8]| build_pdf(&[("", b""), ("/Filter/FlateDecode", content)]);
    let mut content = deflated(b"BT /F 10 Tf 50 50 Td (Pay within thirty days) Tj ET");
    let without_checksum = file(&content[..content.len() - 4]);
    assert_eq!(read("a.pdf", &without_checksum).unwrap().len(), 1);

    let mut lacks_a_page = without_checksum;
    let page = lacks_a_page.windows(8).position(|bytes| bytes == b"10 0 obj").unwrap();
    lacks_a_page[page..page + 20].fill(0);
    content[30..34].fill(0);
    for (bytes, cause) in
        [(file(&content), "page 2 cannot be read"), (lacks_a_page, "1 of its 2 pages")]
    {
        assert!(read_error("a.pdf", &bytes, &Limits::default()).message.contains(cause), "{cause}");
    }
}

#[test]
fn a_truncated_file_is_reported_as_damaged() {
    for name in FIXTURES {
        let bytes = fixture(name);
        assert_eq!(
            read_error(name, &bytes[..bytes.len() * 3 / 4], &Limits::default()).code,
            "file-damaged",
            "{name}"
        );
    }
    let unclosed = office_file(&[("word/document.xml", "<document><p><t>Half")]);
    assert!(
        read_error("a.docx", &unclosed, &Limits::default())
            .message
            .ends_with("word/document.xml: unexpected end of file")
    );
}

#[test]
fn a_file_with_a_password_is_encrypted() {
    let mut office = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    office.create_stream("EncryptedPackage").unwrap();
    for (name, bytes) in
        [("a.pdf", fixture("locked.pdf")), ("a.docx", office.into_inner().into_inner())]
    {
        assert_eq!(read_error(name, &bytes, &Limits::default()).code, "file-encrypted");
    }
}

#[test]
fn a_file_that_unpacks_past_the_size_limit_is_rejected() {
    let limits = Limits { unzipped_bytes: 100_000, ..Limits::default() };
    let spaces = " ".repeat(200_000);
    let shared = [
        ("xl/workbook.xml", "<workbook><sheet name='S' r:id='one'/></workbook>"),
        ("xl/sharedStrings.xml", &*format!("<sst><si><t>{}</t></si></sst>", "x".repeat(5000))),
        (
            "xl/one.xml",
            &*format!("<worksheet>{}</worksheet>", "<row><c t='s'><v>0</v></c></row>".repeat(50)),
        ),
    ];
    for bytes in [
        office_file(&[("word/document.xml", &format!("<document>{spaces}</document>"))]),
        office_file(&shared),
        build_pdf(&[("/Filter/FlateDecode", &deflated(spaces.as_bytes()))]),
        build_pdf(&[(
            "/Filter[/FlateDecode/FlateDecode]",
            &deflated(&deflated(spaces.as_bytes())),
        )]),
    ] {
        assert_eq!(read_error("bomb", &bytes, &limits).code, "file-too-large");
    }
}

#[test]
fn parsing_has_a_limit_on_time_and_depth() {
    let no_time = Limits { parse_seconds: 0, ..Limits::default() };
    assert_eq!(read_error("cjk.pdf", &fixture("cjk.pdf"), &no_time).code, "parse-timeout");
    assert_eq!(read("a.html", "<b>".repeat(5000)).unwrap_err().code, "nesting-too-deep");
    assert_eq!(read("a.html", "<div>".repeat(1_000_000)).unwrap_err().code, "nesting-too-deep");
    let deep = office_file(&[("word/document.xml", &"<tbl><tr><tc>".repeat(5000))]);
    assert!(read("a.docx", deep).unwrap_err().message.ends_with("deep"));
}

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn changed_bytes_give_chunks_or_an_error_that_names_the_file(
        name in prop::sample::select(&FIXTURES[..]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..12),
    ) {
        let mut bytes = fixture(name);
        for (index, byte) in changes {
            *index.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = read(name, bytes) {
            prop_assert!(error.message.contains(name), "{error}");
        }
    }
}
