//! Tracks the currencies and units in number formats. A column with a single unit omits it, so that
//! its cells stay numeric. A column with mixed units keeps them, or 100 dollars would equal 100
//! euros.

use std::sync::Arc;

use foldhash::HashMap;

use crate::grid::Grid;

/// The maximum length of a unit, in bytes.
const MAX_UNIT_BYTES: usize = 24;

/// Extracts the unit from the text that a cell or a format displays around its number.
pub(super) fn of(shown: &str) -> Option<Arc<str>> {
    let is_number = |c: char| {
        c.is_whitespace() || c == super::format::DIGIT || "0123456789#?.,'()+-−@".contains(c)
    };
    let unit = shown.split(is_number).find(|part| !part.is_empty())?;
    // A percentage keeps its `%` anyway, and the number's sign shows a debit or a credit.
    (unit.len() <= MAX_UNIT_BYTES && !matches!(unit, "%" | "Dr" | "Cr" | "DR" | "CR"))
        .then(|| unit.into())
}

#[derive(Default)]
pub(super) struct Units {
    /// For each column, the position in the grid of each cell that has a unit.
    columns: HashMap<u32, Vec<(usize, Arc<str>)>>,
}

impl Units {
    pub(super) fn record(&mut self, column: u32, position: usize, unit: &Arc<str>) {
        self.columns.entry(column).or_default().push((position, unit.clone()));
    }

    /// Appends the unit to each cell in the columns that have more than one unit.
    pub(super) fn write_mixed(self, grid: &mut Grid) {
        let mixed = self
            .columns
            .into_values()
            .filter(|cells| cells.iter().any(|(_, unit)| *unit != cells[0].1));
        for (position, unit) in mixed.flatten() {
            grid.append(position, &format!(" {unit}"));
        }
    }
}
