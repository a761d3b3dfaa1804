//! Records feedback on a call or a unit, and counts it in the experiments that the call or unit belongs to.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{FeedbackRow, Lock, Transaction};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::CallId;
use super::membership::Membership;
use crate::experiments::{Observation, check_repeat};
use crate::model::{DEFAULT_METRIC, StoredExperiment};
use crate::state::Registry;
use crate::store;

/// What a piece of feedback is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FeedbackTarget<'a> {
    /// The call with this ID. The feedback counts in the experiment that chose the call's prompt.
    Call(&'a str),
    /// A unit that has a recorded call or an assigned arm. The feedback counts in the unit's running experiments.
    Unit(&'a str),
}

/// One rating or measurement.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Feedback {
    /// The metric's value.
    pub value: f64,
    /// The metric's name. Defaults to the metric of the experiment that the feedback counts in, or else `score`.
    pub metric: Option<String>,
    /// An idempotency key, unique within the call or unit. Sending the same key again changes nothing.
    pub key: Option<String>,
}

/// The result of recording [`Feedback`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FeedbackReceipt {
    /// The metric that the feedback was recorded under.
    pub metric: String,
    /// Whether the idempotency key had been used already, so that nothing changed.
    pub repeated: bool,
    /// The IDs of the experiments that counted the feedback.
    pub experiments: Vec<String>,
    /// A warning for each relevant experiment that did not count the feedback, with the reason.
    pub warnings: Vec<Diagnostic>,
}

/// Stored [`Feedback`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FeedbackRecord {
    /// The metric's name.
    pub metric: String,
    /// The metric's value.
    pub value: f64,
    /// When the feedback was received.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

impl FeedbackTarget<'_> {
    /// Returns the key under which feedback on this target is stored and locked.
    pub(super) fn scope(self) -> Result<String, Diagnostic> {
        Ok(match self {
            Self::Call(id) => format!("call:{}", Name::Foreign("id of a call").check(id)?),
            Self::Unit(unit) => format!("unit:{}", Name::Foreign("unit").check(unit)?),
        })
    }

    fn membership(self, tx: &mut Transaction) -> Result<Membership> {
        match self {
            Self::Call(id) => Membership::of_call(tx, id),
            Self::Unit(unit) => Membership::of_unit(tx, unit),
        }
    }

    /// Returns whether this is a call whose ID identifies its assignment, so that its record need not be read.
    fn is_assigned_call(self) -> bool {
        match self {
            Self::Call(id) => CallId::parse(id).is_some_and(|call_id| call_id.tag.is_some()),
            Self::Unit(_) => false,
        }
    }
}

impl Feedback {
    /// Returns the metric that was given, or else the one that all of `experiments` share.
    fn resolve_metric(&self, experiments: &[StoredExperiment]) -> Result<String, Diagnostic> {
        let mut metrics = experiments.iter().map(|experiment| experiment.plan.metric.as_str());
        let first = metrics.next().unwrap_or(DEFAULT_METRIC);
        match (&self.metric, metrics.find(|&other| other != first)) {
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
    /// Durably records `feedback` on a call or a unit. If an experiment on the called prompt does not count
    /// it, the receipt has a warning that explains why.
    pub fn feedback(
        &self,
        target: FeedbackTarget<'_>,
        feedback: &Feedback,
    ) -> Result<FeedbackReceipt> {
        self.wait_for_record(target)?;
        self.with_resolved_target(target, |target| self.add_feedback(target, feedback))
    }

    /// Calls `work` with `target`, after replacing a provider's response ID by the ID of its call, or a unit by its
    /// stored form.
    fn with_resolved_target<T>(
        &self,
        target: FeedbackTarget<'_>,
        work: impl FnOnce(FeedbackTarget<'_>) -> Result<T>,
    ) -> Result<T> {
        match target {
            FeedbackTarget::Call(id) => work(FeedbackTarget::Call(&self.resolve_call_id(id)?)),
            FeedbackTarget::Unit(unit) => {
                work(FeedbackTarget::Unit(&self.resolve_unit(Name::Foreign("unit").check(unit)?)?))
            }
        }
    }

    fn add_feedback(
        &self,
        target: FeedbackTarget<'_>,
        feedback: &Feedback,
    ) -> Result<FeedbackReceipt> {
        let scope = target.scope()?;
        let value = feedback.value;
        let key = feedback.key.as_deref().map(|key| Name::Foreign("key").check(key)).transpose()?;
        if !value.is_finite() {
            return Err(Diagnostic::error(
                Code::InvalidFeedback,
                format!("{value} is not a finite number"),
            )
            .into());
        }
        self.store.write(Lock::Feedback(&scope), |tx| {
            let Membership { unit, experiments, warnings, .. } = target.membership(tx)?;
            let earlier = tx.feedback_by_keys(&scope, key.as_slice())?.pop();
            let metric = match &earlier {
                // The experiment that supplied the default metric may have stopped since the first attempt.
                Some(earlier) if feedback.metric.is_none() => earlier.subject.clone(),
                _ => feedback.resolve_metric(&experiments)?,
            };
            let mut receipt = FeedbackReceipt {
                metric,
                repeated: earlier.is_some(),
                experiments: Vec::new(),
                warnings,
            };
            if let Some(earlier) = earlier {
                check_repeat(&earlier, &receipt.metric, value)?;
                return Ok(receipt);
            }
            for StoredExperiment { plan, .. } in experiments {
                if plan.metric == receipt.metric {
                    tx.lock(Lock::Experiment(&plan.id))?;
                    StoredExperiment::load(tx, &plan.id)?
                        .record(tx, &[Observation::new(&unit, value)])?;
                    receipt.experiments.push(plan.id);
                } else {
                    let message = format!(
                        "it does not count in the experiment `{}`, whose metric is `{}`",
                        plan.id, plan.metric
                    );
                    receipt.warnings.push(Diagnostic::warning(Code::OtherMetric, message));
                }
            }
            let row = FeedbackRow {
                key: key.map_or_else(store::new_id, str::to_owned),
                subject: receipt.metric.clone(),
                value,
                at: store::now().as_millisecond(),
            };
            tx.add_feedback(&scope, &[row])?;
            Ok(receipt)
        })
    }

    /// Waits briefly for the record of a just-finished call to reach the store, if the feedback depends on it.
    fn wait_for_record(&self, target: FeedbackTarget<'_>) -> Result<()> {
        if target.is_assigned_call() || !self.runtime().settings().calls.record {
            return Ok(());
        }
        self.flush()?;
        let membership =
            self.with_resolved_target(target, |target| target.membership(&mut self.store.read()?));
        let is_missing = match membership {
            Ok(membership) => membership.needs_record,
            Err(error) => error.first().code == Code::UnknownUnit,
        };
        if is_missing {
            // The record may still be queued in another process.
            std::thread::sleep(super::recorder::OTHER_PROCESS_DELAY);
        }
        Ok(())
    }

    /// Lists the feedback on a call or a unit, oldest first.
    pub fn feedback_on(&self, target: FeedbackTarget<'_>) -> Result<Vec<FeedbackRecord>> {
        let read =
            |target: FeedbackTarget<'_>| self.store.read_or_default(|tx| read_feedback(tx, target));
        let FeedbackTarget::Unit(unit) = target else {
            return self.with_resolved_target(target, read);
        };
        let mut records = Vec::new();
        for form in self.stored_forms(Name::Foreign("unit").check(unit)?)? {
            records.extend(read(FeedbackTarget::Unit(&form))?);
        }
        records.sort_by_key(|record| record.at);
        Ok(records)
    }
}

pub(super) fn read_feedback(
    tx: &mut Transaction,
    target: FeedbackTarget<'_>,
) -> Result<Vec<FeedbackRecord>> {
    let record = |row: FeedbackRow| FeedbackRecord {
        metric: row.subject,
        value: row.value,
        at: store::time(row.at),
    };
    Ok(tx.feedback(&target.scope()?)?.into_iter().map(record).collect())
}
