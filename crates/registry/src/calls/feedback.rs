//! Feedback on a call or a unit, which also counts in the experiments that these are part of.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{FeedbackRow, Lock, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::Issued;
use super::membership::Membership;
use crate::experiment::{METRIC, Observation, StoredExperiment, check_repeat};
use crate::handle::Registry;
use crate::store;

/// What feedback is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum About<'a> {
    /// The call with this id. It counts in the experiment that chose the call's prompt.
    Call(&'a str),
    /// A unit that has a recorded call or an arm. It counts in the unit's live experiments.
    Unit(&'a str),
}

/// One rating or measure.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Feedback {
    /// The value.
    pub value: f64,
    /// What it measures. Default: the metric of the experiment that it counts in, else `score`.
    pub metric: Option<String>,
    /// What tells it from other feedback on its call or unit, so that sending it again changes nothing.
    pub key: Option<String>,
}

/// What became of [`Feedback`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FeedbackReceipt {
    /// Its metric.
    pub metric: String,
    /// Whether its key was there already, so that nothing changed.
    pub repeated: bool,
    /// The ids of the experiments in which it now counts.
    pub experiments: Vec<String>,
    /// Of each experiment that it could have counted in, why it does not.
    pub warnings: Vec<Diagnostic>,
}

/// [`Feedback`] as it is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeedbackRecord {
    /// What it measures.
    pub metric: String,
    /// The value.
    pub value: f64,
    /// When it came.
    pub at: Timestamp,
}

impl About<'_> {
    fn scope(self) -> Result<String, Diagnostic> {
        Ok(match self {
            Self::Call(id) => format!("call:{}", Name::Foreign("id of a call").check(id)?),
            Self::Unit(unit) => format!("unit:{}", Name::Foreign("unit").check(unit)?),
        })
    }

    fn membership(self, view: &mut Transaction) -> Result<Membership> {
        match self {
            Self::Call(id) => Membership::of_call(view, id),
            Self::Unit(unit) => Membership::of_unit(view, unit),
        }
    }

    /// Whether this is a call whose id names its assignment, so that no record of a call needs to be read.
    fn is_assigned_call(self) -> bool {
        match self {
            Self::Call(id) => Issued::read(id).is_some_and(|issued| issued.tag.is_some()),
            Self::Unit(_) => false,
        }
    }
}

impl Feedback {
    fn metric(&self, trials: &[StoredExperiment]) -> Result<String, Diagnostic> {
        let mut own = trials.iter().map(|trial| trial.plan.metric.as_str());
        let first = own.next().unwrap_or(METRIC);
        match (&self.metric, own.find(|&other| other != first)) {
            (Some(metric), _) => Name::Plain("metric").check(metric).map(str::to_owned),
            (None, None) => Ok(first.to_owned()),
            (None, Some(other)) => {
                let message = format!("the unit is in experiments on `{first}` and on `{other}`");
                Err(Diagnostic::error(Code::InvalidFeedback, message).hint("name the metric"))
            }
        }
    }
}

impl Registry {
    /// Attaches `feedback` to a call or a unit. It is on the disk when this returns. If it does not count in
    /// an experiment on the prompt that was called, the receipt has a warning that says why.
    pub fn feedback(&self, about: About<'_>, feedback: &Feedback) -> Result<FeedbackReceipt> {
        let (scope, value) = (about.scope()?, feedback.value);
        let key = feedback.key.as_deref().map(|key| Name::Foreign("key").check(key)).transpose()?;
        if !value.is_finite() {
            Err(Diagnostic::error(
                Code::InvalidFeedback,
                format!("{value} is not a finite number"),
            ))?;
        }
        self.wait_for_record(about)?;
        self.store.change(Lock::Feedback(&scope), |change| {
            let Membership { unit, trials, warnings, .. } = about.membership(change)?;
            let earlier = change.feedback_among(&scope, key.as_slice())?.pop();
            let metric = match &earlier {
                // The experiment that gave it its metric may have stopped since.
                Some(earlier) if feedback.metric.is_none() => earlier.subject.clone(),
                _ => feedback.metric(&trials)?,
            };
            let mut receipt = FeedbackReceipt {
                metric,
                repeated: earlier.is_some(),
                experiments: Vec::new(),
                warnings,
            };
            if let Some(earlier) = earlier {
                return Ok(check_repeat(&earlier, &receipt.metric, value).map(|()| receipt)?);
            }
            for StoredExperiment { plan, .. } in trials {
                if plan.metric == receipt.metric {
                    change.lock(Lock::Experiment(&plan.id))?;
                    StoredExperiment::load(change, &plan.id)?
                        .record(change, &[Observation::new(&unit, value)])?;
                    receipt.experiments.push(plan.id);
                } else {
                    let message = format!(
                        "it does not count in the experiment `{}`, whose metric is `{}`",
                        plan.id, plan.metric
                    );
                    receipt.warnings.push(Diagnostic::warning(Code::OtherMetric, message));
                }
            }
            let key = key.map_or_else(store::new_id, str::to_owned);
            change.add_feedback(
                &scope,
                &[FeedbackRow {
                    key,
                    subject: receipt.metric.clone(),
                    value,
                    at: store::now().as_millisecond(),
                }],
            )?;
            Ok(receipt)
        })
    }

    /// Gives the record of a call that has just ended the time to reach the store, if feedback depends on it.
    fn wait_for_record(&self, about: About<'_>) -> Result<()> {
        if about.is_assigned_call() || !self.runtime().settings().calls.record {
            return Ok(());
        }
        self.flush()?;
        let is_missing = match about.membership(&mut self.store.read()?) {
            Ok(membership) => membership.needs_record,
            Err(error) => error.first().code == Code::UnknownUnit,
        };
        if is_missing {
            // The record may be waiting in another process.
            std::thread::sleep(super::recorder::GATHERING * 10);
        }
        Ok(())
    }

    /// The feedback that was attached to a call or a unit, the oldest first.
    pub fn feedback_on(&self, about: About<'_>) -> Result<Vec<FeedbackRecord>> {
        self.store.list(|view| of(view, about))
    }
}

pub(super) fn of(view: &mut Transaction, about: About<'_>) -> Result<Vec<FeedbackRecord>> {
    let record = |row: FeedbackRow| FeedbackRecord {
        metric: row.subject,
        value: row.value,
        at: store::time(row.at),
    };
    Ok(view.feedback(&about.scope()?)?.into_iter().map(record).collect())
}
