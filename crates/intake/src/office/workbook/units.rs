//! The currencies and units that number formats show. They are left out of a column that has only one,
//! so that its cells stay numbers, and kept where 100 dollars would otherwise equal 100 euros.

use std::sync::Arc;

use foldhash::HashMap;

use crate::grid::Grid;

/// Longer than any unit, in bytes.
const LONGEST: usize = 24;

/// The unit in the text that a cell or a format shows around its number.
pub(super) fn of(shown: &str) -> Option<Arc<str>> {
    let is_number = |c: char| {
        c.is_whitespace() || c == super::format::DIGIT || "0123456789#?.,'()+-−@".contains(c)
    };
    let unit = shown.split(is_number).find(|part| !part.is_empty())?;
    // A percentage keeps its sign anyway, and a debit or a credit is told by the number's.
    (unit.len() <= LONGEST && !matches!(unit, "%" | "Dr" | "Cr" | "DR" | "CR")).then(|| unit.into())
}

#[derive(Default)]
pub(super) struct Units {
    /// For each column, the position in the grid of each cell that has a unit.
    columns: HashMap<u32, Vec<(usize, Arc<str>)>>,
}

impl Units {
    pub(super) fn note(&mut self, column: u32, position: usize, unit: &Arc<str>) {
        self.columns.entry(column).or_default().push((position, unit.clone()));
    }

    pub(super) fn write_mixed(self, grid: &mut Grid) {
        let mixed = self
            .columns
            .into_values()
            .filter(|cells| cells.iter().any(|(_, unit)| *unit != cells[0].1));
        mixed.flatten().for_each(|(position, unit)| grid.append(position, &format!(" {unit}")));
    }
}
