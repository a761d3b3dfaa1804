//! Logistic regression in which a text's score is that of its highest window.
//!
//! A long attack is mostly innocent sentences, and no label says which. Learning from the highest window
//! finds them, and makes every window of a harmless text count against a false alarm.

use cuecard_guard::Channel;
use cuecard_guard::training::{BIAS, CONCEPT_FEATURES, FEATURES, STEPS, Window};
use fastrand::Rng;

use crate::Row;

const SEED: u64 = 2027;

/// The weights that are stored are their mean over the second half of these.
const EPOCHS: usize = 12;

/// The step of what both channels share. What each has of its own moves half as fast.
const RATE: f32 = 0.3;

/// How hard a weight is pulled towards zero. Words say less of an unseen source than concepts do.
const WORD_DECAY: f32 = 0.01;
const CONCEPT_DECAY: f32 = 0.001;

/// The share of features that each step goes without, so that no few words decide.
const DROPOUT: f32 = 0.15;

/// How much more a false alarm counts than a miss.
const HARMLESS_WEIGHT: f32 = 2.0;

/// The log odds above which the guard flags typed text, and a document. A document has many more windows
/// to be wrong about.
const THRESHOLDS: [f32; 2] = [2.0, 2.75];

#[derive(Clone, Copy, Default)]
struct Weight {
    value: f32,
    /// The sum of the squares of its gradients.
    squares: f32,
}

impl Weight {
    /// One step of AdaGrad.
    fn learn(&mut self, gradient: f32, rate: f32, decay: f32) {
        let gradient = gradient + decay * self.value;
        self.squares += gradient * gradient;
        self.value -= rate * gradient / (self.squares + 1.0).sqrt();
    }
}

#[derive(Clone, Copy, Default)]
struct Feature {
    shared: Weight,
    /// By channel.
    own: [Weight; 2],
}

impl Feature {
    fn value(&self, channel: usize) -> f32 {
        self.shared.value + self.own[channel].value
    }
}

/// The weights for `rows`, as the guard stores them.
pub fn fit<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Box<[u8; 2 * FEATURES]> {
    let in_each_channel = |row: &'a Row| row.channels.iter().map(move |&channel| (row, channel));
    let mut examples: Vec<_> = rows.into_iter().flat_map(in_each_channel).collect();
    let (mut features, mut means) = (vec![Feature::default(); FEATURES], vec![0.0; 2 * FEATURES]);
    let mut rng = Rng::with_seed(SEED);
    for epoch in 0..EPOCHS {
        rng.shuffle(&mut examples);
        examples.iter().for_each(|&(row, channel)| learn(&mut features, row, channel, &mut rng));
        for (index, mean) in means.iter_mut().enumerate().filter(|_| epoch >= EPOCHS / 2) {
            *mean += features[index % FEATURES].value(index / FEATURES) / (EPOCHS / 2) as f32;
        }
    }
    let mut stored = Box::new([0; 2 * FEATURES]);
    for (byte, mean) in stored.iter_mut().zip(means) {
        *byte = ((mean * STEPS).round() as i8).cast_unsigned();
    }
    stored
}

fn learn(features: &mut [Feature], row: &Row, channel: Channel, rng: &mut Rng) {
    let channel = channel as usize;
    let thinned = |all: &Vec<u32>| {
        all.iter().filter(|_| rng.f32() >= DROPOUT).map(|&index| index as usize).collect()
    };
    let sentences: Vec<Vec<usize>> = row.example.sentences.iter().map(thinned).collect();
    let sum = |indexes: &Vec<usize>| {
        indexes.iter().map(|&index| features[index].value(channel)).sum::<f32>() / (1.0 - DROPOUT)
    };
    let (score, shares) =
        highest(&row.example.windows, &sentences.iter().map(sum).collect::<Vec<_>>());
    let chance = 1.0 / (1.0 + (-(score + BIAS + THRESHOLDS[channel])).exp());
    let error = row.weight * if row.is_attack { chance - 1.0 } else { HARMLESS_WEIGHT * chance };
    for (indexes, share) in sentences.iter().zip(shares) {
        for &index in indexes {
            let decay = if index < CONCEPT_FEATURES { CONCEPT_DECAY } else { WORD_DECAY };
            features[index].shared.learn(error * share, RATE, decay);
            features[index].own[channel].learn(error * share, RATE / 2.0, decay);
        }
    }
}

/// The score of the highest of `windows`, and each sentence's part in it. Windows that come close have
/// a part too, or the first one to lead would be the only one ever learnt from.
fn highest(windows: &[Window], sums: &[f32]) -> (f32, Vec<f32>) {
    let scores: Vec<f32> = windows
        .iter()
        .map(|window| window.scale * sums[window.sentences.clone()].iter().sum::<f32>())
        .collect();
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - top).exp()).sum();
    let mut shares = vec![0.0; sums.len()];
    for (window, score) in windows.iter().zip(scores) {
        shares[window.sentences.clone()]
            .iter_mut()
            .for_each(|share| *share += window.scale * (score - top).exp() / total);
    }
    (top, shares)
}
