//! What a PDF's pages show: struck and clipped text, accents, annotations, running headers and
//! headings.

use cuecard_core::{Change, Limits, Source};
use cuecard_intake::{File, JsonSplit};

use crate::pdf::{build_pdf, draw_texts, page_text, read_pages};
use crate::{chunks, read, warning_codes};

const SCAN: &[u8] = b"600 0 0 800 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G ID \x00\xff EI";

#[test]
fn a_line_through_text_strikes_it_but_an_underline_or_a_grid_line_does_not() {
    let text = draw_texts(&[(50, 100, "Pay"), (72, 100, "90 days"), (112, 100, "30")]);
    let annotation = "/Annots[<</Subtype/StrikeOut/Rect[0 0 600 800]/QuadPoints[71 710 108 710 71 697 108 697]>>]";
    for (keys, marks, expected) in [
        ("", "72 703 m 107 703 l S", "Pay ~~90 days~~ 30"),
        ("", "72 702.5 35 0.6 re f", "Pay ~~90 days~~ 30"),
        (annotation, "", "Pay ~~90 days~~ 30"),
        ("", "72 698.5 m 107 698.5 l S", "Pay 90 days 30"),
        ("", "10 703 m 500 703 l S", "Pay 90 days 30"),
    ] {
        assert_eq!(page_text(keys, &format!("{text}{marks}")), expected, "{marks}");
    }
}

#[test]
fn clipped_text_is_left_out_and_a_cut_number_is_marked() {
    let text = draw_texts(&[(50, 100, "Fee 123456"), (50, 300, "Old fee 95")]);
    let source = read_pages(&[format!(
        "q 40 690 46 30 re W n {text} Q {}",
        draw_texts(&[(50, 400, "End")])
    )]);
    assert_eq!(
        (chunks(&source), warning_codes(&source)),
        (vec!["page:1 Fee 123…\n\nEnd".into()], vec!["left-out"])
    );
}

#[test]
fn an_accent_joins_the_letter_that_it_is_drawn_over() {
    for content in ["[(caf) -110 (\\302) 440 (e)] TJ", "[(cafe) 440 (\\302)] TJ"] {
        assert_eq!(page_text("", &format!("BT /F 10 Tf 50 700 Td {content} ET")), "café");
    }
    assert_eq!(page_text("", &draw_texts(&[(50, 100, "a^e ~n")])), "a^e ~n");
}

#[test]
fn a_subscript_or_a_footnote_mark_does_not_join_a_number() {
    let small = |rise: i32, text: &str| format!("/F 6 Tf {rise} Ts ({text}) Tj /F 10 Tf 0 Ts");
    for (content, expected) in [
        (format!("(101) Tj {}", small(-2, "2")), "101_2"),
        (format!("(H) Tj {} (O) Tj", small(-2, "2")), "H2O"),
        (format!("{} (500) Tj", small(4, "1")), "^1 500"),
    ] {
        assert_eq!(page_text("", &format!("BT /F 10 Tf 50 700 Td {content} ET")), expected);
    }
}

#[test]
fn typed_text_and_inherited_values_are_read_and_comments_are_reported() {
    let annotations = "/Annots[<</Subtype/FreeText/Rect[50 700 200 712]/Contents(PO-77)>>\
        <</Subtype/Widget/Rect[50 600 200 612]/Parent<</Parent<</FT/Tx/V(HX-55)>>>>>>\
        <</Subtype/Text/Rect[50 500 70 520]/Contents(Is this right?)>>\
        <</Subtype/FreeText/F 2/Rect[50 400 200 412]/Contents(Hidden)>>]";
    let source = read("a.pdf", build_pdf(&[(annotations, b"")])).unwrap();
    assert_eq!(chunks(&source), ["page:1 PO-77\n\nHX-55"]);
    assert_eq!(source.warnings[0].message, "a.pdf: reviewers' comments are left out: 1");
}

#[test]
fn a_running_header_is_read_once_but_a_line_that_changes_is_kept() {
    let page = |(header, number): (&str, usize)| {
        draw_texts(&[
            (50, 40, header.to_owned()),
            (50, 300, "Body".to_owned()),
            (300, 770, format!("Page {number} of 3")),
        ])
    };
    let read_with = |headers: [&str; 3]| {
        chunks(&read_pages(&headers.into_iter().zip(1..).map(page).collect::<Vec<_>>()))
    };
    assert_eq!(
        read_with(["Acme"; 3]),
        ["page:1 Acme\n\nBody\n\nPage 1 of 3", "page:2 Body", "page:3 Body"]
    );
    assert_eq!(
        read_with(["Invoice 1", "Invoice 2", "Invoice 1"])[1..],
        ["page:2 Invoice 2\n\nBody", "page:3 Invoice 1\n\nBody"]
    );
}

#[test]
fn an_amount_in_the_margin_is_never_a_running_footer() {
    let page = draw_texts(&[(50, 300, "Invoice"), (50, 770, "Total due: 500.00")]);
    assert_eq!(
        chunks(&read_pages(&[page.clone(), page]))[1],
        "page:2 Invoice\n\nTotal due: 500.00"
    );
}

fn heading_trails(source: &Source) -> Vec<String> {
    source.chunks().map(|chunk| chunk.headings.join(" > ")).collect()
}

#[test]
fn headings_come_from_the_font_sizes() {
    let heading = |size: usize, y: usize, text: &str| {
        format!("BT /F {size} Tf 50 {} Td ({text}) Tj ET\n", 800 - y)
    };
    let body = draw_texts(&[(50, 300, "The body has most of the document's text.")]);
    let pages = [
        heading(20, 150, "Terms") + &heading(14, 200, "Fees") + &body,
        body.clone(),
        heading(14, 200, "Returns") + &body,
    ];
    assert_eq!(
        heading_trails(&read_pages(&pages)),
        ["Terms > Fees", "Terms > Fees", "Terms > Returns"]
    );
}

#[test]
fn headings_come_from_the_outline_even_if_it_has_a_cycle() {
    let page = |title: &str| draw_texts(&[(50, 200, title), (50, 300, "Body")]);
    let file = build_pdf(&[("", page("Terms").as_bytes()), ("", page("1.1 Fees").as_bytes())]);
    let outline = "/Catalog/Outlines<</First 3 0 R>>/Names<</Dests<</Names[(fees)[12 0 R/XYZ 0 620 0]]>>>>/Pages 2 0 R>>endobj\n\
        3 0 obj<</Title(Terms)/Dest[10 0 R/Fit]/First 4 0 R>>endobj\n\
        4 0 obj<</Title(Fees)/A<</S/GoTo/D(fees)>>/Next 3 0 R>>endobj";
    let file = String::from_utf8(file).unwrap().replace("/Catalog/Pages 2 0 R>>endobj", outline);
    assert_eq!(heading_trails(&read("a.pdf", file).unwrap()), ["Terms", "Terms > Fees"]);
}

#[test]
fn a_scanned_page_is_rendered_unless_it_exceeds_the_pixel_limit() {
    let bytes = build_pdf(&[("", draw_texts(&[(50, 50, "Text")]).as_bytes()), ("", SCAN)]);
    let file = File { accepts_images: true, ..File::new("a.pdf", &bytes) };
    let source = cuecard_intake::read(&file, JsonSplit::Size, &Limits::default()).unwrap();
    assert_eq!(
        (chunks(&source), warning_codes(&source)),
        (vec!["page:1 Text".into(), "page:2/image ".into()], vec![])
    );
    let page = cuecard_intake::prepare(
        "a.pdf",
        source.images().next().unwrap(),
        (300, 400),
        &Limits::default(),
    )
    .unwrap();
    assert_eq!(
        page.changes,
        [Change::Rendered, Change::Resized { from: (1250, 1667), to: (300, 400) }]
    );
    let pixels = image::load_from_memory(&page.bytes).unwrap().into_luma8();
    assert_eq!(pixels.dimensions(), (300, 400));
    assert!(pixels[(20, 200)][0] < 20 && pixels[(280, 200)][0] > 235);

    let source =
        cuecard_intake::read(&file, JsonSplit::Size, &Limits { pixels: 1, ..Limits::default() })
            .unwrap();
    assert_eq!((source.images().count(), source.unread_pages), (0, vec![2]));
}
