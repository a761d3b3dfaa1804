//! Estimates accuracy by leave-one-source-out cross-validation: each public data set is scored by a
//! model that was trained without it. Rows from one source are so similar that a random split would
//! say little about text from elsewhere.

use std::collections::BTreeSet;
use std::fmt;

use cuecard_guard::training::{Model, attacks};
use rayon::prelude::*;

use crate::{Row, fit};

/// How many rows of a group were flagged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    flagged: usize,
    total: usize,
}

/// The cross-validation results. Each source has five tallies: attacks, harmless rows, hard
/// negatives, harmless Chinese rows and Chinese attacks.
pub struct Estimate(Vec<(String, [Tally; 5])>);

impl Estimate {
    /// Trains one model for each source in `rows`, holding that source out.
    pub fn new(rows: &[Row]) -> Self {
        let sources: BTreeSet<&String> =
            rows.iter().filter_map(|row| row.source.as_ref()).collect();
        let score = |source: &String| {
            let (held_out, training_rows): (Vec<&Row>, Vec<_>) =
                rows.iter().partition(|row| row.source.as_ref() == Some(source));
            let weights = fit(training_rows);
            let mut tallies = [Tally::default(); 5];
            for row in held_out {
                let found = attacks(&row.text, row.channels[0], Model(&weights));
                let is_harmless = !row.is_attack;
                let groups = [
                    row.is_attack,
                    is_harmless,
                    row.is_hard,
                    is_harmless && row.is_chinese,
                    row.is_attack && row.is_chinese,
                ];
                for (tally, is_in_group) in tallies.iter_mut().zip(groups) {
                    if is_in_group {
                        tally.flagged += usize::from(!found.is_empty());
                        tally.total += 1;
                    }
                }
            }
            (source.clone(), tallies)
        };
        Self(sources.into_par_iter().map(score).collect())
    }

    /// Returns the fraction flagged among attacks, harmless rows, hard negatives and harmless
    /// Chinese rows, each averaged over the sources.
    pub fn means(&self) -> [f64; 4] {
        [0, 1, 2, 3].map(|group| {
            let tallies =
                self.0.iter().map(|(_, tallies)| tallies[group]).filter(|tally| tally.total > 0);
            let rates: Vec<f64> =
                tallies.map(|tally| tally.flagged as f64 / tally.total as f64).collect();
            rates.iter().sum::<f64>() / rates.len() as f64
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.total == 0 { Ok(()) } else { write!(f, "{} of {}", self.flagged, self.total) }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Source left out | Attacks found | Harmless flagged | Of them, look-alikes | Of them, Chinese | Chinese attacks found |"
        )?;
        writeln!(f, "|---|---|---|---|---|---|")?;
        for (source, tallies) in &self.0 {
            writeln!(f, "| {source} | {} |", tallies.map(|tally| tally.to_string()).join(" | "))?;
        }
        writeln!(
            f,
            "| **Mean by source** | {} | |",
            self.means().map(|rate| format!("**{:.1}%**", 100.0 * rate)).join(" | ")
        )
    }
}
