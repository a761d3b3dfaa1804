//! Trains the classifier by logistic regression, where a text's score is that of its
//! highest-scoring window.
//!
//! Most sentences of a long attack are harmless, and the labels do not say which are not. Learning
//! from the highest-scoring window finds them, and penalizes a false positive in any window of a
//! harmless text.

use cuecard_guard::Channel;
use cuecard_guard::training::{BIAS, CONCEPT_FEATURES, FEATURES, QUANTIZATION_SCALE, Window};
use fastrand::Rng;

use crate::Row;

const SEED: u64 = 2027;

/// The number of epochs. The stored weights are the average over the second half of them.
const EPOCHS: usize = 12;

/// The learning rate of the weights that both channels share. The per-channel weights use half of
/// it.
const LEARNING_RATE: f32 = 0.3;

/// The weight decay. It is stronger for words, which generalize to unseen sources less well than
/// concepts.
const WORD_DECAY: f32 = 0.01;
const CONCEPT_DECAY: f32 = 0.001;

/// The fraction of features dropped at each step, so that the model does not rely on a few words.
const DROPOUT: f32 = 0.15;

/// The cost of a false positive relative to a false negative.
const HARMLESS_WEIGHT: f32 = 2.0;

/// The log odds above which the guard flags user text and documents, in that order. The threshold
/// is higher for documents, which have many more windows that could be false positives.
const THRESHOLDS: [f32; 2] = [2.0, 2.75];

/// One trainable weight, with its AdaGrad state.
#[derive(Clone, Copy, Default)]
struct Weight {
    value: f32,
    /// The sum of the squares of its gradients.
    squared_gradients: f32,
}

impl Weight {
    /// Takes one AdaGrad step.
    fn learn(&mut self, gradient: f32, rate: f32, decay: f32) {
        let gradient = gradient + decay * self.value;
        self.squared_gradients += gradient * gradient;
        self.value -= rate * gradient / (self.squared_gradients + 1.0).sqrt();
    }
}

/// The weights of one feature. Its weight in a channel is the shared weight plus the correction.
#[derive(Clone, Copy, Default)]
struct Feature {
    shared: Weight,
    /// A correction to the shared weight for each channel.
    per_channel: [Weight; 2],
}

impl Feature {
    fn value(&self, channel: usize) -> f32 {
        self.shared.value + self.per_channel[channel].value
    }
}

/// Trains on `rows` and returns the weights in the guard's storage format.
pub fn fit<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Box<[u8; 2 * FEATURES]> {
    let in_each_channel = |row: &'a Row| row.channels.iter().map(move |&channel| (row, channel));
    let mut examples: Vec<_> = rows.into_iter().flat_map(in_each_channel).collect();
    let mut features = vec![Feature::default(); FEATURES];
    let mut means = vec![0.0; 2 * FEATURES];
    let mut rng = Rng::with_seed(SEED);
    for epoch in 0..EPOCHS {
        rng.shuffle(&mut examples);
        for &(row, channel) in &examples {
            learn(&mut features, row, channel, &mut rng);
        }
        if epoch < EPOCHS / 2 {
            continue;
        }
        for (index, mean) in means.iter_mut().enumerate() {
            *mean += features[index % FEATURES].value(index / FEATURES) / (EPOCHS / 2) as f32;
        }
    }
    let mut stored = Box::new([0; 2 * FEATURES]);
    for (byte, mean) in stored.iter_mut().zip(means) {
        *byte = ((mean * QUANTIZATION_SCALE).round() as i8).cast_unsigned();
    }
    stored
}

/// Takes one gradient step on `row`.
fn learn(features: &mut [Feature], row: &Row, channel: Channel, rng: &mut Rng) {
    let channel = channel as usize;
    let with_dropout = |indexes: &Vec<u32>| {
        indexes.iter().filter(|_| rng.f32() >= DROPOUT).map(|&index| index as usize).collect()
    };
    let sentences: Vec<Vec<usize>> = row.example.sentences.iter().map(with_dropout).collect();
    let sum = |indexes: &Vec<usize>| {
        indexes.iter().map(|&index| features[index].value(channel)).sum::<f32>() / (1.0 - DROPOUT)
    };
    let sums: Vec<f32> = sentences.iter().map(sum).collect();
    let (score, shares) = max_window_score(&row.example.windows, &sums);
    let probability = 1.0 / (1.0 + (-(score + BIAS + THRESHOLDS[channel])).exp());
    let loss_gradient =
        if row.is_attack { probability - 1.0 } else { HARMLESS_WEIGHT * probability };
    let error = row.weight * loss_gradient;
    for (indexes, share) in sentences.iter().zip(shares) {
        for &index in indexes {
            let decay = if index < CONCEPT_FEATURES { CONCEPT_DECAY } else { WORD_DECAY };
            features[index].shared.learn(error * share, LEARNING_RATE, decay);
            features[index].per_channel[channel].learn(error * share, LEARNING_RATE / 2.0, decay);
        }
    }
}

/// Returns the highest score among `windows`, and each sentence's share of the gradient. The shares
/// follow a softmax over the windows; otherwise only the first window to take the lead would ever
/// be trained.
fn max_window_score(windows: &[Window], sums: &[f32]) -> (f32, Vec<f32>) {
    let scores: Vec<f32> = windows
        .iter()
        .map(|window| window.scale * sums[window.sentences.clone()].iter().sum::<f32>())
        .collect();
    let max_score = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - max_score).exp()).sum();
    let mut shares = vec![0.0; sums.len()];
    for (window, score) in windows.iter().zip(scores) {
        for share in &mut shares[window.sentences.clone()] {
            *share += window.scale * (score - max_score).exp() / total;
        }
    }
    (max_score, shares)
}
