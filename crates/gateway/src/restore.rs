//! Restores masked values in a provider's response, and leaves every other byte as it is.
//!
//! Signed reasoning keeps its placeholders, because the provider verifies it when the client sends it back.
//!
//! In a stream, a placeholder may be split between events. An event whose text ends in the start of a placeholder
//! waits for the next event of that text, and the incomplete part moves there. No event is added or removed.

use std::collections::VecDeque;
use std::ops::Range;

use cuecard_guard::MaskTable;
use cuecard_wire::Frame;

use crate::json::{self, Fields, MAX_DEPTH};

/// The keys under which a stream sends the next part of a text.
const TEXT_KEYS: [&str; 7] =
    ["content", "delta", "reasoning", "reasoning_content", "refusal", "text", "transcript"];

/// The keys under which a stream sends the next part of a tool call's arguments.
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "input", "partial_json"];

/// Restores the values in a complete JSON `body`.
pub(crate) fn restore_body(masks: &MaskTable, body: &str) -> String {
    Layout::of(body).restore(masks, body)
}

/// The next part of a streamed text.
struct Fragment {
    /// The position of the JSON string in its event.
    range: Range<usize>,
    /// The index of the choice, block or item that the text belongs to.
    scope: String,
    /// The keys and indices that lead to the text, which are the same for all of its fragments.
    path: String,
    is_arguments: bool,
    text: String,
    /// Whether `text` differs from the JSON string.
    is_changed: bool,
}

/// The parts of a body or an event that need special treatment.
#[derive(Default)]
struct Layout {
    signed: Vec<Range<usize>>,
    fragments: Vec<Fragment>,
    /// The choices, blocks or items that the event ends.
    ended_scopes: Vec<String>,
}

/// The position of a value during a walk through JSON.
#[derive(Clone, Default)]
struct Place {
    scope: Option<String>,
    path: String,
    is_in_delta: bool,
    depth: usize,
}

impl Layout {
    fn of(json: &str) -> Self {
        let mut layout = Self::default();
        layout.read_object(json, json, Place::default());
        layout
    }

    fn read_object(&mut self, source: &str, json: &str, mut place: Place) {
        let fields = Fields::of(json);
        for index in
            ["index", "output_index", "content_index", "summary_index"].map(|key| fields.get(key))
        {
            place.scope = place.scope.or(index.map(str::to_owned));
            place.path.extend(["/", index.unwrap_or_default()]);
        }
        let kind = fields.text("type");
        if kind == "content_block_stop"
            || kind.ends_with(".done")
            || !fields.text("finish_reason").is_empty()
        {
            self.ended_scopes.push(place.scope.clone().unwrap_or_default());
        }
        for (key, value) in fields.iter() {
            if key == "reasoning_details" || (key == "thinking" && kind.starts_with("thinking")) {
                self.signed.push(json::position(source, value));
                continue;
            }
            // The arguments of a finished call are data, whose keys mean nothing to the protocol.
            if place.depth < MAX_DEPTH && (key != "input" || place.is_in_delta) {
                let inner = Place {
                    scope: place.scope.clone(),
                    path: format!("{}{key}", place.path),
                    is_in_delta: place.is_in_delta || key == "delta",
                    depth: place.depth + 1,
                };
                self.read_value(source, key, value, inner);
            }
        }
    }

    fn read_value(&mut self, source: &str, key: &str, json: &str, place: Place) {
        let is_arguments = ARGUMENT_KEYS.contains(&key);
        match json.as_bytes().first() {
            Some(b'{') => self.read_object(source, json, place),
            Some(b'[') => {
                for element in json::elements(json) {
                    self.read_object(source, element, place.clone());
                }
            }
            Some(b'"')
                if place.is_in_delta
                    && (is_arguments || TEXT_KEYS.contains(&key))
                    && json != r#""""# =>
            {
                self.fragments.push(Fragment {
                    range: json::position(source, json),
                    scope: place.scope.unwrap_or_default(),
                    path: place.path,
                    is_arguments,
                    text: json::string(json).unwrap_or_default().into_owned(),
                    is_changed: false,
                });
            }
            _ => {}
        }
    }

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
