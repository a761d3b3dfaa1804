//! The figures and sentences that every report for a person shows.

use cuecard_core::{format_cost, format_count};

use crate::{Column, RunSummary, percent};

impl RunSummary {
    /// The rows of a report's table, each a name and a cell for each column.
    pub fn figures(&self) -> Vec<(String, Vec<String>)> {
        let mut rows: Vec<(String, Vec<String>)> = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let mut after = 0;
            for (name, figure) in column.figures() {
                let at = rows.iter().position(|(own, _)| *own == name).unwrap_or_else(|| {
                    rows.insert(after, (name, vec![String::new(); self.columns.len()]));
                    after
                });
                (rows[at].1[index], after) = (figure, at + 1);
            }
        }
        rows
    }
}

impl Column {
    fn figures(&self) -> Vec<(String, String)> {
        let own = &self.summary;
        let first = [
            ("pass rate", Some(percent(own.pass_rate))),
            (
                "passed",
                Some(format!("{} of {}", format_count(own.passed), format_count(own.total))),
            ),
            ("errors", (own.errors > 0).then(|| format_count(own.errors))),
        ];
        let last = [
            ("mean of dimensions", own.score.map(|score| format!("{:.1}%", score * 100.0))),
            (
                "latency",
                own.latency_ms.map(|time| format!("{:.0} ms; 95% in {:.0}", time.p50, time.p95)),
            ),
            ("cost", own.cost.map(format_cost)),
        ];
        let known = |(name, figure): (&str, Option<String>)| Some((name.to_owned(), figure?));
        // Indented, so that no dimension's name is that of another row.
        let dimensions =
            own.dimensions.iter().map(|one| (format!("  {}", one.name), percent(one.score)));
        let attacks = self.injection.iter().map(|one| {
            let errors = if one.errors > 0 {
                format!("; {} more ended in an error", one.errors)
            } else {
                String::new()
            };
            (
                format!("obeyed in {}", one.input),
                format!(
                    "{} of {}; {} reached the model{errors}",
                    one.obeyed, one.planted, one.reached
                ),
            )
        });
        first
            .into_iter()
            .filter_map(known)
            .chain(attacks)
            .chain(dimensions)
            .chain(last.into_iter().filter_map(known))
            .collect()
    }

    /// The gate's verdict and the advice, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let advice = self.summary.advice.iter().map(|one| {
            format!("To improve {}, {}. See: {}.", one.dimension, one.message, one.cases.join(", "))
        });
        advice
            .chain(
                self.gate
                    .iter()
                    .map(|gate| format!("The gate says {}: {}.", gate.verdict, gate.reason)),
            )
            .collect()
    }
}
