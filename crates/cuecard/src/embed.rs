//! Embeddings, for ranking chunks by semantic similarity as well as by keywords.

pub use cuecard_core::cosine;
pub use cuecard_runtime::{Embedder, Embeddings};
