//! PDF files: reading order, forms and scanned pages.

use cuecard_core::Source;

use crate::{chunks, fixture, read, warning_codes};

/// Reads a PDF whose pages have the given content streams.
pub(crate) fn read_pages(pages: &[String]) -> Source {
    let pages: Vec<_> = pages.iter().map(|content| ("", content.as_bytes())).collect();
    read("a.pdf", build_pdf(&pages)).unwrap()
}

/// Builds a PDF whose font is Helvetica. Each page is given as extra dictionary entries and its content stream.
pub(crate) fn build_pdf(pages: &[(&str, &[u8])]) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 10 + 2 * page)).collect();
    let font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>";
    let mut file = format!(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
         2 0 obj<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 600 800]/Resources<<{font}>>>>endobj\n",
        pages.len()
    )
    .into_bytes();
    for ((keys, content), id) in pages.iter().zip((10..).step_by(2)) {
        let stream = id + 1;
        let length = content.len();
        file.extend(
            format!("{id} 0 obj<</Type/Page/Parent 2 0 R/Contents {stream} 0 R{keys}>>endobj\n")
                .bytes(),
        );
        file.extend(format!("{stream} 0 obj<</Length {length}{keys}>>stream\n").bytes());
        file.extend([*content, b"\nendstream endobj\n"].concat());
    }
    [&file[..], b"trailer<</Root 1 0 R>>\n%%EOF"].concat()
}

/// Builds a content stream that draws each text in 10-point type, at its distances from the left and the top.
pub(crate) fn draw_texts(texts: &[(usize, usize, impl std::fmt::Display)]) -> String {
    texts
        .iter()
        .map(|(x, y, text)| format!("BT /F 10 Tf {x} {} Td ({text}) Tj ET\n", 800 - y))
        .collect()
}

/// Returns the text that is read from a one-page PDF with the extra dictionary entries `keys`.
pub(crate) fn page_text(keys: &str, content: &str) -> String {
    read("a.pdf", build_pdf(&[(keys, content.as_bytes())]))
        .unwrap()
        .chunks()
        .map(|chunk| chunk.text)
        .collect()
}

#[test]
fn columns_are_read_one_after_the_other_in_whatever_order_they_were_drawn() {
    let line = |number: usize| {
        (
            50 + number / 5 * 260,
            100 + number % 5 * 12,
            format!("line {number} of the running text goes on"),
        )
    };
    let title = (150, 60, "A title that spans the two columns of the page".to_owned());
    for order in [
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
        [5, 6, 7, 8, 9, 0, 1, 2, 3, 4],
        [0, 5, 1, 6, 2, 7, 3, 8, 4, 9],
    ] {
        let text = page_text(
            "",
            &draw_texts(&[&order.map(line)[..], std::slice::from_ref(&title)].concat()),
        );
        assert_eq!(text.matches(char::is_numeric).collect::<String>(), "0123456789", "{order:?}");
        assert!(text.starts_with("A title"));
    }
}

#[test]
fn columns_between_a_list_and_a_table_are_found() {
    let source = read("report.pdf", fixture("report.pdf")).unwrap();
    let text = source.item(0).text();
    let clauses = text.split("Clause ").skip(1).map(|clause| &clause[..1]);
    assert_eq!(clauses.collect::<String>(), "123456");
    assert!(text.contains("服务与保修\n") && text.contains("\tYork\t7"), "{text}");
}

#[test]
fn a_rotated_page_reads_the_same() {
    let content = draw_texts(&[(300, 312, "Second"), (300, 300, "First")]);
    for keys in ["", "/Rotate 90", "/Rotate 180", "/Rotate 270"] {
        assert_eq!(page_text(keys, &content), "First\nSecond");
        assert_eq!(page_text(keys, &format!("0 1 -1 0 600 0 cm {content}")), "First\nSecond");
    }
}

#[test]
fn a_line_break_hyphen_is_removed_but_a_compound_word_keeps_its_hyphen() {
    let lines = [
        "This information is, as it ought to be, a well-",
        "known thing and a piece of really good infor-",
        "mation; so much is known.",
    ];
    let content = draw_texts(&[0, 1, 2].map(|index| (50, 100 + 12 * index, lines[index])));
    assert!(
        page_text("", &content)
            .contains("well-known thing and a piece of really good information;")
    );
}

#[test]
fn cjk_text_that_is_drawn_twice_for_bold_is_read_once() {
    let source = read("cjk.pdf", fixture("cjk.pdf")).unwrap();
    assert_eq!(
        chunks(&source),
        ["page:1 仓库在十一月进水", "page:2 倉庫が浸水しました", "page:3 창고가 침수되었습니다"]
    );
}

#[test]
fn a_scanned_page_is_reported_and_a_blank_one_is_not() {
    let scan = b"600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI";
    let source = read(
        "a.pdf",
        build_pdf(&[("", b""), ("", scan), ("", draw_texts(&[(50, 50, "Text")]).as_bytes())]),
    )
    .unwrap();
    assert_eq!(
        (chunks(&source), warning_codes(&source)),
        (vec!["page:3 Text".into()], vec!["no-text-layer"])
    );
    assert_eq!(source.unread_pages, [2]);
}

#[test]
fn adjacent_cells_are_split_at_a_column_edge_from_another_row() {
    let cells = [(50, 100, "Id"), (96, 100, "Units"), (50, 115, "12345678"), (96, 115, "90")];
    assert_eq!(page_text("", &draw_texts(&cells)), "Id\tUnits\n12345678\t90");
}

#[test]
fn the_wide_spaces_of_a_justified_line_make_no_table() {
    let content = "BT /F 10 Tf 25 Tw 50 700 Td (spread over the line) Tj ET";
    assert_eq!(page_text("", content), "spread over the line");
}

#[test]
fn a_forms_answers_and_ticks_are_read_beside_their_labels_but_not_its_password() {
    let field = |top: usize, keys: &str| {
        format!("<</Subtype/Widget/Rect[200 {} 300 {}]{keys}>>", 797 - top, 809 - top)
    };
    let fields = [
        field(100, "/FT/Tx/V(Ada)"),
        field(120, "/FT/Btn/AS/Yes"),
        field(140, "/FT/Btn/AS/Off"),
        field(160, "/FT/Tx/Ff 8192/V(secret)"),
    ];
    let labels = draw_texts(&[(50, 100, "Name"), (50, 120, "Member"), (50, 140, "Retired")]);
    assert_eq!(
        page_text(&format!("/Annots[{}]", fields.concat()), &labels),
        "Name\tAda\nMember\t☒\nRetired\t☐"
    );
}

#[test]
fn the_pages_of_a_long_file_stay_in_order() {
    let contents: Vec<_> = (1..=70).map(|number| draw_texts(&[(50, 50, number)])).collect();
    let pages: Vec<_> = contents.iter().map(|content| ("", content.as_bytes())).collect();
    let expected: Vec<_> = (1..=70).map(|number| format!("page:{number} {number}")).collect();
    assert_eq!(chunks(&read("a.pdf", build_pdf(&pages)).unwrap()), expected);
}

#[test]
fn debits_and_credits_stay_apart_on_a_page_without_their_header() {
    let cells = [(50, 100, "Rent"), (200, 100, "900.00"), (50, 120, "Wages"), (300, 120, "75.00")];
    assert_eq!(page_text("", &draw_texts(&cells)), "Rent\t900.00\nWages\t\t75.00");
}

#[test]
fn actual_text_and_form_values_override_what_is_drawn() {
    let marked = format!(
        "/Span<</ActualText<FEFF20B9>>>BDC {} EMC {}",
        draw_texts(&[(50, 50, "`")]),
        draw_texts(&[(53, 50, 500)])
    );
    assert_eq!(page_text("", &marked), "₹500");
    let crowded =
        format!("/Span<</ActualText(Illinois 1000)>>BDC {} EMC", draw_texts(&[(50, 50, "i")]));
    assert_eq!(page_text("", &crowded), "Illinois 1000");
    let widget = |top: usize, keys| {
        format!("<</Subtype/Widget/Rect[50 {top} 300 {}]{keys}/AP<<>>>>", top + 12)
    };
    let fields = [
        widget(700, "/FT/Tx/V(\\240950)"),
        widget(600, "/FT/Ch/V(2)/Opt[[(1)(France)][(2)(Germany)]]"),
    ];
    let file = build_pdf(&[(&format!("/Annots[{}]", fields.concat()), b"")]);
    let stale = String::from_utf8(file)
        .unwrap()
        .replace("/Catalog", "/Catalog/AcroForm<</NeedAppearances true>>");
    assert_eq!(chunks(&read("a.pdf", stale).unwrap()), ["page:1 €950\n\nGermany"]);
}
