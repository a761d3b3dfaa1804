//! The readers of files. An input's first byte chooses a format; in a package, the rest is one part of a sound file.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read as _, Write as _};
use std::sync::LazyLock;

use cuecard::{Attachment, Options};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{ENGINE, file};

const TEXTS: [(&str, &str); 5] = [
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
];

const PARTS: [(&str, &str); 9] = [
    ("report.docx", "word/document.xml"),
    ("report.docx", "word/numbering.xml"),
    ("report.docx", "word/styles.xml"),
    ("deck.pptx", "ppt/slides/slide1.xml"),
    ("deck.pptx", "ppt/slides/slide2.xml"),
    ("book.xlsx", "xl/worksheets/sheet1.xml"),
    ("book.xlsx", "xl/styles.xml"),
    ("book.xlsx", "xl/sharedStrings.xml"),
    ("book.ods", "content.xml"),
];

/// For each of [`PARTS`], its file's other parts and its own sound text.
static SOUND: LazyLock<Vec<(Vec<u8>, Vec<u8>)>> = LazyLock::new(|| {
    let split = |(name, part): (&str, &str)| {
        let mut package =
            ZipArchive::new(Cursor::new(file(format!("crates/intake/tests/fixtures/{name}"))))?;
        let (mut others, mut own) = (ZipWriter::new(Cursor::new(Vec::new())), Vec::new());
        for index in 0..package.len() {
            let mut entry = package.by_index(index)?;
            let name = entry.name()?.to_string();
            if name == part {
                entry.read_to_end(&mut own)?;
            } else {
                others.start_file(name, stored())?;
                io::copy(&mut entry, &mut others)?;
            }
        }
        Ok::<_, io::Error>((others.finish()?.into_inner(), own))
    };
    PARTS.into_iter().map(|one| split(one).expect("the fixtures are sound")).collect()
});

fn stored() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

fn packed(index: usize, content: &[u8]) -> io::Result<Attachment> {
    let ((name, part), mut package) =
        (PARTS[index], ZipWriter::new_append(Cursor::new(SOUND[index].0.clone()))?);
    package.start_file(part, stored())?;
    package.write_all(content)?;
    Ok(Attachment::bytes(name, package.finish()?.into_inner()))
}

/// No reader panics, and no two chunks have one locator.
pub(crate) fn run(input: &[u8]) {
    let Some((&choice, content)) = input.split_first() else { return };
    let choice = usize::from(choice) % (TEXTS.len() + PARTS.len());
    let attachment = match choice.checked_sub(TEXTS.len()) {
        None => Attachment::bytes(TEXTS[choice].0, content),
        Some(index) => packed(index, content).expect("memory can be written to"),
    };
    match ENGINE.inspect(&attachment, &Options::default()) {
        Err(refusal) => {
            assert!(!refusal.first().message.contains("its parser failed"), "{refusal}");
        }
        Ok(found) => {
            let mut seen = BTreeSet::new();
            for chunk in found.source.iter().flat_map(|source| source.chunks()) {
                assert!(seen.insert(chunk.locator.to_string()), "{} is there twice", chunk.locator);
            }
        }
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let contents =
        TEXTS.iter().map(|(_, text)| text.as_bytes()).chain(SOUND.iter().map(|(_, own)| &**own));
    contents.zip(0..).map(|(content, choice)| [&[choice], content].concat()).collect()
}
