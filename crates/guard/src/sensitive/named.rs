//! Values that have a name: a cell under its column, or what a template prints. The name can show that
//! a value is sensitive, and that a number which passes a check is not.

use std::ops::Range;

use cuecard_core::Row;

use super::label::Label;
use super::{card, ids, keys, passwords};
use crate::kind::{Hit, Kind};

/// The most cells of a column that are looked at.
const SAMPLE: usize = 64;

/// The bounds, in bytes, of what a name can make sensitive.
const VALUE_BYTES: Range<usize> = 6..200;

/// What a value's name says of it.
#[derive(Clone)]
pub(super) enum Verdict {
    /// With the rule to report.
    Is(Kind, &'static str),
    IsNot(Kind),
}

/// Corrects `hits` for a `text` that is one value with these `names`, or holds cells of `row`.
pub(crate) fn reconsider(text: &str, names: [&str; 2], row: Option<Row<'_>>, hits: &mut Vec<Hit>) {
    let mut verdicts = Vec::new();
    let columns =
        row.iter().flat_map(|row| row.table().columns.iter().zip(row.cells()).enumerate());
    let cells: Vec<_> = columns
        .filter(|(_, (_, cell))| VALUE_BYTES.contains(&cell.len()) && text.contains(cell))
        .collect();
    // Two cells may be equal, and then the name tells which this is.
    let own = cells.iter().any(|(_, (name, _))| **name == names[0]).then_some(names[0]);
    let is_a_cell = row.is_some_and(|row| row.cells().any(|cell| cell == text));
    for &(column, (name, cell)) in &cells {
        if is_a_cell && (cell != text || own.is_some_and(|own| own != name)) {
            continue;
        }
        let Some(table) = row.map(Row::table) else { continue };
        let rows = (0..table.len()).step_by(table.len().div_ceil(SAMPLE));
        let peers = rows.filter_map(|index| table.row(index).cell(column));
        if let Some(verdict) = judge(cell, &Label::before(name), peers) {
            let is_apart = |span: &Range<usize>| {
                !text[..span.start].ends_with(char::is_alphanumeric)
                    && !text[span.end..].starts_with(char::is_alphanumeric)
            };
            let spans = text.match_indices(cell).map(|(at, _)| at..at + cell.len());
            verdicts.extend(spans.filter(is_apart).map(|span| (span, verdict.clone())));
        }
    }
    let (value, start) = (text.trim(), text.len() - text.trim_start().len());
    if !is_a_cell && VALUE_BYTES.contains(&value.len()) {
        let verdict =
            names.iter().find_map(|name| judge(value, &Label::before(name), std::iter::empty()));
        verdicts.extend(verdict.map(|verdict| (start..start + value.len(), verdict)));
    }
    apply(verdicts, hits);
}

/// What `label`, and the other cells of its column, say of `value`.
pub(super) fn judge<'a>(
    value: &str,
    label: &Label,
    peers: impl Iterator<Item = &'a str>,
) -> Option<Verdict> {
    // A spreadsheet saves a long number with separators or an exponent, and may round its last digits.
    let mantissa =
        value.split_once("E+").or(value.split_once("e+")).map_or(value, |(mantissa, _)| mantissa);
    let digits: Vec<u8> = mantissa.bytes().filter(|byte| !b" -+().,'".contains(byte)).collect();
    let is_number = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'X');
    let is_digits = digits.iter().all(u8::is_ascii_digit);
    let named = [
        (Kind::Card, is_digits && ((14..20).contains(&digits.len()) || card::passes_luhn(&digits))),
        (Kind::Ssn, is_digits && ids::is_ssn(&digits)),
        (Kind::Phone, is_number && (7..=15).contains(&digits.len())),
        (Kind::Secret, passwords::is_literal(value)),
    ];
    if let Some((kind, _)) = named.into_iter().find(|(kind, fits)| *fits && label.names(kind)) {
        let rule = if kind == Kind::Secret { "password" } else { "named" };
        return Some(Verdict::Is(kind, rule));
    }
    if !is_number {
        return (label.names_a_key() && keys::looks_random(value))
            .then_some(Verdict::Is(Kind::Secret, "api-key"));
    }
    let kind_of = |cell: &str| super::find_alone(cell).pop().map(|hit| hit.kind);
    let kind = kind_of(value).filter(|kind| !label.names(kind))?;
    let alike =
        peers.filter(|cell| cell.len() == value.len() && !cell.contains(char::is_lowercase));
    let is_chance = || is_by_chance(alike.map(|cell| kind_of(cell).as_ref() == Some(&kind)));
    (label.denies(&kind) || is_chance()).then_some(Verdict::IsNot(kind.clone()))
}

/// Corrects `hits` by the verdict on each of these spans. If two disagree, the value is sensitive.
pub(super) fn apply(mut verdicts: Vec<(Range<usize>, Verdict)>, hits: &mut Vec<Hit>) {
    verdicts.sort_by_key(|(span, verdict)| (span.start, matches!(verdict, Verdict::IsNot(_))));
    verdicts.dedup_by_key(|(span, _)| span.start);
    hits.retain(|hit| {
        match verdicts[..verdicts.partition_point(|(span, _)| span.start <= hit.span.start)].last()
        {
            Some((span, _)) if hit.span.end > span.end || !hit.kind.is_sensitive() => true,
            Some((_, Verdict::IsNot(kind))) => hit.kind != *kind,
            // What the value shows of itself stands, as a key in a column of passwords does.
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

/// Whether so few of several like numbers pass their check that those do by chance, as one in ten will.
pub(super) fn is_by_chance(passes: impl Iterator<Item = bool>) -> bool {
    let (all, passing) =
        passes.fold((0, 0), |(all, passing), passes| (all + 1, passing + usize::from(passes)));
    all >= 5 && passing * 3 <= all
}
