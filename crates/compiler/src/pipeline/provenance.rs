//! Collects the texts that a response's tool arguments and links may have come from.

use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Locator, Role, Tool};
use cuecard_guard::{Guard, Provenance, ProvenancePolicy, TextSource};

use super::Compiled;
use super::call::Call;
use crate::ir::{Inputs, SpanOrigin, Taint, Text};
use crate::load::{InputDeclaration, InputType, Prompt, convert};
use crate::template::BoundValue;

/// No tokenizer averages this many bytes per token, so a text cannot have been sent beyond that length.
const MAX_BYTES_PER_TOKEN: usize = 16;

impl Call<'_> {
    /// Adds what the templates printed to `provenance`.
    pub(super) fn add_template_texts(&self, provenance: &mut Provenance) {
        for rule in &self.rules {
            self.add_text(&"safety".into(), rule, provenance);
        }
        for (plan, rendered) in self.prompt.plans.iter().zip(&self.rendered) {
            for text in
                rendered.iter().flatten().filter_map(|candidate| candidate.text.as_ref().ok())
            {
                self.add_text(&plan.id, text, provenance);
            }
        }
    }

    fn add_text(&self, section: &Arc<str>, text: &Text, provenance: &mut Provenance) {
        let max_bytes = self.token_budget.window.saturating_mul(MAX_BYTES_PER_TOKEN);
        for span in &text.spans {
            let text = &span.text[..span.text.floor_char_boundary(max_bytes)];
            let SpanOrigin::Untrusted(Taint { inputs, .. }) = &span.origin else {
                provenance.add_trusted(text);
                continue;
            };
            let mut inputs = inputs.iter().map(|&index| &self.prompt.inputs[index]);
            if let Some(input) = inputs.clone().find(|input| self.prompt.is_generated(input)) {
                provenance.add_generated(
                    text,
                    TextSource {
                        section: section.clone(),
                        name: input.name.clone(),
                        locator: None,
                    },
                );
            } else if let Some(input) = inputs.clone().find(|input| input.has_documents()) {
                let source = TextSource {
                    section: section.clone(),
                    name: input.name.clone(),
                    locator: None,
                };
                provenance.add_untrusted(text, source);
            } else if !inputs
                .any(|input| matches!(input.kind, InputType::Messages | InputType::Tools))
            {
                provenance.add_trusted(text);
            }
        }
    }
}

impl InputDeclaration {
    fn has_documents(&self) -> bool {
        !self.is_trusted() && (self.is_document || self.kind == InputType::Files)
    }
}

impl Prompt {
    /// Returns whether `input` holds what a model wrote, after it may have read documents.
    fn is_generated(&self, input: &InputDeclaration) -> bool {
        !input.is_trusted() && self.has_step(&input.name)
    }

    /// Returns the policy for the responses to this prompt, under the project's `settings`.
    pub fn provenance_policy(&self, settings: &Guard) -> Result<ProvenancePolicy, Diagnostic> {
        Ok(self.shared_guard(settings)?.provenance().clone())
    }

    /// Returns the trusted and the untrusted texts behind `compiled`, which was compiled with `inputs`.
    ///
    /// A history counts in full, because the model's own turns may repeat a value from a turn that is no longer sent.
    pub fn provenance(&self, inputs: &Inputs, compiled: &Compiled) -> Provenance {
        let mut provenance = Provenance::clone(&compiled.sources);
        for step in &compiled.step_sources {
            provenance.add_untrusted_of(step);
        }
        for (index, input) in self.inputs.iter().enumerate() {
            // A summary is sent with its history, and a document may have been read only by a step of the chain.
            let is_summary =
                self.summarizers.iter().any(|summarizer| summarizer.step.index == index);
            let is_step_document = input.has_documents() && input.is_only_for_steps;
            if input.kind != InputType::Messages && !is_summary && !is_step_document {
                continue;
            }
            let value = inputs.0.get(&*input.name).or(input.default.as_ref());
            match value.and_then(|value| convert(input, value).ok()) {
                Some(BoundValue::Messages(turns)) => {
                    self.add_history(index, &turns, &mut provenance);
                }
                Some(value) if is_summary => {
                    provenance.add_generated(&value.texts().join("\n"), self.source(index, None));
                }
                Some(value) => {
                    provenance.add_untrusted(&value.texts().join("\n"), self.source(index, None));
                }
                None => {}
            }
        }
        for tool in compiled.request.tools() {
            self.add_tool(tool, &mut provenance);
        }
        provenance
    }

    /// Adds the `turns` of the history in `input`.
    fn add_history(&self, input: usize, turns: &[Message], provenance: &mut Provenance) {
        for (turn, number) in turns.iter().zip(1..) {
            for call in turn.tool_calls() {
                provenance.add_arguments(&call.arguments);
            }
            for text in turn.texts() {
                match turn.role {
                    Role::Tool => provenance.add_untrusted(
                        text,
                        self.source(input, Some(Locator::Turn(number).to_string())),
                    ),
                    Role::Assistant => {}
                    _ => provenance.add_trusted(text),
                }
            }
        }
    }

    /// Adds the definition of `tool`. One that the prompt does not define may come from a third party's server.
    fn add_tool(&self, tool: &Tool, provenance: &mut Provenance) {
        let definition = tool.function().to_string();
        let is_untrusted =
            |input: &InputDeclaration| input.kind == InputType::Tools && !input.is_trusted();
        match self.inputs.iter().position(is_untrusted) {
            Some(input) if !self.tools.contains(tool) => {
                let source = || self.source(input, Some(format!("tool:{}", tool.name())));
                provenance.add_untrusted_destinations(&definition, source);
            }
            _ => provenance.add_trusted(&definition),
        }
    }

    fn source(&self, input: usize, locator: Option<String>) -> TextSource {
        let name = &self.inputs[input].name;
        let plan = self.plans.iter().find(|plan| plan.source_input() == Some(input));
        TextSource {
            section: plan.map_or(name, |plan| &plan.id).clone(),
            name: name.clone(),
            locator,
        }
    }
}
