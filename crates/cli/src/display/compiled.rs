//! Displays a compiled request. The summary comes after the messages so that it stays on screen.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::inputs::{Content, Part};
use cuecard::manifest::{ContextItem, KeptAs, Reason, Status};
use cuecard::{Compiled, Manifest, Message};
use cuecard_core::{format_count, format_list};

use super::table::table;
use super::{ACCENT, BOLD, DIM, escape_controls};

/// The width of the token usage bar, in characters.
const BAR_CELLS: usize = 72;

/// Adjacent sections also differ in shade, for terminals without colour.
const SHADES: [&str; 2] = ["█", "▒"];
const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Blue, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Yellow, AnsiColor::Cyan];

/// The maximum number of sources to list for one section and reason.
const MAX_SOURCES: usize = 3;

/// Writes a request's messages, its token usage by section, what was dropped and the guard's findings.
pub(crate) fn compiled(out: &mut dyn Write, compiled: &Compiled) -> io::Result<()> {
    let Compiled { request, manifest, .. } = compiled;
    for chat_message in &request.chat_messages() {
        message(out, chat_message)?;
    }
    let prompt = &manifest.prompt;
    let tokens = &manifest.tokens;
    let version = prompt.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let position =
        manifest.split.map(|split| format!(", request {} of {}", split.number, split.of));
    let title =
        format!("{}{version} for {}{}", prompt.name, manifest.model, position.unwrap_or_default());
    writeln!(out, "{BOLD}{}{BOLD:#} {DIM}({}){DIM:#}", escape_controls(&title), prompt.checksum)?;
    usage_bar(out, manifest)?;
    let used = format_count(tokens.used);
    let available = format_count(tokens.available());
    let window = format_count(tokens.window);
    let reserve = format_count(tokens.reserve);
    writeln!(
        out,
        "{BOLD}{used} of {available} tokens{BOLD:#} (window {window}, reserve {reserve})"
    )?;
    let estimated: Vec<_> = tokens.estimated.iter().map(|share| share.describe()).collect();
    let margin = tokens
        .margin_percent
        .map(|percent| format!(", with a margin of {percent}%"))
        .unwrap_or_default();
    if tokens.exact {
        writeln!(out, "{DIM}The count is exact.{DIM:#}\n")?;
    } else {
        writeln!(out, "{DIM}Estimated: {}{margin}.{DIM:#}\n", estimated.join(", "))?;
    }
    sections(out, manifest)?;
    chosen_items(out, manifest)?;
    dropped_items(out, manifest)?;
    super::findings::request_findings(out, &manifest.findings)?;
    for item in manifest.pieces.iter().filter(|item| !item.changes.is_empty()) {
        writeln!(out, "{}: {}.", escape_controls(&item.source), format_list(&item.changes))?;
    }
    Ok(())
}

fn message(out: &mut dyn Write, message: &Message) -> io::Result<()> {
    writeln!(out, "{ACCENT}── {} ──{ACCENT:#}", message.role)?;
    if let Some(Content::Text(text)) = &message.content {
        writeln!(out, "{}", escape_controls(text))?;
    }
    for part in message.parts() {
        match part {
            Part::Text { text } => {
                writeln!(out, "{}", escape_controls(text.trim_end_matches('\n')))
            }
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
            escape_controls(&call.function.name),
            escape_controls(&call.function.arguments)
        )?;
    }
    writeln!(out)
}

fn colour(section: usize) -> Style {
    COLOURS[section % COLOURS.len()].on_default()
}

/// Draws the token budget as a bar, in which each section's width is proportional to its tokens.
fn usage_bar(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let cells =
        |tokens: usize| (tokens * BAR_CELLS).div_ceil(manifest.tokens.available()).min(BAR_CELLS);
    let mut tokens = 0;
    let mut drawn = 0;
    for (index, section) in manifest.sections.iter().enumerate() {
        tokens += section.tokens;
        let style = colour(index);
        let end = cells(tokens);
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

/// Lists the turns and tools that were chosen over others, with one row per section and reason.
fn chosen_items(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let mut groups: Vec<(&str, KeptAs, Vec<&ContextItem>)> = Vec::new();
    for item in &manifest.pieces {
        let Some(kept_as) = item.kept_as else { continue };
        match groups
            .iter_mut()
            .find(|(section, known, _)| (*section, *known) == (&item.section, kept_as))
        {
            Some((.., items)) => items.push(item),
            None => groups.push((&item.section, kept_as, vec![item])),
        }
    }
    if groups.is_empty() {
        return Ok(());
    }
    let rows = groups.into_iter().map(|(section, kept_as, mut items)| {
        items.sort_by_key(|item| item.rank);
        let cells = [
            section.to_owned(),
            format_count(items.len()),
            kept_as.describe().to_owned(),
            describe_locators(&items),
        ];
        (Style::new(), cells)
    });
    writeln!(out)?;
    table(out, ["sent from", ">pieces", "why", "which, best first if ranked"], rows)
}

/// Returns the locators of the first `items`, with consecutive turns as a range, as in `turn:1, 7-9`.
fn describe_locators(items: &[&ContextItem]) -> String {
    const MAX_LISTED: usize = 12;
    let parts: Vec<_> =
        items.iter().filter_map(|item| item.locator.as_deref()?.split_once(':')).collect();
    let number = |(_, name): &(&str, &str)| name.parse::<usize>().ok();
    let runs = parts.chunk_by(|a, b| number(a).is_some_and(|before| number(b) == Some(before + 1)));
    let names: Vec<String> = runs
        .map(|run| match run {
            [(_, first), .., (_, last)] => format!("{first}-{last}"),
            _ => run[0].1.to_owned(),
        })
        .collect();
    let kind = parts.first().map_or("", |(kind, _)| kind);
    let more = if names.len() > MAX_LISTED { ", …" } else { "" };
    format!("{kind}:{}{more}", names[..names.len().min(MAX_LISTED)].join(", "))
}

/// Lists dropped and truncated items, with one row per section and reason.
fn dropped_items(out: &mut dyn Write, manifest: &Manifest) -> io::Result<()> {
    let mut rows = Vec::new();
    for section in manifest.pieces.chunk_by(|a, b| a.section == b.section) {
        let mut groups: Vec<((Status, Reason), Vec<&ContextItem>)> = Vec::new();
        for item in section {
            let Some(reason) = item.reason else { continue };
            let outcome = (item.status, reason);
            match groups.iter_mut().find(|(known, _)| *known == outcome) {
                Some((_, items)) => items.push(item),
                None => groups.push((outcome, vec![item])),
            }
        }
        rows.extend(groups.into_iter().map(|((status, reason), items)| {
            let verb = if status == Status::Truncated { "truncated" } else { "dropped" };
            let count = format_count(items.iter().map(|item| item.count).sum());
            let section = items[0].section.to_string();
            (
                AnsiColor::Yellow.on_default(),
                [
                    verb.to_owned(),
                    section,
                    count,
                    reason.describe().to_owned(),
                    describe_sources(&items),
                ],
            )
        }));
    }
    if rows.is_empty() {
        return writeln!(out, "\nNothing was dropped.");
    }
    writeln!(out)?;
    table(out, ["not sent", "section", ">pieces", "why", "which"], rows)
}

/// Returns the exact location of a single item, or else the first few sources of `items`.
fn describe_sources(items: &[&ContextItem]) -> String {
    if let [ContextItem { source, locator: Some(locator), .. }] = items {
        return format!("{source}#{locator}");
    }
    let mut sources: Vec<&str> = items.iter().map(|item| &*item.source).collect();
    sources.dedup();
    match sources.len().saturating_sub(MAX_SOURCES) {
        0 => sources.join(", "),
        more => format!("{} and {more} more", sources[..MAX_SOURCES].join(", ")),
    }
}
