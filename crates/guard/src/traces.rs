//! Finds, in what is sent, what the guard flagged or put in place of a finding. A finding's own offsets are
//! those of the original, which a request no longer has.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::{Action, Kind, Masks};

/// What the findings of one call have left in its request.
pub struct Traces {
    findings: Vec<(Kind, Action)>,
    searcher: Option<AhoCorasick>,
}

impl Masks {
    /// What shows where this call's findings are.
    pub fn traces(&self) -> Traces {
        let ledger = self.ledger();
        let placeholders = ledger
            .values
            .iter()
            .map(|(name, masked)| (format!("[{name}]"), (masked.kind.clone(), Action::Mask)));
        let (texts, findings): (Vec<_>, _) = placeholders.chain(ledger.traces.clone()).unzip();
        Traces {
            findings,
            searcher: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(texts)
                .ok(),
        }
    }

    /// Notes that `text` is sent for a finding. A placeholder needs no note.
    pub(crate) fn trace(&self, text: &str, kind: &Kind, action: Action) {
        if !text.trim().is_empty() {
            self.ledger().traces.insert(text.to_owned(), (kind.clone(), action));
        }
    }
}

impl Traces {
    /// Each that is in `text`, in order, with its kind and what was done about it.
    pub fn find<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, &'a (Kind, Action))> {
        let found = self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text));
        found.map(|found| (found.range(), &self.findings[found.pattern()]))
    }
}
