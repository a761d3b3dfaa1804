//! A run as a file for another program. In each format, a case's text stays text.

mod figures;
mod junit;
mod markdown;
mod sheet;

use std::io::{self, Write};
use std::path::Path;

use serde::Deserialize;

use crate::EvalRun;

/// The comment that a report is known by, in XML and Markdown.
const MARK: &str = "<!-- cuecard report -->";

/// A form that a run can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    /// All of it.
    Json,
    /// For a CI server.
    Junit,
    /// For a pull request.
    Markdown,
    /// For a spreadsheet: a row for each try.
    Csv,
}

impl ReportFormat {
    /// The one that the extension of `path` stands for: `.json`, `.xml`, `.md` or `.csv`.
    pub fn of(path: &Path) -> Option<Self> {
        let known = [
            ("json", Self::Json),
            ("xml", Self::Junit),
            ("md", Self::Markdown),
            ("csv", Self::Csv),
        ];
        known
            .into_iter()
            .find(|(own, _)| path.extension().is_some_and(|one| one.eq_ignore_ascii_case(own)))
            .map(|(_, format)| format)
    }

    /// Whether a file that starts with `head` is a report in this format.
    pub fn is_start(self, head: &str) -> bool {
        let line = |number| head.lines().nth(number).unwrap_or_default();
        match self {
            Self::Json => {
                line(1).starts_with(r#"  "id": "#) && line(3).starts_with(r#"  "suite": "#)
            }
            Self::Junit => line(1) == MARK,
            Self::Markdown => line(0) == MARK,
            Self::Csv => line(0).replace('"', "").contains(&sheet::COLUMNS[..6].join(",")),
        }
    }
}

impl EvalRun {
    /// Writes it to `out`.
    pub fn write(&self, format: ReportFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            ReportFormat::Json => serde_json::to_writer_pretty(&mut *out, self)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            ReportFormat::Junit => junit::write(self, out),
            ReportFormat::Markdown => markdown::write(self, out),
            ReportFormat::Csv => sheet::write(self, out),
        }
    }
}
