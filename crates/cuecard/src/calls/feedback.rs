//! Feedback on a call or a unit, which also counts in the experiments that these are part of.

use cuecard_core::Diagnostic;
use cuecard_store::{CallsWanted, FeedbackRow, Lock, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::Issued;
use crate::experiment::{METRIC, Observation, Trial, check_repeat};
use crate::registry::Name;
use crate::{Engine, Result, store};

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

    /// Its unit, and the experiments that its feedback may count in, by their ids.
    fn trials(self, view: &mut Transaction) -> Result<(String, Vec<Trial>)> {
        let unit = match self {
            Self::Unit(unit) => unit,
            Self::Call(id) => {
                // Its id says all that is needed, so feedback need not wait for its record, nor be lost with that.
                let Issued { tag, is_recent } = Issued::read(id).unwrap_or_default();
                return match tag.map(|tag| view.tagged_unit(tag)).transpose()?.flatten() {
                    Some((experiment, unit)) => Ok((unit, vec![Trial::load(view, &experiment)?])),
                    None if is_recent && tag.is_none() => Ok(Default::default()),
                    None => super::find(view, id).map(|_| Default::default()),
                };
            }
        };
        let mut trials = Vec::new();
        for trial in Trial::all(view)? {
            trials.extend(view.units(&trial.plan.id, &[unit])?.first().map(|_| trial));
        }
        if trials.is_empty()
            && view.calls(CallsWanted { unit: Some(unit), ..CallsWanted::default() }, 1)?.is_empty()
        {
            let message = format!("the unit `{unit}` has no recorded call and no arm");
            Err(Diagnostic::error("unknown-unit", message)
                .hint("a unit is known once `cuecard run --unit` has named it"))?;
        }
        trials.sort_by(|a, b| a.plan.id.cmp(&b.plan.id));
        Ok((unit.to_owned(), trials))
    }
}

impl Feedback {
    fn metric(&self, trials: &[Trial]) -> Result<String, Diagnostic> {
        let mut own = trials.iter().map(|trial| trial.plan.metric.as_str());
        let first = own.next().unwrap_or(METRIC);
        match (&self.metric, own.find(|&other| other != first)) {
            (Some(metric), _) => Name::Plain("metric").check(metric).map(str::to_owned),
            (None, None) => Ok(first.to_owned()),
            (None, Some(other)) => {
                let message = format!("the unit is in experiments on `{first}` and on `{other}`");
                Err(Diagnostic::error("invalid-feedback", message).hint("name the metric"))
            }
        }
    }
}

impl Engine {
    /// Attaches `feedback` to a call or a unit. It is on the disk when this returns.
    pub fn feedback(&self, about: About<'_>, feedback: &Feedback) -> Result<FeedbackReceipt> {
        self.put_feedback(about, feedback).or_else(|refusal| {
            if refusal.first().code != "unknown-unit" || !self.settings().calls.batched {
                return Err(refusal);
            }
            // The record of the unit's first call may be waiting in another process.
            std::thread::sleep(super::recorder::GATHERING * 10);
            self.put_feedback(about, feedback)
        })
    }

    fn put_feedback(&self, about: About<'_>, feedback: &Feedback) -> Result<FeedbackReceipt> {
        let (scope, value) = (about.scope()?, feedback.value);
        let key = feedback.key.as_deref().map(|key| Name::Foreign("key").check(key)).transpose()?;
        if !value.is_finite() {
            Err(Diagnostic::error("invalid-feedback", format!("{value} is not a finite number")))?;
        }
        if matches!(about, About::Unit(_)) {
            self.flush()?;
        }
        self.store.change(Lock::Feedback(&scope), |change| {
            let (unit, trials) = about.trials(change)?;
            // A unit has been served by production since, so only its caller knows which version this is about.
            let (over, trials): (Vec<_>, Vec<_>) = trials
                .into_iter()
                .partition(|trial| trial.stopped_at.is_some() && matches!(about, About::Unit(_)));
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
                warnings: Vec::new(),
            };
            if let Some(earlier) = earlier {
                return Ok(check_repeat(&earlier, &receipt.metric, value).map(|()| receipt)?);
            }
            if let Some(Trial { plan, .. }) =
                over.iter().filter(|_| trials.is_empty()).max_by_key(|trial| trial.stopped_at)
            {
                let message =
                    format!("it does not count in the experiment `{}`, which is stopped", plan.id);
                receipt.warnings.push(
                    Diagnostic::warning("experiment-stopped", message)
                        .hint("if it is about that, give it to `cuecard experiment record`"),
                );
            }
            for Trial { plan, .. } in trials {
                if plan.metric == receipt.metric {
                    change.lock(Lock::Experiment(&plan.id))?;
                    Trial::load(change, &plan.id)?
                        .record(change, &[Observation::new(&unit, value)])?;
                    receipt.experiments.push(plan.id);
                } else {
                    let message = format!(
                        "it does not count in the experiment `{}`, whose metric is `{}`",
                        plan.id, plan.metric
                    );
                    receipt.warnings.push(Diagnostic::warning("other-metric", message));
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
