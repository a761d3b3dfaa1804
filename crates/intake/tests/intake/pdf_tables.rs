//! Tables in PDF files, and the aligned text that is not a table.

use cuecard_core::{RowKind, Source};

use crate::pdf::{draw_texts, read_pages};
use crate::{listing, public_test_files, read_path, warning_codes};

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
fn short_tables_on_consecutive_pages_are_separate() {
    let page = |year: usize| draw_texts(&[(50, 90, year)]) + &draw_statement(1, 3, true);
    assert_eq!(read_pages(&[page(2025), page(2026)]).tables().count(), 2);
}

#[test]
fn rows_without_a_header_continue_a_table_that_ends_early_even_if_they_look_like_furniture() {
    let rows =
        draw_rows(&[50, 120, 300, 400], 60, 18, &["T9|Continued care|9.50|", "T10|Shop|1.00|"]);
    let source = read_pages(&[draw_statement(1, 8, true), rows]);
    assert_eq!(source.tables().map(|table| table.len()).collect::<Vec<_>>(), [10]);
    let dated: Vec<String> = (1..=40).map(|number| format!("2026-03-09|Fee|{number}")).collect();
    let page =
        draw_rows(&[50, 200, 300], 58, 18, &[&["Date|Kind|Paid".to_owned()], &dated[..]].concat());
    assert_eq!(read_pages(&[page]).tables().next().unwrap().len(), 40);
}

#[test]
fn a_table_that_runs_into_a_scanned_page_is_incomplete() {
    let scan = "600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI".to_owned();
    assert!(
        read_pages(&[draw_statement(1, 42, true), scan]).tables().next().unwrap().is_incomplete
    );
}

#[test]
fn prose_or_another_table_beside_a_table_stays_out_of_it() {
    let left = draw_rows(
        &[50, 150, 220],
        100,
        12,
        &["Model|Score|Time", "Base|27.3|12", "Big|28.4|84", "Ours|29.9|30"],
    );
    let prose = draw_rows(&[320], 76, 12, &["and the other column of the paper goes on"; 8]);
    let above = draw_rows(&[50], 52, 12, &["the first column of the paper also has some prose"; 3]);
    let expected = ["Model,Score,Time", "Base,27.3,12", "Big,28.4,84", "Ours,29.9,30"];
    assert_eq!(table_lines(&read_pages(&[above + &left + &prose])), expected);
    let right = draw_rows(&[320, 420], 100, 12, &["Cost|Amount", "Tax|600", "Loan|50", "Fee|5"]);
    assert_eq!(
        table_lines(&read_pages(&[left + &right])),
        [expected, ["Cost,Amount", "Tax,600", "Loan,50", "Fee,5"]].concat()
    );
}

#[test]
fn a_number_that_nearly_touches_the_next_cell_is_its_own_cell() {
    let header = draw_rows(&[50, 120, 200], 100, 14, &["Item|Units|Status"]);
    let rows =
        draw_rows(&[50, 187, 200], 114, 14, &["Desk|12|Open", "Lamp|34|Paid", "Sofa|56|Open"]);
    assert_eq!(
        table_lines(&read_pages(&[header + &rows]))[..2],
        ["Item,Units,Status", "Desk,12,Open"]
    );
}

#[test]
fn an_invoice_has_its_addresses_outside_the_table_and_its_summary_as_a_footer() {
    let addresses =
        draw_rows(&[50, 250], 100, 12, &["Bill to|Ship to", "Acme Ltd|Acme Depot", "Leeds|York"]);
    let rows = [
        "Item|Units|Price|Amount",
        "Design|1|100.00|100.00",
        "Hosting|2|5.00|10.00",
        "||VAT 20%|22.00",
        "||To pay|132.00",
    ];
    let source = read_pages(&[addresses + &draw_rows(&[50, 250, 350, 450], 146, 16, &rows)]);
    let table = source.tables().next().unwrap();
    assert_eq!(table.header(), "Item,Units,Price,Amount");
    let kinds: Vec<_> = (0..table.len()).map(|index| table.row(index).kind()).collect();
    assert_eq!(kinds, [RowKind::Data, RowKind::Data, RowKind::Footer, RowKind::Footer]);
}

#[test]
fn a_label_that_is_centered_beside_unruled_rows_is_repeated() {
    let rows = [
        "Region|City|Sales",
        "|Leeds|10",
        "North|York|20",
        "|Hull|30",
        "|Bath|40",
        "South|Kent|50",
        "|Ryde|60",
    ];
    let lines = table_lines(&read_pages(&[draw_rows(&[50, 150, 250], 100, 16, &rows)]));
    let regions: Vec<&str> = lines[1..].iter().map(|line| &line[..5]).collect();
    assert_eq!(regions, ["North", "North", "North", "South", "South", "South"]);
}

#[test]
fn forms_lists_and_contents_are_not_tables() {
    let ruled = draw_grid(&[40, 190, 400], &[86, 104, 122, 140, 158]);
    for (grid, rows) in [
        ("", ["Name:|Ada", "Age:|36", "Visits:|4", "Rooms:|2"]),
        ("", ["Name|Ada", "Born|10/12/1815", "City|London", "Rooms|2"]),
        (&ruled, ["Name|Ada", "Born|10/12/1815", "City|London", "Rooms|2"]),
        ("", ["a)|Open the valve", "b)|Drain the tank", "c)|Close the valve", "d)|Refill it"]),
        ("", ["Chapter|Page", "1 Scope|2", "2 Terms|5", "3 Prices|9"]),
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
