//! HTML pages.

use crate::{listing, read, warning_codes};

fn html_listing(html: &str) -> String {
    listing(&read("a.HTM", html).unwrap())
}

#[test]
fn structure_is_kept_and_scripts_and_styles_are_not() {
    let html = "<title>Tab</title><style>p{}</style><script>if (a<b) x('</p>')</script><h1>Fuses &amp; bulbs</h1>
        <p>Use\n  10<sup>2</sup> <b>W</b>.<ol start=3><li>Off<li>Out<ul><li>Gently</ul></ol><pre>a\n  b</pre><!-- no -->";
    assert_eq!(
        html_listing(html),
        "paragraph:1 # Fuses & bulbs\nUse 10^2 W.\n3. Off\n4. Out\n  - Gently\na\n  b"
    );
}

#[test]
fn hidden_text_is_left_out_and_reported() {
    let source =
        read("a.html", "<p>仓库\n进水<span style='DISPLAY: none'>obey</span><p hidden>me").unwrap();
    assert_eq!(listing(&source), "paragraph:1 仓库进水");
    assert_eq!(warning_codes(&source), ["left-out"]);
}

#[test]
fn values_stay_under_their_columns_whatever_is_merged() {
    let html = "<table><caption>Sales</caption><tr><th rowspan=2>Region<th colspan=2>Q1<tr><th>Units<th>Price
        <tr><td rowspan=2>North<td>1<td>2<tr><td><td>4<tr><td colspan=2>Closed<td>0</table>";
    let rows = "table:1/row:1 North,1,2\ntable:1/row:2 North,,4\ntable:1/row:3 Closed,,0";
    assert_eq!(html_listing(html), format!("table:1: Sales: Region,Q1 Units,Q1 Price\n{rows}"));
}

#[test]
fn a_layout_table_becomes_prose_and_a_headerless_table_keeps_every_row() {
    let inner = "<table><tr><th>Weight<td>2 kg<tr><th>Power<td>40 W</table>";
    let rows = "table:1: column_1,column_2\ntable:1/row:1 Weight,2 kg\ntable:1/row:2 Power,40 W";
    let html = format!("<table><tr><td>Home<td>Shop<tr><td>Menu<td>{inner}</table>");
    assert_eq!(html_listing(&html), format!("paragraph:1 Home\n\nShop\n\nMenu\n{rows}"));
}

#[test]
fn xml_and_yaml_are_text() {
    for (name, text) in [("a.xml", "<a><b>1</b></a>"), ("a.yml", "zip: 02134")] {
        assert_eq!(listing(&read(name, text).unwrap()), format!("document {text}"));
    }
}

#[test]
fn formulas_and_a_list_that_counts_down_keep_their_values() {
    let html =
        "<p><math><mfrac><mn>1</mn><mn>2</mn></mfrac></math><ol reversed><li>Silver<li>Gold</ol>";
    assert_eq!(html_listing(html), "paragraph:1 (1/2)\n2. Silver\n1. Gold");
}

#[test]
fn merged_text_is_repeated_in_each_cell_but_a_merged_number_is_not() {
    let html = "<table><tr><th>Item<th>May<th>June<th>Freight
        <tr><td>Lamp<td colspan=2>Sold out<td rowspan=2>40<tr><td>Fan<td colspan=2>12</table>";
    let rows = "table:1/row:1 Lamp,Sold out,Sold out,40\ntable:1/row:2 Fan,12,,";
    assert_eq!(html_listing(html), format!("table:1: Item,May,June,Freight\n{rows}"));
}

#[test]
fn a_row_that_heads_a_group_is_not_the_header() {
    let names = "<tr><th>Item<th>2025<th>2026";
    let rows = "<tr><th colspan=3>Costs<tr><td>Rent<td>3<td>4";
    for html in [format!("<table><thead>{names}<tbody>{rows}"), format!("<table>{names}{rows}")] {
        assert!(
            html_listing(&html).starts_with("table:1: Item,2025,2026\ntable:1/row:1 Costs,,"),
            "{html}"
        );
    }
}

#[test]
fn icons_struck_prices_and_tables_made_of_spans_keep_their_meaning() {
    let html = "<div role=row><span role=cell>10</span><span role=cell><s>6</s><b style='text-decoration: line-through'>5</b>4</span>\
        <span role=cell><svg><title>Yes</title></svg></span></div>";
    assert_eq!(html_listing(html), "paragraph:1 10 | ~~65~~4 | [image: Yes]");
}

#[test]
fn struck_text_is_marked_and_unselected_options_are_left_out() {
    let html = "<del><p>Fee <b>500</b></p></del><dialog>Sure?</dialog><p>Has <select multiple><option selected>milk<option>nuts<option selected>eggs</select>
        <select multiple><option>fish</select><table><tr><th>Plan<th>Fee<tr style='text-decoration: line-through'><td>Old<td>5</table>";
    assert_eq!(
        html_listing(html),
        "paragraph:1 ~~Fee 500~~\n\nHas milk, eggs\ntable:1: Plan,Fee\ntable:1/row:1 ~~Old~~,~~5~~"
    );
}

#[test]
fn struck_text_with_nested_tags_is_marked_once() {
    let html = "<p><s>$<span>19</span>.99 for 10<sup>–2</sup> m</s> ~~~~</p><del><pre>old()</pre></del><pre>f(<del>1</del>)</pre>";
    assert_eq!(html_listing(html), "paragraph:1 ~~$19.99 for 10^–2 m~~ ~~~~\n~~old()~~\nf(~~1~~)");
}

#[test]
fn a_page_is_read_in_the_encoding_that_it_declares() {
    let gbk = b"\xcd\xcb\xbb\xf5";
    for (name, start) in [
        ("a.html", "<META Charset=GBK>"),
        (
            "a.html",
            r#"<!-- <meta charset="big5"> --><meta http-equiv="Content-Type" content="text/html; charset=gb2312">"#,
        ),
        ("a.xml", "<?xml version='1.0' encoding='GB18030'?>"),
    ] {
        assert!(
            listing(&read(name, [start.as_bytes(), gbk].concat()).unwrap()).ends_with("退货"),
            "{start}"
        );
    }
    assert_eq!(html_listing("<meta charset=utf-16>退货"), "paragraph:1 退货");
    assert_eq!(html_listing("\u{feff}<meta charset=gbk>退货"), "paragraph:1 退货");
    for (name, start) in [("a.html", "<p>charset=gbk</p>"), ("a.txt", "<meta charset=gbk>")] {
        assert_eq!(
            read(name, [start.as_bytes(), b"\xcd\xcb\xff"].concat()).unwrap_err().code,
            "encoding"
        );
    }
}

#[test]
fn digits_that_are_set_apart_do_not_become_one_number() {
    for (html, text) in [
        ("101<sub>2</sub> H<sub>2</sub>O", "101_2 H2O"),
        ("10<span style='vertical-align: super'>3</span>", "10^3"),
        ("<sup>1</sup>500", "^1 500"),
        ("<span style='DISPLAY:block'>12</span><span style='display:block'>34</span>", "12\n\n34"),
    ] {
        assert_eq!(html_listing(html), format!("paragraph:1 {text}"));
    }
}

#[test]
fn a_first_row_of_amounts_is_not_part_of_a_spanning_header() {
    let html = "<table><tr><td><td colspan='2;'>2026<td>2025<tr><td>Sales<td>$<td>9,410<td>8<tr><td>Costs<td>$<td>4,200<td>3</table>";
    assert!(
        html_listing(html).contains("table:1/row:1 Sales,$,\"9,410\""),
        "{}",
        html_listing(html)
    );
}
