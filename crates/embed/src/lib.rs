//! Runs a sentence-transformers model on the CPU.
//!
//! A model is a directory in that library's layout, with a BERT, RoBERTa, XLM-RoBERTa or MPNet encoder. The matrix
//! kernels come from the `rten` project. Start with [`Model`].

mod config;
mod encoder;
mod layers;
mod weights;

use std::path::Path;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use self::config::{Config, Pooling};
use self::encoder::Encoder;
use self::weights::Weights;

/// The file that holds a model's weights.
pub const WEIGHTS_FILE: &str = "model.safetensors";

/// The files that a model must have, smallest first.
pub const REQUIRED_FILES: [&str; 5] = [
    config::MODULES_FILE,
    config::POOLING_FILE,
    config::ENCODER_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
];

/// The files that a model may have.
pub const OPTIONAL_FILES: [&str; 1] = [config::TEXT_FILE];

const TOKENIZER_FILE: &str = "tokenizer.json";

/// Texts are encoded together until they have this many tokens, which suits the processor's cache.
const BATCH_TOKENS: usize = 384;

/// A description of why a model cannot be loaded or run.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// A loaded embedding model.
pub struct Model {
    config: Config,
    tokenizer: Tokenizer,
    encoder: Encoder,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Model").finish_non_exhaustive()
    }
}

/// Returns a new pool, because a forked process would lack the threads of an existing one.
fn thread_pool() -> Result<ThreadPool, Error> {
    Ok(ThreadPoolBuilder::new().build()?)
}

impl Model {
    /// Loads the model in `dir`.
    pub fn load(dir: &Path) -> Result<Self, Error> {
        let config = Config::read(dir)?;
        let tokenizer = || {
            tokenizers::from_file(dir.join(TOKENIZER_FILE))
                .map_err(|error| format!("{TOKENIZER_FILE}: {error}"))
        };
        let encoder = || {
            Weights::open(&dir.join(WEIGHTS_FILE))
                .and_then(|weights| Encoder::new(weights, &config.encoder))
        };
        let (tokenizer, encoder) = thread_pool()?.join(tokenizer, encoder);
        Ok(Self {
            tokenizer: tokenizer?,
            encoder: encoder.map_err(|error| format!("{WEIGHTS_FILE}: {error}"))?,
            config,
        })
    }

    /// Returns the approximate memory that the model uses, in bytes.
    pub fn weight(&self) -> usize {
        let config = &self.config.encoder;
        let layer = config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size);
        size_of::<f32>() * config.num_hidden_layers * layer
    }

    /// Returns the embedding of each of `texts`. Only as many tokens as the model was trained on are read of each.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let mut truncation = TruncationParams::default();
        truncation.max_length = self.config.max_tokens;
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let tokenize = |text: &&str| {
            let text = if self.config.lowercases {
                text.trim().to_lowercase()
            } else {
                text.trim().to_owned()
            };
            let encoding = self.tokenizer.encode(text.as_str(), &options).wait()?.pop();
            Ok(encoding
                .map(|encoding| encoding.ids().to_vec())
                .filter(|ids| !ids.is_empty())
                .ok_or("a text has no tokens")?)
        };
        thread_pool()?.install(|| {
            let sequences =
                texts.par_iter().map(tokenize).collect::<Result<Vec<Vec<u32>>, Error>>()?;
            let mut tokens = 0;
            let batches: Vec<_> = sequences
                .split_inclusive(|ids| {
                    tokens = if tokens >= BATCH_TOKENS { ids.len() } else { tokens + ids.len() };
                    tokens >= BATCH_TOKENS
                })
                .collect();
            let vectors: Result<Vec<_>, Error> =
                batches.par_iter().with_max_len(1).map(|batch| self.embed_batch(batch)).collect();
            Ok(vectors?.concat())
        })
    }

    fn embed_batch(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>, Error> {
        let states = self.encoder.encode(sequences)?;
        let width = self.config.encoder.hidden_size;
        let mut rest = &states[..];
        let pool = |ids: &Vec<u32>| {
            let tokens;
            (tokens, rest) = rest.split_at(ids.len() * width);
            let pooled =
                if self.config.pooling == Pooling::FirstToken { &tokens[..width] } else { tokens };
            let mut vector = vec![0.0; width];
            for token in pooled.chunks(width) {
                layers::add(&mut vector, token);
            }
            // Only directions are compared, so the sum serves as well as the mean.
            let length = vector
                .iter()
                .map(|number| number * number)
                .sum::<f32>()
                .sqrt()
                .max(f32::MIN_POSITIVE);
            vector.into_iter().map(|number| number / length).collect()
        };
        Ok(sequences.iter().map(pool).collect())
    }
}
