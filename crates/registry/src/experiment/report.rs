//! The results of an experiment, in figures and in words.

use cuecard_core::{Code, Diagnostic, format_count};
use cuecard_runtime::Result;
use cuecard_stats::{
    Allocation, Analysis, Arm, Comparison, Conclusion, Design, Direction, ucb1_scores,
};
use cuecard_store::Transaction;
use jiff::Timestamp;
use serde::Serialize;

use super::{Combine, StoredExperiment, check_id};
use crate::handle::Registry;
use crate::store::{Page, Paging};

/// An experiment as it stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Its id.
    pub id: String,
    /// The name of the prompt whose traffic it takes.
    pub prompt: String,
    /// When it began.
    pub started_at: Timestamp,
    /// When it ended, unless it is live.
    pub stopped_at: Option<Timestamp>,
    /// What is measured.
    pub metric: String,
    /// How a unit's feedback becomes one observation.
    pub combine: Combine,
    /// How units are assigned, and how the results are judged.
    #[serde(flatten)]
    pub design: Design,
    /// What can be said.
    pub verdict: Conclusion,
    /// That in plain words.
    pub summary: String,
    /// The arm that is shown to be better than every other.
    pub winner: Option<String>,
    /// The arm with the best mean so far, which may be chance.
    pub best: Option<String>,
    /// Whether the arms were given units as their weights say. A bandit has no such design.
    pub split_as_designed: Option<bool>,
    /// About how many more units with feedback, in all, a verdict needs if the means stay as they are.
    pub units_needed: Option<u64>,
    /// The arms, the control first. With a fixed horizon that is reached, as they were then.
    pub arms: Vec<ArmReport>,
    /// What may bias it, or keeps traffic from it.
    pub warnings: Vec<Diagnostic>,
}

/// One arm of a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArmReport {
    /// Its name.
    pub name: String,
    /// Its prompt, as `name@version`.
    pub prompt: String,
    /// Its weight.
    pub weight: f64,
    /// The units that it was given.
    pub assigned: u64,
    /// Those of them that have had feedback, each of which is one observation.
    pub units: u64,
    /// Their mean.
    pub mean: Option<f64>,
    /// How it stands against the control, once both have two observations.
    #[serde(flatten)]
    pub against_control: Option<Comparison>,
    /// Under UCB1, its upper bound, once it has an observation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Registry {
    /// The results of the experiment `id` so far. They may be looked at as often as one likes.
    pub fn report(&self, id: &str) -> Result<Report> {
        let (id, view) = (check_id(id)?, &mut self.store.read()?);
        StoredExperiment::load(view, id)?.report(view)
    }

    /// The results of every experiment, the newest first.
    pub fn experiments(&self) -> Result<Vec<Report>> {
        Ok(self.experiments_page(Paging::ALL)?.items)
    }

    /// A page of those.
    pub fn experiments_page(&self, paging: Paging<'_>) -> Result<Page<Report>> {
        self.store.list(|view| {
            let older = view
                .experiments(None)?
                .into_iter()
                .enumerate()
                .take(paging.position()?.unwrap_or(usize::MAX));
            let rows = paging.page(older.rev().take(paging.fetched() as usize).collect());
            let Page { items, next, warnings } = rows.decode(StoredExperiment::of);
            let items = items.iter().map(|trial| trial.report(view)).collect::<Result<_>>()?;
            Ok(Page { items, next, warnings })
        })
    }
}

impl StoredExperiment {
    pub(super) fn report(&self, view: &mut Transaction) -> Result<Report> {
        let (plan, arms) = (&self.plan, self.state.at_horizon.as_ref().unwrap_or(&self.state.arms));
        let (analysis, scores) = (plan.design.analyse(arms), ucb1_scores(&plan.design, arms));
        let arm = |(index, &Arm { weight, assigned, moments }): (usize, &Arm)| ArmReport {
            name: plan.arms[index].name.clone(),
            prompt: plan.arms[index].prompt.clone(),
            weight,
            assigned,
            units: moments.count,
            mean: (moments.count > 0).then_some(moments.mean),
            against_control: analysis.comparisons[index],
            score: Some(scores[index])
                .filter(|score| plan.design.policy == Allocation::Ucb1 && score.is_finite()),
        };
        let name = |index: usize| plan.arms[index].name.clone();
        Ok(Report {
            id: plan.id.clone(),
            prompt: self.prompt.clone(),
            started_at: self.started_at,
            stopped_at: self.stopped_at,
            metric: plan.metric.clone(),
            combine: plan.combine,
            design: plan.design,
            verdict: analysis.verdict,
            summary: self.summary(&analysis, arms),
            winner: analysis.winner.map(name),
            best: analysis.best.map(name),
            split_as_designed: analysis.is_split_as_designed,
            units_needed: analysis.units_needed,
            arms: arms.iter().enumerate().map(arm).collect(),
            warnings: self.warnings(&analysis, view)?,
        })
    }

    fn summary(&self, analysis: &Analysis, arms: &[Arm]) -> String {
        let (design, name) = (&self.plan.design, |index: usize| &self.plan.arms[index].name);
        let needed = match analysis.units_needed {
            _ if self.stopped_at.is_some() => String::new(),
            Some(units) => {
                format!(
                    " About {} more units with feedback are needed.",
                    format_count(units as usize)
                )
            }
            None => " The means are too close to say how many more units are needed.".to_owned(),
        };
        match (analysis.verdict, analysis.best) {
            (Conclusion::SplitMismatch, _) => {
                "No winner: the units are not split as the weights say, so no comparison can be trusted.".to_owned()
            }
            (Conclusion::Winner, Some(winner)) => {
                // The control is set against the best of the rest.
                let sign = if design.direction == Direction::Higher { 1.0 } else { -1.0 };
                let worth = |index: &usize| sign * arms[*index].moments.mean;
                let next = (1..arms.len()).max_by(|a, b| worth(a).total_cmp(&worth(b))).filter(|_| winner == 0).unwrap_or(0);
                let (own, other) = (arms[winner].moments.mean, arms[next].moments.mean);
                let by = if other > 0.0 { format!("{:.1}% ", (own / other - 1.0).abs() * 100.0) } else { String::new() };
                format!("`{}` wins: its mean `{}` is {by}better than that of `{}`.", name(winner), self.plan.metric, name(next))
            }
            (Conclusion::NotYetKnown, _) if design.horizon.is_some() => {
                "No winner: at the planned size, no arm was shown to be better than every other.".to_owned()
            }
            (Conclusion::NotYetKnown, Some(best)) => {
                format!("Not yet known: `{}` is ahead or level, which may be chance.{needed}", name(best))
            }
            _ => {
                let fewest = (0..arms.len()).min_by_key(|&index| arms[index].moments.count).unwrap_or(0);
                format!(
                    "No winner yet: each arm needs feedback from {} units, and `{}` has it from {}.{needed}",
                    format_count(design.horizon.unwrap_or(design.min_units) as usize),
                    name(fewest),
                    format_count(arms[fewest].moments.count as usize)
                )
            }
        }
    }

    fn warnings(&self, analysis: &Analysis, view: &mut Transaction) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        if !analysis.is_feedback_even {
            let message = "the arms get feedback from unlike shares of their units, so their means may not be comparable";
            warnings.push(
                Diagnostic::warning(Code::UnevenFeedback, message)
                    .hint("if silence means failure, record it as such"),
            );
        }
        let (arms, own) = (&self.plan.arms, format!("{}@", self.prompt));
        for (index, arm) in arms.iter().enumerate() {
            let message = match arms[..index].iter().find(|earlier| earlier.prompt == arm.prompt) {
                Some(same) => format!("`{}` and `{}` are both {}", same.name, arm.name, arm.prompt),
                None if !arm.prompt.starts_with(&own) => format!(
                    "it takes the runs of `{}`, and its arm {} has another name, so it cannot be promoted there",
                    self.prompt, arm.prompt
                ),
                None => continue,
            };
            warnings.push(Diagnostic::warning(Code::OddArm, message));
        }
        let live = if self.stopped_at.is_none() {
            view.experiments(Some(&self.prompt))?
        } else {
            Vec::new()
        };
        if let Some(older) = live.first().filter(|older| older.id != self.plan.id) {
            let message =
                format!("the older experiment `{}` takes the runs of `{}`", older.id, self.prompt);
            warnings.push(
                Diagnostic::warning(Code::ExperimentWaiting, message)
                    .hint("until that stops, this one gets units only by `assign`"),
            );
        }
        Ok(warnings)
    }
}
