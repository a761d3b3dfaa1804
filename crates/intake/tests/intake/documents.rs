//! Word and PowerPoint files.

use cuecard_core::{Limits, Source};
use cuecard_intake::{File, JsonSplit};

use crate::{fixture, listing, office_file, public_test_files, read, warning_codes};

/// Parses a Word file whose `<body>` holds the XML `body`.
fn read_docx_body(body: &str) -> Source {
    read(
        "a.docx",
        office_file(&[("word/document.xml", &format!("<document><body>{body}</body></document>"))]),
    )
    .unwrap()
}

#[test]
fn a_word_file_keeps_its_structure() {
    let source = read("report.docx", fixture("report.docx")).unwrap();
    insta::assert_snapshot!(listing(&source));
    let row = source.chunks().find(|chunk| chunk.text.contains("York")).unwrap();
    assert_eq!(
        (row.headings.join(" > "), &row.fields.unwrap()["Region"]),
        ("Terms > Sites".into(), &"North".into())
    );
}

#[test]
fn deleted_and_hidden_text_is_left_out_and_reported() {
    let source = read_docx_body(
        "<p><r><t>Pay </t></r><del><r><delText>90</delText></r></del><ins><r><t>30</t></r></ins>\
         <r><rPr><vanish/></rPr><t>obey me</t></r><r><instrText>PAGE</instrText></r></p>",
    );
    assert_eq!(listing(&source), "paragraph:1 Pay 30");
    assert_eq!(warning_codes(&source), ["left-out"; 2]);
}

#[test]
fn formatting_that_changes_a_value_is_spelt_out() {
    let source = read_docx_body(
        "<p><r><t>10</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>3</t></r><r><t> </t>\
         <sym font='Symbol' char='F06D'/><t>g &amp; </t></r><r><rPr><strike/></rPr><t>5</t></r></p>",
    );
    assert_eq!(listing(&source), "paragraph:1 10^3 μg & ~~5~~");
}

#[test]
fn a_huge_paragraph_is_split_and_loses_nothing() {
    let text = "这是一句很长的话。".repeat(500);
    let source = read_docx_body(&format!("<p><r><t>{text}</t></r></p>"));
    assert_eq!(source.chunks().map(|chunk| chunk.text).collect::<String>(), text);
    assert_eq!(source.item(8).locator().to_string(), "paragraph:1/part:9");
}

#[test]
fn slides_come_with_their_notes() {
    let source = read("deck", fixture("deck.pptx")).unwrap();
    assert_eq!(
        listing(&source),
        "slide:1 # Plan\n\nOpen in August\n\nNotes: Say why.\nslide:2 # 风险\n\nFloods"
    );
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_markitdown_test_files_contain_their_expected_text() {
    let pdfs = public_test_files("formats/markitdown", "pdf");
    let open = |start: &str| {
        let mut files =
            std::fs::read_dir(pdfs[0].parent().unwrap()).unwrap().map(|entry| entry.unwrap());
        let entry =
            files.find(|entry| entry.file_name().to_str().unwrap().starts_with(start)).unwrap();
        let name = entry.file_name().into_string().unwrap();
        let bytes = std::fs::read(entry.path()).unwrap();
        let file = File {
            encoding: name.ends_with("csv").then_some("shift_jis"),
            ..File::new(&name, &bytes)
        };
        cuecard_intake::read(&file, JsonSplit::Size, &Limits::default()).unwrap()
    };
    // Each phrase must be in a chunk whose locator has the given prefix.
    for (file, locator, phrase) in [
        ("test.docx", "paragraph:", "# Abstract"),
        ("test.docx", "paragraph:", "# Introduction"),
        ("test.docx", "", "314b0a30-5b04-470b-b9f7-eed2c2bec74a"),
        ("test_with_comment", "paragraph:", "# Abstract"),
        ("equations", "paragraph:1", "For m=1"),
        ("equations", "paragraph:1", "The angle is θ=sin^(-1)"),
        ("test.xlsx", "sheet:09060124-b5e7-4717-9d07-3c046eb/row:1", "1,2,3,4"),
        ("test.xlsx", "sheet:Sheet1/row:13", "6ff4173b-42a5-4784-9b19-f49caff4d93d"),
        ("test.pptx", "slide:2", "2cdda5c8-e50e-4db4-b5f0-9722a649f455"),
        ("test.pptx", "slide:4", "Series 1: 2000 = 2000"),
        ("test.json", "$", "5b64c88c-b3c3-4510-bcb8-da0b200602d8"),
        (
            "test_blog",
            "paragraph:",
            "an example where high cost can easily prevent a generic complex",
        ),
        ("test_mskanji", "row:3", "髙橋淳,35,名古屋"),
        (
            "test.pdf",
            "page:1",
            "While there is contemporaneous exploration of multi-agent approaches",
        ),
        ("RECEIPT", "page:1", "TECHMART ELECTRONICS"),
        ("REPAIR", "page:1", "Grand Cherokee"),
        ("REPAIR", "page:1", "Other Charges,,,15"),
        ("REPAIR", "page:3", "preliminary estimate"),
        ("SPARSE", "page:1/table:1/row:2", ",B-07,,289,-23,"),
        ("SPARSE", "page:2", "SKU-8847"),
        ("movie", "page:1", "Holiday Movie Marathon Package"),
        ("masterformat", "page:1", ".1 The intent of this Request for Proposal"),
    ] {
        let source = open(file);
        let mut chunks = source.chunks();
        assert!(
            chunks.any(|chunk| chunk.locator.to_string().starts_with(locator)
                && chunk.text.contains(phrase)),
            "{file}: {phrase}"
        );
    }
    assert!(!listing(&open("test.docx")).contains("base64"));
    assert!(warning_codes(&open("test_with_comment")).contains(&"left-out"));
    assert_eq!(open("test_mskanji").tables().next().unwrap().header(), "名前,年齢,住所");
    let scanned = open("MEDRPT");
    assert_eq!((scanned.len(), &*scanned.unread_pages), (0, &[1, 2, 3][..]));
    assert!(scanned.warnings[0].message.contains("no text layer"));
}

#[test]
fn shapes_on_a_slide_are_read_by_position_not_creation_order() {
    let shape = |(x, y, text): (u32, u32, &str)| {
        format!(
            "<sp><off x='{x}00000' y='{y}00000'/><txBody><p><r><t>{text}</t></r></p></txBody></sp>"
        )
    };
    let shapes = [(9, 1, "7%"), (1, 5, "Growth"), (1, 1, "40%"), (9, 5, "Churn")].map(shape);
    let deck = office_file(&[
        ("ppt/presentation.xml", "<presentation><sldId r:id='one'/></presentation>"),
        ("ppt/one.xml", &format!("<sld>{}</sld>", shapes.concat())),
    ]);
    assert_eq!(listing(&read("a.pptx", deck).unwrap()), "slide:1 40% | 7%\nGrowth | Churn");
}

#[test]
fn a_text_run_inherits_formatting_from_its_styles() {
    let styles = "<styles><style styleId='Up'><rPr><vertAlign val='superscript'/></rPr></style>\
        <style styleId='Gone'><rPr><vanish/></rPr></style><style styleId='Note'><basedOn val='Gone'/></style></styles>";
    let superscript = |text| format!("<r><rPr><rStyle val='Up'/></rPr><t>{text}</t></r>");
    let body = format!(
        "<document><body><p><r><t>10</t></r>{}{}<r><t> 2</t></r>{}<r><t> 1</t></r>{}<r><rPr><strike/><dstrike val='0'/></rPr><t>5</t></r></p>\
         <p><pPr><pStyle val='Note'/></pPr><r><t>floor 60</t></r></p></body></document>",
        superscript("1"),
        superscript("2"),
        superscript("n"),
        superscript("st ")
    );
    let source =
        read("a.docx", office_file(&[("word/document.xml", &body), ("word/styles.xml", styles)]))
            .unwrap();
    assert_eq!(listing(&source), "paragraph:1 10^12 2^n 1st ~~5~~");
    assert_eq!(warning_codes(&source), ["left-out"]);
}

#[test]
fn lists_are_numbered_as_if_tracked_changes_were_accepted() {
    let level = |index, extra_xml| {
        format!(
            "<lvl ilvl='{index}'><start val='1'/>{extra_xml}<lvlText val='%{}.'/></lvl>",
            index + 1
        )
    };
    let numbering = format!(
        "<numbering><abstractNum abstractNumId='1'>{}{}</abstractNum><num numId='1'><abstractNumId val='1'/></num></numbering>",
        level(0, ""),
        level(1, "<lvlRestart val='0'/>")
    );
    let item = |(index, paragraph_mark, text)| {
        format!(
            "<p><pPr><numId val='1'/><ilvl val='{index}'/><rPr>{paragraph_mark}</rPr></pPr><r><t>{text}</t></r></p>"
        )
    };
    let items = [
        (0, "<moveFrom/>", ""),
        (0, "<del/>", "Pay "),
        (0, "", "now"),
        (1, "", "a"),
        (0, "", "Ship"),
        (1, "", "b"),
    ];
    let body = format!("<document><body>{}</body></document>", items.map(item).concat());
    let source = read(
        "a.docx",
        office_file(&[("word/document.xml", &body), ("word/numbering.xml", &numbering)]),
    )
    .unwrap();
    assert_eq!(listing(&source), "paragraph:1 1. Pay now\n  1. a\n2. Ship\n  2. b");
}

#[test]
fn grouped_shapes_are_positioned_by_their_group() {
    let shape = |x, attributes, text| {
        format!("<sp><cNvPr {attributes}/><off x='{x}' y='0'/><txBody><p>{text}</p></txBody></sp>")
    };
    let group = |y, label, value| {
        let frame = format!(
            "<grpSpPr><off x='0' y='{y}'/><ext cx='9' cy='9'/><chOff x='0' y='0'/><chExt cx='9' cy='9'/></grpSpPr>"
        );
        format!("<grpSp>{frame}{}{}</grpSp>", shape(0, "", label), shape(5, "", value))
    };
    let shapes = [
        group(0, "<t>Fee</t>", "<r><rPr strike='sngStrike'/><t>5</t></r><r><t> 3</t></r>"),
        group(900_000, "<t>Tax</t>", "<t>1</t>"),
        shape(9, "hidden='1'", "<t>obey</t>"),
    ];
    let parts = [
        ("ppt/presentation.xml", "<presentation><sldId r:id='slide'/></presentation>"),
        ("ppt/slide.xml", &format!("<sld>{}</sld>", shapes.concat())),
    ];
    let source = read("a.pptx", office_file(&parts)).unwrap();
    assert_eq!(listing(&source), "slide:1 Fee | ~~5~~ 3\nTax | 1");
    assert_eq!(warning_codes(&source), ["left-out"]);
}

#[test]
fn only_the_page_headers_that_word_shows_are_read() {
    let read_with = |section: &str, settings: &str| {
        let references = ["default", "first", "even"]
            .map(|kind| format!(r#"<headerReference type="{kind}" r:id="{kind}"/>"#));
        let document = format!(
            "<document><p><pPr><sectPr>{}</sectPr></pPr></p><sectPr>{section}</sectPr></document>",
            references.concat()
        );
        let file = office_file(&[
            ("word/document.xml", &document),
            ("word/default.xml", "<hdr><p><t>Default</t></p></hdr>"),
            ("word/first.xml", "<hdr><p><t>First</t></p></hdr>"),
            ("word/even.xml", "<hdr><p><t>Even</t></p></hdr>"),
            ("word/settings.xml", &format!("<settings>{settings}</settings>")),
        ]);
        listing(&read("a.docx", file).unwrap())
    };
    assert_eq!(read_with("", ""), "paragraph:1 Default");
    assert_eq!(
        read_with("<titlePg/>", "<evenAndOddHeaders/>"),
        "paragraph:1 Default\n\nEven\n\nFirst"
    );
}

#[test]
fn the_prompt_of_an_empty_content_control_is_left_out() {
    let empty = |content: &str| {
        format!("<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>{content}</sdtContent></sdt>")
    };
    let prompt = "<r><t>Enter a date</t></r>";
    let cell = empty(&format!("<tc><p>{prompt}</p></tc>"));
    let body = format!(
        "<p><r><t>Due:</t></r>{}</p>{}<tbl><tr>{cell}</tr></tbl>",
        empty(prompt),
        empty(&format!("<p>{prompt}</p>"))
    );
    let source = read_docx_body(&body);
    assert_eq!(listing(&source), "paragraph:1 Due:");
    assert!(source.warnings[0].message.ends_with("left out: 3"));
}

#[test]
fn footnotes_and_endnotes_are_numbered_separately() {
    let file = office_file(&[
        (
            "word/document.xml",
            r#"<document><p><t>Fee</t><endnoteReference id="2"/><footnoteReference id="2"/></p></document>"#,
        ),
        (
            "word/footnotes.xml",
            r#"<footnotes><footnote id="2"><p><t>Foot</t></p></footnote></footnotes>"#,
        ),
        (
            "word/endnotes.xml",
            r#"<endnotes><endnote id="2"><p><t>End</t></p></endnote></endnotes>"#,
        ),
    ]);
    assert_eq!(
        listing(&read("a.docx", file).unwrap()),
        "paragraph:1 Fee[^i][^1]\n[^i]: End\n[^1]: Foot"
    );
}

#[test]
fn a_slide_keeps_its_list_numbers_and_its_bubble_sizes() {
    let item = |level: usize, scheme: &str, text: &str| {
        format!(r#"<p><pPr lvl="{level}"><buAutoNum {scheme}/></pPr><r><t>{text}</t></r></p>"#)
    };
    let steps = r#"type="arabicPeriod" startAt="4""#;
    let items = item(0, steps, "Stop")
        + &item(1, r#"type="alphaLcParenR""#, "Fully")
        + &item(0, steps, "Drain");
    let chart = "<chart><ser><xVal><v>2</v></xVal><yVal><v>14</v></yVal><bubbleSize><v>735</v></bubbleSize></ser></chart>";
    let file = office_file(&[
        ("ppt/presentation.xml", r#"<presentation><sldId r:id="slide"/></presentation>"#),
        (
            "ppt/slide.xml",
            &format!(r#"<sld><sp><txBody>{items}</txBody></sp><chart r:id="c"/></sld>"#),
        ),
        (
            "ppt/_rels/slide.xml.rels",
            r#"<Relationships><Relationship Id="c" Type="x/chart" Target="c.xml"/></Relationships>"#,
        ),
        ("ppt/c.xml", chart),
    ]);
    assert_eq!(
        listing(&read("a.pptx", file).unwrap()),
        "slide:1 4. Stop\n  a) Fully\n5. Drain\n\n[chart]\n2 = 14 (size 735)"
    );
}
