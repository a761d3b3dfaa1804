//! A compiled request: its messages, and then the summary, which is what stays on the screen.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::front::{format_count, format_list};
use cuecard::inputs::{Content, Part};
use cuecard::manifest::{ContextItem, Reason, Status};
use cuecard::{Compiled, Manifest, Message};

use super::table::table;
use super::{ACCENT, BOLD, DIM, inert};

const BAR_CELLS: usize = 72;

/// Neighbouring sections differ in shade as well, for a terminal without colour.
const SHADES: [&str; 2] = ["█", "▒"];
const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Blue, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Yellow, AnsiColor::Cyan];

/// The most sources that are listed for one section and reason.
const LISTED: usize = 3;

pub(crate) fn compiled(out: &mut dyn Write, compiled: &Compiled) -> io::Result<()> {
    let Compiled { request, manifest, .. } = compiled;
    request.messages.iter().try_for_each(|one| message(out, one))?;
    let (prompt, tokens) = (&manifest.prompt, &manifest.tokens);
    let version = prompt.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let portion = manifest.split.map(|split| format!(", request {} of {}", split.number, split.of));
    let title =
        format!("{}{version} for {}{}", prompt.name, manifest.model, portion.unwrap_or_default());
    writeln!(out, "{BOLD}{}{BOLD:#} {DIM}({}){DIM:#}", inert(&title), prompt.checksum)?;
    bar(out, manifest)?;
    let [used, room, window, reserve] =
        [tokens.used, tokens.room(), tokens.window, tokens.reserve].map(format_count);
    writeln!(out, "{BOLD}{used} of {room} tokens{BOLD:#} (window {window}, reserve {reserve})")?;
    let estimated: Vec<_> = tokens.estimated.iter().map(|share| share.describe()).collect();
    let margin = tokens
        .margin_percent
        .map(|percent| format!(", with a margin of {percent}%"))
        .unwrap_or_default();
    match tokens.exact {
        true => writeln!(out, "{DIM}The count is exact.{DIM:#}\n"),
        false => writeln!(out, "{DIM}Estimated: {}{margin}.{DIM:#}\n", estimated.join(", ")),
    }?;
    sections(out, manifest)?;
    losses(out, manifest)?;
    super::findings::in_request(out, &manifest.findings)?;
    for piece in manifest.pieces.iter().filter(|piece| !piece.changes.is_empty()) {
        writeln!(out, "{}: {}.", inert(&piece.source), format_list(&piece.changes))?;
    }
    Ok(())
}

fn message(out: &mut dyn Write, message: &Message) -> io::Result<()> {
    writeln!(out, "{ACCENT}── {} ──{ACCENT:#}", message.role)?;
    if let Some(Content::Text(text)) = &message.content {
        writeln!(out, "{}", inert(text))?;
    }
    for part in message.parts() {
        match part {
            Part::Text { text } => writeln!(out, "{}", inert(text.trim_end_matches('\n'))),
            Part::ImageUrl { image_url } => {
                let size = image_url.size.map(|(width, height)| format!(", {width}×{height}"));
                writeln!(out, "{DIM}(image{}){DIM:#}", size.unwrap_or_default())
            }
        }?;
    }
    for call in &message.tool_calls {
        writeln!(
            out,
            "{DIM}calls{DIM:#} {}({})",
            inert(&call.function.name),
            inert(&call.function.arguments)
        )?;
    }
    writeln!(out)
}

fn colour(section: usize) -> Style {
    COLOURS[section % COLOURS.len()].on_default()
}

fn bar(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let cells =
        |tokens: usize| (tokens * BAR_CELLS).div_ceil(manifest.tokens.room()).min(BAR_CELLS);
    let (mut tokens, mut drawn) = (0, 0);
    for (index, section) in manifest.sections.iter().enumerate() {
        tokens += section.tokens;
        let (style, end) = (colour(index), cells(tokens));
        write!(out, "{style}{}{style:#}", SHADES[index % 2].repeat(end - drawn))?;
        drawn = end;
    }
    writeln!(out, "{DIM}{}{DIM:#}", "·".repeat(BAR_CELLS - drawn))
}

fn sections(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let rows = manifest.sections.iter().enumerate().map(|(index, section)| {
        let cells = [
            format!("{} {}", SHADES[index % 2], section.id),
            section.role.map(|role| role.to_string()).unwrap_or_default(),
            section.priority.map_or("required".to_owned(), |priority| priority.to_string()),
            format_count(section.tokens),
            format_count(section.kept),
            if section.dropped == 0 { String::new() } else { format_count(section.dropped) },
        ];
        (colour(index), cells)
    });
    table(out, ["section", "role", ">priority", ">tokens", ">kept", ">dropped"], rows)
}

/// One line for each section and reason.
fn losses(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let mut rows = Vec::new();
    for section in manifest.pieces.chunk_by(|a, b| a.section == b.section) {
        let mut groups: Vec<((Status, Reason), Vec<&ContextItem>)> = Vec::new();
        for (piece, fate) in
            section.iter().filter_map(|piece| Some((piece, (piece.status, piece.reason?))))
        {
            match groups.iter_mut().find(|(known, _)| *known == fate) {
                Some((_, pieces)) => pieces.push(piece),
                None => groups.push((fate, vec![piece])),
            }
        }
        rows.extend(groups.into_iter().map(|((status, reason), pieces)| {
            let verb = if status == Status::Truncated { "truncated" } else { "dropped" };
            let count = format_count(pieces.iter().map(|piece| piece.count).sum());
            let section = pieces[0].section.to_string();
            (
                AnsiColor::Yellow.on_default(),
                [verb.to_owned(), section, count, reason.describe().to_owned(), which(&pieces)],
            )
        }));
    }
    if rows.is_empty() {
        return writeln!(out, "\nNothing was dropped.");
    }
    writeln!(out)?;
    table(out, ["not sent", "section", ">pieces", "why", "which"], rows)
}

fn which(pieces: &[&ContextItem]) -> String {
    if let [ContextItem { source, locator: Some(locator), .. }] = pieces {
        return format!("{source}#{locator}");
    }
    let mut sources: Vec<&str> = pieces.iter().map(|piece| &*piece.source).collect();
    sources.dedup();
    match sources.len().saturating_sub(LISTED) {
        0 => sources.join(", "),
        more => format!("{} and {more} more", sources[..LISTED].join(", ")),
    }
}
