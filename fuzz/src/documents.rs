//! Fuzzes the document parsers. The first byte of an input selects a format. For a ZIP-based
//! format, the remaining bytes replace one part of a valid file.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read as _, Write as _};
use std::sync::LazyLock;

use cuecard::{Attachment, Options};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{ENGINE, read_repo_file};

/// A file name and a seed for each text format.
const TEXTS: [(&str, &str); 9] = [
    ("a.csv", "Orders\n\nid;\"note\";amount\n1;\"a \"\"b\"\"\nc\";9,90\n"),
    ("a.json", r#"{"items": [{"id": 1.50, "名": "\u4e2d"}, [null, true]], "a.b": {}}"#),
    ("a.jsonl", "{\"id\": 1}\n\n{\"id\": 2}\n"),
    (
        "a.md",
        "---\na: b\n---\n# One\ntext\n\n```\n# code\n```\nTwo\n---\n| a | b |\n|-|-|\n| 1 | 2 |",
    ),
    (
        "a.html",
        "<title>T</title><h1>A</h1><ol start=3><li>b<pre> c</pre></ol><table><tr><th colspan=2>d<tr><td rowspan=2>e<td>f<tr><td><table><td>g</table></table>",
    ),
    ("a.xml", "<?xml version='1.0' encoding='gbk'?><a>b</a>"),
    (
        "a.eml",
        "From: =?utf-8?Q?A?= <a@example.com>\nSubject: B\nContent-Type: multipart/mixed; boundary=x\n\n--x\n\nc\nFrom: d\nSent: e\n\
         --x\nContent-Type: text/html; charset=gbk\n\n<meta charset=big5><blockquote>f</blockquote>\n\
         --x\nContent-Type: text/csv; name=g.csv\nContent-Transfer-Encoding: base64\n\naWQsZmVlCjcsOTAK\n\
         --x\nContent-Type: message/rfc822\n\nSubject: H\n\ni\n--x--\n",
    ),
    (
        "a.ipynb",
        r##"{"cells": [{"cell_type": "markdown", "source": ["# A\n", "b"]}, {"cell_type": "code", "source": "c", "outputs": [{"text": "d"}, {"ename": "E"}, {"data": {"text/html": "<p>f"}}]}]}"##,
    ),
    ("a.md", "| a | b |\n|-|-|\n| 1 \\| 2 | **3** |\n> | c |\n> |-|\n> | d | e |\n# F"),
];

/// The ZIP entries to fuzz, each with the fixture that contains it.
const PARTS: [(&str, &str); 13] = [
    ("report.docx", "word/document.xml"),
    ("report.docx", "word/numbering.xml"),
    ("report.docx", "word/styles.xml"),
    ("deck.pptx", "ppt/slides/slide1.xml"),
    ("deck.pptx", "ppt/slides/slide2.xml"),
    ("book.xlsx", "xl/worksheets/sheet1.xml"),
    ("book.xlsx", "xl/styles.xml"),
    ("book.xlsx", "xl/sharedStrings.xml"),
    ("book.ods", "content.xml"),
    ("report.odt", "content.xml"),
    ("report.odt", "styles.xml"),
    ("book.epub", "EPUB/package.opf"),
    ("book.epub", "EPUB/one.xhtml"),
];

/// A valid ZIP file with one entry taken out.
struct SplitPackage {
    /// A ZIP file of all the other entries.
    others: Vec<u8>,
    /// The original content of the entry.
    part: Vec<u8>,
}

/// The split fixture for each of [`PARTS`].
static PACKAGES: LazyLock<Vec<SplitPackage>> = LazyLock::new(|| {
    let split = |(name, part): (&str, &str)| {
        let mut package = ZipArchive::new(Cursor::new(read_repo_file(format!(
            "crates/intake/tests/fixtures/{name}"
        ))))?;
        let mut others = ZipWriter::new(Cursor::new(Vec::new()));
        let mut content = Vec::new();
        for index in 0..package.len() {
            let mut entry = package.by_index(index)?;
            let name = entry.name()?.to_string();
            if name == part {
                entry.read_to_end(&mut content)?;
            } else {
                others.start_file(name, uncompressed())?;
                io::copy(&mut entry, &mut others)?;
            }
        }
        Ok::<_, io::Error>(SplitPackage { others: others.finish()?.into_inner(), part: content })
    };
    PARTS.into_iter().map(|entry| split(entry).expect("the fixtures are valid")).collect()
});

fn uncompressed() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

/// Rebuilds the ZIP file for `PARTS[index]`, with `content` in place of that entry.
fn package_with_part(index: usize, content: &[u8]) -> io::Result<Attachment> {
    let (name, part) = PARTS[index];
    let mut package = ZipWriter::new_append(Cursor::new(PACKAGES[index].others.clone()))?;
    package.start_file(part, uncompressed())?;
    package.write_all(content)?;
    Ok(Attachment::bytes(name, package.finish()?.into_inner()))
}

/// Reads `input` as the format that its first byte selects.
pub(crate) fn run(input: &[u8]) {
    let Some((&choice, content)) = input.split_first() else { return };
    let choice = usize::from(choice) % (TEXTS.len() + PARTS.len());
    let attachment = match choice.checked_sub(TEXTS.len()) {
        None => Attachment::bytes(TEXTS[choice].0, content),
        Some(index) => package_with_part(index, content).expect("writing to memory cannot fail"),
    };
    check(&attachment);
}

/// Checks that no parser panics on `attachment`, and that every chunk has a unique locator.
pub(crate) fn check(attachment: &Attachment) {
    match ENGINE.inspect(attachment, &Options::default()) {
        Err(error) => {
            // The engine catches a parser's panic, and reports it with this message.
            assert!(!error.first().message.contains("its parser failed"), "{error}");
        }
        Ok(inspection) => {
            let mut seen = BTreeSet::new();
            for chunk in inspection.source.iter().flat_map(|source| source.chunks()) {
                assert!(
                    seen.insert(chunk.locator.to_string()),
                    "duplicate locator {}",
                    chunk.locator
                );
            }
        }
    }
}

/// Returns the original content for each format, after the byte that selects that format.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let contents = TEXTS
        .iter()
        .map(|(_, text)| text.as_bytes())
        .chain(PACKAGES.iter().map(|package| &*package.part));
    contents.zip(0..).map(|(content, choice)| [&[choice], content].concat()).collect()
}
