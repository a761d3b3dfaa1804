//! Writes a run as a report. Every format escapes the text of cases and responses, so that it is
//! never interpreted as markup or a formula.

mod csv;
mod junit;
mod markdown;
mod table;

use std::io::{self, Write};
use std::path::Path;

use serde::Deserialize;

pub use self::csv::{BYTE_ORDER_MARK, csv_writer, is_formula};
use crate::EvalRun;

/// The comment that identifies an XML or Markdown file as a cuecard report.
const REPORT_MARKER: &str = "<!-- cuecard report -->";

/// A report format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    /// The complete run as JSON.
    Json,
    /// JUnit XML, for a CI server.
    Junit,
    /// Markdown, for a pull request comment.
    Markdown,
    /// CSV with one row for each attempt, for a spreadsheet.
    Csv,
}

impl ReportFormat {
    /// Returns the format for the extension of `path`: `.json`, `.xml`, `.md` or `.csv`.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "xml" => Some(Self::Junit),
            "md" => Some(Self::Markdown),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    /// Whether a file that starts with `head` is a report in this format.
    pub fn matches_header(self, head: &str) -> bool {
        let line = |number| head.lines().nth(number).unwrap_or_default();
        match self {
            Self::Json => {
                line(1).starts_with(r#"  "id": "#) && line(3).starts_with(r#"  "suite": "#)
            }
            Self::Junit => line(1) == REPORT_MARKER,
            Self::Markdown => line(0) == REPORT_MARKER,
            Self::Csv => line(0).replace('"', "").contains(&csv::COLUMNS[..6].join(",")),
        }
    }
}

impl EvalRun {
    /// Writes the run to `out` in `format`.
    pub fn write(&self, format: ReportFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            ReportFormat::Json => {
                serde_json::to_writer_pretty(&mut *out, self)?;
                writeln!(out)
            }
            ReportFormat::Junit => junit::write(self, out),
            ReportFormat::Markdown => markdown::write(self, out),
            ReportFormat::Csv => csv::write(self, out),
        }
    }
}
