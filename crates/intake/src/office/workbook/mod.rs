//! Workbooks. Each format's reader fills a grid for each sheet, and the grid finds its tables.

mod format;
pub(crate) mod ods;
pub(crate) mod xls;
pub(crate) mod xlsx;

use cuecard_core::{Block, Diagnostic, Locator, listed};

pub(super) use self::format::Format;
use crate::TableLayout;
use crate::grid::Grid;
use crate::job::Job;

#[derive(Default)]
pub(crate) struct Sheet {
    name: String,
    grid: Grid,
    is_hidden: bool,
    /// Whether it hides some of its rows or columns.
    hides_cells: bool,
    /// The formulas that were saved without a result, by their references.
    uncalculated: Vec<String>,
    comments: usize,
}

impl Sheet {
    fn set(&mut self, row: u32, column: u32, text: &str, job: &mut Job) -> Result<(), Diagnostic> {
        job.spend(Grid::CELL_BYTES + text.len())?;
        self.grid.set(row, column, text);
        Ok(())
    }
}

pub(crate) fn blocks(
    sheets: Vec<Sheet>,
    layout: TableLayout,
    job: &mut Job,
) -> Result<Vec<Block>, Diagnostic> {
    let mut blocks = Vec::new();
    for sheet in sheets {
        let place = Locator::Sheet(sheet.name.into());
        let found = sheet.grid.into_blocks(&place, layout.header_line, job)?;
        job.within = Some(place);
        if !found.is_empty() && (sheet.is_hidden || sheet.hides_cells) {
            let what = if sheet.is_hidden {
                "it is hidden, and is"
            } else {
                "its hidden rows and columns are"
            };
            job.warn("hidden-content", format!("{what} read too"));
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
