//! Writes the running summary of the turns that a history drops. Only turns that no cached summary covers are sent to
//! the summarizing prompt.

use cuecard_compiler::{Compiled, Inherited, Inputs, Reason, Summarizer};
use cuecard_core::Role;
use cuecard_core::conversation::Message;

use super::state::{RunFailure, RunState};
use super::summary_cache::prefix_hashes;
use crate::runtime::Run;

/// Returns the positions in `turns` at which a summary can end: those that do not separate a tool call from its result.
fn boundaries(turns: &[Message]) -> Vec<usize> {
    (1..=turns.len())
        .filter(|&end| turns.get(end).is_none_or(|next| next.role != Role::Tool))
        .collect()
}

/// Returns whether `compiled` lacks a whole item because of its size.
fn drops_items(compiled: &Compiled) -> bool {
    let is_for_size = |reason| {
        matches!(
            reason,
            Reason::Budget | Reason::MaxTokens | Reason::Limit | Reason::Step | Reason::Relevance
        )
    };
    compiled.manifest.pieces.iter().any(|item| item.reason.is_some_and(is_for_size))
}

impl Run<'_> {
    /// Returns the inputs with each summary that the request needs and the caller has not passed, and the values that
    /// writing them masked. Returns `None` if there is no such summary.
    pub(super) async fn add_summaries(
        self,
        state: &mut RunState,
    ) -> Result<Option<(Inputs, Inherited)>, RunFailure> {
        let mut added: Option<(Inputs, Inherited)> = None;
        for summarizer in
            self.prompt.summarizers().iter().filter(|summarizer| !summarizer.is_given(self.inputs))
        {
            let mut covered = 0;
            // Adding the summary can make a section with the same priority take more, so check again with it.
            loop {
                let run = added.as_ref().map_or(self, |(inputs, inherited)| Run {
                    inputs,
                    inherited: Some(inherited),
                    ..self
                });
                // The call itself reports a compile error, or falls back to another model.
                let end = run
                    .trial_compile()
                    .await
                    .map_or(0, |compiled| compiled.turns_to_summarize(summarizer));
                if end <= covered {
                    break;
                }
                let mut inherited = run.inherited.cloned().unwrap_or_default();
                let turns = &summarizer.history(self.inputs)?[..end];
                let summary = run.summarize(summarizer, turns, &mut inherited, state).await?;
                inherited.set_summarized(summarizer, end);
                added = Some((
                    run.inputs.clone().set(&*summarizer.step.input.name, summary),
                    inherited,
                ));
                covered = end;
            }
        }
        Ok(added)
    }

    /// Returns the summary of `turns`, which it builds from the longest cached one.
    async fn summarize(
        self,
        summarizer: &Summarizer,
        turns: &[Message],
        inherited: &mut Inherited,
        state: &mut RunState,
    ) -> Result<String, RunFailure> {
        let step = &summarizer.step;
        let options = self.step_options(step);
        let hashes = prefix_hashes(
            &format!("{} {:?}", step.prompt.identity().checksum, options.model),
            turns,
        );
        let candidates: Vec<_> =
            boundaries(turns).into_iter().map(|end| (end, hashes[end].clone())).collect();
        let find = move |run: Run<'_>| {
            candidates
                .iter()
                .rev()
                .find_map(|(end, hash)| Some((*end, run.runtime.cached_summary(hash)?)))
        };
        let (mut covered, mut summary) = self.offload(|| false, find).await.unwrap_or_default();
        while covered < turns.len() {
            let rest = &turns[covered..];
            let mut ends = boundaries(rest);
            // The turns may exceed the summarizing prompt's own budget, and are then taken in parts.
            let (count, inputs) = loop {
                let count = ends[ends.len() - 1];
                let inputs = summarizer.inputs(&summary, &rest[..count]);
                let trial = Run {
                    prompt: &step.prompt,
                    inputs: &inputs,
                    options: &options,
                    has_soft_reserve: false,
                    ..self
                };
                if ends.len() == 1
                    || trial.trial_compile().await.is_ok_and(|compiled| !drops_items(&compiled))
                {
                    break (count, inputs);
                }
                ends.truncate(ends.len() / 2);
            };
            let values = self.step_values(step, inputs, inherited, state).await?;
            let texts = values
                .iter()
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            summary = Vec::from_iter(texts).join("\n\n").trim().to_owned();
            covered += count;
            let entry = (hashes[covered].clone(), summary.clone());
            self.offload(|| false, move |run| run.runtime.cache_summary(&entry.0, &entry.1)).await;
        }
        Ok(summary)
    }
}
