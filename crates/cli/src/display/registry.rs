//! Displays prompt versions, the audit log and diffs.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::registry::{
    Diff, DiffSide, Event, EventAction, LabelChange, PromptSummary, Published, Version,
    VersionStatus, VersionWithFiles,
};
use cuecard_core::format_count;

use super::table::table;
use super::{ACCENT, BOLD, DIM, escape_controls, format_cost, time};

const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();

pub(crate) fn published(out: &mut dyn Write, version: &Published) -> io::Result<()> {
    let what = if version.created { "published" } else { "already published" };
    writeln!(
        out,
        "{BOLD}{}@{}{BOLD:#} {what} {DIM}({}){DIM:#}",
        version.name, version.version, version.checksum
    )?;
    for label in &version.labels {
        label_change(out, label)?;
    }
    Ok(())
}

pub(crate) fn label_change(
    out: &mut dyn Write,
    LabelChange { name, label, version, previous, .. }: &LabelChange,
) -> io::Result<()> {
    let previous_note =
        previous.as_ref().map(|previous| format!(", and was {previous}")).unwrap_or_default();
    match version {
        Some(version) if previous.as_ref() == Some(version) => {
            writeln!(out, "{name}@{label} is already {version}")
        }
        Some(version) => {
            writeln!(out, "{name}@{label} is now {BOLD}{version}{BOLD:#}{previous_note}")
        }
        None => writeln!(out, "{name}@{label} is removed{previous_note}"),
    }
}

pub(crate) fn prompts(out: &mut dyn Write, prompts: &[PromptSummary]) -> io::Result<()> {
    let row = |prompt: &PromptSummary| {
        let labels: Vec<_> =
            prompt.labels.iter().map(|(label, version)| format!("{label}={version}")).collect();
        (
            Style::new(),
            [
                prompt.name.clone(),
                format_count(prompt.versions as usize),
                prompt.newest.clone(),
                labels.join(" "),
            ],
        )
    };
    table(out, ["prompt", ">versions", "newest", "labels"], prompts.iter().map(row))
}

pub(crate) fn versions(out: &mut dyn Write, versions: &[Version]) -> io::Result<()> {
    let row = |Version { version, checksum, status, labels, provenance, .. }: &Version| {
        let style = if *status == VersionStatus::Active { ACCENT } else { Style::new() };
        let author = provenance.author.clone();
        let message = provenance.message.clone().unwrap_or_default();
        (
            style,
            [
                version.clone(),
                status.to_string(),
                labels.join(" "),
                checksum.clone(),
                time(provenance.published_at),
                author,
                message,
            ],
        )
    };
    table(
        out,
        ["version", "status", "labels", "checksum", "published", "by", "why"],
        versions.iter().map(row),
    )
}

/// Writes the audit log as a table.
pub(crate) fn log(out: &mut dyn Write, events: &[Event]) -> io::Result<()> {
    let row = |event: &Event| {
        let version = event.version.as_deref();
        let label = event.label.as_deref();
        let previous = event.previous.as_deref();
        let experiment = event.experiment.as_deref();
        let what = match (label, experiment) {
            (Some(label), _) => {
                format!("{label}: {} → {}", previous.unwrap_or("none"), version.unwrap_or("none"))
            }
            (_, Some(id)) if event.action == EventAction::Stop => {
                format!("{id}, won by {}", version.unwrap_or("none"))
            }
            _ => experiment.or(version).unwrap_or_default().to_owned(),
        };
        let mut reasons = Vec::from_iter(event.message.clone());
        if let Some(id) = &event.eval {
            reasons.push(format!("passed the gate in {id}"));
        }
        if let Some(reason) = &event.override_reason {
            reasons.push(format!("the gate was overridden: {reason}"));
        }
        (
            Style::new(),
            [
                time(event.at),
                event.author.clone(),
                event.name.clone(),
                event.action.to_string(),
                what,
                reasons.join("; "),
            ],
        )
    };
    table(out, ["when", "who", "prompt", "did", "what", "why"], events.iter().map(row))
}

pub(crate) fn version_with_files(
    out: &mut dyn Write,
    VersionWithFiles { version, files }: &VersionWithFiles,
) -> io::Result<()> {
    let Version { name, version, checksum, status, labels, provenance, .. } = version;
    writeln!(out, "{BOLD}{name}@{version}{BOLD:#}, {status} {DIM}({checksum}){DIM:#}")?;
    let changed =
        if provenance.uncommitted { ", with changes that were not committed" } else { "" };
    let values = [
        ("labels", (!labels.is_empty()).then(|| labels.join(", "))),
        ("published", Some(format!("{} by {}", time(provenance.published_at), provenance.author))),
        ("why", provenance.message.clone()),
        ("commit", provenance.commit.as_ref().map(|commit| format!("{commit}{changed}"))),
    ];
    super::labelled_values(out, values)?;
    // The main file sorts first.
    let mut files: Vec<_> =
        files.files.iter().map(|(name, text)| (*name != files.main, name, text)).collect();
    files.sort();
    for (_, name, text) in files {
        writeln!(out, "\n{ACCENT}# {}{ACCENT:#}", escape_controls(name))?;
        for line in text.lines() {
            writeln!(out, "{}", escape_controls(line))?;
        }
    }
    Ok(())
}

/// Writes a unified diff followed by a blank line, or nothing if the diff is empty.
pub(super) fn unified_diff(out: &mut dyn Write, text: &str) -> io::Result<()> {
    for line in text.lines() {
        let styles = [("--- ", BOLD), ("+++ ", BOLD), ("@@", ACCENT), ("+", GREEN), ("-", RED)];
        let style = styles
            .into_iter()
            .find(|(start, _)| line.starts_with(start))
            .map_or(Style::new(), |(_, style)| style);
        writeln!(out, "{style}{}{style:#}", escape_controls(line))?;
    }
    if text.is_empty() { Ok(()) } else { writeln!(out) }
}

/// Writes the diff of two prompts, the change in their size and cost, and its effects on callers.
pub(crate) fn diff(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let Diff { old, new, .. } = diff;
    unified_diff(out, &diff.text)?;
    if !diff.changed {
        return writeln!(
            out,
            "Unchanged: both have the checksum {}, and make the same requests.",
            old.prompt.checksum
        );
    }
    writeln!(out, "{BOLD}Changed{BOLD:#}")?;
    let size_change = |size: fn(&DiffSide) -> Option<usize>, unit: &str| {
        let (before, after) = size(old).zip(size(new))?;
        Some(format!(
            "{} → {} {unit} ({:+})",
            format_count(before),
            format_count(after),
            after as i64 - before as i64
        ))
    };
    let cost = |(before, after): (f64, f64)| {
        format!(
            "{} → {} for that text in 1,000 calls",
            format_cost(1000.0 * before),
            format_cost(1000.0 * after)
        )
    };
    let values = [
        ("checksum", Some(format!("{} → {}", old.prompt.checksum, new.prompt.checksum))),
        ("length", size_change(|side| Some(side.length), "characters")),
        ("tokens", size_change(|side| side.tokens, "of its own text")),
        ("cost", old.cost.zip(new.cost).map(cost)),
    ];
    super::labelled_values(out, values)?;
    for effect in &diff.effects {
        let (style, tag) = if effect.breaking { (RED.bold(), "breaking") } else { (DIM, "note") };
        writeln!(out, "  {style}{tag:<10}{style:#} {}", escape_controls(&effect.message))?;
    }
    Ok(())
}
