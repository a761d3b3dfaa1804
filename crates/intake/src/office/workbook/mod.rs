//! Workbooks. Each format's reader fills a grid for each sheet, and the grid finds its tables.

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

use cuecard_core::{Block, Code, Diagnostic, Locator, format_list};
use foldhash::HashMap;

pub(super) use self::format::Format;
use self::hidden_rows::RowStates;
use self::units::Units;
use crate::TableLayout;
use crate::grid::{Grid, Hidden};
use crate::inline::struck;
use crate::job::Job;
use crate::table::is_figure;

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
    /// Bold type is all that marks some headers.
    is_bold: bool,
    is_struck: bool,
}

/// What a cell holds.
#[derive(Default)]
struct Content<'a> {
    text: Cow<'a, str>,
    /// Its text in a font that is struck out, if parts of it have fonts of their own.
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
    /// Each style, from the numbers of its format and its font.
    fn all(
        numbers: &[(u32, usize)],
        own_formats: &HashMap<u32, String>,
        fonts: &[Font],
    ) -> Vec<Self> {
        let own: HashMap<u32, _> =
            own_formats.iter().map(|(id, code)| (*id, Format::with_unit(code))).collect();
        let style = |(id, font): &(u32, usize)| {
            let (format, unit) = own.get(id).cloned().unwrap_or_else(|| Format::built_in(*id));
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
        let text: &str = &match &content.when_struck {
            _ if !style.font.is_struck => Cow::Borrowed(&*content.text),
            Some(text) => Cow::Borrowed(&**text),
            None => struck(&content.text).into(),
        };
        job.spend(Grid::CELL_BYTES + text.len())?;
        if let Some(unit) = style.unit.as_ref().filter(|_| is_figure(text) && !style.font.is_struck)
        {
            job.spend(Grid::CELL_BYTES + text.len() + unit.len())?;
            self.units.note(column, self.grid.len(), unit);
        }
        if let Some(cell) = self.grid.set(row, column, text) {
            cell.is_bold = style.font.is_bold && text.contains(char::is_alphabetic);
            cell.is_aggregate = content.is_aggregate;
        }
        Ok(())
    }

    /// Removes the hidden columns and the rows that were hidden by hand, and warns of them.
    fn remove_hidden(&mut self, job: &mut Job) {
        let by_hand = std::mem::take(&mut self.row_states).hidden_by_hand(&self.grid);
        let columns = Hidden::from_iter(self.hidden_columns.drain(..));
        let (rows, columns) = self.grid.remove_hidden(by_hand, &columns);
        report_hidden(rows, "hidden rows are", job);
        report_hidden(columns, "hidden columns are", job);
    }
}

fn report_hidden(count: usize, things: &str, job: &mut Job) {
    job.left_out(count, things);
    if let Some(warning) = job.warnings.last_mut().filter(|_| count > 0) {
        warning.hint = Some("to read them, give the file `include_hidden: true`".to_owned());
    }
}

pub(crate) fn blocks(
    sheets: Vec<Sheet>,
    layout: TableLayout,
    job: &mut Job,
) -> Result<Vec<Block>, Diagnostic> {
    let mut names = foldhash::HashSet::default();
    // No spreadsheet saves such a file, and its locators would each stand for two rows.
    if let Some(sheet) = sheets.iter().find(|sheet| !names.insert(&sheet.name)) {
        return Err(job.damaged(format!("two sheets are called {:?}", sheet.name)));
    }
    let mut blocks = Vec::new();
    // Whoever attaches a workbook does not know that they would be sending what it hides.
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
        job.left_out(sheet.comments, "comments on cells are");
        job.left_out(sheet.text_boxes, "text boxes are");
        job.within = None;
        blocks.extend(found);
    }
    Ok(blocks)
}

/// An ISO 8601 date as the other formats' dates are shown.
fn iso_moment(stored: &str) -> String {
    stored.trim_end_matches("T00:00:00").replace('T', " ")
}
