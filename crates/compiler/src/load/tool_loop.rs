//! Extends a prompt for a tool loop: it gets the caller's tools, and a last section for the loop's own turns.

use std::sync::Arc;

use cuecard_core::{Api, Role, Tool};
use cuecard_wire::ToolChoice;
use serde_json::{Map, Value, json};

use super::section::{History, SectionKind, SectionPlan};
use super::{Cache, InputDeclaration, InputType, Overflow, Prompt};
use crate::ir::{Inputs, Trust};

/// The name of the input and of the section that hold the tool calls and results of a loop.
pub const TOOL_STEPS_INPUT: &str = "tool_steps";

impl Prompt {
    /// Returns the prompt and the inputs for a loop that offers `tools`.
    ///
    /// If the prompt has a `tools` input that the call omits, they go there, so that its section can rank them. A tool
    /// that the prompt or the inputs already define keeps that definition.
    pub fn for_tool_loop(
        mut self,
        inputs: &Inputs,
        tools: impl Iterator<Item = Tool>,
    ) -> (Self, Inputs) {
        let tool_inputs = || self.inputs.iter().filter(|input| input.kind == InputType::Tools);
        let mut defined = self.tools();
        defined.extend(tool_inputs().flat_map(|input| inputs.tools(input)));
        let added: Vec<Tool> =
            tools.filter(|tool| defined.iter().all(|known| known.name() != tool.name())).collect();
        let omitted =
            tool_inputs().find(|input| input.default.is_none() && !inputs.has_value(&input.name));
        let inputs = match omitted {
            Some(input) => {
                inputs.clone().set(&*input.name, json!(added)).with_prepared_tools(&self)
            }
            None => {
                self.tools.extend(added);
                inputs.clone()
            }
        };
        self.add_steps_section();
        self.is_tool_loop = true;
        (self, inputs)
    }

    /// Returns whether the prompt's `parameters`, or those of the `call`, make the model call a tool.
    pub fn forces_tool_call(&self, api: Api, call: &Map<String, Value>) -> bool {
        let parameters = self.parameters.for_call(api, call);
        matches!(
            parameters.get("tool_choice").and_then(ToolChoice::parse),
            Some(ToolChoice::Required | ToolChoice::Named(_))
        )
    }

    /// Returns whether this prompt comes from [`Self::for_tool_loop`].
    pub fn is_tool_loop(&self) -> bool {
        self.is_tool_loop
    }

    /// Adds a history that shares the budget with the most important optional sections. It takes its guard policy and
    /// its `tool_results` from the prompt's own history, where its turns will be on the next call.
    fn add_steps_section(&mut self) {
        let Some(last) = self.plans.last() else { return };
        let history = self.plans.iter().rev().find_map(|plan| plan.history());
        let history_input = history.map(|history| &self.inputs[history.input]);
        let input = InputDeclaration {
            name: TOOL_STEPS_INPUT.into(),
            kind: InputType::Messages,
            optional: true,
            description: None,
            default: None,
            trust: history_input
                .map(|input| input.trust)
                .filter(|trust| *trust != Trust::Trusted)
                .unwrap_or(Trust::Inline),
            guard: history_input.and_then(|input| input.guard.clone()),
            is_verbatim: history_input.is_some_and(|input| input.is_verbatim),
            is_declared: true,
            is_document: false,
            is_only_for_steps: false,
            location: None,
        };
        let is_cached = self.plans.iter().all(|plan| plan.cache != Some(Cache::Off));
        let plan = SectionPlan {
            id: input.name.clone(),
            anchor: last.anchor.clone(),
            role: Role::User,
            when: Vec::new(),
            requires: Vec::new(),
            priority: self.plans.iter().filter_map(|plan| plan.priority).max().or(Some(0)),
            order: i64::MAX,
            max_tokens: None,
            overflow: Overflow::Drop,
            separator: self.separator.clone(),
            send: true,
            is_read: false,
            limit: None,
            rank_by: Vec::new(),
            min_score: None,
            min_pieces: 0,
            cache: is_cached.then_some(Cache::Minutes),
            ends_stable_prefix: false,
            kind: SectionKind::History(History {
                input: self.inputs.len(),
                step: self.budget.step,
                tool_results: history.map(|history| history.tool_results).unwrap_or_default(),
                keep_first: None,
                summary: None,
            }),
        };
        self.inputs.push(input);
        self.plans.push(Arc::new(plan));
    }
}
