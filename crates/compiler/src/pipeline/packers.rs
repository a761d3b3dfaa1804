//! Creates the packer of each section of a call.

use cuecard_core::Tool;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Role};
use cuecard_wire::ToolChoice;
use serde_json::Value;

use super::call::Call;
use crate::budget::{
    Candidate, Entry, FileCandidates, FilePacker, HistoryOptions, HistoryPacker, SectionPacker,
    TextPacker, ToolOrder, ToolPacker,
};
use crate::ir::{ContextItem, KeptAs, Text, ToolSet};
use crate::load::section::{SectionKind, SectionPlan};
use crate::load::{InputType, Overflow};
use crate::rank::{Query, tool_scores};
use crate::template::BoundValue;

impl Call<'_> {
    /// Returns the sections with their packers, in request order.
    pub(super) fn entries<'s>(
        &'s self,
        chunks: &Range<usize>,
        reader: Option<&'s Tool>,
    ) -> Result<Vec<Entry<'s>>, Diagnostic> {
        let plans = self.prompt.sent_plans();
        // The question is a section that prints a `text` input, or that prints only a value.
        let is_question = |&(index, plan): &(usize, &SectionPlan)| {
            let reads_text = || {
                plan.inputs().iter().any(|&input| self.prompt.inputs[input].kind == InputType::Text)
            };
            let mut texts =
                self.rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User
                && plan.priority.is_none()
                && texts.any(|text| reads_text() || !text.has_authored_text())
        };
        let question = plans.iter().rposition(is_question);
        let has_user_text = |&(index, plan): &(usize, &SectionPlan)| {
            let mut texts =
                self.rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User && texts.any(Text::has_untrusted_text)
        };
        let last_user_text = plans.iter().rposition(has_user_text).max(question);
        let sections = plans.into_iter().enumerate().map(|(position, (index, plan))| {
            let question_follows = question > Some(position);
            let user_text_follows = last_user_text > Some(position);
            let packer =
                self.packer(index, chunks, reader.is_some(), question_follows, user_text_follows)?;
            Ok(Entry::section(plan, self.rendered[index].is_ok(), packer))
        });
        let counter = self.context.counter;
        let own_tools = self.prompt.tools_entry("tools", &self.prompt.tools, counter);
        let reader = reader.and_then(|tool| {
            self.prompt.tools_entry(tool.name(), std::slice::from_ref(tool), counter)
        });
        own_tools.into_iter().map(Ok).chain(sections).chain(reader.map(Ok)).collect()
    }

    /// Creates the packer for the section at `index`. The last two flags describe the sections after it.
    fn packer(
        &self,
        index: usize,
        chunks: &Range<usize>,
        has_reader: bool,
        question_follows: bool,
        user_text_follows: bool,
    ) -> Result<Box<dyn SectionPacker + '_>, Diagnostic> {
        let plan = &self.prompt.plans[index];
        let budget_context = self.context.budget_context(self.prompt, self.guard_context);
        let item = self.prompt.context_item(plan, plan.alternatives().first());
        let candidates = match &self.rendered[index] {
            Ok(candidates) => candidates,
            Err(reason) => {
                let left_out = vec![Candidate { item, text: Err(*reason) }];
                return Ok(Box::new(TextPacker::new(plan, budget_context, left_out)));
            }
        };
        let trust = |input: usize| self.prompt.inputs[input].trust;
        let query =
            || (!plan.rank_by.is_empty()).then(|| Query::new(plan, self.bound, self.guard_context));
        Ok(match (&plan.kind, plan.source_input().map(|input| &self.bound[input])) {
            (SectionKind::Files(files), _) if let Some(selection) = &self.selections[index] => {
                let all = selection.ranked.len();
                let chunks = if plan.overflow == Overflow::Split {
                    chunks.start.min(all)..chunks.end.min(all)
                } else {
                    0..all
                };
                let candidates = FileCandidates {
                    selection,
                    ranked: &selection.ranked[chunks],
                    trust: trust(files.input),
                    scope: self.scope,
                };
                Box::new(FilePacker::new(plan, files, budget_context, candidates))
            }
            (SectionKind::History(history), Some(BoundValue::Messages(messages))) => {
                let options = HistoryOptions {
                    trust: trust(history.input),
                    available_tokens: self.token_budget.tokens(),
                    contains_question: !question_follows,
                    user_text_follows,
                    query: query(),
                    readable_as: has_reader.then(|| &*self.prompt.inputs[history.input].name),
                    environment: self.context.environment,
                    summary: history
                        .summary
                        .as_ref()
                        .and_then(|summary| self.given_text(summary.input)),
                    summary_end: self
                        .context
                        .inherited
                        .and_then(|run| run.summary_ends.get(&plan.id).copied())
                        .unwrap_or(usize::MAX),
                };
                Box::new(HistoryPacker::new(plan, history, budget_context, messages, options, item))
            }
            (SectionKind::Tools { input }, Some(BoundValue::Tools(set))) => {
                let escaper = budget_context.escaper.for_trust(trust(*input));
                let sanitizers = (escaper, self.guard_context.scanner_for(&[*input]));
                let item = ContextItem { version: Some(set.version.clone()), ..item };
                let packer = ToolPacker::new(
                    budget_context.counter,
                    Some(sanitizers),
                    &set.tools,
                    plan.limit,
                    item,
                );
                Box::new(match query() {
                    Some(query) => packer.with_order(self.ranked_tools(set, query)?),
                    None => packer,
                })
            }
            _ => Box::new(TextPacker::new(plan, budget_context, candidates.clone())),
        })
    }

    /// Returns the name and the text of the `input` at this index, unless it is missing or blank.
    fn given_text(&self, input: usize) -> Option<(Arc<str>, &str)> {
        let BoundValue::Value(value) = &self.bound[input] else { return None };
        let text = value.as_str().filter(|text| !text.trim().is_empty())?;
        Some((self.prompt.inputs[input].name.clone(), text))
    }

    /// Orders the tools by relevance, after those that `tool_choice` names or that a history has called.
    fn ranked_tools(&self, set: &ToolSet, query: Query<'_>) -> Result<ToolOrder, Diagnostic> {
        let parameters = self
            .prompt
            .parameters
            .for_call(self.context.counter.model().api, self.context.parameters);
        let needs_call =
            parameters.get("tool_choice").and_then(ToolChoice::parse) == Some(ToolChoice::Required);
        let query = if needs_call { query.without_min_score() } else { query };
        let scores = tool_scores(set, &query, self.context.environment, self.context.memos)?;
        let chosen = parameters.get("tool_choice").map(chosen_tools).unwrap_or_default();
        let histories = self.bound.iter().filter_map(|input| {
            if let BoundValue::Messages(history) = input { Some(history) } else { None }
        });
        let calls = histories.flat_map(|history| history.iter().flat_map(Message::tool_calls));
        let called: BTreeSet<&str> = calls.map(|call| call.name.as_str()).collect();
        Ok(ToolOrder::ranked(&set.tools, &scores, self.prompt.locale, |tool| {
            let name = tool.name();
            if chosen.contains(&name) {
                Some(KeptAs::ToolChoice)
            } else {
                called.contains(name).then_some(KeptAs::Called)
            }
        }))
    }
}

/// Returns the tools that a `tool_choice` names, alone or in a list of allowed tools.
fn chosen_tools(choice: &Value) -> Vec<&str> {
    let allowed =
        choice.get("allowed_tools").unwrap_or(choice)["tools"].as_array().into_iter().flatten();
    let named = |choice| {
        if let Some(ToolChoice::Named(name)) = ToolChoice::parse(choice) {
            Some(name)
        } else {
            None
        }
    };
    allowed.chain([choice]).filter_map(named).collect()
}
