//! Finds the texts in the JSON of a response or of a stream's event, whatever its protocol.

use std::ops::Range;

use crate::json::{self, Fields, MAX_DEPTH};

/// The keys under which a stream sends the next part of a text.
const TEXT_KEYS: [&str; 7] =
    ["content", "delta", "reasoning", "reasoning_content", "refusal", "text", "transcript"];

/// The keys under which a stream sends the next part of a tool call's arguments.
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "input", "partial_json"];

/// The next part of a streamed text.
pub(crate) struct Fragment {
    /// The position of the JSON string in its event.
    pub(crate) range: Range<usize>,
    /// The index of the choice, block or item that the text belongs to.
    pub(crate) scope: String,
    /// The keys and indices that lead to the text, which are the same for all of its fragments.
    pub(crate) path: String,
    pub(crate) is_arguments: bool,
    /// Whether a client shows the text, which it does not for a tool's input or result.
    pub(crate) is_shown: bool,
    pub(crate) text: String,
    /// Whether `text` differs from the JSON string.
    pub(crate) is_changed: bool,
}

/// The parts of a body or an event that need special treatment.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) signed: Vec<Range<usize>>,
    pub(crate) fragments: Vec<Fragment>,
    /// The positions of the complete texts that a client shows.
    pub(crate) whole_texts: Vec<Range<usize>>,
    /// The choices, blocks or items that the event ends.
    pub(crate) ended_scopes: Vec<String>,
}

/// The position of a value during a walk through JSON.
#[derive(Clone, Default)]
struct Place {
    scope: Option<String>,
    path: String,
    is_in_delta: bool,
    is_in_tool_use: bool,
    depth: usize,
}

impl Layout {
    pub(crate) fn of(json: &str) -> Self {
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
                    is_in_tool_use: place.is_in_tool_use
                        || kind.contains("_call")
                        || kind.ends_with("_result"),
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
                    is_shown: !is_arguments && !place.is_in_tool_use,
                    text: json::string(json).unwrap_or_default().into_owned(),
                    is_changed: false,
                });
            }
            Some(b'"') if !place.is_in_tool_use && TEXT_KEYS.contains(&key) => {
                self.whole_texts.push(json::position(source, json));
            }
            _ => {}
        }
    }
}
