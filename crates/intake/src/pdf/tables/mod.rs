//! Finds the tables on a page, and works out their columns, header and rows.
//!
//! A PDF does not mark up its tables. [`ruled`] finds those with a grid of lines, and [`aligned`]
//! finds the rest from the alignment of their text. Both pass their lines of text to the same
//! steps: [`columns`], then [`header`], then [`rows`]. Anything that might be prose, a list, a form
//! or a chart is left as text.

pub(super) mod aligned;
mod body;
mod bounds;
mod columns;
mod evidence;
mod grids;
mod growth;
mod header;
mod headings;
mod leaders;
mod next_page;
mod row_groups;
mod rows;
pub(super) mod ruled;
mod values;

pub(super) use self::body::Row;
pub(super) use self::columns::Columns;
use super::fragments::Fragment;

pub(super) use self::values::{has_amount, is_caption};
use super::lines::Line;
use super::rules::{Extent, Rules, coverage, within};

/// The most columns that a table can have. It bounds the work on a page of scattered labels.
const MAX_COLUMNS: usize = 100;

/// A rule that covers this share of a table runs across it.
const FULL_RULE_COVERAGE: f32 = 0.85;

/// A table, or the part of one that is on one page.
pub(super) struct PageTable {
    /// The lines of text, including the header's.
    pub(super) lines: Vec<Line>,
    columns: Columns,
    /// Whether the columns come from a grid of rules.
    is_ruled: bool,
    /// The rows of the header, each with one text per column. It is empty if there is no header.
    pub(super) header: Vec<Vec<String>>,
    pub(super) rows: Vec<Row>,
    /// Whether more rows seem to follow that could not be read as part of the table.
    pub(super) is_incomplete: bool,
    /// The number of `lines` that are in the header.
    header_lines: usize,
}

/// The columns of a table, and the rules around them.
#[derive(Clone, Copy)]
struct Frame<'a> {
    columns: &'a Columns,
    rules: &'a Rules,
    is_ruled: bool,
}

impl Frame<'_> {
    /// Returns the largest share of `extent` that a rule between two lines covers.
    fn rule_coverage(&self, above: &Line, below: &Line, extent: Extent) -> f32 {
        coverage(
            within(&self.rules.horizontal, Extent::new(above.middle(), below.middle())),
            extent,
        )
    }

    /// Returns whether a rule across most of the table is within `height`.
    fn has_rule_within(&self, height: Extent) -> bool {
        coverage(within(&self.rules.horizontal, height), self.columns.extent()) > FULL_RULE_COVERAGE
    }

    /// Returns whether a rule across most of the table is between two lines.
    fn is_separated(&self, above: &Line, below: &Line) -> bool {
        self.has_rule_within(Extent::new(above.middle(), below.middle()))
    }
}

impl PageTable {
    /// Builds a table whose header is the first `header_lines` of `lines`.
    fn new(lines: Vec<Line>, header_lines: usize, frame: Frame<'_>) -> Self {
        let (header, body) = lines.split_at(header_lines);
        Self {
            header: headings::read(header, frame),
            rows: body::read(body, frame),
            columns: frame.columns.clone(),
            is_ruled: frame.is_ruled,
            is_incomplete: false,
            header_lines,
            lines,
        }
    }

    pub(super) fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Returns whether the last row of the header has several names, and no sentences.
    fn has_plausible_names(&self) -> bool {
        const MAX_NAME_CHARS: usize = 130;
        let Some(names) = self.header.last() else { return false };
        let is_sentence = |name: &String| {
            name.chars().count() > MAX_NAME_CHARS
                || (name.ends_with(['.', '。'])
                    && name.rsplit(' ').next().is_some_and(|word| word.len() > 5)
                    && name.contains(' '))
                || name.starts_with(['•', char::REPLACEMENT_CHARACTER])
        };
        let readable = || {
            names.iter().filter(|name| {
                name.contains(|c: char| {
                    c.is_alphanumeric() || matches!(c, '%' | '#' | '$' | '€' | '£')
                })
            })
        };
        let has_several = self.header.len() > 1
            || readable().any(|name| *name != names[names.len() - 1])
            || names.len() == 2;
        !self.header.iter().flatten().any(is_sentence) && readable().count() > 0 && has_several
    }

    /// Returns the fragments to the left of `column`, and the others.
    fn sides(&self, column: usize) -> [Vec<&Fragment>; 2] {
        self.columns.sides(&self.lines, column)
    }

    pub(super) fn header_lines(&self) -> &[Line] {
        &self.lines[..self.header_lines]
    }

    /// Returns whether `line` has the shape of a row of this table.
    pub(super) fn resembles_row(&self, line: &Line) -> bool {
        let mut counts: Vec<usize> = self.lines.iter().map(Line::len).collect();
        counts.sort_unstable();
        let typical = counts[counts.len() * 3 / 4];
        line.len() >= (typical - 1).max(3).min(typical.max(2))
            && has_amount(line)
            && !values::has_form_label(line)
    }
}
