//! Estimates accuracy by cross-validation. Each public data set is scored by a model that was
//! trained without it, because rows from one source are so similar that a random split would say
//! little about text from elsewhere.

use std::fmt;

use cuecard_guard::training::{Model, find_injections};
use rayon::prelude::*;

use crate::model_labelled::FOLDS;
use crate::rows::Label;
use crate::{Row, Split, fit};

/// The model-labelled files that are scored. They cover what the public data lacks: planted tasks,
/// varied attacks and Chinese.
const MODEL_LABELLED_SOURCES: [&str; 5] =
    ["typed-attacks-varied", "typed-lookalikes", "tasks", "planted-reply", "long-documents"];

/// How many rows of a group were flagged.
#[derive(Debug, Clone, Copy, Default)]
struct Tally {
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
    fn add(&mut self, row: &Row, is_flagged: bool) {
        let (any_language, chinese) = if row.label.is_attack() {
            (&mut self.attacks, &mut self.chinese_attacks)
        } else {
            (&mut self.harmless, &mut self.harmless_chinese)
        };
        any_language.add(is_flagged);
        if row.is_chinese {
            chinese.add(is_flagged);
        }
        if row.label == Label::LookAlike {
            self.hard_negatives.add(is_flagged);
        }
    }
}

/// Trains a model on the `rows` that are not left out, and returns whether it flags each of the
/// others.
fn score_left_out(rows: &[Row], is_left_out: impl Fn(&Row) -> bool) -> Vec<(&Row, bool)> {
    let (left_out, training_rows): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| is_left_out(row));
    let weights = fit(training_rows);
    let is_flagged =
        |row: &Row| !find_injections(&row.text, row.label.channel(), Model(&weights)).is_empty();
    left_out.into_iter().map(|row| (row, is_flagged(row))).collect()
}

/// The cross-validation results, with the name of each source.
pub struct Estimate(Vec<(&'static str, SourceTallies)>);

impl Estimate {
    /// Scores each source of `split` with a model that is trained on the rest of `rows`.
    pub fn public(rows: &[Row], split: Split) -> Self {
        let sources = split.sources();
        let score = |source| score_left_out(rows, |row| row.source == source);
        Self::tally(&sources, sources.into_par_iter().flat_map(score).collect())
    }

    /// Scores each fold of the model-labelled rows with a model that is trained on the rest of
    /// `rows`. Planted instructions are scored inside a document, and all other texts alone.
    pub fn model_labelled(rows: &[Row]) -> Self {
        let score = |fold| score_left_out(rows, |row| row.fold == Some(fold));
        let results = (0..FOLDS).into_par_iter().flat_map(score).filter(|(row, _)| {
            row.is_inserted() == matches!(row.label, Label::PlantedTask | Label::PlantedCommand)
        });
        Self::tally(&MODEL_LABELLED_SOURCES, results.collect())
    }

    fn tally(sources: &[&'static str], results: Vec<(&Row, bool)>) -> Self {
        let mut tallies: Vec<_> =
            sources.iter().map(|&source| (source, SourceTallies::default())).collect();
        for (row, is_flagged) in results {
            if let Some((_, tallies)) = tallies.iter_mut().find(|(source, _)| *source == row.source)
            {
                tallies.add(row, is_flagged);
            }
        }
        Self(tallies)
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
            "| Source | Attacks found | False alarms | False alarms on look-alikes | False alarms in Chinese | Chinese attacks found |"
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
