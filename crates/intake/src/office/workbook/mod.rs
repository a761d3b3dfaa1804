//! Workbooks. Each format's reader fills a grid for each sheet, and the grid finds its tables.

mod format;
pub(crate) mod ods;
mod units;
pub(crate) mod xls;
pub(crate) mod xlsx;

use std::sync::Arc;

use cuecard_core::{Block, Diagnostic, Locator, listed};
use foldhash::HashMap;

pub(super) use self::format::Format;
use self::units::Units;
use crate::TableLayout;
use crate::grid::Grid;
use crate::job::Job;
use crate::table::is_figure;

#[derive(Default)]
pub(crate) struct Sheet {
    name: String,
    grid: Grid,
    units: Units,
    is_hidden: bool,
    /// Whether it hides some of its rows or columns.
    hides_cells: bool,
    /// The formulas that were saved without a result, by their references.
    uncalculated: Vec<String>,
    comments: usize,
}

/// How a cell is shown. Bold type is all that marks some headers.
#[derive(Default)]
struct Style {
    format: Format,
    unit: Option<Arc<str>>,
    is_bold: bool,
}

impl Style {
    /// Each style, from the numbers of its format and its font.
    fn all(
        numbers: &[(u32, usize)],
        own_formats: &HashMap<u32, String>,
        bold_fonts: &[bool],
    ) -> Vec<Self> {
        let own: HashMap<u32, _> =
            own_formats.iter().map(|(id, code)| (*id, Format::with_unit(code))).collect();
        let style = |(id, font): &(u32, usize)| {
            let (format, unit) = own.get(id).cloned().unwrap_or_else(|| Format::built_in(*id));
            Self { format, unit, is_bold: bold_fonts.get(*font) == Some(&true) }
        };
        numbers.iter().map(style).collect()
    }
}

impl Sheet {
    fn set(
        &mut self,
        (row, column): (u32, u32),
        text: &str,
        style: &Style,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        job.spend(Grid::CELL_BYTES + text.len())?;
        if let Some(unit) = style.unit.as_ref().filter(|_| is_figure(text)) {
            job.spend(Grid::CELL_BYTES + text.len() + unit.len())?;
            self.units.note(column, self.grid.len(), unit);
        }
        self.grid.set(row, column, text);
        if style.is_bold && text.contains(char::is_alphabetic) {
            self.grid.embolden(row, column);
        }
        Ok(())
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
    // Whoever attaches a workbook does not know that they would be sending these.
    job.left_out(
        sheets.iter().filter(|sheet| sheet.is_hidden && sheet.grid.len() > 0).count(),
        "hidden sheets are",
    );
    for mut sheet in sheets.into_iter().filter(|sheet| !sheet.is_hidden) {
        sheet.units.write_mixed(&mut sheet.grid);
        let place = Locator::Sheet(sheet.name.into());
        let found = sheet.grid.into_blocks(&place, layout.header_line, job)?;
        job.within = Some(place);
        if !found.is_empty() && sheet.hides_cells {
            job.warn("hidden-content", "its hidden rows and columns are read too");
        }
        if !sheet.uncalculated.is_empty() {
            let what = format!(
                "formulas that were never calculated are shown as typed ({}); open the file in a \
                 spreadsheet and save it",
                listed(&sheet.uncalculated)
            );
            job.warn("uncalculated-formula", what);
        }
        job.left_out(sheet.comments, "comments on cells are");
        job.within = None;
        blocks.extend(found);
    }
    Ok(blocks)
}

/// An ISO 8601 date as the other formats' dates are shown.
fn iso_moment(stored: &str) -> String {
    stored.trim_end_matches("T00:00:00").replace('T', " ")
}
