//! Tells tables from the other things that have columns: forms, lists, code, prose and charts.

use super::PageTable;
use super::columns::Columns;
use super::values::{has_form_label, is_amount, is_plain_number, is_value, is_words};
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::{Line, is_marker};

/// Returns whether `line` has words above all the amounts in `row`.
pub(super) fn names_numbers(line: &Line, row: &Line, columns: &Columns) -> bool {
    let column = |cell: &Fragment| columns.column_of(cell);
    let is_named = |amount: &Fragment| {
        line.fragments.iter().any(|name| column(name) == column(amount) && is_words(&name.text))
    };
    row.fragments[1..].iter().filter(|cell| is_amount(&cell.text)).all(is_named)
}

/// Returns whether a table has enough evidence that it is one.
pub(super) fn is_convincing(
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
            .filter(|cell| columns.column_of(cell) == column);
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
pub(super) fn is_list(header: &[Line], body: &[Line]) -> bool {
    let rows: Vec<&Line> = body.iter().filter(|line| line.len() > 1).collect();
    let is_item = |line: &&&Line| {
        line.len() == 2 && is_marker(&line.fragments[0].text) && is_words(&line.fragments[1].text)
    };
    let last_word = |line: &Line| line.text().rsplit(' ').next().unwrap_or_default().to_lowercase();
    let pages: Vec<u16> = rows.iter().filter_map(|line| last_word(line).parse().ok()).collect();
    let is_page_heading =
        |word: &str| is_amount(word) || ["page", "seite", "页", "页码"].contains(&word);
    let has_page_heading = header.iter().any(|line| is_page_heading(&last_word(line)));
    2 * rows.iter().filter(is_item).count() > rows.len()
        || (has_page_heading
            && pages.is_sorted()
            && 2 * pages.len() > rows.len()
            && rows.iter().all(|line| line.len() <= 3))
}

/// Returns whether `table` is a short passage in a monospaced font on a `page` of proportional text,
/// such as a program's output in a manual.
pub(super) fn is_code_sample(table: &[Line], page: &[Line]) -> bool {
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

/// Returns whether the first or last column of `table` is prose beside it. Its sentences run from
/// line to line, and it was drawn apart from the other columns.
pub(super) fn has_prose_column(table: &PageTable) -> bool {
    const MIN_PROSE_EMS: f32 = 10.0;
    [1, table.column_count() - 1].into_iter().any(|column| {
        let [left, right] = table.sides(column);
        let side = if column == 1 { &left } else { &right };
        let is_prose = |lines: &[&Fragment]| {
            let continuing = lines.iter().filter(|line| {
                line.ems() > MIN_PROSE_EMS && !line.text.starts_with(char::is_uppercase)
            });
            2 * continuing.count() > lines.len()
        };
        are_drawn_apart(&left, &right)
            && (is_prose(side) || (table.column_count() == 2 && is_prose(&right)))
    })
}

/// Returns whether all of `left` was drawn before or after all of `right`.
pub(super) fn are_drawn_apart(left: &[&Fragment], right: &[&Fragment]) -> bool {
    let is_before = |first: &[&Fragment], second: &[&Fragment]| {
        first.iter().map(|fragment| fragment.order).max()
            < second.iter().map(|fragment| fragment.order).min()
    };
    is_before(left, right) || is_before(right, left)
}
