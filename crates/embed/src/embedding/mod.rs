//! Turns texts into sentence embeddings.

pub(crate) mod config;

use std::path::Path;

use rayon::prelude::*;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use self::config::{Config, Pooling};
use crate::encoder::Encoder;
use crate::{Error, layers, load_files, thread_pool, tokenize};

/// Texts are encoded together until they have this many tokens, which suits the processor's cache.
const BATCH_TOKENS: usize = 384;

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

impl Model {
    /// Loads the model in `dir`.
    pub fn load(dir: &Path) -> Result<Self, Error> {
        let config = Config::read(dir)?;
        let (tokenizer, encoder) =
            load_files(dir, &thread_pool(None)?, |weights| Encoder::new(weights, &config.encoder))?;
        Ok(Self { config, tokenizer, encoder })
    }

    /// Returns the approximate memory that the model uses, in bytes.
    pub fn weight(&self) -> usize {
        self.encoder.weight()
    }

    /// Returns the embedding of each of `texts`. Only as many tokens as the model was trained on are read of each.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let mut truncation = TruncationParams::default();
        truncation.max_length = self.config.max_tokens;
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let to_ids = |text: &&str| {
            let text = if self.config.lowercases {
                text.trim().to_lowercase()
            } else {
                text.trim().to_owned()
            };
            let ids = tokenize(&self.tokenizer, &text, &options)?;
            if ids.is_empty() { Err("a text has no tokens".into()) } else { Ok(ids) }
        };
        thread_pool(None)?.install(|| {
            let sequences =
                texts.par_iter().map(to_ids).collect::<Result<Vec<Vec<u32>>, Error>>()?;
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
