//! Detects a table's separator and header row from a sample of its first records.

use std::cmp::Reverse;

use super::records::{Record, Records};

/// The number of records to sample, which is enough to see past the longest title block.
pub(crate) const SAMPLE_ROWS: usize = 60;

/// The number of rows below a header that are examined to find the column types.
const ROWS_BELOW: usize = 5;

/// A header with more rows than this below it starts a table, and cannot be part of a title block.
const BLOCK_ROWS: usize = 12;

/// The candidate separators, in order of preference for a tie. Commas rank low because they are
/// common inside cells.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// How well a separator fits a sample. Fields are compared in order, so earlier ones matter more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Whether every record has the same number of cells.
    splits_all_alike: bool,
    /// Whether the records just after the first split one are split too. Commas in a title and in
    /// amounts would split every line except the header.
    skips_no_header: bool,
    /// Whether the first record already has the most common number of cells.
    needs_no_title: bool,
    /// The number of records that have the most common number of cells.
    agreeing: usize,
    /// The most common number of cells.
    cells: usize,
}

/// Returns the separator that splits the most records of `text` into the same number of cells.
pub(super) fn separator(text: &str, declared: u8) -> u8 {
    let is_possible = |&separator: &u8| separator != b'\t' || !are_tabs_padding(text);
    let scored = SEPARATORS.into_iter().filter(is_possible).filter_map(|separator| {
        let sample = Records::new(text, 1, separator).sample(SAMPLE_ROWS);
        let counts = sample.iter().map(|record| record.cells.len());
        let (cells, agreeing) = most_common(counts.filter(|&cells| cells > 1))?;
        let splits = |record: &Record<'_>| record.cells.len() > 1;
        // If it splits neither the first record nor the records below a title, it is only a
        // character inside the cells of a single column.
        let is_below_title =
            agreeing >= 2 && agreeing * 3 >= sample.len() && (separator != b'|' || cells > 2);
        let is_majority = agreeing > 1 && agreeing * 2 > sample.len();
        let fit = Fit {
            splits_all_alike: is_majority && agreeing == sample.len(),
            skips_no_header: is_majority
                && sample.iter().skip_while(|record| !splits(record)).take(ROWS_BELOW).all(splits),
            needs_no_title: is_majority && sample[0].cells.len() == cells,
            agreeing,
            cells,
        };
        (splits(&sample[0]) || is_below_title || separator == declared).then_some((separator, fit))
    });
    scored.min_by_key(|&(_, fit)| Reverse(fit)).map_or(declared, |(separator, _)| separator)
}

/// Returns whether the tabs in the first lines only pad cells that have another separator, as in
/// some bank exports.
fn are_tabs_padding(text: &str) -> bool {
    let lines = || text.lines().take(SAMPLE_ROWS).map(|line| line.trim_matches([' ', '\t']));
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

/// Returns the most common of `values` and its count. The larger value wins a tie.
fn most_common(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    let runs = values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|&(_, times)| times)
}

/// Returns the line on which the header of `sample` starts. The records before it are a title.
///
/// The header is the first plausible record, unless a later record is a much better candidate.
pub(crate) fn header_line(sample: &[Record<'_>]) -> usize {
    // Take the column count from the later records, which are certain to be data rows.
    let widths = sample[sample.len() / 2..].iter().map(Record::width);
    let detector =
        HeaderDetector { sample, columns: most_common(widths).map_or(0, |(width, _)| width) };
    let is_single_column = sample.iter().filter(|record| record.width() > 1).count() < 2;
    if is_single_column {
        return 1;
    }
    let Some(first) = detector.first_candidate() else { return 1 };
    let mut later = first + 1..(first + BLOCK_ROWS).min(sample.len() - 1);
    sample[later.find(|&later| detector.displaces(later, first)).unwrap_or(first)].line
}

/// Compares the records in a sample as header candidates. Methods take indexes into `sample`.
struct HeaderDetector<'a> {
    sample: &'a [Record<'a>],
    columns: usize,
}

impl HeaderDetector<'_> {
    fn filled(&self, index: usize) -> usize {
        self.sample[index].filled().count()
    }

    fn is_words(&self, index: usize) -> bool {
        !self.sample[index].filled().any(is_number_like)
    }

    /// Returns whether the record fills every column, except perhaps the first, which pandas leaves
    /// unnamed.
    fn is_full(&self, index: usize) -> bool {
        let record = &self.sample[index];
        self.filled(index) + usize::from(record.cells[0].is_empty()) >= self.columns
            && record.width() > 1
    }

    /// Returns whether the record is a comment, or label-value pairs such as `Account:,4471`.
    fn is_remark(&self, index: usize) -> bool {
        let record = &self.sample[index];
        let labels = record.filled().filter(|cell| cell.ends_with([':', '：'])).count();
        let looks_like_remark =
            record.cells[0].starts_with("# ") || (1..self.filled(index)).contains(&labels);
        // `# of guests,Name` and `Name:,Team` are headers, unless there is a better one.
        let could_be_header = self.is_full(index) && self.is_words(index);
        looks_like_remark
            && (!could_be_header
                || self.is_set_off(index + 1)
                || self.named_numeric_columns(index + 1) > 0)
    }

    /// Returns whether the record has a blank line before it but not after it. Some exports have a
    /// blank line after every record.
    fn is_set_off(&self, index: usize) -> bool {
        let follows_gap =
            |index: usize| self.sample[index].line > self.sample[index - 1].last_line + 1;
        (1..self.sample.len() - 1).contains(&index) && follows_gap(index) && !follows_gap(index + 1)
    }

    /// Counts the columns in which the record has a name and the rows below have only numbers.
    fn named_numeric_columns(&self, index: usize) -> usize {
        let below = || self.sample[index + 1..].iter().take(ROWS_BELOW);
        let holds_numbers = |column: usize| {
            below().next().is_some()
                && below().all(|row| row.cells.get(column).is_some_and(|cell| is_number_like(cell)))
        };
        let cells = self.sample[index].cells.iter().enumerate();
        cells.filter(|(column, cell)| is_name_like(cell) && holds_numbers(*column)).count()
    }

    /// Returns whether two records have numbers in the same columns, as rows of one table do.
    fn are_alike(&self, this: usize, that: usize) -> bool {
        let kinds = |index: usize| self.sample[index].cells.iter().map(|cell| is_number_like(cell));
        this > 0 && !self.is_words(this) && kinds(this).eq(kinds(that))
    }

    fn first_candidate(&self) -> Option<usize> {
        // A header has a row below it.
        let mut records =
            (0..self.sample.len().checked_sub(1)?).filter(|&index| !self.is_remark(index));
        let first = records.find(|&index| {
            self.is_full(index) || (self.is_words(index) && self.filled(index) > 1)
        })?;
        // A record with numbers is the header only in clear cases, such as `Region,2025,2026` below
        // a title. Otherwise it is the first data row, and the header is above it.
        let is_below_title = (0..first).all(|above| self.filled(above) == 1);
        let is_clear = self.is_set_off(first) || (is_below_title && self.columns > 2);
        (self.is_words(first) || first == 0 || is_clear).then_some(first)
    }

    /// Returns whether `later` repeats most of the names in `first`, which has numeric rows below
    /// it.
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
        let typed = self.named_numeric_columns(later);
        let narrow = |above: usize| self.sample[above].width() < self.columns;
        if self.is_set_off(later) {
            // The earlier records may be a separate block above the table. A single name above
            // numbers is not enough evidence, since it could be a data row with a missing value.
            let is_apart = (first..later).all(narrow) || typed > 1 || !self.is_words(first);
            is_apart && !self.are_alike(later - 1, later + 1)
        } else if (first..later).all(|above| !self.is_full(above)) {
            // The earlier records may be export details, or group names with gaps left by merged
            // cells.
            typed > 0 || (narrow(first) && self.filled(first) * 2 <= self.filled(later))
        } else {
            false
        }
    }
}

/// Returns whether `cell` is a number, an amount or a date, and so is unlikely to be a column name.
pub(crate) fn is_number_like(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit()) && !cell.chars().any(char::is_alphabetic)
}

/// Returns whether `cell` is number-like but not a year, since a year may be a column name.
pub(crate) fn is_data_value(cell: &str) -> bool {
    is_number_like(cell) && !is_year(cell.trim())
}

pub(crate) fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year: u16| (1900..2200).contains(&year))
}

/// Returns whether `cell` is text other than a number or a missing-value marker such as `n/a`.
pub(crate) fn is_name_like(cell: &str) -> bool {
    !is_number_like(cell)
        && !matches!(cell.to_lowercase().as_str(), "" | "na" | "n/a" | "nan" | "null" | "none")
}
