//! Experiments, and the units that they have assigned.

use cuecard_core::Digest;
use serde_json::Value;

use crate::schema::{EXPERIMENTS, SNAPSHOTS, UNITS};
use crate::transaction::values;
use crate::{Result, Transaction};

/// An experiment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExperimentRow {
    /// Its id.
    pub id: String,
    /// The name of the prompt whose traffic it takes.
    pub prompt: String,
    /// When it began, in milliseconds since 1970.
    pub created_at: i64,
    /// When it ended.
    pub stopped_at: Option<i64>,
    /// What never changes, as JSON.
    pub detail: String,
    /// The running figures of its arms, as JSON.
    pub state: String,
}

/// A unit's place in an experiment.
#[derive(Debug, Clone, PartialEq)]
pub struct UnitRow {
    /// The unit.
    pub unit: String,
    /// The index of its arm.
    pub arm: i64,
    /// How often it has had feedback.
    pub feedbacks: i64,
    /// Its one observation, which all that comes to; 0 without any.
    pub value: f64,
}

impl Transaction {
    /// The experiment `id`, if there is one.
    pub fn experiment(&mut self, id: &str) -> Result<Option<ExperimentRow>> {
        Ok(self.experiments_where("id = $1", &values![id])?.pop())
    }

    /// All experiments, or only those that are live on one prompt, the oldest first.
    pub fn experiments(&mut self, live_on: Option<&str>) -> Result<Vec<ExperimentRow>> {
        match live_on {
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
            EXPERIMENTS.names().join(", ")
        );
        let row = |(id, prompt, created_at, stopped_at, detail, state)| ExperimentRow {
            id,
            prompt,
            created_at,
            stopped_at,
            detail,
            state,
        };
        Ok(self.rows(&sql, arguments)?.into_iter().map(row).collect())
    }

    /// Adds an experiment, or replaces the one of its id.
    pub fn put_experiment(&mut self, row: &ExperimentRow) -> Result<()> {
        let ExperimentRow { id, prompt, created_at, stopped_at, detail, state } = row;
        self.put(&EXPERIMENTS, &[values![id, prompt, created_at, stopped_at, detail, state]], true)
    }

    /// Adds the arms of `experiment`, as JSON, as they are `at` a time with so many `observations`.
    pub fn add_snapshot(
        &mut self,
        experiment: &str,
        observations: usize,
        at: i64,
        detail: &str,
    ) -> Result<()> {
        self.put(&SNAPSHOTS, &[values![experiment, observations, at, detail]], true)
    }

    /// The time and the arms of each snapshot of `experiment`, the oldest first.
    pub fn snapshots(&mut self, experiment: &str) -> Result<Vec<(i64, String)>> {
        let sql =
            "SELECT at, detail FROM cuecard_snapshots WHERE experiment = $1 ORDER BY observations";
        self.rows(sql, &values![experiment])
    }

    /// Those of `units` that `experiment` has assigned.
    pub fn units(&mut self, experiment: &str, units: &[&str]) -> Result<Vec<UnitRow>> {
        let tags = Vec::from_iter(units.iter().map(|unit| unit_tag(experiment, unit)));
        let rows = self.among(
            "SELECT unit, arm, feedbacks, value FROM cuecard_units WHERE tag",
            &[],
            &tags,
        )?;
        Ok(rows
            .into_iter()
            .map(|(unit, arm, feedbacks, value)| UnitRow { unit, arm, feedbacks, value })
            .collect())
    }

    /// The experiment and the unit that have this [`unit_tag`].
    pub fn tagged_unit(&mut self, tag: &str) -> Result<Option<(String, String)>> {
        Ok(self
            .rows("SELECT experiment, unit FROM cuecard_units WHERE tag = $1", &values![tag])?
            .pop())
    }

    /// Adds or replaces `units`, no two of which are the same.
    pub fn put_units<'a>(
        &mut self,
        experiment: &str,
        units: impl Iterator<Item = &'a UnitRow>,
    ) -> Result<()> {
        let row = |UnitRow { unit, arm, feedbacks, value }: &UnitRow| {
            values![unit_tag(experiment, unit), experiment, unit, arm, feedbacks, value]
        };
        self.put(&UNITS, &Vec::from_iter(units.map(row)), true)
    }
}

/// Stands for `unit` in `experiment`, and names neither. It is 24 hex digits, so that none of a billion share one.
pub fn unit_tag(experiment: &str, unit: &str) -> String {
    let both = format!("{experiment}\n{unit}");
    Digest::of(&both) + &Digest::of(both + "\n")[..8]
}
