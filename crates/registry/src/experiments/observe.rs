//! Records feedback in an experiment. All of a unit's feedback is combined into one observation, so a very
//! active unit counts only once.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_stats::Moments;
use cuecard_store::{FeedbackRow, Lock, Transaction, UnitRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{StoredExperiment, check_id};
use crate::state::Registry;
use crate::store;
use crate::units::assigned_forms;

/// The most feedback rows held in memory at once.
const BATCH_SIZE: usize = 5000;

/// Feedback on one unit of an experiment.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation {
    /// The ID of the user, session or account.
    pub unit: String,
    /// The metric's value.
    pub value: f64,
    /// An idempotency key, unique within the experiment. Sending the same key again changes nothing.
    pub key: Option<String>,
}

impl Observation {
    /// Creates an observation without an idempotency key, which counts every time it is sent.
    pub fn new(unit: impl Into<String>, value: f64) -> Self {
        Self { unit: unit.into(), value, key: None }
    }
}

/// Counts of how submitted feedback was handled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ObservationCounts {
    /// The number of new rows.
    pub recorded: usize,
    /// The number of rows whose key had already been recorded.
    pub repeated: usize,
    /// The number of new rows that were combined with earlier feedback for the same unit.
    pub combined: usize,
    /// The number of rows in a file that had no value or were for another metric.
    pub skipped: usize,
}

/// An observation and, if it came from a file, its location there.
#[derive(PartialEq)]
pub(super) struct LocatedObservation {
    pub(super) observation: Observation,
    pub(super) location: Option<String>,
}

impl LocatedObservation {
    /// Prefixes the message of `error` with the location, if there is one.
    fn locate(&self, error: Diagnostic) -> Diagnostic {
        let Some(location) = &self.location else { return error };
        Diagnostic {
            message: format!("{location}: {}; nothing was recorded", error.message),
            ..error
        }
    }
}

impl Registry {
    /// Records `feedback` atomically in the experiment `id`. Feedback is accepted even after the experiment
    /// has stopped.
    pub fn record(&self, id: &str, feedback: &[Observation]) -> Result<ObservationCounts> {
        self.store.write(Lock::Experiment(check_id(id)?), |tx| {
            StoredExperiment::load(tx, id)?.record(tx, feedback)
        })
    }
}

/// Fails if an idempotency key is being reused for different feedback than `earlier`. The `subject` is a
/// unit or a metric, as in [`FeedbackRow::subject`].
pub(crate) fn check_repeat(
    earlier: &FeedbackRow,
    subject: &str,
    value: f64,
) -> Result<(), Diagnostic> {
    if earlier.subject == subject && earlier.value == value {
        return Ok(());
    }
    let FeedbackRow { key, subject, value, .. } = earlier;
    Err(Diagnostic::error(
        Code::FeedbackConflict,
        format!("the key `{key}` was used for other feedback: {value} for `{subject}`"),
    )
    .hint("give each piece of feedback a unique key"))
}

impl StoredExperiment {
    /// Records `feedback`. The caller must hold the experiment's lock.
    pub(crate) fn record(
        &mut self,
        tx: &mut Transaction,
        feedback: &[Observation],
    ) -> Result<ObservationCounts> {
        let located = feedback.iter().map(|observation| {
            Ok(LocatedObservation { observation: observation.clone(), location: None })
        });
        self.record_stream(tx, located)
    }

    /// Records a stream of feedback in batches, then saves the updated statistics.
    pub(super) fn record_stream(
        &mut self,
        tx: &mut Transaction,
        mut feedback: impl Iterator<Item = Result<LocatedObservation, Diagnostic>>,
    ) -> Result<ObservationCounts> {
        let mut counts = ObservationCounts::default();
        let previous_count = self.observation_count();
        loop {
            let batch = feedback.by_ref().take(BATCH_SIZE).collect::<Result<Vec<_>, _>>()?;
            if batch.is_empty() {
                break;
            }
            let recorded = self.record_batch(tx, &batch)?;
            counts.recorded += recorded;
            counts.repeated += batch.len() - recorded;
        }
        counts.combined = counts.recorded - (self.observation_count() - previous_count);
        // Check the horizon only after the last row. A file may be sorted by value, so a prefix could be biased.
        let moments: Vec<Moments> = self.state.arms.iter().map(|arm| arm.moments).collect();
        if self.plan.design.horizon.is_some() && self.plan.design.has_enough(&moments) {
            self.state.at_horizon.get_or_insert_with(|| self.state.arms.clone());
        }
        self.snapshot_if_grown(tx, previous_count)?;
        self.save(tx)?;
        Ok(counts)
    }

    pub(super) fn observation_count(&self) -> usize {
        self.state.arms.iter().map(|arm| arm.moments.count as usize).sum()
    }

    /// Records one batch, and returns the number of new rows.
    fn record_batch(
        &mut self,
        tx: &mut Transaction,
        batch: &[LocatedObservation],
    ) -> Result<usize> {
        for item in batch {
            self.validate(&item.observation).map_err(|error| item.locate(error))?;
        }
        let id = self.plan.id.clone();
        let at = store::now().as_millisecond();
        let scope = feedback_scope(&id);
        let names: Vec<_> = batch.iter().map(|item| item.observation.unit.as_str()).collect();
        let forms = assigned_forms(tx, &id, &names)?;
        let names: Vec<_> = forms.iter().map(String::as_str).collect();
        let keys: Vec<_> =
            batch.iter().filter_map(|item| item.observation.key.as_deref()).collect();
        let mut units: BTreeMap<_, _> =
            tx.units(&id, &names)?.into_iter().map(|row| (row.unit.clone(), row)).collect();
        let mut seen: BTreeMap<_, _> = tx
            .feedback_by_keys(&scope, &keys)?
            .into_iter()
            .map(|row| (row.key.clone(), row))
            .collect();
        let mut added = Vec::new();
        for (item, unit) in batch.iter().zip(&forms) {
            let Observation { value, key, .. } = &item.observation;
            if let Some(earlier) = key.as_ref().and_then(|key| seen.get(key)) {
                check_repeat(earlier, unit, *value).map_err(|error| item.locate(error))?;
                continue;
            }
            let Some(unit_row) = units.get_mut(unit) else {
                let message = format!("the experiment `{id}` has not assigned the unit `{unit}`");
                let hint =
                    "assign the unit with `cuecard run --unit` or `cuecard experiment assign`";
                return Err(item
                    .locate(Diagnostic::error(Code::UnknownUnit, message).cli_hint(hint))
                    .into());
            };
            self.add_value(unit_row, *value)?;
            let row = FeedbackRow {
                key: key.clone().unwrap_or_else(store::new_id),
                subject: unit.clone(),
                value: *value,
                at,
            };
            if let Some(key) = key {
                seen.insert(key.clone(), row.clone());
            }
            added.push(row);
        }
        if !added.is_empty() {
            tx.put_units(&id, units.values())?;
            tx.add_feedback(&scope, &added)?;
        }
        Ok(added.len())
    }

    fn validate(&self, Observation { unit, value, key }: &Observation) -> Result<(), Diagnostic> {
        Name::Foreign("unit").check(unit)?;
        if let Some(key) = key {
            Name::Foreign("key").check(key)?;
        }
        let (low, high) = self.plan.design.range;
        if (low..=high).contains(value) {
            return Ok(());
        }
        let message = format!(
            "{value} is outside the range of `{}` in `{}`, which is {low} to {high}",
            self.plan.metric, self.plan.id
        );
        Err(Diagnostic::error(Code::InvalidFeedback, message)
            .cli_hint("the range is set when an experiment is created, with `--range`"))
    }

    /// Combines `value` into the unit's observation, and updates the statistics of its arm.
    fn add_value(&mut self, unit: &mut UnitRow, value: f64) -> Result<(), Diagnostic> {
        let arm = self
            .state
            .arms
            .get_mut(unit.arm as usize)
            .ok_or_else(|| store::damaged("a unit has no arm"))?;
        unit.feedback_count += 1;
        let combined = self.plan.combine.apply(unit.value, value, unit.feedback_count);
        if unit.feedback_count == 1 {
            arm.moments.add(combined);
        } else {
            arm.moments.replace(unit.value, combined);
        }
        unit.value = combined;
        Ok(())
    }
}

/// Returns the scope under which the observations of the experiment `id` are stored.
pub(crate) fn feedback_scope(id: &str) -> String {
    format!("experiment:{id}")
}
