//! Files as people save them give the right chunks, or an error that names the cause.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod damage;
mod documents;
mod html;
mod images;
mod json;
mod pdf;
mod tables;
mod text;
mod workbooks;

use std::io::Write as _;
use std::path::PathBuf;

use cuecard_core::{Diagnostic, Limits, Source};
use cuecard_intake::{File, JsonSplit};

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Source, Diagnostic> {
    cuecard_intake::read(&File::new(name, bytes.as_ref()), JsonSplit::Size, &Limits::default())
}

/// Each chunk as `locator text`.
fn chunks(source: &Source) -> Vec<String> {
    source.chunks().map(|chunk| format!("{} {}", chunk.locator, chunk.text)).collect()
}

/// The files of a public suite with the given extension.
fn suite(folder: &str, extension: &str) -> Vec<PathBuf> {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    let entries = std::fs::read_dir(PathBuf::from(data).join("formats").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|e| e == extension)).collect()
}

fn read_path(path: &std::path::Path) -> Result<Source, Diagnostic> {
    read(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name))
        .unwrap()
}

/// Each table's place and header, and each chunk as `locator text`, a line each.
fn listing(source: &Source) -> String {
    let mut lines = Vec::new();
    for (position, block) in source.blocks().iter().enumerate() {
        if let Some(table) = block.as_table() {
            let title = table.title.iter().map(|cells| cells.join(" ") + ": ").collect::<String>();
            lines.push(format!("{}: {title}{}", table.locator.as_ref().unwrap(), table.header()));
        }
        let items = source.chunk_range(position).map(|index| source.item(index));
        lines.extend(items.map(|item| format!("{} {}", item.locator(), item.text())));
    }
    lines.join("\n")
}

fn codes(source: &Source) -> Vec<&str> {
    source.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

/// An Office file whose main part is the first of `parts`. Each other part is related to that by
/// the stem of its name, as both its id and its kind.
fn package(parts: &[(&str, &str)]) -> Vec<u8> {
    let relationships = |parts: &[(&str, &str)], kind: Option<&str>| {
        let one = |(name, _): &(&str, &str)| {
            let stem = name.rsplit('/').next().unwrap().trim_end_matches(".xml");
            format!(
                r#"<Relationship Id="{stem}" Type="x/{}" Target="/{name}"/>"#,
                kind.unwrap_or(stem)
            )
        };
        format!("<Relationships>{}</Relationships>", parts.iter().map(one).collect::<String>())
    };
    let (main, others) =
        (relationships(&parts[..1], Some("officeDocument")), relationships(&parts[1..], None));
    let list = parts[0].0.replace('/', "/_rels/") + ".rels";
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in parts.iter().chain(&[("_rels/.rels", &*main), (&list, &others)]) {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
