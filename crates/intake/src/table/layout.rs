//! Finds a table's separator and its header among the first records, as a person would by eye.

use std::cmp::Reverse;

use super::records::{Record, Records};

/// Records enough to see the shape of a table behind the longest title block.
pub(super) const SAMPLE: usize = 60;

/// In order of preference, where two explain a file equally well: commas are common inside cells.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// The separator that gives most records of `text` one number of cells.
pub(super) fn separator(text: &str, declared: u8) -> u8 {
    let scored = SEPARATORS.into_iter().filter_map(|separator| {
        let sample = Records::new(text, 1, separator).sample(SAMPLE);
        let counts = sample.iter().map(|record| record.cells.len());
        let (cells, agreeing) = commonest(counts.filter(|&cells| cells > 1))?;
        let splits_first = sample[0].cells.len() > 1;
        // Failing that, it is only a character that some cells of a single column hold.
        let is_plausible = splits_first || (agreeing >= 2 && agreeing * 3 >= sample.len());
        (is_plausible || separator == declared)
            .then_some((separator, (agreeing, splits_first, cells)))
    });
    scored.min_by_key(|&(_, score)| Reverse(score)).map_or(declared, |(separator, _)| separator)
}

/// The commonest of `values`, the greater on a tie, and how often it occurs.
fn commonest(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    let runs = values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|&(_, times)| times)
}

/// The index in `sample` of the header. The records before it are a title.
pub(super) fn header(sample: &[Record<'_>]) -> usize {
    let filled = |index: usize| sample[index].filled().count();
    let Some((columns, _)) = commonest(sample.iter().map(Record::width).filter(|&width| width > 1))
    else {
        return 0;
    };
    let follows_gap = |index: usize| sample[index].line > sample[index - 1].line + 1;
    let mut widest_above = filled(0);
    // A header has a row below it.
    for index in 1..sample.len() - 1 {
        let (record, below) = (&sample[index], &sample[index + 1]);
        let is_words = !record.filled().any(is_figure);
        // Some exports put a blank line after every record, and then one means nothing.
        let is_set_off = follows_gap(index) && !follows_gap(index + 1);
        let is_title_above = match widest_above {
            1 => is_words || is_set_off || columns > 2 || sample[0].cells.len() > 1,
            _ if widest_above < filled(index) => {
                let is_sparse = widest_above * 2 <= filled(index) + 1 && columns > 3;
                // As in a row of group names, with a gap where each cell was merged.
                let has_gaps =
                    sample[index - 1].cells.len() >= columns && below.filled().any(is_figure);
                is_words && (is_set_off || is_sparse || has_gaps)
            }
            _ => is_words && is_set_off && index < 10 && is_new_table(&sample[..index], below),
        };
        if record.width() >= columns && filled(index) > 1 && is_title_above {
            return index;
        }
        widest_above = widest_above.max(filled(index));
        if widest_above >= columns && columns > 2 {
            break;
        }
    }
    0
}

/// Whether two columns of `above` are details of an export and not the start of the table that
/// `row` belongs to: labels end in a colon, or the first of them already has a figure for a value.
fn is_new_table(above: &[Record<'_>], row: &Record<'_>) -> bool {
    let is_detail = |record: &Record<'_>| {
        record.cells[0].ends_with([':', '：']) || record.filled().any(is_figure)
    };
    is_detail(&above[0]) && row.filled().any(is_figure)
}

/// Whether `cell` is a number, an amount or a date, as no column name is apt to be.
pub(super) fn is_figure(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit()) && !cell.chars().any(char::is_alphabetic)
}
