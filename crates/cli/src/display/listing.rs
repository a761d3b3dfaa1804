//! A file's chunks, and the table of models.

use std::io::{self, Write};

use anstyle::Style;
use cuecard::{Body, Inspection, ModelCard, grouped};

use super::table::table;
use super::{ACCENT, BOLD, DIM, inert, quantity};

pub(crate) fn inspection(out: &mut dyn Write, inspection: &Inspection) -> io::Result<()> {
    let chunks = quantity(inspection.source.as_ref().map_or(0, |source| source.len()), "chunk");
    writeln!(out, "{BOLD}{}{BOLD:#}, {chunks}", inert(&inspection.media_type))?;
    if let Some(route) = &inspection.route {
        let status = if inspection.is_ready() { "ready" } else { "unsupported" };
        writeln!(out, "route: {status}, {}", route.adapter.or(route.reason).unwrap_or_default())?;
    }
    let Some(source) = &inspection.source else { return Ok(()) };
    if let Body::Table(table) = &source.body {
        table
            .title
            .iter()
            .try_for_each(|cells| writeln!(out, "title: {}", inert(&cells.join(", "))))?;
        writeln!(out, "columns: {}\n", inert(&table.header()))?;
    }
    for chunk in source.chunks() {
        let locator = format!("{ACCENT}[{}]{ACCENT:#}", inert(&chunk.locator.to_string()));
        let text = inert(chunk.text.trim_end_matches('\n'));
        match &source.body {
            Body::Image(image) => {
                writeln!(out, "{locator} {}×{} pixels", image.width, image.height)
            }
            Body::Table(_) | Body::Json(_) => writeln!(out, "{locator} {text}"),
            Body::Passages(_) if chunk.headings.is_empty() => writeln!(out, "\n{locator}\n{text}"),
            Body::Passages(_) => {
                writeln!(
                    out,
                    "\n{locator} {DIM}{}{DIM:#}\n{text}",
                    inert(&chunk.headings.join(" > "))
                )
            }
        }?;
    }
    Ok(())
}

pub(crate) fn models(out: &mut dyn Write, models: &[&ModelCard]) -> io::Result<()> {
    let row = |card: &&ModelCard| {
        let price = card
            .price
            .map(|price| [price.input, price.output].map(|dollars| format!("{dollars:.2}")));
        let [input, output] = price.unwrap_or_default();
        let counts = match card.margin {
            Some(margin) => format!("estimate, margin {margin}"),
            None => card.tokenizer.as_str().to_owned(),
        };
        let takes = if card.sees_images() { "text, image" } else { "text" }.to_owned();
        (
            Style::new(),
            [
                card.id.clone(),
                grouped(card.window),
                grouped(card.max_output),
                takes,
                input,
                output,
                counts,
            ],
        )
    };
    let headings = ["model", ">window", ">output", "takes", ">$/M in", ">$/M out", "tokenizer"];
    table(out, headings, models.iter().map(row))
}
