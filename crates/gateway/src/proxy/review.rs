//! Checks where the tool arguments and the links in a provider's response came from.
//!
//! By default this only reports. If the policy removes or blocks something, a stream's events are edited or held back.

use std::collections::BTreeMap;
use std::ops::Range;

use cuecard_compiler::Locale;
use cuecard_core::Diagnostic;
use cuecard_core::conversation::{Block, BlockKind};
use cuecard_guard::{LinkFilter, MaskTable, ProvenanceCheck, TextFormat, UntrustedValue};
use cuecard_providers::ResponseReader;
use cuecard_wire::Frame;

use super::record::CallRecord;
use crate::json;
use crate::layout::Layout;

/// Checks one response to a request that has untrusted text.
pub(super) struct Review<'a> {
    check: &'a ProvenanceCheck<'a>,
    masks: Option<&'a MaskTable>,
    /// The streamed texts that have not ended, by their paths.
    open_texts: BTreeMap<String, OpenText<'a>>,
    /// The events from the first tool call on, if the policy could block that call.
    held: Vec<Frame>,
    is_recorded: bool,
}

/// A streamed text whose links are filtered.
struct OpenText<'a> {
    filter: LinkFilter<'a>,
    scope: String,
    /// The latest event of the text, and the index of its fragment there.
    last_event: (Frame, usize),
}

/// Returns `json` with the string at each of the ranges replaced.
fn with_strings(json: &str, mut strings: Vec<(Range<usize>, String)>) -> String {
    strings.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut edited = json.to_owned();
    for (range, text) in strings {
        edited.replace_range(range, &json::to_text(text));
    }
    edited
}

impl<'a> Review<'a> {
    pub(super) fn new(check: &'a ProvenanceCheck<'a>, masks: Option<&'a MaskTable>) -> Self {
        Self { check, masks, open_texts: BTreeMap::new(), held: Vec::new(), is_recorded: false }
    }

    fn new_filter(&self) -> LinkFilter<'a> {
        LinkFilter::new(self.check, Locale::En.link_removed(), TextFormat::Unknown)
    }

    /// Returns a filter for the response's text, if the policy removes or blocks links.
    pub(super) fn link_filter(&self) -> Option<LinkFilter<'a>> {
        self.check.may_withhold_links().then(|| self.new_filter())
    }

    /// Adds the findings in what `reader` has read to `record`, unless that has been done. Fails if one is blocked.
    pub(super) fn record(
        &mut self,
        reader: &ResponseReader<'_>,
        record: &mut CallRecord<'_>,
    ) -> Result<(), Diagnostic> {
        if std::mem::replace(&mut self.is_recorded, true) {
            return Ok(());
        }
        let mut links = self.new_filter();
        links.push(&String::from_iter(reader.blocks().filter_map(Block::as_text)), true);
        let mut findings = links.findings().to_vec();
        for block in reader.blocks() {
            if let BlockKind::ToolUse(call) = &block.kind {
                let arguments = self
                    .masks
                    .map_or(call.arguments.as_str().into(), |masks| masks.restore(&call.arguments));
                findings.extend(self.check.check_call(&call.name, &arguments, &call.arguments));
            }
        }
        record.add_untrusted(&findings);
        findings
            .iter()
            .find(|finding| finding.is_blocked())
            .map(UntrustedValue::to_error)
            .map_or(Ok(()), Err)
    }

    /// Returns a complete response `body` without the links that the policy removes.
    pub(super) fn filter_body(&self, body: String) -> String {
        if !self.check.may_withhold_links() {
            return body;
        }
        with_strings(&body, self.filter_whole_texts(&body, &Layout::of(&body)))
    }

    /// Returns the new content of each complete text in `json` that has to change.
    fn filter_whole_texts(&self, json: &str, layout: &Layout) -> Vec<(Range<usize>, String)> {
        let filter = |range: &Range<usize>| {
            let text = json::string(&json[range.clone()])?;
            let filtered = self.new_filter().push(&text, true);
            (filtered != text).then(|| (range.clone(), filtered))
        };
        layout.whole_texts.iter().filter_map(filter).collect()
    }

    /// Adds the event that `reader` has just read, and returns the events that may be sent.
    pub(super) fn push(&mut self, frame: Frame, reader: &ResponseReader<'_>) -> Vec<Frame> {
        let frames =
            if self.check.may_withhold_links() { self.filter_event(frame) } else { vec![frame] };
        let has_call = || reader.blocks().any(|block| block.as_tool_use().is_some());
        if !self.is_recorded && self.check.policy().may_block_calls() && has_call() {
            self.held.extend(frames);
            return Vec::new();
        }
        self.held.drain(..).chain(frames).collect()
    }

    /// Returns the events that are left at the end of a stream.
    pub(super) fn flush(&mut self) -> Vec<Frame> {
        let rests = std::mem::take(&mut self.open_texts).into_values().filter_map(OpenText::end);
        self.held.drain(..).chain(rests).collect()
    }

    /// Removes links from `frame`. If it ends a text of which a part was held back, an event with that part precedes it.
    fn filter_event(&mut self, frame: Frame) -> Vec<Frame> {
        let layout = Layout::of(&frame.data);
        let mut strings = self.filter_whole_texts(&frame.data, &layout);
        for (index, fragment) in
            layout.fragments.iter().enumerate().filter(|(_, fragment)| fragment.is_shown)
        {
            let mut filter = self
                .open_texts
                .remove(&fragment.path)
                .map_or_else(|| self.new_filter(), |open| open.filter);
            let is_last = layout.ended_scopes.contains(&fragment.scope);
            strings.push((fragment.range.clone(), filter.push(&fragment.text, is_last)));
            let open = OpenText {
                filter,
                scope: fragment.scope.clone(),
                last_event: (frame.clone(), index),
            };
            self.open_texts.insert(fragment.path.clone(), open);
        }
        let ended =
            self.open_texts.extract_if(.., |_, open| layout.ended_scopes.contains(&open.scope));
        let mut frames = Vec::from_iter(ended.filter_map(|(_, open)| open.end()));
        frames.push(Frame { data: with_strings(&frame.data, strings), ..frame });
        frames
    }
}

impl OpenText<'_> {
    /// Returns an event with the text that the filter has held back, if there is any.
    fn end(mut self) -> Option<Frame> {
        let rest = self.filter.push("", true);
        if rest.is_empty() {
            return None;
        }
        let (frame, index) = self.last_event;
        let mut strings = Vec::from_iter(
            Layout::of(&frame.data)
                .fragments
                .into_iter()
                .map(|fragment| (fragment.range, String::new())),
        );
        strings[index].1 = rest;
        Some(Frame { data: with_strings(&frame.data, strings), ..frame })
    }
}
