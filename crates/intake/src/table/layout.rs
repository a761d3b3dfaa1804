//! Finds a table's separator and its header among the first records, as a person would by eye.

use std::cmp::Reverse;

use super::records::{Record, Records};

/// Records enough to see the shape of a table behind the longest title block.
pub(crate) const SAMPLE: usize = 60;

/// The rows below a header that are looked at for its columns' kinds.
const ROWS_BELOW: usize = 5;

/// More rows than this under a header make it a table, and no title of whatever follows it.
const BLOCK_ROWS: usize = 12;

/// In order of preference, where two explain a file equally well: commas are common inside cells.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// How well a separator explains a sample. Each field outweighs those below it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    splits_all_alike: bool,
    /// A comma in the title and in each amount splits every line but the header.
    skips_no_header: bool,
    needs_no_title: bool,
    /// The records with the commonest number of cells, and that number.
    agreeing: usize,
    cells: usize,
}

/// The separator that gives most records of `text` one number of cells.
pub(super) fn separator(text: &str, declared: u8) -> u8 {
    let is_possible = |&separator: &u8| separator != b'\t' || !are_tabs_padding(text);
    let scored = SEPARATORS.into_iter().filter(is_possible).filter_map(|separator| {
        let sample = Records::new(text, 1, separator).sample(SAMPLE);
        let counts = sample.iter().map(|record| record.cells.len());
        let (cells, agreeing) = commonest(counts.filter(|&cells| cells > 1))?;
        let splits = |record: &Record<'_>| record.cells.len() > 1;
        // Failing both, it is only a character that some cells of a single column hold.
        let is_below_title =
            agreeing >= 2 && agreeing * 3 >= sample.len() && (separator != b'|' || cells > 2);
        let is_usual = agreeing > 1 && agreeing * 2 > sample.len();
        let fit = Fit {
            splits_all_alike: is_usual && agreeing == sample.len(),
            skips_no_header: is_usual
                && sample.iter().skip_while(|record| !splits(record)).take(ROWS_BELOW).all(splits),
            needs_no_title: is_usual && sample[0].cells.len() == cells,
            agreeing,
            cells,
        };
        (splits(&sample[0]) || is_below_title || separator == declared).then_some((separator, fit))
    });
    scored.min_by_key(|&(_, fit)| Reverse(fit)).map_or(declared, |(separator, _)| separator)
}

/// Whether the first lines have tabs only around cells that something else separates, as bank exports do.
fn are_tabs_padding(text: &str) -> bool {
    let lines = || text.lines().take(SAMPLE).map(|line| line.trim_matches([' ', '\t']));
    let is_padded = |line: &str| {
        line.match_indices('\t').all(|(at, _)| {
            let is_padding = |c| matches!(c, ' ' | '\t' | '"');
            line[..at].trim_end_matches(is_padding).ends_with([',', ';'])
                || line[at..].trim_start_matches(is_padding).starts_with([',', ';'])
                || line[at..].trim_start_matches(is_padding).is_empty()
        })
    };
    lines().any(|line| line.contains([',', ';'])) && lines().all(is_padded)
}

/// The commonest of `values`, the greater on a tie, and how often it occurs.
fn commonest(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    let runs = values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|&(_, times)| times)
}

/// The line on which the header of `sample` starts. The records before it are a title.
///
/// It is the first record that could be one, unless a later record has a much better claim.
pub(crate) fn header_line(sample: &[Record<'_>]) -> usize {
    // The later records are the ones that are sure to be rows.
    let widths = sample[sample.len() / 2..].iter().map(Record::width);
    let shape = Shape { sample, columns: commonest(widths).map_or(0, |(width, _)| width) };
    let is_single_column = sample.iter().filter(|record| record.width() > 1).count() < 2;
    let Some(first) = shape.first_candidate().filter(|_| !is_single_column) else { return 1 };
    let mut later = first + 1..(first + BLOCK_ROWS).min(sample.len() - 1);
    sample[later.find(|&later| shape.displaces(later, first)).unwrap_or(first)].line
}

struct Shape<'a> {
    sample: &'a [Record<'a>],
    columns: usize,
}

impl Shape<'_> {
    fn filled(&self, index: usize) -> usize {
        self.sample[index].filled().count()
    }

    fn is_words(&self, index: usize) -> bool {
        !self.sample[index].filled().any(is_figure)
    }

    /// Whether it fills every column but perhaps the first, which pandas leaves without a name.
    fn is_full(&self, index: usize) -> bool {
        let record = &self.sample[index];
        self.filled(index) + usize::from(record.cells[0].is_empty()) >= self.columns
            && record.width() > 1
    }

    /// Whether it is a comment, or labels with their values, such as `Account:,4471`.
    fn is_remark(&self, index: usize) -> bool {
        let record = &self.sample[index];
        let labels = record.filled().filter(|cell| cell.ends_with([':', '：'])).count();
        let looks_so =
            record.cells[0].starts_with("# ") || (1..self.filled(index)).contains(&labels);
        // `# of guests,Name` and `Name:,Team` are headers, unless there is a better one.
        let could_be_header = self.is_full(index) && self.is_words(index);
        looks_so
            && (!could_be_header
                || self.is_set_off(index + 1)
                || self.named_figure_columns(index + 1) > 0)
    }

    /// Whether a blank line sets it off. Some exports have one after every record, which means nothing.
    fn is_set_off(&self, index: usize) -> bool {
        let follows_gap =
            |index: usize| self.sample[index].line > self.sample[index - 1].last_line + 1;
        (1..self.sample.len() - 1).contains(&index) && follows_gap(index) && !follows_gap(index + 1)
    }

    /// The number of columns in which it has a name, and the rows below have only figures.
    fn named_figure_columns(&self, index: usize) -> usize {
        let below = || self.sample[index + 1..].iter().take(ROWS_BELOW);
        let holds_figures = |column: usize| {
            below().next().is_some()
                && below().all(|row| row.cells.get(column).is_some_and(|cell| is_figure(cell)))
        };
        let cells = self.sample[index].cells.iter().enumerate();
        cells.filter(|(column, cell)| is_name(cell) && holds_figures(*column)).count()
    }

    /// Whether two records have figures, and in the same columns, as rows of one table do.
    fn are_alike(&self, this: usize, that: usize) -> bool {
        let kinds = |index: usize| self.sample[index].cells.iter().map(|cell| is_figure(cell));
        this > 0 && !self.is_words(this) && kinds(this).eq(kinds(that))
    }

    fn first_candidate(&self) -> Option<usize> {
        // A header has a row below it.
        let mut records =
            (0..self.sample.len().checked_sub(1)?).filter(|&index| !self.is_remark(index));
        let first = records.find(|&index| {
            self.is_full(index) || (self.is_words(index) && self.filled(index) > 1)
        })?;
        // With figures in it, it is the header only if that is clear, as in `Region,2025,2026`
        // below a title. Otherwise it is the first row, and what stands above it the header.
        let is_below_title = (0..first).all(|above| self.filled(above) == 1);
        let is_clear = self.is_set_off(first) || (is_below_title && self.columns > 2);
        (self.is_words(first) || first == 0 || is_clear).then_some(first)
    }

    /// Whether `later` repeats most names of `first`, which has rows of figures below it.
    fn is_second_header(&self, later: usize, first: usize) -> bool {
        let is_repeated =
            |name: &&str| self.sample[later].filled().any(|other| other.eq_ignore_ascii_case(name));
        let repeated = self.sample[first].filled().filter(is_repeated).count();
        later > first + 1
            && !self.is_words(first + 1)
            && repeated > 1
            && repeated * 2 > self.filled(first)
    }

    /// Whether `later` is the header, and `first` only a part of the title.
    fn displaces(&self, later: usize, first: usize) -> bool {
        if !self.is_full(later)
            || !self.is_words(later)
            || self.sample[later].cells == self.sample[first].cells
            || self.is_second_header(later, first)
        {
            return false;
        }
        let typed = self.named_figure_columns(later);
        let narrow = |above: usize| self.sample[above].width() < self.columns;
        if self.is_set_off(later) {
            // A block of its own above the table. One name over figures could be a row with a gap.
            let is_apart = (first..later).all(narrow) || typed > 1 || !self.is_words(first);
            is_apart && !self.are_alike(later - 1, later + 1)
        } else if (first..later).all(|above| !self.is_full(above)) {
            // Details of an export, or a row of group names with a gap where cells were merged.
            typed > 0 || (narrow(first) && self.filled(first) * 2 <= self.filled(later))
        } else {
            false
        }
    }
}

/// Whether `cell` is a number, an amount or a date, as no column name is apt to be.
pub(crate) fn is_figure(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit()) && !cell.chars().any(char::is_alphabetic)
}

/// Whether `cell` is a figure other than a year, which may be a column's name.
pub(crate) fn is_value(cell: &str) -> bool {
    is_figure(cell) && !is_year(cell.trim())
}

pub(crate) fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year: u16| (1900..2200).contains(&year))
}

/// Whether `cell`, in a column of figures, is more than a way to say that one is missing.
pub(crate) fn is_name(cell: &str) -> bool {
    !is_figure(cell)
        && !matches!(cell.to_lowercase().as_str(), "" | "na" | "n/a" | "nan" | "null" | "none")
}
