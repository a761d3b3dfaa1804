//! Tables in PDF files, and the aligned text that is not a table.

use cuecard_core::{RowKind, Source};

use crate::pdf::{build_pdf, draw_texts};
use crate::{listing, public_test_files, read, read_path, warning_codes};

/// Draws `rows`, whose cells are separated by `|`. The columns start at `lefts`, and the rows are
/// `pitch` points apart from `top`.
fn draw_rows(lefts: &[usize], top: usize, pitch: usize, rows: &[impl AsRef<str>]) -> String {
    let mut texts = Vec::new();
    for (row, y) in rows.iter().zip((top..).step_by(pitch)) {
        let cells = row.as_ref().split('|').zip(lefts).filter(|(cell, _)| !cell.is_empty());
        texts.extend(cells.map(|(cell, &x)| (x, y, cell)));
    }
    draw_texts(&texts)
}

/// Draws a line between two points, given as distances from the left and the top.
fn draw_line(from: (usize, usize), to: (usize, usize)) -> String {
    format!("{} {} m {} {} l S\n", from.0, 800 - from.1, to.0, 800 - to.1)
}

/// Draws a full grid with vertical lines at `xs` and horizontal lines at `ys`.
fn draw_grid(xs: &[usize], ys: &[usize]) -> String {
    let vertical = xs.iter().map(|&x| draw_line((x, ys[0]), (x, ys[ys.len() - 1])));
    let horizontal = ys.iter().map(|&y| draw_line((xs[0], y), (xs[xs.len() - 1], y)));
    vertical.chain(horizontal).collect()
}

fn read_pages(pages: &[String]) -> Source {
    let pages: Vec<_> = pages.iter().map(|content| ("", content.as_bytes())).collect();
    read("a.pdf", build_pdf(&pages)).unwrap()
}

/// Returns the header and the rows of every table, one per line.
fn table_lines(source: &Source) -> Vec<String> {
    let lines = source.tables().flat_map(|table| {
        [table.header()].into_iter().chain((0..table.len()).map(|index| table.row(index).text()))
    });
    lines.collect()
}

#[test]
fn a_table_is_between_the_text_above_and_below_it() {
    let table = draw_rows(&[50, 200, 300], 130, 16, &["Item|In|Out", "Kettle||7", "Lamp|3|"]);
    let text = draw_texts(&[(50, 100, "Table 1. Stock"), (50, 220, "Counted in May.")]);
    assert_eq!(
        listing(&read_pages(&[table + &text])),
        "page:1/part:1 Table 1. Stock\n\npage:1/table:1: Table 1. Stock: Item,In,Out\n\
         page:1/table:1/row:1 Kettle,,7\npage:1/table:1/row:2 Lamp,3,\npage:1/part:2 Counted in May."
    );
}

#[test]
fn a_right_aligned_number_stays_under_its_left_aligned_heading() {
    let header = draw_rows(&[50, 200, 300], 100, 20, &["Payee|Debit|Credit"]);
    let rows = draw_rows(&[50, 250, 350], 120, 20, &["Rent|900.00|", "Wages||75.00"]);
    assert_eq!(
        table_lines(&read_pages(&[header + &rows])),
        ["Payee,Debit,Credit", "Rent,900.00,", "Wages,,75.00"]
    );
}

#[test]
fn a_wrapped_cell_stays_in_its_row_wherever_the_amounts_are() {
    let expected = [
        "Date,Details,Paid",
        "1 May,Rent,900.00",
        "2 May,Card payment Corner Shop,4.50",
        "3 May,Fee,1.00",
    ];
    for wrapped in
        [["2 May|Card payment|4.50", "|Corner Shop|"], ["2 May|Card payment|", "|Corner Shop|4.50"]]
    {
        let rows = [&["Date|Details|Paid", "1 May|Rent|900.00"][..], &wrapped, &["3 May|Fee|1.00"]]
            .concat();
        assert_eq!(
            table_lines(&read_pages(&[draw_rows(&[50, 120, 300], 100, 12, &rows)])),
            expected
        );
    }
}

#[test]
fn a_section_label_is_a_row_but_the_start_of_a_long_label_is_not() {
    let rows = [
        "Item|2026|2025",
        "Income||",
        "Sales|900|800",
        "Profit before tax and||",
        "one-off items|70|60",
    ];
    assert_eq!(
        table_lines(&read_pages(&[draw_rows(&[50, 250, 320], 100, 12, &rows)])),
        [
            "Item,2026,2025",
            "Income,,",
            "Sales,900,800",
            "Profit before tax and one-off items,70,60"
        ]
    );
}

#[test]
fn a_header_of_two_rows_is_joined_and_also_kept_as_printed() {
    let groups = draw_texts(&[(185, 100, "North"), (325, 100, "South")]);
    let underlines = draw_line((150, 104), (250, 104)) + &draw_line((290, 104), (390, 104));
    let rows = ["Item|Units|Value|Units|Cost", "Desk|10|20|30|40", "Lamp|11|21|31|41"];
    let source =
        read_pages(&[groups + &underlines + &draw_rows(&[50, 150, 220, 290, 360], 116, 16, &rows)]);
    assert_eq!(table_lines(&source)[0], "Item,North Units,North Value,South Units,South Cost");
    let chunks: Vec<_> = source.chunks().collect();
    assert_eq!(
        chunks[0].header_rows,
        [["Item", "North", "North", "South", "South"], ["Item", "Units", "Value", "Units", "Cost"]]
    );
    assert!(chunks[1].header_rows.is_empty());
}

#[test]
fn a_cell_that_is_merged_across_ruled_rows_is_repeated() {
    let grid =
        draw_grid(&[40, 140, 240, 340], &[85, 105, 145, 165]) + &draw_line((140, 125), (340, 125));
    let rows = draw_rows(
        &[50, 150, 250],
        100,
        20,
        &["Region|Site|Staff", "|Leeds|4", "|York|7", "South|Bath|2"],
    );
    assert_eq!(
        table_lines(&read_pages(&[grid + &rows + &draw_texts(&[(50, 129, "North")])])),
        ["Region,Site,Staff", "North,Leeds,4", "North,York,7", "South,Bath,2"]
    );
}

#[test]
fn rows_between_two_rules_stay_apart_but_a_wrapped_number_keeps_its_line_break() {
    let rows = ["Site|Opened|Closed", "Leeds|1|2", "York|3|4", "Bath|5|6"];
    let unruled_body = draw_grid(&[40, 140, 240, 340], &[88, 103, 150])
        + &draw_rows(&[50, 150, 250], 100, 14, &rows);
    assert_eq!(
        table_lines(&read_pages(&[unruled_body]))[1..],
        ["Leeds,1,2", "York,3,4", "Bath,5,6"]
    );
    let rows = ["Site|Code|Closed", "Leeds|12|2", "|500|", "York|3|4"];
    let wrapped = draw_grid(&[40, 140, 240, 340], &[88, 103, 131, 150])
        + &draw_rows(&[50, 150, 250], 100, 14, &rows);
    assert_eq!(table_lines(&read_pages(&[wrapped]))[1..], [r#"Leeds,"12\n500",2"#, "York,3,4"]);
}

#[test]
fn leading_dots_and_separate_currency_signs_are_not_columns() {
    let rows = [
        "Item||2026||2025",
        "Sales ..................|$|900|$|800",
        "Costs ..................||400||300",
    ];
    assert_eq!(
        table_lines(&read_pages(&[draw_rows(&[50, 200, 230, 290, 320], 100, 14, &rows)])),
        ["Item,2026,2025", "Sales,$ 900,$ 800", "Costs,400,300"]
    );
}

/// Draws a statement's rows from `first` to `last`, under a header if `has_header` is set.
fn draw_statement(first: usize, last: usize, has_header: bool) -> String {
    let row = |number: usize| {
        if number < 40 {
            format!("T{number}|Shop|{number}.50|")
        } else {
            format!("T{number}|Pay||{number}.00")
        }
    };
    let header = has_header.then(|| "Ref|Details|Out|In".to_owned());
    let rows: Vec<String> = header.into_iter().chain((first..=last).map(row)).collect();
    draw_rows(&[50, 120, 300, 400], 110, 14, &rows)
}

#[test]
fn a_table_continues_on_the_next_page_with_or_without_its_header() {
    let footer = |page: usize| {
        draw_texts(&[(50, 770, "Corner Bank".to_owned()), (400, 770, format!("Page {page} of 2"))])
    };
    for (last, has_header) in [(43, true), (43, false), (50, true), (50, false)] {
        let source = read_pages(&[
            draw_statement(1, 42, true) + &footer(1),
            draw_statement(43, last, has_header) + &footer(2),
        ]);
        let [table] = &source.tables().collect::<Vec<_>>()[..] else {
            panic!("{}", listing(&source))
        };
        assert_eq!((table.len(), table.is_incomplete), (last, false));
        let row = table.row(42);
        assert_eq!(
            (row.locator().to_string(), row.text()),
            ("page:2/table:1/row:1".into(), "T43,Pay,,43.00".into())
        );
    }
}

#[test]
fn a_table_with_the_same_header_under_another_title_is_separate() {
    let page = |title: &str| draw_texts(&[(50, 80, title)]) + &draw_statement(1, 42, true);
    assert_eq!(read_pages(&[page("Account 111"), page("Account 222")]).tables().count(), 2);
}

#[test]
fn a_table_is_incomplete_if_its_rows_go_on_in_other_columns() {
    let shifted = draw_rows(&[50, 200, 500], 110, 14, &["T43|Shop|1.00", "T44|Shop|2.00"]);
    let source = read_pages(&[draw_statement(1, 42, true), shifted]);
    assert!(source.tables().next().unwrap().is_incomplete);
}

#[test]
fn a_row_whose_amount_runs_across_columns_is_marked() {
    let rows = [
        "Item|Units|Net|Tax",
        "Desk|10|20|30",
        "Lamp|11|21|31",
        "Sofa|12|22|32",
        "Bed|13|23|33",
        "Rug|1234567890123||34",
        "Bin|15|25|35",
    ];
    let source = read_pages(&[draw_rows(&[50, 150, 200, 280], 100, 14, &rows)]);
    let table = source.tables().next().unwrap();
    assert_eq!((table.row(3).kind(), table.row(4).kind()), (RowKind::Data, RowKind::Unaligned));
    assert_eq!(warning_codes(&source), ["ragged-rows"]);
}

#[test]
fn forms_lists_and_contents_are_not_tables() {
    let ruled = draw_grid(&[40, 190, 400], &[86, 104, 122, 140, 158]);
    for (grid, rows) in [
        ("", ["Name:|Ada", "Age:|36", "Visits:|4", "Rooms:|2"]),
        ("", ["Name|Ada", "Born|10/12/1815", "City|London", "Rooms|2"]),
        (&ruled, ["Name|Ada", "Born|10/12/1815", "City|London", "Rooms|2"]),
        ("", ["a)|Open the valve", "b)|Drain the tank", "c)|Close the valve", "d)|Refill it"]),
        ("", ["1 Scope|2", "2 Terms|5", "3 Prices|9", "4 Returns|14"]),
    ] {
        let source = read_pages(&[grid.to_owned() + &draw_rows(&[50, 200], 100, 18, &rows)]);
        assert_eq!(source.tables().count(), 0, "{}", listing(&source));
    }
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn nearly_all_rows_of_the_icdar_tables_are_read_exactly() {
    let key = |cells: &mut dyn Iterator<Item = &str>| {
        let letters =
            |cell: &str| cell.to_lowercase().matches(char::is_alphanumeric).collect::<String>();
        let mut cells: Vec<String> = cells.map(letters).filter(|cell| !cell.is_empty()).collect();
        cells.dedup();
        cells
    };
    let paths = public_test_files("pdf-tables", "pdf");
    assert_eq!(paths.len(), 33);
    for path in paths {
        let source = read_path(&path).unwrap();
        let mut found = Vec::new();
        for table in source.tables() {
            found.extend(
                table.header_rows.iter().map(|row| key(&mut row.iter().map(String::as_str))),
            );
            found.extend((0..table.len()).map(|index| key(&mut table.row(index).cells())));
        }
        let truth: Vec<Vec<String>> =
            serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        let exact = truth
            .iter()
            .filter(|row| found.contains(&key(&mut row.iter().map(String::as_str))))
            .count();
        assert!(10 * exact >= 9 * truth.len(), "{path:?}: {exact} of {}", truth.len());
    }
}
