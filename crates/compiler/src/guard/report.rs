//! What was found in a piece, and how a manifest, a warning or a refusal words that. None of them holds
//! the text that was found.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Error, format_count, format_list};
use cuecard_guard::{Action, Kind, Level};

use crate::ir::{ContextItem, Finding};

/// All that was found in one piece, and done to it.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScanResult {
    /// The number of control tokens that were made harmless.
    pub(crate) escaped_tokens: usize,
    /// Whether it still holds an attack.
    pub(crate) is_suspect: bool,
    found: Vec<Found>,
}

#[derive(Debug, Clone)]
struct Found {
    finding: cuecard_guard::Finding,
    field: Option<String>,
    /// The input that it is in, where that is not the piece's own source.
    input: Option<Arc<str>>,
}

impl ScanResult {
    pub(super) fn add(&mut self, findings: Vec<cuecard_guard::Finding>, field: Option<&str>) {
        let field = field.filter(|field| !field.is_empty());
        self.found.extend(findings.into_iter().map(|finding| Found {
            finding,
            field: field.map(str::to_owned),
            input: None,
        }));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.escaped_tokens += other.escaped_tokens;
        self.is_suspect |= other.is_suspect;
        self.found.extend(other.found);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// As found in the value of `input`, or with none, in the piece's own source.
    pub(crate) fn of_input(mut self, input: Option<&Arc<str>>) -> Self {
        self.found.iter_mut().for_each(|found| found.input = input.cloned());
        self
    }

    pub(super) fn shifted_back(mut self, bytes: usize) -> Self {
        for Found { finding, .. } in &mut self.found {
            (finding.start, finding.end) = (finding.start - bytes, finding.end - bytes);
        }
        self
    }

    pub(super) fn has_injection(&self) -> bool {
        self.found.iter().any(|found| found.finding.level >= Level::High)
    }

    pub(super) fn injections_only(mut self) -> Self {
        self.found.retain(|found| found.finding.level >= Level::High);
        self
    }

    /// The manifest's entries for `item`. Its invisible characters are one, from the first to the last.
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
        let (mut entries, mut invisible) = (Vec::<Finding>::new(), None::<usize>);
        for Found { finding, field, input } in &self.found {
            let is_invisible = finding.kind == Kind::Invisible;
            let source = input.as_ref().unwrap_or(&item.source);
            let earlier = invisible.map(|index| &mut entries[index]).filter(|earlier| {
                is_invisible && earlier.field == *field && earlier.source == *source
            });
            if let Some(earlier) = earlier {
                (earlier.end, earlier.count) =
                    (earlier.end.max(Some(finding.end)), earlier.count + 1);
                continue;
            }
            invisible = if is_invisible { Some(entries.len()) } else { invisible };
            let (start, end) = (Some(finding.start), Some(finding.end));
            entries.push(Finding {
                source: source.clone(),
                field: field.clone(),
                start,
                end,
                ..entry(finding.kind.clone(), finding.rule, finding.action, 1)
            });
        }
        entries.extend((self.escaped_tokens > 0).then(|| {
            entry(Kind::ControlToken, "control-token", Action::Mask, self.escaped_tokens)
        }));
        entries
    }
}

/// The error for each piece that holds something which the policy blocks.
pub(crate) fn check_blocked(findings: &[Finding]) -> Result<(), Error> {
    let mut blocked: Vec<&Finding> =
        findings.iter().filter(|finding| finding.action == Action::Block).collect();
    blocked.dedup_by_key(|finding| (finding.place(), finding.kind.clone()));
    let refuse = |finding: &&Finding| {
        let (kind, span) = (&finding.kind, finding.start.zip(finding.end).unwrap_or_default());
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
        let message =
            format!("{} holds {what}, at bytes {} to {}", finding.place(), span.0, span.1);
        Diagnostic::error(Code::GuardBlocked, message)
            .hint(format!("remove it; or, if this input may rightly hold such text, give it `{key}` or `verbatim: true`"))
    };
    Error::check(blocked.iter().map(refuse).collect()).map(drop)
}

/// One warning for each way in which the request differs from what was given.
pub(crate) fn warnings(findings: &[Finding]) -> impl Iterator<Item = Diagnostic> {
    let mut groups = BTreeMap::<_, (BTreeMap<&Kind, usize>, Vec<String>)>::new();
    for finding in findings {
        let wording = match (&finding.kind, finding.level, finding.action) {
            (Kind::ControlToken, ..) => (Code::ControlToken, "made harmless with a backslash"),
            (_, Level::High | Level::Critical, Action::Flag) => {
                (Code::SuspectText, "sent, and marked as suspect")
            }
            (_, _, Action::Allow | Action::Flag) => continue,
            (_, Level::Medium, _) => (Code::Masked, "replaced by placeholders"),
            _ => (Code::TextRemoved, "taken out"),
        };
        let (kinds, places) = groups.entry(wording).or_default();
        *kinds.entry(&finding.kind).or_default() += finding.count;
        places.push(finding.place());
    }
    groups.into_iter().map(|((code, what), (kinds, mut places))| {
        let kinds: Vec<_> =
            kinds.iter().map(|(kind, count)| format!("{} {kind}", format_count(*count))).collect();
        places.dedup();
        Diagnostic::warning(
            code,
            format!("{what}: {}, in {}", kinds.join(", "), format_list(&places)),
        )
    })
}
