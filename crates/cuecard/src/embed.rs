//! Embeddings, for ranking by meaning as well as by words.

pub use cuecard_core::cosine;
pub use cuecard_runtime::{Embedder, Embeddings};
