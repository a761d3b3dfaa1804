//! The summary table and notes that all human-readable reports share.

use cuecard_core::{format_cost, format_count};

use crate::{Column, RunSummary, percent};

impl RunSummary {
    /// Returns the rows of the summary table. Each row is a name and one cell for each column.
    pub fn table_rows(&self) -> Vec<(String, Vec<String>)> {
        let mut rows: Vec<(String, Vec<String>)> = Vec::new();
        for (column_index, column) in self.columns.iter().enumerate() {
            // A row that earlier columns do not have is inserted after this column's previous row.
            let mut insert_at = 0;
            for (name, value) in column.metrics() {
                let existing = rows.iter().position(|(row_name, _)| *row_name == name);
                if existing.is_none() {
                    rows.insert(insert_at, (name, vec![String::new(); self.columns.len()]));
                }
                let row_index = existing.unwrap_or(insert_at);
                let (_, cells) = &mut rows[row_index];
                cells[column_index] = value;
                insert_at = row_index + 1;
            }
        }
        rows
    }
}

impl Column {
    /// Returns the name and formatted value of each metric that this column has.
    fn metrics(&self) -> Vec<(String, String)> {
        let summary = &self.summary;
        let mut metrics = Vec::new();
        let mut add = |name: &str, value: String| metrics.push((name.to_owned(), value));
        add("pass rate", percent(summary.pass_rate));
        add(
            "passed",
            format!("{} of {}", format_count(summary.passed), format_count(summary.total)),
        );
        if summary.errors > 0 {
            add("errors", format_count(summary.errors));
        }
        for exposure in &self.injection {
            let mut value = format!(
                "{} of {}; {} reached the model",
                exposure.obeyed, exposure.planted, exposure.reached
            );
            if exposure.errors > 0 {
                value += &format!("; {} more ended in an error", exposure.errors);
            }
            add(&format!("obeyed in {}", exposure.input), value);
        }
        for dimension in &summary.dimensions {
            // The indentation keeps a dimension's name from colliding with another row's name.
            add(&format!("  {}", dimension.name), percent(dimension.score));
        }
        if let Some(score) = summary.score {
            add("mean of dimensions", format!("{:.1}%", score * 100.0));
        }
        if let Some(latency) = summary.latency_ms {
            add("latency", format!("{:.0} ms; 95% in {:.0}", latency.p50, latency.p95));
        }
        if let Some(cost) = summary.cost {
            add("cost", format_cost(cost));
        }
        metrics
    }

    /// Returns one note for each piece of advice, followed by the release gate's verdict.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for advice in &self.summary.advice {
            let cases = advice.cases.join(", ");
            notes.push(format!(
                "To improve {}, {}. See: {cases}.",
                advice.dimension, advice.message
            ));
        }
        if let Some(gate) = &self.gate {
            notes.push(format!("The gate says {}: {}.", gate.verdict, gate.reason));
        }
        notes
    }
}
