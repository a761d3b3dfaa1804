//! A BERT-style transformer encoder. The texts of a batch are concatenated, so no time is spent on padding.

use rten_simd::SimdUnaryOp as _;
use rten_vecmath::Gelu;
use safetensors::tensor::TensorInfo;

use crate::Error;
use crate::config::{Architecture, EncoderConfig};
use crate::layers::{LayerNorm, Linear, add};
use crate::positions::RelativePositions;
use crate::projection::Projection;
use crate::weights::Weights;

pub(crate) struct Encoder {
    config: EncoderConfig,
    weights: Weights,
    words: TensorInfo,
    /// The embeddings of absolute positions, which DeBERTa does not have.
    positions: Option<TensorInfo>,
    /// The embedding of the first token type, which every token has. It is empty for a model without token types.
    token_type: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The queries, keys and values.
    projection: Linear,
    positions: RelativePositions,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

/// Returns the names that the parts of the layer at `index` have in the weights, in the order in which they are applied.
fn layer_names(architecture: Architecture, index: usize) -> [String; 8] {
    let [query, key, value, output] = match architecture {
        Architecture::Deberta => {
            ["self.query_proj", "self.key_proj", "self.value_proj", "output.dense"]
        }
        Architecture::Distilbert => ["q_lin", "k_lin", "v_lin", "out_lin"],
        Architecture::Mpnet => ["attn.q", "attn.k", "attn.v", "attn.o"],
        _ => ["self.query", "self.key", "self.value", "output.dense"],
    }
    .map(|part| format!("attention.{part}"));
    let attention_norm = match architecture {
        Architecture::Distilbert => "sa_layer_norm",
        Architecture::Mpnet => "attention.LayerNorm",
        _ => "attention.output.LayerNorm",
    };
    let [stack, intermediate, feed_forward, norm] = match architecture {
        Architecture::Distilbert => ["transformer", "ffn.lin1", "ffn.lin2", "output_layer_norm"],
        _ => ["encoder", "intermediate.dense", "output.dense", "output.LayerNorm"],
    };
    [&query, &key, &value, &output, attention_norm, intermediate, feed_forward, norm]
        .map(|part| format!("{stack}.layer.{index}.{part}"))
}

impl Layer {
    fn load(weights: &Weights, config: &EncoderConfig, index: usize) -> Result<Self, Error> {
        let (width, inner_width) = (config.hidden_size, config.intermediate_size);
        let norm = |name: &str| LayerNorm::load(weights, name, width, config.layer_norm_eps);
        let [
            query,
            key,
            value,
            attention_output,
            attention_norm,
            intermediate,
            output,
            output_norm,
        ] = layer_names(config.architecture, index);
        let projection = Linear::load(weights, &[query, key, value], width, width)?;
        Ok(Self {
            positions: RelativePositions::load(weights, config, &projection)?,
            projection,
            attention_output: Linear::load(weights, &[attention_output], width, width)?,
            attention_norm: norm(&attention_norm)?,
            intermediate: Linear::load(weights, &[intermediate], width, inner_width)?,
            output: Linear::load(weights, &[output], inner_width, width)?,
            output_norm: norm(&output_norm)?,
        })
    }
}

impl Encoder {
    pub(crate) fn new(weights: Weights, config: &EncoderConfig) -> Result<Self, Error> {
        let width = config.hidden_size;
        let token_type = match config.architecture {
            Architecture::Deberta | Architecture::Distilbert | Architecture::Mpnet => Vec::new(),
            _ => weights.read("embeddings.token_type_embeddings.weight", 1, width)?,
        };
        let positions = match config.architecture {
            Architecture::Deberta => None,
            _ => Some(weights.find("embeddings.position_embeddings.weight", width)?),
        };
        Ok(Self {
            config: config.clone(),
            words: weights.find("embeddings.word_embeddings.weight", width)?,
            positions,
            token_type,
            norm: LayerNorm::load(&weights, "embeddings.LayerNorm", width, config.layer_norm_eps)?,
            layers: (0..config.num_hidden_layers)
                .map(|index| Layer::load(&weights, config, index))
                .collect::<Result<_, _>>()?,
            weights,
        })
    }

    /// Returns the approximate memory that the encoder uses, in bytes.
    pub(crate) fn weight(&self) -> usize {
        let config = &self.config;
        // DeBERTa keeps a query and a key for each bucket in both directions.
        let positions = config.buckets.map_or(0, |buckets| 4 * buckets.count);
        let rows = 4 * config.hidden_size + 2 * config.intermediate_size + positions;
        size_of::<f32>() * config.num_hidden_layers * rows * config.hidden_size
    }

    /// Returns the final state of each token of the `sequences`, one after the other. No sequence may be empty.
    pub(crate) fn encode(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>, Error> {
        self.encode_start(sequences, sequences.iter().map(Vec::len).sum())
    }

    /// Returns the final states of only the first `tokens` tokens, which saves most of the last layer's work.
    pub(crate) fn encode_start(
        &self,
        sequences: &[Vec<u32>],
        tokens: usize,
    ) -> Result<Vec<f32>, Error> {
        let mut states = Vec::new();
        for ids in sequences {
            states.extend(self.look_up(ids)?);
        }
        self.norm.apply(&mut states);
        for (index, layer) in self.layers.iter().enumerate() {
            let mut attended = Projection::new(&layer.projection, &states, &self.config)?
                .attend(sequences, &layer.positions)?;
            if index + 1 == self.layers.len() {
                attended.truncate(tokens * self.config.hidden_size);
                states.truncate(attended.len());
            }
            add(&mut states, &layer.attention_output.apply(&attended)?);
            layer.attention_norm.apply(&mut states);
            let mut intermediate = layer.intermediate.apply(&states)?;
            Gelu {}.map_mut(&mut intermediate);
            add(&mut states, &layer.output.apply(&intermediate)?);
            layer.output_norm.apply(&mut states);
        }
        Ok(states)
    }

    /// Returns the sum of the position, word and token type embeddings for each of `ids`.
    fn look_up(&self, ids: &[u32]) -> Result<Vec<f32>, Error> {
        let width = self.config.hidden_size;
        let read_positions = |first, count| match &self.positions {
            Some(table) => self.weights.read_rows(table, first, count),
            None => Ok(vec![0.0; count * width]),
        };
        let mut rows = read_positions(self.config.first_position(), ids.len())?;
        for (index, &id) in ids.iter().enumerate() {
            let start = index * width;
            if Some(id) == self.config.padding_id {
                // The position of the padding token is its id, and the next token gets the position that it skips.
                rows.splice(start..start, read_positions(id as usize, 1)?);
                rows.truncate(ids.len() * width);
            }
            let row = &mut rows[start..][..width];
            add(row, &self.weights.read_rows(&self.words, id as usize, 1)?);
            add(row, &self.token_type);
        }
        Ok(rows)
    }
}
