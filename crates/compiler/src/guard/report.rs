//! Collects the guard's findings for an item, and turns them into manifest entries, warnings and
//! errors. None of these contain the matched text.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, format_count, format_list};
use cuecard_guard::{Action, Kind, Level};

use crate::ir::{ContextItem, Finding};

/// The findings for one item, and the actions taken.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScanResult {
    /// The number of control tokens that were escaped.
    pub(crate) escaped_tokens: usize,
    /// Whether the sanitized item still contains a suspected prompt injection.
    pub(crate) is_suspect: bool,
    findings: Vec<LocatedFinding>,
}

/// A finding, and the field and input that contain it.
#[derive(Debug, Clone)]
struct LocatedFinding {
    finding: cuecard_guard::Finding,
    field: Option<String>,
    /// The input that contains the finding, if that differs from the item's source.
    input: Option<Arc<str>>,
}

impl ScanResult {
    pub(super) fn add(&mut self, findings: Vec<cuecard_guard::Finding>, field: Option<&str>) {
        let field = field.filter(|field| !field.is_empty());
        self.findings.extend(findings.into_iter().map(|finding| LocatedFinding {
            finding,
            field: field.map(str::to_owned),
            input: None,
        }));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.escaped_tokens += other.escaped_tokens;
        self.is_suspect |= other.is_suspect;
        self.findings.extend(other.findings);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// Attributes the findings to `input`, or to the item's source if it is `None`.
    pub(crate) fn attributed_to(mut self, input: Option<&Arc<str>>) -> Self {
        for located in &mut self.findings {
            located.input = input.cloned();
        }
        self
    }

    /// Subtracts `bytes` from every offset, to exclude context that was scanned before the item.
    pub(super) fn shifted_back(mut self, bytes: usize) -> Self {
        for LocatedFinding { finding, .. } in &mut self.findings {
            finding.start -= bytes;
            finding.end -= bytes;
        }
        self
    }

    pub(super) fn has_injection(&self) -> bool {
        self.findings.iter().any(|located| located.finding.level >= Level::High)
    }

    pub(super) fn injections_only(mut self) -> Self {
        self.findings.retain(|located| located.finding.level >= Level::High);
        self
    }

    /// Returns the manifest entries for `item`. Invisible characters are merged into one entry that
    /// spans from the first to the last.
    pub(crate) fn findings(&self, item: &ContextItem) -> Vec<Finding> {
        let entry = |kind: Kind, rule, action, count| Finding {
            level: kind.level(),
            kind,
            rule,
            action,
            section: item.section.clone(),
            source: item.source.clone(),
            locator: item.locator.clone(),
            field: None,
            start: None,
            end: None,
            count,
        };
        let mut entries = Vec::<Finding>::new();
        let mut last_invisible_entry = None::<usize>;
        for LocatedFinding { finding, field, input } in &self.findings {
            let is_invisible = finding.kind == Kind::Invisible;
            let source = input.as_ref().unwrap_or(&item.source);
            if is_invisible
                && let Some(earlier) = last_invisible_entry.map(|index| &mut entries[index])
                && earlier.field == *field
                && earlier.source == *source
            {
                earlier.end = earlier.end.max(Some(finding.end));
                earlier.count += 1;
                continue;
            }
            if is_invisible {
                last_invisible_entry = Some(entries.len());
            }
            let start = Some(finding.start);
            let end = Some(finding.end);
            entries.push(Finding {
                source: source.clone(),
                field: field.clone(),
                start,
                end,
                ..entry(finding.kind.clone(), finding.rule, finding.action, 1)
            });
        }
        if self.escaped_tokens > 0 {
            entries.push(entry(
                Kind::ControlToken,
                "control-token",
                Action::Mask,
                self.escaped_tokens,
            ));
        }
        entries
    }
}

/// Returns an error for each item that contains something that the policy blocks.
pub fn check_blocked(findings: &[Finding]) -> Result<(), Error> {
    let mut blocked: Vec<&Finding> =
        findings.iter().filter(|finding| finding.action == Action::Block).collect();
    blocked.dedup_by_key(|finding| (finding.location(), finding.kind.clone()));
    let to_error = |finding: &&Finding| {
        let kind = &finding.kind;
        let (start, end) = finding.start.zip(finding.end).unwrap_or_default();
        let what = match kind {
            Kind::ForgedRole => "text that poses as a system or assistant turn".to_owned(),
            Kind::Injection => "a prompt injection".to_owned(),
            _ => format!("a finding of the kind `{kind}`"),
        };
        let key = if let Kind::Pattern(_) = kind {
            "action: mask".to_owned()
        } else {
            format!("guard: {{{kind}: mask}}")
        };
        let message = format!("{} contains {what}, at bytes {start} to {end}", finding.location());
        Diagnostic::error(Code::GuardBlocked, message)
            .hint(format!("remove it; or, if this input may legitimately contain such text, set `{key}` or `verbatim: true`"))
    };
    Error::check(blocked.iter().map(to_error).collect()).map(drop)
}

/// Returns one warning for each kind of change that the guard made.
pub fn warnings(findings: &[Finding]) -> impl Iterator<Item = Diagnostic> {
    let mut groups = BTreeMap::<_, (BTreeMap<&Kind, usize>, Vec<String>)>::new();
    for finding in findings {
        let wording = match (&finding.kind, finding.level, finding.action) {
            (Kind::ControlToken, ..) => (Code::ControlToken, "escaped with a backslash"),
            (_, Level::High | Level::Critical, Action::Flag) => {
                (Code::SuspectText, "sent, and marked as suspect")
            }
            (_, _, Action::Allow | Action::Flag) => continue,
            (_, Level::Medium, _) => (Code::Masked, "replaced by placeholders"),
            _ => (Code::TextRemoved, "removed"),
        };
        let (kinds, locations) = groups.entry(wording).or_default();
        *kinds.entry(&finding.kind).or_default() += finding.count;
        locations.push(finding.location());
    }
    groups.into_iter().map(|((code, what), (kinds, mut locations))| {
        let kinds: Vec<_> =
            kinds.iter().map(|(kind, count)| format!("{} {kind}", format_count(*count))).collect();
        locations.dedup();
        Diagnostic::warning(
            code,
            format!("{what}: {}, in {}", kinds.join(", "), format_list(&locations)),
        )
    })
}
