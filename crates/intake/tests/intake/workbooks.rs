//! XLSX, XLS and ODS spreadsheets.

use cuecard_core::Source;

use crate::{fixture, listing, office_file, read, warning_codes};

/// Parses a workbook of one sheet. Cells in a row are separated by `|`, and one that starts with `<` is raw XML.
fn read_sheet(rows: &[&str]) -> Source {
    let cell = |text: &str| match text.parse::<f64>() {
        _ if text.starts_with('<') => format!("<c>{text}</c>"),
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!("<c t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    let rows: String = rows
        .iter()
        .map(|row| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>()))
        .collect();
    let parts = [
        ("xl/workbook.xml", "<workbook><sheet name='S' r:id='one'/></workbook>"),
        ("xl/one.xml", &*format!("<worksheet>{rows}</worksheet>")),
    ];
    read("a.xlsx", office_file(&parts)).unwrap()
}

/// Returns the lines of the [`listing`], without the sheet's name.
fn listing_lines(source: &Source) -> Vec<String> {
    listing(source).replace("sheet:S", "").lines().map(String::from).collect()
}

#[test]
fn xlsx_xls_and_ods_give_the_same_exact_cells() {
    let [xlsx, xls, ods] = ["book.xlsx", "book.xls", "book.ods"]
        .map(|name| read("misnamed.csv", fixture(name)).unwrap());
    insta::assert_snapshot!(listing(&xlsx));
    assert_eq!(
        warning_codes(&xlsx),
        ["left-out", "title-rows", "title-rows", "several-tables", "several-tables"]
    );
    for other in [xls, ods] {
        assert_eq!(
            (listing(&other), warning_codes(&other)),
            (listing(&xlsx), warning_codes(&xlsx))
        );
    }
    let north =
        xlsx.chunks().find(|chunk| chunk.locator.to_string() == "sheet:Offset/row:1").unwrap();
    assert_eq!((north.line, &north.fields.unwrap()["Units"]), (Some(4), &"12".into()));
}

#[test]
fn blank_rows_and_columns_do_not_split_a_table() {
    let source = read_sheet(&["", "||Name||Q1|Q2", "||Ada||1|2", "", "", "||Lin||3|4"]);
    assert_eq!(listing_lines(&source), [": Name,Q1,Q2", "/row:1 Ada,1,2", "/row:2 Lin,3,4"]);
}

#[test]
fn key_value_rows_above_a_table_become_its_title() {
    let source = read_sheet(&[
        "Account:|4471",
        "Period:|2026",
        "",
        "Date|Payee|Amount",
        "1|Ada|2",
        "3|Lin|4",
    ]);
    assert_eq!(listing_lines(&source)[0], ": Account: 4471: Period: 2026: Date,Payee,Amount");
}

#[test]
fn long_digits_stay_and_a_formula_without_a_result_is_not_a_blank() {
    let source = read_sheet(&["id|sum", "94001112025558428742|<f>A2*2</f>"]);
    assert_eq!(listing_lines(&source)[1], "/row:1 94001112025558428742,=A2*2");
    assert!(warning_codes(&source).contains(&"uncalculated-formula"));
}

#[test]
fn a_sheet_of_one_row_is_kept_as_text() {
    assert_eq!(
        listing_lines(&read_sheet(&["Call_x000A_first|today"])),
        ["/lines:1-1 Call", "first | today"]
    );
}

#[test]
fn the_head_of_an_invoice_is_not_taken_for_a_header() {
    assert_eq!(
        listing_lines(&read_sheet(&["Invoice|1042|Due|30", "Customer|Ada|Terms|Net"])),
        ["/lines:1-1 Invoice | 1042 | Due | 30", "/lines:2-2 Customer | Ada | Terms | Net"]
    );
}

#[test]
fn a_text_row_below_numeric_rows_starts_a_new_table() {
    let rows = ["Item|Units", "Lamp|3", "Fan|4", "", "Site|Manager", "York|Ada", "Hull|Lin"];
    assert_eq!(
        listing_lines(&read_sheet(&rows))[3..5],
        ["/table:2: Site,Manager", "/table:2/row:1 York,Ada"]
    );
}

#[test]
fn a_currency_is_kept_where_its_column_has_several() {
    let styles = r#"<styleSheet><numFmts><numFmt numFmtId='200' formatCode='#,##0.00 [$€-407]'/><numFmt numFmtId='201' formatCode='0.0,"K"'/></numFmts>
        <cellXfs><xf numFmtId='7'/><xf numFmtId='200'/><xf numFmtId='201'/></cellXfs></styleSheet>"#;
    let names =
        ["a", "b"].map(|name| format!("<c t='inlineStr'><is><t>{name}</t></is></c>")).concat();
    let rows = [0, 1, 2]
        .map(|style| format!("<row><c s='{style}'><v>5</v></c><c s='1'><v>6</v></c></row>"));
    let parts = [
        ("xl/workbook.xml", "<workbook><sheet name='S' r:id='one'/></workbook>"),
        ("xl/styles.xml", styles),
        ("xl/one.xml", &*format!("<worksheet><row>{names}</row>{}</worksheet>", rows.concat())),
    ];
    assert_eq!(
        listing_lines(&read("a.xlsx", office_file(&parts)).unwrap())[1..],
        ["/row:1 5.00 $,6.00", "/row:2 5.00 €,6.00", "/row:3 5.0,6.00"]
    );
}

#[test]
fn a_cells_runs_and_escapes_keep_their_meaning() {
    let cells = [
        "<t>Note</t>",
        "<r><t>10</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>9</t></r>",
        "<r><rPr><strike/></rPr><t>500</t></r><r><t>300 _xD83D__xDE00_</t></r>",
    ];
    let rows =
        cells.map(|cell| format!("<row><c t='inlineStr'><is>{cell}</is></c></row>")).concat();
    let parts = [
        (
            "xl/workbook.xml",
            "<workbook><sheets><sheet name='S' r:id='worksheet'/></sheets></workbook>",
        ),
        ("xl/worksheet.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ];
    assert_eq!(
        listing_lines(&read("a.xlsx", office_file(&parts)).unwrap()),
        [": Note", "/row:1 10^9", "/row:2 ~~500~~300 😀"]
    );
}

#[test]
fn two_sheets_with_the_same_name_are_rejected() {
    let book = "<workbook><sheets><sheet name='S' r:id='a'/><sheet name='S' r:id='b'/></sheets></workbook>";
    let parts =
        [("xl/workbook.xml", book), ("xl/a.xml", "<worksheet/>"), ("xl/b.xml", "<worksheet/>")];
    assert!(
        read("a.xlsx", office_file(&parts)).unwrap_err().message.contains("two sheets are called")
    );
}

/// Builds a workbook of one sheet. Each row is given as its XML attributes and its cells. The XML in `before` and
/// `after` goes around the rows.
fn build_workbook(before: &str, rows: &[(&str, &[&str])], after: &str) -> Vec<u8> {
    let cell = |text: &&str| match text.strip_prefix('<') {
        Some(_) => (*text).to_owned(),
        None => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let row = |(attributes, cells): &(&str, &[&str])| {
        format!("<row {attributes}>{}</row>", cells.iter().map(cell).collect::<String>())
    };
    let rows: String = rows.iter().map(row).collect();
    office_file(&[
        ("xl/workbook.xml", r#"<workbook><sheet name="S" r:id="sheet"/></workbook>"#),
        (
            "xl/sheet.xml",
            &format!("<worksheet>{before}<sheetData>{rows}</sheetData>{after}</worksheet>"),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><fonts><font/><font><strike/></font></fonts><cellXfs><xf/><xf fontId="1"/></cellXfs></styleSheet>"#,
        ),
    ])
}

#[test]
fn hidden_columns_and_rows_hidden_by_hand_are_left_out_unless_asked_for() {
    let rows: &[(&str, &[&str])] = &[
        ("", &["item", "floor", "price"]),
        (r#"hidden="1""#, &["filtered", "1", "2"]),
        (r#"hidden="1" outlineLevel="1""#, &["grouped", "3", "4"]),
        (r#"hidden="1""#, &["withdrawn", "5", "6"]),
        ("", &["shown", "7", "8"]),
    ];
    let filter = r#"<autoFilter ref="A1:C2"><filterColumn><filters/></filterColumn></autoFilter>"#;
    let book = build_workbook(r#"<cols><col min="2" max="2" hidden="1"/></cols>"#, rows, filter);
    let source = read("a.xlsx", &book).unwrap();
    assert_eq!(
        listing(&source),
        "sheet:S: item,price\nsheet:S/row:1 filtered,2\nsheet:S/row:2 grouped,4\nsheet:S/row:3 shown,8"
    );
    assert_eq!(source.chunks().last().unwrap().line, Some(5));
    assert_eq!(warning_codes(&source), ["left-out", "left-out"]);

    let mut file = cuecard_intake::File::new("a.xlsx", &book);
    file.layout.include_hidden = true;
    let whole =
        cuecard_intake::read(&file, cuecard_intake::JsonSplit::Size, &Default::default()).unwrap();
    assert!(listing(&whole).contains("row:3 withdrawn,5,6"));
}

#[test]
fn a_row_hidden_in_an_open_group_or_despite_the_filter_is_left_out_but_a_header_is_not() {
    let rows: &[(&str, &[&str])] = &[
        ("", &["item", "price"]),
        (r#"hidden="1""#, &["matching", "1"]),
        (r#"outlineLevel="1""#, &["open", "2"]),
        (r#"hidden="1" outlineLevel="1""#, &["withdrawn", "3"]),
        (r#"hidden="1""#, &["price", "item"]),
        ("", &["4", "swapped"]),
    ];
    let filter = r#"<autoFilter ref="A1:B2"><filterColumn colId="0"><filters><filter val="matching"/></filters></filterColumn></autoFilter>"#;
    assert_eq!(
        listing(&read("a.xlsx", build_workbook("", rows, filter)).unwrap()),
        "sheet:S: item,price\nsheet:S/row:1 open,2\nsheet:S/row:2 item,price\nsheet:S/row:3 swapped,4"
    );
}

#[test]
fn a_struck_cell_is_marked_and_a_sum_formula_is_detected_as_a_total() {
    let struck = r#"<c s="1" t="inlineStr"><is><t>Tuesday</t></is></c>"#;
    let partly =
        r#"<c s="1" t="inlineStr"><is><r><t>Monday</t></r><r><rPr/><t> Friday</t></r></is></c>"#;
    let rows: &[(&str, &[&str])] = &[
        ("", &["day", "hours"]),
        ("", &[struck, "<c><f>3*0.7</f><v>2.0999999999999996</v></c>"]),
        ("", &[partly, "<c><v>3</v></c>"]),
        ("", &["Week", "<c><f>SUM(B2:B3)</f><v>5.1</v></c>"]),
    ];
    let source = read("a.xlsx", build_workbook("", rows, "")).unwrap();
    let texts: Vec<_> = source.chunks().map(|chunk| chunk.text).collect();
    assert_eq!(texts, ["~~Tuesday~~,2.1", "~~Monday~~ Friday,3", "Week,5.1"]);
    assert_eq!(source.tables().next().unwrap().aggregate_cells, [(2, 1)]);
}
