//! Displays the guard's findings for a request or a scanned text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::guard::{Action, Kind, Level, Scan, ScanFinding};
use cuecard::manifest::Finding;
use cuecard_core::{format_count, format_list};

use super::table::table;
use super::{BOLD, escape_controls, quantity};

/// The maximum number of locations to list for one kind of finding.
const MAX_LOCATIONS: usize = 3;

fn style(level: Level) -> Style {
    if level >= Level::High { AnsiColor::Red } else { AnsiColor::Yellow }.on_default()
}

/// Describes what the guard did about a finding.
fn outcome(kind: &Kind, action: Action) -> &'static str {
    match (action, kind.level()) {
        _ if *kind == Kind::ControlToken => "escaped",
        (Action::Block, _) => "refused",
        (Action::Mask, Level::Medium) => "masked",
        (Action::Mask, _) => "removed",
        (_, Level::High | Level::Critical) => "marked as suspect",
        _ => "reported",
    }
}

/// Lists a request's findings with one row per kind and action, most severe first.
pub(super) fn request_findings(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<&Finding>>::new();
    for finding in findings {
        groups
            .entry((std::cmp::Reverse(finding.level), &finding.kind, finding.action))
            .or_default()
            .push(finding);
    }
    if groups.is_empty() {
        return writeln!(out, "The guard found nothing.");
    }
    let rows = groups.into_iter().map(|((level, kind, action), group)| {
        let mut locations: Vec<String> = group.iter().map(|finding| finding.location()).collect();
        locations.dedup();
        let more = locations.len().saturating_sub(MAX_LOCATIONS);
        locations.truncate(MAX_LOCATIONS);
        let locations = if more > 0 {
            format!("{} and {} more", format_list(&locations), format_count(more))
        } else {
            format_list(&locations)
        };
        let count = format_count(group.iter().map(|finding| finding.count).sum());
        (
            style(level.0),
            [
                level.0.to_string(),
                kind.to_string(),
                count,
                outcome(kind, action).to_owned(),
                locations,
            ],
        )
    });
    writeln!(out)?;
    table(out, ["guard", "found", ">times", "and", "where"], rows)
}

/// Writes the masked text, its findings and the overall risk level.
pub(crate) fn scan(out: &mut dyn Write, scan: &Scan) -> io::Result<()> {
    if !scan.findings.is_empty() {
        writeln!(out, "{}\n", escape_controls(scan.masked.trim_end()))?;
        let rows = scan.findings.iter().map(|ScanFinding { finding, locator }| {
            let chunk = locator.as_ref().map(|locator| format!("{locator}, ")).unwrap_or_default();
            let location = format!("{chunk}{}-{}", finding.start, finding.end);
            let cells = [
                finding.level.to_string(),
                finding.kind.to_string(),
                finding.rule.to_owned(),
                outcome(&finding.kind, finding.action).to_owned(),
                location,
            ];
            (style(finding.level), cells)
        });
        table(out, ["level", "found", "by rule", "and", "bytes"], rows)?;
        writeln!(out)?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}: {}", scan.level, quantity(scan.findings.len(), "finding"))
}
