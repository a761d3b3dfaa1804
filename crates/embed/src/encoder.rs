//! A BERT-style transformer encoder. The texts of a batch are concatenated, so no time is spent on padding.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp as _, SimdUnaryOp as _};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Softmax};
use safetensors::tensor::TensorInfo;

use crate::Error;
use crate::config::{Architecture, EncoderConfig};
use crate::layers::{LayerNorm, Linear, add};
use crate::weights::Weights;

/// The number of ranges into which MPNet divides the distance between two tokens.
const DISTANCE_BUCKETS: usize = 32;

pub(crate) struct Encoder {
    config: EncoderConfig,
    weights: Weights,
    words: TensorInfo,
    positions: TensorInfo,
    /// The embedding of the first token type, which every token has. It is empty for MPNet.
    token_type: Vec<f32>,
    /// MPNet's attention bias for each distance bucket and head. It is empty for other models.
    distance_bias: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The queries, keys and values.
    projection: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Layer {
    fn load(weights: &Weights, config: &EncoderConfig, index: usize) -> Result<Self, Error> {
        let width = config.hidden_size;
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let norm = |name: String| LayerNorm::load(weights, &name, width, config.layer_norm_eps);
        let attention = match config.model_type {
            Architecture::Mpnet => ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"],
            _ => ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"],
        };
        let [query, key, value, output, attention_norm] =
            attention.map(|part| name(&format!("attention.{part}")));
        Ok(Self {
            projection: Linear::load(weights, &[query, key, value], width, width)?,
            attention_output: Linear::load(weights, &[output], width, width)?,
            attention_norm: norm(attention_norm)?,
            intermediate: Linear::load(
                weights,
                &[name("intermediate.dense")],
                width,
                config.intermediate_size,
            )?,
            output: Linear::load(
                weights,
                &[name("output.dense")],
                config.intermediate_size,
                width,
            )?,
            output_norm: norm(name("output.LayerNorm"))?,
        })
    }
}

/// Returns MPNet's bucket for the distance from the token at `query` to the one at `key`. Each direction has a bucket
/// for every distance below 8, and logarithmically larger ones up to 128.
fn distance_bucket(query: usize, key: usize) -> usize {
    let per_direction = DISTANCE_BUCKETS / 2;
    let exact = per_direction / 2;
    let distance = query.abs_diff(key);
    let bucket = if distance < exact {
        distance
    } else {
        exact + (distance.pow(2) / exact.pow(2)).ilog2() as usize
    };
    bucket.min(per_direction - 1) + if key > query { per_direction } else { 0 }
}

impl Encoder {
    pub(crate) fn new(weights: Weights, config: &EncoderConfig) -> Result<Self, Error> {
        let width = config.hidden_size;
        let (token_type, distance_bias) = match config.model_type {
            Architecture::Mpnet => (
                Vec::new(),
                weights.read(
                    "encoder.relative_attention_bias.weight",
                    DISTANCE_BUCKETS,
                    config.num_attention_heads,
                )?,
            ),
            _ => (weights.read("embeddings.token_type_embeddings.weight", 1, width)?, Vec::new()),
        };
        Ok(Self {
            config: config.clone(),
            words: weights.find("embeddings.word_embeddings.weight", width)?,
            positions: weights.find("embeddings.position_embeddings.weight", width)?,
            token_type,
            distance_bias,
            norm: LayerNorm::load(&weights, "embeddings.LayerNorm", width, config.layer_norm_eps)?,
            layers: (0..config.num_hidden_layers)
                .map(|index| Layer::load(&weights, config, index))
                .collect::<Result<_, _>>()?,
            weights,
        })
    }

    /// Returns the final state of each token of the `sequences`, one after the other.
    pub(crate) fn encode(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>, Error> {
        let mut states = Vec::new();
        for ids in sequences {
            let mut rows =
                self.weights.read_rows(&self.positions, self.config.first_position(), ids.len())?;
            for (row, &id) in rows.chunks_mut(self.config.hidden_size).zip(ids) {
                add(row, &self.weights.read_rows(&self.words, id as usize, 1)?);
                add(row, &self.token_type);
            }
            states.extend(rows);
        }
        self.norm.apply(&mut states);
        for layer in &self.layers {
            let attended = self.attend(&layer.projection.apply(&states)?, sequences)?;
            add(&mut states, &layer.attention_output.apply(&attended)?);
            layer.attention_norm.apply(&mut states);
            let mut intermediate = layer.intermediate.apply(&states)?;
            Gelu {}.map_mut(&mut intermediate);
            add(&mut states, &layer.output.apply(&intermediate)?);
            layer.output_norm.apply(&mut states);
        }
        Ok(states)
    }

    /// Applies self-attention within each sequence. `projected` has the query, key and value of each token.
    fn attend(&self, projected: &[f32], sequences: &[Vec<u32>]) -> Result<Vec<f32>, Error> {
        let width = self.config.hidden_size;
        let heads = self.config.num_attention_heads;
        let head_width = width / heads;
        let executor = GemmExecutor::<f32>::new();
        let multiply = |output: &mut [f32], left: Matrix<'_>, right: Matrix<'_>, alpha| {
            executor.gemm(
                output,
                GemmInputA::Unpacked(left),
                GemmInputB::Unpacked(right),
                GemmOptions { alpha, ..GemmOptions::default() },
            )
        };
        let mut attended = vec![0.0; projected.len() / 3];
        let mut first_token = 0;
        for length in sequences.iter().map(Vec::len) {
            let mut scores = vec![0.0; length * length];
            let mut mixed = vec![0.0; length * head_width];
            for head in 0..heads {
                let part = |index: usize| {
                    let start = (3 * first_token + index) * width + head * head_width;
                    Matrix::from_slice_with_strides(
                        [length, head_width],
                        &projected[start..],
                        [3 * width, 1],
                    )
                };
                multiply(
                    &mut scores,
                    part(0)?,
                    part(1)?.transposed(),
                    (head_width as f32).sqrt().recip(),
                )?;
                for (query, row) in scores.chunks_mut(length).enumerate() {
                    if !self.distance_bias.is_empty() {
                        for (key, score) in row.iter_mut().enumerate() {
                            *score +=
                                self.distance_bias[distance_bucket(query, key) * heads + head];
                        }
                    }
                    Softmax::new_mut(row).dispatch();
                }
                multiply(
                    &mut mixed,
                    Matrix::from_data([length, length], &scores[..]),
                    part(2)?,
                    1.0,
                )?;
                for (token, row) in (first_token..).zip(mixed.chunks(head_width)) {
                    attended[token * width + head * head_width..][..head_width]
                        .copy_from_slice(row);
                }
            }
            first_token += length;
        }
        Ok(attended)
    }
}
