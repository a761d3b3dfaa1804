//! Scores each public source with a model that was trained without it. Rows of one source are so alike
//! that a random split would say little of text from anywhere else.

use std::collections::BTreeSet;
use std::fmt;

use cuecard_guard::training::{Model, attacks};
use rayon::prelude::*;

use crate::{Row, fit};

/// How many of some rows were flagged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    flagged: usize,
    all: usize,
}

/// For each source, the tallies of its attacks, its harmless rows, the hard ones and the Chinese ones
/// among those, and its Chinese attacks.
pub struct Estimate(Vec<(String, [Tally; 5])>);

impl Estimate {
    /// Trains once for each source of `rows`.
    pub fn new(rows: &[Row]) -> Self {
        let sources: BTreeSet<&String> =
            rows.iter().filter_map(|row| row.source.as_ref()).collect();
        let score = |source: &String| {
            let (held, rest): (Vec<&Row>, Vec<_>) =
                rows.iter().partition(|row| row.source.as_ref() == Some(source));
            let (weights, mut tallies) = (fit(rest), [Tally::default(); 5]);
            for row in held {
                let found = attacks(&row.text, row.channels[0], Model(&weights));
                let is_harmless = !row.is_attack;
                let groups = [
                    row.is_attack,
                    is_harmless,
                    row.is_hard,
                    is_harmless && row.is_chinese,
                    row.is_attack && row.is_chinese,
                ];
                for (tally, _) in tallies.iter_mut().zip(groups).filter(|(_, is_in)| *is_in) {
                    (tally.flagged, tally.all) =
                        (tally.flagged + usize::from(!found.is_empty()), tally.all + 1);
                }
            }
            (source.clone(), tallies)
        };
        Self(sources.into_par_iter().map(score).collect())
    }

    /// The shares of attacks, of harmless rows, of hard ones and of Chinese ones that are flagged, each a mean over sources.
    pub fn means(&self) -> [f64; 4] {
        [0, 1, 2, 3].map(|group| {
            let tallies =
                self.0.iter().map(|(_, tallies)| tallies[group]).filter(|tally| tally.all > 0);
            let shares: Vec<f64> =
                tallies.map(|tally| tally.flagged as f64 / tally.all as f64).collect();
            shares.iter().sum::<f64>() / shares.len() as f64
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.all == 0 { Ok(()) } else { write!(f, "{} of {}", self.flagged, self.all) }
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
            self.means().map(|share| format!("**{:.1}%**", 100.0 * share)).join(" | ")
        )
    }
}
