//! `where`: which rows of a table, records of JSON or retrieved chunks are in the call at all.
//!
//! It fails closed. What is not a row never passes, nor does a table without the columns that are
//! tested. A column that is nowhere is an error, since `row.custmer != "x"` would otherwise let every
//! row through.

use std::sync::Arc;

use cuecard_core::{Block, Diagnostic, Item, find_column};
use minijinja::Value;

use super::row::{Rows, has_columns};
use super::unknown_column;
use crate::render::{Condition, Field, Scope};
use crate::world::Parsed;

/// The indexes of the chunks of a source for which `condition` holds.
pub(super) fn passing(
    parsed: &Arc<Parsed>,
    condition: &Condition,
    scope: &Scope<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u32>, Diagnostic> {
    let (source, holds) = (&parsed.source, condition.on_rows(scope)?);
    let is_rowless = |block: &Block| matches!(block, Block::Passages(_) | Block::Image(_));
    if !source.is_empty() && source.blocks().iter().all(is_rowless) {
        let message = format!("`where` tests rows, and {} has none", source.name);
        return Err(Diagnostic::error("where-failed", message)
            .hint("it applies to tables, JSON and chunks; give other files their own input")
            .at(condition.place()));
    }
    let needed = || condition.fields.iter().filter(|field| !field.is_guarded);
    // The fields that no row has been seen to have, and the tables that lack some.
    let (mut unseen, mut lacking): (Vec<&Field>, _) = (needed().collect(), Vec::new());
    let (mut passing, mut is_tested) = (Vec::new(), false);
    for (position, block) in
        source.blocks().iter().enumerate().filter(|(_, block)| !is_rowless(block))
    {
        let mut known = Vec::new();
        if let Block::Table(table) = block {
            let column = |field: &Field| {
                find_column(&table.columns, &field.path[0]).filter(|_| field.path.len() == 1)
            };
            if let Some(field) = needed().find(|field| column(field).is_none()) {
                lacking.push((table, field));
                continue;
            }
            unseen.clear();
            known.extend(
                condition
                    .fields
                    .iter()
                    .filter_map(|field| Some((field.path[0].clone(), column(field)?))),
            );
        }
        let (rows, mut passes) = (Rows::to_test(parsed, known), false);
        for index in source.span(position).filter(|&index| has_columns(source.item(index))) {
            if !matches!(source.item(index), Item::Row(row) if row.is_continued()) {
                let row = rows.value(index);
                unseen.retain(|field| !has(&row, field));
                // A chunk that lacks what is tested cannot be shown to pass.
                if matches!(block, Block::Excerpts(_)) && !needed().all(|field| has(&row, field)) {
                    continue;
                }
                passes = holds(row).map_err(|error| {
                    let message = format!(
                        "{}#{}: {}",
                        source.name,
                        source.item(index).locator(),
                        error.message
                    );
                    Diagnostic { code: "where-failed", message, ..error }.hint(
                        "save the column in a plain form, or clean it in `where`, as in \
                         `row.price | replace(',', '') > 100`",
                    )
                })?;
            }
            is_tested |= !matches!(block, Block::Excerpts(_));
            passing.extend(passes.then_some(index as u32));
        }
    }
    let missing =
        if is_tested { unseen.first().copied() } else { lacking.first().map(|(_, field)| *field) };
    if let Some(field) = missing {
        let unknown = unknown_column(&[source], &field.path.join(".")).at(condition.place());
        let hint = "check its spelling; if every row may lack it, add `| default(…)`";
        return Err(if field.path.len() > 1 { unknown.hint(hint) } else { unknown });
    }
    warnings.extend(lacking.into_iter().filter_map(|(table, field)| {
        let (name, place, column) = (&source.name, table.place.as_ref()?, field.path.join("."));
        let message =
            format!("{name}#{place} has no column `{column}`, so none of it passes `where`");
        Some(Diagnostic::warning("no-rows", message))
    }));
    Ok(passing)
}

fn has(row: &Value, field: &Field) -> bool {
    let found = field.path.iter().try_fold(row.clone(), |owner, key| owner.get_attr(key));
    found.is_ok_and(|value| !value.is_undefined())
}
