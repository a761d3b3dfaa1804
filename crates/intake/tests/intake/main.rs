//! Files as people save them give the right chunks, or an error that names the cause.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod damage;
mod documents;
mod email;
mod html;
mod images;
mod json;
mod markdown;
mod other_documents;
mod pdf;
mod pdf_content;
mod pdf_tables;
mod row_blocks;
mod tables;
mod text;
mod workbooks;

use std::io::Write as _;
use std::path::PathBuf;

use cuecard_core::{Diagnostic, Limits, Source};
use cuecard_intake::{File, JsonSplit};

/// Parses a file with the default options and limits.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Source, Diagnostic> {
    cuecard_intake::read(&File::new(name, bytes.as_ref()), JsonSplit::Size, &Limits::default())
}

/// Formats each chunk as `locator text`.
fn chunks(source: &Source) -> Vec<String> {
    source.chunks().map(|chunk| format!("{} {}", chunk.locator, chunk.text)).collect()
}

/// Returns the files with `extension` in the directory `dir` of the public data.
fn public_test_files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    let entries = std::fs::read_dir(PathBuf::from(data).join(dir)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|actual| actual == extension)).collect()
}

fn read_path(path: &std::path::Path) -> Result<Source, Diagnostic> {
    read(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name))
        .unwrap()
}

/// Formats `source` with a line for each table's locator, title and header, and a `locator text` line for each chunk.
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

fn warning_codes(source: &Source) -> Vec<&str> {
    source.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

/// Builds an Office Open XML file from the path and XML of each part. The first is the main part. Each other part has
/// a relationship from it, whose ID and type are both that part's file stem.
fn office_file(parts: &[(&str, &str)]) -> Vec<u8> {
    let relationships = |parts: &[(&str, &str)], kind: Option<&str>| {
        let relationship = |(name, _): &(&str, &str)| {
            let stem = name.rsplit('/').next().unwrap().trim_end_matches(".xml");
            format!(
                r#"<Relationship Id="{stem}" Type="x/{}" Target="/{name}"/>"#,
                kind.unwrap_or(stem)
            )
        };
        format!(
            "<Relationships>{}</Relationships>",
            parts.iter().map(relationship).collect::<String>()
        )
    };
    let main = relationships(&parts[..1], Some("officeDocument"));
    let others = relationships(&parts[1..], None);
    let relationships_path = parts[0].0.replace('/', "/_rels/") + ".rels";
    let relationship_parts = [("_rels/.rels", &*main), (&relationships_path, &others)];
    zip_file(&[parts, &relationship_parts].concat())
}

/// Builds a zip archive from the path and text of each file.
fn zip_file(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Returns a proptest configuration that generates the same cases on every run.
fn seeded_config() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
