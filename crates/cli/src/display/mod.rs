//! Formats results as human-readable text.

mod batch;
mod call_log;
mod compiled;
mod evals;
mod experiments;
mod findings;
mod listing;
mod registry;
mod reply;
mod table;
mod usage;

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::store::Timestamp;
use cuecard::{Diagnostic, Severity, SourceLocation};
use cuecard_core::{format_cost, format_count};
use unicode_width::UnicodeWidthStr as _;

pub(crate) use self::batch::batch;
pub(crate) use self::call_log::{call, calls, calls_with_feedback, feedback_receipt};
pub(crate) use self::compiled::compiled;
pub(crate) use self::evals::{eval, eval_footer, evals, notices, optimized};
pub(crate) use self::experiments::{experiments, observation_counts, report};
pub(crate) use self::findings::scan;
pub(crate) use self::listing::{inspection, keys, models};
pub(crate) use self::registry::{
    diff, label_change, log, prompts, published, version_with_files, versions,
};
pub(crate) use self::reply::{run_summary, unused_response, usage};
pub(crate) use self::usage::usage_report;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const ACCENT: Style = AnsiColor::Cyan.on_default().bold();

/// Source lines longer than this, such as minified JSON, are not shown in diagnostics.
const EXCERPT_BYTES: usize = 400;

/// Formats a count with its noun, such as `1 row` or `2,000 rows`.
pub(crate) fn quantity(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_count(number), if number == 1 { "" } else { "s" })
}

fn time(at: Timestamp) -> String {
    at.strftime("%F %T UTC").to_string()
}

/// Writes one `name value` line for each of `values` that is present.
fn labelled_values<'a>(
    out: &mut dyn Write,
    values: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> io::Result<()> {
    for (name, value) in values {
        if let Some(value) = value {
            writeln!(
                out,
                "  {DIM}{name:<10}{DIM:#} {}",
                escape_controls(&value).replace('\n', "\\n")
            )?;
        }
    }
    Ok(())
}

/// Escapes control characters so that untrusted text cannot control the terminal.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(needs_escape) {
        return text.into();
    }
    let escape =
        |c: char| if needs_escape(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// Writes an error or a warning in the style of rustc, with its source line and hint.
pub(crate) fn diagnostic(out: &mut dyn Write, diagnostic: &Diagnostic) -> io::Result<()> {
    let Diagnostic { severity, code, message, location, hint, .. } = diagnostic;
    write_diagnostic(out, *severity, code.as_str(), message, location.as_deref(), hint.as_deref())
}

fn write_diagnostic(
    out: &mut dyn Write,
    severity: Severity,
    code: &str,
    message: &str,
    location: Option<&SourceLocation>,
    hint: Option<&str>,
) -> io::Result<()> {
    let colour = if severity == Severity::Error { AnsiColor::Red } else { AnsiColor::Yellow };
    let style = colour.on_default().bold();
    writeln!(
        out,
        "{style}{severity}[{code}]{style:#}: {BOLD}{}{BOLD:#}",
        escape_controls(message)
    )?;
    if let Some(location) = location {
        writeln!(out, "  {ACCENT}-->{ACCENT:#} {}", escape_controls(&location.to_string()))?;
        if let SourceLocation { excerpt: Some(excerpt), column, .. } = location
            && excerpt.len() <= EXCERPT_BYTES
        {
            let before: String = excerpt.chars().take(column.saturating_sub(1)).collect();
            let indent = " ".repeat(escape_controls(&before).width());
            writeln!(
                out,
                "   {ACCENT}|{ACCENT:#} {}",
                escape_controls(&excerpt.replace('\t', " "))
            )?;
            writeln!(out, "   {ACCENT}|{ACCENT:#} {indent}{style}^{style:#}")?;
        }
    }
    match hint {
        Some(hint) => {
            writeln!(
                out,
                "{ACCENT}hint{ACCENT:#}: {}",
                escape_controls(hint).replace('\n', "\n      ")
            )
        }
        None => Ok(()),
    }
}
