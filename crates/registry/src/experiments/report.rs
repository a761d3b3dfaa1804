//! Reports an experiment's results, as statistics and as a one-sentence summary.

use cuecard_core::{Code, Diagnostic, format_count};
use cuecard_runtime::Result;
use cuecard_stats::{
    Allocation, Analysis, Arm, Comparison, Conclusion, Design, Direction, ucb1_scores,
};
use cuecard_store::Transaction;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Combine, StoredExperiment, check_id};
use crate::state::Registry;
use crate::store::{Page, Paging};

/// An experiment's current results.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The experiment's ID.
    pub id: String,
    /// The name of the prompt whose traffic the experiment receives.
    pub prompt: String,
    /// When the experiment started.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When the experiment stopped, or `None` if it is running.
    #[schemars(with = "Option<String>")]
    pub stopped_at: Option<Timestamp>,
    /// The name of the metric.
    pub metric: String,
    /// How a unit's feedback is combined into one observation.
    pub combine: Combine,
    /// How units are assigned, and how the results are analyzed.
    #[serde(flatten)]
    pub design: Design,
    /// The statistical conclusion.
    pub verdict: Conclusion,
    /// The conclusion in plain words.
    pub summary: String,
    /// The arm that is significantly better than every other arm, if there is one.
    pub winner: Option<String>,
    /// The arm with the best mean so far. Its lead may be due to chance.
    pub best: Option<String>,
    /// Whether the assignment counts match the weights (no sample ratio mismatch). `None` for a bandit.
    pub split_as_designed: Option<bool>,
    /// An estimate of how many more units with feedback are needed in total, if the means stay as they are.
    pub units_needed: Option<u64>,
    /// The arms, control first. Once a fixed horizon is reached, these are their statistics at that point.
    pub arms: Vec<ArmReport>,
    /// Conditions that may bias the results or keep traffic from the experiment.
    pub warnings: Vec<Diagnostic>,
}

/// One arm of a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ArmReport {
    /// The arm's name.
    pub name: String,
    /// The arm's prompt, as `name@version`.
    pub prompt: String,
    /// The arm's weight.
    pub weight: f64,
    /// The number of units assigned to the arm.
    pub assigned: u64,
    /// The number of assigned units with feedback. Each is one observation.
    pub units: u64,
    /// The mean of the observations.
    pub mean: Option<f64>,
    /// The comparison with the control, once both have two observations.
    #[serde(flatten)]
    pub against_control: Option<Comparison>,
    /// The arm's upper confidence bound under UCB1, once it has an observation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Report {
    /// Returns the winning arm's prompt, as `name@version`.
    pub fn winning_prompt(&self) -> Option<&str> {
        let winner = self.winner.as_ref()?;
        self.arms.iter().find(|arm| arm.name == *winner).map(|arm| arm.prompt.as_str())
    }
}

impl Registry {
    /// Returns the current results of the experiment `id`. Checking repeatedly does not invalidate the test.
    pub fn report(&self, id: &str) -> Result<Report> {
        let id = check_id(id)?;
        let tx = &mut self.store.read()?;
        StoredExperiment::load(tx, id)?.report(tx)
    }

    /// Returns the results of all experiments, newest first.
    pub fn experiments(&self) -> Result<Vec<Report>> {
        Ok(self.experiments_page(Paging::ALL)?.items)
    }

    /// Returns one page of [`Self::experiments`].
    pub fn experiments_page(&self, paging: Paging<'_>) -> Result<Page<Report>> {
        self.store.read_or_default(|tx| {
            // The cursor is an index into all experiments, which the store lists oldest first.
            let older = tx
                .experiments(None)?
                .into_iter()
                .enumerate()
                .take(paging.position()?.unwrap_or(usize::MAX));
            let rows = paging.page(older.rev().take(paging.fetch_limit() as usize).collect());
            let Page { items, next, warnings } = rows.decode(StoredExperiment::from_row);
            let items =
                items.iter().map(|experiment| experiment.report(tx)).collect::<Result<_>>()?;
            Ok(Page { items, next, warnings })
        })
    }
}

impl StoredExperiment {
    pub(crate) fn report(&self, tx: &mut Transaction) -> Result<Report> {
        let plan = &self.plan;
        let arms = self.state.at_horizon.as_ref().unwrap_or(&self.state.arms);
        let analysis = plan.design.analyse(arms);
        let scores = ucb1_scores(&plan.design, arms);
        let is_ucb1 = plan.design.policy == Allocation::Ucb1;
        let arm_report = |(index, &Arm { weight, assigned, moments }): (usize, &Arm)| ArmReport {
            name: plan.arms[index].name.clone(),
            prompt: plan.arms[index].prompt.clone(),
            weight,
            assigned,
            units: moments.count,
            mean: (moments.count > 0).then_some(moments.mean),
            against_control: analysis.comparisons[index],
            score: (is_ucb1 && scores[index].is_finite()).then_some(scores[index]),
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
            arms: arms.iter().enumerate().map(arm_report).collect(),
            warnings: self.warnings(&analysis, tx)?,
        })
    }

    /// Describes the conclusion of `analysis` in plain words.
    fn summary(&self, analysis: &Analysis, arms: &[Arm]) -> String {
        let design = &self.plan.design;
        let name = |index: usize| &self.plan.arms[index].name;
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
(Conclusion::Winner, Some(winner)) => self.winner_summary(winner, arms),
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

    fn winner_summary(&self, winner: usize, arms: &[Arm]) -> String {
        // A winning variant is compared with the control, and a winning control with the best variant.
        let runner_up = if winner == 0 {
            let sign = if self.plan.design.direction == Direction::Higher { 1.0 } else { -1.0 };
            let score = |index: usize| sign * arms[index].moments.mean;
            (1..arms.len()).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
        } else {
            0
        };
        let winner_mean = arms[winner].moments.mean;
        let runner_up_mean = arms[runner_up].moments.mean;
        let margin = if runner_up_mean > 0.0 {
            format!("{:.1}% ", (winner_mean / runner_up_mean - 1.0).abs() * 100.0)
        } else {
            String::new()
        };
        format!(
            "`{}` wins: its mean `{}` is {margin}better than that of `{}`.",
            self.plan.arms[winner].name, self.plan.metric, self.plan.arms[runner_up].name
        )
    }

    fn warnings(&self, analysis: &Analysis, tx: &mut Transaction) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        if !analysis.is_feedback_even {
            let message =
                "the arms have different feedback rates, so their means may not be comparable";
            warnings.push(
                Diagnostic::warning(Code::UnevenFeedback, message)
                    .hint("if missing feedback means failure, record it as a failure"),
            );
        }
        let arms = &self.plan.arms;
        let prompt_prefix = format!("{}@", self.prompt);
        for (index, arm) in arms.iter().enumerate() {
            let message = match arms[..index].iter().find(|earlier| earlier.prompt == arm.prompt) {
                Some(same) => format!("`{}` and `{}` are both {}", same.name, arm.name, arm.prompt),
                None if !arm.prompt.starts_with(&prompt_prefix) => format!(
                    "it takes the runs of `{}`, and its arm {} has another name, so it cannot be promoted there",
                    self.prompt, arm.prompt
                ),
                None => continue,
            };
            warnings.push(Diagnostic::warning(Code::OddArm, message));
        }
        let running = if self.stopped_at.is_none() {
            tx.experiments(Some(&self.prompt))?
        } else {
            Vec::new()
        };
        if let Some(older) = running.first().filter(|older| older.id != self.plan.id) {
            let message =
                format!("the older experiment `{}` takes the runs of `{}`", older.id, self.prompt);
            warnings
                .push(Diagnostic::warning(Code::ExperimentWaiting, message).hint(
                    "until that experiment stops, this one gets units only through `assign`",
                ));
        }
        Ok(warnings)
    }
}
