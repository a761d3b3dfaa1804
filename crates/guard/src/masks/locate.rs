//! Locates findings in the compiled request, by searching for the flagged text or for its
//! replacement. The offsets in a finding refer to the original input, so they do not apply to the
//! request.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use super::Masks;
use crate::kind::Kind;
use crate::policy::Action;

/// A searcher for the text that one call's findings left in its request.
pub struct FindingLocator {
    /// The kind and action for each of the searcher's patterns.
    findings: Vec<(Kind, Action)>,
    searcher: Option<AhoCorasick>,
}

impl Masks {
    /// Builds a searcher that locates this call's findings in its request.
    pub fn finding_locator(&self) -> FindingLocator {
        let state = self.state();
        let placeholders = state
            .values
            .iter()
            .map(|(name, masked)| (format!("[{name}]"), (masked.kind.clone(), Action::Mask)));
        let (texts, findings): (Vec<_>, _) =
            placeholders.chain(state.finding_texts.clone()).unzip();
        FindingLocator {
            findings,
            searcher: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(texts)
                .ok(),
        }
    }

    /// Records that a finding appears in the request as `text`. Placeholders do not need to be
    /// recorded.
    pub(crate) fn record_finding_text(&self, text: &str, kind: &Kind, action: Action) {
        if !text.trim().is_empty() {
            self.state().finding_texts.insert(text.to_owned(), (kind.clone(), action));
        }
    }
}

impl FindingLocator {
    /// Returns the span of each finding in `text`, in order, with its kind and the action taken.
    pub fn find<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, &'a (Kind, Action))> {
        let occurrences = self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text));
        occurrences.map(|occurrence| (occurrence.range(), &self.findings[occurrence.pattern()]))
    }
}
