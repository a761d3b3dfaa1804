//! The optimiser's search, after GEPA (Agrawal and others, "Reflective prompt evolution can outperform
//! reinforcement learning"). Each round takes a parent from among the candidates that are best on some case,
//! tries it on a few training cases, and makes children from its failures: one with examples, and one with a
//! rewritten text. A child is scored in full only if it keeps up with its parent on the first cases.

mod rewrite;
mod split;

use std::collections::BTreeMap;

use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom as _, SliceRandom as _};
use serde::{Deserialize, Serialize};

pub use self::rewrite::{accept_rewrite, kept_rules};
pub use self::split::Split;
use crate::Outcome;
use crate::summary::mean;

/// The training cases that a parent is tried on in a round.
const BATCH: usize = 16;

/// The examples of a first set, unless there are more kinds of answer; and the most that a round adds.
const EXAMPLES_AT_ONCE: usize = 8;

/// Training cases that are looked through for examples.
const POOL: usize = 1000;

/// When a search stops, and how far it may go.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// The pass rate on the validation cases that is good enough. Default: 0.8.
    pub target: f64,
    /// The most rounds. Default: 3.
    pub rounds: usize,
    /// The most calls of any model, the gate's included. Default: 600.
    pub budget: usize,
    /// The most examples in a prompt. Default: 24.
    pub examples: usize,
    /// Decides the split and every draw. Default: 0.
    pub seed: u64,
}

impl Default for Plan {
    fn default() -> Self {
        Self { target: 0.8, rounds: 3, budget: 600, examples: 24, seed: 0 }
    }
}

/// All that the search may change in a prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// The templates that may be rewritten, in the prompt's order.
    pub texts: Vec<String>,
    /// The examples that are added.
    pub examples: Vec<Example>,
}

/// A question with its right answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    /// The user's turn.
    pub user: String,
    /// The model's.
    pub assistant: String,
}

/// The prompt and the models, as the search sees them. A case is known by its index.
pub trait Optimizer {
    /// What ends a search at once.
    type Error;

    /// The outcome of `draft` on each of `cases`; none if the budget does not pay for them all.
    fn try_on(
        &mut self,
        draft: &Draft,
        cases: &[usize],
    ) -> Result<Option<Vec<Outcome>>, Self::Error>;

    /// The text at `index` of `draft`, rewritten in the light of `failures`; or why there is none to use.
    fn rewrite(
        &mut self,
        draft: &Draft,
        index: usize,
        failures: &[(usize, Outcome)],
    ) -> Result<Result<String, String>, Self::Error>;

    /// The example that `case` makes with its expected answer, or else with a reply that `passed`.
    fn example(&mut self, case: usize, passed: Option<&str>) -> Option<Example>;
}

/// One prompt that the search made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The round that made it; 0 for the prompt that it started from.
    pub round: usize,
    /// The index of the candidate that it was made from.
    pub parent: Option<usize>,
    /// What was changed.
    pub change: String,
    /// Its pass rate on the validation cases, if it was tried on all.
    pub score: Option<f64>,
    /// Why it cannot be the result.
    pub rejected: Option<String>,
    /// Its texts and examples.
    #[serde(flatten)]
    pub draft: Draft,
}

/// Why a search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// A candidate reached the target.
    Target,
    /// The last round was over.
    Rounds,
    /// The calls ran out.
    Budget,
}

/// A search for a better prompt.
#[derive(Debug)]
pub struct Search<'a> {
    plan: Plan,
    split: &'a Split,
    rng: Xoshiro256PlusPlus,
    /// In the order of making, the start first.
    pub candidates: Vec<Candidate>,
    /// By candidate, the outcomes on the validation cases of those that may be the result.
    outcomes: BTreeMap<usize, Vec<Outcome>>,
    /// The example of each training case that is known to make one.
    examples: BTreeMap<usize, Example>,
}

/// A pass outweighs all partial credit, which only tells failures apart.
fn worth(outcome: &Outcome) -> f64 {
    let credit =
        mean(outcome.checks.iter().map(|mark| mark.score)).filter(|_| outcome.error.is_none());
    f64::from(outcome.is_pass()) + credit.unwrap_or(0.0) / 1e4
}

fn total(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(worth).sum()
}

impl<'a> Search<'a> {
    /// A search that has tried nothing yet.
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

    /// The index of the best candidate that was scored in full, the earliest among equals.
    pub fn best(&self) -> Option<usize> {
        self.outcomes
            .iter()
            .rev()
            .max_by(|a, b| total(a.1).total_cmp(&total(b.1)))
            .map(|(index, _)| *index)
    }

    /// The same, if it passes more cases than the start does.
    pub fn improvement(&self) -> Option<usize> {
        self.best().filter(|&best| self.candidates[best].score > self.candidates[0].score)
    }

    /// Searches from `start`.
    pub fn run<W: Optimizer>(&mut self, start: Draft, shop: &mut W) -> Result<Ending, W::Error> {
        if !self.score(0, None, "the start".into(), start, shop)? {
            return Ok(Ending::Budget);
        }
        let known = self.split.train.iter().take(POOL).filter(|_| self.plan.examples > 0);
        self.examples = known.filter_map(|&case| Some((case, shop.example(case, None)?))).collect();
        for round in 1..=self.plan.rounds {
            if self.has_reached_target() {
                break;
            }
            if !self.round(round, shop)? {
                return Ok(Ending::Budget);
            }
        }
        Ok(if self.has_reached_target() { Ending::Target } else { Ending::Rounds })
    }

    fn has_reached_target(&self) -> bool {
        self.best().and_then(|best| self.candidates[best].score) >= Some(self.plan.target)
    }

    /// False if the budget ran out.
    fn round<W: Optimizer>(&mut self, round: usize, shop: &mut W) -> Result<bool, W::Error> {
        let mut parent = self.choose_parent();
        let draft = self.candidates[parent].draft.clone();
        let mut batch = self.split.train.clone();
        batch.shuffle(&mut self.rng);
        batch
            .retain(|case| self.examples.get(case).is_none_or(|own| !draft.examples.contains(own)));
        batch.truncate(BATCH);
        let Some(outcomes) = shop.try_on(&draft, &batch)? else { return Ok(false) };
        let (passes, mut failures): (Vec<_>, Vec<_>) =
            batch.into_iter().zip(outcomes).partition(|(_, outcome)| outcome.is_pass());
        failures.retain(|(_, outcome)| outcome.error.is_none());
        for (case, outcome) in passes
            .into_iter()
            .filter(|(_, outcome)| self.plan.examples > 0 && outcome.tool_calls.is_empty())
        {
            self.examples
                .extend(shop.example(case, Some(&outcome.output)).map(|example| (case, example)));
        }

        let with_examples =
            Draft { examples: self.more_examples(&draft.examples, &failures), ..draft.clone() };
        if self.candidates.iter().all(|known| known.draft != with_examples) {
            let change = format!("{} examples", with_examples.examples.len());
            if !self.score(round, Some(parent), change, with_examples, shop)? {
                return Ok(false);
            }
            // The text is then rewritten on top of the gain.
            let child = self.candidates.len() - 1;
            parent = if self.candidates[child].score > self.candidates[parent].score
                && self.outcomes.contains_key(&child)
            {
                child
            } else {
                parent
            };
        }
        let mut draft = self.candidates[parent].draft.clone();
        if draft.texts.is_empty() || self.has_reached_target() {
            return Ok(true);
        }
        // The longest text first, since that has most to say.
        let mut order = Vec::from_iter(0..draft.texts.len());
        order.sort_by_key(|&index| std::cmp::Reverse(self.candidates[0].draft.texts[index].len()));
        let (index, change) = (order[(round - 1) % order.len()], "a rewritten text".to_owned());
        match shop.rewrite(&draft, index, &failures)? {
            Ok(text) => draft.texts[index] = text,
            Err(why) => {
                self.candidates.push(Candidate {
                    round,
                    parent: Some(parent),
                    change,
                    score: None,
                    rejected: Some(why),
                    draft,
                });
                return Ok(true);
            }
        }
        self.score(round, Some(parent), change, draft, shop)
    }

    /// One of the candidates that no other beats or equals on every case, by how far it leads on those that
    /// it is best at. So what only one of them has learnt is not lost to a better mean.
    fn choose_parent(&mut self) -> usize {
        let covers =
            |a: &[Outcome], b: &[Outcome]| a.iter().zip(b).all(|(a, b)| worth(a) >= worth(b));
        let is_beaten = |(index, own): &(&usize, &Vec<Outcome>)| {
            self.outcomes.iter().any(|(other, theirs)| {
                covers(theirs, own) && (other < *index || !covers(own, theirs))
            })
        };
        let front = Vec::from_iter(self.outcomes.iter().filter(|one| !is_beaten(one)));
        let wins = |own: &[Outcome]| {
            let lead = |case: usize| {
                front.iter().filter(|(_, theirs)| worth(&theirs[case]) < worth(&own[case])).count()
            };
            (0..own.len()).map(lead).sum::<usize>().pow(2)
        };
        front
            .choose_weighted(&mut self.rng, |(_, own)| wins(own))
            .ok()
            .or(front.first())
            .map_or(0, |(index, _)| **index)
    }

    /// `old` and some more: first for each answer that has none yet, and then from the `failures`.
    fn more_examples(&mut self, old: &[Example], failures: &[(usize, Outcome)]) -> Vec<Example> {
        let mut others = Vec::from_iter(self.examples.values());
        others.shuffle(&mut self.rng);
        let failed =
            Vec::from_iter(failures.iter().filter_map(|(case, _)| self.examples.get(case)));
        // Where answers repeat they are labels, and a model seldom gives one that it was not shown.
        let kinds =
            std::collections::BTreeSet::from_iter(others.iter().map(|example| &example.assistant))
                .len();
        let has_labels = 2 * kinds <= others.len();
        let mut added: Vec<&Example> = Vec::new();
        for example in failed.iter().chain(&others).filter(|_| has_labels) {
            if old.iter().chain(added.iter().copied()).all(|own| own.assistant != example.assistant)
            {
                added.push(example);
            }
        }
        for example in failed.iter().chain(others.iter().filter(|_| old.is_empty())) {
            if added.len() < EXAMPLES_AT_ONCE && !added.contains(example) && !old.contains(example)
            {
                added.push(example);
            }
        }
        added.truncate(self.plan.examples.saturating_sub(old.len()));
        added.shuffle(&mut self.rng);
        // After the old ones, which a provider then still has in its cache.
        old.iter().chain(added).cloned().collect()
    }

    /// Adds `draft` as a candidate. False if the budget ran out.
    fn score<W: Optimizer>(
        &mut self,
        round: usize,
        parent: Option<usize>,
        change: String,
        draft: Draft,
        shop: &mut W,
    ) -> Result<bool, W::Error> {
        let (cases, index) = (&self.split.validation, self.candidates.len());
        let (first, rest) = cases.split_at(if parent.is_some() {
            cases.len().min(BATCH.max(cases.len() / 3))
        } else {
            cases.len()
        });
        self.candidates.push(Candidate {
            round,
            parent,
            change,
            score: None,
            rejected: Some("the budget ran out".into()),
            draft,
        });
        let candidate = &mut self.candidates[index];
        let Some(mut outcomes) = shop.try_on(&candidate.draft, first)? else { return Ok(false) };
        // One case behind may well be chance.
        if parent.is_some_and(|parent| {
            !rest.is_empty()
                && total(&outcomes) + 1.5 < total(&self.outcomes[&parent][..first.len()])
        }) {
            candidate.rejected =
                Some(format!("it fell behind its parent on the first {} cases", first.len()));
            return Ok(true);
        }
        let Some(more) = shop.try_on(&candidate.draft, rest)? else { return Ok(false) };
        outcomes.extend(more);
        candidate.score = mean(outcomes.iter().map(|outcome| f64::from(outcome.is_pass())));
        let is_less_safe = self.outcomes.get(&0).is_some_and(|start| {
            start.iter().zip(&outcomes).any(|(old, new)| {
                new.safety_failures().any(|check| old.safety_failures().all(|own| own != check))
            })
        });
        candidate.rejected = is_less_safe.then(|| "it has a new safety failure".into());
        self.outcomes.extend((!is_less_safe).then_some((index, outcomes)));
        Ok(true)
    }
}
