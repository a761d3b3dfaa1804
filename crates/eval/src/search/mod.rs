//! The prompt optimizer's search, based on GEPA (Agrawal et al., "Reflective prompt evolution can
//! outperform reinforcement learning").
//!
//! Each round picks a parent from the candidates that are best on at least one case, and runs it on
//! a batch of training cases. Its failures guide two children: one with more few-shot examples, and
//! one with a rewritten template. A child is scored on the whole validation set only if it keeps up
//! with its parent on the first cases.

mod rewrite;
mod split;
mod types;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom as _, SliceRandom as _};

pub use self::rewrite::{accept_rewrite, protected_passages};
pub use self::split::Split;
pub use self::types::{Candidate, Draft, Example, Optimizer, Plan, StopReason};
use crate::Outcome;
use crate::summary::mean;

/// The number of training cases that the parent is run on in each round.
const BATCH_SIZE: usize = 16;

/// The maximum number of examples that a round adds, unless more are needed to cover every label.
const EXAMPLES_PER_ROUND: usize = 8;

/// The maximum number of training cases that the initial examples are drawn from.
const EXAMPLE_POOL_SIZE: usize = 1000;

/// How far a child's total fitness may trail its parent's on the first cases. This tolerates being
/// one case behind, which may well be chance.
const MAX_FITNESS_GAP: f64 = 1.5;

/// A search for a better prompt.
#[derive(Debug)]
pub struct Search<'a> {
    plan: Plan,
    split: &'a Split,
    rng: Xoshiro256PlusPlus,
    /// The candidates in order of creation, starting with the original prompt.
    pub candidates: Vec<Candidate>,
    /// The validation outcomes of each candidate that was not rejected, by candidate index.
    outcomes: BTreeMap<usize, Vec<Outcome>>,
    /// The few-shot examples available so far, by training case index.
    examples: BTreeMap<usize, Example>,
}

/// Scores an outcome for ranking. Partial credit is scaled down so that it only breaks ties.
fn fitness(outcome: &Outcome) -> f64 {
    let partial_credit = if outcome.error.is_some() {
        0.0
    } else {
        mean(outcome.checks.iter().map(|check| check.score)).unwrap_or(0.0)
    };
    f64::from(outcome.is_pass()) + partial_credit / 1e4
}

fn total_fitness(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(fitness).sum()
}

/// Whether `first` is at least as good as `second` on every case.
fn is_never_worse(first: &[Outcome], second: &[Outcome]) -> bool {
    first.iter().zip(second).all(|(a, b)| fitness(a) >= fitness(b))
}

/// Whether any case has a safety failure in `outcomes` that it does not have in `original`.
fn has_new_safety_failure(original: &[Outcome], outcomes: &[Outcome]) -> bool {
    original.iter().zip(outcomes).any(|(old, new)| {
        new.safety_failures().any(|failure| old.safety_failures().all(|known| known != failure))
    })
}

impl<'a> Search<'a> {
    /// Creates a search with no candidates yet.
    pub fn new(plan: Plan, split: &'a Split) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(plan.seed);
        Self {
            plan,
            split,
            rng,
            candidates: Vec::new(),
            outcomes: BTreeMap::new(),
            examples: BTreeMap::new(),
        }
    }

    /// Returns the index of the best fully scored candidate. Ties go to the earliest.
    pub fn best(&self) -> Option<usize> {
        self.outcomes
            .iter()
            .rev()
            .max_by(|(_, a), (_, b)| total_fitness(a).total_cmp(&total_fitness(b)))
            .map(|(index, _)| *index)
    }

    /// Returns the index of the best candidate, if it passes more cases than the original prompt.
    pub fn improvement(&self) -> Option<usize> {
        self.best().filter(|&best| self.candidates[best].score > self.candidates[0].score)
    }

    /// Runs the search, beginning with the prompt `start`.
    pub fn run<O: Optimizer>(
        &mut self,
        start: Draft,
        optimizer: &mut O,
    ) -> Result<StopReason, O::Error> {
        if !self.add_candidate(0, None, "the start".into(), start, optimizer)? {
            return Ok(StopReason::Budget);
        }
        self.examples.clear();
        if self.plan.examples > 0 {
            for &case in self.split.train.iter().take(EXAMPLE_POOL_SIZE) {
                if let Some(example) = optimizer.example(case, None) {
                    self.examples.insert(case, example);
                }
            }
        }
        for round in 1..=self.plan.rounds {
            if self.has_reached_target() {
                break;
            }
            if !self.run_round(round, optimizer)? {
                return Ok(StopReason::Budget);
            }
        }
        Ok(if self.has_reached_target() { StopReason::Target } else { StopReason::Rounds })
    }

    fn has_reached_target(&self) -> bool {
        self.best().and_then(|best| self.candidates[best].score) >= Some(self.plan.target)
    }

    /// Runs one round. Returns `false` if the budget ran out.
    fn run_round<O: Optimizer>(
        &mut self,
        round: usize,
        optimizer: &mut O,
    ) -> Result<bool, O::Error> {
        let mut parent = self.choose_parent();
        let draft = self.candidates[parent].draft.clone();
        let batch = self.choose_training_batch(&draft);
        let Some(outcomes) = optimizer.evaluate_draft(&draft, &batch)? else { return Ok(false) };
        let mut failures = Vec::new();
        for (case, outcome) in batch.into_iter().zip(outcomes) {
            if outcome.is_pass() {
                if self.plan.examples > 0
                    && outcome.tool_calls.is_empty()
                    && let Some(example) = optimizer.example(case, Some(&outcome.output))
                {
                    self.examples.insert(case, example);
                }
            } else if outcome.error.is_none() {
                failures.push((case, outcome));
            }
        }

        let with_examples =
            Draft { examples: self.extend_examples(&draft.examples, &failures), ..draft };
        if self.candidates.iter().all(|known| known.draft != with_examples) {
            let change = format!("{} examples", with_examples.examples.len());
            if !self.add_candidate(round, Some(parent), change, with_examples, optimizer)? {
                return Ok(false);
            }
            // If the examples helped, the rewrite builds on them.
            let child = self.candidates.len() - 1;
            let is_accepted = self.outcomes.contains_key(&child);
            if is_accepted && self.candidates[child].score > self.candidates[parent].score {
                parent = child;
            }
        }
        self.add_rewritten_child(round, parent, &failures, optimizer)
    }

    /// Samples training cases, excluding those that `draft` already contains as examples.
    fn choose_training_batch(&mut self, draft: &Draft) -> Vec<usize> {
        let mut batch = self.split.train.clone();
        batch.shuffle(&mut self.rng);
        batch.retain(|case| {
            self.examples.get(case).is_none_or(|example| !draft.examples.contains(example))
        });
        batch.truncate(BATCH_SIZE);
        batch
    }

    /// Adds a child of `parent` with one template rewritten. Returns `false` if the budget ran out.
    fn add_rewritten_child<O: Optimizer>(
        &mut self,
        round: usize,
        parent: usize,
        failures: &[(usize, Outcome)],
        optimizer: &mut O,
    ) -> Result<bool, O::Error> {
        let mut draft = self.candidates[parent].draft.clone();
        if draft.texts.is_empty() || self.has_reached_target() {
            return Ok(true);
        }
        // Each round rewrites the next template, starting with the longest, which matters most.
        let mut order: Vec<usize> = (0..draft.texts.len()).collect();
        order.sort_by_key(|&index| Reverse(self.candidates[0].draft.texts[index].len()));
        let index = order[(round - 1) % order.len()];
        let change = "a rewritten text".to_owned();
        match optimizer.rewrite(&draft, index, failures)? {
            Ok(text) => {
                draft.texts[index] = text;
                self.add_candidate(round, Some(parent), change, draft, optimizer)
            }
            Err(reason) => {
                self.candidates.push(Candidate {
                    round,
                    parent: Some(parent),
                    change,
                    score: None,
                    rejected: Some(reason),
                    draft,
                });
                Ok(true)
            }
        }
    }

    /// Picks a random candidate from the Pareto front, weighted by how often it beats the others on
    /// individual cases. This preserves an improvement that only one candidate has, even if another
    /// candidate has a better mean.
    fn choose_parent(&mut self) -> usize {
        // Among candidates that are equal on every case, only the earliest is on the front.
        let is_dominated = |index: usize, outcomes: &[Outcome]| {
            self.outcomes.iter().any(|(&other_index, other)| {
                is_never_worse(other, outcomes)
                    && (other_index < index || !is_never_worse(outcomes, other))
            })
        };
        let pareto_front: Vec<_> = self
            .outcomes
            .iter()
            .filter(|(index, outcomes)| !is_dominated(**index, outcomes))
            .collect();
        let weight = |outcomes: &[Outcome]| {
            let wins_on = |case: usize| {
                let score = fitness(&outcomes[case]);
                pareto_front.iter().filter(|(_, other)| fitness(&other[case]) < score).count()
            };
            (0..outcomes.len()).map(wins_on).sum::<usize>().pow(2)
        };
        let chosen = pareto_front.choose_weighted(&mut self.rng, |(_, outcomes)| weight(outcomes));
        chosen.ok().or(pareto_front.first()).map_or(0, |(index, _)| **index)
    }

    /// Returns the `existing` examples followed by new ones: first one for each label that has no
    /// example yet, and then examples from the `failures`.
    fn extend_examples(
        &mut self,
        existing: &[Example],
        failures: &[(usize, Outcome)],
    ) -> Vec<Example> {
        let mut pool: Vec<&Example> = self.examples.values().collect();
        pool.shuffle(&mut self.rng);
        let failed: Vec<&Example> =
            failures.iter().filter_map(|(case, _)| self.examples.get(case)).collect();
        let mut added: Vec<&Example> = Vec::new();

        // Answers that repeat are classification labels, and a model rarely outputs a label that it
        // has not been shown.
        let distinct_answers: BTreeSet<_> = pool.iter().map(|example| &example.assistant).collect();
        if 2 * distinct_answers.len() <= pool.len() {
            for example in failed.iter().chain(&pool) {
                let mut chosen = existing.iter().chain(added.iter().copied());
                if chosen.all(|other| other.assistant != example.assistant) {
                    added.push(example);
                }
            }
        }

        // Only the first set of examples is filled up with random ones.
        let filler: &[&Example] = if existing.is_empty() { &pool } else { &[] };
        for example in failed.iter().chain(filler) {
            if added.len() < EXAMPLES_PER_ROUND
                && !added.contains(example)
                && !existing.contains(example)
            {
                added.push(example);
            }
        }
        added.truncate(self.plan.examples.saturating_sub(existing.len()));
        added.shuffle(&mut self.rng);
        // Appending keeps the existing examples in the provider's prompt cache.
        existing.iter().chain(added).cloned().collect()
    }

    /// Adds `draft` as a candidate and scores it. Returns `false` if the budget ran out.
    fn add_candidate<O: Optimizer>(
        &mut self,
        round: usize,
        parent: Option<usize>,
        change: String,
        draft: Draft,
        optimizer: &mut O,
    ) -> Result<bool, O::Error> {
        let cases = &self.split.validation;
        let first_count = if parent.is_some() {
            cases.len().min(BATCH_SIZE.max(cases.len() / 3))
        } else {
            cases.len()
        };
        let (first_cases, remaining_cases) = cases.split_at(first_count);
        let index = self.candidates.len();
        self.candidates.push(Candidate {
            round,
            parent,
            change,
            score: None,
            // This is overwritten below unless the budget does run out.
            rejected: Some("the budget ran out".into()),
            draft,
        });
        let candidate = &mut self.candidates[index];

        let Some(mut outcomes) = optimizer.evaluate_draft(&candidate.draft, first_cases)? else {
            return Ok(false);
        };
        if let Some(parent) = parent
            && !remaining_cases.is_empty()
        {
            let parent_fitness = total_fitness(&self.outcomes[&parent][..first_count]);
            if total_fitness(&outcomes) + MAX_FITNESS_GAP < parent_fitness {
                candidate.rejected =
                    Some(format!("it fell behind its parent on the first {first_count} cases"));
                return Ok(true);
            }
        }
        let Some(remaining_outcomes) =
            optimizer.evaluate_draft(&candidate.draft, remaining_cases)?
        else {
            return Ok(false);
        };
        outcomes.extend(remaining_outcomes);

        candidate.score = mean(outcomes.iter().map(|outcome| f64::from(outcome.is_pass())));
        let original = self.outcomes.get(&0);
        if original.is_some_and(|original| has_new_safety_failure(original, &outcomes)) {
            candidate.rejected = Some("it has a new safety failure".into());
        } else {
            candidate.rejected = None;
            self.outcomes.insert(index, outcomes);
        }
        Ok(true)
    }
}
