//! The parts of a request that belong to no section: the safety rules, the explanation of delimiter
//! tags, the output format and a repair request. They are never dropped.

use std::sync::Arc;

use cuecard_core::{Role, truncate_text};
use cuecard_tokens::Counter;
use serde_json::{Map, Value};

use super::parameters::CallParameters;
use crate::emit::{BuiltInText, Draft, Format};
use crate::env::Repair;
use crate::guard::{BudgetContext, SanitizedText, ScanResult};
use crate::ir::{Delimiting, Text};
use crate::load::Prompt;

/// How much of an invalid response is quoted. The model rewrites it from scratch, so the start is
/// enough.
const QUOTED_BYTES: usize = 2000;

/// The sanitized fixed parts of one request.
pub(crate) struct FixedContent<'a> {
    prompt: &'a Prompt,
    /// The safety rules at the start of the request.
    opening_rules: Option<SanitizedText>,
    /// The copy of the safety rules at the end of the request.
    closing_rules: Option<SanitizedText>,
    pub(crate) format: Format,
    /// The prompt's parameters for this model's API.
    pub(crate) parameters: Map<String, Value>,
    call_parameters: CallParameters,
    /// An invalid response and the instruction to correct it.
    repair: Vec<(Role, String)>,
}

/// The manifest data of one fixed part.
pub(crate) struct FixedPart {
    pub(crate) id: Arc<str>,
    pub(crate) role: Option<Role>,
    pub(crate) tokens: usize,
    pub(crate) scan_result: ScanResult,
    /// Whether the manifest lists the part after the sections rather than before them.
    pub(crate) is_last: bool,
}

impl<'a> FixedContent<'a> {
    pub(crate) fn new(prompt: &'a Prompt, rules: &[Text], context: BudgetContext<'_>) -> Self {
        let rules: Vec<&Text> = rules.iter().filter(|rule| !rule.is_blank()).collect();
        let list = |heading: &str| {
            let mut text = Text::default();
            text.push_authored(heading);
            for (rule, number) in rules.iter().zip(1..) {
                text.push_authored(&format!("\n{number}. "));
                text.append(rule);
            }
            (!rules.is_empty()).then(|| text.sanitize(context, None))
        };
        let call_parameters = CallParameters::new(context);
        Self {
            prompt,
            opening_rules: list(context.locale.safety_heading()),
            closing_rules: if prompt.safety_repeat {
                list(context.locale.safety_closing_heading())
            } else {
                None
            },
            format: Format::new(prompt, &context.counter),
            parameters: prompt
                .parameters
                .for_call(context.counter.model().api, &call_parameters.fields),
            call_parameters,
            repair: Vec::new(),
        }
    }

    /// Adds the messages that request a `repair`, after all sections.
    pub(crate) fn with_repair(
        self,
        repair: Option<Repair<'_>>,
        context: BudgetContext<'_>,
    ) -> Self {
        let Some(Repair { reply, violation }) = repair else { return self };
        let escape_excerpt =
            |text| context.escaper.escape(&truncate_text(text, QUOTED_BYTES), &mut 0).into_owned();
        let instruction = context.locale.repair(&escape_excerpt(violation));
        Self {
            repair: vec![(Role::Assistant, escape_excerpt(reply)), (Role::User, instruction)],
            ..self
        }
    }

    /// Returns the variables for the server's chat template, such as `enable_thinking`.
    pub(super) fn template_variables(&self) -> Option<&Map<String, Value>> {
        self.parameters.get("chat_template_kwargs")?.as_object()
    }

    /// Returns the tokens of the output schema and of the parameters that the model may read.
    pub(super) fn tokens_outside_messages(&self) -> usize {
        self.format.schema_tokens + self.call_parameters.tokens
    }

    pub(super) fn has_opening_rules(&self) -> bool {
        self.opening_rules.is_some()
    }

    pub(super) fn delimiting(&self) -> Delimiting {
        self.opening_rules.as_ref().map_or(Delimiting::None, |rules| rules.delimiting)
    }

    /// Returns the tokens that the explanation of delimiter tags would add to `draft`.
    pub(super) fn explanation_tokens(&self, draft: &Draft, counter: &Counter<'_>) -> usize {
        let join_tokens = if draft.has_system_text() {
            counter.text(&self.prompt.separator)
        } else {
            counter.framing_tokens(Role::System)
        };
        join_tokens + counter.text(self.prompt.locale.delimiter_explanation())
    }

    /// Builds a draft with the fixed parts around the sections that `write` adds.
    pub(super) fn draft(&self, delimiting: Delimiting, write: impl FnOnce(&mut Draft)) -> Draft {
        let mut draft = Draft::default();
        if let Some(rules) = &self.opening_rules {
            draft.push_text(Role::System, "", &rules.text);
        }
        write(&mut draft);
        for (role, text) in &self.repair {
            draft.push_text(*role, &self.prompt.separator, text);
        }
        let explanation =
            |when| (delimiting == when).then(|| self.prompt.locale.delimiter_explanation());
        draft.add_built_in_text(&BuiltInText {
            separator: &self.prompt.separator,
            system: self
                .format
                .instruction
                .as_deref()
                .into_iter()
                .chain(explanation(Delimiting::Declared))
                .collect(),
            system_if_any: explanation(Delimiting::ContentDependent),
            closing_rules: self.closing_rules.as_ref().map(|rules| &*rules.text),
        });
        draft
    }

    /// Returns the size of each fixed part that the request contains.
    pub(super) fn parts(&self, delimiting: Delimiting, counter: &Counter<'_>) -> Vec<FixedPart> {
        let part = |id: &str, role, tokens| FixedPart {
            id: id.into(),
            role,
            tokens,
            scan_result: ScanResult::default(),
            is_last: false,
        };
        let in_system = |id, text: &str| part(id, Some(Role::System), counter.text(text));
        let opening_rules = self.opening_rules.as_ref().map(|rules| FixedPart {
            scan_result: rules.scan_result.clone(),
            ..in_system("safety", &rules.text)
        });
        let closing_rules = self.closing_rules.as_ref().map(|rules| FixedPart {
            is_last: true,
            ..part("safety_repeat", None, counter.text(&rules.text))
        });
        let schema_id =
            if self.format.instruction.is_some() { "output_schema" } else { "output_format" };
        let schema_tokens = self.format.schema_tokens;
        let repair = self.repair.iter().map(|(_, text)| counter.text(text)).sum();
        let CallParameters { tokens, scan_result, .. } = &self.call_parameters;
        let parameters = (*tokens > 0 || !scan_result.is_empty()).then(|| FixedPart {
            scan_result: scan_result.clone(),
            ..part("parameters", None, *tokens)
        });
        let parts = [
            opening_rules,
            (delimiting != Delimiting::None)
                .then(|| in_system("fences", self.prompt.locale.delimiter_explanation())),
            self.format.instruction.as_ref().map(|text| in_system("output_format", text)),
            (schema_tokens > 0).then(|| part(schema_id, None, schema_tokens)),
            parameters,
            (repair > 0).then(|| FixedPart { is_last: true, ..part("repair", None, repair) }),
            closing_rules,
        ];
        parts.into_iter().flatten().collect()
    }
}
