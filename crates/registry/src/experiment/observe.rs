//! Takes feedback on units. All that a unit gets comes to one observation, so a busy one counts once.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_stats::Moments;
use cuecard_store::{FeedbackRow, Lock, Transaction, UnitRow};
use serde::Serialize;

use super::{StoredExperiment, check_id};
use crate::handle::Registry;
use crate::store;

/// So much feedback is held in memory at once.
const BATCH: usize = 5000;

/// Feedback on one unit of an experiment.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation {
    /// The unit.
    pub unit: String,
    /// The metric's value.
    pub value: f64,
    /// What tells it from all other feedback of the experiment, so that sending it again changes nothing.
    pub key: Option<String>,
}

impl Observation {
    /// One with no key, which counts each time that it is sent.
    pub fn new(unit: impl Into<String>, value: f64) -> Self {
        Self { unit: unit.into(), value, key: None }
    }
}

/// What became of some feedback.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recorded {
    /// How much of it was new.
    pub recorded: usize,
    /// How much had a key that was there already.
    pub repeated: usize,
    /// How much of the new was for a unit that had feedback already, and was combined with that.
    pub combined: usize,
    /// How many rows of a file had no value, or were of another metric.
    pub skipped: usize,
}

/// An observation, and where in a file it is from.
pub(super) type Sourced = (Observation, Option<String>);

impl Registry {
    /// Takes all of `feedback` into the experiment `id`, or none of it. It may come after the experiment
    /// has stopped.
    pub fn record(&self, id: &str, feedback: &[Observation]) -> Result<Recorded> {
        self.store.change(Lock::Experiment(check_id(id)?), |change| {
            StoredExperiment::load(change, id)?.record(change, feedback)
        })
    }
}

/// The refusal of feedback whose `key` came before with another `subject` or `value`.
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
    .hint("give each piece of feedback a key of its own"))
}

impl StoredExperiment {
    /// It needs the experiment's lock.
    pub(crate) fn record(
        &mut self,
        change: &mut Transaction,
        feedback: &[Observation],
    ) -> Result<Recorded> {
        self.observe(change, feedback.iter().map(|one| Ok((one.clone(), None))))
    }

    pub(super) fn observe(
        &mut self,
        change: &mut Transaction,
        mut feedback: impl Iterator<Item = Result<Sourced, Diagnostic>>,
    ) -> Result<Recorded> {
        let (mut done, before) = (Recorded::default(), self.observations());
        loop {
            let batch = feedback.by_ref().take(BATCH).collect::<Result<Vec<_>, _>>()?;
            if batch.is_empty() {
                break;
            }
            let recorded = self.take(change, &batch)?;
            done.recorded += recorded;
            done.repeated += batch.len() - recorded;
        }
        done.combined = done.recorded - (self.observations() - before);
        // Not within the file, whose rows may be sorted by their values.
        let moments: Vec<Moments> = self.state.arms.iter().map(|arm| arm.moments).collect();
        if self.plan.design.horizon.is_some() && self.plan.design.has_enough(&moments) {
            self.state.at_horizon.get_or_insert_with(|| self.state.arms.clone());
        }
        self.note_growth(change, before)?;
        self.save(change)?;
        Ok(done)
    }

    pub(super) fn observations(&self) -> usize {
        self.state.arms.iter().map(|arm| arm.moments.count as usize).sum()
    }

    /// Gives how much of `batch` was new.
    fn take(&mut self, change: &mut Transaction, batch: &[Sourced]) -> Result<usize> {
        let placed = |place: &Option<String>, mistake: Diagnostic| match place {
            Some(place) => Diagnostic {
                message: format!("{place}: {}; nothing was recorded", mistake.message),
                ..mistake
            },
            None => mistake,
        };
        batch.iter().try_for_each(|(one, place)| {
            self.check(one).map_err(|mistake| placed(place, mistake))
        })?;
        let (id, at) = (self.plan.id.clone(), store::now().as_millisecond());
        let (scope, names) = (
            format!("experiment:{id}"),
            Vec::from_iter(batch.iter().map(|(one, _)| one.unit.as_str())),
        );
        let keys = Vec::from_iter(batch.iter().filter_map(|(one, _)| one.key.as_deref()));
        let mut units: BTreeMap<_, _> =
            change.units(&id, &names)?.into_iter().map(|row| (row.unit.clone(), row)).collect();
        let mut seen: BTreeMap<_, _> = change
            .feedback_among(&scope, &keys)?
            .into_iter()
            .map(|row| (row.key.clone(), row))
            .collect();
        let mut added = Vec::new();
        for (Observation { unit, value, key }, place) in batch {
            if let Some(earlier) = key.as_ref().and_then(|key| seen.get(key)) {
                check_repeat(earlier, unit, *value).map_err(|mistake| placed(place, mistake))?;
                continue;
            }
            let unknown = || {
                let message = format!("the experiment `{id}` has not assigned the unit `{unit}`");
                let hint = "a unit joins by `cuecard run --unit` or `cuecard experiment assign`";
                placed(place, Diagnostic::error(Code::UnknownUnit, message).cli_hint(hint))
            };
            self.add(units.get_mut(unit).ok_or_else(unknown)?, *value)?;
            let row = FeedbackRow {
                key: key.clone().unwrap_or_else(store::new_id),
                subject: unit.clone(),
                value: *value,
                at,
            };
            seen.extend(key.clone().map(|key| (key, row.clone())));
            added.push(row);
        }
        if !added.is_empty() {
            change.put_units(&id, units.values())?;
            change.add_feedback(&scope, &added)?;
        }
        Ok(added.len())
    }

    fn check(&self, Observation { unit, value, key }: &Observation) -> Result<(), Diagnostic> {
        Name::Foreign("unit").check(unit)?;
        key.as_ref().map(|key| Name::Foreign("key").check(key)).transpose()?;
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

    fn add(&mut self, unit: &mut UnitRow, value: f64) -> Result<(), Diagnostic> {
        let arm = self
            .state
            .arms
            .get_mut(unit.arm as usize)
            .ok_or_else(|| store::damaged("a unit has no arm"))?;
        unit.feedbacks += 1;
        let combined = self.plan.combine.apply(unit.value, value, unit.feedbacks);
        if unit.feedbacks == 1 {
            arm.moments.add(combined);
        } else {
            arm.moments.replace(unit.value, combined);
        }
        unit.value = combined;
        Ok(())
    }
}
