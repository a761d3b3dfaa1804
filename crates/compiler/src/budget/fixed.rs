//! The parts of a request that are no section's: safety rules, the explanation of fences and the
//! output format. They are never dropped.

use std::sync::Arc;

use cuecard_core::{Role, StructuredOutput};
use cuecard_tokens::Counter;

use super::supply::Meter;
use crate::emit::{Draft, Extras};
use crate::guard::Marks;
use crate::load::{Output, Prompt};
use crate::render::{Fencing, Sealed, Text};

pub(crate) struct Fixed<'a> {
    prompt: &'a Prompt,
    opening: Option<Sealed>,
    closing: Option<Sealed>,
    /// The output format in words, for a model whose API cannot be told it.
    format_text: Option<String>,
    /// The tokens of a schema that is sent beside the messages.
    pub(crate) schema_tokens: usize,
}

/// One of the fixed parts, for the manifest.
pub(crate) struct FixedPart {
    pub(crate) id: Arc<str>,
    pub(crate) role: Option<Role>,
    pub(crate) tokens: usize,
    pub(crate) marks: Marks,
    pub(crate) is_last: bool,
}

impl<'a> Fixed<'a> {
    pub(crate) fn new(prompt: &'a Prompt, rules: &[Text], meter: Meter<'_>) -> Self {
        let rules: Vec<&Text> = rules.iter().filter(|rule| !rule.is_blank()).collect();
        let list = |heading: &str| {
            let mut text = Text::default();
            text.push_authored(heading);
            for (rule, number) in rules.iter().zip(1..) {
                text.push_authored(&format!("\n{number}. "));
                text.append(rule);
            }
            (!rules.is_empty()).then(|| text.seal(meter, None))
        };
        let (format_text, schema_tokens) =
            match (&prompt.output, meter.counter.model().structured_output) {
                (Output::Text, _) => (None, 0),
                (Output::Json(Some(schema)), StructuredOutput::JsonSchema) => {
                    (None, meter.counter.schema(schema))
                }
                (Output::Json(schema), _) => (Some(meter.locale.json_reply(schema.as_ref())), 0),
            };
        Self {
            prompt,
            opening: list(meter.locale.safety_heading()),
            closing: list(meter.locale.safety_closing_heading()).filter(|_| prompt.safety_repeat),
            format_text,
            schema_tokens,
        }
    }

    pub(super) fn has_opening(&self) -> bool {
        self.opening.is_some()
    }

    pub(super) fn fencing(&self) -> Fencing {
        self.opening.as_ref().map_or(Fencing::None, |rules| rules.fencing)
    }

    /// What explaining fences adds to `draft`.
    pub(super) fn fence_fee(&self, draft: &Draft, counter: &Counter<'_>) -> usize {
        let joint = if draft.has_system_text() {
            counter.text(&self.prompt.separator)
        } else {
            counter.frame(Role::System)
        };
        joint + counter.text(self.prompt.locale.fences())
    }

    /// A draft of the fixed parts around what `write` adds, which has such `fencing`.
    pub(super) fn draft(&self, fencing: Fencing, write: impl FnOnce(&mut Draft)) -> Draft {
        let mut draft = Draft::default();
        if let Some(rules) = &self.opening {
            draft.text(Role::System, "", &rules.text);
        }
        write(&mut draft);
        let explanation = |when| (fencing == when).then(|| self.prompt.locale.fences());
        draft.add(&Extras {
            separator: &self.prompt.separator,
            system: self
                .format_text
                .as_deref()
                .into_iter()
                .chain(explanation(Fencing::ByType))
                .collect(),
            system_if_any: explanation(Fencing::ByValue),
            closing: self.closing.as_ref().map(|rules| &*rules.text),
        });
        draft
    }

    pub(super) fn parts(&self, fencing: Fencing, counter: &Counter<'_>) -> Vec<FixedPart> {
        let part = |id: &str, role, tokens| FixedPart {
            id: id.into(),
            role,
            tokens,
            marks: Marks::default(),
            is_last: false,
        };
        let in_system = |id, text: &str| part(id, Some(Role::System), counter.text(text));
        let opening = self.opening.as_ref().map(|rules| FixedPart {
            marks: rules.marks.clone(),
            ..in_system("safety", &rules.text)
        });
        let closing = self.closing.as_ref().map(|rules| FixedPart {
            is_last: true,
            ..part("safety_repeat", None, counter.text(&rules.text))
        });
        let parts = [
            opening,
            (fencing != Fencing::None).then(|| in_system("fences", self.prompt.locale.fences())),
            self.format_text.as_ref().map(|text| in_system("output_format", text)),
            (self.schema_tokens > 0).then(|| part("output_format", None, self.schema_tokens)),
            closing,
        ];
        parts.into_iter().flatten().collect()
    }
}
