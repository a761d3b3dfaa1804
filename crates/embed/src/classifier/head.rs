//! The classification head, which turns the final state of a text's first token into a probability for each label.
//!
//! Every supported architecture has two linear layers with an activation function between them. Only their names and
//! that function differ.

use rten_simd::{SimdOp as _, SimdUnaryOp as _};
use rten_vecmath::{Gelu, Sigmoid, Softmax, Tanh};

use super::config::Config;
use crate::Error;
use crate::config::{Architecture, CONFIG_FILE};
use crate::layers::Linear;
use crate::weights::Weights;

pub(super) struct Head {
    pooler: Linear,
    activation: fn(&mut [f32]),
    output: Linear,
    pub(super) labels: Vec<String>,
    /// Whether each label has a probability of its own, so that they need not add up to 1.
    uses_sigmoid: bool,
}

fn gelu(numbers: &mut [f32]) {
    Gelu {}.map_mut(numbers);
}

fn relu(numbers: &mut [f32]) {
    for number in numbers.iter_mut().filter(|number| **number < 0.0) {
        *number = 0.0;
    }
}

fn tanh(numbers: &mut [f32]) {
    Tanh {}.map_mut(numbers);
}

impl Head {
    pub(super) fn load(weights: &Weights, config: &Config) -> Result<Self, Error> {
        let (pooler, activation, output): (_, fn(&mut [f32]), _) = match config.encoder.architecture
        {
            Architecture::Deberta => ("pooler.dense", gelu, "classifier"),
            Architecture::Distilbert => ("pre_classifier", relu, "classifier"),
            Architecture::Roberta | Architecture::XlmRoberta => {
                ("classifier.dense", tanh, "classifier.out_proj")
            }
            Architecture::Bert | Architecture::Mpnet => ("pooler.dense", tanh, "classifier"),
        };
        let width = config.encoder.hidden_size;
        let tensor = weights
            .find(&format!("{output}.weight"), width)
            .map_err(|error| format!("the model has no classification head: {error}"))?;
        let [count @ (1..), _] = tensor.shape[..] else {
            return Err("the classification head has no labels".into());
        };
        let labels = (config.labels.clone())
            .unwrap_or_else(|| (0..count).map(|index| format!("LABEL_{index}")).collect());
        if labels.len() != count {
            let named = labels.len();
            return Err(format!(
                "{CONFIG_FILE} names {named} labels, but the classification head has {count}"
            )
            .into());
        }
        Ok(Self {
            pooler: Linear::load(weights, &[pooler.to_owned()], width, width)?,
            activation,
            output: Linear::load(weights, &[output.to_owned()], width, count)?,
            labels,
            uses_sigmoid: config.is_multi_label || count == 1,
        })
    }

    /// Returns the probability of each label for a text whose first token has the final `state`.
    pub(super) fn apply(&self, state: &[f32]) -> Result<Vec<f32>, Error> {
        let mut pooled = self.pooler.apply(state)?;
        (self.activation)(&mut pooled);
        let mut scores = self.output.apply(&pooled)?;
        // NaN is below every threshold, so a damaged model would otherwise seem to find nothing.
        if !state.iter().chain(&scores).all(|number| number.is_finite()) {
            return Err("the model's scores are not numbers, so its weights may be damaged".into());
        }
        if self.uses_sigmoid {
            Sigmoid {}.map_mut(&mut scores);
        } else {
            Softmax::new_mut(&mut scores).dispatch();
        }
        Ok(scores)
    }
}
