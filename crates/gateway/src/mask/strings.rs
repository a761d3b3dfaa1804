//! Visits the text in one item of a request, such as a message or a tool, and applies edits to it.
//!
//! Every string is visited unless it is known not to be text, so that fields which providers add later are covered.

use cuecard_api::invalid_request;
use cuecard_core::Diagnostic;
use cuecard_guard::{map_escaped_strings, map_scalars, quote_masked_numbers};

use crate::json::{self, Fields, MAX_DEPTH};
use crate::translate::carrier;

/// The keys of identifiers, addresses and binary data, which must reach the provider unchanged.
const OPAQUE_KEYS: [&str; 17] = [
    "approval_request_id",
    "audio_url",
    "call_id",
    "file_data",
    "file_id",
    "file_url",
    "id",
    "image_url",
    "item_id",
    "model",
    "role",
    "signature",
    "thought_signature",
    "tool_call_id",
    "tool_use_id",
    "type",
    "video_url",
];

/// The types of object that hold media, encrypted data, or credentials for a server that the provider calls.
const OPAQUE_TYPES: [&str; 14] = [
    "audio_url",
    "base64",
    "computer_screenshot",
    "image",
    "image_generation_call",
    "image_url",
    "input_audio",
    "input_image",
    "input_video",
    "mcp",
    "reasoning.encrypted",
    "redacted_thinking",
    "url",
    "video_url",
];

/// The keys of text that the model certainly reads.
const CONTENT_KEYS: [&str; 8] =
    ["content", "input", "instructions", "output", "stderr", "stdout", "system", "text"];

/// Who wrote a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Author {
    /// The application: system text, tool definitions and parameters.
    Application,
    User,
    Model,
    /// A tool or a document.
    Tool,
}

impl Author {
    /// Returns the author of the top-level field `key`, unless its items say otherwise.
    pub(super) fn of_field(key: &str) -> Self {
        match key {
            "messages" | "input" => Self::User,
            "documents" => Self::Tool,
            _ => Self::Application,
        }
    }

    /// Returns the author of an object with the given `role` and `type`, if those show it.
    fn of_object(role: &str, kind: &str) -> Option<Self> {
        let is_result =
            kind.ends_with("_output") || kind.ends_with("_result") || kind == "document";
        match role {
            "system" | "developer" => Some(Self::Application),
            "assistant" => Some(Self::Model),
            "tool" | "function" => Some(Self::Tool),
            _ if is_result => Some(Self::Tool),
            _ if kind.ends_with("_call") || kind == "reasoning" => Some(Self::Model),
            _ => None,
        }
    }
}

/// A text inside an item.
pub(super) struct Visited<'a> {
    pub(super) text: &'a str,
    pub(super) author: Author,
    /// The name of the tool call argument that has this text as its value, or else empty.
    pub(super) argument: &'a str,
    /// Whether the text certainly counts towards the context window.
    pub(super) is_content: bool,
    /// Whether the text is a decoded part of one that was visited before, and so adds nothing to the request's size.
    pub(super) is_repeat: bool,
}

/// What a visit found out about an item.
#[derive(Default)]
pub(super) struct Outcome {
    /// The item's JSON, if any text was replaced.
    pub(super) edited: Option<String>,
    /// Whether the model wrote the item.
    pub(super) is_from_model: bool,
    /// Whether the item has a provider's summary, which replaces the items before it.
    pub(super) has_compaction: bool,
    /// Whether the item has provider data from a translated response.
    pub(super) has_provider_data: bool,
}

/// Calls `edit` with each text of `item`, which belongs to the top-level field `key`. If `edit` returns a string,
/// that replaces the text.
pub(super) fn visit(
    key: &str,
    item: &str,
    edit: impl FnMut(Visited<'_>) -> Option<String>,
) -> Result<Outcome, Diagnostic> {
    let mut visitor = Visitor { item, copied: 0, edit, outcome: Outcome::default() };
    let may_be_content = matches!(key, "messages" | "input" | "system" | "instructions");
    visitor.value(item, Place { key, author: Author::of_field(key), may_be_content, depth: 0 })?;
    if let Some(edited) = &mut visitor.outcome.edited {
        *edited += &item[visitor.copied..];
    }
    Ok(visitor.outcome)
}

/// Where a value is in its item.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The key of the value, or of the list that contains it.
    key: &'a str,
    author: Author,
    /// This is false inside reasoning, which providers may discard, and inside tools and parameters.
    may_be_content: bool,
    depth: usize,
}

struct Visitor<'a, E> {
    item: &'a str,
    /// How many bytes of `item` the edited copy covers.
    copied: usize,
    edit: E,
    outcome: Outcome,
}

impl<E: FnMut(Visited<'_>) -> Option<String>> Visitor<'_, E> {
    fn value(&mut self, json: &str, place: Place<'_>) -> Result<(), Diagnostic> {
        if place.depth > MAX_DEPTH {
            return Err(invalid_request(format!(
                "the body is nested more than {MAX_DEPTH} levels deep"
            )));
        }
        // The keys of these values are chosen by users, so they may label a secret, and none is opaque.
        let is_arguments = match place.key {
            "input" | "arguments" => place.author == Author::Model,
            key => matches!(key, "metadata" | "variables"),
        };
        match json.as_bytes().first() {
            Some(b'{') => match is_arguments.then(|| self.arguments(json, place)).flatten() {
                Some(edited) if edited != json => self.replace(json, &edited),
                Some(_) => {}
                None => self.object(json, place)?,
            },
            Some(b'[') => {
                for element in json::elements(json) {
                    self.value(element, Place { depth: place.depth + 1, ..place })?;
                }
            }
            Some(b'"')
                if !OPAQUE_KEYS.contains(&place.key) && !place.key.starts_with("encrypted_") =>
            {
                let text = json::string(json).unwrap_or_default();
                let is_content = place.may_be_content && CONTENT_KEYS.contains(&place.key);
                let edited =
                    is_arguments.then(|| self.arguments(&text, place)).flatten().or_else(|| {
                        (self.edit)(Visited {
                            text: &text,
                            author: place.author,
                            argument: "",
                            is_content,
                            is_repeat: false,
                        })
                    });
                let edited =
                    self.escaped_strings(edited.as_deref().unwrap_or(&text), place).or(edited);
                if let Some(edited) = edited.filter(|edited| *edited != text) {
                    self.replace(json, &json::to_text(edited));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn object(&mut self, json: &str, place: Place<'_>) -> Result<(), Diagnostic> {
        let fields = Fields::of(json);
        let kind = fields.text("type");
        let author = Author::of_object(&fields.text("role"), &kind).unwrap_or(place.author);
        self.outcome.is_from_model |= author == Author::Model;
        self.outcome.has_compaction |= kind == "compaction";
        self.outcome.has_provider_data |= author == Author::Model && carrier::is_in(&fields);
        // Signed reasoning is never restored, so it still has the placeholders that the model wrote.
        let is_signed = author == Author::Model && !fields.text("signature").is_empty();
        if is_signed || OPAQUE_TYPES.contains(&&*kind) {
            return Ok(());
        }
        let may_be_content = place.may_be_content && !kind.starts_with("reasoning");
        for (key, value) in fields.iter() {
            self.value(value, Place { key, author, may_be_content, depth: place.depth + 1 })?;
        }
        Ok(())
    }

    /// Edits the keys and values of a tool call's arguments. Returns `None` if they are not JSON.
    fn arguments(&mut self, json: &str, place: Place<'_>) -> Option<String> {
        map_scalars(json, |argument, text| {
            (self.edit)(Visited {
                text,
                author: place.author,
                argument,
                is_content: place.may_be_content,
                is_repeat: false,
            })
        })
    }

    /// Edits the strings of a tool's JSON `result` as they read when decoded. Returns `None` if there is no need to.
    fn escaped_strings(&mut self, result: &str, place: Place<'_>) -> Option<String> {
        if place.author != Author::Tool || !result.contains('\\') {
            return None;
        }
        map_escaped_strings(&quote_masked_numbers(result), |argument, text| {
            (self.edit)(Visited {
                text,
                author: place.author,
                argument,
                is_content: false,
                is_repeat: true,
            })
        })
    }

    /// Replaces `part` of the item. Parts must be replaced in order.
    fn replace(&mut self, part: &str, replacement: &str) {
        let range = json::position(self.item, part);
        self.outcome
            .edited
            .get_or_insert_default()
            .extend([&self.item[self.copied..range.start], replacement]);
        self.copied = range.end;
    }
}
