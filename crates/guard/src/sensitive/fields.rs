//! Refines hits using the name of a value: the column of a table cell, or the variable that a
//! template prints.
//!
//! The name can show that a value is sensitive, or that a number is harmless even though it passes
//! a checksum.

use std::ops::Range;

use cuecard_core::Row;

use super::label::Label;
use super::{card, ids, keys, passwords};
use crate::kind::{Hit, Kind};

/// The maximum number of cells that are sampled from a column.
const MAX_SAMPLED_CELLS: usize = 64;

/// The range of lengths, in bytes, of a value that its name can mark as sensitive.
const VALUE_BYTES: Range<usize> = 6..200;

/// The longest cell that can be the name of the value in the next one.
const MAX_NAME_BYTES: usize = 40;

/// What a value's name implies about it.
#[derive(Clone)]
pub(super) enum Verdict {
    /// The value is of this kind. The string is the rule name to report.
    Is(Kind, &'static str),
    /// The value only looks like this kind.
    IsNot(Kind),
}

/// Refines `hits` for a `text` that is either one value with these `names`, or contains cells of
/// `row`.
pub(crate) fn refine_by_field_name(
    text: &str,
    names: [&str; 2],
    row: Option<Row<'_>>,
    hits: &mut Vec<Hit>,
) {
    let is_a_cell = row.is_some_and(|row| row.cells().any(|cell| cell == text));
    let mut verdicts = match row {
        Some(row) => classify_cells(text, row, names[0], is_a_cell),
        None => Vec::new(),
    };
    let value = text.trim();
    let start = text.len() - text.trim_start().len();
    if !is_a_cell && VALUE_BYTES.contains(&value.len()) {
        let verdict = names
            .iter()
            .find_map(|name| classify_by_label(value, &Label::before(name), std::iter::empty()));
        if let Some(verdict) = verdict {
            verdicts.push((start..start + value.len(), verdict));
        }
    }
    apply_verdicts(verdicts, hits);
}

/// Classifies each cell of `row` that occurs in `text` by its column, and returns a verdict for each
/// occurrence. If `text` is exactly one cell, only that cell is classified.
fn classify_cells(
    text: &str,
    row: Row<'_>,
    value_name: &str,
    is_a_cell: bool,
) -> Vec<(Range<usize>, Verdict)> {
    let table = row.table();
    let cells: Vec<_> = table
        .columns
        .iter()
        .zip(row.cells())
        .enumerate()
        .filter(|(_, (_, cell))| VALUE_BYTES.contains(&cell.len()) && text.contains(cell))
        .collect();
    // Two cells of a row may be equal. The name then shows which of them `text` is.
    let is_column_named = cells.iter().any(|(_, (name, _))| *name == value_name);
    let is_standalone = |span: &Range<usize>| {
        !text[..span.start].ends_with(char::is_alphanumeric)
            && !text[span.end..].starts_with(char::is_alphanumeric)
    };
    let mut verdicts = Vec::new();
    for (column, (name, cell)) in cells {
        if is_a_cell && (cell != text || (is_column_named && name != value_name)) {
            continue;
        }
        let sampled_rows = (0..table.len()).step_by(table.len().div_ceil(MAX_SAMPLED_CELLS));
        let column_cells = sampled_rows.filter_map(|index| table.row(index).cell(column));
        // In a table of settings, the cell before a value is its name.
        let by_previous_cell = || {
            let previous =
                row.cell(column.checked_sub(1)?).filter(|cell| cell.len() <= MAX_NAME_BYTES)?;
            classify_by_label(cell, &Label::before(previous), std::iter::empty())
                .filter(|verdict| matches!(verdict, Verdict::Is(Kind::Secret, _)))
        };
        if let Some(verdict) =
            classify_by_label(cell, &Label::before(name), column_cells).or_else(by_previous_cell)
        {
            let spans = text.match_indices(cell).map(|(at, _)| at..at + cell.len());
            verdicts.extend(spans.filter(is_standalone).map(|span| (span, verdict.clone())));
        }
    }
    verdicts
}

/// Classifies `value` using its `label` and `column_cells`, a sample of its column.
pub(super) fn classify_by_label<'a>(
    value: &str,
    label: &Label,
    column_cells: impl Iterator<Item = &'a str>,
) -> Option<Verdict> {
    // A spreadsheet may save a long number with separators or an exponent, and may round its last
    // digits.
    let mantissa =
        value.split_once("E+").or(value.split_once("e+")).map_or(value, |(mantissa, _)| mantissa);
    let digits: Vec<u8> = mantissa.bytes().filter(|byte| !b" -+().,'".contains(byte)).collect();
    let is_number = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'X');
    let is_digits = digits.iter().all(u8::is_ascii_digit);
    let candidates = [
        (Kind::Card, is_digits && ((14..20).contains(&digits.len()) || card::passes_luhn(&digits))),
        (Kind::Ssn, is_digits && ids::is_ssn(&digits)),
        (Kind::Phone, is_number && (7..=15).contains(&digits.len())),
        (Kind::Secret, passwords::could_be_password(value)),
    ];
    if let Some((kind, _)) = candidates.into_iter().find(|(kind, fits)| *fits && label.names(kind))
    {
        let rule = if kind == Kind::Secret { "password" } else { "named" };
        return Some(Verdict::Is(kind, rule));
    }
    if !is_number {
        return (label.names_a_key() && keys::looks_random(value))
            .then_some(Verdict::Is(Kind::Secret, "api-key"));
    }
    let detected_kind = |cell: &str| super::find_without_tables(cell).pop().map(|hit| hit.kind);
    let kind = detected_kind(value).filter(|kind| !label.names(kind))?;
    let similar =
        column_cells.filter(|cell| cell.len() == value.len() && !cell.contains(char::is_lowercase));
    let is_chance_match =
        || passes_by_chance(similar.map(|cell| detected_kind(cell).as_ref() == Some(&kind)));
    (label.rules_out(&kind) || is_chance_match()).then_some(Verdict::IsNot(kind.clone()))
}

/// Updates `hits` with the verdict for each span. If two verdicts disagree, the value is treated as
/// sensitive.
pub(super) fn apply_verdicts(mut verdicts: Vec<(Range<usize>, Verdict)>, hits: &mut Vec<Hit>) {
    verdicts.sort_by_key(|(span, verdict)| (span.start, matches!(verdict, Verdict::IsNot(_))));
    verdicts.dedup_by_key(|(span, _)| span.start);
    hits.retain(|hit| {
        let preceding = verdicts.partition_point(|(span, _)| span.start <= hit.span.start);
        match verdicts[..preceding].last() {
            Some((span, _)) if hit.span.end > span.end || !hit.kind.is_sensitive() => true,
            Some((_, Verdict::IsNot(kind))) => hit.kind != *kind,
            // Keep a detector's more specific hit, such as an API key in a column of passwords.
            Some((span, Verdict::Is(kind, _))) => hit.span == *span && hit.kind == *kind,
            None => true,
        }
    });
    let known: foldhash::HashSet<Range<usize>> =
        hits.iter().filter(|hit| hit.kind.is_sensitive()).map(|hit| hit.span.clone()).collect();
    for (span, verdict) in verdicts.into_iter().filter(|(span, _)| !known.contains(span)) {
        if let Verdict::Is(kind, rule) = verdict {
            hits.push(Hit::new(kind, rule, span));
        }
    }
}

/// Whether so few of a set of similar numbers pass their checksum that those that do must pass by
/// chance, as one in ten will.
pub(super) fn passes_by_chance(passes: impl Iterator<Item = bool>) -> bool {
    let mut total = 0;
    let mut passing = 0;
    for passed in passes {
        total += 1;
        passing += usize::from(passed);
    }
    total >= 5 && passing * 3 <= total
}
