//! Parses workbooks. Each format's parser fills one grid per sheet, which is then split into
//! tables.

mod format;
mod formula;
mod hidden_rows;
pub(crate) mod ods;
mod units;
pub(crate) mod xls;
pub(crate) mod xlsx;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Locator, SourceBlock, format_list};
use foldhash::HashMap;

pub(super) use self::format::Format;
use self::hidden_rows::RowStates;
use self::units::Units;
use crate::TableLayout;
use crate::grid::{Grid, Hidden};
use crate::inline::struck;
use crate::job::Job;
use crate::table::is_number_like;

#[derive(Default)]
pub(crate) struct Sheet {
    name: String,
    grid: Grid,
    units: Units,
    is_hidden: bool,
    row_states: RowStates,
    hidden_columns: Vec<Range<u32>>,
    /// The formulas that were saved without a result, by their references.
    uncalculated: Vec<String>,
    comments: usize,
    text_boxes: usize,
}

/// The properties of a font that change what a cell means.
#[derive(Clone, Copy, Default)]
struct Font {
    /// Some headers can be recognized only by their bold text.
    is_bold: bool,
    is_struck: bool,
}

/// The content of a cell.
#[derive(Default)]
struct Content<'a> {
    text: Cow<'a, str>,
    /// The text to use if the cell's font has strikethrough, for rich text with per-run fonts.
    when_struck: Option<Cow<'a, str>>,
    /// Whether its formula aggregates its own column.
    is_aggregate: bool,
}

/// How a cell is shown.
#[derive(Default)]
struct Style {
    format: Format,
    unit: Option<Arc<str>>,
    font: Font,
}

impl Style {
    /// Builds the workbook's styles from each style's format ID and font index.
    fn all(
        numbers: &[(u32, usize)],
        format_codes: &HashMap<u32, String>,
        fonts: &[Font],
    ) -> Vec<Self> {
        let custom_formats: HashMap<u32, _> =
            format_codes.iter().map(|(id, code)| (*id, Format::with_unit(code))).collect();
        let style = |(id, font): &(u32, usize)| {
            let (format, unit) =
                custom_formats.get(id).cloned().unwrap_or_else(|| Format::built_in(*id));
            Self { format, unit, font: fonts.get(*font).copied().unwrap_or_default() }
        };
        numbers.iter().map(style).collect()
    }
}

impl Sheet {
    fn set(
        &mut self,
        (row, column): (u32, u32),
        content: &Content<'_>,
        style: &Style,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        let styled_text = if !style.font.is_struck {
            Cow::Borrowed(&*content.text)
        } else if let Some(text) = &content.when_struck {
            Cow::Borrowed(&**text)
        } else {
            struck(&content.text).into()
        };
        let text: &str = &styled_text;
        job.charge_bytes(Grid::CELL_BYTES + text.len())?;
        if let Some(unit) = &style.unit
            && is_number_like(text)
            && !style.font.is_struck
        {
            job.charge_bytes(Grid::CELL_BYTES + text.len() + unit.len())?;
            self.units.record(column, self.grid.len(), unit);
        }
        if let Some(cell) = self.grid.set(row, column, text) {
            cell.is_bold = style.font.is_bold && text.contains(char::is_alphabetic);
            cell.is_aggregate = content.is_aggregate;
        }
        Ok(())
    }

    /// Removes hidden columns and manually hidden rows, and warns about them.
    fn remove_hidden(&mut self, job: &mut Job) {
        let manually_hidden = std::mem::take(&mut self.row_states).manually_hidden(&self.grid);
        let columns: Hidden = self.hidden_columns.drain(..).collect();
        let (rows, columns) = self.grid.remove_hidden(manually_hidden, &columns);
        report_hidden(rows, "hidden rows are", job);
        report_hidden(columns, "hidden columns are", job);
    }
}

fn report_hidden(count: usize, things: &str, job: &mut Job) {
    job.warn_omitted(count, things);
    if count > 0
        && let Some(warning) = job.warnings.last_mut()
    {
        warning.hint = Some("to read them, give the file `include_hidden: true`".to_owned());
    }
}

pub(crate) fn blocks(
    sheets: Vec<Sheet>,
    layout: TableLayout,
    job: &mut Job,
) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut names = foldhash::HashSet::default();
    // No spreadsheet program allows duplicate sheet names, and they would make locators ambiguous.
    if let Some(sheet) = sheets.iter().find(|sheet| !names.insert(&sheet.name)) {
        return Err(job.damaged(format!("two sheets are called {:?}", sheet.name)));
    }
    let mut blocks = Vec::new();
    // Skip hidden sheets by default, because the user may not know that they would be sent.
    let is_read = |sheet: &Sheet| !sheet.is_hidden || layout.include_hidden;
    let unread = sheets.iter().filter(|sheet| !is_read(sheet) && sheet.grid.len() > 0);
    report_hidden(unread.count(), "hidden sheets are", job);
    for mut sheet in sheets.into_iter().filter(is_read) {
        let place = Locator::Sheet(sheet.name.as_str().into());
        job.within = Some(place.clone());
        std::mem::take(&mut sheet.units).write_mixed(&mut sheet.grid);
        if !layout.include_hidden {
            sheet.remove_hidden(job);
        }
        let found = sheet.grid.into_blocks(&place, layout.header_line, job)?;
        job.within = Some(place);
        if !sheet.uncalculated.is_empty() {
            let what = format!(
                "formulas that were never calculated are shown as typed ({}); open the file in a \
                 spreadsheet and save it",
                format_list(&sheet.uncalculated)
            );
            job.warn(Code::UncalculatedFormula, what);
        }
        job.warn_omitted(sheet.comments, "comments on cells are");
        job.warn_omitted(sheet.text_boxes, "text boxes are");
        job.within = None;
        blocks.extend(found);
    }
    Ok(blocks)
}

/// Reformats an ISO 8601 date to match the dates from the other workbook formats.
fn format_iso_date(stored: &str) -> String {
    stored.trim_end_matches("T00:00:00").replace('T', " ")
}
