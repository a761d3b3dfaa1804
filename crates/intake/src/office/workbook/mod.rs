//! Workbooks. Each format's reader fills a grid for each sheet, and the grid finds its tables.

mod format;
pub(crate) mod ods;
pub(crate) mod xls;
pub(crate) mod xlsx;

use cuecard_core::{Block, Diagnostic, Locator, listed};

use foldhash::HashMap;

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

/// How a cell is shown. Bold type is all that marks some headers.
#[derive(Default)]
struct Style {
    format: Format,
    is_bold: bool,
}

impl Style {
    /// Each style, from the numbers of its format and its font.
    fn all(
        numbers: &[(u32, usize)],
        own_formats: &HashMap<u32, Format>,
        bold_fonts: &[bool],
    ) -> Vec<Self> {
        let style = |(format, font): &(u32, usize)| Self {
            format: own_formats.get(format).cloned().unwrap_or_else(|| Format::built_in(*format)),
            is_bold: bold_fonts.get(*font) == Some(&true),
        };
        numbers.iter().map(style).collect()
    }
}

impl Sheet {
    fn set(
        &mut self,
        (row, column): (u32, u32),
        text: &str,
        is_bold: bool,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        job.spend(Grid::CELL_BYTES + text.len())?;
        self.grid.set(row, column, text);
        if is_bold && text.contains(char::is_alphabetic) {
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
