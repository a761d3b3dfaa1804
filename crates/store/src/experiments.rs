//! Queries for experiments (A/B tests) and their assignments. A unit is the user or account ID that
//! is randomized, and an arm is one variant.

use cuecard_core::Digest;
use serde_json::Value;

use crate::schema::{EXPERIMENTS, SNAPSHOTS, UNITS};
use crate::transaction::{OnConflict, values};
use crate::{Result, Transaction};

/// An experiment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExperimentRow {
    /// The experiment's ID.
    pub id: String,
    /// The name of the prompt whose traffic the experiment splits.
    pub prompt: String,
    /// When the experiment started, in milliseconds since the Unix epoch.
    pub created_at: i64,
    /// When the experiment was stopped, or `None` if it is still running.
    pub stopped_at: Option<i64>,
    /// The immutable configuration, as JSON.
    pub detail: String,
    /// The running statistics of each arm, as JSON.
    pub state: String,
}

/// A unit's assignment to an arm, and its feedback so far.
#[derive(Debug, Clone, PartialEq)]
pub struct UnitRow {
    /// The user or account ID.
    pub unit: String,
    /// The index of the assigned arm.
    pub arm: i64,
    /// The number of feedback records for this unit.
    pub feedback_count: i64,
    /// The unit's feedback aggregated into one observation, or 0 if it has no feedback.
    pub value: f64,
}

impl Transaction {
    /// Returns the experiment with this `id`, if there is one.
    pub fn experiment(&mut self, id: &str) -> Result<Option<ExperimentRow>> {
        Ok(self.experiments_where("id = $1", &values![id])?.pop())
    }

    /// Returns all experiments, oldest first. If `running_on` names a prompt, returns only the
    /// experiments that are running on it.
    pub fn experiments(&mut self, running_on: Option<&str>) -> Result<Vec<ExperimentRow>> {
        match running_on {
            Some(prompt) => {
                self.experiments_where("stopped_at IS NULL AND prompt = $1", &values![prompt])
            }
            None => self.experiments_where("1 = 1", &[]),
        }
    }

    fn experiments_where(
        &mut self,
        condition: &str,
        arguments: &[Value],
    ) -> Result<Vec<ExperimentRow>> {
        let sql = format!(
            "SELECT {} FROM cuecard_experiments WHERE {condition} ORDER BY created_at, id",
            EXPERIMENTS.column_names().join(", ")
        );
        let row = |(id, prompt, created_at, stopped_at, detail, state)| ExperimentRow {
            id,
            prompt,
            created_at,
            stopped_at,
            detail,
            state,
        };
        Ok(self.query(&sql, arguments)?.into_iter().map(row).collect())
    }

    /// Inserts an experiment, or replaces the one with the same ID.
    pub fn put_experiment(&mut self, row: &ExperimentRow) -> Result<()> {
        let ExperimentRow { id, prompt, created_at, stopped_at, detail, state } = row;
        self.insert(
            &EXPERIMENTS,
            &[values![id, prompt, created_at, stopped_at, detail, state]],
            OnConflict::Replace,
        )
    }

    /// Stores a snapshot of an experiment's arms as JSON, taken at time `at` with a total of
    /// `observations`.
    pub fn add_snapshot(
        &mut self,
        experiment: &str,
        observations: usize,
        at: i64,
        detail: &str,
    ) -> Result<()> {
        self.insert(
            &SNAPSHOTS,
            &[values![experiment, observations, at, detail]],
            OnConflict::Replace,
        )
    }

    /// Returns the time and JSON of each snapshot of `experiment`, oldest first.
    pub fn snapshots(&mut self, experiment: &str) -> Result<Vec<(i64, String)>> {
        let sql =
            "SELECT at, detail FROM cuecard_snapshots WHERE experiment = $1 ORDER BY observations";
        self.query(sql, &values![experiment])
    }

    /// Returns the assignments of those `units` that `experiment` has already assigned.
    pub fn units(&mut self, experiment: &str, units: &[&str]) -> Result<Vec<UnitRow>> {
        let tags: Vec<_> = units.iter().map(|unit| unit_tag(experiment, unit)).collect();
        let rows = self.query_in(
            "SELECT unit, arm, feedbacks, value FROM cuecard_units WHERE tag",
            &[],
            &tags,
        )?;
        Ok(rows
            .into_iter()
            .map(|(unit, arm, feedback_count, value)| UnitRow { unit, arm, feedback_count, value })
            .collect())
    }

    /// Returns the experiment ID and the unit that have this [`unit_tag`].
    pub fn unit_by_tag(&mut self, tag: &str) -> Result<Option<(String, String)>> {
        Ok(self
            .query("SELECT experiment, unit FROM cuecard_units WHERE tag = $1", &values![tag])?
            .pop())
    }

    /// Inserts or replaces the assignments of `units`, which must be distinct.
    pub fn put_units<'a>(
        &mut self,
        experiment: &str,
        units: impl Iterator<Item = &'a UnitRow>,
    ) -> Result<()> {
        let row = |UnitRow { unit, arm, feedback_count, value }: &UnitRow| {
            values![unit_tag(experiment, unit), experiment, unit, arm, feedback_count, value]
        };
        self.insert(&UNITS, &units.map(row).collect::<Vec<_>>(), OnConflict::Replace)
    }
}

/// Returns an opaque identifier for `unit` in `experiment` that reveals neither. It has 24 hex
/// digits, which makes a collision unlikely even among a billion units.
pub fn unit_tag(experiment: &str, unit: &str) -> String {
    let both = format!("{experiment}\n{unit}");
    Digest::of(&both) + &Digest::of(both + "\n")[..8]
}
