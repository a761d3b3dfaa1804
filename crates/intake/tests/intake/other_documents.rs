//! ODT files, EPUB books and Jupyter notebooks.

use cuecard_core::Limits;
use cuecard_intake::{File, JsonSplit};
use serde_json::json;

use crate::{chunks, fixture, listing, read, warning_codes, zip_file};

fn odt(styles: &str, body: &str) -> Vec<u8> {
    let content = format!(
        "<document-content><automatic-styles>{styles}</automatic-styles><body><text>{body}</text></body></document-content>"
    );
    zip_file(&[("mimetype", "application/vnd.oasis.opendocument.text"), ("content.xml", &content)])
}

#[test]
fn an_odt_file_reads_like_the_same_document_in_word() {
    let [odt, docx] =
        ["report.odt", "report.docx"].map(|name| listing(&read(name, fixture(name)).unwrap()));
    assert_eq!(odt, docx);
}

#[test]
fn odt_text_effects_are_kept_and_unseen_text_is_reported() {
    let styles = r#"<style name="S"><text-properties text-line-through-style="solid"/></style>
        <style name="T" parent-style-name="S"/><style name="L"><text-properties text-position="sub 58%"/></style>
        <style name="H"><text-properties display="none"/></style>"#;
    let body = r#"<tracked-changes><changed-region><deletion><p>Gone</p></deletion></changed-region></tracked-changes>
        <p><span style-name="T">90</span> 101<span style-name="L">2</span><span style-name="H">Hidden</span><annotation><p>Why?</p></annotation></p>"#;
    let source = read("a.odt", odt(styles, body)).unwrap();
    assert_eq!(
        (chunks(&source), warning_codes(&source)),
        (vec!["paragraph:1 ~~90~~ 101_2".into()], vec!["left-out"; 3])
    );
}

#[test]
fn repeated_odt_cells_cannot_exhaust_memory() {
    let row = r#"<table-row number-rows-repeated="999999"><table-cell number-columns-repeated="999999"><p>x</p></table-cell></table-row>"#;
    let file = odt("", &format!("<table>{}</table>", row.repeat(1000)));
    assert_eq!(read("a.odt", file).unwrap_err().code, "file-too-large");
}

/// Builds a book whose spine has `b c.xhtml` and then `a.xhtml`, with the `extra` files.
fn epub(extra: &[(&str, &str)]) -> Vec<u8> {
    let container = r#"<container><rootfiles><rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"#;
    let package = r#"<package version="3.0"><metadata><dc:title>Manual</dc:title></metadata><manifest>
        <item id="a" href="a.xhtml" media-type="application/xhtml+xml"/><item id="b" href="b%20c.xhtml" media-type="application/xhtml+xml"/>
        </manifest><spine><itemref idref="b"/><itemref idref="a"/></spine></package>"#;
    let files = [
        ("mimetype", "application/epub+zip"),
        ("META-INF/container.xml", container),
        ("OPS/book.opf", package),
        (
            "OPS/a.xhtml",
            "<html><head><title/><script/></head><body><h1>Care</h1><p>Oil<br/>it.</p></body></html>",
        ),
        ("OPS/b c.xhtml", "<html><body><h1>Setup</h1><p>Plug it in.</p></body></html>"),
    ];
    zip_file(&[&files, extra].concat())
}

#[test]
fn a_book_is_read_in_the_order_of_its_spine() {
    assert_eq!(
        chunks(&read("a.epub", epub(&[])).unwrap()),
        [
            "chapter:1/paragraph:1 Manual",
            "chapter:1/paragraph:2 # Setup\nPlug it in.",
            "chapter:2/paragraph:1 # Care\nOil\nit."
        ]
    );
}

#[test]
fn a_book_with_drm_or_over_the_size_limit_is_rejected() {
    let drm = epub(&[(
        "META-INF/encryption.xml",
        r#"<encryption><CipherReference URI="OPS/a.xhtml"/></encryption>"#,
    )]);
    assert_eq!(read("a.epub", drm).unwrap_err().code, "file-encrypted");
    let large = epub(&[("OPS/filler", &" ".repeat(100_000))]);
    let limits = Limits { unzipped_bytes: 50_000, ..Limits::default() };
    assert_eq!(
        cuecard_intake::read(&File::new("a.epub", &large), JsonSplit::Size, &limits)
            .unwrap_err()
            .code,
        "file-too-large"
    );
}

#[test]
fn a_notebook_has_a_chunk_for_each_cell_with_its_outputs() {
    let notebook = json!({"cells": [
        {"cell_type": "markdown", "source": ["# Load\n", "Read the file."]},
        {"cell_type": "code", "source": "total()", "outputs": [
            {"output_type": "stream", "text": ["Reading\n"]},
            {"output_type": "execute_result", "data": {"text/plain": ["42"], "text/html": "<b>42</b>"}},
            {"output_type": "display_data", "data": {"text/plain": "<Figure>", "image/png": "iVBORw0KGgo="}},
            {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
        ]},
        {"cell_type": "code", "source": [], "outputs": []},
    ]});
    let source = read("a.ipynb", notebook.to_string()).unwrap();
    assert_eq!(
        chunks(&source),
        [
            "cell:1 # Load\nRead the file.",
            "cell:2 ```\ntotal()\n```\nOutput:\nReading\nOutput:\n42\nOutput:\nKeyError: 'x'"
        ]
    );
    assert_eq!(
        (&*source.item(1).headings()[0], warning_codes(&source)),
        ("Load", vec!["left-out"])
    );
    assert!(read("a.ipynb", r#"{"worksheets": []}"#).unwrap_err().message.contains("nbformat 4"));
}
