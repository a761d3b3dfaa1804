//! ODS. A cell has both its value and the text that it shows, and the text tells its format.

use cuecard_core::Diagnostic;
use foldhash::HashSet;

use super::{Format, Sheet, format, iso_moment};
use super::{Style, units};
use crate::grid::Area;
use crate::job::Job;
use crate::office::package::Package;
use crate::office::xml::{Tag, Xml};

/// More than a format shows of an amount or a measure.
const MAX_DECIMALS: usize = 12;

/// The most spaces that one element is taken to stand for.
const MAX_SPACES: usize = 256;

const MANIFEST: &str = "META-INF/manifest.xml";

pub(crate) fn sheets(bytes: &[u8], job: &mut Job) -> Result<Vec<Sheet>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    if package.has(MANIFEST)
        && package
            .read(MANIFEST, job, |xml, root, _| xml.find(root, "encryption-data").is_some())?
    {
        return Err(job.encrypted());
    }
    package.read("content.xml", job, |xml, root, job| {
        let (mut sheets, mut style) = (Vec::new(), None);
        let [mut hiding, mut bold]: [HashSet<String>; 2] = Default::default();
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "style" => style = tag.get("name").map(String::from),
                "table-properties" if tag.flag("display") == Some(false) => {
                    hiding.extend(style.take());
                }
                "text-properties"
                    if tag.get("font-weight").is_some_and(|weight| weight == "bold") =>
                {
                    bold.extend(style.take());
                }
                "table" => {
                    let name = tag.get("name").unwrap_or_default().into_owned();
                    let is_hidden =
                        tag.get("style-name").is_some_and(|style| hiding.contains(&*style));
                    let mut sheet = Sheet { name, is_hidden, ..Sheet::default() };
                    fill(&mut sheet, xml, &tag, &bold, job)?;
                    sheets.push(sheet);
                }
                // Copies of other files' cells.
                "dde-links" => xml.skip(&tag),
                _ => {}
            }
        }
        Ok(sheets)
    })?
}

fn fill(
    sheet: &mut Sheet,
    xml: &mut Xml<'_>,
    table: &Tag<'_>,
    bold_styles: &HashSet<String>,
    job: &mut Job,
) -> Result<(), Diagnostic> {
    let mut top = 0_u32;
    while let Some(row) = xml.descendant(table) {
        sheet.hides_cells |= row.get("visibility").is_some_and(|state| state != "visible");
        if row.name() != "table-row" {
            continue;
        }
        let rows = top..top.saturating_add(row.parsed("number-rows-repeated").unwrap_or(1));
        let mut left = 0_u32;
        while let Some(cell) = xml.child(&row) {
            let count = |name| cell.parsed(name).unwrap_or(1);
            let columns = left..left.saturating_add(count("number-columns-repeated"));
            sheet.grid.merge(Area::spanning(
                top,
                left,
                count("number-rows-spanned"),
                count("number-columns-spanned"),
            ));
            let shown = shown(xml, &cell, &mut sheet.comments);
            let value = value(&cell, &shown);
            let unit = value.as_ref().and_then(|value| unit(value, &shown));
            let text = value.unwrap_or(shown);
            // A sheet ends with a million empty rows, and a merged cell may cover old values.
            if !text.is_empty() && cell.name() == "table-cell" {
                let is_bold =
                    cell.get("style-name").is_some_and(|style| bold_styles.contains(&*style));
                let style = Style { unit, is_bold, ..Style::default() };
                for row in rows.clone() {
                    columns
                        .clone()
                        .try_for_each(|column| sheet.set((row, column), &text, &style, job))?;
                }
            }
            left = columns.end;
        }
        top = rows.end;
    }
    Ok(())
}

fn shown(xml: &mut Xml<'_>, cell: &Tag<'_>, comments: &mut usize) -> String {
    let mut lines = Vec::new();
    while let Some(paragraph) = xml.child(cell) {
        *comments += usize::from(paragraph.name() == "annotation");
        if paragraph.name() != "p" {
            continue;
        }
        let mut line = String::new();
        while let Some(tag) = xml.text_until_element(&paragraph, &mut line) {
            match tag.name() {
                "s" => line += &" ".repeat(tag.parsed("c").unwrap_or(1).min(MAX_SPACES)),
                "tab" => line.push('\t'),
                "line-break" => line.push('\n'),
                _ => {}
            }
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// The unit that is `shown` beside `value`, unless that is scaled to thousands or spelt in another way.
fn unit(value: &str, shown: &str) -> Option<std::sync::Arc<str>> {
    let digits = |text: &str| text.matches(|c: char| c.is_ascii_digit()).count();
    let whole = value.split('.').next().filter(|_| value.parse::<f64>().is_ok())?;
    units::of(shown)
        .filter(|unit| digits(shown) >= digits(whole) && !matches!(&**unit, "E" | "/" | "!" | "万"))
}

/// The value of a cell that is no text and no error.
fn value(cell: &Tag<'_>, shown: &str) -> Option<String> {
    let number = |format: fn(usize) -> Format| {
        let stored = cell.get("value")?;
        let is_digit = |c: &char| c.is_ascii_digit();
        let has_its_digits =
            |text: &String| text.chars().filter(is_digit).eq(shown.chars().filter(is_digit));
        let mask =
            Format::Code(shown.replace(|c: char| c.is_ascii_digit(), &format::DIGIT.to_string()));
        let digits = shown.trim_start_matches(|c| !is_digit(&c));
        let is_code =
            (digits.starts_with('0') || digits.contains('-')) && !shown.contains(['.', ',', '%']);
        let formats = is_code
            .then_some(mask)
            .into_iter()
            .filter(|_| stored != "0")
            .chain((0..=MAX_DECIMALS).map(format));
        let mut spellings = formats.map(|format| format.show(&stored, false));
        Some(spellings.find(has_its_digits).unwrap_or_else(|| format(0).show(&stored, false)))
    };
    match &*cell.get("value-type")? {
        // `###` is only a column that is too narrow.
        _ if shown.starts_with("Err:") || (shown.starts_with('#') && !shown.starts_with("##")) => {
            None
        }
        "float" if matches!(shown, "TRUE" | "FALSE") => None,
        "float" if shown.ends_with('%') => number(Format::Points),
        "float" | "currency" => number(Format::Decimal),
        "percentage" => number(Format::Percent),
        "date" => Some(iso_moment(&cell.get("date-value")?)),
        "time" => Some(format::duration(cell.parsed("time-value")?)),
        "boolean" => Some(cell.get("boolean-value")?.to_uppercase()),
        _ => cell.get("string-value").filter(|_| shown.is_empty()).map(String::from),
    }
}
