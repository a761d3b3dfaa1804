//! Finds the tables whose columns are only shown by the alignment of their text.
//!
//! The search starts from a typical line, and adds the lines above and below that fit its columns.
//! The result is a table only if it has a header, because lists, indexes and forms are aligned too.

use crate::pdf::fragments::Fragment;
use std::ops::Range;

use super::columns::{Columns, most_typical_first};
use super::header::{HeaderFinder, MAX_HEADER_LINES};
use super::leaders::{self, Cleaned};
use super::values::{
    has_amount, has_form_label, is_amount, is_caption, is_plain_number, is_value, is_words,
};
use super::{Frame, MAX_COLUMNS, PageTable, Row};
use crate::pdf::lines::{self, Line, is_marker, is_ruled};
use crate::pdf::rules::{Extent, Rules, coverage, within};

/// Lines that are more than this many ems apart are not in one table.
const MAX_ROW_DISTANCE: f32 = 4.6;

/// The most consecutive lines with one fragment, such as those of a wrapped cell, inside a table.
const MAX_SINGLE_LINES: usize = 10;

/// Returns the tables in those `lines` that are within `body`, from top to bottom. Each comes with
/// the range of lines that it replaces.
pub(in crate::pdf) fn find(
    lines: &[Line],
    rules: &Rules,
    body: Extent,
) -> Vec<(Range<usize>, PageTable)> {
    let Some(Cleaned { lines, indexes, rules }) = leaders::clean(lines, rules, body) else {
        return Vec::new();
    };
    let mut tables: Vec<(Range<usize>, PageTable)> = Vec::new();
    let mut is_tried = vec![false; lines.len()];
    for seed in most_typical_first(&lines) {
        if is_tried[seed] {
            continue;
        }
        let free_range = |tables: &[(Range<usize>, PageTable)], index: usize| {
            let taken = || tables.iter().map(|(range, _)| range);
            let start = taken().map(|range| range.end).filter(|&end| end <= index).max();
            let end = taken().map(|range| range.start).filter(|&start| start > index).min();
            start.unwrap_or(0)..end.unwrap_or(lines.len())
        };
        let free = free_range(&tables, seed);
        let mut columns = Columns::default();
        columns.add(&lines[seed].fragments);
        let end = seed + 1 + grow(&mut columns, &lines[seed], lines[seed + 1..free.end].iter());
        let start = seed - grow(&mut columns, &lines[seed], lines[free.start..seed].iter().rev());
        is_tried[start..end].fill(true);
        if end - start < 2 || columns.len() > MAX_COLUMNS {
            continue;
        }
        for part in split_at_headers(&lines, start..end, &columns) {
            let free = free_range(&tables, part.start);
            if let Some((range, table)) = read(&lines, part, free, &rules) {
                is_tried[range.clone()].fill(true);
                tables.push((range, table));
            }
        }
    }
    tables.sort_by_key(|(range, _)| range.start);
    let original = |range: Range<usize>| indexes[range.start]..indexes[range.end - 1] + 1;
    tables.into_iter().map(|(range, table)| (original(range), table)).collect()
}

/// Returns the tables among all the `fragments` of a page that were drawn one row at a time, and
/// removes their text. Columns of prose are drawn one after the other.
pub(in crate::pdf) fn take_tables_drawn_by_row(
    fragments: &mut Vec<Fragment>,
    rules: &Rules,
    body: Extent,
) -> Vec<PageTable> {
    let lines = lines::group(std::mem::take(fragments), &[]);
    let mut found = find(&lines, rules, body);
    found.retain(|(_, table)| {
        let mut drawn: Vec<&Fragment> =
            table.lines.iter().flat_map(|line| &line.fragments).collect();
        drawn.sort_by_key(|fragment| fragment.order);
        let column = |fragment: &Fragment| table.columns.span_of(fragment.extent()).first;
        let returns =
            drawn.windows(2).filter(|pair| column(pair[1]) == 0 && column(pair[0]) > 0).count();
        let continues = |row: &&Row| {
            row.cells
                .iter()
                .any(|cell| cell.text.len() > 30 && cell.text.starts_with(char::is_lowercase))
        };
        let rows = table.rows.len();
        returns > 1
            && 2 * returns >= rows
            && (table.column_count() > 2 || 3 * table.rows.iter().filter(continues).count() < rows)
    });
    let others = lines
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !found.iter().any(|(range, _)| range.contains(index)));
    fragments.extend(others.flat_map(|(_, line)| line.fragments));
    found.into_iter().map(|(_, table)| table).collect()
}

/// How a line relates to the columns of a table.
#[derive(PartialEq, Eq)]
enum Fit {
    /// It has several fragments, each in its own column.
    Row,
    /// It has one fragment, which is in one column.
    Single,
    /// Some of its text runs across a gutter.
    Crossing,
}

fn fit(columns: &Columns, line: &Line) -> Fit {
    let fragments = columns.split_at_gutters(line);
    let ranges: Vec<Range<usize>> =
        fragments.iter().map(|fragment| columns.overlapped(fragment.extent())).collect();
    let shares_column = (1..ranges.len()).any(|index| {
        !ranges[index].is_empty()
            && ranges[index] == ranges[index - 1]
            && is_value(&fragments[index].text)
            && is_value(&fragments[index - 1].text)
    });
    let known = ranges.iter().filter(|range| !range.is_empty()).count();
    if ranges.iter().any(|range| range.len() > 1)
        || shares_column
        || (known == 0 && fragments.len() > 1)
    {
        Fit::Crossing
    } else if ranges.iter().all(|range| *range == ranges[0]) {
        Fit::Single
    } else {
        Fit::Row
    }
}

/// Adds the `lines` that follow `seed` to `columns` for as long as they fit, and returns how many
/// that is. The last line that is added is a row.
fn grow<'a>(columns: &mut Columns, seed: &'a Line, lines: impl Iterator<Item = &'a Line>) -> usize {
    let mut count = 0;
    let mut previous = seed;
    let mut crossings = 0;
    let mut typical_distance = f32::INFINITY;
    for (index, line) in lines.enumerate() {
        let distance = previous.distance(line);
        let fit = fit(columns, line);
        let is_label = columns.span_of(line.fragments[0].extent()).first == 0;
        let is_set_off = distance > 1.7 * typical_distance;
        let is_wide = line.len() == 1 && line.extent().length() > 0.8 * columns.extent().length();
        crossings += usize::from(fit == Fit::Crossing);
        if distance > MAX_ROW_DISTANCE
            || (is_set_off && (distance > 3.4 || is_wide || (fit != Fit::Row && !is_label)))
            || crossings > 2
            || (is_wide && crossings > 1)
            || index - count > MAX_SINGLE_LINES
            || (line.len() <= 2 && is_caption(&line.fragments[0].text))
            || (line.size / seed.size).ln().abs() > 0.4
        {
            break;
        }
        // A row whose label is too long still has its amounts in place.
        let is_long_label = fit == Fit::Crossing
            && line.len() + 1 >= seed.len()
            && line.len() > 2
            && has_amount(line)
            && !is_set_off
            && line
                .fragments
                .iter()
                .filter(|cell| is_value(&cell.text))
                .all(|cell| columns.overlapped(cell.extent()).len() == 1)
            && !has_form_label(line);
        if fit == Fit::Row || is_long_label {
            columns.add(&columns.split_at_gutters(line));
            if index == count && distance > 0.9 {
                typical_distance = if typical_distance.is_finite() {
                    typical_distance.midpoint(distance)
                } else {
                    distance
                };
            }
            count = index + 1;
            crossings = 0;
        }
        previous = line;
    }
    count
}

/// Splits `range` before each line that is set off from the rows above it and names columns of
/// numbers. Two tables may have the same layout.
fn split_at_headers(lines: &[Line], range: Range<usize>, columns: &Columns) -> Vec<Range<usize>> {
    let usage = columns.usage(&lines[range.clone()]);
    let is_header = |line: &Line| {
        let above_numbers = line.fragments[1..].iter().filter(|cell| {
            let column = usage[columns.span_of(cell.extent()).first];
            column.values > column.words && is_words(&cell.text)
        });
        2 * line.len() > columns.len() && !has_amount(line) && above_numbers.count() > 0
    };
    let mut parts = Vec::new();
    let mut start = range.start;
    let mut last_data = None;
    for index in range.clone() {
        let line = &lines[index];
        if let Some(data) = last_data
            && is_header(line)
            && let Some(next) = lines.get(index + 1)
        {
            let data_line: &Line = &lines[data];
            let has_own_font = ![next, data_line].map(Line::last_font).contains(&line.last_font());
            let is_repeat = lines[start..data]
                .iter()
                .take(MAX_HEADER_LINES)
                .any(|other| other.text() == line.text());
            let is_set_off = data_line.distance(line) > 1.5 * line.distance(next).max(1.2);
            let follows_title =
                lines[data + 1..index].iter().any(|between| between.size > 1.08 * data_line.size);
            let starts_anew =
                line.len() > data_line.len() + 1 || has_form_label(data_line) || follows_title;
            if (is_repeat && is_set_off)
                || (!is_repeat
                    && (starts_anew || has_own_font || (is_set_off && index == data + 1)))
            {
                parts.push(start..data + 1);
                start = index;
                last_data = None;
            }
        }
        if has_amount(line) {
            last_data = Some(index);
        }
    }
    parts.push(start..range.end);
    parts
}

/// Reads the lines in `range` as a table. It may extend to other lines within `free`.
fn read(
    lines: &[Line],
    range: Range<usize>,
    free: Range<usize>,
    rules: &Rules,
) -> Option<(Range<usize>, PageTable)> {
    let columns = Columns::of(&lines[range.clone()]);
    if columns.len() < 2 {
        return None;
    }
    let frame = Frame { columns: &columns, rules, is_ruled: false };
    let most = lines[range.clone()].iter().map(Line::len).max()?;
    let is_full = |&index: &usize| {
        lines[index].len() >= (most * 3 / 5).max(2) && !has_form_label(&lines[index])
    };
    let mut start = range.clone().find(is_full)?;
    // A form may come before the header, and have the same columns.
    let first_data = (start..range.end).find(|&index| has_amount(&lines[index])).unwrap_or(start);
    let follows_break = |&index: &usize| {
        lines[index - 1].distance(&lines[index]) > 2.4 || lines[index - 1].len() == 1
    };
    start = (start + 1..first_data)
        .rev()
        .filter(is_full)
        .find(|index| {
            follows_break(index) && names_numbers(&lines[*index], &lines[first_data], &columns)
        })
        .unwrap_or(start);
    let first_full = start;
    while start > free.start
        && first_full - start < MAX_HEADER_LINES
        && is_upper_header(lines, start - 1, frame)
    {
        start -= 1;
    }
    // The lines that were added above are not a header if the header then ends before its names.
    if start < first_full
        && HeaderFinder::new(&lines[start..range.end], frame).count() <= first_full - start
        && !has_amount(&lines[first_full])
    {
        start = first_full;
    }
    let mut end = range.end;
    while end < free.end && is_wrapped_text(&lines[end - 1], &lines[end], frame) {
        end += 1;
    }
    let page = lines;
    let lines = &page[start..end];
    if lines.len() < 2 {
        return None;
    }
    let finder = HeaderFinder::new(lines, frame);
    let header_lines = finder.count();
    let (header, body) = lines.split_at(header_lines);
    let is_underlined = frame.is_separated(header.last()?, &body[0]);
    let has_own_font = finder.has_own_font(header_lines);
    let mut columns = Columns::of(body);
    columns.match_header(header, body);
    if columns.len() < 2
        || ((!is_underlined || body.len() <= 3) && is_code_sample(lines, page))
        || is_form(lines, header_lines, &columns, has_own_font)
        || is_list(body)
    {
        return None;
    }
    let table = PageTable::new(lines.to_vec(), header_lines, Frame { columns: &columns, ..frame });
    is_convincing(&table, body, is_underlined, has_own_font).then_some((start..end, table))
}

/// Returns whether `line` has words above all the amounts in `row`.
pub(super) fn names_numbers(line: &Line, row: &Line, columns: &Columns) -> bool {
    let column = |cell: &Fragment| columns.span_of(cell.extent()).first;
    let is_named = |amount: &Fragment| {
        line.fragments.iter().any(|name| column(name) == column(amount) && is_words(&name.text))
    };
    row.fragments[1..].iter().filter(|cell| is_amount(&cell.text)).all(is_named)
}

/// Returns whether `table` is a short passage in a monospaced font on a `page` of proportional text,
/// such as a program's output in a manual.
fn is_code_sample(table: &[Line], page: &[Line]) -> bool {
    const MAX_LINES: usize = 30;
    let pitches = |lines: &[Line]| -> Vec<f32> {
        let words = lines
            .iter()
            .flat_map(|line| &line.fragments)
            .filter(|fragment| fragment.text.is_ascii());
        words.map(|fragment| fragment.ems() / fragment.text.len() as f32).collect()
    };
    // Digits have one width in every font, so only words show that it is monospaced.
    let has_letters =
        |fragment: &&Fragment| fragment.text.contains(|c: char| c.is_ascii_lowercase() || c == '[');
    let inside = pitches(table);
    let Some(&pitch) = inside.get(inside.len() / 2) else { return false };
    let same_pitch =
        |pitches: &[f32]| pitches.iter().filter(|other| (*other - pitch).abs() < 0.004).count();
    let is_prose = |line: &&Line| {
        line.fragments[0].ems() > 20.0 && same_pitch(&pitches(std::slice::from_ref(line))) == 0
    };
    let is_monospaced = 4 * same_pitch(&inside) >= 3 * inside.len();
    let mut words = table.iter().flat_map(|line| &line.fragments).filter(has_letters);
    let has_monospaced_word =
        words.any(|word| (word.ems() / word.text.len() as f32 - pitch).abs() < 0.004);
    table.len() <= MAX_LINES
        && has_monospaced_word
        && is_monospaced
        && page.iter().any(|line| is_prose(&line))
}

/// Returns whether a table has enough evidence that it is one.
fn is_convincing(
    table: &PageTable,
    body: &[Line],
    is_underlined: bool,
    has_own_font: bool,
) -> bool {
    let columns = table.column_count();
    let usage = table.columns.usage(body);
    let names = &table.header[table.header.len() - 1];
    let numeric = (1..columns)
        .filter(|&column| usage[column].is_numeric() && !names[column].is_empty())
        .count();
    let named = names[1..].iter().filter(|name| !name.is_empty()).count();
    let rows = table.rows.iter().filter(|row| row.cells.len() > 1).count();
    let uncertain = table.rows.iter().filter(|row| row.is_uncertain).count();
    if 4 * named < 3 * (columns - 1)
        || 4 * uncertain > rows
        || 3 * rows < table.rows.len()
        || !table.has_plausible_names()
    {
        return false;
    }
    let has_styled_header = is_underlined || has_own_font;
    if !has_styled_header && table.rows[0].cells[0].span.first > 0 {
        return false;
    }
    match (columns, numeric) {
        (2, 0) => is_underlined && rows > 1 && !names[0].is_empty(),
        (2, _) => !names[0].is_empty() && rows > if has_styled_header { 1 } else { 2 },
        (_, 0) => (is_underlined && rows > 1) || (has_own_font && rows > 2),
        _ => rows > 1 || (rows == 1 && (numeric > 1 || has_styled_header)),
    }
}

/// Returns whether `lines` are the labels and values of a form, so that the first is not a header.
pub(super) fn is_form(
    lines: &[Line],
    header_lines: usize,
    columns: &Columns,
    has_header_font: bool,
) -> bool {
    let (header, body) = lines.split_at(header_lines);
    let rows = || lines.iter().filter(|line| line.len() > 1);
    let has_labels = 2 * rows().filter(|line| has_form_label(line)).count() > rows().count();
    if has_labels && header.first().is_none_or(has_form_label) {
        return true;
    }
    if has_header_font || !matches!(columns.len(), 2 | 4) {
        return false;
    }
    // A form's values are of several kinds, but the cells of a table's column are alike.
    let usage = columns.usage(body);
    let has_only_labels = |column: usize| usage[column].values == 0;
    let is_mixed = |column: usize| {
        let cells = body
            .iter()
            .flat_map(|line| &line.fragments)
            .filter(|cell| columns.span_of(cell.extent()).first == column);
        let values: Vec<&str> =
            cells.map(|cell| &*cell.text).filter(|text| is_value(text)).collect();
        let plain = values.iter().filter(|text| is_plain_number(text)).count();
        let has_other_kinds = 4 * usage[column].words >= usage[column].cells
            || (plain > 0 && 3 * plain <= 2 * values.len());
        !values.is_empty() && has_other_kinds
    };
    let has_bold_labels = rows().all(|line| line.fragments[0].font != line.fragments[1].font);
    (0..columns.len()).step_by(2).all(has_only_labels)
        && (has_bold_labels || (1..columns.len()).step_by(2).all(is_mixed))
}

/// Returns whether `body` is a list with bullets or numbers, or a table of contents.
fn is_list(body: &[Line]) -> bool {
    let rows: Vec<&Line> = body.iter().filter(|line| line.len() > 1).collect();
    let is_item = |line: &&&Line| {
        line.len() == 2 && is_marker(&line.fragments[0].text) && is_words(&line.fragments[1].text)
    };
    let page = |line: &&Line| {
        let (last, others) = line.fragments.split_last()?;
        let is_entry = others.len() <= 2 && is_words(&others[others.len() - 1].text);
        last.text.parse::<u16>().ok().filter(|_| is_entry)
    };
    let pages: Option<Vec<u16>> = rows.iter().map(page).collect();
    let has_sections =
        rows.iter().any(|line| line.fragments[0].text.starts_with(|c: char| c.is_ascii_digit()));
    2 * rows.iter().filter(is_item).count() > rows.len()
        || pages.is_some_and(|pages| pages.len() > 3 && pages.is_sorted() && has_sections)
}

/// Returns whether the line at `index` is a part of the header that continues on the next line.
fn is_upper_header(lines: &[Line], index: usize, frame: Frame<'_>) -> bool {
    let [line, below] = [&lines[index], &lines[index + 1]];
    let table = frame.columns.extent();
    let above = Extent::new(line.middle() - 4.0 * line.size, line.middle());
    let has_top_rule = coverage(within(&frame.rules.horizontal, above), table) > 0.85;
    let is_ruled_off = frame.is_separated(line, below);
    let starts_in_first_column = frame.columns.span_of(line.fragments[0].extent()).first == 0;
    let is_in_first_column = frame.columns.span_of(line.fragments[0].extent()).last == 0;
    let is_plausible = line.distance(below) < if has_top_rule { 2.9 } else { 2.2 }
        && (line.size - below.size).abs() < 1.1
        && table.widened(3.0 * line.size).overlap(line.extent()) >= line.extent().length() - 0.1
        && !is_in_caption(&lines[..=index], frame)
        && !has_form_label(line)
        && !line.fragments.iter().any(|cell| {
            is_amount(&cell.text) && is_plain_number(&cell.text) && starts_in_first_column
        });
    let is_data = |line: &Line| line.len() > 1 && has_amount(line);
    let is_title = line.len() == 1 && (line.extent().center() - table.center()).abs() < line.size;
    is_plausible
        && if is_ruled_off {
            (has_top_rule || is_data(below))
                && (!starts_in_first_column || is_in_first_column && line.len() > 1)
        } else if starts_in_first_column {
            is_in_first_column && (line.len() > 1 || has_top_rule || !below_has_label(below, frame))
        } else {
            has_top_rule || !is_title
        }
}

/// Returns whether the last of `lines` starts a caption, or continues one.
fn is_in_caption(lines: &[Line], frame: Frame<'_>) -> bool {
    let last = &lines[lines.len() - 1];
    let continues = |pair: &&[Line]| {
        pair[1].len() == 1
            && pair[0].distance(&pair[1]) < 1.35
            && !frame.is_separated(&pair[0], &pair[1])
            && pair[0].last_font() == pair[1].last_font()
    };
    let earlier = lines.windows(2).rev().take(3).take_while(continues).map(|pair| &pair[0]);
    earlier.chain([last]).any(|line| is_caption(&line.fragments[0].text))
}

fn below_has_label(line: &Line, frame: Frame<'_>) -> bool {
    frame.columns.span_of(line.fragments[0].extent()).first == 0 || has_amount(line)
}

/// Returns whether `line` has the rest of a cell in the last row of a table, whose line is `above`.
fn is_wrapped_text(above: &Line, line: &Line, frame: Frame<'_>) -> bool {
    let fragment = &line.fragments[0];
    let overlapped = frame.columns.overlapped(fragment.extent());
    let is_ruled_below = || {
        let below = Extent::new(line.y, line.y + 1.2 * line.size);
        coverage(within(&frame.rules.horizontal, below), frame.columns.extent()) > 0.85
    };
    line.len() == 1
        && overlapped.len() == 1
        && above.distance(line) < 1.8
        && !frame.is_separated(above, line)
        && (overlapped.start > 0
            || above.is_interleaved_with(line)
            || above.distance(line) < 0.85
            || fragment.text.starts_with(char::is_lowercase)
            || is_ruled_below())
}

/// Returns the first of `lines` that fit the columns of a table from the page before, whose lines
/// are `earlier`.
pub(super) fn continuation(lines: &[Line], earlier: &[Line], frame: Frame<'_>) -> Vec<Line> {
    let mut fitting: Vec<Line> = Vec::new();
    let mut rows_end = 0;
    for line in lines {
        let mut line = leaders::without_leaders(line);
        if frame.is_ruled {
            let vertical = &frame.rules.vertical;
            let parts = line.fragments.iter().flat_map(|fragment| {
                fragment.split(|gap| is_ruled(gap.extent, fragment, vertical))
            });
            line.fragments = parts.collect();
        }
        let fit = fit(frame.columns, &line);
        let is_near = fitting.last().is_none_or(|above| above.distance(&line) < MAX_ROW_DISTANCE);
        let is_in_columns = frame.columns.split_at_gutters(&line).iter().all(|cell| {
            frame.columns.extent_of(frame.columns.span_of(cell.extent())).overlap(cell.extent())
                > 0.0
        });
        let has_same_size =
            earlier.iter().rev().take(10).any(|other| (other.size - line.size).abs() < 0.6);
        if fit == Fit::Crossing
            || !is_near
            || !is_in_columns
            || !has_same_size
            || fitting.len() - rows_end > MAX_SINGLE_LINES
        {
            break;
        }
        let is_row = fit == Fit::Row
            && !(has_form_label(&line) && line.len() == 2 && frame.columns.len() > 3);
        let is_wrapped = rows_end > 0
            && rows_end == fitting.len()
            && is_wrapped_text(&fitting[rows_end - 1], &line, frame);
        fitting.push(line);
        if is_row || is_wrapped {
            rows_end = fitting.len();
        }
    }
    fitting.truncate(rows_end);
    // Words in a column of numbers are the header of another table.
    let before = frame.columns.usage(&earlier[earlier.len() / 2..]);
    let first_row = fitting.iter().find(|line| line.len() > 1);
    let is_header = first_row.is_some_and(|line| {
        let in_numeric = || {
            line.fragments
                .iter()
                .filter(|cell| before[frame.columns.span_of(cell.extent()).first].is_numeric())
        };
        in_numeric().any(|cell| is_words(&cell.text))
            && !in_numeric().any(|cell| is_amount(&cell.text))
    });
    if is_header { Vec::new() } else { fitting }
}
