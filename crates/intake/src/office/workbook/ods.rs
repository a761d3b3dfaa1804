//! Parses ODS files. A cell stores both its value and its displayed text, from which the number
//! format is inferred.

use cuecard_core::Diagnostic;
use foldhash::{HashMap, HashSet};

use super::formula::aggregates_column;
use super::{Content, Font, Format, Sheet, Style, format, format_iso_date, units};
use crate::grid::Area;
use crate::inline::{TextStyle, finish_markup};
use crate::job::Job;
use crate::office::package::Package;
use crate::office::xml::{Tag, Xml};

/// More decimal places than any format shows for an amount or a measurement.
const MAX_DECIMALS: usize = 12;

/// The maximum number of spaces that one `<text:s>` element expands to.
const MAX_SPACES: usize = 256;

pub(crate) fn sheets(bytes: &[u8], job: &mut Job) -> Result<Vec<Sheet>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    package.check_open_document(job)?;
    package.read("content.xml", job, |xml, root, job| {
        let mut sheets = Vec::new();
        let mut style = None;
        let mut hidden_styles: HashSet<String> = HashSet::default();
        let mut fonts = Fonts::default();
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "style" => style = tag.get("name").map(String::from),
                "table-properties" if tag.flag("display") == Some(false) => {
                    if let Some(name) = style.take() {
                        hidden_styles.insert(name);
                    }
                }
                "text-properties" => {
                    let is_bold = tag.get("font-weight").is_some_and(|weight| weight == "bold");
                    let line = tag
                        .get("text-line-through-style")
                        .or_else(|| tag.get("text-line-through-type"));
                    let is_struck = line.is_some_and(|line| line != "none");
                    if let Some(name) = style.take() {
                        fonts.insert(name, Font { is_bold, is_struck });
                    }
                }
                "table" => {
                    let name = tag.get("name").unwrap_or_default().into_owned();
                    let is_hidden =
                        tag.get("style-name").is_some_and(|style| hidden_styles.contains(&*style));
                    let sheet = Sheet { name, is_hidden, ..Sheet::default() };
                    let mut reader =
                        SheetReader { sheet, fonts: &fonts, columns: Vec::new(), next_row: 0 };
                    reader.read(xml, &tag, false, job)?;
                    sheets.push(reader.sheet);
                }
                // These are cached copies of cells from other files.
                "dde-links" => xml.skip(&tag),
                _ => {}
            }
        }
        Ok(sheets)
    })?
}

/// The font of each style, by the style's name.
type Fonts = HashMap<String, Font>;

struct SheetReader<'a> {
    sheet: Sheet,
    fonts: &'a Fonts,
    /// The end of each run of columns, and the font for its cells that have no style.
    columns: Vec<(u32, Font)>,
    next_row: u32,
}

impl SheetReader<'_> {
    fn font(&self, tag: &Tag<'_>, attribute: &str) -> Option<Font> {
        Some(self.fonts.get(&*tag.get(attribute)?).copied().unwrap_or_default())
    }

    /// Reads the columns and rows inside `parent`, which is the sheet or a collapsed group of rows.
    fn read(
        &mut self,
        xml: &mut Xml<'_>,
        parent: &Tag<'_>,
        is_collapsed: bool,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        while let Some(tag) = xml.descendant(parent) {
            // A row that a filter hides has the visibility `filter`.
            let is_hidden = tag.get("visibility").is_some_and(|state| state == "collapse");
            match tag.name() {
                "table-row-group" if !is_collapsed && tag.flag("display") == Some(false) => {
                    self.read(xml, &tag, true, job)?;
                }
                "table-column" => {
                    let start = self.columns.last().map_or(0, |(end, _)| *end);
                    let end =
                        start.saturating_add(tag.parsed("number-columns-repeated").unwrap_or(1));
                    self.columns.push((
                        end,
                        self.font(&tag, "default-cell-style-name").unwrap_or_default(),
                    ));
                    if is_hidden {
                        self.sheet.hidden_columns.push(start..end);
                    }
                }
                "table-row" => {
                    let top = self.next_row;
                    self.next_row =
                        top.saturating_add(tag.parsed("number-rows-repeated").unwrap_or(1));
                    if is_hidden && !is_collapsed {
                        self.sheet.row_states.hidden.push(top..self.next_row);
                    }
                    self.read_row(xml, &tag, top, job)?;
                }
                "shapes" => {
                    while let Some(shape) = xml.child(&tag) {
                        self.count_text_box(xml, &shape);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_row(
        &mut self,
        xml: &mut Xml<'_>,
        row: &Tag<'_>,
        top: u32,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        let mut left = 0_u32;
        while let Some(cell) = xml.child(row) {
            let count = |name| cell.parsed(name).unwrap_or(1);
            let columns = left..left.saturating_add(count("number-columns-repeated"));
            let area = Area::spanning(
                top,
                left,
                count("number-rows-spanned"),
                count("number-columns-spanned"),
            );
            self.sheet.grid.merge(area);
            let shown = self.shown(xml, &cell);
            let value = value(&cell, &shown);
            let unit = value.as_ref().and_then(|value| unit(value, &shown));
            let text = value.unwrap_or(shown);
            // Skip empty cells, since a sheet ends with a million empty rows, and skip stale values
            // that are covered by a merged cell.
            if !text.is_empty() && cell.name() == "table-cell" {
                let is_aggregate = cell
                    .get("formula")
                    .is_some_and(|formula| aggregates_column(&formula, (top, left)));
                let content = Content { text: text.into(), when_struck: None, is_aggregate };
                let cell_font = self.font(&cell, "style-name");
                let mut style = Style { unit, ..Style::default() };
                for column in columns.clone() {
                    let run =
                        self.columns.get(self.columns.partition_point(|(end, _)| *end <= column));
                    style.font = cell_font.or(run.map(|(_, font)| *font)).unwrap_or_default();
                    for row in top..self.next_row {
                        self.sheet.set((row, column), &content, &style, job)?;
                    }
                }
            }
            left = columns.end;
        }
        Ok(())
    }

    fn count_text_box(&mut self, xml: &mut Xml<'_>, shape: &Tag<'_>) {
        self.sheet.text_boxes += usize::from(!xml.text(shape).trim().is_empty());
    }

    /// Returns the text that `cell` displays.
    fn shown(&mut self, xml: &mut Xml<'_>, cell: &Tag<'_>) -> String {
        let mut lines = Vec::new();
        while let Some(child) = xml.child(cell) {
            match child.name() {
                "p" => {
                    let mut line = String::new();
                    self.push_text(xml, &child, &mut line);
                    lines.push(finish_markup(line));
                }
                "annotation" => self.sheet.comments += 1,
                "frame" | "custom-shape" => self.count_text_box(xml, &child),
                _ => {}
            }
        }
        lines.join("\n")
    }

    /// Appends the text of `parent`, which is a paragraph or a strikethrough span within one.
    fn push_text(&self, xml: &mut Xml<'_>, parent: &Tag<'_>, line: &mut String) {
        while let Some(tag) = xml.text_until_element(parent, line) {
            match tag.name() {
                "s" => *line += &" ".repeat(tag.parsed("c").unwrap_or(1).min(MAX_SPACES)),
                "tab" => line.push('\t'),
                "line-break" => line.push('\n'),
                "span"
                    if parent.name() == "p"
                        && self.font(&tag, "style-name").is_some_and(|font| font.is_struck) =>
                {
                    TextStyle::STRUCK.push(line, |line| self.push_text(xml, &tag, line));
                }
                _ => {}
            }
        }
    }
}

/// Returns the unit in the displayed text, unless that text scales `value` (to thousands, for
/// example) or uses another notation.
fn unit(value: &str, shown: &str) -> Option<std::sync::Arc<str>> {
    let digits = |text: &str| text.matches(|c: char| c.is_ascii_digit()).count();
    if value.parse::<f64>().is_err() {
        return None;
    }
    let whole = value.split('.').next()?;
    units::of(shown)
        .filter(|unit| digits(shown) >= digits(whole) && !matches!(&**unit, "E" | "/" | "!" | "万"))
}

/// Returns the formatted value of `cell`, or `None` if its displayed text should be used, as for
/// text and errors.
fn value(cell: &Tag<'_>, shown: &str) -> Option<String> {
    let number = |format: fn(usize) -> Format| {
        let stored = cell.get("value")?;
        let is_digit = |c: &char| c.is_ascii_digit();
        let has_same_digits =
            |text: &String| text.chars().filter(is_digit).eq(shown.chars().filter(is_digit));
        let mask =
            Format::Code(shown.replace(|c: char| c.is_ascii_digit(), &format::DIGIT.to_string()));
        let digits = shown.trim_start_matches(|c| !is_digit(&c));
        let is_code =
            (digits.starts_with('0') || digits.contains('-')) && !shown.contains(['.', ',', '%']);
        let code_format = (is_code && stored != "0").then_some(mask);
        let formats = code_format.into_iter().chain((0..=MAX_DECIMALS).map(format));
        let mut candidates = formats.map(|format| format.show(&stored, false));
        Some(candidates.find(has_same_digits).unwrap_or_else(|| format(0).show(&stored, false)))
    };
    match &*cell.get("value-type")? {
        // `###` is not an error. It only means that the column is too narrow.
        _ if shown.starts_with("Err:") || (shown.starts_with('#') && !shown.starts_with("##")) => {
            None
        }
        "float" if matches!(shown, "TRUE" | "FALSE") => None,
        "float" if shown.ends_with('%') => number(Format::Points),
        "float" | "currency" => number(Format::Decimal),
        "percentage" => number(Format::Percent),
        "date" => Some(format_iso_date(&cell.get("date-value")?)),
        "time" => Some(format::duration(cell.parsed("time-value")?)),
        "boolean" => Some(cell.get("boolean-value")?.to_uppercase()),
        _ if shown.is_empty() => cell.get("string-value").map(String::from),
        _ => None,
    }
}
