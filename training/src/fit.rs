//! Trains the classifier by logistic regression, where a text's score is that of its
//! highest-scoring window.
//!
//! Most sentences of a long attack are harmless, and the labels do not say which are not. Learning
//! from the highest-scoring window finds them, and penalizes a false positive in any window of a
//! harmless text.

use cuecard_guard::training::{BIAS, FEATURES, HEADS, Head, QUANTIZATION_SCALE, Weights, Window};
use fastrand::Rng;

use crate::Row;
use crate::bags::{Bag, bags};

const SEED: u64 = 2027;

/// The number of epochs. The stored weights are the average over the second half of them.
const EPOCHS: usize = 12;

/// How often in an epoch the weights are added to that average. The weights of frequent features
/// swing from step to step, which would otherwise move the thresholds.
const SNAPSHOTS_PER_EPOCH: usize = 16;

const LEARNING_RATE: f32 = 0.15;
const WEIGHT_DECAY: f32 = 0.01;

/// The fraction of features dropped at each step, so that the model does not rely on a few words.
const DROPOUT: f32 = 0.3;

/// Returns the log odds above which `head` flags a window. These were chosen on the validation
/// sources, the model-labelled rows and real manuals, never on the held-out sources.
fn threshold(head: Head) -> f32 {
    match head {
        Head::User => 1.3,
        Head::Document => 2.75,
        Head::PlantedTask => 1.25,
        Head::PlantedCommand => 1.5,
    }
}

/// One trainable weight, with its AdaGrad state.
#[derive(Clone, Copy, Default)]
struct Weight {
    value: f32,
    /// The sum of the squares of its gradients.
    squared_gradients: f32,
}

impl Weight {
    /// Takes one AdaGrad step.
    fn learn(&mut self, gradient: f32, rate: f32) {
        let gradient = gradient + WEIGHT_DECAY * self.value;
        self.squared_gradients += gradient * gradient;
        self.value -= rate * gradient / (self.squared_gradients + 1.0).sqrt();
    }
}

/// The weights of one feature. The heads for typed text and for documents look for the same
/// attacks, so each of them is a correction to a shared weight.
#[derive(Clone, Copy, Default)]
struct Feature {
    shared: Weight,
    per_head: [Weight; HEADS],
}

impl Feature {
    fn is_shared(head: Head) -> bool {
        matches!(head, Head::User | Head::Document)
    }

    fn value(&self, head: Head) -> f32 {
        self.per_head[head as usize].value
            + if Self::is_shared(head) { self.shared.value } else { 0.0 }
    }

    fn learn(&mut self, head: Head, gradient: f32) {
        let own = &mut self.per_head[head as usize];
        if Self::is_shared(head) {
            self.shared.learn(gradient, LEARNING_RATE);
            own.learn(gradient, LEARNING_RATE / 2.0);
        } else {
            own.learn(gradient, 1.5 * LEARNING_RATE);
        }
    }
}

/// Trains on `rows` and returns the weights in the guard's storage format.
pub fn fit<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Box<Weights> {
    let mut bags: Vec<Bag> = rows.into_iter().flat_map(bags).collect();
    let mut features = vec![Feature::default(); FEATURES];
    let mut means = vec![0.0; FEATURES * HEADS];
    let mut rng = Rng::with_seed(SEED);
    for epoch in 0..EPOCHS {
        rng.shuffle(&mut bags);
        for batch in bags.chunks(bags.len().div_ceil(SNAPSHOTS_PER_EPOCH)) {
            for bag in batch {
                learn(&mut features, bag, &mut rng);
            }
            if epoch >= EPOCHS / 2 {
                let values =
                    features.iter().flat_map(|feature| Head::ALL.map(|head| feature.value(head)));
                for (mean, value) in means.iter_mut().zip(values) {
                    *mean += value / (EPOCHS / 2 * SNAPSHOTS_PER_EPOCH) as f32;
                }
            }
        }
    }
    let quantize = |mean: f32| ((mean * QUANTIZATION_SCALE).round() as i8).cast_unsigned();
    let stored: Box<[u8]> = means.into_iter().map(quantize).collect();
    stored.try_into().expect("there is one weight for each feature and head")
}

/// Takes one gradient step on `bag`.
fn learn(features: &mut [Feature], bag: &Bag, rng: &mut Rng) {
    let with_dropout =
        |indexes: &Vec<usize>| indexes.iter().copied().filter(|_| rng.f32() >= DROPOUT).collect();
    let sentences: Vec<Vec<usize>> = bag.sentences.iter().map(with_dropout).collect();
    let sum = |indexes: &Vec<usize>| {
        indexes.iter().map(|&index| features[index].value(bag.head)).sum::<f32>() / (1.0 - DROPOUT)
    };
    let sums: Vec<f32> = sentences.iter().map(sum).collect();
    let (score, shares) = max_window_score(&bag.windows, &sums);
    let probability = 1.0 / (1.0 + (-(score + BIAS + threshold(bag.head))).exp());
    let error = bag.weight * (probability - f32::from(bag.is_attack));
    for (indexes, share) in sentences.iter().zip(shares) {
        for &index in indexes {
            features[index].learn(bag.head, error * share);
        }
    }
}

/// Returns the highest score among `windows`, and each sentence's share of the gradient. The shares
/// follow a softmax over the windows; otherwise only the first window to take the lead would ever
/// be trained.
fn max_window_score(windows: &[Window], sums: &[f32]) -> (f32, Vec<f32>) {
    let scores: Vec<f32> = windows
        .iter()
        .map(|window| window.scale() * sums[window.sentences.clone()].iter().sum::<f32>())
        .collect();
    let max_score = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - max_score).exp()).sum();
    let mut shares = vec![0.0; sums.len()];
    for (window, score) in windows.iter().zip(scores) {
        for share in &mut shares[window.sentences.clone()] {
            *share += window.scale() * (score - max_score).exp() / total;
        }
    }
    (max_score, shares)
}
