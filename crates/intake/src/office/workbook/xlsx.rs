//! Parses XLSX files as a stream of cells.

use cuecard_core::Diagnostic;
use foldhash::{HashMap, HashSet};

use super::formula::{aggregates_column, area, position};
use super::hidden_rows::Filter;
use super::{Content, Font, Format, Sheet, Style};
use crate::inline::{Baseline, TextStyle, finish_markup};
use crate::job::Job;
use crate::office::package::Package;
use crate::office::xml::{Tag, Xml};

/// The data that all sheets in a workbook share.
struct Workbook {
    strings: Vec<Content<'static>>,
    styles: Vec<Style>,
    is_1904: bool,
    /// Whether the workbook requests recalculation when opened. Programs that cannot evaluate
    /// formulas set this.
    is_stale: bool,
}

pub(crate) fn sheets(bytes: &[u8], job: &mut Job) -> Result<Vec<Sheet>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    let (main, parts) = package.main(job)?;
    let strings = package.read_related(&parts, "sharedStrings", job, |xml, root, _| {
        let mut strings = Vec::new();
        while let Some(item) = xml.child(root) {
            let mut content = Content::default();
            read_rich_text(xml, &item, &mut content);
            strings.push(content);
        }
        strings
    })?;
    let styles = package.read_related(&parts, "styles", job, |xml, root, _| styles(xml, root))?;
    let mut workbook = Workbook { strings, styles, is_1904: false, is_stale: false };
    let listed = package.read(&main, job, |xml, root, _| workbook.list_sheets(xml, root))?;
    let read = |(id, mut sheet): (String, Sheet)| {
        let part = parts
            .by_id(&id)
            .ok_or_else(|| job.damaged(format!("the sheet {} is missing", sheet.name)))?;
        package.read(part, job, |xml, root, job| workbook.fill(&mut sheet, xml, root, job))??;
        let related = package.relationships(part, job)?;
        sheet.comments = package.read_related(&related, "comments", job, |xml, root, _| {
            std::iter::from_fn(|| xml.find(root, "comment")).count()
        })?;
        sheet.text_boxes = package.read_related(&related, "drawing", job, |xml, root, _| {
            let mut count = 0;
            while let Some(body) = xml.find(root, "txBody") {
                count += usize::from(!xml.text(&body).trim().is_empty());
            }
            count
        })?;
        // Each table on the sheet can have a separate filter.
        for table in related.of_kind("table") {
            package.read(table, job, |xml, root, _| {
                if let Some(filter) = xml.find(root, "autoFilter") {
                    record_filter(&mut sheet, xml, &filter);
                }
            })?;
        }
        Ok(sheet)
    };
    listed.into_iter().map(read).collect()
}

impl Workbook {
    /// Returns an empty [`Sheet`] for each sheet in the workbook, with the relationship ID of its
    /// part.
    fn list_sheets(&mut self, xml: &mut Xml<'_>, root: &Tag<'_>) -> Vec<(String, Sheet)> {
        let mut sheets = Vec::new();
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "workbookPr" => self.is_1904 |= tag.flag("date1904") == Some(true),
                "calcPr" => self.is_stale = tag.flag("fullCalcOnLoad") == Some(true),
                "sheet" => {
                    let name = unescaped(tag.get("name").unwrap_or_default().into_owned());
                    let is_hidden = tag.get("state").is_some_and(|state| state != "visible");
                    let id = tag.relationship("id").filter(|id| !id.is_empty());
                    if let Some(id) = id {
                        sheets.push((id, Sheet { name, is_hidden, ..Sheet::default() }));
                    }
                }
                _ => {}
            }
        }
        sheets
    }

    fn fill(
        &self,
        sheet: &mut Sheet,
        xml: &mut Xml<'_>,
        root: &Tag<'_>,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        // A row or cell with no reference follows the previous one.
        let mut next_row = 0_u32;
        let mut row = 0;
        let mut column = 0;
        let mut stored = String::new();
        let plain = Style::default();
        // Whether each shared formula is an aggregate. Only its first cell contains the formula's
        // text.
        let mut shared_formulas = HashMap::default();
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "c" => {
                    let [reference, style, kind] = tag.get_all(["r", "s", "t"]);
                    (row, column) =
                        reference.as_deref().and_then(position).unwrap_or((row, column));
                    let style = style.and_then(|index| index.parse().ok()).unwrap_or(0_usize);
                    let style = self.styles.get(style).unwrap_or(&plain);
                    let mut cell =
                        Cell { kind: kind.as_deref().unwrap_or_default(), ..Cell::default() };
                    self.read_cell(xml, &tag, &style.format, &mut stored, &mut cell)
                        .map_err(|cause| job.damaged(cause))?;
                    let Cell { content, formula, is_uncalculated, .. } = &mut cell;
                    if *is_uncalculated {
                        sheet.uncalculated.push(reference.unwrap_or_default().into_owned());
                    }
                    if let Some(Formula { text, shared }) = formula {
                        let is_aggregate = || aggregates_column(text, (row, column));
                        content.is_aggregate = match shared {
                            Some(index) => {
                                *shared_formulas.entry(*index).or_insert_with(is_aggregate)
                            }
                            None => is_aggregate(),
                        };
                    }
                    sheet.set((row, column), content, style, job)?;
                    column = column.saturating_add(1);
                }
                "row" => {
                    row = tag.parsed("r").map_or(next_row, |number: u32| number.saturating_sub(1));
                    next_row = row.saturating_add(1);
                    column = 0;
                    sheet.row_states.record(
                        row,
                        tag.parsed("outlineLevel").unwrap_or(0),
                        is_hidden(&tag, "ht"),
                    );
                }
                "col" if is_hidden(&tag, "width") => {
                    let first = tag.parsed("min").unwrap_or(1_u32);
                    sheet
                        .hidden_columns
                        .push(first.saturating_sub(1)..tag.parsed("max").unwrap_or(first));
                }
                "autoFilter" => record_filter(sheet, xml, &tag),
                // The filter in a saved view is not active.
                "customSheetViews" => xml.skip(&tag),
                "mergeCell" => {
                    if let Some(merged) = tag.get("ref").and_then(|range| area(&range)) {
                        sheet.grid.merge(merged);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Fills `read` in place, which is measurably faster than returning it.
    fn read_cell<'a>(
        &'a self,
        xml: &mut Xml<'_>,
        cell: &Tag<'_>,
        format: &Format,
        stored: &'a mut String,
        read: &mut Cell<'a>,
    ) -> Result<(), &'static str> {
        stored.clear();
        while let Some(tag) = xml.child(cell) {
            match tag.name() {
                "v" => xml.push_text(&tag, stored),
                "is" => {
                    read_rich_text(xml, &tag, &mut read.content);
                    return Ok(());
                }
                "f" => {
                    read.formula = Some(Formula { shared: tag.parsed("si"), text: xml.text(&tag) });
                }
                _ => {}
            }
        }
        let kind = read.kind;
        // XlsxWriter stores 0 as the result of every formula.
        let lacks_result = (stored.is_empty() && kind != "str") || (self.is_stale && stored == "0");
        if lacks_result && let Some(Formula { text, .. }) = &read.formula {
            read.content.text = format!("={text}").into();
            read.is_uncalculated = true;
            return Ok(());
        }
        read.content.text = match kind {
            _ if stored.is_empty() => "".into(),
            "s" => {
                let string =
                    stored.trim().parse().ok().and_then(|index: usize| self.strings.get(index));
                let string =
                    string.ok_or("a cell refers to a shared string that does not exist")?;
                read.content.when_struck = string.when_struck.as_deref().map(Into::into);
                (*string.text).into()
            }
            "b" => if matches!(&**stored, "0" | "false") { "FALSE" } else { "TRUE" }.into(),
            "d" => super::format_iso_date(stored).into(),
            "str" | "e" | "inlineStr" => unescaped(stored.clone()).into(),
            _ => format.show(stored, self.is_1904).into(),
        };
        Ok(())
    }
}

#[derive(Default)]
struct Cell<'a> {
    /// The type of the value, from the `t` attribute.
    kind: &'a str,
    content: Content<'a>,
    formula: Option<Formula>,
    /// Whether the content is the formula itself, because no result was saved.
    is_uncalculated: bool,
}

struct Formula {
    text: String,
    /// The index of the shared formula, if several cells share it.
    shared: Option<u32>,
}

/// Returns whether a row or column is hidden, or its `size` attribute is zero.
fn is_hidden(tag: &Tag<'_>, size: &str) -> bool {
    tag.flag("hidden") == Some(true) || tag.parsed(size) == Some(0.0)
}

/// Records `filter` if it has any criteria. A filter without criteria hides no rows.
fn record_filter(sheet: &mut Sheet, xml: &mut Xml<'_>, filter: &Tag<'_>) {
    let Some(area) = filter.get("ref").and_then(|range| area(&range)) else { return };
    let mut tests = Vec::new();
    while let Some(column) = xml.find(filter, "filterColumn") {
        let position = area.left.saturating_add(column.parsed("colId").unwrap_or(0));
        let Some(test) = xml.child(&column) else { continue };
        let mut values = HashSet::default();
        while let Some(value) = xml.find(&test, "filter") {
            if let Some(value) = value.get("val") {
                values.insert(value.into_owned());
            }
        }
        tests.push((test.name() == "filters").then_some((position, values)));
    }
    if !tests.is_empty() {
        let rows = area.top..area.bottom.saturating_add(1);
        sheet.row_states.filters.push(Filter { rows, shown_values: tests.into_iter().collect() });
    }
}

fn font(xml: &mut Xml<'_>, parent: &Tag<'_>) -> Font {
    let mut font = Font::default();
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "b" => font.is_bold = tag.flag("val") != Some(false),
            "strike" => font.is_struck = tag.flag("val") != Some(false),
            _ => {}
        }
    }
    font
}

fn styles(xml: &mut Xml<'_>, root: &Tag<'_>) -> Vec<Style> {
    let mut custom_formats = HashMap::default();
    let mut style_ids = Vec::new();
    let mut fonts = Vec::new();
    while let Some(list) = xml.child(root) {
        while let Some(tag) = xml.child(&list) {
            let id: u32 = tag.parsed("numFmtId").unwrap_or(0);
            match list.name() {
                "numFmts" => {
                    custom_formats
                        .insert(id, tag.get("formatCode").unwrap_or_default().into_owned());
                }
                "fonts" => fonts.push(font(xml, &tag)),
                "cellXfs" => style_ids.push((id, tag.parsed("fontId").unwrap_or(0))),
                _ => {}
            }
        }
    }
    Style::all(&style_ids, &custom_formats, &fonts)
}

fn read_rich_text(xml: &mut Xml<'_>, parent: &Tag<'_>, content: &mut Content<'_>) {
    let mut text = String::new();
    // The text and style of each run. A run with no style uses the cell's font.
    let mut runs: Vec<(String, Option<TextStyle>)> = Vec::new();
    while let Some(tag) = xml.descendant(parent) {
        match (tag.name(), runs.last_mut()) {
            ("t", None) => xml.push_text(&tag, &mut text),
            ("t", Some((text, _))) => xml.push_text(&tag, text),
            ("r", _) => runs.push(Default::default()),
            ("rPr", Some((_, text_style))) => *text_style = Some(TextStyle::default()),
            ("vertAlign", Some((_, Some(text_style)))) => {
                text_style.baseline = Baseline::named(&tag.get("val").unwrap_or_default());
            }
            ("strike", Some((_, Some(text_style)))) => {
                text_style.is_struck = tag.flag("val").unwrap_or(true);
            }
            // This is the phonetic reading of a Japanese word, which is not displayed.
            ("rPh", _) => xml.skip(&tag),
            _ => {}
        }
    }
    if runs.is_empty() {
        content.text = unescaped(text).into();
        return;
    }
    runs.insert(0, (text, None));
    let in_font = |is_struck: bool| {
        let mut whole = String::new();
        for (text, text_style) in runs.iter().filter(|(text, _)| !text.is_empty()) {
            let text_style =
                text_style.unwrap_or(TextStyle { is_struck, baseline: Baseline::Normal });
            text_style.push(&mut whole, |whole| whole.push_str(text));
        }
        unescaped(finish_markup(whole)).into()
    };
    content.text = in_font(false);
    content.when_struck = Some(in_font(true));
}

/// Decodes escapes such as `_x000D_`, which represent characters that XML does not allow.
fn unescaped(text: String) -> String {
    if !text.contains("_x") {
        return text;
    }
    // Each escape is a UTF-16 code unit, so an emoji takes two.
    let mut units = Vec::new();
    let mut rest = &*text;
    while let Some((before, after)) = rest.split_once("_x") {
        let unit =
            after.get(..5).and_then(|code| u16::from_str_radix(code.strip_suffix('_')?, 16).ok());
        units.extend(before.encode_utf16());
        match unit {
            Some(unit) => units.push(unit),
            None => units.extend("_x".encode_utf16()),
        }
        rest = if unit.is_some() { &after[5..] } else { after };
    }
    String::from_utf16_lossy(&units) + rest
}
