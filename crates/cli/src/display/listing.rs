//! Displays a file's chunks, the list of models and the list of API keys.

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use cuecard::files::{Inspection, Item, Locator};
use cuecard::keys::{Key, KeyLimits};
use cuecard::models::ModelInfo;
use cuecard_core::format_count;

use super::table::table;
use super::{ACCENT, BOLD, DIM, escape_controls, quantity, time};

/// Writes a file's media type, whether the model supports it, and each chunk with its locator.
pub(crate) fn inspection(out: &mut dyn Write, inspection: &Inspection) -> io::Result<()> {
    let chunks = quantity(inspection.source.as_ref().map_or(0, |source| source.len()), "chunk");
    writeln!(out, "{BOLD}{}{BOLD:#}, {chunks}", escape_controls(&inspection.media_type))?;
    if let Some(route) = &inspection.route {
        let status = if inspection.is_ready() { "ready" } else { "unsupported" };
        writeln!(out, "route: {status}, {}", route.adapter.or(route.reason).unwrap_or_default())?;
    }
    let Some(source) = &inspection.source else { return Ok(()) };
    for (position, block) in source.blocks().iter().enumerate() {
        if let Some(table) = block.as_table() {
            if let Some(locator) = &table.locator {
                writeln!(out, "\n{}", label(locator, &table.headings))?;
            }
            for cells in &table.title {
                writeln!(out, "title: {}", escape_controls(&cells.join(", ")))?;
            }
            writeln!(out, "columns: {}\n", escape_controls(&table.header()))?;
        }
        for item in source.chunk_range(position).map(|index| source.item(index)) {
            let locator = item.locator();
            let text = item.text();
            let text = escape_controls(text.trim_end_matches('\n'));
            match item {
                Item::Image(image) => writeln!(
                    out,
                    "{} {}×{} pixels",
                    label(&locator, &[]),
                    image.width,
                    image.height
                ),
                Item::Row(_) | Item::Json(_) => writeln!(out, "{} {text}", label(&locator, &[])),
                Item::Passage(_) | Item::Excerpt(_) => {
                    writeln!(out, "\n{}\n{text}", label(&locator, item.headings()))
                }
            }?;
        }
    }
    Ok(())
}

/// Formats a chunk's locator, followed by the headings that the chunk is under.
fn label(locator: &Locator, headings: &[Arc<str>]) -> String {
    let locator = format!("{ACCENT}[{}]{ACCENT:#}", escape_controls(&locator.to_string()));
    if headings.is_empty() {
        locator
    } else {
        format!("{locator} {DIM}{}{DIM:#}", escape_controls(&headings.join(" > ")))
    }
}

pub(crate) fn keys(out: &mut dyn Write, keys: &[Key]) -> io::Result<()> {
    let row = |key: &Key| {
        let revoked = key.revoked_at.map(time).unwrap_or_default();
        (
            Style::new(),
            [
                key.name.clone(),
                key.role.to_string(),
                key.scopes.join(" "),
                limits(&key.limits),
                time(key.created_at),
                key.limits.expires_at.map(time).unwrap_or_default(),
                revoked,
            ],
        )
    };
    table(
        out,
        ["key", "role", "scopes", "limits", "made", "expires", "revoked"],
        keys.iter().map(row),
    )
}

fn limits(limits: &KeyLimits) -> String {
    let rpm = limits.rpm.map(|rpm| format!("{rpm} a minute"));
    let budget = limits.budget.map(|budget| format!("${budget} a month"));
    let names = limits.prompts.iter().chain(&limits.models).cloned();
    Vec::from_iter(rpm.into_iter().chain(budget).chain(names)).join(", ")
}

pub(crate) fn models(out: &mut dyn Write, models: &[&ModelInfo]) -> io::Result<()> {
    let row = |model: &&ModelInfo| {
        let price = model
            .price
            .as_ref()
            .map(|price| [price.input, price.output].map(|dollars| format!("{dollars:.2}")));
        let [input, output] = price.unwrap_or_default();
        let tokenizer = match model.margin {
            Some(margin) => format!("estimate, margin {margin}"),
            None => model.tokenizer.to_string(),
        };
        let modalities = if model.supports_images() { "text, image" } else { "text" }.to_owned();
        (
            Style::new(),
            [
                model.id.clone(),
                format_count(model.window),
                format_count(model.max_output),
                modalities,
                input,
                output,
                model.retires.map(|date| date.to_string()).unwrap_or_default(),
                tokenizer,
            ],
        )
    };
    let headings =
        ["model", ">window", ">output", "takes", ">$/M in", ">$/M out", "retires", "tokenizer"];
    table(out, headings, models.iter().map(row))
}
