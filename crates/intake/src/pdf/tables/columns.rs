//! Finds the columns of aligned text, and assigns fragments to them.

use super::MAX_COLUMNS;
use super::values::{is_value, is_words};
use crate::pdf::fragments::{Fragment, GAP, Gap};
use crate::pdf::lines::Line;
use crate::pdf::rules::Extent;
use std::borrow::Cow;

/// Edges within this many points of each other are aligned.
const TOLERANCE: f32 = 0.7;

/// A gap of more than this many ems is wider than a space in a proportional font.
const WIDE_GAP: f32 = 0.42;

/// The horizontal extents of a table's columns, from left to right.
#[derive(Debug, Clone, Default)]
pub(in crate::pdf) struct Columns(pub(super) Vec<Extent>);

/// A range of columns. Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::pdf) struct Span {
    pub(in crate::pdf) first: usize,
    pub(in crate::pdf) last: usize,
}

impl Span {
    pub(super) fn single(column: usize) -> Self {
        Self { first: column, last: column }
    }

    pub(super) fn is_single(self) -> bool {
        self.first == self.last
    }

    pub(super) fn contains(self, column: usize) -> bool {
        (self.first..=self.last).contains(&column)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

impl Columns {
    /// Finds the columns of `lines`. It starts from a typical line and adds the others, so that
    /// text across several columns does not join them.
    pub(in crate::pdf) fn of(lines: &[Line]) -> Self {
        let mut columns = Self::default();
        let Some(&typical) = most_typical_first(lines).first() else { return columns };
        columns.add(&lines[typical].fragments);
        for line in lines.iter().filter(|line| line.len() > 1) {
            columns.add(&columns.split_at_gutters(line));
        }
        // The typical line may have a gap where most other lines have text.
        let usage = columns.usage(lines);
        columns.merge_where(|left| {
            let right = &usage[left + 1];
            right.crossings > right.shared_lines
                && (right.values == 0 || right.crossings > right.values)
        });
        columns
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the extent of the whole table.
    pub(super) fn extent(&self) -> Extent {
        self.extent_of(Span { first: 0, last: self.len() - 1 })
    }

    pub(super) fn extent_of(&self, span: Span) -> Extent {
        self.0[span.first].union(self.0[span.last])
    }

    pub(super) fn shifted(&self, shift: f32) -> Self {
        Self(
            self.0
                .iter()
                .map(|column| Extent::new(column.start + shift, column.end + shift))
                .collect(),
        )
    }

    /// Returns the columns that `extent` overlaps. If there are none, the range is empty and starts
    /// at the next column.
    pub(super) fn overlapped(&self, extent: Extent) -> std::ops::Range<usize> {
        let first = self.0.partition_point(|column| column.end <= extent.start + TOLERANCE);
        let end = self.0.partition_point(|column| column.start < extent.end - TOLERANCE);
        first..end.max(first)
    }

    /// Returns the columns that `extent` overlaps, or else the nearest one.
    pub(in crate::pdf) fn span_of(&self, extent: Extent) -> Span {
        let overlapped = self.overlapped(extent);
        let next = overlapped.start;
        if !overlapped.is_empty() {
            return Span { first: next, last: overlapped.end - 1 };
        }
        let is_next_nearer = next == 0
            || self
                .0
                .get(next)
                .is_some_and(|column| column.overlap(extent) > self.0[next - 1].overlap(extent));
        Span::single(if is_next_nearer { next } else { next - 1 })
    }

    /// Returns the column that `fragment` starts in.
    pub(in crate::pdf) fn column_of(&self, fragment: &Fragment) -> usize {
        self.span_of(fragment.extent()).first
    }

    /// Returns whether `line` starts in the first column.
    pub(super) fn has_label(&self, line: &Line) -> bool {
        self.column_of(&line.fragments[0]) == 0
    }

    /// Returns the fragments of `lines` that start to the left of `column`, and the others.
    pub(super) fn sides<'l>(&self, lines: &'l [Line], column: usize) -> [Vec<&'l Fragment>; 2] {
        let fragments = lines.iter().flat_map(|line| &line.fragments);
        fragments.partition(|fragment| self.column_of(fragment) < column).into()
    }

    /// Returns the columns whose centers are within `extent`, if there are any.
    pub(super) fn inside(&self, extent: Extent) -> Option<Span> {
        let first = self.0.partition_point(|column| column.center() < extent.start);
        let end = self.0.partition_point(|column| column.center() <= extent.end);
        (first < end).then(|| Span { first, last: end - 1 })
    }

    /// Widens the column of each fragment, or adds a column for it. A fragment that overlaps
    /// several columns changes nothing.
    pub(super) fn add(&mut self, fragments: &[Fragment]) {
        for extent in fragments.iter().map(Fragment::extent) {
            let overlapped = self.overlapped(extent);
            match overlapped.len() {
                0 if self.len() <= MAX_COLUMNS => self.0.insert(overlapped.start, extent),
                1 => self.0[overlapped.start] = self.0[overlapped.start].union(extent),
                _ => {}
            }
        }
    }

    /// Merges each column with the next one if `should_merge` returns true for its index.
    pub(super) fn merge_where(&mut self, mut should_merge: impl FnMut(usize) -> bool) {
        let mut indexes = 0..;
        self.0.dedup_by(|next, open| {
            let merges = indexes.next().is_some_and(&mut should_merge);
            if merges {
                *open = open.union(*next);
            }
            merges
        });
    }

    /// Returns the fragments of `line`, after splitting any that are really adjacent cells.
    pub(in crate::pdf) fn split_at_gutters<'l>(&self, line: &'l Line) -> Cow<'l, [Fragment]> {
        if line.fragments.iter().all(|fragment| {
            fragment.gaps.is_empty() || self.overlapped(fragment.extent()).len() < 2
        }) {
            return Cow::Borrowed(&line.fragments);
        }
        let mut fragments = Vec::with_capacity(line.len());
        for fragment in &line.fragments {
            let overlapped = self.overlapped(fragment.extent());
            let gutters = overlapped.skip(1).filter_map(|column| self.boundary(fragment, column));
            let offsets: Vec<usize> = gutters.map(|gap| gap.offset).collect();
            fragments.extend(fragment.split(|gap| offsets.contains(&gap.offset)));
        }
        Cow::Owned(fragments)
    }

    /// Returns the gap in `fragment` at which the cell in `column` starts, if there is one. An
    /// ordinary space counts only if the text beside it lines up with its column.
    fn boundary<'f>(&self, fragment: &'f Fragment, column: usize) -> Option<&'f Gap> {
        let [before, after] = [self.0[column - 1], self.0[column]];
        let is_boundary = |gap: &&Gap| {
            let is_in_gutter = gap.extent.end >= before.end - TOLERANCE
                && gap.extent.start <= after.start + TOLERANCE;
            let is_aligned = (gap.extent.end - after.start).abs() < TOLERANCE
                || (gap.extent.start - before.end).abs() < TOLERANCE;
            let (last_word, next_word) = fragment.words_around(gap);
            let is_between_values = is_value(last_word) && is_value(next_word);
            let is_last_value = is_value(&fragment.text[gap.offset..])
                && (fragment.right - after.end).abs() < TOLERANCE;
            let is_wide = gap.extent.length() > GAP * fragment.size
                || gap.extent.length() > WIDE_GAP * fragment.size
                    && fragment
                        .gaps
                        .iter()
                        .any(|other| other.extent.length() < 0.8 * gap.extent.length());
            let is_drawn_apart = gap.starts_run
                && (is_aligned
                    || (!gap.has_space && gap.extent.length() > WIDE_GAP * fragment.size));
            is_in_gutter && (is_between_values || is_last_value || is_wide || is_drawn_apart)
        };
        fragment
            .gaps
            .iter()
            .filter(is_boundary)
            .max_by(|a, b| a.extent.length().total_cmp(&b.extent.length()))
    }

    /// Counts how `lines` use each column.
    pub(super) fn usage(&self, lines: &[Line]) -> Vec<Usage> {
        let mut usage = vec![Usage::default(); self.len()];
        for line in lines {
            let mut previous = None;
            for fragment in self.split_at_gutters(line).iter() {
                let overlapped = self.overlapped(fragment.extent());
                if overlapped.len() == 1 {
                    let column = &mut usage[overlapped.start];
                    column.cells += 1;
                    column.values += usize::from(is_value(&fragment.text));
                    column.words += usize::from(is_words(&fragment.text));
                    column.shared_lines += usize::from(
                        previous.is_some_and(|previous| previous + 1 == overlapped.start),
                    );
                    previous = Some(overlapped.start);
                } else if line.len() > 1 {
                    overlapped.skip(1).for_each(|column| usage[column].crossings += 1);
                }
            }
        }
        usage
    }

    /// Adjusts the columns of `body` to the `header` above it. A column may have a heading and no
    /// values.
    pub(super) fn match_header(&mut self, header: &[Line], body: &[Line]) {
        let Some(names) = header.iter().max_by_key(|line| line.len()) else { return };
        self.add(&self.split_at_gutters(names));
        self.join_offset_headings(header, body);
        self.join_parts_of_cells(header, body, names.size);
    }

    /// Joins each heading that has no values below it with the values beside it that have no
    /// heading. A heading may be left-aligned or centered above right-aligned numbers.
    pub(super) fn join_offset_headings(&mut self, header: &[Line], body: &[Line]) {
        let is_under_heading = |column: usize| {
            let mut fragments = header.iter().flat_map(|line| &line.fragments);
            fragments.any(|fragment| self.overlapped(fragment.extent()).contains(&column))
        };
        let is_unnamed: Vec<bool> =
            (0..self.len()).map(|column| !is_under_heading(column)).collect();
        let mut is_blank: Vec<bool> =
            self.usage(body).iter().map(|column| column.cells == 0).collect();
        let count = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count();
        // The first column often has row labels and no heading.
        let first_named = usize::from(count(&is_unnamed) > count(&is_blank));
        let mut joins_next = vec![false; self.len()];
        for column in (first_named..self.len()).filter(|&column| is_unnamed[column]) {
            if column > 0 && std::mem::take(&mut is_blank[column - 1]) {
                joins_next[column - 1] = true;
            } else if is_blank.get_mut(column + 1).is_some_and(std::mem::take) {
                joins_next[column] = true;
            }
        }
        self.merge_where(|column| joins_next[column]);
    }

    /// Joins the columns that share a heading and are only parts of one column. `size` is the size
    /// of the font.
    fn join_parts_of_cells(&mut self, header: &[Line], body: &[Line], size: f32) {
        let headings = self.usage(header);
        let cells = self.usage(body);
        let last_line = self.split_at_gutters(&header[header.len() - 1]);
        let joins_previous = |column: usize| {
            let lacks_own_heading = headings[column].cells == 0 || headings[column - 1].cells == 0;
            // Labels may be indented, and the digits of a long number may be grouped.
            let is_indented = cells[column].shared_lines == 0
                && cells[column].words > 0
                && cells[column - 1].words > 0;
            let is_narrow = self.0[column].start - self.0[column - 1].end < GAP * size;
            let is_one_value = is_narrow && (column > 1 || headings[0].cells > 0);
            // A justified heading has wide spaces, which its next line may fill.
            let mut spans = last_line.iter().map(|cell| self.span_of(cell.extent()));
            let is_one_heading = cells[column].cells == 0
                && spans.any(|span| span.contains(column - 1) && span.contains(column));
            is_one_heading || (lacks_own_heading && (is_indented || is_one_value))
        };
        let joins_next: Vec<bool> = (1..self.len()).map(joins_previous).collect();
        self.merge_where(|column| joins_next[column]);
    }
}

/// How some lines use one column.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Usage {
    /// The number of fragments that are in only this column.
    pub(super) cells: usize,
    pub(super) values: usize,
    pub(super) words: usize,
    /// The number of lines that have one fragment here and another in the column before.
    pub(super) shared_lines: usize,
    /// The number of fragments that run from the column before into this one.
    pub(super) crossings: usize,
}

impl Usage {
    /// Whether the column holds mostly numbers or dates.
    pub(super) fn is_numeric(self) -> bool {
        self.values > 2 * self.words
    }
}

/// Returns the indexes of the lines that have several fragments. Those whose number of fragments is
/// large and common come first.
pub(super) fn most_typical_first(lines: &[Line]) -> Vec<usize> {
    let mut indexes: Vec<usize> =
        (0..lines.len()).filter(|&index| (2..=MAX_COLUMNS).contains(&lines[index].len())).collect();
    let mut frequencies = [0; MAX_COLUMNS + 1];
    for &index in &indexes {
        frequencies[lines[index].len()] += 1;
    }
    // Among equal lines, prefer one with values, since a header may be aligned differently.
    indexes.sort_by_cached_key(|&index| {
        let line = &lines[index];
        let has_value = is_value(&line.fragments[line.len() - 1].text);
        std::cmp::Reverse((frequencies[line.len()] * (line.len() - 1), line.len(), has_value))
    });
    indexes
}

/// Returns whether `gap` separates two numbers by more than a space.
pub(super) fn separates_values(fragment: &Fragment, gap: &Gap) -> bool {
    if gap.extent.length() <= WIDE_GAP * fragment.size {
        return false;
    }
    let (last_word, next_word) = fragment.words_around(gap);
    is_value(last_word) && is_value(next_word) && is_value(&fragment.text)
}
