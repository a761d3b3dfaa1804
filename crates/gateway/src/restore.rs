//! Restores masked values in a provider's response, and leaves every other byte as it is.
//!
//! Signed reasoning keeps its placeholders, because the provider verifies it when the client sends it back.
//!
//! In a stream, a placeholder may be split between events. An event whose text ends in the start of a placeholder
//! waits for the next event of that text, and the incomplete part moves there. No event is added or removed.

use std::collections::VecDeque;

use cuecard_guard::MaskTable;
use cuecard_wire::Frame;

use crate::json;
use crate::layout::{Fragment, Layout};

/// Restores the values in a complete JSON `body`.
pub(crate) fn restore_body(masks: &MaskTable, body: &str) -> String {
    Layout::of(body).restore(masks, body)
}

impl Layout {
    /// Returns `source`, which has this layout, with its changed fragments written and its values restored.
    fn restore(&self, masks: &MaskTable, source: &str) -> String {
        let signed = self.signed.iter().map(|range| (range, source[range.clone()].to_owned()));
        let changed = self.fragments.iter().filter(|fragment| fragment.is_changed);
        let changed =
            changed.map(|fragment| (&fragment.range, json::to_text(masks.restore(&fragment.text))));
        let mut replacements: Vec<_> = signed.chain(changed).collect();
        replacements.sort_by_key(|(range, _)| range.start);
        let mut restored = String::with_capacity(source.len());
        let mut copied = 0;
        for (range, replacement) in replacements {
            restored.extend([&*masks.restore(&source[copied..range.start]), &replacement]);
            copied = range.end;
        }
        restored + &masks.restore(&source[copied..])
    }
}

/// Restores the values in the events of one stream.
pub(crate) struct StreamRestorer<'a> {
    masks: Option<&'a MaskTable>,
    /// The events that have not been passed on, in order.
    queue: VecDeque<(Frame, Layout)>,
    /// How many events have left the queue.
    sent: usize,
    /// Each fragment that ends in what may be the start of a placeholder, as its event's number and its position there.
    waiting: Vec<(usize, usize)>,
}

impl<'a> StreamRestorer<'a> {
    pub(crate) fn new(masks: Option<&'a MaskTable>) -> Self {
        Self { masks, queue: VecDeque::new(), sent: 0, waiting: Vec::new() }
    }

    /// Adds the next event, and passes the events that are ready to `send`.
    pub(crate) fn push(&mut self, frame: Frame, mut send: impl FnMut(Frame)) {
        let Some(masks) = self.masks else { return send(frame) };
        let mut layout = Layout::of(&frame.data);
        self.waiting.retain(|&(number, position)| {
            let earlier = &mut self.queue[number - self.sent].1.fragments[position];
            if let Some(next) = layout.fragments.iter_mut().find(|next| next.path == earlier.path) {
                next.text
                    .insert_str(0, &earlier.text.split_off(masks.complete_length(&earlier.text)));
                next.is_changed = true;
                earlier.is_changed = true;
                return false;
            }
            // Only the arguments of parallel calls are interleaved. Any other text ends when the next one starts.
            let is_successor =
                |next: &Fragment| next.scope == earlier.scope && !earlier.is_arguments;
            !layout.fragments.iter().any(is_successor)
                && !layout.ended_scopes.contains(&earlier.scope)
        });
        for (position, Fragment { text, scope, .. }) in layout.fragments.iter().enumerate() {
            if masks.complete_length(text) < text.len() && !layout.ended_scopes.contains(scope) {
                self.waiting.push((self.sent + self.queue.len(), position));
            }
        }
        self.queue.push_back((frame, layout));
        self.send_ready(send);
    }

    /// Passes on all remaining events.
    pub(crate) fn flush(&mut self, send: impl FnMut(Frame)) {
        self.waiting.clear();
        self.send_ready(send);
    }

    fn send_ready(&mut self, mut send: impl FnMut(Frame)) {
        let Some(masks) = self.masks else { return };
        let ready = self.waiting.first().map_or(self.queue.len(), |(number, _)| number - self.sent);
        self.sent += ready;
        for (frame, layout) in self.queue.drain(..ready) {
            send(Frame { data: layout.restore(masks, &frame.data), ..frame });
        }
    }
}

/// Restores the values in a plain text that arrives in parts.
#[derive(Default)]
pub(crate) struct TextRestorer {
    /// The end of the text so far, which may be the start of a placeholder.
    incomplete: String,
}

impl TextRestorer {
    /// Adds `text`, and returns the restored text that is ready. If `is_last` is true, that is all of it.
    pub(crate) fn push(&mut self, masks: Option<&MaskTable>, text: &str, is_last: bool) -> String {
        let Some(masks) = masks else { return text.to_owned() };
        self.incomplete += text;
        let length =
            if is_last { self.incomplete.len() } else { masks.complete_length(&self.incomplete) };
        masks.restore(self.incomplete.drain(..length).as_str()).into_owned()
    }
}
