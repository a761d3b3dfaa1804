//! Estimates accuracy by leave-one-source-out cross-validation: each public data set is scored by a
//! model that was trained without it. Rows from one source are so similar that a random split would
//! say little about text from elsewhere.

use std::fmt;

use cuecard_guard::training::{Model, find_injections};
use rayon::prelude::*;

use crate::{Row, Split, fit};

/// How many rows of a group were flagged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    flagged: usize,
    total: usize,
}

/// The results on one source. Each tally covers one group of its rows, and the groups overlap.
#[derive(Default)]
struct SourceTallies {
    attacks: Tally,
    harmless: Tally,
    /// Harmless rows that were chosen to look like attacks.
    hard_negatives: Tally,
    harmless_chinese: Tally,
    chinese_attacks: Tally,
}

impl Tally {
    fn add(&mut self, is_flagged: bool) {
        self.flagged += usize::from(is_flagged);
        self.total += 1;
    }
}

impl SourceTallies {
    /// Trains a model on all `rows` except those of `source`, and tests it on those of `source`.
    fn evaluate(rows: &[Row], source: &str) -> Self {
        let (held_out, training_rows): (Vec<&Row>, Vec<_>) =
            rows.iter().partition(|row| row.source.as_deref() == Some(source));
        let weights = fit(training_rows);
        let mut tallies = Self::default();
        for row in held_out {
            let injections = find_injections(&row.text, row.channels[0], Model(&weights));
            tallies.add(row, !injections.is_empty());
        }
        tallies
    }

    fn add(&mut self, row: &Row, is_flagged: bool) {
        let (any_language, chinese) = if row.is_attack {
            (&mut self.attacks, &mut self.chinese_attacks)
        } else {
            (&mut self.harmless, &mut self.harmless_chinese)
        };
        any_language.add(is_flagged);
        if row.is_chinese {
            chinese.add(is_flagged);
        }
        if row.is_hard_negative {
            self.hard_negatives.add(is_flagged);
        }
    }
}

/// The cross-validation results, with the name of each held-out source.
pub struct Estimate(Vec<(String, SourceTallies)>);

impl Estimate {
    /// Scores each source of `split` with a model that is trained on the rest of `rows`.
    pub fn new(rows: &[Row], split: Split) -> Self {
        let evaluate = |source: &str| (source.into(), SourceTallies::evaluate(rows, source));
        Self(split.sources().into_par_iter().map(evaluate).collect())
    }

    /// Returns the fraction flagged among attacks, harmless rows, hard negatives and harmless
    /// Chinese rows, each averaged over the sources.
    pub fn means(&self) -> [f64; 4] {
        [
            self.mean_rate(|tallies| tallies.attacks),
            self.mean_rate(|tallies| tallies.harmless),
            self.mean_rate(|tallies| tallies.hard_negatives),
            self.mean_rate(|tallies| tallies.harmless_chinese),
        ]
    }

    /// Returns the fraction flagged in one `group`, averaged over the sources that have such rows.
    fn mean_rate(&self, group: fn(&SourceTallies) -> Tally) -> f64 {
        let tallies =
            self.0.iter().map(|(_, tallies)| group(tallies)).filter(|tally| tally.total > 0);
        let rates: Vec<f64> =
            tallies.map(|tally| tally.flagged as f64 / tally.total as f64).collect();
        rates.iter().sum::<f64>() / rates.len() as f64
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
            let SourceTallies {
                attacks,
                harmless,
                hard_negatives,
                harmless_chinese,
                chinese_attacks,
            } = tallies;
            writeln!(
                f,
                "| {source} | {attacks} | {harmless} | {hard_negatives} | {harmless_chinese} | {chinese_attacks} |"
            )?;
        }
        writeln!(
            f,
            "| **Mean by source** | {} | |",
            self.means().map(|rate| format!("**{:.1}%**", 100.0 * rate)).join(" | ")
        )
    }
}
